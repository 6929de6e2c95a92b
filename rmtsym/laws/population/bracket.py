"""Newton's method for many increasing functions at once, with bisection as the safeguard."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rmtsym.core.errors import RmtsymError
from rmtsym.laws.population.spectrum import EPS, Array

_PATIENCE = 16


def unconverged(what: str, near: Array) -> RmtsymError:
    return RmtsymError(
        f"The solver for the {what} did not converge (near {near[:3]}, in its own units), so there is no "
        "value to trust. Try less extreme parameters, and please report these."
    )


def increasing_root(
    f: Callable[[Array, Any], tuple[Array, Array]], x: Array, lo: Array, hi: Array, noise: Array
) -> Array:
    """Zeros in [lo, hi], from x. f(x, index) gives the values and slopes of the functions with those indices.

    A value within `noise` of 0 ends the search. No step follows it, since the slope may be nearly 0.
    """
    root, index = np.empty(x.size), np.arange(x.size)
    for count in range(_PATIENCE + 2 * 66):
        value, slope = f(x, index)
        if np.isnan(value).any():
            break
        lo, hi = np.where(value < 0, x, lo), np.where(value > 0, x, hi)
        step = value / slope
        newton = x - step
        inside = (lo < newton) & (newton < hi)
        root[index] = x
        going = (abs(value) > noise) & ~(abs(step) < EPS * abs(x)) & (np.nextafter(lo, hi) < hi)
        if not going.any():
            return root
        if count >= _PATIENCE and count % 2:
            x = _median_float(lo, hi)
        else:
            x = np.where(inside, newton, (lo + hi) / 2)
        if not going.all():
            x, lo, hi, noise, index = x[going], lo[going], hi[going], noise[going], index[going]
    raise unconverged("root", x)


def _median_float(lo: Array, hi: Array) -> Array:
    """Halve the number of floats in the bracket, so that 64 halvings reach a root of any size."""
    middle = (abs(lo).view(np.uint64) + abs(hi).view(np.uint64)) // 2
    return np.where((lo < 0) & (hi > 0), 0.0, np.copysign(middle.view(np.float64), lo + hi))
