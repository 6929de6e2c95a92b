"""Kernels of nearly parallel inputs, against arcsine laws that are typed by hand."""

import numpy as np
import pytest
from mpmath import mp

from rmtsym.core.parsing.sources import read_function
from rmtsym.core.quadrature import pairs
from rmtsym.core.quadrature.blurred import Blurred
from rmtsym.core.quadrature.profile import profile


def of(text):
    return profile(*read_function(text), ())


def erf_kernel(r1, r2, theta):
    """Normalised (Williams 1997)."""

    def k(a, b, rho):
        return mp.asin(2 * a * b * rho / mp.sqrt((1 + 2 * a * a) * (1 + 2 * b * b)))

    with mp.workdps(40):
        a, b = mp.mpf(r1), mp.mpf(r2)
        return float(k(a, b, mp.cos(theta)) / mp.sqrt(k(a, a, 1) * k(b, b, 1)))


@pytest.mark.parametrize("theta", [1e-11, 1e-7, 1e-3, 0.125])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_plane_of_scales_matches_the_arcsine_law(theta, sign):
    r1, r2 = np.array([0.3, 40, 1e5]), np.array([2.0, 1e5])
    found = Blurred(of("erf"), r1, of("erf"), r2, sign, 1e-13).at(theta)
    expected = [[sign * erf_kernel(a, b, theta) for b in r2] for a in r1]
    assert found == pytest.approx(np.array(expected), abs=3e-14)


@pytest.mark.parametrize("theta", [1e-9, 1e-4, 0.1])
def test_two_functions_and_opposite_inputs(theta):
    r = np.array([1.5])
    found = Blurred(of("relu"), r, of("step"), r, -1, 1e-13).at(theta)
    assert found[0, 0] == pytest.approx((1 - np.cos(theta)) / np.sqrt(2 * np.pi), abs=3e-14)


def test_many_long_and_nearly_parallel_inputs_need_no_nested_rule(monkeypatch):
    rng = np.random.default_rng(0)
    r1, r2 = 1e3 * np.exp(rng.uniform(0, 3, (2, 400)))
    theta = 10 ** rng.uniform(-6, -1, 400)
    theta[::2] = np.pi - theta[::2]
    monkeypatch.setattr(pairs.Pair, "_one_by_one", lambda *_: pytest.fail("one by one"))
    found = pairs.Pair(of("erf"), of("erf"), 1e-12)(r1, r2, theta)
    assert found == pytest.approx(list(map(erf_kernel, r1, r2, theta)), abs=1e-12)
