"""What the models of Gaussian classes share: their matrices in numbers, and the same classes enlarged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import sympy as sp

from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.steps import Condition
from rmtsym.models.mixture import Mixture, mixture
from rmtsym.models.model import Model, P, Point
from rmtsym.models.traces import Arrays
from rmtsym.reference.mixtures import Classes
from rmtsym.resolvent.calculus.words import normal
from rmtsym.resolvent.matrices import scalar_conditions

_EXAMPLE_DIMENSION = 200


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

    @property
    def domain(self) -> tuple[Condition, ...]:
        return scalar_conditions(self.mixture.covariance_terms)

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

    def enlarged(self, point: Point, k: int) -> tuple[Classes, Self, Point]:
        """The classes at k times the size, and the model of those."""
        classes = self.mixture.classes(point).enlarged(k)
        model = (
            replace(self, mixture=mixture(classes.means, classes.covariances, classes.sizes))
            if k > 1
            else self
        )
        own = {x: y for x, y in point.items() if k == 1 or x not in self.mixture.symbols}
        sizes = dict(zip(self.mixture.size_symbols, classes.sizes, strict=True))
        return classes, model, own | {x: y for x, y in {**sizes, P: classes.dimension}.items() if x in point}
