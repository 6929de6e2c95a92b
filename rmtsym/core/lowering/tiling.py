"""An arithmetic that plans how to compute a formula on the tiles of a matrix, in few passes over each.

What depends on the row alone or on the column alone is computed once, for all tiles. Sums of products of
such parts are matrices of low rank, which one small matrix product writes out. The passes that remain
are recorded, and then replayed on each tile in a few buffers that stay in the cache.

Only the order of products and sums changes, so a running error bound on the program still applies.
"""

import re
import threading
from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np

from rmtsym.core.lowering.arithmetic import Raw, on_arrays
from rmtsym.core.lowering.functions import FUNCTIONS
from rmtsym.core.lowering.interpolate import Array

Operand = int | float  # the number of a tile, or a constant
Fill = Callable[..., list[Any]]


class Term(NamedTuple):
    """left' right, times the tiles `above` and over the tiles `below`. A constant side has one column."""

    left: Array
    right: Array
    above: tuple[int, ...] = ()
    below: tuple[int, ...] = ()

    @property
    def plain(self) -> Array | None:
        """The value as a column, a row or a 1 x 1 matrix, if it is one."""
        if self.above or self.below or min(self.left.shape[1], self.right.shape[1]) > 1:
            return None
        return self.left.T * self.right if len(self.left) == 1 else self.left.T @ self.right


def _term(x: Any) -> Term:
    if isinstance(x, Term):
        return x
    x, one = np.array(x, dtype=float, ndmin=2, copy=None), np.ones((1, 1))
    return Term(x.T, one) if x.shape[1] == 1 else Term(one, x)


def _stacked(sides: Sequence[Array]) -> Array:
    ends = np.cumsum([len(x) for x in sides])
    result = np.empty((ends[-1], max(x.shape[1] for x in sides)))
    for x, end in zip(sides, ends, strict=True):
        result[end - len(x) : end] = x
    return result


@cache
def _in_place(source: str) -> Callable[..., Any]:
    """A source of FUNCTIONS as a callable whose last argument takes the result."""
    if re.fullmatch(r"[\w.]+\(x\)", source):
        return on_arrays(source.replace("(x)", "(x, y)"))
    return _copying(on_arrays(source))


def _copying(function: Callable[..., Any]) -> Callable[..., None]:
    return lambda *args: np.copyto(args[-1], function(*args[:-1]))


class Buffers(threading.local):
    """Memory that each thread keeps from one tile to the next, since fresh pages cost more than a pass."""

    memory = np.empty(0)

    def __call__(self, count: int, shape: tuple[int, int]) -> list[Array]:
        size = shape[0] * shape[1]
        stride = size + -size % 8  # Each buffer starts on a cache line.
        if len(self.memory) < count * stride:
            memory = np.empty(count * stride + 8)
            self.memory = memory[-memory.ctypes.data % 64 // 8 :]
        return [self.memory[k * stride : k * stride + size].reshape(shape) for k in range(count)]


class Tiling(Raw):
    """Its values are numbers, columns (n x 1), rows, and the `inputs`, which are given tile by tile."""

    def __init__(self, shape: tuple[int, int], inputs: int = 1) -> None:
        super().__init__()
        self._shape, self._raw = shape, Raw()
        self._passes: list[tuple[Any, tuple[Operand, ...]]] = [(None, ())] * inputs
        self._known: dict[Any, int] = {}
        self._written: dict[int, tuple[Term, Operand]] = {}
        self.inputs = tuple(self._tile(k) for k in range(inputs))

    def _tile(self, x: Operand) -> Term:
        return _term(x) if isinstance(x, float) else _term(1)._replace(above=(x,))

    def _pass(self, function: Callable[..., Any], *operands: Operand) -> int:
        key = function, repr(operands)  # As numbers, tile 1 and the constant 1.0 are equal.
        if key not in self._known:
            self._known[key] = len(self._passes)
            self._passes.append((function, operands))
        return self._known[key]

    def _coefficient(self, x: Term) -> Operand:
        if x.left.shape[1] == x.right.shape[1] == 1:
            return float(np.vdot(x.left, x.right))
        left, right = (np.broadcast_to(y, (len(y), n)) for y, n in zip(x[:2], self._shape, strict=True))
        if len(left) == 1:  # A product of rank 1 would miss BLAS, and be slower.
            left, right = (np.vstack([y, np.zeros(y.shape)]) for y in (left, right))
        left, right = np.ascontiguousarray(left), np.ascontiguousarray(right)
        self._passes.append(((left.T, right), ()))
        return len(self._passes) - 1

    def _product(self, tiles: Sequence[Operand]) -> Operand:
        return reduce(lambda x, y: self._pass(np.multiply, x, y), tiles)

    def _write(self, x: Term) -> Operand:
        """Record the passes that give the term as one tile."""
        if id(x) not in self._written:
            factors: list[Operand] = [self._product(sorted(x.above))] if x.above else []
            c = self._coefficient(x)
            result = self._product(factors if factors and isinstance(c, float) and c == 1 else [*factors, c])
            if x.below:
                result = self._pass(np.divide, result, self._product(sorted(x.below)))
            self._written[id(x)] = x, result
        return self._written[id(x)][1]

    def tile(self, x: Any) -> Term:
        """The value written out, for one that will be used many times."""
        return self._tile(self._write(_term(x)))

    def multiply(self, *factors: Any) -> Term:
        return reduce(self._multiply, map(_term, factors))

    def _multiply(self, x: Term, y: Term) -> Term:
        if len(x.left) > 1 and len(y.left) > 1:
            y = self.tile(y)
        return Term(x.left * y.left, x.right * y.right, x.above + y.above, x.below + y.below)

    def subtract(self, x: Any, y: Any) -> Term:
        return self.add(x, self.multiply(-1, y))

    def add(self, *terms: Any) -> Term:
        alike: dict[Any, list[Term]] = {}
        for x in map(_term, terms):
            if x.left.size > 1 or x.left.item():
                alike.setdefault((x.above, x.below), []).append(x)
        sums = sorted(map(self._add_alike, alike.values()), key=_is_negated)
        return reduce(self._add, sums) if sums else _term(0)

    def _add_alike(self, terms: list[Term]) -> Term:
        if len(terms) == 1:
            return terms[0]
        total = Term(_stacked([x.left for x in terms]), _stacked([x.right for x in terms]))
        total = total if (plain := total.plain) is None else _term(plain)
        return total._replace(above=terms[0].above, below=terms[0].below)

    def _add(self, x: Term, y: Term) -> Term:
        if _is_negated(y):
            return self._tile(self._pass(np.subtract, self._write(x), self._write(self.multiply(-1, y))))
        return self._tile(self._pass(np.add, self._write(x), self._write(y)))

    def power(self, x: Any, p: int, q: int) -> Term:
        x = _term(x)
        if (plain := x.plain) is not None:
            return _term(self._raw.power(plain, p, q))
        if q > 2 or abs(p) > 8:
            return self._tile(self._pass(np.power, self._write(x), p / q))
        if q == 1 and len(x.left) == 1:
            left, right = (self._raw.power(side, p, 1) for side in x[:2])
            above, below = (x.above, x.below) if p > 0 else (x.below, x.above)
            return Term(left, right, above * abs(p), below * abs(p))
        base = int(self._write(x))
        tiles = (base,) * (abs(p) // q) + ((self._pass(np.sqrt, base),) if q == 2 else ())
        return _term(1)._replace(above=tiles * (p > 0), below=tiles * (p < 0))

    def _apply(self, function: Callable[..., Any], in_place: Callable[..., Any], *args: Any) -> Term:
        terms = [_term(x) for x in args]
        plain = [x for x in (y.plain for y in terms) if x is not None]
        if len(plain) == len(terms) and 1 in np.broadcast_shapes(*(x.shape for x in plain)):
            return _term(function(*plain))
        return self._tile(self._pass(in_place, *map(self._write, terms)))

    def call(self, name: str, *args: Any) -> Term:
        source = FUNCTIONS[name].on_arrays
        return self._apply(on_arrays(source), _in_place(source), *args)

    def test(self, relation: str, x: Any) -> Term:
        source = f"x {relation} 0"
        return self._apply(on_arrays(source), _in_place(source), x)

    def case(self, condition: Any, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Term:
        return self._apply(np.where, _copying(np.where), condition, then(), otherwise())

    def compiled(self, *results: Any) -> Fill:
        """fill(rows, columns, *inputs), whose results last until the same thread calls it again."""
        outputs = [self._write(_term(x)) for x in results]
        return _replay(self._passes, len(self.inputs), outputs)


def _is_negated(x: Term) -> bool:
    return x.left.size == x.right.size == 1 and x.left.item() * x.right.item() == -1


def _replay(passes: list[tuple[Any, tuple[Operand, ...]]], inputs: int, outputs: list[Operand]) -> Fill:
    """Give each pass a buffer, which is free again after the last pass that reads it."""
    last = {x: k for k, (_, operands) in enumerate(passes) for x in operands if isinstance(x, int)}
    last |= {x: len(passes) for x in (*range(inputs), *outputs) if isinstance(x, int)}
    place, free, count, steps = list(range(inputs)), [], inputs, []
    for k, (function, operands) in list(enumerate(passes))[inputs:]:
        free += [place[x] for x in {x for x in operands if isinstance(x, int)} if last[x] == k]
        place.append(free.pop() if free else count)
        count = max(count, place[k] + 1)
        steps.append((function, [place[x] if isinstance(x, int) else x for x in operands], place[k]))
    buffers = Buffers()

    def fill(rows: slice, columns: slice, *given: Array) -> list[Any]:
        tiles = [*given, *buffers(count - inputs, given[0].shape)]
        for function, operands, k in steps:
            if operands:
                function(*[tiles[x] if isinstance(x, int) else x for x in operands], tiles[k])
            else:
                np.matmul(function[0][rows], function[1][:, columns], out=tiles[k])
        return [tiles[place[x]] if isinstance(x, int) else x for x in outputs]

    return fill
