"""The limit of an equivalent as ridges go to 0.

Off p = n the value is analytic there. A circle gives it in float64, also for a matrix, and extrapolation to
any number of digits. At p = n it has a branch point, of any order, which only tiny ridges get close to.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core.errors import RmtsymError
from rmtsym.resolvent.equivalents import hypotheses
from rmtsym.resolvent.equivalents.solver import TOLERANCE, Scalars, Solver
from rmtsym.resolvent.equivalents.tree import Leaf, walk
from rmtsym.resolvent.matrices import GaussianMatrix
from rmtsym.resolvent.stacks import largest

_CIRCLE = np.exp(1j * np.pi * (np.arange(14) + 0.5) / 14)
_POWERS = np.arange(-7, 21)  # of the Laurent series. The negative and the last few show its noise.


def _least_scale(solver: Solver, point: Scalars, small: set[sp.Symbol]) -> float:
    """Roughly, how small the spectrum of an inverted matrix can be, other than 0.

    A circle that went round a cluster of tiny eigenvalues would take them for zeros.
    """
    sizes, scale = hypotheses.dimensions(solver.shown.expr), 1.0
    for tree in hypotheses.inverses(solver.shown.expr):
        factors = [abs(float(x)) for x in tree.source.atoms(sp.Rational)]
        for x in tree.source.atoms(sp.Symbol) - small - sizes:
            factors += [abs(point[x][0]) ** 2]
        for leaf in (x.symbol for x in walk(tree) if isinstance(x, Leaf)):
            is_gaussian = isinstance(leaf, GaussianMatrix)
            for part in leaf.covariances if is_gaussian else (leaf,):
                own = part.atoms(sp.MatrixSymbol) & solver.given.keys()
                factors += [solver.matrices.least(x) ** (0.5 if is_gaussian else 1) for x in own]
        scale = min(scale, math.prod(min(x, 1) for x in factors if x))
    return scale


def by_circle(solver: Solver, point: Scalars, ridges: set[sp.Symbol], circles: dict[Any, Any]) -> Any:
    """On both sides of p = n the value is analytic in a ridge near 0, so Cauchy's formula gives it.

    With it goes whether it stands clear of the rounding on the circle, or else is a limit of 0.
    """
    least = min((abs(point[x][0]) for x in ridges), default=np.inf)
    small = {x for x in ridges if abs(point[x][0]) == least}
    scale = _least_scale(solver, point, small)
    for radius in (r for r in scale * 0.1 * 6.0 ** -np.arange(11) if r > 2 * least):
        key = radius, *(y[0] for x, y in point.items() if x not in small)
        if key not in circles:
            values, error = solver.direct({**point, **dict.fromkeys(small, radius * _CIRCLE)})
            circles[key] = np.tensordot(_CIRCLE ** -_POWERS[:, None], values, 1).real / len(_CIRCLE), error
        series, error = circles[key]
        sizes = largest(series)
        # Rounding can be the same all round the circle, and then only its bound shows it.
        noise = np.max([*sizes[:7], *sizes[-4:], 1e-16 * sizes.max(), *error / 10])
        if noise <= TOLERANCE / 10 * sizes.max():
            series = np.where(np.abs(series) < 10 * noise, 0, series)
            found = np.tensordot((point[min(small, key=str)][0] / radius) ** np.arange(21), series[7:], 1)
            if noise <= 100 * TOLERANCE * next(filter(None, largest(series[7:])), np.inf):
                return found, bool(noise <= TOLERANCE * np.abs(found).max() or not (least or found.any()))
    return None


def by_tiny_ridges(solver: Solver, point: Scalars, zeros: set[sp.Symbol]) -> Any:
    """Where the circle fails: two tiny ridges in mpmath, which must agree or fall to 0.

    At p = n the value moves like the root of the ridge, so then they must be tinier still.
    """
    for ridges in ([1e-15, 1e-18], [1e-24, 1e-27]):
        near = (_least_scale(solver, point, zeros) * np.array([x]) for x in ridges)
        a, b = (solver.extended(point | dict.fromkeys(zeros, ridge)) for ridge in near)
        if a is None or b is None or (size := np.abs(b).max()) > 20 * np.abs(a).max():
            return None
        if np.abs(a - b).max() <= TOLERANCE * size:
            return b
        if size < np.abs(a).max() / 20:
            return np.zeros_like(b)[()]
    return None


def by_extrapolation(
    solver: Solver, point: Mapping[sp.Symbol, Any], zeros: set[sp.Symbol], digits: int
) -> Any:
    """In mpmath, by the polynomial through ridges h, 2h, ... far below the radius of convergence."""
    h = 1e-7 * _least_scale(solver, {x: np.array([float(y)]) for x, y in point.items()}, zeros)
    values, last = [], mp.inf
    for k in range(1, digits + 8):
        values.append(solver.precise({**point, **dict.fromkeys(zeros, k * mp.mpf(h))}))
        found = mp.fsum((-1) ** j * mp.binomial(k, j + 1) * y for j, y in enumerate(values))
        if abs(found - last) <= abs(found) * mp.mpf(10) ** -(digits + 1):
            return found
        if abs(found) + abs(last) <= abs(values[0]) * mp.mpf(10) ** (-2 * digits - 2):
            return mp.zero
        last = found
    raise RmtsymError(
        f"the limit in {', '.join(sorted(x.name for x in zeros))} does not settle to {digits} digits; "
        "call the formula for a float64"
    )
