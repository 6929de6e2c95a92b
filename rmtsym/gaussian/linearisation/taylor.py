"""Taylor expansion and the delta method, for an argument that concentrates (Liao and Mahoney 2025, Ch. 3)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain, islice, repeat
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core import parameters, printing
from rmtsym.core.algebra.convert import tidy
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula, stated
from rmtsym.core.lowering.run import float_function
from rmtsym.core.notation import mean_of, normal, variance_of
from rmtsym.core.numeric import Values
from rmtsym.core.steps import Step
from rmtsym.core.table import Table
from rmtsym.core.transcendental import precision
from rmtsym.core.verification import means
from rmtsym.core.verification.compare import Reference
from rmtsym.gaussian.linearisation import regimes
from rmtsym.gaussian.linearisation.checks import VARIABLE, Simulation, average
from rmtsym.gaussian.linearisation.derivatives import Germ, vanishes
from rmtsym.gaussian.linearisation.regimes import Composition
from rmtsym.gaussian.linearisation.scaling import STATISTICS, by_order, exact_mean, limit_mean
from rmtsym.reference.simulation import Array

MAX_ORDER = 8
_SEARCHED = 8  # further derivatives among which the first of the remainder is sought
_ZERO = sp.S.Zero, sp.S.Zero


@dataclass(frozen=True)
class Expansion:
    """f(U) about the limit of U, in powers of delta = U - centre."""

    c: Composition
    germ: Germ
    derivatives: tuple[sp.Expr, ...]

    @classmethod
    def of(cls, c: Composition, order: int) -> "Expansion":
        if c.scaling.kind != "lln":
            raise RmtsymError(
                f"{printing.text(c.scaling.argument)} does not concentrate, so it has no Taylor expansion. "
                f"{regimes.verdict(c.scaling)}"
            )
        germ = Germ.of(c.f, c.t, tidy(c.scaling.fixed_part(sp.S.Zero)))
        pairs = list(islice(chain(germ.derivatives(), repeat(_ZERO)), order + 1))
        for k, (left, right) in enumerate(pairs):
            if left != right:
                raise RmtsymError(
                    f"{printing.text(c.f)} has no Taylor expansion of order {order} at "
                    f"{printing.text(germ.point)}: "
                    f"its {f'derivative of order {k}' if k else 'value'} jumps from {printing.text(left)} to "
                    f"{printing.text(right)}; {f'use order {k - 1}, or ' * (k > 0)}rescale the argument to "
                    "fluctuate by O(1) and use hermite_expansion"
                )
        return cls(c, germ, tuple(left for left, _ in pairs))

    @property
    def delta(self) -> sp.Expr:
        return self.c.scaling.argument - self.germ.point

    @property
    def gap(self) -> sp.Rational:
        """The order of delta."""
        return next(order for order in self.c.scaling.terms if order < 0)

    @property
    def fields(self) -> dict[str, Any]:
        return self.c.fields | {"conditions": self.c.scaling.conditions + self.germ.conditions}

    def derivative_steps(self) -> list[Step]:
        f, t, point = self.c.of(self.c.t), self.c.t, self.germ.point
        names = (sp.Subs(f.diff(t, k), t, point) if k else self.c.of(point) for k in range(MAX_ORDER + 1))
        rules = chain(["evaluate at the centre"], repeat("differentiate"))
        return list(map(Step, rules, names, self.derivatives))

    def first_omitted(self) -> tuple[int, sp.Expr] | None:
        """The degree of the first term left out, if any, and the root mean square of its derivative."""
        start = len(self.derivatives)
        k = start
        for k, (left, right) in islice(enumerate(self.germ.derivatives()), start, start + _SEARCHED):
            if left**2 != right**2 and not self.c.scaling.is_gaussian(self.gap, centred=True):
                break
            if (left, right) != _ZERO:
                return k, abs(left) if left**2 == right**2 else sp.sqrt(tidy((left**2 + right**2) / 2))
        else:
            if k < start + _SEARCHED - 1:
                return None
        raise RmtsymError(
            f"the size of the remainder of {printing.text(self.c.f)} cannot be read from its derivatives "
            f"of order {start} to {k} at {printing.text(self.germ.point)}; try another order, or a centred "
            "linear argument"
        )

    def polynomial(self, degree: int | None) -> Formula:
        """The expansion, with a remainder from this power of delta on."""
        scaling, c = self.c.scaling, self.c
        delta = c.symbol("delta") if self.delta.is_Add else self.delta
        variable = next((x for x in STATISTICS if delta.has(x)), delta)
        body = sp.Add(*(d * delta**k / sp.factorial(k) for k, d in enumerate(self.derivatives)))
        body += 0 if degree is None else scaling.order(degree * self.gap, variable)
        name = c.of(scaling.argument)
        steps = [
            *regimes.moment_steps(scaling),
            Step("bound the fluctuation", self.delta, scaling.order(self.gap), "Chebyshev's inequality"),
            *self.derivative_steps(),
            Step("expand", name, body, "Taylor's theorem"),
        ]
        check = _Differences(partial(_partial_sum, len(self.derivatives) - 1), self.inputs(self.delta))
        fields = self.fields | {"definitions": ((delta, self.delta),) * (delta != self.delta)}
        if degree is None and not c.f.is_polynomial(c.t):
            fields["remarks"] += ("The remainder is 0 with a probability that tends to 1.",)
        return stated(name, body, check, steps, **fields)

    def inputs(self, *others: sp.Expr) -> tuple[sp.Expr, ...]:
        return self.c.anonymous, self.germ.point, *others

    def remainder(self, degree: int, derivative: sp.Expr) -> Formula:
        """The root mean square of the first term left out."""
        scaling, R = self.c.scaling, self.c.symbol("R")
        moment = tidy(limit_mean(scaling.terms[self.gap] ** (2 * degree)))
        name, body = sp.sqrt(mean_of(R**2)), derivative * sp.sqrt(moment) / sp.factorial(degree)
        power = mean_of(sp.Pow(self.delta, 2 * degree, evaluate=False))
        steps = [
            Step("take the moments of the Gaussian limit", power, moment, regimes.CLT, "≃"),
            Step("keep the first term of the remainder", name, body, None, "≃"),
        ]
        measure = partial(_simulated_remainder, len(self.derivatives) - 1)
        check = scaling.check(measure, degree * self.gap, *self.inputs())
        return stated(name, body, check, steps, relation="≃", **self.with_remarks(f"{R} is the remainder."))

    def bias(self) -> Formula:
        """The leading term of E f(U) - f(centre), or 0 if that is of lower order than delta^2."""
        scaling, (slope, curvature) = self.c.scaling, self.derivatives[1:3]
        first, second = exact_mean(self.delta), exact_mean(self.delta**2)
        # The derivatives are of order 1, though they may depend on p/n.
        a, b = sp.symbols("_a _b")
        terms = {
            k: x.xreplace({a: slope, b: curvature}) for k, x in by_order(a * first + b * second / 2).items()
        }
        terms = {k: x for k, x in terms.items() if not vanishes(tidy(x))}
        order = max([*terms, 2 * self.gap])
        body = tidy(terms.get(order, sp.S.Zero))
        name = sp.Add(mean_of(self.c.of(scaling.argument)), -self.c.of(self.germ.point))
        rule = "differentiate the joint moment generating function"
        steps = [
            Step(rule, mean_of(self.delta), first),
            Step(rule, mean_of(sp.Pow(self.delta, 2, evaluate=False)), second),
            Step("average the expansion, and keep the leading order", name, body, None, "≃"),
        ]
        check = self.bias_check(order)
        small = f"The bias is of lower order than {scaling.size}^({order}).".replace("-", "−")
        return stated(name, body, check, steps, relation="≃", **self.with_remarks(*[small] * (body == 0)))

    def bias_check(self, order: sp.Rational) -> Simulation:
        return self.c.scaling.check(_simulated_bias, order, *self.inputs())

    def with_remarks(self, *remarks: str) -> dict[str, Any]:
        near = "Means leave out the rare event that the argument is far from its centre."
        return self.fields | {"remarks": (*self.fields["remarks"], near, *remarks)}


def taylor(function: Any, argument: Any, order: int = 2) -> Table:
    """Expand f(U) about the limit of a random argument U, with the order of each term in n and p.

    The argument is as for `regime`. The table holds the `expansion`, the root mean square of its
    `remainder` unless there is none, and from order 2 on the `bias` of f(U), both to leading order.

    >>> taylor("exp", "z.w/p").expansion
    φ((zᵀw)/p) = 1 + (zᵀw)/p + (zᵀw)²/(2p²) + O_P(p^(−3/2))
    Here z, w ~ N(0, I) are independent and of length p; and p → ∞.
    """
    order = parameters.whole_number(order, "order", 0, MAX_ORDER)
    expansion = Expansion.of(Composition.read(function, argument), order)
    omitted = expansion.first_omitted()
    entries = {"expansion": expansion.polynomial(omitted and omitted[0])}
    if omitted:
        entries["remainder"] = expansion.remainder(*omitted)
    return Table(entries | ({"bias": expansion.bias()} if order > 1 else {}))


def delta_method(function: Any, argument: Any) -> Table:
    """The Gaussian limit of f(U): its `centre`, and its `variance` once scaled to fluctuate by O(1).

    >>> delta_method("t^3", "x.x").variance.expr
    18
    """
    expansion = Expansion.of(c := Composition.read(function, argument), 1)
    scaling, (value, slope) = c.scaling, expansion.derivatives
    U, order = scaling.argument, scaling.fluctuation
    if not scaling.is_gaussian(order):
        raise RmtsymError(
            f"the fluctuation of {printing.text(U)} does not become Gaussian, which the delta method needs; "
            "use taylor, or move its powers into the function"
        )
    rate, about = scaling.size**-order, scaling.fixed_part(order)
    spread = tidy(rate**2 * regimes.leading_variance(scaling))
    variance = tidy(slope**2 * spread)
    before, after = (sp.Mul(rate, x, evaluate=False) for x in (U - about, c.of(U) - c.of(about)))
    at_centre, derivative = expansion.derivative_steps()
    steps = [
        *regimes.moment_steps(scaling),
        Step("scale the fluctuation", before, normal(0, spread), regimes.CLT, "→"),
        derivative,
        Step("multiply by the squared slope", after, normal(0, variance), "the delta method", "→"),
    ]
    flat = "The slope is 0, so a later term of the Taylor expansion sets the true scale."
    fields = expansion.with_remarks(flat) if slope == 0 else expansion.with_remarks()
    at = _Differences(partial(_partial_sum, 0), expansion.inputs(sp.S.Zero))
    limiting = replace(scaling.check(regimes.simulated_mean, sp.S.Zero, c.anonymous), beside=at)
    check = scaling.check(regimes.simulated_variance, 2 * order, c.anonymous).times(rate**2)
    return Table(
        {
            "centre": stated(c.of(U), value, limiting, [at_centre], relation="→", **fields),
            "variance": stated(variance_of(after), variance, check, steps, relation="→", **fields),
        }
    )


@lru_cache(maxsize=32)
def _coefficients(f: sp.Expr, centre: sp.Expr, order: int, digits: int) -> list[Any]:
    """Taylor coefficients by finite differences of the user's function, on one side of the centre."""
    with precision(digits):
        return list(
            mp.taylor(means.plain(f, (VARIABLE,)), means.number(centre, ()), order, direction=1, chop=False)
        )


def _partial_sum(order: int, f: sp.Expr, centre: sp.Expr, delta: sp.Expr) -> Reference:
    x = means.number(delta, ())
    terms = [a * x**k for k, a in enumerate(_coefficients(f, centre, order, mp.dps))]
    return Reference("finite differences", mp.fsum(terms), (1 + mp.fsum(terms, absolute=True)) * 1e4 * mp.eps)


class _Differences(Simulation):
    """An experiment that needs no randomness, and reaches mpmath's working precision."""

    def precise(self, point: Values) -> Reference:
        found: Reference = self.experiment(*self.at(point))
        return found

    def sampled(self, point: Values, seed: int) -> Iterator[Reference]:
        yield from ()


def _residual(order: int, u: Array, weights: Array, f: sp.Expr, centre: sp.Expr) -> tuple[Array, float]:
    """f(u) less its Taylor polynomial, and a bound on the mean rounding error of that."""
    a = [float(x) for x in _coefficients(f, centre, max(order, 1), 30)]
    y, error = float_function(f, VARIABLE, ())(u)
    error = error + 1e-15 * (abs(y) + abs(a[1] * u))
    residual = y - np.polyval(a[order::-1], u - float(centre))
    residual, error = (np.where(weights > 1e-30, x, 0) for x in (residual, error))
    return residual, float(np.mean(np.sum(weights * error, axis=1)))


def _simulated_remainder(
    order: int, method: str, u: Array, weights: Array, f: sp.Expr, centre: sp.Expr
) -> Reference:
    residual, rounding = _residual(order, u, weights, f, centre)
    return average(method, np.sqrt(np.sum(weights * residual**2, axis=1)), 0, rounding)


def _simulated_bias(method: str, u: Array, weights: Array, f: sp.Expr, centre: sp.Expr) -> Reference:
    residual, rounding = _residual(0, u, weights, f, centre)
    square = float(np.mean(np.sum(weights * (u - float(centre)) ** 2, axis=1)))
    return average(method, np.sum(weights * residual, axis=1), square, rounding)
