"""Float64 values and exported code for tau from 1e-8 to 1e8, against formulas worked by hand."""

import re
import subprocess
import sys
import warnings

import numpy as np
import pytest
from mpmath import mp

import rmtsym as rs


def elu_d0(tau):
    def tail(k):  # E[exp(k t); t < 0]
        return mp.exp(k * k * tau / 2) * mp.ncdf(-k * mp.sqrt(tau))

    mean = mp.sqrt(tau / (2 * mp.pi)) + tail(1) - 0.5
    return tau / 2 + tail(2) - 2 * tail(1) + 0.5 - mean**2 - tau * (0.5 + tail(1)) ** 2


def hardswish_d2(tau):
    z = 3 / mp.sqrt(tau)
    return (mp.erf(z / mp.sqrt(2)) / 3 - mp.npdf(z) / mp.sqrt(tau)) ** 2 / 4


def lorentzian_mean(tau):
    return mp.sqrt(mp.pi / (2 * tau)) * mp.exp(1 / (2 * tau)) * mp.erfc(1 / mp.sqrt(2 * tau))


RIGHT = {
    ("erf", "d0"): lambda x: 2 / mp.pi * (mp.asin(2 * x / (2 * x + 1)) - 2 * x / (2 * x + 1)),
    ("sin", "d0"): lambda x: -mp.expm1(-2 * x) / 2 - x * mp.exp(-x),
    ("cos", "d2"): lambda x: mp.exp(-x) / 4,
    ("gauss", "d0"): lambda x: 1 / mp.sqrt(2 * x + 1) - 1 / (x + 1),
    ("exp", "d0"): lambda x: mp.exp(x) * (mp.expm1(x) - x),
    ("gelu", "d2"): lambda x: (x + 2) ** 2 / (8 * mp.pi * (1 + x) ** 3),
    ("elu", "d0"): elu_d0,
    ("hardswish", "d2"): hardswish_d2,
    ("relu(t - 1)", "mean"): lambda x: mp.sqrt(x) * mp.npdf(1 / mp.sqrt(x)) - mp.ncdf(-1 / mp.sqrt(x)),
    ("1/(1 + t^2)", "mean"): lorentzian_mean,
    ("atan", "d1"): lambda x: lorentzian_mean(x) ** 2,
}


def expected(key, taus):
    with mp.workdps(80):
        return np.array([float(RIGHT[key](mp.mpf(x))) for x in taus])


def tolerance(f):
    return 1e-12 if f.form == "closed" else 1e-10


@pytest.mark.parametrize("size", [17, 20_001])
@pytest.mark.parametrize("key", RIGHT, ids="-".join)
def test_the_tolerance_holds_over_sixteen_decades(key, size):
    f = getattr(rs.activation(key[0]), key[1])
    taus = np.logspace(-8, 8, size)
    found, some = f(tau=taus), slice(None, None, 1 + size // 150)
    assert not np.isnan(found).any()
    np.testing.assert_allclose(found[some], expected(key, taus[some]), rtol=tolerance(f), atol=1e-308)


def test_a_sweep_may_be_unsorted_and_repeat_itself():
    taus = np.random.default_rng(0).choice(np.logspace(-8, -3, 200), size=(20, 15))
    found = rs.activation("erf").d0(tau=taus)
    np.testing.assert_allclose(found.ravel(), expected(("erf", "d0"), taus.ravel()), rtol=1e-12)


def exported(f):
    namespace = {}
    exec(f.code(), namespace)
    function = namespace[re.search(r"^def (\w+)", f.code(), re.MULTILINE)[1]]
    stated = re.search(r"(\S+) <= tau <= (\S+)\.", " ".join(function.__doc__.split()))
    return function, float(stated[1]), float(stated[2])


@pytest.mark.parametrize("key", list(RIGHT)[:-1], ids="-".join)
def test_exported_code_is_right_in_the_range_that_it_states(key):
    f = getattr(rs.activation(key[0]), key[1])
    function, lo, hi = exported(f)
    assert lo < 1 < hi
    taus = np.geomspace(lo, hi, 101 if f.form == "closed" else 12)
    np.testing.assert_allclose(function(taus), expected(key, taus), rtol=tolerance(f), atol=1e-307)


def test_exported_code_warns_outside_its_range_and_refuses_a_negative_variance():
    function, lo, _ = exported(rs.activation("erf").d0)
    with pytest.warns(UserWarning, match="loses accuracy"):
        function(lo / 10)
    with warnings.catch_warnings(action="ignore"), pytest.raises(ValueError, match="tau > 0"):
        function(-1)


def test_exported_code_needs_neither_rmtsym_nor_sympy():
    block = "import sys; sys.modules.update(rmtsym=None, sympy=None, mpmath=None)\n"
    script = block + rs.activation("elu").d0.code() + "print(float(d0(2.0)))"
    run = subprocess.run([sys.executable, "-X", "utf8", "-"], input=script.encode(), capture_output=True)
    assert run.returncode == 0, run.stderr
    assert float(run.stdout) == pytest.approx(expected(("elu", "d0"), [2])[0], rel=1e-12)
