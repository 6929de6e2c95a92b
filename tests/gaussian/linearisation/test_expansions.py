"""Hermite and Gegenbauer expansions."""

import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, special, stats

import rmtsym as rs


def on_sphere(f, k, p):
    """By quadrature in the angle, with SciPy's Jacobi polynomials."""

    def mean(g):
        def integrand(angle):
            return g(math.sin(angle)) * math.cos(angle) ** (p - 2)

        return integrate.quad(integrand, -math.pi / 2, math.pi / 2, points=[0], epsabs=1e-12)[0]

    Q = special.jacobi(k, (p - 3) / 2, (p - 3) / 2)
    return mean(lambda x: f(math.sqrt(p) * x) * Q(x)) / math.sqrt(
        mean(lambda x: Q(x) ** 2) * mean(lambda x: 1)
    )


def test_hermite_coefficients_and_remainders():
    relu, sign = (rs.hermite_expansion(name, tau=1) for name in ("relu", "sign"))
    pi = math.pi
    assert [float(relu[f"a{k}"]) for k in range(3)] == pytest.approx([(2 * pi) ** -0.5, 0.5, 0.5 / pi**0.5])
    assert float(rs.hermite_expansion("relu", 0, tau=1).remainder) == pytest.approx(1 / 2 - 1 / (2 * pi))
    assert [float(f) for f in (sign.a1, sign.a2, sign.remainder)] == pytest.approx(
        [(2 / pi) ** 0.5, 0, 1 - 2 / pi]
    )


def test_the_hermite_remainder_is_the_mean_square_error():
    found = rs.hermite_expansion("tanh", 3, tau=4)
    xi = np.linspace(-10, 10, 2001)
    error = np.tanh(2 * xi) - found.expansion(xi=0) - np.polyval(cubic(found), xi)
    assert np.trapezoid(error**2 * np.exp(-(xi**2) / 2), xi) / (2 * math.pi) ** 0.5 == pytest.approx(
        float(found.remainder)
    )


def cubic(found):
    points = np.array([-1.0, 0, 1, 2])
    return np.polyfit(points, found.expansion(xi=points), 3)


@pytest.mark.parametrize("p", [2, 3, 60])
@pytest.mark.parametrize(
    ("name", "f", "form"),
    [
        ("relu", lambda t: max(t, 0), "closed"),
        ("sign(t) + t^2", lambda t: np.sign(t) + t * t, "closed"),
        ("softplus", lambda t: np.logaddexp(0, t), "integral"),
    ],
)
def test_gegenbauer_coefficients(name, f, form, p):
    found = rs.gegenbauer_expansion(name, 3)
    assert found.b2.form == form
    assert [found[f"b{k}"](p=p) for k in range(4)] == pytest.approx(
        [on_sphere(f, k, p) for k in range(4)], abs=1e-9
    )


def test_the_closed_form_survives_dimensions_at_which_gamma_overflows():
    expected = [stats.beta(0.5, (p - 1) / 2).expect(np.sqrt, ub=100 / p) * p**0.5 for p in (400, 5000)]
    assert rs.gegenbauer_expansion("abs", 0).b0(p=[400, 5000]) == pytest.approx(expected)


def test_a_polynomial_is_its_own_expansion():
    found = rs.gegenbauer_expansion("t^4 - t", 4)
    assert found.remainder.expr == 0
    assert found.expansion(p=5, xi=1.5) == pytest.approx(1.5**4 - 1.5)


def test_gegenbauer_coefficients_tend_to_those_of_hermite():
    found = rs.gegenbauer_expansion("relu", p=10**7)
    assert found.a2.expr == 1 / (2 * sp.sqrt(sp.pi))
    assert float(found.b2) == pytest.approx(1 / (2 * math.pi**0.5), rel=1e-6)
    assert "a0" not in rs.gegenbauer_expansion("exp(t^2)", 0)


@pytest.mark.parametrize("function", ["1/t", "log(t)"])
def test_a_function_without_a_mean_square_on_the_sphere_is_refused(function):
    with pytest.raises(rs.RmtsymError, match=r"pole|not a real number"):
        rs.gegenbauer_expansion(function)


@pytest.mark.parametrize(
    "make",
    [
        lambda: rs.hermite_expansion("relu"),
        lambda: rs.gegenbauer_expansion("relu"),
        lambda: rs.gegenbauer_expansion("exp(t/sqrt(p))", 0, p=4),
    ],
)
def test_each_check_passes_and_catches_an_error_of_two_percent(make):
    for f in pickle.loads(pickle.dumps(make())).formulas:
        wrong = replace(f, body=f.unfolded * sp.Rational(51, 50), definitions=())
        assert (f.verify().status, wrong.verify().status) == ("passed", "failed")


def test_the_derivations_compile(pdflatex):
    results = (
        rs.hermite_expansion("relu"),
        rs.gegenbauer_expansion("relu", 4),
        rs.gegenbauer_expansion("tanh"),
    )
    pdflatex(rs.document("Expansions", *results).latex())
