"""Where an integrand has its mass, and where to cut it."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import sympy as sp
from mpmath import mp

from rmtsym.core.lowering.arithmetic import Ball, Precise
from rmtsym.core.lowering.run import exact_balls, run
from rmtsym.core.numeric import Values
from rmtsym.core.quadrature.integrable import not_real
from rmtsym.core.quadrature.landmarks import Landmark, landmarks

_PROBES = (0.7, 1.9, 5.3, 12.1, 25.3, 70.1, 1e3, 1e5, 1e7)
_LOG2 = math.log(2)


class Plan(NamedTuple):
    """The ends of the panels in t, and the natural logarithm of what is neglected beyond them."""

    mean: Any
    sd: Any
    cuts: list[Any]
    smooth: bool
    neglected: Any
    peak: float = 0.0  # in standard deviations from the mean


def make_plan(
    body: sp.Expr,
    t: sp.Symbol,
    values: Values,
    f: Callable[[Any], Any],
    m: Any,
    sd: Any,
    digits: int,
    top: int,
    offsets: Sequence[Any] = (),
) -> Plan:
    """Find where f times the Gaussian has its mass, which may be far out in a tail.

    `offsets` from each landmark are probed too, for an f that changes on scales which the body does not show.
    """
    marks = [x for x in landmarks(body, t, values, float(m), float(sd)) if abs(x.point - m) < 1e100 * sd]
    marked = [float((x.point - m) / sd) for x in marks]
    probes = _probes(marks, marked, sd, offsets)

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
        return Plan(m, sd, [m - 40 * sd, m + 40 * sd], False, mp.ninf)
    lo, hi = (side * _reach({side * xi: h for xi, h in heights.items()}, floor, top) for side in (-1, 1))
    inside = [x for x, xi in zip(marks, marked, strict=True) if lo < xi < hi]
    felt = marks if body.has(sp.sin, sp.cos, sp.tan) else inside  # A wave is as fast far from its landmark.
    smooth = not peaks and lo < 0 < hi and all(x.width > sd / 5 for x in felt)
    centres = [m + sd * xi for xi in (0, *peaks) if lo < xi < hi and all(abs(xi - y) > 0.5 for y in marked)]
    peak = max(heights, key=lambda xi: heights[xi] - xi * xi / 2)
    cuts = sorted([m + sd * lo, *centres, *(x.point for x in inside), m + sd * hi])
    return Plan(m, sd, cuts, smooth, floor, abs(peak))


def _probes(marks: list[Landmark], marked: list[float], sd: Any, offsets: Sequence[Any]) -> list[float]:
    """Points along the line, between the landmarks and beside each, in standard deviations as `marked` is."""
    probes = [side * xi for xi in _PROBES for side in (-1, 1)]
    probes += [a + (b - a) * share for a, b in pairwise(marked) for share in (0.31, 0.73)]
    for xi, x in zip(marked, marks, strict=True):
        steps = (1 / (8 + 8 * abs(xi)), float(min(max(x.width, 1e-6) if x.width else 1, sd) / sd / 3))
        probes += [xi] * bool(x.width) + [xi + side * step for step in steps for side in (-1, 1)]
        probes += [xi + float(offset / sd) for offset in offsets]
    return probes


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


def log_hermite(xi: float, top: int) -> float:
    """A bound on log|P_k(xi)| for k <= top."""
    return xi * xi / 4 if xi * xi <= 4 * top else top * math.log(abs(xi)) - math.lgamma(top + 1) / 2


def _reach(heights: dict[float, float], floor: float, top: int) -> float:
    """A point above which the integrand of every degree stays below the floor.

    Only the Gaussian's own decay is trusted: a probe at which f is small may have hit a zero.
    """

    def matters(xi: float, height: float) -> bool:
        return height - xi * xi / 2 + log_hermite(xi, top) > floor

    def end(height: float, lo: float) -> float:
        hi = 2 * lo + 10
        while matters(hi, height):
            hi *= 2
        while hi - lo > 0.1 + 1e-9 * hi:
            lo, hi = ((lo + hi) / 2, hi) if matters((lo + hi) / 2, height) else (lo, (lo + hi) / 2)
        return hi

    last = max(xi for xi, height in heights.items() if matters(xi, height))
    following = min((xi for xi in heights if xi > abs(last)), default=last)
    return max(end(heights[last], abs(last)), min(following, end(heights[following], abs(last))))


def noise(body: sp.Expr, t: sp.Symbol, values: Values, plan: Plan) -> Any:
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
