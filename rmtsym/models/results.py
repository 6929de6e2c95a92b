"""What a model returns: a Table of Formulas that know the user's arrays, and that are checked by training."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import display, evaluate, parameters, printing, subterms
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Digits, Formula
from rmtsym.core.parsing import read_number
from rmtsym.core.scope import View, scoped
from rmtsym.core.special import plain
from rmtsym.core.steps import Condition
from rmtsym.core.table import Table
from rmtsym.models import training
from rmtsym.models.model import Columns, Model, is_exact
from rmtsym.models.sheet import Solved

FLOAT_DIGITS = 9  # of a result that rests on float64 matrices
_INFINITY = frozenset(("inf", "oo", "∞"))
_READABLE = 25  # operations in a condition that is printed


@contextmanager
def _naming_limits(model: Model, values: Mapping[Any, Any]) -> Iterator[None]:
    """Where an infinite value is refused, say which entries are the limits."""
    try:
        yield
    except RmtsymError:
        for x, y in values.items():
            if str(x) in model.limits and _INFINITY & set(map(str, np.array(y, dtype=object).flat)):
                raise RmtsymError(f"{x} must be finite; as {x} → ∞, see {model.limits[str(x)]}") from None
        raise


@dataclass(frozen=True, eq=False)
class Setting:
    """A model, with numbers or expressions for some of its parameters."""

    model: Model
    fixed: Mapping[sp.Symbol, sp.Expr]

    @cached_property
    def general(self) -> tuple[sp.Symbol, ...]:
        return next(iter(self.model.formulas.values())).symbols

    @cached_property
    def symbols(self) -> tuple[sp.Symbol, ...]:
        return parameters.ordered(self.behind(self.general))

    def behind(self, symbols: Any) -> set[sp.Symbol]:
        """The free symbols on which some of the model's parameters depend."""
        return {y for x in symbols for y in self.fixed.get(x, x).free_symbols}

    def put(self, values: Mapping[Any, Any]) -> "Setting":
        matrices = {x: y for x, y in values.items() if x.is_Matrix}
        model, sizes = self.model.bound(matrices) if matrices else (self.model, {})
        known = [x for x in self.symbols if not x.is_Matrix]
        with _naming_limits(model, values):
            exact = parameters.as_exact({x: y for x, y in values.items() if not x.is_Matrix}, known)
        if wrong := [x for x in sizes if {**self.fixed, **exact}.get(x, sizes[x]) != sizes[x]]:
            raise RmtsymError(f"the matrices have {wrong[0]} = {sizes[wrong[0]]}; leave {wrong[0]} out")
        exact |= sizes
        fixed = {x: y.xreplace(exact) for x, y in self.fixed.items()}
        fixed |= {x: y for x, y in exact.items() if x in self.general and x not in fixed and x != y}
        parameters.remaining_conditions((), fixed)
        return Setting(*model.specialised(fixed))

    def columns(self, values: Mapping[sp.Symbol, Any]) -> tuple[Columns, tuple[int, ...]]:
        """Flat arrays for the model's own parameters, as far as they are known, and their common shape."""
        with _naming_limits(self.model, values):
            given = parameters.as_arrays(values, ())
        shape = np.broadcast_shapes(*(y.shape for y in given.values()))
        found = {}
        for x in self.general:
            if (y := self.fixed.get(x, x)).free_symbols <= given.keys():
                own = {z: given[z] for z in y.free_symbols}
                if y in given:
                    found[x] = given[y]
                else:
                    found[x] = evaluate.on_arrays(y, own, {}) if own else float(y)
        arrays = parameters.as_arrays(found, ())
        return {
            x: (y if y.size == 1 else np.broadcast_to(y, shape)).ravel() for x, y in arrays.items()
        }, shape

    def verify(self, keys: tuple[str, ...], seed: int, values: Mapping[str, Any]) -> training.Training:
        seed = parameters.whole_number(seed, "seed", 0, 2**63)
        given = parameters.bind(self.symbols, (), (), values)
        matrices = self.model.example_matrices() | {x: y for x, y in given.items() if x.is_Matrix}
        setting = self.put(matrices)
        names = {self.fixed.get(x, x): x.name for x in self.general}
        free = {x: given.get(x, self.model.example(names.get(x, ""))) for x in setting.symbols}
        needed = setting.behind(set().union(*map(setting.model.needs, keys)))
        free = {x: y if x in needed or x in given else np.ravel(y)[0] for x, y in free.items()}
        columns, shape = setting.columns(free)
        shown = {
            x.name: np.broadcast_to(parameters.as_array(y, x.name), shape).ravel() for x, y in free.items()
        }
        return training.verify(setting.model, columns, shown, keys, seed, Predictions.of(setting))


class Prediction(Formula):
    """It prints in general, with the values that were given and its own value below."""

    setting: Setting
    key: str
    reliable_digits = FLOAT_DIGITS

    def __init__(self, setting: Setting, key: str) -> None:
        general = setting.model.formulas[key]
        shared = ("body", "name", "definitions", "explain", "given", "relation", "check")
        vars(self).update({name: getattr(general, name) for name in shared}, setting=setting, key=key)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.setting, self.key)

    @property
    def general(self) -> Formula:
        return self.setting.model.formulas[self.key]

    @cached_property
    def exact(self) -> Formula | None:
        """The same as a plain Formula, unless it needs matrices."""
        return self.general.substituted(self.setting.fixed) if is_exact(self.general) else None

    @property
    def symbols(self) -> tuple[sp.Symbol, ...]:
        return self.setting.symbols

    @cached_property
    def _needed(self) -> tuple[sp.Symbol, ...]:
        return parameters.ordered(self.setting.behind(self.setting.model.needs(self.key)))

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """Those that are left for the reader to meet. All are enforced when a value is asked for."""
        return tuple(x for x in self._open if sp.count_ops(x.relation) <= _READABLE)

    @cached_property
    def _open(self) -> tuple[Condition, ...]:
        scalar = (x for x in self.general.conditions if not x.relation.has(sp.MatrixExpr, Solved))
        return tuple(x for x in scalar if self.setting.behind(x.relation.free_symbols))

    @cached_property
    def unfolded(self) -> sp.Expr:
        return self._written(self.body) if self.exact is None else self.exact.unfolded

    def _written(self, x: sp.Expr) -> sp.Expr:
        return subterms.unfolded(x, (*self.setting.fixed.items(), *self.definitions))

    @property
    def unknowns(self) -> tuple[sp.Symbol, ...]:
        solved = (x for node in self.unfolded.atoms(Solved) for x in node.unknowns)
        return tuple(dict.fromkeys([*solved, *super().unknowns]))

    @property
    def equations(self) -> tuple[sp.Eq, ...]:
        pairs = dict.fromkeys(pair for node in self.unfolded.atoms(Solved) for pair in node.equations)

        def written(x: sp.Expr) -> sp.Expr:
            x = self._written(x)
            return plain(x.xreplace({y: y.symbol for y in x.atoms(Solved)}))

        return (*(sp.Eq(*map(written, pair), evaluate=False) for pair in pairs), *super().equations)

    @property
    def remarks(self) -> tuple[str, ...]:
        return (*self.general.remarks, *_in_words([self]), *_numbers([self]))

    def __call__(self, /, *only: Any, **values: Any) -> Any:
        """Scalars broadcast. A matrix that was given as a symbol takes an array."""
        positional = self._needed if only and len(self._needed) == 1 else self.symbols
        given = parameters.bind(positional, (), only, {}) | parameters.bind(self.symbols, (), (), values)
        if matrices := {x: y for x, y in given.items() if x.is_Matrix}:
            new = self.substituted(matrices)
            agreed = {x: y for x, y in given.items() if x not in new.symbols}
            return self.substituted(agreed)(**{x.name: y for x, y in given.items() if x not in agreed})
        parameters.bind(self.symbols, self._needed, (), {x.name: y for x, y in given.items()})
        if self.exact is not None and not self.setting.model.has_range(self.key):
            return self.exact(**{x.name: y for x, y in given.items()})
        columns, shape = self.setting.columns(given)
        if 0 in shape:
            return np.empty(shape)
        found = self.setting.model.values(self.key, columns)
        own = found.shape[1:-1] if self.body.is_Matrix and self.body.cols == 1 else found.shape[1:]
        found = np.broadcast_to(found, (int(np.prod(shape)), *found.shape[1:]))
        return found.reshape((*shape, *own)).copy()[()]

    def evalf(self, digits: int | None = None, /, **values: Any) -> Any:
        """Any number of digits if no array is involved, and otherwise up to 9."""
        if self.exact is not None:
            if self.setting.model.has_range(self.key):
                self(**values)
            return self.exact.evalf(15 if digits is None else digits, **values)
        digits = FLOAT_DIGITS if digits is None else parameters.whole_number(digits, "digits", 1, 10**6)
        if digits > FLOAT_DIGITS:
            raise RmtsymError(
                f"{printing.text(self.name)} is computed from float64 matrices, so {FLOAT_DIGITS} of its "
                f"digits can be trusted and not {digits}; ask for fewer, or call it"
            )
        if np.ndim(value := self(**values)):
            raise RmtsymError("evalf gives one number; call the formula for an array")
        return Digits.of(value, digits)

    def __float__(self) -> float:
        if self.body.is_Matrix:
            raise TypeError(f"{printing.text(self.name)} is not a scalar; call it for an array")
        return float(self())

    def subs(self, /, **values: Any) -> "Prediction":
        return self.substituted(parameters.bind(self.symbols, (), (), values))

    def substituted(self, values: Mapping[Any, Any]) -> "Prediction":
        return Prediction(self.setting.put(values), self.key)

    def code(self) -> str:
        if self.exact is None:
            raise RmtsymError(
                f"{printing.text(self.name)} needs your matrices, so it has no stand-alone code; call it "
                "instead"
            )
        return self.exact.code()

    def verify(self, seed: int = 0, **values: Any) -> training.Training:
        """Train the method on simulated data. `values` fix parameters, and an array is swept."""
        return self.setting.verify((self.key,), seed, values)


def _in_words(formulas: list[Prediction]) -> list[str]:
    """A sentence for the conditions that are too long to print."""
    long = (x for f in formulas for x in set(f._open) - set(f.conditions))
    reasons = sorted({x.reason.split(";")[0] for x in long})
    return [f"A value is refused where {'; or where '.join(reasons)}."] if reasons else []


def _numbers(formulas: list[Prediction]) -> list[str]:
    """A sentence with the values that were given, and those that follow."""
    fixed, values = formulas[0].setting.fixed, []
    for f in (f for f in formulas if not (f.parameters or f.body.is_Matrix)):
        with suppress(RmtsymError):  # An entry such as the best threshold need not exist.
            values.append(f"{printing.text(f.name)} = {float(f) + 0:.6g}".replace("= -", "= −"))
    given = ", ".join(
        f"{printing.text(x)} = {float(y):.10g}" if y.is_Rational and y.q > 9 else display.assignments({x: y})
        for x, y in sorted(fixed.items(), key=lambda pair: pair[0].name)
    )
    if not values:
        return [f"Take {given}."] if given else []
    return [f"{f'At {given}' if given else 'In numbers'}: {', '.join(values)}."]


@dataclass(frozen=True, eq=False, repr=False)
class Predictions(Table):
    """The formulas of a learning model."""

    setting: Setting

    @classmethod
    def of(cls, setting: Setting) -> Any:
        """A value that does not exist is refused now, and not when it is printed in a paper."""
        table = cls({key: Prediction(setting, key) for key in setting.model.formulas}, setting)
        if not table[first := setting.model.headline[0]].parameters:
            table[first]()
        return table

    def subs(self, /, **values: Any) -> "Predictions":
        return self._substituted(parameters.bind(self.setting.symbols, (), (), values))

    def _substituted(self, values: Mapping[Any, Any]) -> "Predictions":
        table: Predictions = self.of(self.setting.put(values))
        return table

    @property
    def shown(self) -> list[View]:
        formulas = [self[key] for key in self]
        views = [View.of(f.general)._replace(conditions=f.conditions) for f in formulas]
        last = views[-1]._replace(remarks=(*views[-1].remarks, *_in_words(formulas), *_numbers(formulas)))
        return scoped([*views[:-1], last])

    def verify(self, seed: int = 0, **values: Any) -> training.Training:
        """Train the method on simulated data. `values` fix parameters, and an array is swept."""
        return self.setting.verify(self.setting.model.headline, seed, values)


def predictions(model: Model, values: Mapping[sp.Symbol, Any], table: type[Predictions] = Predictions) -> Any:
    """The table of a model. A parameter whose value is None stays a symbol."""
    for x, y in values.items():
        if np.ndim(y):
            raise RmtsymError(
                f"{x.name} must be one number; to sweep it, leave it out and call a formula on an array"
            )
    with _naming_limits(model, values):
        given = {x: read_number(y, x.name) for x, y in values.items() if y is not None}
    return table.of(Setting(model, {}).put(given))
