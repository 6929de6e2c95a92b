"""Means over a Gaussian, a Gaussian pair or a law: in closed form where an engine finds one.

Each function adds the conditions of its result to `needs`.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.mean import Mean, renamed
from rmtsym.core.numeric import Numeric, numerics
from rmtsym.core.parsing import symbol
from rmtsym.core.steps import Condition
from rmtsym.gaussian.derive import derive
from rmtsym.gaussian.kernels.formula import Q1, Q2, Q12, VALID_COVARIANCE
from rmtsym.laws.contours.computed import UNIT
from rmtsym.laws.contours.digits import NoClosedForm
from rmtsym.laws.contours.exact import parts
from rmtsym.laws.law import Law

TAU = symbol("tau")
_MOMENTS = (sp.Symbol(Q1.name, positive=True), sp.Symbol(Q2.name, positive=True), Q12)
Needs = list[Condition]


class Weak(sp.Function):  # type: ignore[misc]
    """Weak(f(a), a, k) is the k-th derivative of f at a, where f or a lower derivative jumps."""

    is_real = True


def real_and_imaginary(expr: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Until here the imaginary unit is a symbol, so that real constructors can be used."""
    hidden = {node: sp.Dummy(real=True) for node in numerics(expr)}
    if not (outer := expr.xreplace(hidden)).has(UNIT):
        return expr, sp.S.Zero
    try:
        u, v = parts(outer.xreplace({UNIT: sp.I}))
    except NoClosedForm as reason:
        raise RmtsymError(f"The real and imaginary parts cannot be separated: {reason}.") from None
    back = {dummy: node for node, dummy in hidden.items()}
    return u.xreplace(back), v.xreplace(back)


def linearly(body: sp.Expr, variables: tuple[sp.Symbol, ...], mean: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    """Apply a linear operation to real functions that hold no integral of their own."""
    real, imaginary = real_and_imaginary(body)
    if imaginary != 0:
        return linearly(real, variables, mean) + UNIT * linearly(imaginary, variables, mean)
    inner = {node: sp.Dummy(real=True) for node in numerics(real)}
    if not inner:
        return mean(real) if real != 0 else real
    outer = real.xreplace(inner)
    if any(node.free_symbols & set(variables) for node in inner) or not outer.is_polynomial(*inner.values()):
        raise RmtsymError("An integral with no closed form stands inside another. Work out the inner one.")
    terms = sp.Poly(outer, *inner.values()).terms()
    return sp.Add(*(sp.Mul(*map(sp.Pow, inner, powers)) * mean(c) for powers, c in terms))


def substituted(conditions: Iterable[Condition], values: Mapping[sp.Symbol, sp.Expr]) -> list[Condition]:
    return [Condition(x.relation.xreplace(values), x.reason) for x in conditions]


def taken(found: Formula, needs: Needs) -> sp.Expr:
    needs += found.conditions
    return found.unfolded


def gaussian_mean(body: sp.Expr, x: sp.Symbol, mean: sp.Expr, variance: sp.Expr, needs: Needs) -> sp.Expr:
    """E[body] for x ~ N(mean, variance)."""
    if variance.is_nonpositive:
        raise RmtsymError(f"The variance is {printing.text(variance)}, but it must be positive.")
    if not variance.is_positive:
        needs.append(Condition(variance > 0, "the Gaussian has no density"))

    def one(f: sp.Expr) -> sp.Expr:
        if f.has(Weak):
            return sp.Add(*(one(_by_parts(term, x, mean, variance)) for term in sp.Add.make_args(f)))
        if not f.has(x):
            return f
        factor, node = _canonical(f, x, mean, variance)
        v = node.covariance[0][0]
        if v.is_positive:
            return factor * taken(derive(node, None), needs)
        stand_in = sp.Dummy("v", positive=True)
        found = derive(Mean.of(node.body, node.variables[0], mean, stand_in), None)
        needs.extend(substituted(found.conditions, {stand_in: v}))
        return factor * found.unfolded.xreplace({stand_in: v})

    return linearly(body, (x,), one)


def _canonical(f: sp.Expr, x: sp.Symbol, mean: sp.Expr, variance: sp.Expr) -> tuple[sp.Expr, Mean]:
    """f(sqrt(tau) xi) as f(t) with t ~ N(0, tau), so that it meets an activation's own statistics."""
    t = symbol("t")
    t = x if t.name in {y.name for y in sp.Tuple(f, mean, variance).free_symbols - {x}} else t
    factor, g = renamed(f, x, t).as_independent(t, as_Add=False)
    if (mean, variance) == (0, 1) and g.has(TAU):
        scale, h = g.xreplace({t: t / sp.sqrt(TAU)}).as_independent(t, as_Add=False)
        if not h.has(TAU):
            return factor * scale, Mean.of(h, t, 0, TAU)
    return factor, Mean.of(g, t, mean, variance)


def _by_parts(term: sp.Expr, x: sp.Symbol, mean: sp.Expr, variance: sp.Expr) -> sp.Expr:
    """Stein's lemma, E[g f'] = E[(g (x - mean)/variance - g') f], moves derivatives off a jump."""
    g, weak = term.as_independent(Weak, as_Add=False)
    if weak == 1:
        return term
    slope = weak.args[1].diff(x) if isinstance(weak, Weak) else sp.S.Zero
    if slope == 0 or slope.has(x) or g.has(sp.Piecewise, sp.Max, sp.Min, sp.Abs, sp.sign, sp.Heaviside):
        raise RmtsymError("The derivative of a jump has a mean only when multiplied by a smooth function.")
    for _ in range(weak.args[2]):
        g = (g * (x - mean) / variance - g.diff(x)) / slope
    return sp.expand_mul(g) * weak.args[0]


class Pair(NamedTuple):
    """Two jointly normal variables. The moments are their variances, then their covariance."""

    variables: tuple[sp.Symbol, sp.Symbol]
    mean: tuple[sp.Expr, sp.Expr]
    moments: tuple[sp.Expr, sp.Expr, sp.Expr]

    def average(self, body: sp.Expr, needs: Needs) -> sp.Expr:
        own = {x: sp.Dummy(**x.assumptions0) for x in body.free_symbols if x in _MOMENTS}
        shift = {x: x + m for x, m in zip(self.variables, self.mean, strict=True) if m != 0}
        found: Needs = []
        value = _pair_mean(body.xreplace(own | shift), *self.variables, found)
        back = {dummy: x for x, dummy in own.items()} | dict(zip(_MOMENTS, self.moments, strict=True))
        needs += substituted(found, back)
        needs += [Condition(q > 0, "the Gaussian has no density") for q in self.moments[:2]]
        return value.xreplace(back)


KERNEL_PAIR = Pair((symbol("u"), symbol("v")), (sp.S.Zero, sp.S.Zero), _MOMENTS)


def _pair_mean(body: sp.Expr, u: sp.Symbol, v: sp.Symbol, needs: Needs) -> sp.Expr:
    """E[body] for centred u and v with variances q1 and q2 and covariance q12."""
    q1, q2, _ = _MOMENTS
    needs += substituted([VALID_COVARIANCE], {Q1: q1, Q2: q2})

    def one(term: sp.Expr) -> sp.Expr:
        factor, term = term.as_independent(u, v, as_Add=False)
        if not (term.has(u) and term.has(v)):
            return factor * gaussian_mean(
                term, *((u, sp.S.Zero, q1) if term.has(u) else (v, sp.S.Zero, q2)), needs
            )
        if not any(x.has(u) and x.has(v) for x in sp.Mul.make_args(term)):
            found = derive(Mean(term, (u, v), (0, 0), ((Q1, Q12), (Q12, Q2))), None)
            return factor * taken(found, needs).xreplace({Q1: q1, Q2: q2})
        if (expanded := sp.expand(term, deep=False)).is_Add:
            return factor * sp.Add(*map(one, expanded.args))
        # Given u, v is normal with mean u q12/q1.
        given = gaussian_mean(term, v, u * Q12 / q1, q2 - Q12**2 / q1, needs)
        return factor * gaussian_mean(given, u, sp.S.Zero, q1, needs)

    return linearly(body, (u, v), lambda f: sp.Add(*map(one, sp.Add.make_args(f))))


def law_mean(body: sp.Expr, x: sp.Symbol, law: Law, needs: Needs) -> sp.Expr:
    """The integral against the law. A pole at a name of unknown sign may lie on either side of it."""

    def one(f: sp.Expr, needs: Needs = needs) -> sp.Expr:
        return taken(law.expect(sp.Lambda(x, f)), needs) if f.has(x) else f

    def both_sides(f: sp.Expr) -> sp.Expr:
        above: Needs = []
        value = one(f, above)
        free = [
            z for z in f.free_symbols - {x, *law.symbols} if z.is_positive is None and z.is_negative is None
        ]
        if len(free) != 1 or f.has(sp.log) or not any(c.relation.has(free[0]) for c in above):
            needs.extend(above)
            return value
        z, below = free[0], Needs()
        other = one(f.xreplace({z: -z}), below).xreplace({z: -z})
        first, second = (
            sp.And(*(c.relation for c in above)),
            sp.And(*(c.relation.xreplace({z: -z}) for c in below)),
        )
        needs.extend([*law.conditions, Condition(first | second, "the pole may meet the spectrum")])
        return sp.Piecewise((value, first), (other, True))

    needs.extend(law.conditions)
    for part in sp.preorder_traversal(body):
        if isinstance(part, sp.Piecewise) and not part.has(x, UNIT, Numeric):
            name, general = sp.Dummy("a", real=True), Needs()
            value = law_mean(body.xreplace({part: name}), x, law, general)
            return _by_cases(value, general, name, part, needs)
    return linearly(body, (x,), both_sides)


def _by_cases(value: sp.Expr, general: Needs, name: sp.Symbol, cases: sp.Piecewise, needs: Needs) -> sp.Expr:
    """Put in a parameter that is given by cases, such as an outlier. Those with no value leave the domain."""
    found, domains, earlier = [], [], sp.false
    for y, case in cases.args:
        own = sp.And(*(c.relation for c in substituted(general, {name: y})))
        if own is not sp.false and not (there := value.xreplace({name: y})).has(sp.nan, sp.zoo):
            found.append((there, case))
            domains.append(case & ~earlier & own)
        earlier |= case
    if len(found) < len(cases.args) or any(c.relation is not sp.true for c in general):
        needs.append(Condition(sp.Or(*domains), "the pole may meet the spectrum"))
    return sp.Piecewise(*found[:-1], (found[-1][0], True)) if found else sp.nan
