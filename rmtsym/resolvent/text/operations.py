"""Arithmetic on scalars, matrices and identities of unknown size. SymPy itself compares no symbolic sizes."""

from typing import Any, NamedTuple

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import arithmetic
from rmtsym.resolvent.matrices import MAX_POWER


class Unsized(NamedTuple):
    """A multiple of the identity, which takes the size of the first matrix that it meets."""

    scalar: sp.Expr


Value = Any  # a SymPy scalar, a SymPy matrix expression, or Unsized


def is_matrix(x: Value) -> bool:
    return isinstance(x, sp.MatrixExpr)


def is_scalar(x: Value) -> bool:
    """A bilinear form counts as one."""
    return x.shape == (1, 1) if is_matrix(x) else not isinstance(x, Unsized)


def described(x: Value) -> str:
    if isinstance(x, Unsized):
        return "a multiple of I"
    size = "×".join(map(size_text, x.shape)) if is_matrix(x) else "a scalar"
    text = printing.text(x)
    return f"{text[:60]}{'...' * (len(text) > 60)} ({size})"


def size_text(size: sp.Expr) -> str:
    return f"({printing.text(size)})" if size.args else printing.text(size)


def as_scalar(x: Value, role: str) -> sp.Expr:
    if not is_scalar(x):
        raise RmtsymError(f"{role} must be a scalar, but it is {described(x)}.")
    return sp.Trace(x) if is_matrix(x) else x


def _same(a: sp.Expr, b: sp.Expr) -> bool:
    return bool(a == b or sp.expand(a - b) == 0)


def _square(x: sp.MatrixExpr, what: str) -> sp.MatrixExpr:
    if not _same(*x.shape):
        raise RmtsymError(f"{described(x)} is not square, so {what}. Check for a missing transpose.")
    return x


def _sized(x: Value, like: Value) -> Value:
    if isinstance(x, Unsized) and is_matrix(like):
        return x.scalar * sp.Identity(_square(like, "I cannot be added to it").rows)
    return x


def add(a: Value, b: Value) -> Value:
    if isinstance(a, Unsized) and isinstance(b, Unsized):
        return Unsized(a.scalar + b.scalar)
    a, b = _sized(a, b), _sized(b, a)
    if is_matrix(a) and is_matrix(b):
        if all(map(_same, a.shape, b.shape)):
            return a + b
        advice = "Check for a missing transpose, and the declared sizes."
    elif is_scalar(a) and is_scalar(b):
        return as_scalar(a, "A term") + as_scalar(b, "A term")
    else:
        advice = "Multiply the scalar by I, or declare it as a matrix."
    raise RmtsymError(f"Cannot add {described(a)} and {described(b)}. {advice}")


def multiply(a: Value, b: Value) -> Value:
    if isinstance(a, Unsized) or isinstance(b, Unsized):
        a, b = (x.scalar if isinstance(x, Unsized) else x for x in (a, b))
        product = multiply(a, b)
        return Unsized(as_scalar(product, "A factor of I")) if is_scalar(product) else product
    if not (is_matrix(a) or is_matrix(b)):
        return arithmetic.product([a, b])
    if not (is_matrix(a) and is_matrix(b)) or _same(a.cols, b.rows):
        return a * b
    if is_scalar(a) or is_scalar(b):
        return sp.Trace(a) * b if is_scalar(a) else a * sp.Trace(b)
    raise RmtsymError(
        f"Cannot multiply {described(a)} by {described(b)}. "
        "Check for a missing transpose, and the declared sizes."
    )


def divide(a: Value, b: Value) -> Value:
    if not is_scalar(b):
        raise RmtsymError(f"Cannot divide by {described(b)}. Multiply by inv(...), on the side you mean.")
    return multiply(a, power(b, sp.S.NegativeOne))


def power(base: Value, exponent: Value) -> Value:
    exponent = as_scalar(exponent, "An exponent")
    if isinstance(base, Unsized):
        return Unsized(arithmetic.power(base.scalar, exponent))
    if is_scalar(base):
        return arithmetic.power(as_scalar(base, "The base"), exponent)
    if not exponent.is_Integer or abs(exponent) > MAX_POWER:
        raise RmtsymError(
            f"A matrix takes only whole powers up to {MAX_POWER}, not {exponent}. "
            "In place of C^(1/2) Z, declare X = gaussian(p, n, covariance=C)."
        )
    _square(base, "it has no inverse and no powers")
    if exponent < 0 and base.is_ZeroMatrix:
        raise RmtsymError("This matrix is 0, so it has no inverse. Check its terms.")
    return base.inverse() if exponent == -1 else base**exponent


def transpose(x: Value) -> Value:
    if not (is_matrix(x) or isinstance(x, Unsized)):
        raise RmtsymError(
            f"{printing.text(x)} is a scalar, so it has no transpose. Declare a vector as in u = vector(p)."
        )
    return x.T if is_matrix(x) else x


def trace(x: Value) -> sp.Expr:
    if isinstance(x, Unsized):
        raise RmtsymError("The size of I is unknown here. Write I_p, or eye(p).")
    if not is_matrix(x):
        raise RmtsymError(f"{printing.text(x)} is a scalar, so it has no trace. Declare it as a matrix.")
    return sp.Trace(_square(x, "it has no trace"))
