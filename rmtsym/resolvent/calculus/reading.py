"""What the calculus accepts. SymPy itself lets a p×n matrix meet a p×p one, in case n = p."""

from itertools import pairwise

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.notation import NormalisedTrace
from rmtsym.core.parsing.scalars import exact
from rmtsym.resolvent.calculus.nodes import LEAVES, Averaged, averaged, children, rebuilt

_MATRICES = (*LEAVES, sp.MatAdd, sp.MatMul, sp.Transpose, sp.MatPow, sp.BlockMatrix, Averaged)
_SCALARS = (sp.Add, sp.Mul, sp.Pow, sp.log, sp.exp, sp.Trace, sp.Determinant, sp.Derivative)
MAX_POWER = 16


def expectation(expr: sp.Expr) -> sp.Expr:
    """The mean of a scalar or matrix expression over its random matrices, unevaluated, for `proof`."""
    return averaged(read(expr))


def read(expr: object) -> sp.Expr:
    """The expression with exact numbers, its operations and shapes checked. A 1×1 one is a scalar."""
    if not isinstance(expr, sp.Expr):
        raise RmtsymError(
            f"A SymPy expression is needed, not a {type(expr).__name__}. "
            "Build one from rs.gaussian_matrix, rs.symmetric_matrix, rs.matrix and rs.vector."
        )
    result = _read(expr)
    check_names(result)
    return sp.Trace(result) if result.is_Matrix and result.shape == (1, 1) else result


def check_names(*exprs: sp.Basic) -> None:
    """Two symbols of one name would print alike."""
    seen: dict[str, sp.Basic] = {}
    for x in sp.Tuple(*exprs).atoms(sp.Symbol, sp.MatrixSymbol):
        if seen.setdefault(x.name, x) != x:
            raise RmtsymError(
                f"Two different symbols are named {x.name}: they differ in kind, shape, law or assumptions. "
                "Rename one, or use the same symbol throughout."
            )


def _read(expr: sp.Basic) -> sp.Basic:
    if isinstance(expr, sp.Float):
        return exact(expr, "a number")
    if isinstance(expr, NormalisedTrace):
        return _read(sp.Trace(expr.arg) / expr.arg.rows)
    if isinstance(expr, MatrixElement) and expr.parent.shape == (1, 1):
        return _read(sp.Trace(expr.parent))
    if isinstance(expr, sp.Derivative) and all(x.is_Symbol and k.is_Integer for x, k in expr.variable_count):
        return sp.Derivative(_read(expr.expr), *expr.variable_count)
    if expr.is_Atom and expr.is_commutative:
        return expr
    if not _is_supported(expr):
        raise RmtsymError(
            f"{printing.text(expr)} is outside the calculus. Use sums, products, transposes, inverses, "
            f"blocks, whole powers up to {MAX_POWER}, traces, determinants, log, exp and scalar derivatives."
        )
    parts = [_read(x) for x in children(expr)]
    for a, b in _sizes_that_must_agree(expr):
        if a != b:
            raise RmtsymError(
                f"The shapes in {printing.text(expr)} do not fit: {a} meets {b}. "
                "Check the transposes, and use one and the same symbol for each dimension."
            )
    return rebuilt(expr, parts)


def _is_supported(expr: sp.Basic) -> bool:
    if isinstance(expr, sp.MatPow):
        return bool(expr.exp.is_Integer and abs(expr.exp) <= MAX_POWER)
    if expr.is_Matrix:
        return isinstance(expr, _MATRICES)
    scalar = isinstance(expr, (*_SCALARS, Averaged)) and not isinstance(expr, sp.Derivative)
    return scalar and bool(expr.is_commutative)


def _sizes_that_must_agree(expr: sp.Basic) -> list[tuple[object, object]]:
    matrices = [x for x in children(expr) if x.is_Matrix]
    if isinstance(expr, sp.MatMul):
        return [(a.cols, b.rows) for a, b in pairwise(matrices)]
    if isinstance(expr, sp.MatAdd):
        return [(a.shape, b.shape) for a, b in pairwise(matrices)]
    return [matrices[0].shape] if isinstance(expr, sp.MatPow | sp.Trace | sp.Determinant) else []
