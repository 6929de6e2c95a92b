"""Solving y = f(y, shift) on the branch that a large shift singles out, by Newton's method.

The shift is added to every inverted matrix, and comes down along the ray of argument pi/4. That keeps a
positive matrix invertible, and takes a symmetric one round its spectrum.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from mpmath import mp

# From unknowns of shape (k, points), the shift, and which points of the sweep these are.
Map = Callable[[Any, Any, Any], Any]

_RAY = np.exp(0.25j * np.pi)
_START = 1e40
_MAX_STEPS = 400
_TINY = 1e-140
_FLAT = 2e-6  # The slope of the residual, at which a fixed point keeps ten digits.


def jacobian(f: Map, y: Any, shift: Any, rows: Any, floor: Any = _TINY) -> tuple[Any, Any]:
    """The residual y - f(y), and its Jacobian with the points on the first axis."""
    value, columns = f(y, shift, rows), []
    for k in range(len(y)):
        moved = y.copy()
        moved[k] += (step := 1e-7 * (np.abs(y[k]) + floor))
        columns.append((f(moved, shift, rows) - value) / step)
    return y - value, np.eye(len(y)) - np.transpose(columns, (2, 1, 0))


def _solve(J: Any, residual: Any) -> Any:
    if len(residual) == 1:
        return residual / J[:, 0, 0]
    J = np.where(
        np.isfinite(J).all(axis=(1, 2), keepdims=True)
        & (np.linalg.det(np.nan_to_num(J)) != 0)[:, None, None],
        J,
        np.eye(len(residual)),
    )
    return np.linalg.solve(J, residual.T[..., None])[..., 0].T


def newton(f: Map, y: Any, shift: Any, rows: Any, tolerance: float, floor: Any = _TINY) -> tuple[Any, Any]:
    """The solutions, and the relative size of the last step, which is inf where the steps did not shrink."""
    y, last, active = y.copy(), np.full(len(rows), np.inf), np.arange(len(rows))
    floor = np.broadcast_to(floor, len(rows))
    for _ in range(10):
        residual, J = jacobian(f, y[:, active], shift[active], rows[active], floor[active])
        step = _solve(J, residual)
        y[:, active] -= step
        size = (np.abs(step) / (np.abs(y[:, active]) + floor[active])).max(axis=0)
        shrinks = size < last[active] / 3
        last[active] = np.where(shrinks | (size < 1e-7), size, np.inf)
        if not len(active := active[shrinks & (size * np.maximum(size, 1e-6) > tolerance)]):
            break
    return y, last


def descend(f: Map, count: int, rows: Any) -> Any:
    """The `count` unknowns at shift 0, with NaN where the branch ends before that."""
    y = _follow(f, count, rows, _START, 0)
    if len(lost := np.flatnonzero(np.isnan(y).any(axis=0))):
        # Powers of the shift may have overflowed, or an unknown may be 0 and have no relative error.
        y[:, lost] = _follow(f, count, rows[lost], _START**0.5, 1e-4)
    return y


def _follow(f: Map, count: int, rows: Any, start: float, negligible: float) -> Any:
    t, ratio = np.full(len(rows), start), np.full(len(rows), 1e-4)
    y, floor = np.full((count, len(rows)), 1e-30, complex), np.full(len(rows), _TINY)
    for _ in range(3 * count + 2):
        y = f(y, t * _RAY, rows)
    slope = np.zeros_like(y)  # of log y in log t
    for attempt in range(_MAX_STEPS):
        if not len(k := np.flatnonzero(t > 0)):
            break
        is_flat = (np.abs(slope[:, k]).max(axis=0) < 0.02) & (ratio[k] <= 0.1) & (t[k] < start / 1e10)
        trial = np.where(is_flat, 0, t[k] * ratio[k])
        guess = y[:, k] * np.where(is_flat, 1, ratio[k] ** slope[:, k])
        if attempt == 0:
            guess = f(f(guess, trial * _RAY, rows), trial * _RAY, rows)
        floor[k] = np.maximum(floor[k], negligible * np.abs(guess).max(axis=0))
        new, size = newton(f, guess, trial * _RAY, rows[k], 1e-15 if is_flat.any() else 1e-5, floor[k])
        change = (np.abs(new - guess) / (np.abs(guess) + floor[k])).max(axis=0)
        good = (size < 1e-2) & ((change < 0.3) | (attempt == 0))
        rate = np.where(np.abs(new) > floor[k] / 10, np.log(new / y[:, k]) / np.log(ratio[k]), 0)
        rate = np.nan_to_num(rate, posinf=0, neginf=0)
        slope[:, k[good]], y[:, k[good]], t[k[good]] = rate[:, good], new[:, good], trial[good]
        slope[:, k[~good & is_flat]] += 0.03
        ratio[k] = np.where(
            good, np.where(change < 0.03, np.maximum(ratio[k] ** 2, 1e-6), ratio[k]), np.sqrt(ratio[k])
        )
        lost = k[(ratio[k] > 0.99) | ((t[k] < 1e-60) & (t[k] > 0))]
        y[:, lost], t[lost] = np.nan, 0
    y[:, t > 0] = np.nan
    return np.where(np.abs(y) < 1e-9 * floor, 0, np.where(np.abs(y.imag) < 1e-9 * floor, y.real, y))


def iterate(f: Map, count: int, rows: Any) -> Any:
    """A short cut for positive definite matrices: the fixed point that attracts and keeps its signs."""
    start, shift = np.full((count, len(rows)), 1e-30), np.zeros(len(rows))
    for _ in range(5):
        start = f(start, shift, rows)
    y, size = newton(f, start, shift, rows, 1e-15)
    J = np.nan_to_num(np.eye(count) - jacobian(f, y, shift, rows)[1], nan=2, posinf=2, neginf=2)
    good = (size < 1e-7) & (y * start > 0).all(axis=0) & (np.abs(np.linalg.eigvals(J)).max(axis=1) < 0.99)
    if not good.all():
        y = y.astype(complex)
        found = descend(f, count, rows[~good])
        # Where the map is nearly the identity, as at p = n with a tiny ridge, rounding moves its fixed point.
        J = jacobian(f, found, shift[~good], rows[~good])[1]
        is_sound = np.abs(np.linalg.eigvals(np.nan_to_num(J, posinf=1, neginf=1))).min(axis=1) > _FLAT
        y[:, ~good] = np.where(is_sound, found, np.nan)
    return y


def sweep(solve: Callable[[Map, int, Any], Any], f: Map, count: int, x: Any) -> Any:
    """Along one real parameter, solve at a few points, and start the others from their neighbours."""
    rows = np.arange(len(x))
    if len(x) < 60 or x.dtype.kind == "c" or x.min() <= 0:
        return solve(f, count, rows)
    order = np.argsort(x)
    few = np.unique(order[np.searchsorted(x[order], np.geomspace(x.min(), x.max(), 14)).clip(0, len(x) - 1)])
    few = few[np.argsort(x[few])]
    known = solve(f, count, few)
    if (
        not np.all(np.abs(known.imag) < 1e-9 * np.abs(known))
        or np.any(np.sign(known.real).std(axis=1))
        or len(np.unique(x[few])) < 4
    ):
        return solve(f, count, rows)
    from scipy.interpolate import CubicSpline

    guess = np.sign(known.real[:, :1]) * np.exp(
        CubicSpline(np.log(x[few]), np.log(np.abs(known)), axis=1)(np.log(x))
    )
    y, size = newton(f, guess, np.zeros(len(x)), rows, 1e-15)
    if len(again := np.flatnonzero(~((size < 1e-7) & (np.abs(y / guess - 1).max(axis=0) < 0.1)))):
        y = y.astype(complex)
        y[:, again] = solve(f, count, again)
    return y


def polished(f: Callable[[Any], Any], y: Any) -> Any:
    """The fixed point with the signs of y, in mpmath, or None. Steps are in the logarithm, and short."""
    h = mp.sqrt(mp.eps)
    for _ in range(60 if all(y) else 0):
        residual = f(y[:, None])[:, 0] / y - 1
        moved = (y * (1 + h * (np.arange(len(y)) == k)) for k in range(len(y)))
        slopes = mp.matrix([list((f(x[:, None])[:, 0] / x - 1 - residual) / h) for x in moved]).T
        step = mp.lu_solve(slopes, mp.matrix(list(residual)))
        size = mp.norm(step, mp.inf)
        y = y * np.array([mp.exp(-x / max(size, 1)) for x in step])
        if size < h:
            return y
    return None
