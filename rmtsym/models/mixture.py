"""Gaussian classes: one description for every model, in symbols or in arrays."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import page, parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.parsing import read_number
from rmtsym.core.result import Result
from rmtsym.laws.catalogue import MAX_CLASSES
from rmtsym.models.model import Model, P, Point
from rmtsym.models.traces import Arrays, stacked
from rmtsym.reference.mixtures import Classes, full
from rmtsym.resolvent.calculus.words import is_zero, normal
from rmtsym.resolvent.equivalents.inputs import read_matrix, without_floats
from rmtsym.resolvent.matrices import symmetric_matrix, vector
from rmtsym.resolvent.stacks import Diagonal

_EXAMPLE_DIMENSION = 200


def require_covariance(C: Array, name: str) -> None:
    """Rounding may leave an eigenvalue a little below 0, as in a sample covariance stored in float32."""
    spectrum = C if C.ndim == 1 else np.linalg.eigvalsh(C)
    if spectrum.min() < -1e-7 * np.abs(spectrum).max():
        raise RmtsymError(
            f"{name} has the eigenvalue {spectrum.min():.6g}, but a covariance must be positive semidefinite"
        )


def read_array(symbol: sp.MatrixSymbol, value: Any, name: str) -> Array:
    """A column for a vector; and for a symmetric matrix, itself or its diagonal."""
    x = parameters.as_array(value, name)
    if not np.isfinite(x).all():
        where = ", ".join(map(str, np.argwhere(~np.isfinite(x))[0]))
        raise RmtsymError(
            f"{name} holds {x[~np.isfinite(x)][0]} at index {where}; every value must be finite"
        )
    is_vector = symbol.cols == 1
    if not x.size or x.shape not in ((x.size,), (x.size, 1) if is_vector else x.shape[:1] * 2):
        kind = "a vector" if is_vector else "a square matrix, its diagonal, or a multiple of the identity"
        raise RmtsymError(f"{name} has shape {x.shape}, but must be {kind}")
    if not is_vector and np.abs(x - x.T).max() > 1e-7 * np.abs(x).max():
        raise RmtsymError(f"{name} is not symmetric, as a covariance must be")
    found: Array = read_matrix(symbol, x.copy() if is_vector else (x + x.T) / 2)
    return found


@dataclass(frozen=True, eq=False, repr=False)
class Mixture(Result):
    """Class a has `sizes[a]` samples from N(`means[a]`, `covariances[a]`)."""

    mean_terms: tuple[sp.MatrixExpr, ...]
    covariance_terms: tuple[sp.MatrixExpr, ...]
    sizes: tuple[Any, ...]
    data: Mapping[sp.MatrixSymbol, Array]  # the arrays behind those symbols that have one
    labels: tuple[Any, ...] = ()
    remarks: tuple[str, ...] = ()

    @cached_property
    def size_symbols(self) -> tuple[sp.Symbol, ...]:
        return tuple(sp.Symbol(f"n_{a + 1}", positive=True) for a in range(len(self.sizes)))

    @cached_property
    def symbols(self) -> tuple[sp.Symbol, ...]:
        """The scalars and matrices in the means and covariances that have no value."""
        free = sp.Tuple(*self.mean_terms, *self.covariance_terms).free_symbols
        return parameters.ordered(free - {P, *self.data})

    @property
    def dimension(self) -> dict[sp.Symbol, sp.Expr]:
        """p, if an array has settled it."""
        return {P: sp.Integer(len(next(iter(self.data.values()))))} if self.data else {}

    @property
    def values(self) -> dict[sp.Symbol, Any]:
        return {**self.dimension, **dict(zip(self.size_symbols, self.sizes, strict=True))}

    def two_classes(self, method: str) -> "Mixture":
        if len(self.sizes) != 2:
            raise RmtsymError(
                f"{method} tells two classes apart, and there are {len(self.sizes)}; choose two"
            )
        return self

    def bound(self, matrices: Mapping[sp.MatrixSymbol, Any]) -> "Mixture":
        data = {**self.data, **{x: read_array(x, y, x.name) for x, y in matrices.items()}}
        if len({len(x) for x in data.values()}) > 1:
            sizes = ", ".join(f"{len(y)} for {x.name}" for x, y in data.items())
            raise RmtsymError(f"the dimensions differ ({sizes}); means has one row for each class")
        for x in matrices.keys() & self.covariance_terms:
            require_covariance(data[x], x.name)
        return replace(self, data=data)

    def arrays(self, point: Mapping[sp.Symbol, Any]) -> Arrays:
        given = {x: np.atleast_1d(np.asarray(y, float)) for x, y in {**point, **self.dimension}.items()}
        at = Arrays({**given, **{x: stacked(y) for x, y in self.data.items()}})
        for x in {x for x in self.covariance_terms if x not in self.data}:
            require_covariance(_array(at.matrix(x)), printing.text(x))
        return at

    def classes(self, point: Point | None = None) -> Classes:
        """The classes in numbers, with values for any symbols."""
        values = {x: y for x, y in self.values.items() if y is not None and not y.free_symbols} | dict(
            point or {}
        )
        at = self.arrays(values)
        means = np.array([at(x)[0, :, 0] for x in self.mean_terms])
        sizes = tuple(max(1, round(at.rough(x)[0])) for x in self.size_symbols)
        return Classes(means, tuple(_array(at.matrix(x)) for x in self.covariance_terms), sizes)

    @property
    def means(self) -> Any:
        """One row for each class; or the symbols, if any has no value."""
        return self.mean_terms if self.symbols else self.classes(dict.fromkeys(self.size_symbols, 1)).means

    @property
    def covariances(self) -> Any:
        if self.symbols:
            return self.covariance_terms
        return np.array([full(C) for C in self.classes(dict.fromkeys(self.size_symbols, 1)).covariances])

    def sample(self, sizes: Sequence[int] | None = None, seed: Any = 0) -> tuple[Array, Any]:
        """X with a sample in each row, and y with its label or else its class counted from 0."""
        given = (
            {} if sizes is None else dict(zip(self.size_symbols, _sizes(sizes, len(self.sizes)), strict=True))
        )
        X, y = self.classes(given).sample(np.random.default_rng(seed))
        return X, np.asarray(self.labels)[y] if self.labels else y

    @property
    def total(self) -> Any:
        return None if None in self.sizes else sum(self.sizes)

    def symmetric(self, method: str) -> tuple[Any, Any]:
        """μ and C, if the classes are N(−μ, C) and N(μ, C)."""
        mu, C = self.two_classes(method).mean_terms, self.covariance_terms
        if self.symbols and not self.data and is_zero(mu[0] + mu[1]) and is_zero(C[0] - C[1]):
            return mu[1], C[1]
        if not self.symbols:
            classes = self.classes(dict.fromkeys(self.size_symbols, 1))
            pairs = (-classes.means[0], classes.means[1]), [full(x) for x in classes.covariances]
            if all(np.abs(a - b).max() <= 1e-12 * np.abs(b).max() for a, b in pairs):
                return classes.means[1], classes.covariances[1]
        raise RmtsymError(
            f"{method} needs the classes N(−μ, C) and N(μ, C); to centre and pool these, use "
            "mixture.symmetrised()"
        )

    def isotropic(self, method: str) -> tuple[Any, Any]:
        """‖μ‖² and p/n, if the classes are N(±μ, I)."""
        mean, C = self.symmetric(method)
        if self.symbols or C.ndim != 1 or np.abs(C - 1).max() > 1e-12:
            raise RmtsymError(
                f"{method} needs means in numbers and the identity as the covariance; whiten the data"
            )
        return float(mean @ mean), None if self.total is None else len(mean) / self.total

    def symmetrised(self) -> "Mixture":
        """Two classes centred at the midpoint of their means, with their average covariance."""
        classes = self.two_classes("a linear classifier").classes()
        mean = (classes.means[1] - classes.means[0]) / 2
        pooled = np.average([full(C) for C in classes.covariances], axis=0, weights=classes.sizes)
        remark = "The data are centred midway between the class means, and the covariances are pooled."
        found = mixture([-mean, mean], [pooled, pooled], classes.sizes)
        return replace(found, labels=self.labels, remarks=(*self.remarks, remark))

    def _rows(self) -> list[tuple[Any, ...]]:
        """The label, the size, the mean and the covariance of each class."""
        labels = map(str, self.labels or range(1, len(self.sizes) + 1))
        sizes = (x if y is None else y for x, y in zip(self.size_symbols, self.sizes, strict=True))
        return list(zip(labels, sizes, self.mean_terms, self.covariance_terms, strict=True))

    @property
    def _title(self) -> str:
        return f"A Gaussian mixture in dimension {self.dimension.get(P, P)}"

    def __repr__(self) -> str:
        lines = (
            "  class {}: {} samples from N({}, {})".format(a, *map(printing.text, x))
            for a, *x in self._rows()
        )
        return "\n".join([self._title, *lines, *self.remarks])

    def _repr_markdown_(self) -> str:
        grid = page.Grid(["class", "samples", "mean", "covariance"], self._rows())
        return page.as_markdown([page.Remark(f"{self._title}."), grid, *map(page.Remark, self.remarks)])


def _array(stack: Any) -> Any:
    return stack.entries[0] if isinstance(stack, Diagonal) else stack[0]


def _listed(values: Any, name: str) -> list[Any]:
    if isinstance(values, sp.MatrixBase):
        values = list(values) if 1 in values.shape else values.tolist()
    if (
        isinstance(values, str | sp.Basic | Mapping | Set)
        or not hasattr(values, "__len__")
        or getattr(values, "ndim", 1) == 0
    ):
        raise RmtsymError(f"{name} must be a list with one entry for each class")
    return list(np.asarray(values) if hasattr(values, "ndim") else values)  # A data frame lists its headers.


def _sizes(sizes: Any, count: int) -> tuple[Any, ...]:
    found = [None if x is None else read_number(x, "a class size") for x in _listed(sizes, "sizes")]
    if len(found) != count:
        raise RmtsymError(f"there are {count} classes but {len(found)} sizes; give one for each class")
    if wrong := [x for x in found if x is not None and x.is_number and not (x.is_integer and x > 0)]:
        raise RmtsymError(
            f"a class size is {float(wrong[0]):g}, but must be a positive whole number of samples"
        )
    return tuple(found)


def term(value: Any, symbol: sp.MatrixSymbol, arrays: dict[sp.MatrixSymbol, Any]) -> sp.MatrixExpr:
    """A mean or a covariance as an expression. An array goes into `arrays`, under the symbol."""
    if isinstance(value, sp.MatrixExpr) and not isinstance(value, sp.MatrixBase):
        if str(value.shape) != str(symbol.shape):
            raise RmtsymError(
                f"{value} has shape {value.shape}, but must have {symbol.shape}; call the dimension p"
            )
        own = without_floats(value).xreplace({value.rows: P})
        if symbol.cols != 1 and normal(own) != normal(own.T):
            raise RmtsymError(f"{value} is not symmetric, as a covariance must be; use rs.symmetric_matrix")
        return own
    if value is not None and (
        isinstance(value, str) or not hasattr(value, "__len__") or getattr(value, "ndim", 1) == 0
    ):
        scalar = read_number(value, symbol.name)
        scalar = scalar.xreplace({x: P for x in scalar.free_symbols if x.name == P.name})
        if symbol.cols == 1 and scalar != 0:
            raise RmtsymError(f"the mean {symbol.name} is the number {scalar}, but must be a vector or 0")
        if scalar.is_negative:
            raise RmtsymError(f"{symbol.name} = {scalar}, but a covariance must be positive semidefinite")
        return sp.ZeroMatrix(P, 1) if symbol.cols == 1 else scalar * sp.Identity(P)
    entries = sp.flatten(value) if isinstance(value, list | tuple | sp.MatrixBase) else ()
    if any(getattr(x, "free_symbols", None) for x in entries):
        return _by_terms(np.array(value, dtype=object), symbol, arrays)
    arrays |= {} if value is None else {symbol: value}
    return symbol


def _require_one_each(covariances: Any, count: int) -> None:
    """With as many classes as dimensions, one matrix meant for all would pass as a diagonal for each."""
    if getattr(covariances, "shape", ()) == (count, count):
        C = parameters.as_array(covariances, "covariances")
        if np.array_equal(C, C.T) and np.isfinite(C).all() and np.linalg.eigvalsh(C)[0] > 0:
            raise RmtsymError(
                f"covariances is one {count} × {count} matrix C; pass [C] * {count} to share it, or list(C) "
                "if its rows are the classes' diagonals"
            )


def _by_terms(entries: Any, symbol: sp.MatrixSymbol, arrays: dict[sp.MatrixSymbol, Any]) -> sp.MatrixExpr:
    """An array with symbols in it, as a sum of arrays of numbers, each times one term."""
    parts: dict[sp.Expr, Array] = {}
    for index, entry in np.ndenumerate(entries):
        for x in sp.Add.make_args(read_number(entry, symbol.name)):
            number, rest = (
                x.as_independent(*x.free_symbols, as_Add=False) if x.free_symbols else (x, sp.S.One)
            )
            parts.setdefault(rest, np.zeros(entries.shape))[index] += float(number)
    kind, terms = vector if symbol.cols == 1 else symmetric_matrix, []
    for k, (rest, part) in enumerate(((x, y) for x, y in parts.items() if y.any()), start=1):
        arrays[name := kind(f"{symbol.name}{k}", P)] = part
        terms.append(rest.xreplace({x: P for x in rest.free_symbols if x.name == P.name}) * name)
    return sp.MatAdd(*terms).doit(deep=False)


def mixture(means: Any = None, covariances: Any = None, sizes: Any = None) -> Mixture:
    """Gaussian classes, with one mean, covariance and size each. Whatever is left out stays a symbol.

    A mean is a vector, 0, or an expression in `rs.vector`s of length p. A covariance is a matrix, its
    diagonal, a multiple of the identity, or an expression in `rs.symmetric_matrix`es.

    >>> mixture([[0, 0, 1], 0], [1, "1 + a"], [40, 60])
    A Gaussian mixture in dimension 3
      class 1: 40 samples from N(μ₁, I)
      class 2: 60 samples from N(0, (a + 1)I)
    """
    if isinstance(means, Mixture):
        if covariances is not None:
            raise RmtsymError("a mixture has its covariances; pass the arguments after it by name")
        return means if sizes is None else replace(means, sizes=_sizes(sizes, len(means.sizes)))
    named = {"means": means, "covariances": covariances, "sizes": sizes}
    given = {name: _listed(x, name) for name, x in named.items() if x is not None}
    if len(counts := {len(x) for x in given.values()} or {2}) > 1:
        lengths = " and ".join(f"{len(x)} {name}" for name, x in given.items())
        raise RmtsymError(f"there are {lengths}; give one of each for every class, with each mean as a row")
    if not 2 <= (count := counts.pop()) <= MAX_CLASSES:
        raise RmtsymError(f"a mixture has 2 to {MAX_CLASSES} classes, and this one has {count}")
    _require_one_each(covariances, count)
    arrays: dict[sp.MatrixSymbol, Any] = {}
    mu, C = (
        tuple(
            term(x, kind(f"{letter}_{a + 1}", P), arrays)
            for a, x in enumerate(given.get(name, [None] * count))
        )
        for name, kind, letter in (("means", vector, "mu"), ("covariances", symmetric_matrix, "C"))
    )
    found = Mixture(mu, C, _sizes(given.get("sizes", [None] * count), count), {}).bound(arrays)
    if parts := [printing.text(x) for x in arrays if x not in (*mu, *C)]:
        found = replace(found, remarks=(f"{', '.join(parts)} hold the coefficients of the given entries.",))
    is_long = any(y.q > 1000 for y in sp.Tuple(*C).atoms(sp.Rational))
    for a, x in enumerate(C) if arrays else ():
        # Beside a full covariance, or with a long decimal, a multiple of I prints better under a name.
        if x.free_symbols == {P} and (arrays.keys() & C or is_long):
            name = symmetric_matrix(f"C_{a + 1}", P)
            terms = (*found.covariance_terms[:a], name, *C[a + 1 :])
            found = replace(found, covariance_terms=terms).bound({name: _array(found.arrays({}).matrix(x))})
    return found


def from_classes(classes: Classes) -> Mixture:
    return mixture(classes.means, classes.covariances, classes.sizes)


def example_matrices(symbols: Sequence[sp.Symbol], dimension: int | None) -> dict[sp.MatrixSymbol, Array]:
    """For a check of a formula in symbols: unit vectors, and covariances that do not commute."""
    p = dimension or _EXAMPLE_DIMENSION
    index, found = np.arange(p), {}
    for k, x in enumerate(x for x in symbols if x.is_Matrix):
        wave = np.cos((k + 1) * index)
        toeplitz = 0.3 ** np.abs(index[:, None] - index)
        found[x] = wave / np.linalg.norm(wave) if x.cols == 1 else toeplitz + np.diag(k + wave) / p**0.5
    return found


@dataclass(frozen=True, eq=False)
class MixtureModel(Model):
    mixture: Mixture

    @property
    def structural(self) -> tuple[sp.Symbol, ...]:
        return (P, *(x for x in self.mixture.symbols if not x.is_Matrix))

    def bound(self, matrices: Mapping[sp.MatrixSymbol, Any]) -> tuple[Model, dict[sp.Symbol, sp.Expr]]:
        model = replace(self, mixture=self.mixture.bound(matrices))
        return model, model.mixture.dimension

    def example_matrices(self) -> dict[sp.MatrixSymbol, Array]:
        return example_matrices(self.mixture.symbols, int(self.mixture.dimension.get(P, 0)))

    def solve(self, structure: Point, columns: Mapping[sp.Symbol, Array]) -> Arrays:
        """The traces do not depend on the sweep, so they are kept from one call to the next."""
        shared = self.remembered("matrices", tuple(structure.items()), lambda: self.mixture.arrays(structure))
        return Arrays(columns, shared)

    def statistic(self, expr: sp.Expr, names: Mapping[sp.Expr, sp.Expr]) -> sp.Expr:
        """A trace or form, multiplied out if the means or covariances have a form that shortens it."""
        terms = self.mixture.mean_terms, self.mixture.covariance_terms
        formed = [x for own in terms if self._has_form(own) for x in own]
        put = {x: y for x, y in names.items() if x.is_Matrix and y.shape in {z.shape for z in formed}}
        is_formed = put.keys() & expr.free_symbols or (P, P) in {x.shape for x in formed}
        return normal(expr.xreplace(put)) if is_formed else expr

    def _has_form(self, terms: Sequence[sp.MatrixExpr]) -> bool:
        is_plain = all(isinstance(x, sp.MatrixSymbol) for x in terms) and len(set(terms)) == len(terms)
        return not (is_plain or self.mixture.data.keys() & sp.Tuple(*terms).free_symbols)

    def enlarged(self, point: Point, k: int) -> tuple[Classes, "MixtureModel", Point]:
        """The classes at k times the size, and the model of those."""
        classes = self.mixture.classes(point).enlarged(k)
        model = replace(self, mixture=from_classes(classes)) if k > 1 else self
        own = {x: y for x, y in point.items() if k == 1 or x not in self.mixture.symbols}
        sizes = dict(zip(self.mixture.size_symbols, classes.sizes, strict=True))
        return classes, model, own | {x: y for x, y in {**sizes, P: classes.dimension}.items() if x in point}
