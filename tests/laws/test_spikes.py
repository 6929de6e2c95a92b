"""Thresholds, locations and alignments of spikes."""

import pickle

import numpy as np
import pytest
import sympy as sp
from mpmath import mp

import rmtsym as rs

MP = rs.marchenko_pastur
(c,), ell = MP().symbols, sp.Symbol("ell", real=True)
SPIKED = (1 + ell) * (ell + c) / ell, (ell**2 - c) / (ell * (ell + c))


@pytest.mark.parametrize(
    ("law", "kind", "threshold", "location", "alignment"),
    [
        (MP(), "multiplicative", sp.sqrt(c), *SPIKED),
        (MP(), "population", sp.sqrt(c), *SPIKED),
        (MP(), "information-plus-noise", sp.sqrt(c), *SPIKED),
        (MP(), "additive", c + sp.sqrt(c), ell + ell / (ell - c), 1 - c / (ell - c) ** 2),
        (MP().companion(), "additive", 1 + sp.sqrt(c), ell + c * ell / (ell - 1), 1 - c / (ell - 1) ** 2),
        (rs.semicircle(), "additive", 1, ell + 1 / ell, 1 - 1 / ell**2),
    ],
)
def test_the_printed_formulas_come_out_no_longer(law, kind, threshold, location, alignment):
    s = rs.spike(law, kind)
    assert s.threshold.expr == threshold
    for found, printed in ((s.location, location), (s.alignment, alignment)):
        assert sp.cancel(found.expr.args[0][0] - printed) == 0
        assert sp.count_ops(found.expr.args[0][0]) <= sp.count_ops(printed)


def test_published_check_values_come_out():
    s = rs.spike(MP(), "information-plus-noise").subs(c="1/2", ell=2)
    assert [s[key].expr for key in ("location", "alignment", "right_alignment")] == [
        sp.Rational(15, 4),
        sp.Rational(7, 10),
        sp.Rational(7, 12),
    ]
    np.testing.assert_allclose(s.outliers(2), [(3.75, 0.7)], rtol=1e-12)


def test_up_to_the_threshold_the_eigenvalue_is_the_edge():
    s = rs.spike(MP(0.25), "multiplicative")
    assert s.location([-0.5, -0.2, 0, 0.3, 0.5]).tolist() == [0.25, 0.25, 2.25, 2.25, 2.25]
    assert not s.alignment([-0.5, -0.2, 0, 0.3, 0.5]).any()


def test_negative_strengths_have_closed_forms():
    location = rs.spike(rs.semicircle()).location.subs(ell=-2)
    assert (location.form, location.expr) == ("closed", sp.Rational(-5, 2))


def simulated(x, kind, strength):
    """The extreme eigenvalue and its alignment, for a direction spread evenly over the eigenvectors."""
    u = np.full(len(x), len(x) ** -0.5)
    root = np.eye(len(x)) + (np.sqrt(1 + strength + 0j).real - 1) * np.outer(u, u)
    matrix = np.diag(x) + strength * np.outer(u, u) if kind == "additive" else root * x @ root
    values, vectors = np.linalg.eigh(matrix)
    k = -1 if strength > 0 else 0
    return values[k], (vectors[:, k] @ u) ** 2


@pytest.mark.parametrize(
    ("law", "values", "kind"),
    [
        (MP(), {"c": 3}, "additive"),
        (MP(), {"c": 0.25}, "multiplicative"),
        (-MP(), {"c": 3}, "additive"),
        (MP() + 1, {"c": 3}, "multiplicative"),
        (rs.wachter(), {"a": 2, "b": 0.5}, "additive"),
        (rs.wachter(2, 1), {}, "additive"),
        (MP(1), {}, "additive"),
        (rs.inner_product_kernel("sign", 0.5), {}, "additive"),
        (rs.sample_covariance(np.linspace(1, 3, 30), 0.25), {}, "multiplicative"),
    ],
)
def test_spikes_match_a_matrix_of_quantiles_and_invert(law, values, kind):
    s, x = rs.spike(law, kind), law.subs(**values).ppf((np.arange(240) + 0.5) / 240)
    for strength in (-0.9, 0.5, 7) if kind == "multiplicative" else (-7, -0.5, 0.5, 7):
        location, alignment = simulated(x, kind, strength)
        found = s.location(ell=strength, **values)
        if s.alignment(ell=strength, **values):
            assert found == pytest.approx(location, rel=5e-4, abs=2e-3)
            assert s.alignment(ell=strength, **values) == pytest.approx(alignment, abs=5e-3)
            assert s.strength(eigenvalue=found, **values) == pytest.approx(strength, rel=1e-9)
        else:
            assert found == pytest.approx(law.subs(**values).ppf(float(strength > 0)), abs=1e-12)
            assert (location - found) * np.sign(strength) < 1e-9
            assert alignment < 0.2


@pytest.mark.parametrize("kind", ["multiplicative", "population", "information-plus-noise"])
@pytest.mark.parametrize("ratio", [0.5, 3])
def test_the_inverse_map_undoes_the_location(kind, ratio):
    strength = rs.spike(MP(), kind).strength
    assert strength(eigenvalue=3 * (2 + ratio) / 2, c=ratio) == pytest.approx(2, rel=1e-12)
    with pytest.raises(rs.RmtsymError, match="no outlier"):
        strength(eigenvalue=1.5, c=ratio)
    with pytest.raises(rs.RmtsymError, match="no spike"):
        strength(eigenvalue=-1, c=ratio)


def test_a_population_spike_can_lie_in_a_gap_or_below():
    t, s = np.array([1, 3, 7]), rs.spike(rs.sample_covariance([1, 3, 7], 0.1), "population")
    for a in (0.1, 1.8, 4.5, 11):  # Bai and Yao's psi, and a psi'/psi
        psi, slope = a * (1 + 0.1 * np.mean(t / (a - t))), 1 - 0.1 * np.mean((t / (a - t)) ** 2)
        assert s.location(a - 1) == pytest.approx(psi, rel=1e-10)
        assert s.alignment(a - 1) == pytest.approx(a * slope / psi, rel=1e-10)
    assert s.alignment(2.1) == 0


def test_a_population_spike_weaker_than_the_noise_lies_below_it():
    assert rs.spike(MP(0.25, variance=4), "population").location(0) == pytest.approx(2 / 3, rel=1e-13)


def test_several_spikes_give_one_outlier_each_past_the_threshold():
    found = rs.spike(rs.semicircle()).outliers([2, 0.5, -3])
    np.testing.assert_allclose(found, [(2.5, 0.75), (-10 / 3, 8 / 9)], rtol=1e-12)


def test_a_law_with_no_polynomial_has_its_spikes_to_any_precision():
    s = rs.spike(rs.covariance_mixture([1], 0.25), "multiplicative")
    with mp.workdps(40):
        assert mp.almosteq(s.threshold.evalf(25), 0.5, 1e-25)
        assert mp.almosteq(s.alignment.evalf(25, ell=2), mp.mpf(5) / 6, 1e-25)
    assert s.alignment(0.5) == 0
    assert s.alignment(0.5 + 2**-33) == pytest.approx(2**-33 / 0.375, rel=1e-8, abs=0)


def test_a_sweep_across_a_numerical_threshold_is_right_at_every_point():
    s, strengths = rs.spike(rs.free_add(rs.semicircle(), MP(0.5))), np.linspace(0.6, 4, 400)
    slope = 1 - 1 / strengths**2 - 0.5 / (strengths - 0.5) ** 2
    np.testing.assert_allclose(s.alignment(strengths), slope.clip(0), rtol=1e-9)


def test_non_informative_spikes_follow_the_fourth_moment():
    law = rs.inner_product_kernel("(t^2 - 1)/sqrt(2)", 0.25)
    for kappa, expected in ((3, 5), (1, 4)):
        s = rs.spike(law, "non-informative", fourth_moment=kappa)
        assert (float(s.lower), float(s.upper)) == (-expected, expected)


def test_a_non_informative_spike_can_lie_in_a_gap():
    a1, a2, nu, ratio = 0.5, 0.5 / np.pi**0.5, 0.5 - 0.5 / np.pi, 0.01
    theta = a2 / ratio
    expected = theta + a1**2 / (ratio * theta - a1) + (nu - a1**2) / (ratio * theta)
    assert float(rs.spike(rs.inner_product_kernel("relu", ratio), "non-informative").upper) == pytest.approx(
        expected
    )
    assert rs.spike(rs.inner_product_kernel("relu"), "non-informative").upper(c=ratio) == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: rs.spike(MP(0.5), "sideways"), "choose from"),
        (lambda: rs.spike(rs.semicircle(), "population"), "XX'/n"),
        (lambda: rs.spike(MP(0.5), "multiplicative").location(-2), "not a covariance"),
        (lambda: rs.spike(MP(0.5), "non-informative"), "inner_product_kernel"),
    ],
)
def test_a_spike_that_makes_no_sense_is_refused(make, words):
    with pytest.raises(rs.RmtsymError, match=words):
        make()


def test_spikes_pickle_and_typeset(pdflatex):
    tables = [rs.spike(MP(), kind) for kind in ("additive", "multiplicative", "information-plus-noise")]
    tables += [rs.spike(rs.inner_product_kernel("sign")), rs.spike(rs.kesten_mckay(3))]
    for s in tables:
        assert pickle.loads(pickle.dumps(s)).location.expr == s.location.expr
    pdflatex(rs.document("Spikes", *tables, tables[0].strength).latex())


def test_a_strong_spike_keeps_its_digits_where_nearly_all_the_mass_is_at_zero():
    c, ell = 1e8, 4e6
    location = rs.spike(rs.sample_covariance([2, 2 + 1e-13], c), "multiplicative").location(ell=ell)
    assert location == pytest.approx(2 * (1 + ell) * (1 + c / ell), rel=1e-11)


def test_a_pole_of_the_other_branch_is_no_atom_of_a_fisher_matrix():
    """At ratios of 1/2 its support is 7 -+ 4 sqrt(3), and -1/m at the lower edge is 5 - 3 sqrt(3)."""
    fisher = rs.sample_covariance(rs.marchenko_pastur(0.5).inverse(), 0.5)
    assert rs.spike(fisher, "multiplicative").location(ell=-0.4) == pytest.approx(7 - 4 * 3**0.5)
    assert float(rs.spike(-fisher).threshold) == pytest.approx(3 * 3**0.5 - 5)
    general = rs.sample_covariance(rs.marchenko_pastur("a").inverse(), "c")
    assert [x for x, mass in general.atoms() if mass != 0] == [0]


def test_a_population_spike_below_the_bulk_is_not_lost_to_an_atom_at_zero():
    """Half of the population is 0, so the formulas of Marchenko-Pastur hold with c = 1/4."""
    found = rs.spike(rs.sample_covariance([0, 1], 0.5), "population").location(ell=[-0.8, -0.4])
    assert found == pytest.approx([0.2 * (1 - 0.25 / 0.8), 0.25])


def test_rounding_beside_the_atom_at_zero_gives_no_outlier():
    """An outlier of a population spike a lies at a (1 + c E[t/(a - t)]) (Bai and Yao 2012)."""
    lo, hi = (1 - 0.2**0.5) ** 2, (1 + 0.2**0.5) ** 2
    mean = mp.quad(lambda t: mp.sqrt((t - lo) * (hi - t)) / (0.4 * mp.pi * (31 - t)), [lo, hi]).real
    spike = rs.spike(rs.sample_covariance(rs.marchenko_pastur(0.2), 5), "population")
    assert spike.location(ell=30) == pytest.approx(float(31 * (1 + 5 * mean)), rel=1e-9)
    assert len(spike.outliers(30)) == 1


def test_a_threshold_keeps_the_absolute_value_of_a_scale():
    assert rs.spike(rs.semicircle() * "50 + t").threshold(t=[-52, -48]) == pytest.approx([2, 2])
    assert rs.spike(rs.semicircle("(10 - t)^2")).threshold(t=13) == pytest.approx(3)


def test_a_multiplicative_spike_states_that_its_law_must_reach_above_zero():
    spike = rs.spike(rs.marchenko_pastur() * "s", "multiplicative")
    assert spike.location(s=2, c=0.5, ell=2) == pytest.approx(7.5)
    with pytest.raises(rs.RmtsymError, match="no positive eigenvalue"):
        spike.location(s=-1, c=0.5, ell=0.3)


def test_the_inverse_of_a_law_is_tried_only_where_that_law_exists():
    """At the top edge 1/x, m is -x (1 + x m_0), and the 3-regular law has m_0 = sqrt(2) at its own edge."""
    x = 5 - 8**0.5
    threshold = rs.spike(rs.kesten_mckay("d").inverse(5)).threshold(d=3)
    assert threshold == pytest.approx(1 / (x * (1 + x * 2**0.5)))


def test_a_kernels_own_spikes_of_strength_zero_are_at_their_own_edges():
    # The law of t^2 is the semicircle of variance 2/c, whose edges at c = 1/2 are at 4 and -4.
    found = rs.spike(rs.inner_product_kernel("t^2", 0.5), "non-informative", fourth_moment="k")
    assert (found.lower(k=1), found.upper(k=1), float(found.lower.subs(k=1))) == pytest.approx((-4, 4, -4))
    with pytest.raises(rs.RmtsymError, match="fourth moment"):
        found.lower(k=0.5)
