"""E[f(u) g(v)] at many points in float64, to a tolerance relative to sqrt(E[f^2] E[g^2]).

A point is (r1, r2, theta): two standard deviations, and the angle whose cosine is the correlation.
Mehler's series serves wherever its bound allows. At smaller angles, many points share blurred functions, and
a few get nested quadrature. Points that crowd a box are interpolated from a table.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product, takewhile
from typing import Any

import numpy as np

from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.quadrature.blurred import SMALLEST_ANGLE, Blurred
from rmtsym.core.quadrature.mehler import Series
from rmtsym.core.quadrature.nested import FLAT, Smoothed, nested, outer_only
from rmtsym.core.quadrature.profile import Profile
from rmtsym.core.quadrature.tables import Side, Table, fit

SERIES_ANGLE = 0.125  # From this far off 0 and pi, the series converges for every function.
MAX_SPREAD = 2.5  # of r within one table
_BLURRED_SPREAD = 30  # Blurring costs the sum of the two counts of scales, not their product.
_WORTH_BLURRING = 60  # points
_FELT = 7  # standard deviations, within which a kink shows
_MAX_SWEEP = 40  # in angles. The kernel has a ridge one angle wide where two kinks meet.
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


def _is_rough(f: Profile, r: float) -> bool:
    """Whether f(r x) has a kink, or a change as narrow as the angles that the series leaves."""
    points, widths = f.marks(r)
    return bool(np.any((widths < SERIES_ANGLE * r) & (abs(points) < _FELT * r)))


def _sweep(f: Profile, side: Side) -> float:
    """How far a kink of f(r x) moves along x, as r runs over the side."""
    points, widths = f.marks(side.hi)
    kinks = abs(points[(widths == 0) & (abs(points) < _FELT * side.hi)])
    return float(min(kinks.max(initial=0) / side.lo, _FELT) * np.log(side.hi / side.lo))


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
        sine, zones = np.sin(theta), np.digitize(theta, [SERIES_ANGLE, np.pi - SERIES_ANGLE])
        is_parallel = sine < FLAT  # Parallel inputs, and opposite ones, need one integral, not two.
        # A closed form is quicker than a series that has next to no chance.
        is_hopeless = (sine < _THIN) & (self.exact is not None)
        can_blur = (sine >= SMALLEST_ANGLE) & (zones != 1) & (r1 * r2 > 0) & (self.exact is None)
        stages = [(self._by_series, ~is_parallel & ~is_hopeless), (self._by_blurring, can_blur)]
        if can_blur.any() and (_is_rough(self.f, r1.max()) or _is_rough(self.g, r2.max())):
            stages.reverse()  # The series would fail, and only after all its terms.
        stages += [(self._one_by_one, x) for x in (is_parallel, is_hopeless, True)]
        result = np.full(len(theta), np.nan)
        for (method, suits), zone in product(stages, range(3)):
            if len(rows := np.flatnonzero(suits & (zones == zone) & np.isnan(result))):
                result[rows] = method(r1[rows], r2[rows], theta[rows])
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

    def _by_series(self, r1: Array, r2: Array, theta: Array) -> Array:
        """NaN where the series does not converge."""
        (s1, i), (s2, j) = (np.unique(r, return_inverse=True) for r in (r1, r2))
        if len(s1) + len(s2) <= _FEW_SCALES and len(theta) <= 3 * _FEW_POINTS:
            rho = np.cos(theta)
            series = Series(self.f, s1, self.g, s2, np.abs(rho).max(), self.tolerance / 2)
            return np.where(series.error(i, j, rho) > self.tolerance, np.nan, series.at(i, j, rho))
        box, axis = _box(r1, r2, theta)
        return _served(self.table(box) if axis is None else axis, box, self._by_series, r1, r2, theta)

    def _by_blurring(self, r1: Array, r2: Array, theta: Array) -> Array:
        """NaN for points that are too few to repay a table, or if a function is too rough."""

        sign = 1 if theta[0] < np.pi / 2 else -1

        @cache
        def planes(s1: tuple[float, ...], s2: tuple[float, ...]) -> Callable[[float], Array | None]:
            return cache(Blurred(self.f, np.array(s1), self.g, np.array(s2), sign, self.tolerance / 4).at)

        def values(s1: Array, s2: Array, gaps: Array) -> Array | None:
            found: list[Any] = list(takewhile(lambda x: x is not None, map(planes((*s1,), (*s2,)), gaps)))
            return np.dstack(found) if len(found) == len(gaps) else None

        count, ends = distinct(r1, r2, theta)[0].shape[1], [r2.argmin(), r2.argmax()]
        if count < _WORTH_BLURRING or (
            count < _FEW_POINTS and np.isfinite(self._by_outer_rule(r1[ends], r2[ends], theta[ends])).all()
        ):
            return np.full(len(theta), np.nan)
        gap = np.minimum(theta, np.pi - theta)
        box, axis = _box(r1, r2, theta, _BLURRED_SPREAD)
        sweeps = _sweep(self.f, box[0]), _sweep(self.g, box[1])
        if axis is None and (is_sharp := _MAX_SWEEP * gap < max(sweeps)).any():
            if is_sharp.mean() < 0.5:
                return _apart(is_sharp, self._by_blurring, r1, r2, theta)
            axis = int(np.argmax(sweeps))
        if axis is not None:
            return _served(axis, box, self._by_blurring, r1, r2, theta)
        both = Side.around(np.append(r1, r2), True)
        is_shared = self.f is self.g and both.length <= 1.5 * min(box[0].length, box[1].length)
        sides = *((both, both) if is_shared else box[:2]), Side.around(gap, True)
        found = fit(values, sides, [2 * _first_count(side) - 1 for side in sides], self.tolerance / 4, np.inf)
        if isinstance(found, Table):
            return found(r1, r2, gap)
        return _served(found, box, self._by_blurring, r1, r2, theta)

    def _one_by_one(self, r1: Array, r2: Array, theta: Array) -> Array:
        points, back = distinct(r1, r2, theta)
        box, axis = _box(r1, r2, theta)
        cost = np.prod([_first_count(side) for side in box if side.hi > side.lo])
        if points.shape[1] <= min(_FEW_POINTS, 3 * cost + 50):
            return np.asarray(self._values(*points)[back])
        found: Table | int | None = axis
        if axis is None:
            cell = _cell(box)
            found = None if cell is None else _direct_table(self, cell, _FEW_POINTS / 10)
            if not isinstance(found, Table):
                found = _direct_table(self, box, points.shape[1] / 2)
        return _served(found or 0, box, self._one_by_one, r1, r2, theta)

    def _values(self, r1: Array, r2: Array, theta: Array) -> Array:
        if self.exact is not None:
            return self.exact(r1, r2, theta)
        result = self._by_outer_rule(r1, r2, theta)
        if (left := np.isnan(result)).any():
            n1, n2 = self._norms(r1[left], r2[left])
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

    def _by_outer_rule(self, r1: Array, r2: Array, theta: Array) -> Array:
        """NaN where the inner mean has no closed form, or one that loses too many digits."""
        if self.smoothed is None or np.sin(theta).max() < FLAT:
            return np.full(len(theta), np.nan)
        scale = np.multiply(*self._norms(r1, r2))
        return np.asarray(
            outer_only(self.f, self.g, self.smoothed, r1, r2, theta, self.tolerance * scale) / scale
        )

    def _norms(self, r1: Array, r2: Array) -> list[Array]:
        return [np.where(n, n, 1) for n in (norm(self.f, r1), norm(self.g, r2))]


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


def _box(
    r1: Array, r2: Array, theta: Array, spread: float = MAX_SPREAD
) -> tuple[tuple[Side, Side, Side], int | None]:
    """The box round some points, and an axis along which it is too long for a table."""
    box = Side.around(r1, True), Side.around(r2, True), Side.around(theta, False)
    spreads = [side.hi / max(side.lo, 1e-300) for side in box[:2]]
    return box, int(np.argmax(spreads)) if max(spreads) > spread else None


def _served(
    found: Table | int | None, box: tuple[Side, ...], method: Callable[..., Array], *points: Array
) -> Array:
    """The values from a table; or by the method on each half along an axis; or else NaN."""
    if isinstance(found, Table):
        return found(*points)
    if found is None:
        return np.full(len(points[0]), np.nan)
    x, side = points[found], box[found]
    lower = x <= (side.at(np.array(0.0)) if side.lo else 0 if side.logarithmic else side.hi / 4)
    if lower.all() or not lower.any():
        lower = np.arange(len(x)) < len(x) // 2
    return _apart(lower, method, *points)


def _apart(mask: Any, method: Callable[..., Array], *points: Array) -> Array:
    result = np.empty(len(mask))
    for part in (mask, ~mask):
        result[part] = method(*(x[part] for x in points))
    return result
