"""The one runner of Monte Carlo trials."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")


def repeat(trial: Callable[[np.random.Generator], T], count: int, seed: int | Sequence[int]) -> list[T]:
    """The results of independent trials, in order. Each has its own stream, whatever worker runs it."""
    from joblib import Parallel, delayed

    streams = np.random.SeedSequence(seed).spawn(count)
    return list(Parallel()(delayed(trial)(np.random.default_rng(stream)) for stream in streams))
