"""How far the errors of random features move from the theorem's, because their leverages are uneven.

The theorem takes σᵀ(K + κI)⁻¹σ to be the same for all features σ. If it is τ times its mean, leaving the
feature out shows that it counts with the weight w = (1 + δ)/(1 + τδ). So K becomes E[wσσᵀ], and the variance
has w². The means are over a few drawn features, and K is taken to keep its eigenvectors.
"""

from typing import NamedTuple

import numpy as np
import scipy

from rmtsym.core.lowering.interpolate import Array
from rmtsym.models.effective_ridge import largest_root
from rmtsym.models.spectral import VANISHING

Pair = tuple[Array, Array]  # on the training data, and on the test data
PROBES = 256  # features
_ROUNDS = 4


def probing_weights(p: int) -> Array:
    """Gaussian columns whose norms are evenly spread quantiles, since the largest matter most."""
    W = np.random.default_rng(0).standard_normal((p, PROBES))
    squares = 2 * scipy.special.gammaincinv(p / 2, (np.arange(PROBES) + 0.5) / PROBES)
    return np.asarray(W * np.sqrt(squares) / np.linalg.norm(W, axis=0))


class Bands(NamedTuple):
    """A problem whose eigenvalues of K are pooled by octaves, so that a sweep costs little."""

    sizes: Array
    values: Array
    squares: Array  # of each feature in each band, as a mean over its directions
    targets: Array  # their squared norm in each band
    gains: Array  # the mean square on the test data of a feature that is 1 along each direction of a band
    products: Array  # between the test targets and the test predictions of each band
    rests: Array  # the mean square of each test feature, less what its training values predict
    rest: float  # the exact mean of `rests`
    samples: int  # for training

    @classmethod
    def of(cls, t: Array, cross: Array, diagonal: Array, targets: Pair, features: Pair) -> "Bands":
        """In the eigenbasis of K. `cross` is the kernel against the test data, and `diagonal` is theirs."""
        (Y, Y_test), (F, F_test), tested = targets, features, max(len(diagonal), 1)
        octaves = np.frexp(t)[1]
        bands = (octaves == np.unique(octaves[t > 0])[:, None]) & (t > 0)
        sizes, B = bands.sum(axis=1), cross / np.where(t > 0, t, 1)[:, None]
        values, explained = bands @ t / sizes, bands @ np.vecdot(B, cross) / tested
        fits = np.array([Y_test.ravel(), *((B[x].T @ Y[x]).ravel() for x in bands)])
        return cls(
            sizes,
            values,
            bands @ F**2 / sizes[:, None],
            bands @ np.vecdot(Y, Y),
            explained / values,
            fits @ fits.T / tested,
            np.sum((F_test - B.T @ F) ** 2, axis=0) / tested,
            max(diagonal.sum() / tested - explained.sum(), 0),
            len(t),
        )

    def even(self) -> "Bands":
        """As the theorem has it, with every feature like the mean."""
        return self._replace(squares=self.values[:, None], rests=np.array([self.rest]))

    def unevenness(self, kappa: Array) -> Pair:
        """The degrees of freedom, and the variance of τ beyond that of Gaussian features."""
        R = 1 / (self.values + kappa[:, None])
        leverages, shares = (R * self.sizes) @ self.squares + 1e-300, R * self.values
        freedom, tau = shares @ self.sizes + 1e-300, leverages / leverages.mean(axis=1, keepdims=True)
        return freedom, np.maximum(tau.var(axis=1) - 2 * (shares / freedom[:, None]) ** 2 @ self.sizes, 0)

    def errors(self, width: Array, penalty: Array) -> dict[str, Array]:
        """The test error, and the part of the training error that lies in the range of K."""
        m, S = self.sizes, self.squares
        penalty = np.maximum(penalty, VANISHING * self.values[0] * width)
        u, share = self.values[None], np.ones((len(width), 1))  # K is u, for a share of the features.
        for step in range(_ROUNDS + 1):
            kappa = largest_root(u, m, share[:, 0] * width, penalty)[:, None]
            R = 1 / (u + kappa)
            if step == _ROUNDS:
                break
            freedom, leverages = (R * u) @ m[:, None], (R * m) @ S + 1e-300
            delta = freedom / np.maximum(share * width[:, None] - freedom, 1e-12 * freedom)
            tau = leverages / leverages.mean(axis=1, keepdims=True)
            w = (1 + delta) / (1 + tau * delta)
            share = np.mean(w * tau, axis=1, keepdims=True)
            u = w @ S.T / (share * S.shape[1])
        w = (w / share) ** 2 / (width[:, None] * S.shape[1])
        # The mean square of the solution in each band solves q = R²(targets + m E[w² S Sᵀ]q/N).
        root = m**0.5 * R
        coupling = root[:, :, None] * ((w[:, None] * S) @ S.T) * root[:, None]
        system = (1 + 1e-10) * np.eye(len(m)) - coupling  # It is singular at the threshold.
        q = root * np.linalg.solve(system, (self.targets * root / m)[..., None])[..., 0]
        variance = np.vecdot(w * (q @ S), self.rests + (self.gains * (kappa * R) ** 2) @ S)
        fit = np.hstack([-np.ones_like(kappa), u * R])
        bias = np.vecdot(fit @ self.products, fit)
        return {"test_mse": bias + variance, "train_mse": np.sum(kappa**2 * q, axis=1) / self.samples}
