"""Ridge regression: bias and variance from the deterministic equivalents of their exact expressions."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import scipy
import sympy as sp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.notation import Written
from rmtsym.core.steps import Condition
from rmtsym.models import effective_ridge as effective
from rmtsym.models.effective_ridge import KAPPA, SOURCE
from rmtsym.models.minimise import least_point
from rmtsym.models.mixture import Mixture, MixtureModel, term
from rmtsym.models.model import LAM, RIDGE, C, Columns, Experiment, N, P, Point, doublings, refusal
from rmtsym.models.results import Predictions, predictions
from rmtsym.models.sheet import Sheet
from rmtsym.models.spectral import Spectrum
from rmtsym.models.traces import Arrays, stacked
from rmtsym.reference import learners
from rmtsym.reference.mixtures import Classes, repeated, times
from rmtsym.resolvent.matrices import gaussian_matrix, symmetric_matrix, vector

SIGNAL = Written("signal", r"\lVert \beta \rVert^2", "‖β‖²", True, nonnegative=True)
NOISE = Written("noise", r"\sigma^2", "σ²", True, nonnegative=True)
TRAIN, TEST, BETA = symmetric_matrix("C", P), symmetric_matrix("T", P), vector("beta", P)
_S, _Q = symmetric_matrix("S", P), symmetric_matrix("Q", P)
_TARGETS = 16  # draws of β and of the noise, for each draw of X
_SETTING = (
    "There are n = p/c samples y = βᵀx + ε, with x ~ N(0, C) and noise ε of variance σ². The estimate is "
    "QXy/n, where S = XXᵀ/n and Q = (S + λI)⁻¹; λ = 0 is the limit. The risk is the excess one."
)


@lru_cache(maxsize=4)
def _equivalents(is_shifted: bool, has_beta: bool) -> list[tuple[sp.Expr, effective.Effective]]:
    """The bias for a unit signal and the variance for a unit noise: as defined, and in the limit."""
    X, T = gaussian_matrix("X", P, N, covariance=TRAIN), TEST if is_shifted else TRAIN
    S = X * X.T / N
    Q = (S + LAM * sp.Identity(P)).inverse()

    def definitions(S: sp.MatrixExpr, Q: sp.MatrixExpr) -> tuple[sp.Expr, sp.Expr]:
        bias = sp.Trace(BETA.T * Q * T * Q * BETA) if has_beta else sp.Trace(Q * T * Q) / P
        return LAM**2 * bias, sp.Trace(Q * S * Q * T) / N

    return [
        (x, effective.effective(y, TRAIN))
        for x, y in zip(definitions(_S, _Q), definitions(S, Q), strict=True)
    ]


@dataclass(frozen=True, eq=False)
class Ridge(MixtureModel):
    """The mixture only holds the matrices: β as a mean, and C and T as the two covariances."""

    has_beta: bool

    headline = ("risk", "bias", "variance")
    examples = {"c": [0.5, 2], "lam": 0.3, "signal": 2, "noise": 1}

    @property
    def is_shifted(self) -> bool:
        return len(set(self.mixture.covariance_terms)) > 1

    @property
    def is_isotropic(self) -> bool:
        return not sp.Tuple(*self.mixture.mean_terms, *self.mixture.covariance_terms).has(sp.MatrixSymbol)

    def derive(self) -> dict[str, Formula]:
        own = [C, RIDGE, NOISE, *[SIGNAL] * (not self.has_beta), *[P] * (not self.is_isotropic)]
        remarks = (
            _SETTING,
            *["Test samples have the covariance T."] * self.is_shifted,
            *["It is averaged over the direction of β, whose squared norm is the signal."]
            * (not self.has_beta),
        )
        terms = zip((TRAIN, TEST), self.mixture.covariance_terms[: 1 + self.is_shifted], strict=False)
        given = tuple(
            (x, y) for x, y in (*terms, (BETA, self.mixture.mean_terms[0])) if x != y and not y.is_ZeroMatrix
        )
        sheet = Sheet(own, self.mixture.symbols, given, remarks, reserved=[KAPPA, N])
        parts = _equivalents(self.is_shifted, self.has_beta)
        simplified, needs = (self._isotropic if self.is_isotropic else self._general)(
            sheet, parts[0][1].penalty
        )
        found = {}
        weights = 1 if self.has_beta else SIGNAL, NOISE
        for key, name, weight, (definition, limit) in zip(
            ("bias", "variance"), "BV", weights, parts, strict=True
        ):
            name = sheet.letter(name)
            sheet.step(f"the {key}, given X", name, weight * definition.xreplace({LAM: RIDGE}))
            sheet.step(
                "its deterministic equivalent, with R = (C + κI)⁻¹", name, weight * limit.value, SOURCE, "≃"
            )
            rule = "put in the covariance, a multiple of the identity" * self.is_isotropic
            found[key] = sheet.result(name, weight * simplified(limit.value), rule, needs)
        risk = sheet.result("E", sp.Add(*(f.name for f in found.values())), "add the two", needs)
        best = self._best_penalty(sheet, risk.name)
        return {"risk": risk, **found, "effective_ridge": sheet.formula(KAPPA), "best_penalty": best}

    def _general(self, sheet: Sheet, penalty: sp.Expr) -> tuple[Any, Condition]:
        sheet.let(N, P / C)
        return (lambda x: x), effective.introduce(sheet, TRAIN, penalty, N)

    def _isotropic(self, sheet: Sheet, penalty: sp.Expr) -> tuple[Any, Condition]:
        """Every matrix is a multiple of I, and the equation for κ is a quadratic."""
        train, test = self.mixture.covariance_terms
        v = train.as_coeff_mmul()[0]
        put = {TRAIN: train, TEST: test, effective.resolvent_of(TRAIN): sp.Identity(P) / (v + KAPPA)}

        def simplified(x: sp.Expr) -> sp.Expr:
            y = effective.rewritten(x, TRAIN, put).xreplace({P: C * N})
            u = sp.Dummy(positive=True)  # keeps v + κ in one piece
            return effective.factored(sp.together(y).xreplace({v + KAPPA: u})).xreplace({u: v + KAPPA})

        sheet.step(
            "Gaussian integration by parts fixes the effective ridge κ", RIDGE, simplified(penalty), SOURCE
        )
        _, b, k = sp.Poly(sp.cancel((simplified(penalty) - RIDGE) * (v + KAPPA)), KAPPA).all_coeffs()
        sheet.let(KAPPA, sp.Mul(sp.S.Half, sp.sqrt(b**2 - 4 * k) - b, evaluate=False), "take the larger root")
        if v.free_symbols:
            sheet.conditions = (Condition(v > 0, "the covariance is not positive definite"),)
        return simplified, Condition((RIDGE > 0) | sp.Ne(C, 1), "the variance diverges")

    def _best_penalty(self, sheet: Sheet, risk: sp.Symbol) -> Formula:
        best = sheet.letter("lam_opt")
        if self.has_beta:
            sheet.solve([best], ((sp.Derivative(risk, RIDGE), sp.S.Zero),), "and is where the risk is least.")
            return sheet.formula(best)
        x = sp.Symbol("x", positive=True)
        along = (RIDGE**2 * SIGNAL + C * NOISE * x) / (x + RIDGE) ** 2
        slope = sp.factor(along.diff(RIDGE))
        rule = "an eigenvalue x of S adds to the risk in proportion to this term; take its slope"
        sheet.step(rule, sp.Derivative(along, RIDGE), slope, about=best)
        (root,) = sp.linsolve([next(y for y in sp.Mul.make_args(slope) if y.has(SIGNAL))], RIDGE).args[0]
        sheet.let(best, root, "the slope changes sign at the same penalty for every x")
        return sheet.formula(best, Condition(SIGNAL > 0, "no penalty is too large"))

    def _decomposed(self, structure: Point) -> tuple[Spectrum, Arrays]:
        classes = self.mixture.classes(structure)
        train, test = classes.covariances
        spectrum = Spectrum.of(train, self.has_beta or self.is_shifted)
        given = {TRAIN: spectrum.values, P: np.array(structure[P])}
        given |= {TEST: spectrum.rotated_form(test)} if self.is_shifted else {}
        given |= {BETA: spectrum.rotated(classes.means[:1].T)} if self.has_beta else {}
        return spectrum, Arrays({x: stacked(y) for x, y in given.items() if x.is_Matrix})

    def solve(self, structure: Point, columns: Columns) -> Arrays:
        spectrum, shared = self.remembered(
            "basis", tuple(structure.items()), partial(self._decomposed, structure)
        )
        n = columns[P] / columns[C]
        return Arrays({**columns, KAPPA: effective.effective_ridge(spectrum, n, n * columns[RIDGE])}, shared)

    def value(self, key: str, structure: Point, columns: Columns) -> Any:
        if key != "best_penalty":
            return effective.without_vanishing(super().value(key, structure, columns), columns[RIDGE])
        if not self.has_beta:
            return Arrays(columns)(self.formulas[key].unfolded)
        spectrum, _ = self.remembered("basis", tuple(structure.items()), partial(self._decomposed, structure))
        found = []
        for k in range(max(map(len, columns.values()))):
            point = {x: y[k % len(y)][None] for x, y in columns.items()}
            bounds = 1e-9 * spectrum.least, 1e9 * spectrum.values.max()
            best = least_point(lambda lam, at=point: self.values("risk", {**at, RIDGE: lam}), *bounds)  # type: ignore[misc]
            if best > bounds[1] / 1e3:
                raise refusal(columns, k, "the risk falls for ever as the penalty grows")
            found.append(best * (best > 1e2 * bounds[0]))
        return np.array(found)

    def needs(self, key: str) -> set[sp.Symbol]:
        if key == "best_penalty":
            return super().needs("risk") - {RIDGE} if self.has_beta else set(self.formulas[key]._needed)
        return super().needs(key)

    def experiments(self, point: Point, keys: Sequence[str]) -> Iterator[Experiment]:
        c, own = point[C], self.mixture.classes({P: 1, **point})
        base = math.ceil(max(60, 60 * c) / own.dimension)
        p = base * own.dimension
        work = p * p / c * (2 * min(p, p / c) + 2 * p * (own.covariances[0].ndim - 1) + 1500) + 5e6
        work *= 60 if "best_penalty" in keys else 1 if point[RIDGE] else 6
        for k in (base * k for k in doublings(work)):
            p = k * own.dimension
            n, beta = max(1, round(p / c)), np.tile(own.means[0], k) / k**0.5
            train, test = (repeated(x, k) for x in own.covariances)
            model, at = self, {**point, C: p / n}
            if not self.is_isotropic:
                matrices = _matrices(
                    train, test if self.is_shifted else None, beta if self.has_beta else None
                )
                model = replace(self, mixture=matrices)
                at = {x: y for x, y in {**at, P: p}.items() if x not in self.mixture.symbols}
            signal = own.means[0] if self.has_beta else point[SIGNAL]
            population = Classes(np.zeros((1, p)), (train,), (n,))
            trial = partial(
                _train, population, test, signal, point[NOISE], point[RIDGE], "best_penalty" in keys
            )
            yield Experiment(n, model, at, trial, work * (k / base) ** 2.5)


def _train(
    population: Classes,
    test: Array,
    signal: Any,
    noise: float,
    lam: float,
    tunes: bool,
    rng: np.random.Generator,
) -> Mapping[str, float]:
    """The fit is linear in y, so the signal and the noise are fitted apart.

    To tune, the targets are whole bases, whose average is that over all directions.
    """
    X, _ = population.sample(rng)
    given = signal if np.ndim(signal) else np.sqrt([signal])
    sizes = X.shape[1] // len(given), len(X)  # All mixes of the copies of a given β are alike.
    mixes, errors_in_y = (np.eye(k) * k**0.5 if tunes else rng.standard_normal((k, _TARGETS)) for k in sizes)
    beta = np.kron(mixes / np.linalg.norm(mixes, axis=0), given[:, None])
    Y = np.hstack([X @ beta, np.sqrt(noise) * errors_in_y])

    def errors(penalty: float) -> Any:
        of_signal, of_noise = np.split(learners.ridge(X, Y, penalty).T, [beta.shape[1]])
        return np.array([np.vecdot(times(x, test), x).mean() for x in (of_signal - beta.T, of_noise)])

    bias, variance = errors(lam)
    found = {"risk": bias + variance, "bias": bias, "variance": variance}
    if tunes:
        best = scipy.optimize.minimize_scalar(
            lambda x: errors(np.exp(x)).sum(), bounds=(-14, 14), options={"xatol": 1e-3}
        )
        found["best_penalty"] = np.exp(best.x)
    return found


def _matrices(covariance: Any, test_covariance: Any, coefficients: Any) -> Mixture:
    arrays: dict[sp.MatrixSymbol, Any] = {}
    train = term(1 if covariance is None else covariance, TRAIN, arrays)
    test = train if test_covariance is None else term(test_covariance, TEST, arrays)
    if train.is_ZeroMatrix:
        raise RmtsymError("the covariance is 0, so there is nothing to regress on")
    beta = term(0 if coefficients is None else coefficients, BETA, arrays)
    return Mixture((beta, beta), (train, test), (sp.S.One,) * 2, {}).bound(arrays)


def ridge(
    c: Any = None,
    lam: Any = None,
    signal: Any = None,
    noise: Any = None,
    covariance: Any = None,
    test_covariance: Any = None,
    coefficients: Any = None,
) -> Predictions:
    """The `bias`, `variance` and excess `risk` of ridge regression at c = p/n, and its `best_penalty`.

    `signal` is ‖β‖², averaged over the direction of β, unless the `coefficients` β are given. `noise` is a
    variance. A covariance is a matrix, its eigenvalues or a multiple of I, and is I by default. `lam=0` is
    the solution of least norm.

    >>> print(ridge(c=2, lam=0, signal=5, noise=1).risk.expr)
    7/2
    """
    if coefficients is not None and signal is not None:
        raise RmtsymError("the coefficients set the signal; give one of the two")
    matrices = _matrices(covariance, test_covariance, coefficients)
    values = {C: c, RIDGE: lam, SIGNAL: signal, NOISE: noise, **matrices.dimension}
    table: Predictions = predictions(Ridge(matrices, coefficients is not None), values)
    return table
