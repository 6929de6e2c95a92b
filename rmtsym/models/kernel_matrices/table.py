"""The linearised kernel as the user holds it: formulas, matrices on data, and the check."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import parameters
from rmtsym.core.errors import RmtsymError
from rmtsym.gaussian.activation import Activation, activation
from rmtsym.models.functions import parameters_of, with_values
from rmtsym.models.kernel_matrices import check
from rmtsym.models.kernel_matrices.data import Population, levels, require_regime, terms, true_kernel
from rmtsym.models.kernel_matrices.derivation import KINDS, KernelModel
from rmtsym.models.mixture import Mixture
from rmtsym.models.mixture import mixture as general_mixture
from rmtsym.models.model import P, Point
from rmtsym.models.moments import term
from rmtsym.models.results import Prediction, Predictions, Setting
from rmtsym.models.samples import read_classes, read_samples
from rmtsym.reference.mixtures import Classes
from rmtsym.reference.simulation import Array
from rmtsym.resolvent.matrices import symmetric_matrix

# For the check of a formula in a general function. No coefficient of theirs is 0.
_EXAMPLES = MappingProxyType(
    {"inner-product": "exp(t/2)", "distance": "exp(-t/2)", "scaled": "relu", "features": "relu"}
)
_LARGE = 10_000  # the dimension at which classes are held against the regime, if theirs is free
_SIMULATED = 40, 80  # the fewest and the most samples at the smallest size of a check


@dataclass(frozen=True, eq=False)
class KernelSetting(Setting):
    model: KernelModel

    def put(self, values: Mapping[Any, Any]) -> "KernelSetting":
        found: Any = super().put(values)
        return KernelSetting(found.model, found.fixed)

    def given(self, values: Mapping[str, Any]) -> "KernelSetting":
        return self.put(parameters.bind(self.symbols, (), (), values))

    def point(self, needed: Any, own: Point) -> dict[sp.Symbol, float]:
        """Numbers for these parameters. Those in `own` come from data, whatever was set before."""
        values = {x: sp.S(self.fixed.get(x, x)).xreplace(own) for x in needed if x not in own}
        if missing := parameters.ordered(sp.Tuple(*values.values()).free_symbols):
            advice = ", or start from rs.fit_mixture(X, y)" if any(x.is_Matrix for x in missing) else ""
            names = [x.name for x in missing]
            raise RmtsymError(f"no value was given for {', '.join(names)}; pass {names[0]}=...{advice}")
        return {x: float(y) for x, y in {**values, **own}.items()}

    def function(self) -> Activation:
        if (f := self.model.function) is None:
            raise RmtsymError(
                "this matrix needs the function itself; pass one, such as 'exp(t)', and not None"
            )
        return with_values(f, self.point(parameters_of(f), self._dimension()))

    def _dimension(self) -> dict[sp.Symbol, float]:
        return {P: self.fixed[P]} if self.fixed.get(P, P).is_number else {}

    def evaluated(self, sizes: Any) -> tuple[Classes, dict[sp.Symbol, float]]:
        """The classes with these sizes, and the coefficients of the matrix formula."""
        model, own = self.model, dict(zip(self.model.mixture.size_symbols, map(int, sizes), strict=True))
        keys = [x for x in model.headline if model.formulas["equivalent"].body.has(model.formulas[x].name)]
        needed = {*model.structural, *model.mixture.symbols}.union(*map(model.needs, keys))
        point = self.point(needed, own)
        classes = model.mixture.classes(point)
        require_regime(model.kind, classes)
        return classes, {model.formulas[key].name: model.at(key, point) for key in keys}

    def verify(self, keys: tuple[str, ...], seed: int, values: Mapping[str, Any]) -> Any:
        """Every entry is checked through the matrix, so the `keys` make no difference."""
        seed, setting = parameters.whole_number(seed, "seed", 0, 2**63), self.given(values)
        if setting.model.function is None:
            model = replace(setting.model, function=activation(_EXAMPLES[self.model.kind]))
            general = KernelSetting(model, {}).general
            setting = KernelSetting(model, {x: y for x, y in setting.fixed.items() if x in general})
        setting = setting.put(setting.model.example_matrices(int(setting._dimension().get(P, 0))))
        names = {setting.fixed.get(x, x): x.name for x in setting.general}
        setting = setting.put({x: self.model.example(names.get(x, "")) for x in setting.symbols})
        sizes = np.array([float(setting.fixed[x]) for x in self.model.mixture.size_symbols])
        total = np.clip(sizes.sum() * check.copies_needed(int(setting.fixed[P])), *_SIMULATED)
        classes, coefficients = setting.evaluated(np.maximum(np.rint(total * sizes / sizes.sum()), 2))
        body = self.model.formulas["equivalent"].body
        return check.verify(self.model.kind, setting.function(), classes, body, coefficients, seed)


class Equivalent(Prediction):
    """The formula of the matrix itself, which has a value only on data."""

    def __call__(self, /, *only: Any, **values: Any) -> Any:
        raise RmtsymError("the equivalent depends on the samples; call .matrix(X, y) on its table")

    def substituted(self, values: Mapping[Any, Any]) -> "Equivalent":
        return Equivalent(self.setting.put(values), self.key)


@dataclass(frozen=True, eq=False, repr=False)
class LinearisedKernel(Predictions):
    """The entry `equivalent` is the matrix formula, and the others are its coefficients."""

    setting: KernelSetting

    @classmethod
    def of(cls, setting: Any) -> Any:
        model, fixed = setting.model, {x: y for x, y in setting.fixed.items() if y.is_number}
        if set(model.mixture.symbols) <= fixed.keys():
            point = {P: _LARGE, **dict.fromkeys(model.mixture.size_symbols, 1), **fixed}
            require_regime(model.kind, model.mixture.classes(point))
        entries = {key: Prediction(setting, key) for key in model.headline}
        for f in (f for f in entries.values() if not f.parameters):
            f()  # A coefficient that does not exist is refused now, and not when it is printed in a paper.
        return cls({"equivalent": Equivalent(setting, "equivalent"), **entries}, setting)

    def _on(self, samples: Array, values: Mapping[str, Any]) -> KernelSetting:
        setting, p = self.setting.given(values), samples.shape[1]
        if (own := setting.fixed.get(P, P)).is_number and own != p:
            raise RmtsymError(f"X has {p} columns, but the dimension is p = {own}; put a sample in each row")
        return setting.put({own: p}) if own.is_Symbol else setting

    def kernel_matrix(self, X: Any, /, **values: Any) -> Array:
        """The true kernel matrix of the rows of X. `values` fix the parameters that are free."""
        samples = read_samples(X, "X")
        return true_kernel(self.setting.model.kind, self._on(samples, values).function(), samples)

    def matrix(self, X: Any, y: Any = None, /, **values: Any) -> Array:
        """The printed equivalent on the rows of X, whose labels in `y` also set the sizes of the classes."""
        samples = read_samples(X, "X")
        setting = self._on(samples, values)
        model, index = setting.model, _class_index(setting.model.mixture, y, len(samples))
        classes, coefficients = setting.evaluated(np.bincount(index))
        _require_drawn_from(classes, samples, index)
        f = setting.function() if model.kind == "scaled" else None
        matrices = Population(model.kind, classes).matrices(f, samples, index)
        parts = terms(model.formulas["equivalent"].body, coefficients, matrices, classes.dimension)
        return np.asarray(sum(c * B for _, c, B in parts))

    def verify(self, seed: int = 0, **values: Any) -> Any:
        """Simulate the operator-norm error at three sizes. `values` fix parameters."""
        return self.setting.verify((), seed, values)


def _class_index(classes: Mixture, y: Any, count: int) -> Any:
    """Sorted labels are the classes in their order."""
    if (k := len(classes.sizes)) == 1:
        return np.zeros(count, dtype=int)
    if y is None:
        raise RmtsymError(f"the equivalent needs the class of each row, as there are {k}; pass the labels y")
    labels, index = read_classes(y, count)
    if len(labels) != k or classes.labels not in ((), tuple(labels.tolist())):
        wanted = f"the labels {list(classes.labels)}" if classes.labels else f"{k} classes"
        raise RmtsymError(
            f"y has the labels {labels.tolist()}, but the mixture has {wanted}; give rows of each"
        )
    return index


def _require_drawn_from(classes: Classes, samples: Array, index: Any) -> None:
    """Data on another scale, such as x/√p, would be expanded about the wrong point."""
    found, expected = np.mean((samples - classes.means[index]) ** 2), levels(classes)[index].mean()
    if samples.size >= 1000 and not 1 / 2 < found / expected < 2:
        raise RmtsymError(
            f"the entries of X have the variance {found:.3g} about their class means, but the classes have "
            f"{expected:.3g}; pass the samples unscaled, or start from rs.fit_mixture(X, y)"
        )


def _classes(mixture: Any, covariance: Any, kind: str) -> Mixture:
    if mixture is not None:
        if not isinstance(mixture, Mixture) or covariance is not None:
            raise RmtsymError(
                "give the classes as rs.mixture(...) or rs.fit_mixture(X, y), or else one centred class as "
                "covariance=..."
            )
        return mixture
    if covariance is None and kind != "inner-product":
        return general_mixture()
    arrays: dict[sp.MatrixSymbol, Any] = {}
    C = term(covariance, symmetric_matrix("C", P), arrays)
    return Mixture((sp.ZeroMatrix(P, 1),), (C,), (None,), {}).bound(arrays)


def linearised_kernel(
    function: Any = None, mixture: Any = None, kind: str = "inner-product", *, covariance: Any = None
) -> LinearisedKernel:
    """A matrix that is equivalent in operator norm to a kernel matrix of Gaussian classes, as n, p → ∞.

    The `kind` is "inner-product" for f(xᵀy/p), "distance" for f(‖x − y‖²/p), "scaled" for f(xᵀy/√p)/√p, or
    "features" for E[s(w·x)s(w·y)]. Without a `function`, its coefficients stay symbols. In place of a
    `mixture`, `covariance` gives one centred class. With neither, the classes are symbols: one for
    "inner-product", and two otherwise.

    >>> print(linearised_kernel("exp", covariance=1).shift.expr)
    -2 + E
    """
    if kind not in KINDS:
        raise RmtsymError(f"there is no kind of kernel called {kind!r}; choose from {', '.join(KINDS)}")
    classes = _classes(mixture, covariance, kind)
    model = KernelModel(classes, None if function is None else activation(function), kind)
    given = {x: y for x, y in classes.values.items() if y is not None}
    table: LinearisedKernel = LinearisedKernel.of(KernelSetting(model, {}).put(given))
    return table
