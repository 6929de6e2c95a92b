"""E[f(u) g(v)] in mpmath, by conditioning on the factor that u and v have in common."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mpmath import mp

from rmtsym.reference.quadrature import Function, GaussianMeans

_MAX_CORRELATION = 0.9  # The cost grows as 1/(1 - |rho|).

Side = tuple[Function, Any, Sequence[Any]]  # a function, the standard deviation of its input, its kinks


def pair_mean(first: Side, second: Side, rho: Any) -> tuple[Any, Any]:
    """The mean and an estimate of its error.

    With a^2 = |rho| and s^2 = 1 - a^2, write the inputs as a z + s x and +-a z + s y. Given z they are
    independent, and their means are entire functions of z, on which the trapezoid rule is exact.
    """
    if abs(rho) > _MAX_CORRELATION or not (first[1] and second[1]):
        return mp.nan, mp.inf
    a, s = mp.sqrt(abs(rho)), mp.sqrt(1 - abs(rho))
    reach = mp.sqrt(2 * mp.ln(10) * mp.dps) + 1
    cell = float(reach / mp.ceil(reach / (9 * s)))
    marginals = [GaussianMeans(f, 0, sd, kinks, cell) for f, sd, kinks in (first, second)]
    rules = [marginal.rule() for marginal in marginals]
    squares = [marginal(0, 2) for marginal in marginals]
    if not all(mp.isfinite(value + error) for value, error in squares):
        return mp.nan, mp.inf
    step = mp.pi * mp.sqrt(2 / (mp.ln(10) * mp.dps * (1 + 2 * (a / s) ** 2)))
    count = int(max(reach, *(abs(x) for xi, _ in rules for x in xi)) / step) + 1
    F, G = (_given(*rule, a * step, s, count) for rule in rules)
    spread = step**2 * (mp.one / 2 + (a / s) ** 2)  # of the density of z, and of what `_given` leaves out
    weights = [mp.exp(-spread * j * j) for j in range(count)]
    products = (x * y for x, y in zip(F, G if rho > 0 else reversed(G), strict=True))
    total = mp.fdot([*weights[:0:-1], *weights], products) * step / (s * s * (2 * mp.pi) ** 1.5)
    relative = sum(error / value for value, error in squares if value)
    return total, mp.sqrt(squares[0][0] * squares[1][0]) * relative * 10


def _given(xi: list[Any], terms: list[Any], shift: Any, s: Any, count: int) -> list[Any]:
    """The integrals of f exp(-(x^2 - 2 x j shift)/(2 s^2)) for |j| < count, advanced in integers."""
    curvature, slope = -1 / (2 * s * s), shift / (s * s)
    guard = mp.prec + 20 + int(2 * slope * max(map(abs, xi)))
    start = [term * mp.exp(curvature * x * x) for x, term in zip(xi, terms, strict=True) if term]
    up = [mp.exp(slope * x).to_fixed(guard) for x, term in zip(xi, terms, strict=True) if term]
    bits = mp.prec + 20 - min(map(mp.mag, start), default=0)
    first, ratios = np.array([y.to_fixed(bits) for y in start], dtype=object), np.array(up, dtype=object)
    sums = {0: first.sum()}
    for side, ratio in ((1, ratios), (-1, (1 << 2 * guard) // ratios)):
        values = first
        for j in range(1, count):
            values = values * ratio >> guard
            sums[side * j] = values.sum()
    return [mp.ldexp(mp.mpf(sums[j]), -bits) for j in sorted(sums)]
