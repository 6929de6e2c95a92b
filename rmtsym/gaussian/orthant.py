"""Gaussian orthant probabilities, in the simplest function that expresses each."""

import math
from fractions import Fraction
from itertools import combinations

import sympy as sp

from rmtsym.core.algebra import HALF, ONE, PI, I, Sum, apply, exp, real_and_imaginary, total
from rmtsym.core.algebra.convert import ROOT_TWO, known_sign
from rmtsym.core.algebra.pieces import NoRule
from rmtsym.core.algebra.sums import order
from rmtsym.core.special import Dawson, OwenT, Phi, Phi2, VoigtK, VoigtL
from rmtsym.gaussian.terms import Gate, Law


def orthant(law: Law, gates: tuple[Gate, ...]) -> tuple[Sum, str | None]:
    """The mean of a product of gates, and the source of the formula used if it needs one."""
    _, m, C = law
    scales = [(k * k * C[i][i] + noise).power(-HALF) for i, k, _, noise in gates]
    h = [((k * m[i] + l) * scale).normal() for (i, k, l, _), scale in zip(gates, scales, strict=True)]
    rho = {
        (a, b): (f.slope * g.slope * c * scales[a] * scales[b]).normal()
        for (a, f), (b, g) in combinations(enumerate(gates), 2)
        if (c := C[f.axis][g.axis])
    }
    linked = sorted({a for pair in rho for a in pair})
    alone = math.prod((normal_cdf(x) for a, x in enumerate(h) if a not in linked), start=ONE)
    if not linked:
        return alone, None
    if len(linked) <= 3 and not any(h[a] for a in linked):
        # 1/4 + arcsin(rho)/(2 pi) in two dimensions, and 1/8 + sum arcsin(rho)/(4 pi) in three.
        arcs = total(apply(sp.asin, r) for r in rho.values())
        return alone * (1 + 2 * arcs * PI**-1) * Fraction(1, 2 ** len(linked)), "Sheppard 1899"
    if len(linked) > 2 or any(-1 in h[a].atoms for a in linked):
        raise NoRule
    a, b = linked
    return alone * bivariate_cdf(h[a], h[b], rho[a, b], by_owen=len(m) == 1), "Owen 1956"


def normal_cdf(z: Sum) -> Sum:
    """Phi at a complex point, in real functions: Phi(z) = exp(-z^2/2) w(-iz/sqrt(2))/2."""
    if -1 not in z.atoms:
        return apply(Phi, z)
    x, y = (part * ROOT_TWO * HALF for part in real_and_imaginary(z))
    if not x:
        return HALF + I * exp((y * y).normal()) * apply(Dawson, y) * PI.power(-HALF)
    if _is_upper(x):
        return 1 - normal_cdf(-z)
    return exp((z * z * -HALF).normal()) * (apply(VoigtK, y, -x) + I * apply(VoigtL, y, -x)) * HALF


def _is_upper(x: Sum) -> bool:
    return bool(x) and (known_sign(x) or x.leading_sign()) > 0


def bivariate_cdf(h: Sum, k: Sum, rho: Sum, by_owen: bool) -> Sum:
    """P(x < h, y < k), reflected into the lower tails.

    Owen's T is used only where `by_owen` promises |rho| < 1, since its second argument has a pole there.
    """
    if _is_upper(h):
        return apply(Phi, k) - bivariate_cdf(-h, k, -rho, by_owen)
    if _is_upper(k):
        return apply(Phi, h) - bivariate_cdf(h, -k, -rho, by_owen)
    if by_owen and not (h and k):
        return apply(Phi, h + k) * HALF + apply(OwenT, h + k, rho * (1 - rho * rho).power(-HALF))
    if by_owen and h == k:
        return apply(Phi, h) - 2 * apply(OwenT, h, (1 - rho).power(HALF) * (1 + rho).power(-HALF))
    if not (h and k) and _is_upper(-rho):
        return apply(Phi, h + k) - bivariate_cdf(h, k, -rho, by_owen)
    return apply(Phi2, *sorted((h, k), key=order), rho)
