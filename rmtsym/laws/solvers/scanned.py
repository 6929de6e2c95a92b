"""The support of a law whose equations are too large for a polynomial, from a scan of m on the real axis.

A gap or an interval that falls between two points still bends Re m at them, like a pole with its mass. So a
cell of the scan is split until m is smooth across it, and the CDF confirms that the gaps hold no mass.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.interpolate import Array
from rmtsym.laws.solvers.base import FLOATS, Pairs, Point
from rmtsym.laws.solvers.descent import System
from rmtsym.laws.solvers.jets import Jet, by_differences

_SMOOTH = 1e-3  # of Im m. It shows a gap that is about this share of a cell.
_ROUNDS = 60
MAX_POINTS = 400_000
_BESIDE_ATOM = np.array([1e-4, 1e-5, 1e-6, 1e-7])  # shares of the radius
_CLOSER = np.array([0.3, 0.1, 1e-2, 1e-3, 1e-4])


class Scanned(System):
    @property
    def least_share(self) -> float:
        """Of the radius: how close to 0 the scan begins. It goes closer where it finds an edge."""
        return 0

    @cached_property
    def atoms(self) -> Pairs:
        return [(float(x), float(mass)) for x, mass in self.precise_atoms()]

    @property
    def breaks(self) -> list[float]:
        return [x for x in sorted({0.0, *self.places.tolist()}) if self.inside(np.array([x]))[0]]

    @cached_property
    def width(self) -> int:  # type: ignore[override]
        return 1 + len(self.start(np.array([40j * self.radius])))

    def coordinates(self, z: Any) -> Any:
        y = self.unknowns(z.real + 1j * np.abs(z.imag))
        return np.vstack([z, np.where(z.imag < 0, y.conj(), y)])

    def local(self, y: Sequence[Any]) -> Point:
        """The coordinates are z and the unknowns, so a law that is built on this one solves both at once."""

        def both(x: Any) -> Any:
            return np.vstack([self.value(x[1:], x[0]), self.residual(x[1:], x[0])])

        m, *constraints = by_differences(both, y) if isinstance(y[0], Jet) else both(np.array(y))
        return Point(y[0], m, 1 + y[0] * m, constraints, [(y[0], m)])

    def _on_axis(self, x: Array, guess: Any = None) -> Any:
        """The unknowns, and below them m."""
        parts = np.array_split(np.arange(len(x)), len(x) // 8192 + 1)
        y = np.hstack([self._near_guess(x[k] + 0j, None if guess is None else guess[:, k]) for k in parts])
        return np.vstack([y, self._transform_from(y, x + 0j)])

    def _near_guess(self, z: Any, guess: Any) -> Any:
        """The unknowns. Only one solution lies in the same half-planes as a guess from the support."""
        if guess is None or not (is_found := guess[-1].imag > 0).any():
            return super().unknowns(z)
        y, guess, rows = np.empty((len(guess) - 1, len(z)), complex), guess[:, is_found], is_found.copy()
        with np.errstate(all="ignore"):
            y[:, rows], good, _ = self._newton(guess[:-1], z[rows], 8, 0.25, np.full(rows.sum(), 1e-8))
            miss = np.abs(np.vstack([y[:, rows], self.value(y[:, rows], z[rows])]) - guess)
        is_found[rows] = good & np.all(miss <= 0.4 * np.abs(guess.imag), axis=0)
        if not is_found.all():
            y[:, ~is_found] = super().unknowns(z[~is_found])
        return y

    def _density(self, x: Array) -> Array:
        return np.asarray(np.abs(self._on_axis(x)[-1].imag) / np.pi)

    def near(self, z: Any) -> Any:
        """Beside an atom at 0, its pole drowns the rest of m in rounding. That rest is then interpolated."""
        is_close = np.abs(z) < _BESIDE_ATOM[0] * self.radius
        if not (is_close.any() and self._round_zero and (is_close := np.abs(z) < self._round_zero[0]).any()):
            return super().near(z)
        m, upper = np.empty(len(z), complex), z.real[is_close] + 1j * np.abs(z.imag[is_close])
        found = np.polyval(self._round_zero[1], upper / self._round_zero[0])
        m[is_close] = np.where(z.imag[is_close] < 0, found.conj(), found) - self.null(z) / z[is_close]
        m[~is_close] = super().near(z[~is_close])
        return m

    @cached_property
    def _round_zero(self) -> tuple[float, Any] | None:
        """A reach, and within it m less its pole as a cubic, if 0 is an atom amid a smooth density."""
        if not self.null(FLOATS):
            return None
        u, reaches = np.array([-2, -1, 1, 2, 1.5]), self.radius * _BESIDE_ATOM
        x = np.outer(reaches, u)
        for reach, rest in zip(
            reaches, self._on_axis(x.ravel())[-1].reshape(x.shape) + self.null(x) / x, strict=True
        ):
            cubic = np.linalg.solve(np.vander(u[:4]), rest[:4])
            if abs(np.polyval(cubic, u[4]) - rest[4]) < 1e-9 * rest.imag.min():
                return reach, cubic
        return None

    def unknowns(self, z: Any) -> Any:
        """Inside a known support, the scan gives a start."""
        if "support" not in vars(self) or not (inside := (z.imag == 0) & self.inside(z.real)).any():
            return super().unknowns(z)
        angles, rows = self._guide
        guess = np.zeros((len(rows), len(z)), complex)
        guess[:, inside] = _interpolated(self._angle(z.real[inside]), angles, rows)
        return self._near_guess(z, guess)

    def _angle(self, x: Array) -> Array:
        """A rising coordinate on the support, in which m is smooth up to a soft edge."""
        k = self.edges.searchsorted(x, "right") - 1
        return np.asarray(k + np.arctan2(np.sqrt(x - self.edges[k]), np.sqrt(self.edges[k + 1] - x)))

    @cached_property
    def _guide(self) -> tuple[Array, Any]:
        """The scan inside the support, with real values at the edges."""
        x, rows = self._scan
        angles, rows = self._angle(x[self.inside(x)]), rows[:, self.inside(x)]
        ends = np.add.outer(np.arange(0, len(self.edges), 2), [0, np.pi / 2]).ravel()
        at = angles.searchsorted(ends)
        nearest = (at - np.arange(len(at)) % 2).clip(0, len(angles) - 1)
        return np.insert(angles, at, ends), np.insert(rows, at, rows[:, nearest].real, axis=1)

    def pdf(self, x: Array) -> Array:
        """Straight from the transform, so that a density does not pay for the search for edges."""
        if "support" in vars(self):
            return super().pdf(x)
        is_special = (x == 0) | np.any(np.abs(x[:, None] - self.places) < 1e-9 * self.radius, axis=1)
        density, rows = np.zeros(len(x)), (np.abs(x) <= self.radius) & ~is_special
        density[rows] = np.abs(self.on_near_points(x[rows] + 0j).imag) / np.pi
        is_special |= density * self.radius > 1e4  # It may be a point where the density has no bound.
        density[is_special] = super().pdf(x[is_special]) if is_special.any() else 0
        return density

    @cached_property
    def support(self) -> Pairs:
        x, rows = self._scan
        k = np.flatnonzero(np.diff(is_dense := rows[-1].imag > 0))
        edges = self._edges_in(x[k], x[k + 1], is_dense[k + 1])
        return [(float(a), float(b)) for a, b in edges.reshape(-1, 2)]

    @cached_property
    def _scan(self) -> tuple[Array, Any]:
        """Points and `_on_axis` at them, with a narrow cell round each edge."""
        steps = np.geomspace(1e-15, 0.02, 36)
        steps = steps[steps >= self.least_share]
        if self._round_zero or (self.is_additive and self.null(FLOATS)):
            steps = steps[steps > (self._round_zero[0] / self.radius if self._round_zero else 1e-12)]
        extra = self.radius * np.concatenate([np.linspace(-1.013, 1.012, 402), -steps, steps])
        x = np.setdiff1d(extra, self.places)
        rows = self._on_axis(x)
        for _ in range(_ROUNDS):
            m = rows[-1]
            with np.errstate(all="ignore"):
                extra = np.append(self._towards_edges(x, m.imag), _within(x, self._rough_cells(x, m), 4))
            if not len(extra):
                if not len(cells := self._cells_with_mass(x, m.imag > 0)):
                    return x, rows
                extra = _within(x, cells, 16)
                if np.any(np.diff(x)[cells] < 1e-9 * np.abs(x[cells])):
                    break
            if not 0 < len(new := np.setdiff1d(extra, [0, *self.places, *x])) < MAX_POINTS - len(x):
                break
            rows = np.hstack([rows, self._on_axis(new, _interpolated(new, x, rows))])
            x, order = np.unique(np.append(x, new), return_index=True)
            rows = rows[:, order]
        raise RmtsymError(
            f"the support has finer detail near {np.median(extra):.6g} than float64 and {MAX_POINTS:,} "
            "points resolve; bring the law's scales closer together, or use its density alone"
        )

    def _is_wide(self, x: Array, share: Any) -> Any:
        """For each cell, whether it is more than this share of its place. An edge may lie at 0 itself."""
        is_apart = np.diff(x) > share * np.abs(x[1:]) + 1e-24 * self.radius
        return is_apart & ~((x[:-1] < 0) & (x[1:] > 0) & (np.diff(x) < 3e-15 * self.radius))

    def _rough_cells(self, x: Array, m: Any) -> Any:
        """Where neither is m a parabola in x, nor x one in m, as it is at an edge."""
        poles = self.masses[:, None] / (self.places[:, None] - x)
        slope = (poles * poles / self.masses[:, None]).sum(axis=0)
        noise = 1e-11 * np.abs(m) + 1e-14 * (np.abs(x) + self.radius * self.is_additive) * slope
        m, is_dense = m - poles.sum(axis=0), m.imag > 0
        dx, dm = np.diff(x), np.abs(np.diff(m))
        direct, inverse = _cubic_term(x, m) * dx**3, _cubic_term(m, x) * dm**4 / dx
        # A cell in which m returns to where it was would pass as a parabola, but is flatter than both sides.
        chord = np.pad(dm / dx, 1)
        inverse[chord[1:-1] < 0.8 * np.minimum(chord[:-2], chord[2:])] = np.inf
        allowed = np.where(is_dense[1:], _SMOOTH * np.minimum(m.imag[1:], m.imag[:-1]), 0.1 * dm)
        is_rough = np.fmin(direct, inverse) > allowed + noise[1:] + noise[:-1]
        return np.flatnonzero(is_rough & ~np.diff(is_dense) & self._is_wide(x, 1e-9))

    def _towards_edges(self, x: Array, density: Array) -> Array:
        """Points in each wide cell that holds an edge, which crowd round an estimate of that edge."""
        k = np.flatnonzero(np.diff(density > 0))
        apart = np.diff(x[k], prepend=-np.inf, append=np.inf)
        shares = np.zeros(len(x) - 1)
        # The last estimate of an edge errs by the square of its cell, over the length of its interval or gap.
        shares[k] = 1e-8 * np.sqrt(np.minimum(apart[1:], apart[:-1]) / np.abs(x[k])).clip(1e-5, 1)
        k = k[self._is_wide(x, shares)[k]]
        rises = density[k + 1] > 0
        near, far = k + rises, k + np.where(rises, 2, -1)
        edge = _extrapolated(x[near], x[far], density[near], density[far])
        offsets = np.maximum(np.abs(edge - x[near]) * _CLOSER[:, None], shares[k] * np.abs(x[k]) / 3)
        points = edge + np.vstack([offsets, -offsets])
        return np.append(points[(x[k] < points) & (points < x[k + 1])], _within(x, k, 5))

    def _edges_in(self, lo: Array, hi: Array, rises: Any) -> Array:
        """From narrow cells."""
        edges, k = np.zeros(len(lo)), np.flatnonzero(~((lo < 0) & (hi > 0)))
        near, far = np.where(rises, hi, lo)[k] + np.where(rises, hi - lo, lo - hi)[k] * [[1], [2]]
        with np.errstate(all="ignore"):
            found = _extrapolated(near, far, *self._density(np.append(near, far)).reshape(2, -1))
        edges[k] = np.where(np.isnan(found), lo[k], found).clip(lo[k], hi[k])
        return edges

    def _cells_with_mass(self, x: Array, is_dense: Any) -> Any:
        """Those in the gaps across which the CDF rises."""
        empty = np.flatnonzero(~is_dense)
        gaps = [run for run in np.split(empty, 1 + np.flatnonzero(np.diff(empty) > 1)) if len(run) > 1]
        mass = self.continuous_mass(x[[run[k] for run in gaps for k in (0, -1)]])
        if not (gaps := [run for run, gain in zip(gaps, mass[1::2] - mass[::2], strict=True) if gain > 1e-9]):
            return np.arange(0)
        k = np.concatenate(gaps)
        return k[:-1][(np.diff(self.continuous_mass(x[k])) > 1e-10) & (np.diff(k) == 1)]


def _interpolated(new: Array, x: Array, rows: Any) -> Any:
    return np.array([np.interp(new, x, row) for row in rows])


def _within(x: Array, cells: Any, parts: int) -> Array:
    return np.asarray(np.linspace(x[cells], x[cells + 1], parts + 1)[1:-1].ravel())


def _cubic_term(x: Any, y: Any) -> Array:
    """For each cell, the size of the third divided difference over it and its two neighbours."""
    for order in (1, 2, 3):
        y = np.diff(y) / (x[order:] - x[:-order])
    return np.pad(np.abs(y), 1)


def _extrapolated(near: Array, far: Array, density_near: Array, density_far: Array) -> Array:
    """The edge, from two points close to it, where the squared density or its inverse is a line."""
    ratio = (np.minimum(density_near, density_far) / np.maximum(density_near, density_far)) ** 2
    return np.asarray(near - (far - near) * ratio / (1 - ratio))
