"""The derivatives of a function on each side of a point. SymPy's `diff` alone would lose a kink there."""

from collections.abc import Iterator
from typing import NamedTuple

import sympy as sp
from mpmath import mp

from rmtsym.core import evaluate, printing
from rmtsym.core.algebra.convert import tidy
from rmtsym.core.errors import RmtsymError
from rmtsym.core.quadrature.landmarks import switches
from rmtsym.core.steps import Condition, conditions_of
from rmtsym.gaussian.slopes import is_branched, one_sided


def vanishes(x: sp.Expr) -> bool:
    """By algebra, or for a number, to 400 decimal places."""
    return bool(x == 0 or (not x.free_symbols and not evaluate.precisely(x, (), 3, mp.mpf("1e-400"))))


def _sides(f: sp.Expr, t: sp.Symbol, point: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Expressions without branches that equal f just below the point, and just above it."""
    if not is_branched(f, t):
        return f, f
    if (sides := one_sided(f, t, point)) and not any(is_branched(side, t) for side in sides):
        return sides
    raise RmtsymError(
        f"cannot tell whether {printing.text(f)} has a kink at {printing.text(t)} = {printing.text(point)}; "
        "give its parameters values, or pass only the piece that holds there"
    )


class Germ(NamedTuple):
    """A function near a point, as an analytic expression for each side."""

    sides: tuple[sp.Expr, sp.Expr]
    t: sp.Symbol
    point: sp.Expr
    conditions: tuple[Condition, ...]

    @classmethod
    def of(cls, f: sp.Expr, t: sp.Symbol, point: sp.Expr) -> "Germ":
        sides, conditions = _sides(f, t, point), []
        singular = RmtsymError(
            f"{printing.text(f)} is singular or not real at {printing.text(t)} = {printing.text(point)}, "
            "where the argument concentrates; shift the argument, or cancel a removable singularity"
        )
        for side in dict.fromkeys(sides):
            if (value := side.xreplace({t: point})).has(sp.nan, sp.zoo, sp.oo, -sp.oo) or (
                not value.free_symbols and not value.evalf().is_real
            ):
                raise singular
            poles = {sp.sin(sp.pi * x.args[0], evaluate=False): x.args[0] for x in side.atoms(sp.gamma)}
            smooth = [g for g, x in poles.items() if x.xreplace({t: point}).is_positive]
            kinks = (g for g, sharp in switches(side, t).items() if sharp and g not in smooth)
            for g in (g.xreplace({t: point}) for g in kinks):
                if vanishes(tidy(g)):
                    raise singular
                if g.free_symbols and g.is_zero is None:
                    conditions.append(Condition(sp.Ne(g, 0), "the function is singular at the centre"))
            conditions += conditions_of(value)
        return cls(sides, t, point, tuple(dict.fromkeys(conditions)))

    def derivatives(self) -> Iterator[tuple[sp.Expr, sp.Expr]]:
        """From the left and from the right, of order 0, 1, 2 and so on. They end if the rest are all 0."""
        sides = self.sides
        while any(side != 0 for side in sides):
            values = {side: tidy(side.xreplace({self.t: self.point})) for side in set(sides)}
            left, right = (sp.S.Zero if vanishes(values[side]) else values[side] for side in sides)
            yield left, left if vanishes(tidy(left - right)) else right
            slopes = {side: tidy(side.diff(self.t)) for side in set(sides)}
            sides = slopes[sides[0]], slopes[sides[1]]
