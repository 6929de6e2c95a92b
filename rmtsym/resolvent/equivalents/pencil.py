"""An expression as a graph whose paths add up to it: products in series, sums in parallel, inverses as loops.

With A the matrix of edge weights, the value is an entry of (I - A)^-1. That is its linear pencil.
"""

from collections.abc import Callable, Collection
from functools import cached_property, reduce
from itertools import groupby
from typing import Any, NamedTuple

import sympy as sp

from rmtsym.core.algebra import ONE, Sum
from rmtsym.resolvent.equivalents.tree import Inverse, Leaf, Product, Tree, read
from rmtsym.resolvent.equivalents.words import IDENTITY, Matrix, Words, plus, scaled
from rmtsym.resolvent.matrices import SymmetricMatrix, WignerMatrix


class Edge(NamedTuple):
    tail: int
    head: int
    leaf: Leaf
    scalar: Sum


class Pair(NamedTuple):
    """Two edges of one random matrix, which Gaussian integration by parts joins.

    E[X G X'] = Tr(D G) C for X = C^(1/2) Z D^(1/2). So the pair acts as one edge from the first's tail to the
    second's head: `outer` times the trace of `inner` with the paths between them.
    """

    first: Edge
    second: Edge
    outer: Matrix
    inner: Matrix

    def is_within(self, nodes: Collection[int]) -> bool:
        return all(edge.tail in nodes and edge.head in nodes for edge in (self.first, self.second))


class Pencil:
    """Node 0 is the source and node 1 the sink."""

    def __init__(self, tree: Tree, words: Words, scalar: Callable[[sp.Expr], Sum]) -> None:
        self.words, self.scalar = words, scalar
        self.sizes = list(tree.shape)
        self.loops: set[int] = set()  # nodes whose diagonal entry of I - A starts at 0
        self.fixed: dict[tuple[int, int], Matrix] = {}
        self.random: list[Edge] = []
        self._connect(tree, 0, 1, ONE)

    def _node(self, size: sp.Expr) -> int:
        self.sizes.append(size)
        return len(self.sizes) - 1

    def _add(self, tail: int, head: int, matrix: Matrix) -> None:
        self.fixed[tail, head] = plus([self.fixed.get((tail, head), {}), matrix])

    def deterministic(self, x: Any) -> Matrix:
        if isinstance(x, Leaf):
            return self.words.of(x.symbol, x.transposed, isinstance(x.symbol, SymmetricMatrix))
        if isinstance(x, Inverse):
            return self.words.inverse(self.deterministic(x.base), x.shape[0])
        if isinstance(x, Product):
            return reduce(self.words.times, map(self.deterministic, x.factors), {(): self.scalar(x.scalar)})
        return plus(map(self.deterministic, x.terms))

    def _connect(self, x: Any, tail: int, head: int, c: Sum) -> None:
        if not x.is_random:
            self._add(tail, head, scaled(self.deterministic(x), c))
        elif isinstance(x, Leaf):
            self.random.append(Edge(tail, head, x, c))
        elif isinstance(x, Inverse):
            self.loops.add(node := self._node(x.shape[0]))
            self._add(tail, node, {(): c})
            self._add(node, head, dict(IDENTITY))
            self._connect(x.base, node, node, -ONE)
        elif isinstance(x, Tree):
            for term in x.terms:
                self._connect(term, tail, head, c)
        else:
            # Each random factor, and each run of the others, with its last factor.
            parts: list[tuple[Any, Any]] = []
            for is_random, group in groupby(x.factors, lambda f: f.is_random):
                run = tuple(group)
                parts += [(f, f) for f in run] if is_random else [(Product(sp.S.One, run), run[-1])]
            for k, (part, last) in enumerate(parts):
                following = head if k + 1 == len(parts) else self._node(last.shape[1])
                self._connect(part, tail, following, ONE if k else c * self.scalar(x.scalar))
                tail = following

    @cached_property
    def reach(self) -> list[set[int]]:
        """The nodes that each node has a path to, itself included."""
        reach = [{k} for k in range(len(self.sizes))]
        for tail, head in (*self.fixed, *((e.tail, e.head) for e in self.random)):
            reach[tail].add(head)
        for k in range(len(reach)):
            for own in reach:
                if k in own:
                    own |= reach[k]
        return reach

    @cached_property
    def component(self) -> list[tuple[int, ...]]:
        """For each node, those that it shares a loop with."""
        return [tuple(sorted(j for j in own if k in self.reach[j])) for k, own in enumerate(self.reach)]

    @cached_property
    def pairs(self) -> list[Pair]:
        found = []
        for e in self.random:
            symbol = e.leaf.symbol
            sides = (
                [None, None]
                if isinstance(symbol, WignerMatrix)
                else [symbol.covariance, symbol.column_covariance]
            )
            matrices = [dict(IDENTITY) if x is None else self.deterministic(read(x)) for x in sides]
            for f in self.random:
                mirrored = isinstance(symbol, WignerMatrix) or e.leaf.transposed != f.leaf.transposed
                if f.leaf.symbol == symbol and mirrored and f.tail in self.reach[e.head]:
                    found.append(Pair(e, f, *matrices[:: -1 if e.leaf.transposed else 1]))
        return found

    def weight(self, pair: Pair, paths: Matrix) -> Sum:
        """Of the edge that a pair acts as, given the paths between its two edges."""
        size = self.sizes[pair.first.head]
        trace = self.words.trace(self.words.times(pair.inner, paths), size, self.scalar(size))
        return (trace * pair.first.scalar * pair.second.scalar).normal()
