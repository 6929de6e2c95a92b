"""Checks by simulation, of limits and of bounds, and the Formulas that carry them."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
import sympy as sp

from rmtsym.core import evaluate
from rmtsym.core.numeric import Values
from rmtsym.core.verification.compare import Check, Reference
from rmtsym.reference.simulation import Array

N, P = (sp.Symbol(name, positive=True, integer=True) for name in "np")
THRESHOLD = sp.Symbol("t", positive=True)
# The variable of a function inside a check. No user can type its name, so no substitution captures it.
VARIABLE = sp.Symbol("_t", real=True)

_TAILS = (0.3, 0.1, 0.03, 0.01, 0.003, 0.001)


@dataclass(frozen=True)
class Simulation:
    """Runs experiment(*inputs, seed=...) with the point's values put into the user's inputs."""

    experiment: Callable[..., Any]
    inputs: tuple[sp.Expr, ...]
    beside: Check | None = None  # a second source of values

    def substituted(self, values: Mapping[sp.Symbol, sp.Expr]) -> Self:
        inputs = tuple(x.xreplace(values) for x in self.inputs)
        return replace(self, inputs=inputs, beside=self.beside and self.beside.substituted(values))

    def at(self, point: Values) -> tuple[sp.Expr, ...]:
        return tuple(x.xreplace(dict(point)) for x in self.inputs)

    def precise(self, point: Values) -> Reference | None:
        return self.beside.precise(point) if self.beside else None

    def sampled(self, point: Values, seed: int) -> Iterator[Reference]:
        yield from self.experiment(*self.at(point), seed=seed)

    def times(self, factor: sp.Expr) -> "Simulation":
        """The check of this quantity times a known factor."""
        return Simulation(partial(_multiplied, self.experiment), (factor, *self.inputs))


def _multiplied(
    experiment: Callable[..., Any], factor: sp.Expr, *inputs: sp.Expr, seed: int
) -> Iterator[Reference]:
    k = float(factor)
    for x in experiment(*inputs, seed=seed):
        yield Reference(x.method, k * x.value, abs(k) * x.uncertainty, abs(k) * x.scale)


@lru_cache(maxsize=8)
def cached_sample(sampler: Callable[..., Array], inputs: tuple[sp.Expr, ...], seed: int) -> Array:
    return sampler(*inputs, seed=seed)


@dataclass(frozen=True)
class Tail(Simulation):
    """The check of a bound on P(Y >= t). The first input is t; from the others, the experiment draws Y."""

    constants: Values = ()  # trial values for unspecified constants

    def sampled(self, point: Values, seed: int) -> Iterator[Reference]:
        t, *others = self.at(point)
        sample = cached_sample(self.experiment, tuple(others), seed)
        for draws in (len(sample) // 8, len(sample)):
            count = int(np.sum(sample[:draws] >= float(t)))
            uncertainty = 5 * math.sqrt(count + 1) / draws
            yield Reference(f"simulation, {draws:,} draws", count / draws, uncertainty, is_bounded=True)

    def points(self, chosen: Sequence[Values], bound: sp.Expr, seed: int) -> list[Values]:
        """Thresholds across the simulated tail, and on to where the bound says something."""
        points = []
        for point in chosen[:2]:
            values = {x: dict(self.constants).get(x, y) for x, y in point}
            if self.inputs[0] != THRESHOLD:
                points.append(tuple(values.items()))
                continue
            sample = cached_sample(self.experiment, self.at(tuple(values.items()))[1:], seed)
            levels = [1 - q for q in _TAILS if q * len(sample) > 30]
            grid = [t for t in np.quantile(sample, levels) if t > 0] or [float(np.std(sample))]
            far = (grid[-1] * 1.1**k for k in range(200))
            grid.append(next((t for t in far if evaluate.attempt(bound, _put(values, t), 15).value < 0.2), 0))
            points += [_put(values, t) for t in grid if t]
        return list(dict.fromkeys(points))


def _put(values: Mapping[sp.Symbol, sp.Expr], t: float) -> Values:
    return tuple({**values, THRESHOLD: sp.Rational(f"{t:.4g}")}.items())


def average(method: str, replicates: Array, scale: float = 0, rounding: float = 0) -> Reference:
    """The mean of independent replicates, within six standard errors: they are few."""
    if not np.all(np.isfinite(replicates)):
        return Reference(method, 0, math.inf)
    error = 6 * float(np.std(replicates, ddof=1)) / math.sqrt(len(replicates))
    mean = float(np.mean(replicates))
    return Reference(method, mean, error + rounding + 1e-12 * (abs(mean) + scale), scale)


def limit(references: Iterable[Reference]) -> Iterator[Reference]:
    """Values at growing sizes as evidence for their limit. The change between sizes measures the bias."""
    for small, large in pairwise(references):
        change = abs(large.value - small.value)
        has_settled = (
            change < abs(large.value) / 5 or abs(large.value) <= abs(small.value) + large.uncertainty
        )
        yield large._replace(uncertainty=large.uncertainty + 3 * change if has_settled else math.inf)
