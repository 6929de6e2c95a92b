"""Keeping calls apart from the user's settings, and from each other.

Threads take turns for whole calls, since the caches of SymPy, mpmath and rmtsym have no locks.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar

import numpy as np

from rmtsym.reference.own_precision import own_precision
from rmtsym.reference.progress import Bar

P = ParamSpec("P")
T = TypeVar("T")


class _Thread(threading.local):
    has_turn = False
    bar: Bar | None = None  # of its outermost call


_LOCK, _THREAD = threading.RLock(), _Thread()


def _take() -> None:
    _LOCK.acquire()
    _THREAD.has_turn = True


def _give() -> None:
    if _THREAD.has_turn:  # Ctrl-C may have cut the wait short.
        _THREAD.has_turn = False
        _LOCK.release()


@contextmanager
def turn() -> Iterator[Bar]:
    """Run alone, from the defaults of mpmath and NumPy. A nested turn changes nothing."""
    if _THREAD.has_turn and _THREAD.bar is not None:
        yield _THREAD.bar
        return
    with own_precision(), np.errstate(all="warn", under="ignore"), closing(Bar()) as _THREAD.bar:
        try:
            _take()
            yield _THREAD.bar
        finally:
            _give()


@contextmanager
def waiting() -> Iterator[None]:
    """Give up the turn while workers run, since they may be threads that need it."""
    with turn() as bar:
        try:
            _give()
            yield
        finally:
            _take()
            _THREAD.bar = bar


def isolated(function: Callable[P, T]) -> Callable[P, T]:
    """The function, run in a turn."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        if _THREAD.has_turn:
            return function(*args, **kwargs)
        with turn():
            return function(*args, **kwargs)

    return call
