"""Limits on input, far above real use, so that reading it always ends quickly."""

from collections.abc import Iterator
from contextlib import contextmanager

import sympy as sp

from rmtsym.core.errors import RmtsymError

MAX_LENGTH = 10_000  # characters of text
MAX_DEPTH = 40  # nested brackets, arguments and exponents
MAX_CONSTANT_DEPTH = 6  # nested functions and powers in a constant, which SymPy evaluates over and over
MAX_SIZE = 5_000  # nodes of the expression, once names are replaced by their definitions
MAX_DIGITS = 400  # of a numerator or a denominator: enough for every float64
MAX_EXPONENT = 1_000  # of a power, and of a rational argument of exp or Gamma
MAX_ARGUMENT = 1_000  # any other constant argument of a function that is slow to evaluate when it is large
MAX_BRANCHES = 64  # paths through a Python function, or cases inside one comparison
MAX_OPERATIONS = 20_000  # on one path through a Python function

MAX_BITS = (10**MAX_DIGITS).bit_length()
# A name expands into a few levels of SymPy's tree.
_MAX_HEIGHT = 3 * MAX_DEPTH


def too_many_digits(what: str) -> RmtsymError:
    return RmtsymError(
        f"{what} needs more than {MAX_DIGITS} digits, which is the limit. Use a parameter in its place."
    )


def bits(number: sp.Rational) -> int:
    """The length of the longer of the numerator and the denominator."""
    return int(max(abs(number.p), number.q).bit_length())


def too_large() -> RmtsymError:
    return RmtsymError(
        f"The expression has more than {MAX_SIZE} parts once its names are written out, "
        "which is the limit. Nest fewer functions."
    )


def check_length(text: str) -> None:
    if len(text) > MAX_LENGTH:
        raise RmtsymError(f"The text has {len(text)} characters, and the limit is {MAX_LENGTH}. Shorten it.")


def check_size(expr: sp.Basic) -> int:
    """The number of nodes. A tree too large or too deep is refused, at a cost that the limit bounds."""
    level, size = [expr], 0
    for _ in range(_MAX_HEIGHT):
        size += len(level)
        if size > MAX_SIZE:
            raise too_large()
        level = [arg for node in level for arg in node.args]
        if not level:
            return size
    raise RmtsymError(f"The expression is nested too deeply: the limit is {MAX_DEPTH} levels. Flatten it.")


def check_constant(expr: sp.Basic, depth: int = 1) -> None:
    """Refuse a deeply nested constant, before it becomes the argument of one more function."""
    if depth > MAX_CONSTANT_DEPTH:
        raise RmtsymError(
            f"A constant nests more than {MAX_CONSTANT_DEPTH} functions and powers, which is the limit. "
            "Use a parameter, or a decimal, in its place."
        )
    for arg in expr.args:
        check_constant(arg, depth + (not (expr.is_Add or expr.is_Mul)))


def checked(expr: sp.Basic) -> sp.Basic:
    """`expr` itself, if it is within the limits and holds only finite real numbers."""
    check_size(expr)
    stack = [expr]
    while stack:
        node = stack.pop()
        if node.args:
            stack += node.args
            if node.is_Pow:
                check_exponent(node.exp)
        elif node.is_Rational:
            if bits(node) > MAX_BITS:
                raise too_many_digits("A number in the expression")
        elif node is sp.I:
            raise RmtsymError("The expression holds the imaginary unit, but must be real. Use a real form.")
        elif node.is_Number or node is sp.zoo:
            raise RmtsymError(
                f"The expression holds {node}, which is not a finite number. Look for a division by zero."
            )
    return expr


def check_exponent(exponent: sp.Expr) -> None:
    """Refuse an exponent with a large coefficient, since SymPy works out integer powers at once."""
    for term in sp.Add.make_args(exponent):
        coefficient = term.as_coeff_Mul()[0]
        if coefficient.is_Rational and abs(coefficient.p) > MAX_EXPONENT * coefficient.q:
            raise RmtsymError(
                f"The exponent {coefficient.evalf(4)} is beyond the limit of {MAX_EXPONENT}. "
                "Use a smaller one, or a parameter."
            )


@contextmanager
def refusing() -> Iterator[None]:
    """Turn whatever SymPy or Python raises on odd input into a refusal."""
    try:
        yield
    except RmtsymError:
        raise
    except RecursionError:
        raise RmtsymError("The input is nested too deeply to be read. Flatten it.") from None
    except Exception as error:
        raise RmtsymError(
            f"The input is not a real expression that SymPy can hold ({type(error).__name__}: {error}). "
            "Check that each part of it is real and finite."
        ) from error
