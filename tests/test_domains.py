"""A symbol that is given a value outside the domain is refused, as that number would have been at once."""

import numpy as np
import pytest
import sympy as sp

import rmtsym as rs

MEANS = 2 * np.eye(200)[:2]
POSITIVE = sp.Symbol("a", positive=True)


@pytest.mark.parametrize(
    ("build", "values"),
    [
        (lambda: rs.network("erf", 1, "a - 1", 0.1).maps.variance_map, {"a": 0.5, "q": 1}),
        (lambda: rs.network("relu", 1, 1, "a - 1").nngp, {"a": 0.5, "q1": 2, "q2": 2, "q12": 0}),
        (lambda: rs.delta_method("asin(a*t)", "x.x").variance, {"a": -2}),
        (lambda: rs.delta_method("acosh(t + a)", "x.x").variance, {"a": -1}),
        (lambda: rs.delta_method("atanh(a*t)", "x.x").variance, {"a": 2}),
        (lambda: rs.expect("a^t"), {"a": -2}),
        (lambda: rs.expect(sp.Abs(POSITIVE * sp.Symbol("t")), mean="a"), {"a": -2}),
        (lambda: rs.kernel_clustering("sign(t)*abs(t)^a", 0.5, 4).error, {"a": -0.75}),
        (
            lambda: rs.lssvm("abs(t)^a", MEANS, [1, 1.3], [100, 100], lam=1, kind="features").test_error,
            {"a": -0.75},
        ),
        (lambda: rs.ridge(0.5, 0.1, 1, 1, test_covariance="a").risk, {"a": -1}),
        (lambda: rs.linearised_kernel("exp", covariance="a").shift, {"a": -1}),
        (lambda: rs.proximal_map("abs(1 - t)^a"), {"a": 0.5, "r": 0, "kappa": 1}),
    ],
)
def test_a_value_outside_the_domain_is_refused(build, values):
    formula = build()
    with pytest.raises(rs.RmtsymError, match=r"needs|must be|diverges"):
        formula(**values)


@pytest.mark.parametrize("kernel", ["1/t", "log(t)", "sqrt(t - 1)"])
def test_a_kernel_needs_a_value_on_its_diagonal(kernel):
    with pytest.raises(rs.RmtsymError, match="no diagonal"):
        rs.lssvm(kernel, MEANS, [1, 1.1], [100, 100], lam=1)


def test_a_scalar_of_zero_is_inside_the_domain_of_an_equivalent():
    assert rs.equivalent("W = wigner(p); tr(inv(a W/sqrt(p) + I))/p").evalf(20, a=0, p=300) == 1
