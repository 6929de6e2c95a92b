"""A deterministic equivalent at the user's numbers: in float64 over a sweep, as a limit, or in mpmath."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core import printing
from rmtsym.core.algebra import Sum
from rmtsym.core.errors import RmtsymError
from rmtsym.core.transcendental import precision
from rmtsym.resolvent.equivalents import continuation, hypotheses
from rmtsym.resolvent.equivalents.arrays import Evaluation, Matrices
from rmtsym.resolvent.equivalents.inputs import ridges_of
from rmtsym.resolvent.equivalents.shown import Shown
from rmtsym.resolvent.equivalents.system import SHIFT
from rmtsym.resolvent.equivalents.tree import Leaf, walk
from rmtsym.resolvent.matrices import GaussianMatrix
from rmtsym.resolvent.stacks import Diagonal

TOLERANCE = 1e-9  # relative, of a float64 value
_CIRCLE = np.exp(1j * np.pi * (np.arange(14) + 0.5) / 14)
_STRIDE = 1000  # between two ridges on the way down
_NO_SOLUTION = "the equations have no real solution here: an inverted matrix has spectrum at 0"

Scalars = dict[sp.Symbol, Any]


class Solver:
    """One derivation on one set of matrices."""

    def __init__(
        self, shown: Shown, matrices: Mapping[sp.MatrixSymbol, Any], sizes: Mapping[sp.Expr, int]
    ) -> None:
        self.shown, self.given, self.sizes = shown, matrices, dict(sizes)
        self.loops = [
            loop.shifted()
            for loop, _ in shown.system.loops.values()
            if not shown.names.keys().isdisjoint(loop.equations) or not loop.equations
        ]
        self.is_matrix = bool(shown.expr.is_Matrix and shown.expr.shape != (1, 1))
        self.matrices = Matrices(shown.words, matrices, self.is_matrix, precise=False)
        self.is_definite = all(map(hypotheses.is_positive_definite, hypotheses.inverses(shown.expr)))
        self._points: dict[Any, Scalars] = {}
        self._require_covariances()

    def _require_covariances(self) -> None:
        for x in self.shown.expr.atoms(GaussianMatrix):
            for C in (x.covariance, x.column_covariance):
                k = next(
                    (
                        2 * k
                        for k, letter in enumerate(self.shown.words.letters)
                        if C is not None and letter.symbol == C
                    ),
                    None,
                )
                if k in self.matrices.given:
                    value = self.matrices[k]
                    spectrum = value.entries if isinstance(value, Diagonal) else np.linalg.eigvalsh(value)
                    if spectrum.min() < -1e-10 * np.abs(spectrum).max():
                        raise RmtsymError(
                            f"{C.name} has the eigenvalue {spectrum.min():.6g}, "
                            f"but as the covariance of {x.name} it may have no negative one"
                        )

    def evaluation(self, scalars: Scalars, matrices: Matrices | None = None) -> Evaluation:
        return Evaluation(matrices or self.matrices, scalars, self.shown.named, self.sizes)

    def step(
        self,
        equations: Mapping[sp.Symbol, Sum],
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

    def _is_definite(self, scalars: Scalars) -> bool:
        return self.is_definite and all(v.dtype.kind != "c" and (v > 0).all() for v in scalars.values())

    def solved(self, scalars: Scalars) -> Scalars:
        """The scalars, with the unknowns of every loop added."""
        longest = max(scalars.values(), key=len, default=np.zeros(1))
        along = longest if sum(len(v) > 1 for v in scalars.values()) <= 1 else np.zeros(len(longest))
        found = {**scalars, SHIFT: np.zeros(1)}
        method = continuation.iterate if self._is_definite(scalars) else continuation.descend
        for equations, ours in self.loops:
            y = (
                continuation.sweep(method, partial(self.step, equations, found), len(equations), along)
                if equations
                else []
            )
            if all(v.dtype.kind != "c" for v in scalars.values()):
                y = np.where(np.abs(np.imag(y)) <= 1e-8 * np.abs(y), np.real(y), np.nan)
            found |= dict(zip(equations, y, strict=True))
            found |= {x: self.evaluation(found).scalar(value) for x, value in ours.items()}
        return found

    def _direct(self, scalars: Scalars) -> tuple[Any, Any]:
        """The values, with the sweep on the first axis, and whether each can be trusted."""
        found = self.solved(scalars)
        at, value, count = (
            self.evaluation(found),
            self.shown.value,
            max(map(len, scalars.values()), default=1),
        )
        if self.is_matrix:
            shape = self.shown.expr.shape
            result = (
                self.matrices.restored(at.matrix(value, shape[0]), shape)
                if value
                else np.zeros((1, *(self.sizes[x] for x in shape)))
            )
        else:
            result = at.scalar(value.get((), Sum({})))
        result = np.broadcast_to(result, (count, *result.shape[1:])).copy()
        good = np.isfinite(result.reshape(count, -1)).all(axis=1)
        for x in (
            *(at.loss(c) * 2.0**-53 < TOLERANCE for c in value.values()),
            *map(np.isfinite, found.values()),
        ):
            good &= x
        return result, good

    def __call__(self, scalars: Scalars, ridges: set[sp.Symbol]) -> Any:
        """`ridges` are the scalars inside inverses, which may be 0 as a limit."""
        count = max(map(len, scalars.values()), default=1)
        table = {x: np.broadcast_to(y, count) for x, y in scalars.items()}
        at_zero = np.any([table[x] == 0 for x in ridges], axis=0) if ridges else np.zeros(count, bool)
        with np.errstate(all="ignore"):
            if at_zero.all():
                parts = [
                    self._carefully({x: y[k : k + 1] for x, y in table.items()}, ridges, {})
                    for k in range(count)
                ]
                return np.array(parts)
            rows = np.flatnonzero(~at_zero)
            values, good = self._direct({x: y[rows] if len(y) > 1 else y for x, y in scalars.items()})
            result = np.empty((count, *values.shape[1:]), values.dtype)
            circles: dict[Any, Any] = {}
            result[rows] = values
            for k in (*rows[~np.broadcast_to(good, rows.shape)], *np.flatnonzero(at_zero)):
                result[k] = self._carefully({x: y[k : k + 1] for x, y in table.items()}, ridges, circles)
        return result

    def _carefully(self, point: Scalars, ridges: set[sp.Symbol], circles: dict[Any, Any]) -> Any:
        """One point at which a ridge is 0, or float64 cancels, or the equations have no solution."""
        ridges = ridges | {x for x, y in point.items() if y[0] == 0}
        by_circle, is_accurate = self._by_circle(point, ridges, circles) or (None, False)
        if is_accurate:
            return by_circle
        place = ", ".join(f"{x.name} = {y[0]:.6g}" for x, y in point.items())
        zeros = {x for x in ridges if point[x][0] == 0}
        for found in (self._nearly_zero(point, zeros) if zeros else self._extended(point), by_circle):
            if found is not None:
                return found
        if zeros:
            names = ", ".join(sorted(x.name for x in zeros))
            cause = f"has no finite limit as {names} → 0, or is not analytic there; use a positive ridge"
        elif not (ridges and self._is_definite(point)) and not (
            self._is_solvable(point) and np.isfinite(self._direct(point)[0]).all()
        ):
            cause = (
                "has no real solution: an inverted matrix has spectrum at or very near 0; use a larger ridge"
            )
        else:
            cause = (
                "cancels too far to be computed as a matrix, or on full matrices of this size; "
                "take a trace of diagonal ones, or use a moderate ridge"
            )
        raise RmtsymError(f"at {place}, {printing.text(self.shown.expr)} {cause}")

    def _is_solvable(self, point: Scalars) -> bool:
        return all(np.isfinite(y).all() for y in self._solved_once(point).values())

    def _solved_once(self, point: Scalars) -> Scalars:
        """For a single point. A failure is slow, and each higher precision would meet it again."""
        if (key := tuple((x, y[0]) for x, y in point.items())) not in self._points:
            self._points[key] = self.solved(point)
        return self._points[key]

    def _nearly_zero(self, point: Scalars, zeros: set[sp.Symbol]) -> float | None:
        """Where the circle fails: two tiny ridges in mpmath, which must agree or fall to 0.

        At p = n the value moves like the root of the ridge, so then they must be tinier still.
        """
        for ridges in ([1e-15, 1e-18], [1e-24, 1e-27]):
            near = (self.least_scale(point, zeros) * np.array([x]) for x in ridges)
            a, b = (self._extended(point | dict.fromkeys(zeros, ridge)) for ridge in near)
            if a is None or b is None or abs(b) > 20 * abs(a):
                return None
            if abs(a - b) <= TOLERANCE * abs(b) or abs(b) < abs(a) / 20:
                return b if abs(b) >= abs(a) / 20 else 0.0
        return None

    def _extended(self, point: Scalars) -> float | None:
        """In mpmath, taking the float64 eigenvalues as exact: they are those of a nearby matrix."""
        if self.is_matrix or (matrices := self.matrices.in_mpmath()) is None:
            return None
        last = None
        for digits in (35, 50, 100, 200):
            try:
                with precision(digits):
                    found = self.precise({x: mp.mpf(y[0]) for x, y in point.items()}, matrices)
            except (ZeroDivisionError, RmtsymError):
                return None
            if last is not None and abs(found - last) <= 1e-14 * abs(found):
                return float(found)
            last = found
        return 0.0 if abs(found) < 1e-150 else None

    def least_scale(self, point: Scalars, small: set[sp.Symbol]) -> float:
        """Roughly, how small the spectrum of an inverted matrix can be, other than 0.

        A circle that went round a cluster of tiny eigenvalues would take them for zeros.
        """
        sizes, scale = hypotheses.dimensions(self.shown.expr), 1.0
        for tree in hypotheses.inverses(self.shown.expr):
            factors = [abs(float(x)) for x in tree.source.atoms(sp.Rational)]
            for x in tree.source.atoms(sp.Symbol) - small - sizes:
                factors += [abs(point[x][0]) ** 2]
            for leaf in (x.symbol for x in walk(tree) if isinstance(x, Leaf)):
                is_gaussian = isinstance(leaf, GaussianMatrix)
                for part in (leaf.covariance, leaf.column_covariance) if is_gaussian else (leaf,):
                    own = part.atoms(sp.MatrixSymbol) & self.given.keys() if part is not None else ()
                    factors += [self.matrices.least(x) ** (0.5 if is_gaussian else 1) for x in own]
            scale = min(scale, math.prod(min(x, 1) for x in factors if x))
        return scale

    def _by_circle(self, point: Scalars, ridges: set[sp.Symbol], circles: dict[Any, Any]) -> Any:
        """On both sides of p = n the value is analytic in a ridge near 0, so Cauchy's formula gives it.

        With it goes whether it stands clear of the rounding on the circle, or else is a limit of 0.
        """
        least = min((abs(point[x][0]) for x in ridges), default=np.inf)
        small = {x for x in ridges if abs(point[x][0]) == least}
        scale = self.least_scale(point, small)
        for radius in (r for r in scale * 0.1 * 6.0 ** -np.arange(11) if r > 2 * least):
            key = radius, *(y[0] for x, y in point.items() if x not in small)
            if key not in circles:
                values = self._direct({**point, **dict.fromkeys(small, radius * _CIRCLE)})[0]
                circles[key] = np.tensordot(_CIRCLE ** -np.arange(-7, 21)[:, None], values, 1).real / len(
                    _CIRCLE
                )
            series = circles[key]
            sizes = np.abs(series.reshape(len(series), -1)).max(axis=1)
            noise = max(sizes[:7].max(), sizes[-4:].max(), 1e-16 * sizes.max())
            if noise <= TOLERANCE / 10 * sizes.max():
                series = np.where(np.abs(series) < 10 * noise, 0, series)
                found = np.tensordot((point[min(small, key=str)][0] / radius) ** np.arange(21), series[7:], 1)
                return found, bool(noise <= TOLERANCE * np.abs(found).max() or not (least or found.any()))
        return None

    def precise(self, exact: Mapping[sp.Symbol, Any], matrices: Matrices | None = None) -> Any:
        """At mpmath's working precision, by Newton's method from the float64 solution and its Jacobian."""
        rough = {x: np.array([float(y)]) for x, y in exact.items()}
        matrices = matrices or Matrices(self.shown.words, self.given, self.is_matrix, precise=True)
        found = {x: np.array([y], dtype=object) for x, y in (*exact.items(), (SHIFT, mp.zero))}
        with np.errstate(all="ignore"):
            rough, rows = self._solved_once(rough), np.arange(1)
            for equations, ours in self.loops:
                y = np.array([rough[x] for x in equations]).reshape(-1, 1)
                if not np.isfinite(y).all():
                    return self._followed(exact, matrices)
                if equations:
                    inverse = np.linalg.inv(
                        continuation.jacobian(partial(self.step, equations, rough), y, rough[SHIFT], rows)[1][
                            0
                        ]
                    )
                    y = np.frompyfunc(mp.mpf, 1, 1)(y)
                    for _ in range(mp.dps):
                        y = y - (
                            change := inverse.astype(object)
                            @ (y - self.step(equations, found, y, found[SHIFT], rows, matrices))
                        )
                        if np.all(abs(change) <= 1e3 * mp.eps * abs(y)):
                            break
                found |= dict(zip(equations, y, strict=True))
                found |= {x: self.evaluation(found, matrices).scalar(value) for x, value in ours.items()}
        return mp.mpf(self.evaluation(found, matrices).scalar(self.shown.value.get((), Sum({})))[0])

    def _followed(self, exact: Mapping[sp.Symbol, Any], matrices: Matrices) -> Any:
        """Where float64 has no solution to start from: down from larger ridges at which it has."""
        ridges = ridges_of(self.shown.expr) & exact.keys()
        least = min((exact[x] for x in ridges), default=0)

        def point(k: int, kind: Any) -> Scalars:
            raised = {x: max(exact[x], least * _STRIDE**k) for x in ridges}
            return {x: np.array([kind(y)]) for x, y in {**exact, **raised}.items()}

        tries = range(3, 25, 3) if least > 0 and self._is_definite(point(0, float)) else ()
        if (top := next((k for k in tries if self._is_solvable(point(k, float))), None)) is None:
            raise RmtsymError(_NO_SOLUTION)
        before, last = (self._solved_once(point(k, float)) for k in (top + 1, top))
        for k in reversed(range(top)):
            found = {**point(k, mp.mpf), SHIFT: np.array([mp.zero])}
            for equations, ours in self.loops:
                step = partial(self.step, equations, found, shift=found[SHIFT], rows=[0], matrices=matrices)
                guess = np.array([mp.mpf(last[x][0]) ** 2 / (before[x][0] or 1) for x in equations])
                if equations and (guess := continuation.polished(step, guess)) is None:
                    raise RmtsymError(_NO_SOLUTION)
                found |= dict(zip(equations, guess[:, None], strict=True))
                found |= {x: self.evaluation(found, matrices).scalar(value) for x, value in ours.items()}
            before, last = last, found
        return mp.mpf(self.evaluation(last, matrices).scalar(self.shown.value.get((), Sum({})))[0])
