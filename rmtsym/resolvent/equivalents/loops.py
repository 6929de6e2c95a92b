"""One loop of a pencil: the paths within it, and the fewest unknowns that its weights need."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import permutations
from typing import Any, NamedTuple

import sympy as sp

from rmtsym.core.algebra import ONE, ZERO, Sum, express
from rmtsym.resolvent.equivalents.pencil import Pair, Pencil
from rmtsym.resolvent.equivalents.words import (
    IDENTITY,
    Matrix,
    normal,
    plus,
    scaled,
    size_of,
    split_constant,
    usual_sign,
)

Entries = dict[tuple[int, int], Matrix]
Values = dict[sp.Symbol, Sum]
Weights = dict[int, Sum]  # by the number of the pair
Symbols = dict[int, sp.Symbol]  # likewise

SHIFT = sp.Dummy("shift")  # added to every inverted matrix, to follow the branch from far away
_FAR = ONE * 1000  # a shift at which one step from 0 gives each weight its sign
_LONG = 1000  # terms and atoms in the equations, from which putting one into the others only swells them
_FEW = 7  # unknowns, up to which relations between them are sought


class Unknowns(NamedTuple):
    """Those of one loop. `shifted` is the same system with SHIFT, as the solver follows it."""

    equations: Values
    weights: list[Sum]  # of the loop's pairs, in terms of the unknowns
    shifted: Callable[[], tuple[Values, Values]]  # its equations, and our unknowns
    ridge: Values  # as the equations give it, where it is to be eliminated


class Loop:
    def __init__(self, pencil: Pencil, nodes: tuple[int, ...]) -> None:
        self.pencil, self.nodes, self.words = pencil, nodes, pencil.words
        self.pairs = {k: pair for k, pair in enumerate(pencil.pairs) if pair.is_within(nodes)}
        self._known: dict[Any, Weights] = {}

    @property
    def likeness(self) -> tuple[Any, ...]:
        """Equal for loops that have the same edges."""
        place = {node: k for k, node in enumerate(self.nodes)}
        fixed = ((a, d, frozenset(x.items())) for (a, d), x in self.pencil.fixed.items())
        edges: tuple[Any, ...] = (*fixed, *self.pencil.random)
        return tuple((place[a], place[d], *rest) for a, d, *rest in edges if a in place and d in place)

    @property
    def _adds_up(self) -> bool:
        """Whether no inverted matrix has a term with a minus sign, so that each unknown can be positive."""
        scalars = [(a, d, c) for (a, d), x in self.pencil.fixed.items() for c in x.values()]
        scalars += [(x.tail, x.head, x.scalar) for x in self.pencil.random]
        inverted = self.pencil.loops & set(self.nodes)
        return all(usual_sign(c) < 0 for a, d, c in scalars if a in inverted and d in self.nodes)

    def paths(self, weights: Weights, shift: Sum = ZERO) -> Entries:
        """(I - A)^-1 by Gauss-Jordan elimination, on scalar pivots for as long as there are any."""
        pencil, nodes, times = self.pencil, self.nodes, self.words.times
        K: Entries = {(a, d): scaled(pencil.fixed.get((a, d), {}), -ONE) for a in nodes for d in nodes}
        for a in nodes:
            K[a, a] = plus([K[a, a], scaled(IDENTITY, shift if a in pencil.loops else ONE)])
        for k, weight in weights.items():
            at = self.pairs[k].first.tail, self.pairs[k].second.head
            K[at] = plus([K[at], scaled(self.pairs[k].outer, -weight)])

        def cost(v: int) -> tuple[int, ...]:
            x = K[v, v]
            return not x, v in pencil.loops, x.get((), shift) == shift, x.keys() != {()}, len(x)

        left = list(nodes)
        while left:
            left.remove(v := min(left, key=cost))
            pivot = self.words.inverse(K[v, v], pencil.sizes[v])
            row = {d: times(pivot, K[v, d]) for d in nodes if d != v} | {v: pivot}
            for a in (a for a in nodes if a != v and K[a, v]):
                factor, K[a, v] = scaled(K[a, v], -ONE), {}
                K |= {(a, d): normal(plus([K[a, d], times(factor, row[d])])) for d in nodes if row[d]}
            K |= {(v, d): x for d, x in row.items()}
        return K

    def _sides(self, weights: Weights, shift: Sum = ZERO) -> Weights:
        """The right side of the equation for each weight."""
        key = *weights.values(), shift, self.words.reduces, len(self.words.known)
        if key not in self._known:
            G = self.paths(weights, shift)
            self._known[key] = {
                k: self.pencil.weight(x, G[x.first.head, x.second.tail]) for k, x in self.pairs.items()
            }
        return self._known[key]

    def unknowns(self, name: str) -> Unknowns:
        """Their equations are derived without the resolvent identity, which would make them trivial."""
        words, reduces = self.words, self.words.reduces
        words.reduces = False
        distinct = self._distinct()
        symbols, weights, sides, crossed = self._fewest(*distinct)
        unknowns = {k: sp.Dummy(f"{name}_{k:03}", real=True) for k in symbols}
        first = self._sides(dict.fromkeys(weights, ZERO), _FAR) if self._adds_up else sides
        scales = {k: self._scale(self.pairs[k], first[k] or sides[k]) for k in symbols}
        own = {k: Sum.atom(x) for k, x in unknowns.items()}
        for k in (k for k in unknowns if scales[k] == -ONE and self.pairs[k].outer == IDENTITY):
            words.successors[u := sp.Dummy(f"{unknowns[k].name}u", positive=True)] = own[k] + 1
            own[k] = Sum.atom(u) - 1
        weights = self._put(weights, {symbols[k]: scales[k] * x for k, x in own.items()})
        sides = self._sides(weights)
        if crossed is not None:  # The equation that is left is that of the unknown that went.
            sides = {k: weights[k] + sides[crossed] - weights[crossed] for k in unknowns}
        equations = {x: (sides[k] * scales[k] ** -1).normal() for k, x in unknowns.items()}
        words.reduces = reduces
        ridge: Values = {}
        for k, x in unknowns.items():
            if not equations[x].symbols.isdisjoint(words.traces):
                rhs = (self._sides(weights)[k] * scales[k] ** -1) if reduces else equations[x]
                self._learn_trace(rhs - own[k])
            elif reduces and not ridge:
                ridge = self._ridge(equations[x] - own[k])
        shifted = cache(partial(self._shifted, *distinct, unknowns, scales))
        return Unknowns(equations, [weights[k] for k in self.pairs], shifted, ridge)

    def _shifted(
        self, symbols: Symbols, weights: Weights, unknowns: Symbols, scales: Weights
    ) -> tuple[Values, Values]:
        self.words.reduces = False
        symbols, weights = self._explicit(symbols, weights, Sum.atom(SHIFT))
        sides = self._sides(weights, Sum.atom(SHIFT))
        ours = {x: weights[k] * scales[k] ** -1 for k, x in unknowns.items()}
        return {x: sides[k] for k, x in symbols.items()}, ours

    def _put(self, weights: Weights, values: Values) -> Weights:
        return {k: self.words.put(x, values) for k, x in weights.items()}

    def _by_need(self, symbols: Symbols) -> list[int]:
        """First the unknowns that a reader would miss least."""
        return sorted(symbols, key=lambda k: self.pairs[k].first.tail not in self.pencil.loops)

    def _distinct(self) -> tuple[Symbols, Weights]:
        """A symbol for each weight that is neither 0 nor a multiple of another, and all weights in these.

        At a large shift the solution is the limit of iteration from 0, so it keeps what each step keeps.
        """
        symbols = {k: sp.Dummy(f"w{k}", real=True) for k in self.pairs}
        weights = dict.fromkeys(symbols, ZERO)
        for _ in range(2 * len(symbols) if len(symbols) > 2 else 0):
            first: dict[Sum, tuple[int, Sum]] = {}
            new = {}
            for k, side in self._sides(weights, Sum.atom(SHIFT)).items():
                factor, rest = split_constant(side)
                j, other = first.setdefault(rest, (k, factor)) if side else (k, ONE)
                new[k] = factor * other**-1 * Sum.atom(symbols[j])
            if new == weights or len(first) == len(symbols):
                return {k: symbols[k] for k, _ in first.values()}, new
            weights = new
        return symbols, {k: Sum.atom(x) for k, x in symbols.items()}

    def _explicit(self, symbols: Symbols, weights: Weights, shift: Sum) -> tuple[Symbols, Weights]:
        """The symbols that stay unknown, and each weight in terms of them."""
        symbols, sides = dict(symbols), self._sides(weights, shift)
        sides = {k: sides[k] for k in symbols}
        for k in self._by_need(symbols):
            if sum(map(size_of, sides.values())) > _LONG:
                break
            if sides[k].symbols.isdisjoint({symbols[k], *self.words.traces}):
                value = {symbols.pop(k): sides.pop(k)}
                weights, sides = self._put(weights, value), self._put(sides, value)
        return symbols, weights

    def _fewest(self, symbols: Symbols, weights: Weights) -> tuple[Symbols, Weights, Weights, int | None]:
        """The unknowns left by elimination, the weights in them, the right sides, and any `_crossed` one."""
        symbols, weights = self._explicit(symbols, weights, ZERO)

        def eliminated(k: int, value: Sum) -> Weights:
            return self._put(weights, {symbols.pop(k): value})

        while len(symbols) <= _FEW and (found := self._implied(symbols, weights)):
            weights = eliminated(*found)
        sides = self._sides(weights)
        if (crossed := self._crossed(symbols, sides)) is None:
            return symbols, weights, sides, None
        return symbols, eliminated(*crossed), sides, crossed[0]

    def _implied(self, symbols: Symbols, weights: Weights) -> tuple[int, Sum] | None:
        """An unknown that its own equation gives in terms of the others, alone or with a second equation."""
        words, sides = self.words, self._sides(weights)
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

        found = ((k, words.solved(z, symbols[k])) for k in self._by_need(symbols) for z in relations(k))
        return next(((k, value) for k, value in found if value), None)

    def _crossed(self, symbols: Symbols, sides: Weights) -> tuple[int, Sum] | None:
        """Of two unknowns with no traces, one that the other's equation gives."""
        if len(symbols) != 2 or any(sides[k].symbols & self.words.traces.keys() for k in symbols):
            return None
        found = (
            (j, self.words.solved(sides[k] - Sum.atom(symbols[k]), symbols[j]))
            for j, k in permutations(symbols)
        )
        return next(((j, value) for j, value in found if value), None)

    def _learn_trace(self, zero: Sum) -> None:
        """An equation that holds just one trace gives it in terms of the unknowns."""
        if len(traces := zero.symbols & self.words.traces.keys()) == 1:
            (trace,) = traces
            if value := self.words.solved(zero, trace, surely=False):
                self.words.known[trace] = value

    def _ridge(self, zero: Sum) -> Values:
        """The ridge in terms of the unknown. For scalars, this plays the part of the resolvent identity."""
        terms = (self.pencil.fixed.get((a, a), {}).get((), ONE) for a in self.nodes if a in self.pencil.loops)
        for x in sorted({x for term in terms if len(term.symbols) == 1 for x in term.symbols}, key=str):
            if not isinstance(x, sp.Dummy) and (value := self.words.solved(zero, x, surely=False)):
                return {x: value}
        return {}

    def _scale(self, pair: Pair, rhs: Sum) -> Sum:
        """Of the unknown, so that it enters as in 1 + delta, or else is a trace over a dimension."""
        sign, pencil = usual_sign(rhs), self.pencil
        if pair.first.tail == pair.second.head and pair.first.tail not in pencil.loops:
            return ONE * sign
        scalars = pair.first.scalar * pair.second.scalar * pencil.scalar(pencil.sizes[pair.first.head])
        if len(scalars) == 1 and express(scalars).free_symbols:
            return scalars * (sign * scalars.leading_sign())
        return ONE * sign
