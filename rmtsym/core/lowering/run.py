"""Running the program of an expression that holds no integral, in each arithmetic."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core.lowering.arithmetic import Ball, GuardedFloats, Plain, Precise
from rmtsym.core.lowering.program import lower
from rmtsym.core.numeric import Values


def run(expr: sp.Basic, arithmetic: Any, inputs: Mapping[sp.Expr, Any]) -> Any:
    program = lower(expr)
    balls = (inputs[x] if x in inputs else _algebraic(x, arithmetic) for x in program.inputs)
    return program.function(arithmetic, *balls)


def _algebraic(root: sp.CRootOf, arithmetic: Any) -> Any:
    approximation = sp.Rational(root.evalf(mp.dps + 20))
    return arithmetic.number(approximation.p, approximation.q)


def exact_balls(values: Values, arithmetic: Any) -> dict[sp.Expr, Any]:
    return {x: arithmetic.number(y.p, y.q) if y.is_Rational else run(y, arithmetic, {}) for x, y in values}


def number(expr: sp.Expr, values: Values = ()) -> Any:
    """The value at the working precision, with no guard against cancellation."""
    arithmetic = Precise()
    inputs = exact_balls(values, arithmetic)
    return (
        exact_balls(((expr, expr),), arithmetic)[expr] if expr.is_Rational else run(expr, arithmetic, inputs)
    ).value


def precise_function(expr: sp.Expr, t: sp.Symbol, values: Values) -> Callable[[Any], Any]:
    """The expression as a plain mpmath function of t, at the working precision."""
    inputs, function, _ = lower(expr)
    arithmetic = Plain()
    if inputs == (t,):
        return lambda x: function(arithmetic, x)
    fixed = [None if x == t else number(x, values) for x in inputs]
    return lambda x: function(arithmetic, *(x if y is None else y for y in fixed))


def float_function(expr: sp.Expr, t: sp.Symbol, values: Values) -> Callable[[Any], tuple[Any, Any]]:
    """The expression as a function from an array of t to its values and bounds on their errors."""
    arithmetic = GuardedFloats()

    def function(x: Any) -> tuple[Any, Any]:
        with np.errstate(all="ignore"):
            ball = run(expr, arithmetic, {**exact_balls(values, arithmetic), t: Ball(x)})
            return np.broadcast_to(ball.value, x.shape), ball.error(1) * arithmetic.unit

    return function
