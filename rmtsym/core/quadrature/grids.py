"""E[f P_k] for all degrees k up to some K, from one grid of values of f.

A function that is smooth on the scale of the Gaussian gets the trapezoid rule, which converges
geometrically. Any other is cut at its landmarks into panels for the tanh-sinh rule (Takahasi and Mori
1974), which copes with kinks, singularities and every scale at a panel's ends. The step is halved
until two sums agree, and their difference is reported as the error: nothing is extrapolated.
"""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import count, pairwise
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.arithmetic import Ball, Precise
from rmtsym.core.lowering.run import exact_balls, float_function, number, precise_function, run
from rmtsym.core.mean import Mean
from rmtsym.core.numeric import Estimate, Values, restricted
from rmtsym.core.quadrature.integrable import critical_variance, not_real
from rmtsym.core.quadrature.landmarks import landmarks
from rmtsym.core.transcendental import precision

FLOAT_DIGITS = 15
MAX_FLOAT_NODES = 4_000_000
MAX_PRECISE_NODES = 150_000
_DEGREES = 24  # share a grid
_PROBES = (0.7, 1.9, 5.3, 12.1, 25.3, 70.1, 1e3, 1e5, 1e7)
_LOG2 = math.log(2)


class _Plan(NamedTuple):
    """The ends of the panels in t, and the natural logarithm of what is neglected beyond them."""

    mean: Any
    sd: Any
    cuts: list[Any]
    smooth: bool
    neglected: Any


def integrate(node: Mean, values: Values, digits: int) -> Estimate:
    """The mean, with an error near 10^-digits of the mean of its absolute value, unless it says more."""
    (t,), (mean,), ((variance,),) = node.variables, node.mean, node.covariance
    top = _DEGREES * (max(node.degree - 1, 0) // _DEGREES + 1)
    return _coefficients(node.body, t, mean, variance, restricted(values, node), digits, top)[node.degree]


@lru_cache(maxsize=256)
def _coefficients(
    body: sp.Expr, t: sp.Symbol, mean: sp.Expr, variance: sp.Expr, values: Values, digits: int, top: int
) -> list[Estimate]:
    own = restricted(values, body)
    limit = critical_variance(body, t, own)
    with precision(digits + 15):
        m, v = number(mean, values), number(variance, values)
        if limit is not sp.oo and not v < number(limit):
            raise RmtsymError(
                f"the mean of {printing.text(body)} diverges at variance {mp.nstr(v, 6)}; "
                f"it needs {printing.text(variance if variance.free_symbols else sp.Symbol('tau'))} < {limit}"
            )
        f = precise_function(body, t, own)
        plan = _plan(body, t, own, f, m, mp.sqrt(v), digits, top)
        parity = 0 if m else _parity(body, t)
        if digits <= FLOAT_DIGITS and top == _DEGREES:
            found = _float_sums(float_function(body, t, own), plan, top)
        else:
            folded = parity if plan.smooth else 0
            nodes = _trapezoid(f, plan, folded) if plan.smooth else _panels(f, plan, digits)
            floor = mp.exp(plan.neglected) + _noise(body, t, own, plan)
            found = _precise_sums(nodes, plan, top, digits, floor, folded, body)
    vanishing = Estimate(mp.zero, mp.zero)
    return [
        vanishing if parity == -((-1) ** k) else Estimate(*pair)
        for k, pair in enumerate(zip(*found, strict=True))
    ]


def _parity(body: sp.Expr, t: sp.Symbol) -> int:
    mirrored = body.xreplace({t: -t})
    return 1 if mirrored == body else -1 if mirrored == -body else 0


def _plan(
    body: sp.Expr,
    t: sp.Symbol,
    values: Values,
    f: Callable[[Any], Any],
    m: Any,
    sd: Any,
    digits: int,
    top: int,
) -> _Plan:
    """Find where f times the Gaussian has its mass, which may be far out in a tail."""
    marks = landmarks(body, t, values, float(m), float(sd))
    marked = [float((x.point - m) / sd) for x in marks]
    probes = [side * xi for xi in _PROBES for side in (-1, 1)]
    probes += [xi + side / (8 + 8 * abs(xi)) for xi in marked for side in (-1, 1)]
    probes += [(a + b) / 2 for a, b in pairwise(marked)]
    probes += [xi for xi, x in zip(marked, marks, strict=True) if x.width]

    def height(xi: float) -> float:
        y = f(m + sd * xi)
        if not mp.isfinite(y) and abs(xi) < 30:
            raise not_real(body, t, m + sd * xi)
        return min(int(mp.mag(y)), 10**300) * _LOG2 if y and mp.isfinite(y) else -math.inf

    heights = {xi: height(xi) for xi in probes}
    peaks = [peak for side in (-1, 1) if (peak := _far_peak(height, heights, side))]
    heights.update((xi, height(xi)) for xi in peaks)
    floor = max(h - xi * xi / 2 for xi, h in heights.items()) - (digits + 2) * math.log(10)
    if floor == -math.inf:
        return _Plan(m, sd, [m - 40 * sd, m + 40 * sd], False, mp.ninf)
    lo, hi = (side * _reach({side * xi: h for xi, h in heights.items()}, floor, top) for side in (-1, 1))
    inside = [x for x, xi in zip(marks, marked, strict=True) if lo < xi < hi]
    smooth = not peaks and lo < 0 < hi and all(x.width > sd / 5 for x in inside)
    centres = [m + sd * xi for xi in (0, *peaks) if lo < xi < hi and all(abs(xi - y) > 0.5 for y in marked)]
    return _Plan(
        m, sd, sorted([m + sd * lo, *centres, *(x.point for x in inside), m + sd * hi]), smooth, floor
    )


def _far_peak(height: Callable[[float], float], heights: dict[float, float], side: int) -> float | None:
    """The top of the integrand on one side, by ternary search, if growth has carried it far out."""
    points = sorted(side * xi for xi in heights if side * xi > 0)
    j = max(range(len(points)), key=lambda j: heights[side * points[j]] - points[j] ** 2 / 2)
    if points[j] < 8:
        return None
    lo, hi = points[max(j - 1, 0)], points[j + 1] if j + 1 < len(points) else 1e3 * points[j]
    while hi - lo > 0.1 + 1e-9 * hi:
        a, b = (2 * lo + hi) / 3, (lo + 2 * hi) / 3
        lo, hi = (lo, b) if height(side * a) - a * a / 2 > height(side * b) - b * b / 2 else (a, hi)
    return side * hi


def _log_hermite(xi: float, top: int) -> float:
    """A bound on log|P_k(xi)| for k <= top."""
    return xi * xi / 4 if xi * xi < 4 * top else top * math.log(abs(xi)) - math.lgamma(top + 1) / 2


def _reach(heights: dict[float, float], floor: float, top: int) -> float:
    """A point above which the integrand of every degree stays below the floor."""
    points = sorted(heights)
    last = max(j for j, xi in enumerate(points) if heights[xi] - xi * xi / 2 + _log_hermite(xi, top) > floor)
    lo, hi = points[last], points[last + 1] if last + 1 < len(points) else 1e3 * abs(points[last])
    level = max(heights[lo], heights.get(hi, -math.inf))
    while lo > 0 and hi - lo > 0.1 + 1e-9 * hi:
        xi = (lo + hi) / 2
        lo, hi = (xi, hi) if level - xi * xi / 2 + _log_hermite(xi, top) > floor else (lo, xi)
    return hi


def _noise(body: sp.Expr, t: sp.Symbol, values: Values, plan: _Plan) -> Any:
    """What cancellation inside f costs. A function that cancels to exactly 0 would look converged."""
    arithmetic = Precise()
    inputs = exact_balls(values, arithmetic)
    worst = mp.zero
    for a, b in pairwise(plan.cuts):
        near, far = sorted((a, b), key=lambda x: abs(x - plan.mean))
        x = near + (far - near) / 19
        error = run(body, arithmetic, {**inputs, t: Ball(x, 1)}).error(1)
        if mp.isfinite(error):
            worst = max(worst, error * arithmetic.unit * mp.exp(-(((x - plan.mean) / plan.sd) ** 2) / 2))
    return worst


def _halvings(reach: float, first: int) -> Iterator[tuple[int, range]]:
    """Each level, with the new non-negative multiples of its step 2^-level that lie within reach."""
    yield first, range(int(reach * 2**first) + 1)
    for level in count(first + 1):
        yield level, range(1, int(reach * 2**level) + 1, 2)


def _tanh_sinh(u: Any, library: Any) -> tuple[Any, Any]:
    """The distance from the nearer end of a unit panel, and the weight."""
    distance = 1 / (1 + library.exp(library.pi * library.sinh(u)))
    return distance, library.pi * library.cosh(u) * distance * (1 - distance)


def _tanh_sinh_reach(digits: int) -> float:
    return math.asinh((digits + 9) * math.log(10) / math.pi)


def _float_sums(f: Callable[[Any], tuple[Any, Any]], plan: _Plan, top: int) -> tuple[list[Any], list[Any]]:
    """Tanh-sinh panels in float64. Trouble shows as a large or NaN error."""
    cuts, m, sd = np.array(plan.cuts, dtype=float)[:, None], float(plan.mean), float(plan.sd)
    length = np.diff(cuts, axis=0)
    sums, rounding, difference = np.zeros(top + 1), np.zeros(top + 1), np.full(top + 1, np.inf)
    with np.errstate(all="ignore"):
        for level, js in _halvings(_tanh_sinh_reach(FLOAT_DIGITS), 4):
            if len(js) * len(length) > MAX_FLOAT_NODES / 4:
                break
            u = np.arange(js.start, js.stop, js.step) / 2**level
            distance, w = _tanh_sinh(u, np)
            x = np.stack([cuts[:-1] + length * distance, cuts[1:] - length * distance])
            xi = (x - m) / sd
            weight = (
                np.where(u, w, w / 2) * length * np.exp(-xi * xi / 2) / (sd * 2**level * math.sqrt(2 * np.pi))
            )
            y, error = f(x)
            error = weight * (error + abs(y) * (8 + abs(xi) * (abs(xi) + abs(x) / sd)) * 2.0**-53)
            error[..., -1] += abs(y * weight)[..., -1] * 2**level  # what lies closer to a singular end
            new, bound = np.transpose(
                [(np.vdot(weight * y, P), np.vdot(error, abs(P))) for P in _hermite(xi, top)]
            )
            difference = abs(new - sums / 2) if level > 4 else difference
            sums, rounding = sums / 2 + new, rounding / 2 + bound
            if not np.any(difference > rounding):
                break
    errors = difference + rounding + 1e-300
    return [mp.mpf(x) for x in sums], [mp.mpf(x) + mp.exp(plan.neglected) for x in errors]


def _hermite(x: Any, top: int) -> Iterator[Any]:
    """The orthonormal Hermite polynomials up to a degree, on an array."""
    previous, current = 0, np.ones_like(x)
    for k in range(top + 1):
        yield current
        previous, current = current, (x * current - math.sqrt(k) * previous) / math.sqrt(k + 1)


class _Level(NamedTuple):
    """New nodes xi = X/2^shift, with their terms f * weight * exp(-xi^2/2), to be scaled by 2^-level."""

    level: int
    X: list[int]
    shift: int
    terms: list[Any]
    truncation: Any


def _trapezoid(f: Callable[[Any], Any], plan: _Plan, parity: int) -> Iterator[_Level]:
    """With a parity, the positive half alone."""
    reach = float(max(plan.mean - plan.cuts[0], plan.cuts[-1] - plan.mean) / plan.sd)
    for level, js in _halvings(reach, 1):
        step = mp.ldexp(plan.sd, -level)
        g = mp.exp(-mp.ldexp(0.5, -2 * level))  # exp(-xi^2/2) = g^(j^2), by two running products
        weight, growth, gain = (
            g ** (js.start**2),
            g ** (js.step * (2 * js.start + js.step)),
            g ** (2 * js.step**2),
        )
        X, terms = [], []
        for j in js:
            offset = step * j
            X.append(j)
            terms.append(
                f(plan.mean + offset if plan.mean else offset) * (weight / 2 if parity and not j else weight)
            )
            if j and not parity:
                X.append(-j)
                terms.append(f(plan.mean - offset) * weight)
            weight *= growth
            growth *= gain
        yield _Level(level, X, level, terms, 0)


@lru_cache(maxsize=64)
def _tanh_sinh_nodes(level: int, js: range, prec: int) -> list[tuple[Any, Any]]:
    return [_tanh_sinh(mp.ldexp(j, -level), mp) for j in js]


def _panels(f: Callable[[Any], Any], plan: _Plan, digits: int) -> Iterator[_Level]:
    for level, js in _halvings(_tanh_sinh_reach(digits), 2):
        X, terms, truncation = [], [], mp.zero
        for a, b in pairwise(plan.cuts):
            for end, length in ((a, b - a), (b, a - b)):
                scale = abs(length) / plan.sd
                for j, (distance, w) in zip(js, _tanh_sinh_nodes(level, js, mp.prec), strict=True):
                    x = mp.fadd(end, length * distance, exact=True)
                    xi = (x - plan.mean) / plan.sd
                    X.append(xi.to_fixed(mp.prec))
                    terms.append(f(x) * mp.exp(xi * xi / -2) * scale * (w if j else w / 2))
                truncation += abs(terms[-1])
        yield _Level(level, X, mp.prec, terms, truncation)


def _precise_sums(
    levels: Iterator[_Level], plan: _Plan, top: int, digits: int, floor: Any, parity: int, body: sp.Expr
) -> tuple[list[Any], list[Any]]:
    """Sum the power moments in integers, which are much faster than mpmath's numbers, and combine them."""
    if plan.neglected == mp.ninf:
        return [mp.zero] * (top + 1), [mp.zero] * (top + 1)
    far = float(max(abs(x - plan.mean) for x in plan.cuts) / plan.sd)
    near = (
        float(min(abs(x - plan.mean) for x in plan.cuts) / plan.sd)
        if not plan.cuts[0] < plan.mean < plan.cuts[-1]
        else 0
    )
    bits = 60 + int(top * math.log2(2 + far) - plan.neglected / _LOG2)
    unit = mp.ldexp(2 if parity else 1, -bits) / mp.sqrt(2 * mp.pi)
    norms = [math.isqrt(math.factorial(k) << 2 * mp.prec) for k in range(top + 1)]
    sums, size, nodes, last = [0] * (top + 1), 0, 0, None
    for level, X, shift, terms, truncation in levels:
        if not all(y._mpf_[1] or not y for y in terms):
            raise RmtsymError(f"{printing.text(body)} is not a finite real number everywhere on the line")
        u = np.array([y.to_fixed(bits - level) for y in terms], dtype=object)
        new = _hermite_sums(u, np.array(X, dtype=object), shift, top, parity)
        differences = [
            (abs(b - (a >> 1)) << mp.prec) // norm for a, b, norm in zip(sums, new, norms, strict=True)
        ]
        sums = [(a >> 1) + b for a, b in zip(sums, new, strict=True)]
        size, nodes = (size >> 1) + abs(u).sum(), nodes + len(u)
        worst = max(differences) * unit / max(1, near) ** top
        stalled = last is not None and last < size * unit * mp.mpf(10) ** (-digits // 2) and worst > last / 10
        if last is not None and (
            worst <= size * unit * mp.mpf(10) ** -digits + floor + truncation or stalled
        ):
            break
        if 2 * nodes > MAX_PRECISE_NODES:
            raise RmtsymError(
                f"the mean of {printing.text(body)} did not converge within {MAX_PRECISE_NODES:,} points at "
                f"variance {mp.nstr(plan.sd**2, 6)}: it oscillates or jumps too often; try a smaller variance"
            )
        last = worst
    floor += truncation + size * unit * mp.eps * nodes
    values = [mp.ldexp(unit * total / norm, mp.prec) for total, norm in zip(sums, norms, strict=True)]
    return values, [difference * unit + floor * max(1, near) ** k for k, difference in enumerate(differences)]


def _hermite_sums(u: Any, X: Any, shift: int, top: int, parity: int) -> list[int]:
    """sum u He_k(X/2^shift) for k <= top, where a parity makes every other one vanish."""
    moments = [0] * (top + 1)
    stride = 2 if parity else 1
    first = parity < 0
    u, X = (u * X if first else u), X**stride
    pending = shift * first  # Shifts are put off while the integers stay small.
    for n in range(first, top + 1, stride):
        moments[n] = u.sum() >> pending
        u, pending = u * X, pending + shift * stride
        if pending > 200:
            u, pending = u >> pending, 0
    # With M_k(n) = sum u x^n He_k, the recurrence of He gives M_(k+1)(n) = M_k(n + 1) - k M_(k-1)(n).
    sums, previous = [], [0] * (top + 2)
    for k in range(top + 1):
        sums.append(moments[0])
        previous, moments = moments, [a - k * b for a, b in zip(moments[1:], previous, strict=False)]
    return sums
