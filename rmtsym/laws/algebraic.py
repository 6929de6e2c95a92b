"""A model's polynomial in m and z, and what follows from it by algebra."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from rmtsym.core import parameters, printing
from rmtsym.core.algebra import length
from rmtsym.core.errors import RmtsymError
from rmtsym.core.numeric import numerics
from rmtsym.core.steps import Step
from rmtsym.laws.models.base import M, Model, X, Z, in_one_ring, rounded
from rmtsym.laws.solvers.base import Solver

MAX_DEGREE = 14  # in m, of a polynomial that is formed
MAX_SOLVED_DEGREE = 8  # A free sum or product of higher degree is solved by subordination.
_BATCH = 10  # moments at a time


def generic(expr: sp.Expr) -> tuple[sp.Expr, dict[sp.Expr, sp.Expr]]:
    """The expression with symbols for its integrals and special values, and the way back."""
    parts = [*numerics(expr), *(x for x in expr.atoms(sp.Function) if not x.has(M, Z))]
    dummies = {x: sp.Dummy(real=True) for x in parts}
    return expr.xreplace(dummies), {dummy: x for x, dummy in dummies.items()}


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


def instances(model: Model, count: int) -> Iterator[tuple[dict[sp.Symbol, sp.Expr], Model]]:
    """The model at some seeded values of its parameters, at which branches are told apart."""
    from rmtsym.core.verification.points import candidates

    symbols, found = parameters.ordered(model.free_symbols), 0
    for point in islice(candidates(symbols, seed=1), 200):
        values = dict(point)
        if all(x.xreplace(values) is sp.true for x in domain(model)):
            yield values, model.xreplace(values)
            if (found := found + 1) == count or not symbols:
                return


def domain(model: Model) -> list[sp.Basic]:
    own = getattr(model, "requirements", ())
    return [*own, *(x for operand in model.operands for x in domain(operand))]


@lru_cache(maxsize=128)
def relation(model: Model) -> Step | None:
    return model.relation()


@lru_cache(maxsize=128)
def polynomial(model: Model) -> sp.Expr | None:
    """The irreducible polynomial that m(z) satisfies, unless it is too large to be of use."""
    if (
        model.degree > MAX_DEGREE
        or getattr(model, "size", 0) > MAX_DEGREE
        or (step := relation(model)) is None
    ):
        return None
    found = factors(step.before - step.after, M)
    if len(found) > 1:
        found = [_vanishing(found, model)] if model.operands else [p for p in found if _lifts(p)]
    if len(found) != 1 or not (model.operands or _lifts(found[0])):
        raise RmtsymError(
            f"{printing.text(step.before)} = {printing.text(step.after)} must have exactly one branch with "
            "m(z) ~ −1/z at infinity; check that it is written for m(z) = ∫μ(dt)/(t − z)"
        )
    c = sp.Poly(found[0], M).all_coeffs()
    sign = -1 if c[-1].could_extract_minus_sign() else 1
    return sp.Add(*(sp.factor_terms(sp.collect(sign * x, Z)) * M**k for k, x in enumerate(reversed(c))))


def _vanishing(found: list[sp.Expr], model: Model) -> sp.Expr:
    """The factor that the model's own transform satisfies."""
    values, instance = next(instances(model, 1))
    solver = instance.solver()
    z = complex(0.3, 0.8) * solver.radius
    m = complex(solver.stieltjes(np.array([z]))[0])

    def misfit(p: sp.Expr) -> float:
        terms = [rounded(c.xreplace(values)) * m**j * z**k for (j, k), c in sp.Poly(p, M, Z).terms()]
        return float(abs(sum(terms)) / sum(map(abs, terms)))

    return min(found, key=misfit)


def _at_infinity(p: sp.Expr) -> dict[tuple[int, int], sp.Expr]:
    """With m = -w S and z = 1/w: the coefficient of S^j w^k, the lowest k being 0."""
    terms = {(j, j - k): (-1) ** j * c for (j, k), c in sp.Poly(p, M, Z).terms()}
    lowest = min(k for _, k in terms)
    return {(j, k - lowest): c for (j, k), c in terms.items()}


def _lifts(p: sp.Expr) -> bool:
    """Whether S = 1 is a simple root at w = 0, from which the series of moments follows."""
    at_zero = [(j, c) for (j, k), c in _at_infinity(p).items() if k == 0]
    return bool(sp.expand(sum(c for _, c in at_zero)) == 0 and sp.expand(sum(j * c for j, c in at_zero)) != 0)


def changed(model: Model, m: sp.Expr, z: sp.Expr, rule: str, source: str | None = None) -> Step | None:
    """Another model's relation, with expressions put for its m and z."""
    step = relation(model)
    at = {M: m, Z: z}
    return step and Step(rule, step.before.xreplace(at), step.after.xreplace(at), source)


def joined(model: Model, w: sp.Symbol, first: Any, second: Any, rule: str, source: str) -> Step | None:
    """The resultant in w of the two operands' polynomials, at the given (m, z) of each."""
    if model.degree > MAX_DEGREE or any(polynomial(x) is None for x in model.operands):
        return None
    both: list[sp.Expr] = [polynomial(x) for x in model.operands]
    pair = sp.Tuple(
        *(p.xreplace(dict(zip((M, Z), at, strict=True))) for p, at in zip(both, (first, second), strict=True))
    )
    plain, back = generic(pair)
    a, b = (sp.Mul(*(f for f in factors(p, w) if f != w)) for p in plain)
    found = factors(sp.resultant(a, b, w).xreplace(back), M)
    return Step(f"{rule}; eliminate the subordinated argument", _vanishing(found, model), sp.S.Zero, source)


@lru_cache(maxsize=64)
def solve(model: Model) -> Solver:
    """For a model without free symbols."""
    from rmtsym.laws.solvers.curve import Curve
    from rmtsym.laws.solvers.mapped import Population
    from rmtsym.laws.solvers.scanned import Scanned

    own = None if type(model).solver is Model.solver else model.solver()
    scans = isinstance(own, Scanned) and not isinstance(own, Population)
    if own is None or (scans and model.degree <= MAX_SOLVED_DEGREE and polynomial(model) is not None):
        return Curve(polynomial(model))
    return own


def moments(model: Model, count: int) -> list[sp.Expr]:
    """E[x^k] for k = 0, ..., count."""
    batch = count if model.has(_costly()) else -(-count // _BATCH) * _BATCH
    return _moments(model, max(batch, 1))[: count + 1]


def _costly() -> type:
    from rmtsym.laws.models.composite import Reciprocal

    return Reciprocal


@lru_cache(maxsize=128)
def _moments(model: Model, count: int) -> list[sp.Expr]:
    if (own := model.moments(count)) is not None:
        return own
    if (p := polynomial(model)) is not None:
        return _lifted(p, count)
    from rmtsym.laws.values import LawMean

    return [sp.S.One, *(LawMean(model, X**k, X) for k in range(1, count + 1))]


def _lifted(p: sp.Expr, count: int) -> list[sp.Expr]:
    """The series S = sum E[x^k] w^k, one order at a time: each is linear in the newest moment."""
    terms = _at_infinity(p)
    slope = sp.factor(sum(j * c for (j, k), c in terms.items() if k == 0))
    pole = sp.Dummy() if slope.is_Add or any(x.is_Add for x in slope.args) else None
    values, (inverse,) = in_one_ring(list(terms.values()), [pole or 1 / slope])
    c, top, zero = dict(zip(terms, values, strict=True)), max(j for j, _ in terms), 0 * inverse
    powers = [[zero + 1] for _ in range(top + 1)]
    for n in range(1, count + 1):
        powers[0].append(zero)
        for j in range(1, top + 1):  # as if the newest moment were 0
            inner = (powers[1][i] * powers[j - 1][n - i] for i in range(1, n))
            powers[j].append(sum(inner, powers[j - 1][n]))
        moment = -inverse * sum((y * powers[j][n - k] for (j, k), y in c.items() if k <= n), zero)
        for j in range(1, top + 1):
            powers[j][n] += j * moment
    found = [x.as_expr() for x in powers[1]]
    return [sp.factor(x.xreplace({pole: 1 / slope})) for x in found] if pole else found


class Radical(NamedTuple):
    """m = (constant + factor sqrt(z - lower) sqrt(z - upper))/denominator, with two principal roots."""

    constant: sp.Expr
    factor: sp.Expr
    denominator: sp.Expr
    lower: sp.Expr
    upper: sp.Expr

    def with_root(self, root: sp.Expr) -> sp.Expr:
        return (self.constant + self.factor * root) / self.denominator


@lru_cache(maxsize=128)
def radical(model: Model) -> Radical | None:
    """The quadratic formula, if the polynomial is quadratic and its discriminant has two simple roots."""
    p = polynomial(model)
    if p is None or sp.degree(p, M) != 2 or numerics(p):
        return None
    A, B, C = sp.Poly(p, M).all_coeffs()
    square, free = sp.S.One, sp.S.One
    for x in sp.Mul.make_args(sp.factor(B * B - 4 * A * C)):
        base, power = x.as_base_exp() if x.free_symbols else (x, 1)
        square, free = square * base ** (power // 2), free * base ** (power % 2)
    if sp.degree(free, Z) != 2:
        return None
    a, b, c = sp.Poly(free, Z).all_coeffs()
    lead = _square_root(a)
    centre, half = sp.factor(-b / (2 * a)), _square_root((b * b - 4 * a * c) / (4 * a * a))
    for sign in (1, -1):
        found = Radical(
            short(-B), sign * square * lead, sp.factor(2 * A), short(centre - half), short(centre + half)
        )
        if all(_is_physical(found, values, instance) for values, instance in instances(model, 3)):
            return found
    return None


def _square_root(x: sp.Expr) -> sp.Expr:
    top, bottom = sp.fraction(sp.factor(x))
    scale, top = top.as_content_primitive()
    return sp.sqrt(scale) * sp.sqrt(top) / sp.sqrt(bottom)


def _is_physical(found: Radical, values: dict[sp.Symbol, sp.Expr], instance: Model) -> bool:
    z = 0.3 + 2j
    candidate = found.with_root(sp.sqrt(Z - found.lower) * sp.sqrt(Z - found.upper)).xreplace(values)
    m = solve(instance).stieltjes(np.array([z]))[0]
    return bool(abs(complex(candidate.evalf(30, subs={Z: z})) - m) < 1e-9 * abs(m))
