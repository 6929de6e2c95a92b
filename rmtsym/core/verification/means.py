"""Handing an unevaluated mean to the `reference` package, as plain callables."""

from collections.abc import Callable
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core.lowering.run import float_function
from rmtsym.core.mean import Mean as Mean
from rmtsym.core.numeric import Estimate, Values, restricted
from rmtsym.reference import quadrature, simulation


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
    return [x for g in switches if g.has(t) for x in quadrature.sign_changes(_of(g, t, point), centre, scale)]


@lru_cache(maxsize=32)
def _marginal(
    f: sp.Expr, t: sp.Symbol, mean: sp.Expr, variance: sp.Expr, point: Values, prec: int
) -> quadrature.GaussianMeans:
    m, sd = number(mean, point), mp.sqrt(number(variance, point))
    return quadrature.GaussianMeans(_of(f, t, point), m, sd, _kinks(f, t, point, m, sd))


def by_quadrature(node: Mean, point: Values, digits: int) -> Estimate:
    f, power = _as_power(node.body)
    (t,), (mean,), ((variance,),) = node.variables, node.mean, node.covariance
    if not number(variance, point) > 0:
        return Estimate(mp.nan, mp.inf)
    return Estimate(*_marginal(f, t, mean, variance, point, mp.prec)(node.degree, power))


@lru_cache(maxsize=16)
def _sample(f: sp.Expr, t: sp.Symbol, mean: float, sd: float, point: Values, draws: int, seed: int) -> Any:
    (xi,), _ = simulation.normal_draws(draws, 1, seed)
    return float_function(f, t, point)(mean + sd * xi)


def by_simulation(node: Mean, point: Values, draws: int, seed: int) -> Estimate:
    f, power = _as_power(node.body)
    (t,), (mean,), ((variance,),) = node.variables, node.mean, node.covariance
    (xi,), weight = simulation.normal_draws(draws, 1, seed)
    m, sd = float(number(mean, point)), abs(float(number(variance, point))) ** 0.5
    y, rounding = _sample(f, t, m, sd, point, draws, seed)
    with np.errstate(all="ignore"):
        weight = weight * simulation.hermite(node.degree, xi) * y ** (power - 1)
        value, error = simulation.mean_and_error(weight * y)
        return Estimate(value, error + power * float(np.mean(abs(weight) * rounding)))
