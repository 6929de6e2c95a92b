"""Conditions that a paper states in its running text, such as "for $0 < c < 1$"."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from rmtsym.checking.layout import Chain, chains
from rmtsym.checking.lexemes import INEQUALITIES
from rmtsym.checking.reading.context import heading
from rmtsym.checking.redefinitions import names_in
from rmtsym.checking.respelling import in_unicode
from rmtsym.checking.source import Part

_LONGEST = 300  # characters of an inline formula


class Proviso(NamedTuple):
    text: str
    line: int

    def __str__(self) -> str:
        return f"{in_unicode(self.text)} as stated on line {self.line}"

    @property
    def names(self) -> frozenset[str]:
        return frozenset(names_in(self.text))


def provisos(part: Part) -> list[Proviso]:
    r"""The inequalities of an inline formula, and the numbers that it gives to names.

    >>> [x.text for x in provisos(Part("inline", 1, r"a, b > 0, c = p/n < 1, \tau = 2, v = a + b"))]
    ['b > 0', 'a > 0', 'c < 1', '\\tau = 2']
    """
    is_read = not part.problem and len(part.text) <= _LONGEST
    return [Proviso(x, part.line) for x in _conditions(part.text)] if is_read else []


def latest(earlier: list[Proviso], later: list[Proviso]) -> list[Proviso]:
    """What is said later of a name replaces what was said of it before."""
    names = {y for x in later for y in x.names}
    return [*(x for x in earlier if not x.names & names), *later]


def under(stated: list[Proviso], chain: Chain) -> Chain:
    return replace(chain, conditions=[*chain.conditions, *(x.text for x in stated)])


def _conditions(text: str) -> Iterator[str]:
    listed: list[str] = []  # the names before a comma, as in a, b > 0
    is_single = all(x.sides[1:] for x in chains(text) if x.is_aside)  # unlike k = 1, 2, 3
    for chain in chains(text):
        first = chain.sides[0].source
        listed = [*listed, first] if not chain.sides[1:] and heading(first) else []
        for before, side in pairwise(chain.sides):
            if side.relation in INEQUALITIES:
                yield f"{first if before.relation == '=' else before.source} {side.relation} {side.source}"
            elif side.relation == "=" and is_single and heading(first) and not names_in(side.source):
                yield f"{first} = {side.source}"
        for k, condition in enumerate(chain.conditions):
            yield from _conditions(condition)
            if not k and len(sides := chains(condition)[0].sides) == 2:
                yield from (f"{x} {sides[1].relation} {sides[1].source}" for x in listed)
