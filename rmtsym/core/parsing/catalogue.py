"""Named functions. Each is only a definition, in the vocabulary that the engines handle.

Arguments and defaults are those of torch.nn.functional, or of jax.nn for what PyTorch lacks.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from types import MappingProxyType
from typing import Any

import sympy as sp

from rmtsym.core import special
from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing.arithmetic import apply, decimal, divide, extremum, power, root
from rmtsym.core.parsing.conditions import cases, compare, negation, where
from rmtsym.core.parsing.names import symbol

ZERO, ONE, HALF = sp.S.Zero, sp.S.One, sp.S.Half
SELU_ALPHA = decimal("1.6732632423543772848170429916717")
SELU_SCALE = decimal("1.0507009873554804934193349852946")

UNARY = (
    *(sp.exp, sp.log, sp.sin, sp.cos, sp.tan, sp.sinh, sp.cosh, sp.tanh),
    *(sp.asin, sp.acos, sp.atan, sp.asinh, sp.acosh, sp.atanh, sp.erf, sp.erfc, sp.erfi, sp.gamma),
    *(sp.Abs, sp.sign, sp.floor, sp.ceiling, special.Phi, special.Dawson),
)


@dataclass(frozen=True)
class Definition:
    """`body` takes the `inputs`, then the `options`. An option maps to its default."""

    body: Callable[..., sp.Basic]
    options: Mapping[str, Any]
    inputs: int | None = 1  # None for two or more
    conditions: int = 0  # how many of the inputs, from the first, are conditions
    is_activation: bool = False


exp, log, tanh = partial(apply, sp.exp), partial(apply, sp.log), partial(apply, sp.tanh)


def _relu(t: sp.Expr) -> sp.Expr:
    return extremum(sp.Max, [t, ZERO])


def _leaky_relu(t: sp.Expr, slope: sp.Expr) -> sp.Expr:
    return where(compare(t, "<", ZERO), slope * t, t)


def _elu(t: sp.Expr, alpha: sp.Expr) -> sp.Expr:
    return where(compare(t, "<", ZERO), alpha * (exp(t) - 1), t)


def _celu(t: sp.Expr, alpha: sp.Expr) -> sp.Expr:
    return where(compare(t, "<", ZERO), alpha * (exp(divide(t, alpha)) - 1), t)


def _gelu(t: sp.Expr, approximate: object) -> sp.Expr:
    if approximate in ("none", sp.false):
        return t * apply(special.Phi, t)
    if approximate in ("tanh", sp.true):
        return t * (1 + tanh(sp.sqrt(2 / sp.pi) * (t + decimal("0.044715") * power(t, sp.Integer(3))))) / 2
    raise RmtsymError(f"gelu has no approximation {approximate!r}. Use approximate='none' or 'tanh'.")


def _sigmoid(t: sp.Expr) -> sp.Expr:
    return divide(ONE, 1 + exp(-t))


def _softplus(t: sp.Expr, beta: sp.Expr = ONE, threshold: object = 20) -> sp.Expr:
    if threshold != 20:
        raise RmtsymError(
            f"softplus is log(1 + exp(beta t))/beta here, with no threshold at {threshold}. "
            "Leave the threshold out, or write the cases."
        )
    return divide(log(1 + exp(beta * t)), beta)


def _three_pieces(t: sp.Expr, low: sp.Expr, high: sp.Expr, *values: sp.Expr) -> sp.Expr:
    conditions = compare(t, "<", low), compare(t, "<", high), sp.true
    return cases(list(zip(values, conditions, strict=True)))


def _clip(t: sp.Expr, low: sp.Expr | None, high: sp.Expr | None) -> sp.Expr:
    if low is None and high is None:
        raise RmtsymError("clip has neither bound. Give one or both, as in clip(t, -1, 1).")
    if low is not None and low is not -sp.oo:
        t = extremum(sp.Max, [t, low])
    return t if high is None or high is sp.oo else extremum(sp.Min, [t, high])


def _hardshrink(t: sp.Expr, lambd: sp.Expr) -> sp.Expr:
    return cases([(t, compare(t, "<", -lambd)), (ZERO, compare(t, "<=", lambd)), (t, sp.true)])


def _gauss(t: sp.Expr) -> sp.Expr:
    return exp(-_square(t) / 2)


def _square(t: sp.Expr) -> sp.Expr:
    return power(t, sp.Integer(2))


def _sinc(t: sp.Expr) -> sp.Expr:
    return ONE if t is ZERO else divide(apply(sp.sin, t), t)


def _logarithm(t: sp.Expr, base: sp.Expr | None) -> sp.Expr:
    if base is not None and base.has(symbol("t"), symbol("x")):
        raise RmtsymError(f"The base {base} of a logarithm holds the variable. Write log(a)/log(b), or 1.5.")
    return log(t) if base is None else divide(log(t), log(base))


def _heaviside(t: sp.Expr, at_zero: sp.Expr) -> sp.Expr:
    return sp.Heaviside(t, at_zero, evaluate=t.is_number)


def _activation(body: Callable[..., sp.Expr], **options: object) -> Definition:
    return Definition(body, options, is_activation=True)


def _function(body: Callable[..., sp.Basic], inputs: int | None = 1, **options: object) -> Definition:
    return Definition(body, options, inputs)


def _reciprocal(function: sp.FunctionClass) -> Definition:
    return _function(lambda t: divide(ONE, apply(function, t)))


def _comparison(operator: str) -> Definition:
    return _function(lambda a, b: compare(a, operator, b), 2)


# Each key lists the names of one function.
_ACTIVATIONS = {
    "identity linear": _activation(lambda t: t),
    "relu": _activation(_relu),
    "relu2 squared_relu relu_squared": _activation(lambda t: _square(_relu(t))),
    "relu6": _activation(lambda t: _clip(t, ZERO, sp.Integer(6))),
    "leaky_relu lrelu": _activation(_leaky_relu, negative_slope=ONE / 100),
    "prelu": _activation(_leaky_relu, weight=ONE / 4),
    "rrelu": _activation(lambda t, a, b: _leaky_relu(t, (a + b) / 2), lower=ONE / 8, upper=ONE / 3),
    "elu": _activation(_elu, alpha=ONE),
    "celu": _activation(_celu, alpha=ONE),
    "selu": _activation(
        lambda t: where(compare(t, "<", ZERO), SELU_SCALE * SELU_ALPHA * (exp(t) - 1), SELU_SCALE * t)
    ),
    "gelu": _activation(_gelu, approximate="none"),
    "gelu_tanh": _activation(lambda t: _gelu(t, "tanh")),
    "quick_gelu": _activation(lambda t: t * _sigmoid(decimal("1.702") * t)),
    "silu": _activation(lambda t: t * _sigmoid(t)),
    "swish": _activation(lambda t, beta: t * _sigmoid(beta * t), beta=ONE),
    "mish": _activation(lambda t: t * tanh(_softplus(t))),
    "softplus": _activation(_softplus, beta=ONE, threshold=sp.Integer(20)),
    "softsign": _activation(lambda t: divide(t, 1 + apply(sp.Abs, t))),
    "sigmoid expit logistic": _activation(_sigmoid),
    "log_sigmoid log_expit": _activation(lambda t: -_softplus(-t)),
    "tanhshrink": _activation(lambda t: t - tanh(t)),
    "hardtanh": _activation(_clip, min_val=-ONE, max_val=ONE),
    "hardsigmoid": _activation(lambda t: _three_pieces(t, -3 * ONE, 3 * ONE, ZERO, t / 6 + HALF, ONE)),
    "hardswish hard_silu": _activation(
        lambda t: _three_pieces(t, -3 * ONE, 3 * ONE, ZERO, t * (t + 3) / 6, t)
    ),
    "hardshrink": _activation(_hardshrink, lambd=HALF),
    "softshrink": _activation(lambda t, a: _three_pieces(t, -a, a, t + a, ZERO, t - a), lambd=HALF),
    "threshold": _activation(
        lambda t, a, value: where(compare(t, ">", a), t, value),
        threshold=symbol("threshold"),
        value=symbol("value"),
    ),
    "squareplus": _activation(lambda t, b: (t + power(_square(t) + b, HALF)) / 2, b=4 * ONE),
    "sparse_plus": _activation(lambda t: _three_pieces(t, -ONE, ONE, ZERO, _square(t + 1) / 4, t)),
    "sparse_sigmoid": _activation(lambda t: _three_pieces(t, -ONE, ONE, ZERO, (t + 1) / 2, ONE)),
    "log1mexp": _activation(lambda t: log(1 - exp(-t))),
    "step": _activation(lambda t: where(compare(t, ">", ZERO), ONE, ZERO)),
    "gauss gaussian": _activation(_gauss),
    "snake": _activation(lambda t, a: t + divide(_square(apply(sp.sin, a * t)), a), a=ONE),
}

_FUNCTIONS = {
    **{f.__name__: _function(partial(apply, f)) for f in UNARY if f not in (sp.gamma, sp.log)},
    **{
        f"arc{name} ar{name}" if name.endswith("h") else f"arc{name}": _function(partial(apply, inverse))
        for inverse in (sp.asin, sp.acos, sp.atan, sp.asinh, sp.acosh, sp.atanh)
        for name in [inverse.__name__[1:]]
    },
    "Gamma": _function(partial(apply, sp.gamma)),
    "factorial": _function(lambda n: apply(sp.gamma, n + 1)),
    "probit ndtr normcdf": _function(partial(apply, special.Phi)),
    "phi normpdf": _function(lambda t: _gauss(t) / sp.sqrt(2 * sp.pi)),
    "log_ndtr": _function(lambda t: log(apply(special.Phi, t))),
    "erfcx": _function(lambda t: exp(_square(t)) * apply(sp.erfc, t)),
    "dawsn": _function(partial(apply, special.Dawson)),
    "Phi2": _function(partial(apply, special.Phi2), 3),
    "OwenT owens_t": _function(partial(apply, special.OwenT), 2),
    "VoigtK": _function(partial(apply, special.VoigtK), 2),
    "VoigtL": _function(partial(apply, special.VoigtL), 2),
    "absolute fabs": _function(partial(apply, sp.Abs)),
    "sgn": _function(partial(apply, sp.sign)),
    "ceil": _function(partial(apply, sp.ceiling)),
    "heaviside": _function(_heaviside, values=HALF),
    "log": _function(_logarithm, base=None),
    "ln": _function(log),
    "log2": _function(lambda t: _logarithm(t, 2 * ONE)),
    "log10": _function(lambda t: _logarithm(t, 10 * ONE)),
    "log1p": _function(lambda t: log(1 + t)),
    "logit": _function(lambda t: log(divide(t, 1 - t))),
    "logaddexp": _function(lambda a, b: log(exp(a) + exp(b)), 2),
    "expm1": _function(lambda t: exp(t) - 1),
    "exp2": _function(lambda t: power(2 * ONE, t)),
    "sec": _reciprocal(sp.cos),
    "csc": _reciprocal(sp.sin),
    "sech": _reciprocal(sp.cosh),
    "csch": _reciprocal(sp.sinh),
    "coth": _reciprocal(sp.tanh),
    "cot": _function(lambda t: divide(apply(sp.cos, t), apply(sp.sin, t))),
    "round": _function(lambda t: apply(sp.floor, t + HALF)),
    "sinc": _function(_sinc),
    "sqrt": _function(lambda t: power(t, HALF)),
    "rsqrt": _function(lambda t: power(t, -HALF)),
    "cbrt": _function(lambda t: root(t, 3 * ONE)),
    "real_root": _function(root, 2),
    "square": _function(_square),
    "reciprocal": _function(lambda t: divide(ONE, t)),
    "pow power float_power": _function(power, 2),
    "hypot": _function(lambda a, b: power(_square(a) + _square(b), HALF), 2),
    "Rational": _function(divide, 2),
    "max maximum fmax": _function(lambda *args: extremum(sp.Max, args), None),
    "min minimum fmin": _function(lambda *args: extremum(sp.Min, args), None),
    "clip clamp": _function(_clip, min=None, max=None),
    "where": Definition(where, {}, 3, conditions=1),
    "indicator": Definition(lambda condition: where(condition, ONE, ZERO), {}, conditions=1),
    "And logical_and": Definition(sp.And, {}, None, conditions=10**6),
    "Or logical_or": Definition(sp.Or, {}, None, conditions=10**6),
    "Not logical_not": Definition(negation, {}, conditions=1),
    "Eq": _comparison("=="),
    "Ne": _comparison("!="),
}

DEFINITIONS = MappingProxyType(
    {name: entry for names, entry in (_ACTIVATIONS | _FUNCTIONS).items() for name in names.split()}
)
