"""Laying out one or more formulas together, with their named subterms, conditions and notes."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.mean import Mean
from rmtsym.core.numeric import Named, numerics
from rmtsym.core.steps import RELATIONS, Condition

Equation = tuple[sp.Expr, sp.Expr]


class Shown(Protocol):
    """What is displayed of a formula."""

    @property
    def name(self) -> sp.Expr | None: ...
    @property
    def body(self) -> sp.Expr: ...
    @property
    def definitions(self) -> tuple[Equation, ...]: ...
    @property
    def conditions(self) -> tuple[Condition, ...]: ...
    @property
    def given(self) -> tuple[Equation, ...]: ...
    @property
    def relation(self) -> str: ...
    @property
    def remarks(self) -> tuple[str, ...]: ...


def assignments(values: Mapping[sp.Symbol, sp.Expr]) -> str:
    return ", ".join(f"{printing.text(x)} = {printing.text(y)}" for x, y in values.items())


def subterms(formulas: Sequence[Shown]) -> list[Equation]:
    """The named subterms that are not among the formulas themselves, then the equations for unknowns."""
    names = {f.name for f in formulas}
    pairs = dict.fromkeys(pair for f in formulas for pair in f.definitions if pair[0] not in names)
    systems = dict.fromkeys(pair for node in named(_parts(formulas)) for pair in node.equations)
    return [*pairs, *systems]


def named(expr: sp.Basic) -> list[Named]:
    """The quantities that are defined by equations, and those that these equations use."""
    outer = [node for node in numerics(expr) if isinstance(node, Named)]
    return list(dict.fromkeys([*outer, *(x for node in outer for x in named(sp.Tuple(*node.args)))]))


def _parts(formulas: Sequence[Shown]) -> sp.Tuple:
    return sp.Tuple(*(x for f in formulas for x in (f.body, *(y for _, y in f.definitions))))


def _printed(formulas: Sequence[Shown]) -> sp.Tuple:
    """All that is printed, with nothing hidden inside a quantity that prints as a symbol."""
    parts = sp.Tuple(*(f.body for f in formulas), *(x for pair in subterms(formulas) for x in pair))
    return parts.xreplace({node: node.symbol for node in named(parts)})


def given(formulas: Sequence[Shown]) -> list[Equation]:
    return list(dict.fromkeys(pair for f in formulas for pair in f.given))


def conditions(formulas: Sequence[Shown]) -> list[str]:
    """One sentence for each condition, naming the formulas that need it unless all do."""
    needing: dict[Condition, list[Shown]] = {}
    for f in formulas:
        for condition in f.conditions:
            needing.setdefault(condition, []).append(f)
    return [
        f"Valid for {condition}."
        if len(those) == len(formulas)
        else f"For {', '.join(printing.text(f.name) for f in those)}: valid for {condition}."
        for condition, those in needing.items()
    ]


def notes(formulas: Sequence[Shown], with_given: bool = False) -> list[str]:
    """Sentences on the notation, and on means for which no closed form was found."""
    parts = sp.Tuple(*_printed(formulas), *(y for _, y in given(formulas) if with_given))
    sentences = list(dict.fromkeys(remark for f in formulas for remark in f.remarks))
    sentences += dict.fromkeys(node.remark for node in named(_parts(formulas)))
    if phrases := printing.glossary(parts):
        sentences.append(f"Here {'; '.join(phrases)}.")
    if nodes := parts.atoms(Mean):
        laws = sorted({law for node in nodes if (law := _law(node))})
        sentences.append(
            f"No closed form found for the means E[·] above{', over ' + ' and '.join(laws) if laws else ''}; "
            "they are evaluated by quadrature, to any precision."
        )
    return sentences


def _law(node: Mean) -> str | None:
    if len(node.variables) > 1:
        return None
    t, m, v = (printing.text(x) for x in (node.variables[0], node.mean[0], node.covariance[0][0]))
    return f"{t} ~ N({m}, {v})"


def _says_something(f: Shown) -> bool:
    """Not so for an unknown under its own name, which would print as q = q."""
    return bool((f.body.symbol if isinstance(f.body, Named) else f.body) != f.name)


def text(formulas: Sequence[Shown]) -> str:
    """For the terminal."""
    width = max((len(printing.text(f.name)) for f in formulas if f.name is not None), default=0)
    lines = [
        ("" if f.name is None else f"{printing.text(f.name):>{width}} {f.relation} ") + printing.text(f.body)
        for f in formulas
        if _says_something(f)
    ]
    for j, (name, value) in enumerate(subterms(formulas)):
        word = "  and" if j else "where" if lines else " with"
        lines.append(f"{word} {printing.text(name)} = {printing.text(value)}")
    return "\n".join([*lines, *conditions(formulas), *notes(formulas)])


def rows(formulas: Sequence[Shown]) -> str:
    """The inside of an aligned environment: the formulas, their subterms, and the conditions."""
    shown = filter(_says_something, formulas)
    equations = [(f.name, "" if f.name is None else RELATIONS[f.relation], f.body) for f in shown]
    equations += [(name, "=", value) for name, value in subterms(formulas)]
    relations = dict.fromkeys(x.relation for f in formulas for x in f.conditions)
    return printing.aligned([*equations, *((None, r"\quad\text{for }", x) for x in relations)])


def math(aligned: str) -> str:
    """Rows as one piece of math-mode LaTeX."""
    if aligned.count("&") == 1 and r"\\" not in aligned:
        return " ".join(aligned.replace("&", "").split())
    return f"\\begin{{aligned}}\n{aligned}\n\\end{{aligned}}"


def notebook(formulas: Sequence[Shown]) -> str:
    return rf"$\displaystyle {math(rows(formulas))}$"
