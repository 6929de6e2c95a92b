"""A linear classifier trained on any convex loss (Mai, Liao and Couillet 2019; Liao 2019, Theorem 3.8)."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import sympy as sp
from scipy.special import ndtr

from rmtsym.core import notation, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.special import Phi
from rmtsym.gaussian.activation import Activation
from rmtsym.gaussian.derive import expect
from rmtsym.models import losses, margins
from rmtsym.models.functions import on_arrays, parameters_of, with_values
from rmtsym.models.minimise import least_point
from rmtsym.models.mixture import Mixture
from rmtsym.models.mixture_model import MixtureModel
from rmtsym.models.model import RIDGE, Columns, Experiment, N, P, Point, doublings, refusal
from rmtsym.models.moments import term
from rmtsym.models.results import Predictions, predictions
from rmtsym.models.sheet import Sheet
from rmtsym.models.spectral import VANISHING, Spectrum
from rmtsym.models.traces import Arrays, stacked
from rmtsym.reference import learners
from rmtsym.reference.mixtures import Classes, times
from rmtsym.resolvent.calculus.nodes import product
from rmtsym.resolvent.matrices import symmetric_matrix, vector

MEAN, COVARIANCE, R = vector("mu", P), symmetric_matrix("C", P), symmetric_matrix("R", P)
_SOURCE = "Liao 2019, Theorem 3.8"
_SETTING = (
    "The n samples have yx ~ N(μ, C), and β minimises the mean of L(yβᵀx) plus λ‖β‖²/2. The limit is for "
    "n, p → ∞ in proportion, bounded ‖μ‖, ‖C‖ and ‖C⁻¹‖, and a convex L with three derivatives."
)
_DRAWS = 256  # of β, to see how far its error scatters
_TOLERANCE = 0.03
_SCATTERED = (
    f"the error may be off by over {100 * _TOLERANCE:g} points, as it varies much from one fit to the next: "
    "a few directions dominate the covariance, or n is tiny; whiten the data, or use a smaller lam"
)
_NOT_FOUND = (
    "the fixed point was not found: the minimiser is nearly unbounded, or the margins hardly vary; use a "
    "larger lam"
)
_KINKED = (
    "This L lacks three derivatives at {}, so the theorem does not cover it. The equations still have a "
    "meaning through the proximal map, and verify tests them by training."
)


@cache
def _hinge_square() -> Formula:
    mean, variance = sp.Symbol("m", real=True), sp.Symbol("v", positive=True)
    return expect("max(x, 0)^2", mean, variance)


def separability_threshold(snr: float) -> float:
    """The p/n above which a plane separates the samples: the least E[(Z − a·G)₊²] for G ~ N(√snr, 1).

    It is 1/2 without a signal (Cover 1965; Candès and Sur 2020; Deng, Kammoun and Thrampoulidis 2022).
    """

    def mean_square(a: Array) -> Any:
        return _hinge_square()(m=-a * math.sqrt(snr), v=1 + a * a)

    return float(mean_square(np.array(least_point(mean_square, 1e-9, 1e6))))


@dataclass(frozen=True, eq=False)
class ConvexClassifier(MixtureModel):
    function: Activation

    headline = ("test_error", "train_error")
    examples = {"lam": 1, "n": 400, "p": 200}

    @property
    def structural(self) -> tuple[sp.Symbol, ...]:
        return (*super().structural, *parameters_of(self.function))

    @cached_property
    def _pieces(self) -> losses.Loss | None:
        """None if they depend on the values of parameters, as Huber's do on the sign of its width."""
        try:
            return losses.loss_of(self.function)
        except RmtsymError:
            if self.function.parameters:
                return None
            raise

    def _blank_sheet(self) -> Sheet:
        f, loss, remarks = self.function, self._pieces, [_SETTING, *self.mixture.remarks]
        matrices = {MEAN: self.mixture.mean_terms[1], COVARIANCE: self.mixture.covariance_terms[1]}
        given = ((sp.Function("L")(f.variable), f.expr), *((x, y) for x, y in matrices.items() if x != y))
        cuts = "its breakpoints" if loss is None else ", ".join(map(printing.text, loss.cuts))
        if cuts:
            remarks.append(_KINKED.format(cuts))
        return Sheet([P, N, RIDGE], {*self.structural, *self.mixture.symbols} - {P}, given, tuple(remarks))

    @cached_property
    def _sheet(self) -> Sheet:
        sheet = self._blank_sheet()
        m, eta = sheet.letter("m"), sheet.letter("eta")
        sigma, kappa, gamma, tau = (
            sheet.letter(x, positive=True) for x in ("sigma", "kappa", "gamma", "tau")
        )
        r, loss = sheet.letter("r"), self._pieces
        x, slope, E = sp.Function("prox")(r), sp.Function("f")(r), notation.mean_of
        closed = loss and losses.closed_prox(loss, r, kappa)
        definition = (r, x + kappa * sp.Function("L'")(x)) if closed is None else (x, closed)
        sheet.step(
            "the fitted margin is the proximal map of the leave-one-out margin r",
            *definition,
            "Liao 2019, Lemma 3.4",
        )
        sheet.let(R, sp.Inverse(tau * COVARIANCE + RIDGE * sp.Identity(P)))
        means = [(eta, -E(slope)), (gamma, E(slope**2)), (tau, E(slope * (r - m)) / sigma**2)]
        centre, spread = product(eta, R, MEAN), product(gamma / N, R, COVARIANCE, R)
        sheet.step(
            "the weights are Gaussian", vector("beta", P), notation.normal(centre, spread), _SOURCE, "≃"
        )
        closure = [
            (m, eta * sp.Trace(product(MEAN.T, R, MEAN))),
            (
                sigma**2,
                eta**2 * sp.Trace(product(MEAN.T, R, COVARIANCE, R, MEAN))
                + gamma * sp.Trace(COVARIANCE**2 * R**2) / N,
            ),
            (kappa, sp.Trace(COVARIANCE * R) / N),
        ]
        sheet.step("a new margin βᵀx has the mean E[β]ᵀμ", *closure[0])
        sheet.step("and the variance E[βᵀCβ]", *closure[1])
        sheet.step("a sample moves its own margin by", *closure[2], _SOURCE)
        which = f"Means are over {printing.text(r)} ~ N({printing.text(m)}, {printing.text(sigma**2)})."
        equations = (*closure, *means, (slope, (r - x) / kappa), definition)
        sheet.solve([m, sigma, kappa, eta, gamma, tau], equations, which)
        return sheet

    def derive(self) -> dict[str, Formula]:
        sheet = self._sheet
        m, sigma, kappa, eta, gamma, *_ = unknowns = list(sheet.solved)[:6]
        if self._pieces is None:
            below = sheet.letter("s")
            sheet.solve([below], ((below, sp.Function("L'")(0)),), "The slope is that from the left.")
        else:
            below = self._pieces.slope_below(sp.S.Zero)
        rule = "the fitted margin is negative when r < κL′(0), as prox is increasing"
        found = {
            "test_error": sheet.result(
                "E_test", Phi(-m / sigma), "a new sample is misclassified when its margin is negative"
            ),
            "train_error": sheet.result("E_train", Phi((kappa * below - m) / sigma), rule),
        }
        found |= {
            key: sheet.formula(x)
            for key, x in zip(("m", "sigma", "kappa", "eta", "gamma", "tau"), unknowns, strict=True)
        }
        return found | {
            "weights_mean": sheet.result("betabar", product(eta, R, MEAN)),
            "weights_covariance": sheet.result("Sigma", product(gamma / N, R, COVARIANCE, R)),
        }

    def decomposed(self, structure: Point) -> tuple[Spectrum, Arrays]:
        classes = self.mixture.moments(structure)
        spectrum = Spectrum.of(classes.covariances[1])
        if not spectrum.values.any():
            raise RmtsymError("the covariance is 0, so every sample is its mean")
        mean = spectrum.rotated(classes.means[1:].T)
        is_rounding = (spectrum.values[:, None] == 0) & (np.abs(mean) < 1e-9 * np.linalg.norm(mean))
        return spectrum, Arrays(
            {COVARIANCE: stacked(spectrum.values), MEAN: stacked(np.where(is_rounding, 0, mean))}
        )

    def basis(self, structure: Point) -> Any:
        """It does not depend on the loss."""
        own = super().structural
        return super().basis({x: structure[x] for x in own})

    def solve(self, structure: Point, columns: Columns) -> Arrays:
        (spectrum, shared), sheet = self.basis(structure), self._sheet
        loss, mean = losses.loss_of(with_values(self.function, structure)), shared(MEAN).ravel()
        n, penalty = np.broadcast_arrays(columns[N], columns[RIDGE])
        if not (slope := loss.initial_slope) < 0:
            raise RmtsymError(
                f"the loss {printing.text(self.function.expr)} does not fall as the margin rises from 0, so "
                "it does not reward a right answer; write it in the margin t = y·βᵀx"
            )
        for k in np.flatnonzero(penalty == 0).tolist():
            if reason := _without_minimiser(loss, spectrum, mean, n[k]):
                raise refusal(columns, k, f"{reason}; use lam > 0")
        floor = (penalty == 0) * 1e-12 * -slope * spectrum.least
        penalty, unknowns = np.where(penalty == 0, VANISHING * spectrum.least, penalty), list(sheet.solved)
        sides = [sheet.unfolded(rhs) for _, rhs in sheet.solved[unknowns[0]].equations[:3]]

        def close(means: Array, lam: Array, rows: Any) -> Array:
            at = Arrays(
                {**dict(zip(unknowns[3:6], means, strict=True)), RIDGE: lam, N: n[rows], P: columns[P]},
                shared,
            )
            return np.array([at.rough(x) for x in sides])

        stiffness = max(-slope, loss.curvature(np.linspace(-0.1, 0.1, 40)).mean())
        start = 10 * stiffness * (mean @ mean + spectrum.values.max() + spectrum.values.sum() / n.min())
        found = margins.fixed_point(loss, close, penalty, start, floor)
        if np.isnan(found).any():
            raise refusal(columns, int(np.isnan(found[0]).argmax()), _NOT_FOUND)
        values = [*found, *(np.array([float(loss.slope_below(sp.S.Zero))]) for _ in unknowns[6:])]
        return Arrays({**columns, **dict(zip(unknowns, values, strict=True)), RIDGE: penalty}, shared)

    def value(self, key: str, structure: Point, columns: Columns) -> Any:
        found = super().value(key, structure, columns)
        if key in self.headline and (is_off := self._scatter(structure, columns) > _TOLERANCE).any():
            raise refusal(columns, int(is_off.argmax()), _SCATTERED)
        return self.basis(structure)[0].restored(found) if found.ndim == 3 else found

    def _scatter(self, structure: Point, columns: Columns) -> Any:
        """How far the mean test error over the law of β is from the error at the means of βᵀμ and βᵀCβ."""
        (spectrum, shared), at = self.basis(structure), self.solution(structure, columns)
        t, mu = spectrum.values, shared(MEAN).ravel()
        eta, gamma, tau, lam, n = (at(x)[:, None] for x in (*list(self._sheet.solved)[3:6], RIDGE, N))
        centre, spread = eta * mu / (tau * t + lam), np.sqrt(gamma * t / n) / (tau * t + lam)
        z = np.random.default_rng(0).standard_normal((len(t), _DRAWS))
        m = centre @ mu[:, None] + (spread * mu) @ z
        variance = centre**2 @ t[:, None] + (2 * centre * spread * t) @ z + (spread**2 * t) @ z**2
        typical = ndtr(-m.mean(axis=1) / np.sqrt(variance.mean(axis=1)))
        return np.abs(ndtr(-m / np.sqrt(variance)).mean(axis=1) - typical)

    def checked_by(self, key: str) -> tuple[str, ...]:
        return {"weights_mean": ("m",), "weights_covariance": ("sigma",)}.get(key) or super().checked_by(key)

    def experiments(self, point: Point, keys: Sequence[str]) -> Iterator[Experiment]:
        own = self.mixture.moments(point)
        f = with_values(self.function, point)
        is_smooth = not losses.loss_of(f).cuts
        steps, overhead = (16, 3e7) if is_smooth else (40, 2e8)
        work = point[N] * point[P] * (point[P] + 100) * steps + overhead
        for k in doublings(work):
            larger, n = own.repeated(k), max(1, round(k * point[N]))
            model = replace(self, mixture=_symmetric(larger.means[1], larger.covariances[1]), function=f)
            signed = Classes(larger.means[1:], larger.covariances[1:], (n,))
            trial = partial(_train, signed, on_arrays(f, {}), point[RIDGE], is_smooth)
            yield Experiment(n, model, {P: larger.dimension, N: n, RIDGE: point[RIDGE]}, trial, work * k**2.5)


def _without_minimiser(loss: losses.Loss, spectrum: Spectrum, mean: Array, n: float) -> str | None:
    """Why the loss alone does not determine β, if it does not."""
    is_spanned, c = spectrum.values > 0, np.count_nonzero(spectrum.values) / n
    if mean[~is_spanned].any():
        return "the data are separable along a direction with no variance"
    if loss.slope(np.geomspace(1e-3, 1e9, 50)).max() > 0:
        reason = f"the data are separable and fitted exactly, as p/n = {c:.4g}, so no minimiser is unique"
        return reason if c >= 1 else None
    threshold = separability_threshold(float(mean[is_spanned] ** 2 @ (1 / spectrum.values[is_spanned])))
    reason = f"the data are separable (p/n = {c:.4g} ≥ {threshold:.4g}), so the loss has no unique minimiser"
    return reason if c >= threshold else None


def _train(
    classes: Classes, loss: Any, lam: float, is_smooth: bool, rng: np.random.Generator
) -> Mapping[str, float]:
    """Given β, a new margin is exactly Gaussian, so the test set is as good as infinite."""
    Z, _ = classes.sample(rng)
    beta = learners.minimise_loss(Z, loss, lam, is_smooth)
    m, sigma = beta @ classes.means[0], np.sqrt(times(beta, classes.covariances[0]) @ beta)
    return {"test_error": ndtr(-m / sigma), "train_error": np.mean(Z @ beta < 0), "m": m, "sigma": sigma}


def _symmetric(mean: Any, covariance: Any) -> Mixture:
    arrays: dict[sp.MatrixSymbol, Any] = {}
    mu, C = term(mean, MEAN, arrays), term(covariance, COVARIANCE, arrays)
    return Mixture((-mu, mu), (C, C), (None, None), {}).bound(arrays)


@dataclass(frozen=True, eq=False, repr=False)
class Classifier(Predictions):
    @property
    def prox(self) -> Formula:
        """The proximal map of the loss, as a Formula in `r` and `kappa`."""
        model: Any = self.setting.model
        own = {x: y for x, y in self.setting.fixed.items() if model.function.expr.has(x)}
        return losses.proximal_map(replace(model.function, expr=model.function.expr.xreplace(own)))


def erm(loss: Any, mean: Any = None, covariance: Any = None, n: Any = None, lam: Any = None) -> Classifier:
    """The `test_error` and `train_error` of the β that minimises mean L(y·βᵀx) + λ‖β‖²/2.

    The n samples are N(±mean, covariance). The loss is a function of the margin t, or one of logistic,
    square, exponential, hinge and squared_hinge. `mean` may be a symmetric `mixture`. The table also has the
    unknowns `m`, `sigma`, `kappa`, `eta`, `gamma` and `tau`, the Gaussian law of β (`weights_mean`,
    `weights_covariance`), and `prox`.

    >>> print(round(float(erm("logistic", 2 * np.eye(256)[0], 1, n=512, lam=1).test_error), 6))
    0.030401
    """
    remarks: tuple[str, ...] = ()
    if isinstance(mean, Mixture):
        if covariance is not None:
            raise RmtsymError("a mixture has its covariances; pass the arguments after it by name")
        remarks, n = mean.remarks, mean.total if n is None else n
        mean, covariance = mean.symmetric("a linear classifier with no intercept")
    classes = replace(_symmetric(mean, covariance), remarks=remarks)
    model = ConvexClassifier(classes, losses.read_loss(loss))
    table: Classifier = predictions(model, {N: n, RIDGE: lam, **classes.dimension}, Classifier)
    return table
