"""Kernel matrices and their equivalents in numbers. Samples are rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core.errors import RmtsymError
from rmtsym.gaussian.activation import Activation
from rmtsym.models.kernel_matrices.symbols import NULL, ONES, H, J, M, S, T, U, V, X, Z
from rmtsym.models.model import N, P
from rmtsym.models.traces import Arrays, stacked
from rmtsym.reference.mixtures import Classes, full, times
from rmtsym.reference.simulation import Array
from rmtsym.resolvent.calculus.nodes import product
from rmtsym.resolvent.calculus.words import words

_FAR = 0.5  # the share of a limit by which a term that is meant to be small may differ from it


def true_kernel(kind: str, f: Activation, samples: Array) -> Array:
    p = samples.shape[1]
    if kind == "features":
        return np.asarray(f.kernel_matrix(samples / p**0.5))
    rows = samples - samples.mean(axis=0) if kind == "distance" else samples
    argument = rows @ rows.T / (p**0.5 if kind == "scaled" else p)
    if kind == "distance":
        argument = np.maximum(argument.diagonal()[:, None] + argument.diagonal() - 2 * argument, 0)
    K = np.array(f(argument), dtype=float)
    if kind == "scaled":
        K /= p**0.5
        np.fill_diagonal(K, 0)
    if not np.isfinite(K).all():
        i, j = np.argwhere(~np.isfinite(K))[0]
        raise RmtsymError(
            f"the kernel has no finite value at {argument[i, j]:.6g}, its argument for rows {i} and {j}; "
            "rescale the data or change the function"
        )
    return K


def levels(classes: Classes) -> Array:
    """Tr Cₐ/p for each class."""
    return np.array([(C if C.ndim == 1 else C.diagonal()).mean() for C in classes.covariances])


def centre(kind: str, means: Array, sizes: Any) -> Any:
    """The origin of the expansion. Distances alone do not depend on it."""
    return np.average(means, axis=0, weights=sizes) * (kind == "distance")


def require_regime(kind: str, classes: Classes) -> None:
    """No one size can break a hypothesis on growth, but a term may be plainly too large to expand in."""
    p, own = classes.dimension, levels(classes)
    level = np.average(own, weights=classes.sizes)
    for a, (mean, C) in enumerate(
        zip(classes.means - centre(kind, classes.means, classes.sizes), classes.covariances, strict=True)
    ):
        if kind == "scaled":
            gap = np.abs((C if C.ndim == 1 else np.linalg.eigvalsh(C)) - 1).max()
            if gap > (allowed := min(_FAR, 2 * p**-0.25)):
                raise RmtsymError(
                    f"class {a + 1} has ‖C − I‖ = {gap:.3g}, but the spiked model needs a covariance near I, "
                    f"within {allowed:.2g} at p = {p:,}; whiten the data, or take kind='inner-product'"
                )
        if not abs(own[a] - level) < _FAR * level:
            raise RmtsymError(
                f"class {a + 1} has Tr C/p = {own[a]:.3g} against an average of {level:.3g}, but the kernel "
                "is expanded about one positive value that all classes share; normalise the samples"
            )
        if mean @ mean > _FAR * p * level:
            raise RmtsymError(
                f"class {a + 1} has ‖μ‖² = {mean @ mean:.3g}, but the expansion needs it small beside "
                f"Tr C = {p * level:.3g}; centre the data, or take classes that are closer"
            )


def _overlap(A: Array, B: Array) -> float:
    return float(np.vdot(A, B) if A.ndim == B.ndim else np.vdot(full(A), full(B)))


@dataclass(frozen=True, eq=False)
class Population:
    """Classes in `copies` times their dimension, with copies of each covariance along the diagonal.

    Nothing of the larger dimension is ever factorised.
    """

    kind: str
    classes: Classes
    copies: int = 1

    @property
    def dimension(self) -> int:
        return self.copies * self.classes.dimension

    @cached_property
    def means(self) -> Any:
        return self.classes.spread_means(self.copies)

    @cached_property
    def _noise(self) -> Classes:
        return Classes(0 * self.classes.means, self.classes.covariances, self.classes.sizes)

    def sample(self, rng: np.random.Generator) -> tuple[Array, Any]:
        blocks, index = self._noise.sample(rng, [self.copies * n for n in self.classes.sizes])
        index = index[:: self.copies]
        return blocks.reshape(len(index), -1) + self.means[index], index

    @cached_property
    def statistics(self) -> dict[sp.MatrixSymbol, Array]:
        C, own = self.classes.covariances, levels(self.classes)
        overlaps = np.array([[_overlap(A, B) for B in C] for A in C]) / self.classes.dimension
        if self.kind != "scaled":
            return {S: overlaps}
        root, pairs = self.dimension**0.5, own[:, None] + own
        return {S: root * (overlaps - pairs + 1), T: root * (pairs - 2), M: self.means.T}

    @cached_property
    def _whiteners(self) -> list[Any]:
        spectra = ((C, None) if C.ndim == 1 else np.linalg.eigh(C) for C in self.classes.covariances)
        return [x**-0.5 if basis is None else (basis * x**-0.5) @ basis.T for x, basis in spectra]

    def matrices(self, f: Activation | None, samples: Array, index: Any) -> dict[sp.MatrixSymbol, Array]:
        """A value for each matrix in the formula."""
        p, noise = self.dimension, samples - self.means[index]
        found = {J: np.eye(len(self.means))[index], **self.statistics}
        if self.kind == "scaled":
            assert f is not None
            for a, whitener in enumerate(self._whiteners):
                blocks = noise[index == a].reshape(-1, self.classes.dimension)
                noise[index == a] = times(blocks, whitener).reshape(-1, p)
            return found | {Z: noise.T, NULL: true_kernel(self.kind, f, noise)}
        rows = samples - centre(self.kind, self.means, self.classes.sizes)
        level = np.average(levels(self.classes), weights=self.classes.sizes)
        u, v = (np.vecdot(x, x)[:, None] / p - level for x in (rows, noise))
        return found | {X: rows.T, ONES: np.ones_like(u), U: u, V: v, H: v**2}


def terms(
    body: sp.MatrixExpr, coefficients: Mapping[sp.Symbol, float], matrices: Mapping[Any, Array], p: int
) -> Iterator[tuple[sp.MatrixExpr, float, Array]]:
    """A printed formula multiplied out: each product of matrices, its coefficient and its value."""
    scalars = {x: np.array([float(y)]) for x, y in {**coefficients, P: p, N: len(matrices[J])}.items()}
    shared = {x: stacked(y) for x, y in matrices.items()}
    for word, coefficient in words(body).items():
        at, part = Arrays({**scalars, **shared}), product(sp.Identity(N), *word)
        yield part, float(at.rough(coefficient)[0]), at(part)[0]
