"""E[f(u) g(v)] = E[f(u) G(slope u)] in mpmath, at any angle, where G(m) = E[g(m + sd y)] for normal y.

Where g is smooth on the scale of sd, a few Gauss-Hermite nodes give G. Elsewhere one grid gives its
Taylor series over a box: G(m + sd d) = sum of E[g(m + sd y) P_k(y)] d^k/sqrt(k!).
"""

import math
from bisect import bisect
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import count
from typing import Any

import sympy as sp
from mpmath import mp

from rmtsym.core.lowering.run import precise_function
from rmtsym.core.mean import Mean
from rmtsym.core.numeric import Estimate, Values, exact, restricted
from rmtsym.core.quadrature.grids import coefficients
from rmtsym.core.quadrature.landmarks import landmarks
from rmtsym.core.quadrature.plan import Plan, make_plan
from rmtsym.core.quadrature.precise import panels, precise_sums

_ORDERS = (2, 3, 6, 11, 20, 34)  # of the Gauss-Hermite rules
_BOX = 3  # standard deviations on each side of the centre
_HALVINGS = 12  # of a box, far out in a tail
_SCALES = tuple(0.13**k for k in range(24))  # at which the mass of a feature is sought, as shares of sd
_LOWEST = -1e6  # The logarithm of the least mean that is computed. Lower ones are only bounded.


@lru_cache(maxsize=32)
def _gauss_hermite(order: int, prec: int) -> tuple[list[Any], list[Any]]:
    nodes, weights = mp.gauss_quadrature(order, "hermite")
    return [x * mp.sqrt(2) for x in nodes], [w / mp.sqrt(mp.pi) for w in weights]


class _Smoothed:
    """G, for means m within some 40 times `spread` of 0."""

    def __init__(self, g: sp.Expr, t: sp.Symbol, values: Values, sd: Any, spread: Any, digits: int) -> None:
        self.expr, self.t, self.values, self.sd, self.digits = g, t, values, sd, digits
        self.g, self._box = precise_function(g, t, values), cache(self._series)
        self.features = [x.point for x in landmarks(g, t, values, 0.0, float(spread)) if x.width < 2 * sd]
        self._heights = [max(self._height(x, (-h, h)) * h for h in _SCALES) for x in self.features]

    def _height(self, m: Any, steps: tuple[float, ...]) -> Any:
        return max(filter(mp.isfinite, (abs(self.g(m + self.sd * x)) for x in steps)), default=mp.zero)

    def _unseen(self, m: Any) -> Any:
        """What the nearest kinks and narrow features add to G, which a rule for smooth functions misses."""
        j = bisect(self.features, m)
        near = range(max(j - 2, 0), min(j + 2, len(self.features)))
        return mp.fsum(self._heights[k] * mp.exp(((self.features[k] - m) / self.sd) ** 2 / -2) for k in near)

    def size(self, m: Any) -> Any:
        """Roughly the mean of |g|."""
        return self._height(m, (-0.9, 0.6)) + self._unseen(m)

    def __call__(self, m: Any, allowed: Any) -> Estimate:
        if (unseen := 100 * self._unseen(m)) <= allowed:
            last = mp.inf
            for order in _ORDERS:
                nodes, weights = _gauss_hermite(order, mp.prec)
                value = mp.fdot(weights, [self.g(m + self.sd * x) for x in nodes])
                if abs(value - last) <= allowed:
                    return Estimate(value, abs(value - last) + unseen)
                last = value
        for halvings in range(_HALVINGS):
            x = mp.ldexp(m / (self.sd * _BOX), halvings)
            centre = 2 * int(mp.nint(x / 2))
            series, error, least = self._box(centre, halvings)
            if error <= max(allowed, 10**4 * least):
                break
        return Estimate(series(x - centre), error)

    def _series(self, centre: int, halvings: int) -> tuple[Callable[[Any], Any], Any, Any]:
        """G as a polynomial over a box, whose half-width is the unit; its error; and that at the centre."""
        h = mp.ldexp(_BOX, -halvings)
        top = next(k for k in count(8) if math.lgamma(k + 1) / 2 - k * math.log(_BOX) > 2.31 * self.digits)
        law = exact(centre * h * self.sd), exact(self.sd**2)
        a = coefficients(self.expr, self.t, *law, self.values, self.digits + 4, top)
        scales = [h**k / mp.sqrt(math.factorial(k)) for k in range(top + 1)]
        error = mp.fdot(scales, [x.error for x in a]) + scales[-1] * max(abs(x.value) for x in a[-8:])
        return _polynomial([x.value * y for x, y in zip(a, scales, strict=True)]), error, a[0].error


def _polynomial(c: list[Any]) -> Callable[[Any], Any]:
    """On [-1, 1], by Horner's rule in integers."""
    prec = mp.prec
    bits = prec - max((mp.mag(x) for x in c if x), default=0)
    fixed = [x.to_fixed(bits) for x in reversed(c)]

    def at(x: Any) -> Any:
        total, x = 0, x.to_fixed(prec)
        for term in fixed:
            total = (total * x >> prec) + term
        return mp.ldexp(total, -bits)

    return at


def _plan(node: Mean, values: Values, G: _Smoothed, r1: Any, slope: Any, digits: int) -> Plan:
    """The outer panels, with more cuts round each kink of g, which G has smoothed."""
    u, (f, g) = node.variables[0], node.factors
    first, width = precise_function(f, u, values), G.sd / abs(slope)
    both = sp.Tuple(f, g.xreplace({u: u * exact(slope)}))
    steps = [side * width * 8**k for k in range(-4, 3) for side in (-1, 1) if width * 8**k < r1]
    plan = make_plan(both, u, values, lambda x: first(x) * G.size(slope * x), mp.zero, r1, digits, 0, steps)
    reach = width * math.sqrt(5 * digits)
    bends = (x / slope + side * reach for x in G.features for side in (-1, 1) if reach < r1)
    return plan._replace(cuts=sorted({*plan.cuts, *(x for x in bends if plan.cuts[0] < x < plan.cuts[-1])}))


def conditioned(node: Mean, values: Values, r1: Any, r2: Any, theta: Any, digits: int) -> Estimate:
    """The mean, with an error near 10^-digits of the mean of |f g|."""
    u, (f, g) = node.variables[0], node.factors
    first, slope = precise_function(f, u, values), r2 * mp.cos(theta) / r1
    G = _Smoothed(g, u, restricted(values, g), r2 * mp.sin(theta), r2, digits)
    plan = _plan(node, values, G, r1, slope, digits)
    if plan.neglected < _LOWEST:
        return Estimate(mp.zero, mp.exp(_LOWEST / 10) * (plan.neglected > mp.ninf))
    floor = worst = 10 * mp.exp(plan.neglected)

    def integrand(x: Any) -> Any:
        nonlocal worst
        if not (y := first(x)):
            return y
        weight = abs(y) * mp.exp((x / r1) ** 2 / -2)
        value, error = G(slope * x, floor / weight)
        worst = max(worst, weight * error)
        return y * value

    (value,), (error,) = precise_sums(panels(integrand, plan, digits), plan, 0, digits, floor, 0, node.body)
    return Estimate(value, error + worst * (plan.cuts[-1] - plan.cuts[0]) / r1)
