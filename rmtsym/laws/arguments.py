"""Reading the ratios, eigenvalues and covariances that a user gives for a law."""

from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import parameters, printing
from rmtsym.core.covariances import covariance
from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import read_number
from rmtsym.laws.models import basic
from rmtsym.laws.models.base import Numbers

MAX_EXACT_ATOMS = 12  # More distinct eigenvalues than this stay in float64.


def taken_positive(x: sp.Basic) -> Any:
    return x.xreplace({s: sp.Symbol(s.name, positive=True) for s in x.free_symbols if not s.is_positive})


def _is_negative(x: sp.Expr) -> bool:
    """SymPy's assumptions take a tenth of a millisecond for each new fraction."""
    return bool(x.p < 0 if x.is_Rational else x.is_negative)


def positive(value: Any, name: str) -> sp.Expr:
    """A positive number, or an expression in symbols that are taken to be positive."""
    x = read_number(value, name)
    if _is_negative(x) or x == 0 or (not x.is_Rational and x.is_nonpositive):
        raise RmtsymError(f"{name} = {printing.text(x)}, but {name} must be positive")
    return taken_positive(x)


def _distinct(array: Any, weights: Any, name: str) -> tuple[Any, Any]:
    """The values as floats, in order and without repeats, and their weights."""
    floats = parameters.as_array(array.tolist() if array.dtype == object else array, name)
    shares = np.ones(len(array)) if weights is None else parameters.as_array(weights, "weights")
    if not (np.isfinite(floats).all() and np.isfinite(shares).all() and shares.min() >= 0 and shares.any()):
        raise RmtsymError(f"{name} must be finite, and the weights finite, not negative and not all 0")
    values, back = np.unique(floats[shares > 0], return_inverse=True)
    return values, np.bincount(back, shares[shares > 0])


def read_atoms(values: Any, weights: Any, name: str) -> basic.Discrete:
    array = np.atleast_1d(np.asarray(values, dtype=None if isinstance(values, np.ndarray) else object))
    if array.ndim != 1 or not len(array) or (weights is not None and np.shape(weights) != array.shape):
        given = "" if weights is None else f" and weights has shape {np.shape(weights)}"
        raise RmtsymError(
            f"{name} has shape {array.shape}{given}; pass a list of eigenvalues, with one weight for each"
        )
    if len(array) > MAX_EXACT_ATOMS:
        array, weights = _distinct(array, weights, name)
        if len(array) > MAX_EXACT_ATOMS:
            return basic.Discrete(Numbers(array), Numbers(weights))
    exact = [read_number(x, name) for x in array]
    masses = [sp.S.One] * len(exact) if weights is None else [read_number(w, "weights") for w in weights]
    if any(_is_negative(w) for w in masses) or (total := sp.Add(*masses)) == 0:
        raise RmtsymError(
            f"the weights are {', '.join(map(printing.text, masses))}, but none may be negative, nor all 0"
        )
    merged = {x: sp.Add(*(w for y, w in zip(exact, masses, strict=True) if y == x)) / total for x in exact}
    return basic.Discrete(
        *(sp.Tuple(*column) for column in zip(*(p for p in merged.items() if p[1] != 0), strict=True))
    )


def _covariance(matrix: Any, name: str) -> Any:
    C = parameters.as_array(matrix, name)
    if C.ndim != 2 or C.shape[0] != C.shape[1] or not C.size or not np.isfinite(C).all():
        raise RmtsymError(
            f"{name} has shape {C.shape}, but must be a finite symmetric matrix or a list of eigenvalues; "
            "for data with one sample in each row, pass np.cov(data.T)"
        )
    return covariance(C, name)


def _without_noise(values: Any) -> Any:
    """Eigenvalues that were computed here, with 0 for those that float64 cannot tell from it."""
    noise = max(len(values) * np.finfo(float).eps * values.max(), -2 * values.min())
    return np.where(values <= noise, 0, values)


def read_population(population: Any, weights: Any) -> basic.Discrete:
    """From eigenvalues or a covariance matrix. Symbols are taken to be positive."""
    try:
        array = np.asarray(population)
    except ValueError:
        raise RmtsymError(
            "population has rows of different lengths; pass eigenvalues or a covariance matrix"
        ) from None
    if array.ndim == 2:
        population = _without_noise(np.linalg.eigvalsh(_covariance(array, "population")))
    elif array.dtype.kind == "f" and array.ndim == 1 and array.size and array.min() < 0:
        population = covariance(parameters.finite_array(array, "population"), "population")
    atoms = read_atoms(population, weights, "population")
    if isinstance(atoms.args[0], sp.Tuple):
        if negative := [x for x in atoms.args[0] if _is_negative(x)]:
            raise RmtsymError(
                f"population has the eigenvalue {printing.text(negative[0])}, "
                "but a covariance has no negative one"
            )
        atoms = taken_positive(atoms)
    return atoms


def stacked(covariances: list[Any], p: int) -> Any:
    """Their eigenvalues in a shared basis if they commute, and otherwise the p by p matrices."""
    if all(C.ndim < 2 for C in covariances):
        return np.array([covariance(C * np.ones(p), "a covariance") for C in covariances])
    stack = np.array([_covariance(C if C.ndim > 1 else C * np.eye(p), "a covariance") for C in covariances])
    basis = np.linalg.eigh(np.tensordot(np.sqrt(np.arange(2, len(stack) + 2)), stack, 1))[1]
    rotated = basis.T @ stack @ basis
    diagonals = np.diagonal(rotated, axis1=1, axis2=2)
    if np.abs(rotated - diagonals[:, None] * np.eye(p)).max() > 1e-13 * np.abs(stack).max():
        return stack
    return np.array([_without_noise(d) for d in diagonals])
