"""The rules that integrate a term. Each does one rewrite, or returns None.

No rule differentiates the user's function across a breakpoint: the derivative of a gate is a
density, which conditions the Gaussian.
"""

from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.algebra import HALF, ONE, PI, ZERO, Sum, apply, exp, express, total
from rmtsym.core.algebra.convert import known_sign, power
from rmtsym.core.algebra.pieces import NoRule
from rmtsym.core.steps import Condition
from rmtsym.gaussian.orthant import orthant
from rmtsym.gaussian.terms import Gate, Law, Polynomial, Term

INVERSE_ROOT_TWO_PI = (2 * PI).power(-HALF)


class Rewrite(NamedTuple):
    """before = sum of coefficient * term over `after`, where None stands for 1."""

    rule: str
    before: Term
    after: list[tuple[Sum, Term | None]]
    source: str | None = None
    conditions: tuple[Condition, ...] = ()


def _update(law: Law, i: int, shift: Sum, shrink: Sum) -> Law:
    """Move the mean by shift * C_i, and take shrink * C_i C_i' from the covariance."""
    variables, m, C = law
    mean = tuple((m_j + c * shift).normal() for m_j, c in zip(m, C[i], strict=True)) if shift else m
    if shrink:
        axes = range(len(m))
        upper = {(j, k): (C[j][k] - shrink * C[i][j] * C[i][k]).normal() for j in axes for k in axes[j:]}
        C = tuple(tuple(upper[min(j, k), max(j, k)] for k in axes) for j in axes)
    return Law(variables, mean, C)


def positive(x: Sum, reason: str) -> tuple[Condition, ...]:
    """The condition x > 0, solved for its symbol where it is linear in just one."""
    content, numerator = x.normal().fraction() if x else (ZERO, ONE)
    x = numerator if content.sign() == 1 else x
    if x.sign() == 1:
        return ()
    if (
        len(x.symbols) == 1
        and (c := x.coefficients(*x.symbols))
        and max(c) == 1
        and (sign := known_sign(c[1]))
    ):
        bound = express(-c.get(0, ZERO) * power(c[1], -ONE))
        return (Condition((sp.Gt if sign > 0 else sp.Lt)(*x.symbols, bound), reason),)
    relation = sp.Gt(express(x), 0)
    return () if relation is sp.true else (Condition(relation, reason),)


def complete_the_square(term: Term) -> Rewrite | None:
    """Absorb exp(-A x^2/2 + B x) into the law. For x ~ N(m, v) and d = 1 + A v > 0,

    E[exp(-A x^2/2 + B x) g(x)] = exp((B^2 v + 2 B m - A m^2)/(2d))/sqrt(d) E[g(y)], y ~ N((m + B v)/d, v/d).
    """
    if not term.tilts:
        return None
    (i, A, B), *others = term.tilts
    m, v = term.law.mean[i], term.law.covariance[i][i]
    d = 1 + A * v
    conditions: tuple[Condition, ...] = ()
    # A decaying factor needs no condition: v is a variance, even where its sign is not evident.
    if A and known_sign(A) != 1 and d.sign() != 1:
        growth = printing.text(sp.exp(express(-A * HALF) * term.law.variables[i] ** 2))
        if known_sign(d.normal()) in (0, -1):
            raise NoRule  # The check of the integrand says whether the whole mean diverges.
        conditions = positive(d, f"the mean of {growth} diverges")
    root = d.power(-HALF)
    inverse = root * root
    scale = root * exp(((B * B * v + m * (2 * B - A * m)) * inverse * HALF).normal())
    law = _update(term.law, i, (B - A * m) * inverse, A * inverse)
    after = replace(term, law=law, tilts=tuple(others))
    return Rewrite("complete the square", term, [(scale, after)], conditions=conditions)


def integrate_real_power(term: Term) -> Rewrite | None:
    """E[x^p 1{x > b}] = (2v)^(p/2) Gamma((p + 1)/2, b^2/(2v))/(2 sqrt(pi)), for x ~ N(0, v) and b >= 0."""
    if not term.power:
        return None
    (m,), ((v,),) = term.law.mean, term.law.covariance
    _, side, offset, _ = term.gates[0]
    if m or len(term.gates) > 1 or known_sign(offset) not in (0, -1):
        raise NoRule
    conditions: tuple[Condition, ...] = ()
    lowest = term.power + min(term.polynomial)[0]
    if not offset:
        if known_sign(lowest + 1) in (0, -1):
            raise NoRule
        conditions = positive(lowest + 1, "the mean diverges at 0")
    parts = []
    whole = term.power.terms.get(frozenset(), 0)
    for (n,), c in term.polynomial.items():
        s = (term.power + (n + 1)) * HALF
        if offset and s.rational is not None and s.rational <= 0 and s.rational.denominator == 1:
            raise NoRule  # an exponential integral
        gamma = apply(sp.uppergamma, s, offset * offset * (2 * v).power(-1)) if offset else _gamma(s)
        parts.append(c * side**n * (2 * v).power(Fraction(whole + n, 2)) * gamma)
    value = total(parts) * power(2 * v, (term.power - whole) * HALF) * PI.power(-HALF) * HALF
    return Rewrite(
        "substitute for the square of the variable",
        term,
        [(value, None)],
        "Euler's integral for Γ",
        conditions,
    )


def _gamma(s: Sum) -> Sum:
    """Gamma(s), stepped down by Gamma(s + 1) = s Gamma(s) so that related values meet."""
    if s.terms.get(frozenset(), 0) > 1:
        return (s - 1) * _gamma(s - 1)
    return apply(sp.gamma, s)


def _add(polynomial: Polynomial, n: tuple[int, ...], c: Sum) -> None:
    if c:
        polynomial[n] = polynomial[n] + c if n in polynomial else c


def _lowered(n: tuple[int, ...], i: int) -> tuple[int, ...]:
    return (*n[:i], n[i] - 1, *n[i + 1 :])


def integrate_by_parts(term: Term) -> Rewrite | None:
    """Remove the polynomial by E[x_i g] = m_i E[g] + sum_j C_ij E[dg/dx_j].

    A constant is left beside the gates, and for each gate a polynomial beside its derivative.
    """
    _, m, C = term.law
    constant = (0,) * len(m)
    if term.gates and term.polynomial.keys() == {constant}:
        return None
    pending = dict(term.polynomial)
    beside: dict[int, Polynomial] = {gate.axis: {} for gate in term.gates}
    while pending and (n := max(pending)) != constant:
        c = pending.pop(n)
        i = next(i for i, degree in enumerate(n) if degree)
        n = _lowered(n, i)
        _add(pending, n, c * m[i])
        for j, C_ij in enumerate(C[i]):
            weight = c * C_ij
            if n[j]:
                _add(pending, _lowered(n, j), weight * n[j])
            if j in beside:
                _add(beside[j], n, weight)
    left = pending.get(constant, ZERO).normal()
    after = [(left, Term(term.law, {constant: ONE}, term.gates) if term.gates else None)] if left else []
    for gate in dict.fromkeys(term.gates):
        if beside[gate.axis]:
            density, law = _condition_on(gate, term.law)
            others = list(term.gates)
            others.remove(gate)
            weight = density * gate.slope * term.gates.count(gate)
            after.append((weight, Term(law, beside[gate.axis], tuple(others))))
    if not term.gates:
        return Rewrite("put in the moments of the Gaussian", term, after)
    return Rewrite("integrate by parts", term, after, "Stein's lemma")


def _condition_on(gate: Gate, law: Law) -> tuple[Sum, Law]:
    """E[phi(k x + l) g] = p E'[g], where p is the density of k x + l + noise at 0 and E' is given that."""
    i, k, l, noise = gate
    z = k * law.mean[i] + l
    root = (k * k * law.covariance[i][i] + noise).power(-HALF)
    inverse = root * root
    density = INVERSE_ROOT_TWO_PI * root * exp((z * z * inverse * -HALF).normal())
    return density, _update(law, i, -k * z * inverse, k * k * inverse)


def integrate_gates(term: Term) -> Rewrite:
    """A product of gates has as its mean the probability that k x + l + noise > 0 for each."""
    (c,) = term.polynomial.values()
    value, source = orthant(term.law, term.gates)
    return Rewrite("read the mean as a Gaussian probability", term, [(c * value, None)], source)


RULES = (complete_the_square, integrate_real_power, integrate_by_parts, integrate_gates)


def integrate(term: Term, log: list[Rewrite]) -> Sum:
    """Apply the first rule that fits, and go on with the terms that it leaves."""
    rewrite = next(found for rule in RULES if (found := rule(term)) is not None)
    after = [
        (c * integrate(rest, []), None) if rest is not None and rest.is_trivial else (c, rest)
        for c, rest in rewrite.after
    ]
    log.append(rewrite._replace(after=after))
    return total(c if rest is None else c * integrate(rest, log) for c, rest in after)
