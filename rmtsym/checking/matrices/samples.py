"""Exact values on rational matrices. Only a root or a logarithm of a scalar is rounded."""

import operator
import random
from collections.abc import Callable, Iterator, Mapping
from functools import partial, reduce
from typing import Any, NamedTuple

import sympy as sp
from mpmath import mp
from sympy import QQ
from sympy.polys.matrices import DomainMatrix
from sympy.polys.matrices.exceptions import DMNonInvertibleMatrixError

from rmtsym.checking.matrices.shapes import ONE, Shapes, Typed
from rmtsym.checking.reading.context import POSITIVE
from rmtsym.checking.reading.grammar import folded
from rmtsym.core.errors import RmtsymError
from rmtsym.core.numeric import exact
from rmtsym.core.transcendental import precision

MAX_POWER = 24
MAX_SIZE = 12  # of a dimension that is given as a number
_MAX_BITS = 100_000
_TRIES = 30


class Sample(NamedTuple):
    sizes: Mapping[str, int]
    entries: Mapping[str, tuple[tuple[int, ...], ...]]


class Trial:
    """One identity, to be evaluated on samples."""

    def __init__(self, claim: Typed, target: Typed, shapes: Shapes) -> None:
        self.sides, self.shapes = (claim, target), shapes
        self.is_rounded = False
        self.digits = 50 + 2 * max(map(_longest_number, self.sides))  # enough to show a tiny coefficient
        self.exponents = {name for side in self.sides for name in _exponents(side)}

    def draw(self, sizes: tuple[int, ...], entry: Callable[[], int]) -> Sample:
        """The dimensions take these sizes in turn."""
        chosen = {
            x: int(x) if x.isdigit() else sizes[k % len(sizes)] for k, x in enumerate(self.shapes.distinct)
        }
        if odd := [x for x, n in chosen.items() if n > MAX_SIZE or not (x[0] == "?" or x.isalnum())]:
            raise RmtsymError(f"The size {odd[0]} must be a name, or a number up to {MAX_SIZE}. Use p or n.")
        chosen[ONE], entries = 1, {}
        for name, x in self.shapes.names.items():
            m, n = (chosen[self.shapes.size(k)] for k in (x.rows, x.columns))
            rows = [[entry() for _ in range(n)] for _ in range(m)]
            if x.kind == "symmetric":
                rows = [[rows[min(i, j)][max(i, j)] for j in range(n)] for i in range(m)]
            if x.is_scalar and (name in chosen or name in self.exponents):
                rows = [[chosen.get(name, rows[0][0] % 5)]]
            elif x.is_scalar and folded(name) in POSITIVE:
                rows = [[abs(rows[0][0]) or 1]]
            entries[name] = tuple(map(tuple, rows))
        return Sample(chosen, entries)

    def values(self, sample: Sample) -> tuple[Any, Any] | None:
        """None where a side has no real value."""
        try:
            return self.value(self.sides[0], sample), self.value(self.sides[1], sample)
        except (ZeroDivisionError, DMNonInvertibleMatrixError):
            return None

    def differs(self, sample: Sample) -> bool | None:
        if (found := self.values(sample)) is None:
            return None
        a, b = (
            [y for row in x.to_list() for y in row] if isinstance(x, DomainMatrix) else [x] for x in found
        )
        slack = (1 + max(map(abs, a + b))) / QQ(10**self.digits) if self.is_rounded else 0
        return any(abs(x - y) > slack for x, y in zip(a, b, strict=True))

    def generic(self) -> Iterator[tuple[Sample, bool]]:
        """Samples with large entries, tall, wide and square, each with whether the sides differ on it."""
        rng = random.Random(0)
        for sizes in ((3, 2, 4), (2, 4, 3), (3,), (5, 4, 6), (4, 5, 2), (2,), (4,)):
            for _ in range(_TRIES):
                sample = self.draw(sizes, partial(rng.randint, -99, 99))
                if (found := self.differs(sample)) is not None:
                    yield sample, found
                if found is not None or not self.is_rounded:
                    break

    def smallest(self, known: Sample) -> Sample:
        """A small counterexample, with as many entries as possible then set to 0 or 1."""
        rng = random.Random(0)
        sizes = [(1,), (2,), (1, 2), (2, 1), (2, 3), (3, 2), (3,)]
        draws = (self.draw(s, partial(rng.randint, -1, 3)) for s in sizes for _ in range(12))
        best = next((x for x in draws if self.differs(x)), known)
        for name in [x for x in best.entries if x not in best.sizes]:
            smaller = (1,) if self.shapes.names[name].is_scalar and folded(name) in POSITIVE else (1, 0)
            places = [(i, j) for i, row in enumerate(best.entries[name]) for j in range(len(row))]
            for (i, j), small in ((place, small) for place in places for small in smaller):
                rows = [list(row) for row in best.entries[name]]
                rows[i][j] = small
                if self.shapes.names[name].kind == "symmetric":
                    rows[j][i] = small
                trial = Sample(best.sizes, {**best.entries, name: tuple(map(tuple, rows))})
                best = trial if self.differs(trial) else best
        return best

    def value(self, x: Typed, sample: Sample) -> Any:
        args = [self.value(arg, sample) for arg in x.args]
        shape = tuple(sample.sizes[self.shapes.size(k)] for k in (x.rows, x.columns))
        match x.kind:
            case "number":
                return QQ.from_sympy(sp.Rational(x.text))
            case "name" | "symmetric":
                rows = [list(map(QQ, row)) for row in sample.entries[x.text]]
                return rows[0][0] if x.is_scalar else DomainMatrix(rows, shape, QQ)
            case "identity" | "zero":
                return (DomainMatrix.eye if x.kind == "identity" else DomainMatrix.zeros)(
                    shape, QQ
                ).to_dense()
            case "sum":
                return reduce(operator.add, args)
            case "product":
                return reduce(lambda a, b: a * b if isinstance(a, DomainMatrix) else b * a, args)
            case "form" | "tr":
                return sum(reduce(operator.mul, args).diagonal(), QQ(0))
            case "norm":
                return self.power(sum((y * y for (y,) in args[0].to_list()), QQ(0)), QQ(1, 2))
            case "power" | "over":
                return self.power(args[0], args[1] if args[1:] else QQ(-1))
            case "log":
                return self.rounded(mp.log, args[0])
            case "negative":
                return -args[0]
        return args[0].det() if x.kind == "det" else args[0].transpose()

    def power(self, base: Any, exponent: Any) -> Any:
        is_matrix = isinstance(base, DomainMatrix)
        entries = [y for row in base.to_list() for y in row] if is_matrix else [base]
        bits = max(int(y.numerator).bit_length() + int(y.denominator).bit_length() for y in entries)
        if (
            abs(exponent) > MAX_POWER
            or bits * abs(exponent) > _MAX_BITS
            or (is_matrix and exponent.denominator != 1)
        ):
            raise RmtsymError(
                f"The power {exponent} is too high, or not whole. Use whole powers up to {MAX_POWER}."
            )
        if exponent.denominator != 1:
            return self.rounded(lambda y: y ** (mp.mpf(exponent.numerator) / exponent.denominator), base)
        if exponent < 0:
            base = base.inv() if is_matrix else 1 / base
        raised = base ** abs(int(exponent))
        return raised.to_dense() if is_matrix else raised

    def rounded(self, function: Callable[[Any], Any], x: Any) -> Any:
        self.is_rounded = True
        if x <= 0:
            raise ZeroDivisionError
        with precision(self.digits + 30):
            return QQ.from_sympy(exact(function(mp.mpf(x.numerator) / x.denominator)))


def _longest_number(x: Typed) -> int:
    return len(x.text) if x.kind == "number" else max(map(_longest_number, x.args), default=0)


def _exponents(x: Typed, is_exponent: bool = False) -> Iterator[str]:
    if x.kind == "name" and is_exponent:
        yield x.text
    for k, arg in enumerate(x.args):
        yield from _exponents(arg, is_exponent or (x.kind, k) == ("power", 1))
