"""Kernels as formulas: their closed forms, values, edges and checks."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from mpmath import mp

import rmtsym as rs

DATA = Path(__file__).parents[2] / "data"
ACTIVATIONS = json.loads((DATA / "activations.json").read_text())["activations"]
PUBLISHED = {x["id"]: x for x in json.loads((DATA / "published.json").read_text())["results"]}

# Liao 2019, Table 3.3, with the value at a = (1, 0.5) and b = (-0.3, 0.8).
R, RHO = "sqrt(q1*q2)", "(q12/sqrt(q1*q2))"
K_ABS = f"2*{R}*({RHO}*asin({RHO}) + sqrt(1 - {RHO}^2))/pi"
CLASSICAL = {
    "t": ("q12", 0.1),
    "relu": (f"{R}*({RHO}*acos(-{RHO}) + sqrt(1 - {RHO}^2))/(2*pi)", 0.17786636),
    "abs": (K_ABS, 0.61146546),
    "a*max(t, 0) + b*max(-t, 0)": (f"(a - b)^2*q12/4 + (a + b)^2*{K_ABS}/4", 0.27059416),
    "t > 0": (f"1/2 - acos({RHO})/(2*pi)", 0.26669168),
    "sign": (f"2*asin({RHO})/pi", 0.06676673),
    "z2*t^2 + z1*t + z0": ("z2^2*(2*q12^2 + q1*q2) + z1^2*q12 + z2*z0*(q1 + q2) + z0^2", 1.560125),
    "cos": ("exp(-(q1 + q2)/2)*cosh(q12)", 0.37343612),
    "sin": ("exp(-(q1 + q2)/2)*sinh(q12)", 0.03721963),
    "erf": ("2*asin(2*q12/sqrt((1 + 2*q1)*(1 + 2*q2)))/pi", 0.04342556),
    "exp(-t^2/2)": ("1/sqrt((1 + q1)*(1 + q2) - q12^2)", 0.50750961),
}
POINT = {"q1": 1.25, "q2": 0.73, "q12": 0.1, "a": 1, "b": 0.3, "z2": 0.5, "z1": -1.2, "z0": 0.7}


@pytest.mark.parametrize("source", CLASSICAL)
def test_classical_kernels_are_the_published_ones_and_about_as_short(source):
    K, published = rs.activation(source).kernel, rs.formula(CLASSICAL[source][0])
    ours, theirs = (f.evalf(30, **{x: POINT[x] for x in f.parameters}) for f in (K, published))
    assert abs(ours - theirs) < 1e-28
    assert float(ours) == pytest.approx(CLASSICAL[source][1], abs=1e-8)
    assert sp.count_ops(K.expr) <= sp.count_ops(published.expr) + 5


@pytest.mark.parametrize("entry", ACTIVATIONS, ids=lambda x: x["name"])
def test_kernels_match_the_reference_values(entry):
    K = rs.activation(entry["expr"]).kernel
    assert K.form == ("closed" if entry["cls"] in "PEF" else "integral")
    for row in entry["kernel"]:
        point = {name: row[name] for name in ("q1", "q2", "q12")}
        assert K(**point) == pytest.approx(float(row["value"]), rel=1e-11)
        with mp.workdps(25):
            assert abs(K.evalf(18, **point) / mp.mpf(row["value"]) - 1) < 1e-16


def test_published_kernels():
    point = {"q1": 2, "q2": "1/2", "q12": "3/5"}
    sources = {"n=0": "t > 0", "n=1": "relu", "n=2": "relu(t)^2"}
    expected = {sources[n]: value for n, value in PUBLISHED["cho_saul"]["value"].items()}
    expected |= {name: PUBLISHED[f"{name}_kernel"]["value"] for name in ("gelu", "elu")}
    for source, value in expected.items():
        assert rs.activation(source).kernel(**point) == pytest.approx(float(value), rel=1e-12)
    assert rs.activation("cos").kernel(**point) == pytest.approx(0.3396414715373218, rel=1e-14)


def test_relu_keeps_its_digits_on_the_edges_of_the_domain():
    act = rs.activation("relu")
    gap = (-1 + 1e-12) + 1
    assert act.kernel(q1=1, q2=1, q12=gap - 1) == pytest.approx(
        (2 * gap) ** 1.5 / (6 * np.pi), rel=1e-9, abs=0
    )
    assert act.kernel(q1=1, q2=1, q12=-0.5) == pytest.approx(0.05449889052211468, rel=1e-14)
    assert act.kernel(q1=0, q2=5, q12=0) == 0
    assert act.derivative.kernel(q1=1, q2=1, q12=1) == pytest.approx(0.5, rel=1e-14)


@pytest.mark.parametrize("source", ["relu", "sign", "hardtanh", "tanh"])
def test_a_rounded_gram_matrix_has_its_second_moments_on_the_diagonal(source):
    act, X = rs.activation(source), np.random.default_rng(0).standard_normal((30, 7))
    q = np.linalg.norm(X, axis=1) ** 2
    K = act.kernel(q1=q[:, None], q2=q, q12=X @ X.T)
    assert K.diagonal() == pytest.approx(act.second_moment(tau=q), rel=1e-7)


def test_two_different_functions():
    # E[u g(v)] = q12 E[g'] by Stein's lemma, and E[erf'] = 2/sqrt(pi (1 + 2 q2)).
    assert rs.activation("t").kernel_with("erf")(q1=2, q2=3, q12=1) == pytest.approx(2 / np.sqrt(7 * np.pi))
    assert rs.activation("tanh").kernel_with("relu").verify().status == "passed"


@pytest.mark.parametrize("source", ["gelu", "hardswish", "elu", "silu", "abs(t) + relu6(t)"])
def test_the_derivatives_kernel_is_the_slope_in_the_covariance(source):
    act, h = rs.activation(source), sp.Rational(1, 10**8)
    up, down = (act.kernel.evalf(28, q1=3, q2=2, q12=1 + step) for step in (h, -h))
    assert act.derivative.kernel(q1=3, q2=2, q12=1) == pytest.approx(float((up - down) * 5e7), rel=1e-10)


def test_a_jump_has_no_derivative():
    with pytest.raises(rs.RmtsymError, match="jumps at t = 0"):
        _ = rs.activation("sign").derivative


def test_an_impossible_covariance_is_refused():
    K = rs.activation("relu").kernel
    for call in (K, K.evalf, K.subs):
        with pytest.raises(rs.RmtsymError, match="no Gaussian pair"):
            call(q1=1, q2=1, q12=1.000001)
    with pytest.raises(rs.RmtsymError, match="q1 must be zero or more"):
        K(q1=-1, q2=1, q12=0)


def test_the_check_passes_a_kernel_and_fails_a_planted_fault():
    K = rs.activation("erf").kernel
    assert K.verify().status == "passed"
    assert replace(K, body=K.body.replace(sp.asin, sp.atan), equal_to=None).verify().status == "failed"


@pytest.mark.parametrize("source", ["relu", "tanh"])
def test_code_runs_alone(source):
    namespace = {}
    exec(rs.activation(source).kernel.code(), namespace)
    row = next(x for x in ACTIVATIONS if x["name"] == source)["kernel"][0]
    assert namespace["K"](1, 1, 0.5) == pytest.approx(float(row["value"]), rel=1e-10)
    assert np.isfinite(namespace["K"](3, 3, 3))


def test_long_kernels_fit_the_page(pdflatex):
    kernels = [rs.activation(name).kernel for name in ("gelu", "selu", "hardswish", "mish")]
    pdflatex(rs.document("Kernels", *kernels, rs.network("gelu", 3).ntk).latex())
