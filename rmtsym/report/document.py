"""Results as a whole document, or as a fragment of one, in LaTeX, Markdown or JSON."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rmtsym.core import page, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.printing import markdown
from rmtsym.core.table import Table
from rmtsym.report import data, files, parts
from rmtsym.report.labels import Labels, slug
from rmtsym.report.pictures import Picture, rendered

SUFFIXES = (".tex", ".md", ".json")
_PREAMBLE = r"""\documentclass{article}
\usepackage{%s}
\allowdisplaybreaks[1]
\sloppy
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
\begin{document}"""


@dataclass(frozen=True)
class _Pass:
    """What the sections of one document share while it is printed."""

    stem: str
    labels: Labels
    contents: bool
    floats: bool
    figures: list[Any] = field(default_factory=list)
    depth: int = 0  # the number of titled sections around this one

    def heading(self, words: str, level: int) -> page.Heading:
        return page.Heading(words, level + self.depth, self.contents and not self.depth)

    def picture(self, figure: Any) -> Picture:
        self.figures.append(figure)
        return Picture(
            figure, f"{self.stem}figure{len(self.figures)}", page.Caption(label=self.labels.new("fig"))
        )


@dataclass(frozen=True, repr=False)
class Document:
    """Parts in order. It is a fragment, with no preamble, if its title is None."""

    title: str | None
    parts: tuple[Any, ...]
    steps: bool
    notation: printing.Notation = None
    label: str | None = None
    caption: str = ""
    contents: bool = False
    symbols: bool = False

    def latex(self) -> str:
        return self._printed(".tex")[0]

    def markdown(self) -> str:
        """With mathematics between dollar signs, for GitHub and Jupyter."""
        return self._printed(".md")[0]

    def json(self) -> str:
        """Strict JSON, with the version of its format."""
        return self._printed(".json")[0]

    @property
    def source(self) -> str:
        return self.latex()

    @property
    def labels(self) -> list[str]:
        """The labels in the LaTeX, in order."""
        return re.findall(r"\\label\{(.*?)\}", self.latex())

    def files(self, path: str | os.PathLike[str]) -> dict[Path, bytes]:
        """What `write` would write: the figures, then the document."""
        target = Path(path)
        if (suffix := target.suffix.lower() or ".tex") not in SUFFIXES:
            raise RmtsymError(
                f"cannot write {path}: a document is not a {suffix} file; use .tex, .md or .json"
            )
        stem = re.sub("[:.]", "-", slug(target.stem)) + "-"
        text, figures = self._printed(suffix, stem)
        kind = "pdf" if suffix == ".tex" else "png"
        images = {
            target.with_name(f"{stem}figure{k}.{kind}"): rendered(x, kind) for k, x in enumerate(figures, 1)
        }
        return images | {target: (text.rstrip("\n") + "\n").encode(errors="backslashreplace")}

    def write(self, path: str | os.PathLike[str]) -> Path:
        """Write a .tex, .md or .json file, and beside it the figures. On any failure no file changes."""
        return files.write_all(self.files(path))[-1]

    def __repr__(self) -> str:
        return self.markdown()

    def _repr_markdown_(self) -> str:
        return self.markdown()

    def _printed(self, suffix: str, stem: str = "") -> tuple[str, list[Any]]:
        shared = _Pass(stem, Labels(None), self.contents, floats=self.title is None)
        body = self._body(suffix, shared)
        if suffix == ".json":
            return data.dumps({"title": self.title, **data.loads(body)}), shared.figures
        if self.title is not None and suffix == ".md":
            body = f"# {markdown.escape(self.title)}\n\n{body}" if self.title else body
        elif self.title is not None:
            preamble = _PREAMBLE % ("amsmath,amssymb,graphicx" if shared.figures else "amsmath,amssymb")
            heading = page.centred(f"\\Large {printing.wrappable(self.title)}")
            listing = ["{\\setlength{\\parskip}{0pt}\\tableofcontents}\\bigskip"] if self.contents else []
            body = "\n\n".join([preamble, heading, *listing, body, "\\end{document}\n"])
        return body, shared.figures

    def _body(self, suffix: str, shared: _Pass) -> str:
        prefix = shared.labels.prefix if self.label is None else self.label
        figures, taken = list(shared.figures), set(shared.labels.taken)

        def printed(suffix: str) -> str:
            # A notation has this printed more than once, and each time must start from the same numbers.
            shared.figures[:] = figures
            shared.labels.taken.intersection_update(taken)
            own = replace(shared, labels=replace(shared.labels, prefix=prefix))
            if suffix == ".json":
                return data.dumps({"caption": self.caption or None, "parts": list(self._data(own))})
            return (page.as_latex if suffix == ".tex" else page.as_markdown)(self._blocks(own))

        # The LaTeX decides which symbols occur, so that one notation serves every format.
        others = [] if suffix == ".tex" else [lambda: printed(".tex")]
        return printing.notated(self.notation, lambda: printed(suffix), *others)

    def _blocks(self, shared: _Pass) -> Iterator[page.Block]:
        """The caption goes to the first table or figure, and opens the text if there is neither."""
        caption, prose = self.caption, page.Remark if self.symbols else page.Text
        if not any(_is_figure(x) or (isinstance(x, Table) and x.rows) for x in self.parts):
            yield prose(caption)
        for part in self.parts:
            if isinstance(part, Document):
                yield from [shared.heading(part.title, 1)] if part.title else []
                yield _Section(part, replace(shared, depth=shared.depth + bool(part.title)))
            elif isinstance(part, page.Heading):
                yield shared.heading(part.words, part.level)
            elif isinstance(part, page.Text):
                yield prose(part.words)
            else:
                own = (
                    [shared.picture(part)]
                    if _is_figure(part)
                    else parts.blocks(part, self.steps, shared.labels)
                )
                for block in own:
                    if isinstance(block, page.Grid | Picture):
                        called = replace(block.caption, words=caption, floats=shared.floats, kind=prose)
                        block, caption = replace(block, caption=called), ""
                    elif isinstance(block, page.Heading):
                        block = replace(block, level=block.level + shared.depth)
                    yield block

    def _data(self, shared: _Pass) -> Iterator[dict[str, Any]]:
        for part in self.parts:
            if isinstance(part, Document):
                inside = data.loads(part._body(".json", shared))
                yield {"kind": "section", "title": part.title, **inside}
            elif _is_figure(part):
                yield {"kind": "figure", "file": f"{shared.picture(part).stem}.png"}
            else:
                yield data.as_part(part, self.steps)


@dataclass(frozen=True)
class _Section:
    document: Document
    shared: _Pass

    def latex(self) -> str:
        return self.document._body(".tex", self.shared)

    def markdown(self) -> str:
        return self.document._body(".md", self.shared)


def _is_figure(part: Any) -> bool:
    return hasattr(type(part), "savefig")


def _adopted(result: Any) -> list[Any]:
    """Axes take part as the whole figure that holds them."""
    if hasattr(type(result), "get_figure"):
        while not _is_figure(result):
            result = result.figure
    return [result] if isinstance(result, Document) or _is_figure(result) else parts.adopted(result)


def _checked(draft: Document) -> Document:
    for name, value in (("label", draft.label), ("caption", draft.caption)):
        if not isinstance(value, str | None):
            raise RmtsymError(f"{name}={value!r} is not text; pass a string")
    if draft.label is not None and not slug(draft.label):
        raise RmtsymError(f"the label {draft.label!r} has no letter or digit; choose one such as 'relu'")
    made = replace(draft, parts=tuple(part for result in draft.parts for part in _adopted(result)))
    if made.notation is None:
        return made
    made.latex()  # This refuses a notation that does not fit.
    return replace(made, notation=dict(made.notation))


def document(
    title: str,
    *results: Any,
    steps: bool = True,
    notation: printing.Notation = None,
    label: str | None = None,
    contents: bool = False,
    symbols: bool = False,
) -> Document:
    """Results, checks, figures and paragraphs of plain text, in the order given.

    A line of text that starts with "# " or "## " is a heading. A document or fragment inside another is a
    section with its own options, headed by its title if it has one. With a `label`, equations have numbers.
    With `symbols`, the letters and formulas in paragraphs are set as mathematics.
    """
    if not isinstance(title, str):
        raise RmtsymError(
            f"a document starts with its title, but got a {type(title).__name__}; pass text first"
        )
    return _checked(Document(title, results, steps, notation, label, "", bool(contents), bool(symbols)))


def fragment(
    *results: Any,
    steps: bool = False,
    notation: printing.Notation = None,
    label: str | None = None,
    caption: str | None = None,
    symbols: bool = False,
) -> Document:
    r"""The same with no preamble and no title, to \input. The caption is that of its table or figure.

    >>> from rmtsym import activation
    >>> fragment(activation("relu").table(["d0", "d1"]), label="relu").labels
    ['eq:relu:d0', 'eq:relu:d1']
    """
    words = "" if caption is None else caption
    return _checked(Document(None, results, steps, notation, label, words, symbols=bool(symbols)))
