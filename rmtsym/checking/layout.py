"""The layout of a display: its chains of relations, and the conditions and remarks round them.

Only brackets, relations and separators are looked at here. Each side stays text, for the parser.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import calls

MAX_DISPLAY = 100_000  # characters
ENVIRONMENTS = r"(?:equation|align(?:ed)?(?:at)?|flalign|eqnarray|multline[d]?|gather(?:ed)?|split|displaymath|dmath|IEEEeqnarray)\*?"
INEQUALITIES = ("<", ">", "≤", "≥", "≠", "∈")
_BRACED = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_END = r"(?![A-Za-z])"
_RELATIONS = {
    ":=": r":=|≔|≜|\\(?:coloneqq|triangleq|defeq)" + _END,
    "=:": r"=:|\\eqqcolon",
    "≤": r"<=|≤|\\leq?(?:slant)?" + _END,
    "≥": r">=|≥|\\geq?(?:slant)?" + _END,
    "≠": r"!=|≠|\\not\s*=|\\neq?" + _END,
    "→": r"->|→|↔|\\(?:to|(?:long|left)*rightarrow)" + _END + rf"|\\xrightarrow(?:\[[^\]]*\])?{_BRACED}",
    "=": r"==?|≡|\\equiv" + _END,
    "≈": r"≈|≃|\\(?:approx|simeq)" + _END,
    "∼": r"∼|~(?=\s*(?:N|𝒩|Normal|mu)\b)|\\sim" + _END,
    "∈": r"∈|\\in" + _END,
    "<": r"<|\\lt" + _END,
    ">": r">|\\gt" + _END,
    "an order or inclusion": r"∝|\\(?:propto|asymp|cong|ll|gg|lesssim|gtrsim|(?:prec|succ|subset|supset)(?:eq)?)"
    + _END,
}
_WORDS = rf"\\(?:text|textrm|textit|mbox|intertext|shortintertext)\s*{_BRACED}"
_PATTERNS = {
    "begin": rf"(?:\\left\s*\\\{{\s*\\begin\{{(?:array|matrix|aligned)\}})|\\begin\{{(?!{ENVIRONMENTS}\}})[A-Za-z*]+\}}",
    "end": r"\\end\{(?:array|matrix|aligned)\}\s*\\right\s*\."
    rf"|\\end\{{(?!{ENVIRONMENTS}\}})[A-Za-z*]+\}}",
    "row": r"\\\\\*?(?:\[-?[0-9.]+\s*[a-z]{2}\])?",
    "skip": rf"\\begin\{{(?:align(?:ed)?at|IEEEeqnarray)\*?\}}\{{\w+\}}|\\(?:begin|end)\{{{ENVIRONMENTS}\}}(?:\[[tbc]\])?"
    rf"|\\(?:label|tag\*?|[hv]?phantom|[hv]space\*?|color|textcolor)\s*{_BRACED}|\\(?:left|right)\s*\.|\$|\{{\}}|\\[][(),;:! ]"
    r"|(?<!\\)%.*|\\(?:nonumber|notag|boxed|qedhere|displaybreak|allowbreak|forall|shove(?:left|right))"
    + _END,
    "stacked": rf"\\(?:overset|stackrel|underset)\s*(?:{_BRACED}|\\?\w+)\s*(?:\{{[^{{}}]*\}}|=)",
    "relation": "|".join(_RELATIONS.values()),
    "words": rf"(?:\\left)?\(\s*{_WORDS}[^()]*\)|{_WORDS}|(?<=\s)(?:for|where|with)(?=\s)",
    "stop": r"[,;]|\\(?:implies|iff|(?:Long|Left|Longleft)?[Rr]ightarrow)" + _END + "|[⇒⟹⇔]",
    "gap": r"\\q?quad" + _END,
    "tab": "&",
    "open": r"[([{]|\\\{",
    "close": r"[)\]}]|\\\}",
    "other": r"\\[A-Za-z]+|\\?.|\n",
}
_LEXEME = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _PATTERNS.items()))
_OPERATOR = r"(?:[-+−*/×·]|\\times|\\cdot)"
_NAMES = re.compile(r"(?:\s*\\?\w+(?:_\{\w+\})?\s*,)*\s*\\?[^\W\d]\w*(?:_\{\w+\})?\s*")
_DECLARES = re.compile(
    r",[\\\w\s,{}]*(?:~|∼|\\sim|=\s*(?:symmetric|matrix|vector|scalar|real|gaussian|wigner)\b)"
)


class Side(NamedTuple):
    relation: str  # to the side before it; "" for the first
    source: Any
    at: int  # its offset in the text, or its index in a list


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
        is_law = self.sides[-1].relation == "∼" and re.match(
            r"\s*(?:\\mathcal\W*)?(?:N|𝒩|\\?mu)", self.sides[-1].source
        )
        return bool(is_law and len(self.sides) == 2 and _NAMES.fullmatch(self.sides[0].source))


class _Clause(NamedTuple):
    """What stands between two separators."""

    after: str  # the strongest separator before it: gap, tab, row, words or stop
    starts_row: bool
    column: int
    is_left: bool  # whether it begins before the first & of its row
    sides: list[Side]


def _relation(found: str) -> str:
    if stacked := re.fullmatch(
        r"\\(?:overset|stackrel|underset)\s*(.*?)\s*(?:\{([^{}]*)\}|=)", found, re.DOTALL
    ):
        label, sign = re.sub(r"\\(?:text|math)[a-z]*|[{}\s\\.]", "", stacked[1]), (stacked[2] or "=").strip()
        special = {"def": ":=", "Delta": ":=", "triangle": ":=", "d": "∼", "D": "∼", "law": "∼", "L": "∼"}
        return special.get(label, "=") if sign == "=" else _relation(sign)
    return next((name for name, pattern in _RELATIONS.items() if re.fullmatch(pattern, found)), "")


def _lists_names(text: str, at: int) -> bool:
    """Whether a comma stands between the names of a declaration, as in x, y ~ N(0, 1)."""
    before = text[max(at - 80, 0) : at]
    return bool(
        _DECLARES.match(text, at)
        and re.search(r"(?:^|[,;&$]|quad|where|with|\\text\{[^{}]*\})\s*\\?\w+(?:_\{\w+\})?\s*$", before)
    )


def _lexemes(text: str) -> Iterator[tuple[str, str, int]]:
    """Inside brackets everything is mathematics, and rows are joined unless they belong to cases."""
    depth, environments = 0, 0
    is_conditional = re.search(r"\bif\b.*\belse\b", text) is not None
    for match in _LEXEME.finditer(text):
        kind, found = str(match.lastgroup), match[0]
        environments += (kind == "begin") - (kind == "end" and environments > 0)
        depth += (kind == "open") - (kind == "close" and depth > 0)
        if kind in ("relation", "stacked"):
            is_test = is_conditional and _relation(found) in INEQUALITIES
            kind = "relation" if _relation(found) and not is_test else "other"
        if kind == "words" and (word := re.fullmatch(r"\\\w+\s*\{([A-Za-z]+)\}", found)):
            is_apart = re.search(r"(?:quad|&|,)\s*$", text[max(match.start() - 12, 0) : match.start()])
            kind = (
                "words"
                if (is_apart or word[1] in ("for", "if", "where")) and not calls.find(word[1])
                else "other"
            )
        is_typed_and = kind == "tab" and "\\" not in text and depth
        if kind == "skip" or (depth and not environments and kind in ("row", "tab") and not is_typed_and):
            kind, found = "other", " "
        elif (
            depth
            or environments
            or kind in ("open", "close", "end")
            or (found == "," and (is_conditional or _lists_names(text, match.start())))
        ):
            kind = "other"
        yield kind, found, match.start()


def _clauses(text: str) -> Iterator[_Clause]:
    strength = ("", "gap", "tab", "row", "words", "stop")
    after, starts_row, tabs, column, is_left = "", True, 0, 0, True
    sides: list[Side] = []
    for kind, found, at in [*_lexemes(text), ("row", "", len(text))]:
        if kind == "relation":
            column = column if any(x.relation for x in sides) else tabs // 2
            sides.append(Side(_relation(found), "", at))
        elif kind == "other":
            if not sides and not found.isspace():
                sides, is_left = [Side("", "", at)], not tabs
            sides[-1:] = [x._replace(source=x.source + found) for x in sides[-1:]]
        elif (
            kind in ("gap", "tab")
            and sides
            and (not sides[-1].source.strip() or (not sides[0].relation and not sides[1:]))
        ):
            tabs += kind == "tab"
            sides[-1] = sides[-1]._replace(source=sides[-1].source + " ")
        else:
            if (
                sides
                and sides[-1].source.rstrip().endswith(".")
                and not sides[-1].source.rstrip().endswith("right.")
            ):
                sides[-1] = sides[-1]._replace(source=sides[-1].source.rstrip()[:-1])
            if any(x.relation or x.source.strip() for x in sides):
                yield _Clause(
                    after, starts_row, column, is_left, [x._replace(source=x.source.strip()) for x in sides]
                )
                after, starts_row = "", False
            after, sides = (
                max(after.replace("words", "row") if kind == "row" else after, kind, key=strength.index),
                [],
            )
            tabs, starts_row = (0, True) if kind == "row" else (tabs + (kind == "tab"), starts_row)


def _continues(clause: _Clause, chain: Chain, is_multline: bool) -> bool:
    """Whether the clause carries on the last side of the chain."""
    first, last = clause.sides[0].source, chain.sides[-1].source
    if not last or re.search(f"{_OPERATOR}$", last):
        return True
    if clause.after == "stop" or (clause.after == "words" and not clause.starts_row):
        return False
    if re.match(_OPERATOR, first):
        is_new = (
            first[0] in "-−" and clause.is_left and clause.sides[1:] and chain.sides[1:] and not is_multline
        )
        return not is_new
    return (is_multline and clause.after == "row") or (not clause.sides[1:] and clause.starts_row)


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
            is_repeated = re.search(r"(?:\+|\\times|\\cdot)$", last.source) and re.match(
                r"\+|\\times|\\cdot", first.source
            )
            source = re.sub(f"{_OPERATOR}$", "", last.source) if is_repeated else last.source
            current.sides += [last._replace(source=f"{source} {first.source}".strip()), *others]
        else:
            current = _started(clause, found, heads) or current
    return found


def _started(clause: _Clause, found: list[Chain], heads: dict[int, Chain]) -> Chain | None:
    """A new chain, unless the clause is a condition on the last one or a remark."""
    is_aside = bool(found) and not clause.starts_row
    chain, relations = Chain(clause.sides, is_aside), {x.relation for x in clause.sides[1:]}
    main = next((x for x in reversed(found) if not x.is_aside), None)
    if is_aside and main and not relations:
        text = clause.sides[0].source
        if (
            re.fullmatch(r"(?:\\left)?\(.*\)", text)
            and (inner := chains(re.sub(r"^(?:\\left)?\(|(?:\\right)?\)$", "", text)))[:1]
            and inner[0].sides[1:]
        ):
            for x in inner:
                _started(clause._replace(sides=x.sides), found, heads)
            return None
        if (
            clause.after == "words"
            or (re.fullmatch(r"\((?:[\d.]+|\\?[a-z*]+)\)|\\eqref\S*|\\?[a-z]+", text)
            and clause.after != "stop")
        ):
            return None
    if is_aside and main and relations and relations <= set(INEQUALITIES):
        main.conditions.append(chain.text)
        return None
    found.append(chain)
    if not is_aside or (clause.column and clause.after == "tab"):
        heads[clause.column if is_aside else 0] = chain
    return chain
