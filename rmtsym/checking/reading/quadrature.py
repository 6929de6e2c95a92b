"""Quantities that a claim may hold and no engine closes: a definite integral, and a law's own functions."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any

import sympy as sp
from mpmath import mp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.run import number, precise_function
from rmtsym.core.mean import Mean
from rmtsym.core.numeric import Estimate, Named, Numeric, Values, restricted
from rmtsym.core.quadrature.landmarks import landmarks
from rmtsym.core.quadrature.nodes import tanh_sinh
from rmtsym.core.transcendental import precision
from rmtsym.laws.law import Law
from rmtsym.laws.values import OfLaw

MAX_LEVEL = 8  # halvings of the step
MAX_PANELS = 60
_PATIENCE = 130  # digits, after which an integral that may be exactly 0 is given up


class Definite(Named):
    """Definite(body, x, lower, upper), where an infinite limit is an empty tuple."""

    @classmethod
    def of(cls, body: sp.Expr, x: sp.Symbol, *ends: sp.Expr) -> "Definite":
        return cls(body, x, *(sp.Tuple() if end in (sp.oo, -sp.oo) else end for end in ends))

    @property
    def ends(self) -> tuple[sp.Expr, sp.Expr]:
        lower, upper = self.args[2:]
        return (-sp.oo if lower == sp.Tuple() else lower), (sp.oo if upper == sp.Tuple() else upper)

    @property
    def symbol(self) -> sp.Expr:
        return sp.Integral(self.args[0], (self.args[1], *self.ends))

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set(self.symbol.free_symbols)

    @property
    def remark(self) -> str:
        return "No closed form found for the integral; it is evaluated by quadrature."

    def estimate(self, values: Values, digits: int) -> Estimate:
        if digits > _PATIENCE:
            raise RmtsymError(f"{printing.text(self)} does not settle; it may be 0, or diverge")
        return _integrate(self, values, digits)


def _limit(end: sp.Expr, values: Values) -> Any:
    return mp.mpf(float(end)) if end.is_infinite else number(end, values)


@lru_cache(maxsize=1024)
def _integrate(node: Definite, values: Values, digits: int) -> Estimate:
    """Twice the digits are carried, since a root at a rounded end loses half of them."""
    body, x = node.args[:2]
    with precision(2 * digits + 20):
        a, b = (_limit(end, values) for end in node.ends)
        if not a < b and not b < a:
            return Estimate(mp.zero, mp.zero) if a == b else Estimate(mp.nan, mp.inf)
        f, cuts = precise_function(body, x, values), _cuts(body, x, values, min(a, b), max(a, b))
        if len(cuts) > MAX_PANELS:
            raise RmtsymError(f"{printing.text(node)} has more than {MAX_PANELS} pieces, which is the limit")
        parts = [_panel(f, *ends, mp.mpf(10) ** -(digits + 2)) for ends in pairwise(cuts)]
        value, error, size = (mp.fsum(column) for column in zip(*parts, strict=True))
        if not error <= size * 1e-9:
            raise RmtsymError(f"{printing.text(node)} diverges, oscillates or is not real; check its limits")
        return Estimate(value if a < b else -value, error)


def _cuts(body: sp.Expr, x: sp.Symbol, values: Values, a: Any, b: Any) -> list[Any]:
    """The ends, the kinks, and the flanks of each feature that is narrow or far away."""
    is_finite = mp.isfinite(b - a)
    centre, spread = (float(a + b) / 2, float(b - a) / 80) if is_finite else (0.0, 1.0)
    marks = landmarks(body, x, values, centre, spread)
    points = [mark.point for mark in marks if not mark.width]
    for mark in (mark for mark in marks if mark.width):
        if mark.width < (b - a) / 8:
            points += [mark.point + k * mp.mpf(mark.width) for k in (-64, -4, 0, 4, 64)]
    cuts = [a]
    for point in sorted(
        points if is_finite or points else [a + 1 if mp.isfinite(a) else min(b - 1, mp.zero)]
    ):
        gap = abs(point) * mp.eps * 2**20
        if cuts[-1] + gap < point < b - gap:
            cuts.append(point)
    return [*cuts, b] if len(cuts) > 1 or mp.isfinite(a) or mp.isfinite(b) else [a, mp.zero, b]


@lru_cache(maxsize=4096)
def _node(j: int, level: int, bits: int) -> Any:
    return tanh_sinh(mp.ldexp(j, -level), mp)


def _halves(a: Any, b: Any) -> Iterator[Callable[[Any], tuple[Any, Any]]]:
    """For each half of a panel, the map from a relative distance to a point and to dx."""
    if mp.isfinite(b - a):
        yield lambda d: (a + (b - a) * d, b - a)
        yield lambda d: (b - (b - a) * d, b - a)
    else:
        end, sign = (a, 1) if mp.isfinite(a) else (b, -1)
        scale = abs(end) or 1
        yield lambda d: (end + sign * scale * d / (1 - d), scale / (1 - d) ** 2)
        yield lambda d: (end + sign * scale * (1 - d) / d, scale / d**2)


def _panel(f: Callable[[Any], Any], a: Any, b: Any, tolerance: Any) -> tuple[Any, Any, Any]:
    """The value by tanh-sinh quadrature, its error, and the integral of |f|.

    The error is the change from the last level, plus the last terms kept.
    """
    total, size, last, change = mp.zero, mp.zero, mp.inf, mp.inf
    tails, reach = [mp.zero, mp.zero], [mp.inf, mp.inf]
    for level in range(2, MAX_LEVEL + 1):
        for side, place in enumerate(_halves(a, b)):
            j = int(level > 2)
            while mp.ldexp(j, -level) < reach[side]:
                distance, weight = _node(j, level, mp.prec)
                x, dx = place(distance)
                if distance < mp.eps * 2**20 or min(abs(x - a), abs(x - b)) < abs(x) * mp.eps * 2**20:
                    break
                term = f(x) * dx * weight / (1 if j else 2)
                if not mp.isfinite(term):
                    return mp.nan, mp.inf, mp.zero
                total, size, j = total + term, size + abs(term), j + 1 + (level > 2)
                if level == 2:
                    tails[side] = abs(term)
                    is_small = distance < tolerance and abs(term) < size * tolerance / 100
                    has_decayed = mp.isinf(b - a) and side and 0 < abs(term) < size * tolerance**4
                    reach[side] = mp.ldexp(j, -level) if is_small or has_decayed else mp.inf
        value = mp.ldexp(total, -level)
        change, last = abs(value - last), value
        if level > 3 and change <= mp.ldexp(size, -level) * tolerance + sum(tails):
            break
    return last, change + 4 * sum(tails) + size * mp.eps, mp.ldexp(size, -level)


def mass_at_edges(node: Numeric, values: Values) -> list[Any]:
    """For each limit and kink of an integral or a Gaussian mean, roughly how much of it lies within 1%."""
    if not isinstance(node, Definite | Mean) or len((integral := node.as_sympy()).limits) > 1:
        return []
    body, (x, *ends), values = integral.function, integral.limits[0], restricted(values, node)
    if body.has(Numeric) or sp.Tuple(*ends).has(Numeric):
        return []
    with precision(20):
        a, b = sorted(_limit(end, values) for end in ends)
        kinks = [y.point for y in landmarks(body, x, values, 0.0, 1.0) if not y.width and a < y.point < b]
        f, edges = precise_function(body, x, values), [y for y in (a, *kinks, b) if y and mp.isfinite(y)]
        return [abs(y) / 100 * (abs(f(y * 0.99)) + abs(f(y * 1.01))) for y in edges]


class LawValue(OfLaw):
    """LawValue(model, x, f or F): the density or the CDF of a law that has no closed form."""

    form = "implicit"

    @property
    def symbol(self) -> sp.Expr:
        return sp.Function(str(self.args[2]))(self.args[1])

    @property
    def remark(self) -> str:
        return f"{printing.text(self.symbol)} is computed from the equation of {self.model.describe()}."

    def estimate(self, values: Values, digits: int) -> Estimate:
        law = Law(self.model.xreplace(dict(values)))
        function = law.pdf if str(self.args[2]) == law.pdf.letter else law.cdf
        with precision(digits + 10):
            value = mp.mpf(function.evalf(digits + 2, x=self.args[1].xreplace(dict(values))))
            return Estimate(value, abs(value) * mp.mpf(10) ** -digits)
