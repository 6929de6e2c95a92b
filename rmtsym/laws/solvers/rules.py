"""Nested quadrature rules for a density on one panel."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from mpmath import mp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.quadrature.grids import FLOAT_DIGITS
from rmtsym.core.quadrature.nodes import tanh_sinh

_FIRST_LEVEL = 4
_MAX_DECADES = 250  # from a singular end, since every solver starts in float64


class Panel(NamedTuple):
    """An interval, and the powers of the distance that the integrand grows like at its two ends."""

    ends: tuple[Any, Any]
    growth: tuple[float, float]


class Nodes(NamedTuple):
    """They run from the middle to one end, and from the index `middle` on to the other."""

    points: Any
    weights: Any
    middle: int


class Rule(NamedTuple):
    """The nodes that a level adds, with step 2^-level.

    Between two square roots the integrand is periodic in an angle, and the trapezoid rule in that converges
    geometrically. Any other panel takes the tanh-sinh rule.
    """

    panel: Panel
    digits: int
    level: int

    @classmethod
    def first(cls, panel: Panel, digits: int) -> "Rule":
        return cls(panel, digits, _FIRST_LEVEL)

    @property
    def is_first(self) -> bool:
        return self.level == _FIRST_LEVEL

    @property
    def is_periodic(self) -> bool:
        return self.panel.growth == (-0.5, -0.5)

    @property
    def is_slow(self) -> bool:
        return self.level >= math.log2(self.digits) + 1 + self.is_periodic

    def halves(self) -> list["Rule"]:
        (lo, hi), (left, right) = self.panel
        middle = 0.53 * lo + 0.47 * hi
        return [
            self.first(x, self.digits)
            for x in (Panel((lo, middle), (left, 0)), Panel((middle, hi), (0, right)))
        ]

    def _decades(self, side: int) -> float:
        """How close to an end the nodes must go."""
        return (self.digits + 5) / (1 - max(self.panel.growth[side], -0.5))

    @property
    def is_within_reach(self) -> bool:
        limit = max(_MAX_DECADES, 1.1 * self.digits + 6)
        return self.digits <= FLOAT_DIGITS or max(self._decades(0), self._decades(1)) <= limit

    def nodes(self) -> Nodes:
        halves = [list(self._half(side)) for side in (0, 1)]
        if not all(halves):
            raise RmtsymError(
                f"the part of the support at {float(self.panel.ends[0]):.6g} is too narrow for float64 to "
                "integrate over; bring the law's scales closer together"
            )
        kind = float if self.digits <= FLOAT_DIGITS else object
        points, weights = np.array([*halves[0], *halves[1]], dtype=kind).T
        return Nodes(points, weights, len(halves[0]))

    def _half(self, side: int) -> Iterator[tuple[Any, Any]]:
        """Points and weights, for as long as a point can be told from its end.

        If the integrand is bounded there, the nearest such point stands in for those beyond.
        """
        (end, other), is_float = self.panel.ends[:: 1 - 2 * side], self.digits <= FLOAT_DIGITS
        end, length = (float(end), float(other - end)) if is_float else (mp.mpf(end), mp.mpf(other) - end)
        least, library = (1e-15 if is_float else 1e3 * mp.eps) * abs(end / length), math if is_float else mp
        decades = min(self._decades(side), max(_MAX_DECADES, self.digits))
        reach = 2 if self.is_periodic else math.asinh(decades * math.log(10) / math.pi)
        for j in range(not self.is_first, math.ceil(reach * 2**self.level), 2 - self.is_first):
            distance, weight = (_periodic if self.is_periodic else tanh_sinh)(
                library.ldexp(j, -self.level), library
            )
            if distance <= least and (self.panel.growth[side] > 0 or least > 1e-7):
                return
            yield end + length * max(distance, least), abs(length) * (weight if j else weight / 2)


def _periodic(u: Any, library: Any) -> tuple[Any, Any]:
    """As `tanh_sinh`, for 0 <= u < 2."""
    angle = library.pi * (2 - u) / 8
    return library.sin(angle) ** 2, library.pi / 8 * library.sin(2 * angle)
