"""Signal propagation: the maps of one layer, and their fixed points (Poole et al. 2016)."""

from dataclasses import replace
from typing import Any

import sympy as sp

from rmtsym.core import parameters, printing
from rmtsym.core.algebra import Reader, express
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.mean import Mean
from rmtsym.core.parsing import read_number
from rmtsym.core.parsing.names import unified
from rmtsym.core.roots import Root
from rmtsym.core.steps import Condition, Step
from rmtsym.core.table import Table
from rmtsym.core.verification.definition import Definition
from rmtsym.gaussian.activation import Activation
from rmtsym.gaussian.derive import derive
from rmtsym.gaussian.kernels.branches import LimitFromOne, LimitFromZero
from rmtsym.gaussian.kernels.formula import Q1, Q2, Q12
from rmtsym.gaussian.kernels.solutions import (
    Solution,
    closed_form,
    formula_for,
    shortened,
    solution_table,
    solve,
    unused_symbol,
)
from rmtsym.gaussian.slopes import Jump, is_branched, limit_at_zero, one_sided

POOLE = "Poole et al. 2016"


def variances(act: Activation, **values: Any) -> list[sp.Expr]:
    """Numbers that are zero or more, or expressions in which a name has one meaning, the activation's."""
    found = [read_number(value, name) for name, value in values.items()]
    for name, x in zip(values, found, strict=True):
        if x.is_negative:
            raise RmtsymError(f"{name} = {printing.text(x)}, but a variance must be zero or more")
    bare = {
        x.name: x if x.is_nonnegative else sp.Symbol(x.name, nonnegative=True) for x in found if x.is_Symbol
    }
    known = bare | {x.name: x for x in act.expr.free_symbols - {act.variable}}
    return [y.xreplace({x: known.get(x.name, x) for x in y.free_symbols}) for y in unified(*found)]


def within_domain(f: Formula, *variances: sp.Expr) -> Formula:
    """With the condition that these are not negative, where their symbols do not say so."""
    needs = [Condition(x >= 0, "a variance is negative") for x in variances if not x.is_nonnegative]
    extra = parameters.ordered({y for x in needs for y in x.relation.free_symbols} - set(f.symbols))
    return replace(f, conditions=(*f.conditions, *needs), symbols=(*f.symbols, *extra)) if needs else f


def all_within_domain(table: Table, *variances: sp.Expr) -> Table:
    return Table({key: within_domain(f, *variances) for key, f in table.items()})


def mean_square(act: Activation, q: sp.Expr) -> Mean:
    return Mean.of_square(act.expr, act.variable, q)


def _image(act: Activation, w: sp.Expr, b: sp.Expr, q: sp.Symbol) -> sp.Expr:
    """The variance after one layer."""
    if b == 0 and w * act.expr == 0:
        raise RmtsymError("every layer gives 0, so there is no correlation; raise the weight variance")
    return w * mean_square(act, q) + b


def _kernel(act: Activation, q: sp.Expr, rho: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """At equal variances: as it is defined, and as it was derived."""
    at = {Q1: q, Q2: q, Q12: rho * q}
    return act.kernel.check.expr.xreplace(at), shortened(act.kernel.unfolded.xreplace(at))


def maps(act: Activation, w: sp.Expr, b: sp.Expr) -> Table:
    q, rho = unused_symbol("q", act.expr, w, b, positive=True), unused_symbol("rho", act.expr, w, b)
    V = derive(
        _image(act, w, b, q),
        sp.Symbol(q.name + "'"),
        act.mean.given,
        {mean_square(act, q): unused_symbol("m2", act.expr)},
    )
    mean, closed = _kernel(act, q, rho)
    name, definition = sp.Symbol(rho.name + "'"), (w * mean + b) / (w * mean_square(act, q) + b)
    body = shortened((w * closed + b) / V.unfolded)
    steps = (
        Step("by definition", name, definition, POOLE),
        *act.kernel.steps,
        Step("put the means in", name, body),
    )
    conditions = Condition(rho**2 <= 1, "it is no correlation"), *V.conditions
    C = formula_for(act, name, definition, body, steps, conditions)
    return Table({"variance_map": V, "correlation_map": replace(C, equal_to=definition)})


def slope_at_zero(act: Activation) -> sp.Expr:
    """The limit of E[s'^2] as the variance goes to 0: the mean of the two one-sided squares."""
    t = act.variable
    if sides := one_sided(act.derivative.expr, t, sp.S.Zero):
        below, above = (limit_at_zero(f, t, side) for f, side in zip(sides, (-1, 1), strict=True))
        if below is not None and above is not None:
            return (below**2 + above**2) / 2
    advice = "give its parameters values" if act.parameters else "write it as cases that meet at 0"
    raise RmtsymError(f"the slope of {printing.text(act.expr)} at 0 was not found; {advice}")


def _with_limit(f: Formula, defined: sp.Expr, derived: sp.Expr, limit: sp.Expr) -> Formula:
    """With its limit as the variance goes to 0. At 0 itself, a mean sees only one side of a kink."""
    body, definition = (
        sp.Piecewise((x, q > 0), (limit, True)) for x, q in ((f.body, derived), (f.check.expr, defined))
    )
    return replace(f, body=body, check=Definition(definition))


def _fixed_variance(q: sp.Symbol, image: sp.Expr, gain: sp.Expr, b: sp.Expr) -> Solution:
    """For the map q -> image = gain q + b."""
    if gain == 1 and b == 0:
        return Solution(q, q)
    if not gain.has(q) and (gain < 1) is sp.false:
        raise RmtsymError(
            f"each layer maps q to {printing.text(closed_form(image))}, which grows without bound; "
            "lower the weight variance"
        )
    found = solve(q, q, image, LimitFromOne())
    return found if gain.has(q) else found._replace(derived=b / (1 - gain))


def fixed_points(act: Activation, w: sp.Expr, b: sp.Expr) -> Table:
    q = unused_symbol("q", act.expr, w, b, positive=True)
    image = _image(act, w, b, q)
    gain = express(Reader()((closed_form(image) - b) / q).normal())
    if gain.is_Rational and 0 < abs(gain - 1) < 1e-14:  # as 2/(1 + 0.2**2) is, in floats
        return fixed_points(act, w / gain, b)
    scale_free = b == 0 and not gain.has(q)  # Then correlations do not depend on the variance.
    defined, derived, conditions = _fixed_variance(q, image, gain, b)
    remarks = (f"Every variance {printing.text(q)} is a fixed point: each layer keeps it.",) * (derived == q)
    rule = Step("a fixed point of the variance map", q, image, POOLE)
    quantities = {"variance": ("q", q)}
    try:
        quantities["susceptibility"] = "chi", w * mean_square(act.derivative, q)
    except Jump:
        remarks += ("The activation jumps, so the susceptibility is infinite.",)
    may_vanish = not b.is_positive and act.expr.xreplace({act.variable: sp.S.Zero}) == 0
    if is_delicate := may_vanish and isinstance(derived, Root) and is_branched(act.expr, act.variable):
        or_zero = {q: sp.Symbol(q.name, nonnegative=True)}
        defined, derived = defined.xreplace(or_zero), derived.xreplace(or_zero)
    table = solution_table(act, q, Solution(defined, derived, conditions), rule, quantities)
    if is_delicate and "susceptibility" in table:
        chi = _with_limit(table.susceptibility, defined, derived, w * slope_at_zero(act))
        table = Table({**table, "susceptibility": chi})
    at = (sp.S.One, sp.S.One) if scale_free else (defined, derived)
    c, roots, step = _fixed_correlation(act, w, b, q, gain * q if scale_free else q, at)
    correlation = formula_for(act, c, *roots, (rule, step, *act.kernel.steps), conditions)
    return Table({**table, "variance": replace(table.variance, remarks=remarks), "correlation": correlation})


def _fixed_correlation(
    act: Activation, w: sp.Expr, b: sp.Expr, q: sp.Symbol, next_q: sp.Expr, at: tuple[sp.Expr, sp.Expr]
) -> tuple[sp.Symbol, tuple[Root, Root], Step]:
    """c = (w E[s(u) s(v)] + b)/next_q, with q `at` its fixed point: as that is defined, and as derived."""
    c = unused_symbol("c", act.expr, w, b)
    images = [(w * kernel + b) / next_q for kernel in _kernel(act, q, c)]
    defined, derived = (
        Root.system([c], ((c, shortened(y).xreplace({q: z})),), LimitFromZero(), [z])[0]
        for y, z in zip(images, at, strict=True)
    )
    return c, (defined, derived), Step("a fixed point of the correlation map", c, images[0], POOLE)
