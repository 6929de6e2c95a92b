"""The solver of finitely many atoms."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from mpmath import mp

from rmtsym.core.lowering.interpolate import Array
from rmtsym.laws.population.sums import Panel
from rmtsym.laws.solvers.base import FLOATS, PRECISE, Pairs, Point, Solver

_FEW = 16  # atoms, up to which plain complex arithmetic is the quickest


class Atomic(Solver):
    """Finitely many atoms. `exact` gives them in mpmath."""

    def __init__(self, places: Array, masses: Array, exact: Any) -> None:
        self.places, self.masses, self.exact = places, masses, exact
        self._by_precision: dict[int, list[tuple[Any, int]]] = {}

    @property
    def support(self) -> Pairs:
        return []

    @cached_property
    def atoms(self) -> Pairs:
        return list(zip(self.places.tolist(), self.masses.tolist(), strict=True))

    def stieltjes(self, z: Any) -> Any:
        self.refuse_atoms(z)
        with np.errstate(all="ignore"):
            return self._sums(z, 1)[0]

    def local(self, y: Sequence[Any]) -> Point:
        (z,) = y
        if not self.null(FLOATS) or len(self.places) == 1:
            is_plain = isinstance(z, np.ndarray) and z.dtype != object
            return Point(z, *self._sums(z, 1)) if is_plain else super().local(y)
        _, m, rest, *_ = self._others.local(y)
        share = 1 - self.null(z) if z.dtype == object else self.masses[self.places != 0].sum()
        return Point(z, m * share - self.null(z) / z, rest * share, excess=z * m * share)

    @cached_property
    def _others(self) -> "Atomic":
        """The law of the atoms that are not at 0."""

        def exact(prec: int) -> Pairs:
            return [(x, w / (1 - self.null(PRECISE))) for x, w in self.exact(prec) if x]

        masses = self.masses[self.places != 0]
        return Atomic(self.places[self.places != 0], masses / masses.sum(), exact)

    def _with_slopes(self, z: Any) -> Any:
        return self._sums(z, 2)

    def _sums(self, z: Any, order: int) -> Any:
        """m and 1 + z m, and at order 2 their slopes. As a sum, 1 + z m does not cancel far out."""
        size = np.abs(z)
        if len(self.places) > _FEW and 1e-70 < size.min(initial=1) <= size.max(initial=1) < 1e70:
            b = z.imag
            sums = self._panel.add(partial(_inverse_powers, order), z.real, b * b)
            D, dD, *squares = sums.reshape(2 * order, 2, -1)
            slopes = [D - 2 * b * (b * squares[0] + 1j * squares[1])] if squares else []
            return np.concatenate([1j * b * D - dD, *slopes])
        parts = np.array_split(z, n) if (n := len(z) * len(self.places) // 2**16) > 1 else [z]
        inverses = (1 / (self.places[:, None] - part) for part in parts)
        powers = ([x, x * x] if order == 2 else [x] for x in inverses)
        return np.hstack([np.concatenate([self._weights @ x for x in row]) for row in powers])

    @cached_property
    def _weights(self) -> Array:
        return np.stack([self.masses, self.masses * self.places])

    @cached_property
    def _panel(self) -> Panel:
        return Panel(self.places, self._weights)

    def cdf(self, x: Array) -> Array:
        return np.asarray(np.where(x >= self.places[-1], 1, self.atomic_mass(x)))

    def precise(self, z: Any) -> Any:
        """Many terms are summed in whole numbers, which is quicker than in mpmath."""
        if len(self.places) <= _FEW:
            return mp.fsum(w / (t - z) for t, w in self.precise_atoms())
        (t, own), (w, weight_bits) = self._whole_numbers()
        bits = max(own, _bits([z.real, z.imag]))
        d, b = (t << (bits - own)) - int(mp.ldexp(z.real, bits)), int(mp.ldexp(z.imag, bits))
        squares = d * d + b * b
        spare = max(squares[0], squares[-1]).bit_length()
        shares = (w << spare) // squares
        real, imaginary = (mp.ldexp(x, bits - spare - weight_bits) for x in (shares @ d, b * shares.sum()))
        return mp.mpc(real, imaginary) if b else real

    def _whole_numbers(self) -> list[tuple[Any, int]]:
        """The places and the masses, each times a power of 2, with that power."""
        if mp.prec not in self._by_precision:
            columns = [(column, _bits(column)) for column in zip(*self.precise_atoms(), strict=True)]
            self._by_precision[mp.prec] = [
                (np.array([int(mp.ldexp(x, bits)) for x in column], dtype=object), bits)
                for column, bits in columns
            ]
        return self._by_precision[mp.prec]

    def precise_atoms(self) -> Pairs:
        return list(self.exact(mp.prec))


def _bits(numbers: Sequence[Any]) -> int:
    """Those after the point that the smallest number needs."""
    return int(mp.prec + 20 - min((mp.mag(x) for x in numbers if x), default=0))


def _inverse_powers(order: int, weights: Array, d: Array, s: Array) -> Array:
    """With D = 1/(d^2 + s), the sums of D and d D, and at order 2 of D^2 and d D^2."""
    D = 1 / (d * d + s)
    d *= D
    return np.concatenate([weights @ x for x in ((D, d, D * D, d * D) if order == 2 else (D, d))])
