"""Initialisations at which a deep network neither loses a signal nor blows it up."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import sympy as sp

from rmtsym.core import parameters, printing
from rmtsym.core.algebra import Reader
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.mean import Mean
from rmtsym.core.steps import Condition, Step
from rmtsym.core.table import Table
from rmtsym.gaussian.activation import Activation
from rmtsym.gaussian.activation import activation as read_activation
from rmtsym.gaussian.kernels.branches import NextToOne, Smallest
from rmtsym.gaussian.kernels.propagation import (
    POOLE,
    all_within_domain,
    mean_square,
    slope_at_zero,
    variances,
)
from rmtsym.gaussian.kernels.solutions import Solution, closed_form, solution_table, solve, unused_symbol

_LEAST = sp.Rational(1, 10**8)  # the variance from which a search starts


def edge_of_chaos(activation: Any, /, bias_variance: Any = None) -> Table:
    """The `weight_variance` w and the `variance` q with q = w E[s^2] + b and w E[s'^2] = 1.

    >>> print(edge_of_chaos("relu", bias_variance=0).weight_variance.expr)
    2
    """
    act = read_activation(activation)
    (b,) = variances(act, bias_variance=bias_variance)
    return all_within_domain(_edge(act, b), b)


def _edge(act: Activation, b: sp.Expr) -> Table:
    q = unused_symbol("q", act.expr, b, positive=True)
    slope = mean_square(act.derivative, q)
    image = b + mean_square(act, q) / slope
    rule = Step("the variance is fixed and the susceptibility is 1", q, image, POOLE)
    quantities = {"weight_variance": ("w", 1 / slope), "variance": ("q", q)}
    if not (Reader()(closed_form(image) - b - q).normal()):  # as for any homogeneous activation
        if b.is_positive:
            raise RmtsymError(
                f"at the critical weight variance {printing.text(closed_form(1 / slope))}, each layer adds "
                f"{printing.text(b)} to the variance, so it has no fixed point; use bias_variance=0"
            )
        needs = () if b == 0 else (Condition(sp.Eq(b, 0), "the variance grows without bound"),)
        return solution_table(act, q, Solution(q, q, needs), rule, quantities)
    keeps_zero = act.expr.xreplace({act.variable: sp.S.Zero}) == 0
    if b == 0 and keeps_zero:
        if (at_zero := slope_at_zero(act)) == 0:
            raise RmtsymError(
                f"{printing.text(act.expr)} is flat at 0, so with no bias no weight variance is critical; "
                "pass a positive bias_variance"
            )
        values = {"weight_variance": ("w", 1 / at_zero), "variance": ("q", sp.S.Zero)}
        rule = Step("the fixed point is 0, where the slope at 0 decides", q, sp.S.Zero, POOLE)
        return solution_table(act, q, Solution(q, q), rule, values)
    may_vanish = keeps_zero and not b.is_number
    needs = (Condition(b > 0, "the fixed point is 0: pass bias_variance=0"),) if may_vanish else ()
    solution = solve(q, q, image, Smallest(), b if b != 0 else _LEAST)
    table = solution_table(act, q, solution.given(*needs), rule, quantities)
    remark = f"Depth leads to {printing.text(q)} only if the variance map's slope there is below 1."
    return Table({**table, "variance": replace(table.variance, remarks=(remark,))})


def critical_initialisation(activation: Any) -> Table:
    """The `variance` q > 0, `weight_variance` and `bias_variance` at which both susceptibilities are 1.

    These are w E[s'^2] = 1 for differences between inputs, and w E[t s s']/q = 1 for their norms.
    """
    act = read_activation(activation)
    q = unused_symbol("q", act.expr, positive=True)
    slope = mean_square(act.derivative, q)
    # By Stein's lemma, E[t s s']/q is the derivative of E[s^2] in q, which needs no derivative of s.
    parallel = Mean.of_square(act.expr, act.variable, q, 2) / (sp.sqrt(2) * q)
    quantities = {
        "variance": ("q", q),
        "weight_variance": ("w", 1 / slope),
        "bias_variance": ("b", q - mean_square(act, q) / slope),
    }
    rule = Step("the two susceptibilities are equal", slope, parallel, "Roberts, Yaida and Hanin 2022")
    everywhere = not Reader()(closed_form(slope) - closed_form(parallel)).normal()
    solution = Solution(q, q) if everywhere else solve(q, slope, parallel, Smallest(), _LEAST)
    table = solution_table(act, q, solution, rule, quantities)
    b = table.bias_variance
    if (negative := _negative_value(b)) is not None:
        place = "every q" if everywhere else f"q = {float(table.variance):.6g}"
        raise RmtsymError(
            f"{printing.text(act.expr)} is critical at {place}, but only with a bias variance of {negative}, "
            "which no network has; shift the activation towards mean 0"
        )
    if not b.parameters or b.unfolded.is_nonnegative:
        return table
    needs = Condition(sp.Ge(b.unfolded, 0, evaluate=False), "the bias variance is negative")
    return solution_table(act, q, solution.given(needs), rule, quantities)


def _negative_value(f: Formula) -> str | None:
    """The value of a formula as text, if it is known to be below 0."""
    if f.parameters:
        return printing.text(f.unfolded) if f.unfolded.is_negative else None
    with suppress(RmtsymError):
        if (value := float(f)) < 0:
            return f"{value:.6g}"
    return None


def self_normalising(activation: Any) -> Table:
    """The parameter of s and the `scale` for which scale * s maps N(0, 1) to mean 0 and variance 1.

    >>> print(self_normalising("elu(t, alpha)").alpha.evalf(20))
    1.6732632423543772848
    """
    act = read_activation(activation)
    free = parameters.ordered(act.expr.free_symbols - {act.variable})
    if len(free) != 1 or free[0].name in ("scale", "tau"):
        raise RmtsymError(
            f"{printing.text(act.expr)} has the parameters {', '.join(act.parameters) or 'none'}, but needs "
            "just one, to set its mean; write it as in elu(t, alpha), with no outer scale"
        )
    (x,) = free
    mean = Mean.of(act.expr, act.variable, 0, 1)
    rule = Step("the mean is 0", mean, sp.S.Zero, "Klambauer et al. 2017")
    quantities = {x.name: (x.name, x), "scale": ("lambda", 1 / sp.sqrt(mean_square(act, sp.S.One)))}
    return solution_table(act, x, solve(x, mean, sp.S.Zero, NextToOne()), rule, quantities)
