"""Sums over the trapezoid and tanh-sinh grids at mpmath's working precision."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise
from operator import truediv
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.quadrature.nodes import halvings, tanh_sinh, tanh_sinh_reach
from rmtsym.core.quadrature.plan import Plan, log_hermite

MAX_PRECISE_NODES = 150_000
_LOG2 = math.log(2)


class _Level(NamedTuple):
    """New nodes xi = X/2^shift, with their terms f * weight * exp(-xi^2/2), to be scaled by 2^-level."""

    level: int
    X: list[int]
    shift: int
    terms: list[Any]
    truncation: Any


def trapezoid(f: Callable[[Any], Any], plan: Plan, parity: int) -> Iterator[_Level]:
    """With a parity, the positive half alone."""
    reach = float(max(plan.mean - plan.cuts[0], plan.cuts[-1] - plan.mean) / plan.sd)
    for level, js in halvings(reach, 1):
        step = mp.ldexp(plan.sd, -level)
        g = mp.exp(-mp.ldexp(0.5, -2 * level))  # exp(-xi^2/2) = g^(j^2), by two running products
        weight, growth, gain = (
            g ** (js.start**2),
            g ** (js.step * (2 * js.start + js.step)),
            g ** (2 * js.step**2),
        )
        X, terms = [], []
        for j in js:
            offset = step * j
            X.append(j)
            terms.append(
                f(plan.mean + offset if plan.mean else offset) * (weight / 2 if parity and not j else weight)
            )
            if j and not parity:
                X.append(-j)
                terms.append(f(plan.mean - offset) * weight)
            weight *= growth
            growth *= gain
        yield _Level(level, X, level, terms, 0)


@lru_cache(maxsize=64)
def _tanh_sinh_nodes(level: int, js: range, prec: int) -> list[tuple[Any, Any]]:
    return [tanh_sinh(mp.ldexp(j, -level), mp) for j in js]


def panels(f: Callable[[Any], Any], plan: Plan, digits: int) -> Iterator[_Level]:
    for level, js in halvings(tanh_sinh_reach(digits), 2):
        X, terms, truncation = [], [], mp.zero
        for a, b in pairwise(plan.cuts):
            for end, length in ((a, b - a), (b, a - b)):
                scale = abs(length) / plan.sd
                for j, (distance, w) in zip(js, _tanh_sinh_nodes(level, js, mp.prec), strict=True):
                    x = mp.fadd(end, length * distance, exact=True)
                    xi = (x - plan.mean) / plan.sd
                    X.append(xi.to_fixed(mp.prec))
                    terms.append(f(x) * mp.exp(xi * xi / -2) * scale * (w if j else w / 2))
                truncation += abs(terms[-1])
        yield _Level(level, X, mp.prec, terms, truncation)


def precise_sums(
    levels: Iterator[_Level], plan: Plan, top: int, digits: int, floor: Any, parity: int, body: sp.Expr
) -> tuple[list[Any], list[Any]]:
    """Sum the power moments in integers, which are much faster than mpmath's numbers, and combine them."""
    if plan.neglected == mp.ninf:
        return [mp.zero] * (top + 1), [mp.zero] * (top + 1)
    far = float(max(abs(x - plan.mean) for x in plan.cuts) / plan.sd)
    # Far out, the Hermite polynomials multiply the mean by this much.
    gains = [mp.exp(log_hermite(plan.peak, k)) if plan.peak > 8 else mp.one for k in range(top + 1)]
    bits = 60 + int(top * math.log2(2 + far) - plan.neglected / _LOG2)
    unit = mp.ldexp(2 if parity else 1, -bits) / mp.sqrt(2 * mp.pi)
    norms = [math.isqrt(math.factorial(k) << 2 * mp.prec) for k in range(top + 1)]
    sums, size, nodes, last = [0] * (top + 1), 0, 0, None
    for level, X, shift, terms, truncation in levels:
        if not all(y._mpf_[1] or not y for y in terms):
            raise RmtsymError(f"{printing.text(body)} is not a finite real number everywhere on the line")
        u = np.array([y.to_fixed(bits - level) for y in terms], dtype=object)
        new = _hermite_sums(u, np.array(X, dtype=object), shift, top, parity)
        differences = [
            (abs(b - (a >> 1)) << mp.prec) // norm for a, b, norm in zip(sums, new, norms, strict=True)
        ]
        sums = [(a >> 1) + b for a, b in zip(sums, new, strict=True)]
        size, nodes = (size >> 1) + abs(u).sum(), nodes + len(u)
        worst = max(map(truediv, differences, gains)) * unit
        stalled = last is not None and last < size * unit * mp.mpf(10) ** (-digits // 2) and worst > last / 10
        if last is not None and (
            worst <= size * unit * mp.mpf(10) ** -digits + floor + truncation or stalled
        ):
            break
        if 2 * nodes > MAX_PRECISE_NODES:
            raise RmtsymError(
                f"the mean of {printing.text(body)} did not converge within {MAX_PRECISE_NODES:,} points at "
                f"variance {mp.nstr(plan.sd**2, 6)}: it oscillates or jumps too often; try a smaller variance"
            )
        last = worst
    floor += truncation + size * unit * mp.eps * nodes
    values = [mp.ldexp(unit * total / norm, mp.prec) for total, norm in zip(sums, norms, strict=True)]
    return values, [x * unit + floor * gain for x, gain in zip(differences, gains, strict=True)]


def _hermite_sums(u: Any, X: Any, shift: int, top: int, parity: int) -> list[int]:
    """sum u He_k(X/2^shift) for k <= top, where a parity makes every other one vanish."""
    moments = [0] * (top + 1)
    stride = 2 if parity else 1
    first = parity < 0
    u, X = (u * X if first else u), X**stride
    pending = shift * first  # Shifts are put off while the integers stay small.
    for n in range(first, top + 1, stride):
        moments[n] = u.sum() >> pending
        u, pending = u * X, pending + shift * stride
        if pending > 200:
            u, pending = u >> pending, 0
    # With M_k(n) = sum u x^n He_k, the recurrence of He gives M_(k+1)(n) = M_k(n + 1) - k M_(k-1)(n).
    sums, previous = [], [0] * (top + 2)
    for k in range(top + 1):
        sums.append(moments[0])
        previous, moments = moments, [a - k * b for a, b in zip(moments[1:], previous, strict=False)]
    return sums
