"""Learning methods, trained as a practitioner would train them. Samples are rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy

from rmtsym.reference.mixtures import Classes, times
from rmtsym.reference.simulation import Array

Function = Callable[[Array], Any]
Errors = Callable[[float], tuple[float, float]]  # from a penalty to the bias and the variance
MAX_DIRECTIONS = 512  # of β, in a basis that is fitted whole


def ridge(X: Array, Y: Array | None, penalty: float) -> Any:
    """The minimiser of ‖Y − Xβ‖²/n + penalty·‖β‖², which at penalty 0 is the one of least norm.

    It is linear in Y. Without Y, this is the matrix of that map.
    """
    n, p = X.shape
    gram = (X.T @ X if p <= n else X @ X.T) / n
    size = np.trace(gram)
    if penalty < 1e-9 * size and np.linalg.eigvalsh(gram)[0] < 1e-10 * size:
        # The normal equations would lose too many digits.
        U, s, Vt = np.linalg.svd(X, full_matrices=False)
        gains = np.divide(s, s * s + n * penalty, out=np.zeros_like(s), where=s > 1e-12 * s[0])
        return (Vt.T * gains) @ (U.T if Y is None else U.T @ Y)
    factor = scipy.linalg.cho_factor(gram + penalty * np.eye(len(gram)), check_finite=False)
    solve = partial(scipy.linalg.cho_solve, factor, check_finite=False)
    if p <= n:
        return solve(X.T if Y is None else X.T @ Y) / n
    return (solve(X).T if Y is None else X.T @ solve(Y)) / n


def ridge_errors(
    population: Classes, test: Array, block: Array, noise: float, rng: np.random.Generator
) -> Errors:
    """Of fits to one sample, where β is a unit mix of copies of `block`.

    The fit is linear in y, so the noise is averaged exactly, and so is the mix over a whole basis.
    """
    X, _ = population.sample(rng)
    copies = X.shape[1] // len(block)
    mixes = np.eye(copies) if copies <= MAX_DIRECTIONS else rng.standard_normal((copies, MAX_DIRECTIONS // 4))
    beta = np.kron(mixes / np.linalg.norm(mixes, axis=0), block[:, None])
    clean = X @ beta

    def errors(penalty: float) -> tuple[float, float]:
        fit = ridge(X, None, penalty)
        of_signal, of_noise = (np.vecdot(times(x.T, test), x.T) for x in (fit @ clean - beta, fit))
        return of_signal.mean(), noise * of_noise.sum()

    return errors


def isotropic_ridge_errors(
    n: int, p: int, train: float, test: float, signal: float, noise: float, rng: np.random.Generator
) -> Errors:
    """The same for covariances that are multiples of I, where the fit depends on the spectrum alone.

    Rotations make a Gaussian matrix bidiagonal (Silverstein 1985), so a large one is cheap to draw.
    """
    rank, length = sorted((n, p))
    a2, b2 = rng.chisquare(length - np.arange(rank)), rng.chisquare(np.arange(rank - 1, 0, -1))
    x = scipy.linalg.eigvalsh_tridiagonal(a2 + np.append(0, b2), np.sqrt(a2[:-1] * b2)) * train / n

    def errors(penalty: float) -> tuple[float, float]:
        missed = p - rank + np.sum((penalty / (x + penalty)) ** 2)
        return test * signal * missed / p, test * noise * np.sum(x / (x + penalty) ** 2) / n

    return errors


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
