"""Counting powers of the dimension, so that a limit is taken only where its error vanishes.

All dimensions grow like one number N. A deterministic matrix has a norm of order 1, and a random one of
order √N. The inverse of a sum is at most of the order of the inverse of its smallest term of full rank.
"""

from collections.abc import Collection
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.resolvent.calculus.nodes import LEAVES, Averaged, children, split
from rmtsym.resolvent.calculus.words import Word, normal
from rmtsym.resolvent.matrices import GaussianMatrix, WignerMatrix


class Order(NamedTuple):
    """The exponents of N in a quantity and in its error."""

    value: float
    error: float = -inf


def has_full_rank(word: Word) -> bool:
    """Whether every dimension that it passes through grows."""
    return not any(size.is_number for letter in word for size in letter.shape)


def dimensions(expr: sp.Basic) -> set[sp.Symbol]:
    return {x for leaf in expr.atoms(*LEAVES) for size in leaf.shape for x in size.free_symbols}


def require_vanishing(
    expr: sp.Expr, growing: set[sp.Symbol], traces: Collection[sp.Trace], gain: float | None
) -> None:
    """Refuse unless expr changes by o(1) when each of the traces changes by N^−gain times its own order.

    With no gain, the random matrices themselves are moved by a perturbation of norm 1. By the Poincaré
    inequality, that bounds the fluctuations of the traces.
    """
    error = _Count(growing, traces, gain).order(expr).error
    if error >= 0:
        raise RmtsymError(
            f"The error of this step may be of order N^{error:g} in dimension N, so it may not vanish. "
            "Scale the expression to order 1, as in Tr[Q]/p, xᵀQx/p or XXᵀ/n."
        )


def vanishes(term: sp.Expr, growing: set[sp.Symbol]) -> bool:
    return _Count(growing, (), 0).order(term).value < 0


def growing_dimensions(expr: sp.Basic) -> set[sp.Symbol]:
    """The symbols that grow in a limit. Every other scalar stays fixed."""
    for size in {size for leaf in expr.atoms(*LEAVES) for size in leaf.shape if not size.is_number}:
        if not size.is_polynomial() or sp.Poly(size).total_degree() != 1:
            raise RmtsymError(
                f"In a limit all dimensions grow in proportion, and {size} is not linear in its symbols. "
                "Give that dimension a symbol of its own."
            )
    return dimensions(expr)


@dataclass(frozen=True)
class _Count:
    growing: set[sp.Symbol]
    traces: Collection[sp.Trace]
    gain: float | None

    def order(self, x: sp.Basic) -> Order:
        if isinstance(x, GaussianMatrix | WignerMatrix):
            value = self.random(x)
            return Order(value, value - 0.5 if self.gain is None else -inf)
        if not children(x):
            return Order(int(x in self.growing))
        if isinstance(x, sp.Inverse | sp.Pow | sp.log):
            return self.power(x)
        parts = [self.order(part) for part in children(x)]
        value, error = max(part.value for part in parts), max(part.error for part in parts)
        if isinstance(x, sp.Mul):
            value = sum(part.value for part in parts)
            return Order(value, value + max(part.error - part.value for part in parts))
        if isinstance(x, sp.Trace):
            size = int(has_full_rank(split(x.arg)[1]))
            own = value - self.gain if self.gain and x in self.traces else -inf
            return Order(value + size, size + max(error, own))
        if isinstance(x, sp.exp) and value <= 0:
            return Order(0, error)
        if isinstance(x, sp.Add | sp.Transpose | sp.BlockMatrix | Averaged):
            return Order(value, error)
        raise _unknown(x)

    def random(self, X: GaussianMatrix | WignerMatrix) -> float:
        noise = 0.0 if all(size.is_number for size in X.shape) else 0.5
        if isinstance(X, WignerMatrix):
            return noise
        noise += sum(self.order(normal(C)).value for C in X.covariances) / 2
        return noise if X.mean_matrix is None else max(noise, self.order(normal(X.mean_matrix)).value)

    def power(self, x: sp.Inverse | sp.Pow | sp.log) -> Order:
        base, k = (x.args[0], sp.S.Zero) if isinstance(x, sp.log) else x.args
        if not k.is_Rational:
            raise _unknown(x)
        size, error = self.order(base)
        if k < 1 and base.has(sp.MatrixExpr):
            # Larger terms may cancel, or be smaller than they look, so only the smallest is trusted.
            terms = base.args if base.is_Add else [base]
            terms = [term for term in terms if has_full_rank(split(term)[1])] or terms
            lowest = min(self.order(term).value for term in terms)
            return Order(float(k) * (size if k > 0 else lowest), float(k - 1) * lowest + error)
        return Order(float(k) * size, float(k - 1) * size + error)


def _unknown(x: sp.Basic) -> RmtsymError:
    return RmtsymError(
        f"The order of {printing.text(x)} in large dimension is not known, so the error of this step "
        "cannot be bounded. Take the limit in a part of the expression that is free of it."
    )
