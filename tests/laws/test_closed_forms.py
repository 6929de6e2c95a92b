"""Printed results at the ends of their domains, and for spectra of both signs."""

import numpy as np
import pytest
import sympy as sp
from mpmath import mp

import rmtsym as rs


def at(expr, **values):
    return sp.S(expr).xreplace({x: sp.S(values[x.name]) for x in sp.S(expr).free_symbols})


@pytest.mark.parametrize("w", [-0.02, 0.02])
def test_the_s_transform_of_a_law_with_a_negative_mean_continues_its_value_at_0(w):
    atoms = [-3, -2, 1]
    # sum x/(z - x) = 3 w, on the branch that comes in from infinity.
    z = mp.findroot(lambda z: sum(x / (z - x) for x in atoms) - 3 * w, -4 / (3 * w))
    assert rs.discrete(atoms).s_transform(w=w) == pytest.approx(float((1 + w) / (w * z)), rel=1e-11)


def test_the_s_transform_of_a_negative_law_passes_its_check():
    assert (-rs.wachter(2, 3)).s_transform.verify().status == "passed"


def test_a_scaling_that_lifts_no_outlier_has_no_finite_threshold():
    """For the semicircle about h, -1 - z m(z) is 1 + h at the top edge."""
    spike = rs.spike(rs.semicircle() - 1.5, "multiplicative")
    assert spike.threshold.expr == sp.oo
    assert spike.location(ell=100) == pytest.approx(0.5)
    threshold = rs.spike(rs.semicircle() + "h", "multiplicative").threshold
    assert threshold(h=-0.5) == pytest.approx(2)
    with pytest.raises(rs.RmtsymError, match="keep any scaling"):
        threshold(h=-1.5)


def test_an_infinite_threshold_is_found_without_a_closed_form():
    law = rs.free_add(rs.semicircle(), rs.marchenko_pastur(0.5)) - "h"
    with pytest.raises(rs.RmtsymError, match="infinite"):
        rs.spike(law, "multiplicative").threshold(h=3.5)
    assert rs.spike(law.subs(h=3.5), "multiplicative").threshold.expr == sp.oo


@pytest.mark.parametrize(
    ("law", "values"),
    [
        (rs.wachter(), {"a": 2, "b": 1}),
        (rs.wachter("a", 1) * "k", {"a": "3/2", "k": 3}),
        (rs.wachter(1, "b") * "k", {"b": 2, "k": -5}),
        (rs.marchenko_pastur() * "k", {"c": 1, "k": -2}),
    ],
)
def test_the_printed_threshold_at_a_hard_edge_is_0(law, values):
    assert abs(at(rs.spike(law).threshold.expr, **values).evalf()) < 1e-30


def test_symbolic_atoms_follow_the_rank_and_the_map():
    assert rs.marchenko_pastur().inverse().atoms() == []
    ((place, mass),) = rs.marchenko_pastur().inverse("s").atoms()
    assert (at(place, s=4), at(mass, c=3), at(mass, c="1/3")) == (sp.S("1/4"), sp.S("2/3"), 0)
    law = rs.sample_covariance([0, 1, "s"])  # of rank min(2p/3, n)
    ((place, mass),), ((_, other),) = law.atoms(), law.companion().atoms()
    assert [place, at(mass, c=1), at(mass, c=4)] == [0, sp.S("1/3"), sp.S("3/4")]
    assert [at(other, c=1), at(other, c=4)] == [sp.S("1/3"), 0]
    with pytest.raises(rs.RmtsymError, match="clear of 0"):
        rs.marchenko_pastur(2, "v").inverse().atoms()


def test_an_atom_close_to_the_edge_of_a_quadratic_law_is_found():
    """B has rank 0.999 p, so A (A + B)^-1 is the identity on a thousandth of the space."""
    law = rs.wachter(1e4, 0.999)
    assert np.allclose(law.atoms(), [(1, 0.001)], rtol=1e-12, atol=0)
    assert law.cdf(1 - 1e-11) == pytest.approx(0.999, abs=1e-12)


def test_an_atom_that_rounds_to_an_edge_is_refused():
    with pytest.raises(rs.RmtsymError, match="atom at 1 cannot be told"):
        rs.wachter(1e10, 0.999).atoms()


@pytest.mark.parametrize(
    ("law", "places"),
    [
        (rs.law("m*(1 - z) = 1"), [1]),
        (rs.law("m*(1 - z)*(2 - z) = 3/2 - z"), [1, 2]),
        (rs.law("m = 1/(1 - z)") * -3, [-3]),
        (rs.discrete([4]).inverse(), [0.25]),
    ],
)
def test_a_linear_equation_is_solved_before_its_transform_is_printed(law, places):
    expected = np.mean([1 / (x - 5j) for x in places])
    assert complex(at(law.stieltjes.expr, z=5 * sp.I)) == pytest.approx(expected)


@pytest.mark.parametrize("function", ["log(-1 - x)", "log(-c - x)", "log(-x)"])
def test_a_logarithm_of_negative_numbers_has_no_closed_mean(function):
    mean = rs.marchenko_pastur().expect(function)
    assert mean.form == "integral"
    with pytest.raises(rs.RmtsymError):
        mean(c=0.5)
