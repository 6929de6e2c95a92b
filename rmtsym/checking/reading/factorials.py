"""Binomial coefficients and double factorials."""

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import arithmetic


def binomial(n: sp.Expr, k: sp.Expr) -> sp.Expr:
    """A small whole k needs no Gamma function, which has poles where the coefficient is finite."""
    if k.is_Integer and k <= 30:
        return sp.Mul(*((n - j) / (j + 1) for j in range(k))) if k >= 0 else sp.S.Zero
    above, *below = (arithmetic.apply(sp.gamma, x + 1) for x in (n, k, n - k))
    return arithmetic.divide(above, sp.Mul(*below))


def double_factorial(n: sp.Expr) -> sp.Expr:
    """(2k)!! = 2^k k! and (2k - 1)!! = 2^k Gamma(k + 1/2)/sqrt(pi), so the form of n must show its parity.

    >>> double_factorial(sp.Integer(5)), double_factorial(sp.Integer(6))
    (15, 48)
    """
    whole = n.xreplace({x: sp.Dummy(integer=True) for x in n.free_symbols})
    if not (whole.is_even or whole.is_odd):
        raise RmtsymError(
            f"The double factorial of {printing.text(n)} needs a number that is known to be even or odd. "
            "Write (2k)!! or (2k - 1)!!."
        )
    gamma, two = arithmetic.apply(sp.gamma, n / 2 + 1), sp.Integer(2)
    if whole.is_even:
        return arithmetic.power(two, n / 2) * gamma
    return arithmetic.power(two, (n + 1) / 2) * gamma / sp.sqrt(sp.pi)
