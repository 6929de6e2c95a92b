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
_MAX_LEVEL = 9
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
    return [
        Panel((a, b), (_growth(solver, f, a, b), _growth(solver, f, b, a)))
        for lo, hi in support
        for a, b in pairwise([lo, *(x for x in cuts if 1e-12 < (x - lo) / (hi - lo) < 1 - 1e-12), hi])
    ]


def _growth(solver: Solver, f: Integrand, end: Any, other: Any) -> float:
    """It is measured closer in than any nearby feature, such as a pole just off the support, as a rule."""
    least = max(1e-13 * abs(end), 1e-30 * abs(other - end)) * mp.sign(other - end)
    if abs(least) > 1e-4 * abs(other - end):
        return 0.0
    points = np.array([float(end + least * k) for k in (1e3, 1)])
    far, near = (abs(f.precise(mp.mpf(x))) * y for x, y in zip(points, solver.pdf(points), strict=True))
    if mp.isnan(far + near + f.precise(mp.mpf(0.47 * end + 0.53 * other))):
        raise f.refusal(f"is not real near {float(end):.6g}, which is in the support")
    growth = float(mp.log10(near / far)) / 3 if far and near else 0.0
    if not growth < 0.96:
        raise f.refusal(f"diverges at {float(end):.6g}")
    return growth


def integral(solver: Solver, f: Integrand, panel: Panel, digits: int) -> Estimate:
    """Up to 15 digits it works in float64."""
    decades = [(digits + 5) / (1 - max(growth, -0.25)) for growth in panel.growth]
    if digits > FLOAT_DIGITS and max(panel.growth) > 0 and max(decades) > max(_MAX_DECADES, 1.1 * digits + 6):
        raise f.refusal(f"is too singular at an edge to be had to {digits} digits")
    reaches = [math.asinh(min(x, max(_MAX_DECADES, digits)) * math.log(10) / math.pi) for x in decades]
    total, rounding, tails = mp.zero, mp.zero, [mp.inf, mp.inf]
    for level, js in halvings(max(reaches), 2):
        halves = [list(_nodes(panel, side, reaches[side], level, js, digits)) for side in (0, 1)]
        if not any(halves):
            raise RmtsymError(
                f"the part of the support at {float(panel.ends[0]):.6g} is too narrow for float64 to "
                "integrate over; bring the law's scales closer together"
            )
        weights, points = map(np.array, zip(*halves[0], *halves[1], strict=True))
        terms, errors = _values(solver, f, points, digits) * weights
        tails = [min(x, abs(terms[k])) for x, k in zip(tails, (len(halves[0]) - 1, -1), strict=True)]
        new = mp.fsum(terms) / 2**level
        difference, total = abs(new - total / 2), total / 2 + new
        rounding = rounding / 2 + mp.fsum(errors) / 2**level
        floor = rounding + 30 * sum(tails)
        if level == _MAX_LEVEL or (level > 2 and difference <= floor + abs(total) * mp.mpf(10) ** -digits):
            break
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
    """Weights and points in one half of the panel, for as long as a point can be told from its end."""
    end, length = panel.ends[side], panel.ends[1 - side] - panel.ends[side]
    is_float = digits <= FLOAT_DIGITS
    for j in js:
        if j > reach * 2**level:
            return
        distance, weight = tanh_sinh(j / 2**level, np) if is_float else tanh_sinh(mp.ldexp(j, -level), mp)
        if abs(length) * distance <= (1e-15 if is_float else 1e3 * mp.eps) * abs(end):
            return
        yield abs(length) * (weight if j else weight / 2), end + length * distance


def total_mass(solver: Solver) -> Estimate:
    parts = [integral(solver, ONE, x, FLOAT_DIGITS) for x in panels(solver, ONE, (), FLOAT_DIGITS)]
    return Estimate(solver.masses.sum() + mp.fsum(y for y, _ in parts), mp.fsum(e for _, e in parts))
