"""Choosing by predicted error: the best values of free parameters, and the best of some activations."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import scipy

from rmtsym.core import parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.result import Result
from rmtsym.gaussian.activation import labelled
from rmtsym.models.lssvm import lssvm
from rmtsym.models.minimise import axis, least_point, where_defined
from rmtsym.models.mixture import Mixture
from rmtsym.models.notebook import html_table
from rmtsym.models.random_features import random_feature_ridge
from rmtsym.models.results import Prediction, Predictions
from rmtsym.models.samples import regression_data

PENALTIES = (1e-8, 1e4)  # the range of lam, unless one is given
MAX_TUNED = 4


@dataclass(frozen=True, repr=False)
class Choice(Result):
    """The least predicted error, and the values that give it."""

    values: Mapping[str, float]
    error: float
    result: Any  # the formula or the model, with those values put in
    at_bound: tuple[str, ...] = ()  # parameters that ended on an end of their range

    @property
    def _cells(self) -> dict[str, str]:
        return {
            x: f"{y:.4g} (an end of its range)" if x in self.at_bound else f"{y:.4g}"
            for x, y in self.values.items()
        }

    @property
    def brief(self) -> str:
        values = ", ".join(f"{x} = {y}" for x, y in self._cells.items())
        return f"{self.error:.4g} at {values}" if values else f"{self.error:.4g}"

    def lines(self) -> list[str]:
        return [f"The least predicted error is {self.brief}."]

    def __repr__(self) -> str:
        return self.lines()[0]

    def _repr_html_(self) -> str:
        row = [f"{self.error:.4g}", *self._cells.values()]
        return html_table("The least predicted error.", ["error", *self._cells], [row])


def _range(name: str, given: Any) -> tuple[float, float]:
    if given is None and name != "lam":
        raise RmtsymError(f"{name} is free; give it a range, as in {name}=(0.1, 10), or one value")
    bounds = parameters.as_array(PENALTIES if given is None else given, name)
    if bounds.shape != (2,) or not -np.inf < bounds[0] < bounds[1] < np.inf:
        raise RmtsymError(f"{name} = {given!r} must be one number, or a range (low, high) with low < high")
    return float(bounds[0]), float(bounds[1])


def _minimised(f: Formula, bounds: Mapping[str, tuple[float, float]]) -> dict[str, float]:
    """One parameter is swept on arrays, if any is cheap to. The rest get a coarse grid and then a simplex."""
    costly = f.setting.behind(f.setting.model.structural) if isinstance(f, Prediction) else set()
    inner = max(bounds.keys() - {x.name for x in costly}, key=lambda x: (x == "lam", x), default=None)
    outer = [x for x in bounds if x != inner]

    def best(u: Any) -> tuple[float, dict[str, float]]:
        point = {x: float(axis(*bounds[x])(y)) for x, y in zip(outer, u, strict=True)}
        if inner is not None:
            point[inner] = least_point(lambda y: f(**point, **{inner: y}), *bounds[inner])
        return float(f(**point)), point

    def error(u: Any) -> float:
        return float(where_defined(lambda _: best(u)[0], np.zeros(1))[0])

    if not outer:
        return best([])[1]
    steps = np.linspace(0, 1, 9 if len(outer) == 1 else 5)
    start = np.array(min(product(steps, repeat=len(outer)), key=error))
    best(start)  # If the formula has no value anywhere, this says why.
    simplex = start + np.where(start < 0.5, 1, -1) * steps[1] / 2 * np.eye(len(outer) + 1, len(outer), -1)
    options = {"initial_simplex": simplex, "xatol": 1e-3, "fatol": np.inf}
    found = scipy.optimize.minimize(
        error, start, method="Nelder-Mead", bounds=[(0, 1)] * len(outer), options=options
    )
    return best(found.x)[1]


def tune(result: Any, /, **ranges: Any) -> Choice:
    """Minimise a Formula, or a model's test error, over its free parameters.

    Each takes a range (low, high), which is searched geometrically if it is positive, or one value. `lam` may
    be left out. The search is a grid and then a local one, so it can miss a narrow minimum.

    >>> from rmtsym import ridge
    >>> tune(ridge(c=2, signal=5, noise=1))
    The least predicted error is 3.108 at lam = 0.4.
    """
    if not isinstance(result, Formula | Predictions):
        raise RmtsymError(f"cannot tune a {type(result).__name__}; pass a model or a Formula")
    if fixed := {x: y for x, y in ranges.items() if not np.ndim(y)}:
        result = result.subs(**fixed)
    f = result[result.setting.model.headline[0]] if isinstance(result, Predictions) else result
    given = parameters.bind(f.symbols, (), (), {x: y for x, y in ranges.items() if x not in fixed})
    if len(f.parameters) > MAX_TUNED:
        raise RmtsymError(
            f"{', '.join(f.parameters)} are free, and at most {MAX_TUNED} can be tuned; fix some"
        )
    bounds = {x.name: _range(x.name, given.get(x)) for x in f.symbols if x.name in f.parameters}
    values = {x: float(f"{y:.6g}") for x, y in sorted(_minimised(f, bounds).items())}
    at_bound = tuple(x for x, y in values.items() if np.isclose(y, bounds[x], rtol=1e-5, atol=0).any())
    return Choice(values, float(f(**values)), result.subs(**values), at_bound)


@dataclass(frozen=True, repr=False)
class Ranking(Result, Mapping[str, Choice]):
    """Activations by name, the best first."""

    choices: Mapping[str, Choice]
    measure: str  # what was predicted
    refused: Mapping[str, str]  # the reason for each activation that has no prediction

    def __getitem__(self, name: str) -> Choice:
        return self.choices[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.choices)

    def __len__(self) -> int:
        return len(self.choices)

    @property
    def best(self) -> str:
        return next(iter(self))

    def lines(self) -> list[str]:
        ranked = (f"{k}. {name}: {x.brief}" for k, (name, x) in enumerate(self.items(), start=1))
        return [
            f"{self.measure}.",
            *ranked,
            *(f"No prediction for {x}: {y}" for x, y in self.refused.items()),
        ]

    def latex(self) -> str:
        """A tabular, in text mode."""
        rows = [[name, x.brief] for name, x in self.items()]
        return printing.tabular(["activation", "predicted error"], rows)

    def __repr__(self) -> str:
        return "\n  ".join(self.lines())

    def _repr_html_(self) -> str:
        rows = [[str(k), name, x.brief] for k, (name, x) in enumerate(self.items(), start=1)]
        rows += [["", name, f"none: {reason}"] for name, reason in self.refused.items()]
        return html_table(f"{self.measure}.", ["", "activation", "predicted error"], rows)


def _method(
    X: Any, y: Any, X_test: Any, y_test: Any, features: Any
) -> tuple[str, Callable[[Any], Predictions]]:
    """What is predicted for these data, and the model of each activation."""
    if isinstance(X, Mixture):
        measure = "The predicted error rate of an LS-SVM with each activation's kernel"
        return measure, lambda f: lssvm(f, X, kind="features", refined=True)
    if y is None:
        raise RmtsymError("ranking needs labels; pass X and y, or a mixture")
    data = regression_data(X, y, X_test, y_test)
    measure = f"The predicted mean squared test error of ridge regression on {features} random features"
    return measure, lambda f: random_feature_ridge(f, *data, features)


def rank_activations(
    activations: Any,
    X: Any,
    y: Any = None,
    X_test: Any = None,
    y_test: Any = None,
    features: Any = 1000,
    **ranges: Any,
) -> Ranking:
    """Order activations by predicted test error, with their free parameters and the penalty tuned.

    On a `mixture`, the error is the rate of an LS-SVM with the activation's kernel. On data, it is the mean
    squared error of ridge regression on so many random `features`; class labels are coded as ±1 or one-hot,
    and without test data a third of the samples is held out. `ranges` are as in `tune`.
    """
    functions, choices, refused = labelled(activations), {}, {}
    if unknown := ranges.keys() - {"lam", *(x for f in functions.values() for x in f.parameters)}:
        raise RmtsymError(f"no activation has a parameter called {min(unknown)}")
    for x in (x for f in functions.values() for x in f.parameters if x not in ranges):
        _range(x, None)  # It asks for one.
    measure, model = _method(X, y, X_test, y_test, features)
    for name, f in functions.items():
        own = {x: bounds for x, bounds in ranges.items() if x in ("lam", *f.parameters)}
        try:
            choices[name] = tune(model(f), **own)
        except RmtsymError as refusal:
            refused[name] = str(refusal)
    if not choices:
        raise RmtsymError(next(iter(refused.values())))
    return Ranking(dict(sorted(choices.items(), key=lambda pair: pair[1].error)), measure, refused)
