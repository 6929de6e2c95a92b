"""Regimes, Taylor expansions, the delta method and Linear Equivalents."""

import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
import sympy as sp

import rmtsym as rs
from rmtsym.reference import vectors


def spoiled(f: rs.Formula, factor: str = "1.02") -> rs.Formula:
    return replace(f, body=f.unfolded * sp.Rational(factor), definitions=())


@pytest.mark.parametrize(
    ("argument", "kind", "centre", "variance"),
    [
        ("x.x", "lln", 1, 2 / 50),
        ("x^T y", "lln", 0, 1 / 50),
        (r"\sqrt{n}(\|\mathbf{x}\|^2 - 1)", "clt", 0, 2),
        ("sqrt(n) x'y", "clt", 0, 1),
        ("z.w/p", "lln", 0, 1 / 20),
        ("z.w/sqrt(p)", "clt", 0, 1),
        ("|z - w|^2/p", "lln", 2, 8 / 20),
        ("sqrt(p) x.y", "clt", 0, 20 / 50),
        ("x.y + z.w/p", "lln", 0, 1 / 50 + 1 / 20),
        ("n*(x.y)^2", "non-gaussian", 1, 2),
        ("‖z‖²", "divergent", 20, 40),
        ("sqrt(n) x.x", "divergent", math.sqrt(50), 2),
    ],
)
def test_the_regime_follows_from_the_fluctuation(argument, kind, centre, variance):
    found = rs.regime(argument)
    sizes = {"n": 50, "p": 20}
    values = [f(**{x: sizes[x] for x in f.parameters}) for f in (found.centre, found.variance)]
    assert (found.kind, values) == (kind, pytest.approx([centre, variance]))
    assert found.verify().status == "passed"


def test_the_sampler_has_the_law_of_real_vectors():
    rng = np.random.default_rng(1)
    x, (z, w) = rng.normal(0, 3**-0.5, (200_000, 3)), rng.normal(size=(2, 200_000, 2))
    real = {"xx": np.sum(x * x, 1), "xy": x @ [0.6, 0, 0.8], "zz": np.sum(z * z, 1)}
    real |= {"zw": np.sum(z * w, 1), "ww": np.sum(w * w, 1)}
    for f in (lambda s: np.cos(s["xx"] * s["xy"]), lambda s: np.cos(s["zz"] + s["ww"] - 2 * s["zw"])):
        draws, weights = vectors.inner_products(list(real), 3, 2, seed=0)
        assert np.sum(weights * f(draws), axis=1).mean() == pytest.approx(f(real).mean(), abs=0.01)


def test_the_scaled_norm_has_variance_two_in_the_limit():
    assert rs.regime("sqrt(n) (x.x - 1)", "cos").mean.expr == sp.exp(-1)
    assert rs.regime("sqrt(n) x.y", "relu").mean.expr == 1 / sp.sqrt(2 * sp.pi)


def test_a_second_order_expansion_errs_by_n_to_the_minus_three_halves():
    found = rs.taylor("log(t)", "x.x")
    assert found.expansion(xx=1.1) == pytest.approx(0.1 - 0.01 / 2)
    # delta^3/3 with delta ~ N(0, 2/n), and E xi^6 = 15.
    assert found.remainder(n=100) == pytest.approx(math.sqrt(15) * (2 / 100) ** 1.5 / 3)
    assert found.expansion.latex().count(r"\delta - \frac{\delta^{2}}{2} + O_{\mathbb{P}}(n^{-3/2})") == 1
    assert "def " in found.expansion.code()


def test_the_inner_product_kernel_keeps_its_half():
    assert rs.taylor("exp", "z.w/p").bias(p=800) * 800 == pytest.approx(0.5)


def test_a_vanishing_derivative_improves_the_order():
    assert rs.taylor("cos", "x.y").remainder(n=10) == pytest.approx(math.sqrt(105) / 24 / 100)
    assert "remainder" not in rs.taylor("t^2", "x.x")


def test_the_delta_method():
    assert rs.delta_method("t^3", "x.x").variance.expr == 18
    assert rs.delta_method("exp(2t)", "x.y").variance.expr == 4
    assert rs.delta_method("t", "x.y + z.w/p").variance(n=10, p=5) == pytest.approx(3)


@pytest.mark.parametrize(
    ("function", "argument", "order"),
    [
        ("exp(-t/2)", "|z - w|^2/p", 2),
        ("tanh", "x.y + z.w/p + 1/n", 1),
        ("exp", "p x.x/n", 2),
        ("elu", "x.y", 1),
        ("abs(t)^3", "x.y", 2),
        ("relu", "x.y", 0),
        ("relu", "x.x", 2),
        ("log(a + t)", "x.x", 2),
        ("gelu", "x.y", 4),
    ],
)
def test_expansions_agree_with_simulation(function, argument, order):
    assert pickle.loads(pickle.dumps(rs.taylor(function, argument, order))).verify().status == "passed"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rs.taylor("relu", "x.y"), "derivative of order 1 jumps from 0 to 1"),
        (lambda: rs.taylor("elu", "x.y"), "derivative of order 2 jumps from 1 to 0"),
        (lambda: rs.taylor("hardswish", "3 x.x", 1), "jumps from 3/2 to 1"),
        (lambda: rs.delta_method("sign", "x.y"), "value jumps"),
        (lambda: rs.taylor("max(t, a)", "x.y"), "cannot tell"),
        (lambda: rs.taylor("sqrt(t)", "x.y"), "singular"),
        (lambda: rs.taylor("log(t)", "x.y - 1"), "not real"),
        (lambda: rs.taylor("exp", "sqrt(n) x.y"), "Hermite"),
        (lambda: rs.taylor("exp(n*t)", "x.y"), "put the scaling into the argument"),
        (lambda: rs.delta_method("exp", "(x.y)^2"), "does not become Gaussian"),
        (lambda: rs.regime("x.y", "cos"), "not in the central limit regime"),
        (lambda: rs.regime("z.w/log(p)"), "no order"),
        (lambda: rs.regime("x.z"), "not an inner product"),
        (lambda: rs.regime("sqrt(x.x)"), "polynomial"),
        (lambda: rs.regime("1/n"), "not made of inner products"),
        (lambda: rs.linear_equivalent("relu", "lln"), "jumps"),
        (lambda: rs.linear_equivalent("relu", "big"), "must be 'lln'"),
    ],
)
def test_what_has_no_expansion_is_refused(call, message):
    with pytest.raises(rs.RmtsymError, match=message):
        call()


def test_linear_equivalents_of_small_entries():
    found = rs.linear_equivalent("exp", "lln")
    assert found.equivalent(u=0.25) == 1.25
    assert 16_000 * found.error(n=16_000, p=16_000, a_sum=16_000**0.5 - 1e-9) == pytest.approx(0.5)
    assert rs.linear_equivalent("elu", "lln").verify().status == "passed"


def test_the_linear_equivalent_matches_three_observations_of_a_real_matrix():
    found = rs.linear_equivalent("relu")
    assert float(found.constant) == pytest.approx(0.39894, abs=1e-5)
    assert found.value(p=500, n=1000) == pytest.approx(0.25)
    assert found.error(p=500) == pytest.approx(math.sqrt((1 / 2 - 1 / (2 * math.pi)) / 500))
    rng = np.random.default_rng(0)
    u = rng.normal(size=(400_000, 4)) @ np.full(4, 0.5)
    exact, linear = np.maximum(u, 0), found.equivalent(u=u, w=rng.normal(size=len(u)))
    for observe in (np.mean, lambda v: np.mean(u * v), lambda v: np.mean(v * v)):
        assert observe(linear) == pytest.approx(observe(exact), abs=0.01)


@pytest.mark.parametrize(
    "make",
    [
        lambda: rs.taylor("exp", "x.x"),
        lambda: rs.delta_method("t^3", "x.x"),
        lambda: rs.regime("sqrt(n) (x.x - 1) + 1", "cos"),
        lambda: rs.linear_equivalent("exp", "lln"),
        lambda: rs.linear_equivalent("relu"),
    ],
)
def test_each_check_passes_and_catches_an_error_of_two_percent(make):
    for f in make().formulas:
        assert f.steps
        assert (f.verify().status, spoiled(f).verify().status) == ("passed", "failed")


def test_the_derivations_compile(pdflatex):
    results = (
        rs.taylor("exp(-t/2)", "|z - w|^2/p"),
        rs.delta_method("t^3", "x.x"),
        rs.linear_equivalent("relu"),
    )
    pdflatex(rs.document("Linearisation", *results, rs.regime("sqrt(n) x.y", "cos")).latex())


@pytest.mark.parametrize(
    ("argument", "f"), [("sqrt(n) (x.x - 1)", "exp(t^2/8)"), ("sqrt(n) (x.x^2 - 1)", "exp")]
)
def test_a_mean_that_is_infinite_at_every_size_has_no_limit(argument, f):
    with pytest.raises(rs.RmtsymError, match="grows too fast"):
        rs.regime(argument, f)


def test_growth_towards_a_light_tail_keeps_its_limit():
    assert rs.regime("sqrt(n) (x.x^2 - 1)", "exp(-t)").mean.expr == sp.exp(4)
    assert rs.regime("sqrt(n) x.y", "exp(t^2/8)").mean.expr == 2 / sp.sqrt(3)
