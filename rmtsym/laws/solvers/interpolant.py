"""A costly CDF as piecewise Chebyshev series, for when it is wanted at many points.

Between two singular points lo and hi, put x = lo + (hi - lo) sin^2(theta). The CDF is analytic in theta at
soft and hard edges alike. It rises, so no feature can hide between nodes: a series that misses one diverges.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.interpolate import Array

_NODES = chebyshev.chebpts1(24)
_PARTS = 4  # of a stretch at first, and then of each panel whose series does not converge
_EVEN = np.linspace(0, 1, _PARTS + 1)
_LADDER = np.append(0, 2.0 ** np.arange(-20, 1))  # towards an edge at 0 with some other power
_LEVELS = 5
_TOLERANCE = 1e-14  # for the last three coefficients together
_BLOCK = 4096
COST = _PARTS * len(_NODES)  # the least number of values of the CDF, for each stretch


def _local(x: Array, panels: Array) -> Array:
    """The coordinate in [-1, 1]. A panel is lo, hi, and the first angle and the width of its range."""
    lo, hi, first, width = panels
    return np.asarray((np.arctan2(np.sqrt(x - lo), np.sqrt(hi - x)) - first) * (2 / width) - 1)


def _point(u: Any, panels: Array) -> Array:
    lo, hi, first, width = panels
    return np.asarray(np.minimum(lo + (hi - lo) * np.sin(first + width * (u + 1) / 2) ** 2, hi))


def _split(panels: Array, cuts: Array) -> Array:
    parts = np.repeat(panels, len(cuts) - 1, axis=1)
    parts[2] += np.outer(panels[3], cuts[:-1]).ravel()
    parts[3] = np.outer(panels[3], np.diff(cuts)).ravel()
    return parts


def _series(cdf: Callable[[Array], Array], panels: Array) -> Array:
    """A column for each panel, of NaN if it diverges. The nodes count as where rounding put them."""
    x = _point(_NODES[:, None], panels)
    u, series = _local(x, panels), np.full(x.shape, np.nan)
    if (apart := np.abs(u - _NODES[:, None]).max(axis=0) < 1e-4).any():
        basis = chebyshev.chebvander(u[:, apart].T, len(_NODES) - 1)
        with suppress(RmtsymError):  # A solver may fail at a node and yet serve the points that are wanted.
            values = cdf(x[:, apart].T.ravel()).reshape(-1, len(_NODES), 1)
            series[:, apart] = np.linalg.solve(basis, values)[..., 0].T
    return np.where(np.abs(series[-3:]).sum(axis=0) < _TOLERANCE, series, np.nan)


class Interpolant:
    """Of `cdf` on ascending stretches (lo, hi), within each of which it is smooth."""

    def __init__(self, cdf: Callable[[Array], Array], stretches: Array) -> None:
        pending = np.vstack([stretches.T, np.tile([[0], [np.pi / 2]], len(stretches))])
        found = []
        for level in range(1, _LEVELS + 1):
            graded = (pending[0] == 0) & (pending[2] == 0) & (level == 3)
            panels = np.hstack([_split(pending[:, ~graded], _EVEN), _split(pending[:, graded], _LADDER)])
            series = _series(cdf, panels)
            again = np.isnan(series[0]) & (panels[3] > 1e-6)
            # Where most panels keep failing the values are noisy, and more of them would not help.
            again &= level < _LEVELS and again.sum() <= _PARTS * len(stretches) + 4
            found.append(np.vstack([panels, series])[:, ~again])
            if not (pending := panels[:, again]).size:
                break
        table = np.hstack(found)
        table = table[:, np.lexsort((table[2], table[0]))]
        self._panels, self._series = table[:4], table[4:]
        self._slopes, self._starts = chebyshev.chebder(self._series), _point(-1, self._panels)

    def __call__(self, x: Array) -> Array:
        """The CDF and its slope, as two rows: NaN outside the stretches, and where a series diverged."""
        return np.hstack([self._block(part) for part in np.array_split(x, len(x) // _BLOCK + 1)])

    def _block(self, x: Array) -> Array:
        k = self._starts.searchsorted(x, "right") - 1
        lo, hi, _, width = panels = self._panels[:, k]
        x = np.where((lo < x) & (x < hi), x, np.nan)
        basis = chebyshev.chebvander(_local(x, panels), len(_NODES) - 1).T
        value, slope = (np.einsum("nk,nk->k", basis[: len(c)], c[:, k]) for c in (self._series, self._slopes))
        return np.stack([value, slope / width / np.sqrt(x - lo) / np.sqrt(hi - x)])
