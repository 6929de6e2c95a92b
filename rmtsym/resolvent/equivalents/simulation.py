"""Simulating the user's own expression at growing sizes, beside its equivalent."""

from collections.abc import Callable, Mapping
from copy import copy
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from rmtsym.core.verification.report import Comparison, Status
from rmtsym.reference import ensembles
from rmtsym.reference.isolation import turn
from rmtsym.reference.runner import repeat
from rmtsym.resolvent.evaluation import coloured, evaluated, square_root
from rmtsym.resolvent.matrices import GaussianMatrix, SymmetricMatrix, WignerMatrix, random_matrices

SIZES = (32, 64, 128, 256)  # of the smallest growing dimension, roughly
_DRAWS = (300, 150, 80, 40)
_TOGETHER = 10  # draws in one trial
_NOISE = 1.2e-3  # relative; above it, up to five times as many are drawn
_VECTORS = 12  # tried with each draw, since one bilinear form fluctuates far more than a trace


class Draws:
    """The expression on fresh random matrices, given values for its other symbols."""

    def __init__(self, values: Mapping[Any, Any], rng: Any, entries: str = "gaussian") -> None:
        self.fixed, self.rng, self.entries = dict(values), rng, entries
        self._roots: dict[sp.MatrixExpr, Any] = {}

    def __call__(self, expr: sp.Basic) -> Any:
        return self._value(expr, {})

    def using(self, rng: np.random.Generator) -> "Draws":
        """On another stream, sharing what has been computed from the fixed matrices."""
        other = copy(self)
        other.rng = rng
        return other

    def _value(self, x: sp.Basic, drawn: dict[sp.Basic, Any]) -> Any:
        known = drawn if _is_random(x) else self.fixed
        if x not in known:
            if isinstance(x, sp.MatrixSymbol | sp.Identity | sp.ZeroMatrix):
                known[x] = self._matrix(x, tuple(round(self(size)) for size in x.shape))
            elif x.is_number and not x.has(sp.MatrixExpr):
                with turn():  # SymPy may change mpmath's precision.
                    known[x] = float(x)
            else:
                known[x] = evaluated(x, partial(self._value, drawn=drawn))
        return known[x]

    def _matrix(self, x: sp.MatrixExpr, shape: tuple[int, ...]) -> Any:
        if isinstance(x, WignerMatrix):
            return ensembles.wigner(self.rng, shape[0], self.entries) * shape[0] ** 0.5
        if isinstance(x, GaussianMatrix):
            return coloured(ensembles.entries(self.rng, shape, self.entries), x, self, self._root)
        return np.eye(shape[0], shape[1]) * isinstance(x, sp.Identity)

    def _root(self, C: sp.MatrixExpr) -> Any:
        if C not in self._roots:
            self._roots[C] = square_root(C, self)
        return self._roots[C]


@lru_cache(maxsize=1024)
def _is_random(x: sp.Basic) -> bool:
    return bool(random_matrices(x))


def example(symbol: sp.MatrixSymbol, shape: tuple[int, ...], rng: np.random.Generator, is_mean: bool) -> Any:
    """A matrix of norm about 1. They are related, so that mixed traces are not small, and do not commute."""
    k = np.arange(max(shape)) / max(shape)
    band = np.exp(-np.abs(np.subtract.outer(k, k)) * len(k) * rng.uniform(0.8, 2.5))
    band *= np.cos(np.subtract.outer(k, k) * len(k) * rng.uniform(0, 3))
    scale = np.sqrt(
        1 + rng.uniform(0.4, 0.8) * np.cos(np.arange(len(k)) * rng.choice([np.pi, np.pi / 2, 2 * np.pi / 3]))
    )
    matrix = scale[:, None] * band * scale
    if shape[1] == 1:
        common = np.random.default_rng(shape[0]).standard_normal((_VECTORS, *shape))
        matrix = (common + 0.5 * rng.standard_normal(common.shape)) / shape[0] ** 0.5
    elif not isinstance(symbol, SymmetricMatrix):
        matrix = (matrix + 0.4 * np.roll(matrix, 1, axis=1))[: shape[0], : shape[1]]
    return matrix * (shape[0] ** 0.5 if is_mean else 1)


def size_of(expr: sp.Basic, point: Mapping[Any, Any]) -> int:
    """The smallest dimension of a random matrix, among those that grow if any do."""
    sizes = [size for x in random_matrices(expr) for size in x.shape]
    return min(round(float(x.xreplace(point))) for x in [x for x in sizes if x.free_symbols] or sizes)


def _error(samples: Any) -> float:
    return float(samples.std(ddof=1) / len(samples) ** 0.5)


def _observed(
    draws: Draws, expr: sp.Basic, shape: tuple[int, ...], probe: Any, rng: np.random.Generator
) -> list[Any]:
    draw = draws.using(rng)
    return [np.sum(np.reshape(draw(expr).real, (-1, *shape)).mean(axis=0) * probe) for _ in range(_TOGETHER)]


class _Run(NamedTuple):
    """The equivalent and the simulated mean at one size. Their gap and its standard error are relative."""

    value: float
    found: float
    gap: float
    error: float


def _run(
    expr: sp.Basic, point: dict[Any, Any], equivalent: Callable[[dict[Any, Any]], Any], draws: int, seed: int
) -> _Run:
    count = max((len(x) for x in point.values() if np.ndim(x) == 3), default=1)
    each = ({s: x[k] if np.ndim(x) == 3 else x for s, x in point.items()} for k in range(count))
    limit = np.array([equivalent(x) for x in each]).mean(axis=0)
    # A matrix is compared through its inner product with the equivalent, plus a fixed one in case that is 0.
    probe = 1.0 if not limit.ndim else limit / (np.abs(limit).max() or 1) + 0.3 * np.eye(*limit.shape)
    trial = partial(_observed, Draws(point, None), expr, limit.shape, probe)
    value, samples = float(np.sum(limit * probe)), np.zeros(0)
    scale = abs(value) or float(np.size(probe)) ** 0.5
    while len(samples) < 2 or (len(samples) < 5 * draws and _error(samples) > _NOISE * scale):
        samples = np.append(samples, repeat(trial, draws // _TOGETHER, [seed, draws, len(samples)]))
    found = float(samples.mean())
    return _Run(value, found, (found - value) / scale, _error(samples) / scale + 1e-12)


def compare(
    name: str,
    expr: sp.Basic,
    points: list[dict[Any, Any]],
    equivalent: Callable[[dict[Any, Any]], Any],
    seed: int,
) -> list[Comparison]:
    """One row for each size. The gap must be noise, plus a bias that falls like 1/size."""
    runs = [_run(expr, point, equivalent, draws, seed) for point, draws in zip(points, _DRAWS, strict=False)]
    scalars, rows = {x.name: y for x, y in points[-1].items() if not np.ndim(y)}, []
    for k, (point, run) in enumerate(zip(points, runs, strict=True)):
        size, half, gap = size_of(expr, point), runs[k - 1], abs(run.gap)
        bias = abs(half.gap - run.gap) if k else np.inf if len(points) > 1 else 3 / size
        tolerance = float(4 * run.error + 1.5 * bias + 2 * half.error)
        # Twice the gap less the gap at half the size leaves out the bias, but for a part of order 1/size^2.
        unexplained = 4 * run.error + abs(2 * run.gap - half.gap)
        status: Status = "inconclusive"
        if gap > tolerance and k + 1 == len(points):
            status = "failed"
        elif gap <= tolerance < 0.01 + 1.5 * bias and unexplained < 0.01:
            status = "passed"
        method = f"simulation at size {size}"
        rows.append(Comparison(name, scalars, method, run.value, run.found, gap, tolerance, status))
    return rows
