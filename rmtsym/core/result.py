"""What all results share: they are safe in threads, and they pickle as they stand."""

import io
import pickle
from functools import cached_property
from types import FunctionType
from typing import Any, SupportsIndex

from rmtsym.reference.isolation import isolated

_PROTOCOL = 5


class _Cached(cached_property[Any]):
    """Without the lock that Python 3.11 takes for a whole class, which would deadlock with the turn."""

    @isolated
    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        if self.attrname not in vars(instance):
            vars(instance)[self.attrname] = self.func(instance)
        return vars(instance)[self.attrname]


class Result:
    """The methods and properties of a subclass run in a turn (see `reference.isolation`)."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name, member in list(vars(cls).items()):
            if isinstance(member, cached_property):
                setattr(cls, name, cached := _Cached(member.func))
                cached.__set_name__(cls, name)
            elif isinstance(member, property) and member.fget:
                setattr(cls, name, member.getter(isolated(member.fget)))
            elif isinstance(member, FunctionType):
                setattr(cls, name, isolated(member))

    def __getstate__(self) -> dict[str, Any]:
        """Caches are left out: they may hold compiled code, or symbols that belong to this process."""
        return {x: y for x, y in vars(self).items() if not isinstance(getattr(type(self), x, None), _Cached)}

    @isolated
    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        _Verbatim(buffer := io.BytesIO(), _PROTOCOL).dump(self)
        return _loaded, (buffer.getvalue(),)


class _Verbatim(pickle.Pickler):
    """SymPy evaluates an expression again when it unpickles it, which undoes the form that was chosen."""

    def reducer_override(self, x: Any) -> Any:
        import sympy as sp  # Some results have no use for it.

        if isinstance(x, Result):
            return object.__reduce_ex__(x, _PROTOCOL)
        if (
            isinstance(x, sp.Add | sp.Mul | sp.Pow | sp.Function | sp.Rel | sp.Min | sp.Max)
            and not x.is_Matrix
        ):
            return _unevaluated, (type(x), *x.args)
        return NotImplemented


def _unevaluated(head: Any, *args: Any) -> Any:
    return head(*args, evaluate=False)


@isolated
def _loaded(data: bytes) -> Any:
    return pickle.loads(data)
