"""The whole support of free sums and products with many atoms, gap by gap."""

from functools import partial
from itertools import pairwise

import numpy as np
from scipy.optimize import brentq

import rmtsym as rs

from .harness import Case, Wrong


def edges(t, q, shift):
    """The critical values of x(u) = u + shift + sum q/(u - t) (Silverstein and Choi 1995; Biane 1997)."""

    def root(f, lo, hi):
        return brentq(f, lo + 1e-12 * (hi - lo), hi - 1e-12 * (hi - lo), xtol=1e-300, rtol=1e-15)

    def slope(u):
        return 1 - q @ (u - t) ** -2.0

    found = [root(slope, t[0] - 2 * q.sum() ** 0.5, t[0] - q[0] ** 0.5 / 2)]
    for k, (lo, hi) in enumerate(pairwise(t)):
        lo, hi = lo + q[k] ** 0.5 / 2, hi - q[k + 1] ** 0.5 / 2
        # The slope is concave between two atoms.
        if lo < hi and q @ (lo - t) ** -3.0 > 0 > q @ (hi - t) ** -3.0:
            top = root(lambda u: q @ (u - t) ** -3.0, lo, hi)
            found += [root(slope, lo, top), root(slope, top, hi)] if slope(top) > 0 else []
    found.append(root(slope, t[-1] + q[-1] ** 0.5 / 2, t[-1] + 2 * q.sum() ** 0.5))
    return np.array([u + shift + q @ (1 / (u - t)) for u in found])


SHAPES = {
    "gamma": lambda rng, n: rng.gamma(2, 1, n),
    "power law": lambda rng, n: np.arange(1, n + 1) ** -rng.uniform(0.5, 2),
    "lattice with a hole": lambda rng, n: np.delete(np.linspace(1, 2, n + 1), rng.integers(1, n)),
    "clusters": lambda rng, n: rng.choice([1, 1.5, 4], n) + 0.1 * rng.random(n),
}


def check_support(is_sum, shape, count, noise, seed):
    t = np.sort(SHAPES[shape](np.random.default_rng(seed), count))
    if is_sum:
        law = rs.free_add(rs.semicircle(noise), rs.discrete(t))
        expected = edges(t, np.full(count, noise / count), 0)
    else:
        law = rs.free_multiply(rs.marchenko_pastur(noise), rs.discrete(t))
        expected = edges(t, noise * t * t / count, noise * t.mean())
    found = np.ravel(law.support())
    if len(found) != len(expected):
        raise Wrong(f"there are {len(found) // 2} intervals, and should be {len(expected) // 2}")
    if not np.allclose(found, expected, rtol=1e-10, atol=1e-12 * t[-1]):
        raise Wrong(f"an edge is off by {np.abs(found - expected).max()}")


def gaps(rng):
    given = rng.random() < 0.5, rng.choice(list(SHAPES)), rng.choice([5, 15, 40, 100])
    given += float(f"{10 ** rng.uniform(-2.5, -0.1):.3g}"), rng.randrange(10**6)
    yield Case(f"check_support{given}", "its support", partial(check_support, *given))
