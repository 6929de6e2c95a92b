"""Which linearisation a scaling calls for (Liao and Mahoney 2025, Definition 3.1 and Remark 3.3)."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import printing
from rmtsym.core.algebra.convert import tidy
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula, stated
from rmtsym.core.lowering.run import float_function
from rmtsym.core.mean import Mean
from rmtsym.core.notation import mean_of, normal, variance_of
from rmtsym.core.quadrature.integrable import growth_order
from rmtsym.core.steps import Step
from rmtsym.core.subterms import fresh
from rmtsym.core.table import Table
from rmtsym.core.verification.compare import Reference
from rmtsym.core.verification.points import probes
from rmtsym.gaussian.activation import activation
from rmtsym.gaussian.derive import derive
from rmtsym.gaussian.linearisation.checks import VARIABLE, average
from rmtsym.gaussian.linearisation.scaling import Scaling, by_order
from rmtsym.reference.simulation import Array

CLT = "the central limit theorem"


@dataclass(frozen=True, eq=False, repr=False)
class Regime(Table):
    """`kind` is "lln", "clt", "non-gaussian" or "divergent"."""

    kind: str


@dataclass(frozen=True)
class Composition:
    """A function f of t, applied to a random argument."""

    f: sp.Expr
    t: sp.Symbol
    scaling: Scaling

    @classmethod
    def read(cls, function: Any, argument: Any) -> "Composition":
        act, scaling = activation(function), Scaling.read(argument)
        if sizes := {"n", "p", "xx", "xy", "zz", "zw", "ww"} & set(act.parameters):
            raise RmtsymError(
                f"the function {printing.text(act.expr)} holds {min(sizes)}, which would change the orders; "
                "put the scaling into the argument"
            )
        shared = {x.name: x for x in scaling.argument.free_symbols}
        f = act.expr.xreplace({x: shared.get(x.name, x) for x in act.expr.free_symbols})
        return cls(f, act.variable, scaling)

    def of(self, x: sp.Expr) -> sp.Expr:
        """The function by its name."""
        return sp.Function(self.symbol("phi").name)(x)

    def symbol(self, name: str) -> sp.Symbol:
        return fresh(sp.Symbol(name, real=True), self.f.free_symbols | self.scaling.argument.free_symbols)

    @property
    def anonymous(self) -> sp.Expr:
        """The function as a check holds it."""
        return self.f.xreplace({self.t: VARIABLE})

    @property
    def fields(self) -> dict[str, Any]:
        """What every Formula about it shares."""
        return {"given": ((self.of(self.t), self.f),), "remarks": (self.scaling.setting,)}


def verdict(scaling: Scaling) -> str:
    """The regime, and what to do in it."""
    spread = f"fluctuates by {printing.text(scaling.order(scaling.fluctuation))}"
    if scaling.kind == "divergent":
        size = printing.text(scaling.order(max(scaling.terms)))
        return f"Neither regime: the argument is {size} and {spread}. Centre it or scale it down."
    if scaling.kind == "lln":
        return f"Law of large numbers regime: the argument {spread}. Use a Taylor expansion."
    if scaling.kind == "clt":
        return f"Central limit regime: the argument {spread} and becomes Gaussian. Use a Hermite expansion."
    return f"Neither regime: the argument {spread} but is not Gaussian. Move its powers into the function."


def simulated_mean(method: str, u: Array, weights: Array, f: sp.Expr) -> Reference:
    y = float_function(f, VARIABLE, ())(u)[0]
    y = np.where(weights > 1e-300, y, 0)
    return average(method, np.sum(weights * y, axis=1), float(np.mean(np.sum(weights * abs(y), axis=1))))


def simulated_variance(method: str, u: Array, weights: Array, f: sp.Expr) -> Reference:
    y = np.where(weights > 1e-300, float_function(f, VARIABLE, ())(u)[0], 0)
    of_y, of_u = (np.sum(weights * (x - np.sum(weights * x, axis=1)[:, None]) ** 2, axis=1) for x in (y, u))
    return average(method, of_y, float(np.mean(of_u)), 1e-30 * float(np.max(y * y)))


def leading_variance(scaling: Scaling) -> sp.Expr:
    return tidy(by_order(scaling.variance)[2 * scaling.fluctuation])


def moment_steps(scaling: Scaling) -> tuple[Step, Step]:
    rule, U = "differentiate the joint moment generating function", scaling.argument
    return Step(rule, mean_of(U), scaling.mean), Step(rule, variance_of(U), scaling.variance)


def regime(argument: Any, function: Any = None) -> Regime:
    """Tell from the order of its fluctuation whether an argument calls for Taylor or for Hermite.

    The argument is a polynomial in x.x, x.y, z.z, z.w and w.w, scaled by powers of n and p, where
    x ~ N(0, I_n/n), y is a unit vector and z, w ~ N(0, I_p). The table holds its `centre` and its
    `variance` to leading order. In the central limit regime a function adds `mean`, the limit of its mean.

    >>> r = regime("sqrt(n) (x.x - 1)", "cos")
    >>> r.kind, r.variance.expr, r.mean.expr
    ('clt', 2, exp(-1))
    """
    scaling = Scaling.read(argument)
    U, top = scaling.argument, max(*scaling.terms, sp.S.Zero)
    centre, variance = tidy(by_order(scaling.mean).get(top, sp.S.Zero)), leading_variance(scaling)
    fields = {"conditions": scaling.conditions, "remarks": (verdict(scaling), scaling.setting)}
    entries = {}
    for key, value, measure, order, exact in zip(
        ("centre", "variance"),
        (centre, variance),
        (_simulated_centre, simulated_variance),
        (top, 2 * scaling.fluctuation),
        moment_steps(scaling),
        strict=True,
    ):
        relation = "=" if sp.expand(exact.after - value) == 0 else "≃" if order else "→"
        last = (
            [] if relation == "=" else [Step("keep the leading order", exact.before, value, None, relation)]
        )
        check = scaling.check(measure, order, VARIABLE)
        entries[key] = stated(exact.before, value, check, [exact, *last], relation=relation, **fields)
    if function is not None:
        if scaling.kind != "clt":
            raise RmtsymError(f"{printing.text(U)} is not in the central limit regime. {verdict(scaling)}")
        entries["mean"] = _limiting_mean(Composition.read(function, U), centre, variance)
    return Regime(entries, scaling.kind)


def _simulated_centre(method: str, u: Array, weights: Array, f: sp.Expr) -> Reference:
    found = simulated_mean(method, u, weights, f)
    return found._replace(scale=max(found.scale, 1))  # A centre of 0 is judged on the scale of the function.


def _require_integrable(c: Composition) -> None:
    """The limit is Gaussian, but at any n and p the argument may have far heavier tails."""
    for side, point in product((1, -1), probes(c.f, c.t)):
        if growth_order(c.f, c.t, point, side) > (order := c.scaling.tail_order(side)) + 0.01:
            raise RmtsymError(
                f"{printing.text(c.f)} grows too fast for {printing.text(c.scaling.argument)}, whose tail "
                f"can be as heavy as exp(−u^{order:.2g}): the mean may be infinite at every size; clip the "
                "function, or use expect for its mean under the Gaussian limit"
            )


def _limiting_mean(c: Composition, centre: sp.Expr, variance: sp.Expr) -> Formula:
    _require_integrable(c)
    U = c.scaling.argument
    name, v = mean_of(c.of(U)), variance if variance.is_positive else c.symbol("v")
    v = v if v.is_positive else sp.Symbol(v.name, positive=True)
    node = Mean.of(c.f, c.t, centre, v)
    found = derive(node, None)
    found = found if v == variance else found.substituted({v: variance})
    steps = [
        Step("the leading term is linear in the inner products", U, normal(centre, variance), CLT, "→"),
        Step("pass to the limit", name, node.xreplace({v: variance}), "uniform integrability", "→"),
        *found.steps,
    ]
    check = replace(c.scaling.check(simulated_mean, sp.S.Zero, c.anonymous), beside=found.check)
    conditions = c.scaling.conditions + found.conditions
    return stated(name, found.unfolded, check, steps, conditions=conditions, relation="→", **c.fields)
