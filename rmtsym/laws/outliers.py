"""The threshold, location and alignments of a spike as numbers, where they have no closed form."""

from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.run import number
from rmtsym.core.numeric import Equations, Estimate, Values
from rmtsym.core.transcendental import precision
from rmtsym.laws import algebraic
from rmtsym.laws.determinants import (
    COMPANION,
    ELL,
    KINDS,
    LEAST,
    RHO,
    Spiked,
    of_functions,
    require_valid,
    strength,
)
from rmtsym.laws.models.base import Model
from rmtsym.laws.values import OfLaw

# The end of the spectrum that each threshold belongs to.
THRESHOLDS = {"threshold": -1, "lower_threshold": 0}
# "root" must be apart from the spectrum, and a kernel's own "upper" and "lower" may be in a gap.
LOCATIONS = ("location", "root", "upper", "lower")
NEVER_APART = "negative eigenvalues keep any scaling from lifting an outlier"


class Outlier(OfLaw):
    """Outlier(model, kind, quantity, ell, symbol). For the quantity "strength", ell is the eigenvalue."""

    form = "implicit"

    @property
    def kind(self) -> str:
        return str(self.args[1].name)

    @property
    def quantity(self) -> str:
        return str(self.args[2].name)

    @property
    def symbol(self) -> sp.Symbol:
        return self.args[4]

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set(self.model.free_symbols | self.args[3].free_symbols)

    @property
    def equations(self) -> Equations:
        kind, quantity = KINDS[self.kind], self.quantity
        if quantity in THRESHOLDS:
            end = sp.Symbol("E_+" if THRESHOLDS[quantity] else "E_-", real=True)
            return ((self.symbol, of_functions(strength(self.kind), end)),)
        if quantity == "strength":
            return ((self.symbol, of_functions(strength(self.kind), self.args[3])),)
        rho = self.symbol if quantity in LOCATIONS else RHO
        D = of_functions(kind.determinant, rho).xreplace({ELL: self.args[3]})
        if quantity in LOCATIONS:
            return ((D, sp.S.Zero),)
        slope = D.diff(rho).replace(sp.Derivative, lambda f, _: sp.Function(f.name + "'")(rho))
        return ((self.symbol, -of_functions(kind.numerators[quantity], rho) / slope), (D, sp.S.Zero))

    @property
    def remark(self) -> str:
        if self.quantity in LOCATIONS:
            return f"{printing.text(self.symbol)} is the root off the spectrum, or without one the edge."
        companion = ", and m_c that of its companion" * KINDS[self.kind].determinant.has(COMPANION)
        if self.quantity in KINDS[self.kind].numerators:
            return "Where no outlier separates, an alignment is 0."
        return f"m is the Stieltjes transform of the law{companion}."

    def spiked(self, values: Values = ()) -> Spiked:
        return Spiked(self.solver(values), self.model.xreplace(dict(values)).ratio, self.kind)

    def estimate(self, values: Values, digits: int) -> Estimate:
        spiked, quantity = self.spiked(values), self.quantity
        with precision(max(2 * digits, 20) + 14):
            ell = number(self.args[3], values)
            if quantity in THRESHOLDS:
                found = _threshold(
                    self.model.xreplace(dict(values)), self.kind, THRESHOLDS[quantity], mp.prec
                )
                if found == mp.inf:
                    raise RmtsymError(f"the threshold is infinite: {NEVER_APART}; try an additive spike")
            elif quantity == "strength":
                found = _strength(spiked, ell)
            else:
                return _outlier(spiked, quantity, ell, digits)
            return Estimate(found, abs(found) * mp.mpf(10) ** -digits)


@lru_cache(maxsize=256)
def _threshold(model: Model, kind: str, index: int, prec: int) -> Any:
    """Kept, since a sweep in ell asks for it at every point."""
    solver = algebraic.solve(model)
    found = Spiked(solver, model.ratio, kind).critical(solver.ends[index])
    # An outlier needs -1 - z m(z) = 1/ell, and negative eigenvalues can keep the left side below 0.
    if kind == "multiplicative" and index and solver.ends[0] < 0 and not 0 <= found < 1e-4 / mp.sqrt(mp.eps):
        return mp.inf
    return found


def threshold(model: Model, kind: str, index: int) -> float:
    """For a law without symbols. It may be infinite."""
    with precision(44):
        return float(_threshold(model, kind, index, mp.prec))


def place(spiked: Spiked, quantity: str, ell: float) -> tuple[float, bool]:
    """Where the eigenvalue that the quantity is about ends up, and whether that is apart from the rest."""
    if quantity in ("upper", "lower") and not ell:
        return spiked.solver.ends[-(quantity == "upper")], False
    if quantity in ("upper", "lower") and (roots := spiked.roots(ell)):
        return roots[0], True
    if quantity == "root" and spiked.kind == "multiplicative" and spiked.solver.scaled_moments[1] < -1e-14:
        # The S-transform's branch comes in from z = ell E[x].
        outside = spiked.outside(ell, is_top=ell < 0)
        return (outside[0], True) if outside else (spiked.solver.ends[-(ell < 0)], False)
    return spiked.chosen(ell)


def _outlier(spiked: Spiked, quantity: str, ell: Any, digits: int) -> Estimate:
    if quantity != "root":
        require_valid(spiked.kind, float(ell))
    x, apart = place(spiked, quantity, float(ell))
    if (close := _at_threshold(spiked, x, ell)) is not None:
        (x, apart), digits = close, max(digits, 16)
    if quantity == "root" and not apart:
        raise RmtsymError(f"the transform is defined near 0 only, and {mp.nstr(1 / ell, 6)} is too far out")
    if not apart and quantity not in LOCATIONS:
        return Estimate(mp.zero, mp.zero)
    if digits <= 15:
        # Far out 1 + z m cancels, and close in so does the distance to the spectrum.
        error = 1e-14 * (1 + abs(x) / spiked.solver.radius * (spiked.kind != "additive"))
        if spiked.kind == "multiplicative":
            # There 1 + z m is -1/ell, which a tiny mean makes small close in.
            error += 1e-15 * abs(float(ell)) / (1 + abs(x) / spiked.solver.radius)
        if quantity in LOCATIONS:
            return Estimate(mp.mpf(x), error * (abs(x) + spiked.solver.radius * apart / 100))
        clearance = min(abs(x - end) for end in spiked.solver.ends) / (abs(x) or 1)
        found = spiked.alignment(x, float(ell), quantity)
        return Estimate(mp.mpf(found), abs(found) * error / min(clearance, 1))
    with mp.extraprec(mp.prec if close else 0):
        found = spiked.polished(x, ell) if apart else spiked.precise_end(x)
        if quantity not in LOCATIONS:
            found = _residue(spiked, quantity, found, ell, digits)
    return Estimate(found, abs(found) * mp.mpf(10) ** -digits)


def _at_threshold(spiked: Spiked, x: float, ell: Any) -> tuple[Any, bool] | None:
    """An outlier is (ell - threshold)^2 from its edge, so close to the threshold float64 cannot see it."""
    solver = spiked.solver
    for k, edge in enumerate(solver.edges.tolist()):
        if (
            abs(x - edge) < 1e-9 * abs(edge)
            and edge not in solver.places
            and not solver.is_unbounded_at(edge)
        ):
            outwards, scale = 1 if k % 2 else -1, abs(ell) + (spiked.kind == "population")
            beside = np.array([edge + outwards * 1e-13 * abs(edge) + 0j])
            if abs(spiked.evaluate(strength(spiked.kind), beside, 0)[0] - ell) < 1e-3 * scale:
                excess = outwards * (ell - spiked.critical(edge)) / scale
                if excess <= mp.sqrt(mp.eps) * 1e4:
                    return edge, False
                return spiked.precise_end(edge) + outwards * abs(edge) * excess**2 / 100, True
    return None


def _residue(spiked: Spiked, quantity: str, x: Any, ell: Any, digits: int) -> Any:
    """Minus that of N/D, with the slope of D by a central difference."""
    kind, h = KINDS[spiked.kind], abs(x - spiked.precise_end(x)) * mp.mpf(10) ** (-digits // 2 - 3)
    above, below = (spiked.precise(kind.determinant, x + side * h, ell) for side in (1, -1))
    return -spiked.precise(kind.numerators[quantity], x, ell) * 2 * h / (above - below)


def _strength(spiked: Spiked, x: Any) -> Any:
    """The strength behind an outlier at x."""
    solver, shown = spiked.solver, mp.nstr(x, 6)
    if any(lo <= x <= hi for lo, hi in solver.support) or float(x) in solver.ends:
        raise RmtsymError(
            f"the eigenvalue {shown} lies in the spectrum of the law, "
            "so it is no outlier and tells no strength"
        )
    found = spiked.precise(strength(spiked.kind), x, 0) if x or spiked.kind == "additive" else -mp.one
    if spiked.kind in LEAST and found <= LEAST[spiked.kind]:
        raise RmtsymError(f"no spike of kind {spiked.kind} puts an outlier at {shown}; try another kind")
    return found


def outlier(model: Model, kind: str, quantity: str, ell: sp.Expr, symbol: sp.Expr) -> Outlier:
    return Outlier(model, sp.Symbol(kind), sp.Symbol(quantity), ell, symbol)
