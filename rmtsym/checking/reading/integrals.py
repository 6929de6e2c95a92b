"""Definite integrals and integrals round circles."""

import sympy as sp

from rmtsym.checking.reading.means import Needs, gaussian_mean, linearly, taken
from rmtsym.checking.reading.quadrature import Definite
from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import conditions
from rmtsym.laws.contours import contour_integral
from rmtsym.laws.contours.computed import UNIT

MAX_DEGREE = 200


def definite(body: sp.Expr, x: sp.Symbol, lower: sp.Expr, upper: sp.Expr, needs: Needs) -> sp.Expr:
    """Exact for a polynomial or against a Gaussian weight, and by quadrature otherwise."""
    if lower == upper:
        return sp.S.Zero
    if lower is sp.oo or upper is -sp.oo or (upper - lower).is_negative:
        return -definite(body, x, upper, lower, needs)
    if sp.Tuple(lower, upper).has(UNIT, x):
        raise RmtsymError(f"The limits of this integral must be real, and free of its variable {x}.")

    def one(f: sp.Expr) -> sp.Expr:
        is_finite = lower is not -sp.oo and upper is not sp.oo
        if (
            is_finite
            and f.is_polynomial(x)
            and all(abs(p.exp) <= MAX_DEGREE for p in f.atoms(sp.Pow) if p.exp.is_Integer)
        ):
            primitive = sp.Poly(f, x).integrate().as_expr()
            return primitive.xreplace({x: upper}) - primitive.xreplace({x: lower})
        if (found := _with_gaussian_weight(f, x, lower, upper, needs)) is not None:
            return found
        factor, g = f.as_independent(x, as_Add=False)
        return factor * Definite.of(g, x, lower, upper)

    return linearly(body, (x,), one)


def _with_gaussian_weight(f: sp.Expr, x: sp.Symbol, a: sp.Expr, b: sp.Expr, needs: Needs) -> sp.Expr | None:
    """exp(-A x^2 + B x + C) is a multiple of the density of N(B/2A, 1/2A)."""
    factors = sp.Mul.make_args(f)
    weights = [y for y in factors if isinstance(y, sp.exp) and y.exp.is_polynomial(x) and y.has(x)]
    exponent = sp.Poly(sp.Add(*(y.exp for y in weights)), x)
    if exponent.degree() != 2:
        return None
    A, B, C = (sp.factor(y) for y in exponent.all_coeffs())
    variance, g = -1 / (2 * A), sp.Mul(*(y for y in factors if y not in weights))
    is_whole = (a, b) == (-sp.oo, sp.oo)
    # Only an integral out to infinity needs the weight to decay, and only ordered limits bound a set.
    if not (variance.is_positive or (variance.is_positive is None and (a is -sp.oo or b is sp.oo))):
        return None
    if not is_whole:
        below = [
            conditions.compare(x, "<", end) if end.is_finite is not False else sp.S(end is sp.oo)
            for end in (a, b)
        ]
        if a is -sp.oo or b is sp.oo or (b - a).is_positive:
            g = conditions.where(sp.And(conditions.negation(below[0]), below[1]), g, sp.S.Zero)
        else:
            first, second = (_with_gaussian_weight(f, x, -sp.oo, end, needs) for end in (a, b))
            return None if first is None or second is None else second - first
    scale = sp.sqrt(2 * sp.pi) * sp.sqrt(variance) * sp.exp(sp.factor(C + B**2 * variance / 2))
    return scale * gaussian_mean(g, x, sp.factor(B * variance), variance, needs)


def round_circle(body: sp.Expr, z: sp.Symbol, centre: sp.Expr, radius: sp.Expr, needs: Needs) -> sp.Expr:
    """The anticlockwise integral, without the factor 1/(2 pi i)."""
    found = contour_integral(sp.Lambda(z, body), centre, radius)
    return 2 * sp.pi * UNIT * taken(found, needs).xreplace({sp.I: UNIT})
