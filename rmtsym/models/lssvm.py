"""The least-squares SVM on two Gaussian classes (Liao 2019, Theorems 3.1 and 3.2; Liao and Couillet 2019)."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.notation import Written
from rmtsym.core.parsing import read_number
from rmtsym.core.special import Phi
from rmtsym.core.steps import Condition
from rmtsym.gaussian.activation import TAU, Activation, activation
from rmtsym.models.fitting import estimate_tau
from rmtsym.models.functions import on_arrays, parameters_of, smooth_derivatives, with_values
from rmtsym.models.lssvm_range import Axes, Decision, decision
from rmtsym.models.mixture import mixture
from rmtsym.models.mixture_model import MixtureModel
from rmtsym.models.model import LAM, Columns, Experiment, P, Point, doublings, length, refusal
from rmtsym.models.results import Predictions, predictions
from rmtsym.models.samples import read_classes, read_samples
from rmtsym.models.sheet import Sheet
from rmtsym.models.traces import Arrays
from rmtsym.reference import learners
from rmtsym.reference.mixtures import Classes
from rmtsym.resolvent.calculus.nodes import product

KINDS = ("distance", "features")
SLOPE, CURVATURE = Written("f1", r"f'(\tau)", "f′(τ)"), Written("f2", r"f''(\tau)", "f″(τ)")
_SOURCE = "Liao 2019, Theorem 3.2"
_TESTED = 400  # points of each class, in one trial
_TOLERANCE = 0.03  # of an error rate
_VARIANCE_RATIO = 1.5  # by which a variance of g may be off
_HYPOTHESES = (
    "Labels are −1 and +1, and λ is an inverse penalty. As n, p → ∞ in proportion, with λ, ‖d‖ and ‖Cₐ‖ "
    "bounded and Tr Δ = O(√p), the decision function g is Gaussian on each class."
)


@dataclass(frozen=True, eq=False)
class LeastSquaresSVM(MixtureModel):
    function: Activation | None  # None for any f with given derivatives
    kind: str
    threshold: sp.Expr | None
    refined: bool

    headline = ("test_error", "error_1", "error_2", "best_error")
    examples = {"lam": 1, "p": 200, "n_1": 100, "n_2": 150, "f1": -0.5, "f2": 0.5}

    def derive(self) -> dict[str, Formula]:
        sizes, f = self.mixture.size_symbols, self.function
        others = {*self.mixture.symbols, *(() if self.threshold is None else self.threshold.free_symbols)}
        others |= {SLOPE, CURVATURE} if f is None else set(parameters_of(f))
        sheet = Sheet([P, LAM, *sizes], others, remarks=(_HYPOTHESES, *self.mixture.remarks))
        n = sheet.let("n", sum(sizes), positive=True)
        c = [sheet.let(f"c_{a + 1}", size / n, positive=True) for a, size in enumerate(sizes)]
        tau = self._expand_kernel(sheet, c)
        D, W = self._statistics(sheet, c, n)
        centre, shifts = c[1] - c[0], [-2 * LAM * c[0] * c[1] ** 2 * D, 2 * LAM * c[0] ** 2 * c[1] * D]
        spreads = [8 * (LAM * c[0] * c[1]) ** 2 * x for x in W]
        found: dict[str, Formula] = {}
        G, V = [], []
        for a in (0, 1):
            G.append(sheet.let(f"G_{a + 1}", centre + shifts[a], f"the mean of g on class {a + 1}", _SOURCE))
            V.append(sheet.let(f"V_{a + 1}", spreads[a], "its variance", _SOURCE, positive=True))
            found |= {f"mean_{a + 1}": sheet.formula(G[a]), f"variance_{a + 1}": sheet.formula(V[a])}
        flat = "the kernel has no slope or curvature that these classes could show"
        if self.kind == "features":
            sheet.conditions += self._centred(c, tau.name)
        sheet.conditions += tuple(
            Condition(sp.Gt(x, 0, evaluate=False), flat) for x in map(sheet.names.get, W)
        )
        offset = 0 if self.threshold is None else centre - self.threshold
        errors = [
            sheet.result(
                f"E_{a + 1}",
                Phi(sign * (offset + shifts[a]) / sp.sqrt(spreads[a])),
                f"class {a + 1} errs where g is {side} the threshold "
                + printing.text(centre if self.threshold is None else self.threshold),
            )
            for a, (sign, side) in enumerate([(1, "above"), (-1, "below")])
        ]
        total = sheet.result(
            "E", c[0] * errors[0].name + c[1] * errors[1].name, "weigh the classes by their shares"
        )
        found = {"test_error": total, "error_1": errors[0], "error_2": errors[1], **found}
        return found | _best_threshold(sheet, c, G, V) | {"tau": tau}

    def _centred(self, c: list[sp.Symbol], tau: sp.Symbol) -> tuple[Condition, ...]:
        """Unlike a distance, a kernel of features changes when the classes move together."""
        mu, pairs = self.mixture.mean_terms, ((0, 0), (0, 1), (1, 1))
        one, both, two = (self.statistic(sp.Trace(product(mu[a].T, mu[b])), {}) for a, b in pairs)
        common, apart = c[0] ** 2 * one + 2 * c[0] * c[1] * both + c[1] ** 2 * two, one - 2 * both + two
        reason = "the classes share a large mean, which changes a kernel of features; centre the data"
        near = Condition(sp.Le(common, apart + tau * sp.sqrt(P), evaluate=False), reason)
        return () if common == 0 else (near,)

    def _expand_kernel(self, sheet: Sheet, c: list[sp.Symbol]) -> Formula:
        """Name the two derivatives that are all that matters of the kernel, and return τ."""
        C, f, is_distance = self.mixture.covariance_terms, self.function, self.kind == "distance"
        average = sum(c[a] * self.statistic(sp.Trace(C[a]), {}) for a in (0, 1)) / P
        tau = sheet.let("tau", (1 + is_distance) * average, positive=True)
        found = sheet.formula(tau)
        if f is None or is_distance:
            sheet.remarks += ("The kernel is f(‖x − y‖²/p), with f three times differentiable near τ.",)
        if f is None:
            return found
        sheet.given = ((sp.Function("f" if is_distance else "s")(f.variable), f.expr),)
        if is_distance:
            deviation = 2 * sp.sqrt(sum(self.statistic(sp.Trace(x**2), {}) for x in C)) / P  # of a distance
            rule, source = "differentiate the kernel", None
        else:
            sheet.remarks += ("The kernel is E[s(w·x)s(w·y)] for w ~ N(0, I/p).",)
            rule = "once centred, the kernel is equivalent to a distance kernel with f′ = −d₁/2 and f″ = d₂"
            deviation, source = 0, "Liao 2019, Theorem 3.7"
        slope, curvature, sheet.conditions = _derivatives(f, self.kind, tau, 2 * deviation)
        sheet.let(SLOPE, slope, rule, source)
        sheet.let(CURVATURE, curvature, "likewise", source)
        return found

    def _statistics(
        self, sheet: Sheet, c: list[sp.Symbol], n: sp.Symbol
    ) -> tuple[sp.Symbol, list[sp.Symbol]]:
        """D, which sets the distance between the means of g, and Wₐ, which set its variances."""
        mu, C = self.mixture.mean_terms, self.mixture.covariance_terms
        d, Delta = sheet.let("d", mu[1] - mu[0]), sheet.let("Delta", C[1] - C[0])

        def tr(*word: sp.MatrixExpr) -> sp.Expr:
            return self.statistic(
                sp.Trace(word[0] ** 2 if word == word[:1] * 2 else product(*word)), sheet.names
            )

        separation = -2 * SLOPE * tr(d.T, d) / P + CURVATURE * (tr(Delta) ** 2 + 2 * tr(Delta, Delta)) / P**2
        D, W = sheet.let("D", separation, "expand the kernel about τ, to second order", _SOURCE), []
        for a in (0, 1):
            overlaps = sum(tr(C[min(a, b)], C[max(a, b)]) / c[b] for b in (0, 1))
            linear = 2 * SLOPE**2 * (tr(d.T, C[a], d) + overlaps / n) / P**2
            quadratic = CURVATURE**2 * tr(Delta) ** 2 * tr(C[a], C[a]) / P**4
            rule = f"on class {a + 1}, g is linear in the sample and in its squared norm"
            name, kept = sheet.letter(f"W_{a + 1}", positive=True), linear + quadratic
            sheet.step(rule, name, kept, _SOURCE)
            dropped = CURVATURE**2 * sum(self._noise(tr, a, b) / c[b] for b in (0, 1)) / (n * P**4)
            if self.refined:
                dropped += 4 * CURVATURE**2 * tr(Delta, C[a], Delta, C[a]) / P**4
                rule = "add the variance of the quadratic terms, which is of lower order unless f′ is near 0"
                W.append(sheet.let(name, kept + dropped, rule))
            else:
                W.append(sheet.let(name, kept))
                reason = (
                    "f′(τ) is so small, beside f″(τ) and the spread of the distances, that the theorem "
                    "misses most of the variance; pass refined=True"
                )
                sheet.conditions += (Condition(sp.Le(dropped, kept, evaluate=False), reason),)
        return D, W

    def _noise(self, tr: Any, a: int, b: int) -> sp.Expr:
        """From products of ωᵀωᵢ and the squared norms, for ω of class a and ωᵢ of class b (Isserlis)."""
        C = self.mixture.covariance_terms
        x, own, other = tr(C[min(a, b)], C[max(a, b)]), tr(C[a], C[a]), tr(C[b], C[b])
        return 4 * x**2 + 2 * own * other + (self.kind == "distance") * 4 * x * (own + other)

    def has_range(self, key: str) -> bool:
        return key != "tau"

    def values(self, key: str, columns: Columns) -> Array:
        found = super().values(key, columns)
        if self.has_range(key):
            own = {LAM: np.ones(1), **columns}
            self.swept(
                partial(self._require_range, key),
                {x: np.broadcast_to(y, length(own)) for x, y in own.items()},
            )
        return found

    def needs(self, key: str) -> set[sp.Symbol]:
        return super().needs(key) | set(parameters_of(self.function) if self.has_range(key) else ())

    @cached_property
    def _coefficients(self) -> tuple[sp.Expr, ...]:
        """f′(τ), f″(τ) and the multiple of I in the kernel matrix, in terms of τ and the parameters."""
        f, tau = self.function, sp.S(self.formulas["tau"].name)
        if f is None:
            return SLOPE, CURVATURE, CURVATURE * tau**2 / 2
        slope, curvature, _ = _derivatives(f, self.kind, tau, 0)
        if self.kind == "features":
            return slope, curvature, f.d0.unfolded.xreplace({TAU: tau})
        diagonal, level = (sp.S(f.expr.xreplace({f.variable: x})) for x in (sp.S.Zero, tau))
        return slope, curvature, sp.S.Zero if diagonal.has(sp.nan) else diagonal - level + tau * slope

    def decomposed(self, structure: Point) -> Axes:
        return Axes.of(*self.mixture.block(structure))

    def _decision(self, structure: Point, columns: Columns, sizes: Array) -> Decision:
        axes, is_distance = self.basis(structure), self.kind == "distance"
        # Midway between the distances within a class and those across.
        tau = self.values("tau", columns) + is_distance * np.mean(axes.d**2) / 2
        at = Arrays({SLOPE: np.zeros(1), CURVATURE: np.zeros(1), **columns, self.formulas["tau"].name: tau})
        derivatives = [np.broadcast_to(at(x), len(sizes))[:, None] for x in self._coefficients]
        return decision(axes, sizes, columns[LAM][:, None], derivatives, is_distance)

    @np.errstate(all="ignore")
    def _require_range(self, key: str, structure: Point, columns: Columns) -> Array:
        """Refuse a point at which the terms that the theorem drops would change this entry much."""
        theorem = partial(super().values, columns=columns)
        sizes = np.column_stack([columns[x] for x in self.mixture.size_symbols])
        law, shares = self._decision(structure, columns, sizes), sizes / sizes.sum(axis=1, keepdims=True)
        kind, _, a = key.partition("_")
        if kind in ("mean", "variance"):
            ratio = law.deviation[:, int(a) - 1] ** 2 / theorem(f"variance_{a}")
            gap, margin, allowed = np.abs(np.log(ratio)), law.bend[:, 0], np.log(_VARIANCE_RATIO)
            effect = f"the variance of g may be off by a factor of {_VARIANCE_RATIO} or more"
        else:
            threshold = centre = shares[:, 1] - shares[:, 0]
            if kind == "best":
                key, threshold = "best_error", theorem("best_threshold")
            elif self.threshold is not None:
                threshold = Arrays(columns)(self.threshold)
            weights = np.eye(2)[int(a) - 1] if kind == "error" else shares
            error, margin = (np.vecdot(x, weights) for x in law.errors(threshold - centre))
            gap, allowed = np.abs(error - theorem(key)), _TOLERANCE
            effect = f"the error may be off by over {100 * _TOLERANCE:g} points"
        if not (is_near := gap + margin < allowed).all():
            row = int(is_near.argmin())
            raise refusal(columns, row, f"{effect}, as {law.cause(row, margin[row] > gap[row])}")
        return np.asarray(is_near)

    def kernel(self, point: Point) -> Callable[..., Any]:
        if self.function is None:
            t = sp.Symbol("t", real=True)
            x = t - sp.Rational(self.at("tau", point))
            return partial(
                learners.distance_kernel, on_arrays(Activation(SLOPE * x + CURVATURE * x**2 / 2, t), point)
            )
        if self.kind == "distance":
            return partial(learners.distance_kernel, on_arrays(self.function, point))
        return partial(_feature_kernel, with_values(self.function, point))

    def experiments(self, point: Point, keys: Sequence[str]) -> Iterator[Experiment]:
        n, p = sum(point[x] for x in self.mixture.size_symbols), point[P]
        work = (n + 2 * _TESTED) * (2 * p * (n + p) + 300 * (n + p)) + n**3
        for k in doublings(work / 2):
            classes, model, own = self.enlarged(point, k)
            centre = (classes.sizes[1] - classes.sizes[0]) / sum(classes.sizes)
            given = centre if self.threshold is None else float(self.threshold.xreplace(point))
            thresholds = {"test_error": centre + (given - centre) / k}  # g shrinks like 1/p about its centre
            if self.threshold is not None:
                model = replace(model, threshold=sp.Rational(thresholds["test_error"]))
                own = {x: y for x, y in own.items() if x in model.formulas["tau"].symbols}
            with suppress(RmtsymError):
                thresholds["best_error"] = model.at("best_threshold", own)
            trial = partial(_train, classes, self.kernel(point), point[LAM], thresholds, self.kind)
            yield Experiment(sum(classes.sizes), model, own, trial, work * k**2.3)


def _derivatives(
    f: Activation, kind: str, tau: sp.Symbol, spread: Any
) -> tuple[sp.Expr, sp.Expr, tuple[Condition, ...]]:
    """f′(τ) and f″(τ), or what stands for them in a kernel of features, and when they exist."""
    if kind == "distance":
        (_, slope, curvature), conditions = smooth_derivatives(f, tau, 2, spread)
        return slope, curvature, conditions
    slope, curvature = (x.xreplace({TAU: tau}) for x in (-f.d1.unfolded / 2, f.d2.unfolded))
    return (
        slope,
        curvature,
        tuple(
            Condition(x.relation.xreplace({TAU: tau}), x.reason)
            for x in dict.fromkeys(f.d2.conditions + f.d0.conditions)
        ),
    )


def _best_threshold(
    sheet: Sheet, c: list[sp.Symbol], G: list[sp.Symbol], V: list[sp.Symbol]
) -> dict[str, Formula]:
    """The error falls while class 1 has the larger weighted density, that is, until a quadratic rises."""
    theta, x = sheet.letter("theta"), sp.Dummy(real=True)

    def error(at: sp.Expr) -> sp.Expr:
        return c[0] * Phi((G[0] - at) / sp.sqrt(V[0])) + c[1] * Phi((at - G[1]) / sp.sqrt(V[1]))

    gap = sheet.let("h", G[1] - G[0])
    L = sheet.let("L", sp.log(c[0] ** 2 * V[1] / (c[1] ** 2 * V[0])))
    quadratic = x**2 / V[0] - (x - gap) ** 2 / V[1] - L
    rule = "the error is stationary at a threshold θ where the weighted densities of g meet"
    a, b, k = sp.Poly(sp.expand(quadratic * V[1]), x).all_coeffs()
    discriminant = sp.factor((b / 2) ** 2 - a * k).replace(sp.Add, lambda *y: sp.collect(sp.Add(*y), L))
    best = sheet.letter("theta_opt")
    sheet.step(rule, quadratic.xreplace({x: theta - G[0]}), 0, about=best)
    sheet.let(
        best, G[0] + sp.expand(-k) / (b / 2 + sp.sqrt(discriminant)), "take the root at which that rises"
    )
    useless = "no threshold does better than always naming the larger class"
    needs = (
        Condition(gap > 0, "g is no larger on class 2 than on class 1, so no threshold is of use"),
        *(Condition(x, useless) for x in (discriminant > 0, error(best) <= c[0], error(best) <= c[1])),
    )
    least = sheet.result("E_opt", error(best), "the error at that threshold", *needs)
    return {"best_threshold": sheet.formula(best, *needs), "best_error": least}


def _feature_kernel(act: Activation, X: Any, Y: Any) -> Any:
    return act.kernel_matrix(X / np.sqrt(X.shape[1]), None if Y is X else Y / np.sqrt(Y.shape[1]))


def _train(
    classes: Classes,
    kernel: Any,
    lam: float,
    thresholds: Mapping[str, float],
    kind: str,
    rng: np.random.Generator,
) -> Mapping[str, float]:
    X, y = classes.sample(rng)
    alpha, b = learners.lssvm(kernel(X, X), 2.0 * y - 1, lam)
    g = (kernel(classes.sample(rng, (_TESTED, _TESTED))[0], X) @ alpha + b).reshape(2, -1)
    found = {"tau": estimate_tau(X) / (1 if kind == "distance" else 2)}
    for key, theta in thresholds.items():
        errors = np.mean(g[0] > theta), np.mean(g[1] <= theta)
        found[key] = np.average(errors, weights=classes.sizes)
        if key == "test_error":
            found["error_1"], found["error_2"] = errors
    for a in (0, 1):
        found |= {f"mean_{a + 1}": g[a].mean(), f"variance_{a + 1}": g[a].var(ddof=1)}
    return found


@dataclass(frozen=True, eq=False, repr=False)
class SVM(Predictions):
    def train(self, X: Any, y: Any, X_test: Any, y_test: Any) -> float:
        """The test error of the same classifier, trained on your own data. λ is 1 if it has no value."""
        model: Any = self.setting.model
        X, X_test = read_samples(X, "X"), read_samples(X_test, "X_test")
        labels, index = read_classes(y, len(X))
        if (
            len(labels) != 2
            or not np.isin(y_test, labels).all()
            or X_test.shape != (np.size(y_test), X.shape[1])
        ):
            raise RmtsymError(
                "the training and test data must have the same columns and the same two classes"
            )
        used = {*parameters_of(model.function), *sp.S(model.threshold or 0).free_symbols}
        used = set(self.setting.general) - {LAM} if model.function is None else used
        free = parameters.bind(self.setting.symbols, parameters.ordered(self.setting.behind(used)), (), {})
        point = {LAM: 1.0} | {x: float(v[0]) for x, v in self.setting.columns(free)[0].items()}
        kernel, signs = model.kernel(point), 2.0 * index - 1
        alpha, b = learners.lssvm(kernel(X, X), signs, point[LAM])
        theta = signs.mean() if model.threshold is None else float(model.threshold.xreplace(point))
        return float(np.mean((kernel(X_test, X) @ alpha + b > theta) != (np.ravel(y_test) == labels[1])))


def lssvm(
    kernel: Any = None,
    means: Any = None,
    covariances: Any = None,
    sizes: Any = None,
    lam: Any = None,
    threshold: Any = None,
    kind: str = "distance",
    refined: bool = False,
) -> SVM:
    """The errors of an LS-SVM with the kernel f(‖x − y‖²/p), on two Gaussian classes or a `mixture`.

    `lam` is an inverse penalty: the weights solve (K + (n/λ)I)α = y − b. The `threshold` is c₂ − c₁ unless
    given, and there λ drops out of the errors. With `kind="features"` the first argument is an
    activation, and the kernel is that of its random features on x/√p. `refined` adds to the variances the
    terms of next order, which matter when f′(τ) is near 0. An error that may be 3 points from that of
    training is refused, as for a huge spike in a covariance or a large λ.

    The entries are `test_error`, `error_1`, `error_2`, the law of the decision function (`mean_1`,
    `variance_1`, `mean_2`, `variance_2`), `best_threshold`, `best_error` and `tau`.

    >>> e = np.eye(200)
    >>> print(round(float(lssvm("exp(-t/2)", [2 * e[0], 2 * e[1]], [1, 1], [100, 100]).test_error), 4))
    0.1241
    """
    if kind not in KINDS:
        raise RmtsymError(f"there is no kind of kernel called {kind!r}; choose from {', '.join(KINDS)}")
    if kernel is None and kind != "distance":
        raise RmtsymError("a kernel of random features needs its activation; pass one, such as 'relu'")
    classes = mixture(means, covariances, sizes).two_classes("the LS-SVM")
    f = None if kernel is None else activation(kernel)
    if f is not None and "tau" in f.parameters:
        raise RmtsymError("tau has its own meaning in this model; give the kernel's parameter another name")
    diagonal = f.expr.xreplace({f.variable: sp.S.Zero}) if f is not None and kind == "distance" else sp.S.Zero
    if diagonal.has(sp.zoo, sp.oo, -sp.oo, sp.I):
        raise RmtsymError("the kernel is infinite or not real at 0, so its matrix has no diagonal; shift it")
    theta = None if threshold is None else read_number(threshold, "threshold")
    table: SVM = predictions(
        LeastSquaresSVM(classes, f, kind, theta, refined), {**classes.values, LAM: lam}, SVM
    )
    return table
