"""The normal form: a matrix is a sum of words with scalar coefficients.

A letter is a symbol, its transpose, an inverse, a block matrix or a mean. Traces and means are made linear,
a trace has one spelling among its rotations and transposes, and a 1×1 part such as xᵀQx is a scalar: its
own trace.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.resolvent.calculus.nodes import (
    MatrixMean,
    ScalarMean,
    children,
    product,
    rebuilt,
    sources,
    split,
    substituted,
    total,
)

Word = tuple[sp.MatrixExpr, ...]
Words = dict[Word, sp.Expr]
MAX_TERMS = 500


@lru_cache(maxsize=4096)
def normal(expr: sp.Expr) -> sp.Expr:
    """The same value in normal form."""
    return joined(words(expr), *expr.shape) if expr.is_Matrix else _scalar(expr)


def is_zero(expr: sp.Expr) -> bool:
    return not words(expr) if expr.is_Matrix else bool(normal(expr) == 0)


def minus(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    return total([a, product(-1, b)])


def joined(terms: Words, rows: sp.Expr, columns: sp.Expr) -> sp.MatrixExpr:
    if not terms:
        return sp.ZeroMatrix(rows, columns)
    return total(product(terms[word], sp.Identity(rows), *word) for word in sorted(terms, key=rank))


def rank(word: Word) -> tuple[int, list[tuple[bool, int, str]]]:
    """Orders words by length first."""
    return len(word), [_key(letter) for letter in word]


@lru_cache(maxsize=4096)
def _key(letter: sp.MatrixExpr) -> tuple[bool, int, str]:
    spelling = str(letter)
    return isinstance(letter, sp.Inverse), spelling.count(".T"), spelling


def rotations(word: Word) -> Iterator[Word]:
    return (word[k:] + word[:k] for k in range(len(word)))


def transposed(word: Word) -> Word:
    return tuple(map(_transposed, reversed(word)))


def _transposed(letter: sp.MatrixExpr) -> sp.MatrixExpr:
    if isinstance(letter, sp.Inverse | MatrixMean):
        return letter.func(normal(sp.Transpose(letter.arg)))
    if isinstance(letter, sp.BlockMatrix):
        columns = zip(*letter.blocks.tolist(), strict=True)
        return sp.BlockMatrix([[normal(sp.Transpose(x)) for x in column] for column in columns])
    return letter.arg if isinstance(letter, sp.Transpose) else letter.T


def words(expr: sp.MatrixExpr) -> Words:
    """The coefficient of each word. The identity is the empty word."""
    return dict(_words(expr))


@lru_cache(maxsize=4096)
def _words(expr: sp.MatrixExpr) -> tuple[tuple[Word, sp.Expr], ...]:
    gathered: dict[Word, list[sp.Expr]] = {}
    for word, c in _terms(expr):
        forms, word = _without_forms(word)
        gathered.setdefault(word, []).append(c * forms)
    summed = ((word, normal(sp.Add(*parts))) for word, parts in gathered.items())
    return tuple((word, c) for word, c in summed if c != 0)


def _terms(expr: sp.MatrixExpr) -> list[tuple[Word, sp.Expr]]:
    if isinstance(expr, sp.Identity | sp.ZeroMatrix):
        return [((), sp.Integer(isinstance(expr, sp.Identity)))]
    if isinstance(expr, sp.MatAdd):
        return [term for part in expr.args for term in _words(part)]
    if isinstance(expr, sp.MatMul):
        coefficient, matrices = split(expr)
        return _multiplied(matrices, coefficient)
    if isinstance(expr, sp.Transpose):
        return [(transposed(word), c) for word, c in _words(expr.arg)]
    if isinstance(expr, sp.Inverse):
        return [_inverted(expr.arg)]
    if isinstance(expr, sp.MatPow):
        return _multiplied([expr.base if expr.exp > 0 else sp.Inverse(expr.base)] * abs(expr.exp), sp.S.One)
    if isinstance(expr, MatrixMean):
        return [_mean_of(word, x) for word, c in _words(expr.arg) for x in sp.Add.make_args(c)]
    return [((rebuilt(expr, [normal(x) for x in children(expr)]),), sp.S.One)]


def _multiplied(matrices: Iterable[sp.MatrixExpr], coefficient: sp.Expr) -> list[tuple[Word, sp.Expr]]:
    terms: list[tuple[Word, sp.Expr]] = [((), coefficient)]
    for factor in matrices:
        terms = [(u + v, a * b) for u, a in terms for v, b in _words(factor)]
        _limit(len(terms))
    return terms


def _limit(count: int) -> None:
    if count > MAX_TERMS:
        raise RmtsymError(
            f"The expression expands to more than {MAX_TERMS} terms. Treat its parts one by one."
        )


def inner_sizes(matrix: sp.MatrixExpr) -> list[sp.Expr]:
    """If the matrix is a single product, the other dimensions that it passes through. They bound its rank."""
    terms = words(matrix)
    return [x.cols for word in terms if len(terms) == 1 for x in word if x.cols != matrix.rows]


def is_singular(matrix: sp.MatrixExpr) -> bool:
    """Whether its shape alone shows that it has no inverse."""
    return is_zero(matrix) or any(k == 1 or (matrix.rows - k).is_positive for k in inner_sizes(matrix))


def _inverted(matrix: sp.MatrixExpr) -> tuple[Word, sp.Expr]:
    if is_singular(matrix):
        raise RmtsymError(
            f"{printing.text(matrix)} has no inverse, since its rank is below {printing.text(matrix.rows)}. "
            "Add a multiple of the identity."
        )
    terms = words(matrix)
    if list(terms) == [()]:
        return (), 1 / terms[()]
    return (sp.Inverse(normal(matrix)),), sp.S.One


def _without_forms(word: Word) -> tuple[sp.Expr, Word]:
    """Take out each stretch that is 1×1."""
    start = next((i for i, x in enumerate(word) if x.rows == 1), len(word))
    end = next((j + 1 for j in range(start, len(word)) if word[j].cols == 1), None)
    if end is None:
        return sp.S.One, word
    form = min(word[start:end], transposed(word[start:end]), key=rank)
    others, rest = _without_forms(word[:start] + word[end:])
    return sp.Trace(product(*form)) * others, rest


def _trace(word: Word, size: sp.Expr) -> sp.Expr:
    if not word:
        return size
    if opened := next((w for w in rotations(word) if w[0].rows == 1), None):
        return _without_forms(opened)[0]
    return sp.Trace(product(*min(*rotations(word), *rotations(transposed(word)), key=rank)))


def _parted(term: sp.Expr, test: Callable[[sp.Expr], object]) -> tuple[sp.Expr, sp.Expr]:
    """The factors that fail the test, and those that pass it."""
    factors = sp.Mul.make_args(term)
    return sp.Mul(*(x for x in factors if not test(x))), sp.Mul(*filter(test, factors))


def _mean_of(word: Word, coefficient: sp.Expr) -> tuple[Word, sp.Expr]:
    """The mean of one term, with what is deterministic outside it."""
    constant, varying = _parted(coefficient, sources)
    random = [k for k, letter in enumerate(word) if sources(letter)]
    if not random:
        return word, constant * (ScalarMean(varying) if varying != 1 else 1)
    i, j = random[0], random[-1] + 1
    return (*word[:i], MatrixMean(product(varying, *word[i:j])), *word[j:]), constant


def _has_matrix(expr: sp.Expr) -> bool:
    return bool(expr.has(sp.MatrixExpr))


def _scalar(expr: sp.Expr) -> sp.Expr:
    if not _has_matrix(expr):
        return _collected([expr])
    if isinstance(expr, sp.Trace):
        return _collected(_distributed([normal(c), _trace(w, expr.arg.rows)]) for w, c in _terms(expr.arg))
    if isinstance(expr, sp.Determinant) and expr.arg.rows == 1:
        return normal(sp.Trace(expr.arg))
    if isinstance(expr, ScalarMean):
        return _collected(_mean_of((), x)[1] for x in sp.Add.make_args(normal(expr.arg)))
    if isinstance(expr, sp.Derivative):
        return sp.Derivative(normal(expr.expr), *expr.variable_count)
    parts = [normal(x) for x in expr.args]
    return _collected([_distributed(parts) if expr.is_Mul else expr.func(*parts)])


def _distributed(factors: list[sp.Expr]) -> sp.Expr:
    choices = [sp.Add.make_args(x) if _has_matrix(x) else (x,) for x in factors]
    _limit(sp.prod(map(len, choices)))
    return sp.Add(*(sp.Mul(*choice) for choice in itertools.product(*choices)))


def _collected(parts: Iterable[sp.Expr]) -> sp.Expr:
    """A sum, with one coefficient for each product of traces."""
    coefficients: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(sp.Add(*parts)):
        c, traces = _parted(term, _has_matrix)
        coefficients[traces] = coefficients.get(traces, 0) + c
    return sp.Add(*(_factored(c) * traces for traces, c in coefficients.items()))


def _factored(c: sp.Expr) -> sp.Expr:
    """In lowest terms, with a minus sign moved into a difference where there is one."""
    if not (c.has(sp.Add) and c.is_rational_function()):
        return c
    number, rest = sp.factor(c).as_coeff_Mul()
    for x in sp.Mul.make_args(rest) if number < 0 else ():
        if x.is_Add and any(term.could_extract_minus_sign() for term in x.args):
            return -number * (rest / x) * (-x)
    return number * rest


def rewritten(expr: sp.Expr, rule: Callable[[Word], sp.MatrixExpr | None]) -> sp.Expr:
    """Apply a rule to each word of a normal form. Under a trace, the rotations are tried too."""

    def visit(x: sp.Basic) -> sp.Basic | None:
        if isinstance(x, sp.Trace) and x.arg.rows != 1:
            results = (rule(word) for word in rotations(split(x.arg)[1]))
            return next((sp.Trace(new) for new in results if new is not None), None)
        if isinstance(x, sp.MatMul) and (new := rule(split(x)[1])) is not None:
            return product(substituted(split(x)[0], visit), new)
        return None

    return substituted(expr, visit)
