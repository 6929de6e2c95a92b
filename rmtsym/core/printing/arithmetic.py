"""How an author arranges numbers, sums and products. Nothing here evaluates an expression."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import sympy as sp

from rmtsym.core.mean import Mean
from rmtsym.core.notation import Remainder

VARIABLES = frozenset({"t", "u", "v", "x", "y", "z", "xi"})
_BIG = 8
_TRAILING = (sp.hermite_prob, sp.Heaviside, sp.Piecewise, Mean, sp.Derivative, sp.Integral, sp.Sum, sp.Limit)


def digits(n: int) -> str:
    """Like `str`, which refuses very long integers."""
    return f"{Decimal(n):f}"


def decimal(number: sp.Rational) -> str | None:
    """The exact decimal of a positive fraction that was most likely typed as one.

    >>> decimal(sp.Rational(8943, 200000)), decimal(sp.Rational(3, 20))
    ('0.044715', None)
    """
    p, q = number.p, number.q
    if q % 10 or len(digits(p) + digits(q)) < 6:
        return None
    places = len(digits(q)) + 3
    scaled, remainder = divmod(p * 10**places, q)
    if remainder:
        return None
    figures = digits(scaled).zfill(places + 1)
    return f"{figures[:-places]}.{figures[-places:].rstrip('0')}"


def is_algebraic(expr: sp.Basic) -> bool:
    """Whether it is built from numbers and symbols by arithmetic and roots alone."""
    if expr.is_Pow:
        return bool(expr.exp.is_Number) and is_algebraic(expr.base)
    return all(map(is_algebraic, expr.args)) if expr.is_Add or expr.is_Mul else bool(expr.is_Atom)


def factors(expr: sp.Expr) -> Iterator[sp.Expr]:
    """The factors, through nested products. An inner product with a minus sign stays whole."""
    for i, factor in enumerate(expr.args if expr.is_Mul else (expr,)):
        if isinstance(factor, Mean) and factor.degree:
            yield from _with_polynomial(factor)
        elif factor.is_Mul and not (i and has_minus(factor)):
            yield from factors(factor)
        else:
            yield factor


def _with_polynomial(mean: Mean) -> Iterator[sp.Expr]:
    """Write out the orthonormal Hermite polynomial of a mean."""
    k, xi = mean.degree, (mean.variables[0] - mean.mean[0]) / sp.sqrt(mean.covariance[0][0])
    if k > 1:
        yield sp.Pow(sp.factorial(k, evaluate=k == 2), -sp.S.Half, evaluate=False)
    polynomial = sp.hermite_prob(k, xi, evaluate=False) if k > 1 else xi
    merges = mean.degree == 1 and not mean.body.is_Add  # t times t reads better as a square.
    yield Mean(sp.Mul(mean.body, polynomial, evaluate=merges), mean.variables, mean.mean, mean.covariance)


def _is_negative_number(expr: sp.Expr) -> bool:
    return bool(expr.p < 0 if expr.is_Rational else expr.is_Number and expr.is_extended_negative)


def has_minus(expr: sp.Expr) -> bool:
    """Whether it is printed with a minus sign in front."""
    return has_minus(expr.args[0]) if expr.is_Mul else _is_negative_number(expr)


def unsigned(expr: sp.Expr) -> list[sp.Expr]:
    """The factors, without the minus sign in front."""
    first, *rest = factors(expr)
    return [-first if has_minus(expr) else first, *rest]


def ordered_terms(terms: Iterable[sp.Expr]) -> list[sp.Expr]:
    """Falling powers (rising in a series), then functions, with a positive term brought to the front."""
    terms = list(terms)
    if rest := next((term for term in terms if isinstance(term, Remainder)), None):
        x = str(rest.args[2])
        return sorted(terms, key=lambda y: (y is rest, _degrees(y).get(x, 0), sorted(_degrees(y))))
    series = any(term.is_Order for term in terms)
    terms.sort(key=lambda term: _term_key(term, series))
    if not series and (first := next((i for i, term in enumerate(terms) if not has_minus(term)), 0)):
        lead = terms.pop(first)
        if all(is_algebraic(term) and _degree(term) >= _degree(lead) for term in terms):
            terms.sort(key=_degree)  # After the lowest term the powers rise: 1 - c - c z.
        terms.insert(0, lead)
    return terms


def _degree(term: sp.Expr) -> float:
    return sum(_degrees(term).values())


def _term_key(term: sp.Expr, series: bool) -> tuple[Any, ...]:
    degrees = _degrees(term)
    total = sum(degrees.values())
    functions = [_signature(f) for f in sp.Mul.make_args(term) if not is_algebraic(f)]
    last = bool(term.is_Order) if series else _is_negative_number(term)
    # An imaginary part follows the real one, and a fitted correction follows what it corrects.
    late = any(f is sp.I or (f.is_Rational and decimal(abs(f))) for f in term.args if term.is_Mul)
    powers = sorted((x, -n) for x, n in degrees.items())
    return last, late and not series, len(functions), functions, total if series else -total, powers


def _signature(expr: sp.Basic) -> str:
    """A cheap key that keeps terms with the same functions together, and their powers next to them."""
    name = "" if expr.is_Pow else getattr(expr, "name", type(expr).__name__)
    return (
        f"{name}{abs(expr.p) % 2**64:020}"
        if expr.is_Rational
        else name + " ".join(map(_signature, expr.args))
    )


def _degrees(expr: sp.Expr) -> dict[str, float]:
    """The degree in each symbol. Pi counts for a little, which gives pi + 2 and 1 + 2/pi."""
    if expr.is_Symbol:
        return {expr.name: 1}
    if expr.is_Pow and expr.exp.is_Rational and abs(expr.exp.p) < 2**53:
        return {x: n * (expr.exp.p / expr.exp.q) for x, n in _degrees(expr.base).items()}
    if expr.is_Add:
        return max(map(_degrees, expr.args), key=lambda degrees: sum(degrees.values()))
    total = {"π": 1 / 64} if expr is sp.pi else {}
    for factor in expr.args if expr.is_Mul else ():
        for x, n in _degrees(factor).items():
            total[x] = total.get(x, 0) + n
    return total


@dataclass(frozen=True)
class Radical:
    """One square root over the quotient of two lists of factors."""

    top: list[sp.Expr]
    bottom: list[sp.Expr] = field(default_factory=list)


@dataclass(frozen=True)
class Quotient:
    """A product, as (top/bottom) times what comes after. Each list is in the order of printing."""

    top: list[sp.Expr | Radical]
    bottom: list[sp.Expr | Radical]
    after: list[sp.Expr | Radical]


def quotient(above: Iterable[sp.Expr], below: Iterable[sp.Expr] = ()) -> Quotient:
    """Arrange a product, with one algebraic fraction in front of its functions and big brackets."""
    top, bottom = [], list(below)
    for factor in above:
        if factor.is_Rational and factor.p > 0 and not decimal(factor):
            top.append(sp.Integer(factor.p))
            bottom.append(sp.Integer(factor.q))
        elif factor.is_Pow and factor.exp.is_Rational and factor.exp.p < 0:
            reciprocal = factor.exp is sp.S.NegativeOne
            bottom.append(factor.base if reciprocal else sp.Pow(factor.base, -factor.exp, evaluate=False))
        else:
            top.append(factor)
    top, bottom = ([f for f in side if f is not sp.S.One] for side in (top, bottom))
    in_front = all(is_algebraic(f) or f.is_number for f in bottom)
    upper, lower = (sorted(side, key=_factor_key) for side in _merge_roots(top, bottom))
    if not lower:  # With no fraction to stay out of, a constant bracket leads: (1 - 2/pi) tau.
        constant = [f for f in upper if isinstance(f, sp.Add) and f.is_number]
        upper.sort(key=lambda f: 4 if f in constant else _factor_key(f)[0])
    split = sum(_factor_key(f)[0] < _BIG for f in upper) if lower and in_front else len(upper)
    return Quotient(upper[:split], lower, upper[split:])


def _factor_key(factor: sp.Expr | Radical) -> tuple[int, str]:
    """Numbers, constants, symbols, brackets and roots; then from _BIG on, what stays out of a fraction."""
    if isinstance(factor, Radical):
        return (1 if all(f.is_number for f in factor.top + factor.bottom) else 7), ""
    base = factor.base if factor.is_Pow else factor
    if base.is_Symbol:
        return (7 if _is_root(factor) else 5), _alphabetical(base.name)
    if base.is_Atom:
        return (0 if factor.is_Number else 1 if base.is_Number else 3 if factor is sp.I else 2), ""
    if isinstance(base, sp.factorial):
        return 6, ""
    if is_algebraic(factor) and _is_root(factor):
        return 7, ""
    if is_algebraic(base) and not any(map(_has_fraction, sp.Add.make_args(base))):
        return (4 if base.is_number else 6), ""
    if isinstance(base, _TRAILING):
        return _BIG + 3 + next(i for i, kind in enumerate(_TRAILING) if isinstance(base, kind)), ""
    return _BIG + (0 if isinstance(base, sp.exp) else 1 if base.is_Add else 2), ""


def _alphabetical(name: str) -> str:
    """Parameters come before capitals, and both before the usual variables: c E, tau t. C is a constant."""
    is_capital = name[:1].isupper() and name[0] != "C"
    return f"~~{name}" if name in VARIABLES else f"~{name}" if is_capital else name


def _has_fraction(term: sp.Expr) -> bool:
    return any(
        f.q > 1 and not decimal(abs(f)) if f.is_Rational else f.is_Pow and _is_negative_number(f.exp)
        for f in sp.Mul.make_args(term)
    )


def _is_root(factor: sp.Expr) -> bool:
    return bool(factor.is_Pow) and factor.exp is sp.S.Half


def _merge_roots(top: list[sp.Expr], bottom: list[sp.Expr]) -> tuple[list[Any], list[Any]]:
    """Gather the real square roots into one above and one below, or into a single one."""
    roots = _mergeable([f for f in top + bottom if _is_root(f)])
    if not roots:
        return top, bottom
    over, under = ([f.base for f in side if f in roots] for side in (top, bottom))
    top, bottom = ([f for f in side if f not in roots] for side in (top, bottom))
    # SymPy writes 1/sqrt(2) as sqrt(2)/2. Undo that.
    n, q = (next((f for f in side if f.is_Integer and f.p > 0), None) for side in (over, bottom))
    if n and q and (common := math.gcd(n.p, q.p)) > 1:
        over[over.index(n)], bottom[bottom.index(q)] = sp.Integer(n.p // common), sp.Integer(q.p // common)
        under.append(sp.Integer(common))
        over, bottom = ([f for f in side if f is not sp.S.One] for side in (over, bottom))
    if under.count(2) == 2:  # one from the norm of a Hermite polynomial
        under, whole = [f for f in under if f != 2], math.prod(f for f in bottom if f.is_Integer)
        bottom = [sp.Integer(2 * whole), *(f for f in bottom if not f.is_Integer)]
    if over and under and not bottom:
        return [*top, Radical(over, under)], bottom
    return top + [Radical(over)] * bool(over), bottom + [Radical(under)] * bool(under)


def _mergeable(roots: list[sp.Expr]) -> list[sp.Expr]:
    """The roots that may share one sign. sqrt(x - 1) sqrt(x + 1) may not: it is negative for x < -1."""
    real = [
        root
        for root in roots
        if is_algebraic(root)
        and not all(map(has_minus, sp.Add.make_args(root.base)))
        and not root.has(sp.I)
        and all(x.is_real and not (x is root.base and x.is_nonpositive) for x in root.free_symbols)
    ]
    doubtful = [root for root in real if not _is_plainly_nonnegative(root.base)]
    return real if len(doubtful) == 1 else [root for root in real if root not in doubtful]


def _is_plainly_nonnegative(expr: sp.Expr) -> bool:
    """Judged by form alone, for real symbols. On a sum, SymPy's own test is slow and can raise."""
    if expr.is_Pow:
        return bool(expr.exp.is_even) or _is_plainly_nonnegative(expr.base)
    return all(map(_is_plainly_nonnegative, expr.args)) if expr.args else bool(expr.is_nonnegative)
