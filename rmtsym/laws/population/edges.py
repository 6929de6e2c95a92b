"""The edges of the support: the values of x(u) at the real zeros of x' (Silverstein and Choi 1995)."""

import numpy as np

from rmtsym.core.errors import RmtsymError
from rmtsym.laws.population.bracket import unconverged
from rmtsym.laws.population.inverse import InverseMap
from rmtsym.laws.population.spectrum import EPS, Array


def edges(x_of: InverseMap) -> tuple[Array, Array]:
    """The preimages u and the edges x, ascending: lower, upper, lower, upper, ..."""
    t, reach, root = x_of.t, np.sqrt(x_of.q), np.cbrt(x_of.q)
    if (reach < 16 * EPS * t).any():
        raise RmtsymError(
            f"An eigenvalue has c * weight = {(reach / t).min() ** 2:.3g}, too little for float64 to resolve "
            "its interval. Leave it out."
        )
    # Two neighbours alone keep x' negative between them unless this holds.
    gaps = ((root[:-1] + root[1:]) ** 3 < (t[1:] - t[:-1]) ** 2).nonzero()[0]
    below, above = t - reach, t + reach
    start, limit = np.empty((2, 2 * gaps.size + 2))
    start[0], limit[0] = below[0] if x_of.slack else 0.0, -np.inf
    start[-1], limit[-1] = above[-1], np.inf
    start[1:-1:2] = limit[2::2] = above[gaps]
    start[2::2] = limit[1:-1:2] = below[gaps + 1]
    u, x = _critical_points(x_of, start, limit)
    # At a cusp, a gap may be narrower than the rounding of its edges. A closed one has NaN.
    kept = np.ones(x.size, dtype=bool)
    kept[1:-1:2] = kept[2::2] = x[2::2] > x[1:-1:2] * (1 + 4 * EPS)
    u, x = u[kept], x[kept]
    if not (x[1:] > x[:-1]).all():
        raise unconverged("edges", x)
    return u, x


def _critical_points(x_of: InverseMap, a: Array, limit: Array) -> tuple[Array, Array]:
    """The first zero of x' from each a towards its limit, and x there, which is NaN if there is none.

    Between eigenvalues, (1 - x')^(-1/2) = (sum q/(a - t)^2)^(-1/2) is concave. So Newton's method climbs to
    the value 1 without overshooting; or it passes the summit, which proves that the gap is closed.
    """
    u, x = np.full((2, a.size), np.nan)
    index, direction = np.arange(a.size), np.sign(limit - a)
    for _ in range(300):
        value, G, P, Q = x_of(a, np.zeros(a.size))
        psi = 1 - G
        step = G * psi / (Q * (-1 - np.sqrt(psi)))
        following = a + step
        found = abs(step) <= np.minimum(abs(a), 1e-2 / np.sqrt(P)) * 1e-8 + EPS * abs(a)
        # Near a cusp the step never gets small, but rounding carries x' across 0.
        crossed = (G >= 0) & np.isfinite(limit)
        going = ~(found | crossed) & (direction * Q > 0) & (direction * (limit - following) > 0)
        if going.all():
            a = following
            continue
        u[index] = np.where(found, following, a)
        x[index] = np.where(found | crossed, value, np.nan)
        if not going.any():
            return u, x
        a, limit, index, direction = following[going], limit[going], index[going], direction[going]
    raise unconverged("edges", a)
