"""Constructors of real expressions that stay within the limits, and skip SymPy's slow evaluation."""

from collections.abc import Sequence

import sympy as sp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import limits

_ODD = (sp.sin, sp.tan, sp.sinh, sp.tanh, sp.asin, sp.atan, sp.asinh, sp.atanh, sp.erf, sp.erfi, sp.sign)
_EVEN = (sp.cos, sp.cosh, sp.Abs)
_TAME = (sp.log, sp.Abs, sp.sign, sp.atan, sp.asinh, sp.acosh)


def decimal(text: str) -> sp.Rational:
    """The exact value of a decimal such as -1.5e-3."""
    mantissa, _, exponent = text.lower().partition("e")
    whole, _, fraction = mantissa.partition(".")
    if len(text) > 2 * limits.MAX_DIGITS or abs(int(exponent or 0)) > limits.MAX_DIGITS:
        raise limits.too_many_digits(f"The number {text[:20]}{'...' * (len(text) > 20)}")
    digits, shift = int(whole + fraction), int(exponent or 0) - len(fraction)
    number = sp.Integer(digits * 10**shift) if shift >= 0 else sp.Rational(digits, 10**-shift)
    return limits.checked(number)


def product(factors: Sequence[sp.Expr]) -> sp.Expr:
    # SymPy merges the roots of numbers and then tries to factor the result.
    roots = [
        f.base for factor in factors for f in sp.Mul.make_args(factor) if f.is_Pow and f.base.is_Rational
    ]
    if sum(map(limits.bits, roots)) > limits.MAX_BITS:
        raise limits.too_many_digits("A product of roots")
    return sp.Mul(*factors)


def power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    if base is sp.E:
        return apply(sp.exp, exponent)
    if isinstance(base, sp.exp):
        return apply(sp.exp, product([base.exp, exponent]))
    limits.check_exponent(exponent)
    if base.is_number and exponent.is_number:
        limits.check_constant(base)
        limits.check_constant(exponent)
    if base is sp.S.Zero and exponent.is_negative:
        raise RmtsymError("Division by zero: a denominator is 0. Check its terms.")
    if exponent.is_Rational:
        _check_numeric_power(limits.checked(base), exponent)
    elif exponent.is_number:
        limits.check_exponent(sp.Rational(exponent.evalf(5)))
    if not exponent.is_Integer and base.is_number and base.is_negative and exponent.is_number:
        raise RmtsymError(
            f"({base})^({exponent}) is not real, because its base is negative. For a cube root, use cbrt."
        )
    return limits.checked(sp.Pow(base, exponent))


def _check_numeric_power(base: sp.Expr, exponent: sp.Rational) -> None:
    """Refuse a power whose numeric factor SymPy would take too long to work out."""
    for factor in sp.Mul.make_args(base):
        number, inner = (factor.base, factor.exp) if factor.is_Pow else (factor, sp.S.One)
        if not (number.is_Rational and inner.is_Rational):
            continue
        p, q, size = abs(exponent.p * inner.p), exponent.q * inner.q, limits.bits(number)
        # A q-th root of a number with a repeated prime factor gets a radicand of about q times its length.
        long_root = q > 2 and size * q > 4 * limits.MAX_BITS and not _is_small_and_square_free(number)
        if long_root or (size - 1) * p > limits.MAX_BITS * q:
            raise limits.too_many_digits(f"The exact value of {number.evalf(4)}^{exponent.evalf(4)}")


def _is_small_and_square_free(number: sp.Rational) -> bool:
    n = abs(number.p) * number.q
    return bool(n < 10**9 and all(k == 1 for k in sp.factorint(n).values()))


def divide(numerator: sp.Expr, denominator: sp.Expr) -> sp.Expr:
    return product([numerator, power(denominator, sp.S.NegativeOne)])


def root(x: sp.Expr, degree: sp.Expr) -> sp.Expr:
    """The real root: an odd root of a negative number is negative."""
    if not (degree.is_Integer and degree > 0):
        raise RmtsymError(f"The degree of a root must be a positive integer, not {degree}. Write a power.")
    if degree.is_even:
        return power(x, 1 / degree)
    return apply(sp.sign, x) * power(apply(sp.Abs, x), 1 / degree)


def apply(function: sp.FunctionClass, *args: sp.Expr) -> sp.Expr:
    """A function of the vocabulary, evaluated only where that is cheap and gains something."""
    x = args[0]
    if function is sp.exp:
        _check_hidden_powers(x)
    if all(arg.is_number for arg in args):
        return _constant(function, args)
    if function is sp.exp:
        return sp.exp(x, evaluate=x.has(sp.log))
    if function in (sp.Abs, sp.sign) and x.is_Symbol and x.is_positive:
        return x if function is sp.Abs else sp.S.One
    if (function in _ODD or function in _EVEN) and not x.is_Symbol and x.could_extract_minus_sign():
        mirrored = function(-x, evaluate=False)
        return -mirrored if function in _ODD else mirrored
    return function(*args, evaluate=False)


def _check_hidden_powers(x: sp.Expr) -> None:
    """Anywhere inside exp, SymPy tries k log b as log b^k, so the limits on powers apply to it."""
    if not x.has(sp.log):
        return
    for term in limits.checked(x).atoms(sp.Mul):
        if term.has(sp.log):
            limits.check_exponent(term)
            for factor in term.args:
                if isinstance(factor, sp.log):
                    _check_numeric_power(factor.args[0], term.as_coeff_Mul()[0])


def sign_of(constant: sp.Expr) -> int:
    """The sign of a constant, from its digits: SymPy's own comparison expands it, which has no bound."""
    try:
        value = constant if constant.is_Rational else constant.evalf(5, strict=True)
    except ArithmeticError:
        raise RmtsymError(
            f"The constant {constant} is too close to 0 to tell its sign. Simplify it."
        ) from None
    return int(sp.sign(value))


def _constant(function: sp.FunctionClass, args: Sequence[sp.Expr]) -> sp.Expr:
    name = function.__name__
    for arg in args:
        limits.check_constant(arg)
        limit = (
            limits.MAX_EXPONENT if function in (sp.exp, sp.gamma) and arg.is_Rational else limits.MAX_ARGUMENT
        )
        is_cheap = function in _TAME or (function in (sp.floor, sp.ceiling) and arg.is_Rational)
        if not is_cheap and abs(size := arg.evalf(5)) > limit:
            raise RmtsymError(
                f"The constant argument {size} of {name} is beyond the limit of {limit}. "
                "Use a smaller one, or a parameter."
            )
    value = function(*args)
    if not value.is_Rational and (value.has(sp.I, sp.zoo, sp.nan, sp.oo, -sp.oo) or value.is_real is False):
        shown = ", ".join(map(str, args))
        raise RmtsymError(f"{name}({shown}) is not a finite real number. Check its argument.")
    return value


def extremum(function: sp.FunctionClass, args: Sequence[sp.Expr]) -> sp.Expr:
    """Max or Min. SymPy's own evaluation compares every pair of arguments, which is slow."""
    flat = [part for arg in args for part in (arg.args if isinstance(arg, function) else [arg])]
    kept = list(dict.fromkeys(arg for arg in flat if not arg.is_number))
    if numbers := [arg for arg in flat if arg.is_number]:
        best = numbers[0]
        for number in numbers[1:]:
            best = number if sign_of(number - best) == (1 if function is sp.Max else -1) else best
        kept.append(best)
    return kept[0] if len(kept) == 1 else function(*kept, evaluate=False)
