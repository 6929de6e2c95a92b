"""Binding the values that users pass to a formula's symbols, and holding them to its conditions."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.numeric import Numeric
from rmtsym.core.parsing import canonical_name, read_number
from rmtsym.core.steps import Condition

_KEYWORD_STAND_INS = ("lam", "lambda_")  # `lambda=` is not Python.


def ordered(symbols: Iterable[sp.Symbol]) -> tuple[sp.Symbol, ...]:
    """tau first, then by name."""
    return tuple(sorted(symbols, key=lambda x: (x.name != "tau", x.name)))


def whole_number(value: Any, name: str, lowest: int, highest: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        number = lowest - 1
    if isinstance(value, bool) or not lowest <= number <= highest:
        raise RmtsymError(f"{name} = {value!r} must be a whole number from {lowest:,} to {highest:,}")
    return number


def bind(
    symbols: Sequence[sp.Symbol], needed: Sequence[sp.Symbol], only: Sequence[Any], values: Mapping[str, Any]
) -> dict[sp.Symbol, Any]:
    """Match values to symbols by name."""
    by_name = {x.name: x for x in symbols}
    names = ", ".join(by_name) or "none"
    if only and not (len(only) == len(symbols) == 1):
        raise RmtsymError(f"give the values by name; the parameters are: {names}")
    bound = dict(zip(symbols, only, strict=False))
    for name, value in values.items():
        if name not in by_name:
            folded = {canonical_name(x.name): x for x in symbols}
            spellings = [canonical_name(name)]
            if spellings[0] in (*_KEYWORD_STAND_INS, "lambda") or name in _KEYWORD_STAND_INS:
                spellings += ["lambda", "lam"]
            if (x := next((folded[s] for s in spellings if s in folded), None)) is None:
                raise RmtsymError(f"there is no parameter called {name}; the parameters are: {names}")
        else:
            x = by_name[name]
        if x in bound:
            raise RmtsymError(f"{x.name} was given twice; give it once")
        bound[x] = value
    if missing := [x.name for x in needed if x not in bound]:
        raise RmtsymError(f"no value was given for {', '.join(missing)}; pass {missing[0]}=...")
    return {x: bound[x] for x in symbols if x in bound}


def declared(x: sp.Symbol, value: sp.Expr) -> list[Condition]:
    """What was assumed of a symbol, as conditions on what takes its place."""
    for holds, relation, word in (
        (x.is_positive, sp.Gt, "positive"),
        (x.is_negative, sp.Lt, "negative"),
        (x.is_nonnegative, sp.Ge, "zero or more"),
        (x.is_nonpositive, sp.Le, "zero or less"),
        (x.is_nonzero, sp.Ne, "other than zero"),
    ):
        if holds:
            if (found := relation(value, 0)) is sp.false:
                raise RmtsymError(f"{x.name} = {_shown(value)}, but {x.name} must be {word}")
            opposite = {sp.Ge: "negative", sp.Le: "positive", sp.Ne: "zero"}.get(relation, f"not {word}")
            return [] if found is sp.true else [Condition(found, f"{x.name} is {opposite}")]
    return []


def _shown(value: Any) -> str:
    return f"{float(value):.15g}" if value.is_Rational and value.q > 1000 else printing.text(value)


def as_exact(bound: Mapping[sp.Symbol, Any], known: Sequence[sp.Symbol] = ()) -> dict[sp.Symbol, sp.Expr]:
    """Exact values. A name that the formula already has means the formula's own symbol."""
    by_name = {x.name: x for x in known}
    exact = {x: read_number(value, x.name) for x, value in bound.items()}
    return {x: y.xreplace({z: by_name.get(z.name, z) for z in y.free_symbols}) for x, y in exact.items()}


def remaining_conditions(
    conditions: Sequence[Condition], values: Mapping[sp.Symbol, sp.Expr]
) -> tuple[Condition, ...]:
    """The conditions that exact values leave open. Raises if they break one."""
    remaining = [condition for x, y in values.items() for condition in declared(x, y)]
    for x, y in values.items():
        if x.is_integer and y.is_integer is False:
            raise RmtsymError(f"{x.name} = {_shown(y)}, but {x.name} must be a whole number")
    for condition in conditions:
        try:
            relation = decided(condition.enforced.xreplace(values))
        except TypeError:  # SymPy will not compare what is not real.
            relation = sp.false
        if relation is sp.false:
            raise _broken(condition, values)
        if relation is not sp.true:
            remaining.append(
                Condition(
                    condition.relation.xreplace(values),
                    condition.reason,
                    None if condition.tolerated is None else relation,
                )
            )
    return tuple(remaining)


def decided(relation: sp.Basic) -> sp.Basic:
    """True or false for an inequality between numbers, of which SymPy cannot judge the roots and means."""
    if not isinstance(relation, sp.Rel) or relation.free_symbols or not relation.has(Numeric):
        return relation
    from rmtsym.core import evaluate

    gap = evaluate.precisely(relation.lhs - relation.rhs, (), 2, 1e-20)
    return relation.func(int(gap > 0) - int(gap < 0), 0)


def _broken(condition: Condition, values: Mapping[sp.Symbol, sp.Expr]) -> RmtsymError:
    used = ", ".join(f"{x.name} = {_shown(y)}" for x, y in values.items() if condition.relation.has(x))
    place = f"at {used}, " * bool(used)
    return RmtsymError(f"{place}{condition.reason}; the result needs {printing.text(condition.relation)}")


def as_arrays(bound: Mapping[sp.Symbol, Any], conditions: Sequence[Condition]) -> dict[sp.Symbol, Any]:
    """Finite float64 arrays that broadcast and that meet the conditions."""
    import numpy as np

    from rmtsym.core import evaluate

    arrays = {x: as_array(value, x.name) for x, value in bound.items()}
    try:
        np.broadcast_shapes(*(y.shape for y in arrays.values()))
    except ValueError:
        shapes = ", ".join(f"{x.name} {y.shape}" for x, y in arrays.items())
        raise RmtsymError(f"the shapes do not broadcast: {shapes}; add axes, as in tau[:, None]") from None
    for x, y in arrays.items():
        lo, hi = (y.min(), y.max()) if y.size else (1, -1)
        if not (np.isfinite(lo) and np.isfinite(hi)):
            require_finite(y, x.name)
        if y.size and not (lo > 0 and x.is_nonnegative and not x.is_integer):
            suspects = [
                lo,
                hi,
                *(y[y % 1 != 0][:1] if x.is_integer else ()),
                *(y[y == 0][:1] if x.is_nonzero else ()),
            ]
            for value in suspects:
                remaining_conditions((), {x: sp.Rational(float(value))})
    for condition in conditions:
        holds = evaluate.on_arrays(
            sp.Piecewise((1, condition.enforced), (0, True), evaluate=False), arrays, {}
        )
        if not holds.all():
            first = np.unravel_index(holds.argmin(), holds.shape)
            values = {
                x: sp.Rational(float(np.broadcast_to(y, holds.shape)[first])) for x, y in arrays.items()
            }
            raise _broken(condition, values)
    return arrays


def require_finite(array: Any, name: str) -> Any:
    """The array itself, if every entry is finite."""
    import numpy as np

    if not (is_finite := np.isfinite(array)).all():
        index = np.unravel_index(is_finite.argmin(), array.shape)
        place = " in row {}, column {}".format(*index) if len(index) == 2 else ""
        place = place or f" at index {', '.join(map(str, index))}" * bool(index)
        raise RmtsymError(f"{name} holds {array[index]}{place}; every value must be finite")
    return array


def finite_array(value: Any, name: str) -> Any:
    return require_finite(as_array(value, name), name)


def as_array(value: Any, name: str) -> Any:
    """A float64 array from a number, a text such as "3/10", or any nesting of them."""
    import numpy as np

    try:
        array = np.asarray(value)
    except ValueError:
        raise RmtsymError(f"{name} has rows of different lengths; pass a number or an array") from None
    if array.dtype.kind in "biuf":
        return array.astype(float, copy=False)
    if array.dtype.kind == "c":
        raise RmtsymError(f"{name} is complex, but must be real; pass its real part if that is meant")
    numbers = [read_number(x, name) for x in array.ravel().tolist()]
    if unknown := [x for x in numbers if x.free_symbols]:
        raise RmtsymError(f"{name} = {printing.text(unknown[0])} is not a number; use subs to put in symbols")
    return np.array([float(x) for x in numbers]).reshape(array.shape)
