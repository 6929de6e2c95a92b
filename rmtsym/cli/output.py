"""Checking a command's answer, and delivering it in the forms that were asked for."""

import re
import sys
import textwrap
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import sympy as sp

from rmtsym.cli.reading import read_pairs
from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.page import Remark
from rmtsym.core.steps import Steps
from rmtsym.core.table import Table
from rmtsym.core.verification.report import Report
from rmtsym.report import document, files
from rmtsym.report.data import as_data, dumps
from rmtsym.report.parts import distinct_steps
from rmtsym.report.pictures import rendered

Drawing = Callable[[Any, Any], object]  # takes the Axes, and the Report if there is one


class Answer(NamedTuple):
    title: str
    table: Table
    opening: list[str]  # how the input was read, which a table says itself; then notes, for every format
    remarks: list[str]
    figure: Drawing
    facts: dict[str, Any]  # for JSON
    check: Callable[[int], Report] | None = None  # in place of the table's own
    exported: Table | None = None  # for --code, in place of the whole table
    typeset: list[Any] | None = None  # the parts of a document, where the table alone would not do


def drawing(result: Any, /, **values: Any) -> Drawing:
    """A figure that does not depend on the check."""

    def draw(ax: Any, _: Report | None) -> None:
        from rmtsym.plotting import plot

        plot(result, ax, **values)

    return draw


def digits(x: float) -> str:
    """Ten of them, which is as many as edges and outliers are promised to."""
    return f"{x + 0.0:.10g}".replace("-", "−", int(x < 0))


def deliver(answer: Answer, options: Namespace) -> int:
    """Everything is made before anything is written, so bad input changes no file."""
    _refuse_misfits(options)
    notation = read_pairs(options.notation, "--notation") or None
    report = None if options.no_check else (answer.check or answer.table.verify)(options.seed)
    contents = {Path(options.plot): _figure(answer, report, options.plot)} if options.plot else {}
    failed = report is not None and report.status == "failed"
    parts = answer.typeset or [*answer.opening[1:], answer.table, *answer.remarks]
    whole = document.document(
        answer.title,
        *_remarked(parts),
        *([report] if report else []),
        steps=options.steps,
        notation=notation,
        label=options.label,
    )
    # One notation serves all the outputs, though each may show only some of its symbols.
    shown = printing.notated(notation, lambda: _render(answer, report, options), whole.latex)
    contents |= whole.files(options.output) if options.output else {}
    for path in contents:
        files.require_place(path)
    files.write_all({} if failed else contents)
    print(shown)
    if (
        report is not None
        and report.status != "passed"
        and (options.latex or options.markdown or options.code)
    ):
        print(report, file=sys.stderr)
    for path in contents:
        print(
            f"Did not write {path}, since the check failed." if failed else f"Wrote {path}.", file=sys.stderr
        )
    return int(failed)


def _refuse_misfits(options: Namespace) -> None:
    suffix = Path(options.output or "").suffix.lower()
    if options.output and suffix not in document.SUFFIXES:
        raise RmtsymError(f"-o {options.output} must end in .tex, .md or .json")
    if options.plot and Path(options.plot).suffix.lower() not in (".png", ".pdf", ".svg"):
        raise RmtsymError(f"--plot {options.plot} must end in .png, .pdf or .svg")
    if options.notation and not (options.latex or options.markdown or options.json or options.output):
        raise RmtsymError(
            "--notation changes only typeset output; add --latex, --markdown, --json or -o FILE"
        )
    if options.label is not None and not (options.latex or suffix == ".tex"):
        raise RmtsymError("--label numbers equations in LaTeX; add --latex or -o FILE.tex")


def _remarked(parts: list[Any]) -> list[Any]:
    """A command's sentences are our own, so their symbols follow the notation."""
    return [Remark(part) if isinstance(part, str) else part for part in parts]


def _render(answer: Answer, report: Report | None, options: Namespace) -> str:
    table = answer.table
    if options.json:
        check = None if report is None else as_data(report)
        results = as_data(table, options.steps)
        return dumps({"notes": answer.opening[1:], **answer.facts, "results": results, "check": check})
    if options.latex or options.markdown:
        parts = _remarked(answer.typeset or [*answer.opening[1:], table])
        fragment = document.fragment(*parts, steps=options.steps, label=options.label)
        return fragment.latex() if options.latex else fragment.markdown()
    if options.code:
        return _code(answer.exported or table)
    remarks = "\n".join(
        textwrap.fill(x.replace(" = ", "\0"), 90, subsequent_indent="  ") for x in answer.remarks
    )
    steps = _steps(table) if options.steps else ()
    blocks = ["\n".join(answer.opening), *steps, repr(table), remarks.replace("\0", " = "), str(report or "")]
    return "\n\n".join(filter(None, blocks))


def _steps(table: Table) -> Iterator[str]:
    for label, row in (table.rows or {"": table}).items():
        steps = Steps(distinct_steps(row.formulas))
        lines = (f"{k}. {step}" for k, step in enumerate(steps, start=1))
        yield "\n".join([f"Steps for {label}:" if label else "Steps:", *lines, *steps.notes])


def _code(table: Table) -> str:
    """One module, whose functions are named after their row and column."""
    formulas = table.formulas
    if table.rows:
        words = [re.sub(r"\W+", "_", label, flags=re.ASCII).strip("_") for label in table.rows]
        words = [f"{word}_{k}" if words.count(word) > 1 else word for k, word in enumerate(words)]
        rows = zip(words, table.rows.values(), strict=True)
        formulas = [
            replace(f, name=sp.Symbol(f"{f.name}_{word}")) for word, row in rows for f in row.formulas
        ]
    imports, functions = zip(*(f.code().split("\n\n\n", 1) for f in formulas), strict=True)
    lines = sorted({line for block in imports for line in block.splitlines() if line}, reverse=True)
    return "\n".join(lines) + "\n\n\n" + "\n\n".join(functions).rstrip()


def _figure(answer: Answer, report: Report | None, path: str) -> bytes:
    from matplotlib.figure import Figure

    figure = Figure(layout="constrained")
    try:
        answer.figure(figure.subplots(), report)
    except RmtsymError as refusal:
        hint = " (on the command line, use --set NAME=VALUE)" if "eigenvalues" not in str(refusal) else ""
        raise RmtsymError(f"cannot plot: {refusal}{hint}") from None
    return rendered(figure, Path(path).suffix.lower()[1:])
