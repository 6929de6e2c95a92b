"""Integrals of a function against a solver's density, by the tanh-sinh rule between its singular points."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from mpmath import mp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.numeric import Estimate
from rmtsym.core.quadrature.nodes import halvings, tanh_sinh
from rmtsym.laws.solvers.base import Solver

FLOAT_DIGITS = 15
_FIRST_LEVEL, _MAX_LEVEL = 4, 9
_MAX_SPLITS = 24  # for each panel, on average
_MAX_DECADES = 250  # from a singular end, since every solver starts in float64


class Integrand(NamedTuple):
    """`precise` takes one mpmath number. `rough` takes an array, and gives values and their errors."""

    name: str
    precise: Callable[[Any], Any]
    rough: Callable[[Any], Any]

    def refusal(self, cause: str) -> RmtsymError:
        return RmtsymError(f"the mean of {self.name} {cause}; shift or clip the function")


ONE = Integrand("1", lambda x: mp.one, lambda x: (np.ones_like(x), np.zeros_like(x)))


class Panel(NamedTuple):
    """An interval, and the powers of the distance that the integrand grows like at its two ends."""

    ends: tuple[Any, Any]
    growth: tuple[float, float]


def panels(solver: Solver, f: Integrand, kinks: Iterable[Any], digits: int) -> list[Panel]:
    """The support, cut at the kinks of f and of the density. Refuses an integral that does not exist."""
    cuts = sorted({*kinks, *solver.breaks})
    support = solver.support if digits <= FLOAT_DIGITS else solver.precise_support()
    pairs = [
        pair
        for lo, hi in support
        for pair in pairwise([lo, *(x for x in cuts if 1e-12 < (x - lo) / (hi - lo) < 1 - 1e-12), hi])
    ]
    sides = [side for a, b in pairs for side in ((a, b), (b, a))]
    points = np.reshape([_beside(*side) for side in sides], (-1, 2))
    densities = solver.pdf(points.ravel()).reshape(-1, 2)
    growth = [_growth(f, *side, x, y) for side, x, y in zip(sides, points, densities, strict=True)]
    return [Panel(pair, (growth[2 * k], growth[2 * k + 1])) for k, pair in enumerate(pairs)]


def _beside(end: Any, other: Any) -> list[float]:
    """Two points closer in than any nearby feature, such as a pole just off the support, as a rule."""
    least = max(1e-13 * abs(end), 1e-30 * abs(other - end)) * mp.sign(other - end)
    if abs(least) > 1e-4 * abs(other - end):
        return [float(end + other) / 2] * 2
    return [float(end + least * k) for k in (1e3, 1)]


def _growth(f: Integrand, end: Any, other: Any, points: Any, densities: Any) -> float:
    far, near = (abs(f.precise(mp.mpf(x))) * y for x, y in zip(points, densities, strict=True))
    if mp.isnan(far + near + f.precise(mp.mpf(0.47 * end + 0.53 * other))):
        raise f.refusal(f"is not real near {float(end):.6g}, which is in the support")
    growth = float(mp.log10(near / far)) / 3 if far and near else 0.0
    if not growth < 0.96:
        raise f.refusal(f"diverges at {float(end):.6g}")
    return growth


class _Rule:
    """The tanh-sinh rule on one panel, a level at a time."""

    def __init__(self, f: Integrand, panel: Panel, digits: int) -> None:
        decades = [(digits + 5) / (1 - max(growth, -0.5)) for growth in panel.growth]
        if (
            digits > FLOAT_DIGITS
            and max(panel.growth) > 0
            and max(decades) > max(_MAX_DECADES, 1.1 * digits + 6)
        ):
            raise f.refusal(f"is too singular at an edge to be had to {digits} digits")
        self.panel, self.digits = panel, digits
        self.reaches = [
            math.asinh(min(x, max(_MAX_DECADES, digits)) * math.log(10) / math.pi) for x in decades
        ]
        self.levels = halvings(max(self.reaches), _FIRST_LEVEL)
        self.total, self.rounding, self.tails = mp.zero, mp.zero, [mp.inf, mp.inf]

    def next_points(self) -> Any:
        self.level, js = next(self.levels)
        halves = [list(_nodes(self.panel, k, self.reaches[k], self.level, js, self.digits)) for k in (0, 1)]
        if not all(halves):
            raise RmtsymError(
                f"the part of the support at {float(self.panel.ends[0]):.6g} is too narrow for float64 to "
                "integrate over; bring the law's scales closer together"
            )
        self.middle = len(halves[0])
        self.weights, points = map(np.array, zip(*halves[0], *halves[1], strict=True))
        return points

    def add(self, values: Any) -> None:
        """Given the integrand and its errors at those points."""
        terms, errors = values * self.weights
        halves = np.split(terms, [self.middle])
        self.tails = [min(x, abs(half[-1])) for x, half in zip(self.tails, halves, strict=True)]
        new, rounding = (_sum(x) / 2**self.level for x in (terms, errors))
        if self.level == _FIRST_LEVEL:  # Every other node belongs to the level before.
            self.total = sum(_sum(half[::2]) for half in halves) / 2 ** (self.level - 1)
            new -= self.total / 2
        self.difference, self.total = abs(new - self.total / 2), self.total / 2 + new
        self.rounding = self.rounding / 2 + rounding

    @property
    def floor(self) -> Any:
        """The error that more levels do not lessen."""
        return self.rounding + 30 * sum(self.tails)

    def halves(self) -> list[Panel]:
        (lo, hi), (left, right) = self.panel
        middle = 0.53 * lo + 0.47 * hi
        return [Panel((lo, middle), (left, 0.0)), Panel((middle, hi), (0.0, right))]


def _sum(x: Any) -> Any:
    return mp.fsum(x) if x.dtype == object else mp.mpf(x.sum())


def integral(solver: Solver, f: Integrand, parts: list[Panel], digits: int) -> Estimate:
    """Up to 15 digits it works in float64. All panels share each call of the solver.

    Where two intervals have only just merged the density has a sharp dip, so a slow panel is split.
    """
    active, done = [_Rule(f, panel, digits) for panel in parts], list[_Rule]()
    splits, patience = _MAX_SPLITS * len(parts), math.log2(digits) + 1
    tolerance = mp.mpf(10) ** -digits if digits > FLOAT_DIGITS else 3e-14
    while active:
        points = [rule.next_points() for rule in active]
        values = _values(solver, f, np.concatenate(points), digits)
        for rule, own in zip(active, np.hsplit(values, np.cumsum(list(map(len, points)))), strict=False):
            rule.add(own)
        enough = abs(mp.fsum(x.total for x in (*done, *active))) * tolerance / len(parts)
        rules, active = active, []
        for rule in rules:
            if rule.difference <= rule.floor + enough:
                done.append(rule)
            elif rule.level >= patience and (splits := splits - 1) >= 0:
                active += [_Rule(f, half, digits) for half in rule.halves()]
            else:
                (active if rule.level < _MAX_LEVEL else done).append(rule)
    total, difference, floor = (
        mp.fsum(getattr(x, name) for x in done) for name in ("total", "difference", "floor")
    )
    if not difference <= 1e-6 * abs(total) + 1e3 * floor:
        raise f.refusal("did not converge: it oscillates, or is singular or not real inside the support")
    return Estimate(total, difference + floor)


def _values(solver: Solver, f: Integrand, points: Any, digits: int) -> Any:
    """f times the density, and below it the errors."""
    if digits > FLOAT_DIGITS:
        m = solver.transform(points.astype(object))
        y = np.array([f.precise(x) * mp.im(each) / mp.pi for x, each in zip(points, m, strict=True)])
        return np.stack([y, abs(y) * mp.eps * 1000])
    y, error = f.rough(points := points.astype(float))
    return np.nan_to_num(
        np.stack([y, error + 1e-14 * abs(y)]) * solver.pdf(points), nan=np.nan, posinf=0, neginf=0
    )


def _nodes(panel: Panel, side: int, reach: float, level: int, js: range, digits: int) -> Iterator[Any]:
    """Weights and points in one half of the panel, for as long as a point can be told from its end.

    If the integrand is bounded there, the nearest such point stands in for those beyond.
    """
    end, length = panel.ends[side], panel.ends[1 - side] - panel.ends[side]
    is_float = digits <= FLOAT_DIGITS
    least = (1e-15 if is_float else 1e3 * mp.eps) * abs(end / length)
    for j in js:
        distance, weight = tanh_sinh(j / 2**level, np) if is_float else tanh_sinh(mp.ldexp(j, -level), mp)
        if j > reach * 2**level or (distance <= least and (panel.growth[side] > 1e-6 or least > 1e-7)):
            return
        yield abs(length) * (weight if j else weight / 2), end + length * max(distance, least)


def total_mass(solver: Solver) -> Estimate:
    mass, error = integral(solver, ONE, panels(solver, ONE, (), FLOAT_DIGITS), FLOAT_DIGITS)
    return Estimate(solver.masses.sum() + mass, error)
