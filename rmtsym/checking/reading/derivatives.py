"""Derivatives, also of integrals that have no closed form, and finite sums."""

from collections.abc import Callable

import sympy as sp

from rmtsym.checking.reading.integrals import definite
from rmtsym.checking.reading.means import Needs, Weak, gaussian_mean, law_mean
from rmtsym.checking.reading.quadrature import Definite
from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.mean import Mean
from rmtsym.core.numeric import Numeric, numerics
from rmtsym.core.parsing import limits
from rmtsym.gaussian import slopes
from rmtsym.laws.law import Law
from rmtsym.laws.values import LawMean

MAX_TERMS = 1_000


def slope(f: sp.Expr, x: sp.Symbol, needs: Needs) -> sp.Expr:
    """df/dx. A jump is refused."""
    inner = {node: sp.Dummy(real=True) for node in numerics(f)}
    outer = f.xreplace(inner)
    if outer.has(Weak):
        raise slopes.Jump("The derivative of a jump cannot be differentiated again. Put all primes on it.")
    total = _elementary(outer, x)
    for node, dummy in inner.items():
        if x in node.free_symbols:
            total += _elementary(outer, dummy) * _under_the_sign(node, x, needs)
    return limits.checked(total.xreplace({dummy: node for node, dummy in inner.items()}))


def _elementary(f: sp.Expr, x: sp.Symbol) -> sp.Expr:
    try:
        return slopes.derivative(f, x) if slopes.is_branched(f, x) else f.diff(x)
    except slopes.Jump:
        raise slopes.Jump(
            f"{printing.text(f)} jumps as {x} varies, so it has no derivative. Work this one out."
        ) from None


def _under_the_sign(node: Numeric, x: sp.Symbol, needs: Needs) -> sp.Expr:
    if isinstance(node, Mean) and len(node.variables) == 1:
        f, t, m, v = node.integrand, node.variables[0], node.mean[0], node.covariance[0][0]
        # The derivative of the logarithm of the density.
        score = m.diff(x) * (t - m) / v + v.diff(x) * ((t - m) ** 2 - v) / (2 * v**2)
        return gaussian_mean(_elementary(f, x) + f * score, t, m, v, needs)
    if isinstance(node, LawMean) and x not in node.model.free_symbols:
        return law_mean(_elementary(node.args[1], x), node.args[2], Law(node.model), needs)
    if isinstance(node, Definite):
        (f, t), (a, b) = node.args[:2], node.ends
        moving = (sign * end.diff(x) * f.xreplace({t: end}) for sign, end in ((-1, a), (1, b)) if end.has(x))
        return definite(_elementary(f, x), t, a, b, needs) + sp.Add(*moving)
    raise RmtsymError(
        f"{printing.text(node)} has no closed form, and its derivative in {x} is not worked out."
    )


def primed(f: sp.Expr, x: sp.Symbol, order: int, argument: sp.Expr, needs: Needs) -> sp.Expr:
    """A derivative of f at the argument. That of a jump is kept for a Gaussian mean to integrate by parts."""
    for done in range(order):
        try:
            f = slope(f, x, needs)
        except slopes.Jump:
            return Weak(f.xreplace({x: argument}), argument, order - done)
    return f.xreplace({x: argument})


def series(
    term: Callable[[sp.Expr], sp.Expr], index: sp.Symbol, first: sp.Expr, last: sp.Expr, is_sum: bool
) -> sp.Expr:
    """Written out between whole numbers. Between symbols, only a polynomial is summed."""
    if first.is_Integer and last.is_Integer:
        if last - first >= MAX_TERMS:
            raise RmtsymError(f"The sum has {last - first + 1} terms, and the limit is {MAX_TERMS}.")
        return (sp.Add if is_sum else sp.Mul)(*(term(sp.Integer(k)) for k in range(first, last + 1)))
    is_finite = is_sum and not any(x.is_number and not x.is_Integer for x in (first, last))
    if not (is_finite and (f := term(index)).is_polynomial(index)):
        raise RmtsymError(
            "Only finite sums are read: between whole numbers, or of a polynomial in the index."
        )
    return sp.Add(
        *(
            c * (sp.bernoulli(k + 1, last + 1) - sp.bernoulli(k + 1, first)) / (k + 1)
            for (k,), c in sp.Poly(f, index).terms()
        )
    )
