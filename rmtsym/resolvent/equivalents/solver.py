"""The equations of one derivation, solved on the user's matrices in float64 or in mpmath."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core import printing
from rmtsym.core.algebra import Sum
from rmtsym.core.covariances import is_covariance
from rmtsym.core.errors import RmtsymError
from rmtsym.core.transcendental import precision
from rmtsym.resolvent.equivalents import continuation, hypotheses
from rmtsym.resolvent.equivalents.arrays import Evaluation, Matrices
from rmtsym.resolvent.equivalents.inputs import ridges_of
from rmtsym.resolvent.equivalents.loops import SHIFT
from rmtsym.resolvent.equivalents.shown import Shown
from rmtsym.resolvent.equivalents.tree import Inverse, walk
from rmtsym.resolvent.matrices import GaussianMatrix
from rmtsym.resolvent.stacks import Diagonal, largest

TOLERANCE = 1e-9  # relative, of a float64 value
_STRIDE = 1000  # between two ridges on the way down
_NO_SOLUTION = "the equations have no real solution here: an inverted matrix has spectrum at 0"

Scalars = dict[sp.Symbol, Any]
Equations = Mapping[sp.Symbol, Sum]  # the right side for each unknown of a loop


class Solver:
    """One derivation on one set of matrices."""

    def __init__(
        self, shown: Shown, matrices: Mapping[sp.MatrixSymbol, Any], sizes: Mapping[sp.Expr, int]
    ) -> None:
        self.shown, self.given, self.sizes = shown, matrices, dict(sizes)
        self.loops = [
            loop.shifted()
            for loop in shown.system.loops.values()
            if not shown.names.keys().isdisjoint(loop.equations) or not loop.equations
        ]
        self.is_matrix = bool(shown.expr.is_Matrix and shown.expr.shape != (1, 1))
        self.matrices = Matrices(shown.words, matrices, self.is_matrix, precise=False)
        needs = {x for tree in hypotheses.inverses(shown.expr) for x in hypotheses.positivity(tree)}
        self._needs: set[Any] = {x for x in needs if x is None or x.is_Matrix or not x.is_positive}
        self.is_definite = not self._needs  # at all values that the symbols may take
        self._points: dict[Any, Scalars] = {}

    def require_valid(self, scalars: Scalars) -> None:
        """That each covariance is one, and that each of the user's matrices has the inverse that is taken."""
        for X in sorted(self.shown.expr.atoms(GaussianMatrix), key=str):
            for C in (C for C in X.covariances if not self._is_nonnegative(C, scalars)):
                raise RmtsymError(
                    f"{printing.text(C)} is not symmetric or has a negative eigenvalue, "
                    f"but as a covariance of {X.name} it must be symmetric and may have no negative one"
                )
        inverted = (
            x.base for tree in hypotheses.trees(self.shown.expr) for x in walk(tree) if isinstance(x, Inverse)
        )
        for A in {
            x.source for x in inverted if not x.is_random and x.source.atoms(sp.Symbol) <= self.sizes.keys()
        }:
            x = self.evaluation(scalars).matrix(self.shown.system.matrix(A), A.rows)
            if not isinstance(x, Diagonal) and np.linalg.matrix_rank(x[0]) < len(x[0]):
                raise RmtsymError(f"{printing.text(A)} is singular to within rounding, so it has no inverse")

    def _is_nonnegative(self, C: sp.MatrixExpr, scalars: Scalars) -> bool:
        """Along a sweep, at the ends of each scalar's range."""
        ends = sorted({k for y in scalars.values() for k in (y.argmin(), y.argmax())})
        at = self.evaluation({x: y[ends] if len(y) > 1 else y for x, y in scalars.items()})
        terms = self.shown.system.matrix(C)
        if terms.keys() <= {()}:
            return all((at.scalar(c) >= 0).all() for c in terms.values())
        x = at.matrix(terms, C.rows)
        return is_covariance(x.entries[..., None, None] if isinstance(x, Diagonal) else x)

    def evaluation(self, scalars: Scalars, matrices: Matrices | None = None) -> Evaluation:
        return Evaluation(matrices or self.matrices, scalars, self.shown.named, self.sizes)

    def value(self, found: Scalars, matrices: Matrices | None = None) -> Any:
        """Given all the unknowns, with the sweep on the first axis. A matrix comes in float64."""
        return self._value(self.evaluation(found, matrices))

    def _value(self, at: Evaluation) -> Any:
        if not self.is_matrix:
            return at.scalar(self.shown.scalar_value)
        shape, value = self.shown.expr.shape, self.shown.value
        if not value:
            return np.zeros((1, *(self.sizes[x] for x in shape)))
        return at.matrices.restored(at.matrix(value, shape[0]), shape)

    def step(
        self,
        equations: Equations,
        scalars: Scalars,
        y: Any,
        shift: Any,
        rows: Any,
        matrices: Matrices | None = None,
    ) -> Any:
        """The right sides of one loop's equations."""
        values = {x: v[rows] if len(v) > 1 else v for x, v in scalars.items()}
        at = self.evaluation({**values, **dict(zip(equations, y, strict=True)), SHIFT: shift}, matrices)
        return np.array([np.broadcast_to(at.scalar(rhs), y.shape[1:]) for rhs in equations.values()])

    def is_definite_at(self, scalars: Scalars) -> bool:
        """Whether each inverted matrix is a sum of Gram matrices with positive weights."""
        if None in self._needs or any(v.dtype.kind == "c" for v in scalars.values()):
            return False
        weight = self.evaluation(scalars).scalar
        return all((v > 0).all() for x, v in scalars.items() if x.is_positive) and all(
            self._is_nonnegative(x, scalars)
            if x.is_Matrix
            else (weight(self.shown.system.scalar(x)) > 0).all()
            for x in self._needs
        )

    def _through_loops(
        self, known: Scalars, solve: Callable[[Equations, Scalars], Any], matrices: Matrices | None = None
    ) -> Scalars:
        """What is known, with the unknowns of every loop added. Each loop may use those before it."""
        found = dict(known)
        for equations, ours in self.loops:
            if equations:
                found |= dict(zip(equations, solve(equations, found), strict=True))
            found |= {x: self.evaluation(found, matrices).scalar(value) for x, value in ours.items()}
        return found

    def solved(self, scalars: Scalars) -> Scalars:
        """The scalars and all the unknowns, in float64. Real scalars with no real solution give NaN."""
        longest = max(scalars.values(), key=len, default=np.zeros(1))
        along = longest if sum(len(v) > 1 for v in scalars.values()) <= 1 else np.zeros(len(longest))
        method = continuation.iterate if self.is_definite_at(scalars) else continuation.descend
        is_real = all(v.dtype.kind != "c" for v in scalars.values())

        def solve(equations: Equations, found: Scalars) -> Any:
            y = continuation.sweep(method, partial(self.step, equations, found), len(equations), along)
            return np.where(np.abs(y.imag) <= 1e-8 * np.abs(y), y.real, np.nan) if is_real else y

        return self._through_loops({**scalars, SHIFT: np.zeros(1)}, solve)

    def direct(self, scalars: Scalars) -> tuple[Any, Any]:
        """The values, with the sweep on the first axis, and a bound on the rounding of each."""
        found = self.solved(scalars)
        at, count = self.evaluation(found), max(map(len, scalars.values()), default=1)
        result = self._value(at)
        if self.is_matrix:
            error = at.matrix_rounding(self.shown.value, self.shown.expr.rows)
        else:
            error = at.rounding(self.shown.scalar_value)
        result = np.broadcast_to(result, (count, *result.shape[1:])).copy()
        is_finite = np.isfinite(largest(result))
        for y in found.values():
            is_finite &= np.isfinite(y)
        return result, np.where(is_finite, 2.0**-53 * error, np.nan)

    def is_solvable(self, point: Scalars) -> bool:
        return all(np.isfinite(y).all() for y in self._solved_once(point).values())

    def _solved_once(self, point: Scalars) -> Scalars:
        """For a single point. A failure is slow, and each higher precision would meet it again."""
        if (key := tuple((x, y[0]) for x, y in point.items())) not in self._points:
            self._points[key] = self.solved(point)
        return self._points[key]

    def extended(self, point: Scalars) -> Any:
        """In mpmath, taking the float64 eigenvalues as exact: they are those of a nearby matrix."""
        if (matrices := self.matrices.in_mpmath()) is None:
            return None
        last = None
        for digits in (35, 50, 100, 200, 400):
            try:
                with precision(digits):
                    found = self.precise({x: mp.mpf(y[0]) for x, y in point.items()}, matrices)
            except (ZeroDivisionError, RmtsymError):
                return None
            if last is not None and np.max(abs(found - last)) < 1e-14 * np.max(abs(found)):
                return np.asarray(found, float)[()]
            last = found
        return np.zeros(np.shape(found))[()] if np.max(abs(found)) < 1e-300 else None

    def precise(self, exact: Mapping[sp.Symbol, Any], matrices: Matrices | None = None) -> Any:
        """At mpmath's working precision, by Newton's method from the float64 solution and its Jacobian."""
        matrices = matrices or Matrices(self.shown.words, self.given, self.is_matrix, precise=True)
        known = {x: np.array([y], dtype=object) for x, y in (*exact.items(), (SHIFT, mp.zero))}
        rows = np.arange(1)

        def solve(equations: Equations, found: Scalars) -> Any:
            y = np.array([rough[x] for x in equations]).reshape(-1, 1)
            _, (J,) = continuation.jacobian(partial(self.step, equations, rough), y, rough[SHIFT], rows)
            inverse, y = np.linalg.inv(J).astype(object), np.frompyfunc(mp.mpf, 1, 1)(y)
            for _ in range(mp.dps):
                change = inverse @ (y - self.step(equations, found, y, found[SHIFT], rows, matrices))
                y = y - change
                if np.all(abs(change) <= 1e3 * mp.eps * abs(y)):
                    break
            return y

        with np.errstate(all="ignore"):
            rough = self._solved_once({x: np.array([float(y)]) for x, y in exact.items()})
            if all(np.isfinite(rough[x]).all() for equations, _ in self.loops for x in equations):
                found = self._through_loops(known, solve, matrices)
            else:
                found = self._followed(exact, matrices)
        value = self.value(found, matrices)[0]
        return value if self.is_matrix else mp.mpf(value)

    def _followed(self, exact: Mapping[sp.Symbol, Any], matrices: Matrices) -> Scalars:
        """Where float64 has no solution to start from: down from larger ridges at which it has."""
        ridges = ridges_of(self.shown.expr) & exact.keys()
        least = min((abs(exact[x]) for x in ridges), default=0)

        def point(k: int, kind: Any) -> Scalars:
            raised = {x: mp.sign(exact[x]) * max(abs(exact[x]), least * _STRIDE**k) for x in ridges}
            return {x: np.array([kind(y)]) for x, y in {**exact, **raised}.items()}

        tries = range(3, 25, 3) if least > 0 and self.is_definite_at(point(0, float)) else ()
        if (top := next((k for k in tries if self.is_solvable(point(k, float))), None)) is None:
            raise RmtsymError(_NO_SOLUTION)
        before, last = (self._solved_once(point(k, float)) for k in (top + 1, top))

        def solve(equations: Equations, found: Scalars) -> Any:
            """Each unknown is guessed to go on as a power of the ridge."""
            step = partial(self.step, equations, found, shift=found[SHIFT], rows=[0], matrices=matrices)
            guess = np.array([mp.mpf(last[x][0]) ** 2 / (before[x][0] or 1) for x in equations])
            if (y := continuation.polished(step, guess)) is None:
                raise RmtsymError(_NO_SOLUTION)
            return y[:, None]

        for k in reversed(range(top)):
            known = {**point(k, mp.mpf), SHIFT: np.array([mp.zero])}
            before, last = last, self._through_loops(known, solve, matrices)
        return last
