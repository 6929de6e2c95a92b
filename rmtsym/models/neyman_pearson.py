"""The likelihood-ratio test between two known Gaussians, which no classifier can beat (Liao 2019, §1.1)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy
import sympy as sp

from rmtsym.core import notation
from rmtsym.core.covariances import is_above
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.special import Phi
from rmtsym.models.mixture import mixture
from rmtsym.models.mixture_model import MixtureModel
from rmtsym.models.model import Columns, Experiment, Model, P, Point, doublings
from rmtsym.models.quadratic_form import QuadraticForm
from rmtsym.models.results import Predictions, predictions
from rmtsym.models.sheet import Sheet, Solved
from rmtsym.models.spectral import Spectrum
from rmtsym.models.traces import Arrays, stacked
from rmtsym.reference.mixtures import Classes, full
from rmtsym.resolvent.calculus.nodes import product
from rmtsym.resolvent.calculus.words import is_zero

_POINTS = 500  # of each class, in one trial
_LIMIT = "the central limit theorem"
_SETTING = (
    "T is 2/p times the log-ratio of the density of a sample's own class to that of the other. The test "
    "takes the class of larger posterior probability, and breaks a tie at random."
)
DISTANCE, GAP = notation.Written("snr", "s", "s", nonnegative=True), sp.Symbol("epsilon", real=True)


def _moments(A: Any, linear: Any, square: Any, logarithm: Any) -> tuple[Any, Any]:
    """The mean and variance of pT, for a sample μ_a + ω of class a and the other class b.

    pT = ωᵀ(C_b⁻¹ − C_a⁻¹)ω + 2dᵀC_b⁻¹ω + dᵀC_b⁻¹d − log det(I + A), where A = C_a C_b⁻¹ − I. The arguments
    are tr A and tr A², dᵀC_b⁻¹d, dᵀC_b⁻¹C_aC_b⁻¹d and log det(I + A).
    """
    return A[0] + linear - logarithm, 2 * A[1] + 4 * square


class Canonical(NamedTuple):
    """The classes in a basis where both covariances are diagonal. The test does not depend on the basis."""

    means: Array
    variances: Array  # a row for each class
    copies: float  # of each axis

    @classmethod
    def of(cls, classes: Classes, copies: float) -> "Canonical":
        C = classes.covariances
        for a in (0, 1):
            _require_density(C[a], a + 1)
        if C[0].ndim == C[1].ndim == 1:
            return cls(classes.means, np.array(C), copies)
        a = int(C[1].ndim < C[0].ndim)  # Whiten by a diagonal covariance, if there is one.
        root = np.sqrt(C[a])[:, None] if C[a].ndim == 1 else np.linalg.cholesky(C[a])

        def whitened(x: Array) -> Any:
            return x / root if C[a].ndim == 1 else scipy.linalg.solve_triangular(root, x, lower=True)

        variances = np.ones_like(classes.means)
        if np.array_equal(C[0], C[1]):
            return cls(whitened(classes.means.T).T, variances, copies)
        spectrum = Spectrum.of(whitened(whitened(C[1 - a]).T))
        if not spectrum.values.all():
            raise RmtsymError("one covariance is singular beside the other; drop its constant directions")
        variances[1 - a] = spectrum.values
        return cls(spectrum.rotated(whitened(classes.means.T)).T, variances, copies)

    def error(self, a: int, odds: float) -> float:
        """The chance that pT < 2 log(odds) on class a."""
        own, other, d2 = self.variances[a], self.variances[1 - a], (self.means[0] - self.means[1]) ** 2
        A = (own - other) / other
        logs = np.where(A > -0.5, np.log1p(np.maximum(A, -0.5)), np.log(own / other))
        A, axis, counts = np.unique(A, return_inverse=True, return_counts=True)
        b2 = np.bincount(axis, d2 * own / other**2).astype(float)
        form = QuadraticForm(A, b2, self.copies * counts.astype(float))
        return form.below(2 * np.log(odds) + self.copies * np.sum(logs - d2 / other))


def _require_density(C: Array, a: int) -> None:
    """The test does not depend on the units of the variables, so their correlations are judged."""
    variances = C if C.ndim == 1 else C.diagonal()
    varies = variances.min() > 1e-28 * variances.max()
    if not (varies and (C.ndim == 1 or is_above(C / np.sqrt(np.outer(variances, variances)), 1e-8))):
        raise RmtsymError(
            f"the covariance of class {a} is singular or nearly so, so it has no density; drop the "
            "constant directions"
        )


@dataclass(frozen=True, eq=False)
class NeymanPearson(MixtureModel):
    headline = ("error", "error_1", "error_2")
    examples = {"p": 200}
    size_name = "p"

    def derive(self) -> dict[str, Formula]:
        mu, C, n = self.mixture.mean_terms, self.mixture.covariance_terms, self.mixture.size_symbols
        sheet = Sheet([P, *n], self.mixture.symbols, remarks=(_SETTING, *self.mixture.remarks))
        d, thresholds = sheet.let("d", mu[0] - mu[1]), [2 * sp.log(n[1 - a] / n[a]) / P for a in (0, 1)]
        T, V = zip(*(self._statistic(sheet, d, a) for a in (0, 1)), strict=True)
        normal = [Phi((x - mean) / sp.sqrt(y)) for x, mean, y in zip(thresholds, T, V, strict=True)]
        if is_zero(C[0] - C[1]):
            exact = [(1 + sp.sign(x)) / 2 for x in thresholds]
            holds, rule = sp.Gt(V[0], 0, evaluate=False), "T is linear, so it is Gaussian, or else 0"
            normal = normal if sheet.names[V[0]] != 0 else exact
        else:
            normal = [sheet.let(f"N_{a + 1}", x) for a, x in enumerate(normal)]
            exact, holds = _exact_law(sheet, thresholds, normal)
            rule = "T is nearly Gaussian, unless p is small or a few eigenvalues dominate its variance"
        found: dict[str, Formula] = {}
        errors = []
        for a in (0, 1):
            cases = sp.Piecewise((normal[a], holds), (exact[a], True))
            errors.append(
                sheet.let(f"E_{a + 1}", cases, f"the test errs below its threshold; {rule}", _LIMIT)
            )
            found |= {f"mean_{a + 1}": sheet.formula(T[a]), f"variance_{a + 1}": sheet.formula(V[a])}
            found[f"error_{a + 1}"] = sheet.formula(errors[a], relation="≃")
        total, whole = ((n[0] * x[0] + n[1] * x[1]) / (n[0] + n[1]) for x in (errors, exact))
        found = {"error": sheet.result("E", total, "weigh the classes by their shares"), **found}
        whole = found["error"].name if is_zero(C[0] - C[1]) else whole
        return found | {"exact_error": sheet.formula(sheet.let("E_exact", whole))}

    def _statistic(self, sheet: Sheet, d: sp.MatrixExpr, a: int) -> tuple[sp.Symbol, sp.Symbol]:
        """The mean and the variance of T on class a."""
        own, other = self.mixture.covariance_terms[a], self.mixture.covariance_terms[1 - a]
        inverse = sp.Inverse(other)
        A = sheet.let(f"A_{a + 1}", product(own - other, inverse))
        words = A, A**2, product(d.T, inverse, d), product(d.T, inverse, own, inverse, d)
        traces = [self.statistic(sp.Trace(x), sheet.names) for x in words]
        mean, variance = _moments(traces[:2], traces[2], traces[3], _log_det(own) - _log_det(other))
        rule = f"T is quadratic in a sample of class {a + 1}; take its"
        return (
            sheet.let(f"T_{a + 1}", mean / P, f"{rule} mean"),
            sheet.let(f"V_{a + 1}", variance / P**2, f"{rule} variance", "Isserlis 1918", nonnegative=True),
        )

    def decomposed(self, structure: Point) -> Canonical:
        return Canonical.of(*self.mixture.block(structure))

    def solve(self, structure: Point, columns: Columns) -> Arrays:
        """Plain arrays are put in the canonical basis, where their traces cost little."""
        basis, mu, C = self.basis(structure), self.mixture.mean_terms, self.mixture.covariance_terms
        if basis.copies > 1:
            return Arrays(columns)
        if all(x in self.mixture.data for x in C) and all(
            x in self.mixture.data or x.is_ZeroMatrix for x in mu
        ):
            matrices = zip((*mu, *C), (*basis.means[:, :, None], *basis.variances), strict=True)
            return Arrays({**columns, **{x: stacked(y) for x, y in matrices}})
        return super().solve(structure, columns)

    def value(self, key: str, structure: Point, columns: Columns) -> Any:
        """The exact law is taken only for the entries that use it."""
        if not (solved := self.formulas[key].unfolded.atoms(Solved)):
            return super().value(key, structure, columns)
        basis, (n1, n2) = self.basis(structure), (columns[x] for x in self.mixture.size_symbols)
        exact = np.array([[basis.error(a, x) for x in odds] for a, odds in enumerate([n2 / n1, n1 / n2])])
        gap = np.full(len(exact[0]), 1.0)
        if np.ptp(basis.variances, axis=0).any() or np.ptp(basis.means, axis=0).any():
            T, V = (
                [self.value(f"{x}_{a}", structure, columns) for a in (1, 2)] for x in ("mean", "variance")
            )
            with np.errstate(all="ignore"):
                normal = scipy.special.ndtr((2 * np.log([n2 / n1, n1 / n2]) / columns[P] - T) / np.sqrt(V))
                gap = np.fmin(np.max(np.abs(normal - exact) / (exact * (1 - exact)), axis=0), 1)
        return super().value(
            key, structure, {**columns, **dict(zip(solved.pop().unknowns, [*exact, gap], strict=True))}
        )

    def experiments(self, point: Point, keys: Sequence[str]) -> Iterator[Experiment]:
        work = 2 * _POINTS * point[P] * (6 * point[P] + 400)
        for k in doublings(work):
            classes, model, own = self.enlarged(point, k)
            shares = np.array([point[x] for x in self.mixture.size_symbols])
            yield Experiment(
                classes.dimension, model, own, _tester(classes, shares / shares.sum()), work * k * k
            )


def _exact_law(sheet: Sheet, thresholds: list[sp.Expr], normal: list[sp.Expr]) -> tuple[list[sp.Symbol], Any]:
    """The exact errors, and the condition under which the Gaussian ones are close enough to them."""
    exact, gap = [sheet.letter(f"P_{a}") for a in (1, 2)], sheet.letter("delta")
    events = (notation.probability(sp.Lt(sheet.letter("T"), x, evaluate=False)) for x in thresholds)
    gaps = (sp.Abs(x - y, evaluate=False) / (y * (1 - y)) for x, y in zip(normal, exact, strict=True))
    which = "Here Pₐ is taken on class a, by the exact law of a Gaussian quadratic form (Imhof 1961)."
    sheet.solve(
        [*exact, gap], (*zip(exact, events, strict=True), (gap, sp.Max(*gaps, evaluate=False))), which
    )
    return exact, gap <= sp.Rational(1, 25)


def _log_det(C: sp.MatrixExpr) -> sp.Expr:
    scalar, matrix = C.as_coeff_mmul()
    rest = matrix.doit()
    return P * sp.log(scalar) + (0 if rest.is_Identity else sp.log(sp.Determinant(rest)))


def _tester(classes: Classes, shares: Any) -> Any:
    whitening = [np.linalg.inv(np.linalg.cholesky(full(C))).T for C in classes.covariances]
    return partial(_test, classes, whitening, shares)


def _test(classes: Classes, whitening: Any, shares: Any, rng: np.random.Generator) -> Mapping[str, float]:
    X, y = classes.sample(rng, (_POINTS, _POINTS))
    logs = [
        np.log(W.diagonal()).sum() - (((X - mean) @ W) ** 2).sum(axis=1) / 2
        for mean, W in zip(classes.means, whitening, strict=True)
    ]
    errors = [np.mean((np.argmax(logs + np.log(shares)[:, None], axis=0) != y)[y == a]) for a in (0, 1)]
    found = dict.fromkeys(("error", "exact_error"), shares @ errors)
    for a in (0, 1):
        T = 2 * (logs[a] - logs[1 - a])[y == a] / classes.dimension
        found |= {f"error_{a + 1}": errors[a], f"mean_{a + 1}": T.mean(), f"variance_{a + 1}": T.var(ddof=1)}
    return found


def neyman_pearson(means: Any = None, covariances: Any = None, sizes: Any = None) -> Predictions:
    """The error of the best test between two known Gaussians. `sizes` set the priors, by default equal.

    `error` is over both classes, and `error_1` and `error_2` within each. `mean_1`, `variance_1`, `mean_2`
    and `variance_2` are the exact moments of the test's statistic. The errors are those of a Gaussian with
    these moments where that is within 4%, and otherwise exact; `exact_error` always is.

    >>> print(round(float(neyman_pearson([[1, 0], [-1, 0]], [1, 1]).error), 6))
    0.158655
    """
    classes = mixture(means, covariances, sizes).two_classes("the Neyman-Pearson test")
    values = {x: 1 if y is None else y for x, y in classes.values.items()}
    table: Predictions = predictions(NeymanPearson(classes), values)
    return table


@dataclass(frozen=True, eq=False)
class GrowthRates(Model):
    headline = ("error",)
    examples = {"snr": 2, "epsilon": [1, 2]}
    size_name = "p"

    def derive(self) -> dict[str, Formula]:
        remark = (
            "The classes are N(μ₁, (1 + a)I) and N(μ₂, I), and r is ‖μ₁ − μ₂‖². If r ~ p^α and a ~ p^β, "
            "the error tends to 0 when either exponent is above its critical value, and to 1/2 when both "
            "are below."
        )
        sheet = Sheet([DISTANCE, GAP], remarks=(remark,))
        a, r, alpha, beta = sp.symbols("a r alpha beta", real=True)
        exact = _moments([P * a, P * a**2], r, r * (1 + a), P * sp.log(1 + a))
        mean, variance = (
            sum(x.coeff(y).as_leading_term(a) * y for y in (r, P)) for x in map(sp.expand, exact)
        )
        for name, x, y in zip(
            (P * sp.Symbol("T"), P**2 * sp.Symbol("V")), exact, (mean, variance), strict=True
        ):
            sheet.step("the exact moment of the statistic", name, x, "Isserlis 1918")
            sheet.step("keep the leading terms as a → 0", name, y, relation="≃")
        z = sp.sqrt(sp.factor(mean**2 / variance))
        sheet.step("the error is Φ(−z)", sp.Symbol("z"), z, _LIMIT)
        terms = sp.Add.make_args(sp.expand(z**2).xreplace({r: P**alpha, a: P**beta}))
        exponents = [sp.powsimp(x).as_coeff_Mul()[1].exp for x in terms]
        (rates,) = sp.linsolve(exponents, alpha, beta)
        rule = "z stays of order 1 only if this term does"
        found = {
            key: sheet.formula(sheet.let(f"{x.name}_c", rate, rule))
            for key, x, rate in zip(
                ("mean_exponent", "covariance_exponent"), (alpha, beta), rates, strict=True
            )
        }
        limit = z.xreplace({r: DISTANCE * P ** rates[0], a: GAP * P ** rates[1]})
        return found | {"error": sheet.result("E", Phi(-limit), "put r = sp^α and a = εp^β, at those values")}

    def checked_by(self, key: str) -> tuple[str, ...]:
        """The classes are drawn with the derived exponents, so a wrong one sends the error to 0 or 1/2."""
        return self.headline

    def experiments(self, point: Point, keys: Sequence[str]) -> Iterator[Experiment]:
        alpha, beta = (self.at(key, point) for key in ("mean_exponent", "covariance_exponent"))
        for p in (int(size * max(1, point[GAP] ** 2)) for size in (10**4, 10**5)):
            trial = partial(_radial_test, p, point[DISTANCE] * p**alpha, point[GAP] * p**beta)
            yield Experiment(p, self, point, trial, 1e7)


def _radial_test(p: int, r: float, a: float, rng: np.random.Generator) -> Mapping[str, float]:
    """Only the coordinate along μ₁ − μ₂ and the length of the rest matter, so p can be large."""
    variances, y = np.array([[1 + a], [1]]), np.arange(20_000) % 2
    along = np.sqrt(r) * y + np.sqrt(variances[y, 0]) * rng.standard_normal(len(y))
    across = variances[y, 0] * rng.chisquare(p - 1, len(y))
    logs = -p * np.log(variances) - ((along - np.array([[0], [np.sqrt(r)]])) ** 2 + across) / variances
    return {"error": float(np.mean(logs.argmax(axis=0) != y))}


def growth_rates(snr: Any = None, epsilon: Any = None) -> Predictions:
    """How far apart two classes can be for their best error to be neither 0 nor 1/2 as p grows.

    `mean_exponent` is the power of p in ‖μ₁ − μ₂‖², and `covariance_exponent` that in ‖C₁ − C₂‖. `error` is
    the limit at those rates, with the constants `snr` and `epsilon` before them.

    >>> growth_rates().covariance_exponent.expr
    -1/2
    """
    table: Predictions = predictions(GrowthRates(), {DISTANCE: snr, GAP: epsilon})
    return table
