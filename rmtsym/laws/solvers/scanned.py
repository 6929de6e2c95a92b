"""Laws given by fixed-point equations too large for a polynomial. Their edges are found on the real axis."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from mpmath import mp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.interpolate import Array
from rmtsym.laws.solvers.base import Pairs, Solver, merged
from rmtsym.laws.solvers.descent import System

Number = Callable[[Any], Any]  # a parameter, as a float or in mpmath to suit the array that is passed


class Scanned(System):
    @cached_property
    def atoms(self) -> Pairs:
        return [(float(x), float(mass)) for x, mass in self.precise_atoms()]

    @property
    def breaks(self) -> list[float]:
        return [x for x in sorted({0.0, *self.places.tolist()}) if self.inside(np.array([x]))[0]]

    def _density(self, x: Array) -> Array:
        return np.asarray(np.abs(self.near(x.astype(complex)).imag) / np.pi)

    def pdf(self, x: Array) -> Array:
        """Straight from the transform, so that a density does not pay for the search for edges."""
        if "support" in vars(self):
            return super().pdf(x)
        density, rows = np.zeros(len(x)), (np.abs(x) <= self.radius) & ~np.isin(x, [0, *self.places])
        density[rows] = np.abs(self.stieltjes(x[rows].astype(complex)).imag) / np.pi
        density[x == 0] = super().pdf(x[x == 0]) if (x == 0).any() else 0
        return density

    @cached_property
    def support(self) -> Pairs:
        """Scan, follow each dip in case it is a gap, and look again wherever mass is unaccounted for."""
        steps = np.geomspace(1e-15, 0.02, 36)
        x = self.radius * np.concatenate([np.linspace(-1.003, 1.002, 402), -steps, steps])
        x = np.unique(x)
        density = self._density(x)
        for _ in range(14):
            if not len(extra := self._suspects(x, density)):
                break
            x, order = np.unique(np.append(x, extra), return_index=True)
            density = np.append(density, self._density(extra))[order]
        k = np.flatnonzero(np.diff(density > 0))
        edges = self._narrowed(x[k], x[k + 1], density[k + 1] > 0)
        return [(float(a), float(b)) for a, b in self._without_false(edges).reshape(-1, 2)]

    def _without_false(self, edges: Array) -> Array:
        """Beside an atom, its pole hides the density. At a true edge that falls to 0 or has no bound."""
        for at in self.places:
            for k in np.flatnonzero((edges != at) & (np.abs(edges - at) < 1e-9 * self.radius)):
                near, far = self._density(edges[k] + (edges[k] - at) * np.array([0.01, 0.5]))
                edges[k] = at if 0.5 * far < near < 2 * far else edges[k]
        points, counts = np.unique(edges, return_counts=True)
        return np.asarray(points[counts % 2 == 1])

    def _narrowed(self, lo: Array, hi: Array, rises: Any) -> Array:
        """The edges in these brackets. Close to one, the squared density or its inverse is a line."""
        hard = (lo < 0) & (hi > 0) & (hi - lo < 3e-15 * self.radius)
        lo[hard] = hi[hard] = 0
        while len(
            rows := np.flatnonzero(hi - lo > 1e-8 * np.maximum(np.abs(lo), np.abs(hi)) + 1e-24 * self.radius)
        ):
            parts = min(max(400 // len(rows), 5), 41)  # A round costs about as much as 400 more points.
            grid = lo[rows, None] + (hi - lo)[rows, None] * np.linspace(0, 1, parts + 1)
            inside = self._density(grid[:, 1:-1].ravel()).reshape(len(rows), -1) > 0
            at = np.cumprod(inside != rises[rows, None], axis=1).sum(axis=1)
            lo[rows], hi[rows] = grid[range(len(rows)), at], grid[range(len(rows)), at + 1]
        inner, step = np.where(rises, hi, lo)[~hard], np.where(rises, hi - lo, lo - hi)[~hard]
        near, far = (self._density(inner + k * step) ** 2 for k in (1, 2))
        with np.errstate(all="ignore"):
            near, far = np.where(near > far, [1 / near, 1 / far], [near, far])
            steps = np.nan_to_num(1 - near / (far - near), posinf=0, neginf=0)  # A false edge has no slope.
        lo[~hard] = np.clip(inner + step * steps, lo[~hard], hi[~hard])
        return lo

    def _suspects(self, x: Array, density: Array) -> Array:
        left, middle, right = density[:-2], density[1:-1], density[2:]
        dips = 1 + np.flatnonzero(
            (middle > 0) & (middle < left) & (middle <= right) & (middle < 0.93 * np.maximum(left, right))
        )
        spans = [(x[k - 1], x[k + 1]) for k in dips if x[k + 1] - x[k - 1] > 1e-11 * abs(x[k])]
        empty = np.flatnonzero((density[:-1] == 0) & (density[1:] == 0))
        runs = [
            (run[0], run[-1] + 1)
            for run in np.split(empty, np.flatnonzero(np.diff(empty) > 1) + 1)
            if len(run)
        ]
        mass = self.continuous_mass(x[np.ravel(runs).astype(int)]).reshape(-1, 2)
        for (a, b), missing in zip(runs, mass[:, 1] - mass[:, 0], strict=True):
            if missing > 1e-9:
                gains = np.diff(self.continuous_mass(x[a : b + 1]))
                spans += [(x[a + k], x[a + k + 1]) for k in np.flatnonzero(gains > 1e-10)]
        return np.array([np.linspace(a, b, 16)[1:-1] for a, b in spans]).ravel()


class Subordinated(Scanned):
    """Two unknowns, each a point in the chart of one law. `equations` takes (z, m, 1 + z m) of both."""

    def __init__(self, a: Solver, b: Solver) -> None:
        self.a, self.b = a, b

    def equations(self, a: Any, b: Any, z: Any) -> Any:
        raise NotImplementedError

    def residual(self, y: Any, z: Any) -> Any:
        return self.equations(self.a.local(y[0]), self.b.local(y[1]), z)

    def linearised(self, y: Any, z: Any) -> tuple[Any, Any]:
        """Each law is evaluated only where its own unknown moves."""
        steps = 1e-6 * y + 1e-200
        a, b = (
            np.reshape(law.local(np.concatenate([x, x + dx, x - dx])), (3, 3, -1))
            for law, x, dx in zip((self.a, self.b), y, steps, strict=True)
        )
        F = self.equations(a[:, [0, 1, 0, 2, 0]], b[:, [0, 0, 1, 0, 2]], z)
        return F[:, 0], (F[:, 1:3] - F[:, 3:]) / (2 * steps)


class FreeSum(Subordinated):
    """m(z) = m_a(v) = m_b(w) with v + w = z - 1/m (Belinschi and Bercovici 2007)."""

    @cached_property
    def radius(self) -> float:
        return self.a.radius + self.b.radius

    def start(self, z: Any) -> Any:
        return np.stack([z, z])

    def equations(self, a: Any, b: Any, z: Any) -> Any:
        """v + 1/m_a(v) is taken as one term, since it stays bounded where v has a pole."""
        return np.stack([b[0] + a[2] / a[1] - z, a[0] + b[2] / b[1] - z])

    def value(self, y: Any, z: Any) -> Any:
        return self.a.chart(y[0])[1]

    def precise_atoms(self) -> Pairs:
        """Bercovici and Voiculescu 1998."""
        a, b = _heavy(self.a), _heavy(self.b)
        return merged([(s + t, v + w - 1) for s, v in a(self.b) for t, w in b(self.a)])


def _heavy(law: Solver) -> Callable[[Solver], Pairs]:
    """The atoms that, with the other law's largest, weigh over 1."""
    return lambda other: [
        (x, w) for x, w in law.precise_atoms() if w + max((v for _, v in other.atoms), default=0) > 1
    ]


def _psi(law: Solver, z: Any) -> Any:
    return -1 - z * law.transform(z)


class FreeProduct(Subordinated):
    """psi(z) = psi_a(v) = psi_b(w) with v w = z (1 + psi)/psi and psi = -1 - z m, for b on [0, inf)."""

    @cached_property
    def radius(self) -> float:
        return self.a.radius * self.b.radius

    def start(self, z: Any) -> Any:
        mean = self.b.scaled_moments[1] * self.b.radius
        v, m = self.a.chart(z / mean)
        return np.stack([z / mean, -mean / (1 + v * m)])

    def equations(self, a: Any, b: Any, z: Any) -> Any:
        return np.stack([b[0] * a[2] / a[1] - z, a[0] * b[2] / b[1] - z])

    def value(self, y: Any, z: Any) -> Any:
        v, m = self.a.chart(y[0])
        return v * m / z

    def precise_atoms(self) -> Pairs:
        """Belinschi 2003."""
        at_zero = max(sum(w for x, w in law.precise_atoms() if x == 0) for law in (self.a, self.b))
        a, b = _heavy(self.a), _heavy(self.b)
        return merged(
            [(mp.zero, at_zero), *((s * t, v + w - 1) for s, v in a(self.b) for t, w in b(self.a) if s * t)]
        )


class Covariance(Scanned):
    """z = u (1 - c - c u m_C(u)) and m = u m_C(u)/z, where u = -1/m~ (Silverstein and Bai 1995)."""

    def __init__(self, population: Solver, c: Number) -> None:
        self.population, self.c = population, c

    @cached_property
    def radius(self) -> float:
        return float(self.population.radius * (1 + self.c(np.empty(0)) ** 0.5) ** 2)

    def start(self, z: Any) -> Any:
        return z[None]

    def residual(self, y: Any, z: Any) -> Any:
        return (y[0] * (1 + self.c(z) * _psi(self.population, y[0])) - z)[None]

    def value(self, y: Any, z: Any) -> Any:
        return y[0] * self.population.transform(y[0]) / z

    def precise_atoms(self) -> Pairs:
        null = sum(w for x, w in self.population.precise_atoms() if x == 0)
        return merged([(mp.zero, max(null, 1 - 1 / self.c(np.empty(0, dtype=object))))])


def _require_floats(kind: Any) -> None:
    if kind.dtype == object:
        raise RmtsymError("for covariances that do not commute, only float64 is offered; call the formula")


def _times(real: Array, other: Any) -> Any:
    """The matrix product, with half the arithmetic if the second is complex."""
    if other.dtype != complex:
        return real @ other
    return (real @ np.ascontiguousarray(other).view(float)).view(complex)


class Mixture(Scanned):
    """Q = (sum_a share_a y_a C_a - z)^-1 with 1/y_a = 1 + c tr(C_a Q)/p (Benaych-Georges and Couillet 2016).

    `covariances` has a row of eigenvalues for each class if they commute, and a matrix if not.
    """

    def __init__(self, covariances: Array, shares: list[Number], c: Number) -> None:
        self.covariances, self.shares, self.c = covariances, shares, c

    @cached_property
    def radius(self) -> float:
        sizes = self.covariances if self.covariances.ndim == 2 else np.linalg.eigvalsh(self.covariances)
        return float(sizes.max() * (1 + self.c(np.empty(0)) ** 0.5) ** 2) or 1.0

    def start(self, z: Any) -> Any:
        return np.ones((len(self.shares), len(z)), complex)

    def _traces(self, y: Any, z: Any) -> Any:
        """tr(C_a Q)/p for each class, and then tr(Q)/p."""
        C, weights = self.covariances, np.array([share(z) for share in self.shares])[:, None] * y
        if C.ndim == 2:
            Q = 1 / (_times(C.T, weights) - z)
            return np.vstack([_times(C, Q), Q.sum(axis=0)]) / C.shape[1]
        _require_floats(z)
        traces = [
            np.vstack([C.reshape(len(C), -1) @ Q.reshape(-1, C[0].size).T, np.einsum("kii->k", Q)])
            for Q in self._resolvents(weights, z)
        ]
        return np.hstack(traces) / C.shape[1]

    def moment(self, order: int, kind: Any) -> Any:
        """R = -z Q is 1 + S R/z for S = sum share_a y_a C_a, and y_a is 1 + c y_a tr(C_a R)/(p z)."""
        C, c, shares = self.covariances, self.c(kind), np.array([share(kind) for share in self.shares])
        p, times, one = C.shape[1], np.multiply, np.ones(C.shape[1])
        if C.ndim == 3:
            _require_floats(kind)
            times, one = np.matmul, np.eye(p)  # type: ignore[assignment]
        C = np.frompyfunc(mp.mpf, 1, 1)(C) if kind.dtype == object else C
        y, R, S, traces = [np.ones(len(C))], [one], [], []
        for _ in range(order):
            S.append(np.tensordot(shares * y[-1], C, 1))
            traces.append((C * R[-1]).reshape(len(C), -1).sum(axis=1) / p)
            y.append(np.sum(np.multiply(y, traces[::-1]), axis=0) * c)
            R.append(np.sum(list(map(times, S, R[::-1])), axis=0))
        return (R[-1] * one).sum() / p

    def _resolvents(self, weights: Any, z: Any) -> Iterator[Any]:
        """Q at each point, in batches of bounded size."""
        C = self.covariances
        for k in np.array_split(np.arange(len(z)), max(min(len(z) * C.size // 2**16, len(z)), 1)):
            mixed = np.tensordot(np.nan_to_num(weights[:, k].T), C, 1)
            yield np.linalg.inv(mixed - z[k, None, None] * np.eye(C.shape[1]))

    def linearised(self, y: Any, z: Any) -> tuple[Any, Any]:
        """From dQ = -Q dC Q, so that one inverse serves the whole Jacobian."""
        C, c, shares = self.covariances, self.c(z), np.array([share(z) for share in self.shares])[:, None]
        if C.ndim == 2:
            return self._linearised_commuting(y, z, c, shares)
        products = (C[:, None] @ Q for Q in self._resolvents(shares * y, z))
        traces = [(np.einsum("akii->ak", P), np.einsum("akij,bkji->abk", P, P)) for P in products]
        first, second = (c * np.concatenate(x, axis=-1) / C.shape[1] for x in zip(*traces, strict=True))
        return y * (1 + first) - 1, np.eye(len(C))[..., None] * (1 + first) - y[:, None] * shares * second

    def _linearised_commuting(self, y: Any, z: Any, c: Any, shares: Any) -> tuple[Any, Any]:
        C = self.covariances
        rows = np.vstack([C, np.ones(C.shape[1])]) / C.shape[1]
        Q = 1 / (_times(C.T, shares * y) - z)
        traces = _times(rows, Q)
        second = _times((rows[:, None] * C).reshape(-1, C.shape[1]), Q * Q).reshape(len(rows), *y.shape)
        jacobian = np.eye(len(C))[..., None] * (1 + c * traces[:-1]) - c * y[:, None] * shares * second[:-1]
        jacobian[-1] = shares * (1 - c * z * second[-1])
        return self._equations(y, z, traces), jacobian

    def residual(self, y: Any, z: Any) -> Any:
        return self._equations(y, z, self._traces(y, z))

    def _equations(self, y: Any, z: Any, traces: Any) -> Any:
        """The last is the mean of all the equations, in a form that does not cancel at a hard edge."""
        c = self.c(z)
        each = y * (1 + c * traces[:-1]) - 1
        if self.covariances.ndim == 2:
            mean = sum(share(z) * x for share, x in zip(self.shares, y, strict=True))
            each[-1] = mean + (c - 1) + c * z * traces[-1]
        return each

    def value(self, y: Any, z: Any) -> Any:
        return self._traces(y, z)[-1]

    def precise_atoms(self) -> Pairs:
        """The rank of X is the least, over sets of classes, of their joint rank plus the others' samples."""
        C, exact = self.covariances, np.empty(0, dtype=object)
        ranks = []
        for chosen in map(np.array, np.ndindex(*(2,) * len(C))):
            total = np.tensordot(chosen, C, 1)
            rank = np.count_nonzero(total) if C.ndim == 2 else np.linalg.matrix_rank(total, hermitian=True)
            others = sum(share(exact) for share, taken in zip(self.shares, chosen, strict=True) if not taken)
            ranks.append(mp.mpf(int(rank)) / C.shape[1] + others / self.c(exact))
        return merged([(mp.zero, 1 - min(ranks))])
