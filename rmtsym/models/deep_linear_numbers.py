"""Numbers that follow from a network's weights: exact for small ones, and otherwise to any precision."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.numeric import Estimate, Named, Values
from rmtsym.core.transcendental import precision
from rmtsym.laws.models.base import Numbers, value
from rmtsym.reference import flows

_SMALL = 8  # rows or columns of a matrix that is treated exactly
_SIMPLE = 10**6  # the largest denominator of an entry that is


def _mapped(f: Callable[[float], Any], W: Array) -> Any:
    return np.frompyfunc(f, 1, 1)(W)


def _decimal(x: float) -> sp.Rational:
    """A typed decimal is exact, and so is a float that stands for a fraction such as 1/3."""
    simple = Fraction(x).limit_denominator(1000)
    return sp.Rational(simple if float(simple) == x else Fraction(repr(float(x))))


def exact(weights: Sequence[Array]) -> list[Any] | None:
    """As arrays of rationals, if they are small and simple."""
    if max(max(W.shape) for W in weights) > _SMALL:
        return None
    found = [_mapped(_decimal, W) for W in weights]
    return found if all(x.q <= _SIMPLE for W in found for x in W.flat) else None


def imbalance(below: Any, above: Any) -> Any:
    return above.T @ above - below @ below.T


def target(values: Any, columns: int) -> Any:
    """[diag(values) | 0]."""
    return np.eye(len(values), columns, dtype=int) * np.array(values)[:, None]


class OfWeights(Named):
    """OfWeights(symbol, detail, *weights) prints as its symbol."""

    form = "closed"

    @property
    def symbol(self) -> sp.Symbol:
        return self.args[0]

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set()

    @property
    def remark(self) -> str:
        return "The numbers are computed from the given weights."

    def weights(self, digits: int) -> list[Any]:
        arrays = [x.array for x in self.args[2:]]
        return arrays if digits <= 15 else [_mapped(lambda x: value(_decimal(x)), W) for W in arrays]

    def estimate(self, values: Values, digits: int) -> Estimate:
        with precision(digits + 6):
            found, size = self.measure(digits)
            roundings = 2 * sum(max(x.array.shape) for x in self.args[2:])
            return Estimate(mp.mpf(found), size * roundings * (mp.eps if digits > 15 else mp.ldexp(1, -53)))

    def measure(self, digits: int) -> tuple[Any, Any]:
        """The value, and the size of the terms that cancel in it."""
        raise NotImplementedError


class Eigenvalue(OfWeights):
    """Of the invariant between two layers, counted from the largest."""

    def measure(self, digits: int) -> tuple[Any, Any]:
        C = imbalance(*self.weights(digits))
        spectrum = np.linalg.eigvalsh(C) if digits <= 15 else sorted(mp.eigsy(mp.matrix(C.tolist()), True))
        return spectrum[-int(self.args[1])], sum(np.linalg.norm(W, 2) ** 2 for W in self.weights(15))


class Loss(OfWeights):
    """Its detail is the singular values."""

    def measure(self, digits: int) -> tuple[Any, Any]:
        weights, s = self.weights(digits), [value(x) if digits > 15 else float(x) for x in self.args[1]]
        M = flows.residual(weights, target(s, weights[0].shape[1]))
        norms = np.prod([np.linalg.norm(W, 2) for W in self.weights(15)]) + float(max(s))
        return np.sum(M * M) / 2, norms * len(s) ** 0.5 * float(np.sum(M * M)) ** 0.5


@lru_cache(maxsize=64)
def _rational_eigenvalue(node: Eigenvalue) -> sp.Expr:
    """The eigenvalues of an integer matrix that are rational are whole, so rounding finds them."""
    if (weights := exact(node.weights(15))) is None:
        return node
    C = sp.Matrix(imbalance(*weights))
    scale = sp.ilcm(1, *(x.q for x in C))
    with precision(100):
        found, error = node.estimate((), 90)
        guess = sp.Rational(int(mp.nint(found * scale)), scale)
        is_near = abs(found - value(guess)) <= 10 * error
    return guess if is_near and C.charpoly().eval(guess) == 0 else node


def eigenvalue(symbol: sp.Symbol, below: Array, above: Array) -> sp.Expr:
    """That of the invariant whose rank, from the largest, is the width above."""
    return _rational_eigenvalue(Eigenvalue(symbol, sp.Integer(len(above)), Numbers(below), Numbers(above)))


def loss(symbol: sp.Symbol, weights: Sequence[Array], values: Sequence[sp.Expr]) -> sp.Expr:
    if (rational := exact(weights)) is None:
        return Loss(symbol, sp.Tuple(*values), *map(Numbers, weights))
    return sp.expand(np.sum(flows.residual(rational, target(values, weights[0].shape[1])) ** 2) / 2)
