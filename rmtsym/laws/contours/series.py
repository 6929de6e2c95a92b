"""Truncated Laurent series with exact coefficients, and the residues that they give."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.laws.contours.digits import NoClosedForm, vanishes
from rmtsym.laws.contours.exact import ONE, ZERO, multiplied_out, off_cut, reciprocal, tidy, times

MAX_TERMS = 300  # of a series, and so the order of a pole
MAX_WORK = 150_000  # products of terms in one expansion

# The derivative of each entire function is a sign times another.
ENTIRE = (sp.exp, sp.sin, sp.cos, sp.sinh, sp.cosh)
_DERIVATIVES = ((1, sp.exp), (1, sp.cos), (-1, sp.sin), (1, sp.cosh), (1, sp.sinh))
_NOT_ANALYTIC = (sp.Abs, sp.sign, sp.Max, sp.Min, sp.Piecewise, sp.Heaviside, sp.floor, sp.ceiling)


class Essential(NoClosedForm):
    """The series has no lowest power."""


class _TooShort(Exception):
    """Every known term has cancelled."""


class Series(NamedTuple):
    """The sum of terms[k] h^(low + k), with an error of the order of h^high."""

    low: int
    terms: Sequence[sp.Expr]

    @property
    def high(self) -> int:
        return self.low + len(self.terms)

    def at(self, k: int) -> sp.Expr:
        return self.terms[k - self.low] if k >= self.low else ZERO


def elementary(f: sp.Expr, z: sp.Symbol) -> sp.Expr:
    """f in terms of powers with constant exponents, log and the entire functions."""
    if f == z or not f.has(z):
        return f
    if not isinstance(f, (sp.Add, sp.Mul, sp.Pow, sp.log, sp.tan, sp.tanh, *ENTIRE)):
        fault = "is not analytic" if isinstance(f, _NOT_ANALYTIC) else "is not supported in the complex plane"
        raise RmtsymError(
            f"{printing.text(f)} {fault}; write the function with powers, exp, log, sin, cos, tan, sinh, "
            "cosh and tanh"
        )
    args = [elementary(x, z) for x in f.args]
    if isinstance(f, (sp.tan, sp.tanh)):
        return sp.sin(*args) / sp.cos(*args) if isinstance(f, sp.tan) else sp.sinh(*args) / sp.cosh(*args)
    return sp.exp(args[1] * sp.log(args[0])) if f.is_Pow and f.exp.has(z) else f.func(*args)


class Expansion:
    """The series of an elementary f about a point, as far as its residue.

    If `polynomial` is given, the point is z itself, and stands for any root of that monic polynomial.
    The result holds where `divisors` are not 0 and `radicands` are off the negative real axis.
    """

    def __init__(self, f: sp.Expr, z: sp.Symbol, point: sp.Expr, polynomial: sp.Expr = ZERO) -> None:
        self.z, self.point, self.polynomial = z, point, polynomial
        self.divisors: list[sp.Expr] = []
        self.radicands: list[sp.Expr] = []
        self.length, self.work = 2, 0
        while self.length <= MAX_TERMS:
            self.known: dict[sp.Expr, Series] = {}
            try:
                self.series = self.of(f)
            except _TooShort:
                self.length *= 2
                continue
            if self.series.high >= 0:
                return
            self.length -= self.series.high
        raise NoClosedForm(
            f"at {self.place}, {printing.text(f)} needs over {MAX_TERMS} terms of its series, which is the "
            "limit; check that no denominator is 0 everywhere"
        )

    @property
    def place(self) -> str:
        return f"{self.z} = {printing.text(self.point)}"

    @property
    def residue(self) -> sp.Expr:
        return self.series.at(-1)

    @property
    def order(self) -> int:
        """The order of the pole, or 0 if there is none."""
        return max(0, -self.stripped(self.series, 0).low)

    def stripped(self, a: Series, until: int = 10**9) -> Series:
        """Without the leading terms that are 0."""
        k, z = a.low, self.z if self.polynomial != 0 else None
        while k < min(until, a.high) and vanishes(a.at(k), z, self.polynomial):
            k += 1
        return Series(k, a.terms[k - a.low :])

    def of(self, f: sp.Expr) -> Series:
        if f not in self.known:
            self.known[f] = self.expanded(f)
        return self.known[f]

    def expanded(self, f: sp.Expr) -> Series:
        if f == self.z or not f.has(self.z):
            terms = [multiplied_out(self.point), ONE] if f == self.z else [multiplied_out(f)]
            low = int(terms[0] == 0)
            return Series(low, (terms[low:] + [ZERO] * self.length)[: self.length])
        if f.is_Add:
            parts = [self.of(x) for x in f.args]
            low, high = min(x.low for x in parts), min(x.high for x in parts)
            return Series(low, [sp.Add(*(x.at(k) for x in parts)) for k in range(low, high)])
        if f.is_Mul:
            return reduce(self.product, map(self.of, f.args))
        a = self.of(f.args[0])
        if f.is_Pow and f.exp.is_Integer and f.exp > 0:
            return self.repeated(a, int(f.exp))
        return self.entire(f, a) if isinstance(f, ENTIRE) else self.power_or_log(f, self.stripped(a))

    def dot(self, a: Sequence[sp.Expr], b: Sequence[sp.Expr]) -> sp.Expr:
        """The sum of a[j] b[-1 - j]."""
        pairs = [(x, y) for x, y in zip(a, reversed(b), strict=False) if x is not ZERO and y is not ZERO]
        self.work += sum(len(sp.Add.make_args(x)) * len(sp.Add.make_args(y)) for x, y in pairs)
        if self.work > MAX_WORK:
            raise NoClosedForm(f"the series at {self.place} is too large to work out; give parameters values")
        return sp.Add(*(times(x, y) for x, y in pairs))

    def product(self, a: Series, b: Series) -> Series:
        length = min(len(a.terms), len(b.terms))
        return Series(a.low + b.low, [self.dot(a.terms, b.terms[: k + 1]) for k in range(length)])

    def repeated(self, a: Series, n: int) -> Series:
        if n == 1:
            return a
        even = self.repeated(self.product(a, a), n // 2)
        return self.product(even, a) if n % 2 else even

    def entire(self, f: sp.Expr, a: Series) -> Series:
        """From y' = a' w and w' = ±a' y, where w is the companion of y, as cos is of sin."""
        a = self.stripped(a, 0)
        if a.high <= 0:
            raise _TooShort
        if a.low < 0:
            raise Essential(f"{printing.text(f)} has an essential singularity at {self.place}, not a pole")
        s, companion = _DERIVATIVES[ENTIRE.index(f.func)]
        t = _DERIVATIVES[ENTIRE.index(companion)][0]
        y, w = ([_value(g, a.at(0))] for g in (f.func, companion))
        slope = [k * a.at(k) for k in range(1, min(a.high, MAX_TERMS))]
        for k in range(1, len(slope) + 1):
            y, w = [*y, s * self.dot(slope, w) / k], [*w, t * self.dot(slope, y) / k]
        return Series(0, y)

    def power_or_log(self, f: sp.Expr, a: Series) -> Series:
        """From a y' = n a' y for y = a^n, and from a y' = a' for y = log a."""
        if not a.terms:
            raise _TooShort
        lead, is_whole = tidy(a.terms[0]), f.is_Pow and f.exp.is_Integer
        if not is_whole and (a.low or (lead.is_number and off_cut(lead) is sp.false)):
            raise RmtsymError(
                f"{self.place} is {'a branch point' if a.low else 'on the branch cut'} of "
                f"{printing.text(f)}, so there is no residue; choose a point off the cut"
            )
        (self.divisors if is_whole else self.radicands).append(lead)
        inverse = reciprocal(lead)
        u = [times(x, inverse) for x in a.terms[1:]]
        if not f.is_Pow:
            y = [sp.log(lead)]
            for k in range(1, len(a.terms)):
                y.append(u[k - 1] - self.dot(u, [j * x for j, x in enumerate(y)]) / k)
            return Series(0, y)
        y = [self.repeated(Series(0, [inverse]), int(-f.exp)).terms[0] if is_whole else lead**f.exp]
        for k in range(1, len(a.terms)):
            y.append(self.dot([times(j * f.exp + j - k, x) for j, x in enumerate(u[:k], 1)], y) / k)
        return Series(a.low * int(f.exp) if is_whole else 0, y)


def _value(f: sp.FunctionClass, x: sp.Expr) -> sp.Expr:
    """SymPy leaves sinh(log 2) and exp(log 2 + i pi) as they are."""
    if not (x.is_number and x.has(sp.log)):
        return multiplied_out(f(x))
    value = sp.expand_power_exp(f(x).rewrite(sp.exp))
    inverses = (y for y in value.atoms(sp.Pow) if y.exp.is_Integer and y.exp < 0)
    return multiplied_out(value.xreplace({y: reciprocal(y.base) ** -y.exp for y in inverses}))


def residue_at(expr: sp.Expr, z: sp.Symbol, point: sp.Expr) -> sp.Expr:
    """The residue at a pole of any order, or 0 at a regular point.

    It holds for parameters in general position: no other pole meets this one, and the arguments of
    logarithms and roots are off their cuts. A branch point or an essential singularity is refused.

    >>> z, a = sp.symbols("z a")
    >>> residue_at(sp.log(z) / (z - a) ** 3, z, a)
    -1/(2*a**2)
    """
    return tidy(Expansion(elementary(sp.S(expr), z), z, sp.S(point)).residue)
