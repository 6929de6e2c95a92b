"""Linear combinations of words in matrices that do not commute, with rational functions for coefficients.

An inverse is never expanded: it becomes a letter of its own. A trace becomes a scalar symbol. A denominator
may have either sign here, so nothing may take its root.
"""

import math
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple

import sympy as sp

from rmtsym.core.algebra import ONE, ZERO, Sum, total
from rmtsym.core.algebra.convert import replace
from rmtsym.core.algebra.sums import TooLargeError, divide, symbols_of

Word = tuple[int, ...]  # 2k is the k-th letter, and 2k + 1 its transpose
Matrix = dict[Word, Sum]  # the empty word is the identity

MAX_TRACES = 5000  # of words, in one derivation
IDENTITY: Mapping[Word, Sum] = {(): ONE}


_name = lru_cache(maxsize=256)(str)


class Letter(NamedTuple):
    shape: tuple[sp.Expr, ...]
    symmetric: bool
    symbol: sp.MatrixSymbol | None = None  # given by the user,
    base: Matrix | None = None  # or else the inverse of this


def plus(matrices: Iterable[Mapping[Word, Sum]]) -> Matrix:
    terms: dict[Word, list[Sum]] = {}
    for matrix in matrices:
        for word, c in matrix.items():
            terms.setdefault(word, []).append(c)
    return {word: c for word, parts in terms.items() if (c := total(parts))}


def scaled(matrix: Mapping[Word, Sum], c: Sum) -> Matrix:
    return {word: x * c for word, x in matrix.items()} if c else {}


def normal(matrix: Matrix) -> Matrix:
    return {word: y for word, x in matrix.items() if (y := x.normal())}


def usual_sign(x: Sum) -> int:
    """The sign when z is -1, the user's other symbols 1, and ours small. It decides only how x is written."""

    def value(atom: Any) -> float:
        if type(atom) is Sum:
            terms = ([c, *(_power(value(a), e) for a, e in m)] for m, c in atom.terms.items())
            return float(sum(math.prod(factors) for factors in terms))
        if isinstance(atom, sp.Dummy):
            return 1.01 if atom.is_positive else 0.01
        return -1 if _name(atom) == "z" and not atom.is_positive else 1

    found = value(x)
    return -x.leading_sign() if abs(found) < 1e-30 and x else 1 if found >= 0 else -1


def split_constant(x: Sum) -> tuple[Sum, Sum]:
    """One term in the user's symbols, and a rest that is the same for all such multiples of x."""
    if not x:
        return x, ONE
    ((m, c),) = x.fraction()[0].terms.items()
    kept = (pair for pair in m if not any(isinstance(y, sp.Dummy) for y in symbols_of(pair[0])))
    factor = Sum({frozenset(kept): c * usual_sign(x)})
    return factor, (x * factor**-1).normal()


@lru_cache(maxsize=1024)
def size_of(x: Any) -> int:
    """The number of terms and atoms, those in brackets included."""
    return sum(1 + sum(size_of(a) for a, _ in m) for m in x.terms) if type(x) is Sum else 1


def bracket(x: Sum) -> Sum:
    """As one term."""
    return x if len(x) == 1 else Sum.atom(x * (sign := usual_sign(x))) * sign


def _power(x: float, e: Any) -> float:
    return (x or 1) ** e if e.denominator == 1 else 1


class Words:
    """The letters and traces of one derivation. With `reduces`, traces are put in a canonical form."""

    def __init__(self, reduces: bool = False, budget: float = math.inf) -> None:
        self.reduces = reduces
        self.work, self.budget = 0, budget  # in products of terms
        self.letters: list[Letter] = []
        self.traces: dict[sp.Symbol, Word] = {}
        self.known: dict[sp.Symbol, Sum] = {}  # traces that the equations give in terms of the unknowns
        # A symbol for each 1 + delta keeps its powers from being multiplied out.
        self.successors: dict[sp.Symbol, Sum] = {}
        self.spelled = cache(self._spelled)
        self._symbols: dict[Word, sp.Symbol] = {}
        self._traced: set[Word] = set()
        self._denominators: list[Sum] = []

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > self.budget:
            raise TooLargeError("the derivation is past its budget")

    def letter(self, k: int) -> Letter:
        return self.letters[k // 2]

    def shape(self, k: int) -> tuple[sp.Expr, ...]:
        return self.letter(k).shape[:: -1 if k % 2 else 1]

    def of(self, symbol: sp.MatrixSymbol, transposed: bool, symmetric: bool) -> Matrix:
        letter = Letter(tuple(symbol.shape), symmetric, symbol)
        if letter not in self.letters:
            self.letters.append(letter)
        word = (2 * self.letters.index(letter) + (transposed and not symmetric),)
        return dict([self._scalars_out(word)])

    def flipped(self, word: Word) -> Word:
        return tuple(k if self.letter(k).symmetric else k ^ 1 for k in reversed(word))

    # Scalars

    def reciprocal(self, x: Sum) -> Sum:
        """1/x, with the denominators met so far divided out of x, so that they can cancel later."""
        content, rest = x.normal().fraction()
        if not content:
            raise ZeroDivisionError
        factors, rest = self.factored(rest)
        if len(rest) == 1:
            return (content * factors * rest) ** -1
        sign = usual_sign(rest)
        self._denominators.append(rest * sign)
        return (content * factors) ** -1 * Sum.atom(rest * sign, -1) * sign

    def factored(self, polynomial: Sum) -> tuple[Sum, Sum]:
        """The product of the known denominators that divide it, and the quotient."""
        factors = ONE
        for base in self._denominators:
            while len(polynomial) >= len(base) and base.symbols <= polynomial.symbols:
                if (quotient := divide(polynomial, base)) is None:
                    break
                factors, polynomial = factors * Sum.atom(base), quotient
        return factors, polynomial

    def _spelled(self, x: Sum) -> Sum:
        """With each 1 + delta in brackets, in the place of its symbol."""
        if x.symbols.isdisjoint(self.successors):
            return x
        parts = []
        for m, laurent in x.collect(lambda atom: atom not in self.successors).items():
            content = laurent.content()
            rest = replace(laurent * content**-1, lambda u, e: self.successors[u] ** int(e))
            parts.append(replace(Sum({m: 1}) * content, self._spelled_power) * bracket(rest))
        return total(parts)

    def _spelled_power(self, atom: Any, e: Any) -> Sum | None:
        if atom in self.successors:
            return Sum.atom(self.successors[atom], e)
        if type(atom) is Sum and (inner := self.spelled(atom)) is not atom and e.denominator == 1:
            return bracket(inner) ** int(e)
        return None

    def put(self, x: Sum, values: Mapping[sp.Symbol, Sum]) -> Sum:
        def image(atom: Any, e: Any) -> Sum | None:
            if type(atom) is Sum and not atom.symbols.isdisjoint(values):
                new = self.put(atom, values)
            elif (new := values.get(atom)) is None:  # type: ignore[assignment]
                return None
            return new.power(e) if e > 0 or e.denominator != 1 else self.reciprocal(new) ** int(-e)

        return x if x.symbols.isdisjoint(values) else replace(x, image).normal()

    def solved(self, zero: Sum, symbol: sp.Symbol, surely: bool = True) -> Sum | None:
        """The root in one symbol, if the numerator is linear in it.

        Both coefficients might vanish on the solution. So one must be a product of what is known not to,
        unless the caller knows better.
        """
        c = zero.normal().fraction()[1].coefficients(symbol) if zero else None
        if not c or max(c) != 1 or (surely and not any(map(self._is_never_zero, c.values()))):
            return None
        return (-c.get(0, ZERO) * self.reciprocal(c[1])).normal()

    def _is_never_zero(self, x: Sum) -> bool:
        rest = self.factored(x.fraction()[1])[1]
        return not any(isinstance(y, sp.Dummy) for y in rest.symbols)

    # Matrices

    def _scalars_out(self, word: Word) -> tuple[Word, Sum]:
        """A stretch from a row to a column is a number."""
        start = next((i for i, k in enumerate(word) if self.shape(k)[0] == 1), len(word))
        end = next((j for j in range(start, len(word)) if self.shape(word[j])[1] == 1), None)
        if end is None:
            return word, ONE
        rest, c = self._scalars_out(word[:start] + word[end + 1 :])
        return rest, c * self._trace_of(word[start : end + 1], sp.S.One)

    def _joined(self, a: Word, b: Word) -> Word:
        while a and b and self._cancel(a[-1], b[0]):
            a, b = a[:-1], b[1:]
        return a + b

    def _cancel(self, j: int, k: int) -> bool:
        return any(self._base(x) == {(y,): ONE} for x, y in ((j, k), (k, j)))

    def _base(self, k: int) -> Matrix | None:
        base = self.letter(k).base
        return {self.flipped(word): c for word, c in base.items()} if base and k % 2 else base

    def times(self, a: Mapping[Word, Sum], b: Mapping[Word, Sum]) -> Matrix:
        self.spend(sum(map(len, a.values())) * sum(map(len, b.values())))
        parts = []
        for u, x in a.items():
            for v, y in b.items():
                word, c = self._scalars_out(self._joined(u, v)) if u and v else (u or v, ONE)
                parts.append({word: x * y if c is ONE else x * y * c})
        return self._shortest(plus(parts)) if self.reduces else plus(parts)

    def _shortest(self, matrix: Matrix) -> Matrix:
        shorter = {word: found for word in matrix if (found := self.reduced(word, cyclic=False))}
        if not shorter:
            return matrix
        return self._shortest(normal(plus(scaled(shorter.get(w, {w: ONE}), c) for w, c in matrix.items())))

    def inverse(self, matrix: Matrix, size: sp.Expr) -> Matrix:
        matrix = normal(matrix)
        if matrix.keys() <= {()}:
            return {(): self.reciprocal(matrix.get((), ZERO))}
        first = min(matrix, key=len)
        if len(matrix) == 1 and len(first) == 1 and (base := self._base(first[0])):
            return scaled(base, self.reciprocal(matrix[first]))
        for k in range(2 * len(self.letters)):
            if (base := self._base(k)) and base.keys() == matrix.keys():
                ratio = (base[first] * self.reciprocal(matrix[first])).normal()
                if not normal(plus([base, scaled(matrix, -ratio)])):
                    return {(k,): ratio}
        if len(matrix) == 1:
            scale = self.reciprocal(matrix[first])
        else:
            scale = -ONE if all(usual_sign(c) < 0 for word, c in matrix.items() if word) else ONE
        base = normal(scaled(matrix, scale))
        self.letters.append(
            Letter((size, size), base == {self.flipped(word): c for word, c in base.items()}, base=base)
        )
        return {(2 * len(self.letters) - 2,): scale}

    # Traces

    def trace(self, matrix: Mapping[Word, Sum], size: sp.Expr, dimension: Sum) -> Sum:
        parts = []
        for word, c in matrix.items():
            while len(word) > 1 and self._cancel(word[-1], word[0]):
                word = word[1:-1]
            row = next((i for i, k in enumerate(word) if self.shape(k)[0] == 1), 0)
            word, factor = self._scalars_out(word[row:] + word[:row])
            parts.append(
                c * factor * (self._trace_of(word, size, dimension) if word or factor is ONE else ONE)
            )
        return total(parts).normal()

    def _trace_of(self, word: Word, size: sp.Expr, dimension: Sum = ONE) -> Sum:
        if not word:
            return dimension
        self._traced.add(word)
        if len(self._traced) > MAX_TRACES:
            raise TooLargeError("too many different traces")
        is_form = self.shape(word[0])[0] == 1
        if self.reduces and (shorter := self.reduced(word, cyclic=not is_form)) is not None:
            return total(c * self._trace_of(w, size, dimension) for w, c in shorter.items())
        both = (word, self.flipped(word))
        spellings = both if is_form else [w[i:] + w[:i] for w in both for i in range(len(w))]
        word = min(
            (self._sorted(w) for w in spellings) if self.reduces else spellings, key=self._reading_order
        )
        if word not in self._symbols:
            self._symbols[word] = sp.Dummy(f"t{len(self._symbols):04}", real=True)
            self.traces[self._symbols[word]] = word
        return self.known.get(self._symbols[word]) or Sum.atom(self._symbols[word])

    def _reading_order(self, word: Word) -> list[Any]:
        return [((x := self.letter(k).symbol) is None, _name(x), k) for k in word]

    def pencil_of(self, k: int) -> tuple[int, Sum, Sum] | None:
        """(C, a, b), if the letter is the inverse of a I + b C for one symmetric letter C."""
        base = self.letter(k).base
        if (
            base
            and len(base) == 2
            and () in base
            and len(word := max(base)) == 1
            and self.letter(k).symmetric
        ):
            return word[0], base[()], base[word]
        return None

    def can_reduce(self) -> bool:
        return not any(x.base for x in self.letters) or any(
            self.pencil_of(2 * k) for k in range(len(self.letters))
        )

    def has_power_beside_resolvent(self) -> bool:
        """Whether a trace holds C C R, as those of X R X' do. The resolvent identity shortens these."""
        triples = (x for word in self.traces.values() for x in zip(word, word[1:], word[2:], strict=False))
        return any(i == j == self._family(k) != k for i, j, k in triples)

    def _family(self, k: int) -> int:
        """Letters of one family commute."""
        return (self.pencil_of(k) or (k,))[0]

    def _sorted(self, word: Word) -> Word:
        runs: list[list[int]] = []
        for k in word:
            if runs and self._family(runs[-1][0]) == self._family(k):
                runs[-1].append(k)
            else:
                runs.append([k])
        return tuple(k for run in runs for k in sorted(run))

    def reduced(self, word: Word, cyclic: bool) -> Matrix | None:
        """One use of the resolvent identity C R = (I - a R)/b, if any C stands beside its R."""
        for i in range(len(word) - (not cyclic or len(word) < 2)):
            j = (i + 1) % len(word)
            for r, c in ((i, j), (j, i)):
                if (found := self.pencil_of(word[r])) and found[0] == word[c]:
                    without = self.reciprocal(found[2])
                    shorter, shortest = (
                        tuple(k for at, k in enumerate(word) if at not in gone) for gone in ((c,), (c, r))
                    )
                    return {shortest: without, shorter: -found[1] * without}
        return None
