"""Solvers that rest on another: the population engine, and the images of a law under simple maps."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from mpmath import mp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.quadrature.grids import FLOAT_DIGITS
from rmtsym.core.transcendental import precision
from rmtsym.laws.population import SampleCovariance
from rmtsym.laws.solvers.atomic import Atomic
from rmtsym.laws.solvers.base import FAR, FLOATS, PRECISE, Number, Pairs, Point, Solver, merged
from rmtsym.laws.solvers.integrals import mass_below
from rmtsym.laws.solvers.subordination import Covariance


class Population(Covariance):
    """A sample covariance of finitely many eigenvalues, solved on the real axis with no branch to follow."""

    def __init__(self, population: Atomic, c: Number, engine: SampleCovariance) -> None:
        super().__init__(population, c)
        self.engine = engine

    @cached_property
    def support(self) -> Pairs:
        return self.engine.support()

    @cached_property
    def atoms(self) -> Pairs:
        return self.engine.atoms()

    def stieltjes(self, z: Any) -> Any:
        return self.engine.stieltjes(z)

    near = stieltjes

    def unknowns(self, z: Any) -> Any:
        return self.engine.u(z)[None]

    def companion(self, z: Any, c: Any) -> Any:
        return super().companion(z, c) if z.dtype == object else -1 / self.engine.u(z)

    def transform(self, z: Any) -> Any:
        if z.dtype == object and not all(z):
            self.stieltjes(np.zeros(1, complex))  # refuses an atom or a hard edge
            z = np.array([x or mp.eps**2 for x in z], dtype=object)
        return super().transform(z)

    def pdf(self, x: Array) -> Any:
        return self.engine.pdf(x)

    def cdf(self, x: Array) -> Any:
        return self.engine.cdf(x)

    def ppf(self, q: Array) -> Any:
        return self.engine.ppf(q)


class Image(Solver):
    """The law of a monotone function of the eigenvalues."""

    law: Solver

    def forward(self, x: Any, kind: Any) -> Any:
        raise NotImplementedError

    def backward(self, y: Array) -> tuple[Array, Any]:
        """The preimage, and the slope of the inverse map."""
        raise NotImplementedError

    @cached_property
    def support(self) -> Pairs:
        return sorted(tuple(sorted(self.forward(x, FLOATS) for x in pair)) for pair in self.law.support)

    @cached_property
    def atoms(self) -> Pairs:
        return sorted((self.forward(x, FLOATS), mass) for x, mass in self.law.atoms)

    def precise_edge(self, edge: float) -> Any:
        own = min(self.law.edges.tolist(), key=lambda x: abs(self.forward(x, FLOATS) - edge))
        return self.forward(self.law.precise_edge(own), PRECISE)

    def precise_atoms(self) -> Pairs:
        return sorted((self.forward(x, PRECISE), mass) for x, mass in self.law.precise_atoms())

    @property
    def breaks(self) -> list[float]:
        return sorted(self.forward(x, FLOATS) for x in self.law.breaks)

    def _within(self, y: Array) -> tuple[Array, Any]:
        """`backward`, with each edge taken to its own preimage whatever the rounding."""
        x, slope = self.backward(np.clip(y, self.ends[0], self.ends[-1]))
        for edge in self.law.edges:
            x[y == self.forward(edge, FLOATS)] = edge
        return x, slope

    def pdf(self, y: Array) -> Array:
        x, slope = self._within(y)
        return np.asarray(
            np.where((y < self.ends[0]) | (y > self.ends[-1]), 0, self.law.pdf(x) * np.abs(slope))
        )

    def _continuous(self, x: Array, slope: Any) -> Array:
        """The continuous mass below the image of x."""
        below = self.law.cdf(x) - self.law.atomic_mass(x)
        return np.asarray(np.where(slope > 0, below, 1 - self.masses.sum() - below))

    def cdf(self, y: Array) -> Array:
        mass = self._continuous(*self._within(y)) + self.atomic_mass(y)
        return np.asarray(np.select([y < self.ends[0], y >= self.ends[-1]], [0, 1], mass).clip(0, 1))


class Affine(Image):
    """scale * x + shift."""

    def __init__(self, law: Solver, scale: Number, shift: Number) -> None:
        self.law, self.scale, self.shift, self.width = law, scale, shift, law.width

    def forward(self, x: Any, kind: Any) -> Any:
        return self.scale(kind) * x + self.shift(kind)

    def backward(self, y: Array) -> tuple[Array, Any]:
        return (y - self.shift(y)) / self.scale(y), 1 / self.scale(y)

    def local(self, y: Sequence[Any]) -> Point:
        x, m, rest, constraints, alike, excess = self.law.local(y)
        m, shift = m / self.scale(x), self.shift(x)
        return Point(self.forward(x, x), m, rest + shift * m, constraints, alike, None if shift else excess)

    def coordinates(self, z: Any) -> Any:
        return self.law.coordinates(self.backward(z)[0])

    def stieltjes(self, z: Any) -> Any:
        self.refuse_atoms(z)
        m = self.law.stieltjes((z - self.shift(z)) / self.scale(z)) / self.scale(z)
        return np.where(z.imag == 0, m.real + 1j * np.abs(m.imag), m)

    def precise(self, z: Any) -> Any:
        m = self.law.precise((z - self.shift(PRECISE)) / self.scale(PRECISE)) / self.scale(PRECISE)
        return mp.conj(m) if not mp.im(z) and mp.im(m) < 0 else m


class Reciprocal(Image):
    """1/x, whose transform is -(1 + m(1/z)/z)/z."""

    def __init__(self, law: Solver) -> None:
        if 0 in law.places or any(lo <= 0 <= hi for lo, hi in law.support):
            raise RmtsymError(
                f"the spectrum, from {law.ends[0]:.6g} to {law.ends[-1]:.6g}, holds 0, so it has no bounded "
                "inverse; pass a larger shift"
            )
        self.law, self.width = law, law.width

    def forward(self, x: Any, kind: Any) -> Any:
        return 1 / x

    def backward(self, y: Array) -> tuple[Array, Any]:
        # Closer to 0 than the image of any eigenvalue, nothing changes.
        least = 0.5 / self.law.radius
        x = 1 / np.where(np.abs(y) < least, np.where(y < 0, -least, least), y)
        return x, -x * x

    @cached_property
    def _origin(self) -> float:
        """The first coordinate of 0 in the law's chart."""
        return float(self.law.coordinates(np.zeros(1, complex))[0, 0].real)

    def local(self, y: Sequence[Any]) -> Point:
        """The law's own chart, with the image of 0 sent to infinity."""
        x, m, rest, *conditions, _ = self.law.local([self._origin + 1 / y[0], *y[1:]])
        return Point(1 / x, -x * rest, -x * m, *conditions)

    def coordinates(self, z: Any) -> Any:
        y = self.law.coordinates(1 / z)
        return np.vstack([1 / (y[0] - self._origin), y[1:]])

    def _continuous(self, x: Array, slope: Any) -> Array:
        """1/x falls on each side of 0, and the negative eigenvalues come first."""
        below, negative = (self.law.cdf(y) - self.law.atomic_mass(y) for y in (x, np.zeros(1)))
        return np.asarray(negative - below + (x > 0) * (1 - self.masses.sum()))

    def stieltjes(self, z: Any) -> Any:
        self.refuse_atoms(z)
        small, radius = np.abs(z) * self.law.radius * FAR < 1, self.law.radius
        w = 1 / np.where(small, 1j, z)
        m = -w * (1 + w * self.law.stieltjes(w))
        if small.any():  # That formula cancels near 0, where m is the series of the moments of the law.
            m[small] = radius * np.polyval(self.law.scaled_moments[:0:-1], radius * z[small])
        return np.where(z.imag == 0, m.real + 1j * np.abs(m.imag), m)

    def precise(self, z: Any) -> Any:
        z = z or +mp.eps
        with mp.extraprec(max(-mp.mag(z), 0)):
            m = -(1 + self.law.precise(1 / z) / z) / z
        return mp.conj(m) if not mp.im(z) and mp.im(m) < 0 else m


class Companion(Solver):
    """X'X/n for XX'/n: the same non-zero eigenvalues, weighing c times as much."""

    def __init__(self, law: Solver, c: Number) -> None:
        self.law, self.c, self.width = law, c, law.width

    def local(self, y: Sequence[Any]) -> Point:
        own = self.law.local(y)
        c = self.c(own.z)
        excess = c * self.law.excess(own)
        return own._replace(m=(excess - self.null(own.z)) / own.z, rest=c * own.rest, excess=excess)

    def coordinates(self, z: Any) -> Any:
        return self.law.coordinates(z)

    @property
    def support(self) -> Pairs:
        return self.law.support

    def precise_edge(self, edge: float) -> Any:
        return self.law.precise_edge(edge)

    @cached_property
    def atoms(self) -> Pairs:
        with precision(30):
            return [(float(x), float(mass)) for x, mass in self.precise_atoms()]

    def precise_atoms(self) -> Pairs:
        c = self.c(PRECISE)
        others = [(x, c * mass) for x, mass in self.law.precise_atoms() if x]
        return merged([(0 * c, c * self.law.null(PRECISE) + 1 - c), *others])

    def stieltjes(self, z: Any) -> Any:
        self.refuse_atoms(z)
        gap = self.ends[0]
        m, small = np.empty(len(z), complex), np.abs(z) < gap / 4
        m[~small] = self.law.companion(z[~small], self.c(z))
        if small.any():  # Two poles at 0 cancel there, so m comes from Cauchy's formula on a circle.
            w = gap / 2 * np.exp(2j * np.pi * (np.arange(56) + 0.5) / 56)
            found = (self.law.companion(w, self.c(z)) * w / (w - z[small, None])).mean(axis=1)
            m[small] = np.where(z[small].imag == 0, found.real, found)
        return m

    def precise(self, z: Any) -> Any:
        if not z:
            self.stieltjes(np.zeros(1, complex))  # refuses an atom or a hard edge
            z = mp.eps * self.ends[0]
        with mp.extraprec(60 + max(-mp.mag(z / self.radius), 0)):
            return self.law.companion(np.array([z], dtype=object), self.c(PRECISE))[0]

    @property
    def breaks(self) -> list[float]:
        return self.law.breaks

    def pdf(self, x: Array) -> Array:
        return np.asarray(self.c(x) * self.law.pdf(x))

    def cdf(self, x: Array) -> Array:
        continuous = self.c(x) * (self.law.cdf(x) - self.law.atomic_mass(x))
        if self.c(x) > 1e5:  # The law's own CDF is nearly all atom, and has too few digits left for the rest.
            apart = np.abs(x[:, None] - self.edges).min(axis=1, initial=np.inf) > 1e-14 * np.abs(x)
            continuous[apart] = [float(mass_below(self, y, FLOAT_DIGITS).value) for y in x[apart]]
        return np.asarray(np.where(x >= self.ends[-1], 1, np.clip(continuous + self.atomic_mass(x), 0, 1)))
