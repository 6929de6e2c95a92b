"""What every Formula about a law carries: the law's conditions, and the steps to its equation."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import sympy as sp

from rmtsym.core import parameters
from rmtsym.core.formula import Formula
from rmtsym.core.steps import Condition, Step
from rmtsym.laws import algebraic
from rmtsym.laws.abbreviation import abbreviated
from rmtsym.laws.models.base import M, Model, Z
from rmtsym.laws.values import OfLaw


@lru_cache(maxsize=128)
def conditions(model: Model) -> tuple[Condition, ...]:
    relations = dict.fromkeys(algebraic.domain(model))
    return tuple(Condition(x, "it is not a law") for x in relations if x is not sp.true)


def steps(
    model: Model, more: tuple[Step, ...] = (), taken: frozenset[sp.Symbol] = frozenset()
) -> tuple[Step, ...]:
    """From the model's theorem to its polynomial, and then some more."""
    named, definitions = abbreviated(model, taken)
    rule = "name the activation's constants: its first Hermite coefficient and its variance"
    return (*(Step(rule, *pair) for pair in definitions), *_to_polynomial(named), *more)


def _to_polynomial(model: Model) -> tuple[Step, ...]:
    if (p := algebraic.polynomial(model)) is None or (relation := algebraic.relation(model)) is None:
        return ()
    cleared = Step("clear denominators, keeping the factor of the physical branch", p, sp.S.Zero)
    parts = [(k + 1, x) for k, x in enumerate(model.operands) if not _is_a_point(x)]
    before = (_of_operand(step, k) for k, operand in parts for step in _to_polynomial(operand))
    own = [relation] if (relation.before, relation.after) == (p, 0) else [relation, cleared]
    return tuple(dict.fromkeys([*before, *own]))


def _is_a_point(model: Model) -> bool:
    """The law of a multiple of I needs no steps."""
    p = algebraic.polynomial(model)
    return p is not None and bool(sp.degree(p, M) == sp.degree(p, Z) == 1)


def _of_operand(step: Step, k: int) -> Step:
    """With the transform of the k-th law that a model is made of called m_k."""
    own = (x for x in sp.Tuple(step.before, step.after).free_symbols if re.fullmatch(r"m(_\d+)?", x.name))
    names = {x: sp.Symbol(f"m_{k}{x.name[2:]}") for x in own}
    rule = f"for part {k} of the model, {step.rule}" if M in names else step.rule
    return replace(step, rule=rule, before=step.before.xreplace(names), after=step.after.xreplace(names))


def formula(
    model: Model,
    name: sp.Expr | None,
    body: sp.Expr,
    check: Any,
    more: tuple[Step, ...],
    needs: tuple[Condition, ...] = (),
    others: Iterable[sp.Symbol] = (),
) -> Formula:
    """It names the law only if the body refers to it. `others` are symbols beside the law's own.

    The body may be in the names of `abbreviated`.
    """
    others = frozenset(others)
    return Formula(
        body,
        parameters.ordered(model.free_symbols | others),
        check,
        name,
        abbreviated(model, others).used_by(body),
        conditions=conditions(model) + needs,
        explain=partial(steps, model, more, others),
        remarks=(setting(model),) if body.has(OfLaw) else (),
    )


def setting(model: Model) -> str:
    return f"For {model.describe()}."


def without_setting(f: Formula, model: Model) -> Formula:
    """For a passage that has said already which law it is about."""
    return replace(f, remarks=tuple(x for x in f.remarks if x != setting(model)))
