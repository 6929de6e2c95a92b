"""Random matrices, sampled as their definitions read."""

import math

import numpy as np

from rmtsym.reference.simulation import Array

KINDS = ("gaussian", "rademacher", "student")

# Above 4 the fourth moment is finite, but only well above do large entries stop making outliers at small n.
_DEGREES = 10


def entries(rng: np.random.Generator, shape: int | tuple[int, ...], kind: str = "gaussian") -> Array:
    """Independent entries of mean 0 and variance 1. Their fourth moment is 3, 1 or 4, by kind."""
    if kind == "gaussian":
        return rng.standard_normal(shape)
    if kind == "rademacher":
        return 2.0 * rng.integers(2, size=shape) - 1
    if kind == "student":
        return rng.standard_t(_DEGREES, shape) * math.sqrt(1 - 2 / _DEGREES)
    raise ValueError(f"{kind!r} is not a kind of entry. Use one of {', '.join(KINDS)}.")


def wigner(rng: np.random.Generator, n: int, kind: str = "gaussian") -> Array:
    """Symmetric, with a spectrum that tends to the semicircle on [-2, 2].

    Entries have variance 1/n, and 2/n on the diagonal, so the Gaussian kind is the GOE.
    """
    Z = entries(rng, (n, n), kind)
    upper = np.triu(Z, 1)
    return (upper + upper.T + math.sqrt(2) * np.diag(np.diag(Z))) / math.sqrt(n)


def haar(rng: np.random.Generator, n: int) -> Array:
    """A uniform orthogonal matrix: the Q of a Gaussian matrix, signed so that R has a positive diagonal."""
    Q, R = np.linalg.qr(rng.standard_normal((n, n)))
    signed: Array = Q * np.sign(np.diag(R))
    return signed


def regular_graph(rng: np.random.Generator, n: int, d: int) -> Array:
    """The adjacency matrix of d random perfect matchings of n vertices. A few edges may be multiple."""
    if n % 2 or d < 0:
        raise ValueError(f"There are no {d} perfect matchings of {n} vertices. Use an even n, and d >= 0.")
    A = np.zeros((n, n))
    for _ in range(d):
        i, j = rng.permutation(n).reshape(2, -1)
        A[i, j] += 1
    return A + A.T
