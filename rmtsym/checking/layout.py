"""The layout of a display: its chains of relations, and the conditions and remarks round them.

Only brackets, relations and separators are looked at here. Each side stays text, for the parser.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rmtsym.checking.lexemes import INEQUALITIES, lexemes, relation
from rmtsym.checking.reading.tokens import NORMAL
from rmtsym.core.errors import RmtsymError

MAX_DISPLAY = 100_000  # characters
_OPERATOR = r"(?:[-+−*/×·]|\\times|\\cdot)"
_REPEATED = r"\+|\\times|\\cdot"  # Some write these both before and after a break.
_NAME = r"(?:\\(?:wide)?(?:hat|tilde|bar)\s*)?(?:\\?[^\W\d]\w*|\{\\?\w+\}(?:_\w)?)(?:_\{\w+\})?"
_NAMES = re.compile(rf"(?:\s*{_NAME}\s*,)*\s*{_NAME}\s*")
_LAW = re.compile(rf"{NORMAL}|\s*\\?mu")
_REFERENCE = re.compile(r"\((?:[\d.]+|\\?[a-z*]+)\)|\\(?:eq)?ref\S*")
_BRACKETED = re.compile(r"(?:\\left)?\((.*?)(?:\\right)?\)", re.DOTALL)
_SEPARATORS = ("", "gap", "tab", "row", "words", "stop")  # from the weakest


class Side(NamedTuple):
    relation: str  # to the side before it; "" for the first
    source: Any
    at: int  # its offset in the text, or its index in a list
    is_implied: bool = False  # whether its relation is only that it is the next line of a list


@dataclass
class Chain:
    sides: list[Side]
    is_aside: bool = False  # it follows another on its row, as in "..., where v = ..."
    conditions: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return " ".join(f"{x.relation} {x.source}".strip() for x in self.sides)

    @property
    def is_declaration(self) -> bool:
        """Whether it gives the law of a random variable."""
        is_law = self.sides[-1].relation == "∼" and _LAW.match(self.sides[-1].source)
        return bool(
            is_law
            and len(self.sides) == 2
            and _NAMES.fullmatch(re.sub(r"\\left|\\right|[()]", "", self.sides[0].source))
        )


class _Clause(NamedTuple):
    """What stands between two separators."""

    after: str  # the strongest separator before it: gap, tab, row, words or stop
    starts_row: bool
    column: int
    is_left: bool  # whether it begins before the first & of its row
    sides: list[Side]


def _clauses(text: str) -> Iterator[_Clause]:
    after, starts_row, tabs, column, is_left = "", True, 0, 0, True
    sides: list[Side] = []
    for kind, found, at in [*lexemes(text), ("row", "", len(text))]:
        if kind == "relation":
            column = column if any(x.relation for x in sides) else tabs // 2
            sides.append(Side(relation(found), "", at))
        elif kind == "other" or (kind in ("gap", "tab") and _is_unfinished(sides, kind)):
            if not sides and not found.isspace():
                sides, is_left = [Side("", "", at)], not tabs
            tabs += kind == "tab"
            sides[-1:] = [
                x._replace(source=x.source + (found if kind == "other" else " ")) for x in sides[-1:]
            ]
        else:
            sides = [
                x._replace(source=re.sub(r"(?<!right)(?<!\.)\.$", "", x.source.strip()).strip())
                for x in sides
            ]
            if any(x.relation or x.source for x in sides):
                yield _Clause(after, starts_row, column, is_left, sides)
                after, starts_row = "", False
            after = "row" if (after, kind) == ("words", "row") else max(after, kind, key=_SEPARATORS.index)
            tabs, starts_row = (0, True) if kind == "row" else (tabs + (kind == "tab"), starts_row)
            sides = []


def _is_unfinished(sides: list[Side], kind: str) -> bool:
    """Whether a gap or an & is only spacing: after a relation, or in a left side."""
    if not sides or sides[-1].relation:
        return bool(sides) and not sides[-1].source.strip()
    return kind == "tab" or not re.match(_OPERATOR, sides[0].source)


def _inner_chains(clause: _Clause) -> list[Chain]:
    """Those of a clause such as (c < 1)."""
    found = _BRACKETED.fullmatch(clause.sides[0].source)
    inner = (
        chains(found[1])
        if found and not clause.sides[1:] and not found[1].startswith(("(", "\\left"))
        else []
    )
    return inner if inner and inner[0].sides[1:] else []


def _continues(clause: _Clause, chain: Chain, is_multline: bool) -> bool:
    """Whether the clause carries on the last side of the chain."""
    first, last = clause.sides[0].source, chain.sides[-1].source
    if not last or re.search(f"{_OPERATOR}$", last):
        return True
    if clause.after == "stop" or (clause.after == "words" and not clause.starts_row):
        return False
    if re.match(_OPERATOR, first):
        is_equation = clause.is_left and clause.sides[1:] and chain.sides[1:] and not is_multline
        return not (first[0] in "-−" and is_equation)
    is_remark = (
        clause.after == "words" or clause.sides[1:] or _REFERENCE.fullmatch(first) or _inner_chains(clause)
    )
    return (is_multline and clause.after == "row") or not is_remark


def chains(text: str) -> list[Chain]:
    r"""The chains of a display.

    >>> [x.text for x in chains(r"a &= b \\ &\quad + c \\ &= d, \quad u = v")]
    ['a = b + c = d', 'u = v']
    """
    if len(text) > MAX_DISPLAY:
        raise RmtsymError(
            f"The display has {len(text)} characters, and the limit is {MAX_DISPLAY}. Split it."
        )
    found: list[Chain] = []
    heads: dict[int, Chain] = {}  # for each column, the chain that a row may continue
    current = None
    for clause in _clauses(text):
        first, *others = clause.sides
        head = heads.get(clause.column if first.relation else 0) or current
        current = head if clause.starts_row else current
        if first.relation and current and not clause.starts_row and clause.after != "tab":
            current.sides += clause.sides
        elif first.relation and head:
            current = head if clause.starts_row or clause.column or not current else current
            current.sides += clause.sides
        elif current and _continues(clause, current, "multline" in text):
            last = current.sides.pop()
            is_repeated = re.search(f"(?:{_REPEATED})$", last.source) and re.match(_REPEATED, first.source)
            source = re.sub(f"{_OPERATOR}$", "", last.source) if is_repeated else last.source
            current.sides += [last._replace(source=f"{source} {first.source}".strip()), *others]
        else:
            current = _started(clause, found, heads) or current
    return found


def _started(clause: _Clause, found: list[Chain], heads: dict[int, Chain]) -> Chain | None:
    """A new chain, unless the clause is a condition on the last one or a remark."""
    is_aside = bool(found) and (not clause.starts_row or (clause.after == "words" and not clause.is_left))
    chain, relations = Chain(clause.sides, is_aside), {x.relation for x in clause.sides[1:]}
    main = next((x for x in reversed(found) if not x.is_aside), None)
    if main and (inner := _inner_chains(clause)):
        for x in inner:
            _started(clause._replace(sides=x.sides, starts_row=False), found, heads)
        return None
    if main and not relations and (clause.after == "words" or _REFERENCE.fullmatch(chain.text)):
        return None
    if (
        (is_aside or clause.after == "words")
        and main
        and relations
        and relations <= {*INEQUALITIES, "∼"}
        and not chain.is_declaration
    ):
        main.conditions.append(chain.text)
        return None
    found.append(chain)
    if not is_aside or (clause.column and clause.after == "tab"):
        heads[clause.column if is_aside else 0] = chain
    return chain
