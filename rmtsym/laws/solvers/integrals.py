"""Integrals of a function against a solver's density, on panels between its singular points."""

import math
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from mpmath import mp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.numeric import Estimate
from rmtsym.core.quadrature.grids import FLOAT_DIGITS
from rmtsym.laws.solvers.base import Solver
from rmtsym.laws.solvers.rules import Nodes, Panel, Rule

_MAX_LEVEL = 9
_MAX_SPLITS = 24  # for each panel, on average
_MAX_KEPT = 5000


class Integrand(NamedTuple):
    """`precise` takes one mpmath number. `rough` takes an array, and gives values and their errors."""

    name: str
    precise: Callable[[Any], Any]
    rough: Callable[[Any], Any]

    def refusal(self, cause: str) -> RmtsymError:
        return RmtsymError(f"the mean of {self.name} {cause}; shift or clip the function")


ONE = Integrand("1", lambda x: mp.one, lambda x: (np.ones_like(x), np.zeros_like(x)))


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
    densities = _densities(solver, tuple(points.flat)).reshape(-1, 2)
    growth = [_growth(f, *side, x, y) for side, x, y in zip(sides, points, densities, strict=True)]
    return [Panel(pair, (growth[2 * k], growth[2 * k + 1])) for k, pair in enumerate(pairs)]


@lru_cache(maxsize=8)
def _densities(solver: Solver, points: tuple[float, ...]) -> Any:
    return solver.pdf(np.array(points))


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
    return round(growth, 2)


def integral(solver: Solver, f: Integrand, parts: list[Panel], digits: int) -> Estimate:
    """Up to 15 digits it works in float64. All panels share each call of the solver.

    Where two intervals have only just merged the density has a sharp dip, so a slow panel is split.
    """
    active, done, splits = list[_Sum](), list[_Sum](), _MAX_SPLITS * len(parts)
    for panel in parts:
        active += _sums(solver, f, panel, digits)
    known = sum(x.offset * _mass(solver, x.rule.panel) for x in active if x.offset)
    doubt = 1e-13 * sum(abs(x.offset) for x in active)
    tolerance = mp.mpf(10) ** -digits if digits > FLOAT_DIGITS else 3e-14
    while active:
        nodes = _weighted(solver, [x.rule for x in active])
        values = _values(f, np.concatenate([x.points for x in nodes]), digits)
        if values.dtype != object and np.any(np.abs(values[0]) > 1e290):
            return Estimate(mp.zero, mp.inf)  # It takes mpmath, which has no overflow.
        for x, own, y in zip(
            active, nodes, np.hsplit(values, np.cumsum([len(x.points) for x in nodes])), strict=False
        ):
            x.add(own, y)
        enough = abs(known + sum(x.total for x in (*done, *active))) * tolerance / len(parts)
        sums, active = active, []
        for x in sums:
            if x.difference <= x.floor + enough or x.rule.level == _MAX_LEVEL + x.rule.is_periodic * 4:
                done.append(x)
            elif x.rule.is_slow and (splits := splits - 1) >= 0:
                active += [_Sum(rule, f, x.offset) for rule in x.rule.halves()]
            else:
                x.rule = x.rule._replace(level=x.rule.level + 1)
                active.append(x)
    total, difference, floor = (
        mp.fsum(getattr(x, name) for x in done) for name in ("total", "difference", "floor")
    )
    if not difference <= 1e-6 * abs(known + total) + 1e3 * floor:
        raise f.refusal("did not converge: it oscillates, or is singular or not real inside the support")
    return Estimate(known + total, difference + floor + doubt)


def _sums(solver: Solver, f: Integrand, panel: Panel, digits: int) -> list["_Sum"]:
    """Floats come no closer to a hard edge than 1e-16 of it, which leaves out 1e-8 of the mass.

    So beside such an edge the CDF takes care of f's value there, and only the rest of f is integrated.
    """
    ends, growth, sums = list(panel.ends), list(panel.growth), []
    for k, end in enumerate(panel.ends):
        if growth[k] == 0.5 and end and digits <= FLOAT_DIGITS and f is not ONE:
            ends[k], growth[k] = end + (panel.ends[1 - k] - end) / 64, 0
            piece = Panel((end, ends[k]), (0.5, 0)) if k == 0 else Panel((ends[k], end), (0, 0.5))
            value = f.rough(np.array([_beside(end, ends[k])[1]]))[0][0]
            sums.append(_Sum(Rule.first(piece, digits), f, value))
    return [*sums, _Sum(Rule.first(Panel((ends[0], ends[1]), (growth[0], growth[1])), digits), f)]


def _mass(solver: Solver, panel: Panel) -> float:
    x = np.array(panel.ends, dtype=float)
    return float(np.diff(solver.cdf(x) - solver.atomic_mass(x))[0])


class _Sum:
    """The integral of f - offset over one panel, as far as its levels have gone."""

    def __init__(self, rule: Rule, f: Integrand, offset: float = 0) -> None:
        if not rule.is_within_reach:
            raise f.refusal(f"is too singular at an edge to be had to {rule.digits} digits")
        self.rule, self.total, self.rounding, self.tails = rule, 0.0, 0.0, [math.inf] * 2
        self.offset = offset

    def add(self, nodes: Nodes, values: Any) -> None:
        with np.errstate(invalid="ignore"):
            terms, errors = np.where(nodes.weights == 0, 0, (values - [[self.offset], [0]]) * nodes.weights)
        halves, step = np.split(terms, [nodes.middle]), 0.5**self.rule.level
        self.tails = [min(x, abs(half[-1])) for x, half in zip(self.tails, halves, strict=True)]
        new = terms.sum() * step
        if self.rule.is_first:  # Every other node belongs to the level before.
            self.total = sum(half[::2].sum() for half in halves) * 2 * step
            new -= self.total / 2
        self.difference, self.total = abs(new - self.total / 2), self.total / 2 + new
        self.rounding = self.rounding / 2 + errors.sum() * step

    @property
    def floor(self) -> Any:
        """The error that more levels do not lessen."""
        return self.rounding + 30 * sum(self.tails) * (not self.rule.is_periodic)


def _weighted(solver: Solver, rules: list[Rule]) -> list[Nodes]:
    """With the density in the weights. It is kept, for the next value of a sweep."""
    kept = solver.kept_nodes
    if len(kept) > _MAX_KEPT:
        kept.clear()
    if new := {rule: rule.nodes() for rule in rules if rule not in kept}:
        x = np.concatenate([nodes.points for nodes in new.values()])
        if x.dtype == object:
            density = np.array([mp.im(m) / mp.pi for m in solver.transform(x)])
        else:
            density = np.nan_to_num(solver.pdf(x), nan=np.nan, posinf=0)
        for rule, nodes in new.items():
            own, density = np.split(density, [len(nodes.points)])
            kept[rule] = nodes._replace(weights=nodes.weights * own)
    return [kept[rule] for rule in rules]


def _values(f: Integrand, points: Any, digits: int) -> Any:
    """f, and below it the errors, with that of the density."""
    if digits > FLOAT_DIGITS:
        y = np.array([f.precise(x) for x in points])
        return np.stack([y, abs(y) * mp.eps * 1000])
    y, error = f.rough(points)
    # Within rounding of a jump, f has no digit. It is still no larger there than elsewhere.
    return np.stack([y, np.fmin(error, 2 * np.abs(y).max() + 1e-290) + 1e-14 * abs(y)])


def mass_below(solver: Solver, x: Any, digits: int) -> Estimate:
    """That of the continuous part."""
    parts = [panel for panel in panels(solver, ONE, (), digits) if panel.ends[0] < x]
    if parts and x < parts[-1].ends[1]:
        parts[-1] = Panel((parts[-1].ends[0], x), (parts[-1].growth[0], 0.0))
    return integral(solver, ONE, parts, digits)


def total_mass(solver: Solver) -> Estimate:
    mass, error = mass_below(solver, math.inf, FLOAT_DIGITS)
    return Estimate(solver.masses.sum() + mass, error)
