"""Each function that a program may call: how to compute it, and how it passes on error."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from mpmath import mp

from rmtsym.core import transcendental as precise

INF = math.inf


class Function(NamedTuple):
    """`on_arrays` is NumPy source in x, y and z. `slopes(a, v, *x)` bounds each partial derivative.

    The slopes hold while an argument's error is small beside the larger of the argument and `reach`.
    """

    on_arrays: str
    precise: Callable[..., Any]
    slopes: Callable[..., tuple[Any, ...]]
    reach: float = 1.0
    roundings: float | Callable[..., Any] = 4.0  # relative, or a function that gives the absolute error
    condition: float | None = None  # a bound on |x f'/f| for all x, if there is one
    sign: str = ""  # "+" for never negative, "x" for the sign of the argument


def _saturated(f: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """mpmath runs out of memory on exp(exp(1e12)), so treat a vast argument as infinite."""
    return lambda x: f(x if x._mpf_[2] + x._mpf_[3] < 330 else mp.inf * x)


def _lipschitz(a: Any, v: Any, *x: Any) -> tuple[float, ...]:
    return (1.2,) * len(x)


def _flattening(a: Any, v: Any, x: Any) -> tuple[Any]:
    return (1.2 / (1 + x * x),)


def _arc(a: Any, v: Any, x: Any) -> tuple[Any]:
    """At an end of the range an error e moves the value by sqrt(2e), so the slope is capped."""
    return (2 / a.sqrt(abs((1 - x) * (1 + x)) + a.unit),)


def _jump(distance: Callable[[Any, Any], Any]) -> Callable[..., tuple[Any]]:
    """A step is safe unless rounding could have crossed it."""
    return lambda a, v, x: (a.where(distance(v, x) > 1e4 * a.unit * abs(x), 0, 1e9 / a.unit),)


def _tail(a: Any, v: Any, x: Any) -> Any:
    """|f'/f| for a Gaussian upper tail is about x above 0, and vanishes below."""
    return v * (a.maximum(x, 0) + 1.2 / (1 + x * x))


def _bivariate_slopes(a: Any, v: Any, h: Any, k: Any, rho: Any) -> tuple[Any, ...]:
    if isinstance(v, mp.mpf) and (room := (1 - rho) * (1 + rho)) > 0:
        rate = 2 * (abs(h) + abs(k) + 2) / room  # of the logarithm, so that a far tail keeps its digits
        if rate**2 * a.unit < 1e-6:
            return v * rate, v * rate, v * rate**2
    phi_h, phi_k = a.exp(-h * h / 2), a.exp(-k * k / 2)
    return phi_h, phi_k, a.sqrt(phi_h * phi_k) * _arc(a, v, rho)[0] / 6


def _voigt_size(a: Any, v: Any, x: Any, y: Any) -> Any:
    return (1 + 2 * a.exp(a.maximum(-y, 0) ** 2 - x * x) * (y < 0) * (1 + x * x + y * y)) / (
        1 + abs(x) + abs(y)
    )


def _voigt(part: str, f: Callable[..., Any]) -> Function:
    return Function(
        f"special.wofz(x + 1j * y).{part}",
        f,
        lambda a, v, x, y: (4 * _voigt_size(a, v, x, y),) * 2,
        roundings=lambda *args: 200 * _voigt_size(*args),
    )


def _gamma_slope(a: Any, x: Any) -> Any:
    return 2 + abs(a.log(abs(x))) + 1 / abs(x)


_exp = _saturated(mp.exp)

# Owen's (1956) formula. Nudging a zero argument picks one side of a jump that the two sides agree on.
_BIVARIATE = (
    "(lambda h, k, s: (special.ndtr(h) + special.ndtr(k) - ((h < 0) != (k < 0))) / 2"
    " - special.owens_t(h, (k - z * h) / (h * s)) - special.owens_t(k, (h - z * k) / (k * s)))"
    "(np.where(x == 0, 1e-100, x), np.where(y == 0, 1e-100, y), np.sqrt((1 - z) * (1 + z)))"
)

FUNCTIONS: Mapping[str, Function] = {
    "exp": Function("np.exp(x)", _exp, lambda a, v, x: (v,), roundings=2, sign="+"),
    "expm1": Function("np.expm1(x)", _saturated(mp.expm1), lambda a, v, x: (v + 1,), sign="x"),
    "log": Function("np.log(x)", mp.ln, lambda a, v, x: (1 / x,), reach=0),
    "log1p": Function("np.log1p(x)", mp.log1p, lambda a, v, x: (1 / (1 + x),), sign="x"),
    "expit": Function(
        "special.expit(x)", lambda x: 1 / (1 + _exp(-x)), lambda a, v, x: (v * (1 - v),), sign="+"
    ),
    "softplus": Function(
        "np.logaddexp(0, x)", precise.softplus, lambda a, v, x: (v / (1 + v / 2),), sign="+"
    ),
    "Pow": Function(
        "np.power(x, y)",
        mp.power,
        lambda a, v, x, y: (abs(v * y) / abs(x + (x == 0)), abs(v * a.log(abs(x) + (x == 0)))),
        reach=0,
    ),
    "sin": Function("np.sin(x)", _saturated(mp.sin), _lipschitz, INF),
    "cos": Function("np.cos(x)", _saturated(mp.cos), _lipschitz, INF),
    "tan": Function("np.tan(x)", _saturated(mp.tan), lambda a, v, x: (1 + v * v,)),
    "sinh": Function("np.sinh(x)", _saturated(mp.sinh), lambda a, v, x: (1 + abs(v),), sign="x"),
    "cosh": Function("np.cosh(x)", _saturated(mp.cosh), lambda a, v, x: (v,), sign="+"),
    "tanh": Function("np.tanh(x)", _saturated(mp.tanh), _flattening, condition=1, sign="x"),
    "asin": Function("np.arcsin(x)", mp.asin, _arc, INF, roundings=2, sign="x"),
    "acos": Function("np.arccos(x)", mp.acos, _arc, INF, roundings=2, sign="+"),
    "atan": Function("np.arctan(x)", mp.atan, _flattening, condition=1, sign="x"),
    "asinh": Function("np.arcsinh(x)", mp.asinh, _lipschitz, INF, condition=1, sign="x"),
    "acosh": Function("np.arccosh(x)", mp.acosh, _arc, INF, sign="+"),
    "atanh": Function("np.arctanh(x)", mp.atanh, lambda a, v, x: (1 / ((1 - x) * (1 + x)),), sign="x"),
    "erf": Function("special.erf(x)", _saturated(mp.erf), _flattening, condition=1, sign="x"),
    "erfc": Function(
        "special.erfc(x)",
        _saturated(mp.erfc),
        lambda a, v, x: (2 * _tail(a, v, x),),
        roundings=lambda a, v, x: v * (16 + a.maximum(x, 0) ** 2),
        sign="+",
    ),
    "Phi": Function(
        "special.ndtr(x)",
        precise.normal_cdf,
        lambda a, v, x: (_tail(a, v, -x),),
        roundings=lambda a, v, x: v * (16 + 2 * a.maximum(-x, 0) ** 2),
        sign="+",
    ),
    "erfcx": Function("special.erfcx(x)", precise.erfcx, _lipschitz, roundings=8, condition=1, sign="+"),
    "erfi": Function(
        "special.erfi(x)",
        _saturated(mp.erfi),
        lambda a, v, x: (2 + 3 * abs(v * x),),
        roundings=lambda a, v, x: abs(v) * (200 + x * x),
        sign="x",
    ),
    "erfinv": Function(
        "special.erfinv(x)", mp.erfinv, lambda a, v, x: (a.exp(v * v),), roundings=16, sign="x"
    ),
    "LambertW": Function(
        "special.lambertw(x, tol=1e-15).real", mp.lambertw, lambda a, v, x: (a.exp(-v) / (1 + v),), sign="x"
    ),
    "Dawson": Function("special.dawsn(x)", precise.dawson, _lipschitz, INF, 200, condition=1.5, sign="x"),
    "VoigtK": _voigt("real", precise.voigt_k),
    "VoigtL": _voigt("imag", precise.voigt_l),
    "OwenT": Function(
        "special.owens_t(x, y)",
        precise.owen_t,
        lambda a, v, h, b: (abs(v) * (2 * abs(h) + 2), a.exp(-h * h / 2) / (6 + 6 * b * b)),
        roundings=lambda a, v, h, b: (
            abs(v) * (16 + 2 * h * h) + 4 * (abs(h) > 0) * (not isinstance(v, mp.mpf))
        ),
    ),
    "Phi2": Function(
        _BIVARIATE,
        precise.bivariate_normal_cdf,
        _bivariate_slopes,
        INF,
        lambda a, v, *_: 16 * v if isinstance(v, mp.mpf) else 16,
    ),
    "gamma": Function(
        "special.gamma(x)",
        _saturated(mp.gamma),
        lambda a, v, x: (abs(v) * (_gamma_slope(a, x) + (x < 0) * 4 / abs(a.sin(math.pi * x))),),
        roundings=32,
    ),
    "uppergamma": Function(
        "special.gamma(x) * special.gammaincc(x, y)",
        mp.gammainc,
        lambda a, v, s, x: (v * (_gamma_slope(a, 1 + abs(s)) + abs(a.log(x))), v * (1 + (1 + abs(s)) / x)),
        reach=0,
        roundings=lambda a, v, s, x: v * (200 + 4 * x),
        sign="+",
    ),
    "Abs": Function("np.abs(x)", abs, _lipschitz, INF, roundings=0, condition=1, sign="+"),
    "Max": Function("np.maximum(x, y)", max, lambda a, v, x, y: (1, 1), INF, roundings=0),
    "Min": Function("np.minimum(x, y)", min, lambda a, v, x, y: (1, 1), INF, roundings=0),
    "sign": Function(
        "np.sign(x)", mp.sign, lambda a, v, x: (0,), reach=0, roundings=0, condition=0, sign="x"
    ),
    "floor": Function("np.floor(x)", mp.floor, _jump(lambda v, x: (x - v) * (v + 1 - x)), 0, roundings=0),
    "ceiling": Function("np.ceil(x)", mp.ceil, _jump(lambda v, x: (v - x) * (x + 1 - v)), 0, roundings=0),
}
