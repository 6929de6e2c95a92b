"""Notation that SymPy lacks: symbols with a spelling of their own, and operators such as P(.) and Var[.]."""

from typing import Any

import sympy as sp


class Written(sp.Symbol):  # type: ignore[misc]
    """A symbol that is given values by its name, and prints as `tex` or `text`.

    One that is `compound`, such as an inner product, is bracketed under a power.
    """

    __slots__ = ("compound", "tex", "text")

    def __new__(cls, name: str, tex: str, text: str, compound: bool = False, **assumptions: Any) -> "Written":
        symbol: Written = sp.Symbol.__xnew__(cls, name, **({"real": True} | assumptions))
        symbol.tex, symbol.text, symbol.compound = tex, text, compound
        return symbol

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.name, self.tex, self.text, self.compound), self._assumptions_orig

    def _hashable_content(self) -> tuple[Any, ...]:
        return (*super()._hashable_content(), self.tex)


class Applied(sp.Expr):  # type: ignore[misc]
    """Applied(head, *arguments) prints as head(arguments). It is for names and steps, and has no value."""

    is_commutative = True
    bracket = "("

    @property
    def shown(self) -> tuple[sp.Basic, ...]:
        return tuple(self.args)


class Bracketed(Applied):
    """The same in square brackets."""

    bracket = "["


class Remainder(Applied):
    """Remainder(head, argument, x) ends an expansion in rising powers of x. It counts as 0 in a Formula."""

    @property
    def shown(self) -> tuple[sp.Basic, ...]:
        return tuple(self.args[:2])


class Related(sp.Expr):  # type: ignore[misc]
    """Related(sign, value) prints as a right side with its sign, such as ≤ 1. The sign is `Written`."""


class Labelled(sp.Expr):  # type: ignore[misc]
    """Labelled(label, name) is a left side that prints after the name of the symbol `label` and a colon."""


class NormalisedTrace(sp.Expr):  # type: ignore[misc]
    """NormalisedTrace(A) is the trace of A over its number of rows, and prints as tr[A]."""

    is_commutative = True

    @property
    def arg(self) -> sp.MatrixExpr:
        return self.args[0]


def labelled(label: str, name: sp.Expr) -> sp.Expr:
    return Labelled(Written(label, "", ""), name)


def probability(event: sp.Basic) -> sp.Expr:
    return Applied(Written("P", r"\mathbb{P}", "P"), event)


def mean_of(x: sp.Expr) -> sp.Expr:
    return Bracketed(Written("E", r"\mathbb{E}", "E"), x)


def variance_of(x: sp.Expr) -> sp.Expr:
    return Bracketed(Written("Var", r"\operatorname{Var}", "Var"), x)


def normal(mean: sp.Expr, variance: sp.Expr) -> sp.Expr:
    return Applied(Written("N", r"\mathcal{N}", "N"), sp.S(mean), sp.S(variance))
