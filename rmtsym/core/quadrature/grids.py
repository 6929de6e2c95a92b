"""E[f P_k] for all degrees k up to some K, from one grid of values of f.

A function that is smooth on the scale of the Gaussian gets the trapezoid rule, which converges
geometrically. Any other is cut at its landmarks into panels for the tanh-sinh rule (Takahasi and Mori
1974), which copes with kinks, singularities and every scale at a panel's ends. The step is halved
until two sums agree, and their difference is reported as the error: nothing is extrapolated.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core.lowering.arithmetic import Precise
from rmtsym.core.lowering.run import exact_balls, float_function, number, precise_function, run
from rmtsym.core.mean import Mean
from rmtsym.core.numeric import Estimate, Values, restricted
from rmtsym.core.quadrature.integrable import critical_variance, not_real, require_convergence
from rmtsym.core.quadrature.nodes import halvings, hermite, tanh_sinh, tanh_sinh_reach
from rmtsym.core.quadrature.parity import beyond_kinks
from rmtsym.core.quadrature.plan import Plan, make_plan, noise
from rmtsym.core.quadrature.precise import panels, precise_sums, trapezoid
from rmtsym.core.transcendental import precision

FLOAT_DIGITS = 15
MAX_FLOAT_NODES = 4_000_000
DEGREES = 24  # share a grid
_VANISHING = Estimate(mp.zero, mp.zero)


def integrate(node: Mean, values: Values, digits: int) -> Estimate:
    """The mean, with an error near 10^-digits of the mean of its absolute value, unless it says more."""
    (t,), (mean,), ((variance,),) = node.variables, node.mean, node.covariance
    top, own = DEGREES * (max(node.degree - 1, 0) // DEGREES + 1), restricted(values, node)
    found = coefficients(node.body, t, mean, variance, own, digits, top)[node.degree]
    if mean == 0 and abs(found.value) < 1000 * found.error and number(variance, own):
        if (rest := beyond_kinks(node.body, t, restricted(own, node.body), node.degree)) == 0:
            return _VANISHING
        if rest is not None:
            return coefficients(rest, t, mean, variance, own, digits, top)[node.degree]
    return found


@lru_cache(maxsize=256)
def coefficients(
    body: sp.Expr, t: sp.Symbol, mean: sp.Expr, variance: sp.Expr, values: Values, digits: int, top: int
) -> list[Estimate]:
    """The means for degrees 0 to `top`."""
    own = restricted(values, body)
    limit = critical_variance(body, t, own)
    with precision(digits + 15):
        m, v = number(mean, values), number(variance, values)
        require_convergence(body, limit, v)
        if not v:
            return [_at_point(body, t, mean, values), *[_VANISHING] * top]
        f = precise_function(body, t, own)
        plan = make_plan(body, t, own, f, m, mp.sqrt(v), digits, top)
        parity = 0 if m else _parity(body, t, f)
        if digits <= FLOAT_DIGITS and top <= DEGREES:
            found = _float_sums(float_function(body, t, own), plan, top)
        else:
            folded = parity if plan.smooth else 0
            nodes = trapezoid(f, plan, folded) if plan.smooth else panels(f, plan, digits)
            floor = mp.exp(plan.neglected) + noise(body, t, own, plan)
            found = precise_sums(nodes, plan, top, digits, floor, folded, body)
    return [
        _VANISHING if parity == -((-1) ** k) else Estimate(*pair)
        for k, pair in enumerate(zip(*found, strict=True))
    ]


def _at_point(body: sp.Expr, t: sp.Symbol, point: sp.Expr, values: Values) -> Estimate:
    """SymPy puts the point in, since no rounding can decide a condition that it meets exactly."""
    if (value := body.xreplace({t: point})).has(sp.nan, sp.zoo):
        raise not_real(body, t, number(point, values))
    ball = run(value, arithmetic := Precise(), exact_balls(values, arithmetic))
    return Estimate(ball.value, ball.error(1) * arithmetic.unit)


def _parity(body: sp.Expr, t: sp.Symbol, f: Callable[[Any], Any]) -> int:
    right, left = (abs(f(mp.mpf(x))) for x in (0.7, -0.7))
    if abs(right - left) > right / 1000:  # Two values cost far less than the mirror image.
        return 0
    mirrored = body.xreplace({t: -t})
    return 1 if mirrored == body else -1 if mirrored == -body else 0


def _short_of_ends(y: Any, error: Any, is_close: Any) -> tuple[Any, Any]:
    """A node that rounds onto a jump at the end of its panel takes its bound from those just before it."""
    is_lost = is_close & ~np.isfinite(y + error)
    if not is_lost.any():
        return y, error
    last = (~is_lost).sum(axis=-1, keepdims=True) - 1
    bound = 30 * np.take_along_axis(abs(y) + error, last, axis=-1)  # enough for the strongest singularity
    return np.where(is_lost, 0, y), np.where(is_lost, bound, error)


def _float_sums(f: Callable[[Any], tuple[Any, Any]], plan: Plan, top: int) -> tuple[list[Any], list[Any]]:
    """Tanh-sinh panels in float64. Trouble shows as a large or NaN error."""
    cuts, m, sd = np.array(plan.cuts, dtype=float)[:, None], float(plan.mean), float(plan.sd)
    length = np.diff(cuts, axis=0)
    sums, rounding, difference = np.zeros(top + 1), np.zeros(top + 1), np.full(top + 1, np.inf)
    with np.errstate(all="ignore"):
        for level, js in halvings(tanh_sinh_reach(FLOAT_DIGITS), 4):
            if len(js) * len(length) > MAX_FLOAT_NODES / 4:
                break
            u = np.arange(js.start, js.stop, js.step) / 2**level
            distance, w = tanh_sinh(u, np)
            x = np.stack([cuts[:-1] + length * distance, cuts[1:] - length * distance])
            xi = (x - m) / sd
            weight = (
                np.where(u, w, w / 2) * length * np.exp(-xi * xi / 2) / (sd * 2**level * math.sqrt(2 * np.pi))
            )
            y, error = _short_of_ends(*f(x), length * distance < 1e-13 * abs(x))
            error = weight * (error + abs(y) * (8 + abs(xi) * (abs(xi) + abs(x) / sd)) * 2.0**-53)
            error[..., -1] += abs(y * weight)[..., -1] * 2**level  # what lies closer to a singular end
            new, bound = np.transpose(
                [(np.vdot(weight * y, P), np.vdot(error, abs(P))) for P in hermite(xi, top)]
            )
            difference = abs(new - sums / 2) if level > 4 else difference
            sums, rounding = sums / 2 + new, rounding / 2 + bound
            if not np.any(difference > rounding):
                break
    errors = difference + rounding + 1e-300
    return [mp.mpf(x) for x in sums], [mp.mpf(x) + mp.exp(plan.neglected) for x in errors]
