"""The inverse z = x(u) of u = -1/m~(z), and the other sums over the population."""

from typing import NamedTuple

import numpy as np

from rmtsym.laws.population.spectrum import Array, Spectrum
from rmtsym.laws.population.sums import Panel


class Local(NamedTuple):
    """The map at u = a + ib, with s = b^2, d = a - t, D = 1/|u - t|^2 and q = c w t^2.

    miss = Re x(u) - x,   G = Im x(u)/b = 1 - sum q D,   P = sum q D^2,   Q = sum q d D^2.

    Then dG = 2Q da + P ds, and d(miss) = (G + 2sP) da - Q ds. On the real axis G = x'(u).
    """

    miss: Array
    G: Array
    P: Array
    Q: Array


class InverseMap:
    """x(u) = u (1 + c sum w t/(u - t)), from Silverstein and Bai (1995), equation (1.4).

    For u far below t, a term is nearly -cw, and such terms can cancel the 1. So from the pivot on, where
    they would, write t/(u - t) = u/(u - t) - 1, and collect the constants in an exact g:

        x(u) = u (g + sum (alpha u + beta)/(u - t)),   (alpha, beta) = (0, cwt) below, (cw, 0) from the pivot.
    """

    def __init__(self, population: Spectrum) -> None:
        t, w = population.t, population.w
        cw = population.c * w
        alpha = cw.copy()
        alpha[: population.pivot] = 0
        beta = (cw - alpha) * t
        self.t, self.q, self.g, self.slack = t, cw * t * t, population.pivot_slack, population.slack
        self.mean = float(cw @ t)
        self._panel = Panel(t, np.array([beta, alpha, 2 * alpha * t, beta * t, cw * t, self.q, w]))

    def __call__(self, a: Array, s: Array, x: Array | float = 0.0) -> Local:
        alpha, alpha_2t, beta_t, cwt, beta_d, alpha_d, P, Q = self._panel.add(_rational, a, s)
        G = self.g - beta_t + (a * a + s) * alpha - a * alpha_2t
        miss = (self.g * a - x) + a * (a * alpha_d + beta_d) + s * (a * alpha + cwt)
        return Local(miss, G, P, Q)

    def cauchy(self, a: Array, b: Array) -> Array:
        """sum w/(u - t)."""
        real, imaginary = self._panel.add(_cauchy, a, b * b)
        total: Array = real - 1j * b * imaginary
        return total

    def angle(self, a: Array, s: Array) -> Array:
        """sum w (pi - arg(u - t))."""
        total: Array = self._panel.add(_angle, a, s)[0]
        return total


def _rational(weights: Array, d: Array, s: Array) -> Array:
    sums = np.empty((8, s.size))
    D = d * d
    D += s
    np.divide(1.0, D, out=D)
    d *= D
    weights[1:5].dot(D, out=sums[:4])
    weights[:2].dot(d, out=sums[4:6])
    d *= D
    D *= D
    weights[5].dot(D, out=sums[6])
    weights[5].dot(d, out=sums[7])
    return sums


def _cauchy(weights: Array, d: Array, s: Array) -> Array:
    D = 1 / (d * d + s)
    return np.array([weights[6].dot(d * D), weights[6].dot(D)])


def _angle(weights: Array, d: Array, s: Array) -> Array:
    total: Array = weights[6:].dot(np.arctan2(np.sqrt(s), -d))
    return total
