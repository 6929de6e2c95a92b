"""Laws at or next to c = 1, and laws with integrals in their equations."""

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
