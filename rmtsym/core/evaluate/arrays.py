"""Values on float64 arrays. Entries whose bound misses the tolerance are computed again in mpmath."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core.evaluate.digits import nodes_of, precisely
from rmtsym.core.lowering.arithmetic import Ball, Floats, GuardedFloats
from rmtsym.core.lowering.interpolate import DIRECT, Array, sweep
from rmtsym.core.lowering.program import lower
from rmtsym.core.lowering.run import run
from rmtsym.core.numeric import Estimate, Numeric, Values
from rmtsym.core.quadrature.landmarks import landmarks
from rmtsym.core.special import Phi, Phi2
from rmtsym.core.transcendental import precision

CLOSED_TOLERANCE = 1e-12
INTEGRAL_TOLERANCE = 1e-10
_BLOCK = 16_384  # entries, so that a program's temporaries stay in the cache
_FAR = 39  # standard deviations, beyond which a Gaussian tail underflows
_UNDERFLOW = mp.ldexp(1, -1080)


class Vectorised(Numeric):
    """A node whose `estimates` are the quickest way even to one value, so they are tried first."""


def tolerance(expr: sp.Basic) -> float:
    """The relative error that `on_arrays` keeps to."""
    return INTEGRAL_TOLERANCE if nodes_of(expr) else CLOSED_TOLERANCE


def on_arrays(
    expr: sp.Basic,
    arrays: Mapping[sp.Symbol, Array],
    signs: Mapping[sp.Symbol, int],
    equal_to: sp.Expr | None = None,
) -> Array:
    """The expression in float64, on finite arrays that broadcast. `signs` may mark some as positive."""
    shape = np.broadcast_shapes(*(x.shape for x in arrays.values()))
    free = expr.free_symbols | (set() if equal_to is None else equal_to.free_symbols)
    used = {x: y for x, y in arrays.items() if x in free}
    inner = np.broadcast_shapes(*(x.shape for x in used.values()))
    columns = {
        x: y.reshape(())[()] if y.size == 1 else np.broadcast_to(y, inner).ravel() for x, y in used.items()
    }
    count = math.prod(inner)
    result, failed = (_with_nodes if nodes_of(expr) else _in_floats)(expr, columns, signs, count)

    def table() -> dict[sp.Symbol, Array]:
        return {x: np.broadcast_to(y, result.shape)[failed] for x, y in columns.items()}

    integral = expr if equal_to is None else equal_to
    few = 1 if expr.has(Numeric, Phi2) else 3000  # An elementary form is quick enough in mpmath.
    if (
        len(failed) > few
        and isinstance(integral, Numeric)
        and (found := integral.estimates(table())) is not None
    ):
        result[failed] = found.value
        failed = failed[~(found.error <= INTEGRAL_TOLERANCE * abs(found.value))]
    if len(failed):
        result[failed] = _recompute(expr, table(), equal_to)
    return result.reshape(shape) if len(result) == math.prod(shape) else np.full(shape, result.reshape(inner))


def estimates(expr: sp.Basic, columns: Mapping[sp.Symbol, Any]) -> Estimate | None:
    """Values and bounds on their errors in float64, if every node has a way to give its own on arrays."""
    inputs = _float_inputs(expr, columns, {x: 1 for x in columns if x.is_nonnegative})
    return None if inputs is None else _guarded(expr, inputs)


def _float_inputs(
    expr: sp.Basic, columns: Mapping[sp.Symbol, Any], signs: Mapping[sp.Symbol, int]
) -> dict[sp.Expr, Ball] | None:
    if not all(isinstance(node, Vectorised) for node in nodes_of(expr)):
        return None
    inputs = {x: Ball(y, sign=signs.get(x, 0)) for x, y in columns.items()}
    for node in nodes_of(expr):
        if (found := node.estimates(columns)) is None:
            return None
        with np.errstate(over="ignore"):
            inputs[node] = Ball(found.value, 0, found.error / Floats.unit)
    return inputs


def _guarded(expr: sp.Basic, inputs: Mapping[sp.Expr, Ball]) -> Estimate:
    arithmetic = GuardedFloats()
    with np.errstate(all="ignore"):
        ball = arithmetic.rounded(run(expr, arithmetic, inputs))
        return Estimate(ball.value, ball.error() * arithmetic.unit)


def _with_nodes(
    expr: sp.Basic, columns: Mapping[sp.Symbol, Any], signs: Mapping[sp.Symbol, int], count: int
) -> tuple[Array, Any]:
    """As `_in_floats`, with the nodes' own estimates for inputs."""
    if not count or (inputs := _float_inputs(expr, columns, signs)) is None:
        return np.empty(count), np.arange(count)
    value, error = (np.broadcast_to(x, count) for x in _guarded(expr, inputs))
    good = np.isfinite(value) & (error <= INTEGRAL_TOLERANCE * abs(value))
    if not good.all() and (indicator := _underflows(expr.xreplace(names := _stand_ins(expr)))) != 0:
        holds, doubt = _guarded(indicator, {names.get(x, x): y for x, y in inputs.items()})
        is_zero = (holds == 1) & (doubt < 0.5)
        value, good = np.where(is_zero, 0, value), good | is_zero
    return np.array(value, dtype=float), np.flatnonzero(~good)


@lru_cache(maxsize=64)
def _stand_ins(expr: sp.Basic) -> dict[sp.Expr, sp.Symbol]:
    """A symbol for each node. SymPy takes apart a node that holds cases, once it is put in a condition."""
    return {node: sp.Dummy(real=True) for node in nodes_of(expr)}


@lru_cache(maxsize=64)
def _underflows(expr: sp.Basic) -> sp.Expr:
    """1 where a Gaussian tail is below every float. That can be told even if a denominator has no digit."""
    if isinstance(expr, sp.Piecewise):
        return sp.Piecewise(*((_underflows(x), case) for x, case in expr.args), evaluate=False)
    if not isinstance(expr, Phi):
        return sp.S.Zero
    factors = sp.Mul.make_args(expr.args[0])
    if choice := next((x for x in factors if isinstance(x, sp.Piecewise)), None):
        branches = ((_underflows(expr.xreplace({choice: x})), case) for x, case in choice.args)
        return sp.Piecewise(*branches, evaluate=False)
    roots = [x for x in factors if x.is_Pow and x.exp == -sp.S.Half]
    gap = sp.Mul(*(x for x in factors if x not in roots)) + _FAR * sp.Mul(*(1 / x for x in roots))
    return sp.Piecewise((1, sp.Lt(gap, 0, evaluate=False)), (0, True), evaluate=False)


def _in_floats(
    expr: sp.Basic, columns: Mapping[sp.Symbol, Any], signs: Mapping[sp.Symbol, int], count: int
) -> tuple[Array, Any]:
    """The values, block by block, and the indices of those that miss the tolerance."""
    failed = [np.arange(0)]
    fast, guarded = Floats(), GuardedFloats()
    allowed = CLOSED_TOLERANCE / fast.unit
    step = max(count, 1) if lower(expr).operations == 1 else _BLOCK
    out = np.empty(0 if step == count else count)
    for start in range(0, count, step):
        block = slice(start, start + step)
        inputs = {x: Ball(y[block] if y.ndim else y, sign=signs.get(x, 0)) for x, y in columns.items()}
        try:
            with np.errstate(all="raise"):
                ball = run(expr, fast, inputs)
        except FloatingPointError:
            with np.errstate(all="ignore"):
                ball = guarded.rounded(run(expr, guarded, inputs))
        if step == count:  # A fresh array is kept as it is: a copy would cost as much as one operation.
            is_fresh = np.shape(ball.value) == (count,) and ball.value.base is None
            out = ball.value if is_fresh else np.full(count, ball.value, dtype=float)
        else:
            out[block] = ball.value
        if ball.absolute is not None or ball.relative > allowed:
            with np.errstate(all="ignore"):
                good = (ball.absolute if ball.absolute is not None else 0) <= ball.size * (
                    allowed - ball.relative
                )
            if not np.all(good):
                failed.append(start + np.flatnonzero(~np.broadcast_to(good, out[block].shape)))
    return out, np.concatenate(failed)


def _recompute(expr: sp.Basic, table: Mapping[sp.Symbol, Array], equal_to: sp.Expr | None) -> Array:
    """Entries in high precision, as sweeps along the parameter that takes the most values."""
    digits = 11 if nodes_of(expr) else 16 if equal_to is None else 12
    if not table:
        return np.array([float(precisely(expr, (), digits, _UNDERFLOW, equal_to))])
    distinct = {x: np.unique(y, return_inverse=True) for x, y in table.items()}
    swept = max(distinct, key=lambda x: len(distinct[x][0]))
    points, position = distinct.pop(swept)
    group = np.zeros(len(position), dtype=np.intp)
    for levels, index in distinct.values():
        if len(levels) > 1:
            group = np.unique(group * len(levels) + index, return_inverse=True)[1]
    result = np.empty(len(position))
    order = np.argsort(group, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(group[order])) + 1):
        fixed = tuple((x, sp.Rational(float(table[x][rows[0]]))) for x in distinct)

        def f(y: float, fixed: Values = fixed) -> Any:
            return precisely(expr, ((swept, sp.Rational(float(y))), *fixed), digits, _UNDERFLOW, equal_to)

        taken, back = (
            (slice(None), position)
            if len(rows) == len(order)
            else np.unique(position[rows], return_inverse=True)
        )
        stretches = _smooth_stretches(expr, swept, fixed, points[taken])
        result[rows] = np.concatenate([sweep(f, x, tolerance(expr)) for x in stretches])[back]
    return result


def _smooth_stretches(expr: sp.Basic, x: sp.Symbol, fixed: Values, points: Array) -> list[Array]:
    """Sorted points, cut at each change of case and each narrow feature, which interpolation would miss."""
    if len(points) <= DIRECT:
        return [points]
    with precision(20):
        centre, spread = points[0] / 2 + points[-1] / 2, (points[-1] / 80 - points[0] / 80)
        marks = np.array([float(mark.point) for mark in landmarks(expr, x, fixed, centre, spread)])
    margin = 1e-12 * np.abs(marks)
    return np.split(
        points, np.unique(np.searchsorted(points, [*(marks - margin), *np.nextafter(marks + margin, np.inf)]))
    )
