"""A matrix expression on NumPy arrays, read as it stands and with no rewrite, for the checks.

The last two axes of a value are its rows and columns, also for a scalar. Any before them count draws.
"""

from collections.abc import Callable
from functools import lru_cache, reduce
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from rmtsym.core import printing
from rmtsym.core.covariances import is_covariance
from rmtsym.core.errors import RmtsymError
from rmtsym.reference.isolation import turn
from rmtsym.resolvent.matrices import GaussianMatrix

Array = NDArray[Any]
Values = Callable[[sp.Basic], Any]  # of the parts of an expression, each computed once


class Singular(RmtsymError):
    """An inverse does not exist at the point that was tried."""


def evaluated(x: sp.Basic, value: Values) -> Any:
    """The outermost operation, on the values of its operands."""
    match x:
        case sp.Trace() if len(parts := _factors(x.arg)) == 2 and parts[0].is_Matrix:
            return np.einsum("...ij,...ji->...", *map(value, parts))[..., None, None]
        case sp.Trace():
            return np.trace(value(x.arg), axis1=-2, axis2=-1)[..., None, None]
        case sp.MatMul():
            parts = _factors(x)
            return reduce(np.matmul if parts[0].is_Matrix else np.multiply, map(value, parts))
        case sp.MatPow():
            base = _inverse(x.base, value) if x.exp < 0 else value(x.base)
            return np.linalg.matrix_power(base, abs(int(x.exp)))
        case sp.Transpose() | sp.Adjoint():
            return value(x.arg).mT
        case sp.Determinant():
            return np.linalg.det(value(x.arg))[..., None, None]
        case sp.Add() | sp.Mul():
            return reduce(np.add if x.is_Add else np.multiply, map(value, x.args))
        case sp.Pow():
            return (np.power if x.exp.is_Integer else np.emath.power)(*map(value, x.args))
        case sp.log():
            return np.emath.log(value(x.args[0]))
        case sp.exp() | sp.Abs():
            return (np.exp if x.func is sp.exp else np.abs)(value(x.args[0]))
        case sp.Function():
            with turn():  # SymPy may change mpmath's precision.
                return np.vectorize(lambda *y: float(x.func(*y)))(*map(value, x.args))
    raise RmtsymError(
        f"verify() cannot evaluate {printing.text(x)}. Write it with sums, products and inverses."
    )


@lru_cache(maxsize=1024)
def _factors(x: sp.MatrixExpr) -> tuple[sp.Expr, ...]:
    """A product as two. A vector goes in first; otherwise a power of two is cut off, so that parts repeat."""
    if not isinstance(x, sp.MatMul):
        return (x,)
    scalars, word = ([y for y in x.args if bool(y.is_Matrix) == kind] for kind in (False, True))
    if scalars or len(word) == 1:
        return *scalars, _product(word)
    k = -1 if x.rows == 1 else 1 if x.cols == 1 else 2 ** ((len(word) - 1).bit_length() - 1)
    return _product(word[:k]), _product(word[k:])


def _product(word: list[sp.MatrixExpr]) -> sp.MatrixExpr:
    return sp.MatMul(*word) if word[1:] else word[0]


def _inverse(matrix: sp.MatrixExpr, value: Values) -> Array:
    A = value(matrix)
    try:
        Q = np.linalg.inv(A)
        if np.abs(A).max() * np.abs(Q).max() < 1e11:
            return np.asarray(Q)
    except np.linalg.LinAlgError:
        pass
    raise Singular(f"{printing.text(matrix)} is singular at the point tried. Pass other values.")


def coloured(Z: Array, X: GaussianMatrix, value: Values, root: Values) -> Array:
    """Entries of variance 1, given the covariances and the mean of X."""
    Z = Z if X.covariance is None else root(X.covariance) @ Z
    Z = Z if X.column_covariance is None else Z @ root(X.column_covariance)
    return Z if X.mean_matrix is None else Z + value(X.mean_matrix)


def square_root(covariance: sp.MatrixExpr, value: Values) -> Array:
    C = value(covariance)
    w, U = np.linalg.eigh(C)
    if not is_covariance(C, w):
        raise RmtsymError(
            f"The covariance {printing.text(covariance)} is not symmetric and non-negative at the values "
            "tried. Write it as one rs.symmetric_matrix."
        )
    return np.asarray(U * np.sqrt(w.clip(0))[..., None, :] @ U.mT)
