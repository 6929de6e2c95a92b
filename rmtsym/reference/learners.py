"""Learning methods, trained as a practitioner would train them. Samples are rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy

from rmtsym.reference.simulation import Array

Function = Callable[[Array], Any]


def ridge(X: Array, Y: Array, penalty: float) -> Any:
    """The minimiser of ‖Y − Xβ‖²/n + penalty·‖β‖², which at penalty 0 is the one of least norm."""
    n, p = X.shape
    gram = (X.T @ X if p <= n else X @ X.T) / n
    if penalty < 1e-9 * np.trace(gram):  # The normal equations would lose too many digits.
        U, s, Vt = np.linalg.svd(X, full_matrices=False)
        gains = np.divide(s, s * s + n * penalty, out=np.zeros_like(s), where=s > 1e-12 * s[0])
        return (Vt.T * gains) @ (U.T @ Y)
    factor = scipy.linalg.cho_factor(gram + penalty * np.eye(len(gram)), check_finite=False)
    return (
        scipy.linalg.cho_solve(factor, X.T @ Y) if p <= n else X.T @ scipy.linalg.cho_solve(factor, Y)
    ) / n


def distance_kernel(f: Function, X: Array, Y: Array) -> Any:
    """f(‖x − y‖²/p) between rows."""
    squares = np.vecdot(X, X)[:, None] + np.vecdot(Y, Y) - 2 * X @ Y.T
    return np.broadcast_to(f(np.maximum(squares, 0) / X.shape[1]), squares.shape)


def lssvm(K: Array, y: Array, inverse_penalty: float) -> tuple[Array, float]:
    """The weights α and the intercept b of g(x) = k(x)·α + b (Suykens and Vandewalle 1999)."""
    n = len(y)
    u, v = np.linalg.solve(K + n / inverse_penalty * np.eye(n), np.column_stack([y, np.ones(n)])).T
    b = u.sum() / v.sum()
    return u - b * v, float(b)


def minimise_loss(Z: Array, loss: Function, penalty: float, is_smooth: bool) -> Array:
    """The minimiser of mean(loss(Zβ)) + penalty·‖β‖²/2, by Newton's method on values of the loss alone.

    Differences over a width h are the exact derivatives of the loss averaged over that width. A kinked loss
    is approached through narrowing widths.
    """
    beta = np.zeros(Z.shape[1])
    with np.errstate(all="ignore"):
        for h in (1e-4,) if is_smooth else (0.5, 0.1, 0.02, 0.004):
            for _ in range(50):
                step = _newton_step(Z, loss, penalty, beta, h)
                beta = beta + step
                if np.linalg.norm(step) <= max(h / 20, 1e-4) * np.linalg.norm(beta):
                    break
    return beta


def _newton_step(Z: Array, loss: Function, penalty: float, beta: Array, h: float) -> Any:
    n, p = Z.shape

    def slope(t: Array) -> Any:
        return np.nan_to_num((loss(t + h) - loss(t - h)) / (2 * h), nan=-1e100, posinf=1e100, neginf=-1e100)

    t = Z @ beta
    curvature = np.maximum(slope(t + h / 2) - slope(t - h / 2), 0) / h
    rows = Z[curvature > 1e-9] * np.sqrt(curvature[curvature > 1e-9])[:, None]
    hessian = rows.T @ rows / n + (penalty or 1e-7 * np.mean(Z * Z)) * np.eye(p)
    direction = -np.linalg.solve(hessian, Z.T @ slope(t) / n + penalty * beta)
    u = Z @ direction

    def along(s: float) -> float:
        return float(slope(t + s * u) @ u / n + penalty * (beta + s * direction) @ direction)

    if not along(0) < 0:
        return 0 * direction
    return direction * (
        2 if along(2) <= 0 else scipy.optimize.brentq(along, 0, 2, xtol=1e-300, rtol=1e-3, disp=False)
    )
