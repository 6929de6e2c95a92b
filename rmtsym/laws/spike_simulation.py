"""Spikes put on simulated spectra, with their outliers found by Lanczos's method."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from rmtsym.laws import checks
from rmtsym.laws.models.base import Model, rounded
from rmtsym.reference import laws, runner

_DIRECTIONS = 320  # of the spike, at each size


@lru_cache(maxsize=64)
def simulate(model: Model, kind: str, ell: float, side: int, seed: int) -> list[dict[str, Any]]:
    """For each size, the mean location and alignments over random directions, for each simulated matrix.

    The outlier is above the spectrum if `side` is 1, and below it if -1.
    """
    runs = []
    for k, run in enumerate(checks.spectra(model, "gaussian", seed)):
        trials = [partial(_spiked, np.sort(x), model, kind, ell, side, _DIRECTIONS // len(run)) for x in run]
        rows = runner.run(trials, [seed, 1, k])
        runs.append({key: np.array([row[key] for row in rows]) for key in rows[0]})
    return runs


def _spiked(
    x: Any, model: Model, kind: str, ell: float, side: int, count: int, rng: np.random.Generator
) -> dict[str, float]:
    """A uniform direction is uniform in the eigenbasis too, so the matrix can be taken as diag(x)."""

    def directions(size: int) -> Any:
        u = rng.standard_normal((size, count))
        return u / np.linalg.norm(u, axis=0)

    def along(u: Any, v: Any) -> Any:
        return u * np.einsum("ij,ij->j", u, v)

    u, d = directions(len(x)), x[:, None]
    if kind == "additive":
        return _extreme(lambda v: d * v + ell * along(u, v), u, side, "alignment")
    if kind == "multiplicative":
        k = np.sqrt(1 + ell) - 1
        return _extreme(lambda v: (w := d * (v + k * along(u, v))) + k * along(u, w), u, side, "alignment")
    n = round(len(x) / rounded(model.ratio))
    rank = min(n, len(x))
    s, v = np.sqrt(x[::-1][:rank].clip(0))[:, None], directions(n)
    if kind == "population":  # one more row of data
        v, u = v * np.sqrt((1 + ell) * rng.chisquare(n, count) / n), np.eye(len(x) + 1)[:, [-1] * count]
        ell = 1.0

    def times(left: Any, right: Any, w: Any) -> Any:
        """The data over sqrt(n), or its transpose, times w."""
        product = np.sqrt(ell) * left * np.einsum("ij,ij->j", right, w)
        product[:rank] += s * w[:rank]
        return product

    found = _extreme(
        lambda w: times(u, v, times(v, u, w)), u, None if kind == "population" else 1, "alignment"
    )
    if kind == "information-plus-noise":
        found |= _extreme(lambda w: times(v, u, times(u, v, w)), v, 1, "right_alignment")
    return found


def _extreme(apply: Callable[[Any], Any], u: Any, side: float | None, name: str) -> dict[str, float]:
    """The top or bottom eigenvalue, or with no side the one that holds most of u, and u's weight on it."""
    values, weights = laws.ritz(apply, u)
    same = np.abs(values[:, :, None] - values[:, None, :]) < 1e-4 * np.abs(values).max()
    weights = np.einsum("kij,kj->ki", same, weights)  # Lanczos's method may split one eigenvalue in copies.
    real = np.where(weights > 1e-9, values * np.sign(side or 1), -np.inf)
    chosen = range(len(values)), (weights if side is None else real).argmax(axis=1)
    return {"location": float(values[chosen].mean()), name: float(weights[chosen].mean())}
