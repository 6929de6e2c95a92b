"""Steps of a derivation, and the conditions under which a result holds."""

from dataclasses import dataclass
from types import MappingProxyType

import sympy as sp

from rmtsym.core import printing
from rmtsym.reference.isolation import Isolated

# What may stand between the two sides of a step or a formula, with its LaTeX.
RELATIONS = MappingProxyType({"=": "=", "≤": r"\le", "≃": r"\simeq", "→": r"\to", "↔": r"\leftrightarrow"})


@dataclass(frozen=True, repr=False)
class Step(Isolated):
    """One relation. It is derived by the program unless `source` names the theorem that it rests on."""

    rule: str
    before: sp.Expr
    after: sp.Expr
    source: str | None = None
    relation: str = "="

    @property
    def heading(self) -> str:
        basis = f"cites {self.source}" if self.source else "derived"
        return f"{self.rule[0].upper()}{self.rule[1:]} ({basis})."

    def latex(self) -> str:
        row = self.before, RELATIONS[self.relation], self.after
        return printing.aligned([row], width=315)  # narrow enough for a list

    def __repr__(self) -> str:
        return f"{self.heading}\n    {printing.text(self.before)} {self.relation} {printing.text(self.after)}"

    def _repr_latex_(self) -> str:
        return rf"$$\begin{{aligned}}{self.latex()}\end{{aligned}}$$"


class Steps(tuple[Step, ...]):
    """A derivation, which prints as a numbered list."""

    __slots__ = ()

    def __repr__(self) -> str:
        return "\n".join(f"{k}. {step}" for k, step in enumerate(self, start=1)) or "There are no steps."

    def _repr_markdown_(self) -> str:
        items = (f"**{k}.** {x.heading}\n\n{x._repr_latex_()}" for k, x in enumerate(self, start=1))
        return "\n\n".join(items) or repr(self)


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
        elif isinstance(x, sp.log) and not x.has(*variables):
            relation = x.args[0] > 0
        if relation is not sp.true:
            found.append(Condition(relation, f"{printing.text(x)} is not a real number"))
    return tuple({x.relation: x for x in found}.values())
