"""Checking a law against simulated matrices, and its means against contour quadrature."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.run import float_function
from rmtsym.core.numeric import Values, numerics
from rmtsym.core.quadrature.landmarks import switches
from rmtsym.core.transcendental import precision
from rmtsym.core.verification import means
from rmtsym.core.verification.compare import Reference
from rmtsym.core.verification.report import Comparison, Report, Status
from rmtsym.laws import algebraic
from rmtsym.laws.models.base import M, Model, X, Z, value
from rmtsym.laws.shorten import generic
from rmtsym.laws.values import LawMean
from rmtsym.reference import laws
from rmtsym.reference.runner import repeat

SIZES = (200, 800)
ENTRIES = ("gaussian", "rademacher", "student")
SIMULATION = f"simulation, sizes {SIZES[0]} and {SIZES[1]}"
_MATRICES = (16, 4)  # at each size
_UNSETTLED = 0.01  # A CDF that moves more than this between the sizes is still far from its limit.


@lru_cache(maxsize=16)
def spectra(model: Model, entries: str, seed: int) -> list[list[Any]]:
    """For each size, the eigenvalues of some matrices. Empty if the model cannot be simulated."""
    if not model.is_simulated:
        return []
    try:
        return [
            repeat(partial(_eigenvalues, model, size, entries), count, [seed, size])
            for size, count in zip(SIZES, _MATRICES, strict=True)
        ]
    except RmtsymError:  # a ratio too extreme
        return []


def _eigenvalues(model: Model, size: int, entries: str, rng: np.random.Generator) -> Any:
    return model.sample(rng, size, entries)


def limit_of(statistics: list[Any], rate: float = 1.0, drift: float = 0.0) -> tuple[float, float]:
    """The limit in size of a statistic whose bias falls like size^-rate or faster, and a tolerance for it.

    The limit lies ahead of the larger size, by up to what is left of the drift between the two. `drift` is a
    least size for that, where the statistic's own may be small by accident.
    """
    (small, large), growth = map(np.mean, statistics), SIZES[1] / SIZES[0]
    spreads = [np.std(x, ddof=1) for x in statistics]
    # A few large matrices may agree by chance, but no spectral statistic settles faster than 1/size.
    spreads[1] = max(spreads[1], spreads[0] / growth)
    errors = [spread / len(x) ** 0.5 for spread, x in zip(spreads, statistics, strict=True)]
    share = 1 / (growth**rate - 1)
    bias = share * (max(abs(large - small), drift) + 2 * errors[0])
    return float(large + share * (large - small) / 2), float(4 * errors[1] + bias)


def rate_of(model: Model) -> float:
    """Nonlinear models have terms of order size^(-1/2)."""
    return 0.5 if model.has(sp.Lambda) else 1.0


def equation_of(model: Model) -> Callable[[Any, Any], Any] | None:
    """The model's own relation as a plain mpmath function, if its branch can be followed from -1/z."""
    if not algebraic.has_simple_branch(model) or (step := algebraic.relation(model)) is None:
        return None
    plain, back = generic(step.before - step.after)
    numerator = means.plain(sp.numer(sp.together(plain)), (M, Z, *back))
    constants = [value(x) for x in back.values()]
    return lambda m, z: numerator(m, z, *constants)


@dataclass(frozen=True)
class MeanCheck:
    """Checks an expression in means against laws, each by contour quadrature and by simulation."""

    expr: sp.Expr
    attempts = 1

    def substituted(self, values: Mapping[sp.Symbol, sp.Expr]) -> "MeanCheck":
        return MeanCheck(self.expr.xreplace(values))

    def _combined(
        self, point: Values, each: Callable[[LawMean], Any]
    ) -> tuple[Callable[..., Any], list[Any]]:
        nodes = numerics(self.expr)
        dummies = [sp.Dummy() for _ in nodes]
        outer = self.expr.xreplace(dict(zip(nodes, dummies, strict=True))).xreplace(dict(point))
        return means.plain(outer, tuple(dummies)), [each(node.xreplace(dict(point))) for node in nodes]

    def precise(self, point: Values) -> Reference | None:
        outer, parts = self._combined(point, _by_contour)
        if None in parts:
            return None
        centre = outer(*(y for y, _ in parts))
        moved = (
            outer(*(y + error * (i == j) for i, (y, error) in enumerate(parts))) for j in range(len(parts))
        )
        return Reference(
            "contour quadrature",
            centre,
            mp.fsum(abs(y - centre) for y in moved),
            scale=float(not abs(centre) > 1e-30),
        )

    def sampled(self, point: Values, seed: int) -> Iterator[Reference]:
        def averages(node: LawMean) -> list[Any]:
            f = float_function(node.args[1], node.args[2], ())
            return [
                np.array([f(_snapped(x))[0].mean() for x in run])
                for run in spectra(node.model, ENTRIES[0], seed)
            ]

        outer, parts = self._combined(point, averages)
        if parts and all(parts):
            runs = [
                np.array([float(outer(*row)) for row in zip(*size, strict=True)])
                for size in zip(*parts, strict=True)
            ]
            found, tolerance = limit_of(runs, min(rate_of(node.model) for node in numerics(self.expr)))
            yield Reference(SIMULATION, mp.mpf(found), mp.mpf(tolerance + abs(found) / SIZES[1]))


def _snapped(x: Any) -> Any:
    return np.where(np.abs(x) < 1e-11 * np.abs(x).max(), 0, x)


def _by_contour(node: LawMean) -> tuple[Any, Any] | None:
    """Round an ellipse that holds the spectrum and keeps clear of where f is not analytic."""
    model, f, x = node.args
    if (equation := equation_of(model)) is None or f.has(
        sp.Abs, sp.Max, sp.Min, sp.Piecewise, sp.sign, sp.Heaviside, sp.floor
    ):
        return None
    solver = algebraic.solve(model)
    centre, half = (solver.ends[-1] + solver.ends[0]) / 2, (solver.ends[-1] - solver.ends[0]) / 2 or 1
    reach = 4.0
    for g in (g for g, sharp in switches(f, x).items() if sharp):
        if not g.is_polynomial(x):
            return None
        for root in np.roots([float(c) for c in sp.Poly(g, x).all_coeffs()]):
            w = (complex(root) - centre) / half
            reach = min(reach, abs(w + np.sqrt(w - 1) * np.sqrt(w + 1)) ** 0.5)
    if reach < 1.1 or f.has(sp.tanh, sp.tan, sp.atan, sp.gamma):
        return None
    a, b = (mp.mpf(half) * (reach + sign / mp.mpf(reach)) / 2 for sign in (1, -1))
    function = means.plain(f, (x,))
    return laws.round_ellipse(
        equation, lambda m, z: -function(z) * m, centre, a, b, solver.radius, float(a - half)
    )


@dataclass(frozen=True, repr=False)
class SpectrumReport(Report):
    """With the last model that was simulated, and eigenvalues of it, for a figure."""

    model: Model
    eigenvalues: Any


def check_law(models: list[tuple[Values, Model]], entries: tuple[str, ...], seed: int) -> SpectrumReport:
    """The CDF against simulated eigenvalues, and the mass and moments of the density against the series."""
    rows, eigenvalues = [], np.empty(0)
    for point, model in models:
        named = {x.name: y for x, y in point}
        rows += [_row(named, *x) for x in _moment_rows(model)]
        for kind in entries:
            if runs := spectra(model, kind, seed):
                rows += [_row(named, *x) for x in _cdf_rows(model, kind, runs)]
                eigenvalues = np.concatenate(runs[-1])
    return SpectrumReport(tuple(rows), seed, model, eigenvalues)


Row = tuple[str, str, float, float, float]  # name, method, value, reference and absolute tolerance


def _row(point: Any, name: str, method: str, found: float, reference: float, tolerance: float) -> Comparison:
    error, tolerance = abs(found - reference) / (abs(found) or 1), tolerance / (abs(found) or 1)
    status: Status = "failed" if not error <= tolerance else "passed" if tolerance < 0.01 else "inconclusive"
    return Comparison(name, point, method, found, reference, error, tolerance, status)


def _moment_rows(model: Model) -> Iterator[Row]:
    solver = algebraic.solve(model)
    for k, name in ((0, "the mass"), (2, "E[x²]")):
        with precision(20):
            integral, error = map(float, LawMean(model, X**k, X).estimate((), 15))
        series = float(solver.scaled_moments[k] * solver.radius**k)
        tolerance = error + 1e-9 * series + 1e-13 * solver.radius**k
        yield name, "Cauchy's formula on a large circle", integral, series, tolerance


def _cdf_rows(model: Model, entries: str, runs: list[list[Any]]) -> Iterator[Row]:
    """Each compares the larger of the two sides of a point.

    It is the largest distance between two CDFs that falls at a known rate. At one point the bias may stand
    still for a while, as it does near an edge, so far from the limit a failure must stand out from that.
    """
    solver = algebraic.solve(model)
    method, cuts = f"simulation with {entries} entries, sizes {SIZES[0]} and {SIZES[1]}", _test_points(solver)
    small, large = (np.array([np.mean(y[:, None] <= cuts, axis=0) for y in run]) for run in runs)
    drift = float(np.abs(large.mean(axis=0) - small.mean(axis=0)).max())
    for F, *statistics in zip(solver.cdf(cuts), small.T, large.T, strict=True):
        found, tolerance = limit_of(statistics, rate_of(model))
        if drift > _UNSETTLED and abs(F - found) > tolerance + 1 / SIZES[1]:
            _, tolerance = limit_of(statistics, rate_of(model), drift)
        yield "the CDF", method, max(F, 1 - F), found if F > 0.5 else 1 - found, tolerance + 1 / SIZES[1]
    # This sees an error of scale where an atom holds most of the mass. Outliers are no part of a law.
    squares = [[np.mean(np.minimum(y * y, 2 * solver.radius**2)) for y in run] for run in runs]
    series = solver.scaled_moments[2] * solver.radius**2
    found, tolerance = limit_of(squares, rate_of(model))
    yield "E[x²]", method, series, found, tolerance + 2 * series / SIZES[1]


def _test_points(solver: Any) -> Any:
    """Quantiles of the law, moved off its atoms."""
    x = solver.rough_quantiles(np.array([0.03, 0.25, 0.5, 0.75, 0.97]))
    return np.unique(x + 1e-7 * solver.radius * np.isin(x, [at for at, _ in solver.atoms]))
