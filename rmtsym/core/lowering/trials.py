"""Stand-alone code run against its formula: along one parameter, and at points where all of them vary."""

import random
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property, partial
from itertools import groupby, islice
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from rmtsym.core import evaluate
from rmtsym.core.errors import RmtsymError
from rmtsym.core.numeric import Numeric, Values

Point = dict[sp.Symbol, float]

_RELATIVE, _ABSOLUTE = 1e-8, 1e-14  # errors that are allowed at scattered points
_VAST = 1e150  # A value beyond this has a square that overflows, and is not tried.


class Finding(NamedTuple):
    sentence: str  # for the docstring
    warning: str = ""  # if the code lost accuracy somewhere,
    unless: str = ""  # and the test that it is safe, if there is one


class Trials:
    def __init__(self, f: Any, names: Mapping[sp.Basic, str], base: Values | None) -> None:
        self.f, self.names, self.is_slow = f, names, f.unfolded.has(Numeric)
        self.base = None if base is None else {x: float(y) for x, y in base}
        self._value = cache(partial(_value, f))  # Each version of the code is tried at the same points.

    def _right(self, point: Point) -> float | None:
        return self._value(**{x.name: y for x, y in point.items()})

    def _words(self, point: Point) -> str:
        return ", ".join(f"{self.names[x]} = {y:g}" for x, y in point.items())

    def along_one(self, module: str, is_guarded: bool) -> Finding:
        """The longest stretch of one parameter that passes."""
        if (base := self.base) is None:
            return Finding("Not checked: no values were found that meet the conditions.")
        tolerance = _RELATIVE if is_guarded else evaluate.tolerance(self.f.unfolded)
        function = _loaded(module, self.names, [])
        swept = next((x for x in base if x.is_nonnegative), next(iter(base), None))

        def passes(value: float) -> bool | None:
            point = {x: value if x == swept else y for x, y in base.items()}
            if (right := self._right(point)) is None:
                return None
            found = function(point)
            return found == right or abs(found - right) <= tolerance / 2 * abs(right) + 1e-307

        claim = f"Checked against high precision to a relative error of {tolerance:g}"
        failure = Finding(
            f"This reached a relative error of {tolerance:g} at no point that was tried.",
            "this loses accuracy everywhere it was tried",
        )
        if swept is None:
            return Finding(f"{claim}.") if passes(0) else failure
        grid = [float(f"{x:.2g}") for x in np.logspace(-8, 8, 17 if self.is_slow else 129)]
        grid = grid if swept.is_nonnegative else [*(-x for x in reversed(grid)), *grid]
        results = [(x, passes(x)) for x in grid]
        runs = ([x for x, _ in run] for ok, run in groupby(results, lambda r: r[1]) if ok)
        if not (best := max(runs, key=len, default=[])):
            return failure
        name, others = self.names[swept], self._words({x: y for x, y in base.items() if x != swept})
        stretch = f"{best[0]:g} <= {name} <= {best[-1]:g}"
        sentence = f"{claim}, at {len(best)} points of {stretch}{' with ' * bool(others)}{others}."
        if all(ok is not False for _, ok in results):
            return Finding(sentence)
        limits = f"({name} >= {best[0]:g}) & ({name} <= {best[-1]:g})"
        return Finding(sentence, f"this loses accuracy unless {limits}", limits)

    def _candidates(self) -> Iterator[Point]:
        """Equal values and zeros, which make a kernel's diagonal and its empty rows, and then random ones."""
        symbols, rng = self.f.symbols, random.Random(0)
        yield from ({x: -size if x.is_nonpositive else size for x in symbols} for size in (2.0, 3.0))
        for kept in symbols:
            yield {x: 1.0 if x == kept or x.is_positive else 0.0 for x in symbols}
        for _ in range(400):
            yield {x: _drawn(x, rng) for x in symbols}

    @cached_property
    def _scattered(self) -> list[tuple[Point, float]]:
        if len(self.f.symbols) < 2:
            return []
        tried = ((x, self._right(x)) for x in islice(self._candidates(), 24 if self.is_slow else None))
        kept = ((x, y) for x, y in tried if y is not None and abs(y) < _VAST)
        return list(islice(kept, 12 if self.is_slow else 100))

    def scattered(self, module: str) -> Finding:
        """A point at which the code warns is not held against it."""
        if not self._scattered:
            return Finding("")
        warned, said = list[str](), 0
        function = _loaded(module, self.names, warned)
        for point, right in self._scattered:
            warned.clear()
            found = function(point)
            said += len(warned)
            if not (warned or found == right or abs(found - right) <= _RELATIVE * abs(right) + _ABSOLUTE):
                words = f"loses accuracy at some values, such as {self._words(point)}"
                return Finding(f"It {words}.", f"this {words}")
        return Finding(
            f"At {len(self._scattered)} points where all parameters vary, it is within {_RELATIVE:g} "
            f"(relative) or {_ABSOLUTE:g}{', or says so' * bool(said)}."
        )


def _value(f: Any, /, **point: float) -> float | None:
    try:
        return float(f(**point))
    except RmtsymError:
        return None


def _drawn(x: sp.Symbol, rng: random.Random) -> float:
    """Up to 200 for a variance, and so up to 20 for a place or a slope."""
    size = rng.randint(1, 9) if x.is_integer else 10 ** rng.uniform(-2, 2.3 if x.is_nonnegative else 1.3)
    is_negative = x.is_nonpositive or (not x.is_nonnegative and rng.random() < 0.3)
    return float(f"{-size if is_negative else size:.2g}")


def _loaded(module: str, names: Mapping[sp.Basic, str], warned: list[str]) -> Callable[[Point], float]:
    """The module's function, with its warnings collected. Python's own filters are shared by all threads."""
    namespace: dict[str, Any] = {}
    exec(module, namespace)
    function = list(namespace.values())[-1]
    namespace["warnings"] = SimpleNamespace(warn=lambda text, **_: warned.append(text))

    def call(point: Point) -> float:
        try:
            return float(function(**{names[x]: y for x, y in point.items()}))
        except ValueError:  # on the edge of the domain, where a call takes a limit, or for want of a root
            warned.append("refused")
            return np.nan

    return call
