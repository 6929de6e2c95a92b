"""Sums over p eigenvalues at n points u = a + ib, in O((p + n) log p) time and small blocks of memory."""

from collections.abc import Callable

import numpy as np

from rmtsym.laws.population.spectrum import Array

# From weights (rows, p), d = a - t (p, n) and s = b^2 (n), to some weighted sums (sums, n).
# It must be linear in the weights, and analytic in t away from u and its conjugate. It may overwrite d.
Kernel = Callable[[Array, Array, Array], Array]

_LEAF = 256
_BLOCK = 15_000
# At three radii from the centre, interpolation gains a factor 3 + sqrt(8) a node.
_NODES = 26


class Panel:
    """Ascending eigenvalues t, with rows of weights.

    Seen from afar, a kernel is a polynomial in t to machine precision. So a few Chebyshev nodes, with the
    weights that interpolation gives them, stand in for the panel. Points that are near ask its two halves.
    """

    def __init__(self, t: Array, weights: Array) -> None:
        self.t, self.weights = t, weights
        self.halves: tuple[Panel, ...] = ()
        if t.size > _LEAF:
            half = t.size // 2
            self.halves = Panel(t[:half], weights[:, :half]), Panel(t[half:], weights[:, half:])
            self.centre, self.radius = (t[-1] + t[0]) / 2, (t[-1] - t[0]) / 2
            chebyshev = np.polynomial.chebyshev
            nodes = chebyshev.chebpts1(_NODES)
            moments = weights @ chebyshev.chebvander((t - self.centre) / self.radius, _NODES - 1)
            moments[:, 1:] *= 2
            self.t = self.radius * nodes
            self.weights = moments @ chebyshev.chebvander(nodes, _NODES - 1).T / _NODES

    def add(self, kernel: Kernel, a: Array, s: Array) -> Array:
        if not self.halves:
            return self._directly(kernel, a, s)
        if (n := a.size // 2) > _BLOCK:
            return np.hstack([self.add(kernel, a[:n], s[:n]), self.add(kernel, a[n:], s[n:])])
        offset = a - self.centre
        near = offset * offset + s < 9 * self.radius**2
        far = self._directly(kernel, offset[~near], s[~near])
        total = np.empty((len(far), a.size))
        total[:, ~near] = far
        if near.any():
            a, s = a[near], s[near]
            total[:, near] = self.halves[0].add(kernel, a, s) + self.halves[1].add(kernel, a, s)
        return total

    def _directly(self, kernel: Kernel, a: Array, s: Array) -> Array:
        t, n = self.t[:, None], _BLOCK // self.t.size
        if a.size <= n:
            return kernel(self.weights, a - t, s)
        return np.hstack([kernel(self.weights, a[i : i + n] - t, s[i : i + n]) for i in range(0, a.size, n)])
