"""Interpolating a sweep."""

import numpy as np
from mpmath import mp

from rmtsym.core.lowering.interpolate import sweep


def test_a_sweep_over_adjacent_floats_is_computed_directly():
    x = 1 + np.arange(100) * 2.0**-52
    np.testing.assert_allclose(sweep(mp.exp, x, 1e-12), np.exp(x), rtol=1e-15)
