"""A precision for one thread alone.

mpmath keeps one precision for the whole process, and SymPy changes it for a moment even to print a sum.
A user's thread that did so would cut the digits of a call in progress, with no sign of it. A context of our
own would not help, since SymPy evaluates in the shared one.

So this module puts properties in the places where mpmath 1.3 keeps the precision. They lead to the shared
values as before, except in a thread that is inside `own_precision`.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

from mpmath import MPContext, mp

_SHARED = vars(mp)
_DEFAULTS = {"_prec": 53, "_dps": 15, "trap_complex": False}


class _Thread(threading.local):
    settings: dict[str, Any] = _SHARED
    real: list[Any] = mp.mpf._ctxdata  # what arithmetic reads: a type, its maker, and [precision, rounding]
    complex: list[Any] = mp.mpc._ctxdata


_THREAD = _Thread()


def _setting(name: str) -> property:
    return property(lambda _: _THREAD.settings[name], lambda _, x: _THREAD.settings.__setitem__(name, x))


class _Context(MPContext):  # type: ignore[misc]
    _prec, _dps = _setting("_prec"), _setting("_dps")
    _prec_rounding, trap_complex = _setting("_prec_rounding"), _setting("trap_complex")

    def __new__(cls) -> Any:
        """A clone is an ordinary context."""
        return MPContext()


mp.__class__ = _Context
for kind, field in [(mp.mpf, "real"), (mp.constant, "real"), (mp.mpc, "complex")]:
    kind._thread = _THREAD
    kind._ctxdata = property(attrgetter(f"_thread.{field}"))  # Every operation reads it, so it is no lambda.


@contextmanager
def own_precision() -> Iterator[None]:
    """Start from mpmath's defaults. No other thread sees a change made inside, or can make one."""
    before, rounding = (_THREAD.settings, _THREAD.real, _THREAD.complex), [_DEFAULTS["_prec"], "n"]
    try:
        _THREAD.settings = _DEFAULTS | {"_prec_rounding": rounding}
        _THREAD.real, _THREAD.complex = [*_THREAD.real[:2], rounding], [*_THREAD.complex[:2], rounding]
        yield
    finally:
        _THREAD.settings, _THREAD.real, _THREAD.complex = before


def users_precision() -> int:
    """In bits, as it is outside any call."""
    return int(_SHARED["_prec"])
