"""Inputs on which `sympy.lambdify` gives a wrong number, NaN or the wrong shape."""

import math

import numpy as np
import pytest
import sympy as sp
from mpmath import mp

import rmtsym as rs

RELU_KERNEL = "(sqrt(1 - x^2) + x*acos(-x))/(2*pi)"


def relu_kernel(x):
    return (mp.sqrt(1 - x * x) + x * mp.acos(-x)) / (2 * mp.pi)


def scaled_tail(x):
    return mp.exp(x / 2) * mp.erfc(mp.sqrt(x / 2))


@pytest.mark.parametrize(
    ("text", "right", "points"),
    [
        ("exp(x/2)*erfc(sqrt(x/2))", scaled_tail, [1420, 2000]),
        ("exp(x/2)*(1 - erf(sqrt(x/2)))", scaled_tail, [70, 80, 2000]),
        (
            "2/pi*(asin(2x/(2x+1)) - 2x/(2x+1))",
            lambda x: 2 / mp.pi * (mp.asin(2 * x / (2 * x + 1)) - 2 * x / (2 * x + 1)),
            [1e-6, 1e-8],
        ),
        (RELU_KERNEL, relu_kernel, [-1 + 1e-12, 1 - 2**-53, 1]),
        (
            "(1/2 - x - sqrt((1/2 - x)^2 - 2x))/x",
            lambda x: (0.5 - x - mp.sqrt((0.5 - x) ** 2 - 2 * x)) / x,
            [-1e-17, -1],
        ),
        ("(2 - x - sqrt((2 - x)^2 + 4x))/(-2x)", lambda x: 2 / (2 - x + mp.sqrt(4 + x * x)), [1e-17]),
        ("Heaviside(-x)*(exp(x) - 1)", lambda x: mp.expm1(min(x, 0)), [800, -1e-20]),
        ("x if x > 0 else exp(-1/x^2)", lambda x: x if x > 0 else mp.exp(-1 / x**2), [800, -1]),
        ("1/x if x > 0 else 0", lambda x: 1 / x if x > 0 else 0, [0.0, 2]),
        ("log(1 + exp(x))", lambda x: mp.log1p(mp.exp(x)), [800, -50]),
        ("exp(-x)/(1 + exp(-x))^2", lambda x: mp.exp(-x) / (1 + mp.exp(-x)) ** 2, [-800, -400]),
        ("x*(1 + erf(x/sqrt(2)))/2", lambda x: x * mp.ncdf(x), [-9]),
        ("erfc(x)", mp.erfc, [3]),
        ("x^20", lambda x: x**20, [10, 11]),
        ("x*log(25!)", lambda x: x * mp.loggamma(26), [1]),
        ("cbrt(x)", lambda x: -2, [-8]),
        ("x - 0.12345678901234567891", lambda x: x - mp.mpf("0.12345678901234567891"), [0.123456789012345]),
    ],
)
def test_scalars_and_arrays_keep_twelve_digits(text, right, points):
    f = rs.formula(text)
    with mp.workdps(80):
        expected = [float(right(mp.mpf(x))) for x in points]
    np.testing.assert_allclose(f(x=np.array(points)), expected, rtol=1e-12)
    np.testing.assert_allclose([f(x=x) for x in points], expected, rtol=1e-12)


def test_evalf_survives_total_cancellation():
    found = rs.formula("exp(tau/2)*(1 - erf(sqrt(tau/2)))").evalf(50, tau=2000)
    with mp.workdps(70):
        assert abs(found / scaled_tail(mp.mpf(2000)) - 1) < 1e-49


@pytest.mark.parametrize(
    ("text", "x"),
    [
        (RELU_KERNEL, 1 + 2**-52),
        ("(1/2 - x + sqrt((1/2 - x)^2 - 2x))/x", 1),
        ("sqrt(x)", -4 + 0j),
        ("sqrt(x)", complex(-4, -0.0)),
        ("x^(1/3)", -8),
        ("x if x > 0 else 0", math.nan),
    ],
)
def test_a_value_outside_the_real_domain_is_refused(text, x):
    for given in (x, np.array([x])):
        with pytest.raises(rs.RmtsymError):
            rs.formula(text)(x=given)


@pytest.mark.parametrize(("name", "constant"), [("e", sp.E), ("pi", sp.pi)])
def test_a_symbol_does_not_hide_a_constant(name, constant):
    assert rs.formula(sp.Symbol(name) + constant)(1) == pytest.approx(1 + float(constant), rel=1e-12)


def test_a_condition_may_mix_an_array_and_a_scalar():
    assert rs.formula("1 if x > 0 and a > 0 else 2")(x=[-1, 1], a=1).tolist() == [2, 1]


def test_a_scalar_gives_a_scalar():
    assert isinstance(rs.formula("x if x > 0 else 0")(x=1), float)


def test_a_constant_takes_the_shape_of_its_input():
    assert rs.activation("relu").d1(tau=np.ones((2, 3))).tolist() == [[0.25] * 3] * 2


def test_a_forgotten_symbol_and_a_delta_are_refused():
    with pytest.raises(rs.RmtsymError, match="no value was given for a"):
        rs.formula("a*x")(x=[1, 2])
    with pytest.raises(rs.RmtsymError):
        rs.formula(sp.DiracDelta(sp.Symbol("x")))
