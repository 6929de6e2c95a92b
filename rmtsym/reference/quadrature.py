"""Gaussian means in mpmath, by Fejer's second rule on panels that are halved or raised in order.

The rules of order n, 2n, 4n, ... are nested. Sums are taken in integers, which are much faster than
mpmath's numbers.
"""

import heapq
from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial
from itertools import pairwise
from operator import mul
from typing import Any, NamedTuple

from mpmath import mp

_ORDER = 64  # of a new panel, which has one point fewer
_MAX_ORDER = 512
_MAX_PANELS = 700

Function = Callable[[Any], Any]
Binary = list[tuple[int, int]]  # numbers as mantissas and exponents


@lru_cache(maxsize=32)
def _nodes(order: int, prec: int) -> list[Any]:
    """From near 1 down to near -1."""
    half = [mp.cospi(mp.mpf(j) / order) for j in range(1, order // 2)]
    return [*half, mp.zero, *(-x for x in reversed(half))]


@lru_cache(maxsize=32)
def _weights(order: int, prec: int) -> list[int]:
    """In units of 2^-prec."""
    cosines = [x.to_fixed(prec + 10) for x in _nodes(order, prec)[: order // 2]]
    sines = [*reversed(cosines), 1 << (prec + 10), *cosines[:-1]]
    sines += [-x for x in sines]
    half = [
        4 * sines[j] * sum(sines[k * j % (2 * order)] // k for k in range(1, order, 2)) // order
        >> (prec + 20)
        for j in range(1, order // 2 + 1)
    ]
    return [*half, *reversed(half[:-1])]


def _points(a: Any, b: Any, order: int, stride: int = 1) -> list[Any]:
    centre, half = (a + b) / 2, (b - a) / 2
    return [centre + half * x for x in _nodes(order, mp.prec)[::stride]]


def _mapped(f: Function, a: Any, b: Any, order: int, lower: Callable[[int], list[Any]]) -> list[Any]:
    """f at the nodes between a and b. `lower` gives those values for a rule of lower order."""
    if order == _ORDER:
        return list(map(f, _points(a, b, order)))
    values = [None] * (order - 1)
    values[::2], values[1::2] = map(f, _points(a, b, order, 2)), lower(order // 2)
    return values


def _binary(values: list[Any]) -> Binary:
    return [(-man if sign else man, exponent) for sign, man, exponent, _ in (y._mpf_ for y in values)]


@lru_cache(maxsize=512)
def _gaussian(a: Any, b: Any, degree: int, prec: int, order: int) -> list[Any]:
    """He_degree(x) exp(-x^2/2) at the nodes between a and b. Most panels serve many functions."""
    if not degree:
        return _mapped(lambda x: mp.exp(mp.ldexp(-x * x, -1)), a, b, order, partial(_gaussian, a, b, 0, prec))
    pairs = zip(_points(a, b, order), _gaussian(a, b, 0, prec, order), strict=True)
    return [weight * _hermite(degree, x) for x, weight in pairs]


def _products(values: list[Any], power: int, weights: list[Any]) -> tuple[list[int], int]:
    """Each value^power weight, as a multiple of one power of 2, and the exponent of that."""
    pairs = zip(_binary(values), _binary(weights), strict=True)
    terms = [(y**power * w, power * j + k) for (y, j), (w, k) in pairs]
    unit = max((k + y.bit_length() for y, k in terms if y), default=0) - mp.prec - 10
    return [y >> (unit - k) if k < unit else y << (k - unit) for y, k in terms], unit


def sign_changes(g: Function, centre: Any, scale: Any) -> list[Any]:
    """Roots of g, found by scanning outwards from the centre and bisecting."""
    steps = [j / 8 for j in range(1, 96)] + [12 * 1.2**j for j in range(40)]
    grid = [centre + scale * x for x in (*(-x for x in reversed(steps)), 0, *steps)]

    def sign(x: Any) -> Any:
        y = _real(g, x)
        return (y > 0) - (y < 0)

    roots = []
    for (a, left), (b, right) in pairwise(zip(grid, map(sign, grid), strict=True)):
        if left != right:
            for _ in range(mp.prec if left and right else 0):
                a, b = ((a + b) / 2, b) if sign((a + b) / 2) == left else (a, (a + b) / 2)
            if not (left and right):  # One end is a zero, or on a stretch of zeros.
                a, b = (a, b) if right else (b, a)
                for _ in range(mp.prec if not sign(a + (b - a) * 1e-12) else 0):
                    a, b = (a, (a + b) / 2) if sign((a + b) / 2) else ((a + b) / 2, b)
            roots.append(a)
    return roots


def _real(f: Function, x: Any) -> Any:
    try:
        y = mp.mpmathify(f(x))
    except (ZeroDivisionError, TypeError):
        return mp.nan
    return y if isinstance(y, mp.mpf) else mp.nan


class _Panel(NamedTuple):
    """Its ends are in standard deviations from the mean."""

    minus_error: Any  # first, so that a heap yields the worst panel
    a: Any
    b: Any
    order: int
    value: Any
    mass: Any
    is_smooth: bool  # so that a higher order gains more than a cut


class GaussianMeans:
    """E[f(t)^power P_degree(xi)] for t = mean + sd xi, at the precision in force when this is made."""

    def __init__(self, f: Function, mean: Any, sd: Any, kinks: Iterable[Any] = (), cell: float = 3.5) -> None:
        self.f, self.mean, self.sd, self.width = partial(_real, f), mp.mpf(mean), mp.mpf(sd), mp.mpf(cell)
        self.kinks = sorted({(x - self.mean) / self.sd for x in kinks})
        self._samples = cache(self._sample)

    def _sample(self, a: Any, b: Any, order: int) -> list[Any]:
        lo, hi = (self.mean + self.sd * x for x in (a, b))
        return _mapped(self.f, lo, hi, order, partial(self._samples, a, b))

    def _panel(self, a: Any, b: Any, order: int, power: int, degree: int) -> _Panel:
        y = self._samples(a, b, order)
        if not mp.isfinite(mp.fsum(y)):
            return _Panel(mp.nan, a, b, order, mp.nan, mp.nan, False)
        terms, exponent = _products(y, power, _gaussian(a, b, degree, mp.prec, order))
        coarse, middle, fine = (
            sum(map(mul, _weights(order // k, mp.prec), terms[k - 1 :: k])) for k in (4, 2, 1)
        )
        first, second = abs(coarse - fine), abs(middle - fine)
        # Doubling the order squares the gain, once convergence has plainly set in.
        error = min(second, 10**4 * second**3 // first**2) if first else second
        turns = sum((x < y) != (y < z) for x, y, z in zip(terms, terms[1:], terms[2:], strict=False))
        unit = mp.ldexp((b - a) / mp.sqrt(8 * mp.pi), exponent - mp.prec)
        mass = (3 * sum(map(abs, terms)) << mp.prec) // order
        is_smooth = turns > order // 8 or second * 10**4 < first
        return _Panel(-error * unit, a, b, order, fine * unit, mass * unit, is_smooth)

    def _cells(self, power: int, degree: int, tolerance: Any) -> list[_Panel]:
        """Cells of equal width, cut at the kinks, spreading outwards until they hold nothing."""
        panels: dict[int, list[_Panel]] = {}
        kinked = sorted({int(mp.floor(x / self.width)) for x in self.kinks}, key=abs)
        largest, margin = mp.zero, 1e6 * mp.eps * self.width
        for seed in (0, -1, 1, -2, *kinked):
            if largest and abs(seed) > 8:
                continue
            pending = [seed, seed - 1] if seed in kinked else [seed]
            while pending and len(panels) < _MAX_PANELS:
                if (j := pending.pop()) in panels:
                    continue
                a, b = j * self.width, (j + 1) * self.width
                cuts = [a, *(x for x in self.kinks if a + margin < x < b - margin), b]
                panels[j] = [self._panel(x, y, _ORDER, power, degree) for x, y in pairwise(cuts)]
                largest = max(largest, *(panel.mass for panel in panels[j]))
                for neighbour, panel, xi, end in ((j - 1, panels[j][0], a, -1), (j + 1, panels[j][-1], b, 0)):
                    y = self._samples(panel.a, panel.b, _ORDER)[end]
                    edge = abs(y) ** power * mp.exp(-xi * xi / 2) * (1 + abs(xi)) ** degree
                    if edge * (panel.b - panel.a) / 5 > tolerance * largest:
                        pending.append(neighbour)
        return [panel for cell in panels.values() for panel in cell]

    def _refined(self, degree: int, power: int) -> tuple[list[_Panel], Any]:
        tolerance = mp.mpf(10) ** (6 - mp.dps)
        heap = self._cells(power, degree, tolerance)
        heapq.heapify(heap)
        floor, size = tolerance * mp.fsum(panel.mass for panel in heap), len(heap)
        while -heap[0].minus_error > floor and size < _MAX_PANELS:
            _, a, b, order, _, _, is_smooth = heapq.heappop(heap)
            if is_smooth and order < _MAX_ORDER:
                parts = [(a, b, 2 * order)]
            else:
                parts = [(a, (a + b) / 2, _ORDER), ((a + b) / 2, b, _ORDER)]
            size += order // _ORDER if len(parts) == 1 else 1
            for part in parts:
                heapq.heappush(heap, self._panel(*part, power, degree))
        return heap, floor - mp.fsum(panel.minus_error for panel in heap)

    def __call__(self, degree: int = 0, power: int = 1) -> tuple[Any, Any]:
        """The mean, and an estimate of its error."""
        panels, error = self._refined(degree, power)
        norm = mp.sqrt(mp.factorial(degree))
        return mp.fsum(panel.value for panel in panels) / norm, error / norm

    def rule(self) -> tuple[list[Any], list[Any]]:
        """Nodes xi, and terms that sum to the integral of f over xi.

        Each panel has twice the order that resolves f and its square, which leaves room for another factor.
        """
        partitions = (self._refined(0, power)[0] for power in (1, 2))
        nodes, terms = [], []
        for _, a, b, order, *_ in max(partitions, key=lambda panels: sum(x.order for x in panels)):
            unit, weights = mp.ldexp(b - a, -mp.prec - 1), _weights(2 * order, mp.prec)
            nodes += _points(a, b, 2 * order)
            terms += [y * (unit * w) for y, w in zip(self._samples(a, b, 2 * order), weights, strict=True)]
        return nodes, terms


def _hermite(degree: int, x: Any) -> Any:
    previous, current = 1, x
    for k in range(1, degree):
        previous, current = current, x * current - k * previous
    return current
