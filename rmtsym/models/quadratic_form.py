"""The exact law of a quadratic form in a Gaussian vector, by inverting its moment generating function."""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy

from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.interpolate import Array

_NODES = 10  # on each side of the polygon
_SIDES = 1000


class QuadraticForm(NamedTuple):
    """Q = Σ aⱼ‖zⱼ‖² + 2bⱼᵀzⱼ, where zⱼ is a standard normal vector of dimension `counts[j]`."""

    a: Array
    b2: Array  # ‖bⱼ‖²
    counts: Array

    def below(self, x: float) -> float:
        """P(Q < x), with half of any atom at x. A small probability keeps its digits.

        >>> print(round(QuadraticForm(np.ones(1), np.zeros(1), np.array([2])).below(math.log(4)), 12))
        0.5
        """
        deviation = math.sqrt(2 * self.counts @ self.a**2 + 4 * self.b2.sum())
        if not deviation:
            return float(np.heaviside(x, 0.5))
        sign = 1 if x <= self.counts @ self.a else -1
        unit = QuadraticForm(sign * self.a / deviation, self.b2 / deviation**2, self.counts)
        return (sign < 0) + sign * unit._lower_tail(sign * x / deviation)

    def _exponent(self, s: Any, x: float) -> Any:
        """h(s) = log E[exp(s(Q − x))] − log(−s)."""
        step = -2 * np.multiply.outer(s, self.a)
        logs = scipy.special.log1p(step) @ self.counts
        return 2 * s * s * (1 / (1 + step) @ self.b2) - logs / 2 - s * x - np.log(-s)

    def _slope(self, s: Any, x: float) -> Any:
        r = 1 / (1 - 2 * s * self.a)
        return (self.counts * self.a + 2 * s * self.b2 * (1 + r)) @ r - x - 1 / s

    def _reach(self, s: Any) -> float:
        """A distance over which the slope of h changes little, since no term of h″ may cancel another."""
        r = 1 / np.abs(1 - 2 * s * self.a)
        return float((4 * (self.counts * self.a**2 + self.b2 * r) @ r**2 + 4 / abs(s) ** 2) ** -0.5)

    def _lower_tail(self, x: float) -> float:
        """The integral of exp(h)/(2πi) upwards across the negative axis, for Q of variance 1.

        Along a vertical line (Imhof 1961) it cancels, and falls slowly if Q has few terms. So the path is a
        polygon that starts at the saddle point and follows the steepest descent, where h is real.
        """
        end = -math.log(max(-2.000000001 * self.a.min(), 1e-13 * abs(x), 1e-100))  # at a pole, or in rounding
        if self._slope(-np.exp(end), x) >= 0:
            return 0.0  # x is below the support.
        s = -np.exp(scipy.optimize.brentq(lambda u: self._slope(-np.exp(u), x), -9, end))
        top, (u, w) = self._exponent(s, x), scipy.special.roots_sh_legendre(_NODES)
        if top < -800:
            return 0.0
        total, step = 0.0, 1j * self._reach(s)
        for _ in range(_SIDES):
            h = self._exponent(s + step * np.append(u, 1), x) - top
            total, s = total + (step * np.exp(h[:-1]) @ w).imag, s + step
            if np.exp(h[-1].real) * abs(s) < 1e-14 * total:
                return float(np.exp(top) * total / np.pi)
            step = -(3 + 1j * h[-1].imag) / self._slope(s, x)
            step *= min(1, self._reach(s) / abs(step))
        raise RmtsymError("the law of the statistic was lost in rounding; rescale the classes")
