"""Derivatives of resolvents, and Gaussian integration by parts."""

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.resolvent.calculus.nodes import (
    LEAVES,
    Averaged,
    averaged,
    children,
    found,
    overlap,
    product,
    rebuilt,
    sources,
    split,
    substituted,
    total,
    walk,
)
from rmtsym.resolvent.calculus.words import Word, normal, rotations, transposed, words
from rmtsym.resolvent.matrices import WignerMatrix


def differential(expr: sp.Expr, x: sp.Expr, dx: sp.Expr) -> sp.Expr:
    """The derivative of a normal form as x moves along dx, by d(A⁻¹) = −A⁻¹(dA)A⁻¹ and the product rule."""
    if expr == x:
        return dx
    if x not in walk(expr, into_means=not x.is_Matrix):
        return sp.ZeroMatrix(*expr.shape) if expr.is_Matrix else sp.S.Zero
    if isinstance(expr, sp.Inverse):
        return product(-1, expr, differential(expr.arg, x, dx), expr)
    if isinstance(expr, sp.Determinant):
        return expr * sp.Trace(product(sp.Inverse(expr.arg), differential(expr.arg, x, dx)))
    parts = list(children(expr))
    moved = [differential(part, x, dx) for part in parts]
    if isinstance(expr, sp.Mul):
        return total(product(*parts[:k], d, *parts[k + 1 :]) for k, d in enumerate(moved))
    if isinstance(expr, sp.Pow):
        base, exponent = parts
        by_exponent = expr * sp.log(base) * moved[1] if moved[1] != 0 else 0
        return exponent * base ** (exponent - 1) * moved[0] + by_exponent
    if isinstance(expr, sp.log | sp.exp):
        return expr.fdiff() * moved[0]
    if isinstance(expr, sp.Derivative):
        raise RmtsymError(f"{printing.text(expr)} is not worked out yet. Call resolvent_derivative() first.")
    return rebuilt(expr, moved)  # What is left is linear.


def differentiate(expr: sp.Expr) -> sp.Expr:
    """Work out each derivative in a scalar."""

    def rule(node: sp.Basic) -> sp.Expr | None:
        if not isinstance(node, sp.Derivative):
            return None
        result = normal(differentiate(node.expr))
        for t in node.variables:
            if holder := next((x for x in found(node, LEAVES) if x.has(t)), None):
                raise RmtsymError(
                    f"The shape or the law of {holder} depends on {t}, so it cannot be held fixed. "
                    f"Write the dependence on {t} in the expression itself."
                )
            result = normal(differential(result, t, sp.S.One))
        return result

    return substituted(expr, rule)


def stein(expr: sp.Expr, X: sp.MatrixSymbol) -> sp.Expr:
    """E[f(X) with one factor X] = E[∂f], in each mean that has X as a factor.

    That factor becomes a fresh copy Y of the noise in X, the rest is differentiated along Y, and the two Y
    are averaged out.
    """
    Y = sp.MatrixSymbol(" noise", *X.shape)
    wigner = isinstance(X, WignerMatrix)
    noise = product(1 / sp.sqrt(2), total([Y, Y.T])) if wigner else Y
    law = (None, None, None) if wigner else (X.covariance, X.column_covariance, X.mean_matrix)
    C, D = (sp.Identity(size) if part is None else part for size, part in zip(X.shape, law, strict=False))

    def rule(mean: sp.Basic) -> sp.Expr | None:
        if not isinstance(mean, Averaged) or (marked := _marked(mean.arg, X, noise)) is None:
            return None
        if shared := [other for other in sources(mean.arg) if other != X and overlap(X, other)]:
            raise RmtsymError(
                f"Stein's lemma in {X.name} holds everything else fixed, but {shared[0].name} shares entries "
                "with it. Apply the lemma before leave_one_out()."
            )
        change = normal(differential(normal(marked), X, noise))
        terms = words(change).items() if change.is_Matrix else [((), change)]
        frame = [sp.Identity(change.rows)] if change.is_Matrix else []
        results = [product(0, mean.arg), *([] if law[2] is None else [_marked(mean.arg, X, law[2])])]
        for word, c in terms:
            results += [product(*frame, _paired(a, word, Y, C, D)) for a in sp.Add.make_args(c) if a != 0]
        return averaged(total(results))

    return normal(substituted(expr, rule))


def _traces(c: sp.Expr) -> list[sp.Trace]:
    """The traces that are factors of c, each as often as its power."""
    powers = (factor.as_base_exp() for factor in sp.Mul.make_args(c))
    return [x for x, k in powers if isinstance(x, sp.Trace) and k.is_Integer for _ in range(k)]


def _places(word: Word, X: sp.MatrixSymbol) -> list[int]:
    return [k for k, letter in enumerate(word) if letter in (X, X.T)]


def _with(word: Word, X: sp.MatrixSymbol, new: sp.MatrixExpr) -> sp.MatrixExpr:
    """The word with `new` in the last place of X."""
    k = _places(word, X)[-1]
    return product(*word[:k], new if word[k] == X else sp.Transpose(new), *word[k + 1 :])


def _marked(term: sp.Expr, X: sp.MatrixSymbol, new: sp.MatrixExpr) -> sp.Expr | None:
    c, word = split(term)
    if _places(word, X):
        return product(c, _with(word, X, new))
    for trace in _traces(c):
        if _places(inside := split(trace.arg)[1], X):
            return product(c / trace * sp.Trace(_with(inside, X, new)), *word)
    return None


def _paired(c: sp.Expr, word: Word, Y: sp.MatrixSymbol, C: sp.MatrixExpr, D: sp.MatrixExpr) -> sp.Expr:
    """The mean over Y of a term that has it twice, where E[Y_ij Y_kl] = C_ik D_jl."""
    traces = [x for x in _traces(c) if _places(split(x.arg)[1], Y)]
    c, inside = c / sp.Mul(*traces), [split(x.arg)[1] for x in traces]
    if sum(len(_places(w, Y)) for w in (word, *inside)) != 2:
        raise RmtsymError("Stein's lemma cannot reach inside a block matrix. Call block_inverse() first.")
    if not inside:
        return product(c, _within(word, Y, C, D))
    if len(_places(inside[0], Y)) == 2:
        return product(c * sp.Trace(_within(inside[0], Y, C, D)), *word)
    # E[Y Tr(YᵀG)] = CGD.
    G = next(w[1:] for w in (*rotations(inside[0]), *rotations(transposed(inside[0]))) if w[0] == Y.T)
    new = product(C, *G, D)
    if len(inside) == 2:
        return product(c * sp.Trace(_with(inside[1], Y, new)), *word)
    return product(c, _with(word, Y, new))


def _within(word: Word, Y: sp.MatrixSymbol, C: sp.MatrixExpr, D: sp.MatrixExpr) -> sp.MatrixExpr:
    """E[YVYᵀ] = Tr(VD) C and E[YVY] = CVᵀD, and the same for Yᵀ with C and D exchanged."""
    i, j = _places(word, Y)
    V, (left, right) = word[i + 1 : j], (C, D) if word[i] == Y else (D, C)
    same = word[i] == word[j]
    middle = [left, *transposed(V), right] if same else [sp.Trace(product(*V, right)), left]
    return product(*word[:i], *middle, *word[j + 1 :])
