"""Closed forms for a spike: its outlier by elimination, and the strengths at which there is one."""

import math
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import sympy as sp

from rmtsym.core.algebra import length
from rmtsym.core.errors import RmtsymError
from rmtsym.core.numeric import numerics
from rmtsym.laws import algebraic
from rmtsym.laws.abbreviation import abbreviated, named_radical
from rmtsym.laws.determinants import COMPANION, ELL, KINDS, Spiked, strength, strength_at_pole
from rmtsym.laws.models.base import M, Model, Z, rounded
from rmtsym.laws.outliers import THRESHOLDS, Outlier, outlier, threshold
from rmtsym.laws.radical import Radical
from rmtsym.laws.shorten import factors, generic, in_surd, linear_roots, short
from rmtsym.laws.values import End

_SAMPLES = 4  # values of the parameters at which a closed form must be the physical branch
THRESHOLD_NAMES = {
    "threshold": sp.Symbol("ell_c", real=True),
    "lower_threshold": sp.Symbol("ell_-", real=True),
}


class Closed(NamedTuple):
    """Valid wherever the spike gives an outlier, and in the names of `abbreviated`."""

    location: sp.Expr
    m: sp.Expr
    slope: sp.Expr
    alignments: dict[str, sp.Expr]


class Side(NamedTuple):
    """One end of the spectrum. An outlier leaves `edge` at `threshold`, unless an atom lies beyond."""

    edge: sp.Expr
    threshold: sp.Expr
    atom: sp.Expr | None = None
    has_atom: sp.Basic = sp.false


def _in_m(expr: sp.Expr, model: Model) -> sp.Expr:
    c = model.ratio
    return expr if c is None else expr.xreplace({COMPANION: c * M - (1 - c) / Z})


def _is(expr: sp.Expr, values: dict[sp.Symbol, sp.Expr], expected: float, tolerance: float = 1e-8) -> bool:
    try:
        return abs(rounded(expr.xreplace(values)) - expected) <= tolerance * (abs(expected) + 1e-3)
    except RmtsymError:
        return False


def _strong_outliers(model: Model, kind: str) -> list[tuple[dict[sp.Symbol, sp.Expr], float]]:
    """Values of the parameters and of ell, each with the outlier that the law's solver finds."""
    found = []
    for values, instance in algebraic.instances(model, _SAMPLES):
        spiked = Spiked(algebraic.solve(instance), instance.ratio, kind)
        for ell in (sp.Rational(41, 7) * 100**k for k in range(8)):
            x, apart = spiked.chosen(float(ell))
            if apart and x > spiked.solver.ends[-1]:
                found.append(({**values, ELL: ell}, x))
                break
    return found


@lru_cache(maxsize=64)
def closed_form(model: Model, kind: str) -> Closed | None:
    """Eliminate m between the law's equation and the determinant. None unless rho is rational in ell."""
    if algebraic.polynomial(model) is None:
        return None
    named, definitions = abbreviated(model)
    full = _in_m(KINDS[kind].determinant, model)
    (P, D), back = generic(sp.Tuple(algebraic.polynomial(named), sp.numer(sp.together(full))))
    candidates = linear_roots(sp.resultant(P, D, M), Z)
    targets = _strong_outliers(model, kind) if candidates else []
    for rho in candidates:
        written = rho.xreplace(back).xreplace(dict(definitions))
        if not targets or not all(_is(written, values, x) for values, x in targets):
            continue
        common = sp.gcd(*(sp.numer(sp.together(f.xreplace({Z: rho}))) for f in (P, D)))
        if len(roots := linear_roots(common, M)) != 1:
            return None
        at = {Z: rho, M: roots[0]}
        slope = sp.factor((-P.diff(Z) / P.diff(M)).xreplace(at))
        change = (full.diff(Z) + full.diff(M) * slope).xreplace(at)
        alignments = {
            key: _shortest(-_in_m(N, model).xreplace(at) / change).xreplace(back)
            for key, N in KINDS[kind].numerators.items()
        }
        location, m, slope = (x.xreplace(back) for x in (_shortest(rho), roots[0], slope))
        return Closed(location, m, slope, alignments)
    return None


def _shortest(x: sp.Expr) -> sp.Expr:
    """Factored, or as its limit for a strong spike plus a factored rest, or in partial fractions."""
    x = sp.factor(x)
    forms = [_rising(x), *(lead + _rising(sp.factor(x - lead)) for lead in (ELL, 1))]
    return min(
        [*forms, sp.Add(*map(_rising, sp.Add.make_args(sp.apart(x, ELL))))],
        key=lambda y: (sp.count_ops(y), y.is_Add),
    )


def _rising(x: sp.Expr) -> sp.Expr:
    """With each factor turned so that it grows with ell."""
    factors = []
    for base, power in (y.as_base_exp() for y in sp.Mul.make_args(x)):
        turn = (
            base.is_Add and power.is_Integer and base.has(ELL) and sp.LC(base, ELL).could_extract_minus_sign()
        )
        factors += [(-1) ** power, (-base) ** power] if turn else [base**power]
    return sp.Mul(*factors)


@lru_cache(maxsize=64)
def side(model: Model, kind: str, quantity: str) -> Side:
    """The top for "threshold" and the bottom for "lower_threshold", in closed form where the law allows."""
    index = THRESHOLDS[quantity]
    node = outlier(model, kind, quantity, sp.S.Zero, THRESHOLD_NAMES[quantity])
    found = named_radical(model)
    if found and (exact := _of_radical(abbreviated(model).model, kind, found, index)):
        return exact
    end = End(model, sp.Integer(index))
    is_signed = kind == "multiplicative" and not (model.free_symbols or model.is_positive_law)
    if is_signed and threshold(model, kind, index) == math.inf:
        return Side(end, sp.oo)
    if model.free_symbols or algebraic.polynomial(model) is None:
        return Side(end, node)
    critical = float(node.estimate((), 15).value)
    candidates = (sp.S.Zero, sp.S.NegativeOne, *_turning_points(model, kind))
    return Side(end, next((x for x in candidates if _is(x, {}, critical, 1e-13)), node))


def _turning_points(model: Model, kind: str) -> list[sp.Expr]:
    """The strengths at which rho turns, from those factors of its slope that are at most quadratic."""
    closed = closed_form(model, kind)
    if closed is None or abbreviated(model).definitions or numerics(closed.location):
        return []
    small = (p for p in factors(closed.location.diff(ELL), ELL) if sp.degree(p, ELL) <= 2)
    return [short(r) for p in small for r in sp.roots(p, ELL) if not r.has(sp.I)]


def _of_radical(model: Model, kind: str, found: Radical, index: int) -> Side | None:
    """None if the atoms are too involved."""
    if (atoms := found.atoms()) is None:
        return None
    edge, outwards = (found.upper, 1) if index else (found.lower, -1)
    beyond = [(x, _is_positive(mass) & _is_beyond(model, found, x, outwards)) for x, mass in atoms]
    excluded = [sp.false, *(~x for x in algebraic.domain(model))]
    if len(beyond := [pair for pair in beyond if pair[1] not in excluded]) > 1:
        return None
    atom = beyond[0] if beyond else (None, sp.false)
    if short(found.denominator.xreplace({Z: edge})) == 0:  # a hard edge
        return Side(edge, sp.Integer(strength_at_pole(kind, edge)), *atom)
    critical = _double_root(model, kind).xreplace({Z: edge})
    if critical.has(sp.nan, sp.zoo):
        return None
    # The turning points of rho hold the same number, often in a shorter form.
    # An absolute value that is lost shows only on the far side of its corner, so none is dropped.
    points = list(islice(algebraic.spread(model.free_symbols, algebraic.domain(model)), 12))
    same = (
        r
        for r in _turning_points(model, kind)
        if points
        and not sp.Tuple(r, critical).has(sp.Abs)
        and all(_is(r - critical, x, 0, 1e-20) for x in points)
    )
    return Side(edge, min([*same, short(critical)], key=length), *atom)


def _double_root(model: Model, kind: str) -> sp.Expr:
    """The strength at an edge z, where its two branches meet. Unlike m, it is finite at a hard edge too."""
    D = sp.numer(sp.together(_in_m(KINDS[kind].determinant, model)))
    (P, D), back = generic(sp.Tuple(algebraic.polynomial(model), D))
    a, b, _ = sp.Poly(sp.resultant(P, D, M), ELL).all_coeffs()
    return sp.cancel(-b / (2 * a)).xreplace(back)


def can_be_lifted(top: Side) -> sp.Basic:
    """Whether any scaling pulls an outlier from the top. None does if 1 + z m(z) >= 0 at that edge."""
    if top.threshold == sp.oo:
        return sp.false
    if top.threshold.has(Outlier):  # It refuses for itself.
        return sp.true
    n, d = sp.fraction(sp.factor(top.threshold))
    return top.has_atom | sp.Eq(n, 0) | _is_positive(n * d)


def _is_positive(x: sp.Expr) -> sp.Basic:
    """x > 0, without the factors whose sign is known."""
    x = sp.Mul(*(sp.sign(y) if y.is_positive or y.is_negative else y for y in sp.Mul.make_args(sp.factor(x))))
    x = sp.expand(x)
    constant, rest = x.as_coeff_Add()
    return -rest < constant if rest.could_extract_minus_sign() else rest > -constant


def _is_beyond(model: Model, found: Radical, x: sp.Expr, outwards: int) -> sp.Basic:
    if x == 0 and model.is_positive_law:
        return sp.S(outwards < 0)
    return _is_positive(outwards * found.offset(x))


def inverse_map(model: Model, kind: str, x: sp.Symbol) -> sp.Expr | None:
    """The strength behind an outlier at x: the determinant equation, with the law's own branch of m."""
    if (found := named_radical(model)) is None:
        return None
    # In a gap below an atom, or below the spectrum, only an additive spike can have every strength.
    if kind != "additive" and not (model.is_positive_law and side(model, kind, "threshold").atom is None):
        return None
    sides = [(1, x > found.upper), (-1, x < found.lower)][: 2 if kind == "additive" else 1]
    ell = _in_m(strength(kind), model).xreplace({Z: x})
    cases = ((in_surd(ell.xreplace({M: found.beside(x, sign)})), where) for sign, where in sides)
    return sp.Piecewise(*cases, evaluate=False)
