"""Free sums and products, and the transforms that linearise them."""

import json
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from mpmath import mp

import rmtsym as rs

LAWS = json.loads((Path(__file__).parents[1] / "data" / "laws.json").read_text())
MP = rs.marchenko_pastur
SIGNS = rs.discrete([-1, 1])


@pytest.mark.parametrize(
    ("name", "law"),
    [
        ("wigner_plus_wishart_c0.5", rs.free_add(rs.semicircle(), MP(0.5))),
        ("wishart_times_wishart_c1_fuss_catalan", rs.free_multiply(MP(1), MP(1))),
    ],
)
def test_free_convolutions_match_the_reference(name, law):
    entry = LAWS["free_convolutions"][name]
    assert sp.cancel(law.equation / sp.sympify(entry["polynomial"])).is_number
    np.testing.assert_allclose(law.support(), np.array(entry["support"], float), rtol=1e-13)
    assert law.atoms() == []
    for point in entry["points"]:
        assert law.pdf(point["x"]) == pytest.approx(float(point["density"]), rel=1e-11)
        with mp.workdps(40):
            assert mp.almosteq(law.pdf.evalf(30, x=point["x"]), mp.mpf(point["density"]), 1e-28)


def test_two_free_signs_add_up_to_the_arcsine_law():
    law, x = rs.free_add(SIGNS, SIGNS), np.array([-1.9, 0, 0.7])
    np.testing.assert_allclose(law.pdf(x), 1 / np.pi / np.sqrt(4 - x * x), rtol=1e-13)
    np.testing.assert_allclose(law.cdf(x), 0.5 + np.arcsin(x / 2) / np.pi, atol=1e-12)
    assert law.pdf([-2, 2, 3]).tolist() == [np.inf, np.inf, 0]


def test_atoms_survive_where_two_masses_exceed_one():
    law = rs.free_add(rs.discrete([0, 1], [3, 1]), rs.discrete([0, 2], [2, 1]))
    np.testing.assert_allclose(law.atoms(), [(0, 3 / 4 + 2 / 3 - 1), (2, 3 / 4 + 1 / 3 - 1)], rtol=1e-14)


def test_a_semicircle_and_a_sign_meet_in_a_cusp():
    law = rs.free_add(rs.semicircle(), SIGNS)
    np.testing.assert_allclose(law.support(), [(-(27**0.5) / 2, 27**0.5 / 2)], rtol=1e-14)
    assert law.cdf(0) == pytest.approx(0.5, abs=1e-10)
    assert law.pdf(1e-6) == pytest.approx(3**0.5 / 2 / np.pi * 1e-2, rel=1e-3)


@pytest.mark.parametrize("c", [0.05, 2])
def test_a_product_with_marchenko_pastur_is_a_sample_covariance(c):
    values = np.r_[np.linspace(1, 2, 10), np.linspace(8, 9, 10)]
    product, direct = rs.free_multiply(rs.discrete(values), MP(c)), rs.sample_covariance(values, c)
    np.testing.assert_allclose(product.support(), direct.support(), rtol=1e-10)
    np.testing.assert_allclose(product.cdf([1.5, 8]), direct.cdf([1.5, 8]), atol=1e-10)
    assert product.atoms() == direct.atoms()


def test_a_large_free_sum_has_the_edges_of_pasturs_equation():
    t = np.linspace(1, 5, 200)
    with mp.workdps(20):
        u = mp.findroot(lambda u: 0.3 * np.mean(1 / (u - t) ** 2) - 1, (5.01, 6), solver="anderson")
        top = float(u + 0.3 * np.mean(1 / (u - t)))
    law = rs.free_add(rs.semicircle(0.3), rs.discrete(t))
    np.testing.assert_allclose(law.support(), [(6 - top, top)], rtol=1e-10)


def test_transforms_have_their_textbook_forms():
    c, w = MP().r_transform.symbols
    assert MP().r_transform.expr == 1 / (1 - c * w)
    assert MP().s_transform.expr == 1 / (1 + c * w)
    assert rs.free_add(rs.semicircle(), MP()).r_transform(c=0.5, w=0.2) == pytest.approx(0.2 + 1 / 0.9)
    assert SIGNS.r_transform([-0.3, 0]) == pytest.approx([(1.36**0.5 - 1) / -0.6, 0], rel=1e-13)


def test_transforms_with_no_closed_form_hold_on_both_sides_of_zero():
    law, w = rs.sample_covariance([1, 3, 7], 0.5), np.array([-0.02, 0, 1e-9, 0.02])
    expected = 0.5 * np.mean([t / (1 - t * w) for t in (1, 3, 7)], axis=0)
    np.testing.assert_allclose(law.companion().r_transform(w), expected, rtol=1e-10)
    np.testing.assert_allclose(
        law.s_transform(w) * (1 + w / 2), rs.discrete([1, 3, 7]).s_transform(w), rtol=1e-10
    )


def test_what_has_no_real_spectrum_or_no_transform_is_refused():
    with pytest.raises(rs.RmtsymError, match="need not be real"):
        rs.free_multiply(SIGNS, rs.semicircle())
    with pytest.raises(rs.RmtsymError, match="mean 0"):
        _ = rs.semicircle().s_transform


def test_the_branch_is_kept_where_another_passes_close_to_it():
    law, z = rs.free_add(MP(2).inverse(1), -MP(3)), np.linspace(-2, -0.5, 300) + 1e-9j
    # Subordination, by an iteration that has no other limit: the R-transform of -MP(3) is -1/(1 + 3w).
    m = np.full(len(z), 1j)
    for _ in range(300):
        x = 1 / (z + 1 / (1 - 3 * m))
        y = x - 1
        wishart = (-1 - y + np.sqrt(y - (1 - 2**0.5) ** 2) * np.sqrt(y - (1 + 2**0.5) ** 2)) / (4 * y)
        m = (m - x * (1 + x * wishart)) / 2
    np.testing.assert_allclose(law.stieltjes(z), m, rtol=1e-9)


def test_a_sum_with_an_inverse_keeps_its_branch_though_two_agree_at_infinity():
    law = rs.free_add(MP(3.8).inverse(1), rs.semicircle(0.3))
    z = np.linspace(-1, 2, 31) + 0.3j
    m = law.stieltjes(z)
    np.testing.assert_allclose(MP(3.8).inverse(1).stieltjes(z + 0.3 * m), m, rtol=1e-11)
    assert (m.imag > 0).all()


def test_a_product_with_an_inverse_has_the_edges_of_a_fisher_matrix():
    h = (0.25 + 0.5 - 0.25 * 0.5) ** 0.5
    law = rs.free_multiply(MP(0.25), MP(0.5).inverse())
    np.testing.assert_allclose(law.support(), [(4 * (1 - h) ** 2, 4 * (1 + h) ** 2)], rtol=1e-10)


def test_rounding_in_a_gap_adds_no_interval_to_the_support():
    """A free sum with 1/7 at 7, well apart from the rest, has one interval there, which holds that mass."""
    law = rs.free_add(rs.discrete([3, 0, 0.5, 1, 2, 7], [1, 2, 1, 1, 1, 1]), rs.discrete([0.5, 2], [2, 1]))
    ((lo, _),) = (pair for pair in law.support() if pair[0] > 7)
    assert lo == pytest.approx(7.605, abs=0.01)  # from one draw of size 840
    assert law.sf(lo) == pytest.approx(1 / 7)


def test_an_interval_that_float64_cannot_resolve_is_refused():
    law = rs.sample_covariance(rs.discrete([1e-8, 1e4, 1e8], [1, 1, 2]), 0.1).inverse(2e7)
    with pytest.raises(rs.RmtsymError, match="too narrow for float64"):
        law.expect("sqrt(x)")


@pytest.mark.parametrize(
    ("values", "c"), [(1 / np.arange(1, 201) ** 2, 0.5), (np.delete(np.linspace(1, 2, 60), 31), 1e-3)]
)
def test_no_narrow_gap_of_a_product_is_missed(values, c):
    """The sample covariance's own solver finds each gap from its two neighbouring eigenvalues."""
    product, direct = rs.free_multiply(MP(c), rs.discrete(values)), rs.sample_covariance(values, c)
    assert len(direct.support()) > 1
    np.testing.assert_allclose(product.support(), direct.support(), rtol=1e-11)


def test_a_wigner_matrix_spreads_each_of_many_far_atoms():
    t = np.array([13.25, -8.75, 0.75, 5, 14, -12.5, 6, 3.25, -3.5, -6.5, 8.25, 5.75, -6.75, 1.25])
    law, u = rs.free_add(rs.semicircle(0.5), rs.discrete(t)), np.linspace(-15, 16, 200_001) + 1e-7
    # Biane 1997: the support is the image of the u at which 0.5 E[1/(u - t)^2] > 1.
    u = u[np.flatnonzero(np.diff(0.5 * np.mean(1 / (u[:, None] - t) ** 2, axis=1) > 1))]
    edges = u + 0.5 * np.mean(1 / (u[:, None] - t), axis=1)
    np.testing.assert_allclose(np.ravel(law.support()), edges, atol=1e-6)
    assert float(law.expect("Abs(x + 20)^2")) == pytest.approx(np.mean((t + 20) ** 2) + 0.5, rel=1e-11)


def test_a_product_with_a_centred_law_keeps_its_branch_and_its_digits_at_zero():
    """At 0 the subordinated arguments vanish, so the density is the semicircle's times E[1/b]."""
    law = rs.free_multiply(rs.semicircle(), rs.discrete(range(1, 15)))
    expected = np.mean(1 / np.arange(1, 15)) / np.pi
    np.testing.assert_allclose(law.pdf([1e-9, -1e-14]), expected, rtol=1e-12)


def test_nested_laws_are_solved_as_one_system():
    A, B = rs.discrete([0, 1]), rs.discrete([0, 2, 3])
    left = rs.free_add(rs.free_add(A, B), rs.semicircle(0.01))
    right = rs.free_add(A, rs.free_add(B, rs.semicircle(0.01)))
    np.testing.assert_allclose(left.support(), right.support(), rtol=1e-11)
    variance = 0.25 + 14 / 9 + 0.01
    assert float(left.expect("Abs(x + 1)^2")) == pytest.approx(variance + (19 / 6) ** 2, rel=1e-11)


@pytest.mark.parametrize(
    "operand",
    [
        rs.covariance_mixture([[1, 1], [1, 1]], 0.5),
        (2 * rs.sample_covariance([1, 1 + 1e-14], 2)).companion() / 4,
    ],
    ids=["mixture", "companion"],
)
def test_any_law_can_be_an_operand(operand):
    """Both are Marchenko-Pastur with c = 1/2, and R-transforms add."""
    edges = 3 * (1 - 6**-0.5) ** 2, 3 * (1 + 6**-0.5) ** 2
    np.testing.assert_allclose(rs.free_add(operand, 2 * MP(0.25)).support(), [edges], rtol=1e-10)


def test_a_sum_of_three_wishart_matrices_of_low_rank_has_one_interval():
    law = rs.free_add(rs.free_add(MP(4), MP(4)), MP(4))
    np.testing.assert_allclose(law.support(), [(7 - 4 * 3**0.5, 7 + 4 * 3**0.5)], rtol=1e-12)
