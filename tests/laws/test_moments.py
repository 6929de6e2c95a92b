"""Moments and free cumulants."""

import json
from math import comb
from pathlib import Path

import numpy as np
import pytest
import sympy as sp

import rmtsym as rs

SYMBOLIC = json.loads((Path(__file__).parents[1] / "data" / "laws.json").read_text())["symbolic"]
MP = rs.marchenko_pastur
(c,) = MP().symbols


@pytest.mark.parametrize(
    ("name", "law"),
    [
        ("wigner_plus_wishart", rs.free_add(rs.semicircle(), MP())),
        ("wishart_times_wishart_same_c", rs.free_multiply(MP(), MP())),
    ],
)
def test_symbolic_moments_and_equations_match_the_reference(name, law):
    entry = SYMBOLIC[name]
    expected = [sp.sympify(x, {"c": c}) for x in entry["moments_0_to_10"]]
    assert [law.moment(k).expr for k in range(11)] == expected
    assert sp.cancel(law.equation / sp.sympify(entry["polynomial"], {"c": c})).is_number


def test_marchenko_pastur_moments_are_narayana_polynomials():
    for k in (1, 4, 12):
        assert MP().moment(k).expr == sum(comb(k, j) * comb(k - 1, j) * c**j / (j + 1) for j in range(k))
        assert MP().free_cumulant(k).expr == c ** (k - 1)


def test_moments_count_walks():
    assert [rs.semicircle().moment(k).expr for k in (2, 3, 4, 6, 8)] == [1, 0, 2, 5, 14]
    assert [rs.kesten_mckay(3).moment(k).expr for k in (0, 2, 4, 6)] == [1, 3, 15, 87]


def test_a_kernel_law_has_mean_zero_and_variance_nu_over_c():
    law = rs.inner_product_kernel("relu", 0.25)
    assert (law.mean(), law.var()) == pytest.approx((0, 4 * (0.5 - 0.5 / np.pi)))


def test_the_moments_of_a_large_population_have_names_of_their_own():
    a, b = np.arange(1.0, 50), np.sqrt(np.arange(1.0, 30))
    assert rs.sample_covariance(a).moment(2)(c=0.5) == pytest.approx(np.mean(a * a) + 0.5 * a.mean() ** 2)
    mean = rs.free_add(rs.discrete(a), rs.discrete(b)).moment(1)
    assert float(mean) == pytest.approx(a.mean() + b.mean())
    assert len(mean.expr.free_symbols) == 2


def test_inverse_moments_are_those_of_an_inverse_wishart():
    assert sp.cancel(MP().inverse().moment(2).expr - 1 / (1 - c) ** 3) == 0
    assert sp.cancel(MP().moment(-3).expr - (1 + c) / (1 - c) ** 5) == 0


SMALL = rs.sample_covariance([1, 3], 0.4)


@pytest.mark.parametrize(
    "law",
    [
        SMALL,
        SMALL.companion(),
        SMALL.inverse(1),
        1 - 2 * SMALL,
        rs.sample_covariance(MP(0.5), 3),
        rs.wachter(2, 3),
        rs.random_feature_spectrum("relu", 0.5, 0.6),
        rs.inner_product_kernel("sign", 2),
        rs.free_multiply(rs.semicircle() + 1, rs.discrete([1, 2])),
    ],
    ids=repr,
)
def test_the_series_of_moments_agrees_with_the_integral_of_the_density(law):
    nodes, weights = np.polynomial.legendre.leggauss(300)
    angle, total = np.pi * (nodes + 1) / 2, sum(mass * x**3 for x, mass in law.atoms())
    for lo, hi in law.support():
        x = lo + (hi - lo) * np.sin(angle / 2) ** 2
        total += (hi - lo) * np.pi / 4 * (weights * np.sin(angle)) @ (x**3 * law.pdf(x))
    assert float(law.moment(3)) == pytest.approx(total, rel=1e-8)


def test_the_moments_of_an_inverse_keep_their_digits_at_a_hard_edge():
    law = rs.sample_covariance(range(1, 15), 1)
    assert law.inverse(1e-6).mean() == pytest.approx(law.stieltjes(-1e-6), rel=1e-11)
