"""What stands on a page. Each block can spell itself in text-mode LaTeX and in Markdown."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.printing import markdown, tables, tex
from rmtsym.core.printing.metrics import LINE, math_width

Row = tuple[sp.Expr | None, str, sp.Expr]
IN_A_LIST = 315.0  # the width that is left beside the number of an item
_NUMBER = 28.0  # the room that the number of an equation takes


class Block(Protocol):
    def latex(self) -> str: ...
    def markdown(self) -> str: ...


@dataclass(frozen=True)
class Text:
    """The user's words, in which nothing is mathematics or markup."""

    words: str

    def latex(self) -> str:
        return printing.wrappable(self.words)

    def markdown(self) -> str:
        return markdown.escape(self.words)


@dataclass(frozen=True)
class Remark:
    """A sentence of our own, whose symbols are set as mathematics and follow the notation."""

    words: str

    def latex(self) -> str:
        return printing.paragraph(self.words)

    def markdown(self) -> str:
        return markdown.paragraph(self.words)


@dataclass(frozen=True)
class Inline:
    """Short equations inside a sentence."""

    before: str
    equations: Sequence[tuple[sp.Expr, sp.Expr]]
    after: str

    @property
    def _sides(self) -> list[str]:
        return [" = ".join(map(printing.typeset, pair)) for pair in self.equations]

    @property
    def fits(self) -> bool:
        return all(math_width(x) < LINE / 3 and not re.search(r"\\(begin|frac)", x) for x in self._sides)

    def latex(self) -> str:
        return f"{self.before} {' and '.join(f'${x}$' for x in self._sides)}{self.after}"

    def markdown(self) -> str:
        return f"{self.before} {' and '.join(map(markdown.inline, self._sides))}{self.after}"


@dataclass(frozen=True)
class Heading:
    words: str
    level: int
    listed: bool = False  # numbered, and in the table of contents

    def latex(self) -> str:
        depth = "sub" * min(self.level - 1, 2)
        return f"\\{depth}section{'*' * (not self.listed)}{{{Text(self.words).latex()}}}"

    def markdown(self) -> str:
        return f"#{'#' * self.level} {markdown.escape(self.words)}"


@dataclass(frozen=True)
class Display:
    """Aligned relations. Each row that has a label has a number."""

    rows: Sequence[Row]
    labels: Sequence[str] = ()
    width: float = LINE

    def latex(self) -> str:
        if not any(self.labels):
            return f"\\begin{{align*}}\n{printing.aligned(self.rows, self.width)}\n\\end{{align*}}"
        rows = printing.aligned(self.rows, self.width - _NUMBER, self.labels)
        return f"\\begin{{align}}\n{rows}\n\\end{{align}}"

    def markdown(self) -> str:
        return markdown.displayed(f"\\begin{{aligned}}\n{printing.aligned(self.rows)}\n\\end{{aligned}}")


@dataclass(frozen=True)
class Stack:
    """Displays, one under the other. Those with short sides share an alignment."""

    displays: Sequence[Display]

    @property
    def _whole(self) -> Block:
        rows, width = [row for x in self.displays for row in x.rows], self.displays[0].width
        left, right = ([math_width(printing.typeset(x[k])) for x in rows if x[k] is not None] for k in (0, 2))
        if max(left, default=0) + max(right) > width - 2 * _NUMBER:
            return Passage(self.displays)
        return Display(rows, [label for x in self.displays for label in x.labels], width)

    def latex(self) -> str:
        return self._whole.latex()

    def markdown(self) -> str:
        return self._whole.markdown()


@dataclass(frozen=True)
class Caption:
    """What a table or a figure is called. It has a number if it has words or a label."""

    words: str = ""
    label: str = ""
    floats: bool = False  # as in a paper; in a derivation each stays where it is put
    kind: type[Text | Remark] = Text

    def __bool__(self) -> bool:
        return bool(self.words or self.label)

    def line(self, kind: str) -> str:
        """Outside a float, where LaTeX has no command for it."""
        words = f": {self.kind(self.words).latex()}" if self.words else ""
        return f"\\refstepcounter{{{kind}}}{self._label}\\{kind}name~\\the{kind}{words}\\par"

    def around(self, kind: str, content: str) -> str:
        """A "table" under its caption, or a "figure" over it."""
        caption = f"\\caption{{{self.kind(self.words).latex()}}}{self._label}"
        lines = [caption if self.floats and self.words else self.line(kind), r"\smallskip", f"{content}\\par"]
        inside = "\n".join([r"\centering", *(lines if kind == "table" else lines[::-1])])
        if self.floats:
            return f"\\begin{{{kind}}}[!htbp]\n{inside}\n\\end{{{kind}}}"
        return centred(f"\\begin{{minipage}}{{\\linewidth}}\n{inside}\n\\end{{minipage}}")

    @property
    def _label(self) -> str:
        return f"\\label{{{self.label}}}" if self.label else ""


def centred(content: str) -> str:
    return f"\\begin{{center}}\n{content}\n\\end{{center}}"


@dataclass(frozen=True)
class Grid:
    header: Sequence[str | sp.Expr]
    rows: Sequence[Sequence[str | sp.Expr]]
    caption: Caption = Caption()

    def latex(self) -> str:
        table = printing.tabular(self.header, self.rows)
        if not self.caption:
            return table
        if table.count(r"\begin{tabular}") == 1:
            return self.caption.around("table", "\n".join(table.splitlines()[1:-1]))  # without its centring
        # One that may break across pages cannot float.
        return f"\\par\\medskip\\noindent{self.caption.line('table')}\\nopagebreak\n{table}"

    def markdown(self) -> str:
        head, *rows = (
            [markdown.escape(x) if isinstance(x, str) else markdown.inline(tex.render(x).tex) for x in cells]
            for cells in tables.laid_out([self.header, *self.rows])
        )
        rule = [":--", *[":-:"] * (len(head) - 1)]
        table = "\n".join(f"| {' | '.join(cells)} |" for cells in (head, rule, *rows))
        return f"{markdown.escape(self.caption.words)}\n\n{table}".lstrip()


@dataclass(frozen=True)
class Passage:
    """Sentences and displays that make one paragraph."""

    blocks: Sequence[Block]

    def latex(self) -> str:
        return "\n".join(filter(None, (block.latex() for block in self.blocks)))

    def markdown(self) -> str:
        return as_markdown(self.blocks)


@dataclass(frozen=True)
class Numbered:
    items: Sequence[Block]

    def latex(self) -> str:
        items = (f"\\item {item.latex()}" for item in self.items)
        return "\n".join([r"\begin{enumerate}", *items, r"\end{enumerate}"])

    def markdown(self) -> str:
        # Not as a list, inside which GitHub sets no displays.
        return "\n\n".join(f"**{k}.** {item.markdown()}" for k, item in enumerate(self.items, start=1))


@dataclass(frozen=True)
class Lines:
    """A finding, and under it the details."""

    first: Block
    details: Sequence[Block]

    def latex(self) -> str:
        items = [f"\\item[--] {line.latex()}" for line in self.details]
        return "\n".join(
            [self.first.latex(), *([r"\begin{itemize}", *items, r"\end{itemize}"] * bool(items))]
        )

    def markdown(self) -> str:
        items = "\n".join(f"- {line.markdown()}" for line in self.details)
        return f"{self.first.markdown()}\n\n{items}".rstrip()


def passage(parts: Iterable[str | Sequence[Row]]) -> list[Block]:
    """Sentences and rows as blocks."""
    return [Remark(part) if isinstance(part, str) else Display(part) for part in parts]


def as_latex(blocks: Iterable[Block]) -> str:
    """A display opens no paragraph, since that would leave an empty line above it."""
    text = "\n\n".join(filter(None, (block.latex() for block in blocks)))
    return text.replace("\n\n\\begin{align", "\n\\begin{align")


def as_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(filter(None, (block.markdown() for block in blocks)))
