"""Gaussian means in mpmath, by adaptive bisection with Fejer's second rule."""

import heapq
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from mpmath import mp

_ORDER = 64  # The rules of 15, 31 and 63 points are nested.
_MAX_PANELS = 700

Function = Callable[[Any], Any]


@lru_cache(maxsize=8)
def _fejer(prec: int) -> tuple[list[Any], list[list[Any]]]:
    """Nodes in (-1, 1), and the weights of the rules that use every fourth, every second and every node."""
    sines = [mp.sinpi(mp.mpf(j) / _ORDER) for j in range(2 * _ORDER)]
    rules = []
    for stride in (4, 2, 1):
        odd = range(1, _ORDER // stride, 2)
        inverses = [mp.one / k for k in odd]
        series = ((j, [sines[k * j % (2 * _ORDER)] for k in odd]) for j in range(stride, _ORDER, stride))
        rules.append([4 * stride * sines[j] * mp.fdot(s, inverses) / _ORDER for j, s in series])
    return [sines[(j + _ORDER // 2)] for j in range(1, _ORDER)], rules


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
    minus_error: Any  # first, so that a heap yields the worst panel
    a: Any
    b: Any
    value: Any
    mass: Any


class GaussianMeans:
    """E[f(t)^power P_degree(xi)] for t = mean + sd xi, at the precision in force when this is made."""

    def __init__(self, f: Function, mean: Any, sd: Any, kinks: Iterable[Any] = (), cell: float = 3.5) -> None:
        self.f, self.mean, self.sd, self.kinks = f, mp.mpf(mean), mp.mpf(sd), sorted(set(map(mp.mpf, kinks)))
        self.width = cell * self.sd
        self._samples = cache(self._sample)

    def _sample(self, a: Any, b: Any) -> tuple[list[Any], list[Any], list[Any]]:
        centre, half = (a + b) / 2, (b - a) / 2
        t = [centre + half * x for x in _fejer(mp.prec)[0]]
        xi = [(x - self.mean) / self.sd for x in t]
        scale = half / (self.sd * mp.sqrt(2 * mp.pi))
        y = [_real(self.f, x) for x in t]
        return xi, y, [value * mp.exp(x * x / -2) * scale for x, value in zip(xi, y, strict=True)]

    def _panel(self, a: Any, b: Any, power: int, degree: int) -> _Panel:
        xi, y, terms = self._samples(a, b)
        if power > 1:
            terms = [term * value ** (power - 1) for term, value in zip(terms, y, strict=True)]
        if degree:
            terms = [term * _hermite(degree, x) for term, x in zip(terms, xi, strict=True)]
        rules = _fejer(mp.prec)[1]
        coarse, middle, fine = (mp.fdot(w, terms[k - 1 :: k]) for w, k in zip(rules, (4, 2, 1), strict=True))
        mass = mp.fsum(terms, absolute=True) / 20
        first, second = abs(coarse - fine), abs(middle - fine)
        # Doubling the order squares the gain, once convergence has plainly set in.
        error = second * min(1, 1e4 * (second / first) ** 2) if first else second
        return _Panel(-error, a, b, fine, mass)

    def _cells(self, power: int, degree: int, tolerance: Any) -> list[_Panel]:
        """Cells of equal width, cut at the kinks, spreading outwards until they hold nothing."""
        panels: dict[int, list[_Panel]] = {}
        kinked = sorted({int(mp.floor((x - self.mean) / self.width)) for x in self.kinks}, key=abs)
        largest = mp.zero
        for seed in (0, -1, 1, -2, *kinked):
            if largest and abs(seed) > 8:
                continue
            pending = [seed, seed - 1] if seed in kinked else [seed]
            while pending and len(panels) < _MAX_PANELS:
                if (j := pending.pop()) in panels:
                    continue
                a, b = self.mean + j * self.width, self.mean + (j + 1) * self.width
                margin = 1e6 * mp.eps * self.width
                cuts = [a, *(x for x in self.kinks if a + margin < x < b - margin), b]
                panels[j] = [self._panel(x, y, power, degree) for x, y in pairwise(cuts)]
                largest = max(largest, *(panel.mass for panel in panels[j]))
                for neighbour, panel, end in ((j - 1, panels[j][0], -1), (j + 1, panels[j][-1], 0)):
                    xi, y, terms = (column[end] for column in self._samples(panel.a, panel.b))
                    if abs(terms * y ** (power - 1)) * (1 + abs(xi)) ** degree > tolerance * largest:
                        pending.append(neighbour)
        return [panel for cell in panels.values() for panel in cell]

    def _refined(self, degree: int, power: int) -> tuple[list[_Panel], Any]:
        tolerance = mp.mpf(10) ** (6 - mp.dps)
        heap = self._cells(power, degree, tolerance)
        heapq.heapify(heap)
        floor = tolerance * mp.fsum(panel.mass for panel in heap)
        while -heap[0].minus_error > floor and len(heap) < _MAX_PANELS:
            _, a, b, _, _ = heapq.heappop(heap)
            for x, y in ((a, (a + b) / 2), ((a + b) / 2, b)):
                heapq.heappush(heap, self._panel(x, y, power, degree))
        return heap, floor - mp.fsum(panel.minus_error for panel in heap)

    def __call__(self, degree: int = 0, power: int = 1) -> tuple[Any, Any]:
        """The mean, and an estimate of its error."""
        panels, error = self._refined(degree, power)
        norm = mp.sqrt(mp.factorial(degree))
        return mp.fsum(panel.value for panel in panels) / norm, error / norm

    def rule(self) -> tuple[list[Any], list[Any]]:
        """Nodes xi, and the terms that sum to E[f], on panels that resolve f and its square."""
        panels = max((self._refined(0, power)[0] for power in (1, 2)), key=len)
        samples = [self._samples(panel.a, panel.b) for panel in panels]
        weights = _fejer(mp.prec)[1][-1]
        terms = [w * term for _, _, column in samples for w, term in zip(weights, column, strict=True)]
        return [x for xi, _, _ in samples for x in xi], terms


def _hermite(degree: int, x: Any) -> Any:
    previous, current = 1, x
    for k in range(1, degree):
        previous, current = current, x * current - k * previous
    return current
