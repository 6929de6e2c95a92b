"""Sampling Gaussian classes, at their own size or a multiple of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rmtsym.reference.simulation import Array


def full(covariance: Array) -> Array:
    """A covariance is a matrix, or its diagonal."""
    return np.diag(covariance) if covariance.ndim == 1 else covariance


def repeated(covariance: Array, copies: int) -> Any:
    """Copies along the diagonal, which have the same spectrum."""
    return np.tile(covariance, copies) if covariance.ndim == 1 else np.kron(np.eye(copies), covariance)


def times(x: Array, covariance: Array) -> Any:
    return x * covariance if covariance.ndim == 1 else x @ covariance


def root(covariance: Array) -> Any:
    """R with R'R equal to the covariance."""
    if covariance.ndim == 1:
        return np.sqrt(np.maximum(covariance, 0))
    values, basis = np.linalg.eigh(covariance)
    return (basis * np.sqrt(np.maximum(values, 0))).T


@dataclass(frozen=True, eq=False)
class Classes:
    means: Array  # one row for each class
    covariances: tuple[Array, ...]
    sizes: tuple[int, ...]

    @cached_property
    def _roots(self) -> list[Array]:
        return [root(C) for C in self.covariances]

    @property
    def dimension(self) -> int:
        return int(self.means.shape[1])

    def sample(self, rng: np.random.Generator, sizes: Sequence[int] | None = None) -> tuple[Array, Any]:
        """Samples in rows, class by class, and the index of each one's class."""
        sizes = self.sizes if sizes is None else sizes
        parts = zip(self.means, self._roots, sizes, strict=True)
        rows = [mean + times(rng.standard_normal((size, len(mean))), R) for mean, R, size in parts]
        return np.vstack(rows), np.repeat(np.arange(len(sizes)), sizes)

    def spread_means(self, k: int) -> Any:
        """The means in k times the dimension, with the same inner products."""
        return np.tile(self.means, k) / k**0.5

    def repeated(self, k: int) -> "Classes":
        """k times the dimension and the samples, with the same spectra and the same ‖μₐ‖."""
        covariances = tuple(repeated(C, k) for C in self.covariances)
        return Classes(self.spread_means(k), covariances, tuple(k * size for size in self.sizes))

    def enlarged(self, k: int) -> "Classes":
        """The same, with the covariances drawn together so that the classes are as far apart as before.

        That keeps tr(Cₐ − C°)/√p, where C° is the average covariance.
        """
        if k == 1:
            return self
        is_diagonal = all(C.ndim == 1 for C in self.covariances)
        own = self.covariances if is_diagonal else tuple(map(full, self.covariances))
        average = np.average(own, axis=0, weights=self.sizes)
        return replace(self, covariances=tuple(average + (C - average) / k**0.5 for C in own)).repeated(k)
