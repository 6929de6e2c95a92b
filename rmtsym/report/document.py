"""A whole LaTeX file from results, for pdflatex with amsmath and amssymb alone."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sympy as sp

from rmtsym.core import display, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.steps import Step
from rmtsym.core.table import Table
from rmtsym.core.verification.report import Report
from rmtsym.gaussian.activation import Activation
from rmtsym.report import files
from rmtsym.resolvent.calculus.proof import Proof

_PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath,amssymb}
\allowdisplaybreaks
\sloppy
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
\begin{document}"""


@dataclass(frozen=True)
class Document:
    """LaTeX source, ready to write."""

    source: str
    section: str = ""  # the same as a part of another document

    def latex(self) -> str:
        return self.source

    def write(self, path: str | os.PathLike[str]) -> Path:
        """Write the file. On any failure an existing one is left untouched."""
        return files.write(path, self.source.encode())


def document(title: str, *results: Any, steps: bool = True) -> Document:
    """Formulas, Tables, activations, Reports and paragraphs of plain text, in the order given.

    A line of text that starts with "# " or "## " is a heading. A document inside another is a section
    with its own choice of `steps`, headed by its title unless that is empty.
    """
    if not isinstance(title, str):
        raise RmtsymError(
            f"a document starts with its title, but got a {type(title).__name__}; pass text first"
        )
    name, body = printing.escape(title), fragment(*results, steps=steps)
    heading = f"\\begin{{center}}\n\\Large {name}\n\\end{{center}}"
    source = "\n\n".join([_PREAMBLE, heading, body, "\\end{document}\n"])
    return Document(source, f"\\section*{{{name}}}\n\n{body}" if name else body)


def fragment(*results: Any, steps: bool = True) -> str:
    """The same with no preamble and no title."""
    return "\n\n".join(part for result in results for part in _parts(result, steps))


def _displayed(rows: str) -> str:
    return f"\\begin{{align*}}\n{rows}\n\\end{{align*}}"


def _parts(result: Any, steps: bool) -> Iterator[str]:
    if isinstance(result, Activation):
        result = result.table()
    if isinstance(result, str):
        yield _text(result)
    elif isinstance(result, Document):
        yield result.section
    elif isinstance(result, Proof):
        yield result.latex(steps)
    elif isinstance(result, Report):
        yield result.latex()
    elif isinstance(result, Table) and result.rows:
        yield result.latex()
        for label, row in result.rows.items() if steps else ():
            yield f"\\subsection*{{{printing.escape(label)}}}"
            yield from _derivation(row.formulas, _given(row.shown))
    elif isinstance(result, (Formula, Table)):
        formulas = result.formulas if isinstance(result, Table) else [result]
        shown: Sequence[display.Shown] = result.shown if isinstance(result, Table) else formulas
        blocks = display.blocks(shown)
        opening = _given(shown)
        if not blocks or isinstance(blocks[0], str):  # A sentence cannot follow "we have".
            opening = opening.replace("With", "Let", 1).removesuffix("we have\n")
        yield opening + display.paragraphs([*blocks, *display.notes(shown, with_given=True)])
        if steps and any(f.steps for f in formulas):
            yield r"\subsection*{Derivation}"
            yield from _derivation(formulas)
    elif isinstance(result, sp.Expr):
        yield _displayed(printing.aligned([(None, "", result)]))
    else:
        raise RmtsymError(
            f"a document cannot hold a {type(result).__name__}; "
            "pass a Formula, Table, activation, Report or text"
        )


def _text(text: str) -> str:
    if heading := re.fullmatch(r"(##?) +(.+)", text):
        return f"\\{'sub' * (heading[1] == '##')}section*{{{printing.escape(heading[2])}}}"
    return printing.escape(text)


def _given(formulas: Sequence[display.Shown]) -> str:
    equations = [(x, "=", y) for x, y in display.given(formulas)]
    return f"With\n{_displayed(printing.aligned(equations))}\nwe have\n" if equations else ""


def distinct_steps(formulas: Iterable[Formula]) -> list[Step]:
    """The steps of several formulas, giving those they share once."""
    return list(dict.fromkeys(step for f in formulas for step in f.steps))


def _derivation(formulas: Sequence[Formula], opening: str = "") -> Iterator[str]:
    items = [
        f"\\item {printing.escape(step.heading)}\n{_displayed(step.latex())}"
        for step in distinct_steps(formulas)
    ]
    if items:
        yield opening.replace("we have", "the steps are these.") + "\n".join(
            [r"\begin{enumerate}", *items, r"\end{enumerate}"]
        )
