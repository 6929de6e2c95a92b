"""E[f(r1 x) g(r2 y)] = sum_k a_k(r1) b_k(r2) rho^k for standard normal x and y (Mehler 1866), in float64.

Parseval's identity gives what each series leaves out, and with it a bound on the error:
|rho|^n times the geometric mean of the two tails.
"""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray

from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.quadrature.profile import Profile

Indices = NDArray[np.intp]

MAX_TERMS = 4096
_BATCH = 32  # terms between two looks at the tails
_MAX_PANELS = 2000
_NODES, _WEIGHTS = legendre.leggauss(24)
_LAST_TWO = legendre.legvander(_NODES, 23)[:, -2:] * _WEIGHTS[:, None] * 5  # orthonormal coefficients


class Series:
    """Hermite coefficients of f at each scale r1 and of g at each r2, each row scaled to unit norm."""

    def __init__(self, f: Profile, r1: Array, g: Profile, r2: Array, rho: float, tolerance: float) -> None:
        """Enough terms for correlations up to `rho` in size, if that many are allowed."""
        shared = f is g and np.array_equal(r1, r2)
        sides = [(f, r1)] if shared else [(f, r1), (g, r2)]
        needed = math.log(tolerance / 2) / math.log(max(rho, 0.01)) if rho < 1 else math.inf
        terms = int(min(needed + 1, MAX_TERMS))
        x, root_weight, samples, self._unresolved = _resolve(sides, terms, tolerance / 4)
        scale = np.abs(samples).max(axis=1, keepdims=True) + 1e-300
        samples = samples / scale * root_weight
        norms = np.linalg.norm(samples, axis=1, keepdims=True)
        samples /= np.where(norms, norms, 1)
        tails, batches, functions = (norms[:, 0] > 0).astype(float), [], _hermite_functions(x, root_weight)
        for n in range(_BATCH, terms + _BATCH, _BATCH):
            batches.append(samples @ np.array(list(islice(functions, _BATCH))).T)
            tails = tails - (batches[-1] ** 2).sum(axis=1)
            if (tails.max() + 4e-15) * rho**n <= tolerance / 2:
                break
        coefficients, tails, norms = np.hstack(batches), np.abs(tails) + 4e-15, (norms * scale)[:, 0]
        first, second = slice(len(r1)), slice(0 if shared else len(r1), None)
        self.a, self.b = coefficients[first], coefficients[second]
        self.tails, self.norms = (tails[first], tails[second]), (norms[first], norms[second])

    def _powers(self, rho: Array) -> Array:
        powers = np.ones((len(rho), self.a.shape[1]))
        powers[:, 1:] = rho[:, None]
        with np.errstate(under="ignore"):
            np.cumprod(powers, axis=1, out=powers)
        powers[np.abs(powers) < 1e-100] = 0  # Subnormal numbers are slow.
        return powers

    def error(self, i: Indices, j: Indices, rho: Array) -> Array:
        """A bound on the error of the normalised kernel."""
        with np.errstate(under="ignore"):
            truncation = np.sqrt(self.tails[0][i] * self.tails[1][j]) * np.abs(rho) ** self.a.shape[1]
        return np.asarray(truncation + 2 * self._unresolved)

    def at(self, i: Indices, j: Indices, rho: Array) -> Array:
        """The normalised kernel between r1[i] and r2[j]."""
        step = 2**19 // self.a.shape[1]
        parts = (slice(start, start + step) for start in range(0, len(rho), step))
        return np.concatenate(
            [np.einsum("nk,nk,nk->n", self.a[i[s]], self.b[j[s]], self._powers(rho[s])) for s in parts]
        )

    def grid(self, rho: Array) -> Array:
        """The same for all i, j and rho, in that order of axes."""
        # Far from rho = 1 most powers are 0, and their terms can be left out.
        kept = (np.trim_zeros(powers, "b") for powers in self._powers(rho))
        return np.stack([(self.a[:, : len(p)] * p) @ self.b[:, : len(p)].T for p in kept], axis=-1)


def _hermite_functions(x: Array, root_weight: Array) -> Iterator[Array]:
    """P_k(x) times the roots of the Gaussian density and of the quadrature weight."""
    previous, current = np.zeros_like(x), root_weight * np.exp(-x * x / 4) / (2 * np.pi) ** 0.25
    for k in range(MAX_TERMS + _BATCH):
        yield current
        following = x * current
        following -= math.sqrt(k) * previous
        following *= (k + 1) ** -0.5
        previous, current = current, following


def _first_cuts(sides: list[tuple[Profile, Array]], terms: int) -> Array:
    """Even panels for the Hermite functions, cut again at each kink and round each narrow feature."""
    reach = max(f.reach(r) for f, r in sides)
    cuts = [np.linspace(-reach, reach, 1 + math.ceil(reach * math.sqrt(terms + 40) / 10))]
    for f, r in sides:
        scales = r[r > 0]
        for point, width in zip(*f.marks(r.max()), strict=True) if len(scales) else ():
            own = scales if point else scales[[scales.argmax()]]
            steps = np.clip(width or 1, 1e-3, 1) / own[:, None] * 8.0 ** np.arange(12)
            steps[(steps > 0.1) | (steps[:, :1] > 0.005)] = 0  # Finer changes could hide between nodes.
            cuts += [point / own * (not width), point / own[:, None] + steps, point / own[:, None] - steps][
                : 3 if steps.any() else 1
            ]
    return np.unique(np.clip(np.concatenate([c.ravel() for c in cuts]), -reach, reach))


def _resolve(
    sides: list[tuple[Profile, Array]], terms: int, tolerance: float
) -> tuple[Array, Array, Array, float]:
    """Gauss-Legendre panels that resolve each f(r x) and the Hermite functions.

    Returns the nodes, the roots of their weights, each f(r x) times the root of the Gaussian density,
    and the relative L2 error with which the panels hold those.
    """
    ends = _first_cuts(sides, terms)
    lo, hi = ends[:-1], ends[1:]
    kept: list[tuple[Array, Array, Array]] = []
    norms, unresolved = None, 0.0
    while len(lo):
        half = (hi - lo)[:, None] / 2
        x = (lo[:, None] + half) + half * _NODES
        y = np.concatenate([f(r[:, None, None] * x) for f, r in sides]) * (
            np.exp(-x * x / 4) / (2 * np.pi) ** 0.25
        )
        if norms is None:
            norms = (np.abs(y) * np.sqrt(half)).max(axis=(1, 2))[:, None] + 1e-300
        error = (np.abs(y @ _LAST_TWO).sum(axis=2) * np.sqrt(half[:, 0]) / norms).max(axis=0) / 8
        split = (error > tolerance / 4) & (hi - lo > 1e-14 * np.abs(hi) + 1e-60)
        if sum(len(part[0]) for part in kept) + len(lo) + split.sum() > _MAX_PANELS:
            split[:] = False
        kept.append((x[~split], np.sqrt(half * _WEIGHTS)[~split], y[:, ~split]))
        unresolved = math.hypot(unresolved, *error[~split])
        middle = (lo + hi)[split] / 2
        lo, hi = np.concatenate([lo[split], middle]), np.concatenate([middle, hi[split]])
    nodes, weights, samples = zip(*kept, strict=True)
    stacked = np.concatenate(samples, axis=1)
    return (
        np.concatenate(nodes).ravel(),
        np.concatenate(weights).ravel(),
        stacked.reshape(len(stacked), -1),
        unresolved,
    )
