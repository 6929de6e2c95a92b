"""Where a function has kinks, and where it changes fast, read off the arguments of its parts."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core import printing
from rmtsym.core.algebra import Reader, express
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.run import float_function, number, precise_function
from rmtsym.core.numeric import Numeric, Values

_SCANNED = 40  # standard deviations that are scanned evenly for sign changes
_UNKNOWN_WIDTH = math.ulp(0.0)
MAX_KINKS = 4000  # within those; the scan has two points for each
_FAR_ROOTS = 4  # kept on each side beyond those


class Landmark(NamedTuple):
    """A kink, jump or singularity if `width` is 0; otherwise the centre of a change that wide."""

    point: Any
    width: float


def switches(expr: sp.Basic, t: sp.Symbol) -> dict[sp.Expr, bool]:
    """The parts whose zeros matter, each with whether the function may fail to be smooth there."""
    found: dict[sp.Expr, bool] = {}
    for node in sp.preorder_traversal(expr):
        for argument, sharp in _arguments(node):
            whole = not sharp and argument.is_polynomial(t)  # Its coefficient sets the width of the change.
            for factor in [argument] if whole else sp.Mul.make_args(argument):
                base = factor.base if factor.is_Pow and not whole else factor
                if base.has(t) and not isinstance(base, sp.exp):
                    found[base] = found.get(base, False) or sharp
    return found


def _arguments(node: sp.Basic) -> Iterator[tuple[sp.Expr, bool]]:
    if isinstance(node, sp.Rel):
        yield node.lhs - node.rhs, True
    elif isinstance(node, (sp.Max, sp.Min)):
        yield from ((x - y, True) for x, y in combinations(node.args, 2))
    elif isinstance(node, (sp.asin, sp.acos, sp.acosh, sp.atanh)):
        yield from ((node.args[0] + end, True) for end in (-1, 1))
    elif isinstance(node, (sp.floor, sp.ceiling, sp.gamma)):
        yield sp.sin(sp.pi * node.args[0], evaluate=False), True
    elif isinstance(node, sp.tan):
        yield sp.cos(node.args[0], evaluate=False), True
    elif isinstance(node, sp.Pow):
        if not (node.exp.is_Integer and node.exp > 0):
            yield from ((node.base, True), (node.exp, False))
    elif isinstance(node, sp.Function) and not isinstance(node, sp.Piecewise):
        yield from ((x, isinstance(node, (sp.Abs, sp.sign, sp.Heaviside, sp.log))) for x in node.args)


class _Switch(NamedTuple):
    expr: sp.Expr
    sharp: bool
    coefficients: list[sp.Expr] | None  # from the highest degree down, for a polynomial


@lru_cache(maxsize=256)
def _read_switches(expr: sp.Expr, t: sp.Symbol, values: Values) -> list[_Switch]:
    found = []
    for g, sharp in switches(expr, t).items():
        if g.has(Numeric) or not g.free_symbols <= {t, *dict(values)}:
            continue
        if not g.is_polynomial(t):
            if not all(x.is_positive for x in sp.Add.make_args(g)):
                found.append(_Switch(g, sharp, None))
            continue
        read = Reader({x: Reader()(y) for x, y in values})
        c = read(g).coefficients(t) or {0: read(sp.S.One)}
        coefficients = [express(c[n]) if n in c else sp.S.Zero for n in range(max(c), -1, -1)]
        if sharp and max(c) > 1 and all(x.is_Rational for x in coefficients):
            simple = sp.Poly(coefficients, t).sqf_part()  # so that every real root changes the sign
            g, coefficients = simple.as_expr(), simple.all_coeffs()
        if len(coefficients) > 1:
            found.append(_Switch(g, sharp, coefficients))
    return found


def landmarks(
    expr: sp.Expr, t: sp.Symbol, values: Values, mean: float, sd: float, most: int | None = None
) -> list[Landmark]:
    """Landmarks in increasing order. Those that no formula gives are sought most finely near the mean.

    With `most`, only so many of the nearest are kept for each part of the function.
    """
    found: list[Landmark] = []
    unsolved = []
    for switch in _read_switches(expr, t, values):
        c = [number(x, values) for x in switch.coefficients or ()]
        if len(c) == 2:
            found.append(Landmark(-c[1] / c[0], 0.0 if switch.sharp else float(1 / abs(c[0]))))
            continue
        found += _polynomial_centres(np.array(c, dtype=float))
        if switch.sharp or not c:
            unsolved.append(switch)
    if unsolved:
        steps = np.geomspace(1e-9, 1e9, 721)
        centres = np.array([0.0, *(float(x.point) for x in found)])
        around = centres[:, None] + np.concatenate([-steps, [0], steps])
        grid = np.unique(np.concatenate([around.ravel(), mean + sd * np.linspace(-_SCANNED, _SCANNED, 8001)]))
        for switch in unsolved:
            g, width = float_function(switch.expr, t, values), 0.0 if switch.sharp else _UNKNOWN_WIDTH
            dips = _dips(g, grid[abs(grid - mean) < _SCANNED * sd])
            dips = dips[~np.isclose(dips[:, None], centres, rtol=1e-6, atol=1e-7).any(axis=1)]
            brackets = _sign_changes(g, np.union1d(grid, dips), mean, sd)[:most]
            if switch.sharp and len(brackets) > MAX_KINKS:
                raise RmtsymError(
                    f"{printing.text(switch.expr)} changes sign over {MAX_KINKS:,} times, so the function "
                    "has too many kinks or jumps to integrate; try a smaller variance"
                )
            f = precise_function(switch.expr, t, values)
            found += [Landmark(x, width) for lo, hi in brackets if (x := _root(f, lo, hi)) is not None]
            found += [Landmark(mp.mpf(x), _UNKNOWN_WIDTH) for x in dips]
    return _distinct(found)


def _polynomial_centres(c: Any) -> Iterator[Landmark]:
    for root in np.roots(c):
        taylor = (abs(np.polyval(np.polyder(c, k), root)) / math.factorial(k) for k in range(1, len(c)))
        width = min(float(a) ** (-1 / k) for k, a in enumerate(taylor, start=1) if a)
        yield Landmark(mp.mpf(float(root.real)), min(width, float(abs(root.imag)) or width))


def _dips(g: Callable[[Any], tuple[Any, Any]], grid: Any) -> Any:
    """Where g turns back so near 0 that it may have touched or crossed it between points of the grid."""
    y, error = g(grid)
    sure = np.isfinite(y) & (np.abs(y) > 10 * error)
    x, y = grid[sure], y[sure]
    sign = np.sign(y[1:-1])
    before, here, after = sign * y[:-2], sign * y[1:-1], sign * y[2:]
    j = np.flatnonzero((here < before) & (here <= after) & (here < 0.75 * np.maximum(before, after)))
    lo, hi = x[j], x[j + 2]
    for _ in range(12 if len(j) else 0):
        points = np.linspace(lo, hi, 33)
        lowest = np.nan_to_num(sign[j] * g(points)[0], nan=np.inf)[1:-1].argmin(axis=0)
        lo, hi = np.take_along_axis(points, np.stack([lowest, lowest + 2]), axis=0)
    return (lo + hi) / 2


def _sign_changes(g: Callable[[Any], tuple[Any, Any]], grid: Any, mean: float, sd: float) -> list[Any]:
    """The pairs of neighbouring points between which g changes its sign, the nearest to the mean first."""
    y, error = g(grid)
    sure = ~(np.abs(y) < error) | (error < 1e-280)  # A sign that is only rounding would split a root in many.
    grid, signs = grid[sure], np.nan_to_num(np.sign(y), nan=2)[sure]
    changes = np.flatnonzero(signs[1:] != signs[:-1])
    first, last = np.searchsorted(grid[changes], [mean - _SCANNED * sd, mean + _SCANNED * sd])
    kept = sorted(changes[max(first - _FAR_ROOTS, 0) : last + _FAR_ROOTS], key=lambda j: abs(grid[j] - mean))
    return [(mp.mpf(grid[j]), mp.mpf(grid[j + 1])) for j in kept]


def _root(f: Callable[[Any], Any], lo: Any, hi: Any) -> Any:
    """Where f changes its sign, reaches 0 or ceases to be real. None if only float64 saw that."""

    def sign(x: Any) -> int:
        y = f(x)
        return 2 if y != y else (y > 0) - (y < 0)

    left, right = sign(lo), sign(hi)
    if left == right:  # float64 saw a root at one end, or an underflow.
        lo, hi = 2 * lo - hi, 2 * hi - lo
        if (left := sign(lo)) == sign(hi):
            return None
    if lo < 0 < hi and sign(mp.zero) == 0 and 0 not in (left, right):
        return mp.zero
    if left * right == -1 and (x := _simple_root(f, lo, hi)) is not None:
        return x
    for _ in range(mp.prec):
        middle = (lo + hi) / 2
        lo, hi = (middle, hi) if sign(middle) == left else (lo, middle)
    return hi if right == 0 else lo


def _simple_root(f: Callable[[Any], Any], lo: Any, hi: Any) -> Any:
    """By the secant method, which is far quicker than bisection. None unless the sign changes right there."""
    a, b, fa, fb = lo, hi, f(lo), f(hi)
    for _ in range(2 * mp.prec.bit_length()):
        if fa == fb or not lo <= (x := b - fb * (b - a) / (fb - fa)) <= hi:
            break
        a, fa, b, fb = b, fb, x, f(x)
    return b if f(b * (1 - 8 * mp.eps)) * f(b * (1 + 8 * mp.eps)) < 0 else None


def _distinct(found: list[Landmark]) -> list[Landmark]:
    """Merge kinks that differ by rounding, and drop centres that a kink or another centre already marks."""
    kept: list[Landmark] = []
    for x in sorted(found):
        if kept:
            last = kept[-1]
            tolerance = 1e-7 if x.width or last.width else 1e4 * mp.eps
            if x.point - last.point <= tolerance * max(abs(x.point), 1e-9):
                kept[-1] = min(last, x, key=lambda y: y.width)
                continue
        kept.append(x)
    return kept
