"""The public checks: of one claim, and of a chain of equalities."""

import re
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import sympy as sp

from rmtsym.checking.layout import Chain, Side, chains
from rmtsym.checking.reading.context import Context, definition, heading
from rmtsym.checking.reading.formulas import declaring, relation
from rmtsym.checking.reading.grammar import folded
from rmtsym.checking.sides import judge
from rmtsym.checking.steps import Derivation, Step, Walk, as_identity
from rmtsym.checking.verdict import Verdict, worst
from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import calls
from rmtsym.core.parsing.tokens import require_whole
from rmtsym.laws.law import Law

MAX_LINES = 1_000
_SYMMETRIC = re.compile(r"(.+?)\s+(?:is\s+|are\s+)?(symmetric)\s*")


def check(
    claim: Any,
    target: Any = None,
    *,
    symbols: Mapping[Any, Any] | None = None,
    assume: Any = None,
    where: Mapping[Any, Any] | None = None,
    law: Law | None = None,
) -> Verdict:
    r"""Whether a claim equals its target. With no target, the claim is an equation.

    `symbols` translates the claim's names, `assume` narrows the domain, `where` defines functions and
    abbreviations, and `law` is the measure in an integral.

    >>> check(r"\mathbb{E}[\max(\sqrt\tau\,\xi, 0)^2] = \tau/2").status
    'proved'
    """
    context = context_of(symbols, assume, where, law)
    if target is None:
        return _equation(_chains(claim), context.for_text(claim))
    context, targets = _sides(target, context.for_text(claim, target))
    context, claims = _sides(claim, context, getattr(target, "name", None))
    if targets[1:]:
        raise RmtsymError(f"The target {reprlib.repr(target)} is an equation. Give one side of it.")
    return worst([judge(x, targets[0], context, is_equation=False).verdict for x in claims])


def check_steps(
    lines: Any,
    *,
    symbols: Mapping[Any, Any] | None = None,
    assume: Any = None,
    where: Mapping[Any, Any] | None = None,
    law: Law | None = None,
) -> Derivation:
    """Check each line against the one before it. Give a list, or text such as an align block.

    >>> check_steps(["(a + b)^2", "a^2 + 2a b + b^2", "a^2 + b^2"]).first_error
    2
    """
    context = context_of(symbols, assume, where, law)
    if isinstance(lines, str) and "\n" in lines.strip() and not re.search(r"\\\\|&|\\begin|\\\[|\$", lines):
        lines = [x for x in lines.splitlines() if x.strip()]
    if not isinstance(lines, Iterable) or isinstance(lines, Mapping | bytes):
        raise RmtsymError(
            f"{reprlib.repr(lines)} is not a derivation. Give a list of lines, or an align block."
        )
    sources = [lines] if isinstance(lines, str) else list(lines)
    found = _chains(lines) if isinstance(lines, str) else _from_list(sources)
    if not any(chain.sides[1:] for chain in found):
        raise RmtsymError("There is no step to check. Give at least two lines, or text such as 'a = b = c'.")
    order = sorted(side.at for chain in found if not chain.is_declaration for side in chain.sides)
    steps = []
    for side, text, kind, verdict in Walk(context.for_text(*sources)).display(found):
        place = (
            (order.index(side.at), lines.count("\n", 0, side.at) + 1)
            if isinstance(lines, str)
            else (side.at, side.at + 1)
        )
        steps.append(Step(*place, text, kind, verdict))
    return Derivation(tuple(steps))


def context_of(symbols: Any, assume: Any, where: Any, law: Any) -> Context:
    for name, value in (("symbols", symbols), ("where", where)):
        if not isinstance(value, Mapping | None):
            raise RmtsymError(f"{name} is {reprlib.repr(value)}, but must be a dict such as {{'s': 'tau'}}.")
    if not isinstance(law, Law | None):
        raise RmtsymError(f"law is {reprlib.repr(law)}, but must be a law such as rs.marchenko_pastur().")
    renaming = {folded(definition(key, 0).name): value for key, value in (symbols or {}).items()}
    context = Context(renaming=renaming, law=law).defining(*(definition(*x) for x in (where or {}).items()))
    if assume is None:
        return context
    for source in assume if isinstance(assume, list | tuple | set) else [assume]:
        context = assuming(context, source)
    return context


def assuming(context: Context, source: Any) -> Context:
    """With conditions, the law of a random variable, or the symmetry of a matrix."""
    if isinstance(source, str) and (symmetric := _SYMMETRIC.fullmatch(source)):
        return context.defining(*(definition(x, symmetric[2]) for x in re.split(r",|\band\b", symmetric[1])))
    for chain in chains(source) if isinstance(source, str) else [Chain([Side("", source, 0)])]:
        if chain.is_declaration:
            context = declaring(context, chain.text)
            continue
        for condition in (chain.text if isinstance(source, str) else source, *chain.conditions):
            relation(condition, context)
            context = context.assuming(condition)
    return context


def _chains(source: Any) -> list[Chain]:
    if isinstance(source, sp.Eq):
        return [Chain([Side("", source.lhs, 0), Side("=", source.rhs, 1)])]
    if isinstance(source, bool) or source is sp.true or source is sp.false:
        raise RmtsymError(
            f"The claim is already {source}. Give its two sides, or use Eq(a, b, evaluate=False)."
        )
    if not isinstance(source, str):
        return [Chain([Side("", source, 0)])]
    require_whole(source)
    if not (found := chains(source)):
        raise RmtsymError("The text is empty. Give an expression, such as tau/2.")
    return found


def _from_list(lines: Sequence[Any]) -> list[Chain]:
    """A line goes on from the one before it, unless it is an equation of its own."""
    if len(lines) > MAX_LINES:
        raise RmtsymError(f"There are {len(lines)} lines, and the limit is {MAX_LINES}. Split them.")
    found: list[Chain] = []
    for k, line in enumerate(lines):
        main, *others = (replace(x, sides=[y._replace(at=k) for y in x.sides]) for x in _chains(line))
        last = next((x for x in reversed(found) if not x.is_aside), None)
        first = main.sides[0]
        if (
            last
            and isinstance(line, str)
            and line.lstrip().startswith(("&", "\\quad"))
            and not first.relation
            and last.sides[1:]
        ):
            end = last.sides.pop()
            last.sides += [end._replace(source=f"{end.source} {first.source}"), *main.sides[1:]]
        elif last and (first.relation or not main.sides[1:] or not last.sides[1:]):
            last.sides += [
                first if first.relation else first._replace(relation="=", is_implied=True),
                *main.sides[1:],
            ]
            last.conditions += main.conditions
        else:
            found.append(replace(main, sides=[first._replace(relation=""), *main.sides[1:]]))
        found += others
    return found


def _prepared(found: list[Chain], context: Context) -> tuple[Context, list[Chain]]:
    """Take in the declarations and definitions that stand round a claim, and return the other chains."""
    for chain in (x for x in found if x.is_declaration):
        context = declaring(context, chain.text)
    walk, claims = Walk(context, place=lambda _: "beside it"), []
    equations = [x for x in found if not x.is_declaration]
    is_definition = [
        len(x.sides) == 2 and walk.defines(x.sides[0].source, x.sides[1].relation, x.sides[1].source)
        for x in equations
    ]
    for k, chain in enumerate(equations):
        if is_definition[k] and not (k == 0 and all(is_definition)):
            walk.display([chain])
        else:
            claims.append(chain)
    context = walk.context
    for condition in (x for chain in claims for x in chain.conditions):
        context = assuming(context, condition)
    return context, claims


def _sides(source: Any, context: Context, name: Any = None) -> tuple[Context, list[Any]]:
    """What a claim or a target says, without a name on its left."""
    context, found = _prepared(_chains(source), context)
    if len(found) != 1 or not {x.relation for x in found[0].sides} <= {"", "=", ":=", "≈"}:
        raise RmtsymError(
            f"{reprlib.repr(source)} is not one expression. Give one, and write a decimal as 1.5."
        )
    first, *others = (x.source for x in found[0].sides)
    if not others and isinstance(first, str) and calls.find(first) and first not in ("phi", "Gamma"):
        return context, [f"{first}(t)"]
    spellings = (printing.latex(name), printing.text(name)) if isinstance(name, sp.Basic) else ()
    is_name = others and (
        heading(first) or "".join(str(first).split()) in ("".join(x.split()) for x in spellings)
    )
    return context, others if is_name else [first, *others]


def _equation(found: list[Chain], context: Context) -> Verdict:
    context, claims = _prepared(found, context)
    if not claims or not all(x.sides[1:] for x in claims):
        raise RmtsymError("With no target the claim must be an equation. Write 'A = B', or give a target.")
    if len(claims) == 1 and [x.relation for x in claims[0].sides] == ["", "="]:
        left, right = (x.source for x in claims[0].sides)
        if Walk(context).defines(left, "=", right):
            return Verdict(
                "inconclusive", f"this only defines {left}; give a target, or its meaning with where."
            )
        return as_identity(right, left, context).verdict
    steps = [x for x in Walk(context).display(claims) if x.kind != "definition"]
    if unread := [x for x in steps if x.kind == "unread"]:
        raise RmtsymError(unread[0].verdict.reason)
    return worst([x.verdict for x in steps] or [Verdict("inconclusive", "these are only definitions.")])
