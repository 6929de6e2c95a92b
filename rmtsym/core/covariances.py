"""When an array is a covariance, given that its entries may have been rounded.

Each entry may be off by ROUNDING of its own scale, so features in small units are held to the same
standard as those in large ones.
"""

from typing import Any

import numpy as np

from rmtsym.core.errors import RmtsymError

ROUNDING = 1e-5  # six significant digits, or sums in float32
LISTED_ROUNDING = 1e-6  # of the largest in a list of eigenvalues, which has no other scale
_NOISE = 1e-13  # of float64


def asymmetry(A: Any) -> tuple[int, int] | None:
    """The place at which a square matrix differs most from its transpose, if rounding cannot explain it."""
    scale = _roots(np.abs(A).max(axis=1))
    gaps = np.abs(A - A.T) / scale / scale[:, None]
    return divmod(int(gaps.argmax()), len(A)) if gaps.max() > ROUNDING else None


def covariance(C: Any, name: str) -> Any:
    """The covariance that a finite square matrix, or a list of eigenvalues, was before it was rounded.

    A negative eigenvalue shows the size of the rounding, and all those of that size become 0: left as
    they are, the positive ones would raise the rank.

    >>> covariance(np.array([2, 1e-3, 3e-8, -2e-8]), "C").tolist()
    [2.0, 0.001, 0.0, 0.0]
    """
    if C.ndim == 1:
        return _cleared(C, LISTED_ROUNDING * np.abs(C).max(), C, name)
    if np.count_nonzero(C) == np.count_nonzero(C.diagonal()):
        return np.diag(covariance(C.diagonal(), name))
    if place := asymmetry(C):
        raise RmtsymError(
            f"{name} is not symmetric, as a covariance must be: it has {C[place]:.6g} opposite "
            f"{C.T[place]:.6g}; for data with one sample in each row, pass np.cov(data.T)"
        )
    C, sd = (C + C.T) / 2, _roots(np.abs(C.diagonal() if C.diagonal().any() else C.max(axis=1)))
    R = C / sd / sd[:, None]
    if is_above(R, -_NOISE * len(R)):
        return C
    values, U = np.linalg.eigh(R)
    # Independent errors in the entries move an eigenvalue by about the length of the longest row of them.
    tolerance = ROUNDING * np.linalg.norm(R, axis=1).max()
    root = sd[:, None] * U * np.sqrt(_cleared(values, tolerance, C, name))
    return root @ root.T


def is_covariance(C: Any, values: Any = None) -> bool:
    """For stacks of matrices that were computed here, from inputs that `covariance` has cleared."""
    values = np.linalg.eigvalsh(C) if values is None else values
    return bool(max(np.abs(C - C.mT).max(), -values.min()) <= 1e-9 * np.abs(values).max())


def is_above(C: Any, floor: float) -> bool:
    """Whether every eigenvalue is, which a Cholesky factor shows far sooner than the eigenvalues do."""
    try:  # SciPy's factorisation has threads of its own, which then spin beside NumPy's.
        np.linalg.cholesky(C - floor * np.eye(len(C)))
    except np.linalg.LinAlgError:
        return False
    return True


def _roots(sizes: Any) -> Any:
    """The scale of each row. One of nothing but float64 noise, as a constant feature has, is given more."""
    return np.sqrt(np.maximum(sizes, _NOISE / ROUNDING * sizes.max() or 1))


def _cleared(values: Any, tolerance: float, C: Any, name: str) -> Any:
    if values.min() < -tolerance:
        least = (C if C.ndim == 1 else np.linalg.eigvalsh(C)).min()
        raise RmtsymError(
            f"{name} has the eigenvalue {least:.6g}, but a covariance must be positive semidefinite, "
            "with no negative eigenvalue; if rounding is the cause, save it with 6 significant digits or more"
        )
    return np.where(values <= min(-8 * values.min(), tolerance), 0, values)
