"""Laws whose transform is that of other laws at subordinated arguments, which are the unknowns."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from mpmath import mp

from rmtsym.core.transcendental import precision
from rmtsym.laws.solvers.base import FLOATS, PRECISE, Number, Pairs, Point, Solver, merged
from rmtsym.laws.solvers.jets import variables, where_small
from rmtsym.laws.solvers.scanned import Scanned

_EQUAL = 1e-14  # for two masses


class Subordinated(Scanned):
    """The unknowns are a point in the chart of each law. So however laws are nested, there is one system."""

    def __init__(self, *laws: Solver) -> None:
        self.laws = laws
        self._bounds = list(pairwise(accumulate((law.width for law in laws), initial=0)))

    @cached_property
    def width(self) -> int:  # type: ignore[override]
        return 1 + self._bounds[-1][1]

    def arguments(self, *points: Point) -> list[Any]:
        """One expression for each law. All of them equal z."""
        raise NotImplementedError

    def point(self, z: Any, *points: Point) -> Point:
        """This law at z, from the others at their subordinated arguments."""
        raise NotImplementedError

    def _points(self, y: Sequence[Any]) -> list[Point]:
        return [law.local(y[i:j]) for law, (i, j) in zip(self.laws, self._bounds, strict=True)]

    def _equations(self, points: list[Point], z: Any) -> list[Any]:
        return [*(x - z for x in self.arguments(*points)), *(x for p in points for x in p.constraints)]

    def _alike(self, points: list[Point], z: Any) -> list[tuple[Any, Any]]:
        return [(z, points[0].z), *(pair for p in points for pair in p.alike)]

    def residual(self, y: Any, z: Any) -> Any:
        return np.stack(self._equations(self._points(y), z))

    def linearised(self, y: Any, z: Any) -> tuple[Any, Any]:
        F = self._equations(self._points(variables(y)), z)
        return np.array([x.value for x in F]), np.array([x.slope for x in F])

    def dependence(self, y: Any, z: Any) -> Any:
        return np.broadcast_to(-1.0 * (np.arange(len(y)) < len(self.laws))[:, None], y.shape)

    def value(self, y: Any, z: Any) -> Any:
        """NaN off the physical branch, which alone keeps its arguments in their half-planes."""
        points = self._points(y)
        m = self.point(z, *points).m
        for pair in self._alike(points, z) if z.dtype != object else ():
            p, q = (np.sign(x.imag) * (np.abs(x.imag) > 1e-9 * np.abs(x)) for x in pair)
            m = np.where((p * q < 0) & (z.imag > 1e-7 * self.radius), np.nan, m)
        return m

    def rest(self, z: Any, m: Any) -> Any:
        """From the parts where it is small, as it is everywhere if an atom at 0 has nearly all the mass."""
        rest = 1 + z * m
        if z.dtype != object and (is_small := np.abs(rest) < 1e-2).any():
            rest[is_small] = self.local(self.coordinates(z[is_small])).rest
        return rest

    def local(self, y: Sequence[Any]) -> Point:
        points = self._points(y[1:])
        conditions = {"constraints": self._equations(points, y[0]), "alike": self._alike(points, y[0])}
        return self.point(y[0], *points)._replace(**conditions)


class FreeSum(Subordinated):
    """m(z) = m_a(v) = m_b(w) with v + w = z - 1/m (Belinschi and Bercovici 2007)."""

    is_additive = True

    @cached_property
    def radius(self) -> float:
        return sum(law.radius for law in self.laws)

    def start(self, z: Any) -> Any:
        return np.vstack([law.coordinates(z) for law in self.laws])

    def arguments(self, *points: Point) -> list[Any]:
        """v + 1/m_a(v) is taken as one term, since it stays bounded where v has a pole."""
        a, b = points
        return [b.z + a.rest / a.m, a.z + b.rest / b.m]

    def point(self, z: Any, *points: Point) -> Point:
        a, b = points
        return Point(z, a.m, a.rest + b.rest)

    def precise_atoms(self) -> Pairs:
        """Bercovici and Voiculescu 1998."""
        return merged([(s + t, mass) for s, t, mass in _overlaps(*self.laws)])


def _overlaps(a: Solver, b: Solver) -> list[tuple[Any, Any, Any]]:
    """The pairs of atoms that together may weigh over 1, with the excess."""
    first, second = (
        [(x, w) for x, w in law.precise_atoms() if w + other.masses.max(initial=0) > 1]
        for law, other in ((a, b), (b, a))
    )
    return [(s, t, v + w - 1) for s, v in first for t, w in second]


class FreeProduct(Subordinated):
    """psi(z) = psi_a(v) = psi_b(w) with v w = z (1 + psi)/psi and psi = -1 - z m, for b on [0, inf)."""

    @cached_property
    def radius(self) -> float:
        return self.laws[0].radius * self.laws[1].radius

    def start(self, z: Any) -> Any:
        a, b = self.laws
        mean = b.scaled_moments[1] * b.radius
        first = a.coordinates(z / mean)
        return np.vstack([first, b.coordinates(-mean / a.local(first).rest)])

    def arguments(self, *points: Point) -> list[Any]:
        """With equal masses at 0, the second differs from the first only in what those masses drown."""
        a, b = points
        first, second = b.z * a.rest / a.m, a.z * b.rest / b.m
        if (null := self.null(FLOATS)) and abs(
            self.laws[0].null(FLOATS) - self.laws[1].null(FLOATS)
        ) < _EQUAL:
            own, other = map(Solver.excess, self.laws, points)
            second = where_small(own / (1 - null), first * other / own, second)
        return [first, second]

    def point(self, z: Any, *points: Point) -> Point:
        """Near z = 0 a chart may give v only to an absolute accuracy, so m is then taken without it."""
        a, b = points
        if not self.null(FLOATS):
            return Point(z, where_small(a.z * a.m, a.m * b.m / b.rest, a.z * a.m / z), a.rest)
        k = int(self.laws[1].null(FLOATS) > self.laws[0].null(FLOATS))
        excess = self.laws[k].excess(points[k])
        return Point(z, (excess - self.null(z)) / z, a.rest, excess=excess)

    def precise_atoms(self) -> Pairs:
        """Belinschi 2003."""
        others = [(s * t, mass) for s, t, mass in _overlaps(*self.laws) if s * t]
        return merged([(mp.zero, max(law.null(PRECISE) for law in self.laws)), *others])


class Covariance(Subordinated):
    """z = u (1 - c - c u m_C(u)) and m = u m_C(u)/z, where u = -1/m~ (Silverstein and Bai 1995)."""

    def __init__(self, population: Solver, c: Number) -> None:
        super().__init__(population)
        self.population, self.c = population, c

    @cached_property
    def width(self) -> int:  # type: ignore[override]
        return self.population.width + (self._slack < 0)

    @cached_property
    def _slack(self) -> float:
        """z/u at u = 0. If it is negative, there are too few samples for the population's rank."""
        with precision(40):
            slack = 1 - self.c(PRECISE) * (1 - self.population.null(PRECISE))
        return float(slack) if abs(slack) > 1e-30 else 0.0

    def _ratio(self, C: Point) -> Any:
        """z/u."""
        c, excess, rank = self.c(C.z), self.population.excess(C), 1 - self.population.null(FLOATS)
        slack = (
            1 - c * (1 - self.population.null(C.z)) if self._slack and C.z.dtype == object else self._slack
        )
        return where_small(excess / (rank or 1), slack - c * excess, 1 - c * C.rest)

    @cached_property
    def radius(self) -> float:
        return float(self.population.radius * (1 + self.c(FLOATS) ** 0.5) ** 2)

    def start(self, z: Any) -> Any:
        return self.population.coordinates(z)

    def arguments(self, *points: Point) -> list[Any]:
        (C,) = points
        return [C.z * self._ratio(C)]

    def point(self, z: Any, *points: Point) -> Point:
        (C,) = points
        if null := self.population.null(z):
            m = self.population.excess(C) / z - null / z
        else:
            ratio = self._ratio(C)
            m = where_small(ratio, C.z * C.m / z, C.m / ratio)
        return C._replace(z=z, m=m)

    def local(self, y: Sequence[Any]) -> Point:
        """z is explicit, so the population's chart is one for this law too.

        Where z/u vanishes away from u = 0 it cancels, and so it is then one more coordinate.
        """
        C = self.population.local(y[: self.population.width])
        if len(y) == self.population.width:
            (z,) = self.arguments(C)
            return self.point(z, C)._replace(alike=self._alike([C], z))
        z, constraints = C.z * y[-1], [*C.constraints, y[-1] - self._ratio(C)]
        return Point(z, C.m / y[-1], C.rest, constraints, self._alike([C], z), y[-1] / -self.c(z))

    def coordinates(self, z: Any) -> Any:
        y = super().coordinates(z)[1:]
        return y if len(y) == self.width else np.vstack([y, z / self.population.local(y).z])

    def precise_atoms(self) -> Pairs:
        return merged([(mp.zero, max(self.population.null(PRECISE), 1 - 1 / self.c(PRECISE)))])
