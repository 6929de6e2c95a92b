"""One Gaussian mean, in one case of the parameters: closed by the rules, closed by parity, or kept."""

import math
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.algebra import HALF, ZERO, Reader, Sum, express, real_and_imaginary, total
from rmtsym.core.algebra.pieces import Case, NoRule, Pieces, pieces
from rmtsym.core.errors import RmtsymError
from rmtsym.core.mean import Mean, renamed
from rmtsym.core.steps import Condition, Step
from rmtsym.gaussian.rules import Rewrite, integrate
from rmtsym.gaussian.terms import Law, Term, factors, terms


class Result(NamedTuple):
    """The value of a mean, with the rewrites that gave it. `parity` is set if only that part was kept."""

    node: Mean
    value: Sum
    conditions: tuple[Condition, ...] = ()
    logs: tuple[list[Rewrite], ...] = ()  # one for each term of the expansion
    parity: int = 0

    def steps(self, name: sp.Expr) -> list[Step]:
        if self.node in self.value.atoms:
            return []
        before, steps = name, []
        if self.parity:
            (t,), *law = self.node.args[1:]
            before = Mean((self.node.body + self.parity * self.node.body.xreplace({t: -t})) / 2, [t], *law)
            kept, dropped = ("even", "odd")[:: self.parity]
            steps.append(Step(f"keep the {kept} part, since the {dropped} part has mean 0", name, before))
        if len(self.node.variables) == 2 and not self.value and not self.logs:
            return [Step("the integrand changes sign with the pair, whose law does not", name, sp.S.Zero)]
        by_term = [[_step(rewrite) for rewrite in log] for log in self.logs]
        by_term.sort(key=lambda own: sp.default_sort_key(own[0].before))
        expanded = sp.Add(*(own[0].before for own in by_term))
        if printing.text(expanded) != printing.text(before if self.parity else self.node):
            steps.append(Step("expand, splitting at any breakpoints", name, expanded))
        rewrites = [step for own in by_term for step in own]
        if len(rewrites) == 1:  # There is nothing to collect.
            return [*steps, Step(rewrites[0].rule, name, express(self.value), rewrites[0].source)]
        steps += rewrites
        return [*steps, Step("collect the terms", name, express(self.value))] if by_term else steps


def _step(rewrite: Rewrite) -> Step:
    known = express(total(c for c, rest in rewrite.after if rest is None).normal())
    pending = (express(c.normal()) * rest.node() for c, rest in rewrite.after if rest is not None)
    return Step(rewrite.rule, rewrite.before.node(), sp.Add(known, *pending), rewrite.source)


@lru_cache(maxsize=512)
def gaussian_mean(node: Mean, case: Case) -> Result:
    """Raises `Undecided` if the answer turns on the sign of a parameter that the case leaves open."""
    if len(node.variables) == 2:
        return _pair(node, case)
    (t,) = node.variables
    if found := _by_rules(node, case, [pieces(node.body, t, case)]):
        return found
    conditions, always = _integrability(node.body, t, node.covariance[0][0])
    if always and node.mean[0] == 0:
        parity = (-1) ** node.degree
        if found := _by_rules(node, case, [pieces(node.body, t, case, parity)]):
            return found._replace(parity=parity, conditions=conditions + found.conditions)
    return Result(node, Sum.atom(node), conditions)


def _pair(node: Mean, case: Case) -> Result:
    u, v = node.variables
    f, g = node.factors
    if found := _by_rules(node, case, [pieces(f, u, case), pieces(renamed(g, u, v), v, case)]):
        return found
    squares = ((sp.Pow(x, 2, evaluate=False), node.covariance[i][i]) for i, x in enumerate((f, g)))
    conditions = tuple(c for x, q in squares for c in _integrability(x, u, q)[0])
    is_odd = all(x == 0 for x in node.mean) and any(
        _has_no_part(f, u, case, parity) and _has_no_part(g, u, case, -parity) for parity in (1, -1)
    )
    return Result(node, ZERO if is_odd else Sum.atom(node), conditions)


def _has_no_part(f: sp.Expr, t: sp.Symbol, case: Case, parity: int) -> bool:
    """Whether its even (1) or odd (-1) part is 0."""
    found = pieces(f, t, case, parity)
    return found is not None and not any(found.parts)


def _hermite(degree: int, xi: Sum) -> Sum:
    """The orthonormal Hermite polynomial, from the explicit sum for He_k."""
    k = math.factorial(degree)
    he = (
        xi ** (degree - 2 * j)
        * ((-1) ** j * k // (math.factorial(j) * math.factorial(degree - 2 * j) * 2**j))
        for j in range(degree // 2 + 1)
    )
    return total(he) * Sum.number(k).power(-HALF)


@lru_cache(maxsize=256)
def _expands(function: Pieces, t: sp.Symbol) -> bool:
    try:
        factors(function, t, 0)
    except NoRule:
        return False
    return True


def _by_rules(node: Mean, case: Case, functions: list[Pieces | None]) -> Result | None:
    """Each function is the factor of the body in one of the variables."""
    split = [f for f in functions if f is not None]
    if len(split) < len(functions):
        return None
    if not all(any(f.parts) for f in split):
        return Result(node, ZERO)
    if node.degree > 2 and not _expands(split[0], node.variables[0]):
        return None
    read = Reader(dict(case.values))
    law = Law(
        node.variables, tuple(map(read, node.mean)), tuple(tuple(map(read, row)) for row in node.covariance)
    )
    if node.degree:
        P = _hermite(
            node.degree, (Sum.atom(law.variables[0]) - law.mean[0]) * law.covariance[0][0].power(-HALF)
        )
        split[0] = Pieces(split[0].cuts, tuple(part * P for part in split[0].parts))
    try:
        by_variable = [factors(f, law.variables[i], i) for i, f in enumerate(split)]
        logs: list[tuple[Term, list[Rewrite]]] = [(term, []) for term in terms(law, by_variable)]
        value = total(integrate(term, log) for term, log in logs).normal()
    except NoRule:
        return None
    if any(-1 in tilt.B.atoms for term, _ in logs for tilt in term.tilts):
        value = real_and_imaginary(value)[0].normal()
    conditions = tuple(dict.fromkeys(x for _, log in logs for rewrite in log for x in rewrite.conditions))
    return Result(node, value, conditions, tuple(log for _, log in logs))


@lru_cache(maxsize=256)
def _integrability(body: sp.Expr, t: sp.Symbol, variance: sp.Expr) -> tuple[tuple[Condition, ...], bool]:
    """The condition for the mean to exist, and whether that is all there is to say.

    With parameters in the function the question is put again, with their values, on evaluation.
    """
    from rmtsym.core.quadrature.integrable import critical_variance
    from rmtsym.core.verification.points import probes

    if body.free_symbols <= {t}:
        if (limit := critical_variance(body, t, ())) is sp.oo:
            return (), True
        reason = f"the mean of {printing.text(body)} diverges"
        if (relation := variance < limit) is sp.false:
            raise RmtsymError(
                f"{reason} at variance {printing.text(variance)}; the variance must be below {limit}"
            )
        return () if relation is sp.true else (Condition(relation, reason),), True
    limits, refusals = [], []
    for point in probes(body, t):
        try:
            limits.append(critical_variance(body, t, point))
        except RmtsymError as refusal:
            refusals.append(refusal)
    if not limits:
        raise refusals[0]
    return (), not refusals and all(limit is sp.oo for limit in limits)
