"""Means of functions against a law, by residues where that gives a closed form.

For f analytic round the support, E[f] is -1/(2 pi i) times the integral of f(z) m(z) round it. Pulling the
contour outwards leaves the residues at the poles of f, and at infinity.
"""

from typing import Any, NamedTuple

import sympy as sp

from rmtsym.core import notation, printing
from rmtsym.core.algebra import Reader, express, length
from rmtsym.core.contour import ContourIntegral, Residue
from rmtsym.core.numeric import Equations
from rmtsym.core.steps import Condition, Step
from rmtsym.gaussian.rules import positive
from rmtsym.laws import algebraic
from rmtsym.laws.models.base import M, Model, Z, rounded
from rmtsym.laws.models.basic import Discrete
from rmtsym.laws.values import LawMean

MAX_MOMENT = 60
_MAX_POLE_ORDER = 8
_BULK = sp.Symbol("Gamma")
_TRANSFORM = sp.Function("m")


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
        value = sp.Add(*(w * f.xreplace({x: t}) for t, w in model.pairs))
        if not value.has(sp.zoo, sp.nan, sp.I):
            return Found(value, steps=(Step("sum over the atoms", name, value),))
    try:
        weights, parts = zip(*((c, _part(model, g, x)) for c, g in _terms(f, x)), strict=True)
    except _NoClosedForm:
        return Found(LawMean(model, f, x))
    value = sp.Add(*(c * part.body for c, part in zip(weights, parts, strict=True)))
    contour = -ContourIntegral(f.xreplace({x: Z}) * _TRANSFORM(Z), Z, _BULK)
    steps = [Step("for a contour Γ round the spectrum", name, contour, "Cauchy's formula")]
    steps += [step for part in parts for step in part.steps]
    if len(parts) > 1:
        value = algebraic.short(value)
        steps.append(Step("collect the terms", name, value))
    conditions = dict.fromkeys(c for part in parts for c in part.conditions)
    return Found(value, tuple(conditions), tuple(steps), tuple(x for part in parts for x in part.definitions))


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
        value = algebraic.moments(model, int(power))[power]
        return Found(
            value, steps=(Step("the residue at infinity, from the series of m in 1/z", name, value),)
        )
    if not base.is_polynomial(x) or sp.degree(base, x) != 1 or (power or 0) < -_MAX_POLE_ORDER:
        raise _NoClosedForm
    slope, offset = sp.Poly(base, x).all_coeffs()
    a = -offset / slope
    m, conditions, steps, _ = _transform_at(model, a)
    if power is None:
        letter = notation.Written(f"m({a})", printing.latex(_TRANSFORM(a)), printing.text(_TRANSFORM(a)))
        named = ((letter, m),) if length(m) > 6 else ()
        value = _logarithm(model, letter if named else m, slope)
        rule = "integrate d/da E[log(x − a)] = −m(a), with m as the variable"
        return Found(value, conditions, (*steps, Step(rule, name, value)), named)
    value = _derivative(model, int(-power) - 1, a, m) * slope**power
    residue = Step(
        "pull the contour out to the pole", name, Residue(g.xreplace({x: Z}) * _TRANSFORM(Z), Z, a)
    )
    return Found(value, conditions, (residue, *steps, Step("take the residue", name, value)))


def _transform_at(model: Model, a: sp.Expr) -> Found:
    """m at a real point below the support, in closed form."""
    p, radical = algebraic.polynomial(model), None
    if p is None or not _is_below(model, a):
        raise _NoClosedForm
    conditions: tuple[Condition, ...]
    there = sp.Poly(p.xreplace({Z: a}), M)
    if there.degree() == 1 and a == 0 and model.is_positive_law:
        # The other branches have a pole here. If this one is negative, it is the law that has an atom.
        m = algebraic.short(-there.TC() / there.LC())
        relation = _positive(m)
        if relation is sp.false:
            raise _NoClosedForm
        conditions = (Condition(relation, "the law reaches 0, and the mean diverges"),)
    elif there.degree() == 2 and (radical := algebraic.radical(model)) is not None:
        A, B, C = there.all_coeffs()
        sign = sp.sign(radical.factor.xreplace({Z: a}))
        if not sign.is_number:
            raise _NoClosedForm
        # Below the support both principal roots are imaginary, so their product is negative.
        flip = -1 if A.could_extract_minus_sign() else 1
        m = (-flip * B - flip * sign * sp.sqrt(_shorter(B * B - 4 * A * C))) / (2 * flip * A)
        relation = (-a > 0) if model.is_positive_law else (a < radical.lower)
        conditions = (
            (Condition(relation, "the pole may meet the spectrum"),)
            if a.free_symbols or not model.is_positive_law
            else ()
        )
    else:
        raise _NoClosedForm
    kept = tuple(c for c in conditions if c.relation is not sp.true)
    return Found(m, kept, (Step("solve the equation of m below the support", _TRANSFORM(a), m),))


def _shorter(x: sp.Expr) -> sp.Expr:
    return min(x, sp.expand(x), key=length)


def _positive(m: sp.Expr) -> sp.Basic:
    if m.is_number:
        return sp.Gt(m, 0)
    top, bottom = sp.fraction(sp.together(m))
    return sp.And(*(c.relation for c in positive(Reader()(top * bottom), "")))


def _is_below(model: Model, a: sp.Expr) -> bool:
    """Whether to work with a below the spectrum. For a symbol that becomes a condition."""
    if a.free_symbols:
        return not a.is_positive or not model.is_positive_law
    if model.free_symbols:
        return bool(a <= 0 and model.is_positive_law)
    return rounded(a) < algebraic.solve(model).ends[0]


def _derivative(model: Model, order: int, a: sp.Expr, m: sp.Expr) -> sp.Expr:
    """The Taylor coefficient of m at a, from m' = -P_z/P_m."""
    p: sp.Expr = algebraic.polynomial(model)
    slope, value = sp.cancel(-p.diff(Z) / p.diff(M)), M
    if (
        order
        and sp.degree(p, M) == 2
        and m.has(sp.Pow)
        and not m.is_rational_function()
        and a.is_Mul
        and len(a.free_symbols) == 1
    ):
        (s,) = a.free_symbols
        if (
            a.diff(s).is_number and s not in model.free_symbols
        ):  # The closed form is shorter than the implicit one.
            return _collected(m.diff(s, order) / (sp.factorial(order) * a.diff(s) ** order))
    for k in range(1, order + 1):
        value = sp.factor((value.diff(Z) + value.diff(M) * slope) / k)
    value = value.xreplace({Z: a}).xreplace({M: m})
    return _collected(value) if order else value


def _collected(value: sp.Expr) -> sp.Expr:
    return min(algebraic.short(value), express(Reader()(value).normal()), key=length)


def _logarithm(model: Model, m: sp.Expr, slope: sp.Expr) -> sp.Expr:
    """E[log(x - a)] = -log m - m R(-m) + int_0^m R(-w) dw, where z = R(-m) - 1/m is rational in m."""
    z = sp.Poly(algebraic.polynomial(model), Z)
    if z.degree() != 1 or not slope.is_positive:
        raise _NoClosedForm
    R = sp.cancel(1 / M - z.TC() / z.LC())
    primitive: Any = 0
    for term in sp.Add.make_args(sp.apart(R, M)):
        c, g = term.as_independent(M, as_Add=False)
        base, power = g.as_base_exp()
        if g == 1 or (base == M and power > 0):
            primitive += c * M * g / (sp.degree(g, M) + 1)
        elif power == -1 and sp.degree(base, M) == 1:
            lead, constant = sp.Poly(base, M).all_coeffs()
            primitive += c / lead * sp.log(sp.factor(base.xreplace({M: m}) / constant))
        else:
            raise _NoClosedForm
    value = (
        sp.log(slope)
        - sp.log(m)
        - algebraic.short(sp.cancel(M * R).xreplace({M: m}))
        + primitive.xreplace({M: m})
    )
    if m.free_symbols:
        value = value.replace(
            sp.log, lambda y: -sp.log(sp.expand(1 / y)) if sp.numer(sp.factor(y)).is_number else sp.log(y)
        )
    return sp.collect(value, list(value.atoms(sp.log)))
