"""The equations of a deterministic equivalent.

In the limit each random edge of the pencil gives way to the edges of its pairs (the matrix Dyson equation;
Helton, Rashidi Far and Speicher 2007), whose weights are traces of paths in the same graph. Weights within
one loop are the true unknowns. Those from one loop to another enter linearly, and are solved for here.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import permutations
from typing import Any, NamedTuple

import sympy as sp

from rmtsym.core.algebra import ONE, Reader, Sum, express
from rmtsym.core.errors import RmtsymError
from rmtsym.resolvent.equivalents import linear
from rmtsym.resolvent.equivalents.pencil import Pair, Pencil
from rmtsym.resolvent.equivalents.tree import read
from rmtsym.resolvent.equivalents.words import (
    IDENTITY,
    Matrix,
    Words,
    normal,
    plus,
    scaled,
    split_constant,
    usual_sign,
)

Entries = dict[tuple[int, int], Matrix]
Values = dict[sp.Symbol, Sum]
Weights = dict[int, Sum]  # by the number of the pair

SHIFT = sp.Dummy("shift")  # added to every inverted matrix, to follow the branch from far away


class Loop(NamedTuple):
    """The unknowns of one loop. `shifted` is the same system with SHIFT, as the solver follows it."""

    equations: dict[sp.Symbol, Sum]
    shifted: Callable[[], tuple[Values, Values]]  # its equations, and our unknowns
    ridge: Values  # as the equations give it, where it is to be eliminated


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
        if any(x.is_Matrix for x in expr.args):
            raise RmtsymError(f"{type(expr).__name__} is not supported; a scalar may hold only traces")
        if expr.has(sp.Trace) and not (expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer)):
            # A root or a function must not look inside its argument, where the signs are unknown.
            expr = expr.func(
                *(self.system.symbol(self(x).normal()) if x.has(sp.Trace) else x for x in expr.args)
            )
        return super().read(expr)


class System:
    """One derivation. With `reduces` it applies the resolvent identity throughout, and names nothing."""

    def __init__(self, expr: sp.Basic, reduces: bool = False) -> None:
        self.words, self.scalar = Words(reduces), _Scalars(self)
        self.loops: dict[Any, tuple[Loop, list[Sum]]] = {}
        self.named: dict[sp.Symbol, Sum] = {}
        self.edges = 0
        self.value: Matrix = normal(self.matrix(expr)) if expr.is_Matrix else {(): self.scalar(expr).normal()}

    def matrix(self, expr: sp.MatrixExpr) -> Matrix:
        return _Paths(self, Pencil(read(expr), self.words, self.scalar)).between(0, 1)

    @property
    def equations(self) -> dict[sp.Symbol, Sum]:
        return {x: rhs for loop, _ in self.loops.values() for x, rhs in loop.equations.items()}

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
            start, end = group = self._group(self.pencil.pairs[k])
            inside = (
                start == end
                and self.pencil.pairs[k].first.tail in start
                and self.pencil.pairs[k].second.head in start
            )
            if inside:
                self._within(start)
            else:
                self._solve_linear(group)
        return self.weights[k]

    def _right_side(self, pair: Pair, paths: Matrix) -> Sum:
        size = self.pencil.sizes[pair.first.head]
        trace = self.words.trace(self.words.times(pair.inner, paths), size, self.system.scalar(size))
        return (trace * pair.first.scalar * pair.second.scalar).normal()

    # From one loop to another

    def _between(self, b: int, c: int, trial: Mapping[int, Sum] | None = None) -> Matrix:
        """Split each path at the edge by which it enters the loop of c."""
        pencil, last = self.pencil, self.pencil.component[c]
        if b in last:
            return self._within(last)[b, c]

        def enters(a: int, d: int) -> bool:
            return d in last and a not in last and a in pencil.reach[b]

        edges = [(a, d, matrix) for (a, d), matrix in pencil.fixed.items() if enters(a, d)]
        for k, pair in enumerate(pencil.pairs):
            if (
                enters(a := pair.first.tail, d := pair.second.head)
                and self.between(b, a)
                and self._within(last)[d, c]
            ):
                edges.append(
                    (a, d, scaled(pair.outer, trial[k] if trial and k in trial else self._weight(k)))
                )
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
            symbols[k]: self._right_side(p, paths(p.first.head, p.second.tail)) for k, p in pairs.items()
        }
        values = linear.solve(pending, self.words, self.system.name)
        self.weights |= {k: values[x] for k, x in symbols.items()}

    # Within one loop

    def _loop(self, nodes: tuple[int, ...]) -> Entries:
        """The paths between the nodes of one loop. Loops that are alike share their unknowns."""
        pencil = self.pencil
        own = [
            k
            for k, p in enumerate(pencil.pairs)
            if {p.first.tail, p.first.head, p.second.tail, p.second.head} <= set(nodes)
        ]
        if own:
            fixed = [
                (nodes.index(a), nodes.index(d), frozenset(x.items()))
                for (a, d), x in pencil.fixed.items()
                if a in nodes and d in nodes
            ]
            random = [
                (nodes.index(e.tail), nodes.index(e.head), *e[2:])
                for e in pencil.random
                if e.tail in nodes and e.head in nodes
            ]
            if (key := (*fixed, *random)) not in self.system.loops:
                self.system.loops[key] = self._unknowns(nodes, own)
            self.weights |= dict(zip(own, self.system.loops[key][1], strict=True))
        entries = self._inverted(nodes, {k: self.weights[k] for k in own})
        if own and (ridge := self.system.loops[key][0].ridge) and len(self.pencil.loops & set(nodes)) == 1:
            return {at: {w: self.words.put(c, ridge) for w, c in x.items()} for at, x in entries.items()}
        return entries

    def _inverted(self, nodes: tuple[int, ...], weights: Weights, shift: Sum = 0 * ONE) -> Entries:
        """(I - A)^-1 by Gauss-Jordan elimination, on scalar pivots for as long as there are any."""
        pencil, times = self.pencil, self.words.times
        K: Entries = {(a, d): scaled(pencil.fixed.get((a, d), {}), -ONE) for a in nodes for d in nodes}
        for a in nodes:
            K[a, a] = plus([K[a, a], scaled(IDENTITY, shift if a in pencil.loops else ONE)])
        for k, weight in weights.items():
            pair = pencil.pairs[k]
            at = pair.first.tail, pair.second.head
            K[at] = plus([K[at], scaled(pair.outer, -weight)])
        left = list(nodes)
        while left:
            v = min(
                left,
                key=lambda v: (
                    not K[v, v],
                    v in pencil.loops,
                    K[v, v].get((), shift) == shift,
                    K[v, v].keys() != {()},
                    len(K[v, v]),
                ),
            )
            left.remove(v)
            pivot = self.words.inverse(K[v, v], pencil.sizes[v])
            row = {d: times(pivot, K[v, d]) for d in nodes if d != v} | {v: pivot}
            for a in (a for a in nodes if a != v and K[a, v]):
                factor, K[a, v] = scaled(K[a, v], -ONE), {}
                K |= {(a, d): normal(plus([K[a, d], times(factor, row[d])])) for d in nodes if row[d]}
            K |= {(v, d): x for d, x in row.items()}
        return K

    def _equations(self, nodes: tuple[int, ...], weights: Weights, shift: Sum = 0 * ONE) -> Weights:
        G, pairs = self._inverted(nodes, weights, shift), self.pencil.pairs
        return {k: self._right_side(pairs[k], G[pairs[k].first.head, pairs[k].second.tail]) for k in weights}

    def _distinct(self, nodes: tuple[int, ...], own: list[int]) -> tuple[dict[int, sp.Symbol], Weights]:
        """A symbol for each weight that is neither 0 nor a multiple of another, and all weights in these.

        At a large shift the solution is the limit of iteration from 0, so it keeps what each step keeps.
        """
        symbols = {k: sp.Dummy(f"w{k}", real=True) for k in own}
        weights = dict.fromkeys(own, 0 * ONE)
        for _ in range(2 * len(own) if len(own) > 2 else 0):
            sides, new = self._equations(nodes, weights, Sum.atom(SHIFT)), {}
            first: dict[Sum, tuple[int, Sum]] = {}
            for k, side in sides.items():
                factor, rest = split_constant(side)
                j, other = first.setdefault(rest, (k, factor)) if side else (k, ONE)
                new[k] = factor * other**-1 * Sum.atom(symbols[j])
            if new == weights or len(first) == len(own):
                return {k: symbols[k] for k, _ in first.values()}, new
            weights = new
        return symbols, {k: Sum.atom(x) for k, x in symbols.items()}

    def _explicit(
        self, nodes: tuple[int, ...], symbols: dict[int, sp.Symbol], weights: Weights, shift: Sum
    ) -> tuple[dict[int, sp.Symbol], Weights]:
        """The symbols that must stay unknown, and each weight in terms of them."""
        symbols = dict(symbols)
        sides = self._equations(nodes, weights, shift)
        by_need = sorted(symbols, key=lambda k: self.pencil.pairs[k].first.tail not in self.pencil.loops)
        for k in by_need:
            if sides[k].symbols.isdisjoint({symbols[k], *self.words.traces}):
                put = {symbols.pop(k): sides[k]}
                weights, sides = (
                    {j: self.words.put(x, put) for j, x in group.items()} for group in (weights, sides)
                )
        return symbols, weights

    def _unknowns(self, nodes: tuple[int, ...], own: list[int]) -> tuple[Loop, list[Sum]]:
        words, reduces = self.words, self.words.reduces
        words.reduces = False
        distinct = self._distinct(nodes, own)
        symbols, weights, sides, crossed = self._fewest(nodes, *distinct)
        unknowns = {k: sp.Dummy(f"d{len(self.system.loops)}_{k:03}", real=True) for k in symbols}
        scales = {k: self._scale(self.pencil.pairs[k], sides[k]) for k in symbols}
        own_terms = {k: Sum.atom(x) for k, x in unknowns.items()}
        for k in (k for k in unknowns if scales[k] == -ONE and self.pencil.pairs[k].outer == IDENTITY):
            words.successors[u := sp.Dummy(f"{unknowns[k].name}u", positive=True)] = own_terms[k] + 1
            own_terms[k] = Sum.atom(u) - 1
        put = {symbols[k]: scales[k] * x for k, x in own_terms.items()}
        weights = {j: words.put(x, put) for j, x in weights.items()}
        sides = self._equations(nodes, weights)
        if crossed is not None:  # The equation that is left is that of the unknown that went.
            sides = {k: weights[k] + sides[crossed] - weights[crossed] for k in unknowns}
        equations = {x: (sides[k] * scales[k] ** -1).normal() for k, x in unknowns.items()}
        words.reduces = reduces
        ridge: Values = {}
        for k, x in unknowns.items():
            if not equations[x].symbols.isdisjoint(words.traces):
                rhs = (self._equations(nodes, weights)[k] * scales[k] ** -1) if reduces else equations[x]
                self._learn_trace(rhs - own_terms[k])
            elif reduces and not ridge:
                ridge = self._ridge(nodes, equations[x] - own_terms[k])

        @cache
        def shifted() -> tuple[Values, Values]:
            words.reduces = False
            kept, raw = self._explicit(nodes, *distinct, Sum.atom(SHIFT))
            twin = self._equations(nodes, raw, Sum.atom(SHIFT))
            ours = {x: raw[k] * scales[k] ** -1 for k, x in unknowns.items()}
            return {x: twin[k] for k, x in kept.items()}, ours

        return Loop(equations, shifted, ridge), [weights[k] for k in own]

    def _fewest(
        self, nodes: tuple[int, ...], symbols: dict[int, sp.Symbol], weights: Weights
    ) -> tuple[dict[int, sp.Symbol], Weights, Weights, int | None]:
        """The unknowns left by elimination, the weights in them, the right sides, and any `_crossed` one."""
        symbols, weights = self._explicit(nodes, symbols, weights, 0 * ONE)

        def eliminated(k: int, value: Sum) -> Weights:
            put = {symbols.pop(k): value}
            return {j: self.words.put(x, put) for j, x in weights.items()}

        while (found := self._implied(nodes, symbols, weights)) is not None:
            weights = eliminated(*found)
        sides = self._equations(nodes, weights)
        if (crossed := self._crossed(symbols, sides)) is None:
            return symbols, weights, sides, None
        return symbols, eliminated(*crossed), sides, crossed[0]

    def _learn_trace(self, zero: Sum) -> None:
        """An equation that holds just one trace gives it in terms of the unknowns."""
        if len(traces := zero.symbols & self.words.traces.keys()) == 1:
            (trace,) = traces
            if value := self.words.solved(zero, trace, surely=False):
                self.words.known[trace] = value

    def _crossed(self, symbols: dict[int, sp.Symbol], sides: Weights) -> tuple[int, Sum] | None:
        """Of two unknowns with no traces, one that the other's equation gives."""
        if len(symbols) != 2 or any(sides[k].symbols & self.words.traces.keys() for k in symbols):
            return None
        found = (
            (j, self.words.solved(sides[k] - Sum.atom(symbols[k]), symbols[j]))
            for j, k in permutations(symbols)
        )
        return next(((j, value) for j, value in found if value), None)

    def _ridge(self, nodes: tuple[int, ...], zero: Sum) -> dict[sp.Symbol, Sum]:
        """The ridge in terms of the unknown. For scalars, this plays the part of the resolvent identity."""
        terms = (self.pencil.fixed.get((a, a), {}).get((), ONE) for a in nodes if a in self.pencil.loops)
        for x in sorted({x for term in terms if len(term.symbols) == 1 for x in term.symbols}, key=str):
            if not isinstance(x, sp.Dummy) and (value := self.words.solved(zero, x, surely=False)):
                return {x: value}
        return {}

    def _implied(
        self, nodes: tuple[int, ...], symbols: dict[int, sp.Symbol], weights: Weights
    ) -> tuple[int, Sum] | None:
        """An unknown that its own equation gives in terms of the others, alone or with a second equation."""
        words, sides = self.words, self._equations(nodes, weights)
        own = {k: Sum.atom(x) for k, x in symbols.items()}
        traces = {k: sides[k].symbols & words.traces.keys() for k in symbols}

        def relations(k: int) -> Iterator[Sum]:
            if not traces[k]:
                yield sides[k] - own[k]
            for j in (j for j in symbols if j != k and traces[j] == traces[k]):
                if not traces[k] and sides[j]:
                    yield (sides[k] * words.reciprocal(sides[j])).normal() * own[j] - own[k]
                elif len(traces[k]) == 1 and (value := words.solved(sides[j] - own[j], *traces[k])):
                    yield words.put(sides[k] - own[k], dict.fromkeys(traces[k], value))

        order = sorted(symbols, key=lambda k: self.pencil.pairs[k].first.tail not in self.pencil.loops)
        found = ((k, words.solved(z, symbols[k])) for k in order for z in relations(k))
        return next(((k, value) for k, value in found if value), None)

    def _scale(self, pair: Pair, rhs: Sum) -> Sum:
        """Of the unknown, so that it enters as in 1 + delta, or else is a trace over a dimension."""
        sign = usual_sign(rhs)
        if pair.first.tail == pair.second.head and pair.first.tail not in self.pencil.loops:
            return ONE * sign
        scalars = (
            pair.first.scalar * pair.second.scalar * self.system.scalar(self.pencil.sizes[pair.first.head])
        )
        return (
            scalars * (sign * scalars.leading_sign())
            if len(scalars) == 1 and express(scalars).free_symbols
            else ONE * sign
        )
