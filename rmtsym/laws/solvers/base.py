"""What every solver offers, and what follows from the Stieltjes transform alone."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from mpmath import mp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.interpolate import Array
from rmtsym.laws.population.bracket import increasing_root
from rmtsym.laws.solvers.interpolant import COST, Interpolant
from rmtsym.laws.solvers.jets import Jet

Pairs = list[tuple[Any, Any]]
Number = Callable[[Any], Any]  # a parameter, as a float or in mpmath to suit the array that is passed

FLOATS, PRECISE = np.empty(0), np.empty(0, dtype=object)  # for asking a `Number`
FAR = 8  # radii, beyond which the transform is its series in 1/z
_TERMS = 22


class Point(NamedTuple):
    """z, m(z) and 1 + z m(z), from a chart's coordinates.

    They hold if the `constraints` vanish, and each of the pairs in `alike` lies in one half-plane.
    """

    z: Any
    m: Any
    rest: Any
    constraints: Sequence[Any] = ()
    alike: Sequence[tuple[Any, Any]] = ()
    excess: Any = None  # z m(z) plus the mass at 0, if the chart has that without cancellation


class Solver:
    """Arrays are flat and finite. `precise` methods work in mpmath, at the working precision."""

    width = 1  # the number of coordinates in the chart

    @property
    def support(self) -> Pairs:
        raise NotImplementedError

    @property
    def atoms(self) -> Pairs:
        raise NotImplementedError

    def stieltjes(self, z: Any) -> Any:
        """On the support, the limit from above."""
        raise NotImplementedError

    def cdf(self, x: Array) -> Array:
        raise NotImplementedError

    def precise(self, z: Any) -> Any:
        raise NotImplementedError

    def precise_edge(self, edge: float) -> Any:
        """For one of `edges`."""
        raise NotImplementedError

    def precise_atoms(self) -> Pairs:
        raise NotImplementedError

    def precise_support(self) -> Pairs:
        return [(self.precise_edge(lo), self.precise_edge(hi)) for lo, hi in self.support]

    @cached_property
    def edges(self) -> Array:
        return np.array(self.support, dtype=float).ravel()

    @cached_property
    def places(self) -> Array:
        """Of the atoms."""
        return np.array([x for x, _ in self.atoms], dtype=float)

    @cached_property
    def masses(self) -> Array:
        return np.array([mass for _, mass in self.atoms], dtype=float)

    def inside(self, x: Array) -> Any:
        """Which points lie strictly within the continuous part."""
        return (self.edges.searchsorted(x) & self.edges.searchsorted(x, "right") & 1).astype(bool)

    @cached_property
    def ends(self) -> list[float]:
        """The edges and the atoms, in order."""
        return sorted({*(x for pair in self.support for x in pair), *(x for x, _ in self.atoms)})

    @property
    def radius(self) -> float:
        """A bound on the size of every eigenvalue."""
        return max(abs(self.ends[0]), abs(self.ends[-1])) or 1.0

    def transform(self, z: Any) -> Any:
        """`stieltjes` or `precise`, by the kind of array."""
        return (
            np.array([self.precise(x) for x in z], dtype=object) if z.dtype == object else self.stieltjes(z)
        )

    def coordinates(self, z: Any) -> Any:
        """Those of z in the chart, as rows."""
        return z[None]

    def local(self, y: Sequence[Any]) -> Point:
        """The chart, on arrays or on Jets. Where a law has a better one than z, it needs no solving."""
        (z,) = y
        if isinstance(z, Jet):
            m, rest, *slopes = self._with_slopes(z.value)
            return Point(z, z.composed(m, slopes[0]), z.composed(rest, slopes[1]))
        m = self.transform(z)
        return Point(z, m, self.rest(z, m))

    def null(self, kind: Any) -> Any:
        """The mass at 0, as a `Number`."""
        if kind.dtype != object:
            return self._nulls[None]
        if mp.prec not in self._nulls:
            self._nulls[mp.prec] = (
                sum(w for x, w in self.precise_atoms() if x == 0) if self._nulls[None] else 0
            )
        return self._nulls[mp.prec]

    @cached_property
    def _nulls(self) -> dict[int | None, Any]:
        return {None: float(self.masses[self.places == 0].sum())}

    def excess(self, point: Point) -> Any:
        return point.z * point.m + self.null(point.z) if point.excess is None else point.excess

    def _with_slopes(self, z: Any) -> Any:
        """m, 1 + z m and their derivatives, by differences that cross neither a cut nor an end."""
        distance = np.abs(z[:, None] - self.ends).min(axis=1)
        step = np.maximum(1e-5 * distance, np.minimum(distance / 4, 1e-11 * np.abs(z)))
        points = np.concatenate([z, z + step, z - step])
        m = self.stieltjes(points)
        both = np.reshape([m, self.rest(points, m)], (2, 3, -1))
        return *both[:, 0], *(both[:, 1] - both[:, 2]) / (2 * step)

    def rest(self, z: Any, m: Any) -> Any:
        """1 + z m. That cancels far out, where its series takes over."""
        rest = 1 + z * m
        if z.dtype != object and (is_far := np.abs(z) > FAR * self.radius).any():
            rest[is_far] = -np.polyval(np.append(self.scaled_moments[:0:-1], 0), self.radius / z[is_far])
        return rest

    def companion(self, z: Any, c: Any) -> Any:
        """The transform of X'X/n, where this is the law of XX'/n and c = p/n."""
        m = c * self.transform(z) - (1 - c) / z
        # Without an atom of its own at 0, its two terms cancel there. The chart has what is left.
        is_regular = z.dtype != object and c > 1 and abs(c * self.null(z) + 1 - c) < 1e-14 * c
        if is_regular and (is_close := np.abs(z) < 1e-3 * self.radius).any():
            m[is_close] = c * self.excess(self.local(self.coordinates(z[is_close]))) / z[is_close]
        return m

    @property
    def breaks(self) -> list[float]:
        """Points inside the support at which the density may not be smooth."""
        return []

    def pdf(self, x: Array) -> Array:
        """Im m/pi: the inverse Stieltjes transform. It is inf where the density is unbounded."""
        inside = self.inside(x) & ~np.isin(x, self.places)
        density = np.zeros(len(x))
        for point in self.breaks:
            if (there := inside & (x == point)).any() and self.is_unbounded_at(point):
                density[there], inside = np.inf, inside & ~there
        density[inside] = self._density_inside(x[inside])
        for edge in self.edges[np.isin(self.edges, x)]:
            density[x == edge] = np.inf if self.is_unbounded_at(edge) else 0
        return density

    def _density_inside(self, x: Array) -> Array:
        return np.asarray(np.abs(self.stieltjes(x.astype(complex)).imag) / np.pi)

    def is_unbounded_at(self, x: float) -> bool:
        """Whether the density grows without bound towards an edge or a break."""
        for lo, hi in self.support:
            if lo <= x <= hi:
                inwards = hi - x if x < hi else lo - x
                if abs(inwards) < 100 * np.spacing(abs(x)):
                    return False
                step = min(max(abs(inwards) * 1e-10, abs(x) * 1e-13), abs(inwards) / 50)
                steps = np.array([min(1e3 * step, abs(inwards) / 2), step])
                near, nearer = self.pdf(x + np.sign(inwards) * steps)
                return bool(nearer > 2 * near)
        return False

    def atomic_mass(self, x: Array) -> Array:
        """That of the atoms up to and including x."""
        places, masses = (self.places, self.masses)
        return np.asarray(np.append(0, masses.cumsum())[places.searchsorted(x, "right")])

    @cached_property
    def _table(self) -> tuple[Array, Array]:
        """Points that crowd towards each edge, with the CDF at them and just before each atom."""
        share = (1 - np.cos(np.linspace(0, np.pi, 65))) / 2
        inner = [lo + (hi - lo) * share[1:-1] for lo, hi in self.support]
        if not self.null(FLOATS):  # An edge at 0 may hold much mass very close to it.
            inner += [(lo + hi) * np.geomspace(1e-16, 1e-4, 13) for lo, hi in self.support if not lo * hi]
        x = np.unique(np.concatenate([self.ends, *inner]))
        F, places, masses = self.cdf(x), self.places, self.masses
        at = x.searchsorted(places)
        return np.insert(x, at, places), np.maximum.accumulate(np.insert(F, at, F[at] - masses))

    @cached_property
    def stretches(self) -> Array:
        """The intervals of the support, cut wherever the CDF may not be smooth."""
        pairs = np.array(list(pairwise(sorted({*self.ends, *self.breaks})))).reshape(-1, 2)
        return np.asarray(pairs[self.inside(pairs.mean(axis=1))])

    @cached_property
    def kept_nodes(self) -> dict[Any, Any]:
        """Quadrature nodes with the density at them, by rule."""
        return {}

    @cached_property
    def interpolant(self) -> Interpolant:
        return Interpolant(self.direct_cdf, self.stretches)

    def direct_cdf(self, x: Array) -> Array:
        """`cdf`, without recourse to the interpolant."""
        return self.cdf(x)

    def interpolated(self, x: Array, count: int) -> Array:
        """The CDF and the density from the interpolant, if `count` values repay it, and otherwise NaN."""
        if 0 < 4 * COST * len(self.stretches) < count:
            return self.interpolant(x)
        return np.full((2, len(x)), np.nan)

    def rough_quantiles(self, q: Array) -> Array:
        x, F = self._table
        return np.asarray(np.interp(q, F, x))

    def ppf(self, q: Array) -> Array:
        """The least x with cdf(x) >= q."""
        x, F = self._table
        k = np.minimum((F + 1e-14).searchsorted(q), len(x) - 1)
        result = x[k]
        inner = np.flatnonzero((k > 0) & (q < F[k] - 1e-14) & (x[k - 1] < x[k]))
        q, lo, hi = q[inner], x[k[inner] - 1], x[k[inner]]

        def excess_and_density(y: Array, index: Any) -> tuple[Array, Array]:
            mass, density = self.interpolated(y, 4 * len(q))  # Newton's method takes about four steps.
            if (left := np.isnan(mass)).any():
                mass[left], density[left] = self.direct_cdf(y[left]), self.pdf(y[left])
            return mass - q[index], density

        if len(q):
            start = np.interp(q, F, x).clip(lo, hi)
            with np.errstate(all="ignore"):
                result[inner] = increasing_root(excess_and_density, start, lo, hi, np.full(len(q), 2e-13))
        return np.asarray(result)

    @cached_property
    def scaled_moments(self) -> Array:
        """E[(x/radius)^k], by Cauchy's formula on a circle of four radii."""
        w = 4 * np.exp(1j * np.pi * (np.arange(32) + 0.5) / 32)
        m = self.radius * self.near(self.radius * w)
        return np.asarray(-(w ** np.arange(1, _TERMS + 1)[:, None] * m).real.mean(axis=1))

    def near(self, z: Any) -> Any:
        """The transform without recourse to its series."""
        return self.stieltjes(z)

    def far(self, z: Any) -> Any:
        return -np.polyval(np.append(self.scaled_moments[:0:-1], 1), self.radius / z) / z

    def refuse_atoms(self, z: Any) -> None:
        if len(self.places) and len(hit := self.places[np.isin(self.places, z)]):
            raise RmtsymError(
                f"m(z) is infinite at z = {hit[0]:g}, where this law has an atom; use another z"
            )


def merged(atoms: Sequence[tuple[Any, Any]]) -> Pairs:
    """In order, without those of no mass."""
    return sorted((x, mass) for x, mass in atoms if mass > 1e-15)
