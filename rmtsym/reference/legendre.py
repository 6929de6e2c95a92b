"""Gaussian means in float64 by fixed Gauss-Legendre panels, for checks that need too many for mpmath."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

Side = tuple[Callable[[Any], Any], float, Sequence[float]]  # a function, its input's deviation, its kinks

_nodes_and_weights = cache(np.polynomial.legendre.leggauss)


def _rule(cuts: Any, order: int) -> tuple[Any, Any]:
    """Nodes and Gaussian weights for each row of cuts. A higher order also reaches further out."""
    reach, (x, w) = 6 + order / 5, _nodes_and_weights(order)
    even = np.broadcast_to(np.linspace(-reach, reach, 9), (len(cuts), 9))
    ends = np.sort(np.hstack([even, np.clip(np.nan_to_num(cuts), -reach, reach)]))[..., None]
    half = np.diff(ends, axis=1) / 2
    xi = ends[:, :-1] + half * (1 + x)
    weight = half * w * np.exp(-xi * xi / 2) / np.sqrt(2 * np.pi)
    return xi.reshape(len(cuts), -1), weight.reshape(len(cuts), -1)


def pair_mean(first: Side, second: Side, rho: float, order: int) -> float:
    """E[f(u) g(v)], with u = r1 x and v = r2 (rho x + sqrt(1 - rho^2) y). Two orders show its error."""
    (f, r1, f_kinks), (g, r2, g_kinks) = first, second
    along, across = r2 * rho, r2 * np.sqrt(1 - rho * rho)
    with np.errstate(all="ignore"):
        blurred = np.add.outer(g_kinks, across * np.array([-8, -2, 0, 2, 8])).ravel()
        (x,), (weight,) = _rule(np.append(np.divide(f_kinks, r1), blurred / along)[None], order)
        y, inner = _rule((np.array(g_kinks) - along * x[:, None]) / across, order)
        return float(weight * f(r1 * x) @ np.sum(inner * g(along * x[:, None] + across * y), axis=1))
