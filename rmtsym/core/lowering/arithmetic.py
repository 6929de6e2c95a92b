"""The arithmetics that programs run in: plain mpmath, and balls over mpmath or NumPy.

A ball is a value with a running bound on its rounding error (Higham 2002, section 3.3), counted in
units of one rounding. The part of the bound that is a fixed multiple of the value is one Python
float, so products and sums of like sign cost nothing extra on arrays.
"""

import math
import operator
from collections.abc import Callable, Mapping
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np
from mpmath import libmp, mp

from rmtsym.core.lowering.functions import FUNCTIONS, Function

_TESTS: Mapping[str, Callable[[Any, int], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_TRUSTED = 1e-3  # A first-order bound needs an error this small beside the scale on which f bends.


class _Arithmetic:
    def __init__(self) -> None:
        self._constants: dict[Any, Any] = {}

    def once(self, compute: Callable[[], Any]) -> Any:
        """A constant part of a program, kept from one run to the next."""
        if compute.__code__ not in self._constants:
            self._constants[compute.__code__] = self._settled(compute())
        return self._constants[compute.__code__]

    def _settled(self, constant: Any) -> Any:
        return constant

    def subtract(self, x: Any, y: Any) -> Any:
        return x - y


class Plain(_Arithmetic):
    """mpmath numbers with no error bound. What is undefined or not real is NaN."""

    def __init__(self) -> None:
        super().__init__()
        self.number = cache(lambda p, q: mp.mpf(p) / q)

    def constant(self, name: str) -> Any:
        return +getattr(mp, name)

    def add(self, *terms: Any) -> Any:
        return reduce(operator.add, terms)

    def multiply(self, *factors: Any) -> Any:
        return reduce(operator.mul, factors)

    def power(self, x: Any, p: int, q: int) -> Any:
        if (p < 0 and not x) or (q > 1 and x < 0):
            return mp.nan
        return (x if q == 1 else mp.sqrt(x) if q == 2 else mp.root(x, q)) ** p

    def call(self, name: str, *args: Any) -> Any:
        for x in args:
            if x._mpf_ == libmp.fnan:
                return x
        try:
            value = FUNCTIONS[name].precise(*args)
        except (ZeroDivisionError, ValueError):
            return mp.nan
        return value if isinstance(value, mp.mpf) else mp.nan

    def test(self, relation: str, x: Any) -> Any:
        return _TESTS[relation](x, 0) if x == x else x

    def case(self, condition: Any, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
        return condition if condition != condition else then() if condition else otherwise()


class Ball(NamedTuple):
    """The error is at most (relative * |value| + absolute) roundings. `sign` is 0 where unknown."""

    value: Any
    relative: float = 0.0
    absolute: Any = None
    sign: int = 0

    @property
    def size(self) -> Any:
        return self.value if self.sign > 0 else abs(self.value)

    def error(self, extra: float = 0.0) -> Any:
        """The whole bound, or None where the value is exact."""
        relative = self.relative + extra
        return _plus(self.size * relative if relative else None, self.absolute)


def _plus(x: Any, y: Any) -> Any:
    return y if x is None else x if y is None else x + y


class Balls(_Arithmetic):
    """The rules by which error grows. A subclass supplies the numbers."""

    unit: Any
    sqrt: Callable[..., Any]
    where: Callable[..., Any]
    maximum: Callable[..., Any]

    def evaluate(self, name: str, *args: Any) -> Any:
        raise NotImplementedError

    def root(self, x: Any, p: int, q: int) -> Any:
        raise NotImplementedError

    def rounded(self, x: Ball, function: Function | None = None) -> Ball:
        """Account for anything else that an operation may lose."""
        return x

    def _settled(self, x: Ball) -> Ball:
        if x.absolute is None or not x.absolute < 100 * abs(x.value):
            return x
        return Ball(x.value, x.relative + float(x.absolute / abs(x.value)), None, 1 if x.value > 0 else -1)

    def add(self, *terms: Ball) -> Ball:
        # Like signs first: those sums cancel nothing, and need no array for their error.
        groups = ([x for x in terms if x.sign == sign] for sign in (1, -1))
        parts = [reduce(self._add_alike, group) for group in groups if group]
        parts += [x for x in terms if not x.sign]
        if len(parts) == 1:
            return self.rounded(parts[0])
        value = reduce(operator.add, (x.value for x in parts))
        error = reduce(_plus, (x.error(len(parts) - 2) for x in parts))
        return self.rounded(Ball(value, 1, error))

    def subtract(self, x: Ball, y: Ball) -> Ball:
        if x.sign * y.sign < 0:
            return self.add(x, Ball(-y.value, y.relative, y.absolute, -y.sign))
        return self.rounded(Ball(x.value - y.value, 1, _plus(x.error(), y.error())))

    def _add_alike(self, x: Ball, y: Ball) -> Ball:
        return Ball(x.value + y.value, max(x.relative, y.relative) + 1, _plus(x.absolute, y.absolute), x.sign)

    def multiply(self, *factors: Ball) -> Ball:
        ordered = sorted(factors, key=lambda x: (x.absolute is not None, isinstance(x.value, np.ndarray)))
        return reduce(self._multiply, ordered)

    def _multiply(self, x: Ball, y: Ball) -> Ball:
        absolute = None if y.absolute is None else y.absolute * x.size
        if x.absolute is not None:
            size = y.size if y.absolute is None else y.size + y.absolute * self.unit
            absolute = _plus(absolute, x.absolute * size)
        return self.rounded(Ball(x.value * y.value, x.relative + y.relative + 1, absolute, x.sign * y.sign))

    def power(self, x: Ball, p: int, q: int) -> Ball:
        e = p / q
        absolute, base = None, x.value
        if x.absolute is not None:
            spread = x.absolute * self.unit
            if e > 1:
                absolute = e * x.absolute * self.root(x.size + spread, p - q, q)
            else:
                absolute = abs(2 * e) * x.absolute * self.root(self.maximum(x.size, spread), p - q, q)
                absolute = self.where(x.absolute == 0, 0, absolute)
                if e < 0:
                    absolute = absolute + self._untrusted(spread, x.size)
            if q > 1:  # A radicand that rounding took just below 0.
                base = self.where((base < 0) & (base >= -spread), 0 * spread, base)
        sign = 1 if q > 1 or p % 2 == 0 else x.sign
        roundings = abs(p) + (q > 1) if q < 3 else 800 * abs(e)  # A rounded exponent multiplies log(x).
        return self.rounded(Ball(self.root(base, p, q), abs(e) * x.relative + roundings, absolute, sign))

    def _untrusted(self, spread: Any, scale: Any) -> Any:
        return self.where(spread <= _TRUSTED * scale, 0, math.inf)

    def _within_one(self, x: Ball) -> Any:
        """The value of a correlation, moved back to +-1 where rounding took it just past."""
        if (not x.relative and x.absolute is None) or not np.any((size := abs(x.value)) > 1):
            return x.value
        is_near = (size > 1) & (size - 1 <= x.error() * self.unit)
        return self.where(is_near, x.value / (size + (size == 0)), x.value)

    def call(self, name: str, *args: Ball) -> Ball:
        f = FUNCTIONS[name]
        values = [x.value for x in args]
        if name in ("asin", "acos", "Phi2"):
            values[-1] = self._within_one(args[-1])
        v = self.evaluate(name, *values)
        relative, absolute = (
            (0.0, f.roundings(self, v, *values)) if callable(f.roundings) else (f.roundings, None)
        )
        # For x < 0, |x exp(x)| <= |exp(x) - 1|.
        condition = 1 if name == "expm1" and args[0].sign < 0 else f.condition
        if condition is not None and args[0].absolute is None:
            relative += condition * args[0].relative
        elif any(x.relative or x.absolute is not None for x in args):
            for x, slope in zip(args, f.slopes(self, v, *values), strict=True):
                if (error := x.error()) is not None:
                    absolute = _plus(absolute, error * slope)
                if x.absolute is not None and f.reach != math.inf:
                    absolute = absolute + self._untrusted(error * self.unit, self.maximum(x.size, f.reach))
        sign = {"+": 1, "x": args[0].sign, "": 0}[f.sign]
        return self.rounded(Ball(v, relative, absolute, sign), f)

    def test(self, relation: str, x: Ball) -> Ball:
        """1 or 0, with an infinite error where rounding could have changed the answer."""
        doubt = self._untrusted(0 if x.absolute is None else x.absolute * self.unit, x.size)
        return Ball(_TESTS[relation](x.value, 0), 0, doubt)

    def case(self, condition: Ball, then: Callable[[], Ball], otherwise: Callable[[], Ball]) -> Ball:
        x, y, holds = then(), otherwise(), condition.value != 0
        absolute = condition.absolute
        if x.absolute is not None or y.absolute is not None:
            errors = (0 if z.absolute is None else z.absolute for z in (x, y))
            absolute = _plus(absolute, self.where(holds, *errors))
        sign = x.sign if x.sign == y.sign else 0
        return Ball(self.where(holds, x.value, y.value), max(x.relative, y.relative), absolute, sign)


class Precise(Balls):
    """Balls of mpmath numbers, at the precision in force when this is made."""

    def __init__(self) -> None:
        super().__init__()
        self.plain = Plain()
        self.unit = mp.ldexp(1, -mp.prec)
        self.sqrt, self.exp, self.log, self.sin, self.maximum = mp.sqrt, mp.exp, mp.ln, mp.sin, max
        self.where = lambda condition, x, y: x if condition else y

    def number(self, p: int, q: int) -> Ball:
        exact = q & (q - 1) == 0 and p.bit_length() <= mp.prec
        return Ball(self.plain.number(p, q), 0 if exact else 2, None, -1 if p < 0 else 1)

    def constant(self, name: str) -> Ball:
        return Ball(self.plain.constant(name), 1, None, 1)

    def evaluate(self, name: str, *args: Any) -> Any:
        return self.plain.call(name, *args)

    def root(self, x: Any, p: int, q: int) -> Any:
        return self.plain.power(x, p, q)

    def call(self, name: str, *args: Ball) -> Ball:
        if name in ("Max", "Min"):  # The rounding of the side that plainly loses does not count.
            x, y = args
            if abs(x.value - y.value) > (x.error(1) + y.error(1)) * self.unit:
                return x if (x.value > y.value) == (name == "Max") else y
        try:
            return super().call(name, *args)
        except (ZeroDivisionError, TypeError):  # A slope that is infinite, or not real.
            return Ball(self.evaluate(name, *(x.value for x in args)), 0, mp.inf)


@cache
def on_arrays(source: str) -> Callable[..., Any]:
    """One of the sources in FUNCTIONS as a callable. SciPy loads only if it is needed."""
    namespace: dict[str, Any] = {"np": np}
    if "special" in source:
        from scipy import special

        namespace["special"] = special
    function: Callable[..., Any] = eval(f"lambda x, y=None, z=None: {source}", namespace)
    return function


def _float_power(x: Any, p: int, q: int) -> Any:
    if q > 2 or abs(p) > 8 or p == 0:
        return np.power(x, p / q)
    factors = [x] * (abs(p) // q) + ([np.sqrt(x)] if q == 2 else [])
    value = reduce(operator.mul, factors)
    return value if p > 0 else 1 / value


class Floats(Balls):
    """Balls of float64 arrays. The bounds hold as long as NumPy reports no overflow or underflow."""

    unit = 2.0**-53
    _FLOOR = float(np.finfo(float).tiny) / unit

    def __init__(self) -> None:
        super().__init__()
        self.sqrt, self.exp, self.log, self.sin = np.sqrt, np.exp, np.log, np.sin
        self.where, self.maximum = np.where, np.maximum

    def number(self, p: int, q: int) -> Ball:
        if abs(p.bit_length() - q.bit_length()) > 1000:
            return self.constant("nan")
        exact = q & (q - 1) == 0 and p.bit_length() <= 53
        return Ball(np.float64(p / q), 0 if exact else 1, None, -1 if p < 0 else 1)

    def constant(self, name: str) -> Ball:
        return Ball(np.float64(getattr(math, name)), 1, math.nan if name == "nan" else None, 1)

    def evaluate(self, name: str, *args: Any) -> Any:
        return on_arrays(FUNCTIONS[name].on_arrays)(*args)

    def root(self, x: Any, p: int, q: int) -> Any:
        return _float_power(x, p, q)

    def call(self, name: str, *args: Ball) -> Ball:
        """For |x| <= m < 1, arcsin magnifies a relative error by at most 1/sqrt(1 - m^2): one number."""
        x = args[0]
        if name == "asin" and x.absolute is None and (m := float(np.max(x.size, initial=0))) < 0.95:
            y = super().call(name, Ball(x.value, sign=x.sign))
            return y._replace(relative=y.relative + x.relative / math.sqrt(1 - m * m))
        return super().call(name, *args)

    def rounded(self, x: Ball, function: Function | None = None) -> Ball:
        """SciPy overflows and underflows without telling NumPy."""
        if function and "special" in function.on_arrays:
            size = x.size
            if not (size.min() > 1e-290 and size.max() < 1e290):
                return x._replace(absolute=_plus(x.absolute, self._FLOOR + 0 * size))
        return x


class GuardedFloats(Floats):
    """Slower, with bounds that survive overflow and underflow."""

    def rounded(self, x: Ball, function: Function | None = None) -> Ball:
        return x._replace(absolute=_plus(x.absolute, self._FLOOR + 0 * x.value))


class Raw(_Arithmetic):
    """Plain float64 with no error bound, for where the error has been bounded beforehand."""

    def number(self, p: int, q: int) -> float:
        return float(mp.mpf(p) / q)

    def constant(self, name: str) -> float:
        return float(getattr(math, name))

    def add(self, *terms: Any) -> Any:
        return self._fold(np.add, terms)

    def multiply(self, *factors: Any) -> Any:
        return self._fold(np.multiply, factors)

    def _fold(self, operation: np.ufunc, operands: tuple[Any, ...]) -> Any:
        """Scalars and vectors meet before they meet a matrix, and one temporary serves throughout."""
        first, second, *others = sorted(operands, key=lambda x: getattr(x, "size", 1))
        result = operation(first, second)
        for x in others:
            result = operation(result, x, out=result if np.ndim(x) and result.shape == x.shape else None)
        return result

    def power(self, x: Any, p: int, q: int) -> Any:
        return _float_power(np.float64(x) if isinstance(x, float) else x, p, q)

    def call(self, name: str, *args: Any) -> Any:
        return on_arrays(FUNCTIONS[name].on_arrays)(*args)

    def test(self, relation: str, x: Any) -> Any:
        return _TESTS[relation](x, 0)

    def case(self, condition: Any, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
        return np.where(condition, then(), otherwise())
