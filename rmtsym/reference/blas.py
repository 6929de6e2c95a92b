"""Holding BLAS to one thread, safely from several of our own."""

import sys
import threading
from contextlib import ExitStack
from functools import lru_cache

from threadpoolctl import ThreadpoolController


@lru_cache(maxsize=1)
def _libraries(modules: int) -> ThreadpoolController:
    """Finding them takes a millisecond, and only an import can load another."""
    return ThreadpoolController()


class _Limit:
    """The limit is for the whole process, so the first to enter sets it and the last to leave restores it."""

    def __init__(self) -> None:
        self._lock, self._restore, self._inside = threading.Lock(), ExitStack(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._restore.enter_context(_libraries(len(sys.modules)).limit(limits=1, user_api="blas"))
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._restore.close()


ONE_BLAS_THREAD = _Limit()
