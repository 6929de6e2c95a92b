"""Kernel matrices against closed forms typed by hand, in exact arithmetic on the data."""

import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from mpmath import mp

import rmtsym as rs
from rmtsym.gaussian.kernels import blocks, entries, matrices


def arc(a, b, g):
    return mp.atan2(mp.sqrt(max(a * b - g * g, 0)), -g)


def relu(a, b, g):
    return (mp.sqrt(max(a * b - g * g, 0)) + g * arc(a, b, g)) / (2 * mp.pi)


def erf(a, b, g):
    return 2 / mp.pi * mp.asin(2 * g / mp.sqrt((1 + 2 * a) * (1 + 2 * b)))


# The last three equal a classical activation in a way that no rule sees, so they take the numerical path.
KERNELS = {
    "relu": (relu, 1e-12),
    "t > 0": (lambda a, b, g: arc(a, b, g) / (2 * mp.pi) if a and b else 0, 1e-12),
    "erf": (erf, 1e-12),
    "sin": (lambda a, b, g: mp.exp(-(a + b) / 2) * mp.sinh(g), 1e-12),
    "exp(-t^2/2)": (lambda a, b, g: 1 / mp.sqrt((1 + a) * (1 + b) - g * g), 1e-12),
    "erf(sinh(asinh(t)))": (erf, 1e-10),
    "relu(sinh(asinh(t)))": (relu, 1e-10),
    "sign(tanh(t) + t^3)": (
        lambda a, b, g: 2 * arc(a, b, g) / mp.pi - 1 if a and b else 0,
        1e-10,
    ),
}


def awkward_rows():
    """Zero, repeated, opposite and nearly parallel rows, with variances up to 1e4."""
    x, y, z = (v / np.linalg.norm(v) for v in np.random.default_rng(1).standard_normal((3, 5)))
    rows = [0 * x, x, x + 1e-12 * z, x + 1e-5 * z]
    for r in (1e-4, 1, 99):
        rows += [r * x, r * y, -1.0000001 * r * x, r * (x + 1e-9 * z), r * (x + 0.03 * z)]
    return np.array(rows)


def worst_error(K, X, Y, kernel, pairs):
    def dot(x, y):
        exact = sum(Fraction(u) * Fraction(v) for u, v in zip(x, y, strict=True))
        return mp.mpf(exact.numerator) / exact.denominator

    with mp.workdps(60):
        moments = [(dot(X[i], X[i]), dot(Y[j], Y[j]), dot(X[i], Y[j]), K[i, j]) for i, j in pairs]
        return max(
            abs(kernel(a, b, g) - found) / (mp.sqrt(kernel(a, a, a) * kernel(b, b, b)) or 1)
            for a, b, g, found in moments
        )


@pytest.mark.parametrize("source", KERNELS)
def test_awkward_rows_are_right(source):
    act, X, (kernel, tolerance) = rs.activation(source), awkward_rows(), KERNELS[source]
    assert act.kernel.form == ("closed" if tolerance == 1e-12 else "integral")
    K = act.kernel_matrix(X)
    assert np.array_equal(K, K.T)
    assert worst_error(K, X, X, kernel, zip(*np.triu_indices(len(X)), strict=True)) < tolerance
    Y = X[1::3]
    assert worst_error(act.kernel_matrix(X, Y), X, Y, kernel, np.ndindex(len(X), len(Y))) < tolerance


def datasets():
    rng = np.random.default_rng(2)
    return {
        "spread": rng.standard_normal((520, 30)) / 5,
        "aligned": rng.standard_normal((520, 30)) / 5 + 0.7,
        "uneven": rng.standard_normal((300, 6)) * np.geomspace(0.02, 9, 300)[:, None],
    }


@pytest.mark.parametrize("data", ["spread", "aligned", "uneven"])
@pytest.mark.parametrize("source", ["relu", "sin", *list(KERNELS)[5:7]])
def test_large_matrices_are_right(source, data):
    X, (kernel, tolerance) = datasets()[data], KERNELS[source]
    K = rs.activation(source).kernel_matrix(X)
    rng = np.random.default_rng(3)
    assert worst_error(K, X, X, kernel, rng.integers(0, len(X), (80, 2))) < tolerance


@pytest.mark.parametrize("data", ["spread", "aligned"])
@pytest.mark.parametrize("source", ["elu", "hardswish"])
def test_tables_agree_with_the_closed_form_in_high_precision(source, data):
    act, X = rs.activation(source), datasets()[data]
    K = act.kernel_matrix(X, X[:400] * 1.5)

    def kernel(a, b, g):
        return act.kernel.evalf(20, q1=a, q2=b, q12=g) if g != a else act.second_moment.evalf(20, tau=a)

    assert (
        worst_error(K, X, X[:400] * 1.5, kernel, np.random.default_rng(4).integers(0, 400, (12, 2))) < 1e-12
    )


def test_blocks_join_up_in_little_memory(monkeypatch):
    act, X = rs.activation("relu"), np.random.default_rng(5).standard_normal((2000, 9))
    whole = act.kernel_matrix(X)
    monkeypatch.setattr(matrices, "_BLOCK", 600)
    tracemalloc.start()
    K = act.kernel_matrix(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.allclose(K, whole, rtol=0, atol=1e-12)
    assert peak < 2 * K.nbytes


def test_parameters_lists_and_empty_data():
    act = rs.activation("a*t + 1")
    assert act.kernel_matrix([[1, 2], [0, 0]], a=2).tolist() == [[pytest.approx(21), 1], [1, 1]]
    assert act.kernel_matrix(np.empty((0, 3)), np.ones((2, 3)), a=1).shape == (0, 2)


@pytest.mark.parametrize(
    ("source", "data", "message"),
    [
        ("relu", ([[1, 2], [3, np.nan]],), "nan in row 1, column 1"),
        ("relu", ([[1, 2]], [[1, 2, 3]]), "X has 2 columns and Y has 3"),
        ("relu", ([1, 2],), "one sample in each row"),
        ("a*t", ([[1]],), "no value was given for a"),
        ("exp", ([[100]],), "overflows"),
        ("exp(t^2)", ([[1]],), "diverges"),
    ],
)
def test_bad_data_is_refused(source, data, message):
    with pytest.raises(rs.RmtsymError, match=message):
        rs.activation(source).kernel_matrix(*data)


@pytest.mark.parametrize("source", ["relu", "t > 0"])
def test_collinear_rows_need_no_high_precision(source, monkeypatch):
    monkeypatch.delattr(entries.evaluate, "precisely")
    X = np.random.default_rng(2).standard_normal((60, 1)) * [1, 0.3, -2.2]
    K = rs.activation(source).kernel_matrix(X)
    assert worst_error(K, X, X, KERNELS[source][0], np.ndindex(60, 5)) < 1e-12


def test_an_error_in_one_tile_reaches_the_caller():
    assert blocks.in_threads(divmod, [(k, 3) for k in range(50)]) == [divmod(k, 3) for k in range(50)]
    with pytest.raises(ZeroDivisionError):
        blocks.in_threads(divmod, [(1, k - 20) for k in range(50)])
