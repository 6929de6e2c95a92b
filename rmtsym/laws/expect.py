"""Means of functions against a law, by residues where that gives a closed form.

For f analytic round the support, E[f] is -1/(2 pi i) times the integral of f(z) m(z) round it. Pulling the
contour outwards leaves the residues at the poles of f, and at infinity.
"""

from typing import NamedTuple

import sympy as sp

from rmtsym.core import notation, printing
from rmtsym.core.algebra import Reader, express, length
from rmtsym.core.contour import ContourIntegral, Residue
from rmtsym.core.numeric import Equations
from rmtsym.core.steps import Condition, Step, conditions_of
from rmtsym.laws import algebraic
from rmtsym.laws.models.base import M, Model, Z, rounded
from rmtsym.laws.models.basic import Discrete
from rmtsym.laws.moments import MAX_MOMENT, moments
from rmtsym.laws.radical import radical
from rmtsym.laws.shorten import in_surd, short
from rmtsym.laws.values import LawMean

_MAX_POLE_ORDER = 8
_BULK = sp.Symbol("Gamma")
_TRANSFORM = sp.Function("m")
_LARGE = sp.Dummy(positive=True)
_REACHES_ZERO = "the law reaches 0, and the mean diverges"


class Found(NamedTuple):
    body: sp.Expr
    conditions: tuple[Condition, ...] = ()
    steps: tuple[Step, ...] = ()
    definitions: Equations = ()

    @property
    def value(self) -> sp.Expr:
        return self.body.xreplace(dict(self.definitions))


class _NoClosedForm(Exception):
    pass


def mean_of_function(model: Model, f: sp.Expr, x: sp.Symbol) -> Found:
    name = notation.mean_of(f)
    if isinstance(model, Discrete) and isinstance(model.args[0], sp.Tuple):
        terms = [w * f.xreplace({x: t}) for t, w in model.pairs]
        if not any(y.has(sp.zoo, sp.oo, -sp.oo, sp.nan, sp.I) or y.is_real is False for y in terms):
            value = sp.Add(*terms)
            return Found(value, conditions_of(value), (Step("sum over the atoms", name, value),))
    try:
        weights, parts = zip(*((c, _part(model, g, x)) for c, g in _terms(f, x)), strict=True)
    except _NoClosedForm:
        return Found(LawMean(model, f, x))
    value = sp.Add(*(c * part.body for c, part in zip(weights, parts, strict=True)))
    contour = -ContourIntegral(f.xreplace({x: Z}) * _TRANSFORM(Z), Z, _BULK)
    steps = [Step("for a contour Γ round the spectrum", name, contour, "Cauchy's formula")]
    steps += [step for part in parts for step in part.steps]
    if len(parts) > 1:
        value = value if value.has(sp.log) else in_surd(value)
        steps.append(Step("collect the terms", name, value))
    conditions = dict.fromkeys(c for part in parts for c in part.conditions)
    # The side of a pole was a guess, which the law's own parameters may rule out.
    relations = [*algebraic.domain(model), *(c.relation for c in conditions)]
    if f.free_symbols & model.free_symbols and not any(
        algebraic.spread((f.free_symbols - {x}) | model.free_symbols, relations)
    ):
        return Found(LawMean(model, f, x))
    definitions = dict.fromkeys(pair for part in parts for pair in part.definitions)
    return Found(value, tuple(conditions), tuple(dict.fromkeys(steps)), tuple(definitions))


def _terms(f: sp.Expr, x: sp.Symbol) -> list[tuple[sp.Expr, sp.Expr]]:
    """Constants and functions whose products sum to f: powers, partial fractions and logarithms."""
    logs = [term for term in sp.Add.make_args(f) if isinstance(term.as_independent(x)[1], sp.log)]
    rest = f - sp.Add(*logs)
    if (
        not rest.is_rational_function(x)
        or max(sp.degree(p, x) for p in sp.fraction(sp.together(rest + x))) > MAX_MOMENT
    ):
        raise _NoClosedForm
    fractions = sp.expand(rest) if rest.is_polynomial(x) else sp.apart(rest, x)
    return [
        term.as_independent(x, as_Add=False) for term in (*sp.Add.make_args(fractions), *logs) if term != 0
    ] or [(0, sp.S.One)]


def _part(model: Model, g: sp.Expr, x: sp.Symbol) -> Found:
    name = notation.mean_of(g)
    base, power = (g.args[0], None) if isinstance(g, sp.log) else g.as_base_exp()
    if g == 1:
        return Found(g)
    if base == x and power is not None and power > 0:
        value = moments(model, int(power))[power]
        return Found(
            value, steps=(Step("the residue at infinity, from the series of m in 1/z", name, value),)
        )
    if not base.is_polynomial(x) or sp.degree(base, x) != 1 or (power or 0) < -_MAX_POLE_ORDER:
        raise _NoClosedForm
    slope, offset = sp.Poly(base, x).all_coeffs()
    a = -offset / slope
    if power is None:
        return _mean_of_logarithm(model, name, a, slope)
    m, conditions, steps, _ = _transform_at(model, a, _side(model, a))
    value = _derivative(model, int(-power) - 1, a, m) * slope**power
    residue = Step(
        "pull the contour out to the pole", name, Residue(g.xreplace({x: Z}) * _TRANSFORM(Z), Z, a)
    )
    return Found(value, conditions, (residue, *steps, Step("take the residue", name, value)))


def _side(model: Model, a: sp.Expr) -> int:
    """1 if a is above the continuous part, and -1 if below. With symbols, the likelier is assumed."""
    if a.free_symbols:
        return -1 if a.is_negative or a.could_extract_minus_sign() else 1
    if model.free_symbols:
        if a > 0:
            raise _NoClosedForm
        return -1
    solver, x = algebraic.solve(model), rounded(a)
    if x in solver.places or any(lo <= x <= hi for lo, hi in solver.support) or not solver.support:
        raise _NoClosedForm
    return 1 if x > solver.edges[0] else -1


def _transform_at(model: Model, a: sp.Expr, side: int) -> Found:
    """m in closed form, at a real point on that side of the continuous part."""
    if (p := algebraic.polynomial(model)) is None or (
        side > 0 and model.is_positive_law and a.is_nonpositive
    ):
        raise _NoClosedForm
    there, is_known = sp.Poly(p.xreplace({Z: a}), M), not (model.free_symbols or a.free_symbols)
    if there.degree() == 1 and (is_known or (a == 0 and model.clear_of_zero not in (None, sp.false))):
        # The other branches have a pole here, and the law's has none.
        m = short(-there.TC() / there.LC())
        condition = Condition(sp.true if is_known else model.clear_of_zero, _REACHES_ZERO)
    elif there.degree() == 2 and (found := radical(model)) is not None:
        m = found.beside(a, side)
        below = -a > 0 if model.is_positive_law and a.free_symbols else -a > -found.lower
        relation = sp.true if is_known else a > found.upper if side > 0 else below
        if (model.is_positive_law and a.is_negative) or (a == 0 and model.clear_of_zero is sp.true):
            relation = sp.true
        condition = Condition(relation, "the pole may meet the spectrum")
    else:
        raise _NoClosedForm
    step = Step("solve the equation of m off the support", _TRANSFORM(a), m)
    return Found(m, () if condition.relation is sp.true else (condition,), (step,))


def _derivative(model: Model, order: int, a: sp.Expr, m: sp.Expr) -> sp.Expr:
    """The Taylor coefficient of m at a, from m' = -P_z/P_m."""
    if not order:
        return m
    p: sp.Expr = algebraic.polynomial(model)
    if not m.is_rational_function() and (s := _free_of(a, model)) is not None:
        return in_surd(m.diff(s, order) / (sp.factorial(order) * a.diff(s) ** order))
    slope, value = sp.cancel(-p.diff(Z) / p.diff(M)), M
    for k in range(1, order + 1):
        value = sp.factor((value.diff(Z) + value.diff(M) * slope) / k)
    value = value.xreplace({Z: a}).xreplace({M: m})
    if value.has(sp.nan, sp.zoo):  # Another branch crosses this one at a.
        raise _NoClosedForm
    return (
        in_surd(value)
        if value.free_symbols
        else min(short(value), express(Reader()(value).normal()), key=length)
    )


def _free_of(a: sp.Expr, model: Model) -> sp.Symbol | None:
    """A symbol that moves a at a constant rate and leaves the law alone."""
    symbols = sorted(a.free_symbols - model.free_symbols, key=str)
    return next((s for s in symbols if a.diff(s).is_number), None)


def _mean_of_logarithm(model: Model, name: sp.Expr, a: sp.Expr, slope: sp.Expr) -> Found:
    """Of log(slope (x - a)), for which the whole spectrum must be on one side of a."""
    side = 1 if slope.could_extract_minus_sign() else -1
    general = _logarithm(model, side) + sp.log(-side * slope)
    rule = "integrate d/da E[log(x − a)] = −m(a), with m as the variable"
    conditions = [Condition(-side * slope > 0, "the logarithm is not real")]
    if not (model.free_symbols or a.free_symbols):
        solver, x = algebraic.solve(model), rounded(a)
        end = solver.ends[-(side > 0)]
        if x == end and x not in solver.places and solver.is_unbounded_at(x):
            value = sp.limit(general.xreplace({M: -side * _LARGE}), _LARGE, sp.oo)
            return Found(value, _open(conditions), (Step(f"{rule}, out to a hard edge", name, value),))
        if side * (x - end) <= 0:
            raise _NoClosedForm
    elif not (model.is_positive_law and side < 0 and (a.free_symbols or a <= 0)):
        conditions += _no_atom_beyond(model, a, side)
    m, needed, steps, _ = _transform_at(model, a, side)
    # The mean is still finite where the spectrum just reaches 0.
    closure = (x.relation.replace(sp.Lt, sp.Le).replace(sp.Gt, sp.Ge) for x in needed)
    conditions += [Condition(x, _REACHES_ZERO) for x in closure] if a == 0 else needed
    letter = notation.Written(f"m({a})", printing.latex(_TRANSFORM(a)), printing.text(_TRANSFORM(a)))
    named = ((letter, m),) if length(m) > 6 else ()
    value = _tidied(general, letter if named else m)
    return Found(value, _open(conditions), (*steps, Step(rule, name, value)), named)


def _open(conditions: list[Condition]) -> tuple[Condition, ...]:
    if any(x.relation is sp.false for x in conditions):
        raise _NoClosedForm
    return tuple(x for x in conditions if x.relation is not sp.true)


def _no_atom_beyond(model: Model, a: sp.Expr, side: int) -> list[Condition]:
    if (found := radical(model)) is None or (atoms := found.atoms()) is None:
        raise _NoClosedForm
    reason = "the logarithm is not real at an atom"
    return [Condition((mass <= 0) | (side * a > side * x), reason) for x, mass in atoms]


def _logarithm(model: Model, side: int) -> sp.Expr:
    """E[log|x - a|] = -log|m| - m R(-m) + int_0^m R(-w) dw, where z = R(-m) - 1/m is rational in m."""
    if (p := algebraic.polynomial(model)) is None or (z := sp.Poly(p, Z)).degree() != 1:
        raise _NoClosedForm
    R = sp.cancel(1 / M - z.TC() / z.LC())
    value = -sp.log(-side * M) - sp.cancel(M * R)
    for term in sp.Add.make_args(sp.apart(R, M)):
        c, g = term.as_independent(M, as_Add=False)
        base, power = g.as_base_exp()
        if g == 1 or (base == M and power > 0):
            value += c * M * g / (sp.degree(g, M) + 1)
        elif power == -1 and sp.degree(base, M) == 1:
            lead, constant = sp.Poly(base, M).all_coeffs()
            value += c / lead * sp.log(base / constant)
        else:
            raise _NoClosedForm
    return value


def _tidied(general: sp.Expr, m: sp.Expr) -> sp.Expr:
    """With m put in, log(1/y) as -log(y), and the terms of each logarithm gathered."""

    def logarithm(y: sp.Expr) -> sp.Expr:
        y = sp.factor(y.xreplace({M: m}))
        return -sp.log(sp.expand(1 / y)) if y.free_symbols and sp.numer(y).is_number else sp.log(y)

    rational, logs = general.as_independent(sp.log, as_Add=True)
    logs = logs.replace(sp.log, logarithm)
    return short(rational.xreplace({M: m})) + sp.collect(logs, list(logs.atoms(sp.log)))
