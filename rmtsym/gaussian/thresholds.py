"""The search for the thresholds of a three-level kernel, in float64 (Liao 2019, equation (3.23))."""

import math
from itertools import pairwise

import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.special import erfc, erfcx

WIDEST = 24.0  # the largest |s| that is searched; beyond it erfc underflows


def _thresholds(gap: float, tilt: float) -> tuple[float, float]:
    """The only thresholds this far apart with a2/a1 = tilt: that ratio rises with their midpoint."""

    def residual(m: float) -> float:
        return float(m - tilt + gap / 2 * math.tanh(math.log(erfcx(gap / 2 - m) / erfcx(gap / 2 + m)) / 2))

    m = brentq(residual, min(tilt, 0) - 1e-9, max(tilt, 0) + 1e-9, xtol=1e-15)
    return m - gap / 2, m + gap / 2


def _log_share(gap: float, tilt: float) -> float:
    """log(a1^2/nu) at those thresholds."""
    lower, upper = _thresholds(gap, tilt)
    tails = np.array([-lower, upper])
    return float(2 * np.log(np.sum(1 / erfcx(tails))) - np.log(np.pi * np.sum(1 / erfc(tails))))


def search(tilt: float, share: float) -> tuple[list[tuple[float, float]], float]:
    """All thresholds with a2/a1 = tilt and a1^2/nu = share, and the largest share at that tilt."""
    gaps = 2 * (WIDEST - abs(tilt)) * np.linspace(0, 1, 160) ** 2
    heights, turns = [_log_share(gap, tilt) for gap in gaps], [0.0]
    for j in range(1, len(gaps) - 1):
        if (sign := np.sign(heights[j] - heights[j - 1])) != np.sign(heights[j + 1] - heights[j]):
            bounds = gaps[j - 1], gaps[j + 1]
            found = minimize_scalar(
                lambda x, k=sign: -k * _log_share(x, tilt), bounds=bounds, options={"xatol": 1e-10}
            )
            turns.append(found.x)

    def miss(gap: float) -> float:
        y = _log_share(gap, tilt) - math.log(share)
        return y if gap or abs(y) > 1e-10 else 0  # A two-level target must not be lost to rounding.

    ends = [*turns, gaps[-1]]
    roots = {brentq(miss, a, b, xtol=1e-15) for a, b in pairwise(ends) if miss(a) * miss(b) <= 0}
    largest = math.exp(max(_log_share(x, tilt) for x in turns))
    return [_thresholds(gap, tilt) for gap in sorted(roots)], largest
