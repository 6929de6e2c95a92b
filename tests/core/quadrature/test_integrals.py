"""Means that stay integrals, against values known by other routes."""

from dataclasses import replace

import pytest
from mpmath import mp

import rmtsym as rs


@pytest.mark.parametrize(
    ("source", "right"),
    [
        ("1/(1 + x^2)", lambda: mp.sqrt(mp.pi * mp.e / 2) * mp.erfc(mp.sqrt(0.5))),
        ("log(abs(x))", lambda: -(mp.euler + mp.log(2)) / 2),
        ("sin(x)/x", lambda: mp.sqrt(mp.pi / 2) * mp.erf(mp.sqrt(0.5))),
        ("cos(x^2)", lambda: (1 / mp.sqrt(1 - 2j)).real),
        (
            "abs(sin(x))",
            lambda: (2 - 4 * mp.fsum(mp.exp(-2 * k * k) / (4 * k * k - 1) for k in range(1, 12))) / mp.pi,
        ),
    ],
)
def test_every_digit_is_right(source, right):
    found = rs.expect(source).evalf(30)
    with mp.workdps(45):
        assert abs(found / right() - 1) < 1e-29


@pytest.mark.parametrize(
    ("source", "f", "cuts"),
    [
        ("sigmoid(1000*(x - 3))", lambda x: 1 / (1 + mp.exp(3000 - 1000 * x)), [2.9, 2.99, 3, 3.01, 3.1, 12]),
        ("1/cosh(1000*(x - 2))", lambda x: mp.sech(1000 * (x - 2)), [1.9, 1.99, 2, 2.01, 2.1]),
        ("exp(50)*sigmoid(x - 50)", lambda x: 1 / (mp.exp(-50) + mp.exp(-x)), [-12, 1, 14]),
    ],
)
def test_narrow_and_distant_features_are_found(source, f, cuts):
    with mp.workdps(20):
        right = float(mp.quad(lambda x: f(x) * mp.npdf(x), cuts))
    assert float(rs.expect(source)) == pytest.approx(right, rel=1e-10, abs=0)


def test_a_high_hermite_coefficient_has_all_its_digits():
    found = rs.activation("tanh").hermite(19).evalf(30, tau=1)
    with mp.workdps(50):
        # The trapezoid rule, whose error here is near exp(-pi^2/step) = 1e-68.
        xs = [mp.mpf(j) / 16 for j in range(1, 300)]
        total = mp.fsum(mp.tanh(x) * mp.hermite(19, x / mp.sqrt(2)) * mp.npdf(x) for x in xs) / 8
        assert abs(found * mp.sqrt(2**19 * mp.factorial(19)) / total - 1) < 1e-29


def test_cancellation_between_integrals_is_made_good():
    # tanh t = t - t^3/3 + ..., so d0 = (2/3) tau^3 (1 + O(tau)).
    assert rs.activation("tanh").d0(tau=1e-12) == pytest.approx(2e-36 / 3, rel=1e-10, abs=0)


def test_a_parameter_that_brings_a_pole_onto_the_line_is_refused():
    with pytest.raises(rs.RmtsymError, match="diverges"):
        rs.activation("1/(t^2 + a)").mean(tau=1, a=-1)


def test_a_jump_off_0_keeps_its_digits_in_float64():
    node = rs.expect("tanh(x)*sign(x - 1)").unfolded
    value, error = node.estimate((), 15)
    right = 2 * mp.quad(lambda x: mp.tanh(x) * mp.npdf(x), [1, 3, 10])
    assert abs(value - right) < error < 1e-13


def test_a_coefficient_that_cancels_up_to_a_distant_kink_has_its_digits():
    # The odd part of SiLU is t/2, so only the tail beyond 100 standard deviations is left.
    found = rs.activation("silu(t) + relu(t - 1)^1.5").hermite(3).evalf(15, tau="1/10000")
    with mp.workdps(25):
        tail = mp.quad(
            lambda y: (y / 100) ** 1.5 * ((y + 100) ** 3 - 3 * (y + 100)) * mp.exp(-100 * y - y * y / 2),
            [0, 0.1, 1],
        )
        assert abs(found / (tail * mp.npdf(100) / mp.sqrt(6)) - 1) < 1e-14


@pytest.mark.parametrize(
    ("source", "q1", "q2", "q12"),
    [
        ("elu", 1, 4, "1.998"),
        ("elu", 1, 4, "1/2"),
        ("exp(-abs(t/2 + 1/2))", "25/16", 25600, "-199.95"),
        ("relu(t - 1)", 1, 1, "-0.99"),  # 4e-52
        ("sin", 100, 100, 99),
        ("exp(-t^2)", "1/10000", 10**8, -93),
    ],
)
def test_a_kernel_by_quadrature_has_the_digits_of_its_closed_form(source, q1, q2, q12):
    closed = rs.activation(source).kernel
    integral = replace(closed, body=closed.equal_to, definitions=(), equal_to=None)
    assert (closed.form, integral.form) == ("closed", "integral")
    found, right = (f.evalf(16, q1=q1, q2=q2, q12=q12) for f in (integral, closed))
    assert abs(found / right - 1) < 1e-15
