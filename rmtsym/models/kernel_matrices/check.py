"""The check of an equivalent: simulate the residual R = K − K̃ at three sizes.

‖R‖ must fall. It falls slowly, so it can hide a wrong coefficient, which contrasts find: the part of R along
each term B of the formula, tr(RB)/max(‖B‖_F, |tr B|). A contrast is at most about ‖R‖, so it too must
vanish, and it is far less noisy. It fails if its extrapolations to infinite size agree on another limit.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import sympy as sp

from rmtsym.core import printing
from rmtsym.core.verification.report import Comparison, Report, Status
from rmtsym.gaussian.activation import Activation
from rmtsym.models.kernel_matrices.data import Population, levels, terms, true_kernel
from rmtsym.models.kernel_matrices.symbols import NULL
from rmtsym.reference.mixtures import Classes
from rmtsym.reference.runner import repeat
from rmtsym.reference.simulation import Array

TOLERANCE = 0.02  # of a contrast, against the norm of the centred kernel matrix
_FACTORS, _TRIALS = (1, 3, 9), (48, 16, 8)
_SMALLEST = 100  # dimension
_ROUNDING = 1e-9
_DECAY = "the size before"


class Size(NamedTuple):
    """The operator norm of the residual at one size, as a mean over runs."""

    p: int
    n: int
    error: float
    standard_error: float
    runs: int

    def __str__(self) -> str:
        return (
            f"At p = {self.p:,} and n = {self.n:,} the operator-norm error is {self.error:.3g} ± "
            f"{self.standard_error:.1g} ({self.runs} runs)."
        )


@dataclass(frozen=True, repr=False)
class NormReport(Report):
    """`sizes` holds the operator-norm errors, and `scale` the norm of the centred kernel matrix."""

    sizes: tuple[Size, ...]
    scale: float
    subject: str

    @property
    def errors(self) -> dict[str, float]:
        return {method: x for method, x in super().errors.items() if method != _DECAY}

    def _details(self) -> list[str]:
        scale = f"The kernel matrix of {self.subject} has the norm {self.scale:.3g} once centred."
        return [*map(str, self.sizes), scale]


def copies_needed(p: int) -> int:
    return -(-_SMALLEST // p)


def _grown(kind: str, classes: Classes, factor: int) -> Population:
    """A larger problem with the same τ, the same ‖μₐ‖, and the same S, T and traces over √p, to first order.

    `Classes.enlarged` would draw the shapes of the covariances together, and a wrong S would vanish.
    """
    own, copies = levels(classes), factor * copies_needed(classes.dimension)
    common = 1 if kind == "scaled" else np.average(own, weights=classes.sizes)
    kept, covariances = copies**-0.25 if kind == "scaled" else 1, []
    for C, level in zip(classes.covariances, own, strict=True):
        shape = kept * C / level + (1 - kept) * (1 if C.ndim == 1 else np.eye(len(C)))
        covariances.append((common + (level - common) / copies**0.5) * shape)
    return Population(
        kind, Classes(classes.means, tuple(covariances), tuple(factor * n for n in classes.sizes)), copies
    )


def _centred(A: Array) -> Array:
    rows = A - A.mean(axis=0)
    return np.asarray(rows - rows.mean(axis=1)[:, None])


def _norm(A: Array) -> float:
    return float(np.abs(np.linalg.eigvalsh(A)).max())


def _trial(
    population: Population,
    f: Activation,
    body: sp.MatrixExpr,
    coefficients: Mapping[sp.Symbol, float],
    with_scale: bool,
    rng: np.random.Generator,
) -> dict[str, float]:
    samples, index = population.sample(rng)
    K = true_kernel(population.kind, f, samples)
    parts = list(terms(body, coefficients, population.matrices(f, samples, index), population.dimension))
    seen = _centred if population.kind == "features" else np.asarray
    R = seen(K - sum(c * B for _, c, B in parts))
    found = {"error": _norm(R)}
    if with_scale:
        found |= {"scale": _norm(_centred(K)), "rounding": _ROUNDING * len(K) * float(np.abs(K).max())}
    off_diagonal = R - np.diag(R.diagonal())
    for part, _, whole in (x for x in parts if x[0] != NULL):  # That matrix has no coefficient.
        B = seen(whole)
        along = np.trace(R) if part.is_Identity else np.vdot(off_diagonal, B)
        size = max(float(np.linalg.norm(B)), abs(float(np.trace(B))))
        is_there = size > _ROUNDING * np.linalg.norm(whole)
        found[f"the term in {printing.text(part)}"] = float(along) / size if is_there else 0.0
    return found


def _decay(sizes: Sequence[Size], rate: float, rounding: float) -> Comparison:
    """By how much the error fell over the last step, against half of the rate that the theory gives."""
    before, after = sizes[-2:]
    ratio = after.error / before.error if after.error > rounding else 0.0
    spread = ratio and ratio * math.hypot(*(x.standard_error / x.error for x in (before, after)))
    allowed, flat = ((before.p / after.p) ** (rate * share) for share in (0.5, 0.2))
    status: Status = "inconclusive"
    if ratio + 2 * spread < allowed or ratio - 4 * spread > flat:
        status = "passed" if ratio < allowed else "failed"
    return Comparison(
        "the operator-norm error", {}, _DECAY, after.error, before.error, ratio, allowed, status
    )


def _extrapolated(means: Array, errors: Array, rate: float) -> tuple[Array, Array]:
    """The last value, then the limits of a line and a parabola in p to the power −rate, with their errors."""
    h = np.array(_FACTORS, dtype=float) ** -rate
    line, parabola = (np.linalg.inv(np.vander(x))[-1] for x in (h[1:], h))
    weights = np.array([[0, 0, 1], [0, *line], parabola])
    return weights @ means, np.linalg.norm(weights * errors, axis=1)


def _contrast(name: str, means: Array, errors: Array, rate: float, scale: float, floor: float) -> Comparison:
    """A failure allows for a fall as slow as `rate`. A pass extrapolates less far, in 1/√p."""
    (last, line, parabola), noise = _extrapolated(means, errors, rate)
    # With a limit of 0, the line is off by its curvature alone, which the parabola measures.
    allowed = 4.5 * noise[1] + 2 * abs(parabola - line) + floor
    is_wrong = abs(line) > allowed and parabola * np.sign(line) > 2.5 * noise[2] and line * last > last**2 / 2
    if is_wrong:
        error, tolerance = abs(line) / scale, allowed / scale
    else:
        limits, spreads = _extrapolated(means, errors, 1 / 2)
        error, tolerance = (np.abs(limits) + 2.5 * spreads).min() / scale, TOLERANCE
    is_stuck = abs(last) > max(4 * noise[0] + floor, 0.7 * np.abs(means[:-1]).max())  # however small it is
    is_small = error < TOLERANCE and not is_stuck
    status: Status = "passed" if is_small else "inconclusive"
    if is_wrong:
        status = "failed"
    return Comparison(
        name, {}, "contrasts of the residual", 0.0, float(line), float(error), float(tolerance), status
    )


def _judged(
    kind: str, populations: Sequence[Population], runs: Sequence[Sequence[Mapping[str, float]]]
) -> tuple[tuple[Comparison, ...], tuple[Size, ...], float]:
    def summary(key: str) -> tuple[Array, Array]:
        values = [np.array([x[key] for x in own]) for own in runs]
        return np.array([x.mean() for x in values]), np.array([x.std(ddof=1) / len(x) ** 0.5 for x in values])

    rounding, scale = (float(np.mean([x[key] for x in runs[0]])) for key in ("rounding", "scale"))
    unit = max(scale, 1e3 * rounding) or 1.0
    sizes = tuple(
        Size(x.dimension, sum(x.classes.sizes), float(error), float(spread), len(own))
        for x, own, error, spread in zip(populations, runs, *summary("error"), strict=True)
    )
    # In the spiked model ‖Eₐ‖ may fall like p^(−1/4), and a jump in f halves that rate in the norm.
    is_isotropic = all(C.ndim == 1 and np.ptp(C) == 0 for C in populations[0].classes.covariances)
    in_norm = 1 / 8 if kind == "scaled" else 1 / 2
    in_contrasts = 1 / 4 if kind == "scaled" and not is_isotropic else 1 / 2
    names = (key for key in runs[-1][0] if key != "error")
    contrasts = (_contrast(key, *summary(key), in_contrasts, unit, rounding + 1e-4 * unit) for key in names)
    return (_decay(sizes, in_norm, rounding), *contrasts), sizes, scale


def verify(
    kind: str,
    f: Activation,
    classes: Classes,
    body: sp.MatrixExpr,
    coefficients: Mapping[sp.Symbol, float],
    seed: int,
) -> NormReport:
    """If a first round of runs leaves anything open, a second adds three times as many."""
    populations = [_grown(kind, classes, factor) for factor in _FACTORS]
    runs: list[list[dict[str, float]]] = [[] for _ in populations]
    for more in (1, 3):
        for k, population in enumerate(populations):
            trial = partial(_trial, population, f, body, coefficients, k == 0)
            runs[k] += repeat(trial, more * _TRIALS[k], [seed, k, more])
        rows, sizes, scale = _judged(kind, populations, runs)
        report = NormReport(rows, seed, sizes, scale, printing.text(f.expr))
        if report.status != "inconclusive":
            break
    return report
