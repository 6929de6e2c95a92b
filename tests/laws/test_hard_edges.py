"""Laws at or next to c = 1, laws with integrals in their equations, and extreme spikes."""

import pytest

import rmtsym as rs


def test_a_mixture_has_its_mean_at_a_hard_edge():
    assert rs.covariance_mixture([1, 4], 1).mean() == pytest.approx(2.5)


@pytest.mark.parametrize("c", [1.0001, 0.999999])
def test_equal_classes_have_the_edges_of_marchenko_pastur(c):
    (edges,) = rs.covariance_mixture([1, 1], c).support()
    assert edges == pytest.approx(((1 - c**0.5) ** 2, (1 + c**0.5) ** 2), rel=1e-8, abs=0)


def test_a_kernel_law_with_integrals_can_be_checked():
    assert rs.inner_product_kernel("tanh", 0.5).moment(2).verify().status == "passed"


@pytest.mark.parametrize("ell", [1e8, 1e12, 1e16])
def test_a_strong_multiplicative_spike_keeps_its_digits(ell):
    (found,) = rs.spike(rs.marchenko_pastur(0.5), "multiplicative").outliers(ell)
    expected = (1 + ell) * (1 + 0.5 / ell), (1 - 0.5 / ell**2) / (1 + 0.5 / ell)
    assert found == pytest.approx(expected, rel=1e-13)


def test_a_spike_beside_an_atom_whose_mass_is_a_double_root():
    law = rs.random_feature_spectrum("relu", c=2, width=2)
    expected = 200 + law.mean() + law.var() / 200  # the start of the R-transform's series
    assert rs.spike(law, "additive").location(ell=200) == pytest.approx(expected, abs=1e-4)
