"""Parameters that move or remove breakpoints: both signs, zero and ties."""

import math

import pytest
from scipy import integrate

import rmtsym as rs

VALUES = [(1.5, 0.5), (0.5, 1.5), (-1, 2), (2, -1), (-1, -2), (1, 1), (-1, -1), (0, 0), (0, 1), (1, 0)]
FAMILIES = {
    "max(t, a*t + b)": (lambda t, a, b: max(t, a * t + b), lambda a, b: [b / (1 - a or 1)]),
    "min(max(t, a), b)": (lambda t, a, b: min(max(t, a), b), lambda a, b: [a, b]),
    "abs(a*t - b)": (lambda t, a, b: abs(a * t - b), lambda a, b: [b / (a or 1)]),
    "(t > a)*(t < b)": (lambda t, a, b: float(a < t < b), lambda a, b: [a, b]),
    "b*t*(abs(t) > a)": (lambda t, a, b: b * t * (abs(t) > a), lambda a, b: [a, -a]),
    "max(t^2 - a, 0) + b": (
        lambda t, a, b: max(t * t - a, 0) + b,
        lambda a, b: [abs(a) ** 0.5, -(abs(a) ** 0.5)],
    ),
    "erf(a*t)*erf(b*t)": (lambda t, a, b: math.erf(a * t) * math.erf(b * t), lambda a, b: []),
}


@pytest.mark.parametrize("source", FAMILIES)
def test_one_closed_form_holds_for_every_value_of_the_parameters(source):
    s, kinks = FAMILIES[source]
    act = rs.activation(source)
    for k, f in enumerate((act.mean, act.a1)):
        assert f.form == "closed"
        for a, b in VALUES:

            def integrand(t, a=a, b=b, k=k):
                return s(t, a, b) * (t / 1.5) ** k * math.exp(-t * t / 4.5) / math.sqrt(4.5 * math.pi)

            right = integrate.quad(integrand, -16, 16, points=[0, *kinks(a, b)], epsabs=1e-12, epsrel=0)[0]
            assert f(tau=2.25, a=a, b=b) == pytest.approx(right, abs=1e-11), (k, a, b)


def test_a_real_power_is_refused_where_its_mean_diverges():
    mean = rs.activation("abs(t)^p").mean
    assert mean(tau=3, p=4) == pytest.approx(27, rel=1e-12)
    with pytest.raises(rs.RmtsymError, match="diverges"):
        mean(tau=1, p=-1)


def test_a_parameter_cannot_make_the_function_undefined():
    with pytest.raises(rs.RmtsymError):
        rs.activation("celu(t, a)").mean(tau=1, a=0)
