"""Far tails, hard edges, atoms inside the support, and what must not need the support at all."""

import numpy as np
import pytest
from mpmath import mp

import rmtsym as rs


@pytest.mark.parametrize("distance", [2.0**-20, 2.0**-40])
def test_a_small_tail_keeps_its_digits(distance):
    with mp.workdps(30):
        semicircle = mp.quad(lambda y: mp.sqrt(y * (4 - y)), [0, distance]) / (2 * mp.pi)
        white = mp.quad(lambda y: mp.sqrt(y * (8 - y)) / (9 - y), [0, distance]) / (8 * mp.pi)
    found = rs.semicircle().sf(2 - distance), rs.semicircle().cdf(distance - 2)
    np.testing.assert_allclose(found, float(semicircle), rtol=1e-15 / distance)  # as if x were rounded
    np.testing.assert_allclose(
        rs.marchenko_pastur().sf(9 - distance, c=4), float(white), rtol=2e-15 / distance
    )


@pytest.mark.parametrize("law", [rs.marchenko_pastur(1), rs.wachter(2, 1)], ids=["at 0", "at 1"])
def test_a_hard_edge_is_checked(law):
    assert law.edges.verify().status == "passed"


def test_an_atom_opens_no_gap_in_the_support_round_it():
    """The product is symmetric, and more than half of the second factor's mass lies off 0."""
    law = rs.free_multiply(rs.kesten_mckay(4), rs.discrete([2, 0, 7, 0.5, 3, 1], [1, 1, 1, 1, 5, 2]))
    ((lo, hi),) = law.support()
    assert lo == pytest.approx(-hi)


def test_the_moments_of_a_mixture_are_traces_of_its_covariances():
    A, B = np.array([[2, 1], [1, 1.0]]), np.diag([0.5, 3])
    law, S = rs.covariance_mixture([A, B], c=3, shares=[1, 3]), (A + 3 * B) / 4
    square = np.trace(S @ S) / 2 + 3 * (np.trace(A) ** 2 + 3 * np.trace(B) ** 2) / 16
    assert (law.mean(), float(law.moment(2))) == pytest.approx((np.trace(S) / 2, square), rel=1e-13)
    white = rs.covariance_mixture([[1, 1], [1, 1]], c="1/3")
    assert str(white.moment(3).evalf(25)) == "2.111111111111111111111111"  # 1 + 3c + c^2


def test_an_implicit_transform_is_stated_by_its_equation():
    assert str(rs.sample_covariance([1, 2], c=0.5).stieltjes).startswith("m(z) solves")


def test_an_even_function_has_a_contour_integral_of_exactly_zero():
    assert rs.contour_integral("1/(cos(z) - 3z^2)").expr == 0


def test_a_law_on_a_tiny_scale_keeps_its_support():
    np.testing.assert_allclose(rs.semicircle(2e-140).support(), [(-(8e-140**0.5), 8e-140**0.5)], rtol=1e-14)


def test_the_descent_does_not_cross_to_another_root_of_the_polynomial():
    """The atom at -2 has a tenth of the mass, and the second factor is positive."""
    law = rs.free_multiply(
        rs.discrete([0.5, 1, -2, 3, 7, 0], [1, 1, 1, 5, 1, 1]), rs.discrete([3, 7], [1, 5])
    )
    (lo, hi), angles = law.support()[0], np.pi * (np.arange(200) + 0.5) / 200
    density = law.pdf((lo + hi) / 2 + (hi - lo) / 2 * np.cos(angles))
    assert np.mean(density * np.sin(angles)) * np.pi * (hi - lo) / 2 == pytest.approx(0.1, rel=1e-9)


def test_a_flat_density_beside_an_atom_gives_no_edge():
    ((lo, hi),) = rs.free_multiply(rs.discrete([-0.5, 3, -7]), rs.wachter(0.5, 1)).support()
    assert -7 < lo < 0 < hi < 3


def test_an_atom_that_cannot_be_told_from_an_edge_is_not_dropped_in_silence():
    with pytest.raises(rs.RmtsymError, match="atom at 1 cannot be told"):
        rs.wachter(1e8, 0.999).atoms()


def test_an_atom_that_many_branches_share_has_the_larger_mass_of_the_two_factors():
    law = rs.free_multiply(rs.discrete([0, 7]), rs.discrete([3, 0, 0.5, 2, 7, 1], [1, 5, 1, 1, 1, 1]))
    assert law.atoms() == [(0, 0.5)]


def test_the_density_keeps_its_digits_beside_an_atom_inside_the_support():
    """np.arange(-1, 1, 0.01) holds 9e-16 in place of 0."""
    t = [k - 6.5 for k in range(16)]
    law = rs.free_multiply(rs.discrete(t), rs.marchenko_pastur(1.25))
    with mp.workdps(50):
        # Silverstein and Bai 1995: the density is Im u/(pi c |u|^2), for the root u of this at x = 0.
        u = mp.findroot(lambda u: 1 + 1.25 * mp.fsum(x / (u - x) for x in t) / 16, 1j)
        expected = float(u.imag / (mp.pi * 1.25 * abs(u) ** 2))
    np.testing.assert_allclose(law.pdf([9e-16, -1e-19, 1e-12]), expected, rtol=1e-9)


def test_a_faint_density_keeps_its_digits():
    law, x = rs.inner_product_kernel("-2*t + (t^2 - 1)/sqrt(8)", 1e-8), -199990400
    with mp.workdps(50):
        c = mp.mpf("1e-8")  # Cheng and Singer's cubic, with a1 = -2 and nu - a1^2 = 1/4
        roots = mp.polyroots([-0.5 / c, 4.25 - 2 * x, c * x - 2, c], maxsteps=500, extraprec=400)
        expected = float(max(mp.im(m) for m in roots) / mp.pi)
    assert law.pdf(x) == pytest.approx(expected, rel=1e-11, abs=0)


def test_a_product_of_three_square_wishart_matrices_is_right_at_its_hard_edge():
    """The Fuss-Catalan law of order 3: z = (1 + psi)^4/psi, with moments binomial(4k, k)/(3k + 1)."""
    white = rs.marchenko_pastur(1)
    law = rs.free_multiply(rs.free_multiply(white, white), white)
    assert law.pdf(1e-60) == pytest.approx(1e45 * np.sin(np.pi / 4) / np.pi, rel=1e-10)
    with mp.workdps(30):
        mean = mp.fsum((-1) ** k * mp.binomial(4 * k, k) / (3 * k + 1) / mp.factorial(k) for k in range(90))
    assert float(law.expect("exp(-x)")) == pytest.approx(float(mean), rel=1e-10)


def test_factors_of_equal_rank_leave_a_hard_edge_beside_their_atom():
    """S-transforms give z = (1 + psi)(1 + 2 psi)^2 (1 + psi/2)/psi, so psi + 1/2 ~ i sqrt(z/3) near 0."""
    wide = rs.marchenko_pastur(2)
    law = rs.free_multiply(rs.free_multiply(wide, wide), rs.marchenko_pastur(0.5))
    assert law.pdf(1e-40) == pytest.approx(1e20 / (np.pi * 3**0.5), rel=1e-10)


def test_far_more_random_features_than_samples_leave_an_atom_at_zero():
    law = rs.random_feature_spectrum("-2*t + (t^2 - 1)/sqrt(8)", c=1, width=100)
    assert law.atoms() == [(0, pytest.approx(0.99))]
    assert float(law.expect("Abs(x)")) == pytest.approx(4.25, rel=1e-10)  # the activation's variance


def test_two_atoms_that_add_up_to_zero_do_not_stall_the_search_for_edges():
    law = rs.free_add(rs.discrete([-7, -0.5]), rs.discrete([7, -3, 0, 1, 2], [5, 1, 1, 1, 0.01]))
    assert [x for x, _ in law.atoms()] == [0, 6.5]
    assert not law.pdf([9e-16, -1e-13, 6.5 + 1e-14]).any()
    assert float(law.expect("Abs(x + 20)")) == pytest.approx(16.25 + 33.02 / 8.01, rel=1e-10)


def test_the_companion_of_a_law_that_is_nearly_all_atom_keeps_the_digits_of_its_cdf():
    """It is Marchenko-Pastur with ratio 1/c."""
    x = 1e8 + np.array([-19_000, 500, 17_000])
    with mp.workdps(30):
        lo, hi = (10**4 - 1) ** 2, (10**4 + 1) ** 2
        expected = [mp.quad(lambda t: mp.sqrt((t - lo) * (hi - t)) / (2 * mp.pi * t), [lo, y]) for y in x]
    np.testing.assert_allclose(
        rs.marchenko_pastur(1e8).companion().cdf(x), np.array(expected, float), atol=1e-10, rtol=0
    )


def test_a_very_narrow_interval_has_soft_edges():
    law = rs.wachter(1e8, 1e-8)
    assert not law.pdf(law.support()[0]).any()
