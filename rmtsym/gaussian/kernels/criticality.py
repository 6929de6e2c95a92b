"""Signal propagation: the maps of one layer, their fixed points, and critical initialisations."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import sympy as sp

from rmtsym.core import parameters, printing
from rmtsym.core.algebra import ONE, ZERO, Reader, Sum, express, length
from rmtsym.core.algebra.convert import power
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.mean import Mean
from rmtsym.core.numeric import Equations, numerics
from rmtsym.core.parsing import read_number
from rmtsym.core.roots import Branch, Root
from rmtsym.core.steps import Condition, Step
from rmtsym.core.subterms import fresh
from rmtsym.core.table import Table
from rmtsym.core.verification.definition import Definition
from rmtsym.gaussian.activation import Activation, activation
from rmtsym.gaussian.derive import derive
from rmtsym.gaussian.kernels.branches import LimitFromOne, LimitFromZero, NearestToOne, Smallest
from rmtsym.gaussian.kernels.formula import Q1, Q2, Q12, Jump
from rmtsym.gaussian.pieces import Case, Undecided, pieces
from rmtsym.gaussian.rules import positive

_SOURCE = "Poole et al. 2016"
_KINKS = (sp.Piecewise, sp.Max, sp.Min, sp.Abs, sp.sign, sp.Heaviside)


def variance(value: Any, name: str) -> sp.Expr:
    """A number that is zero or more, or an expression in symbols that are."""
    x = read_number(value, name)
    if x.is_negative:
        raise RmtsymError(f"{name} = {printing.text(x)}, but a variance must be zero or more")
    return sp.Symbol(x.name, nonnegative=True) if x.is_Symbol and not x.is_nonnegative else x


def _symbol(name: str, *others: sp.Expr, **assumptions: bool) -> sp.Symbol:
    return fresh(sp.Symbol(name, **(assumptions or {"real": True})), sp.Tuple(*others).free_symbols)


def _square(act: Activation, q: sp.Expr) -> Mean:
    return Mean.of(sp.Pow(act.expr, 2, evaluate=False), act.variable, 0, q)


def _kernel(act: Activation, q: sp.Expr, rho: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """At equal variances: as it is defined, and as it was derived."""
    at = {Q1: q, Q2: q, Q12: rho * q}
    return act.kernel.check.expr.xreplace(at), _tidy(act.kernel.unfolded.xreplace(at))


def _tidy(expr: sp.Expr) -> sp.Expr:
    return min(expr, express(Reader()(expr).normal()), key=sp.count_ops)


def _closed(definition: sp.Expr) -> sp.Expr:
    return derive(definition, None).unfolded


def _formula(
    act: Activation,
    name: sp.Symbol,
    definition: sp.Expr,
    body: sp.Expr,
    steps: tuple[Step, ...],
    conditions: tuple[Condition, ...] = (),
) -> Formula:
    symbols = parameters.ordered(
        definition.free_symbols.union(*(x.relation.free_symbols for x in conditions))
    )
    return Formula(
        body, symbols, Definition(definition), name, (), conditions, partial(tuple, steps), act.mean.given
    )


def maps(act: Activation, w: sp.Expr, b: sp.Expr) -> Table:
    q, rho = _symbol("q", act.expr, w, b, positive=True), _symbol("rho", act.expr, w, b)
    V = derive(
        w * _square(act, q) + b,
        sp.Symbol(q.name + "'"),
        act.mean.given,
        {_square(act, q): _symbol("m2", act.expr)},
    )
    mean, closed = _kernel(act, q, rho)
    name, definition = sp.Symbol(rho.name + "'"), (w * mean + b) / (w * _square(act, q) + b)
    body = _tidy((w * closed + b) / V.unfolded)
    steps = (
        Step("by definition", name, definition, _SOURCE),
        *act.kernel.steps,
        Step("put the means in", name, body),
    )
    C = _formula(act, name, definition, body, steps, (Condition(rho**2 <= 1, "it is no correlation"),))
    return Table({"variance_map": V, "correlation_map": replace(C, equal_to=definition)})


def _solve(x: sp.Symbol, lhs: sp.Expr, rhs: sp.Expr, branch: Branch, *hints: sp.Expr) -> tuple[Root, sp.Expr]:
    """The solution as it is defined; and as derived, which is in closed form if the equation is simple."""
    (defined,) = Root.system([x], ((lhs, rhs),), branch, hints)
    left, right = _closed(lhs), _closed(rhs)
    residual = Reader()(left - right).normal()
    c = residual.coefficients(x)
    if c is not None and max(c, default=0) == 1:
        return defined, express((-c.get(0, ZERO) * power(c[1], -ONE)).normal())
    if lhs != x and residual:  # Then it is no map to iterate, and what the two sides share can go.
        content, numerator = residual.fraction()
        reduced = numerator * numerator.leading_sign() if content.sign() in (1, -1) else residual
        if isinstance(branch, Smallest) and (roots := _positive_roots(reduced, x)):
            return defined, min(roots)
        if length(express(reduced)) < length(left) + length(right):
            left, right = express(reduced), sp.S.Zero
    return defined, Root.system([x], ((left, right),), branch, hints)[0]


def _positive_roots(polynomial: Sum, x: sp.Symbol) -> list[sp.Expr]:
    """Those of a quadratic with rational coefficients, and none for anything else."""
    c = polynomial.coefficients(x)
    if c is None or max(c) > 2 or any(y.rational is None for y in c.values()):
        return []
    return [sp.together(root) for root in sp.roots(express(polynomial), x) if root.is_positive]


def _at_solution(generic: sp.Expr, x: sp.Symbol, solution: sp.Expr) -> tuple[sp.Expr, Equations]:
    """An expression in x at the solution, which keeps its name if it would be written out twice."""
    if not generic.has(x):
        return generic if numerics(generic) or generic.has(sp.Piecewise) else _tidy(generic), ()
    if generic.count(x) > 1 and not isinstance(solution, Root) and length(solution) > 3:
        return generic, ((x, solution),)
    return generic.xreplace({x: solution}), ()


def _table(
    act: Activation,
    x: sp.Symbol,
    solution: tuple[sp.Expr, sp.Expr],
    rule: Step,
    quantities: Mapping[str, tuple[str, sp.Expr]],
    conditions: tuple[Condition, ...] = (),
) -> Table:
    """Quantities that are defined in terms of the unknown x, at its solution. Long ones are used by name."""
    defined, derived = solution
    entries = {}
    earlier: dict[sp.Expr, Formula] = {}
    for key, (letter, definition) in quantities.items():
        name = x if definition == x else _symbol(letter, act.expr)
        used = {part: f for part, f in earlier.items() if definition.has(part)}
        short = definition.xreplace({part: f.name for part, f in used.items()})
        generic = derive(short, None, names={node: node for node in short.atoms(Mean)})
        body, own = _at_solution(generic.unfolded, x, derived)
        named = (pair for f in used.values() for pair in (*f.definitions, (f.name, f.body)))
        steps = (
            rule,
            Step("by definition", name, definition),
            *generic.steps,
            Step("at the solution", name, body),
        )
        steps = tuple(step for step in steps if step.before is not None and step.before != step.after)
        f = _formula(act, name, definition.xreplace({x: defined}), body, steps, conditions)
        remarks = (f"Every variance {printing.text(x)} is a solution.",) if body == name else ()
        entries[key] = replace(f, definitions=tuple(dict.fromkeys([*own, *named])), remarks=remarks)
        if definition != x and length(generic.unfolded) > 12:
            earlier[definition] = entries[key]
    return Table(entries)


def _slope_at_zero(act: Activation) -> sp.Expr:
    """The limit of E[s'^2] as the variance goes to 0: the mean of the two one-sided squares."""
    try:
        found = pieces(act.derivative.expr, act.variable, Case())
    except Undecided:
        found = None
    if found is None:
        raise RmtsymError(
            f"the slope of {printing.text(act.expr)} at 0 was not found; give its parameters values"
        )
    sides = [sum(Case().sign(cut) < side for cut in found.cuts) for side in (0, 1)]
    return sp.Add(*(express(found.parts[j]).xreplace({act.variable: sp.S.Zero}) ** 2 for j in sides)) / 2


def _with_limit(f: Formula, defined: sp.Expr, derived: sp.Expr, limit: sp.Expr) -> Formula:
    """With its limit as the variance goes to 0. At 0 itself, a mean sees only one side of a kink."""
    body, definition = (
        sp.Piecewise((x, q > 0), (limit, True)) for x, q in ((f.body, derived), (f.check.expr, defined))
    )
    return replace(f, body=body, check=Definition(definition))


def fixed_points(act: Activation, w: sp.Expr, b: sp.Expr) -> Table:
    q = _symbol("q", act.expr, w, b, positive=True)
    image = w * _square(act, q) + b
    defined, derived = _solve(q, q, image, LimitFromOne())
    gain = express(Reader()((_closed(image) - b) / q).normal())
    scale_free = b == 0 and not gain.has(q)  # Then correlations do not depend on the variance.
    conditions: tuple[Condition, ...] = ()
    remarks: tuple[str, ...] = ()
    if gain == 1 and scale_free:
        defined = derived = q
        remarks = (f"Every variance {printing.text(q)} is a fixed point: each layer keeps it.",)
    elif not gain.has(q):
        if (gain < 1) is sp.false:
            raise RmtsymError(
                f"each layer maps q to {printing.text(_closed(image))}, which grows without bound; "
                "lower the weight variance"
            )
        derived, conditions = b / (1 - gain), positive(Reader()(1 - gain), "the variance grows without bound")
    rule = Step("a fixed point of the variance map", q, image, _SOURCE)
    quantities = {"variance": ("q", q)}
    try:
        quantities["susceptibility"] = "chi", w * _square(act.derivative, q)
    except Jump:
        remarks += ("The activation jumps, so the susceptibility is infinite.",)
    may_vanish = not b.is_positive and act.expr.xreplace({act.variable: sp.S.Zero}) == 0
    if is_delicate := may_vanish and isinstance(derived, Root) and act.expr.has(*_KINKS):
        or_zero = {q: sp.Symbol(q.name, nonnegative=True)}
        defined, derived = defined.xreplace(or_zero), derived.xreplace(or_zero)
    table = _table(act, q, (defined, derived), rule, quantities, conditions)
    if is_delicate and "susceptibility" in table:
        chi = _with_limit(table.susceptibility, defined, derived, w * _slope_at_zero(act))
        table = Table({**table, "susceptibility": chi})
    c = _symbol("c", act.expr, w, b)
    images = [(w * kernel + b) / (gain * q if scale_free else q) for kernel in _kernel(act, q, c)]
    roots = [
        Root.system([c], ((c, _tidy(y).xreplace({q: z})),), LimitFromZero(), [z])[0]
        for y, z in zip(images, (sp.S.One,) * 2 if scale_free else (defined, derived), strict=True)
    ]
    steps = (rule, Step("a fixed point of the correlation map", c, images[0], _SOURCE), *act.kernel.steps)
    correlation = _formula(act, c, roots[0], roots[1], steps, conditions)
    return Table({**table, "variance": replace(table.variance, remarks=remarks), "correlation": correlation})


def edge_of_chaos(activation_: Any, /, bias_variance: Any = None) -> Table:
    """The `weight_variance` w and the `variance` q with q = w E[s^2] + b and w E[s'^2] = 1.

    >>> print(edge_of_chaos("relu", bias_variance=0).weight_variance.expr)
    2
    """
    act, b = activation(activation_), variance(bias_variance, "bias_variance")
    q = _symbol("q", act.expr, b, positive=True)
    slope = _square(act.derivative, q)
    image = b + _square(act, q) / slope
    rule = Step("the variance is fixed and the susceptibility is 1", q, image, _SOURCE)
    quantities = {"weight_variance": ("w", 1 / slope), "variance": ("q", q)}
    if not (Reader()(_closed(image) - b - q).normal()):  # as for any homogeneous activation
        if b.is_positive:
            raise RmtsymError(
                f"at the critical weight variance {printing.text(_closed(1 / slope))}, each layer adds "
                f"{printing.text(b)} to the variance, so it has no fixed point; use bias_variance=0"
            )
        needs = () if b == 0 else (Condition(sp.Eq(b, 0), "the variance grows without bound"),)
        return _table(act, q, (q, q), rule, quantities, needs)
    keeps_zero = act.expr.xreplace({act.variable: sp.S.Zero}) == 0
    if b == 0 and keeps_zero:
        if (at_zero := _slope_at_zero(act)) == 0:
            raise RmtsymError(
                f"{printing.text(act.expr)} is flat at 0, so with no bias no weight variance is critical; "
                "pass a positive bias_variance"
            )
        values = {"weight_variance": ("w", 1 / at_zero), "variance": ("q", sp.S.Zero)}
        rule = Step("the fixed point is 0, where the slope at 0 decides", q, sp.S.Zero, _SOURCE)
        return _table(act, q, (q, q), rule, values)
    may_vanish = keeps_zero and not b.is_number
    needs = (Condition(b > 0, "the fixed point is 0: pass bias_variance=0"),) if may_vanish else ()
    solution = _solve(q, q, image, Smallest(), b if b != 0 else sp.Rational(1, 10**6))
    return _table(act, q, solution, rule, quantities, needs)


def critical_initialisation(activation_: Any) -> Table:
    """The `variance` q > 0, `weight_variance` and `bias_variance` at which both susceptibilities are 1.

    These are w E[s'^2] = 1 for differences between inputs, and w E[t s s']/q = 1 for their norms.
    """
    act = activation(activation_)
    q = _symbol("q", act.expr, positive=True)
    slope = _square(act.derivative, q)
    # By Stein's lemma, E[t s s']/q is the derivative of E[s^2] in q, which needs no derivative of s.
    parallel = Mean.of(sp.Pow(act.expr, 2, evaluate=False), act.variable, 0, q, 2) / (sp.sqrt(2) * q)
    quantities = {
        "variance": ("q", q),
        "weight_variance": ("w", 1 / slope),
        "bias_variance": ("b", q - _square(act, q) / slope),
    }
    rule = Step("the two susceptibilities are equal", slope, parallel, "Roberts, Yaida and Hanin 2022")
    everywhere = not Reader()(_closed(slope) - _closed(parallel)).normal()
    solution = (q, q) if everywhere else _solve(q, slope, parallel, Smallest(), sp.Rational(1, 100))
    return _table(act, q, solution, rule, quantities)


def self_normalising(activation_: Any) -> Table:
    """The parameter of s and the `scale` for which scale * s maps N(0, 1) to mean 0 and variance 1.

    >>> print(self_normalising("elu(t, alpha)").alpha.evalf(20))
    1.6732632423543772848
    """
    act = activation(activation_)
    free = parameters.ordered(act.expr.free_symbols - {act.variable})
    if len(free) != 1 or free[0].name in ("scale", "tau"):
        raise RmtsymError(
            f"{printing.text(act.expr)} has the parameters {', '.join(act.parameters) or 'none'}, but needs "
            "just one, to set its mean; write it as in elu(t, alpha), with no outer scale"
        )
    (x,) = free
    mean = Mean.of(act.expr, act.variable, 0, 1)
    rule = Step("the mean is 0", mean, sp.S.Zero, "Klambauer et al. 2017")
    quantities = {x.name: (x.name, x), "scale": ("lambda", 1 / sp.sqrt(_square(act, sp.S.One)))}
    return _table(act, x, _solve(x, mean, sp.S.Zero, NearestToOne()), rule, quantities)
