"""Where an elementary function may be singular: the zeros of its denominators."""

import math
from dataclasses import dataclass, field
from typing import Any

import sympy as sp
from mpmath import mp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.transcendental import precision
from rmtsym.laws.contours.cuts import branched, cut_conditions
from rmtsym.laws.contours.digits import NoClosedForm, number, roots, vanishes
from rmtsym.laws.contours.exact import multiplied_out, reciprocal, tidy_complex
from rmtsym.laws.contours.rational import coefficients, factors, monic, radical_roots
from rmtsym.laws.contours.series import ENTIRE, Expansion
from rmtsym.reference.contour import circle_integral

MAX_POLES = 200  # in one periodic row
MAX_ROOT_SIZE = 40  # operations in the roots whose logarithms start the rows
Disc = tuple[sp.Expr, sp.Expr]


@dataclass
class Singularities:
    """Distinct points, and monic polynomials for the rest. Some may turn out to be removable."""

    points: list[sp.Expr] = field(default_factory=list)
    polynomials: list[sp.Expr] = field(default_factory=list)
    divisors: list[sp.Expr] = field(default_factory=list)  # taken to be other than 0


def singularities(f: sp.Expr, z: sp.Symbol, disc: Disc | None) -> Singularities:
    """All those in the closed disc, which no cut may meet, or in the plane. Others may be listed too."""
    found, rough = Singularities(), dict[sp.Expr, complex]()
    bases = (x.base for x in sp.postorder_traversal(f) if x.is_Pow and x.exp.is_Integer and x.exp < 0)
    denominators = [x for x in dict.fromkeys(bases) if x.has(z)]
    if zero := [x for x in denominators if vanishes(x)]:
        raise RmtsymError(f"the function divides by {printing.text(zero[0])}, which is 0; check it")
    for p in dict.fromkeys(p for x in denominators for p in factors(x)):
        if not p.has(z):
            found.divisors.append(p)
        elif p.is_polynomial(z) and (c := coefficients(p, z)):
            found.divisors.append(c[0])
            if (points := radical_roots(c)) is None:
                found.polynomials.append(monic(c, z))
            _add(rough, points or [])
        elif not (isinstance(p, sp.exp) or p.is_Pow):
            _add(rough, _transcendental_zeros(p, z, disc))
    found.points, found.polynomials = list(rough), list(dict.fromkeys(found.polynomials))
    for p in found.polynomials:
        others = [p.diff(z), *(q for q in found.polynomials if q != p), *(z - x for x in found.points)]
        if any(vanishes(q, z, p) for q in others):
            raise NoClosedForm(f"the roots of {printing.text(p)} are repeated among the other poles")
    return found


def _add(rough: dict[sp.Expr, complex], points: list[sp.Expr]) -> None:
    """Keep the points that are new. Their rough values spare most of the exact comparisons."""
    for x in points:
        with precision(60):
            value = complex(number(x)) if x.is_number else complex("nan")
        near = (y for y, other in rough.items() if not abs(value - other) > 1e-6 * (1 + abs(value)))
        if not any(vanishes(x - y) for y in near):
            rough[x] = value


def _transcendental_zeros(p: sp.Expr, z: sp.Symbol, disc: Disc | None) -> list[sp.Expr]:
    if disc is not None and sp.Tuple(p, *disc).free_symbols == {z}:
        for method in (_periodic_zeros, _counted_zeros):
            if (points := method(p, z, disc)) is not None:
                return points
    raise NoClosedForm(f"the zeros of {printing.text(p)} were not found in closed form")


def _periodic_zeros(p: sp.Expr, z: sp.Symbol, disc: Disc) -> list[sp.Expr] | None:
    """The zeros of a rational function of w = exp(a z + b), which lie in rows."""
    exponentials = p.rewrite([sp.sin, sp.cos, sp.sinh, sp.cosh], sp.exp)
    lines = {
        x: (x.exp.diff(z), x.exp.xreplace({z: sp.S.Zero})) for x in exponentials.atoms(sp.exp) if x.has(z)
    }
    if not lines or any(a.has(z) for a, _ in lines.values()):
        return None
    a, b = min(lines.values(), key=sp.default_sort_key)
    ratios = [multiplied_out(slope * reciprocal(a)) for slope, _ in lines.values()]
    if not all(k.is_Rational for k in ratios):
        return None
    n, w = math.lcm(*(k.q for k in ratios)), sp.Dummy()
    pairs = zip(lines.items(), ratios, strict=True)
    in_w = exponentials.xreplace(
        {x: w ** (k * n) * sp.exp(multiplied_out(d - k * b)) for (x, (_, d)), k in pairs}
    )
    if in_w.has(z) or not in_w.is_rational_function(w):
        return None
    solved = [radical_roots(coefficients(q, w)) for q in factors(in_w) if q.has(w)]
    if any(row is None or sp.count_ops(row) > MAX_ROOT_SIZE for row in solved):
        return None
    step = tidy_complex(2 * sp.pi * sp.I * n * reciprocal(a))
    logs = (sp.log(x) for row in solved for x in row or () if not vanishes(x))
    return [x for y in logs for x in _row(tidy_complex((n * y - b) * reciprocal(a)), step, disc)]


def _row(start: sp.Expr, step: sp.Expr, disc: Disc) -> list[sp.Expr]:
    """The points start + k step in the disc, and one more on each side."""
    with precision(450):
        middle, reach = mp.re(number((disc[0] - start) / step)), abs(number(disc[1] / step))
        if 2 * reach > MAX_POLES:
            raise NoClosedForm(f"the circle holds over {MAX_POLES} poles, which is the limit")
        first, last = int(mp.floor(middle - reach)), int(mp.ceil(middle + reach))
    return [tidy_complex(start + k * step) for k in range(first, last + 1)]


def _counted_zeros(p: sp.Expr, z: sp.Symbol, disc: Disc) -> list[sp.Expr] | None:
    """The obvious zeros, if by the argument principle there are no others in the disc."""
    if any(x.is_Pow and x.exp.is_Integer and x.exp < 0 and x.has(z) for x in sp.preorder_traversal(p)):
        return None
    slope = p.diff(z) / p
    with precision(20):
        centre, radius = map(number, disc)
        count, error = circle_integral(sp.lambdify(z, slope, "mpmath"), centre, radius)
        units = (sp.Integer(k) for k in (0, 1, -1))
        ones = (tidy_complex(z - (x.args[0] - 1) / x.args[0].diff(z)) for x in p.atoms(sp.log) if x.has(z))
        guesses: dict[sp.Expr, complex] = {}
        _add(
            guesses,
            [x for x in (disc[0], *units, *ones) if not x.has(z) and abs(number(x) - centre) < radius],
        )
    points = [x for x in guesses if vanishes(p.xreplace({z: x}))]
    total = sum(Expansion(1 / p, z, x).order for x in points)
    return points if abs(count - total) + error < 1e-6 else None


def isolating_radius(f: sp.Expr, z: sp.Symbol, point: sp.Expr) -> Any:
    """A radius at most a third of the way to any other singularity or cut. There are no parameters."""
    for k in (0, 1, 2, 4, 8, 16, 32, 64):
        reach = sp.Rational(3, 2**k)
        try:
            cut_conditions(f, z, point, reach)
            found = singularities(f, z, (point, reach))
        except RmtsymError:
            if not (branched(f, z) or f.has(*ENTIRE)):
                raise
            continue
        with precision(450):
            gaps = [number(x - point) for x in found.points if not vanishes(x - point)]
            for p in found.polynomials:
                near = sorted((x - number(point) for x in roots(p, z)), key=abs)
                gaps += near[vanishes(p.xreplace({z: point})) :]
            return min([number(reach), *map(abs, gaps)]) / 3
    raise RmtsymError(
        f"{z} = {printing.text(point)} cannot be shown to be an isolated singularity of {printing.text(f)}; "
        "try contour_integral on a circle round it"
    )
