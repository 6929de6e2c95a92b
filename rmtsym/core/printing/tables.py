"""Tables that fit the line, with no package beyond amsmath and amssymb."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import sympy as sp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.printing.breaking import aligned_lines
from rmtsym.core.printing.characters import escape, wrappable
from rmtsym.core.printing.layout import lay_out
from rmtsym.core.printing.metrics import LINE, text_width
from rmtsym.core.printing.tex import Box, render
from rmtsym.core.printing.tree import Atom, Node, Operator, Related, joined

_Cell = str | Node
_COLUMN_GAP = 12.0
_ROW_GAP = 6.0
_PAGE = 430.0  # A tabular cannot break across pages, so a taller one is cut into several.


def tabular(
    header: Sequence[str | sp.Expr], rows: Sequence[Sequence[str | sp.Expr]], width: float = LINE
) -> str:
    """A table of text and formulas, no wider than `width` points in 10 pt type.

    If its columns do not fit side by side, each row becomes a list of formulas under its first cell.
    """
    for row in rows:
        if len(row) != len(header):
            raise RmtsymError(
                f"A row has {len(row)} cells but the header has {len(header)}: give one for each."
            )
    cells = laid_out([header, *rows])
    boxes = [[_box(cell) for cell in row] for row in cells]
    needed = sum(max(box.width for box in column) + _COLUMN_GAP for column in zip(*boxes, strict=True))
    if needed <= width:
        return "\n".join(_grid(boxes[0], page) for page in _pages(boxes[1:]))
    groups = ["\n".join(_listed(cells[0], row, width)) for row in cells[1:]]
    return "\n".join([r"\begingroup\allowdisplaybreaks\raggedright", *groups, r"\par\medskip\endgroup"])


def laid_out(rows: Sequence[Sequence[str | sp.Expr]]) -> list[list[_Cell]]:
    """The cells, whose formulas share one set of names."""
    nodes = iter(lay_out(*(cell for row in rows for cell in row if not isinstance(cell, str)), notated=True))
    return [[cell if isinstance(cell, str) else next(nodes) for cell in row] for row in rows]


def _box(cell: _Cell) -> Box:
    if isinstance(cell, str):
        return Box(escape(cell), text_width(cell))
    box = render(cell)
    return box._replace(tex=rf"$\displaystyle {box.tex}$" if box.tall else f"${box.tex}$")


def _pages(rows: Sequence[list[Box]]) -> Iterator[list[list[Box]]]:
    page: list[list[Box]] = []
    used = 0.0
    for row in rows:
        height = max(12.0, *(box.height for box in row)) + _ROW_GAP
        if page and used + height > _PAGE:
            yield page
            page, used = [], 0.0
        page.append(row)
        used += height
    yield page


def _grid(header: list[Box], rows: list[list[Box]]) -> str:
    # Unlike \\[6pt], this also parts rows that are deeper than a line of text.
    gap = rf"\noalign{{\vskip {_ROW_GAP / 2:g}pt}}"
    head, *body = (" & ".join(box.tex for box in row) + r" \\" for row in (header, *rows))
    lines = [rf"\hline{gap}", head, rf"{gap}\hline", *(f"{gap} {line} {gap}" for line in body), r"\hline"]
    columns = "l" + "c" * (len(header) - 1)
    return "\n".join(
        [r"\begin{center}", rf"\begin{{tabular}}{{{columns}}}", *lines, r"\end{tabular}", r"\end{center}"]
    )


def _listed(header: Sequence[_Cell], row: Sequence[_Cell], width: float) -> Iterator[str]:
    """One row as a heading, and under it a line for each other cell."""
    pairs = list(zip(header, row, strict=True))
    if isinstance(row[0], str):
        yield rf"\par\medskip\noindent\textbf{{{wrappable(row[0])}}}"
        pairs = pairs[1:]
    for is_text, run in groupby(pairs, key=lambda pair: isinstance(pair[1], str)):
        if is_text:
            for name, cell in run:
                yield rf"\par\nopagebreak\noindent\quad {_inline(name)}: {_inline(cell)}"
            continue
        equations = [(_label(name), _sign(name, cell), cell) for name, cell in run]
        lines = aligned_lines([(a, sign, b) for a, sign, b in equations if isinstance(b, Node)], width - 20)
        yield r"\begin{flalign*}"
        yield " \\\\\n".join(rf"\quad {line} &&" for line in lines)
        yield r"\end{flalign*}"


def _sign(name: _Cell, cell: _Cell) -> str:
    return ":" if isinstance(name, str) else "" if isinstance(cell, Related) else "="


def _label(name: _Cell) -> Node:
    if not isinstance(name, str):
        return name
    words = (Atom(rf"\text{{{escape(word)}}}", word, "word") for word in name.split())
    return joined(words, Operator(r"\ ", " "))


def _inline(cell: _Cell) -> str:
    return wrappable(cell) if isinstance(cell, str) else f"${render(cell).tex}$"
