"""The user's kernel, activation or loss: its derivatives for the theory, and its values for training."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import evaluate, parameters, printing
from rmtsym.core.algebra import express
from rmtsym.core.algebra.convert import tidy
from rmtsym.core.algebra.pieces import Case, NoRule, Undecided, pieces
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.arithmetic import Raw
from rmtsym.core.lowering.run import run
from rmtsym.core.steps import Condition, conditions_of
from rmtsym.gaussian.activation import Activation
from rmtsym.gaussian.slopes import BRANCHED, is_branched


def parameters_of(f: Activation | None) -> tuple[sp.Symbol, ...]:
    return () if f is None else parameters.ordered(f.expr.free_symbols - {f.variable})


def with_values(f: Activation, point: Mapping[sp.Symbol, float]) -> Activation:
    own = {x.name: y for x, y in point.items() if x.name in f.parameters}
    return f.subs(**own) if own else f


def on_arrays(f: Activation, point: Mapping[sp.Symbol, float]) -> Callable[[Any], Any]:
    own = with_values(f, point)
    return partial(quickly, own.expr, own.variable)


def rough(expr: sp.Expr, t: sp.Symbol, x: Any) -> Any:
    """In plain float64, with NaN where that overflows or is not real."""
    with np.errstate(all="ignore"):
        y = run(expr, Raw(), {t: x})
    return y if np.shape(y) == x.shape and y is not x else np.full(x.shape, y, dtype=float)


def quickly(expr: sp.Expr, t: sp.Symbol, x: Any) -> Any:
    """The same, with each NaN computed again in full, and refused if it is no number."""
    y = rough(expr, t, x)
    if (lost := np.isnan(y)).any():
        y[lost] = evaluate.on_arrays(expr, {t: x[lost]}, {})
    return y


def smooth_pieces(f: Activation) -> tuple[list[sp.Expr], list[sp.Expr]]:
    """The breakpoints in order, and an expression without branches for each stretch between them."""
    t = f.variable
    if not is_branched(f.expr, t):
        return [], [f.expr]
    try:
        if (split := pieces(f.expr, t, Case())) is not None:
            parts = [express(x) for x in split.parts]
            if not any(is_branched(part, t) for part in parts):
                return [express(x) for x in split.cuts], parts
    except ZeroDivisionError:
        raise RmtsymError(f"{printing.text(f.expr)} divides by 0 on one of its pieces; check it") from None
    except (NoRule, Undecided):
        pass
    advice = "give its parameters values" if f.parameters else "write it as cases with explicit breakpoints"
    raise RmtsymError(f"cannot find where {printing.text(f.expr)} has its kinks; {advice}")


def by_pieces(values: Sequence[sp.Expr], cuts: Sequence[sp.Expr], at: sp.Expr, below: Any = sp.Lt) -> sp.Expr:
    """The value of the stretch that holds a point. With `sp.Le`, a cut belongs to the one on its left."""
    return sp.Piecewise(*zip(values, [*(below(at, cut) for cut in cuts), sp.true], strict=True))


def smooth_derivatives(
    f: Activation, at: sp.Expr, order: int, spread: Any = 0
) -> tuple[list[sp.Expr], tuple[Condition, ...]]:
    """f and its derivatives at a point, and the conditions under which they exist.

    No kink may lie within `spread` of the point.
    """
    cuts, parts = smooth_pieces(f)
    kink = "the kernel has a kink where its argument concentrates"
    conditions = [Condition(sp.Abs(at - cut) > (spread or sp.Abs(cut) / 10**9), kink) for cut in cuts]
    found = [
        by_pieces([tidy(x.diff(f.variable, k).xreplace({f.variable: at})) for x in parts], cuts, at)
        for k in range(order + 1)
    ]
    conditions += conditions_of(sp.Tuple(*found))
    return found, tuple(x for x in conditions if x.relation is not sp.true)


def as_written(f: Activation, cuts: Sequence[sp.Expr]) -> list[sp.Expr]:
    """The pieces between numbers with nothing multiplied out, since (1 − t)¹⁰⁰ would then cancel."""
    ends = [cuts[0] - 1, *cuts, cuts[-1] + 1]
    # An odd share of the way along, so as to miss any breakpoints that cancel each other.
    inside = ({f.variable: a + (b - a) * sp.Rational(4999, 10007)} for a, b in pairwise(ends))
    return [f.expr.replace(lambda x: isinstance(x, BRANCHED), partial(_branch, at)) for at in inside]


def _branch(at: Mapping[sp.Symbol, sp.Expr], node: sp.Expr) -> sp.Expr:
    """The case that holds at a point."""
    if isinstance(node, sp.Piecewise):
        return next(x for x, case in node.args if case.xreplace(at))
    if isinstance(node, sp.Max | sp.Min):
        return (max if isinstance(node, sp.Max) else min)(node.args, key=lambda x: x.xreplace(at))
    if isinstance(node, sp.Abs):
        return node.args[0] * sp.sign(node.args[0].xreplace(at))
    return node.xreplace(at)
