"""Mixtures, their fit to data, and the Neyman-Pearson test."""

import numpy as np
import pytest
import sympy as sp
from scipy import stats

import rmtsym as rs


def test_the_moments_of_the_test_statistic_are_those_of_liao() -> None:
    p = 200
    test = rs.neyman_pearson([2 * np.eye(p)[0], 0], [np.eye(p), (1 + 2 / p**0.5) * np.eye(p)])
    assert p * float(test.mean_1) == pytest.approx(5.179392, abs=1e-6)
    assert p * p * float(test.variance_1) == pytest.approx(18.421257, abs=1e-6)
    assert float(test.error_1) == pytest.approx(0.11376, abs=1e-5)
    assert float(test.error) == pytest.approx((float(test.error_1) + float(test.error_2)) / 2)
    assert test.verify().status == test.exact_error.verify().status == "passed"


def test_a_common_covariance_gives_the_bayes_error_with_priors() -> None:
    rng = np.random.default_rng(0)
    A, d = rng.normal(size=(6, 6)), rng.normal(size=6)
    C = A @ A.T + np.eye(6)
    z, shift = np.sqrt(d @ np.linalg.solve(C, d)), np.log(3)
    expected = 0.25 * stats.norm.sf(z / 2 - shift / z) + 0.75 * stats.norm.sf(z / 2 + shift / z)
    assert float(rs.neyman_pearson([d + 5, np.full(6, 5)], [C, C], [10, 30]).error) == pytest.approx(
        expected, 1e-10
    )


def test_covariances_that_do_not_commute_enter_through_a_trace_and_not_a_norm() -> None:
    p = 200
    C, swap = np.diag(np.tile([1.0, 5], p // 2)), np.kron(np.eye(p // 2), [[0, 1], [1, 0]])
    assert p * p * float(rs.neyman_pearson([0, 0], [C + 2 / p**0.5 * swap, C]).variance_1) == pytest.approx(
        1.6
    )
    assert p * p * float(rs.neyman_pearson([2 * np.eye(p)[0], 0], [4, 4]).variance_1) == pytest.approx(4)


@pytest.mark.parametrize("spikes", [1, 3])
def test_the_error_is_exact_where_a_few_directions_dominate(spikes) -> None:
    Q = np.linalg.qr(np.random.default_rng(0).normal(size=(50, 50)))[0]
    units = np.linspace(1, 3, 50)[:, None] * Q
    C = [units * np.where(np.arange(50) < spikes, level, 1) @ units.T for level in (1, 9)]
    test, radius = rs.neyman_pearson([0, 0], C), spikes * np.log(9) * 9 / 8
    expected = stats.chi2.sf(radius, spikes), stats.chi2.cdf(radius / 9, spikes)
    assert [float(test.error_1), float(test.error_2)] == pytest.approx(expected, 1e-9)


def test_the_exact_error_keeps_its_digits_in_any_dimension() -> None:
    p = np.array([1, 10, 1000, 10**9])
    a = np.array([3, 3, 1, 1e-4])
    radius = p * np.log1p(a) * (1 + a) / a
    expected = (stats.chi2.sf(radius, p) + stats.chi2.cdf(radius / (1 + a), p)) / 2
    assert rs.neyman_pearson([0, 0], [1, "1 + a"]).exact_error(p=p, a=a) == pytest.approx(expected, 1e-7, 0)


def test_a_line_is_cut_at_the_two_points_where_the_densities_meet() -> None:
    lo, hi = np.sort(np.roots([3, 2, -1 - 8 * np.log(2 / 3 * 2)]))
    expected = 0.4 * (stats.norm.cdf(lo) + stats.norm.sf(hi)) + 0.6 * np.diff(stats.norm.cdf([lo, hi], 1, 2))
    assert float(rs.neyman_pearson([[0], [1]], [1, 4], [2, 3]).error) == pytest.approx(expected[0], 1e-10)


@pytest.mark.parametrize("covariance", [1, [1, 2], [[2, 1], [1, 2]]])
@pytest.mark.parametrize(("sizes", "error"), [([1, 1], 0.5), ([1, 3], 0.25)])
def test_identical_classes_leave_only_the_priors(covariance, sizes, error) -> None:
    assert float(rs.neyman_pearson([[1, 2]] * 2, [covariance] * 2, sizes).error) == error


def test_a_formula_in_symbols_takes_arrays_later() -> None:
    mu = rs.vector("mu", "p")
    error = rs.neyman_pearson([-mu, mu], ["v", "v"]).error
    assert error(mu=[0.6, 0.8], v=[1, 4]) == pytest.approx(stats.norm.sf([1, 0.5]))
    with pytest.raises(rs.RmtsymError, match="no value was given for mu"):
        error(v=1)


def test_the_growth_rates_are_derived_and_leave_an_error_between_0_and_a_half() -> None:
    rates = rs.growth_rates()
    assert (rates.mean_exponent.expr, rates.covariance_exponent.expr) == (0, -sp.S.Half)
    assert rates.error(snr=4, epsilon=0) == pytest.approx(stats.norm.sf(1))
    assert rates.verify().status == "passed"


def test_a_fit_to_random_labels_predicts_chance() -> None:
    X, y = np.random.default_rng(1).normal(size=(200, 200)), np.arange(200) % 2
    assert float(rs.lssvm("exp(-t/2)", rs.fit_mixture(X, y)).test_error) > 0.43
    assert float(rs.lssvm("exp(-t/2)", rs.fit_mixture(X, y, shrink=False)).test_error) < 0.25


def test_a_fit_predicts_what_the_true_classes_do() -> None:
    p = 150
    true = rs.mixture([1.2 * np.eye(p)[0], -1.2 * np.eye(p)[0]], [1, np.tile([1.4, 0.8], p // 2)], [150, 100])
    fitted = [rs.fit_mixture(*true.sample(seed=k)) for k in range(6)]
    errors = [float(rs.lssvm("exp(-t/2)", x).test_error) for x in fitted]
    assert np.mean(errors) == pytest.approx(float(rs.lssvm("exp(-t/2)", true).test_error), abs=0.02)


def test_a_fit_keeps_a_spike_of_the_covariance_along_the_means() -> None:
    p = 300
    true = rs.mixture([2 * np.eye(p)[0], -2 * np.eye(p)[0]], [[5, *np.ones(p - 1)]] * 2, [150, 150])
    errors = [float(rs.lssvm("exp(-t/2)", rs.fit_mixture(*true.sample(seed=k))).test_error) for k in range(4)]
    assert np.mean(errors) == pytest.approx(float(rs.lssvm("exp(-t/2)", true).test_error), abs=0.025)


def test_the_estimate_of_tau_is_consistent() -> None:
    X, _ = rs.mixture([np.eye(300)[0], 0], [1, 2], [300, 100]).sample()
    assert rs.estimate_tau(X) == pytest.approx(2 * (0.75 + 0.25 * 2), rel=0.02)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: rs.mixture([[0, 1], [1, 0]], [[[1, 2], [2, 1]], 1]), "C_1 has the eigenvalue -1"),
        (lambda: rs.mixture([[0, 1], [1, 0]], [[[1, 1], [0, 1]], 1]), "not symmetric"),
        (lambda: rs.mixture([[0, np.nan], [1, 0]], [1, 1]), "mu_1 holds nan at index 1"),
        (lambda: rs.mixture([[0, 1, 2], [1, 0]], [1, 1]), "dimensions differ"),
        (lambda: rs.mixture([[0, 1], [1, 0]], [1, 1, 1]), "2 means and 3 covariances"),
        (lambda: rs.mixture([[0, 1], [1, 0]], [1, 1], [0.5, 0.5]), "whole number of samples"),
        (lambda: rs.mixture([[0, 1]], [1]), "2 to 10 classes"),
        (lambda: rs.fit_mixture(np.ones((9, 2)), np.ones(9)), "one class only"),
        (lambda: rs.fit_mixture(np.full((8, 2), np.nan), np.arange(8) % 2), "nan in row 0, column 0"),
        (lambda: rs.fit_mixture(np.ones((8, 2)), [0, 1, np.nan, 1, 0, 1, 0, 1]), "missing label in row 2"),
        (lambda: rs.neyman_pearson([[0, 1], [1, 0]], [[1, 0], 1]), "singular"),
        (lambda: rs.neyman_pearson(np.eye(3), [1, 1, 1]), "two classes apart, and there are 3"),
    ],
)
def test_bad_classes_are_refused_with_the_cause(call, cause) -> None:
    with pytest.raises(rs.RmtsymError, match=cause):
        call()
