"""The physical solution u = a + ib of x(u) = x + iy, for y >= 0.

Im x(u) = y reads G(a, s) = y/b, with s = b^2. Each a has one such b, and along that curve Re x(u) rises with
a. So there is no branch to choose. In the unknowns (a, s) the equations stay regular at the edges.
"""

from functools import cached_property
from typing import Any

import numpy as np

from rmtsym.laws.population.bracket import increasing_root, unconverged
from rmtsym.laws.population.edges import edges
from rmtsym.laws.population.inverse import InverseMap
from rmtsym.laws.population.spectrum import EPS, Array

# The least s. It stands for b = 0, or for a b whose square underflows.
_FLOOR = 1e-305
# After a Newton step this small, relative to b, the error is its square.
_STEP = 1e-8


class Branch:
    def __init__(self, x_of: InverseMap) -> None:
        self.x_of = x_of
        self.preimages, self.edges = edges(x_of)

    def inside(self, x: Array) -> tuple[Array, Array]:
        """(a, s) at real x in the support."""
        if self.x_of.t.size == 1:
            # Marchenko-Pastur: G = 0 is the circle |u - t|^2 = q, on which x(u) is linear with slope 2.
            lo, hi = self.edges
            rise = (x - lo) * 0.5
            return self.preimages[0] + rise, rise * (hi - x) * 0.5
        nodes, a, s = self.table
        return self._solve(x, None, np.interp(x, nodes, a), np.interp(x, nodes, s))

    def anywhere(self, x: Array, y: Array) -> tuple[Array, Array]:
        """(a, b) at x + iy, for y >= 0."""
        a, b = np.interp(x, self.edges, self.preimages), np.zeros(x.size)
        passed = self.edges.searchsorted(x)
        off_edge = (y > 0) | (passed == self.edges.searchsorted(x, "right"))
        within = off_edge & (y == 0) & (passed % 2 == 1)
        a[within], s = self.inside(x[within])
        b[within] = np.sqrt(s)
        rest = off_edge & ~within
        x, y = x[rest], y[rest]
        start = a[rest] + (x - x.clip(self.edges[0], self.edges[-1]))
        a[rest], s = self._solve(x, y, start, self._height(start, y))
        G = self.x_of(a[rest], s).G
        b[rest] = np.where(y > 0, np.where((s > _FLOOR) | (G <= 0), np.sqrt(s), y / G), 0.0)
        return a, b

    @cached_property
    def table(self) -> tuple[Array, Array, Array]:
        """Ascending points (x, a, s) of the support, from which to start."""
        lo, hi, t = self.preimages[::2, None], self.preimages[1::2, None], self.x_of.t
        count = min(max(2048 // lo.size, 4), 96)
        shares = np.sin(np.arange(1, count) * (np.pi / 2 / count)) ** 2
        # The eigenvalues themselves follow a population that spans many orders of magnitude.
        a = np.concatenate([(lo + (hi - lo) * shares).ravel(), t[:: 1 + t.size // 64]])
        s = self._height(a, None, 1e-3)
        x = np.concatenate([self.edges, self.x_of(a, s).miss])
        a, s = np.concatenate([self.preimages, a]), np.concatenate([0 * self.edges, s])
        order = a.argsort()
        return np.maximum.accumulate(x[order]), a[order], s[order]

    def _solve(self, x: Array, y: Array | None, a: Array, s: Array) -> tuple[Array, Array]:
        """Newton's method in (a, s). A limit with s > 0 is the physical solution, as no other exists."""
        solution = np.empty((2, x.size))
        index, start, x_left, y_left = np.arange(x.size), a, x, y
        for _ in range(8):
            miss, G, P, Q = self.x_of(a, s, x_left)
            slope = G + 2 * s * P
            if y_left is not None:
                G, P = _tilted(G, P, s, y_left)
            determinant = slope * P + 2 * Q * Q
            da, ds = (miss * P + G * Q) / determinant, (slope * G - 2 * Q * miss) / determinant
            a, s = a - da, s - ds
            done = (da * da < _STEP**2 * s) & (abs(ds) < _STEP * s)
            finished = np.count_nonzero(done)
            if finished == x.size:
                return a, s
            if 2 * finished >= done.size:
                solution[0, index], solution[1, index] = a, s
                if finished == done.size:
                    return solution[0], solution[1]
                left = ~done
                index, a, s, x_left = index[left], a[left], s[left], x_left[left]
                y_left = None if y_left is None else y_left[left]
        solution[:, index] = self._along_curve(x_left, y_left, start[index])
        return solution[0], solution[1]

    def _along_curve(self, x: Array, y: Array | None, start: Array) -> tuple[Array, Array]:
        """The slow, sure way: a bracketed search for a, with s kept on the curve."""

        def miss_and_slope(a: Array, index: Any) -> tuple[Array, Array]:
            s = self._height(a, None if y is None else y[index])
            miss, G, P, Q = self.x_of(a, s, x[index])
            real = np.maximum(G, 0) + 2 * s * P
            return miss, real + 4 * s * Q * Q / real  # |x'|^2 / Re x'

        # x(u) = u + mean + sum q/(u - t), and Cauchy-Schwarz bounds the sum, since G >= 0.
        centre = x - self.x_of.mean
        radius = 2 * np.sqrt(self.x_of.q.sum()) + 8 * EPS * (abs(x) + self.x_of.mean)
        lo, hi = centre - radius, centre + radius
        a = increasing_root(miss_and_slope, start.clip(lo, hi), lo, hi, EPS * abs(x))
        return a, self._height(a, y)

    def _height(self, a: Array, y: Array | None, tolerance: float = _STEP) -> Array:
        """The s with G(a, s) = y/b, or the floor if a is outside the support's preimage and y = 0.

        1/(1 - G + y/b) is concave in s, so Newton's method climbs to the value 1 without overshooting.
        """
        t, q = self.x_of.t, self.x_of.q
        nearest = ((t[1:] + t[:-1]) / 2).searchsorted(a)
        s = np.maximum(q[nearest] - (a - t[nearest]) ** 2, _FLOOR if y is None else y * y + _FLOOR)
        heights, index = np.empty(a.size), np.arange(a.size)
        last_G = last_step = np.zeros(a.size)
        for _ in range(1000):
            _, G, P, _ = self.x_of(a, s)
            excess, slope = (G, P) if y is None else _tilted(G, P, s, y[index])
            step = np.where(excess > 0, 0.0, excess * (excess - 1) / slope)
            heights[index] = s = s + step
            # At an edge, steps of this size may have been lost in the rounding of G.
            lost = (last_G == G) & (step < 2 * last_step) & (slope < 2 * P)
            going = ~((step <= tolerance * s) | lost)
            if not going.any():
                return heights
            a, s, index, last_G, last_step = a[going], s[going], index[going], G[going], step[going]
        raise unconverged("Stieltjes transform", a)


def _tilted(G: Array, P: Array, s: Array, y: Array) -> tuple[Array, Array]:
    """G - y/b and its derivative in s."""
    ratio = y / np.sqrt(s)
    return G - ratio, P + ratio / (2 * s)
