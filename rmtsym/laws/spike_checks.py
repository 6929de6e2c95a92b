"""Checking edges and spikes against the law's bare equation, and against simulated matrices."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core.numeric import Values, exact
from rmtsym.core.verification import means
from rmtsym.core.verification.compare import Reference
from rmtsym.laws import algebraic, checks
from rmtsym.laws.models.base import M, Model, Z, rounded, value
from rmtsym.laws.outliers import COMPANION, ELL, KINDS, Outlier, Spiked, outlier, strength
from rmtsym.laws.values import Edge
from rmtsym.reference import laws

_DIRECTIONS = 320  # of the spike, at each size


def _points(model: Model, chosen: list[Values], extra: Callable[[Model], list[float]]) -> list[Values]:
    """Values of the law's parameters, each with some for the one further symbol, if there is one."""
    others = [x for x, _ in chosen[0] if x not in model.free_symbols]
    points: list[Values] = []
    for values, instance in algebraic.instances(model, 2):
        more = [((others[0], exact(float(f"{y:.3g}"))),) for y in extra(instance)] if others else [()]
        points += [(*values.items(), *pair) for pair in more]
    return points


def _edge(model: Model, index: int) -> tuple[Any, Any] | None:
    """(m, z) where the equation has a double root, by Newton's method from just outside the support."""
    solver, equation = algebraic.solve(model), checks.equation_of(model)
    z = np.ravel(solver.support)[index]
    if equation is None or z == 0:
        return None
    gap = 1e-5 * (solver.support[index][1] - solver.support[index][0])
    m = laws.transform(equation, z + gap * (1 if index else -1), solver.radius, gap).real
    try:
        found = mp.findroot(
            lambda m, z: [equation(m, z), mp.diff(equation, (m, z), (1, 0))], (m, z), tol=mp.eps**1.6
        )
    except (ValueError, ZeroDivisionError):  # a hard edge
        return None
    return found[0], found[1]


@dataclass(frozen=True)
class EdgeCheck:
    node: Edge
    attempts = 1

    def substituted(self, values: Mapping[sp.Symbol, sp.Expr]) -> "EdgeCheck":
        return EdgeCheck(self.node.xreplace(values))

    def points(self, chosen: list[Values], *_: Any) -> list[Values]:
        return _points(self.node.model, chosen, lambda _: [])

    def precise(self, point: Values) -> Reference | None:
        found = _edge(self.node.model.xreplace(dict(point)), int(self.node.args[1]))
        return found and Reference("a double root of the equation", found[1], 1e6 * mp.eps * abs(found[1]))

    def sampled(self, point: Values, seed: int) -> Iterator[Reference]:
        model = self.node.model.xreplace(dict(point))
        if (runs := checks.spectra(model, "gaussian", seed)) and not (
            algebraic.solve(model).atoms or model.has(sp.Lambda)
        ):
            found, tolerance = checks.limit_of(
                [[np.sort(x)[self.node.args[1]] for x in run] for run in runs], 2 / 3
            )
            yield Reference(
                f"simulation, sizes {checks.SIZES[0]} and {checks.SIZES[1]}",
                mp.mpf(found),
                mp.mpf(2 * tolerance),
            )


@dataclass(frozen=True)
class SpikeCheck:
    node: Outlier
    attempts = 1

    def substituted(self, values: Mapping[sp.Symbol, sp.Expr]) -> "SpikeCheck":
        return SpikeCheck(self.node.xreplace(values))

    def points(self, chosen: list[Values], *_: Any) -> list[Values]:
        """Strengths on both sides of the threshold, where the equation can check those below."""
        kind, quantity = self.node.kind, self.node.args[2].name

        def values(model: Model) -> list[float]:
            solver = algebraic.solve(model)
            if quantity == "strength":
                return [solver.ends[-1] + solver.radius * x for x in (0.3, 2)]
            threshold = float(outlier(model, kind, "threshold", sp.S.Zero, ELL).estimate((), 15).value) or 0.3
            if quantity == "root":
                return [1 / (threshold * x + solver.radius * (kind == "additive")) for x in (2, 9)]
            return [threshold * x for x in (0.5, 2, 5)[algebraic.polynomial(model) is None :]]

        return _points(self.node.model, chosen, values)

    def precise(self, point: Values) -> Reference | None:
        """The determinant's root on the equation's own branch; the projection by contour quadrature."""
        node = self.node.xreplace(dict(point))
        model, kind, quantity, given = node.model, KINDS[node.kind], node.args[2].name, value(node.args[3])
        if (equation := checks.equation_of(model)) is None:
            return None
        solver = algebraic.solve(model)
        c = value(model.ratio or sp.S.One)

        def f(expr: sp.Expr, m: Any, z: Any) -> Any:
            return means.plain(expr, (M, COMPANION, Z, ELL))(m, c * m - (1 - c) / z, z, given)

        def exactly(y: Any) -> Reference:
            return Reference("the bare equation", mp.re(y), 1e8 * mp.eps * abs(y), scale=float(not y))

        if quantity == "threshold":
            return (edge := _edge(model, -1)) and exactly(f(strength(node.kind), *edge))
        x, apart = (
            (given, True)
            if quantity == "strength"
            else Spiked(solver, model.ratio, node.kind).chosen(float(given))
        )
        clearance = float(min(abs(x - end) for end in (*solver.ends, *[0.0] * (node.kind != "additive"))))
        if not apart:
            edge = (
                _edge(model, -1 if x == solver.ends[-1] else 0)
                if x in (solver.ends[0], solver.ends[-1]) and solver.support
                else None
            )
            if edge is None or not abs(given) <= abs(f(strength(node.kind), *edge)):
                return None
            return exactly(edge[1] if quantity == "location" else mp.zero)
        m = laws.transform(equation, mp.mpf(x), solver.radius + abs(x), clearance).real
        if quantity == "strength":
            return exactly(f(strength(node.kind), m, x))
        if quantity in ("location", "root"):
            return exactly(
                mp.findroot(
                    lambda m, z: [equation(m, z), f(kind.determinant, m, z)],
                    (m, x),
                    tol=mp.eps**1.6,
                    verify=False,
                )[1]
            )
        ratio = partial(f, -kind.numerators[quantity] / kind.determinant)
        radius = mp.mpf(clearance) / 8
        return Reference(
            "contour quadrature",
            *laws.round_ellipse(equation, ratio, x, radius, radius, solver.radius + abs(x), clearance / 2),
        )

    def sampled(self, point: Values, seed: int) -> Iterator[Reference]:
        node = self.node.xreplace(dict(point))
        quantity = node.args[2].name
        if quantity not in ("location", "root", *KINDS[node.kind].numerators):
            return
        ell = rounded(node.args[3])
        if Spiked(algebraic.solve(node.model), node.model.ratio, node.kind).chosen(ell)[1] and (
            runs := simulate(node.model, node.kind, ell, seed)
        ):
            found, tolerance = checks.limit_of(
                [run["location" if quantity == "root" else quantity] for run in runs],
                0.5 if node.model.has(sp.Lambda) else 1,
            )
            yield Reference(
                f"simulation, sizes {checks.SIZES[0]} and {checks.SIZES[1]}",
                mp.mpf(found),
                mp.mpf(tolerance + 2 * abs(found) / checks.SIZES[1]),
            )


@dataclass(frozen=True)
class TransformCheck:
    """An expression in the location of one spike."""

    location: SpikeCheck
    expr: sp.Expr
    attempts = 1

    def substituted(self, values: Mapping[sp.Symbol, sp.Expr]) -> "TransformCheck":
        return TransformCheck(self.location.substituted(values), self.expr.xreplace(values))

    def points(self, chosen: list[Values], *_: Any) -> list[Values]:
        return self.location.points(chosen)

    def _mapped(self, found: Reference, point: Values) -> Reference:
        at = (
            self.expr.xreplace({self.location.node: exact(x)})
            for x in (found.value, found.value + found.uncertainty)
        )
        centre, moved = (means.number(x, point) for x in at)
        return Reference(found.method, centre, abs(moved - centre))

    def precise(self, point: Values) -> Reference | None:
        return (found := self.location.precise(point)) and self._mapped(found, point)

    def sampled(self, point: Values, seed: int) -> Iterator[Reference]:
        return (self._mapped(found, point) for found in self.location.sampled(point, seed))


@lru_cache(maxsize=64)
def simulate(model: Model, kind: str, ell: float, seed: int) -> list[dict[str, Any]]:
    """For each size, the mean location and alignments over random directions, for each simulated matrix."""
    rng, runs = np.random.default_rng([seed, 1]), []
    for run in checks.spectra(model, "gaussian", seed):
        count = _DIRECTIONS // len(run)
        rows = [_spiked(np.sort(x), model, kind, ell, rng, count) for x in run]
        runs.append({key: np.array([row[key] for row in rows]) for key in rows[0]})
    return runs


def _spiked(
    x: Any, model: Model, kind: str, ell: float, rng: np.random.Generator, count: int
) -> dict[str, float]:
    """A uniform direction is uniform in the eigenbasis too, so the matrix can be taken as diag(x)."""

    def directions(size: int) -> Any:
        u = rng.standard_normal((size, count))
        return u / np.linalg.norm(u, axis=0)

    def along(u: Any, v: Any) -> Any:
        return u * np.einsum("ij,ij->j", u, v)

    u, d = directions(len(x)), x[:, None]
    if kind == "additive":
        return _extreme(lambda v: d * v + ell * along(u, v), u, ell, "alignment")
    if kind == "multiplicative":
        k = np.sqrt(1 + ell) - 1
        return _extreme(lambda v: (w := d * (v + k * along(u, v))) + k * along(u, w), u, ell, "alignment")
    n = round(len(x) / rounded(model.ratio))
    rank = min(n, len(x))
    s, v = np.sqrt(x[::-1][:rank].clip(0))[:, None], directions(n)
    if kind == "population":  # one more row of data
        v, u = v * np.sqrt((1 + ell) * rng.chisquare(n, count) / n), np.eye(len(x) + 1)[:, [-1] * count]
        ell = 1.0

    def times(left: Any, right: Any, w: Any) -> Any:
        """The data over sqrt(n), or its transpose, times w."""
        product = np.sqrt(ell) * left * np.einsum("ij,ij->j", right, w)
        product[:rank] += s * w[:rank]
        return product

    found = _extreme(
        lambda w: times(u, v, times(v, u, w)), u, None if kind == "population" else 1, "alignment"
    )
    if kind == "information-plus-noise":
        found |= _extreme(lambda w: times(v, u, times(u, v, w)), v, 1, "right_alignment")
    return found


def _extreme(apply: Callable[[Any], Any], u: Any, side: float | None, name: str) -> dict[str, float]:
    """The top or bottom eigenvalue, or with no side the one that holds most of u, and u's weight on it."""
    values, weights = laws.ritz(apply, u)
    same = np.abs(values[:, :, None] - values[:, None, :]) < 1e-4 * np.abs(values).max()
    weights = np.einsum("kij,kj->ki", same, weights)  # Lanczos's method may split one eigenvalue in copies.
    real = np.where(weights > 1e-9, values * np.sign(side or 1), -np.inf)
    chosen = range(len(values)), (weights if side is None else real).argmax(axis=1)
    return {"location": float(values[chosen].mean()), name: float(weights[chosen].mean())}
