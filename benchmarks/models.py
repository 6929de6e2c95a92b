"""Time a predicted curve of 100 points against training at each, and against a plain fixed-point solver.

Training is repeated until the mean has a standard error of 1%. Both rivals are timed at five of the points,
and scaled to 100. Our time includes the derivation, with cold caches, and the decomposition.
"""

import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import linalg, special
from sklearn.linear_model import LogisticRegression
from timing import ms, seconds, table

import rmtsym as rs

N, P, POINTS = 1000, 500, 100
RNG = np.random.default_rng(0)
C = 0.5 ** np.abs(np.subtract.outer(range(P), range(P)))
ROOT, MEAN = np.linalg.cholesky(C).T, np.full(P, 2 / P**0.5) * (-1) ** (np.arange(P) // 3)
X, X_TEST = RNG.normal(size=(2, N, P)) @ ROOT / P**0.5
Y, Y_TEST = (np.tanh(x.sum(axis=1)) + 0.3 * RNG.normal(size=N) for x in (X, X_TEST))
PENALTIES, TIMES = np.geomspace(1e-3, 10, POINTS), np.geomspace(1, 1e4, POINTS)


def solved(Z: Any, y: Any, lam: float) -> Any:
    return linalg.cho_solve(linalg.cho_factor(Z.T @ Z / N + lam * np.eye(Z.shape[1])), Z.T @ y / N)


def train_ridge(lam: float) -> float:
    Z, beta = RNG.normal(size=(N, P)) @ ROOT, RNG.normal(size=P)
    beta /= np.linalg.norm(beta)
    error = solved(Z, Z @ beta + RNG.normal(size=N), lam) - beta
    return float(error @ C @ error)


def train_features(lam: float) -> float:
    W = RNG.normal(size=(P, P))
    return float(np.mean((np.maximum(X_TEST @ W, 0) @ solved(np.maximum(X @ W, 0), Y, lam) - Y_TEST) ** 2))


def train_logistic(lam: float) -> float:
    y = np.resize([-1, 1], N)
    Z = y[:, None] * MEAN + RNG.normal(size=(N, P)) @ ROOT
    (beta,) = LogisticRegression(C=1 / (N * lam), fit_intercept=False, max_iter=1000).fit(Z, y).coef_
    return float(special.ndtr(-beta @ MEAN / np.sqrt(beta @ C @ beta)))


def train_flow(t: float) -> float:
    Z = RNG.normal(size=(N, P)) + MEAN
    x, U = np.linalg.eigh(Z.T @ Z / N)
    decay = np.exp(-0.01 * t * x)
    w = U @ (decay * (U.T @ RNG.normal(size=P)) * (0.1 / P) ** 0.5 + (1 - decay) / x * (U.T @ Z.mean(axis=0)))
    return float(special.ndtr(-w @ MEAN / np.linalg.norm(w)))


def iterated(step: Callable[[Any], Any], x: Any) -> Any:
    while not np.allclose(new := step(x), x, rtol=1e-8, atol=0):
        x = new
    return new


def iterate_ridge(lam: float) -> Any:
    return iterated(lambda d: np.sum(C * np.linalg.inv(C / (1 + d) + lam * np.eye(P))) / N, 1.0)


def iterate_features(K: Any, lam: float) -> Any:
    return iterated(lambda d: np.sum(K * np.linalg.inv(K * P / N / (1 + d) + lam * np.eye(N))) / N, 1.0)


def iterate_logistic(lam: float) -> Any:
    z, w = special.roots_hermitenorm(60)
    w /= w.sum()

    def step(x: Any) -> Any:
        m, sigma, kappa = x
        fitted = r = m + sigma * z
        for _ in range(40):
            s = special.expit(-fitted)
            fitted = fitted - np.clip((fitted - kappa * s - r) / (1 + kappa * s * (1 - s)), -1, 1)
        f = (r - fitted) / kappa
        R = np.linalg.inv(w @ (f * z) / sigma * C + lam * np.eye(P))
        RC, centre = R @ C, -(w @ f) * R @ MEAN
        new = [
            centre @ MEAN,
            np.sqrt(centre @ C @ centre + w @ f**2 * np.sum(RC * RC.T) / N),
            np.trace(RC) / N,
        ]
        return (x + new) / 2

    return iterated(step, np.ones(3))


def training_time(train: Callable[[float], float], points: Any) -> tuple[float, float]:
    """For the whole curve, and the mean number of runs at a point."""
    times, counts = [], []
    for x in points[10::20]:
        start, errors = time.perf_counter(), [train(x) for _ in range(12)]
        counts.append(max(1, math.ceil((np.std(errors, ddof=1) / np.mean(errors) / 0.01) ** 2)))
        times.append((time.perf_counter() - start) / len(errors) * counts[-1])
    return POINTS * float(np.mean(times)), float(np.mean(counts))


def rows() -> Iterator[list[str]]:
    K = rs.activation("relu").kernel_matrix(X)
    cases = {
        "ridge": (
            lambda: rs.ridge(P / N, signal=1, noise=1, covariance=C).risk(lam=PENALTIES),
            train_ridge,
            iterate_ridge,
        ),
        "random features": (
            lambda: rs.random_feature_ridge("relu", X, Y, X_TEST, Y_TEST, P).test_mse(lam=PENALTIES),
            train_features,
            lambda lam: iterate_features(K, lam),
        ),
        "logistic loss": (
            lambda: rs.erm("logistic", MEAN, C, N).test_error(lam=PENALTIES),
            train_logistic,
            iterate_logistic,
        ),
        "gradient flow": (
            lambda: rs.gradient_flow(4, P / N, 0.1, 0.01).test_error(t=TIMES),
            train_flow,
            None,
        ),
    }
    for name, (curve, train, iterate) in cases.items():
        points = PENALTIES if iterate else TIMES
        ours, (trained, runs) = seconds(curve, repeats=5), training_time(train, points)
        row = [
            name,
            ms(ours),
            ms(seconds(curve, cold=False)),
            f"{trained:.0f} s ({runs:.0f} runs)",
            f"{trained / ours:.0f}×",
        ]
        if iterate is None:
            yield [*row, "–", "–"]
        else:
            plain = POINTS * np.mean([seconds(lambda x=x, f=iterate: f(x), 1, False) for x in points[10::20]])
            yield [*row, f"{plain:.0f} s", f"{plain / ours:.0f}×"]


if __name__ == "__main__":
    header = ["Model", "rmtsym", "with warm caches", "Training", "Ratio", "Dense iteration", "Ratio"]
    table(f"A curve of {POINTS} points at n = {N}, p = {P}", header, rows())
