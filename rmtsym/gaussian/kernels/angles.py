"""Carrying tiny angles through a layer of a network, where arccos would lose half their digits."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.quadrature.nested import nested
from rmtsym.core.quadrature.pairs import distinct
from rmtsym.gaussian.kernels.blocks import Angles, Block
from rmtsym.gaussian.kernels.entries import Kernel

_TRACKED = 1e-5  # Smaller angles are carried apart from the covariances.
_CROWD = 10  # pairs of one scale, which repay the three integrals of an expansion


@dataclass(frozen=True)
class _Layer:
    """Its output y has E[y1 y2] = w E[s(u) s(v)] + b. The chord between two outputs is y1/|y1| - y2/|y2|."""

    kernel: Kernel
    w: float
    b: float

    def integrated(self, r1: Array, r2: Array, theta: Array, sign: Array) -> Array:
        """The squared chord, as a mean that cancels nothing. A `sign` of -1 turns the second output round."""
        f, (n1, n2) = self.kernel.profile, (self._norm(r) for r in (r1, r2))
        n2 = n2 * sign
        gap = nested(
            f, f, r1, r2, theta, lambda y, _: 1e-6 * y + 1e-28, lambda x, y, k: (x / n1[k] - y / n2[k]) ** 2
        )
        return np.asarray(self.w * gap + self.b * (1 / n1 - 1 / n2) ** 2)

    def _norm(self, r: Array) -> Array:
        return np.sqrt(self.w * self.kernel.scales(r * r).norm ** 2 + self.b)

    def expanded(self, r: float) -> tuple[float, float]:
        """A and B, for a squared chord of A theta^2 + B log(r1/r2)^2 near r. NaN if s is too rough."""
        h = _TRACKED / 10
        r2, theta = r * np.exp([0, 0, h]), np.array([h, h / 10, 0])
        A, again, B = self.integrated(np.full(3, r), r2, theta, np.ones(3)) / np.array([h, h / 10, h]) ** 2
        return (A, B) if abs(A - again) <= _TRACKED * A else (np.nan, np.nan)

    def chords(self, r1: Array, r2: Array, theta: Array, sign: Array) -> Array:
        """Squared. Where a deep network brings all its inputs together, one expansion serves many pairs."""
        result, delta = np.full(len(theta), np.nan), np.log(r1 / r2)
        near = np.flatnonzero((sign > 0) & (theta < _TRACKED) & (np.abs(delta) < _TRACKED))
        scales, which, counts = np.unique(
            np.round(np.log(r1[near]) / _TRACKED), return_inverse=True, return_counts=True
        )
        factors = np.full((2, len(scales)), np.nan)
        for k in np.flatnonzero(counts >= _CROWD):
            factors[:, k] = self.expanded(np.exp(scales[k] * _TRACKED))
        result[near] = factors[0, which] * theta[near] ** 2 + factors[1, which] * delta[near] ** 2
        if (left := np.isnan(result)).any():
            columns, back = distinct(r1[left], r2[left], theta[left], sign[left])
            result[left] = self.integrated(*columns)[back]
        return result


def carried(
    kernel: Kernel, old: Block, i: Any, j: Any, theta: Array, q1: Array, q2: Array, w: float, b: float
) -> Angles:
    """The angles of the next layer, from those of the entries (i, j). `old` holds its covariances by now."""
    close = (np.sin(theta) < _TRACKED) & (np.abs(old.q12[i, j]) > np.sqrt(q1[i] * q2[j]) * np.cos(_TRACKED))
    i, j, sign = i[close], j[close], np.sign(old.q12[i[close], j[close]])
    with np.errstate(divide="ignore", invalid="ignore"):  # A row may be 0.
        chords = _Layer(kernel, w, b).chords(np.sqrt(old.q1[i]), np.sqrt(old.q2[j]), theta[close], sign)
    small = 2 * np.arcsin(np.sqrt(chords) / 2)
    small[small < 1e-15] = 0
    keys, known = i * len(q2) + j, np.where(sign > 0, small, np.pi - small)
    order = np.argsort(keys)

    def angles(i: Any, j: Any, rho: Array) -> Array:
        theta = np.arccos(np.clip(rho, -1, 1))
        for key in (i * len(q2) + j, j * len(q2) + i)[: (1 + old.symmetric) * bool(len(keys))]:
            at = order[np.minimum(np.searchsorted(keys, key, sorter=order), len(keys) - 1)]
            theta = np.where(keys[at] == key, known[at], theta)
        return np.asarray(theta)

    return angles
