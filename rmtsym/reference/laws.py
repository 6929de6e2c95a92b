"""Spectral quantities in mpmath from an equation alone, and spiked matrices by Lanczos's method."""

from collections.abc import Callable
from typing import Any

import numpy as np
from mpmath import mp

Equation = Callable[[Any, Any], Any]  # of m and z


def _secant(equation: Equation, z: Any, m: Any, tolerance: Any) -> Any:
    other = m * (1 + 1e-6)
    there = equation(other, z)
    for _ in range(80):
        if (here := equation(m, z)) == there:
            break
        other, there, m = m, here, m - here * (m - other) / (here - there)
        if abs(m - other) <= tolerance * abs(m):
            break
    return m


def follow(equation: Equation, m: Any, path: list[Any]) -> Any:
    """Carry the root m at the first point to the last, by the secant method in short steps."""
    previous = m
    for z in path[1:]:
        previous, m = m, _secant(equation, z, m * m / previous, 1e-2)
    return _secant(equation, path[-1], m, mp.eps**0.7)


def transform(equation: Equation, z: Any, scale: float, clearance: float) -> Any:
    """m at a z with Im z >= 0 that is this far from the spectrum, reached from straight above."""
    count = int(mp.log(300 * scale / clearance) / 0.15) + 2
    path = [z + 1j * 100 * scale * mp.exp(-0.15 * k) for k in range(count)]
    return follow(equation, -1 / path[0], [path[0], *path, z + 1j * clearance / 8, z])


def round_ellipse(
    equation: Equation,
    g: Callable[[Any, Any], Any],
    centre: Any,
    a: Any,
    b: Any,
    scale: float,
    clearance: float,
) -> tuple[Any, Any]:
    """1/(2 pi i) times the integral of g(m, z) round an ellipse with half-axes a and b, and its error.

    g must be real on the real axis, so that the upper half of the ellipse suffices.
    """
    last = mp.inf
    for count in (24, 60, 150, 380):
        angles = [mp.pi * (k + 0.5) / count for k in range(count)]
        points = [centre + a * mp.cos(t) + 1j * b * mp.sin(t) for t in angles]
        m, terms = transform(equation, points[0], scale, clearance), []
        for t, z, before in zip(angles, points, [points[0], *points], strict=False):
            m = follow(equation, m, [before, (before + z) / 2, z])
            terms.append((g(m, z) * (b * mp.cos(t) + 1j * a * mp.sin(t))).real / count)
        value, floor = mp.fsum(terms), 1e6 * mp.eps * mp.fsum(terms, absolute=True)
        error = abs(value - last) * min(1, abs(value - last) * 1e6 * mp.eps / floor) if floor else 0
        if error <= floor:
            break
        last = value
    return value, error + floor


def ritz(apply: Callable[[Any], Any], start: Any, steps: int = 40) -> tuple[Any, Any]:
    """For each column of `start`: Ritz values of its own matrix, and the start's squared weight on each."""
    v, previous, beta = start / np.linalg.norm(start, axis=0), 0 * start, np.zeros(start.shape[1])
    T = np.zeros((start.shape[1], steps + 1, steps + 1))
    for k in range(steps):
        w = apply(v) - beta * previous
        T[:, k, k] = alpha = np.einsum("ij,ij->j", w, v)
        w -= alpha * v
        T[:, k + 1, k] = beta = np.linalg.norm(w, axis=0)
        previous, v = v, w / np.where(beta > 1e-10, beta, np.inf)
    values, vectors = np.linalg.eigh(T[:, :steps, :steps])
    return values, vectors[:, 0] ** 2
