"""Keeping calls apart from the user's settings, and from each other.

mpmath has one precision for the whole process, and SymPy changes it for a moment even to decide a sign.
So no part of a call is safe beside another, and threads take turns for whole calls.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar

import numpy as np
from mpmath import mp

from rmtsym.reference.progress import Bar

P = ParamSpec("P")
T = TypeVar("T")

_DEFAULT_BITS = 53


class _Thread(threading.local):
    outside: int | None = None  # the user's precision, while this thread has the turn
    bar: Bar | None = None  # of its outermost call


_LOCK, _THREAD = threading.RLock(), _Thread()


def _take(bits: int) -> None:
    _LOCK.acquire()
    _THREAD.outside, mp.prec = mp.prec, bits


def _give() -> None:
    if _THREAD.outside is not None:  # Ctrl-C may have cut the wait short.
        mp.prec, _THREAD.outside = _THREAD.outside, None
        _LOCK.release()


@contextmanager
def turn() -> Iterator[Bar]:
    """Run alone, from the defaults of mpmath and NumPy. A nested turn changes nothing."""
    if _THREAD.outside is not None and _THREAD.bar is not None:
        yield _THREAD.bar
        return
    with np.errstate(all="warn", under="ignore"), closing(Bar()) as _THREAD.bar:
        try:
            _take(_DEFAULT_BITS)
            yield _THREAD.bar
        finally:
            _give()


@contextmanager
def waiting() -> Iterator[None]:
    """Give up the turn while workers run, since they may be threads that need it."""
    with turn() as bar:
        bits = mp.prec
        try:
            _give()
            yield
        finally:
            _take(bits)
            _THREAD.bar = bar


def users_precision() -> int:
    """In bits, as it was outside the call."""
    return _THREAD.outside or int(mp.prec)


def isolated(function: Callable[P, T]) -> Callable[P, T]:
    """The function, run in a turn."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        if _THREAD.outside is not None:
            return function(*args, **kwargs)
        with turn():
            return function(*args, **kwargs)

    return call
