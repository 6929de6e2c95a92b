"""Checking edges and spikes against the law's bare equation, and against simulated matrices."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core.numeric import Values, exact
from rmtsym.core.verification import means
from rmtsym.core.verification.compare import Reference
from rmtsym.laws import algebraic, checks
from rmtsym.laws.determinants import COMPANION, ELL, KINDS, LEAST, strength
from rmtsym.laws.models.base import M, Model, Z, rounded, value
from rmtsym.laws.outliers import LOCATIONS, Outlier, place, threshold
from rmtsym.laws.spike_simulation import simulate
from rmtsym.laws.values import Edge
from rmtsym.reference import laws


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
    if equation is None or not solver.support or solver.is_unbounded_at(z := float(solver.edges[index])):
        return None
    gap = 1e-5 * min(abs(z - end) for end in solver.ends if end != z)
    m = laws.transform(equation, z + gap * (1 if index % 2 else -1), solver.radius, gap).real
    try:
        found = mp.findroot(
            lambda m, z: [equation(m, z), mp.diff(equation, (m, z), (1, 0))], (m, z), tol=mp.eps**1.6
        )
    except (ValueError, ZeroDivisionError):
        return None
    return found[0], found[1]


def _hard_edge(model: Model, index: int) -> Any:
    """The z to which a root of the equation goes as m grows without bound, found from beside the edge."""
    solver, equation = algebraic.solve(model), checks.equation_of(model)
    if equation is None or not solver.support or not solver.is_unbounded_at(z := float(solver.edges[index])):
        return None
    m, gap = mp.eps**-2 / solver.radius, 1e-9 * min(abs(z - end) for end in solver.ends if end != z)
    with mp.extraprec(4 * mp.prec):
        found = mp.findroot(lambda z: equation(m, z), (z + gap, z + 2 * gap), maxsteps=400, verify=False)
    return found if abs(found - z) < 10 * gap else None


@dataclass(frozen=True)
class EdgeCheck:
    node: Edge
    attempts = 1

    def substituted(self, values: Mapping[sp.Symbol, sp.Expr]) -> "EdgeCheck":
        return EdgeCheck(self.node.xreplace(values))

    def points(self, chosen: list[Values], *_: Any) -> list[Values]:
        return _points(self.node.model, chosen, lambda _: [])

    def precise(self, point: Values) -> Reference | None:
        model, index = self.node.model.xreplace(dict(point)), int(self.node.args[1])
        if (pole := _hard_edge(model, index)) is not None:
            return Reference("a pole of the equation", pole, 1e6 * mp.eps * (abs(pole) + 1e-3))
        found = _edge(model, index)
        return found and Reference(
            "a double root of the equation", found[1], 1e6 * mp.eps * (abs(found[1]) + 1e-3)
        )

    def sampled(self, point: Values, seed: int) -> Iterator[Reference]:
        model = self.node.model.xreplace(dict(point))
        if (runs := checks.spectra(model, "gaussian", seed)) and not (
            algebraic.solve(model).atoms or model.has(sp.Lambda)
        ):
            found, tolerance = checks.limit_of(
                [[np.sort(x)[self.node.args[1]] for x in run] for run in runs], 2 / 3
            )
            yield Reference(checks.SIMULATION, mp.mpf(found), mp.mpf(2 * tolerance))


@dataclass(frozen=True)
class SpikeCheck:
    node: Outlier
    attempts = 1

    def substituted(self, values: Mapping[sp.Symbol, sp.Expr]) -> "SpikeCheck":
        return SpikeCheck(self.node.xreplace(values))

    def points(self, chosen: list[Values], *_: Any) -> list[Values]:
        """Strengths on both sides of the threshold, where the equation can check those below."""
        kind, quantity = self.node.kind, self.node.quantity

        def values(model: Model) -> list[float]:
            solver = algebraic.solve(model)
            if quantity == "strength":
                return [solver.ends[-1] + solver.radius * x for x in (0.3, 2)]
            if quantity == "root" and kind == "multiplicative" and solver.ends[0] < 0:
                # With eigenvalues of both signs, S is analytic within about (mean/radius)^2/4 of 0.
                return [solver.scaled_moments[1] ** 2 / x for x in (8, 30)]
            critical = threshold(model, kind, -1)
            critical = critical if 0 < abs(critical) < np.inf else 0.3
            if quantity == "root":
                return [1 / (critical * x + solver.radius * (kind == "additive")) for x in (2, 9)]
            if not algebraic.has_simple_branch(model):
                return [abs(critical) * x for x in (2, 5)]
            negative = {None: [-2 * solver.radius], -1: [-0.9], 0: []}[LEAST.get(kind)]
            shift = kind == "population" and critical < 0
            return [(critical + shift) * x - shift for x in (0.5 + 0.4 * shift, 2, 5)] + negative

        return _points(self.node.model, chosen, values)

    def precise(self, point: Values) -> Reference | None:
        node = self.node.xreplace(dict(point))
        if (equation := checks.equation_of(node.model)) is None:
            return None
        return _Bare(node, equation).reference()

    def sampled(self, point: Values, seed: int) -> Iterator[Reference]:
        node = self.node.xreplace(dict(point))
        if node.quantity not in (*LOCATIONS, *KINDS[node.kind].numerators):
            return
        ell = rounded(node.args[3])
        if ell < LEAST.get(node.kind, ell) or not (found := place(node.spiked(), node.quantity, ell))[1]:
            return
        ends = algebraic.solve(node.model).ends
        # Lanczos's method does not resolve an eigenvalue that is in a gap, or all but in the spectrum.
        if max(found[0] - ends[-1], ends[0] - found[0]) < 0.005 * (ends[-1] - ends[0]):
            return
        if runs := simulate(node.model, node.kind, ell, 1 if found[0] > ends[-1] else -1, seed):
            key = "location" if node.quantity in LOCATIONS else node.quantity
            mean, tolerance = checks.limit_of([run[key] for run in runs], checks.rate_of(node.model))
            yield Reference(
                checks.SIMULATION, mp.mpf(mean), mp.mpf(tolerance + 2 * abs(mean) / checks.SIZES[1])
            )


@dataclass(frozen=True)
class _Bare:
    """A spike from the law's equation alone, on the branch that is followed down from infinity."""

    node: Outlier
    equation: laws.Equation

    def at(self, expr: sp.Expr, m: Any, z: Any) -> Any:
        c, given = value(self.node.model.ratio or sp.S.One), value(self.node.args[3])
        companion = c * m - (1 - c) / z if expr.has(COMPANION) else 0
        return means.plain(expr, (M, COMPANION, Z, ELL))(m, companion, z, given)

    def reference(self) -> Reference | None:
        node, spiked = self.node, self.node.spiked()
        solver, given = spiked.solver, value(node.args[3])
        if node.quantity == "threshold":
            is_at_edge = (
                solver.ends[-1] not in solver.places and threshold(node.model, node.kind, -1) < np.inf
            )
            edge = _edge(node.model, -1) if is_at_edge else None
            return edge and _exactly(self.at(strength(node.kind), *edge))
        x, apart = (
            (given, True) if node.quantity == "strength" else place(spiked, node.quantity, float(given))
        )
        if apart:
            ends = (*solver.ends, *[0.0] * (node.kind != "additive"))
            return self._apart(x, float(min(abs(x - end) for end in ends)), solver.radius + abs(x))
        if x not in solver.edges or (edge := _edge(node.model, k := solver.edges.tolist().index(x))) is None:
            return None
        if (1 if k % 2 else -1) * (given - self.at(strength(node.kind), *edge)) > 1e8 * mp.eps:
            return None
        return _exactly(edge[1] if node.quantity in LOCATIONS else mp.zero)

    def _apart(self, x: Any, clearance: float, scale: float) -> Reference:
        """The root of the determinant, or the projection on its eigenvector by contour quadrature."""
        kind, quantity, equation = KINDS[self.node.kind], self.node.quantity, self.equation
        if quantity in kind.numerators:
            ratio = partial(self.at, -kind.numerators[quantity] / kind.determinant)
            radius = mp.mpf(clearance) / 8
            found = laws.round_ellipse(equation, ratio, x, radius, radius, scale, clearance / 2)
            return Reference("contour quadrature", *found)
        m = laws.transform(equation, mp.mpf(x), scale, clearance).real
        if quantity == "strength":
            return _exactly(self.at(strength(self.node.kind), m, x))

        def both(m: Any, z: Any) -> list[Any]:
            return [equation(m, z), self.at(kind.determinant, m, z)]

        return _exactly(mp.findroot(both, (m, x), tol=mp.eps**1.6, verify=False)[1])


def _exactly(y: Any) -> Reference:
    y = mp.chop(mp.re(y), 1e4 * mp.eps)
    return Reference("the bare equation", y, 1e8 * mp.eps * abs(y), scale=float(not y))
