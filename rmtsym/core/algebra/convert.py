"""From SymPy expressions to sums, with one spelling for each function value so that equal terms meet."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import reduce
from operator import mul
from typing import Any

import sympy as sp

from rmtsym.core.algebra.sums import (
    HALF,
    ONE,
    PI,
    ZERO,
    Call,
    I,
    Ratio,
    Sum,
    exponential,
    is_exponential,
    is_positive,
    ratio,
    split_exponential,
    symbols_of,
    total,
)
from rmtsym.core.algebra.tidy import express, length
from rmtsym.core.special import Dawson, OwenT, Phi, VoigtK, VoigtL

ROOT_TWO = Sum.atom(2, HALF)

# For each argument: +1 where the function is even in it, -1 where it is odd, 0 where it is neither.
_ODD = (sp.sin, sp.tan, sp.sinh, sp.tanh, sp.asin, sp.atan, sp.asinh, sp.atanh, sp.erfi, sp.erfinv, sp.sign)
_PARITY: Mapping[Any, tuple[int, ...]] = {
    **dict.fromkeys((*_ODD, Dawson), (-1,)),
    **dict.fromkeys((sp.cos, sp.cosh, sp.Abs), (1,)),
    OwenT: (1, -1),
    VoigtK: (1, 0),
    VoigtL: (-1, 0),
}


def known_sign(x: Sum) -> int | None:
    """The sign of x where it is evident, or x is a number that SymPy can tell from 0."""
    sign = x.sign()
    if sign is None and not x.symbols:
        value = express(x)
        return 1 if value.is_positive else -1 if value.is_negative else None
    return sign


def exp(x: Sum) -> Sum:
    """exp(x), undoing logarithms."""
    result, rest = ONE, dict(x.terms)
    for m, c in x.terms.items():
        for atom, e in m:
            if len(m) == 1 and e == 1 and type(atom) is Call and atom.head is sp.log:
                result *= atom.args[0].power(c)
                del rest[m]
    return result * exponential(Sum(rest))


def _log(x: Sum) -> Sum:
    """Take exponentials out of a logarithm, so that log(1 + exp(-t)) meets log(1 + exp(t))."""
    if not x:
        raise ZeroDivisionError
    if x.sign() != 1:
        return Sum.atom(Call(sp.log, (x,)))
    content, polynomial = x.fraction()
    ((m, c),) = content.terms.items()
    exponent, m = split_exponential(m)
    parts = [exponent]
    for atom, e in m:
        if type(atom) is Sum:
            parts.append(_log(atom) * e)
        else:
            polynomial *= Sum.atom(atom, e)
    rest = polynomial * c
    return total(parts) + (ZERO if rest == ONE else Sum.atom(Call(sp.log, (rest,))))


def _normal_cdf(x: Sum) -> Sum:
    """Keep the tail, which is small, so that the 1 in 1 - Phi cancels exactly.

    Between terms of opposite signs the leading one decides: a large factor comes with a large variance.
    """
    if not x:
        return Sum.number(HALF)
    has_signs = all(Sum({m: 1}).sign() for m in x.terms)
    if (known_sign(x) or x.leading_sign() * (1 if has_signs else -1)) == 1:
        return 1 - Sum.atom(Call(Phi, (-x,)))
    return Sum.atom(Call(Phi, (x,)))


def apply(head: Any, *args: Sum) -> Sum:
    """A function of sums. erf and erfc become Phi, arccos becomes arcsin, and parity fixes signs."""
    args = tuple(x.normal() for x in args)
    x = args[0]
    if head is sp.exp:
        return exp(x)
    if head is sp.log:
        return _log(x)
    if head is Phi:
        return _normal_cdf(x)
    if head is sp.erf:
        return 2 * _normal_cdf(ROOT_TWO * x) - 1
    if head is sp.erfc:
        return 2 * _normal_cdf(-ROOT_TWO * x)
    if head is sp.acos:
        return PI * HALF - apply(sp.asin, x)
    if head is sp.Pow:
        return power(*args)
    if head is sp.Abs and x.sign() is not None:
        return x if x.sign() == 1 else -x
    factor, flipped = 1, list(args)
    for k, parity in enumerate(_PARITY.get(head, ())):
        if parity and args[k] and (known_sign(args[k]) or args[k].leading_sign()) < 0:
            factor, flipped[k] = factor * parity, -args[k]
    if not all(flipped) or not any(x.symbols for x in flipped):
        value = head(*map(express, flipped))  # SymPy knows the special values.
        if value.func is not head:
            return Reader()(value) * factor
    return Sum.atom(Call(head, tuple(flipped))) * factor


def power(base: Sum, exponent: Sum) -> Sum:
    """base**exponent. A real power has a base that is not negative."""
    e = exponent.rational
    if e is None:
        if len(base) == 1 and base.sign() == 1 and all(map(is_exponential, base.atoms)):
            return exp(exponent * _log(base))
        return Sum.atom(Call(sp.Pow, (base, exponent))) if base else ZERO
    if e.denominator != 1 or e >= 0 or len(base) == 1:
        return base.power(e)
    base = base.normal()
    sign = known_sign(base) if len(base) > 1 else 1
    if sign is None:
        flip = base.leading_sign()
        return Sum.atom(express(base * flip), e) * (flip if e % 2 else 1)
    return (base * sign).power(e) * (sign if e % 2 else 1)


class Reader:
    """Reads SymPy expressions as sums, with `values` put for symbols. Unknown nodes become atoms."""

    def __init__(self, values: Mapping[sp.Expr, Sum] | None = None) -> None:
        self._seen: dict[sp.Expr, Sum] = dict(values or {})

    def __call__(self, expr: sp.Expr) -> Sum:
        if expr not in self._seen:
            self._seen[expr] = self.read(expr)
        return self._seen[expr]

    def read(self, expr: sp.Expr) -> Sum:
        if expr.is_Rational:
            return Sum.number(ratio(expr.p, expr.q))
        if expr.is_Add:
            return total(map(self, expr.args))
        if expr.is_Mul:
            return reduce(mul, map(self, expr.args))
        if expr.is_Pow:
            return power(self(expr.base), self(expr.exp))
        if isinstance(expr, sp.Function) and not isinstance(expr, sp.Piecewise):
            return apply(expr.func, *map(self, expr.args))
        if expr in (sp.zoo, sp.nan, sp.oo, -sp.oo):
            raise ZeroDivisionError
        return I if expr is sp.I else exponential(ONE) if expr is sp.E else Sum.atom(expr)


def tidy(expr: sp.Expr) -> sp.Expr:
    """The expression multiplied out and regrouped, unless that makes it longer."""
    return min(express(Reader()(expr).normal()), expr, key=length)


def replace(x: Sum, image: Callable[[Any, Ratio], Sum | None]) -> Sum:
    """Put image(atom, exponent) for each power where that is not None."""
    images = {pair: new for pair in frozenset().union(*x.terms) if (new := image(*pair)) is not None}
    parts = []
    for m, c in x.terms.items():
        changed = m.intersection(images)
        parts.append(reduce(mul, (images[pair] for pair in changed), Sum({m - changed: c})))
    return total(parts)


def substitute(x: Sum, symbol: sp.Symbol, value: Sum) -> Sum:
    """x with a value for one symbol. Raises ZeroDivisionError at a pole."""

    def image(atom: Any, e: Ratio) -> Sum | None:
        if symbol not in symbols_of(atom):
            return None
        if type(atom) is Sum:
            return substitute(atom, symbol, value).power(e)
        if type(atom) is Call:
            new = apply(atom.head, *(substitute(y, symbol, value) for y in atom.args))
        else:
            new = Reader({symbol: value})(atom)
        return new.power(e) if is_positive(atom) else power(new, Sum.number(e))

    return replace(x, image)


def real_and_imaginary(x: Sum) -> tuple[Sum, Sum]:
    """Both parts of a sum in which i stands only as a factor or in exponentials (Euler's formula)."""
    parts = []
    for m, rest in x.collect(lambda atom: is_exponential(atom) and not is_positive(atom)).items():
        if m:
            angle = split_exponential(m)[0] * -I
            rest *= apply(sp.cos, angle) + I * apply(sp.sin, angle)
        parts.append(rest)
    by_power = total(parts).collect(lambda atom: type(atom) is int and atom == -1)
    return by_power.get(frozenset(), ZERO), by_power.get(frozenset([(-1, Fraction(1, 2))]), ZERO)
