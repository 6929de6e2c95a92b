"""Splitting a function at its breakpoints, and splitting into cases where parameters decide the pieces."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.algebra import HALF, ONE, ZERO, Call, Reader, Sum, apply, exp, express
from rmtsym.core.algebra.convert import ROOT_TWO, known_sign, power
from rmtsym.core.algebra.sums import UNIT, is_exponential, is_positive, order, symbols_of
from rmtsym.core.errors import RmtsymError
from rmtsym.core.special import Phi

MAX_PIECES = 128

# Increasing functions: the ends of the range, and the inverse.
_INCREASING: Mapping[Any, tuple[Any, Any, Any]] = {
    sp.log: (None, None, exp),
    Phi: (ZERO, ONE, lambda y: ROOT_TWO * apply(sp.erfinv, 2 * y - 1)),
    sp.tanh: (-ONE, ONE, lambda y: apply(sp.atanh, y)),
    sp.sinh: (None, None, lambda y: apply(sp.asinh, y)),
    sp.asinh: (None, None, lambda y: apply(sp.sinh, y)),
    sp.atan: (-Sum.atom(sp.pi) * HALF, Sum.atom(sp.pi) * HALF, lambda y: apply(sp.tan, y)),
}


class NoRule(Exception):
    """No rule applies, so the mean stays an integral."""


class Undecided(Exception):
    """The sign of an expression in the parameters is needed, and is not known."""

    def __init__(self, quantity: Sum) -> None:
        self.quantity = quantity


class _Breakpoint(Exception):
    def __init__(self, point: Sum) -> None:
        self.point = point


@dataclass(frozen=True)
class Case:
    """What is assumed of the parameters: the signs of some expressions, and the values of some symbols."""

    signs: tuple[tuple[Sum, int], ...] = ()
    values: tuple[tuple[sp.Symbol, Sum], ...] = ()

    def sign(self, x: Sum) -> int:
        """The sign of an expression in the parameters, factor by factor."""
        content, polynomial = x.normal().fraction() if x else (ZERO, ONE)
        if not content:
            return 0
        sign = self._factor_sign(polynomial)
        for atom, e in sorted(next(iter(content.terms)), key=lambda pair: order(pair[0])):
            if type(atom) is Call and atom.head is sp.Abs:
                sign *= abs(self.sign(atom.args[0]))
            elif not is_positive(atom) or (isinstance(atom, sp.Symbol) and not atom.is_positive):
                sign *= self._factor_sign(Sum.atom(atom), strict=True) ** (1 if e % 2 else 2)
        return sign

    def _factor_sign(self, x: Sum, strict: bool = False) -> int:
        if not (strict and x.symbols) and (sign := known_sign(x)):
            return sign
        if not x.symbols:
            raise NoRule
        flip = x.leading_sign()
        for quantity, sign in self.signs:
            gap = x * flip - quantity  # x > 1 settles the sign of x + 1 too.
            if not gap.symbols and known_sign(gap) in (0, sign):
                return sign * flip
        raise Undecided(x * flip)


class Pieces(NamedTuple):
    """parts[j] holds between cuts[j - 1] and cuts[j]."""

    cuts: tuple[Sum, ...]
    parts: tuple[Sum, ...]


@lru_cache(maxsize=256)
def pieces(expr: sp.Expr, t: sp.Symbol, case: Case, parity: int = 0) -> Pieces | None:
    """The smooth pieces of f, or of (f(t) + parity f(-t))/2. None if a breakpoint has no formula."""
    cuts: list[Sum] = []
    parts: list[Sum] = []
    ahead: list[Sum | None] = [None]
    while ahead:
        interval = _Interval(t, case, cuts[-1] if cuts else None, ahead[-1])
        try:
            part = _Branch(interval, 1)(expr)
            if parity:
                part = (part + _Branch(interval, -1)(expr) * parity) * HALF
        except _Breakpoint as found:
            ahead.append(found.point)
            if len(ahead) + len(parts) > MAX_PIECES:
                raise RmtsymError(f"the function has over {MAX_PIECES} pieces, which is the limit") from None
            continue
        except NoRule:
            return None
        parts.append(part.normal())
        if (end := ahead.pop()) is not None:
            cuts.append(end)
    kept = [j for j in range(len(cuts)) if parts[j] != parts[j + 1]]
    return Pieces(tuple(cuts[j] for j in kept), (*(parts[j] for j in kept), parts[-1]))


@dataclass(frozen=True)
class _Interval:
    """An open interval of t, which tells the sign of a function on it or asks to be cut."""

    t: sp.Symbol
    case: Case
    lo: Sum | None
    hi: Sum | None

    def side(self, point: Sum) -> int:
        """The sign of t - point."""
        if self.lo is not None and self.case.sign(self.lo - point) >= 0:
            return 1
        if self.hi is not None and self.case.sign(point - self.hi) >= 0:
            return -1
        raise _Breakpoint(point.normal())

    def sign(self, g: Sum) -> int:
        if self.t not in g.symbols:
            return self.case.sign(g)
        if (coefficients := g.coefficients(self.t)) is not None and max(coefficients) == 1:
            a, b = coefficients[1], coefficients.get(0, ZERO)
            return self.case.sign(a) * self.side(-b * power(a, -ONE))
        content, g = g.normal().fraction()
        if not content:
            return 0
        factors = next(iter(content.terms))
        signs = (self._atom_sign(atom) ** (1 if e % 2 else 2) for atom, e in factors if e.denominator == 1)
        return math.prod(signs) * self._primitive_sign(g)

    def _atom_sign(self, atom: Any) -> int:
        if self.t not in symbols_of(atom):
            return self.case.sign(Sum.atom(atom))
        if isinstance(atom, sp.Expr):
            return self.sign(_Branch(self, 1)(atom))
        return 1 if is_positive(atom) else self._compare(atom, 1, ZERO)

    def _primitive_sign(self, g: Sum) -> int:
        coefficients = g.coefficients(self.t)
        if coefficients is not None and max(coefficients) < 2:
            return self.sign(g)
        if coefficients is not None:
            return self._polynomial_sign(g, coefficients)
        if sign := g.sign():
            return sign
        groups = g.collect(lambda atom: self.t in symbols_of(atom))
        b = groups.pop(frozenset(), ZERO)
        if len(groups) != 1 or len(m := next(iter(groups))) != 1:
            raise NoRule
        return self.case.sign(groups[m]) * self._compare(*next(iter(m)), -b * power(groups[m], -ONE))

    def _compare(self, atom: Any, e: Any, y: Sum) -> int:
        """The sign of atom**e - y, by inverting an increasing function."""
        if is_exponential(atom) or type(atom) is Sum:
            if self.case.sign(y) <= 0:
                return 1
            if type(atom) is Sum:
                return self.sign(atom - y.power(1 / Fraction(e))) * (1 if e > 0 else -1)
            return self.sign(atom.args[0] * e - apply(sp.log, y))
        if type(atom) is not Call or atom.head not in _INCREASING or e != 1:
            raise NoRule
        lo, hi, inverse = _INCREASING[atom.head]
        if lo is not None and self.case.sign(y - lo) <= 0:
            return 1
        if hi is not None and self.case.sign(y - hi) >= 0:
            return -1
        return self.sign(atom.args[0] - inverse(y))

    def _polynomial_sign(self, g: Sum, coefficients: dict[int, Sum]) -> int:
        lead = coefficients[max(coefficients)]
        if max(coefficients) == 2:
            a, b, c = (coefficients.get(k, ZERO) for k in (2, 1, 0))
            sign, discriminant = self.case.sign(a), b * b - 4 * a * c
            if self.case.sign(discriminant) <= 0:
                return sign
            root, scale = discriminant.power(HALF), power(2 * a, -ONE)
            return sign * self.side((root - b) * scale) * self.side((-root - b) * scale)
        if max(coefficients) > 12 or any(c.rational is None for c in coefficients.values()):
            raise NoRule
        roots = sp.Poly(express(g), self.t).replace(self.t, sp.Symbol("root")).real_roots()
        return self.case.sign(lead) * math.prod(self.side(Reader()(root)) for root in roots)


class _Branch(Reader):
    """Reads f(direction * t) on an interval, choosing the branch of each max, min, abs and condition."""

    def __init__(self, interval: _Interval, direction: int) -> None:
        super().__init__({**dict(interval.case.values), interval.t: Sum.atom(interval.t) * direction})
        self.interval = interval

    def read(self, expr: sp.Expr) -> Sum:
        if isinstance(expr, (sp.Max, sp.Min)):
            x, *others = map(self, expr.args)
            for y in others:
                x = (
                    x + y + self._absolute(x - y, decide=True) * (1 if isinstance(expr, sp.Max) else -1)
                ) * HALF
            return x
        if isinstance(expr, sp.Abs):
            return self._absolute(self(expr.args[0]))
        if isinstance(expr, sp.sign):
            try:
                return Sum.number(self.interval.sign(self(expr.args[0])))
            except NoRule:
                return super().read(expr)
        if isinstance(expr, sp.Heaviside):
            return (ZERO, self(expr.args[1]), ONE)[self.interval.sign(self(expr.args[0])) + 1]
        if isinstance(expr, sp.Piecewise):
            for value, condition in expr.args:
                if self._holds(condition):
                    return self(value)
            raise RmtsymError(f"{printing.text(expr)} leaves some values uncovered; add an 'otherwise' case")
        if isinstance(expr, (sp.floor, sp.ceiling)):
            return self._rounded(expr)
        if expr.is_Pow and not expr.exp.is_Integer and self.interval.t in expr.free_symbols:
            return self._real_power(expr)
        return super().read(expr)

    def _absolute(self, x: Sum, decide: bool = False) -> Sum:
        try:
            return x * self.interval.sign(x)
        except Undecided:
            if self.interval.t in x.symbols or decide:
                raise
            return apply(sp.Abs, x)
        except NoRule:
            return apply(sp.Abs, x)

    def _rounded(self, expr: sp.Expr) -> Sum:
        """As the floor of a rising line. Between their jumps, ceiling(x) = floor(x) + 1 = -floor(-x)."""
        x = self(expr.args[0])
        c = x.coefficients(self.interval.t)
        if not c or max(c) != 1 or not (sign := known_sign(c[1])):
            return super().read(expr)
        whole = math.floor(sign * x.terms.get(UNIT, 0))
        rising = apply(sp.floor, x * sign - whole) + whole
        return (rising if sign > 0 else -rising - 1) + int(isinstance(expr, sp.ceiling))

    def _real_power(self, expr: sp.Pow) -> Sum:
        base, exponent = self(expr.base), self(expr.exp)
        if self.interval.t in exponent.symbols:
            return exp(exponent * apply(sp.log, base))
        if self.interval.sign(base) < 0:
            raise NoRule  # Not real: the check of the integrand says where.
        if not base and exponent.rational is None and self.interval.case.sign(exponent) <= 0:
            if exponent:
                raise ZeroDivisionError
            return ONE
        return power(base, exponent)

    def _holds(self, condition: sp.Basic) -> bool:
        if condition in (sp.true, sp.false):
            return bool(condition)
        if isinstance(condition, sp.Not):
            return not self._holds(condition.args[0])
        if isinstance(condition, (sp.And, sp.Or)):
            return (all if isinstance(condition, sp.And) else any)(map(self._holds, condition.args))
        if not isinstance(condition, sp.Rel):
            raise NoRule
        sign = self.interval.sign(self(condition.lhs) - self(condition.rhs))
        return condition.rel_op in (("<", "<=", "!="), ("==", "<=", ">="), (">", ">=", "!="))[sign + 1]
