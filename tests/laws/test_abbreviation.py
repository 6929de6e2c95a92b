"""The laws of an activation are written in a1 and nu, and a law's passage says each thing once."""

import math
import pickle

import pytest
import sympy as sp

import rmtsym as rs

a1, nu = sp.Symbol("a1", real=True), sp.Symbol("nu", positive=True)
RELU = {a1: sp.Rational(1, 2), nu: sp.Rational(1, 2) - 1 / (2 * sp.pi)}


def test_the_cumulants_of_a_kernel_keep_the_names_and_their_values():
    # Cheng and Singer's law is a shifted Marchenko-Pastur law plus a free semicircle.
    law = rs.inner_product_kernel("relu", c="1/3")
    for f, expected in ((law.free_cumulant(2), 3 * nu), (law.moment(3), 9 * a1**3)):
        assert f.body == expected
        assert sp.expand(f.expr - expected.subs(RELU)) == 0
        assert {x for x, _ in f.definitions} == expected.free_symbols
        assert not f.parameters
    assert law.expect("x^2 + x^3").body.free_symbols == {a1, nu}
    assert law.r_transform.body.has(a1, nu)
    assert not law.r_transform.body.has(sp.pi)


def test_the_steps_define_the_names_and_then_use_them():
    first, second, *rest = rs.random_feature_spectrum("relu", 0.5, 2).moment(2).steps
    assert [sp.expand(x.after - RELU[x.before]) for x in (first, second)] == [0, 0]
    assert all(not sp.Tuple(x.before, x.after).has(sp.pi) for x in rest)


def test_rational_constants_get_no_name():
    assert rs.inner_product_kernel("t^3", c=1).moment(2).body == 15


def test_an_even_activation_gives_a_semicircle_in_nu_alone():
    law, variance = rs.inner_product_kernel("abs", c=1), 1 - 2 / math.pi
    assert law.edges.upper.body == 2 * sp.sqrt(nu)
    assert float(law.pdf.expr.subs(law.pdf.variable, 0)) == pytest.approx(1 / (math.pi * variance**0.5))


def test_a_name_that_is_taken_gets_a_prime():
    law, variance = rs.inner_product_kernel("relu", c="nu"), float(RELU[nu])
    assert law.moment(2)(nu=4) == pytest.approx(variance / 4)
    assert law.subs(nu=1).expect("nu*x^2")(nu=3) == pytest.approx(3 * variance)
    both = rs.free_add(law.subs(nu=1), rs.inner_product_kernel("abs", c=1)).moment(2)
    assert [x.name for x, _ in both.definitions] == ["nu", "nu'"]
    assert float(both) == pytest.approx(variance + 1 - 2 / math.pi)


def test_a_document_displays_the_equation_and_names_the_law_once():
    law = rs.random_feature_spectrum("t*Phi(t) + t*exp(-t^2/2)/4", c=0.5, width=2)
    source = rs.document("x", law, steps=False).latex()
    equation = source.partition("$m(z)$ solves\n\\begin{align*}")[2].partition("\\end")[0]
    assert r"\nu" in equation
    assert r"\pi" not in equation
    assert source.count("random features") == 1
    assert str(pickle.loads(pickle.dumps(law.moment(2)))) == str(law.moment(2))


def test_a_law_with_no_equation_is_named_once_and_its_population_moments_together():
    source = rs.document("x", rs.sample_covariance(range(1, 40), c=0.5)).latex()
    assert source.count("sample covariance law") == source.count("evaluated numerically") == 1


def test_a_spike_is_written_in_the_same_names():
    law = rs.inner_product_kernel("abs", c=1)
    spike = rs.spike(law)
    assert spike.threshold.body == sp.sqrt(nu)  # the semicircle's standard deviation
    assert not spike.location.body.has(sp.pi)
    assert spike.strength(eigenvalue=spike.location(ell=2)) == pytest.approx(2)
    assert "pass it" not in spike.strength.latex()
    with pytest.raises(rs.RmtsymError, match="nu names a constant"):
        rs.spike(law, "non-informative", fourth_moment="nu")
