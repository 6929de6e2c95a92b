"""The Tracy-Widom laws of the largest eigenvalue, from their Fredholm determinants.

With K(x, y) = Ai(x + y + s) on (0, inf), F_1(s) = det(I - K) and F_2(s) = det(I - K^2). Gauss-Legendre
quadrature turns K into a small symmetric matrix (Bornemann 2010).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rmtsym.core.errors import RmtsymError
from rmtsym.core.result import Result
from rmtsym.laws.population.bracket import increasing_root
from rmtsym.laws.population.spectrum import Array

_NODES = 36
# Left of this, an eigenvalue of K is so near 1 that the expansion at -inf is the more accurate.
_LEFT = -6.75
# Beyond these, both tails underflow.
_LEAST, _MOST = -30.0, 110.0


@dataclass(frozen=True)
class TracyWidom(Result):
    """The law of loc + scale * TW_beta, for real (beta = 1) or complex (beta = 2) matrices.

    Absolute errors are below 1e-14. `sf` keeps 12 digits until it underflows, and the left tail keeps 7.

    >>> print(f"{TracyWidom().cdf(0):.9f} {TracyWidom().isf(0.05):.6f}")
    0.831908066 0.979316
    """

    beta: int = 1
    loc: float = 0.0
    scale: float = 1.0

    def __post_init__(self) -> None:
        if self.beta not in (1, 2):
            raise RmtsymError(f"beta = {self.beta!r} is not 1 or 2. Use 1 for real data, 2 for complex.")
        if not (math.isfinite(self.loc) and 0 < self.scale < math.inf):
            raise RmtsymError(
                f"loc = {self.loc} and scale = {self.scale} are not a centre and a width. "
                "Give finite numbers, with scale > 0."
            )

    def cdf(self, x: ArrayLike) -> Any:
        return self._at(x, lambda log, rate: np.exp(log))

    def sf(self, x: ArrayLike) -> Any:
        """1 - cdf(x), without the cancellation: the p-value of a largest eigenvalue x."""
        return self._at(x, lambda log, rate: 0.0 - np.expm1(log))

    def pdf(self, x: ArrayLike) -> Any:
        return self._at(x, lambda log, rate: np.exp(log) * rate / self.scale)

    def ppf(self, q: ArrayLike) -> Any:
        return self._quantile(q, upper=False)

    def isf(self, q: ArrayLike) -> Any:
        """The x with sf(x) = q: the critical value at level q."""
        return self._quantile(q, upper=True)

    def mean(self) -> float:
        return self.loc + self.scale * _mean_and_variance(self.beta)[0]

    def var(self) -> float:
        return self.scale**2 * _mean_and_variance(self.beta)[1]

    def std(self) -> float:
        return float(self.var() ** 0.5)

    def _at(self, x: ArrayLike, read: Callable[[Array, Array], Array]) -> Any:
        with np.errstate(all="ignore"):
            s = (_real(x) - self.loc) / self.scale
            return read(*_log_cdf(self.beta, s.ravel())).reshape(s.shape)[()]

    def _quantile(self, probabilities: ArrayLike, upper: bool) -> Any:
        q = _real(probabilities)
        if (bad := (q < 0) | (q > 1)).any():
            raise RmtsymError(f"q = {q[bad][0]} is not in [0, 1]. Give a probability, not a percentage.")
        with np.errstate(all="ignore"):
            # log(-log F) is gently curved and accurate in both tails, so solve for that.
            level = np.log(-np.log1p(-q) if upper else -np.log(q)).ravel()
            s, finite = -level, np.isfinite(level)
            level = level[finite]

            def excess_and_slope(s: Array, index: Any) -> tuple[Array, Array]:
                log, rate = _log_cdf(self.beta, s)
                return level[index] - np.log(abs(log)), rate / abs(log)

            left = -np.cbrt(24 / self.beta * np.exp(level)) + 1 / self.beta
            start = np.where(level > -2, left, (-1.5 * level / self.beta) ** (2 / 3) - 2)
            lo, hi, noise = (np.full(level.size, value) for value in (_LEAST, _MOST, 2e-15))
            s[finite] = increasing_root(excess_and_slope, start, lo, hi, noise)
        return (self.loc + self.scale * s.reshape(q.shape))[()]


def _real(x: ArrayLike) -> Array:
    if np.iscomplexobj(x):
        raise RmtsymError(f"{x!r:.80} is complex, and must be real. Take its real part if that is meant.")
    return np.asarray(x, dtype=float)


def _log_cdf(beta: int, s: Array) -> tuple[Array, Array]:
    """log F and its derivative."""
    s = s.clip(_LEAST, _MOST)
    values = np.full((2, s.size), np.nan)
    values[:, s < _LEFT] = _left_tail(beta, -s[s < _LEFT])
    right = (s >= _LEFT).nonzero()[0]
    for i in range(0, right.size, 64):
        values[:, right[i : i + 64]] = _determinant(beta, s[right[i : i + 64]])
    return values[0], values[1]


@cache
def _gauss_legendre() -> tuple[Array, Array]:
    """Nodes and weights on (0, 1)."""
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    return (nodes + 1) / 2, weights / 2


def _determinant(beta: int, s: Array) -> tuple[Array, Array]:
    """sum log(1 - lambda^beta) over the eigenvalues of K, and its derivative by first-order perturbation."""
    from scipy.special import airy

    nodes, weights = _gauss_legendre()
    # Cut the half line where Ai has fallen by exp(-40) on the diagonal, and by exp(-20) or more off it.
    end = np.maximum(s, 0) ** 1.5
    length = np.maximum((end + 30) ** (2 / 3) - s, ((end + 60) ** (2 / 3) - s) / 2)[:, None]
    i, j = np.tril_indices(_NODES)
    ai, ai_prime, _, _ = airy(s[:, None] + length * (nodes[i] + nodes[j]))
    K, K_prime = matrices = np.empty((2, s.size, _NODES, _NODES))
    matrices[..., i, j] = matrices[..., j, i] = length * np.sqrt(weights[i] * weights[j]) * [ai, ai_prime]
    lam, vectors = np.linalg.eigh(K)
    lam_prime = (vectors * (K_prime @ vectors)).sum(axis=1)
    rate = -beta * lam ** (beta - 1) * lam_prime / (1 - lam**beta)
    return np.log1p(-(lam**beta)).sum(axis=1), rate.sum(axis=1)


@cache
def _hastings_mcleod() -> Array:
    """The a_k in q(-r) ~ sqrt(r/2) sum a_k r^(-3k), from Painleve II: q'' = s q + 2 q^3."""
    a = np.zeros(9)
    a[0] = 1
    for k in range(1, a.size):
        a[k] = ((9 * (k - 1) ** 2 - 0.25) * a[k - 1] - np.convolve(np.convolve(a, a), a)[k]) / 2
    return a


def _left_tail(beta: int, r: Array) -> tuple[Array, Array]:
    """log F and its derivative at s = -r, from (log F_2)'' = -q^2 and F_1^2 = F_2 exp(-integral of q).

    The constants of integration are those of Baik, Buckingham and DiFranco (2008).
    """
    a = _hastings_mcleod()
    k = np.arange(a.size)
    powers, n = r[:, None] ** (-3.0 * k), 3 - 3 * k
    b = np.convolve(a, a)[: a.size] / (2 * (n - 1))
    rate = r**2 * (powers @ b)
    constant = math.log(2) / 24 - 0.16542114370045092921  # The second term is zeta'(-1).
    log = constant - b[1] * np.log(r) - r**3 * (powers @ (b / np.where(n, n, np.inf)))
    if beta == 2:
        return log, rate
    integral = math.log(2) / 2 + r * np.sqrt(r / 2) * (powers @ (a / (n - 1.5)))
    return (log - integral) / 2, (rate + np.sqrt(r / 2) * (powers @ a)) / 2


@cache
def _mean_and_variance(beta: int) -> tuple[float, float]:
    """By the trapezoid rule, which converges faster than any power for a smooth density with thin tails."""
    s = np.arange(-11, 16, 0.25)
    with np.errstate(all="ignore"):
        log, rate = _log_cdf(beta, s)
        mass = 0.25 * np.exp(log) * rate
    mean = float(mass @ s)
    return mean, float(mass @ (s - mean) ** 2)
