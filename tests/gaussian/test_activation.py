"""The statistics of an activation, against formulas typed from the literature."""

import numpy as np
import pytest
import sympy as sp
from mpmath import mp
from sympy import asin, exp, pi, sqrt

import rmtsym as rs

tau = sp.Symbol("tau", positive=True)
a, b, c = sp.symbols("a b c", real=True)
one, v = sp.S.One, 2 * tau / (2 * tau + 1)

# Liao 2019, Table 3.4, with erf's arccos corrected to arcsin.
CLASSICAL = {
    "t": (0, 1, 0),
    "relu": ((one / 4 - 1 / (2 * pi)) * tau, one / 4, 1 / (8 * pi * tau)),
    "abs": ((1 - 2 / pi) * tau, 0, 1 / (2 * pi * tau)),
    "a*max(t,0) + b*max(-t,0)": (
        (pi - 2) * (a + b) ** 2 * tau / (4 * pi),
        (a - b) ** 2 / 4,
        (a + b) ** 2 / (8 * pi * tau),
    ),
    "step": (one / 4 - 1 / (2 * pi), 1 / (2 * pi * tau), 0),
    "sign": (1 - 2 / pi, 2 / (pi * tau), 0),
    "a*t^2 + b*t + c": (2 * tau**2 * a**2, b**2, a**2),
    "cos": (one / 2 + exp(-2 * tau) / 2 - exp(-tau), 0, exp(-tau) / 4),
    "sin": (one / 2 - exp(-2 * tau) / 2 - tau * exp(-tau), exp(-tau), 0),
    "erf": (2 / pi * (asin(v) - v), 4 / (pi * (2 * tau + 1)), 0),
    "exp(-t^2/2)": (1 / sqrt(2 * tau + 1) - 1 / (tau + 1), 0, 1 / (4 * (tau + 1) ** 3)),
}


@pytest.mark.parametrize("source", CLASSICAL)
def test_a_classical_row_equals_the_published_one_and_is_no_longer(source):
    row = rs.activation(source).table(["d0", "d1", "d2"])
    for f, published in zip(row.values(), CLASSICAL[source], strict=True):
        assert sp.cancel(sp.expand(f.expr - published)) == 0
        assert sp.count_ops(f.expr) <= sp.count_ops(published), f


def test_gelu_and_hardswish_come_out_as_an_author_writes_them():
    assert rs.activation("gelu").d2.expr == (tau + 2) ** 2 / (8 * pi * (1 + tau) ** 3)
    assert rs.activation("hardswish").d1.expr == one / 4


def test_the_kinks_of_hardswish_count_in_d2():
    assert rs.activation("hardswish").d2(tau=4) == pytest.approx(0.01255, abs=5e-6)


@pytest.mark.parametrize(
    ("orientation", "sources"),
    [
        ("mean-oriented", ["t", "step", "sign", "sin", "erf", "tanh", "sigmoid"]),
        ("covariance-oriented", ["abs", "cos", "exp(-t^2/2)", "log(1 + t^2)"]),
        ("balanced", ["relu", "a*t^2 + b*t + c", "gelu", "silu"]),
        ("blind", ["3", "t^3 - 3*tau*t"]),
    ],
)
def test_orientation_says_which_of_d1_and_d2_vanish(orientation, sources):
    assert {x: rs.activation(x).orientation for x in sources} == dict.fromkeys(sources, orientation)


def test_the_three_level_kernel_has_its_published_coefficients():
    act = rs.activation("-r*h*(t <= sqrt(2)*a) + h*(t > sqrt(2)*b)")
    with mp.workdps(40):
        lo, hi = mp.mpf("-0.3"), mp.mpf("0.8")
        r = (1 - mp.erf(hi)) / (1 + mp.erf(lo))
        right = {
            "a1": 2 * (mp.exp(-(hi**2)) + r * mp.exp(-(lo**2))) / mp.sqrt(2 * mp.pi),
            "a2": 2 * (hi * mp.exp(-(hi**2)) + r * lo * mp.exp(-(lo**2))) / mp.sqrt(2 * mp.pi),
            "nu": 2 * (1 - mp.erf(hi)) * (1 + r),
        }
        for name, value in right.items():
            f = getattr(act, name)
            assert f.form == "closed"
            assert abs(f.evalf(30, tau=1, h=2, a="-0.3", b="0.8", r=r) - value) < 1e-29


def test_tanh_keeps_its_integral_and_says_so():
    gain = rs.activation("tanh").gain
    assert gain.form == "integral"
    assert gain.expr.has(sp.Integral)
    assert "no closed form" in repr(gain).lower()
    assert gain(tau=1) == pytest.approx(1.592537419722831, rel=1e-10)


@pytest.mark.parametrize("k", [4, 20, 100])
def test_relu_has_the_known_hermite_coefficients(k):
    with mp.workdps(30):
        right = (-1) ** (k // 2 + 1) * mp.fac2(k - 3) / mp.sqrt(2 * mp.pi * mp.factorial(k))
    assert rs.activation("relu").hermite(k)(tau=1) == pytest.approx(float(right), rel=1e-12, abs=0)


@pytest.mark.parametrize("k", [-1, 1.5, True, 10**6])
def test_a_degree_must_be_a_whole_number_in_range(k):
    with pytest.raises(rs.RmtsymError, match="whole number"):
        rs.activation("relu").hermite(k)


@pytest.mark.parametrize(
    "source", ["exp(-t^2/2)*cos(2t)", "t*cos(t)", "relu(t)*sin(t)", "step(t - 1)*cos(2t + 1)"]
)
def test_real_answers_are_closed_and_hold_no_i(source):
    f = rs.activation(source).d0
    assert f.form == "closed"
    assert not f.expr.has(sp.I)


def test_an_activation_acts_on_arrays():
    assert rs.activation("min(max(t,0),6)")(np.array([-1, 2.5, 7])).tolist() == [0, 2.5, 6]
    assert rs.activation("leaky_relu(t, a)").subs(a="1/4")([-4, 4]).tolist() == [-1, 4]


def test_a_mean_that_can_diverge_states_its_condition():
    mean = rs.activation("exp(t^2)").mean
    assert mean(tau=0.375) == pytest.approx(2, rel=1e-12)
    with pytest.raises(rs.RmtsymError, match="τ < 1/2"):
        mean(tau=0.5)


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("1/t", "diverges"),
        ("tan(t)", "diverges"),
        ("sinh(t^3)", "diverges"),
        ("log(t)", "not a real"),
        ("sqrt(t)", "not a real"),
    ],
)
def test_a_function_with_no_mean_is_refused(source, reason):
    with pytest.raises(rs.RmtsymError, match=reason):
        rs.activation(source).mean(tau=1)
