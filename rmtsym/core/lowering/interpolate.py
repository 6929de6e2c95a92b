"""Filling a long sweep from a few expensive values, by piecewise Chebyshev interpolation."""

from collections.abc import Callable
from typing import Any

import numpy as np
from mpmath import mp
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from rmtsym.core.transcendental import precision

Array = NDArray[np.float64]

_NODES = np.cos(np.pi * np.arange(33) / 32)
DIRECT = 70  # Fewer points than this are cheaper to compute than to interpolate.
_MAX_RATIO = 1e5  # between the ends of a panel; wider ones seldom converge
_MAX_LOG_RANGE = 40.0  # The rounding of a logarithm this large is still far below the tolerance.


def sweep(f: Callable[[float], Any], x: Array, tolerance: float) -> Array:
    """f on sorted distinct points, to a relative tolerance. f returns mpmath numbers."""
    # In a range of a few thousand floats, the nodes would round onto each other.
    if len(x) <= DIRECT or x[-1] / 2 - x[0] / 2 < 1000 * np.spacing(abs(x[0])):
        return np.array([float(f(point)) for point in x])
    lo, hi = x[0], x[-1]
    if lo > 0 and hi > 2 * lo:
        middle, half = np.sqrt(lo) * np.sqrt(hi), (np.log(hi) - np.log(lo)) / 2
        nodes, local = middle * np.exp(half * _NODES), lambda y: np.log(y / middle) / half
    else:
        middle, half = lo / 2 + hi / 2, hi / 2 - lo / 2
        nodes, local = middle + half * _NODES, lambda y: (y - middle) / half
    nodes[0], nodes[-1] = hi, lo
    wide = lo > 0 and hi / _MAX_RATIO > lo
    if not wide and (values := _fit(f, np.clip(nodes, lo, hi), local, x, tolerance)) is not None:
        return values
    cut = min(max(int(np.searchsorted(x, middle)), 1), len(x) - 1)
    return np.concatenate([sweep(f, x[:cut], tolerance), sweep(f, x[cut:], tolerance)])


def _fit(
    f: Callable[[float], Any], nodes: Array, local: Callable[[Array], Array], x: Array, tolerance: float
) -> Array | None:
    """Interpolate log|f|, which is nearly linear for powers and tails. None unless the series converges."""
    ends = f(nodes[0]), f(nodes[-1])
    beyond = float(ends[0]) if float(ends[0]) == float(ends[1]) else None
    if beyond in (0, np.inf, -np.inf):
        return np.full(len(x), beyond) if all(float(f(y)) == beyond for y in nodes[1:-1]) else None
    with precision(30):
        if not ends[0] * ends[1] > 0 or abs(mp.ln(ends[0] / ends[1])) > 2 * _MAX_LOG_RANGE:
            return None
        values = [ends[0], *map(f, nodes[1:-1]), ends[1]]
        scale = values[len(values) // 2]
        if not all(y * scale > 0 for y in values):
            return None
        logs = np.array([float(mp.ln(y / scale)) for y in values])
        mantissa, exponent = mp.frexp(scale)
    series = np.linalg.solve(chebyshev.chebvander(local(nodes), len(nodes) - 1), logs)
    if np.abs(series[-3:]).sum() > tolerance / 6 or abs(exponent) > 2000:
        return None
    series = chebyshev.chebtrim(series, tolerance / 500)
    with np.errstate(over="ignore", under="ignore"):
        result: Array = np.ldexp(float(mantissa) * np.exp(chebyshev.chebval(local(x), series)), exponent)
    return result
