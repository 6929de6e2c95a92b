"""The density, CDF, quantiles and Stieltjes transform of a sample covariance law, read off u = -1/m~."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rmtsym.core.errors import RmtsymError
from rmtsym.laws.population.bracket import increasing_root
from rmtsym.laws.population.branch import Branch
from rmtsym.laws.population.inverse import InverseMap
from rmtsym.laws.population.spectrum import EPS, Array, spectrum

# Points are taken this many at a time, to stay in the cache.
_BLOCK = 15_000
# Beyond this, u = z and m = -1/z to machine precision.
_FAR = 1e40
# Closer than this to a hard edge, (Im u)^2 would underflow.
_NEAR = 1e-270


class SampleCovariance:
    """The limiting spectrum of XX'/n, where X = C^(1/2) Z is p by n and p/n -> c (Silverstein and Bai 1995).

    `values` are the eigenvalues of C, and `weights` their shares (divided by their sum; None for equal).
    With W the share of non-zero eigenvalues, the lower edge is 0 when cW = 1. Fractions settle that exactly;
    with floats, cW counts as 1 if it is within rounding of 1. Methods take arrays, and NaN gives NaN.

    >>> law = SampleCovariance([1.0], None, 4)
    >>> law.support(), law.atoms()
    ([(1.0, 9.0)], [(0.0, 0.75)])
    >>> print(f"{law.cdf(5):.12f}")
    0.923467229854
    """

    def __init__(self, values: ArrayLike, weights: Any, c: Any) -> None:
        self._population = population = spectrum(values, weights, c)
        self._atom = population.null + max(-population.slack, 0) / population.c
        self._edges = self._preimages = np.empty(0)
        if population.t.size:
            with np.errstate(all="ignore"):
                self._branch = Branch(InverseMap(population))
            self._edges, self._preimages = self._branch.edges, self._branch.preimages

    def support(self) -> list[tuple[float, float]]:
        """The intervals of the continuous part, ascending."""
        return _pairs(self._edges * self._population.unit)

    def edge_preimages(self) -> list[tuple[float, float]]:
        """The real u at each edge, laid out like `support`."""
        return _pairs(self._preimages * self._population.unit)

    def atoms(self) -> list[tuple[float, float]]:
        """(0, mass) with mass max(1 - W, 1 - 1/c), if that is positive."""
        return [(0.0, self._atom)] if self._atom else []

    def pdf(self, x: ArrayLike) -> Any:
        """The density of the continuous part, Im u/(pi c |u|^2). It is inf at a hard edge."""
        return _in_blocks(self._pdf, x, float)

    def cdf(self, x: ArrayLike) -> Any:
        """The mass of (-inf, x], atom included."""
        return _in_blocks(self._cdf, x, float)

    def ppf(self, q: ArrayLike) -> Any:
        """The least x with cdf(x) >= q; for q = 0, the least point of the law."""
        return _in_blocks(self._ppf, q, float)

    def stieltjes(self, z: ArrayLike) -> Any:
        """m(z) = -sum w u/(z (u - t)), zero eigenvalues included. On the support, the limit from above."""
        return _in_blocks(self._stieltjes, z, complex)

    def u(self, z: ArrayLike) -> Any:
        """-1/m~(z): the solution of z = u (1 + c sum w t/(u - t)) on the physical branch."""
        return _in_blocks(self._u, z, complex)

    def _pdf(self, x: Array) -> Array:
        x = x * (1 / self._population.unit)
        within = self._within(x)
        if isinstance(within, slice):
            return self._density(*self._branch.inside(x), self._population.unit)
        density = np.zeros(x.size)
        if within.any():
            density[within] = self._density(*self._branch.inside(x[within]), self._population.unit)
        if not self._population.slack:
            density[x == 0] = np.inf
        return density

    def _cdf(self, x: Array) -> Array:
        x = x * (1 / self._population.unit)
        within = self._within(x)
        if self._edges.size == 2 and isinstance(within, slice):
            return self._mass(x, *self._branch.inside(x)).clip(self._atom, 1)
        passed = self._edges.searchsorted(x, "right") // 2
        mass = self._levels[passed] * (x >= 0)
        if (x := x[within]).size:
            ceiling = self._levels[passed[within] + 1]
            mass[within] = self._mass(x, *self._branch.inside(x)).clip(mass[within], ceiling)
        return mass

    def _ppf(self, q: Array) -> Array:
        if (bad := (q < 0) | (q > 1)).any():
            raise RmtsymError(f"q = {q[bad][0]} is not in [0, 1]. Give a probability, not a percentage.")
        if not self._edges.size:
            return np.zeros(q.size)
        # The quantile jumps at a level, so a q within rounding of one is taken to mean it.
        reached = (self._levels * (1 + 4 * EPS)).searchsorted(q)
        x = np.append(0.0 if self._atom else self._edges[0], self._edges[1::2])[reached]
        within = (reached > 0) & (q < self._levels[reached] * (1 - 4 * EPS * (q < 1)))
        q, lo, hi = q[within], self._edges[2 * reached[within] - 2], x[within]

        def excess_and_density(x: Array, index: Any) -> tuple[Array, Array]:
            a, s = self._branch.inside(x)
            return self._mass(x, a, s) - q[index], self._density(a, s, 1.0)

        nodes, a, s = self._branch.table
        start = np.interp(q, np.fmax.accumulate(np.nan_to_num(self._mass(nodes, a, s))), nodes)
        # The CDF has an absolute error, but a relative one next to a hard edge.
        noise = 2 * EPS * (np.ones(q.size) if self._population.slack else q)
        lo = np.maximum(lo, _NEAR)
        x[within] = increasing_root(excess_and_density, start.clip(lo, hi), lo, hi, noise)
        self._resolve(x / 2)
        quantiles: Array = x * self._population.unit
        return quantiles

    def _u(self, z: Any) -> Any:
        u, unit = z.copy(), self._population.unit
        near = abs(z) < _FAR * unit
        if self._edges.size:
            x, y = z.real[near] / unit, abs(z.imag[near]) / unit
            self._resolve(np.hypot(x, y))
            a, b = self._branch.anywhere(x, y)
            u[near] = (a + 1j * np.where(z.imag[near] < 0, -b, b)) * unit
        if self._population.slack > 0:
            u[z == 0] = 0
        return u

    def _stieltjes(self, z: Any) -> Any:
        population = self._population
        if (self._atom or not population.slack) and (z == 0).any():
            cause = "an atom" if self._atom else "a hard edge"
            raise RmtsymError(f"m(z) is infinite at z = 0, where this law has {cause}. Use a z other than 0.")
        m = np.where(np.isinf(z), 0, -1 / z)
        near = abs(z) < _FAR * population.unit
        if self._edges.size:
            z = z[near]
            u = self._u(z) / population.unit
            total = self._branch.x_of.cauchy(u.real, u.imag)
            # Next to 0, u/z tends to 1/(1 - cW), and the quotient would underflow.
            small = (abs(u) < 1e-200) & (population.slack > 0)
            ratio = np.where(small, 1 / ((population.slack or 1) * population.unit), u / z)
            m[near] = -ratio * total - (population.null / z if population.null else 0)
        return m

    def _within(self, x: Array) -> Any:
        """A mask of the points strictly inside the support, or a full slice if they all are."""
        edges = self._edges
        if not self._population.slack:
            self._resolve(x)
        if edges.size == 2:
            within = (edges[0] < x) & (x < edges[1])
        else:
            within = (edges.searchsorted(x) & edges.searchsorted(x, "right") & 1).astype(bool)
        return slice(None) if x.size and within.all() else within

    def _resolve(self, size: Array) -> None:
        if not self._population.slack and (close := (size > 0) & (size < _NEAR)).any():
            raise RmtsymError(
                f"A point at {size[close][0] * self._population.unit} from the hard edge is too close for "
                f"float64. Use 0, or at least {_NEAR} times the largest eigenvalue."
            )

    def _density(self, a: Array, s: Array, unit: float) -> Array:
        return np.sqrt(s) / (a * a + s) * (1 / (np.pi * self._population.c * unit))

    def _mass(self, x: Array, a: Array, s: Array) -> Array:
        """The CDF in the support, from integrating m dx by parts along u:

            F = 1 - W + [(x Im u/|u|^2 - (1 - cW) arg u)/c + sum w (pi - arg(u - t))]/pi.

        In this form it is stationary in u, so the rounding of u does not matter.
        """
        population, b = self._population, np.sqrt(s)
        own = (x / (a * a + s) * b - population.slack * np.arctan2(b, a)) / population.c
        return population.null + (own + self._branch.x_of.angle(a, s)) / np.pi

    @cached_property
    def _levels(self) -> Array:
        """The CDF just before each interval, and 1. A gap has the mass of the population below its u."""
        population = self._population
        if not self._edges.size:
            return np.ones(1)
        starts = population.t.searchsorted(self._preimages[::2])
        masses = population.null + np.add.reduceat(population.w, starts).cumsum(dtype=np.longdouble)
        return np.concatenate([[self._atom], masses[:-1], [1.0]]).astype(float)


def _pairs(edges: Array) -> list[tuple[float, float]]:
    return list(zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True))


def _in_blocks(function: Callable[[Any], Any], points: ArrayLike, kind: type) -> Any:
    """Apply a function of flat arrays without NaN to an array of any shape."""
    if kind is float and np.iscomplexobj(points):
        raise RmtsymError(f"{points!r:.80} is complex, and must be real. For complex points use stieltjes.")
    array: Any = np.asarray(points, dtype=kind)
    flat, values = array.ravel(), np.empty(array.size, dtype=kind)
    with np.errstate(all="ignore"):
        for i in range(0, flat.size, _BLOCK):
            block, out = flat[i : i + _BLOCK], values[i : i + _BLOCK]
            missing = np.isnan(block)
            if missing.any():
                out[missing] = np.nan
                out[~missing] = function(block[~missing])
            else:
                out[:] = function(block)
    return values.reshape(array.shape)[()]
