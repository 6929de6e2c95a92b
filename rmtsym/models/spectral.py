"""One eigendecomposition, in whose basis every resolvent of a sweep is a row of numbers."""

from typing import Any, NamedTuple

import numpy as np

from rmtsym.core.lowering.interpolate import Array
from rmtsym.resolvent.stacks import without_noise

# A penalty of 0 is taken as this share of the least eigenvalue, so that null spaces resolve.
VANISHING = 1e-60


def _graded(matrix: Array) -> tuple[Array, Array] | None:
    """For variables on very different scales, whose small eigenvalues `eigh` would lose in rounding.

    The correlations settle the rank. The eigenvalues are the squared singular values of a factor.
    """
    variances = matrix.diagonal()
    kept = np.argsort(-variances)[: np.count_nonzero(variances > 1e-28 * variances.max())]
    if not len(kept) or variances[kept[-1]] > 1e-6 * variances[kept[0]]:
        return None
    scales = np.sqrt(variances[kept])
    values, vectors = np.linalg.eigh(matrix[np.ix_(kept, kept)] / np.outer(scales, scales))
    if values[0] < -1e-12 * values[-1]:  # The small variances are themselves rounding.
        return None
    spanned = (values > -values[0] * 2) & (without_noise(values) > 0)
    left, singular, _ = np.linalg.svd(scales[:, None] * vectors[:, spanned] * np.sqrt(values[spanned]))
    basis = np.zeros_like(matrix)
    basis[kept, : len(kept)] = left
    basis[np.setdiff1d(np.arange(len(matrix)), kept), np.arange(len(kept), len(matrix))] = 1
    return np.pad(singular**2, (0, len(matrix) - len(singular))), basis


class Spectrum(NamedTuple):
    values: Array
    basis: Array | None  # None if the matrix was diagonal

    @classmethod
    def of(cls, matrix: Array, needs_basis: bool = True) -> "Spectrum":
        if matrix.ndim == 1:
            return cls(np.maximum(matrix, 0), None)
        if (graded := _graded(matrix)) is not None:
            return cls(*graded)
        values, basis = np.linalg.eigh(matrix) if needs_basis else (np.linalg.eigvalsh(matrix), None)
        return cls(np.where(values > -values[0] * 2, without_noise(values), 0), basis)

    @property
    def least(self) -> float:
        """The least eigenvalue other than 0."""
        return float(self.values[self.values > 0].min(initial=self.values.max() or 1))

    def rotated(self, x: Array) -> Any:
        """Columns, in the eigenbasis."""
        return x if self.basis is None else self.basis.T @ x

    def rotated_form(self, A: Array) -> Any:
        """A symmetric matrix or its diagonal, in the eigenbasis."""
        if self.basis is None:
            return A
        return (self.basis.T * A if A.ndim == 1 else self.basis.T @ A) @ self.basis

    def restored(self, stack: Array) -> Any:
        """A stack of columns or of symmetric matrices, back in the user's basis."""
        if self.basis is None:
            return stack
        return self.basis @ stack if stack.shape[-1] == 1 else self.basis @ stack @ self.basis.T
