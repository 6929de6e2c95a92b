"""Means of functions against a law."""

import numpy as np
import pytest
import sympy as sp
from mpmath import mp

import rmtsym as rs
from rmtsym.laws.models.base import X
from rmtsym.laws.values import LawMean

MP = rs.marchenko_pastur


def against_marchenko_pastur(f, c):
    with mp.workdps(25):
        c = mp.mpf(c)
        lo, hi = (1 - mp.sqrt(c)) ** 2, (1 + mp.sqrt(c)) ** 2

        def integrand(t):
            x = lo + (hi - lo) * mp.sin(t) ** 2
            return f(x) * ((hi - lo) * mp.sin(2 * t)) ** 2 / (4 * mp.pi * c * x)

        return float(mp.quad(integrand, [0, 0.3, mp.pi / 2]) + ((1 - 1 / c) * f(0) if c > 1 else 0))


@pytest.mark.parametrize(
    ("text", "f"),
    [
        ("1/(x + lam)", lambda x: 1 / (x + 0.3)),
        ("1/(x + lam)^3", lambda x: 1 / (x + 0.3) ** 3),
        ("x^2/(x + lam)^2", lambda x: (x / (x + 0.3)) ** 2),
        ("log(x + lam)", lambda x: mp.log(x + 0.3)),
        ("log(1 + lam*x)", lambda x: mp.log(1 + 0.3 * x)),
        ("x^3 - lam*x", lambda x: x**3 - 0.3 * x),
    ],
)
def test_closed_forms_hold_on_both_sides_of_one_and_at_it(text, f):
    mean = MP().expect(text)
    assert mean.form == "closed"
    for c in (0.25, 1, 3):
        expected = against_marchenko_pastur(f, c)
        assert mean(c=c, lam=0.3) == pytest.approx(expected, rel=1e-11)
        assert float(MP(c).expect(text.replace("lam", "(3/10)"))) == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize(
    ("text", "f"),
    [
        ("1/(x - 9)^2", lambda x: 1 / (x - 9) ** 2),
        ("1/(x - 1/20)", lambda x: 1 / (x - mp.mpf(1) / 20)),
        ("log(9 - x)", lambda x: mp.log(9 - x)),
    ],
)
@pytest.mark.parametrize("c", [0.25, 3])
def test_a_pole_may_be_above_the_spectrum_or_in_its_gap(text, f, c):
    mean = MP(c).expect(text)
    assert mean.form == "closed"
    assert float(mean) == pytest.approx(against_marchenko_pastur(f, c), rel=1e-11)


def test_the_log_determinant_is_finite_at_a_hard_edge():
    assert MP(1).expect("log(x)").expr == -1
    assert MP().expect("log(x)")(c=[0.5, 1]) == pytest.approx([float(mp.log(2)) - 1, -1], rel=1e-12)


def test_quadrature_takes_kinks_singularities_and_exact_zeros():
    assert float(rs.semicircle().expect("abs(x)")) == pytest.approx(8 / (3 * float(mp.pi)), rel=1e-12)
    assert float(rs.semicircle().expect("log(abs(x))")) == pytest.approx(-0.5, rel=1e-12)
    assert float(rs.semicircle().expect("sin(x)")) == 0
    with mp.workdps(40):
        s = -mp.mpf(2) / 5
        expected = 4 ** (s + 1) * mp.beta(s + 0.5, 1.5) / (2 * mp.pi)
        assert float(MP(1).expect("x^(-2/5)")) == pytest.approx(float(expected), rel=1e-11)
        assert mp.almosteq(rs.semicircle().expect("exp(x)").evalf(30), mp.besseli(1, 2), 1e-29)
    # Page's entropy, with 0 log 0 = 0 at the atom.
    assert float(MP(2).expect("x*log(x)")) == pytest.approx(float(mp.log(2)) + 0.25, rel=1e-12)


@pytest.mark.parametrize(
    "make",
    [
        lambda: MP(1).expect("1/x"),
        lambda: MP(1).expect("1/sqrt(x)"),
        lambda: MP(2).expect("log(x)"),
        lambda: MP(0.5).expect("1/(x - 1)"),
        lambda: rs.semicircle().expect("1/x"),
        lambda: rs.discrete([0, 1]).expect("1/x"),
        lambda: MP().expect("1/x^2")(c=2),
        lambda: MP().expect("log(x)")(c=2),
        lambda: rs.free_multiply(MP(), MP()).expect("1/x")(c=2),
    ],
)
def test_a_divergent_mean_is_refused(make):
    with pytest.raises(rs.RmtsymError, match="diverges"):
        make()


def test_a_mean_that_is_not_real_is_refused():
    with pytest.raises(rs.RmtsymError, match="not real"):
        rs.semicircle().expect("sqrt(x)")
    with pytest.raises(rs.RmtsymError, match="not real"):
        rs.inner_product_kernel("t").expect("log(x + a)")(c=0.25, a=0.5)


def test_a_sweep_of_means_matches_the_transform_across_a_sharp_dip():
    law, lam = rs.sample_covariance([1, 3, 7], 0.3), np.geomspace(1e-3, 10, 90)
    np.testing.assert_allclose(law.expect("1/(x + lam)")(lam=lam), law.stieltjes(-lam), rtol=1e-10)


def test_a_mean_beyond_the_range_of_float64_has_its_digits():
    with mp.workdps(30):
        # E[exp(k x)] is I_1(2k)/k for the semicircle; the absolute value keeps it from a closed form.
        expected = mp.exp(1500) * mp.besseli(1, 1000) / 500
        assert mp.almosteq(rs.semicircle().expect("exp(500 Abs(x + 3))").evalf(12), expected, 1e-11)


def test_x_is_the_eigenvalue_even_beside_a_parameter_called_t():
    expected = (
        (1 - 0.25 - 3 + ((3 - 0.25) * (3 - 2.25)) ** 0.5) / (2 * 0.25 * 3)  # m(3)
    )
    assert rs.marchenko_pastur(0.25).expect("1/(x - t)")(t=3) == pytest.approx(expected)


def test_the_indicator_of_a_short_interval_has_its_mass():
    with mp.workdps(20):
        mass = mp.quad(lambda x: mp.sqrt(4 - x * x), [0.7, 0.9]) / (2 * mp.pi)
    assert float(rs.semicircle().expect("step(x - 0.7)*step(0.9 - x)")) == pytest.approx(
        float(mass), rel=1e-10
    )


def test_a_mean_keeps_its_digits_at_hard_edges_away_from_zero():
    """The arcsine law has E[exp(x)] = I_0(2)."""
    found, error = LawMean(rs.kesten_mckay(2).model, sp.exp(X), X).estimate((), 15)
    assert abs(found - mp.besseli(0, 2)) < error < 1e-11


def test_a_pole_that_moves_with_the_law_is_not_put_on_a_side_that_it_never_reaches():
    found = rs.marchenko_pastur().expect("1/(x - c)")(c=0.1)
    assert found == pytest.approx(
        (0.8 - 0.6**0.5) / 0.02, rel=1e-10
    )  # the quadratic's root below the support


def test_two_poles_may_meet():
    with mp.workdps(20):
        expected = mp.quad(
            lambda x: mp.sqrt((x - 0.25) * (2.25 - x)) / (0.5 * mp.pi * x * (x + 1) ** 2), [0.25, 2.25]
        )
    found = rs.marchenko_pastur().expect("1/((x + g)*(x + 1))")(c=0.25, g=1)
    assert found == pytest.approx(float(expected), rel=1e-10)
