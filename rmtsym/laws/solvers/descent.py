"""A law given by equations F(y, z) = 0, whose branch is followed down from large Im z.

No imaginary offset is left: the last step lands on the real axis. The same descent gives the CDF, since
F(x) = 1/2 - (1/pi) int_0^inf Re m(x + ih) dh wherever x is not an atom.
"""

from functools import cached_property
from typing import Any

import numpy as np
from mpmath import mp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.interpolate import Array
from rmtsym.laws.solvers import polish
from rmtsym.laws.solvers.base import FAR, Solver
from rmtsym.laws.solvers.jets import differences

_STEP = 0.28  # in log h. The trapezoid rule errs by exp(-pi^2/step).
_SHORT = 0.3  # the share of its height that a point keeps in one step
_SETTLED = 0.1  # A smaller relative change of m allows a longer step.
_REAL = 1e-12  # A smaller share of imaginary part is rounding.


class System(Solver):
    """Unknowns y have shape (k, points). `residual` and `value` must also take mpmath numbers."""

    is_additive = False  # Then x is a sum, and rounds like its terms even where it is near 0.

    def start(self, z: Any) -> Any:
        """The unknowns, roughly, at a large z."""
        raise NotImplementedError

    def residual(self, y: Any, z: Any) -> Any:
        raise NotImplementedError

    def value(self, y: Any, z: Any) -> Any:
        """m, given the unknowns."""
        raise NotImplementedError

    def linearised(self, y: Any, z: Any) -> tuple[Any, Any]:
        """The residual and its Jacobian."""
        return differences(lambda x: self.residual(x, np.tile(z, 2 * len(y) + 1)), y)

    def _newton(self, y: Any, z: Any, rounds: int, contraction: float, noise: Array) -> tuple[Any, Any, Any]:
        """The solutions, where they converged steadily, and the Jacobians. Steps may stall below `noise`."""
        y, good, last = y.copy(), np.zeros(len(z), bool), np.full(len(z), np.inf)
        jacobian, active = np.zeros((len(y), *y.shape), complex), np.arange(len(z))
        for _ in range(rounds):
            residual, slope = self.linearised(y[:, active], z[active])
            step, jacobian[..., active] = _solve(slope, residual), slope
            y[:, active] -= step
            size = np.abs(step / (np.abs(y[:, active]) + 1e-200)).max(axis=0)
            steady = size <= contraction * last[active]
            settled = (size < 1e-14) | ((size * size < 1e-17 * last[active]) & (last[active] < 1))
            good[active] = settled | ((size < noise[active]) & (size > last[active] / 4))
            last[active] = size
            if not len(active := active[steady & ~good[active]]):
                break
        return y, good, jacobian

    def _advance(self, y: Any, jacobian: Any, x: Array, h: Array, target: Array) -> None:
        """Lower each height h to its target, in place, in steps that Newton's method takes with ease."""
        ratio, m = np.full(len(x), 0.2), self.value(y, x + 1j * h).copy()
        while len(k := np.flatnonzero(h > target)):
            z, old, reach = x[k] + 1j * h[k], y[:, k], np.abs(x[k])
            rate = self._rate(old, jacobian[..., k], z)
            # m varies on the scale of h, so a long step could land on another branch, unless y has settled.
            is_last = h[k] < 1e-15 * reach + 1e-200
            is_settled = np.all(np.abs(rate) * h[k] < _SETTLED / 2 * np.abs(old), axis=0) | is_last
            share = np.where(is_settled, ratio[k] * (ratio[k] >= 2e-3), np.maximum(ratio[k], _SHORT))
            trial = np.maximum(h[k] * share, target[k])
            new, good, slope = self._step(old, rate, z, x[k] + 1j * trial)
            if len(y) == 1:
                good &= self._keeps_branch(old, rate, new, slope, z, trial) | is_last
            now = self.value(new, x[k] + 1j * trial)
            good &= now.imag >= -1e-7 * np.abs(now)
            good &= (trial >= 0.99 * _SHORT * h[k]) | (np.abs(now - m[k]) < _SETTLED * np.abs(now)) | is_last
            y[:, k[good]], jacobian[..., k[good]], m[k[good]] = new[:, good], slope[..., good], now[good]
            ratio[k] = np.where(good, ratio[k] ** 2, np.sqrt(np.maximum(trial / h[k], 2.5e-3)))
            h[k[good]] = trial[good]
            # At an edge itself the root is double, and float64 can come no closer.
            close = 1e-11 * reach + np.minimum(1e-15 * self.radius, 1e-8 * reach)
            close += self.radius * (1e-14 if self.is_additive else 1e-30 * (reach == 0))
            spent = ~good & (is_last | (ratio[k] > np.where(h[k] > close, 0.997, 0.98)))
            if np.any(lost := spent & (h[k] > close)):
                raise _diverged(z[lost][0])
            h[k[spent]] = target[k[spent]]

    def _keeps_branch(self, old: Any, rate: Any, new: Any, jacobian: Any, z: Any, height: Array) -> Any:
        """Another root of a polynomial may lie where the prediction points, but it has another slope.

        For a pole or a line the squared chord is the product of the slopes at its ends. At an edge, nearly.
        """
        end = z.real + 1j * height
        chord = (new - old) / (end - z)
        agrees = np.abs(chord**2 - rate * self._rate(new, jacobian, end)) < 0.25 * np.abs(chord) ** 2
        return (agrees | (np.abs(new - old) < 1e-5 * np.abs(new)))[0] | (height > 0.73 * z.imag)

    def dependence(self, y: Any, z: Any) -> Any:
        """dF/dz."""
        nudge = 1e-6j * np.abs(z)
        both = self.residual(np.tile(y, 2), np.append(z + nudge, z - nudge))
        return (both[:, : len(z)] - both[:, len(z) :]) / (2 * nudge)

    def _rate(self, y: Any, jacobian: Any, z: Any) -> Any:
        """dy/dz."""
        return -_solve(jacobian, self.dependence(y, z))

    def _step(self, old: Any, rate: Any, start: Any, z: Any) -> tuple[Any, Any, Any]:
        """`_newton` at z from a prediction, which must prove to have been a good one."""
        drift, fall = rate * (z - start), 1 - z.imag / start.imag
        # Rounding z moves an unknown too, and much so where that is close to 0 or to a pole.
        noise = 1e-8 + np.minimum(4e-15 * np.abs(z * rate / old).max(axis=0), 1e-3)
        # An unknown that grows is taken for a pole, and one that shrinks for a straight line.
        guess = np.where((drift / old).real > 0, old / (1 - drift / old), old + drift)
        guess = np.where(np.isfinite(guess), guess, old)
        new, good, slope = self._newton(guess, z, 8, 0.25, noise)
        # Each unknown is measured by its own size. The second term admits curvature where one is stationary.
        size = np.maximum(np.abs(new), np.abs(old)) + 1e-300
        room = 0.3 * (np.abs(new - old) / size).max(axis=0) * size + 0.02 * fall * np.abs(new.imag)
        return new, good & np.all(np.abs(new - guess) <= room + 10 * noise * np.abs(new), axis=0), slope

    def _begin(self, z: Any) -> tuple[Any, Any, Array]:
        """The unknowns and the Jacobian at a great height above z, and that height."""
        above = z.real + 1j * np.maximum(z.imag, 40 * self.radius)
        y, good, jacobian = self._newton(self.start(above), above, 40, 2, np.full(len(z), 1e-8))
        if not good.all():
            raise _diverged(above[~good][0])
        return y, jacobian, above.imag.copy()

    def unknowns(self, z: Any) -> Any:
        """For Im z >= 0."""
        with np.errstate(all="ignore"):
            y, jacobian, h = self._begin(z)
            self._advance(y, jacobian, z.real, h, z.imag)
        return y

    def near(self, z: Any) -> Any:
        upper = z.real + 1j * np.abs(z.imag)
        m = self._transform_from(self.unknowns(upper), upper)
        return np.where(z.imag < 0, m.conj(), m)

    def _transform_from(self, y: Any, z: Any) -> Any:
        """`value`, without the imaginary part that rounding leaves in a gap."""
        with np.errstate(all="ignore"):
            m = self.value(y, z)
            # Beside an atom its pole dwarfs a density, and magnifies rounding. The unknowns show which it is.
            tilt = np.nan_to_num(np.abs(y.imag) / np.abs(y)).max(axis=0)
        is_faint = np.abs(m.imag) < _REAL * (np.abs(m) + 0.01 / self.radius)
        is_real = (z.imag == 0) & (tilt <= np.where(is_faint, 1e-7, 3e-14))
        return m.real + 1j * np.where(is_real, 0, np.abs(m.imag))

    def on_near_points(self, z: Any) -> Any:
        """`near`, in blocks of bounded size."""
        return np.concatenate([z[:0], *(self.near(z[k : k + 8192]) for k in range(0, len(z), 8192))])

    def stieltjes(self, z: Any) -> Any:
        self.refuse_atoms(z)
        m, is_far = np.empty(len(z), complex), np.abs(z) > FAR * self.radius
        if is_far.any():
            m[is_far] = self.far(z[is_far])
        m[~is_far] = self.on_near_points(z[~is_far])
        for x in np.unique(z.real[(z.imag == 0) & ~(np.abs(m) * self.radius < 1e6)]):
            if (x in self.edges or x in self.breaks) and self.is_unbounded_at(x):
                raise RmtsymError(f"m(z) is infinite at z = {x:g}, where the density is too; use another z")
        return m

    def cdf(self, x: Array) -> Array:
        mass = self.interpolated(x, self.inside(x).sum())[0].clip(0, 1)
        left = np.isnan(mass)
        mass[left] = self.direct_cdf(x[left])
        return np.asarray(mass)

    def direct_cdf(self, x: Array) -> Array:
        """In the support by the descent, and elsewhere as in the middle of the gap."""
        ends = np.array(self.ends)
        k = ends.searchsorted(x, "right")
        continuous = self._continuous_in_gaps[self.edges.searchsorted(x, "right") // 2]
        for rows in np.array_split(np.flatnonzero(self.inside(x)), len(k) // 4096 + 1):
            continuous[rows] = self.continuous_mass(x[rows])
        return np.asarray(np.where(k == len(ends), 1, np.clip(continuous + self.atomic_mass(x), 0, 1)))

    @cached_property
    def _continuous_in_gaps(self) -> Array:
        gaps = self.edges[1:-1].reshape(-1, 2)
        total = 1 - sum(mass for _, mass in self.atoms)
        return np.array([0, *self.continuous_mass(gaps @ [0.47, 0.53]), total], dtype=float)

    def continuous_mass(self, x: Array) -> Array:
        """That of the continuous part up to x."""
        if not len(x):
            return x
        places, masses = self.places, self.masses

        def smooth(m: Any, z: Any) -> Any:
            return (m - (1 / (places - z[..., None])) @ masses).real * z.imag

        with np.errstate(all="ignore"):
            y, jacobian, h = self._begin(x + 0j)
            above = x + 1j * h[0] * np.exp(_STEP * np.arange(1, 125))[:, None]
            total, last = smooth(self.far(above), above).sum(axis=0), np.full(len(x), np.inf)
            rows: Any = np.arange(len(x))
            while len(rows):
                z = x[rows] + 1j * h
                term = smooth(self.value(y, z), z)
                # Once Re m has settled, the remaining terms are a geometric series.
                settled = np.abs(term - last * np.exp(-_STEP)) < 3e-16
                done = settled & (h < 1e-7 * self.radius) | (h < 1e-70 * self.radius)
                total[rows] += np.where(done, term / -np.expm1(-_STEP), term)
                state: tuple[Any, ...] = rows, y, jacobian, h, term
                rows, y, jacobian, h, last = (a[..., ~done] for a in state)
                self._advance(y, jacobian, x[rows], h, h * np.exp(-_STEP))
        return np.asarray((1 - masses.sum()) / 2 - total * _STEP / np.pi)

    def polished(self, y: list[Any], z: Any) -> list[Any]:
        """The unknowns at mpmath's working precision, from rough ones."""

        def residual(points: list[list[Any]]) -> Any:
            return self.residual(np.array(points, dtype=object).T, np.full(len(points), z, dtype=object)).T

        if (found := polish.root(residual, y)) is None:
            raise _diverged(complex(z))
        return found

    def precise(self, z: Any) -> Any:
        return self.transform(np.array([z], dtype=object))[0]

    def transform(self, z: Any) -> Any:
        """For mpmath numbers, one descent in float64 gives a start for all of them."""
        if z.dtype != object:
            return self.stieltjes(z)
        upper = [mp.conj(x) if mp.im(x) < 0 else x for x in z]
        self.refuse_atoms(np.array([complex(x) for x in upper if x == complex(x)]))
        rough = np.array([self._beside_edge(x) for x in upper], dtype=complex)
        y = self._rough_unknowns(rough)
        m = (self._precise_from(start, x) for start, x in zip(y.T, upper, strict=True))
        return np.array([mp.conj(a) if mp.im(x) < 0 else a for a, x in zip(m, z, strict=True)], dtype=object)

    def _rough_unknowns(self, z: Any) -> Any:
        z, is_far = z + 1e-15j * np.abs(z.real), np.abs(z) > 40 * self.radius
        y = self.unknowns(np.where(is_far, 40j * self.radius, z))
        if is_far.any():
            y[:, is_far] = self.start(z[is_far])
        return y

    def _precise_from(self, y: Any, z: Any) -> Any:
        with mp.extraprec(2 * int(max(mp.mag(z / self.radius), 0)) if z else 0):
            found = self.polished([mp.mpc(x) for x in y], z)
            m = self.value(np.array([[x] for x in found], dtype=object), np.array([z], dtype=object))[0]
        if mp.im(z):
            return m
        return mp.mpc(m.real, abs(m.imag)) if abs(m.imag) > 1e3 * mp.eps * abs(m) else m.real

    def _beside_edge(self, z: Any) -> complex:
        """z as a float. Closer to an edge than float64 resolves, a point on the same side of it."""
        rough = complex(z)
        if mp.im(z) or not len(k := np.flatnonzero(np.abs(self.edges - rough) < 1e-10 * np.abs(self.edges))):
            return rough
        edge = min(map(self.precise_edge, self.edges[k].tolist()), key=lambda e: abs(e - z))
        return complex(edge + (1 if mp.re(z) > edge else -1) * 1e-10 * abs(edge))

    def precise_edge(self, edge: float) -> Any:
        if (edge, mp.prec) not in self._folds:
            self._folds[edge, mp.prec] = self._fold(edge) if edge else mp.zero
        return self._folds[edge, mp.prec]

    @cached_property
    def _folds(self) -> dict[tuple[float, int], Any]:
        return {}

    def _fold(self, edge: float) -> Any:
        """Where the equations hold and their Jacobian is singular."""
        outwards = 1 if self.edges.searchsorted(edge) % 2 else -1
        y = self.unknowns(np.array([edge + outwards * 1e-13 * abs(edge) + 0j]))[:, 0].real

        def residual(*point: Any) -> list[Any]:
            columns = np.array([[x] for x in point], dtype=object)
            return [mp.re(x) for x in self.residual(columns[:-1], columns[-1])[:, 0]]

        try:
            found = polish.fold(residual, [*map(mp.mpf, y), mp.mpf(edge)])
        except (ZeroDivisionError, TypeError):  # mpmath raises either for a singular Jacobian
            raise _diverged(edge) from None
        if not abs(found - edge) < 1e-8 * abs(edge):
            raise _diverged(edge)
        return +found


def _solve(jacobian: Any, rhs: Any) -> Any:
    if len(rhs) == 1:
        return rhs / jacobian[0]
    if len(rhs) == 2:  # Cramer's rule is stable at this size, and several times quicker than LAPACK.
        size = 1 / (np.abs(jacobian).sum(axis=1) + 1e-300)
        ((a, b), (c, d)), (e, f) = jacobian * size[:, None], rhs * size
        return np.array([e * d - b * f, a * f - e * c]) / (a * d - b * c + 1e-300)
    matrices = np.nan_to_num(np.moveaxis(jacobian, -1, 0)) + 1e-300 * np.eye(len(rhs))
    return np.linalg.solve(matrices, rhs.T[..., None])[..., 0].T


def _diverged(z: complex) -> RmtsymError:
    return RmtsymError(
        f"the Stieltjes equation could not be solved near z = {z:.6g}: its branch is singular there, or the "
        "equation is not that of a probability law; check the law's parameters"
    )
