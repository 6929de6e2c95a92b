"""A mean over two correlated Gaussians as one tanh-sinh rule inside another, in float64.

The pair is u = r1 x and v = r2 (x cos(theta) + y sin(theta)) for independent x and y, which stays
well posed as the angle goes to 0 or pi, where Mehler's series is slow.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.quadrature.nodes import tanh_sinh
from rmtsym.core.quadrature.profile import USUAL_REACH, Profile

_MAX_NODES = 400_000_000  # for one mean
_CHUNK = 60_000  # nodes at once
FLAT = 1e-15  # A smaller sine of the angle is rounding.

# The integrand, from the values of f and of g and the number of the entry that each row belongs to.
Combine = Callable[[Array, Array, Any], Array]
# E[g(v)] and a bound on its error, from the mean and the variance of v.
Smoothed = Callable[[Array, Array], Any]


def _steps(level: int) -> Any:
    return np.arange(-(count := int(3.25 * 2**level)), count + 1)


def _rule(cuts: Array, level: int) -> tuple[Array, Array]:
    """Nodes between sorted cuts on the last axis, and their Gaussian weights."""
    j = _steps(level)
    distance, w = tanh_sinh(np.abs(j) / 2**level, np)
    lo, hi = cuts[..., :-1, None], cuts[..., 1:, None]
    x = np.where(j < 0, lo, hi) + (hi - lo) * np.where(j < 0, distance, -distance)
    weight = np.exp(x * x * -0.5) * ((hi - lo) * (w / (2**level * math.sqrt(2 * math.pi))))
    flat = (*cuts.shape[:-1], -1)
    return x.reshape(flat), weight.reshape(flat)


def _both(terms: Array, level: int) -> Array:
    """The sums along the last axis at this level and at the one below."""
    j = _steps(level)
    weights = np.stack([np.ones(len(j)), 2.0 * (j % 2 == 0)], axis=1)
    return np.asarray(terms @ np.tile(weights, (terms.shape[-1] // len(j), 1)))


def _cuts(reach: float, marks: Array) -> Array:
    """The ends of the range, the middle and the marks on the last axis, without panels that are all empty."""
    half = math.ceil(reach / 13)
    even = np.broadcast_to(np.linspace(-reach, reach, 2 * half + 1), (*marks.shape[:-1], 2 * half + 1))
    cuts = np.sort(np.concatenate([even, np.clip(np.nan_to_num(marks), -reach, reach)], axis=-1))
    return cuts[..., np.append(True, (np.diff(cuts) > 0).any(axis=tuple(range(cuts.ndim - 1))))]


class _Outer:
    """The integral over x. Given x, v has the mean `along` x and the standard deviation `across`."""

    def __init__(self, f: Profile, g: Profile, r1: Array, r2: Array, theta: Array) -> None:
        self.f, self.r1 = f, r1
        self.reach = max(f.reach(r1), g.reach(r2))
        self.reach -= 2 * (self.reach == USUAL_REACH)  # No cross term here needs the norm's own range.
        self.f_marks, self.g_marks = f.marks(r1.max())[0], g.marks(r2.max())[0]
        self.along, self.across = r2 * np.cos(theta), r2 * np.where(np.sin(theta) > FLAT, np.sin(theta), 0)

    def nodes(self, rows: Any, level: int) -> tuple[Array, Array, Array]:
        """f(u), the mean of v and the weight at each node, with one row for each entry."""
        r1, along = self.r1[rows, None], self.along[rows, None]
        x, weight = _rule(_cuts(self.reach, np.hstack([self.f_marks / r1, self.g_marks / along])), level)
        return self.f(r1 * x), along * x, weight


def outer_only(
    f: Profile, g: Profile, smoothed: Smoothed, r1: Array, r2: Array, theta: Array, allowed: Array
) -> Array:
    """E[f(u) E[g(v) | u]] by the outer rule alone, given a closed form for the inner mean.

    NaN for each entry whose error, that form's rounding included, is not within what is `allowed`.
    """
    outer, result = _Outer(f, g, r1, r2, theta), np.full(len(theta), np.nan)

    def sums(rows: Any, level: int) -> Array:
        fu, centre, weight = outer.nodes(rows, level)
        value, error = smoothed(centre, outer.across[rows, None] ** 2)
        return np.column_stack([_both(fu * weight * value, level), np.sum(abs(fu * weight) * error, axis=1)])

    pending = np.flatnonzero(outer.across**2)
    with np.errstate(all="ignore"):
        for level in range(5, 10):
            if len(pending):
                fine, coarse, rounding = np.vstack([sums(x, level) for x in _chunks(pending, level)]).T
                is_done = abs(fine - coarse) + rounding <= allowed[pending]
                result[pending[is_done]] = fine[is_done]
                pending = pending[~is_done & (rounding < allowed[pending])]
    return result


def nested(
    f: Profile,
    g: Profile,
    r1: Array,
    r2: Array,
    theta: Array,
    allowed: Callable[[Array, Any], Array],
    combine: Combine,
    max_nodes: int = _MAX_NODES,
) -> Array:
    """E[combine(f(u), g(v))] for each entry, refined until two levels differ by what is `allowed`."""
    outer = _Outer(f, g, r1, r2, theta)
    reach, g_marks, across = outer.reach, outer.g_marks, outer.across

    def sums(rows: Any, level: int) -> Array:
        fu, centre, weight = outer.nodes(rows, level)
        if not across[rows].any():
            return _both(combine(fu, g(centre), rows[:, None]) * weight, level)
        (row,), inner = rows, []
        step = max(_CHUNK // centre.size, 1)
        if centre.size**2 > max_nodes:
            raise _unresolved(r1[row], r2[row])
        for start in range(0, centre.size, step):
            m = centre[0, start : start + step, None]
            y, w = _rule(_cuts(reach, (g_marks - m) / across[row]), level)
            gv = g((m + across[row] * y)[None])[0]
            inner.append(_both(combine(fu[0, start : start + step, None], gv, row) * w, level))
        return np.diag(_both(np.concatenate(inner).T * weight, level))[None]

    result, pending = np.empty(len(theta)), np.arange(len(theta))
    with np.errstate(all="ignore"):
        for level in range(4, 15):
            if len(pending):
                batches = _batches(pending, across[pending] == 0, level)
                rows = np.concatenate(batches)
                result[rows], coarse = np.concatenate([sums(batch, level) for batch in batches]).T
                pending = rows[np.abs(result[rows] - coarse) > allowed(result[rows], rows)]
    if len(pending):
        raise _unresolved(r1[pending[0]], r2[pending[0]])
    return result


def _batches(rows: Any, is_flat: Any, level: int) -> list[Any]:
    """Single integrals many at a time, and double ones each alone."""
    return [*_chunks(rows[is_flat], level), *rows[~is_flat, None]]


def _chunks(rows: Any, level: int) -> list[Any]:
    step = max(_CHUNK // (20 * 2**level), 1)
    return [rows[k : k + step] for k in range(0, len(rows), step)]


def _unresolved(r1: float, r2: float) -> RmtsymError:
    return RmtsymError(
        f"the kernel did not converge at variances {r1**2:.6g} and {r2**2:.6g}: the function oscillates "
        "or jumps too often on that scale; scale the data down"
    )
