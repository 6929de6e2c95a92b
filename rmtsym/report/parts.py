"""What may be a part of a document, and the blocks that it puts on the page."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Protocol, runtime_checkable

import sympy as sp

from rmtsym.core import display, page
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.page import Block, Display, Heading, Passage, Remark
from rmtsym.core.steps import Step, Steps
from rmtsym.core.table import Table
from rmtsym.core.verification.report import Report
from rmtsym.report.labels import Labels
from rmtsym.resolvent.calculus import showing
from rmtsym.resolvent.calculus.proof import Proof


@runtime_checkable
class Tabulated(Protocol):
    """A result that takes part as its table, such as an activation."""

    def table(self) -> Table: ...


@runtime_checkable
class Finding(Protocol):
    """A result that takes part as lines of text, such as a Verdict. The first says what was found."""

    def lines(self) -> list[str]: ...


def adopted(result: Any) -> list[Any]:
    """A result as parts of the kinds that `blocks` knows."""
    if isinstance(result, str):
        if heading := re.fullmatch(r"(##?) +(.+)", result):
            return [Heading(heading[2], len(heading[1]))]
        return [page.Text(words) for words in re.split(r"\n\s*\n", result)]
    if isinstance(result, Step):
        return [Steps([result])]
    if isinstance(result, Formula | Table | Proof | Steps | Report | Remark | page.Grid | sp.Expr | Finding):
        return [result]
    if isinstance(result, Tabulated):
        from rmtsym.laws.law import Law  # here, so that other commands do not load the laws

        # A law with no equation to show is named in the remarks on its transform.
        is_unnamed = isinstance(result, Law) and not result.stieltjes.remarks
        return [*([Remark(f"{result!r}.")] if is_unnamed else []), result.table()]
    raise RmtsymError(
        f"a document cannot hold a {type(result).__name__}; "
        "pass a Formula, Table, activation, law, proof, steps, Report, Verdict, figure or text"
    )


def blocks(part: Any, steps: bool, labels: Labels) -> Iterator[Block]:
    match part:
        case Table() if part.rows:
            yield from _grid(part, steps, labels)
        case Table():
            yield from _formulas(part.formulas, part.shown, list(part), steps, labels)
        case Formula():
            yield from _formulas([part], [part], [_key(part.name)], steps, labels)
        case Proof():
            numbers = iter(range(1, len(part.steps) + 1))
            yield from showing.on_page(
                showing.blocks(part.start, part.steps, part.names, steps),
                lambda: labels.new("eq", f"step{next(numbers)}" if steps else ""),
            )
        case Steps():
            yield from _derivation(part, labels)
        case sp.Expr():
            yield Display([(None, "", part)])
        case Report() | Remark() | Heading() | page.Text() | page.Grid():
            yield part
        case _:
            first, *details = (Remark(line) for line in part.lines())
            yield page.Lines(first, details)


def _key(name: sp.Expr | None) -> str:
    """Only a plain name is part of a label."""
    return str(getattr(name, "name", ""))


def _given(shown: Sequence[display.Shown], before: str, after: str) -> list[Block]:
    rows: list[display.Row] = [(x, "=", y) for x, y in display.given(shown)]
    sentence = page.Inline(before, display.given(shown), f", {after}" if after else ".")
    return (
        [sentence]
        if 0 < len(rows) < 3 and sentence.fits
        else page.passage([before, rows, after] if rows else [])
    )


def _grid(grid: Table, steps: bool, labels: Labels) -> Iterator[Block]:
    values, *rest = grid.on_page()
    assert isinstance(values, page.Grid)
    yield from (replace(values, caption=page.Caption(label=labels.new("tab"))), *rest)
    for name, row in grid.rows.items() if steps else ():
        if derivation := _derivation(distinct_steps(row.formulas), labels, name):
            yield Heading(name, 2)
            yield Passage([*_given(row.shown, "With", "the steps are these."), *derivation])


def _formulas(
    formulas: Sequence[Formula], shown: Sequence[display.Shown], keys: list[str], steps: bool, labels: Labels
) -> Iterator[Block]:
    parts = display.blocks(shown)
    places = dict(zip(display.places(shown, parts), keys, strict=True))
    body: list[Block] = [
        Remark(part)
        if isinstance(part, str)
        else Display(
            part, [labels.new("eq", places[k, j]) if (k, j) in places else "" for j in range(len(part))]
        )
        for k, part in enumerate(parts)
    ]
    # A sentence cannot follow "we have".
    opening = ("Let", "") if not parts or isinstance(parts[0], str) else ("With", "we have")
    yield Passage([*_given(shown, *opening), *body, *page.passage(display.notes(shown, with_given=True))])
    if steps and (derivation := _derivation(distinct_steps(formulas), labels)):
        yield from (Heading("Derivation", 2), *derivation)


def distinct_steps(formulas: Iterable[Formula]) -> list[Step]:
    """The steps of several formulas, giving those they share once."""
    return list(dict.fromkeys(step for f in formulas for step in f.steps))


def _derivation(steps: Sequence[Step], labels: Labels, row: str = "") -> list[Block]:
    own = [labels.new("eq", row, f"step{k + 1}") for k in range(len(steps))]
    return [Steps(steps).on_page(own)] if steps else []
