"""Seeded samplers for statistics of random vectors."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from rmtsym.reference.runner import repeat
from rmtsym.reference.simulation import Array

REPLICATES = 16
_DRAWS = 2**17
_ENTRIES = 2**24  # the most random numbers spent on one sample of long vectors


def pooled(sampler: Callable[[int, np.random.Generator], Array], draws: int, seed: int | list[int]) -> Array:
    """About so many draws, taken as sampler(count, rng) in independent parts."""
    return np.concatenate(repeat(partial(sampler, draws // REPLICATES), REPLICATES, seed))


def _sobol(dimension: int, rng: np.random.Generator) -> Array:
    from scipy.stats import qmc

    return np.asarray(qmc.Sobol(dimension, seed=rng).random(2048).T)


@lru_cache(maxsize=8)
def _logistic(dimension: int, seed: int) -> tuple[Array, Array]:
    """Scrambled Sobol points and their mirror images under a logistic law, with its log density."""
    u = np.stack(repeat(partial(_sobol, dimension), REPLICATES, [seed, dimension]), axis=1)
    u += 2.0**-31  # off the edge of the cube
    u = np.concatenate([u, 1 - u], axis=-1)
    return np.log(u / (1 - u)), np.log(u * (1 - u)).sum(axis=0)


def _weights(logarithms: Array) -> Array:
    w = np.exp(logarithms - logarithms.max())
    return np.asarray(w / w.sum(axis=-1)[:, None])


def inner_products(names: Collection[str], n: float, p: float, seed: int) -> tuple[dict[str, Array], Array]:
    """Weighted draws of xx, xy, zz, zw or ww, a row for each replicate.

    x ~ N(0, I_n/n), y is a unit vector, and z, w ~ N(0, I_p). Turning y and z onto the first axis leaves
    normal and chi-squared variables (Bartlett 1933), so the cost does not grow with n or p.
    """
    needs = {"xx": "ab", "xy": "a", "zz": "c", "zw": "cd", "ww": "de"}
    freedom = {"b": n - 1, "c": p, "e": p - 1}
    used = sorted({k for name in names for k in needs[name]})
    g, proposal = _logistic(len(used), seed)
    v: dict[str, Any] = dict.fromkeys("abcde", 0.0)
    logarithms = -proposal
    for k, x in zip(used, g, strict=True):
        if m := freedom.get(k):
            y = x * math.sqrt(2 / m)
            v[k], logarithms = m * np.exp(y), logarithms + m / 2 * (y - np.expm1(y))
        elif m is None:
            v[k], logarithms = x, logarithms - x * x / 2
    a, b, c, d, e = v.values()
    found = {"xx": (a * a + b) / n, "xy": a / math.sqrt(n), "zz": c, "zw": np.sqrt(c) * d, "ww": d * d + e}
    return {name: found[name] for name in names}, _weights(logarithms)


def sphere_coordinate(p: int, seed: int) -> tuple[Array, Array]:
    """Weighted draws of one coordinate of a uniform point on the sphere of radius sqrt(p) in R^p."""
    (g,), proposal = _logistic(1, seed)
    y = 1.5 * g / math.sqrt(p)
    return math.sqrt(p) * np.tanh(y), _weights((1 - p) * np.log(np.cosh(y)) - proposal)


def orthogonal_fit(t: Array, weights: Array, y: Array, degree: int) -> tuple[Array, Array, Array]:
    """By replicate: coefficients in the sample's orthonormal polynomials and in He_k, and the residual."""
    root = np.sqrt(weights)
    Q, R = np.linalg.qr(root[..., None] * np.polynomial.hermite_e.hermevander(t, degree))
    b = np.einsum("rik,ri->rk", Q, root * y)
    residual = root * y - np.einsum("rik,rk->ri", Q, b)
    signs = np.sign(np.diagonal(R, axis1=1, axis2=2))
    return b * signs, np.linalg.solve(R, b[..., None])[..., 0], (residual**2).sum(axis=1)


def draws_for(length: int) -> int:
    """How many vectors of this length to draw."""
    return min(_DRAWS, max(_ENTRIES // length, 1024))


@dataclass(frozen=True, eq=False)
class Form:
    """x'Ax + a'x for x ~ N(mean, C) and symmetric A, summed over independent copies if x is a scalar."""

    A: Array
    a: Array
    mean: Array
    C: Array
    copies: int = 1

    def cumulant(self, k: int) -> float:
        """By traces of matrix powers (Mathai and Provost 1992, Chapter 3)."""
        A, C, mu = self.A, self.C, self.mean
        if k == 1:
            return self.copies * float(np.sum(A * C) + mu @ A @ mu + self.a @ mu)
        g, B = 2 * A @ mu + self.a, 2 * A @ C
        power = np.linalg.matrix_power(B, k - 2)
        total = np.trace(power @ B @ B) + k * g @ C @ power @ g
        return self.copies * math.factorial(k - 1) * float(total) / 2

    def moment(self, k: int) -> float:
        """From the power series of exp(cumulant generating function)."""
        K = np.polynomial.Polynomial([0, *(self.cumulant(j) / math.factorial(j) for j in range(1, k + 1))])
        return float(sum((K**j).deriv(k)(0) / math.factorial(j) for j in range(1, k + 1)))

    def log_mgf(self, s: float) -> float:
        """By a determinant and a linear solve."""
        A, C, mu = self.A, self.C, self.mean
        g, M = 2 * A @ mu + self.a, np.eye(len(mu)) - 2 * s * A @ C
        shift = s * (mu @ A @ mu + self.a @ mu) + s * s * g @ C @ np.linalg.solve(M, g) / 2
        return self.copies * float(shift - np.linalg.slogdet(M)[1] / 2)

    def sample(self, seed: int) -> Array:
        if self.copies > 64:
            return pooled(self._by_scatter, _DRAWS, seed)
        U, variances, _ = np.linalg.svd(self.C)
        return pooled(
            partial(self._by_entries, U * np.sqrt(variances)), draws_for(len(U) * self.copies), seed
        )

    def _by_scatter(self, draws: int, rng: np.random.Generator) -> Array:
        """A sum of scalar copies depends on them only through their mean and their scatter."""
        m = self.copies
        centre = rng.normal(self.mean[0], math.sqrt(self.C[0, 0] / m), draws)
        scatter = self.C[0, 0] * rng.chisquare(m - 1, draws)
        return np.asarray(self.A[0, 0] * (m * centre**2 + scatter) + self.a[0] * m * centre)

    def _by_entries(self, root: Array, draws: int, rng: np.random.Generator) -> Array:
        x = self.mean + rng.standard_normal((draws * self.copies, len(root))) @ root.T
        return np.asarray(np.sum((x @ self.A + self.a) * x, axis=1).reshape(-1, self.copies).sum(axis=1))


def covariance_errors(n: int, p: int, seed: int) -> Array:
    """Draws of the spectral norm of XX'/n - I, for a p by n matrix X of standard normal entries."""
    draws = min(2**13, max(_ENTRIES // (4 * min(n, p) ** 2), 128))
    return pooled(partial(_covariance_errors, n, p), draws, seed)


def _covariance_errors(n: int, p: int, draws: int, rng: np.random.Generator) -> Array:
    k, m = sorted((n, p))
    L = np.tril(rng.standard_normal((draws, k, k)), -1)  # Bartlett's factor of the Gram matrix
    L[:, range(k), range(k)] = np.sqrt(rng.chisquare(m - np.arange(k), (draws, k)))
    return np.asarray(np.maximum(np.abs(np.linalg.eigvalsh(L @ L.mT) / n - 1).max(axis=1), float(p > n)))


def scalars(law: str, *parameters: float, seed: int | list[int]) -> Array:
    """Draws from the method of NumPy's Generator that has this name."""
    return pooled(partial(_scalars, law, parameters), _DRAWS, seed)


def _scalars(law: str, parameters: tuple[float, ...], draws: int, rng: np.random.Generator) -> Array:
    return np.asarray(getattr(rng, law)(*parameters, draws))


def normal(length: int, draws: int, seed: int) -> Array:
    """Standard normal vectors, as rows."""
    return pooled(partial(_normal, length), draws, seed)


def _normal(length: int, draws: int, rng: np.random.Generator) -> Array:
    return rng.standard_normal((draws, length))
