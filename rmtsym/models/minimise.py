"""The least value of a smooth function of one variable that is cheap on arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.interpolate import Array

_FIRST, _LATER = 81, 17  # points in a grid


def where_defined(f: Callable[[Array], Any], x: Array) -> Any:
    """The values, with inf at the points that f refuses."""
    try:
        return np.broadcast_to(f(x), x.shape)
    except RmtsymError:
        if len(x) == 1:
            return np.array([np.inf])
        return np.concatenate([where_defined(f, half) for half in np.array_split(x, 2)])


def axis(lo: float, hi: float) -> Callable[[Any], Any]:
    """From [0, 1] onto a range, which is spaced geometrically if it is positive."""
    return lambda u: np.clip(lo * (hi / lo) ** u if lo > 0 else lo + (hi - lo) * u, lo, hi)


def least_point(f: Callable[[Array], Any], lo: float, hi: float) -> float:
    """The best point of ever finer grids, polished by a local polynomial."""
    at, u = axis(lo, hi), np.linspace(0, 1, _FIRST)
    for _ in range(3):
        y = where_defined(f, at(u))
        if np.isinf(y).all():
            f(at(u))  # for its reason
        k, last = int(np.argmin(y)), u
        u = np.linspace(u[max(k - 1, 0)], u[min(k + 1, len(u) - 1)], _LATER)
    best = last[k]
    if np.isfinite(y).all() and 0 < k < len(last) - 1:
        stationary = np.polynomial.Polynomial.fit(last, y - y[k], 5).deriv().roots()
        near = stationary[np.abs(stationary - best) < last[1] - last[0]].real
        best = near[0] if len(near) == 1 else best
    return float(at(best))
