"""Quantities of a law that have no closed form, and so are computed from its solver."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core import notation, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.run import float_function, precise_function
from rmtsym.core.numeric import Estimate, Named, Passage, Values
from rmtsym.core.quadrature.grids import FLOAT_DIGITS
from rmtsym.core.quadrature.landmarks import landmarks
from rmtsym.core.transcendental import precision
from rmtsym.laws import algebraic
from rmtsym.laws.models.base import M, Model, Z, value
from rmtsym.laws.solvers import integrals
from rmtsym.laws.solvers.base import Solver
from rmtsym.laws.solvers.scanned import Scanned

_PATIENCE = 60  # digits, after which a mean that may be exactly 0 is given up


class OfLaw(Named):
    """A quantity whose first argument is a model."""

    @property
    def model(self) -> Model:
        model: Model = self.args[0]
        return model

    def solver(self, values: Values) -> Solver:
        return algebraic.solve(self.model.xreplace(dict(values)))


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
            rough = float(solver.edges[int(self.args[1])])
            edge = mp.mpf(rough if digits <= 15 else solver.precise_edge(rough))
            return Estimate(edge, abs(edge) * mp.mpf(10) ** (-13 if digits <= 15 else -digits))


class End(Edge):
    """End(model, index): the least (0) or the greatest (-1) point of the law, be it an edge or an atom."""

    @property
    def remark(self) -> str:
        return f"{printing.text(self.symbol)} is the {'top' if self.args[1] else 'bottom'} of the spectrum."

    def estimate(self, values: Values, digits: int) -> Estimate:
        solver = self.solver(values)
        if solver.ends[self.args[1]] not in solver.places:
            return super().estimate(values, digits)
        with precision(digits + 10):
            x = solver.precise_atoms()[self.args[1]][0]
            return Estimate(x, abs(x) * mp.eps)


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
            name = printing.text(f)
            g = integrals.Integrand(name, precise_function(f, x, values), float_function(f, x, values))
            atoms = solver.atoms if digits <= FLOAT_DIGITS else solver.precise_atoms()
            terms = [mass * _at_atom(g, mp.mpf(at)) for at, mass in atoms]
            kinks = (mark.point for mark in landmarks(f, x, values, 0.0, solver.radius / 39))
            panels = integrals.panels(solver, g, kinks, digits)
            if self._vanishes_by_symmetry():
                return Estimate(mp.zero, mp.zero)
            continuous, error = integrals.integral(solver, g, panels, digits)
            total = mp.fsum([*terms, continuous])
            error += mp.fsum(terms, absolute=True) * mp.mpf(10) ** (1 - digits)
        if panels and digits > _PATIENCE and abs(total) < error:
            raise RmtsymError(f"the mean of {name} is within {mp.nstr(2 * error, 1)} of 0, and may be 0")
        return Estimate(total, error)

    def _vanishes_by_symmetry(self) -> bool:
        _, f, x = self.args
        if f + f.xreplace({x: -x}) != 0 or not algebraic.has_simple_branch(self.model):
            return False
        p: sp.Expr = algebraic.polynomial(self.model)
        return bool(sp.expand(p - p.xreplace({M: -M, Z: -Z})) == 0)


class Moment(LawMean):
    """A moment of a law that has neither a polynomial nor a series: a part of another law's moments."""

    def estimate(self, values: Values, digits: int) -> Estimate:
        """Over the law that an image comes from: the map may squeeze an interval, or move a hard edge."""
        model, f, x = self.args
        if model.image is not None:
            return Moment(model.args[0], f.xreplace({x: model.image}), x).estimate(values, digits)
        if isinstance(solver := self.solver(values), Scanned) and f.is_polynomial(x):
            with precision(digits + 10):
                return Estimate(*_by_circle(solver, precise_function(f, x, values), sp.degree(f, x), digits))
        return super().estimate(values, digits)

    @property
    def symbol(self) -> sp.Expr:
        letter = sp.Symbol(f"mu{sp.degree(self.args[1])}")
        tag = hashlib.blake2b(str(self.model).encode(), digest_size=2).hexdigest()
        return notation.Written(f"{letter}_{tag}", printing.latex(letter), printing.text(letter))

    def passage(self, beside: Sequence[Named]) -> Passage:
        """One sentence for all the moments of one law."""
        own = [x for x in beside if isinstance(x, Moment) and x.model == self.model]
        own.sort(key=lambda x: sp.degree(x.args[1]))
        names = ", ".join(printing.text(x.symbol) for x in own)
        means = ", ".join(printing.text(notation.mean_of(x.args[1])) for x in own)
        verb = "is" if len(own) == 1 else "are"
        return (f"{names} {verb} {means} for {self.model.describe()}, evaluated numerically.",)


class MassBelow(OfLaw):
    """MassBelow(model, x): the CDF."""

    def estimate(self, values: Values, digits: int) -> Estimate:
        solver, digits = self.solver(values), max(digits, FLOAT_DIGITS + 1)
        with precision(digits + 10):
            x = value(self.args[1])
            atoms = mp.fsum(mass for at, mass in solver.precise_atoms() if at - x <= 100 * mp.eps * abs(x))
            mass, error = integrals.mass_below(solver, x, digits)
            return Estimate(atoms + mass, atoms * mp.eps + error)


def _by_circle(solver: Solver, f: Any, degree: int, digits: int) -> tuple[Any, Any]:
    """The mean of a polynomial by Cauchy's formula, which needs no search for the support."""
    count = degree + digits + 4  # on the upper half of a circle of four radii
    z = np.array([4 * solver.radius * mp.expjpi((k + mp.mpf(0.5)) / count) for k in range(count)])
    is_float = digits <= FLOAT_DIGITS
    m = solver.near(z.astype(complex)) if is_float else solver.transform(z)
    terms = [-f(y) * y * mp.mpc(w) / count for y, w in zip(z, m, strict=True)]
    share = 3e-15 if is_float else mp.mpf(10) ** (-digits - 4)
    return mp.fsum(terms).real, share * mp.fsum(terms, absolute=True)


def _at_atom(f: integrals.Integrand, x: Any) -> Any:
    """At 0 the limit from the right will do, as is the custom for x log x."""
    y = f.precise(x)
    if x == 0 and mp.isnan(y):
        near, y = (f.precise(mp.eps**k) for k in (8, 16))
        y = mp.chop(y, mp.eps**2) if abs(near - y) <= mp.eps else mp.nan
    if not mp.isfinite(y):
        raise f.refusal(f"diverges or is not real: the law has an atom at {float(x):.6g}")
    return y
