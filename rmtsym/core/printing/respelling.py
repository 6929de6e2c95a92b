"""The user's own notation.

A symbol is known by the LaTeX that it usually has, so one map serves expressions, sentences, and traces
that were spelled in advance. `notated` prints twice: once to learn which symbols occur, and once with the
map. Only what goes on the page is respelled. `printing.text` and `printing.latex` never are, so nothing
that a derivation stores or caches depends on a notation.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any, Literal

from rmtsym.core.errors import RmtsymError
from rmtsym.core.printing import names
from rmtsym.core.printing.characters import GREEK
from rmtsym.core.printing.spellings import Spelling, read_spelling
from rmtsym.core.printing.tree import Atom, Call, Limits, Node, Row

Notation = Mapping[Any, str] | None
Role = Literal["value", "function", "prose"]

_GROUP = r"\{(?:[^{}]|\{[^{}]*\})*\}"
_LETTER = rf"[A-Za-z]|\\(?:{'|'.join(GREEK.values())})(?![A-Za-z])"
_BASE = rf"\\(?:mathrm|operatorname)\{{[A-Za-z]+\}}|\\mathbf\{{(?:{_LETTER})\}}|{_LETTER}"
_NAME = re.compile(
    rf"(?:(?P<accent>\\(?:bar|tilde|hat))\{{(?P<under>{_BASE})\}}|(?P<base>{_BASE}))"
    rf"(?P<index>_{_GROUP})?(?P<primes>'*)"
)
_PIECE = re.compile(
    rf"(?P<name>\\text\{{`\}}.*?\\text\{{'\}}|{_NAME.pattern})|(?P<sign>\\math(?:bb|cal){_GROUP})"
    rf"|\\(?:text|begin|end|operatorname\*?){_GROUP}|_{_GROUP}|\\[A-Za-z]+|\\."
)


@dataclass(frozen=True)
class _Respelled(Atom):
    """An atom that is not to be looked up a second time."""


@dataclass
class _Survey:
    """The symbols that were printed: how each was used, and the names that it had in expressions."""

    roles: dict[str, set[Role]] = field(default_factory=dict)
    names: dict[str, set[str]] = field(default_factory=dict)
    signs: set[str] = field(default_factory=set)  # which no key names, such as the e of an exponential

    def in_formulas(self, symbol: str) -> bool:
        return bool(self.roles.get(symbol, set()) - {"prose"})

    def stands_alone(self, letter: str) -> bool:
        return any(_unadorned(symbol) == letter and self.in_formulas(symbol) for symbol in self.roles)

    def meant_by(self, key: str) -> set[str]:
        is_latex = bool(re.search(r"[\\{]", key))
        usual = read_spelling(key).tex if is_latex else (names.accented(key) or names.styled(key)).tex
        found = {symbol for symbol, own in self.names.items() if key in own}
        if not found or usual not in self.names:
            found.add(usual)
        if not self.in_formulas(usual):  # A sentence has u where a formula has a bold one.
            found |= {symbol for symbol in self.roles if _unadorned(symbol) == usual}
        return found

    def typed(self, symbol: str) -> str:
        """A key that names it."""
        name = re.sub(r"\\(bar|tilde|hat)\{(.*?)\}", r"\2\1", _unadorned(symbol)).replace(",", "_")
        return min(self.names.get(symbol) or [re.sub(r"\\mathrm|[\\{}]", "", name)])


@dataclass(frozen=True)
class _Map:
    entries: Mapping[str, tuple[str, Spelling]]  # for each symbol, the user's key and spelling
    survey: _Survey

    def find(self, symbol: str) -> tuple[str, Spelling] | None:
        """Primes, accents and subscripts follow their letter, unless a numbered one is a thing apart."""
        if symbol in self.entries or not (parts := _NAME.fullmatch(symbol)):
            return self.entries.get(symbol)
        index, primes = parts["index"] or "", parts["primes"]
        if primes:
            found = self.find(symbol.removesuffix(primes))
            return found and (found[0], Spelling(found[1].under("^") + primes, "raised"))
        stem = symbol.removesuffix(index)
        apart = re.fullmatch(r"_\{(\d+|[ijkn])\}", index) and self.survey.stands_alone(stem)
        shortened = symbol in (names.styled(name).tex for name in names.SHORT)
        if index and not (apart or shortened) and (found := self.find(stem)):
            return found[0], Spelling(found[1].under("_") + index, "lowered")
        if parts["accent"] and (found := self.find(parts["under"] + index)):
            return found[0], found[1]._replace(tex=f"{parts['accent']}{{{found[1].tex}}}")
        return None


_ACTIVE: ContextVar[_Survey | _Map | None] = ContextVar("notation", default=None)


def notated(notation: Notation, render: Callable[[], str], *others: Callable[[], object]) -> str:
    """What `render` prints, in the notation. Symbols that `others` print count as occurring too."""
    if notation is not None and not isinstance(notation, Mapping):
        raise RmtsymError(f"notation={notation!r} is not a mapping; pass one such as {{'tau': 'sigma^2'}}")
    outer = _ACTIVE.get()
    if not notation or isinstance(outer, _Survey):
        return render()
    spellings, survey = {str(key).strip(): read_spelling(x) for key, x in notation.items()}, _Survey()
    for printer in (render, *others):
        _with(survey, printer)
    entries: dict[str, tuple[str, Spelling]] = {}
    for key, spelling in spellings.items():
        for symbol in survey.meant_by(key):
            if (first := entries.setdefault(symbol, (key, spelling)))[1] != spelling:
                raise RmtsymError(f"{first[0]} and {key} in the notation are one symbol; keep one of them")
    chosen = _Map({**(outer.entries if outer else {}), **entries}, survey)
    used = {found[0] for symbol in survey.roles if (found := chosen.find(symbol))}
    for key in spellings:
        if not any(entries[symbol][0] in used for symbol in survey.meant_by(key)):
            there = ", ".join(sorted(set(map(survey.typed, survey.roles)), key=str.lower)) or "none"
            raise RmtsymError(f"the notation names {key}, which occurs nowhere; the symbols are: {there}")
    _refuse_clashes(chosen)
    return str(_with(chosen, render))


def _with(active: _Survey | _Map, render: Callable[[], object]) -> object:
    token = _ACTIVE.set(active)
    try:
        return render()
    finally:
        _ACTIVE.reset(token)


def _unadorned(symbol: str) -> str:
    symbol = re.sub(r"\\(?:operatorname|text)\{([A-Za-z]{2,})\}", r"\\mathrm{\1}", symbol)
    return re.sub(r"\\(?:mathbf|operatorname)\{(\\?[A-Za-z]+)\}", r"\1", symbol)


def _look(tex: str) -> str:
    """The same for spellings that a reader could not tell apart."""
    tex = re.sub(r"\\(?:operatorname|text)\b", r"\\mathrm", tex).replace(r"\boldsymbol", r"\mathbf")
    tex = tex.replace(r"\overline", r"\bar").replace(r"\wide", "\\").replace(r"^{\prime}", "'")
    return re.sub(r"\\mathit|\\mathrm(?=\{[A-Za-z]{2})|[{} ]", "", tex)


def _refuse_clashes(chosen: _Map) -> None:
    survey = chosen.survey
    found = {symbol: chosen.find(symbol) for symbol in sorted({*survey.roles, *survey.signs})}
    printed = {symbol: own[1].tex if own else symbol for symbol, own in found.items()}
    looks = {symbol: _look(tex) for symbol, tex in printed.items()}
    for pair in combinations(found, 2):
        for a, b in (pair, pair[::-1]):
            own, other = found[a], found[b]
            if own is None or (other and other[0] == own[0] and other[1] == own[1]):
                continue
            # With a parameter σ in the formula, σ² already means its square.
            parts = {_look(x["name"]) for x in _PIECE.finditer(printed[a]) if x["name"]}
            within = own[1].shape in ("raised", "loose") and not printed[a].endswith("'")
            if looks[a] == looks[b]:
                fault = f"would both print as {printed[a]}"
            elif within and looks[b] in parts and "value" in survey.roles.get(b, ()) and b != r"\pi":
                fault = f"would be confused, since {printed[a]} would read as an expression in {printed[b]}"
            else:
                continue
            raise RmtsymError(
                f"in this notation {survey.typed(a)} and {b if b in survey.signs else survey.typed(b)} "
                f"{fault}; spell one of them differently"
            )


def _lookup(symbol: str, role: Role, name: str | None = None) -> Spelling | None:
    active = _ACTIVE.get()
    if isinstance(active, _Survey):
        active.roles.setdefault(symbol, set()).add(role)
        if name:
            active.names.setdefault(symbol, set()).add(name)
    return found[1] if isinstance(active, _Map) and (found := active.find(symbol)) else None


def reserve(sign: str) -> None:
    """Say that a sign is printed which no symbol may come to look like."""
    if isinstance(active := _ACTIVE.get(), _Survey):
        active.signs.add(sign)


def fixed(atom: Atom) -> Atom:
    """An atom that no notation changes."""
    return _Respelled(atom.tex, atom.text, atom.kind)


def is_active() -> bool:
    return _ACTIVE.get() is not None


def in_prose(symbol: str, mark: str) -> str:
    """A symbol of a sentence. The mark is "^" if a power follows it."""
    return found.under(mark) if (found := _lookup(symbol, "prose")) else symbol


def _pieces(tex: str, role: Role) -> Iterator[str]:
    end = 0
    for match in _PIECE.finditer(tex):
        after = tex[match.end() :].lstrip("} ")[:1]
        if match["sign"]:
            reserve(match["sign"])
        if match["name"] and (found := _lookup(match["name"], "function" if after == "(" else role)):
            yield from (tex[end : match.start()], found.under(after))
            end = match.end()
    yield tex[end:]


def _within(atom: Atom, role: Role) -> Atom:
    """Each symbol in LaTeX that was spelled in advance."""
    if isinstance(atom, _Respelled):
        return atom
    tex = re.sub(r"(\\[A-Za-z]+)\0+(?=[A-Za-z])", r"\1 ", "\0".join(_pieces(atom.tex, role)))
    return _Respelled(tex.replace("\0", ""), atom.text, atom.kind)


def respelled(node: Node, name: str | None) -> Node:
    """A symbol, or the head of a call, in the notation. A compound is bracketed as any other would be."""
    match node:
        case _Respelled() | Atom(_, _, "number" | "mark"):
            return node
        case Atom(tex, text, kind) if (match := _PIECE.fullmatch(tex)) and match["name"]:
            if not (found := _lookup(tex, "value", name)):
                return node
            atom = _Respelled(found.tex, text, "word" if found.tex.startswith(r"\mathrm") else kind)
            if found.shape in ("letter", "lowered"):
                return atom
            return Row((atom,), "tight" if found.shape == "raised" else "loose")
        case Atom():
            return _within(node, "value")
        case Row((Atom(_, _, "word") as atom,)):
            return replace(node, items=(_within(atom, "value"),))
        case Call(Atom() as head):
            return replace(node, head=_within(head, "function"))
        case Call(Limits(sign) as head):
            return replace(node, head=replace(head, sign=_within(sign, "function")))
    return node
