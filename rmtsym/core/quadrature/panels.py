"""Gauss-Legendre panels that resolve f(r x) at several scales r at once, in the Gaussian L2 norm."""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.quadrature.profile import Profile

_MAX_SPLITS = 2000
_NODES, _WEIGHTS = legendre.leggauss(24)
_LAST_TWO = legendre.legvander(_NODES, 23)[:, -2:] * _WEIGHTS[:, None] * 5  # orthonormal coefficients

Sides = list[tuple[Profile, Array]]  # functions, each with its scales


class Samples(NamedTuple):
    ends: Array  # of the panels
    x: Array
    root_weight: Array  # of the rule for dx
    rows: Array  # f(r x) times the roots of the weight and of the Gaussian density, over the norm
    norms: Array  # sqrt(E[f(r x)^2])
    unresolved: float  # the relative L2 error with which the panels hold the rows


def rule(lo: Array, hi: Array) -> tuple[Array, Array]:
    """The nodes and weights of each panel, in a row."""
    half = (hi - lo)[:, None] / 2
    return (lo[:, None] + half) + half * _NODES, half * _WEIGHTS


def sampled(sides: Sides, ends: Array, tolerance: float) -> Samples:
    """One row for each scale of each side, on the panels between these ends, halved as needed."""
    starts, x, root_weight, rows, unresolved = _resolve(sides, ends, tolerance)
    scale = np.abs(rows).max(axis=1, keepdims=True) + 1e-300
    rows = rows / scale * root_weight
    norms = np.linalg.norm(rows, axis=1, keepdims=True)
    rows /= np.where(norms, norms, 1)
    return Samples(np.union1d(starts, ends), x, root_weight, rows, (norms * scale)[:, 0], unresolved)


def first_cuts(sides: Sides, longest: float) -> Array:
    """Even panels, cut again at each kink and round each narrow feature."""
    reach = max(f.reach(r) for f, r in sides)
    cuts = [np.linspace(-reach, reach, 1 + math.ceil(2 * reach / longest))]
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


def _resolve(sides: Sides, ends: Array, tolerance: float) -> tuple[Array, Array, Array, Array, float]:
    """Halve each panel whose last Legendre coefficients are too large. The rows are not yet scaled."""
    lo, hi = ends[:-1], ends[1:]
    kept: list[tuple[Array, ...]] = []
    norms, unresolved = None, 0.0
    while len(lo):
        (x, weight), half = rule(lo, hi), (hi - lo)[:, None] / 2
        y = np.concatenate([f(r[:, None, None] * x) for f, r in sides]) * (
            np.exp(-x * x / 4) / (2 * np.pi) ** 0.25
        )
        if norms is None:
            norms = (np.abs(y) * np.sqrt(half)).max(axis=(1, 2))[:, None] + 1e-300
        error = (np.abs(y @ _LAST_TWO).sum(axis=2) * np.sqrt(half[:, 0]) / norms).max(axis=0) / 8
        split = (error > tolerance / 4) & (hi - lo > 1e-14 * np.abs(hi) + 1e-60)
        if sum(len(part[0]) for part in kept) + len(lo) + split.sum() > len(ends) + _MAX_SPLITS:
            split[:] = False
        kept.append((lo[~split], x[~split], np.sqrt(weight[~split]), y[:, ~split]))
        unresolved = math.hypot(unresolved, *error[~split])
        middle = (lo + hi)[split] / 2
        lo, hi = np.concatenate([lo[split], middle]), np.concatenate([middle, hi[split]])
    starts, nodes, weights, samples = zip(*kept, strict=True)
    stacked = np.concatenate(samples, axis=1)
    return (
        np.concatenate(starts),
        np.concatenate(nodes).ravel(),
        np.concatenate(weights).ravel(),
        stacked.reshape(len(stacked), -1),
        unresolved,
    )
