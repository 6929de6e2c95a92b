"""Python's, NumPy's and mpmath's numbers as exact SymPy numbers."""

import math
import numbers
from decimal import Decimal
from fractions import Fraction

import mpmath
import sympy as sp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import limits
from rmtsym.core.parsing.arithmetic import decimal
from rmtsym.reference.own_precision import users_precision


def exact(value: object, name: str) -> sp.Expr | None:
    """The number that `value` prints as, or None if it is not of a real numeric type.

    >>> exact(0.1, "c")
    1/10
    """
    if isinstance(value, bool):
        return None
    if isinstance(value, numbers.Rational):
        if max(abs(int(value.numerator)), int(value.denominator)).bit_length() > limits.MAX_BITS:
            raise limits.too_many_digits(f"The value of {name}")
        return sp.Rational(int(value.numerator), int(value.denominator))
    if isinstance(value, type(mpmath.pi)):
        return {"pi": sp.pi, "e = exp(1)": sp.E}.get(value.name) or exact(+value, name)
    if isinstance(value, sp.Float | mpmath.mpf):
        text = _shortest(value)
    elif isinstance(value, float):
        text = float.__repr__(value)
    elif isinstance(value, numbers.Real | Decimal):
        # NumPy's str is the shortest decimal for the number's own precision.
        text = str(value)
    else:
        return None
    if not text[-1].isdigit() or "n" in text.lower():
        raise RmtsymError(f"{name} is {text}, but must be a finite number. Give one, or a symbol.")
    try:
        return decimal(text)
    except RmtsymError:
        raise limits.too_many_digits(f"The value of {name}") from None


def rounded_constant(value: float) -> sp.Expr | None:
    """What Python has rounded before a function is traced: a simple multiple of 1, a root, pi, e or log 2.

    >>> rounded_constant(math.sqrt(2 / math.pi)), rounded_constant(1 / 6), rounded_constant(0.044715)
    (sqrt(2)/sqrt(pi), 1/6, None)
    """
    if not math.isfinite(value) or float(f"{value:.13g}") == value:
        return None
    roots = [sp.sqrt(n) for n in (1, 2, 3, 5, 6)]
    powers = [sp.pi ** sp.Rational(k, 2) for k in (0, 1, -1, 2, -2)]
    for unit in (
        *(root * power for power in powers for root in roots),
        sp.E,
        1 / sp.E,
        sp.log(2),
        1 / sp.log(2),
    ):
        multiple = Fraction(value / float(unit)).limit_denominator(100)
        if abs(multiple.numerator) <= 100 and math.isclose(multiple * float(unit), value, rel_tol=5e-16):
            return sp.Rational(multiple) * unit
    return None


def _shortest(value: sp.Float | mpmath.mpf) -> str:
    """The shortest decimal that rounds to an arbitrary-precision number."""
    raw = value._mpf_
    _, mantissa, exponent, length = raw
    if not mantissa:
        return str(float(value))
    if abs(exponent + length) > limits.MAX_BITS or length > limits.MAX_BITS:
        return f"1e{2 * limits.MAX_DIGITS}"
    precision = max(length, value._prec if isinstance(value, sp.Float) else users_precision())
    if precision == 53 and abs(exponent + length) < 1000:
        return str(float(value))
    candidates = (mpmath.libmp.to_str(raw, digits) for digits in range(1, precision + 3))
    return str(next(text for text in candidates if mpmath.libmp.from_str(text, precision, "n") == raw))
