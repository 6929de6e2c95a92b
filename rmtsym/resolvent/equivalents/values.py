"""A deterministic equivalent at the user's numbers: over a sweep in float64, or to any number of digits."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.run import number
from rmtsym.core.transcendental import precision
from rmtsym.resolvent.equivalents import ridgeless
from rmtsym.resolvent.equivalents.solver import TOLERANCE, Scalars, Solver
from rmtsym.resolvent.stacks import largest


def values_at(solver: Solver, scalars: Scalars, ridges: set[sp.Symbol]) -> Any:
    """`ridges` are the scalars inside inverses, which may be 0 as a limit."""
    count = max(map(len, scalars.values()), default=1)
    table = {x: np.broadcast_to(y, count) for x, y in scalars.items()}
    at_zero = np.any([table[x] == 0 for x in ridges], axis=0) if ridges else np.zeros(count, bool)

    def carefully(k: int, circles: dict[Any, Any]) -> Any:
        return _carefully(solver, {x: y[k : k + 1] for x, y in table.items()}, ridges, circles)

    with np.errstate(all="ignore"):
        if at_zero.all():
            return np.array([carefully(k, {}) for k in range(count)])
        rows = np.flatnonzero(~at_zero)
        values, error = solver.direct({x: y[rows] if len(y) > 1 else y for x, y in scalars.items()})
        good = error <= TOLERANCE * largest(values)
        result = np.empty((count, *values.shape[1:]), values.dtype)
        circles: dict[Any, Any] = {}
        result[rows] = values
        for k in (*rows[~np.broadcast_to(good, rows.shape)], *np.flatnonzero(at_zero)):
            result[k] = carefully(k, circles)
    return result


def _carefully(solver: Solver, point: Scalars, ridges: set[sp.Symbol], circles: dict[Any, Any]) -> Any:
    """One point at which a ridge is 0, or float64 cancels, or the equations have no solution."""
    ridges = ridges | {x for x, y in point.items() if y[0] == 0}
    by_circle, is_accurate = ridgeless.by_circle(solver, point, ridges, circles) or (None, False)
    if is_accurate:
        return by_circle
    place = ", ".join(f"{x.name} = {y[0]:.6g}" for x, y in point.items())
    zeros = {x for x in ridges if point[x][0] == 0}
    for found in (
        ridgeless.by_tiny_ridges(solver, point, zeros) if zeros else solver.extended(point),
        by_circle,
    ):
        if found is not None:
            return found
    if zeros:
        names = ", ".join(sorted(x.name for x in zeros))
        cause = f"has no finite limit as {names} → 0, or is not analytic there; use a positive ridge"
    elif not (ridges and solver.is_definite_at(point)) and not (
        solver.is_solvable(point) and np.isfinite(solver.direct(point)[0]).all()
    ):
        cause = "has no real solution: an inverted matrix has spectrum at or very near 0; use a larger ridge"
    else:
        cause = (
            "cancels too far to be computed on full matrices of this size; "
            "pass diagonal or smaller ones, or use a moderate ridge"
        )
    raise RmtsymError(f"at {place}, {printing.text(solver.shown.expr)} {cause}")


def precise_value(solver: Solver, exact: Mapping[sp.Symbol, sp.Expr], digits: int) -> Any:
    """At rising precision, until two values agree. A scalar of 0 is taken as a limit."""
    if zeros := {x for x, y in exact.items() if y == 0}:
        with precision(3 * digits + 60):
            return ridgeless.by_extrapolation(solver, {x: number(y) for x, y in exact.items()}, zeros, digits)
    last, is_zero = None, True
    for working in (digits + 10, digits + 25, 2 * digits + 60, 2 * digits + 200):
        with precision(working):
            found = solver.precise({x: number(y) for x, y in exact.items()})
            if last is not None and abs(found - last) < abs(found) * mp.mpf(10) ** -(digits + 1):
                return found
        last, is_zero = found, is_zero and not found
    if is_zero:
        return last
    raise RmtsymError(
        "the value does not settle as the precision rises; it may be exactly 0, or on the edge of a spectrum"
    )
