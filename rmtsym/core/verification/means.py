"""Handing an unevaluated mean to the `reference` package, as plain callables."""

from collections.abc import Callable
from functools import lru_cache
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core.lowering.run import float_function
from rmtsym.core.mean import Mean
from rmtsym.core.numeric import Estimate, Values, restricted
from rmtsym.core.quadrature.landmarks import Landmark, landmarks
from rmtsym.reference import legendre, pairs, quadrature, simulation

_MAX_KINKS = 60  # for the fixed rule, whose cost is their square


@lru_cache(maxsize=256)
def plain(expr: sp.Expr, symbols: tuple[sp.Symbol, ...]) -> Callable[..., Any]:
    function: Callable[..., Any] = sp.lambdify(symbols, expr, "mpmath", dummify=True, docstring_limit=0)
    return function


def number(expr: sp.Expr, point: Values) -> Any:
    value = expr.xreplace(dict(point))
    return mp.mpf(value.p) / value.q if value.is_Rational else mp.mpf(value.evalf(mp.dps + 5))


def _as_power(body: sp.Expr) -> tuple[sp.Expr, int]:
    """So that E[s^2] reuses the values of s."""
    return (body.base, 2) if body.is_Pow and body.exp == 2 else (body, 1)


def _of(expr: sp.Expr, t: sp.Symbol, point: Values) -> Callable[[Any], Any]:
    own = restricted(point, expr)
    f, fixed = plain(expr, (t, *(x for x, _ in own))), [number(y, ()) for _, y in own]
    return lambda x: f(x, *fixed)


def _kinks(f: sp.Expr, t: sp.Symbol, point: Values, centre: Any, scale: Any) -> list[Any]:
    switches = {x.args[0] for x in f.atoms(sp.Abs, sp.sign, sp.Heaviside, sp.log)}
    switches |= {x.base for x in f.atoms(sp.Pow) if not (x.exp.is_Integer and x.exp > 0)}
    switches |= {x.lhs - x.rhs for x in f.atoms(sp.Rel)}
    switches |= {a - b for x in f.atoms(sp.Max, sp.Min) for a, b in combinations(x.args, 2)}
    switches |= {sp.sin(sp.pi * x.args[0]) for x in f.atoms(sp.floor, sp.ceiling)}
    roots = [mp.zero] if t in switches and not centre else []  # the usual kink, which needs no search
    for g in switches - {t} if roots else switches:
        roots += quadrature.sign_changes(_of(g, t, point), centre, scale) if g.has(t) else []
    # Extra cuts cannot bias an adaptive rule, and without them it could step over a narrow feature.
    narrow = _narrow(f, t, point, centre, scale)
    steps = [side * 8**k for k in range(4) for side in (-1, 1)]
    return [*roots, *(x.point + step * x.width for x in narrow for step in (0, *steps))]


def _narrow(f: sp.Expr, t: sp.Symbol, point: Values, centre: Any, scale: Any) -> list[Landmark]:
    """Features that take up under a hundredth of a standard deviation."""
    marks = landmarks(f, t, restricted(point, f), float(centre), float(scale))
    close = {x for pair in pairwise(marks) if pair[1].point - pair[0].point < scale / 8 for x in pair}
    return [x for x in marks if x in close or 1e-300 < x.width < scale / 100]


@lru_cache(maxsize=32)
def _marginal(
    f: sp.Expr, t: sp.Symbol, mean: sp.Expr, variance: sp.Expr, point: Values, prec: int
) -> quadrature.GaussianMeans:
    m, sd = number(mean, point), mp.sqrt(number(variance, point))
    return quadrature.GaussianMeans(_of(f, t, point), m, sd, _kinks(f, t, point, m, sd))


def _pair(node: Mean, point: Values) -> tuple[Any, Any, Any]:
    """Two standard deviations and a correlation."""
    (q1, q12), (_, q2) = ((number(x, point) for x in row) for row in node.covariance)
    return (
        mp.sqrt(abs(q1)),
        mp.sqrt(abs(q2)),
        max(-1, min(1, q12 / mp.sqrt(abs(q1 * q2)))) if q1 and q2 else 0,
    )


def by_quadrature(node: Mean, point: Values, digits: int) -> Estimate:
    if len(node.variables) == 2:
        u, (*sds, rho) = node.variables[0], _pair(node, point)
        first, second = [
            (_of(f, u, point), sd, _kinks(f, u, point, 0, sd))
            for f, sd in zip(node.factors, sds, strict=True)
        ]
        return Estimate(*pairs.pair_mean(first, second, rho))
    f, power = _as_power(node.body)
    (t,), (mean,), ((variance,),) = node.variables, node.mean, node.covariance
    if not number(variance, point) > 0:
        return Estimate(mp.nan, mp.inf)
    return Estimate(*_marginal(f, t, mean, variance, point, mp.prec)(node.degree, power))


def in_floats(node: Mean, point: Values, order: int) -> Estimate:
    """A centred mean of a product or a square, by a fixed rule with no estimate of its error."""
    t = node.variables[0]
    if len(node.variables) == 2:
        factors, (*sds, rho) = node.factors, _pair(node, point)
    else:
        factors, sds, rho = (node.body.base,) * 2, [mp.sqrt(abs(number(node.covariance[0][0], point)))] * 2, 1

    def side(h: sp.Expr, sd: Any) -> legendre.Side:
        f, kinks = float_function(h, t, point), _kinks(h, t, point, 0, sd) if sd else []
        return lambda x: f(x)[0], float(sd), [0.0, *map(float, kinks)]

    first, second = map(side, factors, sds)
    if len(first[2]) + len(second[2]) > _MAX_KINKS:
        return Estimate(mp.nan, mp.inf)
    return Estimate(legendre.pair_mean(first, second, float(rho), order), 0)


@lru_cache(maxsize=16)
def _sample(f: sp.Expr, t: sp.Symbol, mean: float, sd: float, point: Values, draws: int, seed: int) -> Any:
    """Values with their rounding errors; None if the draws are too far apart to see all of the function."""
    marks = _narrow(f, t, point, mean, sd) if sd else []
    gaps = [*(x.width for x in marks if x.width > 1e-300), *(b.point - a.point for a, b in pairwise(marks))]
    if min(gaps, default=sd) < 100 * sd / draws:
        return None, None
    (xi,), _ = simulation.normal_draws(draws, 1, seed)
    return float_function(f, t, point)(mean + sd * xi)


def by_simulation(node: Mean, point: Values, draws: int, seed: int) -> Estimate:
    if len(node.variables) == 2:
        (x, y), weight = simulation.normal_draws(draws, 2, seed)
        r1, r2, rho = map(float, _pair(node, point))
        f, g = (float_function(h, node.variables[0], point) for h in node.factors)
        with np.errstate(all="ignore"):
            terms = weight * f(r1 * x)[0] * g(r2 * (rho * x + (1 - rho * rho) ** 0.5 * y))[0]
            return Estimate(*simulation.mean_and_error(terms))
    f, power = _as_power(node.body)
    (t,), (mean,), ((variance,),) = node.variables, node.mean, node.covariance
    (xi,), weight = simulation.normal_draws(draws, 1, seed)
    m, sd = float(number(mean, point)), abs(float(number(variance, point))) ** 0.5
    y, rounding = _sample(f, t, m, sd, point, draws, seed)
    if rounding is None:
        return Estimate(0, mp.inf)
    with np.errstate(all="ignore"):
        weight = weight * simulation.hermite(node.degree, xi) * y ** (power - 1)
        value, error = simulation.mean_and_error(weight * y)
        return Estimate(value, error + power * float(np.mean(abs(weight) * rounding)))
