"""The likelihood-ratio test between two known Gaussians, which no classifier can beat (Liao 2019, §1.1)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.notation import Written
from rmtsym.core.special import Phi
from rmtsym.core.steps import Condition
from rmtsym.models.mixture import mixture
from rmtsym.models.mixture_model import MixtureModel
from rmtsym.models.model import Columns, Experiment, Model, P, Point, doublings
from rmtsym.models.results import Predictions, predictions
from rmtsym.models.sheet import Sheet
from rmtsym.models.traces import Arrays
from rmtsym.reference.mixtures import Classes, full
from rmtsym.resolvent.calculus.nodes import product

_POINTS = 500  # of each class, in one trial
_LIMIT = "the central limit theorem"
DISTANCE, GAP = Written("snr", "s", "s", nonnegative=True), sp.Symbol("epsilon", real=True)


def _moments(A: Any, linear: Any, square: Any, logarithm: Any) -> tuple[Any, Any]:
    """The mean and variance of pT, for a sample μ_a + ω of class a and the other class b.

    pT = ωᵀ(C_b⁻¹ − C_a⁻¹)ω + 2dᵀC_b⁻¹ω + dᵀC_b⁻¹d − log det(I + A), where A = C_a C_b⁻¹ − I. The arguments
    are tr A and tr A², dᵀC_b⁻¹d, dᵀC_b⁻¹C_aC_b⁻¹d and log det(I + A).
    """
    return A[0] + linear - logarithm, 2 * A[1] + 4 * square


@dataclass(frozen=True, eq=False)
class NeymanPearson(MixtureModel):
    headline = ("error", "error_1", "error_2")
    examples = {"p": 200}
    size_name = "p"

    def derive(self) -> dict[str, Formula]:
        mu, C, n = self.mixture.mean_terms, self.mixture.covariance_terms, self.mixture.size_symbols
        remarks = (
            "T is 2/p times the log-ratio of the density of a sample's own class to that of the other. The "
            "test takes the class of larger posterior probability. T is close to Gaussian if no few "
            "eigenvalues of Aₐ dominate its variance.",
            *self.mixture.remarks,
        )
        sheet = Sheet([P, *n], self.mixture.symbols, remarks=remarks)
        found: dict[str, Formula] = {}
        d, errors, conditions = sheet.let("d", mu[0] - mu[1]), [], []
        for a, b in ((0, 1), (1, 0)):
            inverse = sp.Inverse(C[b])
            A = sheet.let(f"A_{a + 1}", product(C[a] - C[b], inverse))
            trace = partial(self._trace, sheet)
            forms = trace(product(d.T, inverse, d)), trace(product(d.T, inverse, C[a], inverse, d))
            mean, variance = _moments([trace(A), trace(A**2)], *forms, _log_det(C[a]) - _log_det(C[b]))
            rule = f"T is quadratic in a sample of class {a + 1}; take its"
            T = sheet.let(f"T_{a + 1}", mean / P, f"{rule} mean")
            V = sheet.let(f"V_{a + 1}", variance / P**2, f"{rule} variance", "Isserlis 1918", positive=True)
            needs = (
                Condition(variance > 0, "the two classes are the same"),
                Condition(
                    16 * trace(A**4) < variance**2, "one direction dominates T, which is then not Gaussian"
                ),
            )
            error = Phi((2 * sp.log(n[b] / n[a]) / P - T) / sp.sqrt(V))
            errors.append(
                sheet.let(f"E_{a + 1}", error, "the test errs when T is below its threshold", _LIMIT)
            )
            found |= {f"mean_{a + 1}": sheet.formula(T), f"variance_{a + 1}": sheet.formula(V)}
            conditions.append(tuple(x for x in needs if x.relation is not sp.true))
            found[f"error_{a + 1}"] = sheet.formula(errors[a], *conditions[a], relation="≃")
        total = (n[0] * errors[0] + n[1] * errors[1]) / (n[0] + n[1])
        rule = "weigh the classes by their shares"
        return {"error": sheet.result("E", total, rule, *conditions[0], *conditions[1]), **found}

    def _trace(self, sheet: Sheet, matrix: sp.MatrixExpr) -> sp.Expr:
        return self.statistic(sp.Trace(matrix), sheet.names)

    def solve(self, structure: Point, columns: Columns) -> Arrays:
        at = super().solve(structure, columns)
        self.remembered("invertible", tuple(structure.items()), partial(self._require_densities, structure))
        return at

    def _require_densities(self, structure: Point) -> None:
        classes = self.mixture.moments(structure)
        for a, C in enumerate(classes.covariances, start=1):
            # The test does not depend on the units of the variables, so their correlations are judged.
            variances = C if C.ndim == 1 else C.diagonal()
            scales = np.sqrt(np.where(variances > 1e-28 * variances.max(), variances, np.inf))
            spectrum = C / scales**2 if C.ndim == 1 else np.linalg.eigvalsh(C / np.outer(scales, scales))
            if not spectrum.min() > 1e-8 * spectrum.max():
                raise RmtsymError(
                    f"the covariance of class {a} is singular or nearly so (its correlations have "
                    f"eigenvalues {spectrum.min():.3g} to {spectrum.max():.3g}), so it has no density; "
                    "drop the constant directions"
                )

    def experiments(self, point: Point, keys: Sequence[str]) -> Iterator[Experiment]:
        work = 2 * _POINTS * point[P] * (6 * point[P] + 400)
        for k in doublings(work):
            classes, model, own = self.enlarged(point, k)
            shares = np.array([point[x] for x in self.mixture.size_symbols])
            yield Experiment(
                classes.dimension, model, own, _tester(classes, shares / shares.sum()), work * k * k
            )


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
    found = {"error": shares @ errors}
    for a in (0, 1):
        T = 2 * (logs[a] - logs[1 - a])[y == a] / classes.dimension
        found |= {f"error_{a + 1}": errors[a], f"mean_{a + 1}": T.mean(), f"variance_{a + 1}": T.var(ddof=1)}
    return found


def neyman_pearson(means: Any = None, covariances: Any = None, sizes: Any = None) -> Predictions:
    """The error of the best test between two known Gaussians. `sizes` set the priors, by default equal.

    `error` is over both classes, and `error_1` and `error_2` within each. `mean_1`, `variance_1`, `mean_2`
    and `variance_2` are the exact moments of the test's statistic.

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
