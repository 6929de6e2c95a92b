"""Gaussian elimination on x = f(x), naming coefficients before they swell."""

from collections.abc import Callable, Mapping

import sympy as sp

from rmtsym.core.algebra import ZERO, Sum, total
from rmtsym.core.algebra.sums import UNIT
from rmtsym.resolvent.equivalents.words import Words, size_of

_LONG = 12  # terms, from which a quantity gets a name
_FEW = 2  # coupled unknowns, up to which Cramer's rule is short enough to print


def solve(
    equations: Mapping[sp.Symbol, Sum], words: Words, name: Callable[[Sum], Sum]
) -> dict[sp.Symbol, Sum]:
    """Explicit unknowns go first. A derivation that applies the resolvent identity names nothing."""
    if not any(UNIT in rhs.collect(equations.__contains__) for rhs in equations.values()):
        return dict.fromkeys(equations, ZERO)
    pending, longest = dict(equations), _LONG
    solved: list[tuple[sp.Symbol, Sum, bool]] = []

    def shortened(rhs: Sum) -> Sum:
        if words.reduces:
            words.spend(size_of(rhs) // 10)  # Its brackets cost too, though less than products.
        parts = rhs.collect(lambda atom: atom in equations).items()
        return total(
            Sum({m: 1}) * (name(c) if len(c) > longest and not words.reduces else c) for m, c in parts
        )

    def cost(x: sp.Symbol) -> tuple[bool, int, int]:
        return x in pending[x].symbols, len(pending[x].symbols & words.traces.keys()), len(pending[x])

    while pending:
        x = min(pending, key=cost)
        if (feeds_back := x in pending[x].symbols) and len(pending) > _FEW:
            longest = 1
        value = shortened(pending.pop(x))
        if feeds_back:
            c = value.coefficients(x) or {}
            value = (c.get(0, ZERO) * words.reciprocal(shortened(1 - c[1]))).normal()
        pending = {y: shortened(words.put(rhs, {x: value})) for y, rhs in pending.items()}
        solved.append((x, value, feeds_back))
    values: dict[sp.Symbol, Sum] = {}
    for x, value, feeds_back in reversed(solved):
        value = words.put(value, values)
        is_worth_a_name = value and not words.reduces and (feeds_back or len(value) > longest)
        values[x] = name(value) if is_worth_a_name else value
    return values
