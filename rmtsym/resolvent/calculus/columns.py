"""Leaving one column out of XXᵀ = x₁x₁ᵀ + X₋X₋ᵀ, and putting it back."""

import sympy as sp

from rmtsym.core.errors import RmtsymError
from rmtsym.resolvent.calculus.identities import Update, inverse, updated_inverse
from rmtsym.resolvent.calculus.nodes import (
    Averaged,
    FirstColumn,
    OtherColumns,
    averaged,
    found,
    overlap,
    product,
    sources,
    split,
    substituted,
    total,
)
from rmtsym.resolvent.calculus.words import Word, minus, normal, rewritten, words
from rmtsym.resolvent.matrices import GaussianMatrix


def parts(X: GaussianMatrix) -> tuple[FirstColumn, OtherColumns]:
    """The first column of X, and the others. They are independent."""
    if X.column_covariance is not None or X.mean_matrix is not None or X.cols == 1:
        raise RmtsymError(
            f"Leaving one out needs two or more independent columns of one centred law, and {X.name} has a "
            "column covariance, a mean or a single column. Try stein() or sherman_morrison()."
        )
    law = X.covariance, None, None, X
    first = FirstColumn(f"{X.name.lower()}_1", X.rows, 1, *law)
    return first, OtherColumns(f"{X.name}_-", X.rows, X.cols - 1, *law)


def first_column(Q: sp.Basic, X: GaussianMatrix) -> Update | None:
    """The matrix that Q inverts, as an update by the first column of X, if it holds XXᵀ."""
    c = words(Q.arg).get((X, X.T)) if isinstance(Q, sp.Inverse) else None
    if c is None:
        return None
    x, rest = parts(X)
    base = total([minus(Q.arg, product(c, X, X.T)), product(c, rest, rest.T)])
    return Update(normal(base), c, (x,), (x.T,))


def with_all_columns(Q: sp.Inverse) -> sp.MatrixExpr:
    """Q with XXᵀ for each X₋X₋ᵀ among its terms."""
    matrix = Q.arg
    for rest in found(Q, OtherColumns):
        c, X = words(matrix).get((rest, rest.T), 0), rest.whole
        matrix = total([minus(matrix, product(c, rest, rest.T)), product(c, X, X.T)])
    return inverse(matrix)


def _paired(word: Word, X: GaussianMatrix, *new: sp.Expr) -> sp.MatrixExpr | None:
    """The word with the product of `new` for its first XXᵀ."""
    k = next((k for k in range(len(word)) if word[k : k + 2] == (X, X.T)), None)
    return None if k is None else product(*word[:k], *new, *word[k + 2 :])


def _ignores_order(expr: sp.Expr, X: GaussianMatrix) -> bool:
    """Whether it depends on X through XXᵀ alone, and so not on the order of the columns."""
    gram = sp.MatrixSymbol(" gram", X.rows, X.rows)
    while (after := rewritten(expr, lambda word: _paired(word, X, gram))) != expr:
        expr = after
    return not any(overlap(X, other) for other in sources(expr))


def exchange(expr: sp.Expr, X: GaussianMatrix) -> sp.Expr:
    """E[U XXᵀ V] = n E[U x₁x₁ᵀ V], where U and V do not depend on the order of the columns."""
    x, _ = parts(X)

    def single(word: Word, cyclic: bool) -> sp.MatrixExpr | None:
        word = word[1:] + word[:1] if cyclic and word[0] == X.T else word
        return _paired(word, X, X.cols, x, x.T)

    def rule(mean: sp.Basic) -> sp.Expr | None:
        if not isinstance(mean, Averaged) or not _ignores_order(mean.arg, X):
            return None
        c, word = split(mean.arg)
        if (new := single(word, False)) is not None:
            return averaged(product(c, new))
        for factor in sp.Mul.make_args(c):
            trace = factor.base if factor.is_Pow and factor.exp.is_Integer and factor.exp > 0 else factor
            if isinstance(trace, sp.Trace) and (new := single(split(trace.arg)[1], True)) is not None:
                return averaged(product(c / trace * sp.Trace(new), *word))
        return None

    return normal(substituted(expr, rule))


def leave_out(expr: sp.Expr, X: GaussianMatrix) -> sp.Expr:
    """Qx₁ = Q₋x₁/(1 + c·x₁ᵀQ₋x₁), and Sherman-Morrison for a Q that does not stand beside x₁.

    If x₁ occurs, only the words that hold it are rewritten.
    """
    x, _ = parts(X)

    def letter(word: Word, k: int) -> sp.MatrixExpr | None:
        if (u := first_column(word[k], X)) is None:
            return None
        if word[k + 1 : k + 2] == (x,) or word[:k][-1:] == (x.T,):
            return product(1 / normal(sp.Trace(u.capacitance)), inverse(u.base))
        return updated_inverse(u)

    def rule(word: Word) -> sp.MatrixExpr | None:
        if x not in word and x.T not in word:
            return None
        return product(*(y if (new := letter(word, k)) is None else new for k, y in enumerate(word)))

    if x in found(expr, FirstColumn):
        return normal(rewritten(expr, rule))
    return normal(substituted(expr, lambda y: letter((y,), 0)))
