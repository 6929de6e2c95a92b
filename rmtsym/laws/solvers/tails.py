"""The mass beyond a point near an end of the spectrum, to a relative accuracy.

A solver's CDF has an absolute error, which is all of a small tail. There the density is integrated instead.
"""

from typing import Any

import numpy as np

from rmtsym.core.lowering.interpolate import Array
from rmtsym.laws.solvers.base import Solver

_SMALL = 1e-5


def tail(solver: Solver, x: Array, is_upper: bool) -> Array:
    """The mass above x, or that up to and including x."""
    mass = 1 - solver.cdf(x) if is_upper else solver.cdf(x)
    if not solver.support or not len(rows := np.flatnonzero(mass < _SMALL)):
        return mass
    lo, hi = solver.support[-1 if is_upper else 0]
    if len(rows := rows[(lo < x[rows]) & (x[rows] < hi)]):
        coarse, fine = (_to_edge(solver, x[rows], hi if is_upper else lo, count) for count in (5, 8))
        atoms = ((solver.places > x[rows, None]) == is_upper) @ solver.masses
        # The two rules differ if the edge is of another kind, or the density has a feature on the way.
        mass[rows] = np.where(
            np.abs(fine - coarse) < np.maximum(1e-9 * fine, 1e-17), fine + atoms, mass[rows]
        )
    return mass


def _to_edge(solver: Solver, x: Array, edge: float, count: int) -> Any:
    """By Gauss's rule in the root of the distance, whose product with the density is smooth at any edge."""
    u, w = (y[count:] for y in np.polynomial.legendre.leggauss(2 * count))
    points = edge + (x - edge)[:, None] * u * u
    points[points == edge] = np.nextafter(edge, x[0])
    smooth = solver.pdf(points.ravel()).reshape(points.shape) * np.sqrt(np.abs(points - edge))
    return 2 * np.sqrt(np.abs(x - edge)) * (smooth @ w)
