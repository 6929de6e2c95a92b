"""One side of a claim, as a function from exact points to numbers whose digits are all right."""

from typing import Any

import sympy as sp
from mpmath import mp

from rmtsym.core import evaluate
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.numeric import Numeric, Values, restricted
from rmtsym.core.special import OwenT, Phi2, VoigtK, VoigtL
from rmtsym.core.transcendental import precision
from rmtsym.core.verification import means

DIGITS = 30  # to which two sides must agree
_QUICK_DIGITS = 50  # for elementary formulas, where more cost nothing
_SLOW = (Numeric, Phi2, OwenT, VoigtK, VoigtL, sp.uppergamma)


class Side:
    """An expression, or a Formula that only it can evaluate, such as the density of an implicit law."""

    def __init__(self, expr: sp.Expr, equal_to: sp.Expr | None = None, opaque: Formula | None = None) -> None:
        self.expr, self.equal_to, self.opaque = expr, equal_to, opaque
        self.is_slow = opaque is not None or expr.has(*_SLOW)
        self.digits: int = getattr(opaque, "reliable_digits", DIGITS + 2) if self.is_slow else _QUICK_DIGITS
        # A value that cancels to below this counts as 0.
        self.negligible = mp.mpf(10) ** -(self.digits + 15 if self.is_slow else 150)
        self.refusal = ""  # why it first had no value
        self._known: dict[Values, Any] = {}

    def __call__(self, point: Values) -> Any:
        """A real or complex mpmath number, or None where there is none or it cannot be found."""
        if point not in self._known:
            self._known[point] = self._value(point)
        return self._known[point]

    def _value(self, point: Values) -> Any:
        is_real = all(y.is_real for _, y in point)
        try:
            if self.opaque is not None:
                values = {x.name: y if y.is_real else complex(y) for x, y in point}
                return self.opaque.evalf(self.digits, **values)
            if is_real:
                # The other form is for 0/0 at a special value. Far out, its integrals would take seconds.
                other = self.equal_to if all(not y or 1e-9 < abs(y) < 1e9 for _, y in point) else None
                own = point if other is not None else restricted(point, self.expr)
                return evaluate.precisely(self.expr, own, self.digits, self.negligible, other)
        except (RmtsymError, ZeroDivisionError) as error:
            self.refusal = self.refusal or str(error)
        return None if self.is_slow else self._principal(point)

    def _principal(self, point: Values) -> Any:
        """With principal branches, through which a value such as √(z − a)·√(z − b) can be real again."""
        f, last = means.plain(self.expr, tuple(x for x, _ in point)), None
        for digits in (self.digits + 15, 2 * self.digits + 15, 5 * self.digits):
            with precision(digits):
                try:
                    value = mp.mpmathify(f(*(_number(y) for _, y in point)))
                except (ZeroDivisionError, TypeError, ValueError, NameError, OverflowError, MemoryError):
                    return None
                small = abs(value) * mp.mpf(10) ** -self.digits
                if not mp.isfinite(value):
                    return None
                if last is not None and abs(value - last) <= small:
                    return mp.re(value) if abs(mp.im(value)) <= small else value
            last = value
        return None


def _number(y: sp.Expr) -> Any:
    real, imaginary = (means.number(part, ()) for part in y.as_real_imag())
    return mp.mpc(real, imaginary) if imaginary else real


def is_complex(value: Any) -> bool:
    return isinstance(value, mp.mpc) and bool(value.imag)


def resolution(a: Side, b: Side, point: Values) -> Any:
    """The largest difference that comparing the two values at this point would miss."""
    x, y = a(point), b(point)
    floor = 0 if x and y else 2 * max(a.negligible, b.negligible)
    return max(abs(x), abs(y)) * mp.mpf(10) ** (1 - min(a.digits, b.digits)) + floor


def are_equal(a: Side, b: Side, point: Values) -> bool | None:
    """None if either has no value at the point."""
    if (y := b(point)) is None or (x := a(point)) is None:
        return None
    with precision(_QUICK_DIGITS + 10):
        return bool(abs(x - y) <= resolution(a, b, point))
