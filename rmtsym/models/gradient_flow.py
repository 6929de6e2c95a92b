"""A linear classifier trained by gradient flow on the square loss: its errors at every time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import notation
from rmtsym.core.contour import ContourIntegral
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.special import Phi
from rmtsym.core.steps import Condition
from rmtsym.laws.models.base import M, X, Z
from rmtsym.models import flow_laws as laws
from rmtsym.models.flow_laws import BEST, START, U, by_quadrature, by_residues, moments
from rmtsym.models.minimise import least_point
from rmtsym.models.mixture import Mixture
from rmtsym.models.model import SNR, C, Columns, Experiment, Model, Point, doublings
from rmtsym.models.results import Predictions, predictions
from rmtsym.models.sheet import Sheet
from rmtsym.reference.flows import LinearFlow, error_curve

RATE = notation.Written("rate", r"\alpha", "α", positive=True)
T = sp.Symbol("t", nonnegative=True)
_LATE = 1e80
_KEYS = ("E", "V", "E_star", "V_star")
_NAMES = (
    *sp.symbols("E V", real=True),
    notation.Written("E_star", "E_*", "E*"),
    notation.Written("V_star", "V_*", "V*"),
)
_SOURCE = "Liao 2019, Theorems 4.1 and 4.2"
_REMARKS = (
    "Two classes have x ~ N(±μ, I), with s = ‖μ‖² and c = p/n. The weights follow dw/dt = αX(y − Xᵀw)/n, "
    "from independent centred entries of variance σ²/p. Then μᵀw → E and ‖w‖² → V, and the training margins "
    "have the mean E* and the second moment V*.",
    "At t = σ² = 0 the weights are 0, and an error is its limit as t → 0.",
)


def _real_forms(sheet: Sheet) -> dict[str, Formula]:
    """From the contour integrals to means over three laws."""
    nu = laws.spectral("nu")
    sheet.step("the transform m of the law ν of XXᵀ/n solves", nu.equation, 0, "Marchenko and Pastur 1967")
    for name, transform in laws.TRANSFORMS[1:]:
        g = sp.Symbol(f"m_{name}")
        sheet.step("define a function that also falls like −1/z", g, transform)
        rule = "eliminate m; the root of this quadratic gives a law's density, and its poles the atoms"
        sheet.step(rule, laws.spectral(name).equation.xreplace({M: g}), 0)
    f, delta = sp.exp(-U * Z), laws.DELTA
    h = (1 - f) / Z
    integrands = (
        -SNR * h * M / delta,
        h**2 / delta - START * f**2 * M,
        h / delta,
        Z * h**2 / delta - START * Z * f**2 * M,
    )
    found = {}
    values = moments(by_quadrature, sp.exp(-U * X))
    for key, name, integrand, value in zip(_KEYS, _NAMES, integrands, values, strict=True):
        contour = ContourIntegral(integrand, Z, sp.Symbol("Gamma"))
        sheet.step("for a contour Γ round 0 and the spectrum", name, contour, _SOURCE, "≃")
        rule = "an entire function adds nothing, and against a transform it leaves minus its mean"
        found[key] = sheet.result(name, value, rule)
    return found


def _errors(sheet: Sheet) -> dict[str, Formula]:
    E, V, mean, square = _NAMES
    f = sp.exp(-U * X)
    late = by_quadrature("kappa", f**2) - by_quadrature("kappa", f) ** 2
    late += START * by_quadrature("nu", X * f**2)
    variance = sp.Piecewise((square - mean**2, sp.log(2) > U * (SNR + C)), (late, True))
    D = sheet.let("D", variance, "the margins' variance, in two equal forms; late on, the first one cancels")
    first = [x.xreplace({START: 0}) for x in moments(by_residues, 1 - X)]
    starts = laws.first_ratio(), sp.sqrt(sp.factor(first[2] ** 2 / (first[3] - first[2] ** 2)))
    found = {}
    for key, ratio, start, rule in zip(
        ("test", "train"),
        (E / sp.sqrt(V), mean / sp.sqrt(D)),
        starts,
        ("given w, a new margin is Gaussian", "the training margins are Gaussian in the limit"),
        strict=True,
    ):
        value = sp.Piecewise((Phi(-ratio), (T > 0) | (START > 0)), (Phi(-start), True))
        name = sheet.let(f"E_{key}", value, rule, _SOURCE if key == "train" else None)
        found[f"{key}_error"] = sheet.formula(name, relation="≃")
    return found


def _stopping(sheet: Sheet) -> dict[str, Formula]:
    E, V, *_ = _NAMES
    time, bound = sheet.letter("t_opt"), sheet.letter("E_min")
    rule = "a mean squared is at most the mean of the square, with equality at σ² = 0 as t → 0"
    sheet.step(rule, E / sp.sqrt(V), laws.first_ratio(), relation="≤", about=bound)
    stationary = sp.Derivative(E / sp.sqrt(V), U)
    sheet.step("where the test error is least", stationary, 0, about=time)
    signal = Condition(SNR > 0, "the test error is 1/2 at every time")
    rule = "the least error is at the best time, or else the limit at t = 0 or t = ∞"
    return {
        "best_time": sheet.result(
            time, laws.best_step() / RATE, "differentiate under the means, and solve", signal
        ),
        "best_error": sheet.result("E_opt", Phi(-laws.BestRatio(C, SNR, START)), rule),
        "error_bound": sheet.result(bound, Phi(-laws.first_ratio()), "so no time or start has a lower error"),
    }


def _final(sheet: Sheet) -> dict[str, Formula]:
    test, train = (
        notation.Written(f"E_{key}_final", rf"E_{{\mathrm{{{key}}}}}(\infty)", f"E_{key}(∞)")
        for key in ("test", "train")
    )
    below, above = laws.limits(-1), laws.limits(1)
    rule = "as t → ∞ only an atom at 0 keeps its start, and the other means are residues"
    for k, name in enumerate(_NAMES):
        value = below[k] if below[k] == above[k] else sp.Piecewise((below[k], C < 1), (above[k], C > 1))
        sheet.step(rule, name, value, relation="→", about=test if k < 2 else train)
    errors = (
        Phi(-sp.sqrt(laws.factored(mean**2 / variance), evaluate=False))
        if (variance := sp.factor(square - mean**2))
        else 0
        for *_, mean, square in (below, above)
    )
    limit = sp.Piecewise(*((Phi(-x), case) for x, case in laws.final_ratio().args))
    fitted = sp.Piecewise(*zip(errors, (C < 1, True), strict=True))
    return {
        "final_test_error": sheet.result(
            test, limit, "put these in; at c = 1, V diverges and the error is 1/2"
        ),
        "final_train_error": sheet.result(train, fitted, "put these in; from c = 1 on, every margin is 1"),
    }


def _early(sheet: Sheet) -> dict[str, Formula]:
    """The Taylor polynomials of degree 2, and the values after one step of gradient descent."""
    series = moments(by_residues, sp.Add(*((-U * X) ** k / sp.factorial(k) for k in range(4))))
    step, found = moments(by_residues, 1 - U * X), {}
    for k, (key, tilde) in enumerate(zip("EV", "ẼṼ", strict=True)):
        terms = (sp.factor_terms(sp.expand(series[k]).coeff(U, j)) * U**j for j in range(3))
        rule = "expand exp(−ux), and take the laws' moments; the remainder is of order u³"
        found[f"small_time_{key}"] = sheet.result(f"{key}_2", sp.Add(*terms), rule)
        name = notation.Written(f"{key}_step", rf"\tilde{{{key}}}", tilde)
        rule = "one gradient step of size u has 1 − ux for exp(−ux), so it follows the flow to order u only"
        found[f"one_step_{key}"] = sheet.result(name, sp.collect(sp.expand(step[k]), U), rule)
    E, V = (found[f"one_step_{key}"] for key in "EV")
    slope = sp.factor(E.body.diff(U) * V.body - E.body * V.body.diff(U) / 2) / V.name ** sp.Rational(3, 2)
    rule = "so the best single step is u = 1, which need not be the best time for the flow"
    sheet.step(rule, sp.Derivative(E.name / sp.sqrt(V.name), U), slope, about=V.name)
    return found | {"one_step_V": sheet.formula(V.name, relation="≃")}


@cache
def _formulas() -> dict[str, Formula]:
    sheet = Sheet([C, SNR, START, RATE, T], remarks=_REMARKS, reserved=[BEST])
    sheet.let(U, RATE * T)
    forms = _real_forms(sheet)
    return _errors(sheet) | forms | _stopping(sheet) | _final(sheet) | _early(sheet)


@dataclass(frozen=True, eq=False)
class GradientFlow(Model):
    headline = ("test_error", "train_error")
    examples = {"c": 0.5, "snr": 2, "init_variance": 0.1, "rate": 1, "t": [0.1, 1, 10]}
    limits = {"t": "final_test_error and final_train_error"}

    def derive(self) -> dict[str, Formula]:
        return _formulas()

    def has_range(self, key: str) -> bool:
        return key in self.headline

    def values(self, key: str, columns: Columns) -> Array:
        """The errors near their limits like u^(−1/4) at worst, so late on no float tells them apart."""
        if not self.has_range(key):
            return super().values(key, columns)
        with np.errstate(over="ignore"):
            is_late = columns[RATE] * columns[T] > _LATE * (1 + columns[SNR] + columns[START]) ** 2
        if not is_late.any():
            return super().values(key, columns)
        early = super().values(key, {**columns, T: np.where(is_late, 0, columns[T])})
        return np.where(is_late, super().values(f"final_{key}", columns), early)

    def experiments(self, point: Point, keys: Sequence[str]) -> Iterator[Experiment]:
        c = point[C]
        if {"best_time", "best_error"} & set(keys):
            # The minimum is so flat that its place scatters by 10% at n = 200.
            depth = int(30 / np.clip(abs(1 - c**0.5), 1 / 15, 1 / 4))
            for n in (round(size / min(c, 1)) for size in (1e7, 1e8)):
                yield Experiment(n, self, point, partial(_stop, n, depth, point), 3e7 + 10 * depth**3)
            return
        base = int(max(160 / c**0.5, 20 / c, 20))
        work = base * c * (base * c) * (4 * base + 12 * base * c) + 5000 * base * base * c
        for k in doublings(work):
            n, p = base * k, max(2, round(base * k * c))
            yield Experiment(n, self, {**point, C: p / n}, partial(_train, n, p, point, keys), work * k**2.5)


def _train(
    n: int, p: int, point: Point, keys: Sequence[str], rng: np.random.Generator
) -> Mapping[str, float]:
    flow, u = LinearFlow(rng, n, p, point[SNR], point[START]), point[RATE] * point[T]
    w, direction = flow.at(u), flow.direction(u)
    start, speed, bend = flow.start, u * flow.derivative(1), u * u * flow.derivative(2)
    found = {
        "test_error": flow.test_error(direction),
        "train_error": flow.train_error(direction),
        "E": flow.mean @ w,
        "V": (w * w).sum(axis=0),
        "E_star": flow.data @ w,
        "V_star": (flow.data @ w) ** 2,
        "error_bound": flow.test_error(flow.values * flow.target),
        "final_test_error": flow.test_error(flow.at(np.inf)),
        "final_train_error": flow.train_error(flow.at(np.inf)),
        "small_time_E": flow.mean @ (start + speed + bend / 2),
        "small_time_V": ((start + speed) ** 2 + start * bend).sum(axis=0),
        "one_step_E": flow.mean @ (start + speed),
        "one_step_V": ((start + speed) ** 2).sum(axis=0),
    }
    return {key: float(np.mean(x)) for key, x in found.items() if key in (*keys, *GradientFlow.headline)}


def _stop(n: int, depth: int, point: Point, rng: np.random.Generator) -> Mapping[str, float]:
    error = error_curve(rng, n, round(n * point[C]), depth, point[SNR], point[START])
    best = least_point(error, 1e-14, 1e8)
    return {
        "best_time": best / point[RATE] if point[START] else 0.0,
        "best_error": error(np.array([best]))[0],
    }


def gradient_flow(
    snr: Any = None, c: Any = None, init_variance: Any = None, rate: Any = None, t: Any = None
) -> Predictions:
    """The `test_error` and `train_error` in the time `t` of a linear classifier of x ~ N(±μ, I).

    `snr` is ‖μ‖², or such a `mixture`, and c = p/n. The weights start at a squared norm `init_variance`, and
    follow the gradient of the square loss at the given `rate`. See also `best_time`, `best_error`,
    `error_bound`, `final_test_error` and `final_train_error`.

    >>> print(f"{gradient_flow(snr=4, c=0.5, init_variance=0.1, rate=0.01).test_error(t=100):.6f}")
    0.048399
    """
    if isinstance(snr, Mixture):
        snr, own = snr.isotropic("gradient flow")
        if c is not None and own is not None:
            raise RmtsymError(f"the mixture's sizes set c = {own:.6g}; leave c out")
        c = c if own is None else own
    values = {SNR: snr, C: c, START: init_variance, RATE: rate, T: t}
    table: Predictions = predictions(GradientFlow(), values)
    return table
