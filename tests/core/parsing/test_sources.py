"""SymPy objects, Python functions and numbers."""

import math
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import scipy.special
import sympy as sp
from sympy import Abs, Max, Piecewise, Rational, exp

import rmtsym as rs
from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import read_expression, read_function, read_number
from rmtsym.core.special import OwenT, Phi

t, x, u, a = sp.symbols("t x u a", real=True)
tau = sp.Symbol("tau", positive=True)
plain_t, plain_u, k = sp.symbols("t u k")


class Wrapper:
    def _sympy_(self):
        return plain_t**2


def halve_until_small(t):
    while t > 1:
        t = t / 2
    return t


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (0.1 * plain_t**2, t**2 / 10),
        (k * plain_t, k * t),
        (sp.Symbol("τ") * plain_t + sp.Symbol("tau") * t, 2 * tau * t),
        (sp.sech(t) + sp.sinc(t), 1 / sp.cosh(t) + sp.sin(t) / t),
        (sp.Heaviside(t) * Max(t, 1) + OwenT(t, a), sp.Heaviside(t) * Max(t, 1) + OwenT(t, a)),
        (
            Piecewise((0.5, (t > 0) & (t < 1)), (t, True)),
            Piecewise((sp.S.Half, (t > 0) & (t < 1)), (t, True)),
        ),
        (sp.tanh, sp.tanh(t)),
        (sp.sqrt, sp.sqrt(t)),
        (Wrapper(), t**2),
        (0.5, sp.S.Half),
        (np.tanh, sp.tanh(t)),
        (abs, Abs(t)),
        (scipy.special.erf, sp.erf(t)),
        (scipy.special.expit, 1 / (1 + exp(-t))),
        (lambda t: t * scipy.special.ndtr(t), t * Phi(t)),
        (lambda t: np.maximum(t, 0) ** 2, Max(t, 0) ** 2),
        (lambda t: np.where(t > 0, t, np.expm1(t)), Piecewise((t, t > 0), (exp(t) - 1, True))),
        (lambda t: np.polyval([2, 0, 0.5], t), 2 * t**2 + sp.Rational(1, 2)),
        (lambda t: np.select([t < 0, t < 1], [0, t], 1), Piecewise((0, t < 0), (t, t < 1), (1, True))),
        (lambda t: t * (t > 0), t * Piecewise((1, t > 0), (0, True))),
        (lambda t: (~(t > 0) | (t > 1)).astype(float), Piecewise((1, (t <= 0) | (t > 1)), (0, True))),
        (lambda t: np.clip(t, -1, 1), sp.Min(Max(t, -1), 1)),
        (lambda t: np.clip(t, 0, np.inf), Max(t, 0)),
        (lambda t: np.float64(0.1) * t / 3 - 2**t, t / 30 - 2**t),
        (lambda t, a, b=2: a * t + b, a * t + 2),
        (lambda t: k * sp.Max(t, 0), k * Max(t, 0)),
        (lambda t: sp.Piecewise((0, t < 0), (t, True)), Piecewise((0, t < 0), (t, True))),
        (lambda t: t if t > 0 else 0.1 * t, Piecewise((t, t > 0), (t / 10, True))),
        (lambda t: max(t, 0), Piecewise((0, t < 0), (t, True))),
        (lambda t: np.tanh(sp.sqrt(2) * t), sp.tanh(sp.sqrt(2) * t)),
        (lambda t: 3, 3),
    ],
)
def test_a_source_is_read_as_a_function_of_t(source, expected):
    assert read_function(source) == (expected, t)


def test_the_variable_is_the_declared_one():
    assert read_function(sp.Lambda(plain_u, plain_u * x)) == read_function(lambda u: u * x) == (u * x, u)


@pytest.mark.parametrize(
    "function",
    [
        lambda t: min(max(t, -1), 1),
        lambda t: t if 0 < t < 1 else (2 if t > 2 or t < -2 else -t),
        lambda t: max(t, 0) + min(t, 1) * (2 if t > -1 else 3),
        lambda t: np.sinc(t) + t % 2,
    ],
)
def test_a_traced_function_keeps_its_values(function):
    expr, variable = read_function(function)
    for point in (-2.5, -1.5, -0.5, 0.5, 1.5, 2.5):
        assert float(expr.subs(variable, Rational(point))) == pytest.approx(function(point))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (sp.Symbol("t", positive=True), "declared positive"),
        (sp.Symbol("t", integer=True), "declared integer"),
        (t * sp.Symbol("tau", negative=True), "not positive"),
        (t * a + sp.Symbol("a"), "both called a"),
        (sp.Function("relu")(t), "undefined"),
        (sp.besselj(0, t), "besselj"),
        (sp.Integral(t, t), "Integral"),
        (sp.I * t, "imaginary"),
        (sp.oo * t, "finite"),
        (sp.nan, "finite"),
        (sp.Max, "two arguments"),
        (k**2, "no variable"),
        (None, "not a function"),
        ([1, 2], "not a function"),
        (math.exp, "math module"),
        (lambda t: math.exp(t), "math module"),
        (lambda t: t - np.mean(t), "mean"),
        (lambda t: np.max(t, 0), "not an elementwise"),
        (lambda t: (t > 0) + (t > 1), "adds two conditions"),
        (lambda t: t * np.ones(3), "ndarray"),
        (lambda t: 1j * t, "complex"),
        (lambda t: None, "NoneType"),
        (lambda t: t / 0, "Division by zero"),
        (lambda t: (2 * t) ** 10**9, "limit"),
        (halve_until_small, "paths"),
    ],
)
def test_a_source_that_cannot_be_read_is_refused(source, words):
    with pytest.raises(RmtsymError, match=words):
        read_function(source)


def test_an_expression_keeps_the_users_symbols():
    positive = sp.Symbol("t", positive=True)
    assert read_expression(positive * k / 2.0) == positive * k / 2
    assert read_expression("a^2") == a**2


@pytest.mark.parametrize(
    "value",
    [
        0.3,
        "3/10",
        "0.3",
        Fraction(3, 10),
        Decimal("0.30"),
        np.float64(0.3),
        np.float32(0.3),
        np.array(0.3),
        mpmath.mpf("0.3"),
        sp.Float(0.3),
        sp.Float("0.3", 50),
        sp.Float("0.3", 5),
        Rational(3, 10),
    ],
)
def test_a_decimal_is_exact(value):
    number = read_number(value, "c")
    assert (number.p, number.q) == (3, 10)


def test_other_numbers():
    assert read_number(np.int64(3), "c") == 3
    assert read_number(-5e-324, "c") == Rational(-5, 10**324)
    assert read_number("sqrt(2)", "c") == sp.sqrt(2)
    assert read_number(mpmath.pi, "c") == sp.pi
    assert read_number(k, "c") is k
    assert read_number(None, "τ") == tau


@pytest.mark.parametrize(
    "value",
    [
        math.nan,
        -math.inf,
        Decimal("NaN"),
        mpmath.inf,
        sp.oo,
        True,
        np.True_,
        np.ones(2),
        [1],
        1j,
        "1,5",
        "relu",
        Decimal("1e999999999"),
        mpmath.mpf("1e999999999"),
        pytest.param(10**5000, id="huge"),
    ],
)
def test_a_refused_number_is_named(value):
    with pytest.raises(RmtsymError, match="width"):
        read_number(value, "width")


@pytest.mark.parametrize(
    "f",
    [
        lambda t: np.piecewise(t, [t < 0, t < -1], [np.sin, 2.5, lambda x: x * x]),
        lambda t: np.piecewise(t, [t > 0], [np.exp]),
        lambda t: np.round(t, 1) + np.round(10 * t, decimals=-1),
    ],
)
def test_numpys_own_values_are_kept(f):
    x = np.array([-2.23, -0.57, 0.31, 1.88])
    assert rs.activation(f)(x) == pytest.approx(f(x))
