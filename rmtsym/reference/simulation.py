"""Seeded Monte Carlo for Gaussian means."""

import math
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rmtsym.reference.runner import repeat

Array = NDArray[np.float64]

_REPLICATES = 32


def _uniform(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    return rng.random(shape)


@lru_cache(maxsize=32)
def normal_draws(size: int, dimension: int, seed: int) -> tuple[Array, Array]:
    """Draws of shape (dimension, replicates, size/replicates), with weights that make them standard normal.

    Each replicate puts one draw in each cell of a grid of equal probability under a logistic law. Its
    tails are heavier than a Gaussian's, so fast-growing functions keep a finite variance.
    """
    cells = round((size / _REPLICATES) ** (1 / dimension))
    grid = np.indices((cells,) * dimension).reshape(dimension, 1, -1)
    offsets = repeat(partial(_uniform, (dimension, grid.shape[-1])), _REPLICATES, [seed, size])
    u = (grid + np.stack(offsets, axis=1)) / cells
    xi = np.log(u / (1 - u))
    return xi, np.prod(np.exp(-xi * xi / 2) / (math.sqrt(2 * math.pi) * u * (1 - u)), axis=0)


def hermite(degree: int, x: Array) -> Any:
    """The orthonormal Hermite polynomial."""
    previous: Any = 0.0
    current: Any = 1.0
    for k in range(degree):
        previous, current = current, (x * current - math.sqrt(k) * previous) / math.sqrt(k + 1)
    return current


def mean_and_error(terms: Array) -> tuple[float, float]:
    """The mean over replicates (rows) and its standard error, which is inf if the draws show nothing."""
    largest = np.abs(terms).max()
    if not 0 < largest < 0.05 * np.abs(terms).sum():
        return 0.0, math.inf
    means = terms.mean(axis=1)
    # The spread cannot show an event rarer than one draw, so allow for one. Where a cell holds a jump, all
    # its draws may miss the smaller side even though several were due.
    unseen = max(largest, 2.5 * np.abs(np.diff(terms)).max())
    error = math.hypot(means.std(ddof=1) / math.sqrt(len(means)), unseen / terms.size)
    return float(means.mean()), error
