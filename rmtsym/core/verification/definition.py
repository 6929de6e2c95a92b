"""The check of a formula against its definition, an expression in the user's function and Gaussian means."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core.lowering.run import Values, float_function
from rmtsym.core.mean import Mean
from rmtsym.core.verification.compare import Reference
from rmtsym.reference import quadrature, simulation

_DRAWS = (2**13, 2**16)


@dataclass(frozen=True)
class Definition:
    """Evaluates with SymPy's own `lambdify` and the `reference` package, so no rewrite or rule has a say."""

    expr: sp.Expr

    def substituted(self, values: Mapping[sp.Symbol, sp.Expr]) -> "Definition":
        return Definition(self.expr.xreplace(values))

    def precise(self, point: Values) -> Reference:
        nodes, outer = _outer(self.expr, tuple(x for x, _ in point))
        means = [_by_quadrature(node, point, mp.dps) for node in nodes]
        value, error = _propagate(outer, [_number(y, ()) for _, y in point], means)
        return Reference("mpmath quadrature" if nodes else "mpmath", value, error)

    def sampled(self, point: Values, seed: int) -> Iterator[Reference]:
        nodes, outer = _outer(self.expr, tuple(x for x, _ in point))
        for draws in _DRAWS if nodes else ():
            means = [_by_simulation(node, point, draws, seed) for node in nodes]
            value, error = _propagate(outer, [_number(y, ()) for _, y in point], means)
            yield Reference(f"simulation, {draws:,} draws", value, 5 * error)


@lru_cache(maxsize=256)
def _plain(expr: sp.Expr, symbols: tuple[sp.Symbol, ...]) -> Callable[..., Any]:
    function: Callable[..., Any] = sp.lambdify(symbols, expr, "mpmath", dummify=True, docstring_limit=0)
    return function


def _number(expr: sp.Expr, point: Values) -> Any:
    value = expr.xreplace(dict(point))
    return mp.mpf(value.p) / value.q if value.is_Rational else mp.mpf(value.evalf(mp.dps + 5))


@lru_cache(maxsize=256)
def _outer(expr: sp.Expr, symbols: tuple[sp.Symbol, ...]) -> tuple[tuple[Mean, ...], Callable[..., Any]]:
    """The means in a definition, and the definition as a function of the parameters and then those means."""
    dummies = {node: sp.Dummy(real=True) for node in sorted(expr.atoms(Mean), key=sp.default_sort_key)}
    if expr in dummies:
        return (expr,), lambda *args: args[-1]
    return tuple(dummies), _plain(expr.xreplace(dummies), (*symbols, *dummies.values()))


def _propagate(outer: Callable[..., Any], fixed: list[Any], means: list[tuple[Any, Any]]) -> tuple[Any, Any]:
    """The definition's value, and how far it moves as each mean moves by its error."""
    values = [mp.mpf(value) for value, _ in means]
    if not all(mp.isfinite(value + error) for value, error in means):
        return mp.nan, mp.inf
    try:
        centre, spread = mp.mpmathify(outer(*fixed, *values)), mp.zero
        for j, (_, error) in enumerate(means):
            moved = (
                outer(*fixed, *values[:j], values[j] + step, *values[j + 1 :]) for step in (-error, error)
            )
            spread += max(abs(y - centre) for y in moved)
    except (ZeroDivisionError, TypeError):
        return mp.nan, mp.inf
    return (centre, spread) if isinstance(centre, mp.mpf) else (mp.nan, mp.inf)


def _as_power(body: sp.Expr) -> tuple[sp.Expr, int]:
    """So that E[s^2] reuses the values of s."""
    return (body.base, 2) if body.is_Pow and body.exp == 2 else (body, 1)


def _of(expr: sp.Expr, t: sp.Symbol, point: Values) -> Callable[[Any], Any]:
    own = [pair for pair in point if pair[0] in expr.free_symbols]
    f, fixed = _plain(expr, (t, *(x for x, _ in own))), [_number(y, ()) for _, y in own]
    return lambda x: f(x, *fixed)


def _kinks(f: sp.Expr, t: sp.Symbol, point: Values, centre: Any, scale: Any) -> list[Any]:
    switches = {x.args[0] for x in f.atoms(sp.Abs, sp.sign, sp.Heaviside, sp.log)}
    switches |= {x.base for x in f.atoms(sp.Pow) if not (x.exp.is_Integer and x.exp > 0)}
    switches |= {x.lhs - x.rhs for x in f.atoms(sp.Rel)}
    switches |= {a - b for x in f.atoms(sp.Max, sp.Min) for a, b in combinations(x.args, 2)}
    switches |= {sp.sin(sp.pi * x.args[0]) for x in f.atoms(sp.floor, sp.ceiling)}
    return [x for g in switches if g.has(t) for x in quadrature.sign_changes(_of(g, t, point), centre, scale)]


@lru_cache(maxsize=32)
def _means_of(
    f: sp.Expr, t: sp.Symbol, mean: sp.Expr, variance: sp.Expr, point: Values, digits: int
) -> quadrature.GaussianMeans:
    m, sd = _number(mean, point), mp.sqrt(_number(variance, point))
    return quadrature.GaussianMeans(_of(f, t, point), m, sd, _kinks(f, t, point, m, sd))


@lru_cache(maxsize=256)
def _by_quadrature(node: Mean, point: Values, digits: int) -> tuple[Any, Any]:
    f, power = _as_power(node.body)
    return _means_of(f, node.variables[0], node.mean[0], node.covariance[0][0], point, digits)(
        node.degree, power
    )


@lru_cache(maxsize=16)
def _sample(
    f: sp.Expr, t: sp.Symbol, mean: sp.Expr, variance: sp.Expr, point: Values, draws: int, seed: int
) -> Any:
    (xi,), _ = simulation.normal_draws(draws, 1, seed)
    return float_function(f, t, point)(
        float(_number(mean, point)) + float(_number(variance, point)) ** 0.5 * xi
    )


@lru_cache(maxsize=256)
def _by_simulation(node: Mean, point: Values, draws: int, seed: int) -> tuple[float, float]:
    f, power = _as_power(node.body)
    (xi,), weight = simulation.normal_draws(draws, 1, seed)
    y, rounding = _sample(f, node.variables[0], node.mean[0], node.covariance[0][0], point, draws, seed)
    with np.errstate(all="ignore"):
        weight = weight * simulation.hermite(node.degree, xi) * y ** (power - 1)
        value, error = simulation.mean_and_error(weight * y)
        return value, error + power * float(np.mean(abs(weight) * rounding))
