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
from rmtsym.core.lowering.run import number
from rmtsym.core.numeric import Equations, Estimate, Values
from rmtsym.core.transcendental import precision
from rmtsym.core.verification.means import plain
from rmtsym.laws.models.base import M, Model, Z, rounded, value
from rmtsym.laws.solvers.base import Solver
from rmtsym.laws.values import OfLaw

ELL = sp.Symbol("ell", real=True)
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


def strength(kind: str) -> sp.Expr:
    """The ell that puts an outlier at z."""
    D = sp.Poly(KINDS[kind].determinant, ELL)
    return sp.expand(-D.TC() / D.LC())


class Spiked:
    """One kind of spike on a law without symbols. Arrays may hold floats or mpmath numbers."""

    def __init__(self, solver: Solver, ratio: sp.Expr | None, kind: str) -> None:
        self.solver, self.ratio, self.kind = solver, ratio, kind

    def evaluate(self, expr: sp.Expr, z: Any, ell: Any) -> Any:
        c = (value if z.dtype == object else rounded)(self.ratio) if expr.has(COMPANION) else None
        m = self.solver.transform(z) if expr.has(M) else 0
        return plain(expr, (M, COMPANION, Z, ELL))(m, c and self.solver.companion(z, c), z, ell) + 0 * z

    def _determinant(self, x: Any, ell: Any) -> Any:
        return self.evaluate(KINDS[self.kind].determinant, np.asarray(x, complex), ell).real

    def roots(self, ell: float) -> list[float]:
        """The outliers. Each gap is scanned at points that crowd towards its ends."""
        from scipy.optimize import brentq

        ends, support = self.solver.ends, self.solver.support
        ends = sorted({*ends, 0.0}) if self.kind != "additive" else ends
        far = 100 * (self.solver.radius + 1) * (abs(ell) + 1)
        steps = np.geomspace(1e-15, 0.5, 60)
        found = []
        for lo, hi in zip([ends[0] - far, *ends], [*ends, ends[-1] + far], strict=True):
            if any(a <= lo and hi <= b for a, b in support):
                continue
            x = np.unique(
                np.concatenate(
                    [
                        lo + (hi - lo) * steps,
                        hi - (hi - lo) * steps,
                        lo + abs(lo) * steps,
                        hi - abs(hi) * steps,
                    ]
                )
            )
            x = x[(lo < x) & (x < hi)]
            for k in np.flatnonzero(np.diff(np.sign(self._determinant(x, ell)))):
                found.append(
                    brentq(lambda y: self._determinant([y], ell)[0], x[k], x[k + 1], xtol=1e-300, rtol=9e-16)
                )
        return sorted(set(found))

    def chosen(self, ell: float) -> tuple[float, bool]:
        """Where the spike's eigenvalue ends up, and whether that is apart from the rest."""
        roots, ends = self.roots(ell), self.solver.ends
        if self.kind == "population":
            if roots := [x for x in roots if x > 0]:
                return roots[0], True
            # Not apart: it sticks to the interval whose range of -1/m~ holds it.
            edges: Any = np.array(self.solver.support)
            u = -1 / self.evaluate(COMPANION, edges[:, 1].astype(complex), ell).real
            k = min(int(np.searchsorted(u, 1 + ell)), len(u) - 1)
            return float(edges[k, int(ell >= 0)]), False
        outside = [x for x in roots if (x > ends[-1] if ell >= 0 else x < ends[0])]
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
        ends = [
            *(e for pair in self.solver.precise_support() for e in pair),
            *(at for at, _ in self.solver.precise_atoms()),
        ]
        return min(ends, key=lambda end: abs(end - x))

    def polished(self, x: float, ell: Any) -> Any:
        """In the root of the distance to the nearest end, in which D is smooth."""
        end = self.precise_end(x)
        side, s = mp.sign(x - end), mp.sqrt(abs(x - end))
        D = KINDS[self.kind].determinant
        s = mp.findroot(
            lambda s: self.precise(D, end + side * s * s, ell),
            (s, s * (1 + 1e-6)),
            tol=mp.eps * s,
            verify=False,
        )
        return end + side * s * s


class Outlier(OfLaw):
    """Outlier(model, kind, quantity, ell, symbol). Names are held as symbols."""

    form = "implicit"

    @property
    def kind(self) -> str:
        return str(self.args[1].name)

    @property
    def symbol(self) -> sp.Symbol:
        return self.args[4]

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set(self.model.free_symbols | self.args[3].free_symbols)

    @property
    def equations(self) -> Equations:
        kind, rho = KINDS[self.kind], sp.Symbol("rho", real=True)
        if self.args[2].name in ("threshold", "strength"):
            at = sp.Symbol("E_+", real=True) if self.args[2].name == "threshold" else self.args[3]
            return ((self.symbol, of_functions(strength(self.kind), at)),)
        D = of_functions(kind.determinant, rho).xreplace({ELL: self.args[3]})
        slope = D.diff(rho).replace(sp.Derivative, lambda f, _: sp.Function(f.name + "'")(rho))
        alignment = (
            (self.symbol, -of_functions(N, rho) / slope)
            for key, N in kind.numerators.items()
            if key == self.args[2].name
        )
        return (*alignment, (D, sp.S.Zero))

    @property
    def remark(self) -> str:
        companion = ", and m_c that of its companion" * KINDS[self.kind].determinant.has(COMPANION)
        beside = (
            " The outlier ρ is the root off the spectrum; without one, ρ is the edge and the alignment 0."
        )
        return f"m is the Stieltjes transform of the law{companion}." + beside * (
            self.args[2].name not in ("threshold", "strength")
        )

    def estimate(self, values: Values, digits: int) -> Estimate:
        model = self.model.xreplace(dict(values))
        spiked, quantity = Spiked(self.solver(values), model.ratio, self.kind), self.args[2].name
        with precision(max(2 * digits, 20) + 10):
            ell = number(self.args[3], values)
            if quantity in ("threshold", "strength"):
                found = _strength(spiked, ell if quantity == "strength" else None)
                return Estimate(found, abs(found) * mp.mpf(10) ** -digits)
            require_valid(self.kind, float(ell))
            x, apart = spiked.chosen(float(ell))
            if quantity == "root" and not apart:
                raise RmtsymError(
                    f"the transform is defined near 0 only, and {mp.nstr(1 / ell, 6)} is too far out"
                )
            if not apart and quantity != "location":
                return Estimate(mp.zero, mp.zero)
            clearance = min(abs(x - end) for end in spiked.solver.ends) / (abs(x) or 1)
            if digits <= 15:
                found = x if quantity in ("location", "root") else spiked.alignment(x, float(ell), quantity)
                return Estimate(mp.mpf(found), abs(found) * 1e-14 / (1 if found == x else min(clearance, 1)))
            found = spiked.polished(x, ell) if apart else spiked.precise_end(x)
            if quantity not in ("location", "root"):
                kind, h = KINDS[self.kind], abs(x) * clearance * mp.mpf(10) ** (-digits // 2 - 3)
                slope = (
                    spiked.precise(kind.determinant, found + h, ell)
                    - spiked.precise(kind.determinant, found - h, ell)
                ) / (2 * h)
                found = -spiked.precise(kind.numerators[quantity], found, ell) / slope
            return Estimate(found, abs(found) * mp.mpf(10) ** -digits)


def _strength(spiked: Spiked, x: Any) -> Any:
    """The strength behind an outlier at x, or with None, that at which one leaves the top of the spectrum."""
    solver = spiked.solver
    if x is None:
        top = spiked.precise_end(solver.ends[-1])
        if solver.ends[-1] in [at for at, _ in solver.atoms]:
            return mp.zero
        found = spiked.precise(strength(spiked.kind), top + (abs(top) or 1) * mp.eps * 1e6, 0)
        return mp.chop(found, mp.sqrt(mp.eps) * 1e4)
    if any(lo <= x <= hi for lo, hi in solver.support) or float(x) in solver.ends:
        raise RmtsymError(
            f"the eigenvalue {mp.nstr(x, 6)} lies in the spectrum of the law, "
            "so it is no outlier and tells no strength"
        )
    return spiked.precise(strength(spiked.kind), x, 0)


def of_functions(expr: sp.Expr, z: sp.Expr) -> sp.Expr:
    return expr.xreplace({M: sp.Function("m")(z), COMPANION: sp.Function("m_c")(z), Z: z})


LEAST = {"multiplicative": -1, "population": -1, "information-plus-noise": 0}


def require_valid(kind: str, ell: float) -> None:
    if kind in LEAST and (ell < LEAST[kind] or ell == -1):
        raise RmtsymError(
            f"ell = {ell:g}, but a spike of kind {kind} needs ell {'≥ 0' if not LEAST[kind] else '> −1'}"
        )


def outlier(model: Model, kind: str, quantity: str, ell: sp.Expr, symbol: sp.Expr) -> Outlier:
    return Outlier(model, sp.Symbol(kind), sp.Symbol(quantity), ell, symbol)
