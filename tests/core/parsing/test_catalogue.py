"""Each name has the values of its published definition."""

import math
import random

import pytest
import sympy as sp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import parse, read_function

POINTS = (-7.1, -2.3, -0.7, -0.2, 0.3, 0.8, 1.9, 6.6)


def cdf(t):
    return math.erfc(-t / math.sqrt(2)) / 2


def sigmoid(t):
    return 1 / (1 + math.exp(-t))


def gelu_tanh(t):
    return t / 2 * (1 + math.tanh(math.sqrt(2 / math.pi) * (t + 0.044715 * t**3)))


def elu(t, alpha=1.0):
    return t if t > 0 else alpha * math.expm1(t)


DEFINITIONS = {
    "identity; linear; nn.Identity()": lambda t: t,
    "relu; ReLU; nn.ReLU(inplace=True); F.relu": lambda t: max(t, 0),
    "relu2; squared_relu": lambda t: max(t, 0) ** 2,
    r"ReLU6; \mathrm{ReLU}_6(t)": lambda t: min(max(t, 0), 6),
    r"Leaky_ReLU; leakyrelu; leaky relu; \text{Leaky ReLU}(t)": lambda t: max(t, 0.01 * t),
    "torch.nn.LeakyReLU(0.2); leaky_relu(t, 0.2); LeakyReLU(negative_slope=0.2)": lambda t: max(t, t / 5),
    "prelu; nn.PReLU(); nn.PReLU(64)": lambda t: max(t, t / 4),
    "prelu(t, 0.1); nn.PReLU(1, 0.1); nn.PReLU(init=0.1); F.prelu(t, 0.1)": lambda t: max(t, t / 10),
    "rrelu": lambda t: max(t, 11 * t / 48),
    "elu; celu": elu,
    "elu(t, 2); elu(alpha=2); nn.ELU(2)(t)": lambda t: elu(t, 2),
    "celu(t, 2)": lambda t: 2 * elu(t / 2),
    "selu": lambda t: 1.0507009873554805 * elu(t, 1.6732632423543772),
    "GELU; GELU(approximate='none'); jax.nn.gelu(t, approximate=False)": lambda t: t * cdf(t),
    "gelu_tanh; gelu(approximate='tanh'); jax.nn.gelu": gelu_tanh,
    "QuickGELU": lambda t: t * sigmoid(1.702 * t),
    "F.silu; swish": lambda t: t * sigmoid(t),
    "mish": lambda t: t * math.tanh(math.log1p(math.exp(t))),
    "softplus; Softplus(beta=1.0, threshold=20.0); logaddexp(0, t)": lambda t: math.log1p(math.exp(t)),
    "softplus(t, beta=5)": lambda t: math.log1p(math.exp(5 * t)) / 5,
    "softsign; soft_sign": lambda t: t / (1 + abs(t)),
    "sigmoid; expit": sigmoid,
    "LogSigmoid": lambda t: math.log(sigmoid(t)),
    "tanh; np.tanh": math.tanh,
    "tanhshrink": lambda t: t - math.tanh(t),
    "hardtanh; hard_tanh": lambda t: min(max(t, -1), 1),
    "nn.Hardtanh(-2, 0.5)": lambda t: min(max(t, -2), 0.5),
    "hardsigmoid": lambda t: min(max(t + 3, 0), 6) / 6,
    "hardswish; hard_silu; hard-swish": lambda t: t * min(max(t + 3, 0), 6) / 6,
    "hardshrink": lambda t: t * (abs(t) > 0.5),
    "softshrink": lambda t: math.copysign(max(abs(t) - 0.5, 0), t),
    "nn.Threshold(0.5, -3)": lambda t: t if t > 0.5 else -3,
    "jax.nn.squareplus": lambda t: (t + math.hypot(t, 2)) / 2,
    "sparse_plus": lambda t: 0 if t <= -1 else t if t >= 1 else (t + 1) ** 2 / 4,
    "sparse_sigmoid": lambda t: min(max((t + 1) / 2, 0), 1),
    "log1mexp(|t|)": lambda t: math.log1p(-math.exp(-abs(t))),
    "step; Heaviside": lambda t: t > 0,
    "sign; sgn": lambda t: math.copysign(1, t),
    "probit; Phi": cdf,
    "phi": lambda t: math.exp(-t * t / 2) / math.sqrt(2 * math.pi),
    "gauss": lambda t: math.exp(-t * t / 2),
    "snake(t, 2)": lambda t: t + math.sin(2 * t) ** 2 / 2,
    "sinc": lambda t: math.sin(t) / t,
    "np.sinc": lambda t: math.sin(math.pi * t) / (math.pi * t),
    "arctan; atan": math.atan,
    "cot": lambda t: 1 / math.tan(t),
    "elu(elu(t) + 0.5)": lambda t: elu(elu(t) + 0.5),
}


@pytest.mark.parametrize(
    ("text", "definition"), [(text, f) for texts, f in DEFINITIONS.items() for text in texts.split("; ")]
)
def test_a_name_has_the_values_of_its_definition(text, definition):
    expr, t = read_function(text)
    values = [float(expr.subs(t, sp.Rational(str(point)))) for point in POINTS]
    assert values == pytest.approx([float(definition(point)) for point in POINTS], rel=1e-12, abs=1e-14)


def test_arguments_without_a_default_stay_parameters():
    assert {s.name for s in read_function("threshold")[0].free_symbols} == {"t", "threshold", "value"}


def test_conditions_of_nested_cases_hold_only_comparisons():
    expr = parse("hardswish(elu(t))")
    assert not expr.has(sp.ITE)
    assert not any(relation.has(sp.Piecewise) for relation in expr.atoms(sp.Rel))


def random_function(rng, depth):
    """A text, and a Python function built beside it."""
    if depth == 0:
        k = rng.choice([0.25, 1.5, 2.125])
        return rng.choice([("t", lambda t: t), (f"{k}t", lambda t: k * t), (f"(t-{k})", lambda t: t - k)])
    (a, f), (b, g) = random_function(rng, depth - 1), random_function(rng, rng.randrange(depth))
    forms = [
        (f"({a} - {b})", lambda t: f(t) - g(t)),
        (f"({a})*({b})", lambda t: f(t) * g(t)),
        (rf"\frac{{{a}}}{{1+({b})^2}}", lambda t: f(t) / (1 + g(t) ** 2)),
        (rf"\left|{a}\right|", lambda t: abs(f(t))),
        (f"({a})_+", lambda t: max(f(t), 0)),
        (rf"\min\{{{a}, {b}\}}", lambda t: min(f(t), g(t))),
        (f"({a} if {b} > 0.123 else -t)", lambda t: f(t) if g(t) > 0.123 else -t),
        (f"elu({a})", lambda t: elu(f(t))),
        (rf"\tanh(-{a})", lambda t: -math.tanh(f(t))),
        (rf"\cos(1-{a})", lambda t: math.cos(1 - f(t))),
    ]
    return rng.choice(forms)


def test_random_compositions_have_the_values_that_python_gives():
    rng = random.Random(0)
    for _ in range(40):
        text, function = random_function(rng, 3)
        expr, t = read_function(text)
        values = sp.lambdify(t, expr, "math")
        assert [values(p) for p in POINTS] == pytest.approx([function(p) for p in POINTS], abs=1e-9), text


def test_a_softplus_threshold_is_not_dropped():
    with pytest.raises(RmtsymError, match="no threshold at 2"):
        parse("softplus(t, threshold=2)")
