"""Naming what repeats in a long formula."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import sympy as sp

from rmtsym.core.algebra import length
from rmtsym.core.mean import Mean

_LETTERS = "ABCFGHJMRSUVWYZ"  # The rest of the capitals stand for functions or constants.
_WORTHWHILE = 7  # symbols saved by a name


def fresh(symbol: sp.Symbol, taken: Iterable[sp.Symbol]) -> sp.Symbol:
    """The symbol, primed until it prints unlike all those taken."""
    names = {x.name.replace("_", "") for x in taken}
    while symbol.name.replace("_", "") in names:
        symbol = sp.Symbol(symbol.name + "'", **symbol.assumptions0)
    return symbol


def unfolded(expr: sp.Basic, definitions: Sequence[tuple[sp.Expr, sp.Expr]]) -> sp.Basic:
    """With each name written out. Matrices go in last, since SymPy's scalar algebra trips over their sums."""
    scalars, matrices = _written_out(tuple(definitions))
    expr = expr.xreplace(scalars)
    return _with_matrices(expr, tuple(matrices.items())) if matrices else expr


@lru_cache(maxsize=1024)
def _written_out(definitions: tuple[tuple[sp.Expr, sp.Expr], ...]) -> tuple[dict[Any, Any], dict[Any, Any]]:
    """The scalars in terms of the named matrices, and the matrices in full."""
    if not definitions:
        return {}, {}
    (scalars, matrices), (name, value) = _written_out(definitions[:-1]), definitions[-1]
    if name.is_Matrix:
        return scalars, {**matrices, name: value.xreplace(scalars).xreplace(matrices)}
    return {**scalars, name: value.xreplace(scalars)}, matrices


@lru_cache(maxsize=4096)
def _with_matrices(expr: sp.Basic, matrices: tuple[tuple[sp.Expr, sp.Basic], ...]) -> sp.Basic:
    if not isinstance(expr, sp.Add | sp.Mul | sp.Pow | sp.Function | sp.Rel) or expr.is_Matrix:
        return expr.xreplace(dict(matrices))
    args = tuple(_with_matrices(x, matrices) for x in expr.args)
    return expr if args == expr.args else expr.func(*args, evaluate=False)


def _parts(expr: sp.Basic) -> Iterator[sp.Expr]:
    if isinstance(expr, (Mean, sp.CRootOf)):
        yield expr
    elif isinstance(expr, sp.Piecewise):
        for value, _ in expr.args:
            yield from _parts(value)
    else:
        if isinstance(expr, (sp.Function, sp.Add)) or (expr.is_Pow and not expr.exp.is_Integer):
            yield expr
        for arg in expr.args:
            yield from _parts(arg)


def name_repeats(
    expr: sp.Expr, taken: Iterable[sp.Symbol]
) -> tuple[sp.Expr, tuple[tuple[sp.Expr, sp.Expr], ...]]:
    """The expression in named subterms, and their definitions, each using only those before it."""
    names = {x.name.replace("_", "") for x in taken}
    named: list[tuple[sp.Expr, sp.Expr]] = []
    # A subterm of one case may be undefined in another.
    for letter in () if isinstance(expr, sp.Piecewise) else (x for x in _LETTERS if x not in names):
        counts = Counter(part for x in (expr, *(value for _, value in named)) for part in _parts(x))
        saving = {
            part: (n - 1) * length(part) - n
            for part, n in counts.items()
            if part.free_symbols and length(part) > 3
        }
        best = max(saving.values(), default=0)
        if best < _WORTHWHILE:
            break
        part = min((x for x in saving if saving[x] == best), key=sp.default_sort_key)
        symbol = sp.Symbol(letter, real=True)
        first_user = next((j for j, (_, value) in enumerate(named) if value.has(part)), len(named))
        expr = expr.xreplace({part: symbol})
        named = [(name, value.xreplace({part: symbol})) for name, value in named]
        named.insert(first_user, (symbol, part))
    return expr, tuple(named)
