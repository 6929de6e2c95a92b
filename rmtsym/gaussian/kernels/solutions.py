"""Solving one equation in the Gaussian means of an activation, and tabulating quantities at the solution."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import sympy as sp

from rmtsym.core import parameters, printing
from rmtsym.core.algebra import ONE, ZERO, Reader, Sum, express, length
from rmtsym.core.algebra.convert import power
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.mean import Mean
from rmtsym.core.numeric import Equations, numerics
from rmtsym.core.roots import Branch, Root
from rmtsym.core.steps import Condition, Step, strongest
from rmtsym.core.subterms import fresh
from rmtsym.core.table import Table
from rmtsym.core.verification.definition import Definition
from rmtsym.gaussian.activation import Activation
from rmtsym.gaussian.derive import derive
from rmtsym.gaussian.kernels.branches import LimitFromOne, Smallest
from rmtsym.gaussian.rules import positive


def unused_symbol(name: str, *others: sp.Expr, **assumptions: bool) -> sp.Symbol:
    return fresh(sp.Symbol(name, **(assumptions or {"real": True})), sp.Tuple(*others).free_symbols)


def shortened(expr: sp.Expr) -> sp.Expr:
    return min(expr, express(Reader()(expr).normal()), key=sp.count_ops)


def closed_form(definition: sp.Expr) -> sp.Expr:
    return derive(definition, None).unfolded


def formula_for(
    act: Activation,
    name: sp.Symbol,
    definition: sp.Expr,
    body: sp.Expr,
    steps: tuple[Step, ...],
    conditions: tuple[Condition, ...] = (),
) -> Formula:
    symbols = parameters.ordered(
        definition.free_symbols.union(*(x.relation.free_symbols for x in conditions))
    )
    return Formula(
        body, symbols, Definition(definition), name, (), conditions, partial(tuple, steps), act.mean.given
    )


class Solution(NamedTuple):
    """As it is defined; and as derived, which is in closed form if the equation is simple."""

    defined: sp.Expr
    derived: sp.Expr
    conditions: tuple[Condition, ...] = ()

    def given(self, *conditions: Condition) -> "Solution":
        return self._replace(conditions=tuple(dict.fromkeys([*self.conditions, *conditions])))


def solve(x: sp.Symbol, lhs: sp.Expr, rhs: sp.Expr, branch: Branch, *hints: sp.Expr) -> Solution:
    (defined,) = Root.system([x], ((lhs, rhs),), branch, hints)
    left, right = derive(lhs, None), derive(rhs, None)
    found = _solved(defined, left.unfolded, right.unfolded)
    return found.given(*_needs(left, x, found.derived), *_needs(right, x, found.derived))


def _needs(f: Formula, x: sp.Symbol, solution: sp.Expr) -> list[Condition]:
    """The conditions under which a formula's means exist, at the solution."""
    at = (Condition(y.relation.xreplace({x: solution}), y.reason) for y in f.conditions)
    return [y for y in at if y.relation is not sp.true]


def _solved(defined: Root, left: sp.Expr, right: sp.Expr) -> Solution:
    x, branch, hints, ((lhs, _),) = defined.symbol, defined.branch, defined.hints, defined.equations
    residual = Reader()(left - right).normal()
    if (c := residual.coefficients(x)) is not None and max(c, default=0) < 2:
        return _linear(defined, c, f"{printing.text(left)} = {printing.text(right)}")
    if lhs != x:  # Then it is no map to iterate, and what the two sides share can go.
        content, numerator = residual.fraction()
        reduced = numerator * numerator.leading_sign() if content.sign() in (1, -1) else residual
        if isinstance(branch, Smallest) and (roots := _positive_roots(reduced, x)):
            return Solution(defined, min(roots))
        if reduced.symbols and length(express(reduced)) < length(left) + length(right):
            left, right = express(reduced), sp.S.Zero
    return Solution(defined, Root.system([x], ((left, right),), branch, hints)[0])


def _linear(defined: Root, c: Mapping[int, Sum], equation: str) -> Solution:
    """The root of c[0] + c[1] x, where that is the one that the branch means."""
    x = printing.text(defined.symbol)
    if 1 not in c:
        raise RmtsymError(
            f"the equation for {x} is {equation}, which does not determine it; try another activation"
        )
    root = (-c.get(0, ZERO) * power(c[1], -ONE)).normal()
    needs: tuple[Condition, ...] = ()
    if isinstance(defined.branch, LimitFromOne):
        needs = positive(c[1], "the variance grows without bound, unless each layer keeps it")
    elif isinstance(defined.branch, Smallest):
        needs = positive(root, f"no positive {x} solves the equation")
    if any(need.relation is sp.false for need in needs):
        raise RmtsymError(
            f"{needs[0].reason}: {equation} holds only at {x} = {printing.text(express(root))}; "
            "try another activation or other variances"
        )
    return Solution(defined, express(root), needs)


def _positive_roots(polynomial: Sum, x: sp.Symbol) -> list[sp.Expr]:
    """Those of a quadratic with rational coefficients, and none for anything else."""
    c = polynomial.coefficients(x)
    if c is None or max(c) > 2 or any(y.rational is None for y in c.values()):
        return []
    return [sp.together(root) for root in sp.roots(express(polynomial), x) if root.is_positive]


def _at_solution(generic: sp.Expr, x: sp.Symbol, solution: sp.Expr) -> tuple[sp.Expr, Equations]:
    """An expression in x at the solution, which keeps its name if it would be written out twice."""
    if not generic.has(x):
        return generic if numerics(generic) or generic.has(sp.Piecewise) else shortened(generic), ()
    if generic.count(x) > 1 and not isinstance(solution, Root) and length(solution) > 3:
        return generic, ((x, solution),)
    return generic.xreplace({x: solution}), ()


def solution_table(
    act: Activation,
    x: sp.Symbol,
    solution: Solution,
    rule: Step,
    quantities: Mapping[str, tuple[str, sp.Expr]],
) -> Table:
    """Quantities that are defined in terms of the unknown x, at its solution. Long ones are used by name."""
    defined, derived, conditions = solution
    entries = {}
    earlier: dict[sp.Expr, Formula] = {}
    for key, (letter, definition) in quantities.items():
        name = x if definition == x else unused_symbol(letter, act.expr)
        used = {part: f for part, f in earlier.items() if definition.has(part)}
        short = definition.xreplace({part: f.name for part, f in used.items()})
        generic = derive(short, None, names={node: node for node in short.atoms(Mean)})
        body, own = _at_solution(generic.unfolded, x, derived)
        if body.has(sp.zoo, sp.nan):
            raise RmtsymError(
                f"the {key.replace('_', ' ')} is infinite at the solution {printing.text(x)} = "
                f"{printing.text(derived)}; try another activation"
            )
        named = (pair for f in used.values() for pair in (*f.definitions, (f.name, f.body)))
        steps = (
            rule,
            Step("by definition", name, definition),
            *generic.steps,
            Step("at the solution", name, body),
        )
        steps = tuple(step for step in steps if step.before is not None and step.before != step.after)
        needs = strongest([*conditions, *_needs(generic, x, derived)])
        f = formula_for(act, name, definition.xreplace({x: defined}), body, steps, needs)
        remarks = (f"Every variance {printing.text(x)} is a solution.",) if body == name else ()
        entries[key] = replace(f, definitions=tuple(dict.fromkeys([*own, *named])), remarks=remarks)
        if definition != x and length(generic.unfolded) > 12:
            earlier[definition] = entries[key]
    return Table(entries)
