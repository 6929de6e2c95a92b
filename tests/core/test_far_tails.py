"""SymPy would ask for 10¹⁶ digits to find the sign of a sum that holds a tail of 10⁸ standard deviations."""

import pytest

import rmtsym as rs


def test_a_cancellation_beyond_reach_is_refused() -> None:
    with pytest.raises(rs.RmtsymError, match="cancels beyond"):
        rs.formula("sqrt(1 + exp(-a^2) - 1/Phi(a))")(a=1e8)


def test_equal_tails_cancel() -> None:
    assert rs.formula("Phi(a) - Phi(b)").evalf(a=1e5, b=1e5) == 0


@pytest.mark.slow
def test_an_unrolled_network_has_a_value_at_inputs_that_are_all_but_equal() -> None:
    network = rs.network("hardtanh", 2, 1, 0.1)
    near = network.unrolled.ntk(q1=1, q2=1, q12=1 - 1e-16)
    assert near == pytest.approx(network.ntk(q1=1, q2=1, q12=1), rel=1e-7)
