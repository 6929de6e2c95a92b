"""Ridge regression on random features of the user's own data (Louart, Liao and Couillet 2018)."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.notation import Written
from rmtsym.gaussian.activation import Activation, activation
from rmtsym.models import effective_ridge as effective
from rmtsym.models.effective_ridge import KAPPA, SOURCE
from rmtsym.models.functions import on_arrays, parameters_of, with_values
from rmtsym.models.leverage import Bands, probing_weights
from rmtsym.models.model import LAM, RIDGE, Columns, Experiment, Model, N, Point, doublings, refusal
from rmtsym.models.results import Predictions, predictions
from rmtsym.models.samples import read_pair
from rmtsym.models.sheet import Sheet
from rmtsym.models.spectral import Spectrum
from rmtsym.models.traces import Arrays, stacked
from rmtsym.reference import learners
from rmtsym.reference.mixtures import repeated
from rmtsym.resolvent.calculus.nodes import product, total
from rmtsym.resolvent.matrices import gaussian_matrix, matrix, symmetric_matrix

WIDTH = Written("features", "N", "N", positive=True)
TESTED = Written("n_test", r"\hat{n}", "n̂", positive=True)
_OUTPUTS = sp.Symbol("d", positive=True)
K, K_CROSS, K_TEST = symmetric_matrix("K", N), matrix("Khat", N, TESTED), symmetric_matrix("Ktilde", TESTED)
Y, Y_TEST = matrix("Y", _OUTPUTS, N), matrix("Yhat", _OUTPUTS, TESTED)
_GAUSSIAN = "Louart, Liao and Couillet 2018"
_SETTING = (
    "The features are Σ = s(WX), for W with N rows of N(0, 1) entries, and β minimises ‖Y − βᵀΣ‖²/n + λ‖β‖². "
    "The errors are squared, summed over the outputs and averaged over the samples. K is the kernel of s "
    "on the training data. The limit is for n, p and N large, bounded ‖X‖ and a Lipschitz s."
)
_TWINS = 32  # outputs of a larger problem in a check
_TESTING = (
    "K̂ is the kernel between training and test data, and K̃ that on the n̂ test data. For test data that "
    "are not drawn like the training data, the test error is a conjecture of the same authors."
)


@cache
def _equivalents() -> tuple[effective.Effective, sp.MatrixExpr, sp.Expr]:
    """The training error; the mean prediction on the test data; and the variance about it.

    A test feature is B times the training feature, with B = K̂ᵀK⁻¹, plus an independent rest of covariance D.
    """
    width = sp.Symbol("N", positive=True)
    B, D = matrix("B", TESTED, N), symmetric_matrix("D", TESTED)
    F, rest = gaussian_matrix("F", N, width, covariance=K), gaussian_matrix("Z", TESTED, width, covariance=D)
    G = (F * F.T / N + LAM * sp.Identity(N)).inverse()
    fit = Y * G * F * (F.T * B.T + rest.T) / N
    train = effective.effective(LAM**2 * sp.Trace(Y * G * G * Y.T) / N, K)
    square = effective.effective(sp.Trace(fit * fit.T) / TESTED, K).value
    put = {B: K_CROSS.T * sp.Inverse(K), D: K_TEST - K_CROSS.T * sp.Inverse(K) * K_CROSS}
    mean = effective.merged(effective.effective(fit, K).value.xreplace(put), K)
    variance = effective.rewritten(square - sp.Trace(mean * mean.T) / TESTED, K, put)
    named = {width: WIDTH}
    return (
        effective.Effective(*(x.xreplace(named) for x in train)),
        mean,
        effective.factored(variance).xreplace(named),
    )


@dataclass(frozen=True, eq=False)
class RandomFeatures(Model):
    function: Activation
    X: Array
    Y: Array  # one row for each sample, as in X
    X_test: Array | None
    Y_test: Array | None

    examples = {"lam": 0.1}
    promise = 0.15

    @property
    def headline(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("train_mse",) if self.X_test is None else ("test_mse", "train_mse")

    @property
    def structural(self) -> tuple[sp.Symbol, ...]:
        return parameters_of(self.function)

    @property
    def sizes(self) -> dict[sp.Symbol, int]:
        return {N: len(self.X)} | ({} if self.X_test is None else {TESTED: len(self.X_test)})

    def scale(self, key: str, predicted: Any) -> Any:
        """An error that is small beside the targets is judged against a tenth of their mean square."""
        return np.maximum(predicted, max(float((self.Y**2).sum()) / len(self.Y) / 10, 1e-300))

    def example(self, name: str) -> Any:
        return [len(self.X) // 2, 2 * len(self.X)] if name == WIDTH.name else super().example(name)

    def derive(self) -> dict[str, Formula]:
        given = ((sp.Function("s")(self.function.variable), self.function.expr),)
        sheet = Sheet([WIDTH, RIDGE, *self.sizes], self.structural, given, (_SETTING,), reserved=[KAPPA])
        train, mean, variance = _equivalents()
        G, name = symmetric_matrix("G", N), sheet.letter("E_train")
        rule = "with G = (ΣᵀΣ/n + λI)⁻¹, the residual is λYG"
        sheet.step(rule, name, RIDGE**2 * sp.Trace(product(Y, G**2, Y.T)) / N)
        finite = effective.introduce(sheet, K, train.penalty, WIDTH)
        rule = "the rows of Σ act as Gaussians of covariance K; take the deterministic equivalent"
        sheet.step(rule, name, train.value, _GAUSSIAN, "≃")
        found = {"train_mse": sheet.result(name, train.value, "", finite)}
        delta = sheet.let(
            "delta", WIDTH * KAPPA / (N * RIDGE) - 1, "the same unknown, as the mean of Tr[KG]/n"
        )
        others = {"effective_ridge": sheet.formula(KAPPA), "delta": sheet.formula(delta)}
        if self.X_test is None:
            return found | others
        sheet.remarks += (_TESTING,)
        M = sheet.let("M", total([Y_TEST, product(-1, mean)]), "the equivalent of the test residual", SOURCE)
        bias = sheet.result("B", sp.Trace(M * M.T) / TESTED, "its square is the bias")
        rule = "the equivalent of the squared prediction, less the square of its mean"
        spread = sheet.result("V", variance, rule, finite)
        test = sheet.result("E_test", sp.Add(bias.name, spread.name), "add the two", finite)
        return {"test_mse": test, **found, "bias": bias, "variance": spread, **others}

    def decomposed(self, structure: Point) -> tuple[Spectrum, Arrays, float, Bands]:
        """The matrices in the eigenbasis of K, and what some drawn features show there."""
        s, f = with_values(self.function, structure), on_arrays(self.function, structure)
        spectrum = Spectrum.of(s.kernel_matrix(self.X))
        t, W = spectrum.values, probing_weights(self.X.shape[1])
        given, probes = {K: t, Y: spectrum.rotated(self.Y).T}, spectrum.rotated(f(self.X @ W))
        cross, diagonal, tested, targets = np.empty((len(t), 0)), np.empty(0), probes[:0], self.Y[:0]
        if self.X_test is not None and self.Y_test is not None:
            cross = spectrum.rotated(s.kernel_matrix(self.X, self.X_test))
            cross[t == 0] = 0  # A combination of features that vanishes is orthogonal to all.
            blocks = np.array_split(self.X_test, -(-len(self.X_test) // 128))
            # Only the trace of this kernel is used.
            diagonal = np.concatenate([s.kernel_matrix(x).diagonal() for x in blocks])
            given |= {K_CROSS: cross, K_TEST: diagonal, Y_TEST: self.Y_test.T}
            tested, targets = f(self.X_test @ W), self.Y_test
        bands = Bands.of(t, cross, diagonal, (given[Y].T, targets), (probes, tested))
        return spectrum, Arrays({x: stacked(y) for x, y in given.items()}), _unseen(spectrum, probes), bands

    def solve(self, structure: Point, columns: Columns) -> Arrays:
        spectrum, shared, unseen, _ = self.basis(structure)
        kappa = effective.effective_ridge(spectrum, columns[WIDTH], columns[N] * columns[RIDGE])
        largest = spectrum.values.max()
        lost = kappa < 1e-10 * largest
        if lost.any() and spectrum.least >= 1e-11 * largest:
            lost = kappa < 1e3 * unseen
        if lost.any():
            reason = "the fit rests on eigenvalues of K that are lost in rounding; use a larger penalty"
            raise refusal(columns, int(lost.argmax()), reason)
        return Arrays({**columns, KAPPA: kappa}, shared)

    def value(self, key: str, structure: Point, columns: Columns) -> Any:
        factor = effective.off_threshold(self.basis(structure)[0], columns[WIDTH], columns[RIDGE])
        if key == "train_mse" and factor.max() > 1:
            columns = {**columns, WIDTH: factor * columns[WIDTH]}
        found = effective.without_vanishing(super().value(key, structure, columns), columns[RIDGE])
        if key not in ("effective_ridge", "delta"):
            self._require_concentration("train_mse" if key == "train_mse" else "test_mse", structure, columns)
        return np.maximum(found, 0)  # A variance of 0 may round below it.

    def _require_concentration(self, key: str, structure: Point, columns: Columns) -> None:
        """Refuse an error that would move much if the features had their true, uneven, leverages."""
        bands, at = self.basis(structure)[-1], self.solution(structure, columns)
        width, penalty = np.broadcast_arrays(columns[WIDTH], columns[N] * columns[RIDGE])
        if not len(bands.values):
            return
        with np.errstate(all="ignore"):
            theory = at.rough(self.evaluable(key))
            shift = np.abs(bands.errors(width, penalty)[key] - bands.even().errors(width, penalty)[key])
        share = np.sum(self.X.mean(axis=0) ** 2) / (np.vecdot(self.X, self.X).mean() or 1)
        freedom, excess = bands.unevenness(at(KAPPA))
        # Fitted to trained models. Off centre, or with far more directions than p, K's eigenvectors turn.
        turning = share**4 / 3 + (key == "test_mse") * freedom / (300 * self.X.shape[1])
        risk = (shift + theory * turning * excess * freedom / width) / np.maximum(
            theory, self.scale(key, 0) / 10
        )
        if not (is_near := risk < self.promise).all():
            cause = (
                f"the mean of the data holds {share:.0%} of their squared norm; centre them"
                if share > 0.3
                else "the data have few dimensions, or the activation has heavy tails; use a larger penalty"
            )
            reason = (
                f"the error may be off by over {self.promise:.0%}: a few features carry the fit, as {cause}"
            )
            raise refusal(columns, int(is_near.argmin()), reason)

    def experiments(self, point: Point, keys: Sequence[str]) -> Iterator[Experiment]:
        """A larger problem has copies of the data in orthogonal subspaces. Large data are halved instead."""
        n, width = len(self.X), point[WIDTH]
        work = width * (sum(self.sizes.values()) * (2 * self.X.shape[1] + 300) + 2 * n * min(n, width)) + 3e6
        if (
            point[RIDGE]
            < 1e-9 * self.basis({x: point[x] for x in self.structural})[0].values.sum() * width / n
        ):
            work += 40 * width * n * min(n, width)  # The fit may take an SVD.
        factors = list(doublings(max(work, 3 * sum(self.sizes.values()) * n * n)))
        for k in factors if len(factors) > 1 else (1, 0.5):
            model = self if k >= 1 else self._halved()
            own = {**point, WIDTH: max(1, round(min(k, 1) * width)), **model.sizes}
            model = model if k == 1 else model._repeated(math.ceil(k), own)
            own |= {WIDTH: max(1, round(k * width)), **model.sizes}
            trial = partial(_train, model, on_arrays(self.function, point), int(own[WIDTH]), point[RIDGE])
            yield Experiment(len(model.X), model, own, trial, work * k**2.5)

    def _halved(self) -> "RandomFeatures":
        half = np.random.default_rng(0).permutation(len(self.X))[::2]
        return replace(self, X=self.X[half], Y=self.Y[half])

    def _repeated(self, k: int, point: Point) -> "RandomFeatures":
        Y, Y_test = map(np.vstack, zip(*(self._twins(point, seed) for seed in range(k)), strict=True))
        larger = replace(self, X=repeated(self.X, k), Y=Y)
        return (
            larger if self.X_test is None else replace(larger, X_test=repeated(self.X_test, k), Y_test=Y_test)
        )

    def _twins(self, point: Point, seed: int) -> tuple[Array, Array]:
        """Many targets as hard as the user's, over which the scatter of training averages out.

        They have random signs on the coefficients in the eigenbasis of K, and on the test residuals.
        """
        structure = {x: point[x] for x in self.structural}
        (spectrum, shared, *_), rng = self.basis(structure), np.random.default_rng(seed)
        copies = -(-_TWINS // self.Y.shape[1])
        own = np.tile(spectrum.rotated(self.Y), copies) / copies**0.5
        twins = own * rng.choice([-1, 1], own.shape)
        Y = spectrum.restored(twins.T[..., None])[..., 0].T
        if self.Y_test is None:
            return Y, Y[:0]
        fit = shared(K_CROSS)[0].T / (spectrum.values + self.at("effective_ridge", point) + 1e-300)
        residual = np.tile(self.Y_test, copies) / copies**0.5 - fit @ own
        return Y, fit @ twins + residual * rng.choice([-1, 1], residual.shape)


def _unseen(spectrum: Spectrum, probes: Array) -> float:
    """The mean eigenvalue of K among those that round to 0. Features show it with twice the digits."""
    null, largest = probes[spectrum.values == 0] ** 2, spectrum.values.max()
    found = float(null.mean()) if null.size else 0.0
    return found if found > 1e-25 * largest * (largest / spectrum.least) else 0.0


def _train(
    data: RandomFeatures, s: Any, width: int, lam: float, rng: np.random.Generator
) -> Mapping[str, float]:
    W = rng.standard_normal((data.X.shape[1], width))
    features = s(data.X @ W)
    beta = learners.ridge(features, data.Y, lam)
    found = {"train_mse": ((data.Y - features @ beta) ** 2).sum() / len(data.Y)}
    if data.X_test is not None and data.Y_test is not None:
        found["test_mse"] = ((data.Y_test - s(data.X_test @ W) @ beta) ** 2).sum() / len(data.Y_test)
    return found


def random_feature_ridge(
    function: Any,
    X: Any,
    y: Any,
    X_test: Any = None,
    y_test: Any = None,
    features: Any = None,
    lam: Any = None,
) -> Predictions:
    """The `train_mse` and `test_mse` of ridge regression on `features` random features s(w·x), w ~ N(0, I).

    The test error is split into `bias` and `variance` over the draw of the features. y has a column for each
    output, and the errors are summed over those. Nothing is centred or scaled, and there is no intercept.
    Leave out `features` or `lam` to sweep them, at the cost of one decomposition. An error that may be 15%
    from that of training is refused, as for data that are far off centre or have few dimensions.

    >>> X = np.eye(100)
    >>> print(round(float(random_feature_ridge("t", X, np.ones(100), features=25, lam=0).train_mse), 9))
    0.75
    """
    if (X_test is None) != (y_test is None):
        raise RmtsymError("X_test and y_test go together; give both, or neither")
    train = read_pair(X, y)
    test = (None, None) if X_test is None else read_pair(X_test, y_test, "_test")
    for name, a, b in zip("Xy", train, test, strict=True):
        if b is not None and a.shape[1] != b.shape[1]:
            raise RmtsymError(
                f"{name} has {a.shape[1]} columns and {name}_test has {b.shape[1]}; make them agree"
            )
    model = RandomFeatures(activation(function), *train, *test)
    table: Predictions = predictions(model, {WIDTH: features, RIDGE: lam, **model.sizes})
    return table
