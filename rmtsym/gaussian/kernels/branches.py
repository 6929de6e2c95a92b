"""Which solution of a fixed-point equation is meant, and how it is located."""

from typing import Any

import sympy as sp

from rmtsym.core.roots import Branch, Residual, first_crossing


class Smallest(Branch):
    description = "the smallest positive solution"

    def locate(self, residual: Residual, hints: list[float]) -> list[Any] | None:
        x = first_crossing(lambda x: residual([x])[0], (hints[0] * 1.6**k for k in range(100)))
        return None if x is None else [x]


class LimitFromOne(Branch):
    description = "the solution that iterating the map reaches from 1"
    origin = 1.0

    def locate(self, residual: Residual, hints: list[float]) -> list[Any] | None:
        start = residual([1.0])[0]
        if not start:
            return [sp.S.One]
        x = first_crossing(lambda x: residual([x])[0], (1.5 ** (-k if start > 0 else k) for k in range(70)))
        return [x] if x is not None else [sp.S.Zero] if start > 0 and not residual([0.0])[0] else None


class LimitFromZero(Branch):
    description = "the solution that iterating the map reaches from 0"
    origin = 0.0

    def locate(self, residual: Residual, hints: list[float]) -> list[Any] | None:
        if not hints[0]:  # The map divides by the variance, even where that has cancelled.
            return None
        if not residual([0.0])[0]:
            return [sp.S.Zero] if residual([0.5])[0] else None
        x = first_crossing(lambda x: residual([x])[0], (1 - 0.5**k for k in range(40)))
        return [sp.S.One if x is None else x]

    def obstacle(self, hints: list[float]) -> str:
        """The hint is the variance."""
        if hints[0]:
            return "the correlation map cannot be told from the identity, which fixes every point; see `maps`"
        return (
            "the variance goes to 0 with depth, so there is no fixed variance at which to iterate the "
            "correlation map; raise the weight variance or the bias variance, or use `maps` at some q > 0"
        )


class NextToOne(Branch):
    description = "the first solution above 1, or else the first below"

    def locate(self, residual: Residual, hints: list[float]) -> list[Any] | None:
        found = (
            first_crossing(lambda x: residual([x])[0], (1 + side * (1.3**k - 1) / 5 for k in range(25)))
            for side in (1, -1)
        )
        return next(([x] for x in found if x is not None), None)
