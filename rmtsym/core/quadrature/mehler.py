"""E[f(r1 x) g(r2 y)] = sum_k a_k(r1) b_k(r2) rho^k for standard normal x and y (Mehler 1866), in float64.

Parseval's identity gives what each series leaves out, and with it a bound on the error:
|rho|^n times the geometric mean of the two tails.
"""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.quadrature.panels import first_cuts, sampled
from rmtsym.core.quadrature.profile import Profile

Indices = NDArray[np.intp]

MAX_TERMS = 4096
_BATCH = 32  # terms between two looks at the tails


class Series:
    """Hermite coefficients of f at each scale r1 and of g at each r2, each row scaled to unit norm."""

    def __init__(self, f: Profile, r1: Array, g: Profile, r2: Array, rho: float, tolerance: float) -> None:
        """Enough terms for correlations up to `rho` in size, if that many are allowed."""
        shared = f is g and np.array_equal(r1, r2)
        sides = [(f, r1)] if shared else [(f, r1), (g, r2)]
        needed = math.log(tolerance / 2) / math.log(max(rho, 0.01)) if rho < 1 else math.inf
        terms = int(min(needed + 1, MAX_TERMS))
        ends = first_cuts(sides, 20 / math.sqrt(terms + 40))
        _, x, root_weight, samples, norms, self._unresolved = sampled(sides, ends, tolerance / 4)
        tails, batches, functions = (norms > 0).astype(float), [], _hermite_functions(x, root_weight)
        for n in range(_BATCH, terms + _BATCH, _BATCH):
            batches.append(samples @ np.array(list(islice(functions, _BATCH))).T)
            tails = tails - (batches[-1] ** 2).sum(axis=1)
            if (tails.max() + 4e-15) * rho**n <= tolerance / 2:
                break
        coefficients, tails = np.hstack(batches), np.abs(tails) + 4e-15
        first, second = slice(len(r1)), slice(0 if shared else len(r1), None)
        self.a, self.b = coefficients[first], coefficients[second]
        self.tails, self.norms = (tails[first], tails[second]), (norms[first], norms[second])

    def _powers(self, rho: Array) -> Array:
        powers = np.ones((len(rho), self.a.shape[1]))
        powers[:, 1:] = rho[:, None]
        with np.errstate(under="ignore"):
            np.cumprod(powers, axis=1, out=powers)
        powers[np.abs(powers) < 1e-100] = 0  # Subnormal numbers are slow.
        return powers

    def error(self, i: Indices, j: Indices, rho: Array) -> Array:
        """A bound on the error of the normalised kernel."""
        with np.errstate(under="ignore"):
            truncation = np.sqrt(self.tails[0][i] * self.tails[1][j]) * np.abs(rho) ** self.a.shape[1]
        return np.asarray(truncation + 2 * self._unresolved)

    def at(self, i: Indices, j: Indices, rho: Array) -> Array:
        """The normalised kernel between r1[i] and r2[j]."""
        step = 2**19 // self.a.shape[1]
        parts = (slice(start, start + step) for start in range(0, len(rho), step))
        return np.concatenate(
            [np.einsum("nk,nk,nk->n", self.a[i[s]], self.b[j[s]], self._powers(rho[s])) for s in parts]
        )

    def grid(self, rho: Array) -> Array:
        """The same for all i, j and rho, in that order of axes."""
        # Far from rho = 1 most powers are 0, and their terms can be left out.
        kept = (np.trim_zeros(powers, "b") for powers in self._powers(rho))
        return np.stack([(self.a[:, : len(p)] * p) @ self.b[:, : len(p)].T for p in kept], axis=-1)


def _hermite_functions(x: Array, root_weight: Array) -> Iterator[Array]:
    """P_k(x) times the roots of the Gaussian density and of the quadrature weight."""
    previous, current = np.zeros_like(x), root_weight * np.exp(-x * x / 4) / (2 * np.pi) ** 0.25
    for k in range(MAX_TERMS + _BATCH):
        yield current
        following = x * current
        following -= math.sqrt(k) * previous
        following *= (k + 1) ** -0.5
        previous, current = current, following
