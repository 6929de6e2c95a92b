"""The one runner of Monte Carlo trials. `joblib.parallel_config` says where they run."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

import numpy as np

from rmtsym.reference.blas import one_blas_thread
from rmtsym.reference.isolation import turn, waiting

T = TypeVar("T")
Trial = Callable[[np.random.Generator], T]

_IN_TRIAL = ContextVar("in_trial", default=False)


def repeat(trial: Trial[T], count: int, seed: int | Sequence[int]) -> list[T]:
    """The results of independent runs of one trial.

    >>> def coin(rng): return int(rng.integers(2))
    >>> repeat(coin, 3, seed=1) == repeat(coin, 50, seed=1)[:3]
    True
    """
    return run([trial] * count, seed)


def run(trials: Sequence[Trial[T]], seed: int | Sequence[int]) -> list[T]:
    """The result of each trial, in order. Each has its own stream, whatever worker runs it.

    Trials must pickle. They run under the caller's `np.errstate`, and on one BLAS thread so that they round
    alike everywhere. A seed is padded with zeros: [7] and [7, 0] are the same seed.
    """
    with turn() as bar, one_blas_thread():
        is_outermost, results = not _IN_TRIAL.get(), []
        streams = np.random.SeedSequence(seed).spawn(len(trials))
        tasks = [partial(_one, *pair, np.geterr()) for pair in zip(trials, streams, strict=True)]
        if is_outermost:
            bar.expect(len(tasks))
        with _started(tasks) as outcomes:
            for result in outcomes:
                results.append(result)
                if is_outermost:
                    bar.advance()
        return results


def _one(trial: Trial[T], stream: np.random.SeedSequence, errors: Any) -> T:
    token = _IN_TRIAL.set(True)
    try:
        with one_blas_thread(), np.errstate(**errors):
            return trial(np.random.default_rng(stream))
    finally:
        _IN_TRIAL.reset(token)


@contextmanager
def _started(tasks: Sequence[Callable[[], T]]) -> Iterator[Iterator[T]]:
    # No one can have asked for workers without importing joblib, which takes longer than many a check.
    if "joblib" in sys.modules:
        from joblib import Parallel, delayed, effective_n_jobs

        if effective_n_jobs(None) > 1:
            with waiting():
                outcomes = Parallel(return_as="generator")(delayed(_sent)(x, os.getpid()) for x in tasks)
                try:
                    yield outcomes
                except BaseException as stop:
                    outcomes.throw(stop)  # This stops the workers. Closing would too, but with a warning.
            return
    yield (task() for task in tasks)


def _sent(task: Callable[[], T], sender: int) -> T:
    """A worker process leaves Ctrl-C to the sender, or it would print a traceback between two tasks."""
    if os.getpid() != sender and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    return task()
