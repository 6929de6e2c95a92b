"""Steps that hold only as the dimensions grow, and Weyl's inequality."""

from collections.abc import Mapping

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.notation import Written
from rmtsym.resolvent.calculus.columns import with_all_columns
from rmtsym.resolvent.calculus.identities import inverse, updates
from rmtsym.resolvent.calculus.nodes import (
    Averaged,
    Eigenvalue,
    NonGaussianMatrix,
    OperatorNorm,
    Part,
    ScalarMean,
    found,
    overlap,
    product,
    sources,
    split,
    substituted,
    walk,
)
from rmtsym.resolvent.calculus.orders import has_full_rank, require_vanishing, vanishes
from rmtsym.resolvent.calculus.words import is_zero, joined, minus, normal, words
from rmtsym.resolvent.matrices import GaussianMatrix


def _replaced(
    expr: sp.Expr, growing: set[sp.Symbol], changes: Mapping[sp.Trace, sp.Expr], gain: float | None
) -> sp.Expr:
    """Make changes whose relative error is N^−gain in dimension N, if their effect vanishes."""
    if not changes:
        return expr
    require_vanishing(expr, growing, changes, gain)
    after = normal(substituted(expr, changes.get))
    if after.has(sp.zoo, sp.nan):
        raise RmtsymError(
            "A denominator vanishes in the limit, so the fluctuations that it holds cannot be dropped."
        )
    return after


def _require_growth(trace: sp.Trace) -> None:
    for X in sources(trace):
        if all(size.is_number for size in X.shape):
            raise RmtsymError(
                f"A limit needs dimensions that grow, but {X.name} has the shape {X.shape}. Use symbols."
            )


def trace_lemma(expr: sp.Expr, growing: set[sp.Symbol]) -> sp.Expr:
    """xᵀMx ≃ Tr(CM) + μᵀMμ, for x ~ N(μ, C) independent of M."""
    changes = {}
    for form in found(expr, sp.Trace):
        word = split(form.arg)[1]
        x, middle = word[-1], word[1:-1]
        if not (isinstance(x, GaussianMatrix) and x.cols == 1 and word[0] == x.T):
            continue
        _require_growth(form)
        if shared := sorted(X.name for X in sources(*middle) if overlap(X, x)):
            raise RmtsymError(
                f"The trace lemma needs {x.name} to be independent of the matrix in {printing.text(form)}, "
                f"which holds {shared[0]}. Remove it first, by leave_one_out() or sherman_morrison()."
            )
        C = sp.Identity(x.rows) if x.covariance is None else x.covariance
        scale = 1 if x.column_covariance is None else sp.Trace(x.column_covariance)
        mean = sp.ZeroMatrix(*x.shape) if x.mean_matrix is None else x.mean_matrix
        changes[form] = scale * sp.Trace(product(C, *middle)) + sp.Trace(product(mean.T, *middle, mean))
    return _replaced(expr, growing, changes, 0.5)


def rank_one_perturbation(expr: sp.Expr, growing: set[sp.Symbol]) -> sp.Expr:
    """Under a trace of full rank, put a column that was left out back into an inverse, or drop a term uvᵀ."""

    def perturbed(Q: sp.MatrixExpr) -> sp.MatrixExpr:
        if not isinstance(Q, sp.Inverse):
            return Q
        if (whole := with_all_columns(Q)) != Q:
            return whole
        return next((inverse(u.base) for u in updates(Q.arg) if u.inner == 1), Q)

    traces = {x: split(x.arg)[1] for x in found(expr, sp.Trace)}
    changes = {
        x: sp.Trace(product(*map(perturbed, word))) for x, word in traces.items() if has_full_rank(word)
    }
    return _replaced(expr, growing, {x: new for x, new in changes.items() if new != x}, 1)


def leading_order(expr: sp.Expr, growing: set[sp.Symbol]) -> sp.Expr:
    """Drop the terms that tend to 0."""

    def kept(c: sp.Expr, word: tuple[sp.MatrixExpr, ...]) -> sp.Expr:
        terms = []
        for term in sp.Add.make_args(c):
            plain = sp.Mul(*(x for x in sp.Mul.make_args(term) if not x.has(sp.MatrixExpr)))
            top, bottom = plain.as_numer_denom()
            terms += [x / bottom * (term / plain) for x in sp.Add.make_args(sp.expand(top)) if x != 0]
        return sp.Add(*(x for x in terms if not vanishes(product(x, *word), growing)))

    if not expr.is_Matrix:
        return normal(kept(expr, ()))
    return normal(joined({word: kept(c, word) for word, c in words(expr).items()}, *expr.shape))


def _concentrating(expr: sp.Expr) -> list[sp.Trace]:
    """The random traces, once it is checked that each stays close to its mean."""
    traces = [x for x in found(expr, sp.Trace) if sources(x)]
    singular = [
        x.args[0] for x in found(expr, sp.Pow | sp.log) if not (x.is_Pow and x.exp.is_Integer and x.exp > 0)
    ]
    for trace in traces:
        _require_growth(trace)
        random = [x.arg if isinstance(x, sp.Transpose) else x for x in split(trace.arg)[1]]
        odd = any(random.count(X) % 2 for X in sources(trace))
        if odd and any(trace in walk(base) for base in singular):
            raise RmtsymError(
                f"{printing.text(trace)} may be no larger than its own fluctuations, "
                "so it cannot be replaced by its mean in a denominator, a root or a logarithm."
            )
    return traces


def concentrate(expr: sp.Expr, growing: set[sp.Symbol], by_columns: bool) -> sp.Expr:
    """Replace each random trace by its mean."""
    traces = _concentrating(expr)
    for X in sources(*traces) if by_columns else ():
        if isinstance(X, GaussianMatrix) and X.column_covariance is not None:
            raise RmtsymError(
                f"Burkholder's inequality needs independent columns, and {X.name} has a column covariance. "
                "Use nash_poincare()."
            )
    return _replaced(expr, growing, {x: ScalarMean(x) for x in traces}, None)


def interpolate(expr: sp.Expr, growing: set[sp.Symbol]) -> sp.Expr:
    """The same mean over non-Gaussian entries, in matrices named with a prime."""
    random = [X for mean in found(expr, Averaged) for X in sources(mean.arg)]
    if expr.is_Matrix or sources(expr) or any(isinstance(X, Part) for X in random):
        raise RmtsymError(
            "The interpolation trick applies to means of traces of whole matrices. "
            "Use it on rs.expectation(...) of a scalar, with no column left out."
        )
    require_vanishing(expr, growing, _concentrating(expr), None)
    others = {
        X: NonGaussianMatrix(f"{X.name}'", *X.args[1:]) for X in random if isinstance(X, GaussianMatrix)
    }
    return substituted(expr, others.get)


def weyl(matrix: sp.Expr, term: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """The sides of |λⱼ(A) − λⱼ(A − B)| ≤ ‖B‖."""
    for x in (matrix, term):
        square = x.is_Matrix and matrix.is_Matrix and x.rows == x.cols == matrix.rows
        if not (square and is_zero(minus(x, sp.Transpose(x))) and all(map(_is_real, words(x).values()))):
            raise RmtsymError(
                f"Weyl's inequality needs real symmetric matrices of one size, and {printing.text(x)} is not "
                "known to be one. Use rs.symmetric_matrix, and scalars declared real."
            )
    head = Written("lambda_j", r"\lambda_{j}", "λⱼ")
    gap = Eigenvalue(head, matrix) - Eigenvalue(head, normal(minus(matrix, term)))
    return sp.Abs(gap, evaluate=False), OperatorNorm(term)


def _is_real(c: sp.Expr) -> bool:
    return bool(c.as_numer_denom()[0].is_real and c.as_numer_denom()[1].is_real)
