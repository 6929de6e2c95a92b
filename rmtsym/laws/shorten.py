"""Factoring and shortening expressions in a law's parameters."""

import sympy as sp

from rmtsym.core.algebra import length
from rmtsym.core.numeric import numerics
from rmtsym.laws.models.base import M, Z


def generic(expr: sp.Expr) -> tuple[sp.Expr, dict[sp.Expr, sp.Expr]]:
    """The expression with symbols for its integrals and special values, and the way back."""
    parts = [*numerics(expr), *(x for x in expr.atoms(sp.Function) if not x.has(M, Z))]
    dummies = {x: sp.Dummy(real=True) for x in parts}
    plain = expr.xreplace(dummies)
    return plain, {dummy: x for x, dummy in dummies.items() if plain.has(dummy)}


def factors(expr: sp.Expr, variable: sp.Symbol) -> list[sp.Expr]:
    """The distinct factors of the numerator that hold the variable."""
    plain, back = generic(expr)
    numerator = sp.Mul.make_args(sp.factor(sp.numer(sp.together(plain))))
    return [base.xreplace(back) for x in numerator if (base := x.as_base_exp()[0]).has(variable)]


def short(expr: sp.Expr) -> sp.Expr:
    """The shortest of some factored forms, also in the square roots of positive symbols."""
    plain, back = generic(expr)
    forms = [plain, sp.factor(plain)]
    if rooted := {x.base for x in plain.atoms(sp.Pow) if x.base.is_Symbol and not x.exp.is_Integer}:
        roots = {x: sp.Dummy(positive=True) for x in rooted}
        factored = sp.factor(plain.xreplace({x: r**2 for x, r in roots.items()}))
        forms.append(factored.xreplace({r: sp.sqrt(x) for x, r in roots.items()}))
    forms += [sp.expand(form) for form in forms[1:2] if length(form) < 40]
    return unsigned(min(forms, key=length)).xreplace(back)


def unsigned(expr: sp.Expr) -> sp.Expr:
    """A leading minus moved into a difference: 1/(1 - c) for -1/(c - 1)."""
    if expr.is_Mul and expr.as_coeff_Mul()[0] < 0:
        for x in expr.args:
            base, power = x.as_base_exp()
            if base.is_Add and power.is_odd and any(y.as_coeff_Mul()[0] < 0 for y in base.args):
                return sp.Mul(*(y for y in sp.Mul.make_args(-expr) if y != x), (-base) ** power)
    return expr


def linear_roots(expr: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    polynomials = (sp.Poly(p, x) for p in factors(expr, x))
    return [sp.factor(-p.TC() / p.LC()) for p in polynomials if p.degree() == 1]


def in_surd(expr: sp.Expr) -> sp.Expr:
    """The shortest of `short` and, if there is just one square root r, the forms a + b r and a + b/r."""
    roots = {x for x in expr.atoms(sp.Pow) if x.exp.is_Rational and x.exp.q == 2 and x.base.is_Add}
    if len({x.base for x in roots}) != 1:
        return short(expr)
    square, r = next(iter(roots)).base, sp.Dummy()
    plain, back = generic(expr.xreplace({x: r ** (2 * x.exp) for x in roots}))
    (p0, p1), (q0, q1) = (_reduced(p, r, square) for p in sp.fraction(sp.together(plain)))
    if (norm := sp.expand(q0 * q0 - q1 * q1 * square)) == 0:
        return short(expr)
    a, b = (sp.factor(x / norm) for x in (p0 * q0 - p1 * q1 * square, p1 * q0 - p0 * q1))
    root = sp.sqrt(square)
    forms = [short(a) + short(b) * root, short(a) + short(b * square) / root]
    forms.append(unsigned(sp.together(a + b * r)).xreplace({r: root}))
    return min(forms, key=length).xreplace(back)


def _reduced(p: sp.Expr, r: sp.Symbol, square: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """The polynomial as p0 + p1 r, given r^2."""
    terms = [(k % 2, c * square ** (k // 2)) for (k,), c in sp.Poly(p, r).terms()]
    return sp.Add(*(c for odd, c in terms if not odd)), sp.Add(*(c for odd, c in terms if odd))
