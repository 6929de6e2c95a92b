"""Polynomials in z: their factors, their roots in radicals, and sums of residues over their roots."""

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.laws.contours.digits import NoClosedForm, vanishes
from rmtsym.laws.contours.exact import hidden, multiplied_out, reciprocal, shown, tidy, tidy_complex, times
from rmtsym.laws.contours.series import residue_at

MAX_DEGREE = 64  # of a polynomial with rational coefficients
MAX_TERMS = 3_000  # of a polynomial in several symbols, once multiplied out
MAX_SYMBOLIC_DEGREE = 24  # the degree of the poles that are summed over, times the number of parameters


def _size(x: sp.Expr) -> tuple[int, int]:
    """Bounds on the degree and on the number of terms of a polynomial."""
    if x.is_Pow:
        degree, terms = _size(x.base)
        return degree * int(x.exp), int(sp.binomial(terms + x.exp - 1, x.exp))
    if not x.args:
        return int(x.is_Symbol), 1
    degrees, counts = zip(*map(_size, x.args), strict=True)
    return (max(degrees), sum(counts)) if x.is_Add else (sum(degrees), int(sp.prod(counts)))


def _checked(p: sp.Expr) -> sp.Expr:
    (degree, terms), n = _size(p), len(p.free_symbols)
    if degree > MAX_DEGREE or min(terms, sp.binomial(degree + n, n)) > MAX_TERMS:
        raise NoClosedForm(
            f"a polynomial is over the limits of degree {MAX_DEGREE} and {MAX_TERMS:,} terms; "
            "give parameters values, or split the function"
        )
    return p


def factors(x: sp.Expr) -> list[sp.Expr]:
    """The distinct factors of the numerator, with anything that is not rational taken as one more symbol."""
    names: dict[sp.Expr, sp.Symbol] = {}
    bases = (y.as_base_exp()[0] for y in sp.Mul.make_args(sp.together(hidden(x, names)).as_numer_denom()[0]))
    found = (p for y in bases if y.free_symbols for p, _ in sp.factor_list(_checked(y))[1])
    return [shown(p, names) for p in dict.fromkeys(found)]


def coefficients(p: sp.Expr, z: sp.Symbol) -> list[sp.Expr]:
    """From the highest power that is there."""
    terms = [term.as_independent(z, as_Add=False) for term in sp.Add.make_args(multiplied_out(p))]
    powers = [int(sp.degree(power, z)) for _, power in terms]
    found = [
        sp.Add(*(c for (c, _), j in zip(terms, powers, strict=True) if j == k))
        for k in range(max(powers), -1, -1)
    ]
    while found and vanishes(found[0]):
        del found[0]
    return found


def radical_roots(c: list[sp.Expr]) -> list[sp.Expr] | None:
    """The roots, if the polynomial is linear or a quadratic that splits without cases."""
    if len(c) < 3:
        return [tidy_complex(-c[1] * reciprocal(c[0]))] if len(c) == 2 else []
    if len(c) > 3:
        return None
    root = _square_root(tidy(c[1] ** 2 - 4 * c[0] * c[2]))
    if root is None:
        return None
    return [tidy_complex(times(s * root - c[1], reciprocal(2 * c[0]))) for s in (-1, 1)]


def _square_root(x: sp.Expr) -> sp.Expr | None:
    """One of the two, if a single expression gives it for all real values of the parameters."""
    if x.is_number:
        return sp.S.Zero if vanishes(x) else tidy_complex(sp.sqrt(x))
    root = sp.S.One
    for y in sp.Mul.make_args(x):
        base, n = y.as_base_exp()
        if not (n.is_even or y.is_number or y.is_nonnegative or y.is_nonpositive):
            return None
        root *= base ** (n / 2) if n.is_even else sp.I * sp.sqrt(-y) if y.is_nonpositive else sp.sqrt(y)
    return root


def simple_radicals(c: list[sp.Expr]) -> list[sp.Expr] | None:
    """The roots of a monic binomial or biquadratic with constant coefficients."""
    n = len(c) - 1
    if n == 4 and c[1] == c[3] == 0:
        return [tidy_complex(s * sp.sqrt(x)) for x in radical_roots(c[::2]) or () for s in (-1, 1)]
    if n <= 12 and all(x == 0 for x in c[1:-1]) and c[-1].is_Rational:
        angles = (sp.pi * (2 * k + int(bool(c[-1] > 0))) / n for k in range(n))
        return [multiplied_out(sp.root(abs(c[-1]), n) * (sp.cos(x) + sp.I * sp.sin(x))) for x in angles]
    return None


def rational_residue_sum(expr: sp.Expr, z: sp.Symbol, factor: sp.Expr) -> sp.Expr:
    """The sum of the residues of a rational function over the roots of a polynomial, none of them computed.

    Write expr = N/(A B), where A has only those roots and B none of them. Its partial fraction over A is
    R/A with R = N/B mod A, and the sum is the coefficient of 1/z in R/A at infinity.
    It holds for parameters in general position: no other pole meets one of these.

    >>> z, a = sp.symbols("z a")
    >>> rational_residue_sum(1 / ((z**5 - z - 1) * (z - a)), z, z**5 - z - 1)
    -1/(a**5 - a - 1)
    """
    names: dict[sp.Expr, sp.Symbol] = {}
    plain = [
        *sp.together(hidden(sp.S(expr), names)).as_numer_denom(),
        hidden(factor, names).as_numer_denom()[0],
    ]
    if any(x.has(z) for x in names) or not factor.is_polynomial(z):
        raise RmtsymError(
            f"{printing.text(expr)} must be rational in {z}, and {printing.text(factor)} a polynomial; "
            "take the residues one by one"
        )
    if len(c := coefficients(factor, z)) == 2:
        return residue_at(expr, z, -c[1] / c[0])
    symbols = sorted(sp.Tuple(*plain).free_symbols - {z}, key=str)
    ring = sp.ring([z], sp.QQ.frac_field(*symbols) if symbols else sp.QQ)[0]
    N, B, _ = (ring(sp.Poly(_checked(x), z, domain=ring.domain).as_dict(native=True)) for x in plain)
    A, whole = ring.one, sp.ring([z, *symbols], sp.QQ)[0]
    while (common := whole(plain[1]).gcd(whole(plain[2]))).degree() > 0:  # far faster than over the field
        plain[1] = (whole(plain[1]) // common).as_expr()
        A *= ring(sp.Poly(common.as_expr(), z, domain=ring.domain).as_dict(native=True))
    if A.degree() * len(symbols) > MAX_SYMBOLIC_DEGREE:
        raise NoClosedForm(
            f"the poles at the roots of {printing.text(factor)} are too many to sum in symbols"
        )
    _refuse_hidden_roots(shown(plain[1], names), z, c)
    if A.degree() == 0:
        return sp.S.Zero
    R = (N % A) * (B // A % A).half_gcdex(A)[0] % A
    return tidy(shown(ring.domain.to_sympy(R.get((A.degree() - 1,), ring.domain.zero) / A.LC), names))


def _refuse_hidden_roots(B: sp.Expr, z: sp.Symbol, c: list[sp.Expr]) -> None:
    """Over Q, z - sqrt(2) does not divide z^2 - 2."""
    if not sp.Tuple(B, *c).atoms(sp.Function, sp.core.numbers.ImaginaryUnit) and all(
        x.exp.is_Integer for x in sp.Tuple(B, *c).atoms(sp.Pow)
    ):
        return
    if len(c) > 1 and vanishes(B, z, monic(c, z)):
        raise NoClosedForm(f"{printing.text(B)} shares roots with the factor; take the residues one by one")


def monic(c: list[sp.Expr], z: sp.Symbol) -> sp.Expr:
    return sp.Add(*(tidy(x * reciprocal(c[0])) * z**k for k, x in enumerate(reversed(c))))
