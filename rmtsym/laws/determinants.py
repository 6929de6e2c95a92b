"""The determinant equation of each kind of spike, and its solutions in the gaps of a law.

A spike of rank one makes u'Qu = N/D, where N and D are rational in z, in the law's m(z) and in the
companion's. An outlier is a root of D, and its squared alignment with u is minus the residue there.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.verification.means import plain
from rmtsym.laws.models.base import M, Z, rounded, value
from rmtsym.laws.population.bracket import increasing_root
from rmtsym.laws.solvers.base import Solver

ELL = sp.Symbol("ell", real=True)
RHO = sp.Symbol("rho", real=True)
COMPANION = sp.Symbol("m_c")


class Kind(NamedTuple):
    setting: str
    rule: str
    determinant: sp.Expr
    numerators: Mapping[str, sp.Expr]


KINDS = {
    "additive": Kind("M + ℓuuᵀ", "by the Sherman-Morrison formula", 1 + ELL * M, {"alignment": M}),
    "multiplicative": Kind(
        "(I + ℓuuᵀ)^(1/2) M (I + ℓuuᵀ)^(1/2)",
        "by the Sherman-Morrison formula",
        1 + ELL + ELL * Z * M,
        {"alignment": M},
    ),
    "population": Kind(
        "a population with the further eigenvalue 1 + ℓ along u",
        "by block inversion and the trace lemma",
        1 + (1 + ELL) * COMPANION,
        {"alignment": -1 / Z},
    ),
    "information-plus-noise": Kind(
        "(X + L)(X + L)ᵀ/n with L = √(nℓ)·uvᵀ",
        "by Woodbury's identity",
        1 - ELL * Z * M * COMPANION,
        {"alignment": M, "right_alignment": COMPANION},
    ),
}
# The bound below which a strength no longer gives a covariance.
LEAST = {"multiplicative": -1, "population": -1, "information-plus-noise": 0}


def strength(kind: str) -> sp.Expr:
    """The ell that puts an outlier at z."""
    D = sp.Poly(KINDS[kind].determinant, ELL)
    return sp.expand(-D.TC() / D.LC())


def strength_at_pole(kind: str, x: Any) -> int:
    """Where m is infinite any strength gives an outlier, unless that is at 0, which no scaling moves."""
    return -1 if kind == "population" or (x == 0 and kind != "additive") else 0


class Spiked:
    """One kind of spike on a law without symbols. Arrays may hold floats or mpmath numbers."""

    def __init__(self, solver: Solver, ratio: sp.Expr | None, kind: str) -> None:
        self.solver, self.ratio, self.kind = solver, ratio, kind

    def evaluate(self, expr: sp.Expr, z: Any, ell: Any) -> Any:
        c = (value if z.dtype == object else rounded)(self.ratio) if expr.has(COMPANION) else None
        m = self.solver.transform(z) if expr.has(M) else 0
        if expr == KINDS["multiplicative"].determinant:
            return 1 + ell * self.solver.rest(z, m)
        return plain(expr, (M, COMPANION, Z, ELL))(m, c and self.solver.companion(z, c), z, ell) + 0 * z

    def _determinant(self, x: Any, ell: Any) -> Any:
        return self.evaluate(KINDS[self.kind].determinant, np.asarray(x, complex), ell).real

    def _stretches(self, ell: float) -> list[tuple[float, float]]:
        """The gaps, with what lies below the spectrum first and what lies above it last."""
        ends, support = self.solver.ends, self.solver.support
        ends = sorted({*ends, 0.0}) if self.kind != "additive" else ends
        far = 100 * (self.solver.radius + 1) * (abs(ell) + 1) * max(1, rounded(self.ratio or sp.S.One))
        pairs = zip([ends[0] - far, *ends], [*ends, ends[-1] + far], strict=True)
        return [(lo, hi) for lo, hi in pairs if not any(a <= lo and hi <= b for a, b in support)]

    def _roots_in(
        self, stretches: list[tuple[float, float]], ell: float, closest: float = 1e-15
    ) -> list[float]:
        """In ascending order, from a scan at points that crowd towards the ends of each stretch."""
        scans = [_crowding(lo, hi, closest) for lo, hi in stretches]
        x, stretch = np.concatenate([[], *scans]), np.repeat(range(len(scans)), list(map(len, scans)))
        values = self._determinant(x, ell)
        if not len(k := np.flatnonzero(np.diff(values > 0) & (np.diff(stretch) == 0))):
            return []
        lo, hi, signs = x[k], x[k + 1], np.where(values[k] > 0, -1, 1)

        def rising(y: Any, index: Any) -> tuple[Any, Any]:
            """D with the slope of a short chord inside the bracket."""
            other = y + 1e-4 * (np.where(y < (lo + hi)[index] / 2, hi[index], lo[index]) - y)
            here, there = self._determinant(np.append(y, other), ell).reshape(2, -1) * signs[index]
            return here, (there - here) / (other - y)

        start = lo + (hi - lo) * values[k] / (values[k] - values[k + 1])
        with np.errstate(all="ignore"):
            found = increasing_root(rising, start.clip(lo, hi), lo, hi, np.full(len(k), 2e-16))
        return list(np.unique(found).tolist())

    def roots(self, ell: float) -> list[float]:
        """The outliers."""
        return self._roots_in(self._stretches(ell), ell)

    def outside(self, ell: float, is_top: bool) -> list[float]:
        """The roots beyond one end, the farthest first. Points close to an edge are costly, so come last."""
        ends = self.solver.ends
        beyond = [x for x in self._stretches(ell) if (x[0] >= ends[-1] if is_top else x[1] <= ends[0])]
        return sorted(self._roots_in(beyond, ell, 1e-4) or self._roots_in(beyond, ell), reverse=is_top)

    def chosen(self, ell: float) -> tuple[float, bool]:
        """Where the spike's eigenvalue ends up, and whether that is apart from the rest."""
        ends = self.solver.ends
        if self.kind == "population":
            if roots := [x for x in self.roots(ell) if x > 0]:
                return roots[0], True
            # Not apart: it sticks to the edge whose u = -1/m~ is the nearest to its own eigenvalue.
            edges = self.solver.edges
            if not len(edges):
                return ends[-1], False
            off_zero = edges - 1e-30 * self.solver.radius * (edges == 0) + 0j
            with np.errstate(all="ignore"):
                u = -1 / self.evaluate(COMPANION, off_zero, ell).real
            middles = (u[1:] + u[:-1]) / 2
            return float(edges[np.searchsorted(middles - 1e-6 * np.abs(np.diff(u)), 1 + ell)]), False
        outside = self.outside(ell, is_top=ell >= 0)
        return (outside[0], True) if outside else (ends[-1] if ell >= 0 else ends[0], False)

    def alignment(self, x: float, ell: float, name: str) -> float:
        """Minus the residue of N/D, with the slope of D by Cauchy's formula on a small circle."""
        kind = KINDS[self.kind]
        radius = min(abs(x - end) for end in {*self.solver.ends, *([0.0] * (self.kind != "additive"))}) / 3
        w = np.exp(1j * np.pi * (np.arange(16) + 0.5) / 16)
        slope = (self.evaluate(kind.determinant, x + radius * w, ell) / w).real.mean() / radius
        return float(-self.evaluate(kind.numerators[name], np.array([x + 0j]), ell)[0].real / slope)

    def precise(self, expr: sp.Expr, x: Any, ell: Any) -> Any:
        return mp.re(self.evaluate(expr, np.array([x], dtype=object), ell)[0])

    def precise_end(self, x: float) -> Any:
        solver = self.solver
        end = min(solver.ends, key=lambda end: abs(end - x))
        if end in solver.places:
            return solver.precise_atoms()[solver.places.searchsorted(end)][0]
        return solver.precise_edge(end)

    def critical(self, x: float) -> Any:
        """The strength at which an outlier leaves the edge or the atom x."""
        solver, end = self.solver, self.precise_end(x)
        if x in solver.places or solver.is_unbounded_at(x):
            return mp.mpf(strength_at_pole(self.kind, x))
        outwards = 1 if solver.edges.tolist().index(x) % 2 else -1
        found = self.precise(strength(self.kind), end + outwards * (abs(end) or 1) * mp.eps * 1e6, 0)
        return mp.chop(found, mp.sqrt(mp.eps) * 1e4 * min(solver.radius, 1))

    def polished(self, x: Any, ell: Any) -> Any:
        """In the root of the distance to the nearest end, in which D is smooth."""
        end = self.precise_end(x)
        side, s = mp.sign(x - end), mp.sqrt(abs(x - end))
        D = KINDS[self.kind].determinant
        other, there = s * (1 + 1e-6), self.precise(D, end + side * (s * (1 + 1e-6)) ** 2, ell)
        for _ in range(60):  # the secant method
            here = self.precise(D, end + side * s * s, ell)
            if here == there or abs(s - other) <= mp.eps**0.6 * abs(s):
                return end + side * s * s
            other, there, s = s, here, s - here * (s - other) / (here - there)
        raise RmtsymError(f"the outlier near {float(x):.6g} could not be refined; ask for fewer digits")


def _crowding(lo: float, hi: float, closest: float) -> Any:
    """Points between the two, down to this share of the length or of the end itself from each end."""
    steps = np.geomspace(closest, 0.5, round(-4 * np.log10(closest)))
    x = np.unique(
        [
            end + length * steps
            for end, length in ((lo, hi - lo), (hi, lo - hi), (lo, abs(lo)), (hi, -abs(hi)))
        ]
    )
    # Closer than this, the map of a shifted or inverted law could round a point onto its atom.
    return x[(lo + 9e-16 * abs(lo) < x) & (x < hi - 9e-16 * abs(hi))]


def of_functions(expr: sp.Expr, z: sp.Expr) -> sp.Expr:
    return expr.xreplace({M: sp.Function("m")(z), COMPANION: sp.Function("m_c")(z), Z: z})


def require_valid(kind: str, ell: float) -> None:
    if kind in LEAST and (ell < LEAST[kind] or ell == -1):
        raise RmtsymError(
            f"ell = {ell:g}, but a spike of kind {kind} needs ell {'≥ 0' if not LEAST[kind] else '> −1'}"
        )
