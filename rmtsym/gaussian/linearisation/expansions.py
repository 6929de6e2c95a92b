"""Expansions in orthonormal polynomials, and the Hermite expansion for Gaussian input."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import sympy as sp

from rmtsym.core import parameters
from rmtsym.core.formula import Formula, stated
from rmtsym.core.mean import Mean
from rmtsym.core.notation import Remainder, Written, mean_of
from rmtsym.core.numeric import Equations
from rmtsym.core.parsing import read_number
from rmtsym.core.printing.names import styled
from rmtsym.core.special import hermite
from rmtsym.core.steps import Step
from rmtsym.core.subterms import fresh
from rmtsym.core.table import Table
from rmtsym.core.verification.definition import Definition
from rmtsym.gaussian.activation import TAU, activation
from rmtsym.gaussian.derive import derive

MAX_DEGREE = 30


def remainder_term(degree: int, xi: sp.Symbol) -> sp.Expr:
    return Remainder(Written("R", f"R_{{{degree}}}", styled(f"R{degree}").text), xi, xi)


def partial_sum(
    name: sp.Expr, coefficients: Sequence[Formula], basis: Sequence[sp.Expr], rest: sp.Expr, **fields: Any
) -> tuple[sp.Expr, list[Step], dict[str, Any]]:
    """The body, steps and fields of an expansion that names its coefficients, except those that are 0."""
    kept = [(a, P) for a, P in zip(coefficients, basis, strict=True) if a.unfolded != 0]
    body = sp.Add(*(a.name * P for a, P in kept), rest)
    steps = [
        *(step for a in coefficients for step in a.steps),
        Step("project on the polynomials", name, body),
    ]
    named = dict.fromkeys(pair for a, _ in kept for pair in (*a.definitions, (a.name, a.body)))
    conditions = dict.fromkeys(x for a in coefficients for x in a.conditions)
    return body, steps, fields | {"definitions": tuple(named), "conditions": tuple(conditions)}


def hermite_expansion(function: Any, degree: int = 2, tau: Any = None) -> Table:
    """s(sqrt(tau) xi) = sum of a_k He_k(xi)/sqrt(k!) up to a degree, for standard normal xi.

    The table holds the `expansion`, the coefficients `a0`, `a1`, ..., and the mean square of the
    `remainder` (Liao and Mahoney 2025, Theorem 3.10).

    >>> hermite_expansion("relu", 1, tau=1).remainder.expr
    1/4 - 1/(2*pi)
    """
    act, degree = activation(function), parameters.whole_number(degree, "degree", 0, MAX_DEGREE)
    s, t = act.expr, act.variable
    xi = fresh(sp.Symbol("xi", real=True), s.free_symbols)
    given: Equations = ((act.function.name, s),)
    # Each would otherwise name its own subterms A, B, ...
    a = [replace(f, body=f.unfolded, definitions=()) for f in map(act.hermite, range(degree + 1))]
    nodes = [Mean.of(s, t, 0, TAU, k) for k in range(degree + 1)]
    basis = [hermite(k, xi) for k in range(degree + 1)]
    name, rest = given[0][0].func(sp.sqrt(read_number(tau, "tau")) * xi), remainder_term(degree, xi)
    remarks = (f"Here {xi.name.replace('xi', 'ξ')} ~ N(0, 1).",)
    body, steps, fields = partial_sum(name, a, basis, rest, given=given, remarks=remarks)
    check = Definition(sp.Add(*(node * P for node, P in zip(nodes, basis, strict=True))))
    expansion = stated(name, body, check, steps, **fields)
    square = Mean.of_square(s, t, TAU)
    names = {square: act.second_moment.name} | {node: f.name for node, f in zip(nodes, a, strict=True)}
    remainder = derive(square - sp.Add(*(node**2 for node in nodes)), mean_of(rest**2), given, names)
    table = Table(
        {
            "expansion": replace(expansion, symbols=parameters.ordered(check.expr.free_symbols | {xi})),
            **{f"a{k}": f for k, f in enumerate(a)},
            "remainder": _by_parseval(remainder),
        }
    )
    return table if tau is None else table.subs(tau=tau)


def _by_parseval(f: Formula) -> Formula:
    """`derive` takes the sum of squares for the definition of the remainder, but it is a theorem."""
    return replace(f, explain=partial(_cited, f))


def _cited(f: Formula) -> tuple[Step, ...]:
    cited = {"rule": "subtract the squared coefficients", "source": "Parseval's identity"}
    return tuple(
        replace(x, **cited) if (x.rule, x.before) == ("by definition", f.name) else x for x in f.steps
    )
