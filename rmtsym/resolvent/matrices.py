"""Matrix symbols that know their own law. All are real, and keep what they know in their `args`."""

import numbers
from collections.abc import Iterable
from typing import Any, TypeAlias

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.steps import Condition

Dimension: TypeAlias = int | str | sp.Expr
MAX_POWER = 12  # of a matrix, in an equivalent
_ABSENT = sp.Tuple()


class SymmetricMatrix(sp.MatrixSymbol):  # type: ignore[misc]
    """A deterministic matrix that is its own transpose."""

    def _eval_transpose(self) -> "SymmetricMatrix":
        return self


class WignerMatrix(sp.MatrixSymbol):  # type: ignore[misc]
    """A symmetric matrix with independent entries: N(0, 1) above the diagonal, and N(0, 2) on it."""

    def _eval_transpose(self) -> "WignerMatrix":
        return self


class GaussianMatrix(sp.MatrixSymbol):  # type: ignore[misc]
    """mean + covariance^(1/2) Z column_covariance^(1/2), where Z has independent N(0, 1) entries."""

    def __new__(cls, name: Any, rows: Any, columns: Any, *law: Any) -> "GaussianMatrix":
        parts = [_ABSENT if part is None else sp.sympify(part, strict=True) for part in law]
        parts += [_ABSENT] * (3 - len(parts))
        symbol: GaussianMatrix = sp.Basic.__new__(cls, *sp.MatrixSymbol(name, rows, columns).args, *parts)
        return symbol

    def doit(self, **hints: Any) -> "GaussianMatrix":
        # Tidying the covariance would make a different symbol of the same name.
        return self

    @property
    def covariance(self) -> sp.MatrixExpr | None:
        return None if self.args[3] == _ABSENT else self.args[3]

    @property
    def column_covariance(self) -> sp.MatrixExpr | None:
        return None if self.args[4] == _ABSENT else self.args[4]

    @property
    def covariances(self) -> list[sp.MatrixExpr]:
        """Those of the two that were given."""
        return [x for x in self.args[3:5] if x != _ABSENT]

    @property
    def mean_matrix(self) -> sp.MatrixExpr | None:
        return None if self.args[5] == _ABSENT else self.args[5]


def matrix(name: str, rows: Dimension, columns: Dimension) -> sp.MatrixSymbol:
    """A deterministic real matrix. A dimension is a positive integer, a SymPy expression or a name.

    >>> matrix("A", "p", 3).shape
    (p, 3)
    """
    return sp.MatrixSymbol(_name(name), _dimension(rows, name), _dimension(columns, name))


def vector(name: str, p: Dimension) -> sp.MatrixSymbol:
    """A deterministic real column of length p."""
    return matrix(name, p, 1)


def symmetric_matrix(name: str, p: Dimension) -> SymmetricMatrix:
    """A deterministic real symmetric p×p matrix. Two of them need not commute.

    >>> (symmetric_matrix("A", "p") * symmetric_matrix("B", "p")).T
    B*A
    """
    return SymmetricMatrix(*matrix(name, p, p).args)


def wigner_matrix(name: str, p: Dimension) -> WignerMatrix:
    """A symmetric p×p matrix with independent N(0, 1) entries above the diagonal.

    The spectrum of W/√p tends to the semicircle on [−2, 2].
    """
    return WignerMatrix(*matrix(name, p, p).args)


def gaussian_matrix(
    name: str,
    p: Dimension,
    n: Dimension,
    covariance: sp.MatrixExpr | None = None,
    column_covariance: sp.MatrixExpr | None = None,
    mean: sp.MatrixExpr | None = None,
) -> GaussianMatrix:
    """The p×n matrix mean + covariance^(1/2) Z column_covariance^(1/2), for Z with N(0, 1) entries.

    With `covariance` alone, the columns are independent and N(0, covariance). The covariances are
    deterministic, and taken to be symmetric and non-negative. Matrices of different names are independent.

    >>> gaussian_matrix("X", "p", "n", covariance=2 * symmetric_matrix("C", "p")).covariance
    2*C
    """
    symbol = matrix(name, p, n)
    p, n = symbol.shape
    return GaussianMatrix(
        *symbol.args,
        _deterministic(covariance, f"The covariance of {name}", (p, p)),
        _deterministic(column_covariance, f"The column covariance of {name}", (n, n)),
        _deterministic(mean, f"The mean of {name}", (p, n)),
    )


def random_matrices(expr: sp.Basic) -> set[sp.MatrixSymbol]:
    """The Gaussian and Wigner matrices in an expression."""
    return set(expr.atoms(GaussianMatrix, WignerMatrix))


def _name(name: object) -> str:
    if not isinstance(name, str) or not name.strip():
        raise RmtsymError(f"The name of a matrix must be text, such as 'X', but it is {name!r}.")
    return name


def _dimension(size: object, name: str) -> sp.Expr:
    if isinstance(size, str) and size.isidentifier():
        return sp.Symbol(size, positive=True)
    if isinstance(size, numbers.Integral) and not isinstance(size, bool) and int(size) > 0:
        return sp.Integer(int(size))
    symbolic = isinstance(size, sp.Expr) and size.is_commutative and size.free_symbols
    if symbolic and isinstance(size, sp.Expr) and False not in (size.is_positive, size.is_integer):
        return size
    raise RmtsymError(
        f"{name} cannot have the dimension {size!r}. "
        "Give a positive integer, a name such as 'p', or a SymPy expression such as 2*p."
    )


def _deterministic(part: object, what: str, shape: tuple[sp.Expr, sp.Expr]) -> sp.MatrixExpr | None:
    if part is None:
        return None
    if not isinstance(part, sp.MatrixExpr):
        raise RmtsymError(
            f"{what} must be a matrix expression, but it is of type {type(part).__name__}. Use a symbol such "
            "as rs.symmetric_matrix('C', p), whose value is given later, or a multiple of sp.Identity(p)."
        )
    if any(sp.expand(a - b) != 0 for a, b in zip(part.shape, shape, strict=True)):
        alike = str(part.shape) == str(shape)
        hint = " Their symbols differ in their assumptions: make each with positive=True." if alike else ""
        raise RmtsymError(f"{what} must have the shape {shape}, but {part} has the shape {part.shape}.{hint}")
    if random := sorted(x.name for x in random_matrices(part)):
        raise RmtsymError(
            f"{what} must be deterministic, but it holds {random[0]}, which is random. "
            "Write the product or sum with that matrix in the expression itself."
        )
    return part.doit()


def scalar_conditions(covariances: Iterable[sp.MatrixExpr]) -> tuple[Condition, ...]:
    """That those which are multiples of I are not negative. The others are tested on their arrays."""
    parts = {C: C.as_coeff_mmul() for C in sp.ordered(set(covariances))}
    return tuple(
        Condition(scale >= 0, f"{printing.text(C)} is no covariance")
        for C, (scale, rest) in parts.items()
        if all(x.is_Identity for x in rest.args) and scale.is_nonnegative is None
    )
