"""The equations of a deterministic equivalent.

In the limit each random edge of the pencil gives way to the edges of its pairs (the matrix Dyson equation;
Helton, Rashidi Far and Speicher 2007), whose weights are traces of paths in the same graph. Weights within
one loop are the true unknowns, which `loops` finds. Those from one loop to another enter linearly, and are
solved for here.
"""

from collections.abc import Mapping
from functools import cache
from math import inf
from typing import Any

import sympy as sp

from rmtsym.core.algebra import Reader, Sum
from rmtsym.resolvent.equivalents import linear
from rmtsym.resolvent.equivalents.loops import Entries, Loop, Unknowns, Weights
from rmtsym.resolvent.equivalents.pencil import Pair, Pencil
from rmtsym.resolvent.equivalents.tree import read
from rmtsym.resolvent.equivalents.words import Matrix, Words, normal, plus, scaled, size_of, split_constant

_LONG = 1000  # terms and atoms in the paths of a loop, from which they are named before they are multiplied


class _Scalars(Reader):
    def __init__(self, system: "System") -> None:
        super().__init__()
        self.system = system

    def read(self, expr: sp.Expr) -> Sum:
        if isinstance(expr, sp.Trace):
            size = expr.arg.rows
            return self.system.words.trace(self.system.matrix(expr.arg), size, self(size))
        if expr.is_Pow and expr.exp.is_Integer and expr.exp < 0:
            return self.system.words.reciprocal(self(expr.base)) ** int(-expr.exp)
        if expr.has(sp.Trace) and not (expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer)):
            # A root or a function must not look inside its argument, where the signs are unknown.
            expr = expr.func(
                *(self.system.symbol(self(x).normal()) if x.has(sp.Trace) else x for x in expr.args)
            )
        return super().read(expr)


class System:
    """One derivation. With `reduces` it applies the resolvent identity throughout, and names nothing."""

    def __init__(self, expr: sp.Basic, reduces: bool = False, budget: float = inf) -> None:
        self.words, self.scalar = Words(reduces, budget), _Scalars(self)
        self.loops: dict[Any, Unknowns] = {}
        self.named: dict[sp.Symbol, Sum] = {}
        self.edges = 0
        self.value: Matrix = normal(self.matrix(expr)) if expr.is_Matrix else {(): self.scalar(expr).normal()}

    def matrix(self, expr: sp.MatrixExpr) -> Matrix:
        return _Paths(self, Pencil(read(expr), self.words, self.scalar)).between(0, 1)

    @property
    def equations(self) -> dict[sp.Symbol, Sum]:
        return {x: rhs for loop in self.loops.values() for x, rhs in loop.equations.items()}

    @property
    def size(self) -> int:
        return sum(map(len, (*self.value.values(), *self.named.values())))

    def name(self, x: Sum) -> Sum:
        """x as a multiple of a named quantity, which those equal up to a factor share."""
        factor, rest = split_constant(x)
        return factor * Sum.atom(self.symbol(rest))

    def symbol(self, x: Sum) -> sp.Symbol:
        symbol = next((s for s, value in self.named.items() if value == x), None)
        if symbol is None:
            self.named[symbol := sp.Dummy(f"g{len(self.named):03}", real=True)] = x
        return symbol


class _Paths:
    """Sums over paths in the deterministic graph, worked out as they are needed."""

    def __init__(self, system: System, pencil: Pencil) -> None:
        self.system, self.pencil, self.words = system, pencil, system.words
        system.edges += len(pencil.pairs)
        self.weights: Weights = {}
        self.between, self._within = cache(self._between), cache(self._loop)

    def _group(self, pair: Pair) -> tuple[Any, Any]:
        return self.pencil.component[pair.first.head], self.pencil.component[pair.second.tail]

    def _weight(self, k: int) -> Sum:
        if k not in self.weights:
            start, _ = group = self._group(self.pencil.pairs[k])
            if self.pencil.pairs[k].is_within(start):
                self._within(start)
            else:
                self._solve_linear(group)
        return self.weights[k]

    def _between(self, b: int, c: int, trial: Mapping[int, Sum] | None = None) -> Matrix:
        """Split each path at the edge by which it enters the loop of c."""
        pencil, last = self.pencil, self.pencil.component[c]
        if b in last:
            return self._within(last)[b, c]

        def enters(a: int, d: int) -> bool:
            return d in last and a not in last and a in pencil.reach[b]

        edges = [(a, d, matrix) for (a, d), matrix in pencil.fixed.items() if enters(a, d)]
        for k, pair in enumerate(pencil.pairs):
            a, d = pair.first.tail, pair.second.head
            if enters(a, d) and self.between(b, a) and self._within(last)[d, c]:
                weight = trial[k] if trial and k in trial else self._weight(k)
                edges.append((a, d, scaled(pair.outer, weight)))
        times = self.words.times
        return normal(
            plus(times(times(self.between(b, a), edge), self._within(last)[d, c]) for a, d, edge in edges)
        )

    def _solve_linear(self, group: tuple[Any, Any]) -> None:
        """The weights from one loop to another enter their own equations linearly."""
        if group[0] == group[1]:
            self._within(group[0])
        pairs = {
            k: p for k, p in enumerate(self.pencil.pairs) if self._group(p) == group and k not in self.weights
        }
        symbols = {k: sp.Dummy(f"x{k}") for k in pairs}
        trial = {k: Sum.atom(x) for k, x in symbols.items()}
        paths = cache(lambda b, c: self._between(b, c, trial))
        pending = {
            symbols[k]: self.pencil.weight(p, paths(p.first.head, p.second.tail)) for k, p in pairs.items()
        }
        values = linear.solve(pending, self.words, self.system.name)
        self.weights |= {k: values[x] for k, x in symbols.items()}

    def _loop(self, nodes: tuple[int, ...]) -> Entries:
        """The paths between the nodes of one loop. Loops that are alike share their unknowns."""
        loop, known = Loop(self.pencil, nodes), self.system.loops
        if not loop.pairs:
            return loop.paths({})
        if (key := loop.likeness) not in known:
            known[key] = loop.unknowns(f"d{len(known)}")
        self.weights |= (weights := dict(zip(loop.pairs, known[key].weights, strict=True)))
        entries = loop.paths(weights)
        if (ridge := known[key].ridge) and len(self.pencil.loops & set(nodes)) == 1:
            return {at: {w: self.words.put(c, ridge) for w, c in x.items()} for at, x in entries.items()}
        is_long = sum(size_of(c) for x in entries.values() for c in x.values()) > _LONG
        if is_long and not self.words.reduces and len(self.pencil.pairs) > len(loop.pairs):
            name = self.system.name
            return {at: {w: name(c) if len(c) > 1 else c for w, c in x.items()} for at, x in entries.items()}
        return entries
