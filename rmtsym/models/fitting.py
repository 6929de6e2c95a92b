"""A Gaussian mixture from labelled data.

With p comparable to n, sample means and covariances differ between classes by noise alone, and a theory
that is fed them predicts success on random labels. So each difference is scaled until its squared norm is
an unbiased estimate of the true one.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from rmtsym.core import parameters
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.interpolate import Array
from rmtsym.models.mixture import Mixture, mixture
from rmtsym.models.samples import read_classes, read_samples

_FEWEST = 4  # samples in a class


def estimate_tau(X: Any) -> float:
    """2 Σ‖xᵢ − x̄‖²/(np): the mean of ‖xᵢ − xⱼ‖²/p, at which a distance kernel is expanded.

    It is a consistent estimate of τ (Liao 2019, Lemma 3.2).

    >>> estimate_tau([[0, 0], [2, 2]])
    2.0
    """
    return float(2 * read_samples(X, "X").var(axis=0).mean())


def _shrunk(estimates: Array, noise: Array, weights: Array) -> Any:
    """Estimates drawn towards their average. `noise` is the mean squared norm of each one's error."""
    centre = np.tensordot(weights, estimates, 1)
    spread = weights @ ((estimates - centre) ** 2).reshape(len(weights), -1).sum(axis=1)
    return centre + _share(spread, float(weights * (1 - weights) @ noise)) * (estimates - centre)


def _share(observed: float, noise: float) -> float:
    return float(np.sqrt(1 - noise / observed)) if observed > noise else 0.0


def _covariances(parts: list[Array], weights: Array) -> list[Array]:
    """The traces, the shapes and the average shape are shrunk apart, since their noise differs."""
    p = parts[0].shape[1]
    identity, sizes = np.eye(p), np.array([len(x) for x in parts])
    sample = np.array([x.T @ x / (len(x) - 1) for x in parts])
    norms = [np.vecdot(x, x) for x in parts]
    traces = np.trace(sample, axis1=1, axis2=2)
    trace_noise = np.array([q.var(ddof=1) for q in norms]) * sizes / (sizes - 1) ** 2
    # The U-statistic for tr C² (Chen, Zhang and Zhong 2010), in the form of Himeno and Yamada (2014).
    squares, fourth = (sample**2).sum(axis=(1, 2)), np.array([q @ q for q in norms]) / (sizes - 1)
    unbiased = (sizes - 1) * (sizes - 2) * squares + traces**2 - sizes * fourth
    unbiased *= (sizes - 1) / (sizes * (sizes - 2) * (sizes - 3))
    noise = np.maximum(squares - unbiased - trace_noise / p, 0)
    shapes = _shrunk(sample - traces[:, None, None] / p * identity, noise, weights)
    average = np.tensordot(weights, shapes, 1)
    shapes -= (1 - _share((average**2).sum(), float(weights**2 @ noise))) * average
    return list(shapes + _shrunk(traces, trace_noise, weights)[:, None, None] / p * identity)


def _along_difference(covariances: list[Array], parts: list[Array], raw: Array, d: Array) -> list[Array]:
    """Shrinking flattens the spikes of a covariance, and d often lies along them. So dᵀCd is estimated apart.

    `raw` is the difference of the sample means. Its own noise adds a known trace to the form.
    """
    noise, found = sum(C / len(x) for C, x in zip(covariances, parts, strict=True)), []
    u = d / np.linalg.norm(d)
    trust = min(1, float(4 * (d @ d) / (raw @ raw)))  # A d that is mostly noise tells little.
    for C, x in zip(covariances, parts, strict=True):
        variance = ((x @ raw).var(ddof=1) - np.sum(C * noise)) / (d @ d)
        found.append(C + trust**2 * (max(variance, u @ C @ u / 4) - u @ C @ u) * np.outer(u, u))
    return found


def _semidefinite(C: Array) -> Any:
    values, basis = np.linalg.eigh(C)
    return (basis * np.maximum(values, 0)) @ basis.T


def fit_mixture(X: Any, y: Any, shrink: bool = True) -> Mixture:
    """The Gaussian classes that match labelled data, in the order of their sorted labels.

    Differences between classes are scaled down by the share that sampling noise explains. With
    `shrink=False` the means and covariances are those of the sample, which make the classes seem further
    apart than they are unless n is far above p.
    """
    X = read_samples(X, "X")
    parameters.whole_number(X.shape[1], "the number of columns of X", 1, 10_000)
    labels, index = read_classes(y, len(X))
    if (sizes := np.bincount(index)).min() < _FEWEST:
        raise RmtsymError(
            f"class {labels[sizes.argmin()]} has {sizes.min()} samples, and needs {_FEWEST} or more"
        )
    means = np.array([X[index == a].mean(axis=0) for a in range(len(labels))])
    parts, weights = [X[index == a] - mean for a, mean in enumerate(means)], sizes / len(X)
    covariances = _covariances(parts, weights) if shrink else [x.T @ x / (len(x) - 1) for x in parts]
    if shrink:
        raw = means[1] - means[0]
        means = _shrunk(means, np.array([x.var(axis=0, ddof=1).sum() / len(x) for x in parts]), weights)
        if len(labels) == 2 and (d := means[1] - means[0]).any():
            covariances = _along_difference(covariances, parts, raw, d)
        covariances = list(map(_semidefinite, covariances))
    remark = f"The classes are Gaussians fitted to {len(X):,} samples."
    return replace(mixture(means, covariances, sizes), labels=tuple(labels.tolist()), remarks=(remark,))
