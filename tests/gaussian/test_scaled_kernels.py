"""Kernel matrices and tangent kernels, diagonals included, against quadrature in polar coordinates."""

import numpy as np
import pytest
import sympy as sp

import rmtsym as rs

X = np.array([[0.9, 0.2], [-0.3, 1.4], [0.5, 0.45], [0.9, 0.2]])
SMOOTH = [
    "erf",
    "3*erf(t/2)",
    "1.7159*tanh(2*t/3)",
    "-2*sin(t)",
    "exp(-t^2)/5",
    "sigmoid",
    "t*(1 + erf(t/sqrt(2)))/2",
    "silu(t)/2",
]
KINKED_AT_ZERO = ["2*relu(t)", "selu", "elu", "-abs(t)/3", "3*softsign(t)", "leaky_relu"]


def gram(f, K):
    """Gauss-Legendre in the radius, and in the angle between the zeros of u and v."""
    x, w = np.polynomial.legendre.leggauss(90)
    r, weights, result = 5 * (x + 1), 25 * w * (x + 1) * np.exp(-12.5 * (x + 1) ** 2), np.empty_like(K)
    for i, j in np.ndindex(K.shape):
        a, b = K[i, i] ** 0.5, K[j, j] ** 0.5
        theta = np.arccos(np.clip(K[i, j] / np.sqrt(K[i, i] * K[j, j]), -1, 1))
        cuts = np.sort([0, theta, np.pi, np.pi + theta, 2 * np.pi])
        half = np.diff(cuts)[:, None] / 2
        angle = (cuts[:-1, None] + half * (x + 1)).ravel()[:, None]
        values = f(a * r * np.sin(angle)) * f(b * r * np.sin(angle - theta))
        result[i, j] = (half * w).ravel() @ values @ weights / (2 * np.pi)
    return result


@pytest.mark.parametrize("text", SMOOTH + KINKED_AT_ZERO)
def test_a_constant_factor_counts_once_on_each_side(text):
    act = rs.activation(text)
    f = sp.lambdify(act.variable, act.expr.rewrite(sp.Piecewise), ["scipy", "numpy"])

    def slope(t):
        return (f(t * (1 + 1e-4)) - f(t * (1 - 1e-4))) / (2e-4 * t + 1e-300)

    assert act.kernel_matrix(X) == pytest.approx(gram(f, X @ X.T), abs=1e-8)
    K = tangent = 1.5 * X @ X.T / 2 + 0.1
    for _ in range(2):
        K, factor = 1.5 * gram(f, K) + 0.1, 1.5 * gram(slope, K)
        tangent = K + factor * tangent
    net = rs.network(act, 2, 1.5, 0.1)
    assert net.nngp_matrix(X) == pytest.approx(K, rel=1e-6)
    assert net.ntk_matrix(X) == pytest.approx(tangent, rel=1e-5)
    assert net.ntk_matrix(X, X[:3].copy()) == pytest.approx(tangent[:, :3], rel=1e-5)


def test_a_linear_network_has_a_constant_derivative_kernel():
    assert rs.network("t", 3, 1, 0).ntk_matrix(X) == pytest.approx(4 * X @ X.T / 2)
    assert rs.activation("3").kernel_matrix(X) == pytest.approx(np.full((4, 4), 9))


def test_an_odd_and_an_even_function_have_no_kernel():
    assert rs.activation("tanh").kernel_with("abs").expr == 0


@pytest.mark.parametrize(("name", "w"), [("gelu", 2), ("t + t^2", 0.1)])
def test_no_correlation_is_fixed_once_the_variance_dies(name, w):
    with pytest.raises(rs.RmtsymError, match="variance goes to 0"):
        float(rs.network(name, weight_variance=w, bias_variance=0).fixed_points.correlation)
