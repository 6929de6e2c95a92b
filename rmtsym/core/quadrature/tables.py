"""Chebyshev interpolation of a normalised kernel over a box of (log r1, log r2, theta)."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from rmtsym.core.lowering.interpolate import Array

_MAX_POINTS = (65, 65, 129)


class Side(NamedTuple):
    """One side of the box. It may have no length, and then has a single node."""

    lo: float
    hi: float
    logarithmic: bool

    @classmethod
    def around(cls, x: Array, logarithmic: bool) -> "Side":
        lo, hi = float(x.min()), float(x.max())
        return cls(lo, hi if hi - lo > 2e-15 * (hi if logarithmic else 1) else lo, logarithmic)

    @property
    def length(self) -> float:
        """As a share of its upper end, if it is logarithmic."""
        return (self.hi - self.lo) / (self.hi if self.logarithmic and self.hi else 1)

    def at(self, x: Array) -> Array:
        """The points with these coordinates in [-1, 1]."""
        if self.logarithmic and self.hi > self.lo:
            return np.asarray(self.lo * (self.hi / self.lo) ** ((x + 1) / 2))
        return self.lo + (self.hi - self.lo) * (x + 1) / 2

    def basis(self, y: Array, count: int) -> Array:
        """The first Chebyshev polynomials at these points, one column each."""
        if count == 1:
            return np.ones((len(y), 1))
        if self.logarithmic:
            return np.asarray(chebvander(2 * np.log(y / self.lo) / np.log(self.hi / self.lo) - 1, count - 1))
        return np.asarray(chebvander(2 * (y - self.lo) / (self.hi - self.lo) - 1, count - 1))


class Table(NamedTuple):
    box: tuple[Side, ...]
    coefficients: Array

    def __call__(self, r1: Array, r2: Array, theta: Array) -> Array:
        """At scattered points."""
        result, (R1, R2, N) = np.empty(len(theta)), self.coefficients.shape
        for start in range(0, len(theta), 2048):
            rows = slice(start, start + 2048)
            A, B, T = (
                side.basis(x[rows], n)
                for side, x, n in zip(self.box, (r1, r2, theta), (R1, R2, N), strict=True)
            )
            planes = (T @ self.coefficients.reshape(-1, N).T).reshape(-1, R1, R2)
            result[rows] = (A[:, None, :] @ planes @ B[:, :, None])[:, 0, 0]
        return result

    def of_low_rank(self, tolerance: float) -> tuple[Array, Array, list[int]]:
        """U, V and ends, with coefficients[:, :, n] = U[:, i:j] @ V[:, i:j].T for (i, j) = ends[n : n + 2].

        Singular triples are dropped as long as their largest values on the box add up to the tolerance.
        """
        U, s, Vt = np.linalg.svd(np.moveaxis(self.coefficients, 2, 0), full_matrices=False)
        U, V = np.swapaxes(U, 1, 2) * s[..., None], Vt
        sizes = _largest(U) * _largest(V)
        sizes[:, :2] = np.inf  # A product of rank 1 would miss BLAS, and be slower.
        order = np.argsort(sizes, axis=None)
        kept = np.ones(sizes.shape, dtype=bool)
        kept.flat[order[np.cumsum(sizes.flat[order]) <= tolerance]] = False
        return U[kept].T, V[kept].T, [0, *np.cumsum(kept.sum(axis=1)).tolist()]


def _largest(series: Array) -> Array:
    """A bound on [-1, 1] for each Chebyshev series along the last axis.

    As a cosine polynomial of degree below n, it loses at most a factor cos(pi/8) within pi/(8n) of its peak.
    """
    n = series.shape[-1]
    values = series @ np.cos(np.outer(np.arange(n), np.linspace(0, np.pi, 4 * n + 1)))
    return np.asarray(np.abs(values).max(axis=-1) / np.cos(np.pi / 8))


def fit(
    values: Callable[..., Array | None],
    box: Sequence[Side],
    points: Sequence[int],
    tolerance: float,
    budget: float,
) -> Table | int | None:
    """Double the points along each axis whose series has not died out.

    Returns the table; or the axis that is hardest, if it would take more than `budget` values; or None
    if `values` gives None.
    """
    counts = [1 if side.hi == side.lo else n for side, n in zip(box, points, strict=True)]
    while True:
        nodes = [np.cos(np.linspace(0, np.pi, n)) for n in counts]
        if (y := values(*(side.at(x) for side, x in zip(box, nodes, strict=True)))) is None:
            return None
        inverses = [np.linalg.inv(chebvander(x, len(x) - 1)) for x in nodes]
        sizes = [np.abs(np.tensordot(M, y, (1, axis))).max(axis=(1, 2)) for axis, M in enumerate(inverses)]
        tails = [s[max(len(s) - 2, 2) :].sum() for s in sizes]  # The linear term is no sign of what follows.
        if max(tails) <= tolerance:
            for M, s in zip(inverses, sizes, strict=True):
                kept = max(np.count_nonzero(np.cumsum(s[::-1]) > tolerance / 2), 1)
                y = np.tensordot(y, M[:kept], (0, 1))
            return Table(tuple(box), y)
        counts = [2 * n - 1 if tail > tolerance else n for n, tail in zip(counts, tails, strict=True)]
        if np.prod(counts) > budget or any(n > most for n, most in zip(counts, _MAX_POINTS, strict=True)):
            return int(np.argmax(tails))
