"""Functions with far, narrow or degenerate features."""

import numpy as np
import pytest
import sympy as sp
from mpmath import mp

import rmtsym as rs


@pytest.mark.parametrize("tau", [1e6, 1e8])
@pytest.mark.parametrize(
    ("source", "s"),
    [("silu", lambda t: t / (1 + mp.exp(-t))), ("mish", lambda t: t * mp.tanh(mp.log1p(mp.exp(t))))],
)
def test_the_tail_beyond_a_zero_of_the_function_counts(source, s, tau):
    with mp.workdps(20):
        cuts = [-80, -20, -5, 0, 5, 20, 80]
        rest = mp.quad(lambda t: (s(t) - max(t, 0)) * mp.npdf(t, 0, mp.sqrt(tau)), cuts)
        right = float(mp.sqrt(tau / (2 * mp.pi)) + rest)
    assert rs.activation(source).mean(tau=tau) == pytest.approx(right, rel=1e-10)


def test_a_product_of_gates_keeps_its_negative_lobe():
    with mp.workdps(20):
        right = mp.quad(lambda t: mp.erf(3 * t) * mp.ncdf(1.5 * t) * mp.npdf(t, 0, 100), [-9, -2, 0, 2])
    mean = rs.activation("erf(3t)*Phi(1.5t)*step(1 - t/2)").mean
    assert mean(tau=1e4) == pytest.approx(float(right), rel=1e-10)


def test_a_sweep_does_not_smooth_over_a_case():
    a = np.arange(30, 230) / 100
    f = rs.activation("tanh(t)*(1 + (abs(a - 1) < 0.001))").a1
    found = f(tau=1, a=a)
    assert found[70] == pytest.approx(2 * found[0], rel=1e-10)


def test_a_bounded_oscillating_function_has_a_mean():
    right = float(mp.quad(lambda t: mp.exp(mp.sin(t)) * mp.npdf(t), [-12, -3, 0, 3, 12]))
    assert rs.activation("exp(sin(t))").mean(tau=1) == pytest.approx(right, rel=1e-10)
    assert rs.activation("tanh(t) + sin(t)").a1(tau=1) > 0


def test_every_jump_of_floor_is_found():
    found = rs.expect("floor(x)^2").evalf(30)
    with mp.workdps(45):
        right = mp.fsum(k * k * (mp.ncdf(k + 1) - mp.ncdf(k)) for k in range(-20, 20))
        assert abs(found / right - 1) < 1e-29


def test_a_kink_of_third_order_is_found():
    # t - tanh(t) = t^3/3 + O(t^5)
    right = 1e-12 * 2 / (3 * np.sqrt(2 * np.pi))
    assert rs.activation("max(t, tanh(t))").mean(tau=1e-8) == pytest.approx(right, rel=1e-7, abs=0)


def test_a_cubic_with_irrational_roots_gives_breakpoints():
    cuts = [-12, *sorted(np.roots([1, 0, -2, -0.5])), 12]
    right = float(mp.quad(lambda t: max(t**3 - 2 * t, 0.5) * mp.npdf(t), cuts))
    assert rs.activation("max(t^3 - 2t, 1/2)").mean(tau=1) == pytest.approx(right, rel=1e-12)


def test_a_reciprocal_tail_can_be_evaluated():
    right = float(mp.erf(mp.sqrt(0.5)) + mp.e1(0.5) / mp.sqrt(2 * mp.pi))
    assert rs.activation("1/max(abs(t), 1)").mean(tau=1) == pytest.approx(right, rel=1e-12)


def test_a_tie_that_is_not_linear_in_a_parameter_has_a_value():
    assert rs.activation("max(t, a^2*t)").a1(tau=1, a=1) == pytest.approx(1)
    assert rs.activation("max(tanh(t), a)").mean(tau=1, a=0) > 0


def test_code_can_test_a_condition_with_alternatives():
    exec(rs.activation("max(tanh(t), a)").a1.code(), {})


@pytest.mark.parametrize(
    "source", ["tanh(t)*(abs(t - 1) < 1e-5)", "tanh(t) + exp(-1e8*(t - 2)^2)", "1/(1 + 1e8*(t - 2)^2)"]
)
def test_a_narrow_feature_does_not_fail_a_right_formula(source):
    assert rs.activation(source).a1.verify().status != "failed"


def test_an_enormous_mean_does_not_overflow():
    assert float(rs.expect("tanh(x)", mean=1e300)) == 1


def test_a_steep_gate_keeps_its_tail():
    with mp.workdps(20):
        rest = mp.quad(lambda t: t / (1 + mp.exp(1000 * t)) * mp.npdf(t), [0, 0.005, 0.02, 0.1])
    right = float(1 / mp.sqrt(2 * mp.pi) - 2 * rest)
    assert rs.activation("t*sigmoid(1000t)").mean(tau=1) == pytest.approx(right, rel=1e-10)


def test_a_period_that_divides_the_step_is_not_aliased():
    assert float(rs.expect("exp(cos(8*pi*x))").evalf(20)) == pytest.approx(float(mp.besseli(0, 1)), rel=1e-12)


def test_the_deepest_nesting_that_is_read_is_also_integrated():
    x, w = np.polynomial.hermite_e.hermegauss(150)
    y = x / 8 + 1
    for _ in range(38):
        y = np.tanh(y)
    found = rs.activation("tanh(" * 38 + "t + 1" + ")" * 38).mean(tau=1 / 64)
    assert found == pytest.approx(w @ y / w.sum(), rel=1e-9)


@pytest.mark.parametrize("seed", [110, 112])
def test_a_jump_that_every_draw_in_its_cell_misses_does_not_fail_the_check(seed):
    assert rs.activation("sign(t - 1)").a2.verify(seed).status == "passed"


def test_a_wave_whose_landmark_is_out_of_reach_is_not_aliased():
    assert abs(rs.expect("(1 + cos(32*pi*x + 9000))*sigmoid(x/2)").evalf(20) - 0.5) < 1e-19


def test_a_condition_that_barely_holds_is_not_stepped_over():
    centres, half = [mp.pi / 2 + 2 * mp.pi * k for k in range(-3, 3)], mp.acos(1 - mp.mpf(2) ** -20)
    right = mp.fsum(mp.ncdf(x + half) - mp.ncdf(x - half) for x in centres)
    assert float(rs.expect("sin(x) > 1 - 2^-20")) == pytest.approx(float(right), rel=1e-9)


def test_every_peak_of_a_narrow_periodic_function_counts():
    # exp(k cos t) = I_0(k) + 2 sum I_n(k) cos(n t)
    terms = (mp.besseli(abs(n), 10**8) * mp.cos(n) * mp.exp(-2 * n * n - 10**8) for n in range(-6, 7))
    found = rs.activation("exp(-1e8*(1 - cos(t - 1)))").mean(tau=4)
    assert found == pytest.approx(float(mp.fsum(terms)), rel=1e-10)


def test_a_quantiser_has_a_parity():
    assert [f.expr for f in rs.activation("floor(t)").table(["a0", "a2"]).values()] == [-sp.S.Half, 0]
    assert rs.activation("floor(t + 1/2)").mean.expr == 0
    assert rs.activation("ceil(1 - 2t)").mean.expr == sp.Rational(3, 2)


def test_too_many_kinks_are_refused():
    with pytest.raises(rs.RmtsymError, match="too many kinks"):
        rs.activation("abs(sin(100t))").mean(tau=100)
