"""Singular covariances, networks with a degenerate fixed point, and formulas that must stay short."""

import math
from dataclasses import replace

import numpy as np
import pytest
import sympy as sp
from mpmath import mp

import rmtsym as rs
from rmtsym.core.parsing.sources import read_function
from rmtsym.core.quadrature.nested import outer_only
from rmtsym.gaussian.kernels.entries import kernel_of


def normal_mean(f, cuts):
    return float(mp.quad(lambda x: f(x) * mp.npdf(x), [-mp.inf, *sorted(cuts), mp.inf]))


def test_a_variance_of_zero_gives_a_closed_form():
    assert repr(rs.activation("relu").kernel.subs(q1=0, q12=0)) == "K = 0"
    f = rs.activation("relu6(t) + 1").kernel.subs(q1=0, q12=0)
    assert f.form == "closed" and f(q2=0) == pytest.approx(1)
    assert f(q2=9) == pytest.approx(1 + normal_mean(lambda x: min(max(3 * x, 0), 6), [0, 2]), rel=1e-12)


@pytest.mark.parametrize(("name", "lo", "hi"), [("relu6", 0, 6), ("hardtanh", -1, 1)])
@pytest.mark.parametrize(("r1", "r2"), [(3, 3), (3, -3), (2, 5), (5, -2)])
def test_a_correlation_of_one_gives_the_mean_over_one_variable(name, lo, hi, r1, r2):
    f = rs.activation(name).kernel.subs(q1=r1**2, q2=r2**2, q12=r1 * r2)
    cuts = {mp.mpf(cut) / r for cut in (lo, hi) for r in (r1, r2)}
    expected = normal_mean(lambda x: min(max(r1 * x, lo), hi) * min(max(r2 * x, lo), hi), cuts)
    assert f.form == "closed" and "Φ₂" not in repr(f)
    assert float(f) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(("q1", "q2"), [(4, 9), (9, 4), (4, 4), (0, 4)])
def test_a_correlation_of_one_between_symbolic_variances(q1, q2):
    kernel = rs.activation("relu6").kernel
    expected = kernel(q1=q1, q2=q2, q12=math.sqrt(q1 * q2))
    assert kernel.subs(q12="sqrt(q1*q2)")(q1=q1, q2=q2) == pytest.approx(expected, rel=1e-10)


def test_a_jump_keeps_the_condition_that_the_variance_is_positive():
    f = rs.activation("1_{t >= 0}").kernel.subs(q1=0, q12=0)
    assert f(q2=1) == 0.5
    with pytest.raises(rs.RmtsymError, match="q₂ > 0"):
        f(q2=0)


def test_only_a_growing_gaussian_needs_a_condition():
    for act in (rs.activation("erf").derivative, rs.activation("exp(-t^2/2)")):
        assert len(act.kernel.conditions) == 1
    with pytest.raises(rs.RmtsymError, match="diverges"):
        rs.activation("exp(t^2/2)").kernel(q1=0.9, q2=0.9, q12=0.5)


def test_a_recursion_is_an_integral_only_if_it_holds_one():
    assert [rs.network(s, 3, 2, 0).ntk.form for s in ("relu", "tanh")] == ["closed", "integral"]


def test_a_network_that_keeps_every_variance_says_so():
    assert "Every variance q is a fixed point" in repr(rs.network("relu", 1, 2, 0).fixed_points.variance)


def test_a_variance_that_dies_out_is_named_as_the_cause():
    with pytest.raises(rs.RmtsymError, match="variance goes to 0"):
        rs.network("tanh", 1, "1/2", 0).fixed_points.correlation()


def test_an_activation_that_jumps_keeps_its_nngp_parts():
    net = rs.network("sign", 2, 1, 0)
    assert {name: float(f) for name, f in net.fixed_points.items()} == {"variance": 1, "correlation": 0}
    twice = 2 / math.pi * math.asin(2 / math.pi * math.asin(0.5))
    assert net.unrolled.nngp(q1=1, q2=1, q12=0.5) == pytest.approx(twice, rel=1e-12)
    assert "infinite" in repr(net.unrolled) and "infinite" in repr(net.fixed_points)


def test_initialisations_print_as_an_author_would():
    assert repr(rs.self_normalising("elu(t, alpha)").scale).count("√π") == 1
    assert repr(rs.edge_of_chaos("leaky_relu(t, a)", bias_variance=0).weight_variance) == "w = 2/(a² + 1)"
    # Roberts, Yaida and Hanin 2022
    assert sp.expand(rs.critical_initialisation("gelu").variance.expr - (3 + sp.sqrt(17)) / 2) == 0


def test_steps_hold_nothing_idle():
    kernel = repr(rs.activation("relu").kernel.steps)
    assert "(0, 0)" not in kernel and "E_{v ~ N(0, q₂ − q₁₂²/q₁)}" in kernel
    assert "2!" not in repr(rs.activation("relu").a2.steps)
    assert "Stein" not in repr(rs.activation("t").mean.steps)
    assert "Expand" not in repr(rs.activation("t^2").kernel.steps) + repr(rs.activation("t").a1.steps)
    assert "not positive" not in repr(rs.expect("|x|", variance="v"))


def test_two_fixed_points_that_lie_close_together_are_not_stepped_over():
    # q = 0.3 q^2 + 0.83 at q = 1.56 and at 1.77.
    found = rs.network("t^2", 1, "0.1", "0.83").fixed_points.variance()
    assert found == pytest.approx((1 - math.sqrt(1 - 1.2 * 0.83)) / 0.6, rel=1e-10)


@pytest.mark.parametrize(
    ("solve", "cause"),
    [
        (lambda: rs.network("t + 1", 1, 2, 0).fixed_points, "grows without bound"),
        (lambda: rs.network("t + 1").fixed_points.variance(weight_variance=2, bias_variance=0), "grows"),
        (lambda: rs.network("erf", 1, 0, 0).fixed_points, "every layer gives 0"),
        (lambda: rs.network("exp(t^2)", 1, 1, 0).maps.correlation_map(q=1, rho=0.9), "diverges"),
        (lambda: rs.critical_initialisation("t^2"), "no positive q"),
        (lambda: rs.critical_initialisation("t^2 + a").variance(a=1), "no positive q"),
        (lambda: rs.critical_initialisation("cos(t) - 3"), "bias variance of -13"),
        (lambda: rs.self_normalising("a*relu(t)"), "scale is infinite"),
        (lambda: rs.self_normalising("a*t + 1"), "does not determine"),
    ],
)
def test_a_solution_that_no_network_has_is_refused(solve, cause):
    with pytest.raises(rs.RmtsymError, match=cause):
        solve()


def test_a_steep_activation_has_a_small_critical_variance():
    found = rs.critical_initialisation("silu(100t)").variance()
    assert found == pytest.approx(14.32017362e-4, rel=1e-8)  # Roberts, Yaida and Hanin 2022, for SiLU


@pytest.mark.parametrize("name", ["relu", "erf"])
def test_a_deep_network_that_merges_its_inputs_keeps_the_digits_of_its_tangent_kernel(name):
    X = np.random.default_rng(0).normal(size=(30, 4))
    net, (x, y) = rs.network(name, 60, 1, 1), X[:2]
    right = float(net.ntk.evalf(15, q1=x @ x / 4, q2=y @ y / 4, q12=x @ y / 4))
    assert net.ntk_matrix(X)[0, 1] == pytest.approx(right, rel=1e-11)


def test_a_variance_of_zero_may_sit_exactly_on_a_jump():
    assert rs.activation("hardshrink(t - 1, 1)*atan(t + 1)").kernel(q1=0, q2=0, q12=0) == 0


def test_opposite_poles_do_not_cancel_at_a_correlation_of_minus_one():
    kernel, point = (
        rs.activation("relu6(t - 1)").kernel_with("hardswish(-2t)"),
        {"q1": 100, "q2": 0.25, "q12": -5},
    )
    right = normal_mean(lambda x: min(max(10 * x - 1, 0), 6) * x * min(max(x + 3, 0), 6) / 6, [0.1, 0.7, 3])
    for found in (kernel(**point), kernel.evalf(**point), kernel.subs(**point)):
        assert float(found) == pytest.approx(right, rel=1e-10)


@pytest.mark.parametrize("source", ["exp(-abs(2t))*hardswish(-2t - 1)", "relu(-t)*silu(2t + 0.5)"])
def test_a_kink_or_a_flat_piece_is_not_taken_for_cancellation(source):
    assert rs.activation(source).numeric_kernel({}).profile._cancels_below == 0


@pytest.mark.parametrize("theta", [1e-7, 1e-3, 0.1, math.pi - 1e-4])
def test_a_closed_inner_mean_gives_the_kernel_of_nearly_parallel_inputs(theta):
    kernel, r1, r2 = kernel_of(*read_function("relu(t - 1/2)")), 0.7, 0.70001
    f, point = kernel.profile, (np.array([x]) for x in (r1, r2, theta, 1e-13))
    with mp.workdps(25):
        along, s = r2 * mp.cos(theta), r2 * mp.sin(theta)

        def integrand(x):
            gap = along * x - 0.5
            return max(r1 * x - 0.5, 0) * (gap * mp.ncdf(gap / s) + s * mp.npdf(gap / s))

        expected = normal_mean(integrand, [0.5 / r1, *((0.5 + k * s) / along for k in (-8, 0, 8))])
    assert outer_only(f, f, kernel._smoothed, *point)[0] == pytest.approx(expected, abs=1e-13)


def test_a_closed_inner_mean_that_cancels_is_not_trusted():
    kernel, r = kernel_of(*read_function("elu")), np.array([1e-7])
    assert np.isnan(outer_only(kernel.profile, kernel.profile, kernel._smoothed, r, r, r, 1e-13 * r * r))


def test_a_critical_bias_variance_is_never_negative():
    with pytest.raises(rs.RmtsymError, match="critical at every q, but only with a bias variance of"):
        rs.critical_initialisation("relu(t + 1)")
    shifted = rs.critical_initialisation("relu(t + a)")
    assert shifted.weight_variance(q=1, a=-1) == pytest.approx(1 / float(mp.ncdf(-1)))
    # For cos(t) - 3 the bias variance is about -13, at a variance that has no closed form.
    offset = rs.critical_initialisation("cos(t) + a").weight_variance
    for f, point in [(shifted.weight_variance, {"q": 1, "a": 1}), (offset, {"a": -3})]:
        for evaluate in (f, f.evalf, f.subs):
            with pytest.raises(rs.RmtsymError, match="the bias variance is negative"):
                evaluate(**point)


def test_noise_near_a_variance_of_zero_is_not_taken_for_the_critical_point():
    f = rs.critical_initialisation("gelu(t) + 1/25").weight_variance
    assert f.verify().status == "passed"


def test_a_deep_network_is_checked_where_its_kernel_nearly_cancels():
    f = rs.network("tanh", 5, 1.5, 0.05).nngp.subs(q1=9, q2=1.5, q12=-2.2)
    assert f.verify().status == "passed"
    assert replace(f, body=f.body * sp.Rational(10001, 10000)).verify().status == "failed"
