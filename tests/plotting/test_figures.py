"""Figures show the right curves."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import rmtsym as rs


@pytest.fixture
def ax():
    return Figure().subplots()


def test_an_activation_is_drawn_beside_its_hermite_approximations(ax):
    assert rs.plot(rs.activation("relu"), ax, tau=4) is ax
    (t, s), (_, linear), (_, quadratic) = (line.get_data() for line in ax.lines[:3])
    np.testing.assert_allclose(s, np.maximum(t, 0))
    np.testing.assert_allclose(linear, np.sqrt(2 / np.pi) + t / 2, atol=1e-12)
    np.testing.assert_allclose(quadratic - linear, (t * t / 4 - 1) / np.sqrt(2 * np.pi), atol=1e-12)


def test_a_table_is_drawn_against_its_free_parameter(ax):
    rs.plot(rs.table(["relu", "abs"], ["d2"]), ax)
    for line, k in zip(ax.lines, (8, 2), strict=True):
        tau, d2 = line.get_data()
        np.testing.assert_allclose(d2, 1 / (k * np.pi * tau))


def test_an_array_is_swept(ax):
    rs.plot(rs.activation("leaky_relu(t, a)").d1, ax, tau=1, a=[-1, 0, 1])
    assert ax.lines[0].get_ydata().tolist() == [0, 0.25, 1]


def test_a_report_is_drawn_with_its_status(ax):
    rs.plot(rs.activation("relu").d2.verify(), ax)
    assert "passed" in ax.get_title()


def test_what_cannot_be_drawn_is_refused(ax):
    with pytest.raises(rs.RmtsymError, match="one free parameter"):
        rs.plot(rs.formula("a*b"), ax)
    with pytest.raises(rs.RmtsymError, match="cannot plot"):
        rs.plot("relu", ax)
