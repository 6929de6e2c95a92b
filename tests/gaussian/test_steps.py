"""Each step of a derivation is a true equality, by a quadrature written here."""

import numpy as np
import pytest
import sympy as sp
from scipy import special

import rmtsym as rs
from rmtsym.core.mean import Mean

NODES, WEIGHTS = np.polynomial.legendre.leggauss(20)
VALUES = {"tau": sp.Rational(7, 10), "alpha": sp.Rational(-3, 4)}
LIBRARY = [{"Phi": special.ndtr}, "scipy", "numpy"]


def quadrature(node):
    """The breakpoints in these tests are at multiples of 1/2."""
    (t,), (m,), ((v,),) = node.variables, node.mean, node.covariance
    f, m, sd = sp.lambdify(t, node.body, LIBRARY, use_imps=False), float(m), float(v) ** 0.5
    if not sd:
        return float(f(m))
    x = np.arange(-16, 16, 0.5)[:, None] + (NODES + 1) / 4
    xi = (x - m) / sd
    P = special.eval_hermitenorm(node.degree, xi) / special.factorial(node.degree) ** 0.5
    return float(np.sum(WEIGHTS / 4 * f(x) * P * np.exp(-xi * xi / 2)) / (sd * np.sqrt(2 * np.pi)))


def number(expr, known):
    expr = expr.xreplace(known | {x: VALUES[x.name] for x in expr.free_symbols if x.name in VALUES})
    return float(expr.xreplace({node: sp.Float(quadrature(node)) for node in expr.atoms(Mean)}))


@pytest.mark.parametrize(
    "source",
    ["relu", "gelu", "elu", "hardswish", "silu", "max(t,0)^2 - alpha*erf(t)", "t*exp(-t^2)", "Phi(t - 1)"],
)
def test_every_step_is_a_true_equality(source):
    d0 = rs.activation(source).d0
    known = {}
    for step in d0.steps:
        after = number(step.after, known)
        if step.before.is_Symbol and step.before not in known:
            assert step.rule == "by definition"
            known[step.before] = sp.Float(after)
        assert number(step.before, known) == pytest.approx(after, abs=1e-12), str(step)
    values = {name: float(VALUES[name]) for name in d0.parameters}
    assert d0(**values) == pytest.approx(float(known[d0.name]), rel=1e-9)


def test_each_step_says_whether_it_is_derived_or_cited():
    headings = [step.heading for step in rs.activation("gelu").d2.steps]
    assert all("(derived)" in x or "(cites " in x for x in headings)
    assert any("Stein" in x for x in headings)
