"""The spectrum of a self-adjoint matrix expression, as a law."""

from contextlib import suppress
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core import parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.steps import Step
from rmtsym.core.subterms import unfolded
from rmtsym.laws.law import Law
from rmtsym.laws.models.base import M, Model, Numbers, Z, rounded, value
from rmtsym.laws.solvers.atomic import Atomic
from rmtsym.laws.solvers.scanned import Scanned
from rmtsym.resolvent.equivalents import continuation, hypotheses, scalar
from rmtsym.resolvent.equivalents.arrays import Matrices
from rmtsym.resolvent.equivalents.derivation import derived
from rmtsym.resolvent.equivalents.inputs import bound, without_floats
from rmtsym.resolvent.equivalents.loops import SHIFT
from rmtsym.resolvent.equivalents.simulation import Draws
from rmtsym.resolvent.equivalents.solver import Solver
from rmtsym.resolvent.equivalents.tree import is_self_adjoint, read
from rmtsym.resolvent.matrices import random_matrices
from rmtsym.resolvent.text import read_expression

_SAMPLE = 300  # rows, at least, of the draw that shows the atoms and the scale
_FEW_ATOMS = 30
_POINT = sp.Dummy("z", real=True)


class Expression(Model):
    """Expression(matrix, symbols, values): the values are numbers, or `Numbers` for matrices."""

    picks_factor = True

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set()

    def xreplace(self, rule: Any) -> "Expression":
        return self

    def has(self, *patterns: Any) -> bool:
        return False

    @property
    def operands(self) -> list[Model]:
        return []

    @property
    def scalars(self) -> dict[sp.Symbol, sp.Expr]:
        return {x: y for x, y in zip(*self.args[1:], strict=True) if not x.is_Matrix}

    @property
    def matrices(self) -> dict[sp.MatrixSymbol, Any]:
        return {x: y.array for x, y in zip(*self.args[1:], strict=True) if x.is_Matrix}

    @property
    def transform(self) -> sp.Expr:
        matrix = self.args[0]
        return sp.Trace(sp.Inverse(sp.MatAdd(matrix, -_POINT * sp.Identity(matrix.rows)))) / matrix.rows

    @property
    def degree(self) -> float:
        step = self.relation()
        return np.inf if step is None else int(sp.degree(step.before, M))

    def describe(self) -> str:
        return f"the spectrum of {printing.text(self.args[0])}"

    def relation(self) -> Step | None:
        return None if self.matrices else _relation(self)

    def solver(self) -> Scanned | Atomic:
        found = _Resolvent(self)
        if len(np.unique(np.round(found.sample / found.radius, 9))) > _FEW_ATOMS:
            return found
        is_atomic = found.masses.sum() > 1 - 1e-12  # as a projection is
        return Atomic(found.places, found.masses, found.atoms_in_mpmath) if is_atomic else found

    def sample(self, rng: np.random.Generator, size: int, entries: str) -> Any:
        return np.linalg.eigvalsh(self.draw(rng, size, entries))

    def draw(self, rng: np.random.Generator, size: int, entries: str) -> Any:
        """Dimensions are scaled towards the size, with each matrix repeated down a block diagonal."""
        sizes, scalars = hypotheses.dimensions(self.args[0]), self.scalars
        factor: Any = size / float(self.args[0].rows.xreplace(scalars)) if sizes else 1
        factor = max(round(factor), 1) if self.matrices else factor
        values: dict[Any, Any] = {
            x: round(rounded(y) * factor) if x in sizes else rounded(y) for x, y in scalars.items()
        }
        for x, y in self.matrices.items():
            y = np.diag(y) if y.ndim == 1 else y
            values[x] = np.kron(np.eye(factor), y) if x.cols != 1 else np.tile(y, (factor, 1)) / factor**0.5
        return Draws(values, rng, entries)(self.args[0])


@lru_cache(maxsize=16)
def _relation(model: Expression) -> Step | None:
    shown, solver = derived(model.transform), _Resolvent(model)
    body, definitions, equations = shown.parts
    body = unfolded(body, definitions)
    z, put = 3 * solver.radius, {**model.scalars, _POINT: Z}
    with np.errstate(all="ignore"):
        found = solver.solver.solved(solver.scalars | {_POINT: np.array([z])})
    at = {shown.names[x]: float(y[0]) for x, y in found.items() if x in shown.names}
    at |= {Z: z, M: float(solver.solver.value(found)[0])}
    zero = scalar.own_polynomial(
        scalar.Scalar(body.xreplace(put), (), tuple((x, y.xreplace(put)) for x, y in equations)), M, at
    )
    return (
        None
        if zero is None
        else Step("eliminate the unknowns of the resolvent's equivalent", zero.as_expr(), sp.S.Zero)
    )


class _Resolvent(Scanned):
    is_additive = True  # through `_offset`

    def __init__(self, model: Expression) -> None:
        self.model, self.shown = model, derived(model.transform)
        _, matrices, sizes = bound(model.args[0], {}, model.scalars | model.matrices)
        self.solver = Solver(self.shown, matrices, sizes)
        self.scalars = {x: np.array([rounded(y)]) for x, y in model.scalars.items()}
        self.solver.require_valid(self.scalars)
        self.equations = {x: rhs for equations, _ in self.solver.loops for x, rhs in equations.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        return _Resolvent, (self.model,)

    @cached_property
    def sample(self) -> Any:
        """In the exact proportions, unless that takes a large matrix."""
        return self.model.sample(np.random.default_rng(0), self._exact_size or _SAMPLE, "gaussian")

    @cached_property
    def _exact_size(self) -> int | None:
        scalars, matrix = self.model.scalars, self.model.args[0]
        sizes = [size.xreplace(scalars) for x in random_matrices(matrix) for size in x.shape]
        rows = int(matrix.rows.xreplace(scalars))
        least = rows if self.model.matrices else int(rows / sp.gcd(sizes))
        return least * -(-_SAMPLE // least) if self.model.matrices or least < 7 * _SAMPLE else None

    @cached_property
    def radius(self) -> float:
        return 1.5 * float(np.abs(self.sample).max()) or 1.0

    @property
    def least_share(self) -> float:
        """The equations may cancel at 0, so the scan keeps away if the draw does."""
        shares = np.abs(self.sample) / self.radius
        return float(shares[shares > 1e-13].min(initial=1)) / 100

    def precise_atoms(self) -> list[tuple[Any, Any]]:
        """The multiplicity of an eigenvalue is the same for almost every draw, so one draw shows it."""
        runs = np.split(self.sample, 1 + np.flatnonzero(np.diff(self.sample) > 1e-11 * self.radius))
        if self._exact_size is None and len(runs) < len(self.sample):
            raise RmtsymError("the atoms of this spectrum need its dimensions in a simpler ratio; round them")
        return [
            (
                float(f"{np.round(run.mean() / self.radius, 13) * self.radius:.12g}") + 0.0,
                len(run) / len(self.sample),
            )
            for run in runs
            if len(run) > 1
        ]

    def atoms_in_mpmath(self, prec: int) -> list[tuple[Any, Any]]:
        count = len(self.sample)
        return [(mp.mpf(repr(x)), mp.mpf(round(mass * count)) / count) for x, mass in self.atoms]

    def _at(self, z: Any) -> tuple[Any, Matrices | None]:
        if z.dtype != object:
            return self.scalars | {_POINT: z}, None
        scalars = {x: np.array([value(y)], dtype=object) for x, y in self.model.scalars.items()}
        return scalars | {_POINT: z}, Matrices(self.shown.words, self.solver.given, False, precise=True)

    def _descend(self, z: Any) -> Any:
        # The shift must move z away from the real axis, which in -z it does from below.
        f = partial(self.solver.step, self.equations, self.scalars | {_POINT: z.conj()})
        return continuation.descend(f, len(self.equations), np.arange(len(z))).conj()

    @cached_property
    def _offset(self) -> Any:
        """Added to the unknowns, so that one that is 0 in the middle of a gap has a relative error there."""
        return self._descend(np.array([1j * self.radius])).imag / 73

    def start(self, z: Any) -> Any:
        return self._descend(z) + self._offset

    def residual(self, y: Any, z: Any) -> Any:
        (scalars, matrices), y = self._at(z), y - self._offset
        return y - self.solver.step(self.equations, scalars, y, 0 * z, np.arange(len(z)), matrices)

    def value(self, y: Any, z: Any) -> Any:
        scalars, matrices = self._at(z)
        found = scalars | dict(zip(self.equations, y - self._offset, strict=True)) | {SHIFT: 0 * z}
        for _, ours in self.solver.loops:
            found |= {x: self.solver.evaluation(found, matrices).scalar(rhs) for x, rhs in ours.items()}
        return self.solver.value(found, matrices) + 0 * z


def spectrum(matrix: Any, /, **values: Any) -> Law:
    """The limiting law of the eigenvalues of a self-adjoint expression, with a value for each of its symbols.

    >>> from rmtsym import wigner_matrix
    >>> W = wigner_matrix("W", "p")
    >>> spectrum(W / sp.sqrt(W.rows), p=100).support()
    [(-2.0, 2.0)]
    """
    matrix = read_expression(matrix) if isinstance(matrix, str) else matrix
    if not isinstance(matrix, sp.MatrixExpr) or not random_matrices(matrix):
        raise RmtsymError(
            f"{matrix!r:.80} is not a random matrix expression; for fixed eigenvalues use rs.discrete"
        )
    matrix = without_floats(matrix)
    if not (is_self_adjoint(read(matrix)) or _is_symmetric_by_commuting(matrix, values)):
        raise RmtsymError(
            f"{printing.text(matrix)} is not its own transpose, so its eigenvalues need not be real; "
            "symmetrise it"
        )
    model = _model(matrix, values)
    return _peeled(matrix, model)


def _peeled(matrix: sp.MatrixExpr, model: Expression) -> Law:
    """An outer inverse or shift is left to the law.

    Both roots of an inverse's polynomial fall like -1/z, and a hard edge keeps its digits only at 0.
    """
    if isinstance(matrix, sp.Inverse):
        return _peeled(matrix.arg, model).inverse()
    terms = {x: x.as_coeff_mmul() for x in matrix.args} if matrix.is_MatAdd else {}
    shifts = {x: c for x, (c, rest) in terms.items() if all(y.is_Identity for y in rest.args)}
    if not shifts or sp.Tuple(*shifts.values()).has(sp.Trace):
        return Law(Expression(matrix, *model.args[1:]))
    first, *others = (x for x in terms if x not in shifts)
    inner = _peeled(sp.MatAdd(first, *others) if others else first, model)
    return inner.affine(1, sp.Add(*shifts.values()).xreplace(model.scalars))


def _model(matrix: sp.MatrixExpr, values: dict[str, Any]) -> Expression:
    hypotheses.require_supported(matrix)
    hypotheses.Orders(matrix).require_finite(matrix)
    scalars, matrices, _ = bound(matrix, values, {})
    exact = parameters.as_exact(scalars)
    parameters.remaining_conditions(hypotheses.existence(matrix), exact)
    known = exact | {x: Numbers(y) for x, y in matrices.items()}
    return Expression(matrix, sp.Tuple(*known), sp.Tuple(*known.values()))


def _is_symmetric_by_commuting(matrix: sp.MatrixExpr, values: dict[str, Any]) -> bool:
    """As S (S + I)^-1 is. A rational identity that holds on one random draw holds on almost all."""
    with suppress(RmtsymError):
        if matrix.rows == matrix.cols:
            x = _model(matrix, values).draw(np.random.default_rng(0), _SAMPLE, "gaussian")
            return bool(np.abs(x - x.T).max() < 1e-11 * np.abs(x).max())
    return False
