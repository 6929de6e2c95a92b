"""The value of an unevaluated mean E[f(u) g(v)] over a centred Gaussian pair."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.lowering.run import float_function, number
from rmtsym.core.mean import Mean
from rmtsym.core.numeric import Estimate, Values, restricted
from rmtsym.core.quadrature import pairs
from rmtsym.core.quadrature.conditional import conditioned
from rmtsym.core.quadrature.grids import DEGREES, FLOAT_DIGITS, coefficients
from rmtsym.core.quadrature.nested import nested
from rmtsym.core.quadrature.profile import Profile, profile
from rmtsym.core.transcendental import precision

_TOLERANCE = 2e-13
_FINE = 1.5e-14  # of the mean of |f g|
_PATIENCE = 10_000_000  # nodes in float64, which take as long as the whole mean does in mpmath
_SERIES_CORRELATION = 2 / 3  # Up to this size, Mehler's series is the quicker way to many digits.


def profiles(node: Mean, values: Values) -> tuple[Profile, Profile]:
    u, (f, g) = node.variables[0], node.factors
    return profile(f, u, restricted(values, f)), profile(g, u, restricted(values, g))


def _exact_product(a: Array, b: Array) -> tuple[Array, Array]:
    """a b as a rounded value and its error (Dekker 1971)."""
    a1, b1 = (x * 134217729.0 - (x * 134217729.0 - x) for x in (a, b))
    a2, b2, product = a - a1, b - b1, a * b
    return product, a1 * b1 - product + a1 * b2 + a2 * b1 + a2 * b2


def in_floats(f: Profile, g: Profile, r1: Array, r2: Array, theta: Array) -> Estimate:
    f.require_variance(r1.max() ** 2)
    g.require_variance(r2.max() ** 2)
    scale = pairs.norm(f, r1) * pairs.norm(g, r2)
    return Estimate(pairs.Pair(f, g, _TOLERANCE)(r1, r2, theta) * scale, _TOLERANCE * scale)


def on_arrays(node: Mean, arrays: Mapping[sp.Symbol, Array]) -> Estimate | None:
    """None if the functions themselves change from entry to entry."""
    from rmtsym.core import evaluate

    own = [x for x in arrays if x in node.body.free_symbols]
    if any(np.ptp(arrays[x]) for x in own):
        return None
    (q1, q12), (_, q2) = ((evaluate.on_arrays(x, arrays, {}).ravel() for x in row) for row in node.covariance)
    f, g = profiles(node, tuple((x, sp.Rational(float(arrays[x].flat[0]))) for x in own))
    with np.errstate(all="ignore"):
        (p, p_error), (s, s_error) = _exact_product(q1, q2), _exact_product(q12, q12)
        theta = np.arctan2(np.sqrt(np.maximum((p - s) + (p_error - s_error), 0)), q12)
        value, error = in_floats(f, g, np.sqrt(q1), np.sqrt(q2), np.nan_to_num(theta))
    return Estimate(value, np.where((p < 1e290) & ((p > 1e-250) | (q1 == 0) | (q2 == 0)), error, np.inf))


def integrate(node: Mean, values: Values, digits: int) -> Estimate:
    u, (f, g), ((q1, q12), (_, q2)) = node.variables[0], node.factors, node.covariance
    with precision(2 * digits + 30):
        a, b, c = (number(x, values) for x in (q1, q2, q12))
        theta = mp.atan2(mp.sqrt(max(a * b - c * c, 0)), c)
        rho = mp.cos(theta)
    with precision(digits + 15):
        if not (a and b and c):  # independent
            sides = (Mean.of(h, u, 0, q).estimate(values, digits) for h, q in ((f, q1), (g, q2)))
            return _product(*sides)
        if digits <= FLOAT_DIGITS:
            return _one_in_floats(node, values, mp.sqrt(a), mp.sqrt(b), theta)
        for side, variance in zip(profiles(node, values), (a, b), strict=True):
            side.require_variance(variance)
        if mp.sin(theta) < mp.mpf(10) ** -digits:
            line = f * g.xreplace({u: u * sp.sqrt(q2 / q1) * int(mp.sign(rho))})
            return Mean.of(line, u, 0, q1).estimate(values, digits)
        if abs(rho) <= _SERIES_CORRELATION:
            return _by_series(node, values, rho, digits)
        return conditioned(node, values, mp.sqrt(a), mp.sqrt(b), theta, digits)


def _product(x: Estimate, y: Estimate) -> Estimate:
    return Estimate(x.value * y.value, x.error * (abs(y.value) + y.error) + y.error * abs(x.value))


def _one_in_floats(node: Mean, values: Values, *point: Any) -> Estimate:
    (r1, r2, angle), theta = (np.array([float(x)]) for x in point), point[2]
    f, g = profiles(node, values)
    found = in_floats(f, g, r1, r2, angle)
    if abs(found.value) < 2e11 * found.error and mp.sin(theta) > 1e-14:
        if theta > mp.pi / 2:  # An angle near 0 keeps its digits, and one near pi does not.
            g, angle = profile(g.expr.xreplace({g.t: -g.t}), g.t, g.values), np.array([float(mp.pi - theta)])
        with suppress(RmtsymError):
            found = min(found, _small(f, g, r1, r2, angle, found.error), key=lambda x: x.error[0])
    return Estimate(*(mp.mpf(x[0]) for x in found))


class _Wide(Profile):
    def reach(self, r: Array) -> float:
        return super().reach(r) + 2


class _Envelope(_Wide):
    """|f|, raised wherever its rounding error is over the tolerance."""

    def __call__(self, t: Array) -> Array:
        y, error = float_function(self.expr, self.t, self.values)(t)
        # A node that rounds onto a jump has no bound, and no weight to speak of.
        return np.asarray(np.abs(y) + np.where(np.isfinite(error), error, 0) / _FINE)


def _small(f: Profile, g: Profile, r1: Array, r2: Array, theta: Array, usual: Array) -> Estimate:
    """A mean far below the norms of f and g, to a tolerance relative to the mean of |f g|."""

    def mean(kind: type[Profile], theta: Array, allowed: Callable[[Array], Array]) -> Array:
        first, second = (kind(h.expr, h.t, h.values) for h in (f, g))
        return nested(first, second, r1, r2, theta, lambda y, _: allowed(y), lambda x, y, _: x * y, _PATIENCE)

    beyond = 1e-13 * usual  # the reach of the quadrature
    size = mean(_Envelope, theta, lambda y: y / 20 + beyond)
    error = size * _FINE + beyond
    if theta < 0.1 and (f.marks(r1[0])[0].any() or g.marks(r2[0])[0].any()):
        # Where the mean comes from the thin gap between u and v at a kink off 0, their rounding counts too.
        error += 4e-15 / theta * abs(mean(_Envelope, 2 * theta, lambda y: y / 20 + beyond) - size)
    if not error < usual / 4:
        return Estimate(0 * usual, np.inf + usual)
    return Estimate(mean(_Wide, theta, lambda _: error), 2 * error)


def _by_series(node: Mean, values: Values, rho: Any, digits: int) -> Estimate:
    """Mehler's series. By Parseval's identity, what it leaves out is below |rho|^n times the two norms."""
    top = DEGREES * math.ceil(digits / -mp.log10(abs(rho)) / DEGREES)
    u, norms, sides = node.variables[0], mp.one, []
    for f, q in zip(node.factors, (node.covariance[0][0], node.covariance[1][1]), strict=True):
        norms *= mp.sqrt(sum(Mean.of_square(f, u, q).estimate(values, FLOAT_DIGITS + 1)))
        sides.append(coefficients(f, u, sp.S.Zero, q, restricted(values, sp.Tuple(f, q)), digits, top))
    terms, errors = zip(*reversed(list(map(_product, *sides))), strict=True)
    return Estimate(mp.polyval(terms, rho), mp.polyval([norms, *errors], abs(rho)))
