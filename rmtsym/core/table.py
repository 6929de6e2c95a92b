"""Table: named formulas, or named rows of them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from rmtsym.core import display, page, parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.notation import Related, Written, labelled
from rmtsym.core.result import Result
from rmtsym.core.scope import View, scoped
from rmtsym.core.steps import RELATIONS, Condition


class MissingEntry(RmtsymError, KeyError, AttributeError):
    """A name that a table does not have."""

    __str__ = RmtsymError.__str__


@dataclass(frozen=True, eq=False, repr=False)
class Table(Result, Mapping[str, Any]):
    """Named Formulas, reachable as attributes or by key. In a grid, each entry is itself a Table."""

    entries: Mapping[str, "Formula | Table"]

    def __post_init__(self) -> None:
        if 0 < len(self.rows) < len(self.entries):
            stray = next(name for name in self.entries if name not in self.rows)
            raise RmtsymError(
                f"the entry {stray!r} stands beside rows of a grid; put it in a Table of its own"
            )

    def __getitem__(self, name: str | tuple[str, str]) -> Any:
        if isinstance(name, tuple):
            return self[name[0]][name[1]]
        if name not in self.entries:
            raise MissingEntry(f"the table has no entry {name!r}; it has: {', '.join(self.entries)}")
        return self.entries[name]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "entries":
            raise AttributeError(name)
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(name for name in self.entries if name.isidentifier())]

    @property
    def rows(self) -> dict[str, "Table"]:
        """The rows of a grid; empty for a plain table."""
        return {label: row for label, row in self.entries.items() if isinstance(row, Table)}

    @property
    def formulas(self) -> list[Formula]:
        return [f for x in self.entries.values() for f in (x.formulas if isinstance(x, Table) else [x])]

    def subs(self, /, **values: Any) -> "Table":
        """The table with numbers or expressions in place of parameters."""
        symbols = parameters.ordered({x for f in self.formulas for x in f.symbols})
        return self._substituted(parameters.as_exact(parameters.bind(symbols, (), (), values), symbols))

    def _substituted(self, values: Mapping[sp.Symbol, sp.Expr]) -> "Table":
        def put(f: "Formula | Table") -> "Formula | Table":
            if isinstance(f, Table):
                return f._substituted(values)
            own = {x: y for x, y in values.items() if x in f.symbols}
            return f.substituted(own) if own else f

        return replace(self, entries={name: put(f) for name, f in self.entries.items()})

    def verify(self, seed: int = 0) -> Any:
        """One Report for all the formulas."""
        from rmtsym.core.verification.report import Report

        comparisons = [
            replace(row, name=f"{row.name} of {label}") if isinstance(entry, Table) else row
            for label, entry in self.entries.items()
            for row in entry.verify(seed).comparisons
        ]
        return Report(tuple(comparisons), seed)

    @property
    def shown(self) -> list[View]:
        """The formulas of a plain table as they print. Those that would share a name carry their keys."""
        views = {key: View.of(f) for key, f in self.entries.items() if not isinstance(f, Table)}
        names = [f.name for f in views.values()]
        inputs = [
            x for x, _ in {pair for f in views.values() for pair in f.given} if isinstance(x, AppliedUndef)
        ]
        for key, f in views.items():
            if len(views) > 1 and (f.name is None or names.count(f.name) > 1):
                name = _keyed(f.name, key)
                f = f.renamed(f.name, name) if f.is_unknown and f.body != f.name else f._replace(name=name)
            given = tuple((_keyed(x, key) if inputs.count(x) > 1 else x, y) for x, y in f.given)
            views[key] = f._replace(given=given)
        return scoped(list(views.values()))

    def _grid(self) -> tuple[dict[str, list[View]], list[Condition]]:
        """The rows as they print, and apart from them the conditions that every formula needs."""
        first, *others = self.formulas
        common = [x for x in first.conditions if all(x in f.conditions for f in others)]
        rows = {
            label: [
                f._replace(conditions=tuple(x for x in f.conditions if x not in common)) for f in row.shown
            ]
            for label, row in self.rows.items()
        }
        return rows, common

    def on_page(self) -> list[page.Block]:
        """The blocks that state it. Those of a grid begin with the table of its values."""
        if not self.rows:
            return [page.Passage(page.passage(display.complete(self.shown)))]
        rows, common = self._grid()
        cells = {label: dict(zip(self[label], row, strict=True)) for label, row in rows.items()}
        parts: list[page.Block] = [_values(cells)]
        if common:
            valid: list[display.Row] = [(None, "", x.relation) for x in common]
            parts.append(page.Passage(page.passage(["All are valid for", valid])))
        parts += _inputs(rows)
        for label, row in rows.items():
            if blocks := display.blocks(row, stated=False):
                parts.append(page.Passage([page.Text(f"For {label},"), *page.passage(blocks)]))
        return [*parts, *page.passage(_notes(rows, with_given=True))]

    def latex(self, notation: printing.Notation = None) -> str:
        """Text-mode LaTeX that fits the line: a tabular for a grid, and aligned equations otherwise."""
        return printing.notated(notation, lambda: page.as_latex(self.on_page()))

    def _repr_latex_(self) -> str | None:
        return None if self.rows else display.notebook(self.shown)

    def _repr_markdown_(self) -> str | None:
        return page.as_markdown(self.on_page()) if self.rows else None

    def __repr__(self) -> str:
        if not self.rows:
            return display.text(self.shown)
        rows, common = self._grid()
        blocks = []
        for label, row in rows.items():
            read, notes = display.assignments(dict(display.given(row))), display.notes(row)
            lines = (line for line in display.text(row).splitlines() if line not in notes)
            blocks.append("\n  ".join([f"{label}: {read}".rstrip(), *lines]))
        return "\n\n".join([*blocks, *(f"All are valid for {x}." for x in common), *_notes(rows)])


def _keyed(name: sp.Expr | None, key: str) -> sp.Expr:
    """The name with the key as its subscript, or as its label if it can take none, as P(X ≥ t) cannot."""
    if name is None:
        return sp.Symbol(key)
    suffix = re.sub(r"\W+", "_", key).strip("_")
    if isinstance(name, AppliedUndef):
        return sp.Function(f"{name.name}_{suffix}")(*name.args)
    if isinstance(name, sp.Symbol) and not getattr(name, "compound", False):
        return sp.Symbol(f"{name.name}_{suffix}", **name.assumptions0)
    return labelled(key, name)


def _values(rows: Mapping[str, Mapping[str, View]]) -> page.Grid:
    """A column for each key. It goes by the name of its formulas if they have one and the same."""
    keys = list(dict.fromkeys(key for row in rows.values() for key in row))

    def heading(key: str) -> str | sp.Expr:
        name, *others = {row[key].name for row in rows.values() if key in row}
        return key if others or name is None else name

    cells = [
        [label, *(_cell(row[key]) if key in row else "–" for key in keys)] for label, row in rows.items()
    ]
    return page.Grid(["", *map(heading, keys)], cells)


def _cell(f: View) -> sp.Expr:
    """A bound or a limit keeps its sign, since a bare value would be read as equal to the heading."""
    return (
        f.body if f.relation == "=" else Related(Written("sign", RELATIONS[f.relation], f.relation), f.body)
    )


def _inputs(rows: Mapping[str, list[View]]) -> list[page.Block]:
    """How the input of each row was read, as a table of its own."""
    read = {label: dict(display.given(row)) for label, row in rows.items()}
    names = list(dict.fromkeys(x for pairs in read.values() for x in pairs))
    if not names:
        return []
    cells = [[label, *(pairs.get(x, "–") for x in names)] for label, pairs in read.items()]
    return [page.Passage([page.Text("The rows stand for these inputs."), page.Grid(["", *names], cells)])]


def _notes(rows: Mapping[str, list[View]], with_given: bool = False) -> list[str]:
    """The notes of a grid. A remark that only some rows make says which."""
    remarks = {label: [x for f in row for x in f.remarks] for label, row in rows.items()}
    sentences = []
    for remark in dict.fromkeys(x for own in remarks.values() for x in own):
        labels = [label for label, own in remarks.items() if remark in own]
        sentences.append(remark if len(labels) == len(rows) else f"{', '.join(labels)}: {remark}")
    # As one formula, since each row has names of its own.
    views = [f for row in rows.values() for f in row]
    whole = View(None, sp.Tuple(*(f.parts for f in views)), (), (), tuple(display.given(views)), "=", ())
    return sentences + display.notes([whole], with_given)
