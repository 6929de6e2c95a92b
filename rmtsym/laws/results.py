"""What every Formula about a law carries: the law's conditions, and the steps to its equation."""

from collections.abc import Iterable
from functools import lru_cache, partial
from typing import Any

import sympy as sp

from rmtsym.core import parameters
from rmtsym.core.formula import Formula
from rmtsym.core.steps import Condition, Step
from rmtsym.laws import algebraic
from rmtsym.laws.models.base import Model
from rmtsym.laws.values import OfLaw


@lru_cache(maxsize=128)
def conditions(model: Model) -> tuple[Condition, ...]:
    relations = dict.fromkeys(algebraic.domain(model))
    return tuple(Condition(x, "it is not a law") for x in relations if x is not sp.true)


def steps(model: Model, more: tuple[Step, ...] = ()) -> tuple[Step, ...]:
    """From the model's theorem to its polynomial, and then some more."""
    if (p := algebraic.polynomial(model)) is None or (relation := algebraic.relation(model)) is None:
        return more
    cleared = Step("clear denominators, keeping the factor of the physical branch", p, sp.S.Zero)
    before = (step for operand in model.operands for step in steps(operand))
    return (*dict.fromkeys([*before, relation, cleared]), *more)


def formula(
    model: Model,
    name: sp.Expr | None,
    body: sp.Expr,
    check: Any,
    more: tuple[Step, ...],
    needs: tuple[Condition, ...] = (),
    others: Iterable[sp.Symbol] = (),
) -> Formula:
    """It names the law only if the body refers to it. `others` are symbols beside the law's own."""
    return Formula(
        body,
        parameters.ordered({*model.free_symbols, *others}),
        check,
        name,
        conditions=conditions(model) + needs,
        explain=partial(steps, model, more),
        remarks=(f"For {model.describe()}.",) if body.has(OfLaw) else (),
    )
