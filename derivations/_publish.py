"""What the derivations share: check each result, draw the figures, and write the document."""

import argparse
import runpy
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

import rmtsym as rs
from rmtsym.core import printing

_CHAPTERS: ContextVar[list[Any]] = ContextVar("chapters")


def publish(title: str, *parts: Any) -> None:
    """Each part is a paragraph, a "# heading", a result, a Verdict, or what the functions below return.

    Run alone, a script writes FOLDER/<its name>.tex. Nothing is written unless every check passes.
    """
    document = rs.document(title, *(x for part in parts for x in _checked(part)), symbols=True)
    if (chapters := _CHAPTERS.get(None)) is not None:
        chapters.append(document)
        return
    parser = argparse.ArgumentParser(description=title)
    parser.add_argument("folder", type=Path, help="where to write the LaTeX file and its figures")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    print(f"Wrote {document.write(folder / f'{Path(sys.argv[0]).stem}.tex')}.")


def chapter(script: Path) -> Any:
    """Run a script, and return the document that it publishes in place of writing it."""
    found: list[Any] = []
    token = _CHAPTERS.set(found)
    try:
        runpy.run_path(str(script))
    finally:
        _CHAPTERS.reset(token)
    (document,) = found
    return document


def require(holds: Any, finding: Any) -> None:
    if not holds:
        sys.exit(f"{finding}\nNothing was written.")


def text(expr: Any) -> str:
    """An expression for a paragraph, without the dots that a terminal needs."""
    return printing.text(expr).replace("·", "")


def check(result: Any, **values: Any) -> rs.Report:
    """The Report of a result, which must pass."""
    report = result.verify(**values)
    require(report.status == "passed", f"{result}\n{report}")
    return report


def stated(result: Any, **values: Any) -> Any:
    """A result and its check, without the steps."""
    return rs.fragment(result, check(result, **values))


def derived(result: Any, **values: Any) -> Any:
    """A result, its steps and its check. `values` go to `verify`."""
    return rs.fragment(result, check(result, **values), steps=True)


def figure(caption: str, result: Any, **values: Any) -> Any:
    """What `rs.plot` draws. A Report is stated too."""
    given = (x for x in (result, values.get("report")) if isinstance(x, rs.Report))
    reports = [y for x in given for y in _checked(x)]
    ax = rs.plot(result, Figure(figsize=(5.6, 3.3), layout="constrained").subplots(), **values)
    ax.set_title("")  # The caption says it.
    return rs.fragment(ax, *reports, caption=caption, symbols=True)


def _checked(part: Any) -> Iterator[Any]:
    if hasattr(part, "verify"):
        yield derived(part)
        return
    if isinstance(part, rs.Report):
        require(part.status == "passed", part)
    elif hasattr(part, "status"):  # a Verdict
        require(part, part)
    yield part
