"""The centring and the scale of a law's largest eigenvalue."""

import numpy as np

from rmtsym.core.errors import RmtsymError
from rmtsym.laws.solvers.base import Solver
from rmtsym.laws.tracy_widom import TracyWidom


def tracy_widom_at_top(solver: Solver, size: int, beta: int) -> TracyWidom:
    """A density that falls as (C/pi) sqrt(E - x) at its top edge E gives the scale (C size)^(-2/3)."""
    if not solver.support or solver.ends[-1] in solver.places:
        raise RmtsymError(
            "the top of this law is an atom, so its largest eigenvalue does not follow Tracy-Widom"
        )
    lo, edge = solver.support[-1]
    x = edge - (edge - lo) * np.array([1e-6, 2e-6, 4e-6])
    C = np.pi * solver.pdf(x) / np.sqrt(edge - x)
    if not abs(C[0] / C[2] - 1) < 0.01:
        raise RmtsymError(
            f"the density does not fall like a square root at {edge:.6g}, so Tracy-Widom does not apply"
        )
    at_edge = C @ [8, -6, 1] / 3  # Richardson's extrapolation
    return TracyWidom(beta, edge, float(at_edge * size) ** (-2 / 3))
