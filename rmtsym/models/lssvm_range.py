"""How far the theorem on the LS-SVM may be from the machine that is trained, at the user's own size.

To second order, the kernel is the inner product of three sets of features: the sample, its squared norm and
its products of two entries. The theorem takes the weights along the difference of the class means in those
features, and g to be Gaussian. Here the weights are shrunk as in ridge regression, and g has a third and a
fourth cumulant. That is too rough to give as a result, but it shows when the theorem is off.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from rmtsym.core.lowering.interpolate import Array
from rmtsym.models.spectral import Spectrum
from rmtsym.reference.mixtures import Classes, full

_SIDES = np.array([1, -1])  # on which each class errs


class Axes(NamedTuple):
    """Two classes, along the eigenvectors of C₁ + C₂. Each axis stands for so many `copies`."""

    d: Array
    variances: Array  # a row for each class
    copies: float
    across: float  # Σ Δᵢⱼ², off the diagonal
    across_noise: Array  # the same, weighted by the variances of each class along i and j

    @classmethod
    def of(cls, classes: Classes, copies: float) -> "Axes":
        d = classes.means[1] - classes.means[0]
        if all(C.ndim == 1 for C in classes.covariances):
            return cls(d, np.array(classes.covariances), copies, 0, np.zeros(2))
        first, second = map(full, classes.covariances)
        spectrum = Spectrum.of((first + second) / 2)
        Delta = spectrum.rotated_form(second - first)
        C = spectrum.values - np.outer(_SIDES / 2, Delta.diagonal())
        np.fill_diagonal(Delta, 0)
        return cls(spectrum.rotated(d), C, copies, np.vdot(Delta, Delta), np.vecdot(C @ Delta**2, C))

    @property
    def dimension(self) -> float:
        return self.copies * len(self.d)

    @property
    def overlaps(self) -> Any:
        """Tr[CₐC_b]."""
        return self.copies * self.variances @ self.variances.T + np.outer(_SIDES, _SIDES) * self.across / 4


class Decision(NamedTuple):
    """The law of g − (c₂ − c₁), with a row for each point of a sweep and a column for each class."""

    mean: Array
    deviation: Array
    skewness: Array
    kurtosis: Array
    whitening: Array  # the largest share by which a weight is shrunk, or the variance inflated
    bend: Array  # the square of what the kernel's expansion takes to be small

    def cause(self, row: int, is_bent: bool) -> str:
        if is_bent:
            return (
                "the distances vary too much to expand the kernel about τ: it is too narrow, p is too small, "
                "or a few directions dominate the covariances; widen it, or whiten the data"
            )
        if not self.whitening[row] < 0.1:
            return (
                "the machine whitens the data, which the theorem leaves out: lam is too large for the top "
                "eigenvalues of the covariances; lower it, or whiten the data"
            )
        return (
            "terms that the theorem drops are large: n or p is small, f′(τ) is near 0, or a few directions "
            "dominate the covariances; whiten the data, or try refined=True"
        )

    def errors(self, threshold: Array) -> tuple[Array, Array]:
        """By Edgeworth's series, and a margin for the terms that a quadratic kernel lacks.

        The margin is empirical: it is set by training on a wide range of classes and kernels.
        """
        z = _SIDES * (threshold[:, None] - self.mean) / self.deviation
        series = _SIDES * self.skewness * (z**2 - 1) / 6 + self.kurtosis * (z**3 - 3 * z) / 24
        return ndtr(-z) + np.exp(-(z**2) / 2) * series / np.sqrt(2 * np.pi), self.bend * np.exp(
            -(z**2) / 4
        ) / 5


def _shrinking(t: Array, counts: Array, n: Array, ridge: Array) -> tuple[Array, Array, Array]:
    """For features of variances t: the effective ridge, each weight's factor, and the variance's divisor."""
    kappa = ridge + np.abs(t) @ counts[:, None] / n
    for _ in range(50):
        kappa = ridge + kappa * (t / (t + kappa)) @ counts[:, None] / n
    kept = kappa / (t + kappa)
    return kappa, kept, 1 - (1 - kept) ** 2 @ counts[:, None] / n


def _variance_of_products(axes: Axes, sizes: Array, is_distance: bool) -> Any:
    """What the products of entries add to the variance beyond their squares, for f″/p² = 1."""
    x = axes.overlaps
    own = x.diagonal()
    return 8 * (axes.across_noise + 1 / sizes @ (x**2 + is_distance * x * (own + own[:, None])))


def _bend(axes: Axes, shares: Array, f1: Array, f2: Array, is_distance: bool) -> Any:
    """From the spread of the distances: against the scale on which the kernel's slope changes, and τ."""
    spread = 2 * np.sqrt(np.trace(axes.overlaps)) / axes.dimension
    relative = spread / (2 * shares @ axes.variances.mean(axis=1, keepdims=True))
    return np.fmin(np.abs(f2 / f1) * spread, (3 if is_distance else 1.5) * relative) ** 2 + relative**2 / 5


def decision(axes: Axes, sizes: Array, lam: Array, derivatives: list[Array], is_distance: bool) -> Decision:
    """The `derivatives` are f′(τ), f″(τ), and the multiple of I in the kernel matrix. All are columns."""
    (f1, f2, shift), C, p = derivatives, axes.variances, axes.dimension
    n, counts = sizes.sum(axis=1, keepdims=True), np.append(np.full(len(axes.d), axes.copies), 1)
    c, Delta = sizes / n, C[1] - C[0]
    # The features are the axes, and last the squared norm over p.
    gap = np.append(axes.d, Delta.mean())
    spread = np.column_stack([C, 2 * axes.overlaps.diagonal() / p**2])
    weights = np.hstack([np.repeat(-2 * f1 / p, len(axes.d), axis=1), f2])
    kappa, kept, left = _shrinking(weights * (c @ spread), counts, n, 1 / lam + shift / n)
    w, noise = weights * kept, 1 / sizes @ spread
    D = w @ (counts * gap**2)[:, None] + 2 * f2 * (axes.copies * Delta @ Delta + axes.across) / p**2
    bias = w @ (counts * (spread[1] - spread[0]))[:, None] / n  # A training sample sees its own entry.
    squares = w[:, -1:] * gap[-1] / p + 2 * f2 * Delta / p**2  # the weight of each squared entry
    off_diagonal = np.outer(1 / sizes @ _SIDES, _SIDES) * axes.across / 4
    variance = (
        (w * gap)[:, :-1] ** 2 @ C.T
        + 2 * axes.copies * squares**2 @ (C**2).T
        + (w**2 * noise) @ (counts * spread).T
        + np.mean(w[:, :-1] ** 2, axis=1, keepdims=True) * off_diagonal
        + (f2 / p**2) ** 2 * _variance_of_products(axes, sizes, is_distance)
    )
    gain = 2 / (kappa / c.prod(axis=1, keepdims=True) + D)
    return Decision(
        gain * (-_SIDES * c[:, ::-1] * D - bias),
        np.abs(gain) * np.sqrt(variance / left),
        np.sign(gain) * 8 * axes.copies * squares**3 @ (C**3).T / variance**1.5,
        6 * (w**2 * noise) ** 2 @ (counts * spread**2).T / variance**2,
        np.maximum(np.abs(1 - kept).max(axis=1), 1 - left[:, 0]),
        _bend(axes, c, f1, f2, is_distance),
    )
