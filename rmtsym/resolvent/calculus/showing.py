"""A proof on the page: its names, its steps and its hypotheses."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import sympy as sp

from rmtsym.core import page, printing
from rmtsym.core.steps import RELATIONS
from rmtsym.resolvent.calculus.moves import Move
from rmtsym.resolvent.calculus.nodes import (
    FirstColumn,
    NonGaussianMatrix,
    Part,
    ScalarMean,
    children,
    found,
    product,
    rebuilt,
    split,
)
from rmtsym.resolvent.calculus.orders import dimensions
from rmtsym.resolvent.calculus.words import inner_sizes, normal
from rmtsym.resolvent.matrices import GaussianMatrix, WignerMatrix

Name = tuple[sp.Expr, sp.Expr]
Row = tuple[sp.Expr | None, str, sp.Expr]
Block = tuple[str, list[Row]]  # a sentence, and the relations below it
_NAMING = "Write"
_LIMIT = (
    "The sign ≃ says that the difference vanishes as {} → ∞{}, with other scalars fixed. It assumes that "
    "deterministic matrices and inverses stay bounded in norm, and that denominators stay away from 0 once "
    "scaled to order 1."
)


def named_part(value: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """A normal form as its coefficient, and the part that a name stands for."""
    c, word = split(value)
    held = [*word, *(x for x in sp.Mul.make_args(c) if x.has(sp.MatrixExpr))]
    if len(held) != 1 or value.is_Add:
        return sp.S.One, value
    return (c if word else c / held[0]), held[0]


def abbreviated(expr: sp.Expr, names: Sequence[Name]) -> sp.Expr:
    """The expression in terms of the names, with repeated factors as powers."""
    table = {named_part(value)[1]: symbol / named_part(value)[0] for symbol, value in names}

    def visit(x: sp.Basic) -> sp.Basic:
        if isinstance(x, sp.MatPow) and x.exp < -1 and (Q := normal(sp.Inverse(x.base))) in table:
            return sp.MatPow(table[Q], -x.exp)
        c, part = named_part(normal(x)) if isinstance(x, sp.Inverse | sp.Trace | ScalarMean) else (1, x)
        if part in table:
            return product(c, table[part])
        x = rebuilt(x, [visit(part) for part in children(x)])
        if not isinstance(x, sp.MatMul) or not split(x)[1]:
            return x
        runs = [(letter, len(list(run))) for letter, run in groupby(split(x)[1])]
        return rebuilt(x, [split(x)[0], *(_power(letter, k) for letter, k in runs)])

    return visit(expr)


def _power(letter: sp.MatrixExpr, k: int) -> sp.MatrixExpr:
    if k == 1:
        return letter
    return sp.MatPow(letter.arg, -k) if isinstance(letter, sp.Inverse) else sp.MatPow(letter, k)


def blocks(start: sp.Expr, steps: Sequence[Move], names: Sequence[Name], worked: bool = True) -> list[Block]:
    """The setting, the steps and the hypotheses."""
    shown = steps if worked else _conclusion(start, steps)
    sides = sp.Tuple(start, *(x for step in shown for x in (step.before, step.after)))
    names = [name for name in names if worked or not found(name[1], Part) or found(sides, Part)]
    whole = sp.Tuple(*sides, *(x for _, x in names))
    definitions: list[Row] = [
        (symbol, "=", abbreviated(value, [name for name in names if name[0] != symbol]))
        for symbol, value in names
    ]
    laws = " ".join(map(_law, sorted(found(whole, GaussianMatrix | WignerMatrix), key=_place)))
    result: list[Block] = [(f"{laws} {_NAMING}".strip(), definitions) if definitions else (laws, [])]
    fresh = True
    for k, step in enumerate(shown, 1):
        before = abbreviated(step.before, names) if fresh or step.aside else None
        heading = f"{k}. {step.heading}" if worked else "Then"
        result.append((heading, [(before, step.relation, abbreviated(step.after, names))]))
        fresh = step.aside
    if not shown:
        result.append(("", [(None, "", abbreviated(start, names))]))
    everything = sp.Tuple(*whole, *(step.after for step in steps))
    result.append((" ".join(_hypotheses(everything, steps)), []))
    return [block for block in result if any(block)]


def _conclusion(start: sp.Expr, steps: Sequence[Move]) -> list[Move]:
    chain = [step for step in steps if not step.aside]
    relation = "=" if all(step.exact for step in chain) else "≃"
    return [replace(step, before=start, relation=relation) for step in chain[-1:]]


def _place(X: sp.MatrixSymbol) -> tuple[bool, bool, bool, str]:
    return isinstance(X, NonGaussianMatrix), isinstance(X, Part), not isinstance(X, FirstColumn), X.name


def _law(X: GaussianMatrix | WignerMatrix) -> str:
    name, shape = printing.text(X), "×".join(f"({x})" if x.args else printing.text(x) for x in X.shape)
    if isinstance(X, WignerMatrix):
        return f"{name} is a {shape} Wigner matrix."
    if isinstance(X, Part):
        whole = printing.text(X.whole)
        first = isinstance(X, FirstColumn)
        return (
            f"{name} is the first column of {whole}."
            if first
            else f"{name} is {whole} without its first column."
        )
    if isinstance(X, NonGaussianMatrix):
        return (
            f"{name[:-1]}′ is built like {name[:-1]}, from any independent entries of mean 0 and variance 1."
        )
    law = {"mean": X.mean_matrix, "covariance": X.covariance, "column covariance": X.column_covariance}
    given = " and ".join(f"{word} {printing.text(x)}" for word, x in law.items() if x is not None)
    return f"{name} is {shape} and Gaussian, with {given or 'independent N(0, 1) entries'}."


def _hypotheses(whole: sp.Tuple, steps: Sequence[Move]) -> Iterator[str]:
    inverted = [x.base for x in found(whole, sp.MatPow) if x.exp < 0]
    if inverted and steps:
        sizes = {(x.rows, k) for x in inverted for k in inner_sizes(x) if not (k - x.rows).is_positive}
        needs = " and ".join(sorted(f"{printing.text(p)} ≤ {printing.text(k)}" for p, k in sizes))
        yield f"Every inverse and quotient is assumed to exist{f', which needs {needs}' if needs else ''}."
    yield from dict.fromkeys(step.hypothesis for step in steps if step.hypothesis)
    if not all(step.exact for step in steps):
        growing = sorted(map(printing.text, dimensions(whole)))
        yield _LIMIT.format(", ".join(growing), " in proportion" * (len(growing) > 1))


def text(parts: Sequence[Block]) -> str:
    lines = []
    for sentence, rows in parts:
        lines += [sentence] if sentence else []
        for lhs, sign, rhs in rows:
            sides = ("" if lhs is None else printing.text(lhs), sign, printing.text(rhs))
            lines.append("    " + " ".join(filter(None, sides)))
    return "\n".join(lines)


def on_page(parts: Sequence[Block], label: Callable[[], str] = str) -> list[page.Block]:
    """One paragraph for each block. `label` gives the label of each step in turn."""
    result: list[page.Block] = []
    for sentence, rows in parts:
        is_step = bool(rows and rows[0][1]) and not sentence.endswith(_NAMING)
        spelled = [(lhs, RELATIONS.get(sign, ""), rhs) for lhs, sign, rhs in rows]
        display = page.Display(spelled, [label()] if is_step else ())
        result.append(page.Passage([page.Remark(sentence), *[display] * bool(rows)]))
    return result
