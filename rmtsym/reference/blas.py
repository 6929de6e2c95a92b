"""Holding BLAS to one thread, safely from several of our own."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

_OWNER = threading.Lock()


@lru_cache(maxsize=1)
def _libraries(modules: int) -> ThreadpoolController:
    """Finding them takes a millisecond, and only an import can load another."""
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is for the whole process, so only the first to enter sets it.

    That same thread restores it, since threadpoolctl may ignore any other.
    """
    if not _OWNER.acquire(blocking=False):
        yield
        return
    try:
        with _libraries(len(sys.modules)).limit(limits=1, user_api="blas"):
            yield
    finally:
        _OWNER.release()
