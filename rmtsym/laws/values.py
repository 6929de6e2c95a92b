"""Quantities of a law that have no closed form, and so are computed from its solver."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core import notation, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.run import float_function, precise_function
from rmtsym.core.numeric import Equations, Estimate, Named, Values
from rmtsym.core.quadrature.landmarks import landmarks
from rmtsym.core.quadrature.nodes import halvings, tanh_sinh, tanh_sinh_reach
from rmtsym.core.transcendental import precision
from rmtsym.laws import algebraic
from rmtsym.laws.models.base import Model
from rmtsym.laws.solvers.base import Solver

_MAX_LEVEL = 9


class OfLaw(Named):
    """A quantity whose first argument is a model."""

    @property
    def model(self) -> Model:
        model: Model = self.args[0]
        return model

    def solver(self, values: Values) -> Solver:
        return algebraic.solve(self.model.xreplace(dict(values)))

    @property
    def equations(self) -> Equations:
        return ()


class Edge(OfLaw):
    """Edge(model, index): the ends of the support in order, counted as in a list."""

    form = "implicit"

    @property
    def symbol(self) -> sp.Symbol:
        return sp.Symbol({0: "E_-", -1: "E_+"}.get(self.args[1], f"E_{self.args[1]}"), real=True)

    @property
    def remark(self) -> str:
        which = {0: "the lowest", -1: "the highest"}.get(self.args[1], "an")
        return f"{printing.text(self.symbol)} is {which} edge of the support, where m stops being real."

    def estimate(self, values: Values, digits: int) -> Estimate:
        solver = self.solver(values)
        if not solver.support:
            raise RmtsymError(
                f"{self.model.describe()} has no continuous part, and so no edge; see its atoms"
            )
        with precision(digits + 10):
            pairs = solver.support if digits <= 15 else solver.precise_support()
            edge = mp.mpf([x for pair in pairs for x in pair][self.args[1]])
            return Estimate(edge, abs(edge) * mp.mpf(10) ** (-13 if digits <= 15 else -digits))


class LawMean(OfLaw):
    """LawMean(model, f, x): the integral of f against the law."""

    form = "integral"

    @property
    def symbol(self) -> sp.Expr:
        return notation.mean_of(self.args[1])

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set(self.model.free_symbols | (self.args[1].free_symbols - {self.args[2]}))

    @property
    def remark(self) -> str:
        return "No closed form found for E[·], the mean over the law; it is evaluated by quadrature."

    def estimate(self, values: Values, digits: int) -> Estimate:
        _, f, x = self.args
        solver = self.solver(values)
        with precision(digits + 10):
            kinks = landmarks(f, x, values, 0.0, solver.radius / 39)
            function = precise_function(f, x, values)
            self._require_finite(solver, function, [mark.point for mark in kinks if not mark.width])
            if digits <= 15:
                rough = float_function(f, x, values)
                atoms, support = solver.atoms, solver.support

                def integrand(points: Any) -> Any:
                    y, error = rough(points := points.astype(float))
                    return np.nan_to_num(
                        np.stack([y, error + 1e-14 * abs(y)]) * solver.pdf(points), posinf=0, neginf=0
                    )
            else:
                atoms, support = solver.precise_atoms(), solver.precise_support()

                def integrand(points: Any) -> Any:
                    y = np.array([function(t) * mp.im(solver.precise(t)) / mp.pi for t in points])
                    return np.stack([y, abs(y) * mp.eps * 1000])

            terms = [mass * function(mp.mpf(at)) for at, mass in atoms]
            cuts = ([lo, *(k.point for k in kinks if lo < k.point < hi), hi] for lo, hi in support)
            parts = [_integrate(integrand, a, b, digits) for ends in cuts for a, b in pairwise(ends)]
            rounding = mp.fsum(terms, absolute=True) * mp.mpf(10) ** (1 - digits)
            return Estimate(mp.fsum(terms + [y for y, _ in parts]), rounding + mp.fsum(e for _, e in parts))

    def _require_finite(self, solver: Solver, f: Callable[[Any], Any], kinks: list[Any]) -> None:
        def refusal(cause: str) -> RmtsymError:
            return RmtsymError(
                f"the mean of {printing.text(self.args[1])} {cause}; shift or clip the function"
            )

        for at, _ in solver.atoms:
            if not mp.isfinite(f(mp.mpf(at))):
                raise refusal(f"diverges or is not real: the law has an atom at {at:.6g}")
        for lo, hi in solver.support:
            for point in (lo, *(k for k in kinks if lo < k < hi), hi):
                for side in (side for side in (-1, 1) if lo < point + side * (hi - lo) * 1e-7 < hi):
                    near = (point + side * (hi - lo) * mp.mpf(step) for step in (1e-7, 1e-11))
                    a, b = (abs(f(t)) * float(solver.pdf(np.array([float(t)]))[0]) for t in near)
                    if mp.isnan(a):
                        raise refusal(f"is not real near {float(point):.6g}, which is in the support")
                    if b > a * 10**3.84:
                        raise refusal(f"diverges at {float(point):.6g}")


def _integrate(integrand: Callable[[Any], Any], a: Any, b: Any, digits: int) -> Estimate:
    """Tanh-sinh. The integrand gives a row of values and a row of their errors."""
    total, rounding = mp.zero, mp.zero
    for level, js in halvings(tanh_sinh_reach(digits), 2):
        weights, points = map(np.array, zip(*_nodes(a, b, level, js, digits), strict=True))
        terms, errors = integrand(points) * weights
        new = mp.fsum(terms) / 2**level
        difference, total = abs(new - total / 2), total / 2 + new
        rounding = rounding / 2 + mp.fsum(errors) / 2**level
        truncation = 30 * (abs(terms[-1]) + abs(terms[-2]))
        if level > 2 and (
            difference <= rounding + truncation + abs(total) * mp.mpf(10) ** -digits or level == _MAX_LEVEL
        ):
            break
    if difference > 1e-6 * abs(total) + 1e3 * (rounding + truncation):
        raise RmtsymError(
            "the integral against the law did not converge: the function oscillates or is too singular"
        )
    return Estimate(total, difference + rounding + truncation)


def _nodes(a: Any, b: Any, level: int, js: range, digits: int) -> Iterator[tuple[Any, Any]]:
    """Weights and points, for as long as a point can be told from its end of the interval."""
    resolution = 1e-15 if digits <= 15 else 1e3 * mp.eps
    for j in js:
        distance, weight = tanh_sinh(j / 2**level, np) if digits <= 15 else tanh_sinh(mp.ldexp(j, -level), mp)
        for end, length in ((a, b - a), (b, a - b)):
            if abs(length) * distance > resolution * abs(end):
                yield abs(length) * (weight if j else weight / 2), end + length * distance
