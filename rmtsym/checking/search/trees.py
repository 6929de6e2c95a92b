"""A formula in float64 at a few points, evaluated again cheaply when one of its parts is changed."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from types import MappingProxyType
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import evaluate
from rmtsym.core.lowering.arithmetic import Raw
from rmtsym.core.lowering.functions import FUNCTIONS
from rmtsym.core.numeric import Numeric

Path = tuple[int, ...]
_FOLDED = MappingProxyType(
    {
        sp.Add: np.add,
        sp.Mul: np.multiply,
        sp.Pow: np.power,
        sp.Max: np.maximum,
        sp.Min: np.minimum,
        sp.And: np.logical_and,
        sp.Or: np.logical_or,
        sp.Eq: np.equal,
        sp.Ne: np.not_equal,
        sp.Lt: np.less,
        sp.Le: np.less_equal,
        sp.Gt: np.greater,
        sp.Ge: np.greater_equal,
    }
)


def _parts(x: sp.Basic) -> tuple[sp.Basic, ...]:
    """Those of a node that this module can compute. Any other node is a leaf."""
    is_known = (
        x.func in _FOLDED
        or isinstance(x, sp.Piecewise | sp.Tuple | sp.Heaviside)
        or x.func.__name__ in FUNCTIONS
    )
    return tuple(x.args) if is_known and not isinstance(x, Numeric) else ()


def _combined(head: Any, args: Sequence[Any]) -> Any:
    if head in _FOLDED:
        return reduce(_FOLDED[head], args)
    if head is sp.Piecewise:
        return reduce(lambda rest, case: np.where(case[1], case[0], rest), reversed(args), np.array(np.nan))
    if head is sp.Heaviside:
        return np.heaviside(*args)
    return args if issubclass(head, sp.Tuple) else Raw().call(head.__name__, *args)


class Tree:
    def __init__(self, expr: sp.Expr, columns: Mapping[sp.Basic, Any]) -> None:
        """`columns` has an array for each symbol, with an entry for each point."""
        self.expr, self.columns, self._values = expr, columns, dict(columns)

    def value(self, x: sp.Basic) -> Any:
        if x not in self._values:
            if parts := _parts(x):
                self._values[x] = _combined(x.func, [self.value(y) for y in parts])
            elif x.is_Rational or x.is_Boolean:
                self._values[x] = np.array(bool(x) if x.is_Boolean else float(x))
            else:
                self._values[x] = evaluate.on_arrays(x, self.columns, {})
        return self._values[x]

    def places(self, x: sp.Basic | None = None, path: Path = ()) -> Iterator[tuple[Path, sp.Basic]]:
        """Each part that is a number, with the way to it."""
        x = self.expr if x is None else x
        if isinstance(x, sp.Expr):
            yield path, x
        for k, part in enumerate(_parts(x)):
            yield from self.places(part, (*path, k))

    def at(self, path: Path) -> sp.Basic:
        return reduce(lambda x, k: x.args[k], path, self.expr)

    def changed(self, path: Path, values: Any) -> Any:
        """The whole, with other values for one part. Leading axes may hold many such changes."""
        while path:
            parent, k = self.at(path[:-1]), path[-1]
            values = _combined(
                parent.func, [values if j == k else self.value(x) for j, x in enumerate(parent.args)]
            )
            path = path[:-1]
        return values

    def edited(self, path: Path, new: sp.Basic) -> sp.Basic:
        while path:
            parent, k = self.at(path[:-1]), path[-1]
            new, path = parent.func(*parent.args[:k], new, *parent.args[k + 1 :]), path[:-1]
        return new
