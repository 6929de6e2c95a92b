"""Gaussian linear and quadratic forms, and the cited bounds."""

import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
import sympy as sp
from matplotlib.figure import Figure
from scipy import optimize, stats
from scipy.optimize import minimize_scalar

import rmtsym as rs

B = np.random.default_rng(0).normal(size=(5, 5))
MEAN, COVARIANCE = np.linspace(-1, 1, 5), B @ B.T / 5
CITED = ("sub-gaussian", "sub-exponential", "hoeffding", "lipschitz", "hanson-wright")


def scaled(f, factor):
    return replace(f, body=f.body * sp.Rational(factor))


def test_the_sample_mean():
    form = rs.linear_form("1/n", "mu", "v").subs(n=50, mu=3, v=2)
    assert (float(form.mean), float(form.variance)) == pytest.approx((3, 2 / 50))
    assert form.mgf(s=0.5) == pytest.approx(math.exp(1.5 + 0.25 / 50))
    assert float(form.moment(4)) == pytest.approx(stats.norm(3, 0.2).moment(4))
    assert form.markov(t=0.4) == pytest.approx(stats.halfnorm(scale=0.2).mean() / 0.4)
    assert (form.chebyshev(t=0.4), form.chernoff(t=0.4)) == pytest.approx((1 / 4, math.exp(-2)))


def test_the_squared_norm_is_chi_squared():
    form = rs.quadratic_form()
    assert [form.moment(k)(n=7) for k in (1, 2, 5)] == pytest.approx(
        [stats.chi2(7).moment(k) for k in (1, 2, 5)]
    )
    assert form.chernoff(n=7, t=14) == pytest.approx((3 * math.exp(-2)) ** 3.5)
    assert form.markov(n=7, t=14) == pytest.approx(1 / 3)
    assert float(rs.quadratic_form(mean=2, n=3).moment(3)) == pytest.approx(stats.ncx2(3, 12).moment(3))
    with pytest.raises(rs.RmtsymError, match="infinite"):
        form.mgf(n=7, s=0.5)


def test_a_general_form_agrees_with_the_textbook_identities():
    form, A, C = rs.quadratic_form(B, MEAN, COVARIANCE), (B + B.T) / 2, COVARIANCE
    mean = np.trace(A @ C) + MEAN @ A @ MEAN
    assert float(form.mean) == pytest.approx(mean)
    assert float(form.variance) == pytest.approx(2 * np.trace(A @ C @ A @ C) + 4 * MEAN @ A @ C @ A @ MEAN)

    def log_mgf(s):
        M = np.eye(5) - 2 * s * A @ C
        return s * MEAN @ np.linalg.solve(M, A @ MEAN) - np.log(np.linalg.det(M)) / 2

    edge = 1 / (2 * np.linalg.eigvals(A @ C).real.max())
    best = optimize.minimize_scalar(
        lambda s: log_mgf(s) - s * (mean + 9), bounds=(0, edge), options={"xatol": 1e-9}
    )
    assert form.mgf(s=edge / 2) == pytest.approx(math.exp(log_mgf(edge / 2)))
    assert form.chernoff(t=9) == pytest.approx(math.exp(best.fun))


def test_the_lower_tail_comes_from_minus_a():
    lower = rs.quadratic_form(-1, n=10).chernoff
    assert stats.chi2(10).cdf(2) < lower(t=8) == pytest.approx((0.2 * math.exp(0.8)) ** 5)
    with pytest.raises(rs.RmtsymError, match="beyond the largest value"):
        lower(t=10)


@pytest.mark.parametrize(
    "arguments",
    [
        (rs.linear_form, [1, 2, 3, 4, 6], MEAN, COVARIANCE),
        (rs.quadratic_form, "1/n", "mu", "v"),
        (rs.quadratic_form, np.diag([1, 1, -3])),
        (rs.quadratic_form, -COVARIANCE, MEAN, np.outer(MEAN, MEAN) + np.diag([1, 1, 0, 0, 0])),
    ],
)
def test_each_check_passes_and_catches_a_fault(arguments):
    form = pickle.loads(pickle.dumps(arguments[0](*arguments[1:])))
    assert form.verify().status == "passed"
    for name, f in form.items():
        assert scaled(f, "0.02" if f.relation == "≤" else "1.02").verify().status == "failed", name


def test_a_bound_is_checked_as_a_bound():
    assert scaled(rs.quadratic_form().chernoff, 2).verify().status == "passed"


@pytest.mark.parametrize("name", [*CITED, "nonlinear-hanson-wright", "sample-covariance"])
def test_cited_bounds_hold_on_their_examples(name):
    bound = rs.cited_bound(name)
    assert "Liao and Mahoney" in bound.steps[0].source
    assert (bound.verify().status, scaled(bound, "0.001").verify().status) == ("passed", "failed")


def test_universal_constants_stay_symbols_until_they_are_given():
    bound = rs.cited_bound("Hanson-Wright", sigma=1, frobenius=10, spectral=1)
    assert bound.parameters == ("C", "t")
    assert bound(C=1, t=[10, 200]) == pytest.approx(2 * np.exp([-1, -200]), rel=1e-12, abs=0)
    assert rs.cited_bound("lipschitz", C=5).verify().status == "failed"


def test_the_figure_has_each_bound_above_its_simulated_tail():
    ax = rs.plot(rs.quadratic_form(n=20).verify(), ax=Figure().subplots())
    lines = {line.get_label(): dict(line.get_xydata()) for line in ax.lines}
    tail, chernoff = lines["simulated P(Q − E[Q] ≥ t)"], lines["Chernoff bound on P(Q − E[Q] ≥ t)"]
    assert len(lines) == 5
    for t, bound in chernoff.items():
        assert bound > tail[t] == pytest.approx(stats.chi2(20).sf(20 + t), rel=0.3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rs.quadratic_form(np.ones((2, 3))), "shape"),
        (lambda: rs.quadratic_form([[1, 2], [3]]), "different lengths"),
        (lambda: rs.linear_form([1, np.nan]), "finite"),
        (lambda: rs.linear_form([1, 2], covariance=[[1, 2], [2, 1]]), "negative eigenvalue"),
        (lambda: rs.linear_form([1, 2], n=3), "leave n out"),
        (lambda: rs.linear_form([1, 2], mean="mu"), "not a number"),
        (lambda: rs.quadratic_form([[0, 1], [-1, 0]]), "constant"),
        (lambda: rs.quadratic_form(covariance=-1), "positive"),
        (lambda: rs.quadratic_form(n=2.5), "whole number"),
        (lambda: rs.quadratic_form(mean="t"), "its own meaning"),
        (lambda: rs.cited_bound("bernstein"), "choose from"),
        (lambda: rs.quadratic_form(B).mgf.code(), "no stand-alone code"),
        (lambda: rs.cited_bound("hanson-wright", frobenius=1, spectral=2), "no matrix"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(rs.RmtsymError, match=message):
        call()


def test_the_derivations_compile(pdflatex):
    forms = rs.linear_form("1/n"), rs.quadratic_form(), rs.quadratic_form(B, MEAN)
    cited = map(rs.cited_bound, (*CITED, "nonlinear-hanson-wright", "sample-covariance"))
    pdflatex(rs.document("Tails", *forms, *cited).latex())


def test_an_entry_of_small_variance_is_not_lost_beside_a_large_one():
    # The squared Mahalanobis distance is chi-squared, whatever the units.
    sd, R = np.array([1, 1e-9]), np.array([[1, 0.5], [0.5, 1]])
    q = rs.quadratic_form(np.linalg.inv(R) / np.outer(sd, sd), covariance=R * np.outer(sd, sd))
    assert (q.mean(), q.variance()) == pytest.approx((2, 4), rel=1e-11)


def test_a_form_that_would_overflow_is_refused():
    with pytest.raises(rs.RmtsymError, match="scale it down"):
        rs.quadratic_form(1e200 * np.eye(2))


@pytest.mark.parametrize("seed", range(6))
def test_chernoff_near_the_pole_of_an_indefinite_form(seed):
    rng = np.random.default_rng(seed)
    A, mu = (M := rng.normal(size=(10, 10))) + M.T, rng.normal(size=10)
    (lam, U), form = np.linalg.eigh(A), rs.quadratic_form(A, mu, 1)
    m2 = (U.T @ mu) ** 2
    for t in np.array([5, 8]) * float(form.variance) ** 0.5:

        def exponent(s, t=t):
            return (
                np.sum(s * lam * m2 / (1 - 2 * s * lam) - np.log(1 - 2 * s * lam) / 2 - s * lam * (1 + m2))
                - s * t
            )

        best = minimize_scalar(exponent, bounds=(0, 0.5 / lam[-1]), options={"xatol": 1e-12})
        assert form.chernoff(t=t) == pytest.approx(np.exp(best.fun), rel=1e-7)
