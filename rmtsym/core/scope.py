"""Formulas that are shown together share one set of names, so no name may stand for two things."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, Protocol

import sympy as sp
from sympy.core.function import AppliedUndef

from rmtsym.core.algebra import Reader
from rmtsym.core.errors import RmtsymError
from rmtsym.core.numeric import Equations, Named, numerics
from rmtsym.core.steps import Condition
from rmtsym.core.subterms import fresh, unfolded


class Shown(Protocol):
    """What is displayed of a formula."""

    @property
    def name(self) -> sp.Expr | None: ...
    @property
    def body(self) -> sp.Expr: ...
    @property
    def definitions(self) -> Equations: ...
    @property
    def conditions(self) -> tuple[Condition, ...]: ...
    @property
    def given(self) -> Equations: ...
    @property
    def relation(self) -> str: ...
    @property
    def remarks(self) -> tuple[str, ...]: ...


class View(NamedTuple):
    """A formula under other names, for display alone."""

    name: sp.Expr | None
    body: sp.Expr
    definitions: Equations
    conditions: tuple[Condition, ...]
    given: Equations
    relation: str
    remarks: tuple[str, ...]

    @classmethod
    def of(cls, f: Shown) -> "View":
        return cls(f.name, f.body, f.definitions, f.conditions, f.given, f.relation, f.remarks)

    @property
    def is_unknown(self) -> bool:
        """Whether it is an unknown under its own name, which would print as q = q or as m(z) = m."""
        if isinstance(self.name, AppliedUndef) and self.body == sp.Symbol(self.name.name):
            return True
        return bool((self.body.symbol if isinstance(self.body, Named) else self.body) == self.name)

    @property
    def parts(self) -> sp.Tuple:
        return sp.Tuple(self.body, *(value for _, value in self.definitions))

    def unfold(self, expr: sp.Expr) -> sp.Expr:
        return unfolded(expr, self.definitions)

    def renamed(self, old: sp.Symbol, new: sp.Symbol) -> "View":
        put = {old: new}
        return self._replace(
            name=self.name.xreplace(put) if self.name is not None and self.is_unknown else self.name,
            body=self.body.xreplace(put),
            definitions=tuple((x.xreplace(put), y.xreplace(put)) for x, y in self.definitions),
        )


def named(expr: sp.Basic) -> list[Named]:
    """The quantities that are defined by equations, and those that these equations use."""
    outer = [node for node in numerics(expr) if isinstance(node, Named)]
    return list(dict.fromkeys([*outer, *(x for node in outer for x in named(sp.Tuple(*node.args)))]))


def _own(f: View) -> Iterator[tuple[sp.Symbol, sp.Basic]]:
    """The symbols that a formula introduces, each with what it stands for, the innermost first."""
    for node in reversed(named(f.parts)):
        if node.equations:
            meaning = sp.Tuple(*(sp.Tuple(*pair) for pair in node.equations), sp.Symbol(node.remark))
            yield from ((x, meaning) for x in getattr(node, "unknowns", node.symbol.free_symbols))
    yield from ((x, f.unfold(value)) for x, value in f.definitions if x.is_Symbol)


def _same(a: sp.Basic, b: sp.Basic) -> bool:
    if a == b or not (isinstance(a, sp.Expr) and isinstance(b, sp.Expr)):
        return bool(a == b)
    try:
        return not Reader()(a - b).normal()
    except (RmtsymError, ZeroDivisionError):  # too large to expand, or undefined
        return False


def scoped(formulas: Sequence[Shown]) -> list[View]:
    """The formulas, with a prime on each subterm or unknown whose name already means something else."""
    views = tuple(View.of(f) for f in formulas)
    return list(_scoped(views) if len(views) > 1 else views)


@lru_cache(maxsize=16)
def _scoped(given: tuple[View, ...]) -> tuple[View, ...]:
    views = list(given)
    meanings = {x.name: x for f in views for x in f.unfold(f.body).free_symbols}
    meanings |= {str(f.name): f.unfold(f.body) for f in views if f.name is not None and not f.is_unknown}
    for k, f in enumerate(views):
        j = 0
        while j < len(own := list(_own(f))):
            x, meaning = own[j]
            if _same(meanings.setdefault(x.name, meaning), meaning):
                j += 1
            else:
                f = f.renamed(x, fresh(x, f.parts.atoms(sp.Symbol) | {y for y, _ in own}))
        views[k] = f
    return tuple(views)
