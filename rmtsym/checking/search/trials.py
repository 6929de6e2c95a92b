"""One claim beside its target: their difference by exact algebra, and their values point by point."""

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import Any

import sympy as sp
from mpmath import mp

from rmtsym.checking.reading.quadrature import mass_at_edges
from rmtsym.checking.search import pockets, points
from rmtsym.checking.search.matching import Problem
from rmtsym.checking.search.sides import DIGITS, Side, are_equal, is_complex, resolution
from rmtsym.core import printing
from rmtsym.core.algebra import Reader, Sum
from rmtsym.core.algebra.tidy import build
from rmtsym.core.errors import RmtsymError
from rmtsym.core.numeric import Numeric, Values, numerics

_COMPLEX = tuple(
    sp.Rational(a, 7) + sp.I * sp.Rational(b, 8) for a, b in ((7, 4), (-7, 4), (21, -1), (1, 1), (-700, -8))
)
_DEEPEST = mp.mpf("1e-600")  # to which the sides are told apart at one point
_VAST = 1e100  # beyond which cancelling to a tiny difference takes too many digits
_MAX_CASES = 5  # conditions in a proof by cases


def normal_form(expr: sp.Expr) -> Sum | None:
    """None if it is too large."""
    try:
        return Reader()(expr).normal()
    except (RmtsymError, ZeroDivisionError):
        return None


def terms_of(total: Sum | None) -> list[sp.Expr]:
    return [build(Sum({monomial: c})) for monomial, c in total.terms.items()] if total else []


def _vanishes_by_cases(difference: sp.Expr) -> bool:
    """Whichever way each condition falls."""
    conditions = {x.canonical for x in difference.atoms(sp.Rel)}
    if not 0 < len(conditions) <= _MAX_CASES:
        return False
    for truths in product((sp.true, sp.false), repeat=len(conditions)):
        truth = dict(zip(conditions, truths, strict=True))
        case = difference.xreplace({x: truth[x.canonical] for x in difference.atoms(sp.Rel)})
        if (rest := normal_form(case)) is None or rest:
            return False
    return True


class Trial:
    """One claim beside the target, over the target's domain."""

    def __init__(self, claim: Side, problem: Problem) -> None:
        self.claim, self.target, self.problem, self.domain = claim, problem.target, problem, problem.domain
        self.is_slow = claim.is_slow or self.target.is_slow
        self.both = sp.Tuple(claim.expr, *([] if self.target.opaque else [self.target.expr]))
        self.cuts = points.switches_of(self.both)
        self.outcomes: dict[Values, bool] = {}
        self.unknown: set[Values] = set()  # where the target has a value and the claim could not be found

    @cached_property
    def difference(self) -> Sum | None:
        is_opaque = self.claim.opaque or self.target.opaque
        return None if is_opaque else normal_form(self.claim.expr - self.target.expr)

    @cached_property
    def is_proved(self) -> bool:
        if self.difference is None:
            return False
        return not self.difference or _vanishes_by_cases(self.claim.expr - self.target.expr)

    def is_equal(self, point: Values) -> bool | None:
        """None outside the target's domain, where it is not real, and wherever a value cannot be found."""
        if (value := self.target(point)) is None or (is_complex(value) and all(y.is_real for _, y in point)):
            return None
        if (found := are_equal(self.claim, self.target, point)) is None:
            self.unknown.add(point)
        else:
            self.outcomes[point] = found
        return found

    def places(self) -> Iterator[Values]:
        yield from self.domain.points(self.cuts, is_thorough=not self.is_slow)
        if not (self.is_slow or self.is_proved):
            for base in self.domain.inside(points.simple_points(self.domain.symbols), 1):
                yield from self.domain.inside(points.extremes(base, points.scales(self.both)), 200)
        if self.cuts and not self.is_proved:
            yield from pockets.unmet(self.both, self.domain, [*self.outcomes])
        if (z := self.problem.complex_variable) is not None:
            bases = self.domain.inside(points.random_points(self.domain.symbols, 0.5), len(_COMPLEX))
            yield from (points.moved(base, z, y) for base, y in zip(bases, _COMPLEX, strict=False))

    def tiny_difference(self) -> tuple[Values, Any] | None:
        """What is left after exact cancellation may be far below the digits that were compared."""
        if not self.difference:
            return None
        rest = Side(build(self.difference))
        if rest.is_slow and len(self.difference) > 1:  # Integrals that cancel would take too many digits.
            return None
        tried = [x for x in self.outcomes if abs(self.target(x)) < _VAST]
        deep = Side(rest.expr)
        deep.negligible = _DEEPEST
        ordinary = [(rest, x) for x in (tried if self.cuts else tried[:8])]
        for side, point in (*ordinary, *((deep, x) for x in tried[:2][-1:] if not rest.is_slow)):
            if (value := side(point)) and not is_complex(value) and self.is_faint(value, point):
                return point, value
        return None

    def is_faint(self, value: Any, point: Values) -> bool:
        """Whether the comparison at this point could have missed so much."""
        return bool(abs(value) <= 10 * resolution(self.claim, self.target, point))

    def unseen_part(self) -> str | None:
        """A part of the difference that is too fine for the integrals beside it to show, at every point."""
        if not (self.is_slow and self.difference):
            return None
        for term in terms_of(self.difference):
            side = Side(term)
            values = [(y, x) for x in self.outcomes if (y := side(x))]
            if term.as_coeff_Mul()[0].q > 10**DIGITS or (values and all(self.is_faint(*x) for x in values)):
                return printing.text(term)
            for node in numerics(term):
                if self.outcomes and all(self.has_faint_edge(node, x) for x in self.outcomes):
                    return f"the far end of {printing.text(node)}"
        return None

    def has_faint_edge(self, node: Numeric, point: Values) -> bool:
        return any(mass and self.is_faint(mass, point) for mass in mass_at_edges(node, point))

    def agrees(self) -> bool:
        is_close = all(self.is_equal(x) is not False for x in self.places())
        return is_close and not self.tiny_difference() and self.unseen_part() is None

    def simplest(self, point: Values) -> Values:
        """Each value in turn made as simple as leaves the sides unequal."""
        for x, y in point:
            if y in points.SIMPLE:
                simpler = points.SIMPLE[: points.SIMPLE.index(y)]
            else:
                simpler = points.SIMPLE[:4] if self.is_slow else points.SIMPLE
            others = (points.moved(point, x, value) for value in simpler)
            is_real = all(value.is_real for _, value in point)
            point = next(
                (z for z in others if is_real and z in self.domain and self.is_equal(z) is False), point
            )
        return point
