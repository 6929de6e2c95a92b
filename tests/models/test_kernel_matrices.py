"""Linearised kernel matrices, against formulas typed from Liao (2019) and against simulation."""

import math
import pickle
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pytest
import sympy as sp

import rmtsym as rs
from rmtsym.models.kernel_matrices import check, counting
from rmtsym.models.kernel_matrices.symbols import ONES, S

P2 = "(t^2 - 1)/sqrt(2)"


def norm(A: Any) -> float:
    return float(np.abs(np.linalg.eigvalsh(A)).max())


def centred(A: Any) -> Any:
    return A - A.mean(axis=0) - A.mean(axis=1)[:, None] + A.mean()


def unlike(p: int, n: int) -> Any:
    """Classes that differ in mean, trace and shape."""
    shape = np.tile([1.6, 0.4], p // 2)
    return rs.mixture(2 * np.eye(2, p), [1, (1 + 2 / p**0.5) * shape], [n // 2] * 2)


def near_identity(p: int, n: int, mean: float = 0) -> Any:
    mu = mean * np.eye(1, p)[0]
    return rs.mixture([mu, -mu], [1 - 2 / p**0.5, 1 + 2 / p**0.5], [n // 2] * 2)


def three(p: int = 120) -> Any:
    """Unequal classes, one of them with a full covariance."""
    toeplitz = 0.15 ** np.abs(np.subtract.outer(range(p), range(p)))
    means = [2 * np.eye(p)[0], -np.eye(p)[1], np.zeros(p)]
    return rs.mixture(means, [1.1, toeplitz, np.tile([1.2, 0.7], p // 2)], [10, 20, 35])


def by_hand(kind: str, classes: Any, X: Any, y: Any) -> Any:
    """The published equivalents: for exp(t), exp(−t/2), ReLU and ReLU."""
    (n, p), mu, C = X.shape, classes.means, classes.covariances
    noise, J, eye = X - mu[y], np.eye(len(mu))[y], np.eye(n)
    traces, overlaps = np.trace(C, axis1=1, axis2=2), np.einsum("aij,bij->ab", C, C) / p
    tau = traces[y].mean() / p
    t, phi = (traces - p * tau) / p**0.5, (noise**2).sum(axis=1) / p - traces[y] / p
    if kind == "inner-product":
        return 1 + J @ overlaps @ J.T / (2 * p) + X @ X.T / p + (math.exp(tau) - 1 - tau) * eye
    if kind == "distance":
        f, v = math.exp(-tau), t[y] / p**0.5 + phi
        deviation = ((X[:, None] - X) ** 2).sum(axis=2) / p - 2 * tau
        second = np.add.outer(v, v) ** 2 + 4 * J @ overlaps @ J.T / p
        return f - f / 2 * deviation + f / 8 * second + (1 - f - tau * f) * eye
    if kind == "features":
        U = np.column_stack([J / p**0.5, phi])
        B = np.block([[np.outer(t, t) + 2 * overlaps, t[:, None]], [t, 1]])
        return X @ X.T / (4 * p) + U @ B @ U.T / (8 * math.pi * tau) + (1 / 4 - 1 / (2 * math.pi)) * tau * eye
    roots = [(basis / np.sqrt(values)) @ basis.T for values, basis in map(np.linalg.eigh, C)]
    Z, E = np.array([roots[a] @ x for a, x in zip(y, noise, strict=True)]), C - np.eye(p)
    second = (np.add.outer(traces - p, traces - p) + np.einsum("aij,bij->ab", E, E)) / p**0.5
    means = mu[y] @ mu[y].T + mu[y] @ Z.T + Z @ mu[y].T
    null = np.maximum(Z @ Z.T, 0) / p * (1 - eye)
    return null + means / (2 * p) + J @ second @ J.T / (2 * math.sqrt(2 * math.pi) * p)


CASES = [("inner-product", "exp"), ("distance", "exp(-t/2)"), ("features", "relu"), ("scaled", "relu")]


@pytest.mark.parametrize(("kind", "function"), CASES)
def test_the_matrix_is_the_published_one_on_shuffled_unequal_classes(kind: str, function: str) -> None:
    X, y = three().sample([25, 12, 18], seed=1)  # not the sizes of the mixture
    order = np.random.default_rng(0).permutation(len(y))
    X, y = X[order], y[order]
    found = rs.linearised_kernel(function, three(), kind).matrix(X, np.array(list("abc"))[y])
    np.testing.assert_allclose(found, by_hand(kind, three(), X, y), atol=1e-12)


def test_the_true_matrices_are_their_definitions() -> None:
    X, p = three().sample([3, 3, 3])[0], 120
    G, norms = X @ X.T, np.linalg.norm(X, axis=1)
    angle = np.arccos(np.clip(G / np.outer(norms, norms), -1, 1))
    expected = {
        "inner-product": np.exp(G / p),
        "distance": np.exp(-((X[:, None] - X) ** 2).sum(axis=2) / (2 * p)),
        "features": np.outer(norms, norms)
        * (np.sin(angle) + (np.pi - angle) * np.cos(angle))
        / (2 * np.pi * p),
        "scaled": np.maximum(G, 0) / p * (1 - np.eye(9)),
    }
    for kind, function in CASES:
        found = rs.linearised_kernel(function, three(), kind).kernel_matrix(X)
        np.testing.assert_allclose(found, expected[kind], atol=1e-12)


def test_the_constant_of_an_inner_product_kernel_has_its_half() -> None:
    p, n = 800, 1600
    X, table = np.random.default_rng(0).standard_normal((n, p)), rs.linearised_kernel("exp", covariance=1)
    K, equivalent, off = table.kernel_matrix(X), table.matrix(X), ~np.eye(n, dtype=bool)
    linear = 1 + X @ X.T / p
    np.testing.assert_allclose(p * (equivalent - linear)[off], 0.5, atol=1e-9)
    assert p * (K - linear)[off].mean() == pytest.approx(0.5, abs=0.005)
    assert norm(K - equivalent) == pytest.approx(0.32, abs=0.1)


def test_the_covariance_spike_has_a2_over_root_two() -> None:
    p, n = 2000, 1000
    table = rs.linearised_kernel(P2, classes := near_identity(p, n), "scaled")
    X, y = classes.sample()
    e, off = np.array([-2, 2])[y] / p**0.5, ~np.eye(n, dtype=bool)
    B = ((np.add.outer(e, e) + np.outer(e, e)) / p**0.5)[off]
    null = table.kernel_matrix(X / np.sqrt(1 + e)[:, None])
    for K, tolerance in ((table.kernel_matrix(X), 0.01), (table.matrix(X, y), 1e-9)):
        assert (K - null)[off] @ B / (B @ B) == pytest.approx(2**-0.5, abs=tolerance)


def test_the_coefficients_of_erf_features_have_arcsin() -> None:
    table = rs.linearised_kernel("erf", kind="features", covariance=1)
    assert [float(table[x]) for x in ("d0", "d1", "d2")] == pytest.approx(
        [0.04014587, 0.42441318, 0], abs=1e-8
    )


@pytest.mark.parametrize(
    ("p", "error", "runs"),
    [(128, 0.048, 12), (512, 0.026, 4), pytest.param(2000, 0.015, 2, marks=pytest.mark.slow)],
)
def test_the_error_of_relu_features_falls_as_published(p: int, error: float, runs: int) -> None:
    table, errors = rs.linearised_kernel("relu", classes := unlike(p, p // 2), "features"), []
    for seed in range(runs):
        X, y = classes.sample(seed=seed)
        errors.append(norm(centred((K := table.kernel_matrix(X)) - table.matrix(X, y))))
    assert np.mean(errors) == pytest.approx(error, rel=0.15)
    assert norm(centred(K)) == pytest.approx(0.9, abs=0.2)


def misprinted(table: Any, put: Mapping[Any, Any], changes: Mapping[str, Callable[[float], float]]) -> Any:
    setting = table.setting
    classes, right = setting.evaluated(setting.model.mixture.sizes)
    wrong = {x: changes.get(x.name, float)(y) for x, y in right.items()}
    body = table.equivalent.body.xreplace(put)
    return check.verify(setting.model.kind, setting.function(), classes, body, wrong, 0)


def with_arccos(d0: float) -> float:
    tau = 1 + 128**-0.5
    return d0 + 1 - 4 / math.pi * math.asin(2 * tau / (2 * tau + 1))


@pytest.mark.parametrize(
    ("kind", "function", "put", "changes", "term"),
    [
        ("inner-product", "exp", {}, {"f2": lambda x: 2 * x}, "JSJᵀ"),
        ("scaled", P2, {}, {"a2": lambda x: x * 2**0.5}, "JTJᵀ"),
        ("features", "erf", {}, {"d0": with_arccos}, "I"),
        ("features", "relu", {S: S / 2}, {}, "JSJᵀ"),
        pytest.param("distance", "exp(-t/2)", {S: S / 2}, {}, "JSJᵀ", marks=pytest.mark.slow),
    ],
    ids=["no half", "a2 undivided", "arccos", "S once", "S once in a distance"],
)
def test_a_misprint_fails_the_check(kind: str, function: str, put: Any, changes: Any, term: str) -> None:
    classes = near_identity(128, 64, 1.5) if kind == "scaled" else unlike(128, 64)
    table = rs.linearised_kernel(function, classes, kind)
    report = misprinted(table, put, changes)
    assert report.status == "failed"
    assert f"the term in {term}" in [x.name for x in report.comparisons if x.status == "failed"]
    assert table.verify().status == "passed"


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "function"), [*CASES, ("scaled", "tanh"), ("features", "sign")])
def test_the_check_passes_on_three_unequal_classes(kind: str, function: str) -> None:
    assert rs.linearised_kernel(function, three(), kind).verify().status == "passed"


def test_a_report_holds_and_draws_the_error_at_three_sizes() -> None:
    import matplotlib.pyplot as plt

    report = rs.linearised_kernel().verify()
    assert report.status == "passed"
    assert [x.p for x in report.sizes] == [100, 300, 900]
    assert report.sizes[2].error < report.sizes[0].error / 2
    ax = rs.plot(report)
    assert list(ax.containers[0][0].get_ydata()) == [x.error for x in report.sizes]
    plt.close(ax.figure)


def test_order_counting_keeps_and_drops_by_the_order() -> None:
    v, w, r = counting.V_I, counting.W_IJ, counting.R_J
    found = counting.expand(3 * v * w + 5 * v**3 + 7 * r * v + 2, "expand", sp.S.One, ONES * ONES.T)
    assert counting.collected(found.matrix).doit() == 2 * ONES * ONES.T
    assert sum(step.rule.startswith("drop") for step in found.steps) == 2


def test_a_distance_kernel_does_not_depend_on_the_origin() -> None:
    classes = three()
    moved = rs.mixture(classes.means + 50, classes.covariances, classes.sizes)
    X, y = classes.sample()
    here, there = (rs.linearised_kernel("exp(-sqrt(t))", x, "distance") for x in (classes, moved))
    np.testing.assert_allclose(there.matrix(X + 50, y), here.matrix(X, y), atol=1e-11)


def test_symbols_take_values_on_data() -> None:
    X, y = three().sample()
    expected, tau = by_hand("inner-product", three(), X, y), float(rs.linearised_kernel(None, three()).tau)
    general = rs.linearised_kernel(None, three()).matrix(X, y, f0=1, f1=1, f2=1, fd=math.exp(tau))
    family = pickle.loads(pickle.dumps(rs.linearised_kernel("exp(a*t)", rs.mixture(sizes=[1, 1, 1]))))
    arrays = {f"mu_{a + 1}": x for a, x in enumerate(three().means)}
    arrays |= {f"C_{a + 1}": x for a, x in enumerate(three().covariances)}
    for found in (general, family.matrix(X, y, a=1, **arrays)):
        np.testing.assert_allclose(found, expected, atol=1e-12)


def test_a_kink_elsewhere_is_no_obstacle() -> None:
    hinge = rs.linearised_kernel("max(t - a, 0)", covariance=1)
    assert hinge.slope(a=[-0.5, 0.5]).tolist() == [1, 0]
    assert hinge.shift(a=[-0.5, 0.5]).tolist() == [0, 0.5]
    assert float(rs.linearised_kernel("min(t, 1)", covariance=1).shift) == 0  # on the diagonal
    with pytest.raises(rs.RmtsymError, match="kink"):
        hinge.slope(a=0)


@pytest.mark.parametrize(
    ("function", "kind", "reason"),
    [
        ("relu", "inner-product", "kink"),
        ("t^(7/2)", "inner-product", "both sides"),
        ("sin(t)/t", "inner-product", "not finite"),
        ("step(t - 1)", "inner-product", "jumps"),
        ("asin(t)", "inner-product", "both sides"),
        ("max(2 - t, 0)", "distance", "τ = 2.*kink"),
        ("log(t)", "distance", "defined at 0"),
        ("exp(t^2)", "scaled", "diverges"),
        ("exp(tau*t)", "features", "own meaning"),
        ("exp", "radial", "choose from"),
    ],
)
def test_a_function_outside_the_hypotheses_is_refused(function: str, kind: str, reason: str) -> None:
    with pytest.raises(rs.RmtsymError, match=reason):
        rs.linearised_kernel(function, kind=kind, covariance=1)


@pytest.mark.parametrize(
    ("kind", "means", "covariances", "reason"),
    [
        ("scaled", [0, 0], [1, 1.4], "near I"),
        ("scaled", [0, 0], [1, [3] + [1] * 99], "near I"),
        ("distance", [0, 0], [1, 4], "all classes share"),
        ("features", [[1] * 100, 0], [1, 1], "centre the data"),
    ],
)
def test_classes_far_from_the_regime_are_refused(
    kind: str, means: Any, covariances: Any, reason: str
) -> None:
    with pytest.raises(rs.RmtsymError, match=reason):
        rs.linearised_kernel("tanh", rs.mixture(means, covariances), kind)


def test_data_that_do_not_match_the_classes_are_refused() -> None:
    (X, y), table = three().sample(), rs.linearised_kernel("exp", three())
    for reason, call in {
        "a sample in each row": lambda: table.matrix(X.T, y),
        "pass the labels": lambda: table.matrix(X),
        "3 classes": lambda: table.matrix(X, y > 0),
        "unscaled": lambda: table.matrix(X / 11, y),
        "no value was given for C": lambda: rs.linearised_kernel("exp").matrix(X),
        "function itself": lambda: rs.linearised_kernel(None, three()).kernel_matrix(X),
        "no finite real value": lambda: rs.linearised_kernel("log(1 + 9*t)", three()).kernel_matrix(X),
        "depends on the samples": table.equivalent,
    }.items():
        with pytest.raises(rs.RmtsymError, match=reason):
            call()
