"""Splitting a derivation by the signs of parameters, and joining the cases that agree."""

from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import sympy as sp

from rmtsym.core import parameters
from rmtsym.core.algebra import ONE, ZERO, Reader, Sum, express, substitute
from rmtsym.core.algebra.convert import power
from rmtsym.core.algebra.pieces import Case, NoRule, Undecided
from rmtsym.core.errors import RmtsymError
from rmtsym.core.mean import Mean
from rmtsym.core.steps import Condition

MAX_SPLITS = 24


class Branch(NamedTuple):
    """The value where all the relations hold. It is None where the input is undefined, and NaN at a
    tie for which no formula was derived.
    """

    relations: tuple[sp.Basic, ...]
    value: sp.Expr | None
    conditions: tuple[Condition, ...] = ()
    case: Case = Case()


Compute = Callable[[Case], tuple[sp.Expr, tuple[Condition, ...]]]


def branches(compute: Compute) -> list[Branch]:
    """Run a derivation in as many cases as it asks for. Raises NoRule if they are too many."""
    splits = count()

    def explore(case: Case) -> list[Branch]:
        try:
            return [Branch((), *compute(case), case)]
        except Undecided as undecided:
            x = undecided.quantity
        except (ZeroDivisionError, RmtsymError):
            if case == Case():
                raise
            return [Branch((), None)]
        if next(splits) == MAX_SPLITS:
            raise NoRule
        above, below = (explore(Case((*case.signs, (x, sign)), case.values)) for sign in (1, -1))
        if (root := _root(x)) is None:
            return _join(express(x), sp.S.Zero, above, [Branch((), sp.nan)], below)
        symbol, value = root
        values = (*((s, substitute(y, symbol, value)) for s, y in case.values), root)
        return _join(symbol, express(value), above, explore(Case(case.signs, values)), below, x)

    found = explore(Case())
    if all(branch.value is None for branch in found):
        raise NoRule
    return found


def _root(x: Sum) -> tuple[sp.Symbol, Sum] | None:
    """x = 0 solved for a symbol in which it is linear, with a coefficient of known sign."""
    for symbol in reversed(parameters.ordered(x.symbols)):
        c = x.coefficients(symbol)
        if c and max(c) == 1 and c[1].sign():
            return symbol, (-c.get(0, ZERO) * power(c[1], -ONE)).normal()
    return None


def _join(
    lhs: sp.Expr,
    rhs: sp.Expr,
    above: list[Branch],
    on: list[Branch],
    below: list[Branch],
    x: Sum | None = None,
) -> list[Branch]:
    if x is not None and (x.coefficients(lhs) or {})[1].sign() == -1:
        above, below = below, above
    sides = {">": above, "==": on, "<": below}
    if x is not None:
        for side in (">", "<"):
            if "==" in sides and _extends_to(sides[side], on, lhs, rhs):
                sides = {(k + "=" if k == side else k): v for k, v in sides.items() if k != "=="}
    if [b[:3] for b in above] == [b[:3] for b in below]:
        if "==" not in sides or all(b.value is not None and b.value.has(Mean) for b in above):
            return above
        sides = {"!=": above, "==": on}
    relations = {op: sp.Rel(lhs, rhs, op) for op in sides}
    return [
        branch._replace(relations=(relations[op], *branch.relations))
        for op, side in sides.items()
        if relations[op] is not sp.false
        for branch in side
    ]


def _extends_to(side: list[Branch], on: list[Branch], symbol: sp.Symbol, value: sp.Expr) -> bool:
    """Whether the formulas of one side, with the boundary's value put in, are those of the boundary."""
    if len(side) != len(on):
        return False
    for near, there in zip(side, on, strict=True):
        if near.value is None or there.value in (None, sp.nan) or near.relations != there.relations:
            return False
        try:
            if (
                near.value != there.value
                and (Reader({symbol: Reader()(value)})(near.value) - Reader()(there.value)).normal()
            ):
                return False
        except ZeroDivisionError:
            return False
    return True


def piecewise(found: list[Branch]) -> tuple[sp.Expr, tuple[Condition, ...]]:
    """One expression for all the cases, and the conditions that remain."""
    conditions = []
    for relations, value, own, _ in found:
        elsewhere = [relation.negated for relation in relations if relation is not sp.true]
        if value is None:
            conditions.append(Condition(sp.Or(*elsewhere), "the function is undefined or has no mean"))
        for x in own:
            everywhere = all(x in other.conditions for other in found if other.value is not None)
            conditions.append(x if everywhere else Condition(sp.Or(*elsewhere, x.relation), x.reason))
    pairs = [(b.value, sp.And(*b.relations)) for b in found if b.value not in (None, sp.nan)]
    if not any(b.value is sp.nan for b in found):
        pairs[-1] = pairs[-1][0], True
    return sp.Piecewise(*pairs), tuple(x for x in dict.fromkeys(conditions) if not _is_vacuous(x.relation))


def _is_vacuous(relation: sp.Basic) -> bool:
    """True for the likes of a <= 0 or a > -1."""
    if isinstance(relation, sp.Or) and all(
        isinstance(x, sp.Rel) and x.lhs.is_Symbol and x.rhs.is_number for x in relation.args
    ):
        return len(relation.free_symbols) == 1 and relation.as_set() == sp.S.Reals
    return relation is sp.true
