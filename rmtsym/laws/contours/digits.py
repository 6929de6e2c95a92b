"""Complex numbers from exact expressions, and the test for zero that rests on them."""

import random
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache
from typing import Any

import sympy as sp
from mpmath import mp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.transcendental import precision

ZERO_TEST_DIGITS = 120
_IN_MPMATH = (sp.exp, sp.log, sp.sin, sp.cos, sp.sinh, sp.cosh, sp.atan)


class NoClosedForm(RmtsymError):
    """The exact route gives up. The quantity may still have a value."""


def number(expr: sp.Expr, values: Mapping[sp.Symbol, Any] | None = None) -> Any:
    """The value at the working precision, on principal branches."""

    @cache
    def at(x: sp.Expr) -> Any:
        if values and x in values:
            return values[x]
        if x.is_Add or x.is_Mul:
            return (mp.fsum if x.is_Add else mp.fprod)(map(at, x.args))
        if x.is_Pow:
            return at(x.base) ** (int(x.exp) if x.exp.is_Integer else at(x.exp))
        if isinstance(x, _IN_MPMATH):
            return getattr(mp, type(x).__name__)(at(x.args[0]))
        return (x.func(*(sp.S(at(y)) for y in x.args)).evalf(mp.dps) if x.args else x)._to_mpmath(mp.prec)

    return at(expr)


def roots(p: sp.Expr, z: sp.Symbol, values: Mapping[sp.Symbol, Any] | None = None) -> list[Any]:
    """The roots of a monic polynomial with no repeated root, in the same order at every precision."""
    try:
        return _roots(tuple(number(c, values) for c in sp.Poly(p, z, domain=sp.EX).all_coeffs()), mp.prec)
    except (mp.NoConvergence, ValueError, OverflowError):
        raise NoClosedForm(f"the roots of {printing.text(p)} cannot be told apart; rescale {z}") from None


@lru_cache(maxsize=64)
def _roots(coefficients: tuple[Any, ...], prec: int) -> list[Any]:
    import numpy as np

    # Off the real axis and apart, or the iteration could not separate a close pair.
    rough = np.roots([complex(c) for c in coefficients])
    start = [mp.mpc(x) * mp.mpc(1, 1e-9 * k) + 1e-40j * k for k, x in enumerate(rough, 1)]
    found = mp.polyroots(coefficients, maxsteps=300, cleanup=False, extraprec=prec, roots_init=start)
    return sorted(found, key=lambda x: mp.re(x) + mp.euler * mp.im(x))  # a direction with no ties


def settled(compute: Callable[[], list[Any]], *inputs: sp.Basic) -> list[Any]:
    """The values, with 0 for each that is only rounding error: it changes when the precision is doubled."""
    bits = max((max(abs(x.p), x.q).bit_length() for x in sp.Tuple(*inputs).atoms(sp.Rational)), default=0)
    digits = ZERO_TEST_DIGITS + 60 * (bits // 60)
    with precision(digits):
        first = compute()
    with precision(2 * digits):
        pairs = list(zip(first, compute(), strict=True))
        # A value that the first pass lost altogether is told from rounding by a third.
        if all(x or not y for x, y in pairs):
            return [y if abs(x - y) < abs(y) * 1e-9 else 0 for x, y in pairs]
    with precision(4 * digits):
        return [y if abs(x - y) < abs(y) * 1e-9 else 0 for (_, x), y in zip(pairs, compute(), strict=True)]


def sign(x: sp.Expr) -> int:
    """The sign of a real constant."""
    value = x if x.is_Rational else settled(lambda: [mp.re(number(x))], x)[0]
    return int(bool(value > 0)) - int(bool(value < 0))


def _samples(symbols: set[sp.Symbol]) -> Iterator[dict[sp.Symbol, Any]]:
    """Points in general position, with each mix of signs that two symbols could have likely to be met."""
    rng = random.Random(0)
    for negative in (0, 1, 0.5, 0.5) if symbols else (0,):
        yield {
            x: mp.mpf(rng.lognormvariate(0, 1))
            * (-1 if x.is_nonpositive or (not x.is_nonnegative and rng.random() < negative) else 1)
            for x in sorted(symbols, key=str)
        }


def vanishes(x: sp.Expr, z: sp.Symbol | None = None, p: sp.Expr = sp.S.Zero) -> bool:
    """Whether x is 0 for all values of its parameters, z being any root of the monic polynomial p."""
    if not x.is_Add and x.is_zero is not None and not x.has(sp.Function):
        return bool(x.is_zero)
    for point in _samples((x.free_symbols | p.free_symbols) - {z}):

        def values(point: dict[sp.Symbol, Any] = point) -> list[Any]:
            return [number(x, {**point, z: y}) for y in (roots(p, z, point) if x.has(z or sp.nan) else [0])]

        found = settled(values, x, p)
        if all(found):
            return False
        if any(found):
            raise NoClosedForm(f"{printing.text(x)} is 0 at only some roots of {printing.text(p)}")
    return True
