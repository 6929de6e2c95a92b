"""Identities of linear algebra. Each takes a normal form, and gives it back unchanged if nothing matches."""

from collections.abc import Callable, Iterator
from itertools import permutations
from typing import NamedTuple

import sympy as sp

from rmtsym.core.errors import RmtsymError
from rmtsym.resolvent.calculus.nodes import found, product, substituted, total
from rmtsym.resolvent.calculus.words import (
    Word,
    is_singular,
    is_zero,
    joined,
    minus,
    normal,
    rank,
    rewritten,
    words,
)

_MAX_ROUNDS = 100


class Update(NamedTuple):
    """A matrix seen as base + c·left·right."""

    base: sp.MatrixExpr
    c: sp.Expr
    left: Word
    right: Word

    @property
    def term(self) -> sp.MatrixExpr:
        return product(self.c, *self.left, *self.right)

    @property
    def inner(self) -> sp.Expr:
        return self.left[-1].cols

    @property
    def shift(self) -> sp.Expr | None:
        """The scalar a, if the base is aI."""
        terms = words(self.base)
        return terms[()] if list(terms) == [()] else None

    @property
    def swapped(self) -> sp.MatrixExpr:
        """aI + c·right·left."""
        turned = product(self.c, *self.right, *self.left)
        return normal(total([product(self.shift, sp.Identity(self.inner)), turned]))

    @property
    def capacitance(self) -> sp.MatrixExpr:
        """I + c·right·base⁻¹·left."""
        inside = product(self.c, *self.right, inverse(self.base), *self.left)
        return normal(total([sp.Identity(self.inner), inside]))


def inverse(matrix: sp.MatrixExpr) -> sp.MatrixExpr:
    return normal(sp.Inverse(matrix))


def updates(matrix: sp.MatrixExpr) -> list[Update]:
    """Each way to split off one product: first where it is thinnest, last where it is square."""
    terms, options = words(matrix), []
    for word, c in terms.items():
        base = joined({w: a for w, a in terms.items() if w != word}, *matrix.shape)
        options += [Update(base, c, word[:k], word[k:]) for k in range(1, len(word)) if not is_singular(base)]
    return sorted(options, key=lambda u: (u.inner != 1, not u.inner.is_number, u.inner == matrix.rows))


def _first(expr: sp.Expr, kind: type, results: Callable[[sp.Basic], Iterator[sp.Expr]]) -> sp.Expr:
    """Replace the outermost part of a kind that has a result, wherever it occurs."""
    for x in found(expr, kind):
        for new in results(x):
            return substituted(expr, {x: new}.get)
    return expr


def around(expr: sp.Expr, resolvent: sp.Inverse, reference: sp.MatrixExpr) -> sp.Expr:
    """A⁻¹ = B⁻¹ + A⁻¹(B − A)B⁻¹, for the `resolvent` A⁻¹ and the `reference` B⁻¹."""
    B = reference.arg if isinstance(reference, sp.Inverse) else inverse(reference)
    new = total([reference, product(resolvent, normal(minus(B, resolvent.arg)), reference)])
    if resolvent not in found(expr, sp.Inverse):
        return expr
    # The reference may itself be defined through the resolvent, and must stay as it is.
    return normal(substituted(expr, {reference: reference, resolvent: new}.get))


def resolvent_identity(expr: sp.Expr) -> sp.Expr:
    """A⁻¹ − B⁻¹ = A⁻¹(B − A)B⁻¹, in two terms that are otherwise alike."""

    def results(terms: sp.Add) -> Iterator[sp.Expr]:
        pairs = sorted(permutations(terms.args, 2), key=lambda pair: str(pair[0]).startswith("-"))
        for a, b in pairs:
            for P, R in ((P, R) for P in found(a, sp.Inverse) for R in found(b, sp.Inverse)):
                if P != R and P.shape == R.shape and _differ_in(a, b, P, R):
                    merged = substituted(a, {P: product(P, normal(minus(R.arg, P.arg)), R)}.get)
                    yield total([merged, *(x for x in terms.args if x not in (a, b))])

    return _first(expr, sp.Add, results)


def _differ_in(a: sp.Expr, b: sp.Expr, P: sp.Inverse, R: sp.Inverse) -> bool:
    """Whether a = f(P) and b = −f(R), with f linear."""
    step = sp.MatrixSymbol(" step", *P.shape)
    whole, part = (substituted(a, {P: x}.get) for x in (total([R, step]), step))
    return is_zero(total([minus(whole, part), b])) and is_zero(total([substituted(a, {P: R}.get), b]))


def push_through(expr: sp.Expr) -> sp.Expr:
    """(aI + UV)⁻¹U = U(aI + VU)⁻¹, from left to right if it can be, and otherwise back."""

    def rule(word: Word) -> sp.MatrixExpr | None:
        options = [(k, u) for k, x in enumerate(word) if isinstance(x, sp.Inverse) for u in updates(x.arg)]
        options = [(k, u) for k, u in options if u.shift is not None]
        for k, u in options:
            if word[k + 1 :][: len(u.left)] == u.left:
                return product(*word[:k], *u.left, inverse(u.swapped), *word[k + 1 + len(u.left) :])
        for k, u in options:
            if word[:k][-len(u.right) :] == u.right:
                return product(*word[: k - len(u.right)], inverse(u.swapped), *u.right, *word[k + 1 :])
        return None

    return rewritten(expr, rule)


def sylvester(expr: sp.Expr) -> sp.Expr:
    """det(aI + UV) = a^(p − n) det(aI + VU), and det(A + UV) = det(A) det(I + VA⁻¹U)."""

    def results(det: sp.Determinant) -> Iterator[sp.Expr]:
        for u in updates(det.arg):
            if u.shift is None:
                yield sp.Determinant(u.base) * normal(sp.Determinant(u.capacitance))
            else:
                yield u.shift ** (det.arg.rows - u.inner) * normal(sp.Determinant(u.swapped))

    return _first(expr, sp.Determinant, results)


def co_resolvent(expr: sp.Expr) -> sp.Expr:
    """Tr[(aI + UV)⁻¹] = Tr[(aI + VU)⁻¹] + (p − n)/a."""

    def results(trace: sp.Trace) -> Iterator[sp.Expr]:
        for u in updates(trace.arg.arg) if isinstance(trace.arg, sp.Inverse) else ():
            if u.shift is not None:
                yield sp.Trace(inverse(u.swapped)) + (trace.arg.rows - u.inner) / u.shift

    after = _first(expr, sp.Trace, results)
    return after if after == expr else normal(after)


def block_inverse(expr: sp.Expr) -> sp.Expr:
    """The inverse of two by two blocks, through the Schur complement of the last one, or else the first."""

    def results(x: sp.Inverse) -> Iterator[sp.Expr]:
        if isinstance(x.arg, sp.BlockMatrix) and x.arg.blockshape == (2, 2):
            A, B, C, D = x.arg.blocks
            if A.rows == A.cols and not is_singular(D):
                yield sp.BlockMatrix(_schur(A, B, C, D))
            elif A.rows == A.cols and not is_singular(A):
                yield sp.BlockMatrix([row[::-1] for row in _schur(D, C, B, A)[::-1]])

    return _first(expr, sp.Inverse, results)


def _schur(*blocks: sp.MatrixExpr) -> list[list[sp.MatrixExpr]]:
    A, B, C, D = blocks
    R = inverse(D)
    S = inverse(minus(A, product(B, R, C)))
    return [[S, product(-1, S, B, R)], [product(-1, R, C, S), total([R, product(R, C, S, B, R)])]]


def woodbury(expr: sp.Expr, term: sp.MatrixExpr | None, rank_one: bool = False) -> sp.Expr:
    """(A + UV)⁻¹ = A⁻¹ − A⁻¹U(I + VA⁻¹U)⁻¹VA⁻¹. For rank one, the middle factor is a scalar."""

    def results(x: sp.Inverse) -> Iterator[sp.Expr]:
        for u in updates(x.arg):
            if (u.inner == 1 or not rank_one) and (term is None or is_zero(minus(term, u.term))):
                yield updated_inverse(u)

    return _first(expr, sp.Inverse, results)


def updated_inverse(u: Update) -> sp.MatrixExpr:
    R = inverse(u.base)
    return total([R, product(-u.c, R, *u.left, inverse(u.capacitance), *u.right, R)])


def cancel(expr: sp.Expr) -> sp.Expr:
    """(A + B)⁻¹A = I − (A + B)⁻¹B, on either side, where A is the longest word. Repeated while it applies."""
    for _ in range(_MAX_ROUNDS):
        after = rewritten(expr, _cancelled)
        if after == expr:
            return expr
        expr = normal(after)
    raise RmtsymError(f"Cancelling has not ended after {_MAX_ROUNDS} rounds. Treat the terms one by one.")


def _cancelled(word: Word) -> sp.MatrixExpr | None:
    for k, Q in enumerate(word):
        if not isinstance(Q, sp.Inverse):
            continue
        terms = words(Q.arg)
        longest = max(terms, key=rank)
        c, I, size = terms.pop(longest), sp.Identity(Q.rows), len(longest)
        others = joined(terms, *Q.shape)
        if word[k + 1 :][:size] == longest:
            return product(1 / c, *word[:k], minus(I, product(Q, others)), *word[k + 1 + size :])
        if word[:k][-size:] == longest:
            return product(1 / c, *word[: k - size], minus(I, product(others, Q)), *word[k + 1 :])
    return None
