"""The sample covariance of several classes, each with a covariance of its own."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from mpmath import mp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.interpolate import Array
from rmtsym.laws.solvers.base import FLOATS, PRECISE, Number, Pairs, Point, merged
from rmtsym.laws.solvers.scanned import Scanned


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
        self.p, self.shares, self.c = covariances.shape[1], shares, c
        # Directions that no class has are set aside: their poles at 0 would drown a hard edge there.
        is_used = covariances.ndim == 3 or not covariances.any()
        self.covariances = covariances if is_used else covariances[:, covariances.any(axis=0)]

    @cached_property
    def radius(self) -> float:
        sizes = self.covariances if self.covariances.ndim == 2 else np.linalg.eigvalsh(self.covariances)
        return float(sizes.max() * (1 + self.c(FLOATS) ** 0.5) ** 2) or 1.0

    def start(self, z: Any) -> Any:
        return np.ones((len(self.shares), len(z)), complex)

    def _traces(self, y: Any, z: Any) -> Any:
        """tr(C_a Q)/p for each class, and then tr(Q)/p over the directions in use."""
        C, weights = self.covariances, np.array([share(z) for share in self.shares])[:, None] * y
        if C.ndim == 2:
            Q = 1 / (_times(C.T, weights) - z)
            return np.vstack([_times(C, Q), Q.sum(axis=0)]) / self.p
        _require_floats(z)
        traces = [
            np.vstack([C.reshape(len(C), -1) @ Q.reshape(-1, C[0].size).T, np.einsum("kii->k", Q)])
            for Q in self._resolvents(weights, z)
        ]
        return np.hstack(traces) / self.p

    def moment(self, order: int, kind: Any) -> Any:
        """R = -z Q is 1 + S R/z for S = sum share_a y_a C_a, and y_a is 1 + c y_a tr(C_a R)/(p z)."""
        C, c, shares = self.covariances, self.c(kind), np.array([share(kind) for share in self.shares])
        p, times, one = self.p, np.multiply, np.ones(C.shape[1])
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
        first, second = (c * np.concatenate(x, axis=-1) / self.p for x in zip(*traces, strict=True))
        return y * (1 + first) - 1, np.eye(len(C))[..., None] * (1 + first) - y[:, None] * shares * second

    def _linearised_commuting(self, y: Any, z: Any, c: Any, shares: Any) -> tuple[Any, Any]:
        C = self.covariances
        rows = np.vstack([C, np.ones(C.shape[1])]) / self.p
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
            each[-1] = mean + (c * self.covariances.shape[1] / self.p - 1) + c * z * traces[-1]
        return each

    def value(self, y: Any, z: Any) -> Any:
        unused = self.p - self.covariances.shape[1]
        return self._traces(y, z)[-1] - (unused / (self.p * z) if unused else 0)

    def local(self, y: Sequence[Any]) -> Point:
        """1 + z m is (1 - E[y])/c, in which nothing cancels beside the atom that few samples leave at 0."""
        point, c = super().local(y), self.c(y[0])
        if abs(self.c(FLOATS) * (1 - self.null(FLOATS)) - 1) > 1e-12:
            return point
        return point._replace(
            excess=-sum(share(y[0]) * x for share, x in zip(self.shares, y[1:], strict=True)) / c
        )

    def precise_atoms(self) -> Pairs:
        """The rank of X is the least, over sets of classes, of their joint rank plus the others' samples."""
        C, exact = self.covariances, PRECISE
        ranks = []
        for chosen in map(np.array, np.ndindex(*(2,) * len(C))):
            total = np.tensordot(chosen, C, 1)
            rank = np.count_nonzero(total) if C.ndim == 2 else np.linalg.matrix_rank(total, hermitian=True)
            others = sum(share(exact) for share, taken in zip(self.shares, chosen, strict=True) if not taken)
            ranks.append(mp.mpf(int(rank)) / self.p + others / self.c(exact))
        return merged([(mp.zero, 1 - min(ranks))])
