"""Stand-alone code at the places where a formula as printed has no value, or a kink is hard to find."""

import math
from functools import cache

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.special import expit

import rmtsym as rs

pytestmark = pytest.mark.filterwarnings("ignore:this loses accuracy unless")


def compiled(f):
    exec(f.code(), namespace := {})
    return list(namespace.values())[-1]


def mean(f, kinks=()):
    found, _ = quad(lambda x: f(x) * math.exp(-x * x / 2), -12, 12, points=[0, *kinks], epsabs=1e-14)
    return found / math.sqrt(2 * math.pi)


@pytest.mark.parametrize(
    ("name", "s", "kinks"),
    [
        ("elu", lambda t: t if t > 0 else math.expm1(t), [0]),
        ("hardtanh", lambda t: np.clip(t, -1, 1), [-1, 1]),
    ],
)
def test_a_kernel_has_its_values_for_parallel_inputs(name, s, kinks):
    r1, r2 = np.array([1, 0.9, 1.5, 1.1]), np.array([1, 0.9, 0.7, -1.1])
    q12 = r1 * r2 * [1, 1 + 2e-16, 1, 1]
    expected = [
        mean(lambda x, a=a, b=b: s(a * x) * s(b * x), [k / r for k in kinks for r in (a, b)])
        for a, b in zip(r1, r2, strict=True)
    ]
    assert compiled(rs.activation(name).kernel)(r1**2, r2**2, q12) == pytest.approx(expected, rel=1e-10)


def test_a_network_has_its_diagonal():
    def layer(q):
        return 2 * mean(lambda x: min(q * x * x, 1), [q**-0.5, -(q**-0.5)]) + 0.1

    net = rs.network("hardtanh", 2, 2, 0.1)
    for f in (net.nngp, net.unrolled.nngp):
        assert compiled(f)(1.0, 1.0, 1.0) == pytest.approx(layer(layer(2.1)), rel=1e-10)


def test_a_function_need_have_no_value_at_a_break():
    expected = (math.log(0.7 / 2) - np.euler_gamma) / 2
    assert compiled(rs.activation("log(abs(t))").mean)(0.7) == pytest.approx(expected, rel=1e-10)


def test_kinks_that_no_formula_gives_are_listed():
    expected = mean(lambda x: max(x, expit(x)), [brentq(lambda x: x - expit(x), 0, 1)])
    assert compiled(rs.activation("max(t, sigmoid(t))").mean)(1.0) == pytest.approx(expected, rel=1e-10)


def test_kinks_at_the_roots_of_a_polynomial_follow_its_parameters():
    expected = mean(lambda x: abs(x * x - 0.36) * math.tanh(x) ** 2, [-0.6, 0.6])
    f = compiled(rs.activation("abs(t^2 - a) tanh(t)^2").mean)
    assert f(tau=1.0, a=0.36) == pytest.approx(expected, rel=1e-10)


def test_endless_kinks_are_refused():
    with pytest.raises(rs.RmtsymError, match="many zeros of sin"):
        rs.activation("abs(sin(t))").mean.code()


def test_a_case_that_divides_by_zero_leaves_the_others_their_values():
    f, expected = (
        rs.activation("relu(a t + b)").gain,
        mean(lambda x: max(0.6 * x + 0.3, 0) ** 2, [-0.5]) ** -0.5,
    )
    point = {"tau": 1.0, "a": 0.6, "b": 0.3}
    assert [f(**point), f.evalf(**point), compiled(f)(**point)] == pytest.approx([expected] * 3, rel=1e-10)
    with pytest.raises(rs.RmtsymError, match="the result needs"):
        f(tau=1, a=0, b=-1)


def test_a_parameter_in_an_exponential_inside_a_mean():
    expected = mean(lambda x: math.exp(x / 0.5) / 0.5 * (x < 0)) ** 2 / 4
    assert compiled(rs.activation("celu(t, a)").d2)(tau=1.0, a=0.5) == pytest.approx(expected, rel=1e-8)


def elu(t):
    return t if t > 0 else math.expm1(t)


@pytest.mark.parametrize(("q1", "q2", "q12"), [(1, 100, 1), (10, 100, -10), (150, 90, -70)])
def test_a_kernel_whose_closed_form_cancels_is_taken_by_quadrature(q1, q2, q12):
    slope, sd = q12 / q1**0.5, (q2 - q12**2 / q1) ** 0.5
    expected = mean(lambda x: elu(q1**0.5 * x) * mean(lambda y: elu(slope * x + sd * y), [-slope * x / sd]))
    assert elu_kernel()(q1, q2, q12) == pytest.approx(expected, rel=1e-7)


@cache
def elu_kernel():
    return compiled(rs.activation("elu").kernel)


def test_a_kink_that_moves_with_a_parameter_is_found():
    code = compiled(rs.activation("clip(tanh(t), -a, a)").second_moment)
    kink = math.atanh(0.5)
    assert code(1, 0.5) == pytest.approx(
        mean(lambda x: min(math.tanh(x) ** 2, 0.25), [-kink, kink]), rel=1e-10
    )


def test_an_overflow_at_a_small_parameter_is_taken_by_quadrature():
    code = compiled(rs.activation("celu(t, a)").second_moment)
    assert code(1, 0.02) == pytest.approx(mean(lambda x: (0.02 * elu(x / 0.02)) ** 2), rel=1e-8)


@pytest.mark.parametrize("name", ["relu", "sign", "step", "tanh"])
def test_a_kernel_is_zero_at_a_zero_input(name):
    assert compiled(rs.activation(name).kernel)(0, 1, 0) == 0


def test_a_deep_tangent_kernel_keeps_its_digits_on_the_diagonal():
    q = np.array([1, 0.7, 3.3])
    # With He's scaling, each of the 11 layers of weights adds 2q.
    assert compiled(rs.network("relu", 10, 2, 0).ntk)(q, q, q) == pytest.approx(22 * q, rel=1e-12)


def test_a_fixed_point_is_found_far_from_where_the_code_was_made():
    q = 1
    for _ in range(100):
        q = 43 + 18 * 2 / math.pi * math.asin(2 * q / (1 + 2 * q))
    assert compiled(rs.network("erf").fixed_points.variance)(43, 18) == pytest.approx(q, rel=1e-10)


def test_a_layer_whose_closed_form_cancels_is_taken_by_quadrature():
    assert compiled(rs.network("elu", 1, 1, 0).nngp)(4, 110, 9) == pytest.approx(
        elu_kernel()(4, 110, 9), rel=1e-8
    )


def test_a_symbol_that_has_dropped_out_needs_no_value():
    code = compiled(rs.activation("leaky_relu(t, a)").d1)
    assert code(0.2) == code(a=0.2, tau=7) == pytest.approx(0.36)


def test_a_mean_without_a_name_has_code():
    assert compiled(rs.expect("tanh(t)^2"))() == pytest.approx(mean(lambda x: math.tanh(x) ** 2))


def test_a_fixed_point_that_repels_is_not_returned():
    with pytest.raises(ValueError, match="no solution"):
        compiled(rs.network("gelu").fixed_points.variance)(weight_variance=3, bias_variance=0.01)


def test_a_parameter_that_may_be_zero_may_not_be_negative():
    with pytest.raises(ValueError, match="lam >= 0"):
        compiled(rs.ridge(0.5, signal=1, noise=1).risk)(-0.01)
