"""E[f(u) g(v)] in mpmath, by conditioning on the factor that u and v have in common."""

from collections.abc import Iterator, Sequence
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
    marginals = [GaussianMeans(f, 0, sd, kinks, cell=float(4 * s)) for f, sd, kinks in (first, second)]
    rules = [marginal.rule() for marginal in marginals]
    squares = [marginal(0, 2) for marginal in marginals]
    if not all(mp.isfinite(value + error) for value, error in squares):
        return mp.nan, mp.inf
    step = mp.pi * mp.sqrt(2 / (mp.ln(10) * mp.dps * (1 + 2 * (a / s) ** 2)))
    count = int(max(mp.sqrt(2 * mp.ln(10) * mp.dps), *(abs(x) for xi, _ in rules for x in xi)) / step) + 1
    total = mp.zero
    for side in (-1, 1):
        F = _given(*rules[0], side * a * step, s, count)
        G = _given(*rules[1], side * a * step * mp.sign(rho), s, count)
        total += mp.fsum(
            x * y * mp.npdf(j * step) / (1 if j else 2) for j, (x, y) in enumerate(zip(F, G, strict=True))
        )
    relative = sum(error / value for value, error in squares if value)
    return total * step, mp.sqrt(squares[0][0] * squares[1][0]) * relative * 10


def _given(xi: list[Any], terms: list[Any], shift: Any, s: Any, count: int) -> Iterator[Any]:
    """E[f | the input's mean is j * shift] for j = 0, 1, ..., with the Gaussian advanced in integers."""
    start = [term * mp.exp(x * x * (1 - 1 / s**2) / 2) / s for x, term in zip(xi, terms, strict=True)]
    bits = mp.prec + 20 - min((mp.mag(y) for y in start if y), default=0)
    values = np.array([y.to_fixed(bits) for y in start], dtype=object)
    ratios = np.array([mp.exp(x * shift / s**2).to_fixed(mp.prec + 40) for x in xi], dtype=object)
    for j in range(count):
        yield mp.ldexp(mp.mpf(values.sum()), -bits) * mp.exp(-((j * shift / s) ** 2) / 2)
        values = values * ratios >> (mp.prec + 40)
