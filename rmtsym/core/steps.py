"""Steps of a derivation, and the conditions under which a result holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from types import MappingProxyType

import sympy as sp

from rmtsym.core import page, printing
from rmtsym.core.result import Result

# What may stand between the two sides of a step or a formula, with its LaTeX.
RELATIONS = MappingProxyType({"=": "=", "≤": r"\le", "≃": r"\simeq", "→": r"\to", "↔": r"\leftrightarrow"})


@dataclass(frozen=True, repr=False)
class Step(Result):
    """One relation. It is derived by the program unless `source` names the theorem that it rests on."""

    rule: str
    before: sp.Expr
    after: sp.Expr
    source: str | None = None
    relation: str = "="

    @property
    def heading(self) -> str:
        basis = f"cites {self.source}" if self.source else "derived"
        opens_with_symbol = re.match(r"[^a\W]\b", self.rule)
        return f"{self.rule if opens_with_symbol else self.rule[0].upper() + self.rule[1:]} ({basis})."

    @property
    def _row(self) -> page.Row:
        return self.before, RELATIONS[self.relation], self.after

    def latex(self, notation: printing.Notation = None) -> str:
        return printing.notated(notation, lambda: printing.aligned([self._row], page.IN_A_LIST))

    def __repr__(self) -> str:
        return f"{self.heading}\n    {printing.text(self.before)} {self.relation} {printing.text(self.after)}"

    def _repr_latex_(self) -> str:
        return rf"$$\begin{{aligned}}{self.latex()}\end{{aligned}}$$"


class Steps(tuple[Step, ...]):
    """A derivation, which prints as a numbered list."""

    __slots__ = ()

    def __repr__(self) -> str:
        return "\n".join(f"{k}. {step}" for k, step in enumerate(self, start=1)) or "There are no steps."

    def latex(self, notation: printing.Notation = None) -> str:
        """A numbered list, in text mode."""
        return printing.notated(notation, self._list.latex) if self else repr(self)

    def _repr_markdown_(self) -> str:
        return self._list.markdown() or repr(self)

    def on_page(self, labels: Sequence[str]) -> page.Block:
        """Neighbours that have the same heading share it."""
        items = []
        for heading, run in groupby(zip(self, labels, strict=True), key=lambda pair: pair[0].heading):
            shown = [page.Display([step._row], [label], page.IN_A_LIST) for step, label in run]
            items.append(page.Passage([page.Remark(heading), page.Stack(shown)]))
        return page.Passage([page.Numbered(items), *page.passage(self.notes)])

    @property
    def notes(self) -> list[str]:
        """What the notation of the steps leaves unsaid."""
        sides = sp.Tuple(*(x for step in self for x in (step.before, step.after)))
        laws = printing.unstated_laws(sides)
        phrases = [*[f"means are over {laws}"] * bool(laws), *printing.glossary(sides)]
        return [f"In these steps, {'; '.join(phrases)}."] if phrases else []

    @property
    def _list(self) -> page.Block:
        return self.on_page([""] * len(self))


@dataclass(frozen=True)
class Condition:
    """A relation that the parameters must meet, and what goes wrong when they do not."""

    relation: sp.Basic
    reason: str
    tolerated: sp.Basic | None = None  # a looser relation that allows for rounding

    @property
    def enforced(self) -> sp.Basic:
        return self.relation if self.tolerated is None else self.tolerated

    def __str__(self) -> str:
        return f"{printing.text(self.relation)} (otherwise {self.reason})"


_DOMAINS = {
    sp.asin: lambda x: x**2 <= 1,
    sp.acos: lambda x: x**2 <= 1,
    sp.atanh: lambda x: x**2 < 1,
    sp.acosh: lambda x: x >= 1,
}


def conditions_of(expr: sp.Basic, *variables: sp.Symbol) -> tuple[Condition, ...]:
    """What the parts of an expression that are free of the variables need in order to be real numbers."""
    found = []
    walk = sp.preorder_traversal(expr)
    for x in walk:
        relation = sp.true
        if isinstance(x, sp.Piecewise) and not x.has(*variables):
            walk.skip()  # A branch need only make sense where it is taken.
        elif x.is_Pow and not x.has(*variables) and x.base.free_symbols:
            if x.exp.is_Rational and not x.exp.is_Integer:
                relation = x.base > 0 if x.exp < 0 else x.base >= 0
            elif x.exp.is_negative:
                relation = sp.Ne(x.base, 0)
        elif x.is_Pow and x.base.free_symbols and not x.base.has(*variables):  # as in a^t
            relation = x.base > 0
        elif isinstance(x, sp.log) and not x.has(*variables):
            relation = x.args[0] > 0
        elif type(x) in _DOMAINS and x.free_symbols and not x.has(*variables):
            relation = _DOMAINS[type(x)](x.args[0])
        if relation is not sp.true:
            found.append(Condition(relation, f"{printing.text(x)} is not a real number"))
    return tuple({x.relation: x for x in found}.values())


def strongest(conditions: Sequence[Condition]) -> tuple[Condition, ...]:
    """Drop repeats, and bounds on a symbol that a tighter bound implies."""

    def implies(a: sp.Basic, b: sp.Basic) -> bool:
        alike = isinstance(a, (sp.Lt, sp.Gt)) and b.func in (a.func, a.weak.func) and a.lhs == b.lhs
        return alike and b.func(a.rhs, b.rhs) is sp.true

    distinct = list({x.relation: x for x in reversed(conditions)}.values())[::-1]
    return tuple(x for x in distinct if not any(implies(y.relation, x.relation) for y in distinct))
