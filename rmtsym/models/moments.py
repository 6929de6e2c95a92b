"""Reading the means, covariances and sizes of classes: arrays, numbers, or expressions in symbols."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import parameters
from rmtsym.core.covariances import asymmetry
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.parsing import read_number
from rmtsym.models.model import P
from rmtsym.resolvent.calculus.words import normal
from rmtsym.resolvent.equivalents.inputs import read_matrix, without_floats
from rmtsym.resolvent.matrices import symmetric_matrix, vector


def read_array(symbol: sp.MatrixSymbol, value: Any, name: str) -> Array:
    """A column for a vector; and for a symmetric matrix, itself or its diagonal."""
    x = parameters.finite_array(value, name)
    is_vector = symbol.cols == 1
    if not x.size or x.shape not in ((x.size,), (x.size, 1) if is_vector else x.shape[:1] * 2):
        kind = "a vector" if is_vector else "a square matrix, its diagonal, or a multiple of the identity"
        raise RmtsymError(f"{name} has shape {x.shape}, but must be {kind}")
    if not is_vector and x.ndim == 2 and asymmetry(x):
        raise RmtsymError(f"{name} is not symmetric, as a covariance must be")
    found: Array = read_matrix(symbol, x.copy() if is_vector else (x + x.T) / 2)
    return found


def listed(values: Any, name: str) -> list[Any]:
    if isinstance(values, sp.MatrixBase):
        values = list(values) if 1 in values.shape else values.tolist()
    if (
        isinstance(values, str | sp.Basic | Mapping | Set)
        or not hasattr(values, "__len__")
        or getattr(values, "ndim", 1) == 0
    ):
        raise RmtsymError(f"{name} must be a list with one entry for each class")
    return list(np.asarray(values) if hasattr(values, "ndim") else values)  # A data frame lists its headers.


def read_sizes(sizes: Any, count: int) -> tuple[Any, ...]:
    found = [None if x is None else read_number(x, "a class size") for x in listed(sizes, "sizes")]
    if len(found) != count:
        raise RmtsymError(f"there are {count} classes but {len(found)} sizes; give one for each class")
    if wrong := [x for x in found if x is not None and x.is_number and not (x.is_integer and x > 0)]:
        raise RmtsymError(
            f"a class size is {float(wrong[0]):g}, but must be a positive whole number of samples"
        )
    return tuple(found)


def term(value: Any, symbol: sp.MatrixSymbol, arrays: dict[sp.MatrixSymbol, Any]) -> sp.MatrixExpr:
    """A mean or a covariance as an expression. An array goes into `arrays`, under the symbol."""
    if isinstance(value, sp.MatrixExpr) and not isinstance(value, sp.MatrixBase):
        if str(value.shape) != str(symbol.shape):
            raise RmtsymError(
                f"{value} has shape {value.shape}, but must have {symbol.shape}; call the dimension p"
            )
        own = without_floats(value).xreplace({value.rows: P})
        if symbol.cols != 1 and normal(own) != normal(own.T):
            raise RmtsymError(f"{value} is not symmetric, as a covariance must be; use rs.symmetric_matrix")
        return own
    if value is not None and (
        isinstance(value, str) or not hasattr(value, "__len__") or getattr(value, "ndim", 1) == 0
    ):
        scalar = read_number(value, symbol.name)
        scalar = scalar.xreplace({x: P for x in scalar.free_symbols if x.name == P.name})
        if symbol.cols == 1 and scalar != 0:
            raise RmtsymError(f"the mean {symbol.name} is the number {scalar}, but must be a vector or 0")
        if scalar.is_negative:
            raise RmtsymError(f"{symbol.name} = {scalar}, but a covariance must be positive semidefinite")
        return sp.ZeroMatrix(P, 1) if symbol.cols == 1 else scalar * sp.Identity(P)
    entries = sp.flatten(value) if isinstance(value, list | tuple | sp.MatrixBase) else ()
    if any(getattr(x, "free_symbols", None) for x in entries):
        return _by_terms(np.array(value, dtype=object), symbol, arrays)
    if value is not None:
        arrays[symbol] = value
    return symbol


def require_one_each(covariances: Any, count: int) -> None:
    """With as many classes as dimensions, one matrix meant for all would pass as a diagonal for each."""
    if getattr(covariances, "shape", ()) == (count, count):
        C = parameters.as_array(covariances, "covariances")
        if np.array_equal(C, C.T) and np.isfinite(C).all() and np.linalg.eigvalsh(C)[0] > 0:
            raise RmtsymError(
                f"covariances is one {count} × {count} matrix C; pass [C] * {count} to share it, or list(C) "
                "if its rows are the classes' diagonals"
            )


def _by_terms(entries: Any, symbol: sp.MatrixSymbol, arrays: dict[sp.MatrixSymbol, Any]) -> sp.MatrixExpr:
    """An array with symbols in it, as a sum of arrays of numbers, each times one term."""
    parts: dict[sp.Expr, Array] = {}
    for index, entry in np.ndenumerate(entries):
        for x in sp.Add.make_args(read_number(entry, symbol.name)):
            number, rest = (
                x.as_independent(*x.free_symbols, as_Add=False) if x.free_symbols else (x, sp.S.One)
            )
            parts.setdefault(rest, np.zeros(entries.shape))[index] += float(number)
    kind, terms = vector if symbol.cols == 1 else symmetric_matrix, []
    for k, (rest, part) in enumerate(((x, y) for x, y in parts.items() if y.any()), start=1):
        name = kind(f"{symbol.name}{k}", P)
        arrays[name] = part
        terms.append(rest.xreplace({x: P for x in rest.free_symbols if x.name == P.name}) * name)
    return sp.MatAdd(*terms).doit(deep=False)
