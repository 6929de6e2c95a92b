"""Table: named formulas, or named rows of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import sympy as sp

from rmtsym.core import display, parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula


class MissingEntry(RmtsymError, KeyError, AttributeError):
    """A name that a table does not have."""

    __str__ = RmtsymError.__str__


@dataclass(frozen=True, eq=False, repr=False)
class Table(Mapping[str, Any]):
    """Named Formulas, reachable as attributes or by key. In a grid, each entry is itself a Table."""

    entries: Mapping[str, "Formula | Table"]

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

    def latex(self) -> str:
        """Text-mode LaTeX that fits the line: a tabular for a grid, and aligned equations otherwise."""
        if not self.rows:
            return f"\\begin{{align*}}\n{display.rows(self.formulas)}\n\\end{{align*}}"
        header = ["", *(f.name for f in next(iter(self.rows.values())).formulas)]
        cells = [[label, *(f.body for f in row.formulas)] for label, row in self.rows.items()]
        read = (
            f"% {printing.escape(label)}: {printing.latex(x)} = {printing.latex(y)}\n"
            for label, row in self.rows.items()
            for x, y in display.given(row.formulas)
        )
        parts = ["".join(read) + printing.tabular(header, cells)]
        for label, row in self.rows.items():
            if named := display.subterms(row.formulas):
                equations = printing.aligned([(name, "=", value) for name, value in named])
                parts.append(
                    f"For {printing.escape(label)},\n\\begin{{align*}}\n{equations}\n\\end{{align*}}"
                )
            parts += [printing.escape(f"{label}: {x}") for x in display.conditions(row.formulas)]
        return "\n\n".join([*parts, *map(printing.escape, display.notes(self.formulas))])

    def _repr_latex_(self) -> str:
        if not self.rows:
            return display.notebook(self.formulas)
        blocks = (
            printing.aligned([(x, "=", y) for x, y in display.given(row.formulas)])
            + f" \\\\\n{display.rows(row.formulas)}"
            for row in self.rows.values()
        )
        return r"$\displaystyle " + display.math(" \\\\[2ex]\n".join(blocks)) + "$"

    def __repr__(self) -> str:
        if not self.rows:
            return display.text(self.formulas)
        blocks = []
        for label, row in self.rows.items():
            read = display.assignments(dict(display.given(row.formulas)))
            lines = repr(row).splitlines()
            notes = display.notes(row.formulas)
            blocks.append("\n  ".join([f"{label}: {read}", *(line for line in lines if line not in notes)]))
        return "\n\n".join([*blocks, *display.notes(self.formulas)])
