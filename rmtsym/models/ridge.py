"""Ridge regression: bias and variance from the deterministic equivalents of their exact expressions."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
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
from rmtsym.models.mixture import Mixture
from rmtsym.models.mixture_model import MixtureModel
from rmtsym.models.model import (
    LAM,
    RIDGE,
    C,
    Columns,
    Experiment,
    Fixed,
    Model,
    N,
    P,
    Point,
    doublings,
    length,
    refusal,
)
from rmtsym.models.moments import term
from rmtsym.models.results import Predictions, predictions
from rmtsym.models.sheet import Sheet
from rmtsym.models.spectral import Spectrum
from rmtsym.models.traces import Arrays, stacked
from rmtsym.reference import learners
from rmtsym.reference.mixtures import Classes
from rmtsym.resolvent.matrices import gaussian_matrix, symmetric_matrix, vector

SIGNAL = Written("signal", r"\lVert \beta \rVert^2", "‖β‖²", True, nonnegative=True)
NOISE = Written("noise", r"\sigma^2", "σ²", True, nonnegative=True)
TRAIN, TEST, BETA = symmetric_matrix("C", P), symmetric_matrix("T", P), vector("beta", P)
_S, _Q = symmetric_matrix("S", P), symmetric_matrix("Q", P)
_RANKS = (250, 500, 1000)  # of X, in the check of an isotropic model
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
    is_ridgeless: bool = False  # then λ is no parameter

    headline = ("risk", "bias", "variance")
    examples = {"c": [0.5, 2], "lam": 0.3, "signal": 2, "noise": 1}

    @property
    def is_shifted(self) -> bool:
        return len(set(self.mixture.covariance_terms)) > 1

    @property
    def is_isotropic(self) -> bool:
        return not sp.Tuple(*self.mixture.mean_terms, *self.mixture.covariance_terms).has(sp.MatrixSymbol)

    def specialised(self, fixed: Fixed) -> tuple[Model, Fixed]:
        if self.is_isotropic and fixed.get(RIDGE) == 0:
            return replace(self, is_ridgeless=True), {x: y for x, y in fixed.items() if x != RIDGE}
        return self, fixed

    def _sheet(self) -> Sheet:
        (train, test), beta = self.mixture.covariance_terms, self.mixture.mean_terms[0]
        own, reserved, remarks, terms = [C, NOISE], [KAPPA, N], [_SETTING], {TRAIN: train}
        if self.is_ridgeless:
            reserved.append(RIDGE)
            remarks.append("These are the limits as λ → 0, for the solution of least norm.")
        else:
            own.append(RIDGE)
        if not self.is_isotropic:
            own.append(P)
        if self.is_shifted:
            terms[TEST] = test
            remarks.append("Test samples have the covariance T.")
        if self.has_beta:
            terms[BETA] = beta
        else:
            own.append(SIGNAL)
            remarks.append("It is averaged over the direction of β, whose squared norm is the signal.")
        given = tuple((x, y) for x, y in terms.items() if x != y and not y.is_ZeroMatrix)
        return Sheet(own, self.mixture.symbols, given, tuple(remarks), reserved=reserved)

    def derive(self) -> dict[str, Formula]:
        sheet, parts = self._sheet(), _equivalents(self.is_shifted, self.has_beta)
        route = self._isotropic if self.is_isotropic else self._general
        simplified, regular = route(sheet, parts[0][1].penalty)
        bounded, unbounded = [regular], [regular]
        if self.is_isotropic:
            bounded, unbounded = [], [replace(regular, relation=regular.relation | sp.Eq(NOISE, 0))]
        rule = "put in the covariance, a multiple of the identity" if self.is_isotropic else ""
        weights, found = {"bias": 1 if self.has_beta else SIGNAL, "variance": NOISE}, {}
        for (key, weight), (definition, limit) in zip(weights.items(), parts, strict=True):
            name, value = sheet.letter(key[0].upper()), weight * simplified(limit.value)
            needs = bounded if key == "bias" else unbounded
            sheet.step(f"the {key}, given X", name, weight * definition.xreplace({LAM: RIDGE}))
            sheet.step(
                "its deterministic equivalent, with R = (C + κI)⁻¹", name, weight * limit.value, SOURCE, "≃"
            )
            if self.is_ridgeless:
                sheet.step(rule, name, value)
                below, above = (value.xreplace({KAPPA: x}) for x, _ in sheet.names[KAPPA].args)
                first = C <= 1 if key == "bias" else C < 1
                cases = sp.Piecewise((effective.factored(below), first), (sp.factor(above), C > 1))
                found[key] = sheet.result(name, cases, "put in κ, on each side of c = 1", *needs)
            else:
                found[key] = sheet.result(name, value, rule, *needs)
        risk = sheet.result("E", sp.Add(*(f.name for f in found.values())), "add the two", *unbounded)
        best, found = self._best_penalty(sheet, risk.name), {"risk": risk, **found}
        if self.is_isotropic:  # What does not diverge at the threshold is 0/0 there, with the limit 0.
            for key, f in found.items():
                found[key] = replace(f, equal_to=sp.Piecewise((0, ~regular.relation), (f.unfolded, True)))
        return {**found, "effective_ridge": sheet.formula(KAPPA), "best_penalty": best}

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
        if v.free_symbols:
            sheet.conditions = (Condition(v > 0, "the covariance is not positive definite"),)
        if self.is_ridgeless:
            larger = sp.Piecewise((0, C < 1), (sp.factor(-b.xreplace({RIDGE: 0})), True))
            sheet.step("as λ → 0 one root tends to 0; take the larger", KAPPA, larger, about=RIDGE)
            sheet.let(KAPPA, larger)
            return simplified, Condition(sp.Ne(C, 1), "the variance diverges")
        sheet.let(KAPPA, sp.Mul(sp.S.Half, sp.sqrt(b**2 - 4 * k) - b, evaluate=False), "take the larger root")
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

    def decomposed(self, structure: Point) -> tuple[Spectrum, Arrays]:
        classes = self.mixture.classes(structure)
        train, test = classes.covariances
        spectrum = Spectrum.of(train, self.has_beta or self.is_shifted)
        given = {TRAIN: spectrum.values}
        if self.is_shifted:
            given[TEST] = spectrum.rotated_form(test)
        if self.has_beta:
            given[BETA] = spectrum.rotated(classes.means[:1].T)
        return spectrum, Arrays({x: stacked(y) for x, y in given.items()})

    def solve(self, structure: Point, columns: Columns) -> Arrays:
        spectrum, shared = self.basis(structure)
        n = columns[P] / columns[C]
        return Arrays({**columns, KAPPA: effective.effective_ridge(spectrum, n, n * columns[RIDGE])}, shared)

    def value(self, key: str, structure: Point, columns: Columns) -> Any:
        if key == "best_penalty" and not self.has_beta:
            return Arrays(columns)(self.formulas[key].unfolded)
        spectrum, _ = self.basis(structure)
        if key != "best_penalty":
            factor = effective.off_threshold(spectrum, columns[P] / columns[C], columns[RIDGE])
            if key in self.headline and factor.max() > 1:
                is_finite = key == "bias" or columns[NOISE] == 0
                columns = {**columns, C: columns[C] / np.where(is_finite, factor, 1)}
            return effective.without_vanishing(super().value(key, structure, columns), columns[RIDGE])
        found = []
        for k in range(length(columns)):
            point = {x: y[k % len(y)][None] for x, y in columns.items()}
            bounds = 1e-9 * spectrum.least, 1e9 * spectrum.values.max()
            best = least_point(partial(self._risk, point), *bounds)
            if best > bounds[1] / 1e3:
                raise refusal(columns, k, "the risk falls for ever as the penalty grows")
            found.append(best if best > 1e2 * bounds[0] else 0.0)
        return np.array(found)

    def _risk(self, point: Columns, lam: Array) -> Array:
        return self.values("risk", {**point, RIDGE: lam})

    def needs(self, key: str) -> set[sp.Symbol]:
        if key == "best_penalty":
            return super().needs("risk") - {RIDGE} if self.has_beta else set(self.formulas[key]._needed)
        return super().needs(key)

    def experiments(self, point: Point, keys: Sequence[str]) -> Iterator[Experiment]:
        own, tunes = self.mixture.classes({P: 1, **point}), "best_penalty" in keys
        return (self._spectral_runs if self.is_isotropic else self._dense_runs)(own, point, tunes)

    def _spectral_runs(self, own: Classes, point: Point, tunes: bool) -> Iterator[Experiment]:
        c, (train, test) = point[C], (float(x[0]) for x in own.covariances)
        signal = 0 if self.has_beta else point[SIGNAL]  # Coefficients that need no array are 0.
        for rank in _RANKS:
            n, p = (round(rank / c), rank) if c < 1 else (rank, round(rank * c))
            fits = partial(learners.isotropic_ridge_errors, n, p, train, test, signal, point[NOISE])
            trial = partial(_measured, fits, point.get(RIDGE, 0), tunes)
            yield Experiment(n, self, {**point, C: p / n}, trial, 600 * rank**2 + (3e7 if tunes else 3e6))

    def _dense_runs(self, own: Classes, point: Point, tunes: bool) -> Iterator[Experiment]:
        c = point[C]
        base = math.ceil(max(60, 60 * c) / own.dimension)
        p = base * own.dimension
        dense = 3 * p * sum(x.ndim - 1 for x in own.covariances)
        work = p * p / c * (6 * min(p, p / c) + 4 * min(base, learners.MAX_DIRECTIONS) + dense + 1000) + 5e6
        work *= 15 if tunes else 1
        for k in (base * k for k in doublings(work)):
            larger = own.repeated(k)
            p, beta, (train, test) = larger.dimension, larger.means[0], larger.covariances
            n = max(1, round(p / c))
            matrices = _matrices(train, test if self.is_shifted else None, beta if self.has_beta else None)
            at = {x: y for x, y in {**point, C: p / n, P: p}.items() if x not in self.mixture.symbols}
            block = own.means[0] if self.has_beta else np.sqrt([point[SIGNAL]])
            population = Classes(np.zeros((1, p)), (train,), (n,))
            fits = partial(learners.ridge_errors, population, test, block, point[NOISE])
            trial = partial(_measured, fits, point[RIDGE], tunes)
            yield Experiment(n, replace(self, mixture=matrices), at, trial, work * (k / base) ** 2.5)


def _measured(
    fits: Callable[[np.random.Generator], learners.Errors], lam: float, tunes: bool, rng: np.random.Generator
) -> Mapping[str, float]:
    errors = fits(rng)
    bias, variance = errors(lam)
    found = {"risk": bias + variance, "bias": bias, "variance": variance}
    if tunes:
        best = scipy.optimize.minimize_scalar(
            lambda x: sum(errors(np.exp(x))), bounds=(-14, 14), options={"xatol": 1e-3}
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
