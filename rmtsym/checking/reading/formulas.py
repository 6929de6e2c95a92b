"""One side of a claim as a Formula, and assumptions as relations."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import sympy as sp

from rmtsym.checking.reading.context import Context, Definition
from rmtsym.checking.reading.conventions import Drawn
from rmtsym.checking.reading.grammar import folded
from rmtsym.checking.reading.meaning import STANDARD, Reader
from rmtsym.checking.reading.means import Weak, real_and_imaginary, substituted
from rmtsym.checking.reading.quadrature import Definite
from rmtsym.checking.respelling import in_unicode
from rmtsym.core import parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.numeric import numerics
from rmtsym.core.parsing import conditions, limits
from rmtsym.core.steps import Condition, conditions_of
from rmtsym.core.verification import definition
from rmtsym.laws.contours.computed import UNIT
from rmtsym.laws.contours.result import ContourFormula
from rmtsym.laws.functions import LawFunction

MAX_DECLARATIONS = 50  # that are remembered
_MEMBER = re.compile(r"(?P<name>.+?)\s*(?:∈|\\in\b|\bin\b)\s*(?P<set>.*)")
_INTERVAL = re.compile(r"(?:\\left)?([(\[])(.+),(.+?)(?:\\right)?([)\]])")
_INFINITE = re.compile(r"\s*[-+]?\s*(?:\\infty|∞|oo|inf)\s*")


class Reading(NamedTuple):
    real: Formula
    imaginary: Formula | None = None
    needs: tuple[Condition, ...] = ()  # of the means and integrals in it
    notes: tuple[str, ...] = ()
    used: tuple[Definition, ...] = ()
    has_operator: bool = True
    text: str = ""
    unlimited: frozenset[str] = frozenset()  # the variables of integrals without limits

    @property
    def symbols(self) -> tuple[sp.Symbol, ...]:
        return self.real.symbols

    def with_symbols(self, more: Iterable[sp.Symbol]) -> "Reading":
        if (symbols := parameters.ordered({*self.symbols, *more})) == parameters.ordered(self.symbols):
            return self
        imaginary = self.imaginary and replace(self.imaginary, symbols=symbols)
        return self._replace(real=replace(self.real, symbols=symbols), imaginary=imaginary)


def read_side(source: Any, context: Context, is_target: bool = False) -> Reading:
    """A result stays as it is, unless its names are given values or it is complex."""
    if isinstance(source, Formula) and (is_target or not isinstance(source, LawFunction)):
        is_changed = any(folded(x.name) in (*context.definitions, *context.renaming) for x in source.symbols)
        if not (is_changed or (isinstance(source, ContourFormula) and source.unfolded.has(sp.I))):
            return Reading(source, needs=() if is_target else source.conditions)
    reader = Reader(context)
    with limits.refusing():
        reader.bound = {name: reader.read(value) for name, value in context.renaming.items()}
        reader.mentioned.clear()
        value = conditions.as_value(reader.read(source))
        _require_settled(value, reader)
        # A law or a pair may have given a sign to a name that had been read already.
        every = sorted(
            value.free_symbols
            | reader.mentioned
            | {y for x in reader.needs for y in x.relation.free_symbols},
            key=lambda x: len(x.assumptions0),
        )
        own = {folded(x.name): x for x in every if x != UNIT}
        same = {x: own[folded(x.name)] for x in every if x != UNIT and x != own[folded(x.name)]}
        needs = _open(substituted(reader.needs, same))
        value = value.xreplace(same)
        real, imaginary = real_and_imaginary(value)
        needed = tuple(dict.fromkeys((*needs, *_to_be_real(sp.Tuple(real, imaginary)))))
    symbols = parameters.ordered(own.values())
    u, v = (Formula(x, symbols, definition.Definition(x), conditions=needed) for x in (real, imaginary))
    notes, used = tuple(dict.fromkeys(reader.notes)), tuple(reader.used)
    return Reading(
        u,
        None if imaginary == 0 else v,
        needs,
        notes,
        used,
        reader.has_operator,
        printing.text(value),
        frozenset(reader.unlimited),
    )


def _require_settled(value: sp.Expr, reader: Reader) -> None:
    if value.has(Weak):
        raise RmtsymError("This is the derivative of a jump, which has a value only inside a Gaussian mean.")
    if value.has(sp.nan, sp.zoo):
        raise RmtsymError("The expression has no finite value. Look for a division by zero.")
    if loose := sorted(x.name for x in (value.free_symbols | reader.mentioned) & reader.averaged):
        raise RmtsymError(
            f"{loose[0]} is random inside a mean, and also stands outside it. Check the brackets."
        )


def _open(needs: Iterable[Condition]) -> tuple[Condition, ...]:
    found = tuple({x.relation: x for x in needs if x.relation is not sp.true}.values())
    if broken := [x for x in found if x.relation is sp.false]:
        raise RmtsymError(f"With these values {broken[0].reason}. Choose others.")
    return found


def _to_be_real(expr: sp.Basic) -> list[Condition]:
    hidden = {node: sp.Dummy(real=True) for node in numerics(expr)}
    found = [x for node in hidden if isinstance(node, Definite) for x in conditions_of(node, node.args[1])]
    return found + [x for x in conditions_of(expr.xreplace(hidden)) if not x.relation.has(*hidden.values())]


def declaring(context: Context, text: str, origin: str = "") -> Context:
    """With a declaration such as x ~ N(0, 1), which is read now so that a fault in it shows here."""
    reader = Reader(replace(context, random=()))
    reader.read(text)
    source = f"{in_unicode(text)} {origin}".strip()
    drawn = (Drawn(x.name, source, True, law == STANDARD) for x, law in reader.random.items())
    earlier = (x for x in context.random[-MAX_DECLARATIONS:] if x != text)
    return replace(context.drawing(*drawn), random=(*earlier, text))


def assumed(context: Context) -> tuple[Context, list[sp.Basic]]:
    """The relations, and the context with what they tell: the signs of names, and the values of some."""
    relations = [x for source in context.assumptions for x in sp.And.make_args(relation(source, context))]
    signs, values = {}, dict[sp.Symbol, sp.Basic]()
    for x in relations:
        if isinstance(x, sp.Eq) and x.lhs.is_Symbol and not x.rhs.has(x.lhs) and x.lhs not in values:
            values[x.lhs] = x
            context = context.defining(Definition(x.lhs.name, (), x.rhs))
        elif isinstance(x, sp.Gt | sp.Ge | sp.Lt | sp.Le) and x.lhs.is_Symbol and x.rhs.is_number:
            is_above, is_strict = isinstance(x, sp.Gt | sp.Ge), isinstance(x, sp.Gt | sp.Lt)
            bound = x.rhs if is_above else -x.rhs
            if (bound > 0 or (is_strict and bound == 0)) and x.lhs.is_positive is None:
                signs[x.lhs] = sp.Symbol(x.lhs.name, **{"positive" if is_above else "negative": True})
    if values:
        relations = [relation(x, context) for x in relations if x not in values.values()]
    if sp.false in relations:
        raise RmtsymError("What is assumed can never hold. Check the conditions.")
    relations = [x for x in relations if x is not sp.true]
    return replace(context.knowing(signs.values()), facts=tuple(relations)), relations


def relation(source: Any, context: Context) -> sp.Basic:
    if isinstance(source, str):
        source = re.sub(r"(?<![<>=!])=(?!=)", "==", _as_inequalities(source))
    with limits.refusing():
        found = Reader(context).read(source)
    if not conditions.is_condition(found):
        raise RmtsymError(
            f"{source} cannot be assumed, since it is not a condition. Write one such as c < 1."
        )
    return found


def _as_inequalities(text: str) -> str:
    """Membership of an interval or of the line."""
    if not (member := _MEMBER.fullmatch(text.strip())):
        return text
    name, letters = member["name"], re.sub(r"\\mathbb|[\s{}]", "", member["set"])
    if letters in ("R", "ℝ", "R_+", "R^+"):
        return f"{name} > 0" if "+" in letters else "True"
    if not (interval := _INTERVAL.fullmatch(member["set"])):
        return text
    bounds = ((">", *interval.group(1, 2)), ("<", *interval.group(4, 3)))
    parts = [
        f"({name} {sign}{'=' * (end in '[]')} {x})" for sign, end, x in bounds if not _INFINITE.fullmatch(x)
    ]
    return " ∧ ".join(parts) or "True"
