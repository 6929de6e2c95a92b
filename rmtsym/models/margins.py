"""The fixed point of a convex classifier: means over the margin, and Newton's method along the penalty.

The means are over r ~ N(m, σ²), of f(r) = L′(prox r). They are taken in the fitted margin x = prox r, since
r = x + κL′(x) is then explicit. A kink of L holds a whole band of r, on which f is linear. So, nearly, does a
tiny stretch beside a breakpoint or the minimum of L, where fitted margins may crowd too closely for floats.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
import scipy
from scipy.special import ndtr, roots_legendre

from rmtsym.core.lowering.interpolate import Array
from rmtsym.models.losses import Loss, prox

# From (η, γ, τ), the penalty and the rows of the sweep, to (m, σ², κ).
Closure = Callable[[Array, Array, Any], Array]

_DEVIATIONS = np.linspace(-12, 12, 13)
_MARKS = np.array([0, 1, 2, 3, 4.5, 6.5, 9, 12, 16, 20, 25, 30, 40, 80, 200, 1e3, 1e4])
_RULES = (10, 24, 64, 160)  # nodes in a panel
_STEP = 1e-6
_TOLERANCE = 1e-9
_TINY = 1e-9  # a stretch of x


class Band(NamedTuple):
    """From x = start to x = end, L′ rises linearly from `left` to `right`."""

    start: float
    end: float
    left: float
    right: float


@lru_cache(maxsize=64)
def _layout(loss: Loss) -> tuple[list[Band], Array]:
    """The bands, and the ends of panels that the loss asks for. Those close in on an infinite L″."""

    def slope(x: float) -> float:
        return float(loss.slope(np.array([x]))[0])

    knots, marks = [], [*_MARKS, *-_MARKS]
    for j, cut in enumerate(map(float, loss.cuts)):
        knots.append((cut, *map(float, loss.sides(j, 1))))
        if not all(x.is_finite for x in loss.sides(j, 2)):
            marks += [cut + side * x for side in (-1, 1) for x in np.geomspace(_TINY, 1, 10)[1:]]
    far = next((x for x in 2.0 ** np.arange(30) if slope(x) > 0), None)
    if far and not any(left <= 0 <= right for _, left, right in knots):
        least = scipy.optimize.brentq(slope, 0, far, xtol=1e-300)
        knots.append((least, slope(least), slope(least)))
    bands = []
    for x, left, right in knots:
        below, above = x - _TINY * max(1, abs(x)), x + _TINY * max(1, abs(x))
        bands += [
            Band(below, x, slope(below), left),
            Band(x, x, left, right),
            Band(x, above, right, slope(above)),
        ]
        marks += [below, x, above]
    return [x for x in bands if x.left < x.right], np.array(marks)


@cache
def _rule(order: int) -> tuple[Array, Array]:
    """On [0, 1]. The finer rules gather at the ends, where L″ may have a cusp."""
    u, w = roots_legendre(order)
    if order == _RULES[0]:
        return (u + 1) / 2, w / 2
    return (1 + np.sin(np.pi * u / 2)) / 2, w * np.pi / 4 * np.cos(np.pi * u / 2)


def _density(z: Array) -> Any:
    return np.exp(-z * z / 2) / np.sqrt(2 * np.pi)


def _mesh(loss: Loss, m: Array, sigma: Array, kappa: Array, order: int) -> tuple[Any, ...]:
    """Panels on the scales of the Gaussian and of the loss: each one's row, start, offsets and weights."""
    # A large κ widens the bracket and narrows the range, each in proportion.
    steps = 24 + 2 * int(np.log2(1 + kappa[kappa < 1e30].max(initial=0) * max(1, -loss.initial_slope)))
    m, sigma, kappa = (np.nan_to_num(y, posinf=0, neginf=0) for y in (m, sigma, kappa))
    edges = prox(loss, m[:, None] + sigma[:, None] * _DEVIATIONS, kappa[:, None], min(steps, 120))
    bands, marks = _layout(loss)
    edges = np.sort(np.hstack([edges, np.clip(marks, edges[:, :1], edges[:, -1:])]), axis=1)
    widths = np.diff(edges, axis=1)
    for band in bands:
        widths[(band.start <= edges[:, :-1]) & (edges[:, 1:] <= band.end)] = 0
    row, column = np.nonzero(widths > 0)
    u, w = _rule(order)
    return row, edges[row, column, None], widths[row, column, None] * u, widths[row, column, None] * w


def means(loss: Loss, y: Array, order: int) -> Array:
    """η = −E f, γ = E f² and τ = E f′. The second axis of y holds near neighbours, which share a mesh."""
    m, sigma, kappa = _unknowns(y)
    row, start, offset, w = _mesh(loss, m[0], sigma[0], kappa[0], order)
    curvature = loss.curvature(x := start + offset)
    f = loss.slope(x) + curvature * (offset - (x - start))  # κ would magnify the rounding of x.
    k, centre, scale = (z[:, row, None] for z in (kappa, m, sigma))
    weight = _density((x + k * f - centre) / scale) * w / scale
    stretched = weight * (1 + k * curvature)
    panels = np.array([-np.vecdot(stretched, f), np.vecdot(stretched, f * f), np.vecdot(weight, curvature)])
    found = np.zeros((3, *m.shape))
    np.add.at(found.T, row, panels.T)
    return found + sum(_band(band, m, sigma, kappa) for band in _layout(loss)[0])


def _band(band: Band, m: Array, sigma: Array, kappa: Array) -> Any:
    """The same means over the r of a band. At a kink f = (r − cut)/κ, and elsewhere both of those move."""
    ends = (band.start, band.left), (band.end, band.right)
    a, b = (np.clip((x + kappa * slope - m) / sigma, -38, 38) for x, slope in ends)
    softness = (band.end - band.start) / (band.right - band.left)
    cut, kappa = band.start - softness * band.left, kappa + softness
    u, w = _rule(_RULES[2])
    z = a[..., None] + (b - a)[..., None] * u
    weight, f = (
        _density(z) * (b - a)[..., None] * w,
        ((m - cut)[..., None] + sigma[..., None] * z) / kappa[..., None],
    )
    is_wide = b - a > 3  # Then the closed form does not cancel, and the rule may be too coarse.
    mass, shift = np.where(a > 0, ndtr(-a) - ndtr(-b), ndtr(b) - ndtr(a)), (m - cut) / sigma
    first, second = _density(a) - _density(b), mass + a * _density(a) - b * _density(b)
    closed = [
        -(shift * mass + first) * sigma / kappa,
        (shift**2 * mass + 2 * shift * first + second) * (sigma / kappa) ** 2,
        mass / kappa,
    ]
    return np.where(
        is_wide, closed, [-np.vecdot(weight, f), np.vecdot(weight, f * f), weight.sum(axis=-1) / kappa]
    )


def _coordinates(m: Array, variance: Array, kappa: Array) -> Array:
    """For a strong signal the first is a logarithm too, so that a path of constant m is straight."""
    return np.array([np.arcsinh(m / np.sqrt(variance)), np.log(variance) / 2, np.log(kappa)])


def _unknowns(y: Array) -> tuple[Array, Array, Array]:
    return np.sinh(y[0]) * np.exp(y[1]), np.exp(y[1]), np.exp(y[2])


def _newton_step(loss: Loss, close: Closure, y: Array, penalty: Array, rows: Any, order: int) -> Any:
    near = y[:, None] + _STEP * np.eye(3, 4, 1)[..., None]
    found = means(loss, near, order).reshape(3, -1)
    residual = near - _coordinates(*close(found, np.tile(penalty, 4), np.tile(rows, 4))).reshape(near.shape)
    jacobian = (residual[:, 1:] - residual[:, :1]).transpose(2, 0, 1) / _STEP
    is_usable = np.isfinite(jacobian).all(axis=(1, 2)) & (np.linalg.det(np.nan_to_num(jacobian)) != 0)
    jacobian[~is_usable] = np.eye(3)
    return np.where(is_usable, -np.linalg.solve(jacobian, residual[:, 0].T[..., None])[..., 0].T, np.nan)


def _follow(loss: Loss, close: Closure, penalty: Array, start: float, floor: Array) -> Array:
    """Lower the penalty from `start`, where β is along the mean. A step that Newton loses is halved."""
    rows = np.arange(len(penalty))
    slope = loss.initial_slope
    current = np.maximum(penalty, start)
    y = _coordinates(*close(np.outer([-slope, slope**2, 0], np.ones(len(rows))), current, rows))
    known, reached, drift = y.copy(), current * 2, np.zeros_like(y)
    ratio, tries = np.full(len(rows), 4.0), np.zeros(len(rows))
    for _ in range(400):
        step = _newton_step(loss, close, y[:, rows], current[rows], rows, _RULES[0])
        size = np.abs(step).max(axis=0)
        y[:, rows] += np.nan_to_num(step / np.maximum(size, 1))
        tries[rows] += 1
        shift = step[0] * np.cosh(y[0, rows]) + step[1] * np.sinh(y[0, rows])  # of m, in deviations
        is_close = (size < 0.05) & (np.abs(shift) < 0.5)
        near, lost = rows[is_close], rows[~is_close & ((tries[rows] > 5) | np.isnan(size))]
        drift[:, near] = (y - known)[:, near] / np.log(current / reached)[near]
        known[:, near], reached[near] = y[:, near], current[near]
        ratio[near], ratio[lost] = ratio[near] ** np.where(tries[near] < 3, 1.4, 1), np.sqrt(ratio[lost])
        moved = np.concatenate([near, lost])
        goal = reached[moved] / np.minimum(ratio[moved], 1e3)
        current[moved], tries[moved] = (
            np.where(goal < floor[moved], penalty[moved], np.maximum(goal, penalty[moved])),
            0,
        )
        change = np.log(np.maximum(current[moved] / reached[moved], 1e-3))
        y[:, moved] = known[:, moved] + drift[:, moved] * change
        if not len(rows := rows[(reached[rows] > penalty[rows]) | (reached[rows] != current[rows])]):
            break
        if (ratio[rows] < 1.001).any():
            break
    known[:, rows] = np.nan
    return known


def fixed_point(loss: Loss, close: Closure, penalty: Array, start: float, floor: Array) -> Array:
    """m, σ, κ, η, γ and τ, with NaN where there is no solution. From `floor` on, the path jumps to its end.

    A solution counts once a finer quadrature leaves it where it is.
    """
    with np.errstate(all="ignore"):
        y = _follow(loss, close, penalty, start, floor)
        found, rows = np.full((6, len(penalty)), np.nan), np.flatnonzero(np.isfinite(y).all(axis=0))
        for order in _RULES:
            pending = rows
            for k in range(8):
                if not len(pending):
                    break
                step = _newton_step(loss, close, y[:, pending], penalty[pending], pending, order)
                y[:, pending] += np.nan_to_num(step)
                size = np.abs(step).max(axis=0)
                if k == 0 and order != _RULES[0] and len(done := pending[size < _TOLERANCE]):
                    unknowns = np.array(_unknowns(y[:, done]))
                    found[:, done] = np.vstack([unknowns, means(loss, y[:, None, done], order)[:, 0]])
                pending = pending[size > 1e-6]
            rows = rows[np.isnan(found[0, rows])]
    return found
