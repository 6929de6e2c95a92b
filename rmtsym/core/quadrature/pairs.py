"""E[f(u) g(v)] at many points in float64, to a tolerance relative to sqrt(E[f^2] E[g^2]).

A point is (r1, r2, theta): two standard deviations, and the angle whose cosine is the correlation.
Mehler's series serves wherever its bound allows, and nested quadrature elsewhere. Points that crowd
a box are interpolated from a table.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.quadrature.mehler import Series
from rmtsym.core.quadrature.nested import Smoothed, conditioned, nested
from rmtsym.core.quadrature.profile import Profile
from rmtsym.core.quadrature.tables import Side, Table, fit

SERIES_ANGLE = 0.125  # From this far off 0 and pi, the series converges for every function.
MAX_SPREAD = 2.5  # of r within one table
_THIN = 0.01  # Along a shorter side, a table starts from fewer points.
_CELL = 1e-5  # the step in log r of a grid of tables
_FEW_SCALES = 100  # share one series
_FEW_POINTS = 3000  # are cheaper one by one than a table of the same


def norm(f: Profile, r: Array) -> Array:
    """sqrt(E[f(r x)^2]). Many scales are interpolated."""
    scales, back = np.unique(r, return_inverse=True)

    def squares(r: Array) -> Array:
        return nested(f, f, r, r, 0 * r, lambda y, _: 1e-11 * y, lambda x, y, _: x * y)

    def logarithms(r: Array, *_: Array) -> Array | None:
        y = squares(r)
        return np.log(y)[:, None, None] if np.all((y > 0) & (y < np.inf)) else None

    if len(scales) > _FEW_SCALES and scales[0] > 0:
        point = Side(0, 0, False)
        table = fit(logarithms, (Side.around(scales, True), point, point), (33, 1, 1), 5e-14, np.inf)
        if isinstance(table, Table):
            return np.asarray(np.exp(table(scales, scales, scales) / 2)[back])
    return np.asarray(np.sqrt(squares(scales))[back])


def distinct(*coordinates: Array) -> tuple[Array, Any]:
    """As np.unique(axis=1, return_inverse=True) on the stacked coordinates, which takes ten times as long."""
    order = np.lexsort(coordinates)
    points = np.stack(coordinates)[:, order]
    is_new = np.diff(points, prepend=np.nan).any(axis=0)
    back = np.empty_like(order)
    back[order] = np.cumsum(is_new) - 1
    return points[:, is_new], back


def _has_moving_kink(f: Profile, r: float) -> bool:
    return any(point and not width for point, width in zip(*f.marks(r), strict=True))


@dataclass(frozen=True)
class Pair:
    """`exact`, if given, computes normalised values one by one in place of the nested quadrature.

    `smoothed`, if given, stands in for its inner integral wherever it is accurate enough.
    """

    f: Profile
    g: Profile
    tolerance: float
    exact: Callable[[Array, Array, Array], Array] | None = None
    smoothed: Smoothed | None = None

    def __call__(self, r1: Array, r2: Array, theta: Array) -> Array:
        """The normalised kernel."""
        result = np.empty(len(theta))
        zones = np.digitize(theta, [SERIES_ANGLE, np.pi - SERIES_ANGLE])
        zones[np.sin(theta) < 1e-15] += 3  # Parallel inputs, and opposite ones, need one integral, not two.
        if self.exact is not None:  # A closed form is quicker than a series that has next to no chance.
            zones[(np.sin(theta) < _THIN) & (zones < 3)] += 6
        pending = [(np.flatnonzero(zones == zone), zone < 3) for zone in range(9)]
        while pending:
            rows, by_series = pending.pop()
            if len(rows):
                points = r1[rows], r2[rows], theta[rows]
                result[rows], left = (self._by_series if by_series else self._one_by_one)(*points)
                pending += [(rows[mask], again) for mask, again in left]
        return result

    def table(self, box: tuple[Side, Side, Side]) -> Table | int | None:
        """From the series. None if that does not converge on the box."""
        rho = max(abs(np.cos(box[2].lo)), abs(np.cos(box[2].hi)))
        known: dict[tuple[int, int], Series] = {}

        def values(r1: Array, r2: Array, theta: Array) -> Array | None:
            if (key := (len(r1), len(r2))) not in known:
                known[key] = Series(self.f, r1, self.g, r2, rho, self.tolerance / 4)
            series, i, j = known[key], *np.ix_(range(len(r1)), range(len(r2)))
            return (
                series.grid(np.cos(theta))
                if series.error(i, j, np.array(rho)).max() <= self.tolerance / 3
                else None
            )

        # A kink off 0 moves with r, and shows at high correlation, where a second series would cost most.
        n1 = 33 if rho > 0.95 and _has_moving_kink(self.f, box[0].hi) else 17
        n2 = 33 if rho > 0.95 and _has_moving_kink(self.g, box[1].hi) else 17
        return fit(values, box, (n1, n2, 33), self.tolerance / 4, np.inf)

    def _by_series(self, r1: Array, r2: Array, theta: Array) -> tuple[Any, list[tuple[Any, bool]]]:
        """Values, and the masks of the points that are left, each with whether the series may serve it."""
        (s1, i), (s2, j) = (np.unique(r, return_inverse=True) for r in (r1, r2))
        if len(s1) + len(s2) <= _FEW_SCALES and len(theta) <= 3 * _FEW_POINTS:
            rho = np.cos(theta)
            series = Series(self.f, s1, self.g, s2, np.abs(rho).max(), self.tolerance / 2)
            return series.at(i, j, rho), [(series.error(i, j, rho) > self.tolerance, False)]
        box, axis = _box(r1, r2, theta)
        if axis is None:
            found = self.table(box)
            if isinstance(found, Table):
                return found(r1, r2, theta), []
            if found is None:
                return 0, [(np.ones(len(theta), bool), False)]
            axis = found
        return 0, _halves((r1, r2, theta)[axis], box[axis], True)

    def _one_by_one(self, r1: Array, r2: Array, theta: Array) -> tuple[Any, list[tuple[Any, bool]]]:
        points, back = distinct(r1, r2, theta)
        box, axis = _box(r1, r2, theta)
        cost = np.prod([_first_count(side) for side in box if side.hi > side.lo])
        if points.shape[1] <= min(_FEW_POINTS, 3 * cost + 50):
            return self._values(*points)[back], []
        if axis is None:
            cell = _cell(box)
            found = None if cell is None else _direct_table(self, cell, _FEW_POINTS / 10)
            if not isinstance(found, Table):
                found = _direct_table(self, box, points.shape[1] / 2)
            if isinstance(found, Table):
                return found(r1, r2, theta), []
            axis = found or 0
        return 0, _halves((r1, r2, theta)[axis], box[axis], False)

    def _values(self, r1: Array, r2: Array, theta: Array) -> Array:
        if self.exact is not None:
            return self.exact(r1, r2, theta)
        n1, n2 = (np.where(n, n, 1) for n in (norm(self.f, r1), norm(self.g, r2)))
        result = np.full(len(theta), np.nan)
        if self.smoothed is not None:
            allowed = self.tolerance * n1 * n2
            result = conditioned(self.f, self.g, self.smoothed, r1, r2, theta, allowed) / n1 / n2
        if (left := np.isnan(result)).any():
            n1, n2 = n1[left], n2[left]
            result[left] = nested(
                self.f,
                self.g,
                r1[left],
                r2[left],
                theta[left],
                lambda *_: np.array(self.tolerance),
                lambda x, y, k: x / n1[k] * (y / n2[k]),
            )
        return result


@lru_cache(maxsize=16)
def _direct_table(pair: Pair, box: tuple[Side, ...], budget: float) -> Table | int | None:
    """From values that are computed one by one."""

    def values(*nodes: Array) -> Array:
        mesh = np.meshgrid(*nodes, indexing="ij")
        return pair._values(*(x.ravel() for x in mesh)).reshape(mesh[0].shape)

    # A line along the angle at the largest scales shows cheaply whether a table has a chance.
    corner, start = (*(side._replace(lo=side.hi) for side in box[:2]), box[2]), list(map(_first_count, box))
    found = fit(values, corner, start, pair.tolerance / 4, 33)
    return fit(values, box, start, pair.tolerance / 4, budget) if isinstance(found, Table) else found


def _first_count(side: Side) -> int:
    """Over a share of 1e-4 of a scale, the cubic term of a smooth function is rounding."""
    if side.logarithmic:
        return 3 if side.length < 1e-4 else 5 if side.length < _THIN else 9
    return 5 if side.length < _THIN / 2 else 9 if side.length < 2 * _THIN else 17


def _cell(box: tuple[Side, Side, Side]) -> tuple[Side, ...] | None:
    """A box on a fixed grid round nearly equal inputs. It serves layer after layer of a deep network."""
    if not (box[2].hi < _THIN and all(side.lo and side.length < _CELL for side in box[:2])):
        return None
    centres = (np.exp(np.round(np.log(side.lo) / _CELL) * _CELL) for side in box[:2])
    return *(Side(r * (1 - _CELL), r * (1 + 2 * _CELL), True) for r in centres), Side(0, _THIN, False)


def _box(r1: Array, r2: Array, theta: Array) -> tuple[tuple[Side, Side, Side], int | None]:
    """The box round some points, and an axis along which it is too long for a table."""
    box = Side.around(r1, True), Side.around(r2, True), Side.around(theta, False)
    spreads = [side.hi / max(side.lo, 1e-300) for side in box[:2]]
    return box, int(np.argmax(spreads)) if max(spreads) > MAX_SPREAD else None


def _halves(x: Array, side: Side, by_series: bool) -> list[tuple[Any, bool]]:
    lower = x <= (side.at(np.array(0.0)) if side.lo else 0 if side.logarithmic else side.hi / 4)
    if lower.all() or not lower.any():
        lower = np.arange(len(x)) < len(x) // 2
    return [(lower, by_series), (~lower, by_series)]
