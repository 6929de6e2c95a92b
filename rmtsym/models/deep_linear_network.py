"""A deep linear network as the user gives it, with the hypotheses on its shapes and singular values."""

import math
from dataclasses import dataclass, replace
from itertools import chain, pairwise, product
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from rmtsym.core import parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.parsing import read_number
from rmtsym.models.deep_linear_numbers import target

MAX_DEPTH = 50
MAX_VALUES = 14  # singular values, for all their subsets to be listed


class Saddle(NamedTuple):
    """It fits the singular values at these indices. The eigenvalue is that at the balanced `weights`.

    No other critical point with the same product has a lower one. Without numbers there are no weights.
    """

    fitted: tuple[int, ...]
    loss: sp.Expr
    least_eigenvalue: sp.Expr
    weights: Any

    def __repr__(self) -> str:
        loss, eigenvalue = printing.text(self.loss), printing.text(self.least_eigenvalue)
        return f"Saddle(fitted={self.fitted}, loss={loss}, least_eigenvalue={eigenvalue})"


@dataclass(frozen=True, eq=False)
class Network:
    """`widths` run from the input to the output. `arrays` or `symbols` are the weights, if any were given."""

    widths: tuple[sp.Expr, ...]
    values: tuple[sp.Expr, ...]
    arrays: tuple[Array, ...] = ()
    symbols: tuple[sp.MatrixSymbol, ...] = ()

    @property
    def depth(self) -> int:
        return len(self.widths) - 1

    @property
    def widening(self) -> str | None:
        """The first hidden layer that is narrower than the next, which leaves no rate."""
        for j, (d, above) in enumerate(pairwise(self.widths[1:]), start=1):
            if (above - d).is_positive:
                return f"hidden layer {j} has width {d} and the next {above}, but widths must not grow"
        return None

    @property
    def groups(self) -> list[list[int]]:
        """The indices of each distinct singular value."""
        return [[i for i, s in enumerate(self.values) if s == x] for x in dict.fromkeys(self.values)]

    def subsets(self) -> list[tuple[int, ...]]:
        """The largest first. Of equal singular values, the first are fitted: a rotation gives any others."""
        if not self.values:
            raise RmtsymError("the critical points depend on the singular values; pass singular_values")
        choices = [[own[:k] for k in range(len(own) + 1)] for own in self.groups]
        if (count := math.prod(map(len, choices))) > 2**MAX_VALUES:
            raise RmtsymError(
                f"{len(self.values)} singular values have {count:,} subsets, and at most {MAX_VALUES} "
                "distinct ones are listed; a critical value is half the sum of the squares that it leaves out"
            )
        return sorted((tuple(sorted(chain(*x))) for x in product(*choices)), key=lambda x: (-len(x), x))

    def critical_value(self, fitted: tuple[int, ...]) -> sp.Expr:
        return sp.Add(*(s**2 / 2 for i, s in enumerate(self.values) if i not in fitted))

    def saddle(self, fitted: tuple[int, ...]) -> Saddle:
        """The Hessian is ‖dP‖² − 2 tr(MᵀdW₂dW₁) ≥ −‖M‖‖dW‖², with equality along an idle hidden unit."""
        eigenvalue, weights = -sp.Max(*(s for i, s in enumerate(self.values) if i not in fitted)), None
        if not sp.Tuple(*self.values, *self.widths).free_symbols:
            roots = [float(s) ** 0.5 * (i in fitted) for i, s in enumerate(self.values)]
            above = target(roots, int(self.widths[1]))
            weights = np.eye(above.shape[1], int(self.widths[0])) * above.sum(axis=0)[:, None], above
        return Saddle(fitted, self.critical_value(fitted), eigenvalue, weights)

    def example(self, seed: int) -> "Network":
        """In numbers: what is missing is drawn, with each layer larger than the one below it."""
        if self.arrays:
            return self
        rng = np.random.default_rng(seed)
        known = [int(d) for d in self.widths if d.is_Integer]
        count = len(self.values) or (known[-1] if self.widths[-1].is_Integer else min([2, *known]))
        widths = [count]
        for d in reversed(self.widths[:-1]):
            widths.insert(0, int(d) if d.is_Integer else max(widths[0], count + 1))
        is_known = self.values and not sp.Tuple(*self.values).free_symbols
        values = self.values if is_known else tuple(map(sp.Integer, range(count + 1, 1, -1)))
        arrays = []
        for j, (columns, rows) in enumerate(pairwise(widths)):
            rotation = np.linalg.qr(rng.standard_normal((max(rows, columns),) * 2))[0]
            arrays.append(rotation[:rows, :columns] * (0.5 + 1.5 * j / (self.depth - 1)) ** 0.5)
        return replace(
            self, widths=tuple(map(sp.Integer, widths)), values=values, arrays=tuple(arrays), symbols=()
        )


def _singular_values(given: Any) -> tuple[sp.Expr, ...]:
    if given is None:
        return ()
    if np.ndim(array := np.array(given, dtype=object)) > 1 or not array.size:
        raise RmtsymError(f"singular_values has the shape {array.shape}; pass a list, one for each output")
    values = tuple(read_number(x, "a singular value") for x in array.ravel())
    values = tuple(x.xreplace({y: sp.Symbol(y.name, positive=True) for y in x.free_symbols}) for x in values)
    if wrong := [s for s in values if s.is_positive is False]:
        raise RmtsymError(f"the singular value {printing.text(wrong[0])} is not positive; drop that output")
    return values


def _layers(weights: Any) -> list[Any]:
    if not isinstance(weights, list | tuple) and np.ndim(weights) != 3:
        raise RmtsymError("weights must be a list of matrices from the first layer on, or their number")
    parameters.whole_number(len(weights), "the number of weight matrices", 2, MAX_DEPTH)
    if all(isinstance(W, sp.MatrixSymbol) for W in weights):
        if len({W.name for W in weights}) < len(weights):
            raise RmtsymError("two layers have the same symbol, but each is trained on its own; rename one")
        return list(weights)
    layers = [parameters.finite_array(W, f"layer {j}").copy() for j, W in enumerate(weights, start=1)]
    for j, W in enumerate(layers, start=1):
        if W.ndim != 2 or not W.size:
            raise RmtsymError(
                f"layer {j} has the shape {W.shape}; pass a list of matrices, one for each layer"
            )
    return layers


def read_network(weights: Any, singular_values: Any) -> Network:
    values = _singular_values(singular_values)
    if isinstance(weights, Integral):
        depth = parameters.whole_number(weights, "the number of weight matrices", 2, MAX_DEPTH)
        d = sp.symbols(f"d_:{depth + 1}", positive=True, integer=True)
        return Network((*d[:-1], sp.Integer(len(values)) or d[-1]), values)
    layers = _layers(weights)
    for j, (below, above) in enumerate(pairwise(layers), start=1):
        if above.shape[1] != below.shape[0]:
            raise RmtsymError(
                f"layer {j} has the shape {below.shape} and layer {j + 1} has {above.shape}, which do not "
                "chain; give the first layer first, each with a row for each of its outputs"
            )
    widths = tuple(map(sp.S, (layers[0].shape[1], *(W.shape[0] for W in layers))))
    if values and (widths[-1] - len(values)).is_nonzero:
        raise RmtsymError(
            f"there are {widths[-1]} outputs and {len(values)} singular values; pass one for each"
        )
    if narrow := [d for d in widths if (d - (len(values) or widths[-1])).is_negative]:
        raise RmtsymError(
            f"the width {narrow[0]} is below the number of outputs, so the target cannot be fitted; widen it"
        )
    if isinstance(layers[0], sp.MatrixSymbol):
        return Network(widths, values, symbols=tuple(layers))
    if not values or sp.Tuple(*values).free_symbols:
        raise RmtsymError("weights in numbers need singular values in numbers; pass them, or pass a depth")
    return Network(widths, values, tuple(layers))
