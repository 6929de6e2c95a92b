"""Rough solutions of analytic equations, refined to mpmath's working precision."""

from collections.abc import Callable
from typing import Any

import numpy as np
from mpmath import mp

Residual = Callable[[list[list[Any]]], Any]  # a row of residuals for each point


def root(residual: Residual, y: list[Any]) -> list[Any] | None:
    """The root next to y. It is patient, since near an edge Newton's method first gains one bit a step."""
    tolerance, step_of = +mp.eps, _parabola_step if len(y) == 1 else _newton_step
    with mp.extraprec(mp.prec):
        h = mp.cbrt(mp.eps)
        for _ in range(50 + 2 * mp.prec):
            try:
                step = step_of(residual, y, h)
            except ZeroDivisionError:  # a singular Jacobian
                return None
            y = [x - dx for x, dx in zip(y, step, strict=True)]
            if max(map(abs, step)) <= tolerance * max(*map(abs, y), tolerance):
                return y
    return None


def _parabola_step(residual: Residual, y: list[Any], h: Any) -> list[Any]:
    """To the nearer root of the osculating parabola, which a second root close by does not slow."""
    (x,) = y
    h *= abs(x) or 1
    below, f, above = residual([[x - h], [x], [x + h]])[:, 0]
    slope, curvature = (above - below) / (2 * h), (above - 2 * f + below) / (h * h)
    radical = mp.sqrt(slope * slope - 2 * f * curvature)
    return [f and 2 * f / max(slope + radical, slope - radical, key=abs)]


def _newton_step(residual: Residual, y: list[Any], h: Any) -> list[Any]:
    steps = [h * (x or 1) for x in y]
    f, *moved = residual([y, *([*y[:k], y[k] + dx, *y[k + 1 :]] for k, dx in enumerate(steps))])
    # In units of the steps and of each equation, since at a hard edge their sizes lie far apart.
    changes = np.transpose(moved) - f[:, None]
    sizes = np.abs(changes).max(axis=1)
    shares = mp.lu_solve(mp.matrix((changes / sizes[:, None]).tolist()), mp.matrix(list(f / sizes)))
    return [share * dx for share, dx in zip(shares, steps, strict=True)]


def fold(residual: Callable[..., list[Any]], start: list[Any]) -> Any:
    """The z next to start = [*y, z] at which residual(*y, z) vanishes and is singular in y."""
    step = mp.sqrt(mp.eps)

    def equations(*point: Any) -> list[Any]:
        def moved(k: int, side: int) -> Any:
            return mp.matrix(residual(*(x * (1 + side * step * (j == k)) for j, x in enumerate(point))))

        columns = [list((moved(k, 1) - moved(k, -1)) / step) for k in range(len(point) - 1)]
        return [*residual(*point), mp.det(mp.matrix(columns))]

    with mp.extraprec(2 * mp.prec):
        return mp.findroot(equations, start, tol=step**2.4, verify=False)[len(start) - 1]
