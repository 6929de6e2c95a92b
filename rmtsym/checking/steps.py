"""Chains of equalities: a verdict for each step, and the first that fails."""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

from rmtsym.checking import decimals
from rmtsym.checking.layout import Chain, Side
from rmtsym.checking.reading.context import Context, Definition, definition, heading, mentions
from rmtsym.checking.reading.conventions import UnknownLaw
from rmtsym.checking.reading.formulas import declaring, relation
from rmtsym.checking.reading.grammar import folded
from rmtsym.checking.redefinitions import drawn_in, without_laws
from rmtsym.checking.respelling import in_unicode
from rmtsym.checking.sides import Outcome, judge
from rmtsym.checking.verdict import Status, Verdict, worst
from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing.names import GREEK_NAMES
from rmtsym.models.notebook import html_table

# A name such as these is set to a value in passing; that does not define it for good.
PARAMETERS = frozenset({"c", "tau", "z", "x", "t", "n", "p", "N", "lam", "ell", "k", "i", "j", "xi"})
_HIDDEN_EQUALITY = re.compile(r"^(?:[_^]\{[^{}]*\}|(?![_^]\{)[^=])*+=")  # other than in a sum's limits
_ORDER_TERM = re.compile(r"(?<![A-Za-z\\])[Oo]\}?(?:_\w|_\{[^()]*?\})?\s*(?:\\[A-Za-z]+|\\!)?\(")


@dataclass(frozen=True)
class Step:
    """One relation of a chain. `kind` is "checked", "definition", "not checked" or "unread"."""

    index: int  # of its right side: in the list, or among all the sides of a text
    line: int  # of the text, from 1
    text: str
    kind: str
    verdict: Verdict

    @property
    def status(self) -> str:
        return self.verdict.status if self.kind == "checked" else self.kind

    def lines(self, place: str) -> list[str]:
        text = textwrap.shorten(self.text, 150, placeholder=" ...")
        return [f"{place}: {self.status}: {text}", *(textwrap.indent(x, "    ") for x in self.details)]

    @property
    def details(self) -> list[str]:
        """For a step that holds, only how it was read."""
        lines = self.verdict.lines()[1:] if self.kind == "checked" else []
        if self.verdict or self.kind == "definition":
            return [x for x in lines if x.startswith("Read")]
        return [self.verdict.reason, *lines]


@dataclass(frozen=True, repr=False)
class Derivation:
    """The verdicts on a chain. It is true only if every step is "proved" or "agrees"."""

    steps: tuple[Step, ...]  # definitions included

    @property
    def verdicts(self) -> tuple[Verdict, ...]:
        """One for each step that is not a definition. One that was not checked is "inconclusive"."""
        return tuple(x.verdict for x in self.steps if x.kind != "definition")

    @property
    def first_error(self) -> int | None:
        """The index of the first line that differs from the one before it."""
        return next((x.index for x in self.steps if x.status == "refuted"), None)

    @property
    def status(self) -> Status:
        return worst(self.verdicts).status if self.verdicts else "inconclusive"

    def __bool__(self) -> bool:
        return self.status in ("proved", "agrees")

    @property
    def _summary(self) -> str:
        count, undecided = len(self.verdicts), sum(x.status == "inconclusive" for x in self.verdicts)
        if self.status == "refuted":
            words = f"step {self.first_error} is the first that fails"
        elif self.status == "inconclusive":
            words = (
                f"{undecided} of {count} steps could not be decided" if count else "there is nothing to check"
            )
        else:
            words = f"all {count} steps hold" if count > 1 else "the step holds"
        return f"{self.status.capitalize()}: {words}."

    def __repr__(self) -> str:
        lines = (line for step in self.steps for line in step.lines(f"step {step.index}"))
        return "\n".join([self._summary, *lines])

    def _repr_html_(self) -> str:
        rows = [[x.index, in_unicode(x.text), x.status, "\n".join(x.details)] for x in self.steps]
        return html_table(self._summary, ["step", "claim", "verdict", ""], rows)


def as_identity(claim: Any, target: Any, context: Context) -> Outcome:
    """A decimal is the claim, on whichever side it stands."""
    if decimals.rounded(target) is not None and decimals.rounded(claim) is None:
        claim, target = target, claim
    return judge(claim, target, context, is_equation=True)


class Found(NamedTuple):
    side: Side
    text: str
    kind: str
    verdict: Verdict


class Walk:
    """Goes through chains in order, and keeps the definitions that they make."""

    def __init__(self, context: Context, place: Callable[[Side], str] = lambda _: "above") -> None:
        self.context, self.place = context, place

    def display(self, chains: Sequence[Chain]) -> list[Found]:
        """Declarations and the definitions that trail a chain come first, since the chain may use them."""
        drawn, place = drawn_in(chains, self.context), self.place(chains[0].sides[0]) if chains else ""
        self.context = without_laws(self.context, drawn, place)
        unread = [y for x in chains if x.is_declaration for y in self.declare(x)]
        # Of two laws for one name, neither is taken for the whole display.
        last = dict(drawn)
        twice = [(x, f"both {y} and {last[x]}") for x, y in drawn if "∼" in y and y != last[x]]
        self.context = without_laws(self.context, twice, place)
        chains = [x for x in chains if not x.is_declaration]
        early = [x for x in chains if x.is_aside and len(x.sides) == 2 and heading(x.sides[0].source)]
        found = [y for x in (*early, *(x for x in chains if x not in early)) for y in self.chain(x)]
        return sorted([*unread, *found], key=lambda x: x.side.at)

    def declare(self, chain: Chain) -> Iterator[Found]:
        try:
            self.context = declaring(self.context, chain.text, self.place(chain.sides[0]))
        except RmtsymError as refusal:
            yield Found(chain.sides[0], chain.text, "unread", Verdict("inconclusive", str(refusal)))

    def chain(self, chain: Chain) -> Iterator[Found]:
        if len(chain.sides) == 1 and _HIDDEN_EQUALITY.search(str(chain.sides[0].source)):
            reason = "its equality stands inside brackets or an environment. Give it a display of its own."
            yield Found(chain.sides[0], chain.text, "unread", Verdict("inconclusive", reason))
        elif len(chain.sides) == 1 or chain.sides[0].relation:
            reason = "there is no equality in it." if not chain.sides[0].relation else "it has no left side."
            yield Found(chain.sides[0], chain.text, "not checked", Verdict("inconclusive", reason))
        for k, (before, side) in enumerate(pairwise(chain.sides)):
            text = f"{before.source} {side.relation} {side.source}"
            name, value = (side, before) if side.relation == "=:" else (before, side)
            may_define = (k == 0 or side.relation == "=:") and not side.is_implied
            if may_define and (names := self.defines(name.source, side.relation, value.source)):
                yield Found(side, text, *self.define(names, value.source, self.place(side)))
            else:
                yield Found(side, text, *self.step(before, side, chain))

    def define(self, names: list[str], value: Any, origin: str) -> tuple[str, Verdict]:
        self.context = self.context.defining(*(definition(x, value, origin) for x in names))
        return "definition", Verdict("inconclusive", "it is a definition.")

    def defines(self, left: Any, sign: str, right: Any) -> list[str]:
        """The names that an equality defines: new ones on its left, which its right does not mention."""
        if sign not in ("=", ":=", "=:") or not isinstance(left, str):
            return []
        if Definition("", (), right).kind:
            return left.split(",")
        if (found := heading(left)) is None or mentions(right, found[0]):
            return []
        if re.fullmatch("[a-z]{2}", found[0]) and found[0] not in GREEK_NAMES:  # a product, such as ab
            return []
        return [left] if sign != "=" or self.is_new(found[0], left, right) else []

    def is_new(self, name: str, left: str, right: Any) -> bool:
        return folded(name) not in (*self.context.definitions, *self.context.renaming)

    def step(self, before: Side, side: Side, chain: Chain) -> tuple[str, Verdict]:
        is_rounded = side.relation == "≈" and decimals.rounded(side.source) is not None
        if side.relation not in ("=", ":=", "=:") and not is_rounded:
            return "not checked", Verdict(
                "inconclusive", f"the relation is {side.relation}, not an equality."
            )
        if any(isinstance(x.source, str) and _ORDER_TERM.search(x.source) for x in (before, side)):
            return "not checked", Verdict("inconclusive", "it holds an order term, so it is not exact.")
        unread = [x for x in chain.conditions if not self.can_assume(x)]
        context = self.context.assuming(*(x for x in chain.conditions if x not in unread))
        try:
            outcome = as_identity(side.source, before.source, context)
        except UnknownLaw as refusal:
            return "not checked", Verdict("inconclusive", str(refusal).partition("\n")[0])
        except RmtsymError as refusal:
            return "unread", Verdict("inconclusive", str(refusal))
        return self.settled(outcome, before, side, unread)

    def settled(self, outcome: Outcome, before: Side, side: Side, unread: list[str]) -> tuple[str, Verdict]:
        verdict = outcome.verdict
        used = dict.fromkeys(f"{x.name} as defined {x.origin}" for x in outcome.used if x.origin)
        if verdict.status == "refuted" and side.relation == "≈" and outcome.target:
            return "not checked", Verdict("inconclusive", "the relation is ≈, not an equality.")
        if verdict.status == "refuted" and unread:
            verdict = Verdict(
                "inconclusive", f"it fails in general, and the condition {unread[0]} is not read."
            )
        return "checked", replace(verdict, notes=(*verdict.notes, *used))

    def can_assume(self, condition: str) -> bool:
        try:
            relation(condition, self.context)
        except RmtsymError:
            return False
        return True
