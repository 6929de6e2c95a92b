"""E[f(r1 x) g(r2 y)] for nearly parallel x and y, as the inner product of two blurred functions.

With rho = cos(theta) and w^2 = sin(theta)^2/rho, the density of the pair is

    sqrt(phi(x) phi(y)) exp(-tan(theta/2)^2 (x^2 + y^2)/4) exp(-(x - y)^2/(2 w^2)) / (sqrt(2 pi) sin(theta)),

and exp(-(x - y)^2/(2 w^2)) is sqrt(2/pi)/w times the integral of exp(-(x - z)^2/w^2) exp(-(y - z)^2/w^2)
over z. So each function is blurred once for each scale, at a cost that no angle exceeds. Mehler's series
needs 1/theta^2 terms, and a nested rule starts afresh for each pair of scales.
"""

import math

import numpy as np

from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.quadrature.panels import first_cuts, rule, sampled
from rmtsym.core.quadrature.profile import Profile

SMALLEST_ANGLE = 1e-11  # Floats must lie much closer together than w.
_BLUR = 6  # times w, beyond which the blur is under 1e-15
_OUTER, _INNER = 4, 7  # times w: the longest panels that resolve a product of two blurs, and one blur


class Blurred:
    """The normalised kernel between each r1 and each r2, or between r1 and -r2 if the `sign` is -1."""

    def __init__(self, f: Profile, r1: Array, g: Profile, r2: Array, sign: int, tolerance: float) -> None:
        self._sides = [(f, r1)] if f is g and np.array_equal(r1, r2) else [(f, r1), (g, r2)]
        self._first, self._second = slice(len(r1)), slice(-len(r2), None)
        self._sign, self._tolerance = sign, tolerance / 2
        ends = sampled(self._sides, first_cuts(self._sides, 4), self._tolerance).ends
        self._ends = np.union1d(ends, sign * ends)

    def at(self, theta: float) -> Array | None:
        """None if a function is too rough for the panels."""
        from scipy.sparse import csr_array

        w = math.sin(theta) / math.sqrt(math.cos(theta))
        # Away from the ends of its panel, a blurred polynomial is a polynomial of the same degree.
        lattice = _lattice(self._ends, _OUTER * w, _BLUR * w)
        z, weight = (y.ravel() for y in rule(lattice[:-1], lattice[1:]))
        near = np.union1d(self._ends, _lattice(z, _INNER * w, _BLUR * w))
        inner = sampled(self._sides, near, self._tolerance)
        if inner.unresolved > self._tolerance:
            return None
        order = np.argsort(inner.x)
        start, stop = (np.searchsorted(inner.x[order], z + k * _BLUR * w) for k in (-1, 1))
        offsets = np.append(0, np.cumsum(stop - start))
        row = np.repeat(np.arange(len(z)), stop - start)
        column = order[np.arange(offsets[-1]) + (start - offsets[:-1])[row]]
        blur = np.exp(-(((inner.x[column] - z[row]) / w) ** 2)) * inner.root_weight[column]
        matrix = csr_array((blur, column, offsets), shape=(len(z), len(inner.x)))
        # The sums are sqrt(pi) w, but dividing by each as it stands cancels the rounding of the nodes.
        damped = inner.rows * np.exp(-((math.tan(theta / 2) * inner.x / 2) ** 2))
        F = (matrix @ damped.T) / (matrix @ inner.root_weight)[:, None]
        product = (F[:, self._first].T * weight) @ F[:: self._sign, self._second]
        return np.asarray(product / math.sqrt(math.cos(theta)))


def _lattice(points: Array, step: float, margin: float) -> Array:
    """The multiples of the step that enclose each point with its margin, in order."""
    lo, hi = np.floor((points - margin) / step), np.ceil((points + margin) / step)
    multiples = np.minimum(lo[:, None] + np.arange(2 * margin // step + 3), hi[:, None])
    return np.asarray(np.unique(multiples) * step)
