"""A kernel with numbers for its parameters, and the ways to compute its entries."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from rmtsym.core import evaluate, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.arithmetic import Ball, GuardedFloats
from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.lowering.program import lower
from rmtsym.core.lowering.run import run
from rmtsym.core.lowering.tiling import Term, Tiling
from rmtsym.core.mean import Mean
from rmtsym.core.numeric import Estimate
from rmtsym.core.quadrature import pairs
from rmtsym.core.quadrature.profile import Profile, profile
from rmtsym.core.quadrature.tables import Side, Table
from rmtsym.core.special import Phi2
from rmtsym.gaussian.derive import derive
from rmtsym.gaussian.kernels.formula import Q1, Q2, Q12, kernel_formula, pair_mean

RHO = sp.Dummy("rho", real=True)
_MEAN, _VARIANCE = sp.Dummy("m", real=True), sp.Dummy("v", positive=True)
_CHEAP = 60  # operations in a closed form, beyond which a table is faster
_CORRELATIONS = 1 - np.array([1, 0.7, 0.4, 0.1, 3e-2, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7])


class Scales(NamedTuple):
    """For each row on one side: the variance, its root, and the norm sqrt(E[s^2])."""

    q: Array
    r: Array
    norm: Array

    def __call__(self, rows: Any) -> "Scales":
        return Scales(*(x[rows] for x in self))


class Dense(NamedTuple):
    """A way to fill whole tiles, valid for lo <= rho <= hi. The tiling's first input is rho."""

    lo: float
    hi: float
    plan: Callable[[Tiling], Any]


@dataclass(frozen=True)
class Kernel:
    """E[s(u) s(v)], each entry to a tolerance times the product of the two norms."""

    expr: sp.Expr
    t: sp.Symbol

    @cached_property
    def node(self) -> Mean:
        return pair_mean(self.expr, self.t, self.expr, self.t)

    @cached_property
    def closed(self) -> sp.Expr | None:
        f = kernel_formula(self.node, ())
        return _by_powers(f.unfolded) if f.form == "closed" else None

    @cached_property
    def in_rho(self) -> sp.Expr:
        """The closed form in the correlation, for positive variances, with common factors taken out."""
        assert self.closed is not None
        return sp.factor_terms(self.closed.xreplace({Q12: RHO * sp.sqrt(Q1) * sp.sqrt(Q2)}))

    @cached_property
    def _at_ends(self) -> dict[int, sp.Expr]:
        """The closed form at rho = 1 and -1, where its terms have infinite slopes that spoil the bound."""
        forms = {end: self.in_rho.xreplace({RHO: sp.S(end)}) for end in (1, -1) if self._is_elementary}
        return {end: x for end, x in forms.items() if not x.has(sp.nan, sp.zoo, sp.oo, sp.I, sp.AccumBounds)}

    @cached_property
    def profile(self) -> Profile:
        """Not a factor of `node`, whose product has merged the constants of the two."""
        return profile(self.expr, self.t, ())

    @property
    def tolerance(self) -> float:
        return evaluate.INTEGRAL_TOLERANCE if self.closed is None else evaluate.CLOSED_TOLERANCE

    @cached_property
    def _is_elementary(self) -> bool:
        return (
            self.closed is not None and not self.closed.has(Phi2) and lower(self.closed).operations <= _CHEAP
        )

    @cached_property
    def _pair(self) -> pairs.Pair:
        exact = self._exact if self._is_elementary else None
        return pairs.Pair(self.profile, self.profile, self.tolerance / 2, exact, self._smoothed)

    @cached_property
    def _shifted_means(self) -> dict[int, sp.Expr]:
        """Closed forms for s(t) and s(-t). Far to one side of the kinks, one of the two cancels."""
        s, t = self.profile.expr, self.profile.t
        forms = {k: derive(Mean.of(s.xreplace({t: k * t}), t, _MEAN, _VARIANCE), None) for k in (1, -1)}
        return {k: f.unfolded for k, f in forms.items() if f.form == "closed" and not f.conditions}

    def _smoothed(self, mean: Array, variance: Array) -> Estimate:
        """E[s(v)] for v of any mean and variance. Unknown, if it has no closed form."""
        best = Estimate(np.nan, np.inf)
        for sign, form in self._shifted_means.items():
            if found := evaluate.estimates(form, {_MEAN: sign * mean, _VARIANCE: variance}):
                best = Estimate(
                    *(np.where(found.error < best.error, x, y) for x, y in zip(found, best, strict=True))
                )
        return best

    @cached_property
    def _second_moment(self) -> sp.Expr | None:
        square = Mean.of(sp.Pow(self.profile.expr, 2, evaluate=False), self.profile.t, 0, Q1)
        f = derive(square, None)
        return f.unfolded if f.form == "closed" else None

    def scales(self, q: Array) -> Scales:
        self.profile.require_variance(q.max())
        r, norm, positive = np.sqrt(q), np.empty(len(q)), q > 0
        if not positive.all():
            norm[:] = abs(evaluate.on_arrays(self.profile.expr, {self.profile.t: np.zeros(1)}, {}))
        if positive.any() and self._second_moment is not None:
            norm[positive] = np.sqrt(evaluate.on_arrays(self._second_moment, {Q1: q[positive]}, {Q1: 1}))
        elif positive.any():
            norm[positive] = pairs.norm(self.profile, r[positive])
        if not np.isfinite(norm).all():
            raise RmtsymError(
                f"the kernel of {printing.text(self.profile.expr)} overflows float64 at variance "
                f"{q[~np.isfinite(norm)].min():.6g}; scale the data down"
            )
        return Scales(q, r, norm)

    def _bounded(
        self, form: sp.Expr, a: Scales, b: Scales, rho: Array, floor: float = 0
    ) -> tuple[Array, Any]:
        """A closed form, and where its bound meets the tolerance even though its inputs are rounded."""
        arithmetic, product = GuardedFloats(), a.r * b.r
        inputs = {
            Q1: Ball(a.q, 2, None, 1),
            Q2: Ball(b.q, 2, None, 1),
            Q12: Ball(rho * product, 0, 4 * product),
            RHO: Ball(rho, 0, 4),
        }
        with np.errstate(all="ignore"):
            ball = run(form, arithmetic, inputs)
            good = ball.error(1) * arithmetic.unit <= self.tolerance * (a.norm * b.norm + floor)
        good = np.broadcast_to(good, np.shape(rho * product))
        return np.broadcast_to(ball.value, good.shape), good

    def _exact(self, r1: Array, r2: Array, theta: Array) -> Array:
        """Normalised entries from the closed form in mpmath, with the gap to rho = +-1 kept exactly."""
        scale = self.scales(r1 * r1).norm * self.scales(r2 * r2).norm
        gaps = 2 * np.sin(np.minimum(theta, np.pi - theta) / 2) ** 2
        result = np.zeros(len(theta))
        for k in np.flatnonzero(scale):
            a, b, gap = (sp.Rational(float(x[k])) for x in (r1, r2, gaps))
            point = (Q1, a * a), (Q2, b * b), (Q12, a * b * (1 - gap) * (1 if theta[k] < np.pi / 2 else -1))
            result[k] = evaluate.precisely(self.closed, point, 14, 1e-15 * scale[k], self.node) / scale[k]
        return result

    def scattered(self, a: Scales, b: Scales, theta: Array, floor: float = 0) -> Array:
        """Entries one for one with their scales and angles. `floor` is the size of what they are added to."""
        result = a.norm * b.norm
        left = np.flatnonzero((result > 0) & ((theta > 0) | (a.q != b.q)))
        forms = [] if self.closed is None else [(self.closed, np.ones(len(theta), bool))]
        if (parallel := (np.sin(theta) < 1e-15) & (a.q > 0) & (b.q > 0))[left].any():
            forms = [(x, parallel & (end * np.cos(theta) > 0)) for end, x in self._at_ends.items()] + forms
        for form, applies in forms:
            rows, left = left[applies[left]], left[~applies[left]]
            for k in np.array_split(rows, len(rows) // 16_384 + 1) if len(rows) else ():
                values, good = self._bounded(form, a(k), b(k), np.cos(theta[k]), floor)
                result[k[good]], left = values[good], np.append(left, k[~good])
        if len(left):
            result[left] *= self._pair(a.r[left], b.r[left], theta[left])
        return result

    def by_formula(self, a: Scales, b: Scales) -> Dense | None:
        """The closed form in plain float64, up to the correlation at which a probe of its bound fails."""
        if not self._is_elementary or not (a.q.all() and b.q.all()):
            return None
        i, j = (np.argsort(x.q)[np.linspace(0, len(x.q) - 1, 7).astype(int)] for x in (a, b))
        rho = np.array([-_CORRELATIONS, _CORRELATIONS])[..., None, None]
        good = self._bounded(self.in_rho, a(i[:, None]), b(j), rho)[1].all(axis=(2, 3))
        lo, hi = np.cumprod(good, axis=1).sum(axis=1) - 1
        if min(lo, hi) < 3:
            return None
        return Dense(-_CORRELATIONS[lo], _CORRELATIONS[hi], partial(planned, self.in_rho, a, b))

    def by_table(self, a: Scales, b: Scales, lo: float, hi: float) -> Dense | None:
        """A Chebyshev series in the angle, whose coefficients are matrices of low rank."""
        lo, hi = np.clip([lo, hi], -np.cos(pairs.SERIES_ANGLE), np.cos(pairs.SERIES_ANGLE))
        angle = Side(float(np.arccos(hi)), float(np.arccos(lo)), False)
        table = self._pair.table((Side.around(a.r, True), Side.around(b.r, True), angle)) if lo < hi else None
        if not isinstance(table, Table):
            return None
        U, V, ends = table.of_low_rank(self.tolerance / 16)
        left = U.T @ (table.box[0].basis(a.r, len(U)) * a.norm[:, None]).T
        right = V.T @ (table.box[1].basis(b.r, len(V)) * b.norm[:, None]).T

        def plan(tiling: Tiling) -> Term:
            x = tiling.subtract(tiling.call("acos", tiling.inputs[0]), (angle.lo + angle.hi) / 2)
            x = tiling.multiply(x, 2 / (angle.hi - angle.lo))
            return _clenshaw(tiling, [Term(left[i:j], right[i:j]) for i, j in pairwise(ends)], x)

        return Dense(lo, hi, plan)


def planned(form: sp.Basic, a: Scales, b: Scales, tiling: Tiling) -> Any:
    """A form in the variances and the correlation, on tiles."""
    with np.errstate(all="ignore"):
        return run(form, tiling, {Q1: a.q[:, None], Q2: b.q, RHO: tiling.inputs[0]})


@lru_cache(maxsize=32)
def kernel_of(expr: sp.Expr, t: sp.Symbol) -> Kernel:
    return Kernel(expr, t)


def _by_powers(expr: sp.Expr) -> sp.Expr:
    """Each long polynomial grouped by powers of q12 and then of q1.

    On a tile q1 is a column and q2 a row, so only the terms that mix them cost a pass over it.
    """

    def grouped(x: sp.Expr) -> sp.Expr:
        return sp.collect(x, Q12, lambda coefficient: sp.collect(coefficient, Q1))

    return expr.xreplace({x: grouped(x) for x in expr.atoms(sp.Add) if len(x.args) > 4 and x.is_polynomial()})


def _clenshaw(tiling: Tiling, coefficients: list[Term], x: Term) -> Term:
    """sum_n T_n(x) coefficients[n]."""
    twice_x = tiling.tile(tiling.multiply(2, x))
    b1: Any = 0
    b2: Any = 0
    for n, c in reversed(list(enumerate(coefficients))):
        step = tiling.multiply(twice_x, b1, 1 if n else 0.5)
        b1, b2 = tiling.tile(tiling.add(tiling.subtract(c, b2), step)), b1
    return tiling.tile(b1)
