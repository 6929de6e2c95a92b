"""A law given by a polynomial in m and z. Its edges and atoms are among the roots of known polynomials."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache, reduce
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.numeric import exact
from rmtsym.core.transcendental import precision
from rmtsym.laws.models.base import M, Z, number, value
from rmtsym.laws.solvers.base import Number, Pairs, Point
from rmtsym.laws.solvers.descent import System

_DIGITS = 60


@lru_cache(maxsize=64)
def _rational(polynomial: sp.Expr, digits: int) -> sp.Poly:
    """With any irrational coefficient rounded to so many digits."""
    with precision(digits):
        terms = sp.Poly(polynomial, M, Z).terms()
        return sp.Poly({k: c if c.is_Rational else exact(value(c)) for k, c in terms}, M, Z, domain=sp.QQ)


@lru_cache(maxsize=256)
def _roots(p: sp.Poly, digits: int) -> list[Any]:
    """All the roots, with multiplicity. Real ones are mpf."""
    roots = []
    with precision(digits):
        for factor, count in p.factor_list()[1]:
            c = [mp.mpf(x.p) / x.q for x in factor.all_coeffs()]
            found = [-c[1] / c[0]] if len(c) == 2 else _scaled_roots(c)
            roots += [mp.re(x) if abs(mp.im(x)) <= 1e-25 * abs(x) else x for x in found] * count
    return roots


def _scaled_roots(c: list[Any]) -> list[Any]:
    """mpmath's tolerance is absolute, and it takes smaller roots for 0. The last coefficient is not 0."""
    unit = mp.ldexp(1, int(mp.mag(c[-1] / c[0])) // (len(c) - 1))
    return [
        unit * x for x in mp.polyroots([y / unit**k for k, y in enumerate(c)], 2000, extraprec=4 * mp.prec)
    ]


def _is_rational(polynomial: sp.Expr) -> bool:
    return all(c.is_Rational for c in sp.Poly(polynomial, M, Z).coeffs())


def _in_z(p: sp.Poly) -> list[sp.Poly]:
    """The coefficient of each power of m, highest first."""
    return [sp.Poly(c, Z, domain=sp.QQ) for c in sp.Poly(p.as_expr(), M).all_coeffs()]


@lru_cache(maxsize=64)
def _special(polynomial: sp.Expr, digits: int) -> list[Any]:
    p = _rational(polynomial, digits)
    meeting = _roots(sp.Poly(p.discriminant().as_expr(), Z, domain=sp.QQ).sqf_part(), digits)
    poles = _roots(_in_z(p)[0], digits)
    if not _is_rational(polynomial):
        # Rounding the coefficients splits a multiple root at a pole into spurious ones.
        blur = 1e-14 * max(map(abs, meeting), default=0)
        meeting = [x for x in meeting if all(abs(x - pole) > blur for pole in poles)]
    return meeting + poles


def curve(polynomial: sp.Expr, parts: System | None = None) -> "Curve":
    """The solver of a polynomial's physical branch. `parts` is another for the same law, with a chart."""
    whole = Curve(polynomial, parts)
    if sp.degree(polynomial, M) > 2 and whole.atoms:
        with precision(_DIGITS):
            atoms = [(_fraction(x), _fraction(mass)) for x, mass in whole.precise_atoms()]
        if all(None not in pair for pair in atoms):
            return Deflated(whole, atoms)
    return whole


def _fraction(x: Any) -> sp.Rational | None:
    """A mass that is a multiple root has lost digits, and is then recognised only as a simple fraction."""
    for denominator, tolerance in ((10**22, 1e-52), (10**10, 1e-27), (10**5, 1e-18)):
        if abs(value(found := exact(x).limit_denominator(denominator)) - x) <= tolerance * abs(x):
            return found
    return None


class Curve(System):
    def __init__(self, polynomial: sp.Expr, parts: System | None = None) -> None:
        self.polynomial, self.parts, self.width = polynomial, parts, parts.width if parts else 1
        self._masses_seen: dict[float, float] = {}
        self._coefficients = _in_z(_rational(polynomial, _DIGITS))
        # As products of their roots, the coefficients keep their relative accuracy beside an atom.
        self._factored = [
            (float(c.LC()), [complex(x) for x in _roots(c, _DIGITS)]) for c in self._coefficients
        ]

    def _special(self, digits: int) -> list[Any]:
        """Where branches meet or have poles."""
        return _special(self.polynomial, digits)

    @cached_property
    def radius(self) -> float:
        return float(max(map(abs, self._special(_DIGITS)), default=0)) or 1.0

    @cached_property
    def _in_m(self) -> list[list[Number]]:
        """If the equation is A z + B = 0, then m is a chart: the coefficients of A, -B and A - B m."""
        if len(found := sp.Poly(self.polynomial, Z).all_coeffs()) != 2:
            return []
        A, B = found
        return [[number(c) for c in sp.Poly(p, M).all_coeffs()] for p in (A, -B, A - B * M)]

    def coordinates(self, z: Any) -> Any:
        if self.parts:
            return self.parts.coordinates(z)
        return self.stieltjes(z)[None] if self._in_m else z[None]

    def local(self, y: Sequence[Any]) -> Point:
        if self.parts:
            return self.parts.local(y)
        if not self._in_m:
            return super().local(y)
        (m,) = y
        A, z, rest = (reduce(lambda p, c: p * m + c, (c(m) for c in p)) for p in self._in_m)
        return Point(z := z / A, m, rest / A, (), [(z, m)])

    def start(self, z: Any) -> Any:
        return -1 / z[None]

    def value(self, y: Any, z: Any) -> Any:
        return y[0]

    def residual(self, y: Any, z: Any) -> Any:
        total = 0 * z
        if z.dtype == object:
            for c in _precise_coefficients(self.polynomial, mp.dps):
                total = total * y[0] + np.array([mp.polyval(c, x) for x in z])
            return total[None]
        for lead, roots in self._factored:
            total = total * y[0] + lead * math.prod(z - root for root in roots)
        return total[None]

    def unknowns(self, z: Any) -> Any:
        """A quadratic needs no descent: one principal root for each branch point fixes the sign."""
        if not self._is_in_radicals:
            return self._descended(z)
        with np.errstate(all="ignore"):
            return self._quadratic_formula(z, self._sign)[None]

    @property
    def _is_in_radicals(self) -> bool:
        return len(self._factored) == 3 and self._discriminant is not None

    def _descended(self, z: Any) -> Any:
        """Where roots of the polynomial crowd, the law's own equations still tell them apart."""
        try:
            return super().unknowns(z)
        except RmtsymError:
            if not self.parts:
                raise
            return (self.parts.near(z) - self.value(0 * z[None], z))[None]

    def continuous_mass(self, x: Array) -> Array:
        try:
            return super().continuous_mass(x)
        except RmtsymError:
            if not self.parts:
                raise
            return self.parts.continuous_mass(x)

    def _density_inside(self, x: Array) -> Array:
        """Where m is nearly real, its conjugate is a second root close by, and float64 blurs the two."""
        if len(self._factored) <= 3 or not len(x):
            return super()._density_inside(x)
        y = np.hstack([self.unknowns(part + 0j) for part in np.array_split(x, len(x) // 8192 + 1)])
        density = np.asarray(self._transform_from(y, x + 0j).imag / np.pi)
        k = np.flatnonzero((density > 0) & (density < 1e-3 / self.radius))
        # Near an edge, the rounding of x itself does as much.
        gaps = np.abs(x[k, None] - self.edges).min(axis=1)
        is_blurred = np.abs(y[0, k] / y[0, k].imag) ** 2 > np.maximum(1e5, 100 * np.abs(x[k]) / gaps)
        with precision(20):
            for j in k[is_blurred]:
                density[j] = abs(mp.im(self._precise_from(y[:, j], mp.mpf(x[j])))) / mp.pi
        return density

    def _quadratic_formula(self, z: Any, sign: int) -> Any:
        A, B, C = (lead * math.prod(z - r for r in roots) for lead, roots in self._factored)
        lead, simple, double = self._discriminant  # type: ignore[misc]
        root = sign * lead * math.prod(np.sqrt(z - r) for r in simple) * math.prod(z - r for r in double)
        return np.where(np.abs(root - B) > np.abs(root + B), (root - B) / (2 * A), -2 * C / (B + root))

    @cached_property
    def _discriminant(self) -> tuple[float, list[float], list[complex]] | None:
        """The root of its leading coefficient, its roots of odd order, and half of the rest."""
        A, B, C = self._coefficients
        D = B * B - 4 * A * C
        counts = Counter(_roots(D, _DIGITS))
        simple = [x for x, n in counts.items() if n % 2]
        if D.LC() < 0 or not all(isinstance(x, mp.mpf) for x in simple):
            return None
        return (
            float(D.LC()) ** 0.5,
            list(map(float, simple)),
            [complex(x) for x, n in counts.items() for _ in range(n // 2)],
        )

    @cached_property
    def _sign(self) -> int:
        z = np.array([1e4j * self.radius])
        return min((1, -1), key=lambda sign: abs(z * self._quadratic_formula(z, sign) + 1)[0])

    def _real_special(self, digits: int) -> list[Any]:
        by_float = {float(x): x for x in self._special(digits) if isinstance(x, mp.mpf)}
        return [by_float[x] for x in sorted(by_float)]

    @cached_property
    def support(self) -> Pairs:
        """Between two neighbouring special points the branch is real throughout, or nowhere."""
        stretches = list(pairwise(map(float, self._real_special(_DIGITS))))
        dense = self._has_density(np.array([0.47 * a + 0.53 * b for a, b in stretches], dtype=complex))
        runs = groupby(zip(stretches, dense, strict=True), key=lambda pair: pair[1])
        return [(own[0][0][0], own[-1][0][1]) for inside, run in runs if inside and (own := list(run))]

    def _has_density(self, x: Any) -> Any:
        """Beside another branch, rounding leaves some Im m in a gap. More digits tell it from a density."""
        m = self.near(x)
        dense = m.imag > 0
        for k in np.flatnonzero(dense & (m.imag < 1e-6 * np.abs(m))):
            with precision(_DIGITS):
                closer = self._precise_from(self.unknowns(x[[k]])[:, 0], mp.mpc(x[k]))
                dense[k] = abs(mp.im(closer)) > 1e-3 * m[k].imag
        return dense

    @cached_property
    def breaks(self) -> list[float]:
        points = np.array(self._real_special(_DIGITS), dtype=float)
        return list(points[self.inside(points)].tolist())

    def precise_edge(self, edge: float) -> Any:
        return min(self._real_special(max(mp.dps + 10, _DIGITS)), key=lambda x: abs(x - edge))

    @cached_property
    def atoms(self) -> Pairs:
        with precision(20):
            return [(float(x), float(mass)) for x, mass in self.precise_atoms()]

    def precise_atoms(self) -> Pairs:
        """The mass is -lim i h m(x + i h). The polynomial gives what it may be, and the branch says which."""
        if self.parts:
            return self.parts.precise_atoms()
        digits, found = max(mp.dps + 10, _DIGITS), []
        with precision(digits):
            coefficients = _precise_coefficients(self.polynomial, digits)[::-1]
            lead = _roots(_in_z(_rational(self.polynomial, digits))[0], digits)
            for x in {float(x): x for x in lead if isinstance(x, mp.mpf)}.values():
                masses = [mp.re(a) for a in _possible_masses(coefficients, x) if mp.re(a) > 0]
                if masses and (seen := self._mass_seen(x)):
                    mass = min(masses, key=lambda a: abs(a - seen))
                    found += [(x, mass)] if abs(mass - seen) < 0.05 * seen else []
        return sorted(found)

    def _mass_seen(self, pole: Any) -> float:
        """h Im m(x + i h) as h falls, until it settles. It is 0 if it keeps falling."""
        if (x := float(pole)) not in self._masses_seen:
            distances = (float(abs(y - pole)) for y in self._special(_DIGITS))
            blur = (1e-50 if _is_rational(self.polynomial) else 1e-16) * abs(x)
            gap = min((d for d in distances if d > blur), default=self.radius)
            # A descent cannot come as close to the pole as the quadratic formula can.
            least_gap, least_h = (1e-13, 1e-22) if self._is_in_radicals else (3e-11, 1e-14)
            if gap < least_gap * abs(x):
                raise _unresolved(x)
            h, last, seen = gap / 100, np.inf, 0.0
            while not seen and h > least_h * (abs(x) or 1e-10 * self.radius):
                now = h * self.near(np.array([x + 1j * h]))[0].imag
                h, last, seen = h / 30, now, now * (abs(now - last) < 3e-3 * now)
            self._masses_seen[x] = seen
        return self._masses_seen[x]


class Deflated(Curve):
    """The unknown is m less its poles. Beside an atom, float64 cannot tell the branches of m apart."""

    def __init__(self, whole: Curve, atoms: list[tuple[sp.Rational, sp.Rational]]) -> None:
        poles = sp.together(sp.Add(*(mass / (x - Z) for x, mass in atoms)))
        top, bottom = sp.fraction(poles)
        p = sp.Poly(whole.polynomial, M)
        terms = (c * (M * bottom + top) ** j * bottom ** (p.degree() - j) for (j,), c in p.terms())
        super().__init__(sp.expand(sp.Add(*terms)), whole.parts)
        self.whole, self.exact = whole, atoms

    def _special(self, digits: int) -> list[Any]:
        return self.whole._special(digits)

    def precise_atoms(self) -> Pairs:
        return [(value(x), value(mass)) for x, mass in self.exact]

    def start(self, z: Any) -> Any:
        return (self.masses.sum() - 1) / z[None]

    def value(self, y: Any, z: Any) -> Any:
        atoms = self.precise_atoms() if z.dtype == object else self.atoms
        return y[0] + sum(np.divide(np.full(len(z), mass), np.full(len(z), x) - z) for x, mass in atoms)


@lru_cache(maxsize=64)
def _precise_coefficients(polynomial: sp.Expr, digits: int) -> list[list[Any]]:
    with precision(digits + 5):
        return [[mp.mpf(x.p) / x.q for x in c.all_coeffs()] for c in _in_z(_rational(polynomial, digits + 5))]


def _possible_masses(coefficients: list[list[Any]], x: Any) -> list[Any]:
    """Put m = -a/e and z = x + e, and keep the lowest power of e."""
    leading = {}
    for j, c in enumerate(coefficients):
        for order in range(len(c)):
            if abs(y := mp.polyval(c, x)) > 1e-25 * mp.polyval([abs(a) for a in c], abs(x)):
                leading[j] = order - j, (-1) ** j * y
                break
            c = [a * (len(c) - 1 - k) / (order + 1) for k, a in enumerate(c[:-1])]
    lowest = min(power for power, _ in leading.values())
    kept = {j: y for j, (power, y) in leading.items() if power == lowest}
    if len(kept) < 2:
        return []
    polynomial = [kept.get(j, 0) for j in range(max(kept), min(kept) - 1, -1)]
    try:
        return list(mp.polyroots(polynomial, 2000, extraprec=4 * mp.prec))
    except mp.NoConvergence:  # A root of high order, where many branches share the atom.
        raise _unresolved(float(x)) from None


def _unresolved(x: float) -> RmtsymError:
    return RmtsymError(
        f"whether the law has an atom at {x:.6g} cannot be told, since an edge or other branches of its "
        "equation are too close; use less extreme parameters"
    )
