"""CDFs and quantiles at many points, against textbook forms."""

import numpy as np
import pytest

import rmtsym as rs
from rmtsym.core.errors import RmtsymError
from rmtsym.laws.solvers.interpolant import Interpolant


def semicircle(x):
    return 0.5 + (x * np.sqrt(4 - x * x) / 4 + np.arcsin(x / 2)) / np.pi


def arcsine(x):
    return 0.5 + np.arcsin(x / 2) / np.pi


@pytest.mark.parametrize(("law", "cdf"), [(rs.semicircle(), semicircle), (rs.kesten_mckay(2), arcsine)])
def test_many_points_keep_the_accuracy(law, cdf):
    x = np.linspace(-2, 2, 3001)
    np.testing.assert_allclose(law.cdf(x), cdf(x), rtol=0, atol=1e-13)
    np.testing.assert_allclose(law.ppf(cdf(x)), x, rtol=0, atol=1e-10)


def test_gaps_and_an_atom_are_kept():
    """A mixture of one class is a sample covariance, which has an engine of its own."""
    law, same = rs.covariance_mixture([[1.0, 40.0, 0.0]], 0.3), rs.sample_covariance([1, 40, 0], 0.3)
    x, q = np.linspace(-1, 80, 5000), np.linspace(0.001, 0.999, 2000)
    np.testing.assert_allclose(law.cdf(x), same.cdf(x), rtol=0, atol=1e-11)
    np.testing.assert_allclose(law.ppf(q), same.ppf(q), rtol=1e-9)


@pytest.mark.parametrize(
    "cdf", [np.cbrt, lambda x: np.abs(x - 0.3) / 9 + x, lambda x: x + 1e-9 * np.tanh((x - 0.41) * 1e7)]
)
def test_a_value_is_right_or_missing(cdf):
    x = np.concatenate([np.linspace(0, 1, 9999), np.geomspace(1e-30, 1, 99), 0.41 + np.arange(-9, 9) * 1e-7])
    found = Interpolant(cdf, np.array([[0.0, 1.0]]))(x)[0]
    assert np.nanmax(np.abs(found - cdf(x))) < 1e-13
    assert 0 < np.isnan(found).mean() < 0.02


def test_a_solver_that_fails_at_a_node_leaves_the_points_to_the_caller():
    def cdf(x):
        raise RmtsymError("did not converge")

    assert np.isnan(Interpolant(cdf, np.array([[0.0, 1.0]]))(np.linspace(0, 1, 9))).all()
