"""The three laws behind the gradient flow of a linear classifier, and the best time to stop it.

Each contour integral is of an entire function against m, m/Δ or −1/(zΔ), where Δ = 1 + (snr + c)m. All three
are Stieltjes transforms, whose equations follow from Marchenko and Pastur's.
"""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core import evaluate, notation
from rmtsym.core.numeric import Estimate, Named, Passage, Values
from rmtsym.core.roots import Branch, Residual, Root
from rmtsym.laws.catalogue import law, marchenko_pastur
from rmtsym.laws.expect import mean_of_function
from rmtsym.laws.interval import IntervalMean, closed_shape
from rmtsym.laws.models.base import M, Model, X, Z
from rmtsym.models.model import SNR, C

START = notation.Written("init_variance", r"\sigma^2", "σ²", nonnegative=True)
U = sp.Symbol("u", nonnegative=True)
BEST = sp.Symbol("u_opt", positive=True)
DELTA = 1 + (SNR + C) * M
TRANSFORMS = (("nu", M), ("rho", M / DELTA), ("kappa", -1 / (Z * DELTA)))
_PER_DECADE = 8  # times in the search
_DECAYED = 600  # exp(−600) is still a float

_SIGNAL = sp.Piecewise((SNR, SNR > 0), (sp.Rational(1, 10**100), True))

Means = Callable[[str, sp.Expr], sp.Expr]


class Spectral(NamedTuple):
    model: Model
    equation: sp.Expr
    shape: sp.Tuple


@cache
def spectral(name: str) -> Spectral:
    """Write m in terms of the new transform, and put that in its equation."""
    found, g = marchenko_pastur(C), sp.Dummy()
    if (transform := dict(TRANSFORMS)[name]) != M:
        slope, offset = sp.Poly(sp.numer(sp.together(transform - g)), M).all_coeffs()
        equation = sp.together(found.equation.xreplace({M: -offset / slope}))
        found = law(sp.numer(equation).xreplace({g: M}))
    spelled = {sp.Symbol(SNR.name, positive=True): SNR}  # A law's parameters are plain symbols.
    model = found.model.xreplace(spelled)
    return Spectral(model, found.equation.xreplace(spelled), closed_shape(model))


class SpectralMean(IntervalMean):
    """At snr = 0 the outlier's pole is at ∞. The laws are continuous there, so a tiny snr stands in for 0."""

    def passage(self, beside: Sequence[Named]) -> Passage:
        letter, shape, f = self.args
        return IntervalMean(letter, shape.replace(sp.Piecewise, lambda case, _: case[0]), f).passage(beside)


def by_quadrature(name: str, f: sp.Expr) -> sp.Expr:
    return SpectralMean(sp.Symbol(name), _shape(name), f)


@cache
def _shape(name: str) -> sp.Tuple:
    return spectral(name).shape.xreplace({SNR: _SIGNAL})


def by_residues(name: str, f: sp.Expr) -> sp.Expr:
    """Of a sum of powers of x. For κ, use 1/Δ = 1 − (snr + c)m/Δ, by which x κ(dx) = (snr + c) ρ(dx)."""
    if name == "kappa":
        return f.subs(X, 0) + (SNR + C) * by_residues("rho", (f - f.subs(X, 0)) / X)
    terms = (x.as_independent(X, as_Add=False) for x in sp.Add.make_args(sp.expand(f)))
    return sp.Add(*(k * _moment(name, power) for k, power in terms if k))


@cache
def _moment(name: str, power: sp.Expr) -> sp.Expr:
    return sp.S.One if power == 1 else mean_of_function(spectral(name).model, power, X).value


def moments(mean: Means, f: sp.Expr) -> tuple[sp.Expr, ...]:
    """E, V, E* and V*, when a share f(x) of the start is left along each eigenvalue x."""
    h = (1 - f) / X
    return (
        SNR * mean("rho", h),
        (SNR + C) * mean("rho", h**2) + START * mean("nu", f**2),
        mean("kappa", 1 - f),
        mean("kappa", (1 - f) ** 2) + START * mean("nu", X * f**2),
    )


@cache
def limits(side: int) -> tuple[sp.Expr, ...]:
    """The same as t → ∞, below (-1) or above (1) c = 1. Then f is 1 at 0, and 0 elsewhere."""
    gap = sp.Dummy(positive=True)
    c = 1 + gap if side > 0 else 1 / (1 + gap)

    def on_side(x: sp.Expr) -> sp.Expr:
        x = x.xreplace({C: c}).replace(lambda y: y.is_Pow, lambda y: sp.factor(y.base) ** y.exp)
        x = x.replace(sp.Max, lambda *y: sp.Max(*map(sp.factor, y)))
        return sp.factor(x.xreplace({gap: C - 1 if side > 0 else 1 / C - 1}))

    left = sp.Dummy()

    def mean(name: str, f: sp.Expr) -> sp.Expr:
        masses = (w for place, w in spectral(name).shape[3] if place == 0)
        atom = sp.Add(*(w * (f.xreplace({left: 1}) - f.xreplace({left: 0})).subs(X, 0) for w in masses))
        return on_side(by_residues(name, f.xreplace({left: 0})) + atom)

    return tuple(sp.Add(*map(factored, x.as_independent(START, as_Add=True))) for x in moments(mean, left))


def factored(x: sp.Expr) -> sp.Expr:
    """With 1 − c in place of a minus sign and c − 1."""
    x = sp.factor(x)
    return -x.xreplace({C - 1: 1 - C}) if x.could_extract_minus_sign() and (1 / (C - 1)) in x.args else x


def final_ratio() -> sp.Expr:
    """E/√V as t → ∞. At c = 1, V diverges."""
    (E, V, *_), (fit, norm, *_) = limits(-1), limits(1)
    return sp.Piecewise((sp.sqrt(E**2 / V), C < 1), (fit / sp.sqrt(norm), C > 1), (0, True))


def first_ratio() -> sp.Expr:
    """E/√V as t → 0 from w = 0, when 1 − f is in proportion to x."""
    E, V, *_ = moments(by_residues, 1 - X)
    return E / sp.sqrt(V.xreplace({START: 0}))


@cache
def _curve() -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """E/√V, and the two sides of 2E′V = EV′. The first is the larger while the error falls."""
    E, V, *_ = moments(by_quadrature, sp.exp(-BEST * X))

    def slope(x: sp.Expr) -> sp.Expr:
        slopes = {y: y.args[2].diff(BEST).as_coeff_Mul() for y in x.atoms(IntervalMean)}
        return x.xreplace({y: k * y.func(*y.args[:2], f) for y, (k, f) in slopes.items()})

    return E / sp.sqrt(V), slope(E) * V / SNR, E * sp.expand_mul(slope(V) / 2, deep=False) / SNR


class Stop(NamedTuple):
    """`time` is None if no time that a float can tell from ∞ is best. `turns`: the error rises in the end."""

    time: float | None
    turns: bool


@lru_cache(maxsize=256)
def best_stop(c: float, snr: float, variance: float) -> Stop:
    """Every fall and rise from well before the fastest time scale until the slowest has died out."""
    ratio, gain, loss = _curve()
    point = {C: np.float64(c), SNR: np.float64(snr), START: np.float64(variance)}

    def along(x: sp.Expr, u: Any) -> Any:
        return evaluate.estimates(x, {**point, BEST: u})

    def number(x: sp.Expr) -> float:
        return float(evaluate.on_arrays(x, {y: np.array(z) for y, z in point.items()}, {}))

    lower, upper, *_ = spectral("rho").shape
    first, edge = 1e-3 * min(variance**0.5, 1) / max(number(upper), snr + c + 1), number(lower)
    last = _DECAYED / edge if edge else 1e9 * (1 + variance) * (1 + snr) ** 2
    u = np.geomspace(first, last, int(_PER_DECADE * np.log10(last / first)))
    slope, error = along(gain - loss, u)
    u, slope = (x[abs(slope) > error] for x in (u, slope))
    peaks = []
    for k in np.flatnonzero((slope[:-1] > 0) & (slope[1:] < 0)):
        ends = u[k : k + 2]
        for _ in range(3):
            grid = np.linspace(ends[0], ends[1], 33)
            y = along(gain - loss, grid).value
            j = max(int(np.argmax(y <= 0)), 1)
            ends = grid[j - 1 : j + 1]
        peaks.append(float(np.interp(0, -y[j - 1 : j + 1], ends)))
    # In the end the lower edge decides the sign of the slope.
    turns = c <= 1 or edge * number(limits(1)[1]) < 1
    if not peaks:
        return Stop(None, turns)
    heights = along(ratio, np.array(peaks)).value
    is_best = slope[-1] < 0 or heights.max() > number(final_ratio())
    return Stop(peaks[int(heights.argmax())] if is_best else None, turns)


class LeastError(Branch):
    description = "the solution at which the test error is least, or 0 if σ² = 0"

    def locate(self, residual: Residual, hints: list[float]) -> list[Any] | None:
        if not hints[2]:
            return [sp.S.Zero]
        return None if (time := best_stop(*hints).time) is None else [time]

    def obstacle(self, hints: list[float]) -> str:
        place = "at c = {:.6g}, snr = {:.6g} and init_variance = {:.6g}, the test error".format(*hints)
        if best_stop(*hints).turns:
            return f"{place} is least so late that it equals its limit in float64; see final_test_error"
        return f"{place} keeps falling for ever, so no time is best; see final_test_error, or start smaller"


def best_step() -> Root:
    """The rate times the best time."""
    return Root.system([BEST], (_curve()[1:],), LeastError(), (C, SNR, START))[0]


class BestRatio(Named):
    """BestRatio(c, snr, init_variance): the supremum of E/√V over all times, be it attained or not."""

    form = "implicit"

    @property
    def symbol(self) -> sp.Symbol:
        return sp.Symbol("R_opt", positive=True)

    @property
    def remark(self) -> str:
        return "R_opt is the supremum of E/√V over t > 0."

    def estimate(self, values: Values, digits: int) -> Estimate:
        point = tuple(zip((C, SNR, START), (x.xreplace(dict(values)) for x in self.args), strict=True))
        if 0 in (point[1][1], point[2][1]):
            return evaluate.attempt(first_ratio(), point, digits)
        if (stop := best_stop(*(float(y) for _, y in point))).time is not None:
            return evaluate.attempt(_curve()[0].xreplace({BEST: best_step()}), point, digits)
        value, error = evaluate.attempt(final_ratio(), point, digits)
        return Estimate(value, error + stop.turns * mp.exp(-_DECAYED / 2))
