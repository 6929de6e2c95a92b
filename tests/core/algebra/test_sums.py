"""Expanding and tidying keep the value of an expression."""

import random

import pytest
import sympy as sp

from rmtsym.core.algebra import Reader, express, substitute
from rmtsym.core.special import Phi

x, a = sp.Symbol("x", positive=True), sp.Symbol("a", real=True)
ATOMS = [
    *(x, a, sp.pi, sp.sqrt(2), sp.sqrt(6 * x), 1 / (x + 1), 1 / sp.sqrt(2 * x + 1), sp.Abs(a), 1 / a),
    *(sp.exp(-x), sp.exp(a * x / 2), sp.erf(a), sp.erfc(sp.sqrt(x)), Phi(-a), sp.sin(a), sp.cosh(x)),
    *(sp.acos(x / (x + 1)), sp.atan(a), sp.sqrt(a**2 * x)),
]


@pytest.mark.parametrize("seed", range(40))
def test_a_random_expression_keeps_its_value(seed):
    rng = random.Random(seed)

    def random_sum():
        return sum(rng.choice([-2, -1, 1, 3]) * sp.Mul(*rng.sample(ATOMS, rng.randint(0, 2))) for _ in "abc")

    expr = random_sum() * random_sum()
    tidied = express(Reader()(expr).normal())
    for value in (sp.Rational(-5, 4), sp.Rational(1, 3)):
        point = {x: sp.Float("0.7", 30), a: sp.Float(value, 30)}
        assert abs((expr.xreplace(point) - tidied.xreplace(point)).evalf(30)) < 1e-24, expr


@pytest.mark.parametrize(
    "zero",
    [
        x / (x + 1) + 1 / (x + 1) - 1,
        sp.sqrt(4 * x + 4) - 2 * sp.sqrt(x + 1),
        Phi(a) + Phi(-a) - 1,
        sp.erf(a) + sp.erfc(a) - 1,
        sp.asin(x / (x + 1)) + sp.acos(x / (x + 1)) - sp.pi / 2,
    ],
)
def test_an_identity_cancels_exactly(zero):
    assert express(Reader()(zero).normal()) == 0


def test_substituting_at_a_pole_raises():
    with pytest.raises(ZeroDivisionError):
        substitute(Reader()(1 / (a - 1)), a, Reader()(sp.S.One))
