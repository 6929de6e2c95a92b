"""What every learning model provides: its formulas, their values on the user's arrays, and experiments."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
import sympy as sp

from rmtsym.core import evaluate
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.notation import Written
from rmtsym.core.result import Result
from rmtsym.core.steps import Condition, strongest
from rmtsym.models.sheet import Solved
from rmtsym.models.traces import Arrays

Point = Mapping[sp.Symbol, float]
Columns = Mapping[sp.Symbol, Array]  # each as long as the sweep, or of length 1
Fixed = Mapping[sp.Symbol, sp.Expr]
Trial = Callable[[np.random.Generator], Mapping[str, float]]
T = TypeVar("T")

P, N, C, LAM = sp.symbols("p n c lam", positive=True)
SNR = Written("snr", "s", "s", nonnegative=True)
RIDGE = sp.Symbol("lam", nonnegative=True)  # a penalty that may be 0
WORK = 3e10  # operations that a check may spend at one size, at first, which is about a second
_CHUNK = 256  # points of a sweep at once
_REMEMBERED = 6


class Experiment(NamedTuple):
    """The same problem at one size: what predicts it there, and one run of the method on simulated data."""

    size: int
    model: "Model"
    point: Point
    trial: Trial
    work: float  # roughly, the operations in one trial


def doublings(work: float) -> Iterator[int]:
    """Factors for the size of a problem whose trial costs this much, while a few trials can be afforded."""
    return (k for k in (1, 2, 4) if k == 1 or work * k**3 < WORK)


def is_exact(f: Formula) -> bool:
    """Whether it needs no matrices, so that it evaluates to any precision by itself."""
    return not sp.Tuple(f.body, *(y for _, y in f.definitions), *(x.relation for x in f.conditions)).has(
        sp.MatrixExpr, Solved
    )


@dataclass(frozen=True, eq=False)
class Model(Result):
    headline: ClassVar[tuple[str, ...]]  # the entries that a check must decide
    examples: ClassVar[Mapping[str, Any]]  # by name, for the parameters that a check finds free
    size_name: ClassVar[str] = "n"
    promise: ClassVar[float] = np.inf  # the largest gap from training at the user's own size
    limits: ClassVar[Mapping[str, str]] = {}  # by a parameter's name, the entries that hold at its infinity

    def derive(self) -> dict[str, Formula]:
        raise NotImplementedError

    def experiments(self, point: Point, keys: Sequence[str]) -> Iterator[Experiment]:
        """The user's own size comes first. A trial may measure more entries than those in `keys`."""
        raise NotImplementedError

    def checked_by(self, key: str) -> tuple[str, ...]:
        """For an entry that training does not measure, the entries that rest on it."""
        name = self.formulas[key].name

        def uses(f: Formula) -> bool:
            return name in dict(f.definitions) or any(name in x.unknowns for x in f.unfolded.atoms(Solved))

        return tuple(other for other in self.headline if uses(self.formulas[other]))

    def needs(self, key: str) -> set[sp.Symbol]:
        """The parameters without which an entry has no value."""
        f = self.formulas[key]
        if is_exact(f) and not self.has_range(key):
            return set(f._needed)
        return {*f._needed, *self.structural, *(x for x in f.symbols if x.is_Matrix)}

    def example(self, name: str) -> Any:
        return self.examples.get(name, 0.5)

    def solve(self, structure: Point, columns: Columns) -> Arrays:
        """The matrices, the parameters and the unknowns."""
        return Arrays(columns)

    @property
    def plotted(self) -> tuple[str, ...]:
        """The main entries that share one scale."""
        return tuple(key for key in self.headline if key not in ("location", "best_error"))

    @property
    def structural(self) -> tuple[sp.Symbol, ...]:
        """The parameters whose every value needs its own matrices. A sweep of the others shares them."""
        return ()

    def bound(self, matrices: Mapping[sp.MatrixSymbol, Any]) -> tuple["Model", dict[sp.Symbol, sp.Expr]]:
        """The model with arrays for symbolic matrices, and the sizes that they settle."""
        return self, {}

    def specialised(self, fixed: Fixed) -> tuple["Model", Fixed]:
        """A model with shorter formulas at these values, and the values that are not built into it."""
        return self, fixed

    def example_matrices(self) -> dict[sp.MatrixSymbol, Array]:
        return {}

    def scale(self, key: str, predicted: float) -> float:
        """What a check measures an error against. For a share, that is the whole."""
        return 1.0 if "error" in key or key == "alignment" else max(abs(predicted), 1e-9)

    @cached_property
    def formulas(self) -> dict[str, Formula]:
        found, own = self.derive(), self.domain
        return (
            {key: replace(f, conditions=strongest([*own, *f.conditions])) for key, f in found.items()}
            if own
            else found
        )

    @property
    def domain(self) -> tuple[Condition, ...]:
        """What every entry needs of the parameters."""
        return ()

    @cached_property
    def _memory(self) -> dict[str, dict[Hashable, Any]]:
        return {}

    def remembered(self, kind: str, key: Hashable, compute: Callable[[], T]) -> T:
        """A recent result, so that the entries of a table share one decomposition and one solution."""
        known = self._memory.get(kind, {})
        found: T = known[key] if key in known else compute()
        self._memory[kind] = dict([*known.items(), (key, found)][-_REMEMBERED:])
        return found

    def decomposed(self, structure: Point) -> Any:
        """The costly work on the matrices, which every point of a sweep shares."""
        raise NotImplementedError

    def basis(self, structure: Point) -> Any:
        return self.remembered("basis", tuple(structure.items()), partial(self.decomposed, structure))

    def solution(self, structure: Point, columns: Columns) -> Arrays:
        identity = tuple((x, y.tobytes()) for x, y in sorted(columns.items(), key=lambda pair: pair[0].name))
        return self.remembered("solution", identity, lambda: self.solve(structure, columns))

    def evaluable(self, key: str) -> sp.Expr:
        """An entry in terms of what a solution holds."""
        whole = self.formulas[key].unfolded
        return whole.xreplace({x: x.symbol for x in whole.atoms(Solved)})

    def value(self, key: str, structure: Point, columns: Columns) -> Any:
        """An entry along a short sweep."""
        at = self.solution(structure, columns)
        for condition in self.formulas[key].conditions:
            if not np.all(holds := at.holds(condition.relation)):
                raise refusal(columns, int(np.argmin(holds)), condition.reason)
        return at(self.evaluable(key))

    def has_range(self, key: str) -> bool:
        """Whether `values` treats some values apart, as it refuses those that training would not bear out."""
        return False

    def values(self, key: str, columns: Columns) -> Array:
        """An entry along any sweep, which is its first axis."""
        if is_exact(f := self.formulas[key]):
            return np.broadcast_to(f(**{x.name: y for x, y in columns.items()}), length(columns))
        return self.swept(partial(self.value, key), columns)

    def swept(self, compute: Callable[[Point, Columns], Any], columns: Columns) -> Array:
        """In short stretches, each of which has one value for every structural parameter."""
        count = length(columns)
        table = np.reshape([np.broadcast_to(columns[x], count) for x in self.structural], (-1, count)).T
        levels, group = np.unique(table, axis=0, return_inverse=True) if self.structural else ([()], 0)
        order, parts = [], []
        for k, level in enumerate(levels):
            structure = dict(zip(self.structural, map(float, level), strict=True))
            own = np.flatnonzero(np.broadcast_to(np.ravel(group) == k, count))
            for rows in np.array_split(own, -(-len(own) // _CHUNK)):
                chunk = {x: y[rows] if len(y) > 1 else y for x, y in columns.items()}
                found = compute(structure, chunk | {x: np.array([y]) for x, y in structure.items()})
                parts.append(np.broadcast_to(found, (len(rows), *np.shape(found)[1:])))
                order.append(rows)
        return np.concatenate(parts)[np.argsort(np.concatenate(order))]

    def at(self, key: str, point: Point) -> float:
        return float(self.values(key, {x: np.array([y], dtype=float) for x, y in point.items()})[0])


def length(columns: Columns) -> int:
    return max(map(len, columns.values()), default=1)


def refusal(columns: Columns, row: int, reason: str) -> RmtsymError:
    place = evaluate.describe(tuple((x, y[row % len(y)]) for x, y in columns.items()))
    return RmtsymError(f"at {place}, {reason}" if place else reason)
