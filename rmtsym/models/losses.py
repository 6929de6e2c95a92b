"""Convex losses of the margin, and their proximal maps."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from types import MappingProxyType
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core import evaluate, parameters, printing
from rmtsym.core.algebra import Reader, express
from rmtsym.core.algebra.convert import tidy
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.lowering.run import number, precise_function
from rmtsym.core.numeric import Equations, Estimate, Named, Values
from rmtsym.core.steps import Condition, Step
from rmtsym.core.subterms import fresh
from rmtsym.core.transcendental import precision
from rmtsym.core.verification import means
from rmtsym.core.verification.compare import Reference
from rmtsym.gaussian.activation import Activation, activation
from rmtsym.gaussian.linearisation.derivatives import vanishes
from rmtsym.models.functions import as_written, by_pieces, parameters_of, quickly, rough, smooth_pieces

# Only spellings: each is read, and then treated like any loss that is typed out.
NAMES = MappingProxyType(
    {
        "logistic": "log(1 + exp(-t))",
        "square": "(t - 1)^2",
        "squared": "(t - 1)^2",
        "exponential": "exp(-t)",
        "hinge": "max(1 - t, 0)",
        "squared_hinge": "max(1 - t, 0)^2",
    }
)
_GRID = np.concatenate(
    [np.linspace(-40, 40, 3200), np.geomspace(1e-6, 300, 200), -np.geomspace(1e-6, 300, 200)]
)


def read_loss(source: Any) -> Activation:
    if isinstance(source, str) and not source.startswith("-"):
        source = NAMES.get("_".join(source.lower().replace("-", " ").split()), source)
    try:
        return activation(source)
    except RmtsymError as error:
        if not (isinstance(source, str) and re.fullmatch(r"[A-Za-z_ ]{3,}", source)):
            raise
        raise RmtsymError(
            f"there is no loss called {source!r}; choose from {', '.join(NAMES)}, or type a function of the "
            "margin t, such as 'max(1 - t, 0)^2'"
        ) from error


@dataclass(frozen=True)
class Loss:
    """A loss in smooth pieces. `parts[j]` holds between `cuts[j - 1]` and `cuts[j]`."""

    t: sp.Symbol
    cuts: tuple[sp.Expr, ...]
    parts: tuple[sp.Expr, ...]

    def derivative(self, order: int) -> sp.Expr:
        """On the pieces; at a cut, from the right."""
        return by_pieces([_stable(x.diff(self.t, order)) for x in self.parts], self.cuts, self.t)

    def sides(self, j: int, order: int) -> tuple[sp.Expr, sp.Expr]:
        """A derivative just below and just above a cut."""
        left, right = (x.diff(self.t, order).xreplace({self.t: self.cuts[j]}) for x in self.parts[j : j + 2])
        return left, right

    def slope_below(self, x: sp.Expr) -> sp.Expr:
        return by_pieces(
            [part.diff(self.t).xreplace({self.t: x}) for part in self.parts], self.cuts, x, sp.Le
        )

    def slope(self, x: Array) -> Any:
        return quickly(_derivative(self, 1), self.t, x)

    def curvature(self, x: Array) -> Array:
        """Where its formula overflows, far out, the loss is nearly a polynomial and a difference will do."""
        y: Array = rough(_derivative(self, 2), self.t, x)
        if (lost := np.isnan(y)).any():
            with np.errstate(all="ignore"):
                y[lost] = (self.slope(x[lost] + 1e-3) - self.slope(x[lost] - 1e-3)) / 2e-3
        return y

    @property
    def initial_slope(self) -> float:
        return float(self.slope(np.zeros(1))[0])


@lru_cache(maxsize=64)
def _derivative(loss: Loss, order: int) -> sp.Expr:
    return loss.derivative(order)


def _stable(x: sp.Expr) -> sp.Expr:
    """As one fraction, in which the terms of a derivative have already cancelled."""
    return express(Reader()(x).normal()) if x.has(sp.exp) else x


@lru_cache(maxsize=64)
def loss_of(f: Activation) -> Loss:
    """A loss with no parameter is held to being finite and convex here."""
    cuts, parts = smooth_pieces(f)
    if cuts and not f.parameters:
        parts = as_written(f, cuts)
    loss = Loss(f.variable, tuple(cuts), tuple(parts))
    if not f.parameters and (fault := _fault(f, loss)):
        raise RmtsymError(
            f"the loss {printing.text(f.expr)} {fault}; it must be finite and convex on the whole line"
        )
    return loss


def _fault(f: Activation, loss: Loss) -> str | None:
    for j, cut in enumerate(loss.cuts):
        (below, above), (left, right) = loss.sides(j, 0), loss.sides(j, 1)
        if not all(x.is_finite for x in (below, above, left, right)) or not vanishes(tidy(above - below)):
            return f"jumps, or has no finite slope, at {printing.text(cut)}"
        if not vanishes(tidy(right - left)) and (right - left).is_negative:
            return f"has a concave kink at {printing.text(cut)}"
    try:
        f(np.array([-30, -1, 0, 1, 30]))
        slope, curvature = loss.slope(_GRID), loss.curvature(_GRID)
    except RmtsymError:
        return "is not a real number everywhere"
    if (concave := curvature < -1e-12 * (np.abs(slope) + np.abs(curvature[:3200]).min())).any():
        return f"is concave near {_GRID[concave][np.abs(_GRID[concave]).argmin()]:.3g}"
    return None


def prox(loss: Loss, r: Array, kappa: Array, steps: int = 64) -> Array:
    """The root of x + κL′(x) = r. The left side has slope 1 or more, which brackets it from x = 0."""
    width = r - kappa * loss.initial_slope
    x: Array = width / 2
    width = np.abs(width) / 2
    with np.errstate(over="ignore"):
        for _ in range(steps):
            width = width / 2
            x = x - np.copysign(width, x + kappa * loss.slope(x) - r)
    return x


class Proximal(Named):
    """Proximal(Lambda(t, L), r, kappa), where no closed form was found."""

    form = "implicit"

    @property
    def symbol(self) -> sp.Symbol:
        return fresh(sp.Symbol("x", real=True), self.free_symbols)

    def _loss(self, values: Values = ()) -> Loss:
        return loss_of(Activation(self.args[0].expr.xreplace(dict(values)), self.args[0].variables[0]))

    @property
    def equations(self) -> Equations:
        loss, x = self._loss(), self.symbol
        return ((self.args[1], x + self.args[2] * loss.derivative(1).xreplace({loss.t: x})),)

    @property
    def remark(self) -> str:
        kinks = (
            "; at a kink, the slope is any value between those on its two sides" if self._loss().cuts else ""
        )
        return f"No closed form found; {self.symbol} is the only solution{kinks}."

    def estimate(self, values: Values, digits: int) -> Estimate:
        loss = self._loss(values)
        with precision(digits + 15):
            r, kappa = (number(x, values) for x in self.args[1:])
            slope = precise_function(_derivative(loss, 1), loss.t, ())
            x = (r - kappa * slope(mp.zero)) / 2
            width, rounding = abs(x), (abs(r) + 2 * abs(x)) * mp.eps * 100
            for _ in range(mp.prec):
                width /= 2
                x -= width * mp.sign(x + kappa * slope(x) - r)
            return Estimate(x, rounding if x else mp.zero)

    def estimates(self, arrays: Mapping[sp.Symbol, Any]) -> Estimate | None:
        if self.args[0].free_symbols:
            return None
        r, kappa = np.broadcast_arrays(*(evaluate.on_arrays(x, arrays, {}) for x in self.args[1:]))
        x = prox(self._loss(), r, kappa)
        return Estimate(x, 1e-15 * np.abs(r) + 1e-17 * kappa * abs(self._loss().initial_slope))


def _solved(slope: sp.Expr, t: sp.Symbol, r: sp.Symbol, kappa: sp.Symbol) -> sp.Expr | None:
    """The root of t + κ·slope = r, for a slope that is linear, or a constant plus one exponential."""
    constant, rest = sp.expand(slope).as_independent(t, as_Add=True)
    r = r - kappa * constant
    if not (a := sp.cancel(rest / t)).has(t):
        return sp.expand(r) / (1 + kappa * a)
    a, growing = sp.powsimp(rest).as_independent(t, as_Add=False)
    if isinstance(growing, sp.exp) and not (b := growing.exp.diff(t)).has(t):
        return r - sp.LambertW(sp.powsimp(a * b * kappa * growing.xreplace({t: r}))) / b
    return None


def closed_prox(loss: Loss, r: sp.Symbol, kappa: sp.Symbol) -> sp.Expr | None:
    """Piece by piece. A kink holds every r for which (r − x)/κ lies between its two slopes."""
    cases: list[tuple[sp.Expr, Any]] = []
    for j, part in enumerate(loss.parts):
        if (x := _solved(part.diff(loss.t), loss.t, r, kappa)) is None:
            return None
        if j == len(loss.cuts):
            return sp.Piecewise(*cases, (x, True), evaluate=False) if cases else x
        left, right = (tidy(loss.cuts[j] + kappa * slope) for slope in loss.sides(j, 1))
        cases.append((x, r < left))
        if left != right:
            cases.append((loss.cuts[j], r <= right))
    return None


@dataclass(frozen=True)
class ByMinimising:
    """The check of a proximal map: a golden-section search, on values of the loss alone."""

    objective: sp.Expr
    t: sp.Symbol

    attempts = 1

    def substituted(self, values: Mapping[sp.Symbol, sp.Expr]) -> "ByMinimising":
        return ByMinimising(self.objective.xreplace(values), self.t)

    def precise(self, point: Values) -> Reference:
        digits = mp.dps
        with precision(2 * digits + 10):
            f, lo, hi = means.plain(self.objective.xreplace(dict(point)), (self.t,)), mp.mpf(-1), mp.one
            while f(lo) <= f(lo / 2) or f(hi) <= f(hi / 2):
                lo, hi = 2 * lo, 2 * hi
            while hi - lo > mp.mpf(10) ** -digits:
                a, b = hi - (hi - lo) / mp.phi, lo + (hi - lo) / mp.phi
                lo, hi = (lo, b) if f(a) < f(b) else (a, hi)
        return Reference("direct minimisation", lo, mp.mpf(10) ** -digits)

    def sampled(self, point: Values, seed: int) -> Iterator[Reference]:
        return iter(())


def proximal_map(loss: Any) -> Formula:
    """The x that minimises (x − r)²/2 + κL(x), as a Formula in `r` and `kappa`.

    >>> proximal_map("square").expr
    (2*kappa + r)/(2*kappa + 1)
    """
    f = read_loss(loss)
    pieces, own = loss_of(f), parameters_of(f)
    r, kappa, x = (
        fresh(y, own)
        for y in (*sp.symbols("r,", real=True), sp.Symbol("kappa", positive=True), sp.Symbol("x"))
    )
    closed = closed_prox(pieces, r, kappa)
    body = Proximal(sp.Lambda(f.variable, f.expr), r, kappa) if closed is None else closed
    name = sp.Function("prox")(r)
    stationary = x + kappa * pieces.derivative(1).xreplace({f.variable: x})
    steps = [Step("the minimiser x is where the slope vanishes", stationary, r)]
    if closed is not None:
        steps.append(Step("solve on each piece; a kink holds the values of r between", name, body))
    return Formula(
        body,
        parameters.ordered({r, kappa, *own}),
        ByMinimising((f.variable - r) ** 2 / 2 + kappa * f.expr, f.variable),
        name,
        conditions=_convexity(pieces) if own else (),
        explain=partial(tuple, tuple(steps)),
        given=((sp.Function("L")(f.variable), f.expr),),
    )


def _convexity(loss: Loss) -> tuple[Condition, ...]:
    """What the parameters must meet, where the pieces have closed forms and so curvatures of one sign."""
    curvatures = [
        x.diff(loss.t, 2).xreplace({loss.t: 0})
        for x in loss.parts
        if _solved(x.diff(loss.t), loss.t, *sp.symbols("r k"))
    ]
    jumps = []
    for j in range(len(loss.cuts)):
        with suppress(ZeroDivisionError):  # The slope of |t|^a at 0 is judged once a has a value.
            left, right = loss.sides(j, 1)
            jumps.append(tidy(right - left))
    return tuple(
        Condition(x >= 0, "the loss is not convex") for x in (*curvatures, *jumps) if not x.is_nonnegative
    )
