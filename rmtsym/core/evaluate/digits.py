"""One value in mpmath, at a precision that is raised until the bound on its error is met."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import sympy as sp
from mpmath import mp

from rmtsym.core import printing
from rmtsym.core.algebra import Reader
from rmtsym.core.algebra.tidy import build
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.arithmetic import Ball, Precise
from rmtsym.core.lowering.program import lower
from rmtsym.core.lowering.run import exact_balls, run
from rmtsym.core.numeric import Estimate, Numeric, Values, chained
from rmtsym.core.quadrature.grids import FLOAT_DIGITS
from rmtsym.core.special import Phi, Phi2
from rmtsym.core.transcendental import precision

MAX_LOST_DIGITS = 3000  # to cancellation in a closed form
MAX_LOST_DIGITS_IN_INTEGRALS = 400
_FAR = 150  # standard deviations, beyond which a tail is below 10^-MAX_LOST_DIGITS
_PATIENCE = 370  # lost digits, after which another form is tried; enough to show an underflow


def nodes_of(expr: sp.Basic) -> list[Numeric]:
    """The nodes whose values the expression's program takes as inputs."""
    return [x for x in lower(expr).inputs if isinstance(x, Numeric)]


def describe(values: Values) -> str:
    """For example "τ = 0.3, α = 2"."""
    return ", ".join(f"{printing.text(x)} = {float(y):.6g}" for x, y in values)


def _place(values: Values) -> str:
    return f"at {describe(values)}, " if values else ""


def attempt(expr: sp.Basic, values: Values, digits: int) -> Estimate:
    """One evaluation that aims for this many digits, with the error that it reached."""
    with precision(digits + 6):
        arithmetic = Precise()
        inputs = exact_balls(values, arithmetic)
        for node in nodes_of(expr):
            value, error = chained(node, values, lambda x, at: x.estimate(at, digits))
            inputs[node] = Ball(value, 1, error / arithmetic.unit)
        ball = run(expr, arithmetic, inputs)
        return Estimate(mp.mpf(ball.value), (ball.error() or 0) * arithmetic.unit)


def precisely(
    expr: sp.Basic, values: Values, digits: int, negligible: Any = 0, equal_to: sp.Expr | None = None
) -> Any:
    """The value to so many significant digits, or 0 if it is shown to be below `negligible`.

    `equal_to` is another form, for where the first is 0/0, cancels beyond reason or nests its integrals.
    """
    if equal_to is None or equal_to == expr:
        lost = MAX_LOST_DIGITS_IN_INTEGRALS if nodes_of(expr) else MAX_LOST_DIGITS
        return _escalate(expr, values, digits, negligible, digits + lost)
    if any(node.is_nested for node in nodes_of(expr)):
        return precisely(equal_to, values, digits, negligible)
    try:
        return _escalate(expr, values, digits, negligible, digits + _PATIENCE)
    except RmtsymError:
        return precisely(equal_to, values, digits, negligible)


def _escalate(expr: sp.Basic, values: Values, digits: int, negligible: Any, limit: int) -> Any:
    is_numeric = bool(nodes_of(expr))
    working = FLOAT_DIGITS if is_numeric and digits < FLOAT_DIGITS - 2 else digits + 6
    blind = 0  # attempts that found no digit at all
    while working <= limit:
        value, error = attempt(expr, values, working)
        if mp.isfinite(value) and error * 10**digits <= abs(value):
            return value
        if abs(value) + error < negligible:
            return mp.zero
        if error < abs(value) / 10:
            working += 5 + digits + int(mp.log10(error / abs(value)))
            continue
        # 1 - Phi far out, an exact zero and a tie in a condition are cases for algebra, not for digits.
        blind += 1
        if blind == 1 and expr.has(Phi, sp.erf, sp.erfc):
            expr = _in_tails(expr)
        elif blind == (5 if mp.isfinite(error + value) else 2):
            expr = _in_tails(_put(expr, values, working))
        if expr.has(sp.nan, sp.zoo, sp.I) or (blind > 2 and not mp.isfinite(value)):
            raise RmtsymError(
                f"{_place(values)}the formula has no finite real value; check the values against its domain"
            )
        needed = working + 8 + mp.log10(error / negligible) if negligible and mp.isfinite(error) else math.inf
        working = int(min(2 * working + 10, max(needed, working + 10), max(limit, working + 1)))
    if not mp.isfinite(value + error):
        raise RmtsymError(f"{_place(values)}the formula cancels beyond {limit} digits; try milder values")
    raise RmtsymError(
        f"{_place(values)}the value cannot be told from 0 with {limit} digits: it is below "
        f"{mp.nstr(abs(value) + error, 2)}; call the formula instead, for a float64"
    )


def _far_tails(expr: sp.Expr, values: Values, digits: int) -> Iterator[sp.Expr]:
    """Exponentials and Gaussian tails that are beyond any working precision at these values."""
    for f in expr.atoms(sp.exp, sp.erf, sp.erfc, Phi, Phi2):
        if not f.free_symbols <= dict(values).keys():  # It is inside a mean.
            continue
        sizes = (attempt(x, values, digits) for x in f.args)
        if any(abs(x) - error > (_FAR**2 if isinstance(f, sp.exp) else _FAR) for x, error in sizes):
            yield f


def _put(expr: sp.Expr, values: Values, digits: int) -> sp.Expr:
    """With exact values, unless one would make a power too large to write out.

    Far tails keep their symbols, since SymPy would ask for all their digits to find the sign of a sum.
    """
    far = sorted(_far_tails(expr, values, digits), key=sp.default_sort_key)
    try:
        first: dict[sp.Expr, sp.Expr] = {}  # of those that are equal here, which may then cancel
        kept = {f: first.setdefault(f.xreplace(dict(values)), f) for f in far}
        powers = (x.exp.xreplace(dict(values)) for x in expr.atoms(sp.Pow))
        is_vast = any(k.is_Rational and max(abs(k.p), k.q) > 1000 for k in powers)
        return expr if is_vast else expr.xreplace(dict(values) | kept)
    except (ValueError, TypeError):  # SymPy will not compare what is not a real number.
        return sp.nan


@lru_cache(maxsize=64)
def _in_tails(expr: sp.Expr) -> sp.Expr:
    """Multiplied out, with each erf and Phi as the tail that it leaves, so that the rest cancels exactly."""
    if isinstance(expr, sp.Piecewise):
        return sp.Piecewise(*((_in_tails(value), condition) for value, condition in expr.args))
    try:
        return build(Reader()(expr).normal())
    except ZeroDivisionError:
        return sp.nan
    except (RmtsymError, MemoryError):  # too large to expand
        return expr
