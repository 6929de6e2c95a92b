"""A rational function of traces, gathered by trace, with each coefficient in factors."""

from collections.abc import Set
from functools import cache, partial
from operator import eq
from typing import Any

import sympy as sp

from rmtsym.core.algebra import ONE, Sum, total
from rmtsym.core.algebra.sums import symbols_of
from rmtsym.core.algebra.tidy import build
from rmtsym.resolvent.equivalents.words import Words, bracket, size_of

_FEW = 40  # terms, up to which several arrangements are tried


class Tidy:
    """Call it on a sum. `traces` are the symbols to gather by."""

    def __init__(self, words: Words, traces: Set[sp.Symbol]) -> None:
        self.words, self.traces = words, traces
        self._over_one = cache(self._over_one_denominator)
        self._shortest = cache(self._shorter)

    def __call__(self, x: Sum) -> sp.Expr:
        return self._shortest(x)

    def _is_trace(self, atom: Any) -> bool:
        return not symbols_of(atom).isdisjoint(self.traces)

    def _shorter(self, x: Sum) -> sp.Expr:
        if not x:
            return sp.S.Zero
        forms = [total(self._over_one(Sum({m: 1}) * rest) for m, rest in x.collect(self._is_trace).items())]
        if len(x) < _FEW:
            groups = x.collect(lambda atom: type(atom) is Sum and self._is_trace(atom))
            forms += [total(self._over_one(Sum({m: 1}) * c) for m, c in groups.items()), self._over_one(x)]
        forms += [_with_content_out(y) for y in forms if len(y) > 1]
        return build(min(map(self.words.spelled, forms), key=size_of))

    def _over_one_denominator(self, x: Sum) -> Sum:
        """As one term, in which sums stand in brackets."""
        if len(x) == 1 and not any(type(atom) is Sum for atom in x.atoms):
            return x
        content, polynomial = x.fraction()
        if not content:
            return content
        factors, rest = self.words.factored(polynomial)
        ((m, c),) = (content * factors).terms.items()
        result = bracket(self._gathered(rest)) * c
        for atom, e in m:
            result *= Sum.atom(self._gathered(atom) if type(atom) is Sum and e.denominator == 1 else atom, e)
        return result

    def _gathered(self, polynomial: Sum) -> Sum:
        groups = polynomial.collect(self._is_trace)
        if len(groups) > 1:
            return total(Sum({m: 1}) * self._over_one(rest) for m, rest in groups.items())
        forms = [polynomial]
        for atom in sorted(polynomial.symbols, key=str) if 2 < len(polynomial) < _FEW else ():
            if len(parts := polynomial.collect(partial(eq, atom))) > 1:
                forms.append(total(Sum({m: 1}) * self._flat(rest) for m, rest in parts.items()))
        return min(forms, key=lambda x: size_of(self.words.spelled(x)))

    def _flat(self, x: Sum) -> Sum:
        content, polynomial = x.fraction()
        factors, rest = self.words.factored(polynomial)
        return content * factors * bracket(rest)


def _with_content_out(x: Sum) -> Sum:
    shared = frozenset.intersection(*x.terms)
    return Sum({shared: 1}) * bracket(x * Sum({shared: 1}) ** -1) if shared else x * ONE
