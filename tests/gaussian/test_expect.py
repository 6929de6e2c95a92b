"""Gaussian means with any mean and variance."""

import math

import pytest
from mpmath import mp

import rmtsym as rs


@pytest.mark.parametrize(
    ("source", "law", "right"),
    [
        ("Phi(x - 1)", {}, 0.2397500610934767),
        ("sin(x)", {"mean": 1, "variance": 4}, 0.1138807140643681),
        ("sqrt(5*pi/4)*(-2 < x < -1/2)", {"variance": "5/8"}, 0.5109494011700351),
        ("x^4", {"mean": 2, "variance": 3}, 16 + 6 * 4 * 3 + 3 * 9),
        ("exp(x)", {"mean": -1, "variance": 6}, math.exp(2)),
        ("relu(x)", {"mean": 1e20}, 1e20),
        ("sin(x)", {"mean": 1e22}, math.sin(1e22) * math.exp(-0.5)),
        ("tanh(x)", {"mean": 1, "variance": 0}, math.tanh(1)),
    ],
)
def test_known_means_are_closed_and_right(source, law, right):
    f = rs.expect(source, **law)
    assert f.form == "closed"
    assert float(f) == pytest.approx(right, rel=1e-12, abs=0)


@pytest.mark.parametrize(("m", "s"), [(0.5, 2), (-30, 1), (3, -0.25), (0, 1e4)])
def test_the_mean_and_variance_may_be_symbols(m, s):
    with mp.workdps(50):
        z = mp.mpf(m) / abs(s)
        right = abs(s) * (z * mp.ncdf(z) + mp.npdf(z))
    assert rs.expect("relu(x)", mean="m", variance="s^2")(m=m, s=s) == pytest.approx(
        float(right), rel=1e-12, abs=0
    )


@pytest.mark.parametrize(
    ("source", "mean", "right"),
    [("tanh(x)", 50, 1), ("tanh(x)", 1e6, 1), ("sigmoid(x)", -500, math.exp(-499.5))],
)
def test_an_integral_follows_a_distant_mean(source, mean, right):
    assert float(rs.expect(source, mean=mean)) == pytest.approx(right, rel=1e-10, abs=0)


@pytest.mark.parametrize(
    ("source", "law", "reason"),
    [
        ("x", {"variance": -1}, "variance"),
        ("x^2", {"mean": "x"}, "variable"),
        ("exp(x^2)", {}, "diverges"),
    ],
)
def test_a_law_that_gives_no_mean_is_refused(source, law, reason):
    with pytest.raises(rs.RmtsymError, match=reason):
        rs.expect(source, **law)


def test_a_symbolic_variance_must_not_turn_out_negative():
    with pytest.raises(rs.RmtsymError):
        rs.expect("x^2", variance="a - b")(a=1, b=2)
