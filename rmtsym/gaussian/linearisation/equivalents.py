"""Linear Equivalents of f applied to each entry of a random vector (Liao and Mahoney 2025, Chapter 3).

X is p by n with N(0, 1/n) entries, y and a are fixed unit vectors, and u = sqrt(n) Xy.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import parameters, printing
from rmtsym.core.algebra.convert import tidy
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula, stated
from rmtsym.core.lowering.run import float_function
from rmtsym.core.mean import Mean
from rmtsym.core.notation import Written, mean_of, variance_of
from rmtsym.core.steps import Condition, Step
from rmtsym.core.table import Table
from rmtsym.core.verification.compare import Reference
from rmtsym.core.verification.definition import Definition
from rmtsym.gaussian.derive import derive
from rmtsym.gaussian.linearisation.checks import VARIABLE, N, P, Simulation, average
from rmtsym.gaussian.linearisation.regimes import Composition
from rmtsym.gaussian.linearisation.scaling import XY
from rmtsym.gaussian.linearisation.taylor import Expansion
from rmtsym.reference import vectors
from rmtsym.reference.simulation import Array

_SOURCE = "Liao and Mahoney 2025, "
_SETTING = "Here X is p × n with N(0, 1/n) entries, y and a are fixed unit vectors, and φ acts on each entry."
_OBSERVATIONS = (
    "The vector u is √n Xy, and w is a fresh standard Gaussian vector. The constant matches aᵀφ(u)/√p, the "
    "linear vector matches uᵀφ(u)/n, and the vector with w matches both and the squared norm over p."
)
_U, _W = (Written(x, rf"\mathbf{{{x}}}", x) for x in "uw")
_A_SUM = Written("a_sum", r"\mathbf{a}^{\top} \mathbf{1}", "aᵀ1", True)
_A, _UT = (Written(f"_{x}", rf"\mathbf{{{x}}}^{{\top}}", f"{x}ᵀ") for x in "au")


def linear_equivalent(function: Any, regime: str = "clt") -> Table:
    """A linear vector that scalar observations cannot tell from f(u). Formulas give one entry of it.

    In the "lln" regime u = Xy. The table holds the `equivalent` for the observation a'(.)/sqrt(p), and
    its `error`. In the "clt" regime u = sqrt(n) Xy. It holds the `constant` that matches that observation,
    with the standard deviation of its `error`; the `linear` vector that matches u'(.)/n, with the `value`
    that both give; and the `equivalent` that matches these two and the squared norm at once.

    >>> linear_equivalent("relu").value.expr
    p/(2*n)
    """
    if regime not in ("lln", "clt"):
        raise RmtsymError(f"regime = {regime!r} must be 'lln', for f(Xy), or 'clt', for f(sqrt(n) Xy)")
    c = Composition.read(function, XY)
    if taken := {x.name for x in c.f.free_symbols} & {"u", "w", "a_sum"} - {c.t.name}:
        raise RmtsymError(f"{min(taken)} has its own meaning in a linear equivalent; rename the parameter")
    return Table(_small_entries(c) if regime == "lln" else _order_one_entries(c))


def _small_entries(c: Composition) -> dict[str, Formula]:
    first, name = Expansion.of(c, 1), c.of(_U)
    fields = first.fields | {"remarks": (_SETTING, "The vector u is Xy, and the observation is aᵀφ(u)/√p.")}
    value, slope = first.derivatives
    body = value + slope * _U
    steps = [
        *first.derivative_steps(),
        Step("expand each entry", name, body, _SOURCE + "Proposition 3.18", "↔"),
    ]
    check = first.polynomial(None).check.substituted({XY: _U})
    entries = {"equivalent": stated(name, body, check, steps, relation="↔", **fields)}
    # The mean of the quadratic term is all that survives the observation, kinked there or not.
    curvature = sp.Add(*next(islice(first.germ.derivatives(), 2, None), ())) / 2
    name, body = mean_of(c.symbol("epsilon")), tidy(curvature * _A_SUM / (2 * N * sp.sqrt(P)))
    steps = [Step("average the quadratic term of each entry, of variance 1/n", name, body, None, "≃")]
    fields["remarks"] += (f"{printing.text(c.symbol('epsilon'))} is the error in the observation.",)
    fields["conditions"] += (Condition(_A_SUM**2 <= P, "a is not a unit vector"),)
    check = first.bias_check(-sp.S.One).times(_A_SUM / sp.sqrt(P))
    return entries | {"error": stated(name, body, check, steps, relation="≃", **fields)}


def _order_one_entries(c: Composition) -> dict[str, Formula]:
    a0, a1 = (Mean.of(c.f, c.t, 0, 1, k) for k in (0, 1))
    square = Mean.of_square(c.f, c.t, 1)
    names = {a0: c.symbol("a0"), a1: c.symbol("a1"), square: c.symbol("m2")}
    definitions = a0, a1, square - a0**2
    parts = [
        derive(x, c.symbol(name), (), names) for x, name in zip(definitions, ("a0", "a1", "nu"), strict=True)
    ]
    put = {x.name: y for x, y in zip(parts, definitions, strict=True)}
    A0, A1, nu = map(c.symbol, ("a0", "a1", "nu"))

    def entry(
        name: sp.Expr, body: sp.Expr, rule: str, source: str | None, relation: str, *run: Any
    ) -> Formula:
        used = [x for x in parts if body.has(x.name)]
        check: Any = Definition(body.xreplace(put))
        check = Simulation(run[0], (c.anonymous, *run[1:]), check) if run else check
        steps = [*(step for x in used for step in x.steps), Step(rule, name, body, source, relation)]
        fields = {
            "definitions": tuple((x.name, x.unfolded) for x in used),
            "conditions": tuple(dict.fromkeys(y for x in used for y in x.conditions)),
        }
        f = stated(name, body, check, steps, relation=relation, given=c.fields["given"], **fields)
        symbols = parameters.ordered({*f.symbols, *body.xreplace(put).free_symbols})
        return replace(f, symbols=symbols, remarks=(_SETTING, _OBSERVATIONS))

    phi, full = c.of(_U), A0 + A1 * _U + sp.sqrt(nu - A1**2) * _W
    spread = sp.sqrt(variance_of(_A * phi / sp.sqrt(P)))
    return {
        "constant": entry(phi, A0, "match the fixed observation", _SOURCE + "Proposition 3.19", "↔"),
        "error": entry(spread, sp.sqrt(nu / P), "add the variances of the entries", None, "=", _spread, P),
        "linear": entry(phi, A1 * _U, "match the observation along u", _SOURCE + "Example 3.21", "↔"),
        "value": entry(
            mean_of(_UT * phi / N), P * A1 / N, "add the means of the entries", None, "=", _along, N, P
        ),
        "equivalent": entry(phi, full, "add independent noise with the variance that is missing", None, "↔"),
    }


def _vectors(f: sp.Expr, p: int, seed: int) -> tuple[Array, Array]:
    u = vectors.normal(int(p), vectors.draws_for(8 * int(p)), seed).reshape(vectors.REPLICATES, -1, int(p))
    return u, float_function(f, VARIABLE, ())(u)[0]


def _spread(f: sp.Expr, p: int, *, seed: int) -> Iterator[Reference]:
    a = np.arange(1.0, int(p) + 1)
    observed = _vectors(f, p, seed)[1] @ a / (np.linalg.norm(a) * int(p) ** 0.5)
    variance = average("simulated vectors", observed.var(axis=1, ddof=1))
    yield Reference(variance.method, variance.value**0.5, variance.uncertainty / (variance.value**0.5 or 1))


def _along(f: sp.Expr, n: int, p: int, *, seed: int) -> Iterator[Reference]:
    u, y = _vectors(f, p, seed)
    yield average("simulated vectors", np.mean(np.sum(u * y, axis=2), axis=1) / int(n))
