"""A population spectrum, checked and put in order."""

import math
import sys
from dataclasses import dataclass
from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rmtsym.core.errors import RmtsymError

Array = NDArray[np.float64]

EPS = sys.float_info.epsilon
# Fourth powers of distances must stay within float64.
_WIDEST = 1e60


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Distinct eigenvalues t > 0, ascending and in units of `unit`, with weights w; `null` is the rest.

    For accuracy, the eigenvalues from index `pivot` on are treated apart: see `InverseMap`.
    With W the weight of all t, `slack` is 1 - cW, and `pivot_slack` counts those from the pivot on.
    """

    t: Array
    w: Array
    null: float
    c: float
    unit: float
    slack: float
    pivot: int
    pivot_slack: float


def spectrum(values: Any, weights: Any, c: Any) -> Spectrum:
    """Merge repeats, set zeros aside, and divide the weights by their sum."""
    values = _non_negative(values, "population eigenvalue")
    shares = np.ones(values.size) if weights is None else _non_negative(weights, "weight")
    if shares.size != values.size or not shares.any():
        raise RmtsymError(
            f"Got {shares.size} weights with sum {shares.sum()} for {values.size} eigenvalues. "
            "Give one weight for each, not all 0, or None for equal weights."
        )
    ratio = _ratio(c)
    exact_weights = weights is not None and all(isinstance(w, Rational) for w in weights)
    exact = isinstance(c, Rational) and (weights is None or exact_weights)
    terms = np.array([*map(_fraction, weights)], dtype=object) if exact_weights else shares

    def split(least: float) -> tuple[float, float]:
        """The weight of the eigenvalues below `least`, and 1 - c times the weight of the others."""
        add: Any = sum if exact_weights else math.fsum
        below, above = Fraction(add(terms[values < least])), Fraction(add(terms[values >= least]))
        slack = float(1 - ratio * above / (below + above))
        # A float such as 10/3 stands for the ratio that was meant.
        return float(below / (below + above)), slack if exact or abs(slack) > 2 * EPS else 0.0

    kept = (values > 0) & (shares > 0)
    t = np.unique(values[kept])
    if not t.size:
        return Spectrum(t, t, 1.0, float(ratio), 1.0, 1.0, 0, 1.0)
    unit = _unit(float(t[0]), float(t[-1]))
    w = np.bincount(t.searchsorted(values[kept]), shares[kept]) / shares.sum()
    null, slack = split(t[0])
    slacks = abs(1 - float(ratio) * w[::-1].cumsum()[::-1])
    pivot = int(slacks.argmin()) if slack < 0 else 0
    if slacks[pivot] > 0.5:
        return Spectrum(t / unit, w, null, float(ratio), unit, slack, t.size, 1.0)
    return Spectrum(t / unit, w, null, float(ratio), unit, slack, pivot, split(t[pivot])[1])


def _non_negative(given: Any, name: str) -> Array:
    try:
        array = np.asarray(given)
        numbers = array.astype(float) if array.dtype.kind in "biufO" else None
    except (TypeError, ValueError, OverflowError):
        numbers = None
    if numbers is None or numbers.ndim != 1 or not numbers.size:
        raise RmtsymError(f"The {name}s {given!r:.80} are not a list of real numbers. Give a flat, full one.")
    good = (numbers >= 0) & (numbers < np.inf)
    if not good.all():
        raise RmtsymError(
            f"The {name} {numbers[~good][0]} is not a finite number >= 0. "
            "If it is 0 up to rounding, clip it with np.maximum(..., 0)."
        )
    return numbers


def _fraction(number: Any) -> Fraction:
    """With Python's integers inside: NumPy's would overflow."""
    return Fraction(int(number.numerator), int(number.denominator))


def _ratio(c: Any) -> Fraction:
    try:
        ratio = _fraction(c) if isinstance(c, Rational) else Fraction(float(c))
    except (TypeError, ValueError, OverflowError):
        ratio = Fraction(0)
    if ratio <= 0:
        raise RmtsymError(f"c = {c} is not a finite number > 0. Give the ratio p/n of dimension to samples.")
    if not 1e-15 <= ratio <= 1e15:
        raise RmtsymError(
            f"c = {c} is outside [1e-15, 1e15], where float64 resolves the spectrum. Use the limit in c."
        )
    return ratio


def _unit(least: float, largest: float) -> float:
    """A power of two near the largest eigenvalue, so that scaling by it is exact."""
    if largest > _WIDEST * least or not 1e-200 < largest < 1e200:
        raise RmtsymError(
            f"The non-zero eigenvalues run from {least} to {largest}. Their ratio must be below {_WIDEST}, "
            "and the largest within [1e-200, 1e200]. Set the negligible ones to 0, or change units."
        )
    return math.ldexp(0.5, math.frexp(largest)[1])
