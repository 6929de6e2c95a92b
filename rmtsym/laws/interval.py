"""Means against a law whose density is a square root over linear factors, on whole arrays of parameters.

Distances to the edges and the poles are kept apart from the points themselves, so nothing is lost when a pole
comes to an edge, as it does at a phase transition.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core import evaluate, notation, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.arithmetic import Ball, Floats, GuardedFloats, Precise
from rmtsym.core.lowering.run import exact_balls, run
from rmtsym.core.numeric import Estimate, Named, Passage, Values, restricted
from rmtsym.core.quadrature.grids import FLOAT_DIGITS
from rmtsym.core.quadrature.nodes import halvings, tanh_sinh, tanh_sinh_reach
from rmtsym.core.transcendental import precision
from rmtsym.laws.models.base import Model, X, Z
from rmtsym.laws.radical import radical

_FIRST_LEVEL = 4
_LEVELS = 5  # and more as more digits are asked for
_DECADES = 100  # from an edge, at least
_ROWS = 256  # points of a sweep at once
_ROUNDINGS = 12  # in a weight and in the sum


def closed_shape(model: Model) -> sp.Tuple:
    """(lower, upper, scale, atoms): the density is scale √((x − lower)(upper − x))/∏|x − place|."""
    found = radical(model)
    if found is None or found.factor.has(Z) or (atoms := found.atoms()) is None:
        raise RmtsymError(f"the density of {model.describe()} is not a square root over linear factors")
    scale = sp.Abs(sp.factor(found.factor / sp.LC(found.denominator, Z))) / sp.pi
    return sp.Tuple(found.lower, found.upper, scale, sp.Tuple(*((x, sp.Max(w, 0)) for x, w in atoms)))


class IntervalMean(Named, evaluate.Vectorised):
    """IntervalMean(letter, shape, f): the mean of f(x) over a law on x ≥ 0 that has this `closed_shape`.

    f must be analytic inside the interval, with its narrow features at the ends, as exp(−ux) is.
    """

    @property
    def symbol(self) -> sp.Expr:
        letter, _, f = self.args
        spellings = rf"\mathbb{{E}}_{{{printing.latex(letter)}}}", f"E_{printing.text(letter)}"
        return notation.Bracketed(notation.Written(f"E_{letter}", *spellings), f)

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set(sp.Tuple(*self.args[1:]).free_symbols - {X})

    def _xreplace(self, rule: Mapping[Any, Any]) -> Any:
        if any(X in getattr(rule[x], "free_symbols", ()) for x in self.free_symbols if x in rule):
            raise RmtsymError("x is the variable of the means in this formula; choose another name")
        return super()._xreplace(rule)

    @property
    def remark(self) -> str:
        return "The means are evaluated by quadrature, to any precision."

    @property
    def _density(self) -> sp.Expr:
        lower, upper, scale, atoms = self.args[1]
        distances = (X if place == 0 else sp.Abs(place - X, evaluate=False) for place, _ in atoms)
        return scale * sp.sqrt((X - lower) * (upper - X)) / sp.Mul(*distances)

    def passage(self, beside: Sequence[Named]) -> Passage:
        letter, (lower, upper, _, atoms), _ = self.args
        phi = sp.Function("phi")
        total = sp.Integral(phi(X) * self._density, (X, lower, upper))
        total += sp.Add(*(mass * phi(place) for place, mass in atoms))
        mean = self.func(letter, self.args[1], phi(X)).symbol
        return f"the law {printing.text(letter)} has the means", ((mean, total),)

    def as_sympy(self) -> sp.Expr:
        _, (lower, upper, _, atoms), f = self.args
        masses = (mass * f.xreplace({X: place}) for place, mass in atoms)
        return sp.Add(sp.Integral(f * self._density, (X, lower, upper)), *masses)

    def estimate(self, values: Values, digits: int) -> Estimate:
        shape, f = self.args[1:]
        own = restricted(values, shape)
        if digits > FLOAT_DIGITS:
            return _precisely(shape, own, f, restricted(values, f), digits)
        with np.errstate(all="ignore"):
            inputs = exact_balls(restricted(values, f), GuardedFloats())
        return Estimate(*(mp.mpf(float(x[0])) for x in _in_floats(shape, own, f, inputs, 1)))

    def estimates(self, arrays: Mapping[sp.Symbol, Any]) -> Estimate:
        """The points that share a law share its nodes and weights."""
        shape, f = self.args[1:]
        used = {x: np.ravel(arrays[x]) for x in self.free_symbols}
        count = max(map(len, used.values()), default=1)
        own = sorted(shape.free_symbols, key=str)
        groups = [np.arange(count)]
        if varying := [used[x] for x in own if len(used[x]) > 1]:
            which = np.unique(np.transpose(varying), axis=0, return_inverse=True)[1].ravel()
            groups = np.split(np.argsort(which), np.cumsum(np.bincount(which))[:-1])
        found = np.empty((2, count))
        for group in groups:
            values = tuple((x, sp.Rational(float(used[x][group[0] % len(used[x])]))) for x in own)
            for rows in np.split(group, range(_ROWS, len(group), _ROWS)):
                inputs = {
                    x: Ball(y[rows, None] if len(y) > 1 else y[0], sign=int(bool(x.is_nonnegative)))
                    for x, y in used.items()
                }
                found[:, rows] = _in_floats(shape, values, f, inputs, len(rows))
        return Estimate(*found)


class _Law(NamedTuple):
    """In numbers. A pole is its distance from the interval, and whether it lies above."""

    lower: Any
    width: Any
    scale: Any
    poles: list[tuple[Any, bool]]
    atoms: list[tuple[Any, Any]]

    def nodes(self, near: Any, weight: Any, kind: Callable[[Any], Any]) -> tuple[Any, Any]:
        """Points and weights, at the shares `near` of the width from each end."""
        width, up = kind(self.width), np.concatenate([near, 1 - near])
        down = np.concatenate([1 - near, near])
        weights = np.tile(weight, 2) * (up * down) ** 0.5 * kind(self.scale * self.width**2)
        for gap, is_above in self.poles:
            weights = weights / ((down if is_above else up) * width + kind(gap))
        return up * width + kind(self.lower), weights


@lru_cache(maxsize=256)
def _law(shape: sp.Tuple, values: Values, digits: int) -> _Law:
    """A gap moves a mean by its square root at most, so one that is this small is as good as 0."""
    lower, upper, scale, atoms = shape

    def number(x: sp.Expr, negligible: Any = 0) -> Any:
        return evaluate.precisely(x, values, digits + 8, negligible)

    with precision(digits + 10):
        width, tiny = number(upper - lower), mp.mpf(10) ** (-2 * max(_DECADES, 3 * digits))
        poles, masses = [], []
        for place, mass in atoms:
            is_above = number(2 * place - upper - lower) > 0
            poles.append((number(place - upper if is_above else lower - place, tiny * width), is_above))
            masses += [(number(place), w)] if (w := number(mass, tiny)) else []
        return _Law(number(lower, tiny * width), width, number(scale), poles, masses)


def _levels(digits: int) -> Iterator[tuple[int, range]]:
    levels = halvings(tanh_sinh_reach(max(_DECADES, 3 * digits)), _FIRST_LEVEL)
    return islice(levels, _LEVELS + (digits // FLOAT_DIGITS).bit_length())


@lru_cache(maxsize=256)
def _float_rule(shape: sp.Tuple, values: Values, level: int, js: range) -> tuple[Any, Any]:
    """The new points of a level, merged where they round alike; their weights, and those of the last two."""
    near, weight = tanh_sinh(np.array(js) / 2**level, np)
    weight[0] /= 1 + (js[0] == 0)
    points, weights = _law(shape, values, FLOAT_DIGITS).nodes(near, weight / 2**level, float)
    last = weights * np.tile(near == near[-1], 2) * 2**level
    points, index = np.unique(points, return_inverse=True)
    return points, np.stack([np.bincount(index, x) for x in (weights, last)], axis=1)


def _on_grid(f: sp.Expr, inputs: Mapping[Any, Ball], points: Any, weights: Any, count: int) -> Any:
    """The sums with the first column of weights, their rounding errors, and the terms at the two ends."""
    given = {**inputs, X: Ball(points, 3, None, 1)}
    try:
        with np.errstate(all="raise"):
            ball = run(f, Floats(), given)
    except FloatingPointError:
        ball = run(f, GuardedFloats(), given)

    def summed(x: Any, w: Any) -> Any:
        return np.broadcast_to(np.atleast_2d(x * np.ones(len(w)) if np.ndim(x) == 0 else x) @ w, (count, 2)).T

    size, last = summed(abs(ball.value), weights)
    error = size * (ball.relative + _ROUNDINGS)
    error = error if ball.absolute is None else error + summed(ball.absolute, weights)[0]
    return np.stack([summed(ball.value, weights)[0], error * Floats.unit, last])


def _in_floats(shape: sp.Tuple, values: Values, f: sp.Expr, inputs: Mapping[Any, Ball], count: int) -> Any:
    """Values and errors, from the tanh-sinh rule at halved steps until two agree."""
    at_atoms, sums = np.zeros((3, count)), np.zeros((3, count))
    with np.errstate(all="ignore"):
        for place, mass in _law(shape, values, FLOAT_DIGITS).atoms:
            at_atoms += _on_grid(f, inputs, np.array([float(place)]), np.array([[float(mass), 0]]), count)
        for level, js in _levels(FLOAT_DIGITS):
            new = _on_grid(f, inputs, *_float_rule(shape, values, level, js), count)
            difference, sums = abs(new[0] - sums[0] / 2), sums / 2 + new
            floor = sums[1] + at_atoms[1] + 30 * sums[2]
            if level > _FIRST_LEVEL and not np.any(difference > floor):
                break
    return np.stack([sums[0] + at_atoms[0], floor + difference])


@lru_cache(maxsize=64)
def _precise_rule(shape: sp.Tuple, values: Values, level: int, js: range, digits: int) -> tuple[Any, Any]:
    near, weight = np.array([tanh_sinh(mp.ldexp(j, -level), mp) for j in js]).T
    weight[0] /= 1 + (js[0] == 0)
    return _law(shape, values, digits).nodes(near, weight / 2**level, mp.mpf)


@lru_cache(maxsize=256)
def _precisely(shape: sp.Tuple, values: Values, f: sp.Expr, others: Values, digits: int) -> Estimate:
    """The same rule in mpmath."""
    with precision(digits + 8):
        arithmetic = Precise()
        inputs = exact_balls(others, arithmetic)

        @cache  # Near an end the points round alike.
        def at(x: Any) -> Any:
            ball = run(f, arithmetic, {**inputs, X: Ball(x, 3, None, 1)})
            return np.array([ball.value, ball.error(_ROUNDINGS) * arithmetic.unit])

        sums = np.array([mp.zero, mp.zero])
        at_atoms = sum((at(place) * mass for place, mass in _law(shape, values, digits).atoms), sums)
        for level, js in _levels(digits):
            points, weights = _precise_rule(shape, values, level, js, digits)
            terms = np.array([at(x) for x in points]) * weights[:, None]
            new = np.array([mp.fsum(column) for column in terms.T])
            difference, sums = abs(new[0] - sums[0] / 2), sums / 2 + new
            floor = sums[1] + at_atoms[1] + 30 * 2**level * (abs(terms[len(js) - 1, 0]) + abs(terms[-1, 0]))
            total = sums[0] + at_atoms[0]
            if level > _FIRST_LEVEL and not difference > floor + abs(total) * mp.mpf(10) ** -digits:
                break
        return Estimate(total, floor + difference)
