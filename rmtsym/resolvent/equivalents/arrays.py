"""Words and traces on the user's matrices, for many values of the scalars at once.

The matrices inside the inverses are diagonalised once if they commute. An inverse is then a row of numbers
for each point of a sweep, and the usual traces cost one matrix product for the whole sweep.
"""

from collections.abc import Mapping
from copy import copy
from functools import cache, reduce
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core.algebra import Call, Sum
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.arithmetic import Plain, Raw
from rmtsym.resolvent.equivalents.words import Matrix, Word, Words
from rmtsym.resolvent.stacks import Diagonal, dense, inverse, largest, product, trace, without_noise

MAX_PRECISE_SIZE = 60  # of a matrix that is not diagonal, in mpmath


class Matrices:
    """The user's matrices, in a basis for each space in which those inside the inverses are diagonal."""

    def __init__(
        self, words: Words, given: Mapping[sp.MatrixSymbol, Any], needs_basis: bool, precise: bool
    ) -> None:
        self.words, self.precise = words, precise
        self.given = {2 * k: given[x.symbol] for k, x in enumerate(words.letters) if x.symbol in given}
        self.least = cache(self._least)
        self.bases: dict[sp.Expr, Any] = {}
        self._values: dict[int, Any] = {k: Diagonal(x[None]) for k, x in self.given.items() if x.ndim == 1}
        inside = {k & ~1 for x in words.letters for word in x.base or () for k in word} & self.given.keys()
        for size in {words.shape(k)[0] for k in inside} if not precise else ():
            own = [k for k in inside if size in words.shape(k)]
            if all(words.letter(k).symmetric for k in own) and any(self.given[k].ndim == 2 for k in own):
                others = [k for k in self.given if size in words.shape(k) and k not in own]
                self._diagonalise(
                    size, own, needs_basis or any(not _is_scalar(self.given[k]) for k in others)
                )
        if precise and (
            large := [x for x in self.given.values() if x.ndim == 2 and min(x.shape) > MAX_PRECISE_SIZE]
        ):
            raise RmtsymError(
                f"a full matrix of size {min(large[0].shape)} is past the limit of {MAX_PRECISE_SIZE} for "
                "high precision; pass diagonal matrices, or call the formula for a float64"
            )

    def _diagonalise(self, size: sp.Expr, own: list[int], needs_basis: bool) -> None:
        full = [
            x if (x := self.given[k]).ndim == 2 else np.diag(x) for k in own if not _is_scalar(self.given[k])
        ]
        if len(full) == 1 and not needs_basis:
            (k,) = (k for k in own if self.given[k].ndim == 2)
            self._values[k] = Diagonal(without_noise(np.linalg.eigvalsh(full[0]))[None])
            return
        values, basis = np.linalg.eigh(
            sum(x * (k + 2) ** 0.5 / np.abs(x).max() for k, x in enumerate(full))
            if len(full) > 1
            else full[0]
        )
        rotated = [basis.T @ x @ basis for x in full] if len(full) > 1 else []
        if all(np.abs(x - np.diag(x.diagonal())).max() < 1e-13 * np.abs(x).max() for x in rotated):
            self.bases[size] = basis
            self._values = {
                k: x
                for k, x in self._values.items()
                if size not in self.words.shape(k) or _is_scalar(self.given[k])
            }
            diagonals = [x.diagonal() for x in rotated] or [values]
            self._values |= {
                k: Diagonal(without_noise(d)[None])
                for k, d in zip((k for k in own if not _is_scalar(self.given[k])), diagonals, strict=True)
            }

    def __getitem__(self, k: int) -> Any:
        if k not in self._values:
            x = self.given[k] if self.given[k].ndim == 2 else np.diag(self.given[k])
            rows, columns = (self.bases.get(size) for size in self.words.shape(k))
            x = x if rows is None else rows.T @ x
            self._values[k] = (x if columns is None else x @ columns)[None]
        x = self._values[k]
        if not self.precise:
            return x
        exact = np.frompyfunc(mp.mpf, 1, 1)
        return Diagonal(exact(x.entries)) if isinstance(x, Diagonal) else exact(x)

    def _least(self, symbol: sp.MatrixSymbol) -> float:
        """The smallest singular value other than 0."""
        k = next((k for k in self.given if self.words.letter(k).symbol == symbol), None)
        if k is None:
            return 1
        x = self[k]
        values = (
            np.abs(x.entries)
            if isinstance(x, Diagonal)
            else without_noise(np.linalg.svd(x[0], compute_uv=False))
        )
        return float(values[values > 0].min(initial=1))

    def in_mpmath(self) -> "Matrices | None":
        """The same, in the same bases, unless a large one is still full."""
        full = [x for k in self.given if not isinstance(x := self[k], Diagonal)]
        if any(min(x.shape[1:]) > MAX_PRECISE_SIZE for x in full):
            return None
        other = copy(self)
        other.precise = True
        return other

    def restored(self, x: Any, shape: tuple[sp.Expr, ...]) -> Any:
        rows, columns = (self.bases.get(size) for size in shape)
        if self.precise:
            x = Diagonal(x.entries.astype(float)) if isinstance(x, Diagonal) else x.astype(float)
        x = dense(x) if rows is None else product(rows[None], x)
        return x if columns is None else x @ columns.T


def _is_scalar(x: Any) -> bool:
    return bool(x.ndim == 1 and np.all(x == x[0]))


class Evaluation:
    """Sums and words at one set of values of the scalars, each an array along the sweep."""

    def __init__(
        self,
        matrices: Matrices,
        values: Mapping[sp.Symbol, Any],
        named: Mapping[sp.Symbol, Sum],
        sizes: Mapping[sp.Expr, int],
    ) -> None:
        self.matrices, self.words, self.named, self.sizes = matrices, matrices.words, named, sizes
        self.values: dict[Any, Any] = dict(values)
        self._letters: dict[int, Any] = {}
        self._products: dict[Word, Any] = {}
        self._losses: dict[Any, Any] = {}
        self._arithmetic = Plain() if matrices.precise else Raw()

    def _number(self, x: Any) -> Any:
        return self._arithmetic.number(x.numerator, x.denominator)

    def atom(self, atom: Any) -> Any:
        if atom not in self.values:
            if type(atom) is int:
                value = self._number(atom)
            elif type(atom) is Call:
                name = atom.head.__name__
                value = np.vectorize(lambda *x: self._arithmetic.call(name, *x))(*map(self.scalar, atom.args))
            elif atom in self.words.traces:
                value = trace([self.letter(k) for k in self.words.traces[atom]])
            elif type(atom) is Sum or atom in self.named:
                value = self.scalar(self.named.get(atom, atom))
            else:
                value = self._arithmetic.constant(str(atom).lower())
            self.values[atom] = value
        return self.values[atom]

    def terms(self, x: Sum) -> list[Any]:
        def power(atom: Any, e: Any) -> Any:
            return (
                self.atom(atom)
                if e == 1
                else self.atom(atom) ** (int(e) if e.denominator == 1 else self._number(e))
            )

        return [
            reduce(np.multiply, (power(*pair) for pair in m), self._number(c)) for m, c in x.terms.items()
        ]

    def scalar(self, x: Sum) -> Any:
        return np.atleast_1d(sum(self.terms(self.words.spelled(x))))

    def rounding(self, x: Sum) -> Any:
        """A bound on the error, in roundings, from cancellation here and in what is named."""

        def relative(atom: Any) -> Any:
            if atom not in self._losses and (type(atom) is Sum or atom in self.named):
                inner = self.named.get(atom, atom)
                loss = self.rounding(inner) / abs(self.scalar(inner))
                self._losses[atom] = np.nan_to_num(loss, nan=0 if len(inner) < 2 else np.inf)
            return self._losses.get(atom, 4)

        x = self.words.spelled(x)
        return sum(
            abs(term) * (1 + sum(abs(float(e)) * relative(atom) for atom, e in m))
            for m, term in zip(x.terms, self.terms(x), strict=True)
        )

    def matrix_rounding(self, matrix: Matrix, size: sp.Expr) -> Any:
        """The same, for the largest entry of a sum of words."""
        return sum(self.rounding(c) * largest(self._word(word, size)) for word, c in matrix.items())

    def letter(self, k: int) -> Any:
        if k % 2:
            x = self.letter(k - 1)
            return x if isinstance(x, Diagonal) else x.swapaxes(1, 2)
        if k not in self._letters:
            letter = self.words.letter(k)
            self._letters[k] = (
                self.matrices[k]
                if letter.base is None
                else inverse(self.matrix(letter.base, letter.shape[0]))
            )
        return self._letters[k]

    def _word(self, word: Word, size: sp.Expr) -> Any:
        if not word:
            return Diagonal(np.ones((1, self.sizes[size]), dtype=int))
        if word not in self._products:
            self._products[word] = reduce(product, map(self.letter, word))
        return self._products[word]

    def matrix(self, matrix: Matrix, size: sp.Expr) -> Any:
        terms = [(self.scalar(c), self._word(word, size)) for word, c in matrix.items()]
        if all(isinstance(x, Diagonal) for _, x in terms):
            return Diagonal(sum(c[:, None] * x.entries for c, x in terms))
        return sum(c[:, None, None] * dense(x) for c, x in terms)
