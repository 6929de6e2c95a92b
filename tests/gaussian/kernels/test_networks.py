"""Infinitely wide networks, against finite ones and against published constants."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from mpmath import mp
from scipy import special

import rmtsym as rs
from rmtsym.cli import main
from rmtsym.core.quadrature.pairs import Pair

PUBLISHED = {
    x["id"]: x["value"]
    for x in json.loads((Path(__file__).parents[2] / "data/published.json").read_text())["results"]
}
X = np.array([[1.0, 0.5, -0.3], [0.2, -1.1, 0.8], [0.9, 0.7, 0.0]])
FUNCTIONS = {
    "relu": (lambda t: np.maximum(t, 0), lambda t: 1.0 * (t > 0)),
    "tanh": (np.tanh, lambda t: 1 - np.tanh(t) ** 2),
    "gelu": (
        lambda t: t * special.ndtr(t),
        lambda t: special.ndtr(t) + t * np.exp(-t * t / 2) / np.sqrt(2 * np.pi),
    ),
}


def finite_kernels(s, slope, depth, w, b, width, rng):
    """The output's covariance given the hidden layers, and the Gram matrix of its gradients."""
    inputs, weights, slopes = [X], [], []
    for _ in range(depth):
        weights.append(rng.standard_normal((inputs[-1].shape[1], width)) * np.sqrt(w / inputs[-1].shape[1]))
        h = inputs[-1] @ weights[-1] + np.sqrt(b) * rng.standard_normal(width)
        inputs.append(s(h))
        slopes.append(slope(h))
    covariances = [w * z @ z.T / z.shape[1] + b for z in inputs]
    tangent, back = covariances[-1], rng.standard_normal(width) * np.sqrt(w / width)
    for layer in reversed(range(depth)):
        back = back * slopes[layer]
        tangent = tangent + covariances[layer] * (back @ back.T)
        back = back @ weights[layer].T
    return covariances[-1], tangent


@pytest.mark.parametrize("name", FUNCTIONS)
def test_wide_finite_networks_approach_both_kernels(name):
    rng, net = np.random.default_rng(0), rs.network(name, depth=2, weight_variance=1.7, bias_variance=0.2)
    draws = np.array([finite_kernels(*FUNCTIONS[name], 2, 1.7, 0.2, 400, rng) for _ in range(150)])
    limit = np.array([net.nngp_matrix(X), net.ntk_matrix(X)])
    allowed = 4 * draws.std(axis=0) / np.sqrt(len(draws)) + np.abs(limit) / 400
    assert np.all(np.abs(draws.mean(axis=0) - limit) < allowed)
    assert np.all(allowed < 0.06 * limit.max())


def relu_ntk(x, y, depth, w, b):
    q1, q2, K = (w * mp.fdot(u, v) / len(x) + b for u, v in ((x, x), (y, y), (x, y)))
    tangent = K
    for _ in range(depth):
        root = mp.sqrt(max(q1 * q2 - K * K, 0))
        arc = mp.atan2(root, -K)
        q1, q2, K = w * q1 / 2 + b, w * q2 / 2 + b, w * (root + K * arc) / (2 * mp.pi) + b
        tangent = K + w * arc / (2 * mp.pi) * tangent
    return tangent


@pytest.mark.parametrize("b", [0, 0.125])
def test_the_tangent_kernel_is_right_for_repeated_and_nearly_parallel_rows(b):
    rows = np.array([X[0], X[0], 3 * X[0], -X[0], X[0] + 1e-10 * X[1], X[0] + 1e-7 * X[1], X[1], 0 * X[0]])
    net = rs.network("relu", 5, 2, b)
    with mp.workdps(60):
        expected = np.array([[float(relu_ntk(x, y, 5, 2, b)) for y in rows] for x in rows])
    assert np.allclose(net.ntk_matrix(rows), expected, rtol=1e-11, atol=1e-13)
    assert np.allclose(net.ntk_matrix(rows[:5], rows.copy()), expected[:5], rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize("name", ["relu", "gelu", "elu", "tanh"])
def test_large_matrices_agree_with_the_formula(name):
    net, Z = rs.network(name, 3, 1.5, 0.1), np.random.default_rng(1).standard_normal((600, 12))
    K, G = net.ntk_matrix(Z), Z @ Z.T / 12
    assert np.array_equal(K, K.T)
    for i, j in ((3, 580), (400, 20), (7, 7)):
        assert K[i, j] == pytest.approx(net.ntk(q1=G[i, i], q2=G[j, j], q12=G[i, j]), rel=1e-9)


def test_the_recursion_unrolls_and_pickles():
    net = rs.network("relu", depth=1)
    point = {"q1": 1, "q2": 1, "q12": 0.5, "weight_variance": 1, "bias_variance": 0}
    for f in (net.ntk, net.unrolled.ntk, pickle.loads(pickle.dumps(net.ntk))):
        assert f(**point) == pytest.approx(0.4711655571887813, rel=1e-12)
    assert float(net.ntk.expr.subs({x: point[x.name] for x in net.ntk.symbols})) == pytest.approx(
        0.4711655571887813
    )
    with pytest.raises(rs.RmtsymError, match="limit"):
        _ = rs.network("gelu", 30).unrolled


def test_layers_with_no_closed_form_have_a_value_when_unrolled():
    x, w = np.polynomial.hermite_e.hermegauss(150)

    def mean(a, b, c):
        u = a**0.5 * x[:, None]
        v = c / a * u + (b - c * c / a) ** 0.5 * x
        return w @ (np.tanh(u) * np.tanh(v)) @ w / (2 * np.pi)

    a, b, c = 1.1, 1.3, 0.6
    for _ in range(2):
        a, b, c = (mean(*q) + 0.1 for q in ((a, a, a), (b, b, b), (a, b, c)))
    f, point = rs.network("tanh", 2, 1, 0.1).unrolled.nngp, {"q1": 1, "q2": 1.2, "q12": 0.5}
    assert [f(**point), f.evalf(**point)] == pytest.approx([c, c], rel=1e-9)


def test_the_check_passes_a_network_and_fails_one_layer_too_many():
    f = rs.network("erf", 2, 1.5, 0.25).ntk
    assert f.verify().status == "passed"
    assert replace(f, body=rs.network("erf", 3, 1.5, 0.25).ntk.body).verify().status == "failed"


def test_selus_constants_are_derived():
    found = rs.self_normalising("elu(t, alpha)")
    assert str(found.alpha.evalf(32)) == PUBLISHED["selu"]["alpha"]
    assert str(found.scale.evalf(32)) == PUBLISHED["selu"]["lambda"]


@pytest.mark.parametrize("name", ["gelu", "swish"])
def test_critical_initialisations_are_the_published_ones(name):
    found, published = rs.critical_initialisation(name), PUBLISHED[f"critical_{name}"]
    for key, letter in (("variance", "K"), ("weight_variance", "C_W"), ("bias_variance", "C_b")):
        assert float(found[key]) == pytest.approx(float(published[letter]), rel=1e-10)


def gaussian_mean(f, q):
    return float(mp.quad(lambda x: f(mp.sqrt(q) * x) * mp.npdf(x), [-10, -2, 0, 2, 10]))


def test_the_edge_of_chaos_solves_both_equations():
    edge = rs.edge_of_chaos("tanh", bias_variance=0.05)
    w, q = float(edge.weight_variance), float(edge.variance)
    assert edge.weight_variance.form == "implicit"
    assert w * gaussian_mean(lambda t: mp.tanh(t) ** 2, q) + 0.05 == pytest.approx(q, rel=1e-10)
    assert w * gaussian_mean(lambda t: mp.sech(t) ** 4, q) == pytest.approx(1, rel=1e-10)


def test_the_edge_of_chaos_without_biases():
    found = [
        float(rs.edge_of_chaos(x, bias_variance=0).weight_variance)
        for x in ("tanh", "relu", "leaky_relu(t, 1/2)")
    ]
    assert found == [1, 2, 1.6]
    with pytest.raises(rs.RmtsymError, match="no fixed point"):
        rs.edge_of_chaos("relu", bias_variance=0.1)


@pytest.mark.parametrize(("w", "is_chaotic"), [(1, False), (4, True)])
def test_fixed_points_are_where_iterating_the_maps_ends(w, is_chaotic):
    q, c = 1.0, 0.0
    for _ in range(500):
        q, c = (w * 2 / np.pi * np.arcsin(2 * x / (1 + 2 * q)) + 0.1 for x in (q, c))
    net = rs.network("erf", 1, w, 0.1)
    assert float(net.fixed_points.variance) == pytest.approx(q, rel=1e-10)
    assert float(net.fixed_points.correlation) == pytest.approx(c / q, rel=1e-10)
    assert (float(net.fixed_points.susceptibility) > 1) == is_chaotic
    assert net.maps.variance_map(q=q) == pytest.approx(q)
    assert net.maps.correlation_map(q=q, rho=c / q) == pytest.approx(c / q)


def test_the_kernel_command(capsys, tmp_path):
    assert main(["kernel", "erf", "--plot", str(tmp_path / "k.png")]) == 0
    assert "K = (2/π)·arcsin(2q₁₂/√((2q₁ + 1)(2q₂ + 1)))" in capsys.readouterr().out
    values = ["q1=1", "q2=1", "q12=1/2", "weight_variance=1", "bias_variance=0"]
    assert main(["kernel", "relu", "--depth", "1", *(f"--set={x}" for x in values)]) == 0
    assert "NTK = 0.471165557188781" in capsys.readouterr().out
    assert main(["kernel", "relu", "--set", "q1=1", "--set", "q2=1", "--set", "q12=2"]) == 2


@pytest.mark.parametrize("source", ["relu6", "tanh(relu(t))"])
def test_where_the_variance_dies_the_susceptibility_sees_both_sides_of_a_kink(source):
    chi = rs.network(source, weight_variance=1.5, bias_variance=0).fixed_points.susceptibility
    assert float(chi) == 0.75


def test_a_bias_spares_the_quadrature_of_entries_that_it_dwarfs(monkeypatch):
    """The inputs hardly reach the kink, so the second layer's are all nearly parallel."""
    X, net = np.random.default_rng(0).normal(size=(30, 10)) * 0.3, rs.network("relu(t - 1)", 2, 2, 0.1)
    one_by_one = []
    values = Pair._values
    monkeypatch.setattr(Pair, "_values", lambda *args: one_by_one.extend(args[-1]) or values(*args))
    found = net.ntk_matrix(X)[0, 1]
    assert len(one_by_one) < 20
    q1, q2, q12 = (float(x @ y) / 10 for x, y in (X[[0, 0]], X[[1, 1]], X[[0, 1]]))
    assert found == pytest.approx(float(net.ntk.evalf(15, q1=q1, q2=q2, q12=q12)), rel=1e-11)


@pytest.mark.parametrize(
    ("source", "slopes"),
    [("t + abs(sin(t))/2", (0.5, 1.5)), ("t + abs(t - sin(t))", (1, 1)), ("t + sin(t) abs(cos(t))", (2, 2))],
)
def test_without_bias_the_edge_of_chaos_sees_both_slopes_at_zero(source, slopes):
    w = rs.edge_of_chaos(source, bias_variance=0).weight_variance
    assert float(w) == pytest.approx(2 / (slopes[0] ** 2 + slopes[1] ** 2))


def test_a_kink_on_an_unknown_side_of_zero_is_refused():
    with pytest.raises(rs.RmtsymError, match="give its parameters values"):
        rs.edge_of_chaos("sin(t) abs(t - a)", bias_variance=0)
