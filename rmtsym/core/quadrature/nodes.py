"""The nodes of the tanh-sinh rule, and Hermite polynomials on them."""

import math
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np


def halvings(reach: float, first: int) -> Iterator[tuple[int, range]]:
    """Each level, with the new non-negative multiples of its step 2^-level that lie within reach."""
    yield first, range(int(reach * 2**first) + 1)
    for level in count(first + 1):
        yield level, range(1, int(reach * 2**level) + 1, 2)


def tanh_sinh(u: Any, library: Any) -> tuple[Any, Any]:
    """The distance from the nearer end of a unit panel, and the weight."""
    distance = 1 / (1 + library.exp(library.pi * library.sinh(u)))
    return distance, library.pi * library.cosh(u) * distance * (1 - distance)


def tanh_sinh_reach(digits: int) -> float:
    return math.asinh((digits + 9) * math.log(10) / math.pi)


def hermite(x: Any, top: int) -> Iterator[Any]:
    """The orthonormal Hermite polynomials up to a degree, on an array."""
    previous, current = 0, np.ones_like(x)
    for k in range(top + 1):
        yield current
        previous, current = current, (x * current - math.sqrt(k) * previous) / math.sqrt(k + 1)
