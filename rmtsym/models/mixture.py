"""Gaussian classes: one description for every model, in symbols or in arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import page, parameters, printing
from rmtsym.core.covariances import covariance
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.result import Result
from rmtsym.laws.catalogue import MAX_CLASSES
from rmtsym.models.model import P, Point
from rmtsym.models.moments import listed, read_array, read_sizes, require_one_each, term
from rmtsym.models.traces import Arrays, stacked
from rmtsym.reference.mixtures import Classes, full
from rmtsym.resolvent.calculus.words import is_zero
from rmtsym.resolvent.matrices import symmetric_matrix, vector
from rmtsym.resolvent.stacks import Diagonal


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
            data[x] = covariance(data[x], x.name)
        return replace(self, data=data)

    def arrays(self, point: Mapping[sp.Symbol, Any]) -> Arrays:
        given = {x: np.atleast_1d(np.asarray(y, float)) for x, y in {**point, **self.dimension}.items()}
        at = Arrays({**given, **{x: stacked(y) for x, y in self.data.items()}})
        for x in {x for x in self.covariance_terms if x not in self.data}:
            covariance(_array(at.matrix(x)), printing.text(x))
        return at

    def classes(self, point: Point | None = None) -> Classes:
        """The classes in numbers, with values for any symbols."""
        known = {x: y for x, y in self.values.items() if y is not None and not y.free_symbols}
        at = self.arrays({**known, **(point or {})})
        means = np.array([at(x)[0, :, 0] for x in self.mean_terms])
        sizes = tuple(max(1, round(at.rough(x)[0])) for x in self.size_symbols)
        return Classes(means, tuple(_array(at.matrix(x)) for x in self.covariance_terms), sizes)

    def moments(self, point: Point | None = None) -> Classes:
        """The same with one sample in each class, for when the sizes do not matter."""
        return self.classes({**(point or {}), **dict.fromkeys(self.size_symbols, 1)})

    def block(self, point: Point) -> tuple[Classes, float]:
        """The same as a block and its number of copies. Centred isotropic classes need one dimension only."""
        if sp.Tuple(*self.mean_terms, *self.covariance_terms).has(sp.MatrixSymbol):
            return self.moments(point), 1
        at = Arrays({x: np.array([y]) for x, y in point.items()})
        levels = tuple(at.rough(sp.Trace(x).doit() / P) for x in self.covariance_terms)
        for C, x in zip(levels, self.covariance_terms, strict=True):
            covariance(C, printing.text(x))
        return Classes(np.zeros((len(levels), 1)), levels, (1,) * len(levels)), point[P]

    @property
    def means(self) -> Any:
        """One row for each class; or the symbols, if any has no value."""
        return self.mean_terms if self.symbols else self.moments().means

    @property
    def covariances(self) -> Any:
        if self.symbols:
            return self.covariance_terms
        return np.array([full(C) for C in self.moments().covariances])

    def sample(self, sizes: Sequence[int] | None = None, seed: Any = 0) -> tuple[Array, Any]:
        """X with a sample in each row, and y with its label or else its class counted from 0."""
        given = (
            {}
            if sizes is None
            else dict(zip(self.size_symbols, read_sizes(sizes, len(self.sizes)), strict=True))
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
            classes = self.moments()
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
        return means if sizes is None else replace(means, sizes=read_sizes(sizes, len(means.sizes)))
    named = {"means": means, "covariances": covariances, "sizes": sizes}
    given = {name: listed(x, name) for name, x in named.items() if x is not None}
    if len(counts := {len(x) for x in given.values()} or {2}) > 1:
        lengths = " and ".join(f"{len(x)} {name}" for name, x in given.items())
        raise RmtsymError(f"there are {lengths}; give one of each for every class, with each mean as a row")
    if not 2 <= (count := counts.pop()) <= MAX_CLASSES:
        raise RmtsymError(f"a mixture has 2 to {MAX_CLASSES} classes, and this one has {count}")
    require_one_each(covariances, count)
    arrays: dict[sp.MatrixSymbol, Any] = {}
    mu, C = (
        tuple(
            term(x, kind(f"{letter}_{a + 1}", P), arrays)
            for a, x in enumerate(given.get(name, [None] * count))
        )
        for name, kind, letter in (("means", vector, "mu"), ("covariances", symmetric_matrix, "C"))
    )
    found = Mixture(mu, C, read_sizes(given.get("sizes", [None] * count), count), {}).bound(arrays)
    if parts := [printing.text(x) for x in arrays if x not in (*mu, *C)]:
        found = replace(found, remarks=(f"{', '.join(parts)} hold the coefficients of the given entries.",))
    return _with_named_covariances(found) if arrays else found


def _with_named_covariances(found: Mixture) -> Mixture:
    """Beside a full covariance, or with a long decimal, a multiple of I prints better under a name."""
    C = found.covariance_terms
    is_beside_array = bool(found.data.keys() & C)
    is_long = any(y.q > 1000 for y in sp.Tuple(*C).atoms(sp.Rational))
    for a, x in enumerate(C):
        if x.free_symbols == {P} and (is_beside_array or is_long):
            name = symmetric_matrix(f"C_{a + 1}", P)
            terms = (*found.covariance_terms[:a], name, *C[a + 1 :])
            found = replace(found, covariance_terms=terms).bound({name: _array(found.arrays({}).matrix(x))})
    return found
