"""The symbols of an expression, and the numbers and matrices that a user gives for them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import parameters
from rmtsym.core.covariances import asymmetry, covariance
from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing.scalars import exact
from rmtsym.resolvent.equivalents import hypotheses
from rmtsym.resolvent.matrices import GaussianMatrix, SymmetricMatrix, random_matrices


def without_floats(expr: sp.Basic) -> sp.Basic:
    """Each float as the decimal that was typed."""
    return expr.xreplace({x: exact(x, "a number") for x in expr.atoms(sp.Float)})


def symbols_of(expr: sp.Basic) -> tuple[Any, ...]:
    """The scalars, and then the deterministic matrices."""
    matrices = expr.atoms(sp.MatrixSymbol) - random_matrices(expr)
    return (*parameters.ordered(expr.atoms(sp.Symbol)), *parameters.ordered(matrices))


def ridges_of(expr: sp.Basic) -> set[sp.Symbol]:
    """The scalars that weigh a deterministic term of an inverted matrix."""
    terms = (term for tree in hypotheses.inverses(expr) for term in tree.terms if not term.is_random)
    return {x for term in terms for x in term.scalar.atoms(sp.Symbol)} - hypotheses.dimensions(expr)


def bound(
    expr: sp.Basic, values: Mapping[str, Any], fixed: Mapping[Any, Any]
) -> tuple[dict[Any, Any], dict[Any, Any], dict[sp.Expr, int]]:
    """The scalars as they were given, the matrices, and the sizes. The matrices may imply a size."""
    symbols = symbols_of(expr)
    given = {**fixed, **parameters.bind([x for x in symbols if x not in fixed], (), (), values)}
    matrices = {x: read_matrix(x, y) for x, y in given.items() if x.is_Matrix}
    for x in {x for X in expr.atoms(GaussianMatrix) for C in X.covariances for x in C.atoms(sp.MatrixSymbol)}:
        if x in matrices and x.rows == x.cols and len(set(matrices[x].shape)) == 1:
            with suppress(RmtsymError):  # A part of a covariance need not be one; the solver tests the whole.
                matrices[x] = covariance(matrices[x], x.name)
    scalars = {x: y for x, y in given.items() if not x.is_Matrix}
    sizes = sizes_of(matrices, {x: parameters.as_array(y, x.name) for x, y in scalars.items()})
    scalars = {x: y for x, y in sizes.items() if x.is_Symbol} | scalars
    if missing := [x.name for x in symbols if x not in scalars and x not in matrices]:
        raise RmtsymError(f"no value was given for {', '.join(missing)}; pass {missing[0]}=...")
    for size in set(expr.shape if expr.is_Matrix else ()) - sizes.keys():
        sizes[size] = parameters.whole_number(
            int(size.xreplace(parameters.as_exact({x: scalars[x] for x in size.free_symbols}))),
            str(size),
            1,
            10**5,
        )
    return scalars, matrices, sizes


def read_matrix(symbol: sp.MatrixSymbol, value: Any) -> Any:
    """A 2-D array, or the diagonal of a diagonal matrix."""
    x = parameters.finite_array(value, symbol.name)
    if symbol.cols == 1 and x.ndim == 1:
        x = x[:, None]
    if x.ndim not in (1, 2) or (x.ndim == 1 and symbol.rows != symbol.cols):
        raise RmtsymError(
            f"{symbol.name} has shape {x.shape}, but must be a {symbol.rows}×{symbol.cols} matrix"
        )
    if x.ndim == 1 or x.shape[0] != x.shape[1] or symbol.rows != symbol.cols:
        return x
    if isinstance(symbol, SymmetricMatrix) and not np.array_equal(x, x.T):
        if asymmetry(x):
            raise RmtsymError(
                f"{symbol.name} was declared symmetric, but the matrix given is not; "
                "declare it with rs.matrix"
            )
        x = (x + x.T) / 2
    return x.diagonal().copy() if np.count_nonzero(x) == np.count_nonzero(x.diagonal()) else x


def sizes_of(matrices: Mapping[sp.MatrixSymbol, Any], scalars: Mapping[sp.Symbol, Any]) -> dict[sp.Expr, int]:
    """The dimensions that the matrices have, which must agree with any that were given."""
    sizes: dict[sp.Expr, int] = {}
    for symbol, x in matrices.items():
        for size, found in zip(symbol.shape, (x.shape * 2)[:2], strict=True):
            stated = size.xreplace(
                {s: sp.Rational(float(np.ravel(y)[0])) for s, y in scalars.items() if size.has(s)}
            )
            varies = any(np.ptp(np.asarray(y, float)) for s, y in scalars.items() if size.has(s))
            if sizes.setdefault(size, found) != found or varies or (stated.is_number and stated != found):
                other = sizes[size] if sizes[size] != found else "an array" if varies else stated
                raise RmtsymError(
                    f"{symbol.name} has {found} along the dimension {size}, which is {other} elsewhere; "
                    "make them agree"
                )
    return sizes
