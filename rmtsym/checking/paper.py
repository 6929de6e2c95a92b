"""Every display of a paper. Unlike a pasted chain, a paper also holds equations that are not identities."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from string import ascii_letters
from typing import Any

from rmtsym.checking import sentences
from rmtsym.checking.claims import assuming
from rmtsym.checking.layout import Chain, Side, chains
from rmtsym.checking.provisos import Proviso, latest, provisos, under
from rmtsym.checking.reading.context import Context, definition, heading, mentions
from rmtsym.checking.reading.formulas import declaring, read_side
from rmtsym.checking.reading.grammar import folded
from rmtsym.checking.redefinitions import (
    cancelling,
    drawn_in,
    is_list,
    is_random,
    moment_of,
    names_in,
    without_laws,
    without_values,
)
from rmtsym.checking.sides import Outcome
from rmtsym.checking.source import Part, parts
from rmtsym.checking.steps import PARAMETERS, Found, Step, Walk, as_identity
from rmtsym.checking.verdict import Verdict
from rmtsym.core.errors import RmtsymError
from rmtsym.laws import catalogue
from rmtsym.laws.law import Law

_UNKNOWNS = re.compile(r"(?!mu$)(?:m|g|G|delta|q)(?:tilde|bar|hat|star)?(?:[a-z]|mu|nu)?")
_ALTERNATIVES = re.compile(r"\\(?:text|mbox|intertext|q?quad|begin\{cases)|[<>]|\\[lg]eq?\b|&&")
_TRANSPOSE_OR_TRACE = re.compile(r"ᵀ|tr\(|det\(")
_DERIVATIVE = re.compile(
    r"∂|\\partial|\\[td]?frac\s*\{\s*(?:\\\w+\W*)?d(?![a-z]{2})|\bd(?:\^\d)? ?/ ?d|\\over\s*d(?![a-z]{2})"
)
_USUAL_MEAN = re.compile(r"[01]|1/2|0?\.5|\\[td]?frac12")  # as in centring, a normalisation, or for a median
_COVARIANCE = re.compile(r"(?<![A-Za-z\\])I(?![a-ce-z])|\\(?:Sigma|Lambda)|[ΣΛ]")
_MAPPED = re.compile(r"([^:=]{1,80}?)(?::(?!=)|\\(?:colon|gets|leftarrow)\b)")  # as in f: x ↦ ...
_MAX_LISTED = 30  # names in one list
_POSITIVE = ("ell", "gamma", "q", "s", "r")
_LAWS: dict[str, Callable[[], Law]] = {
    "mp": catalogue.marchenko_pastur,
    "sc": catalogue.semicircle,
    "semicircle": catalogue.semicircle,
}
_DIRECTIVES = "assume CONDITION, where NAME = MEANING, law mp, law sc, identity, skip or reset"


class _Paper(Walk):
    def __init__(self, context: Context, text: str) -> None:
        super().__init__(context)
        self.start, self.parts = context, parts(text)
        self.part: Part | None = None  # the display in hand
        self.stated: set[str] = set()  # the names that it has defined
        self.matrices = _called_matrices(text)  # and those that a step has used as such
        self.last: Side | None = None
        self.listed: list[Chain] = []  # inline names that are joined to the next formula
        self.is_identity = False  # whether a directive vouches for the display
        self.has_held = False  # whether an earlier step of the chain did
        self.governing: list[Proviso] = []  # the conditions in the display's own sentence
        self.standing: list[Proviso] = []  # and those that earlier sentences have set

    def chain(self, chain: Chain) -> Iterator[Found]:
        self.has_held = False
        for found in super().chain(chain):
            self.has_held |= bool(found.verdict)
            yield found

    def step(self, before: Side, side: Side, chain: Chain) -> tuple[str, Verdict]:
        """A step that fails is tried under the text's conditions. Only those of its sentence can pass it."""
        kind, verdict = super().step(before, side, chain)
        if not verdict and (own := self.usable(self.governing, before, side)):
            new_kind, new = super().step(before, side, under(own, chain))
            if new or new.status == "refuted":
                kind, verdict = new_kind, replace(new, notes=(*new.notes, *map(str, own)))
        if not verdict and self.usable(self.standing, before, side):
            needed = self.usable(latest(self.standing, self.governing), before, side)
            if super().step(before, side, under(needed, chain))[1]:
                reason = f"it holds only with {' and '.join(map(str, needed))}; assume that with a directive."
                return "checked", Verdict("inconclusive", reason)
        return kind, verdict

    def usable(self, stated: list[Proviso], before: Side, side: Side) -> list[Proviso]:
        """Those that can be read, and speak of a name in the step."""
        text = f"{before.source} {side.source}"
        return [x for x in stated if any(mentions(text, y) for y in x.names) and self.can_assume(x.text)]

    def is_new(self, name: str, left: str, right: Any) -> bool:
        """A name that the paper defined may be defined anew, as for another activation.

        It is a claim if it is true, or if it gives the value of a mean or an integral that is general or
        that one edit would match. So is a name that rows of one display repeat, with no word between.
        """
        known = self.context.definitions.get(folded(name))
        if known is None or not known.origin or self.is_identity or folded(name) in self.stated:
            return known is None
        try:
            outcome = as_identity(right, left, self.context)
            is_closed = outcome.has_operator and not read_side(right, self.context).has_operator
        except RmtsymError:
            return True
        is_general = any(x.parameters and x != known for x in outcome.used)
        return not (outcome.verdict or (is_closed and (is_general or outcome.verdict.hint)))

    def define(self, names: list[str], value: Any, origin: str) -> tuple[str, Verdict]:
        name = (heading(names[0]) or ("", ()))[0]
        known, found = self.context.definitions.get(folded(name)), super().define(names, value, origin)
        if self.part and not _ALTERNATIVES.search(self.part.text) and folded(name) not in PARAMETERS:
            self.stated.add(folded(name))
        if known is None or known.parameters or not known.origin:
            return found
        reason = f"it is read as a new definition, and is not shown to equal the one {known.origin}."
        return "not checked", Verdict("inconclusive", reason)

    def settled(self, outcome: Outcome, before: Side, side: Side, unread: list[str]) -> tuple[str, Verdict]:
        kind, verdict = super().settled(outcome, before, side, unread)
        if outcome.is_matrix and not _is_unmarked(verdict) and _TRANSPOSE_OR_TRACE.search(verdict.target):
            self.matrices |= outcome.claim | outcome.target
        if self.is_identity or verdict or kind != "checked":
            return kind, verdict
        if reason := self.equation(outcome, before, side):
            return "not checked", Verdict("inconclusive", f"it is not an identity, and {reason}.")
        if verdict.status == "refuted" and (reason := self.tacit(outcome, before, side)):
            return kind, Verdict("inconclusive", reason)
        return kind, verdict

    def equation(self, outcome: Outcome, before: Side, side: Side) -> str | None:
        """Why a step that is false in general need not be a mistake."""
        new, lost = outcome.claim - outcome.target, outcome.target - outcome.claim
        name = heading(before.source)
        if name and folded(name[0]) not in self.context.definitions:
            return f"is read as an equation for {name[0]}"
        if name and not (outcome.claim or outcome.target or outcome.has_operator):
            return f"is read as giving {name[0]} a value"
        if outcome.verdict.status != "refuted" and not new:
            return None
        if new and not self.is_misprint(new, outcome, side):
            return f"may rest on what {', '.join(sorted(new))} stand{'s' * (len(new) == 1)} for"
        # A step that one edit repairs was meant as an identity, unless it is about a mean or a matrix.
        is_near = outcome.verdict.hint and not (outcome.is_matrix or outcome.has_operator)
        unknowns = [] if outcome.is_matrix else sorted(filter(_UNKNOWNS.fullmatch, outcome.target))
        if outcome.has_operator and _DERIVATIVE.search(before.source) and side.source not in ("0", "1"):
            return None  # Only a stationary or a critical point is solved for.
        if unknowns and (lost or not is_near):
            return f"is read as an equation in {', '.join(unknowns)}"
        is_evaluation = outcome.has_operator and (lost <= {"tau", "c"} or not _is_constraint(before, side))
        if not lost or is_near or is_evaluation or (self.has_held and not outcome.is_matrix):
            return None
        return f"is read as an equation in {', '.join(sorted(outcome.target))}"

    def is_misprint(self, new: frozenset[str], outcome: Outcome, side: Side) -> bool:
        """A name that occurs nowhere else was never explained, so it is a slip if one edit takes it out."""
        repair = outcome.verdict.repair
        if repair is None or heading(side.source) or any(map(_UNKNOWNS.fullmatch, new)):
            return False
        is_gone = {folded(x.name) for x in repair.free_symbols} == outcome.target != set()
        return is_gone and not any(mentions(x.text, y) for x in self.parts if x is not self.part for y in new)

    def tacit(self, outcome: Outcome, before: Side, side: Side) -> str | None:
        """What the paper may have said in words, and would make the step true."""
        verdict = outcome.verdict
        sides = f"{verdict.claim} {verdict.target}"
        is_open = _is_unmarked(verdict) and "⁻¹" not in sides and len(outcome.target & self.matrices) < 2
        if is_open and self.holds_for_numbers(outcome, before, side):
            return "it holds for numbers and not for matrices; declare which with a directive."
        # Being orthonormal can matter only to a matrix that meets its own transpose or inverse.
        frames = [x for x in "UV" if len(set(re.findall(rf"{x}[₀-₉]*([ᵀ⁻]?)", sides))) > 1 or "det" in sides]
        if outcome.is_matrix and not verdict.hint and any(x[0] in frames for x in outcome.target):
            return "it fails for general matrices, but U or V may be orthonormal."
        if outcome.is_matrix:
            return verdict.holds and f"it holds only for {verdict.holds}; declare that with a directive."
        if any(note.startswith("φ") for note in verdict.notes):
            return "it fails if φ is the normal density; define φ with a directive."
        positive = [f"{x} > 0" for x in _POSITIVE if x in outcome.target]
        if positive and as_identity(side.source, before.source, self.context.assuming(*positive)).verdict:
            return f"it holds only if {' and '.join(positive)}; assume that with a directive."
        return None

    def holds_for_numbers(self, outcome: Outcome, before: Side, side: Side) -> bool:
        context = self.context.defining(*(definition(x, "scalar") for x in outcome.target))
        return bool(as_identity(side.source, before.source, context).verdict)

    def direct(self, text: str) -> None:
        word, _, rest = (x.strip() for x in text.partition(" "))
        name, equals, value = rest.partition("=")
        if word == "assume" and rest:
            self.context = assuming(self.context, rest)
        elif word == "where" and equals:
            self.context = self.context.defining(definition(name.strip(), value.strip()))
        elif word == "law" and rest.lower() in _LAWS:
            self.context = replace(self.context, law=_LAWS[rest.lower()]())
        elif text == "reset":
            self.context, self.standing = self.start, []
        else:
            raise RmtsymError(f"The directive '{text}' is not known. Write {_DIRECTIVES}.")

    def declare(self, chain: Chain) -> Iterator[Found]:
        if not _COVARIANCE.search(chain.sides[1].source) or chain.sides[0].source.startswith(("(", "\\left")):
            yield from super().declare(chain)
        else:
            reason = "it is read as the law of a vector, and only numbers and pairs can be declared."
            yield Found(chain.sides[0], chain.text, "not checked", Verdict("inconclusive", reason))

    def inline(self, part: Part) -> None:
        """Running text is not checked, but it may declare a variable, define a function or reuse a name."""
        self.place, origin = partial(_place, part), f"on line {part.line}"
        found = chains(part.text)
        is_bare = all(not x.sides[1:] and is_list(x.text) for x in found)
        listed, self.listed = self.listed, []
        if is_bare and sentences.is_joined(part):
            self.listed = [*listed, *found][-_MAX_LISTED:]
        self.context = without_laws(self.context, drawn_in([*listed, *found], self.context), origin)
        for chain in found:
            if chain.is_declaration and not part.problem:
                list(self.declare(chain))
            else:
                self.reuse(chain, may_define=not part.problem)
                self.heed_moment(chain, origin)
        if found:
            self.heed_words(part, [*listed, *found], is_bare)

    def heed_moment(self, chain: Chain, origin: str) -> None:
        """A moment that the laws in force do not give, as in E[z_1 z_2] = r, shows that others are meant."""
        if [x.relation for x in chain.sides[:2]] != ["", "="]:
            return
        left, right = chain.sides[0].source, chain.sides[-1].source
        if names := moment_of(left, self.context):
            with suppress(RmtsymError):
                if as_identity(right, left, self.context).verdict:
                    return
            self.context = cancelling(self.context, names, chain.text, origin)

    def heed_words(self, part: Part, found: list[Chain], is_bare: bool) -> None:
        """The words round a formula may give its names a law or a new meaning, or tie them together."""
        names, origin = [y for x in found for y in names_in(x.sides[0].source)], f"on line {part.line}"
        is_known = all(is_random(x, self.context) for x in names)
        if is_bare and names and (words := sentences.description(part, is_known)):
            self.context = cancelling(self.context, names, words, origin)
            if sentences.is_standard(words) and not re.search(r"\\(?:mathbf|b[mfo]|vec)|\^", part.text):
                self.context = declaring(self.context, f"{', '.join(names)} ~ N(0, 1)", origin)
        elif found[-1].is_declaration and "(" not in found[-1].sides[0].source:
            if words := sentences.dependence(part):
                self.context = cancelling(self.context, names, words, origin)
        elif mapped := _MAPPED.match(part.text):
            self.forget(mapped[1])
        elif sentences.is_renamed(part):
            self.forget(part.text)

    def forget(self, text: str) -> None:
        """Drop what the paper has defined this name to be."""
        name = (heading(text) or ("", ()))[0]
        if (known := self.context.definitions.get(folded(name))) and known.origin:
            self.context = self.context.forgetting(name)

    def reuse(self, chain: Chain, may_define: bool) -> None:
        """Outside a checked display, `name = ...` cancels the name's meaning, or defines a function."""
        self.context = without_values(self.context, chain, self.place(chain.sides[0]))
        name = _left_name(chain, "=", ":=")
        if may_define and name and folded(name) not in self.context.definitions:
            left, right = (x.source for x in chain.sides[:2])
            meaning = definition(left, right, self.place(chain.sides[0]))
            if meaning.parameters and self.defines(left, "=", right):
                self.context = self.context.defining(meaning)

    def passed_over(self, part: Part) -> None:
        """A display that is skipped or cannot be read may still give a name a new meaning."""
        found = chains(part.text)
        self.context = without_laws(self.context, drawn_in(found, self.context), f"on line {part.line}")
        for chain in found:
            if chain.is_declaration and not part.problem:
                list(self.declare(chain))
            elif not mentions(chain.sides[-1].source, _left_name(chain, "=", ":=") or "?"):
                self.reuse(chain, may_define=False)

    def displayed(self, part: Part) -> Iterator[Step]:
        found, self.part, self.stated = chains(part.text), part, set()
        if found and found[0].sides[0].relation and self.last:  # It goes on from the display before it.
            found[0].sides.insert(0, self.last._replace(relation="", at=0))
        self.last = next((x.sides[-1] for x in reversed(found) if not x.is_aside), None)
        for side, text, kind, verdict in self.display(found):
            yield Step(0, _line(part, side), text, kind, verdict)
        for chain in found:
            name = folded(_left_name(chain, "=") or "")
            if name in PARAMETERS and (known := self.context.definitions.get(name)) and known.origin:
                self.reuse(chain, may_define=False)
            elif mapped := _MAPPED.match(chain.text):
                self.forget(mapped[1])


def _left_name(chain: Chain, *signs: str) -> str | None:
    """The name that stands alone before one of these signs."""
    found = heading(chain.sides[0].source) if chain.sides[1:] and chain.sides[1].relation in signs else None
    return found[0] if found else None


def _is_constraint(before: Side, side: Side) -> bool:
    """Whether a derivative is set to 0, or a mean, an integral or a sum to 0, 1/2 or 1."""
    value = re.sub(r"[\s{}]", "", side.source)
    return value == "0" if _DERIVATIVE.search(before.source) else bool(_USUAL_MEAN.fullmatch(value))


def _is_unmarked(verdict: Verdict) -> bool:
    return any("do not commute" in note for note in verdict.notes)


def _called_matrices(text: str) -> set[str]:
    """The capitals that stand inline in a sentence about matrices."""
    sentences = (x for x in re.split(r"\.\s|\n\s*\n", text) if re.search("matri(?:x|ces)\\b(?!\\})", x))
    lists = (y for x in sentences for y in re.findall(r"\$([A-Z](?:\s*,\s*[A-Z])*)\s*(?:\$|\\in\b)", x))
    return set(re.findall("[A-Z]", " ".join(lists)))


def _line(part: Part, side: Side) -> int:
    return part.line + part.text.count("\n", 0, side.at)


def _place(part: Part, side: Side) -> str:
    return f"on line {_line(part, side)}"


def check_paper(text: str, context: Context) -> list[Step]:
    """A step for each relation of each display, and for whatever could not be read."""
    paper, steps, mark = _Paper(replace(context, letters=ascii_letters), text), list[Step](), ""
    words = ""
    for k, part in enumerate(paper.parts):
        words = sentences.opening(part, words)
        # A "where" clause comes before its display, and before the directives for it.
        if not k or paper.parts[k - 1].kind != "directive":
            _read_ahead(paper, k)
        paper.place = partial(_place, part)
        if part.kind == "directive" and part.text.partition(" ")[0] in ("skip", "identity"):
            mark = part.text.partition(" ")[0]
        elif part.kind == "directive":
            try:
                paper.direct(part.text)
            except RmtsymError as refusal:
                raise RmtsymError(f"line {part.line}: {refusal}") from None
        elif part.kind == "inline":
            with suppress(RmtsymError):
                paper.inline(part)
                if sentences.is_standing(words):
                    paper.standing = latest(paper.standing, provisos(part))
        else:
            paper.governing = [y for x in sentences.governing(paper.parts, k) for y in provisos(x)]
            paper.is_identity = mark == "identity"
            paper.last = None if part.problem or mark == "skip" else paper.last
            steps += _steps(paper, part, mark == "skip")
            mark = words = ""
    return [replace(step, index=k) for k, step in enumerate(steps)]


def _read_ahead(paper: _Paper, start: int) -> None:
    """Take in the rest of a display's sentence. If that speaks twice of a name, the first counts."""
    k = next((j for j in range(start, len(paper.parts)) if paper.parts[j].kind != "directive"), start)
    found = sentences.trailing(paper.parts, k) if paper.parts[k].kind == "display" else []
    for part in (*found, *reversed(found)):
        with suppress(RmtsymError):
            paper.inline(part)
    if found:
        paper.listed = []


def _steps(paper: _Paper, part: Part, is_skipped: bool) -> list[Step]:
    problem = "a directive says to skip it." if is_skipped else part.problem
    try:
        if not problem:
            return list(paper.displayed(part))
    except RmtsymError as refusal:
        problem = str(refusal)
    with suppress(RmtsymError):
        paper.passed_over(part)
    return [
        Step(0, part.line, part.text, "skipped" if is_skipped else "unread", Verdict("inconclusive", problem))
    ]
