"""Cases are read back as the terminal prints them."""

import numpy as np
import pytest

import rmtsym as rs

X = np.linspace(-4, 4, 33)


@pytest.mark.parametrize("name", ["elu", "hardswish", "hardshrink", "1 + 2 elu(elu(t) + 1/2)", "softshrink"])
def test_printed_cases_are_read_back(name):
    act = rs.activation(name)
    np.testing.assert_allclose(rs.activation(repr(act))(X), act(X), rtol=1e-13)


def test_braces_round_a_conditional_are_still_brackets():
    np.testing.assert_array_equal(rs.activation("2{t if t > 0 else 0}")(X), 2 * np.maximum(X, 0))


def test_a_case_after_otherwise_is_refused():
    with pytest.raises(rs.RmtsymError, match="otherwise"):
        rs.activation("{t if t > 0; 0 otherwise; 1 if t < 0}")


def test_round_takes_ties_upwards():
    assert list(rs.activation("round(t)")([-1.5, -0.6, 0.4, 0.5, 2.5])) == [-1, -1, 0, 1, 3]
