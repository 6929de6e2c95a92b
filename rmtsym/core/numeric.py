"""The parts of a formula that have no closed form, and so compute their own values."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import sympy as sp
from mpmath import libmp, mp

# Exact numbers for symbols, in a form that can key a cache.
Values = tuple[tuple[sp.Symbol, sp.Expr], ...]
Equations = tuple[tuple[sp.Expr, sp.Expr], ...]
Passage = tuple[str | Equations, ...]  # words and equations, in the order in which they are read


class Estimate(NamedTuple):
    """A value and a bound on its error: mpmath numbers, or float64 arrays."""

    value: Any
    error: Any


class Numeric(sp.Expr):  # type: ignore[misc]
    """A real quantity such as an integral or a root. To the rest of an expression it is like a symbol."""

    is_real = True
    is_commutative = True
    form = "integral"

    @property
    def operands(self) -> tuple[sp.Basic, ...]:
        """What it is computed from, without any form that is only kept in reserve."""
        return tuple(self.args)

    @property
    def is_nested(self) -> bool:
        """Whether it is an integral whose parameters are integrals too, as in a deep network's layer."""
        return False

    def estimate(self, values: Values, digits: int) -> Estimate:
        """Aim for this many digits, and report the error reached. Up to 15, float64 may be used."""
        raise NotImplementedError

    def estimates(self, arrays: Mapping[sp.Symbol, Any]) -> Estimate | None:
        """The same for many points in float64, if there is a faster way than one by one."""
        return None

    def as_sympy(self) -> sp.Expr:
        """The nearest that SymPy's own classes come to this."""
        raise NotImplementedError


class Named(Numeric):
    """A quantity that prints as a symbol, and is defined by equations printed beside the formula."""

    @property
    def symbol(self) -> sp.Expr:
        raise NotImplementedError

    @property
    def equations(self) -> Equations:
        return ()

    @property
    def remark(self) -> str:
        """A sentence on how the equations are to be read."""
        raise NotImplementedError

    def passage(self, beside: Sequence["Named"]) -> Passage:
        """Its definition in words and equations, which those `beside` it may share.

        If there is none, the equations are listed with the subterms and the remark with the notes.
        """
        return ()

    def as_sympy(self) -> sp.Expr:
        return self.symbol


def numerics(expr: sp.Basic) -> list[Numeric]:
    """The outermost such quantities in an expression, in order of appearance."""
    if isinstance(expr, Numeric):
        return [expr]
    return list(dict.fromkeys(node for arg in expr.args for node in numerics(arg)))


def forms(expr: sp.Basic) -> Iterator[str]:
    """The form of each such quantity in an expression, however deep."""
    for node in numerics(expr):
        yield node.form
        yield from forms(sp.Tuple(*node.operands))


def chained(node: Numeric, values: Values, estimate: Callable[[Any, Values], Estimate]) -> Estimate:
    """Estimate a node that may hold unknowns, such as a mean at a fixed point: they come first."""
    parts = (x for arg in node.args for x in sp.preorder_traversal(arg))
    inner = next((x for x in parts if isinstance(x, Named) and x.equations), None)
    if inner is None:
        return estimate(node, restricted(values, node))
    x, error = chained(inner, values, estimate)
    if not mp.isfinite(x + error):
        return Estimate(mp.nan, mp.inf)
    outer = node.xreplace({inner: inner.symbol})
    centre = chained(outer, (*values, (inner.symbol, exact(x))), estimate)
    moved = chained(outer, (*values, (inner.symbol, exact(x + error))), estimate) if error else centre
    return Estimate(centre.value, centre.error + 2 * abs(moved.value - centre.value))


def exact(x: Any) -> sp.Rational:
    """A float or an mpmath number as the binary fraction that it is."""
    return sp.Rational(*libmp.to_rational(mp.convert(x)._mpf_))


def restricted(values: Values, expr: sp.Basic) -> Values:
    """The values that an expression uses, so that caches are not split by the others."""
    free = expr.free_symbols
    return tuple(pair for pair in values if pair[0] in free)
