"""Gradient flows, followed on actual matrices."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

_STARTS = 8  # pairs ±w(0) for each draw of the data


class LinearFlow:
    """dw/du = Xᵀ(1 − Xw)/n on one sample with rows N(μ, I), solved in the eigenbasis of XᵀX/n."""

    def __init__(self, rng: np.random.Generator, n: int, p: int, snr: float, variance: float) -> None:
        X = rng.standard_normal((n, p))
        X[:, 0] += snr**0.5 - X[:, 0].mean()  # An exact mean along μ removes most of the scatter.
        values, vectors = np.linalg.eigh(X.T @ X / n)
        self.data, self.mean = X @ vectors, snr**0.5 * vectors[0]
        is_seen = np.arange(p) >= p - n
        self.values = (values * is_seen)[:, None]
        self.target = np.divide(self.data.mean(axis=0), values, out=np.zeros(p), where=is_seen)[:, None]
        start = rng.standard_normal((p, _STARTS)) * (variance / p) ** 0.5
        self.start = np.hstack([start, -start])

    def derivative(self, order: int) -> Any:
        """Of w, at u = 0."""
        return (-self.values) ** order * (self.start - self.target)

    def at(self, u: float) -> Any:
        moved = self.values > 0 if np.isinf(u) else -np.expm1(-u * self.values)
        return self.start + moved * (self.target - self.start)

    def direction(self, u: float) -> Any:
        """From w = 0, that is the first velocity."""
        return self.at(u) if u or self.start.any() else self.derivative(1)

    def test_error(self, w: Any) -> float:
        from scipy.special import ndtr

        return float(ndtr(-self.mean @ w / np.linalg.norm(w, axis=0)).mean())

    def train_error(self, w: Any) -> float:
        return float(np.mean(self.data @ w < 0))


def error_curve(
    rng: np.random.Generator, n: int, p: int, depth: int, snr: float, variance: float
) -> Callable[[Any], Any]:
    """The test error of the same flow against u, on a sample far too large to hold.

    Rotations that fix the labels, μ and w(0) leave a Gaussian matrix with four diagonals, as in Golub and
    Kahan's reduction. The flow then hardly reaches past the first `depth` columns.
    """
    from scipy.special import exprel, ndtr

    j, X = np.arange(depth), np.zeros((depth + 1, depth + 2))
    X[j + 1, j], X[j, j + 2] = np.sqrt(rng.chisquare([n - 1 - j, p - 2 - j]))
    X[j, j], X[j, j + 1] = rng.standard_normal((2, depth))
    X[0, 0] += (snr * n) ** 0.5
    X = X[:, :depth] / n**0.5
    values, vectors = np.linalg.eigh(X.T @ X)
    start = variance**0.5 * (rng.standard_normal() / p**0.5 * vectors[0] + vectors[1])

    def error(u: Any) -> Any:
        exponents = -np.outer(u, np.maximum(values, 0))
        w = np.exp(exponents) * start + u[:, None] * exprel(exponents) * (X[0] @ vectors)
        return ndtr(-(snr**0.5) * w @ vectors[0] / np.linalg.norm(w, axis=1))

    return error


def residual(weights: Sequence[Any], target: Any) -> Any:
    return target - reduce(lambda below, W: W @ below, weights)


def loss(weights: Sequence[Any], target: Any) -> float:
    return float(np.sum(residual(weights, target) ** 2) / 2)


def descent(weights: Sequence[Any], target: Any) -> list[Any]:
    """Minus the gradient of the loss, by backpropagation."""
    inputs = [np.eye(weights[0].shape[1])]
    for W in weights:
        inputs.append(W @ inputs[-1])
    error, found = target - inputs.pop(), []
    for W, below in zip(reversed(weights), reversed(inputs), strict=True):
        found.append(error @ below.T)
        error = W.T @ error
    return found[::-1]


def _flat(weights: Sequence[Any]) -> Any:
    return np.concatenate([W.ravel() for W in weights])


def _shaped(x: Any, like: Sequence[Any]) -> list[Any]:
    parts = np.split(x, np.cumsum([W.size for W in like])[:-1])
    return [part.reshape(W.shape) for part, W in zip(parts, like, strict=True)]


def deep_flow(weights: Sequence[Any], target: Any, times: Any, budget: int) -> list[list[Any]]:
    """The weights at these times from 0, until the loss is gone or so many gradients are spent."""
    from scipy.integrate import DOP853

    def velocity(_: float, x: Any) -> Any:
        return _flat(descent(_shaped(x, weights), target))

    start, found = _flat(weights), [list(weights)]
    floor = 1e-13 * (np.linalg.norm(start) / len(start) or 1)
    rest = 1e-20 * np.sum(target**2)
    solver = DOP853(velocity, 0, start, times[-1], rtol=1e-12, atol=floor)
    while solver.status == "running" and solver.nfev < budget and loss(found[-1], target) >= rest:
        solver.step()
        if passed := [t for t in times[len(found) :] if t <= solver.t]:
            found += [_shaped(x, weights) for x in solver.dense_output()(passed).T]
    return found


def least_curvature(weights: Sequence[Any], target: Any) -> float:
    """The least eigenvalue of the Hessian, from central differences of the gradient."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    x, step = _flat(weights), 1e-5 * np.abs(target).max() ** 0.5

    def times(v: Any) -> Any:
        ahead, behind = (_flat(descent(_shaped(x + k * v, weights), target)) for k in (step, -step))
        return (behind - ahead) / (2 * step)

    if len(x) <= 400:
        return float(np.linalg.eigvalsh([times(v) for v in np.eye(len(x))])[0])
    hessian = LinearOperator((len(x), len(x)), times, dtype=float)
    return float(eigsh(hessian, 1, which="SA", v0=np.cos(np.arange(len(x))), tol=1e-8)[0][0])
