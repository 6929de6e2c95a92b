"""With no deterministic matrix left, the equations come down to one polynomial, or to a closed form."""

import cmath
import math
from typing import NamedTuple

import sympy as sp

from rmtsym.core.algebra import Reader, Sum, express, length
from rmtsym.core.algebra.tidy import build
from rmtsym.core.numeric import Equations
from rmtsym.core.subterms import fresh, unfolded
from rmtsym.resolvent.equivalents.tidy import Tidy
from rmtsym.resolvent.equivalents.words import Words

MAX_UNKNOWNS = 3
_MAX_TERMS = 120


class Scalar(NamedTuple):
    body: sp.Expr
    definitions: Equations
    equations: Equations


def in_ratios(
    form: Scalar, sizes: set[sp.Symbol], unit: sp.Expr, taken: list[sp.Symbol]
) -> tuple[Scalar, Equations]:
    """In the ratios of the dimensions to one of them, if that one then drops out."""
    others = sorted(sizes - {unit}, key=str)
    if not unit.is_Symbol or form.body.is_Matrix or not _is_homogeneous(form, sizes):
        return form, ()
    names = [
        fresh(sp.Symbol("c" if len(others) == 1 else f"c_{x.name}", positive=True), taken) for x in others
    ]

    def put(x: sp.Expr) -> sp.Expr:
        return _tidy(x.xreplace({size: c * unit for size, c in zip(others, names, strict=True)}))

    body = unfolded(form.body, form.definitions)
    new = Scalar(put(body), (), tuple((x, put(rhs)) for x, rhs in form.equations))
    if sp.Tuple(new.body, *(rhs for _, rhs in new.equations)).has(unit):
        return form, ()
    return new, tuple((c, x / unit) for x, c in zip(others, names, strict=True))


def _is_homogeneous(form: Scalar, sizes: set[sp.Symbol]) -> bool:
    """Whether doubling the sizes changes nothing, at one point. That is far quicker than the algebra."""
    parts = sp.Tuple(form.body, *(x for _, x in (*form.definitions, *form.equations)))
    point = {x: sp.Float(k + 2, 30) ** 0.3 for k, x in enumerate(sorted(parts.free_symbols, key=str))}
    found = []
    for at in (point, {x: 2 * y if x in sizes else y for x, y in point.items()}):
        for name, value in form.definitions:
            at[name] = value.xreplace(at)
        found.append([complex(x.xreplace(at)) for x in (form.body, *(x for _, x in form.equations))])
    return all(map(cmath.isclose, *found))


def _physical(zero: sp.Expr, x: sp.Symbol, at: dict[sp.Symbol, float]) -> sp.Poly:
    """The factor that the numerical solution satisfies."""

    def misfit(p: sp.Poly) -> float:
        values = [at[gen] if gen in at else float(gen.xreplace(at)) for gen in p.gens]
        terms = [float(c) * math.prod(map(pow, values, powers)) for powers, c in p.terms()]
        return abs(sum(terms)) / sum(map(abs, terms))

    p = min((f for f, _ in sp.Poly(zero).factor_list()[1] if x in f.gens and f.degree(x) > 0), key=misfit)
    p = sp.Poly(p.as_expr(), x)
    return -p if p.LC().could_extract_minus_sign() else p


class _Rational(Reader):
    """Denominators of unknown sign are put over one another, and cancel."""

    def __init__(self) -> None:
        super().__init__()
        self.words = Words()

    def read(self, expr: sp.Expr) -> Sum:
        if expr.is_Pow and expr.exp.is_Integer and expr.exp < 0:
            return self.words.reciprocal(self(expr.base)) ** int(-expr.exp)
        if (
            expr.is_Add
            or expr.is_Mul
            or expr.is_Atom
            or (expr.is_Pow and (expr.exp.is_Integer or expr.base.is_Atom))
        ):
            return super().read(expr)
        return Sum.atom(expr)


def _numerator(x: sp.Expr) -> sp.Expr:
    return build(_Rational()(x).normal().fraction()[1])


def _tidy(x: sp.Expr) -> sp.Expr:
    read = _Rational()
    x = read(x).normal()
    return min(express(x), Tidy(read.words, set())(x), key=length)


def _solved(p: sp.Poly, at: dict[sp.Symbol, float], is_regular: bool) -> tuple[sp.Expr | None, sp.Expr]:
    """The root in closed form if there is a safe one, and the polynomial."""
    c = [express(Reader()(y)) for y in p.all_coeffs()]
    zero = sp.Add(*(y * p.gen**k for k, y in enumerate(reversed(c))))
    if len(c) == 2:
        return _tidy(-c[1] / c[0]), zero
    if len(c) != 3 or not is_regular:  # Two roots may cross within the domain, and then no one sign holds.
        return None, zero
    root = _analytic_root((-c[1] if c[1].could_extract_minus_sign() else c[1]) ** 2 - 4 * c[0] * c[2])
    roots = [(sign * root - c[1]) / (2 * c[0]) for sign in (1, -1)]
    errors = [abs(complex(y.xreplace(at)) - at[p.gen]) for y in roots]
    is_told_apart = min(errors) < 1e-3 * max(errors)
    return roots[errors[1] < errors[0]] if is_told_apart else None, zero


def _analytic_root(discriminant: sp.Expr) -> sp.Expr:
    """The root of (a - 1)^2 is a - 1 here: the solution is analytic at a = 1, and |a - 1| is not."""
    plain = Reader()(discriminant)
    factors = [] if discriminant.is_number else sp.Poly(build(plain)).sqf_list()[1]
    square = sp.Mul(*(x.as_expr() ** (k // 2) for x, k in factors if k > 1))
    if square.is_positive:
        return sp.sqrt(min(discriminant, express(plain), key=length))
    return square * sp.sqrt(express(Reader()(sp.cancel(discriminant / square**2))))


def own_polynomial(form: Scalar, y: sp.Symbol, at: dict[sp.Symbol, float]) -> sp.Poly | None:
    """The polynomial that the value y satisfies, by resultants. None if it has none, or a large one."""
    unknowns = [x for x, _ in form.equations]
    if not all(x.is_rational_function(*unknowns) for _, x in form.equations):
        return None
    zeros = [_numerator(x - rhs) for x, rhs in (*form.equations, (y, form.body))]
    for x in unknowns:
        if len(unknowns) > MAX_UNKNOWNS or any(len(z.args) > _MAX_TERMS for z in zeros):
            return None
        first, *others = sorted((z for z in zeros if z.has(x)), key=lambda z: (z.has(y), sp.degree(z, x)))
        zeros = [z for z in zeros if not z.has(x)]
        for z in (sp.resultant(first, other, x) for other in others):
            if (kept := next((u for u in (y, *unknowns) if z.has(u)), None)) is None:
                return None
            zeros.append(_physical(z, kept, at).as_expr().expand())
    return _physical(next(z for z in zeros if z.has(y)), y, at)


def eliminated(form: Scalar, y: sp.Symbol, at: dict[sp.Symbol, float], is_regular: bool) -> Scalar:
    """The shorter of: the value's own polynomial; and the value in one unknown that has a polynomial.

    `at` is a numerical solution, with the value under `y` unless that depends on a matrix.
    """
    forms = []
    (x, rhs), *others = form.equations
    if not others and rhs.is_rational_function(x):
        root, zero = _solved(_physical(_numerator(x - rhs), x, at), at, is_regular)
        forms.append(
            form._replace(equations=((zero, sp.S.Zero),))
            if root is None
            else Scalar(form.body, ((x, root), *form.definitions), ())
        )
    # A root or an absolute value of a parameter would hide a square in the discriminant.
    is_plain = length(form.body) <= (12 if forms else 30) and form.body.is_rational_function()
    if y in at and is_plain and (p := own_polynomial(form, y, at)) is not None:
        root, zero = _solved(p, at, is_regular)
        forms.insert(0, Scalar(y, (), ((zero, sp.S.Zero),)) if root is None else Scalar(root, (), ()))
    return min(
        forms or [form],
        key=lambda f: length(sp.Tuple(f.body, *(x for pair in (*f.definitions, *f.equations) for x in pair))),
    )
