"""The values of printed formulas whose parts are traces, forms and determinants of the user's matrices."""

from collections.abc import Mapping
from functools import lru_cache, reduce
from types import MappingProxyType
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import evaluate
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.arithmetic import Raw
from rmtsym.core.lowering.run import run
from rmtsym.resolvent import stacks
from rmtsym.resolvent.calculus.nodes import split
from rmtsym.resolvent.stacks import Diagonal

_COMPARISONS = MappingProxyType(
    {
        "<": np.less,
        "<=": np.less_equal,
        ">": np.greater,
        ">=": np.greater_equal,
        "==": np.equal,
        "!=": np.not_equal,
    }
)


def stacked(x: Any) -> Any:
    """A matrix, or the diagonal of one, as a stack that serves every point of a sweep."""
    return Diagonal(x[None]) if x.ndim == 1 else x[None]


@lru_cache(maxsize=512)
def _scalar_form(expr: sp.Basic) -> tuple[sp.Basic, dict[sp.Symbol, sp.Basic]]:
    """The expression with a symbol for each trace or log-determinant, and what each symbol stands for."""
    found = expr.atoms(sp.Trace) | {x for x in expr.atoms(sp.log) if isinstance(x.args[0], sp.Determinant)}
    names = {x: sp.Dummy(real=True) for x in sorted(found, key=sp.default_sort_key)}
    plain, parts = expr.xreplace(names), {y: x for x, y in names.items()}
    return plain, {x: parts.get(x, x) for x in plain.free_symbols}


class Arrays:
    """Values for symbols: an array along the sweep for each scalar, and a stack for each matrix."""

    def __init__(self, given: Mapping[Any, Any], shared: "Arrays | None" = None) -> None:
        """`shared` holds the matrices, and keeps whatever depends on nothing else."""
        self.known, self.shared = dict(given), shared

    def _is_shared(self, x: sp.Basic) -> bool:
        return self.shared is not None and x not in self.known and x.free_symbols <= self.shared.known.keys()

    def __call__(self, expr: sp.Basic) -> Any:
        """A scalar, with cancellation between its traces guarded against, or a full matrix."""
        if expr.is_Matrix:
            return stacks.dense(self.matrix(expr))
        plain, parts = _scalar_form(expr)
        return evaluate.on_arrays(plain, {x: self._part(y) for x, y in parts.items()}, {})

    def holds(self, relation: sp.Basic) -> Any:
        if isinstance(relation, sp.Rel):
            return _COMPARISONS[relation.rel_op](self(relation.lhs), self(relation.rhs))
        return self(sp.Piecewise((1, relation), (0, True), evaluate=False)) > 0

    def rough(self, expr: sp.Expr) -> Any:
        """A scalar in plain float64, for the inside of a solver."""
        if expr.is_Rational:
            return np.array([float(expr)])
        plain, parts = _scalar_form(expr)
        return np.atleast_1d(run(plain, Raw(), {x: self._part(y) for x, y in parts.items()}))

    def _part(self, x: sp.Basic) -> Any:
        if self.shared and self._is_shared(x):
            return self.shared._part(x)
        if x not in self.known:
            if isinstance(x, sp.Trace):
                scalar, word = split(x.arg)
                self.known[x] = self.rough(scalar) * stacks.trace([self.matrix(y) for y in word or [x.arg]])
            elif isinstance(x, sp.log):
                M = self.matrix(x.args[0].arg)
                is_diagonal = isinstance(M, Diagonal)
                self.known[x] = np.log(M.entries).sum(axis=-1) if is_diagonal else np.linalg.slogdet(M)[1]
            else:
                raise RmtsymError(f"no value was given for {x.name}; pass {x.name}=...")
        return self.known[x]

    def matrix(self, x: sp.MatrixExpr) -> Any:
        if self.shared and self._is_shared(x):
            return self.shared.matrix(x)
        if x not in self.known:
            self.known[x] = self._matrix(x)
        return self.known[x]

    def _matrix(self, x: sp.MatrixExpr) -> Any:
        if isinstance(x, sp.Identity | sp.ZeroMatrix):
            shape = [int(self.rough(size)[0]) for size in x.shape]
            return stacked(
                np.full(shape[0], float(isinstance(x, sp.Identity))) if x.rows == x.cols else np.zeros(shape)
            )
        if isinstance(x, sp.Transpose):
            M = self.matrix(x.arg)
            return M if isinstance(M, Diagonal) else M.swapaxes(1, 2)
        if isinstance(x, sp.MatPow):
            M = self.matrix(x.base)
            return reduce(stacks.product, [M if x.exp > 0 else stacks.inverse(M)] * abs(x.exp))
        if isinstance(x, sp.MatAdd):
            terms = [self.matrix(y) for y in x.args]
            if all(isinstance(M, Diagonal) for M in terms):
                return Diagonal(sum(M.entries for M in terms))
            return sum(map(stacks.dense, terms))
        if isinstance(x, sp.MatMul):
            scalar, word = split(x)
            M = reduce(stacks.product, map(self.matrix, word or [sp.Identity(x.rows)]))
            return M if scalar == 1 else stacks.product(Diagonal(self.rough(scalar)[:, None]), M)
        return self._part(x)
