"""Kernels where the covariance is singular, so that the mean is over one variable or none."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import sympy as sp

from rmtsym.core import display, parameters
from rmtsym.core.formula import Formula
from rmtsym.core.mean import Mean
from rmtsym.core.special import Phi, Phi2
from rmtsym.core.steps import Step
from rmtsym.gaussian.derive import derive


class KernelFormula(Formula):
    """A kernel that is derived afresh where substitution leaves its general form 0/0 or unsimplified."""

    def substituted(self, values: Mapping[sp.Symbol, sp.Expr]) -> Formula:
        general = super().substituted(values)
        node = general.check.expr
        is_delicate = general.definitions or general.body.has(Mean) or self.body.has(Phi2, Phi, sp.erf)
        if not (isinstance(node, Mean) and is_delicate):
            return general
        if (found := _in_one_variable(node)) is None:
            return general
        definition, variances = found
        derived = derive(definition, self.name)
        variances = {x: q for x, q in variances.items() if definition.has(x)}
        f = derived.substituted(variances) if variances else derived
        # Without a jump the result holds at variance 0 too, by continuity.
        extra = f.conditions
        if _is_continuous(node):
            extra = tuple(x for x in extra if x.relation not in [q > 0 for q in variances.values()])
        steps = (
            Step(f"put {display.assignments(values)}", self.name, node),
            Step("the covariance is singular, so at most one variable is left", node, definition),
        )
        return replace(
            general,
            body=f.body,
            symbols=parameters.ordered({*general.symbols, *f.symbols}),
            definitions=f.definitions,
            conditions=(*general.conditions, *extra),
            equal_to=node if f.form == "closed" and f.unfolded.free_symbols else None,
            explain=partial(_explain, steps, f),
        )


def _explain(steps: tuple[Step, ...], f: Formula) -> tuple[Step, ...]:
    return (*steps, *f.steps)


def _in_one_variable(node: Mean) -> tuple[sp.Expr, dict[sp.Symbol, sp.Expr]] | None:
    """The same mean, with a positive symbol standing in for each variance that may be 0.

    A variable of variance 0 is 0, and at correlation +-1, v = +-sqrt(q2/q1) u.
    """
    (u, v), ((q1, q12), (_, q2)) = node.variables, node.covariance
    f, g = node.factors
    positive = {
        q: q if q.is_positive or q == 0 else sp.Dummy(q.name if q.is_Symbol else name, positive=True)
        for q, name in ((q2, "q2"), (q1, "q1"))
    }
    a, b = positive[q1], positive[q2]
    if q1 == 0 or q2 == 0:
        sides = [
            h.xreplace({u: sp.S.Zero}) if q == 0 else Mean.of(h.xreplace({u: t}), t, 0, q)
            for h, t, q in ((f, u, a), (g, v, b))
        ]
        definition = sp.Mul(*sides)
    else:
        limit = q1 if q1 == q2 else sp.sqrt(q1) * sp.sqrt(q2)
        if (sign := next((s for s in (1, -1) if sp.expand(q12 - s * limit) == 0), None)) is None:
            return None
        definition = Mean.of(f * g.xreplace({u: sign * sp.sqrt(b / a) * u}), u, 0, a)
    if definition.has(sp.nan, sp.zoo):
        return None
    return definition, {x: q for q, x in positive.items() if x != q}


def _is_continuous(node: Mean) -> bool:
    from rmtsym.core.quadrature.integrable import first_jump

    u = node.variables[0]
    return all(h.free_symbols <= {u} and first_jump(h, u, ()) is None for h in node.factors)
