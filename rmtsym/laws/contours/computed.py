"""Numbers for what has no closed form, and the check of a result by quadrature."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import sympy as sp
from mpmath import mp

from rmtsym.core import printing
from rmtsym.core.contour import Binding, ContourIntegral, OverRoots, Residue
from rmtsym.core.errors import RmtsymError
from rmtsym.core.numeric import Equations, Estimate, Named, Values, restricted
from rmtsym.core.transcendental import precision
from rmtsym.core.verification.compare import Reference
from rmtsym.laws.contours.digits import number, roots, settled
from rmtsym.laws.contours.series import elementary
from rmtsym.laws.contours.singularities import isolating_radius
from rmtsym.reference.contour import circle_integral

# Stands for i inside a Computed, since real evaluation takes an i for a value outside the domain.
UNIT = sp.Symbol("i")


class Computed(Named):
    """Computed(symbol, node): a name for a real contour integral, residue or sum over roots.

    Where the node is complex the symbol is re(name) or im(name), and this is that part of it.
    """

    @property
    def symbol(self) -> sp.Expr:
        return self.args[0]

    @property
    def letter(self) -> sp.Symbol:
        return self.symbol.args[0] if self.symbol.args else self.symbol

    @property
    def node(self) -> Binding:
        return self.args[1].xreplace({UNIT: sp.I})  # type: ignore[no-any-return]

    @property
    def form(self) -> str:  # type: ignore[override]
        return "implicit" if isinstance(self.node, OverRoots) else "integral"

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return self.node.free_symbols

    @property
    def equations(self) -> Equations:
        return ((self.letter, self.node),)

    @property
    def remark(self) -> str:
        name = printing.text(self.letter)
        if isinstance(self.node, OverRoots):
            return f"The roots in {name} are found numerically, to any precision."
        return f"No closed form found for {name}; it is evaluated by quadrature, to any precision."

    def estimate(self, values: Values, digits: int) -> Estimate:
        value, error = _estimate(self.node.xreplace(dict(restricted(values, self))), digits)
        return Estimate(mp.im(value) if isinstance(self.symbol, sp.im) else mp.re(value), error)

    def as_sympy(self) -> sp.Expr:
        node, z = self.node, self.node.variable
        if isinstance(node, OverRoots) and all(c.is_Rational for c in sp.Poly(node.polynomial, z).coeffs()):
            centre, radius = node.contour
            node = sp.Add(
                *(
                    _if_inside(node, x, centre, radius)
                    for x in sp.Poly(node.polynomial, z).all_roots(radicals=False)
                )
            )
        return self.symbol.func(node, evaluate=False) if self.symbol.args else node


def _if_inside(node: OverRoots, root: sp.Expr, centre: sp.Expr, radius: sp.Expr) -> sp.Expr:
    term = node.body.xreplace({node.variable: root})
    if node.contour.free_symbols:
        return sp.Piecewise(
            (term, sp.Lt(sp.Abs(root - centre, evaluate=False), radius, evaluate=False)), (0, True)
        )
    return term if abs((root.eval_approx(40) - centre).evalf(40)) < radius else sp.S.Zero


def roots_inside(p: sp.Expr, z: sp.Symbol, centre: sp.Expr, radius: sp.Expr) -> list[Any]:
    """Rough values of the roots inside the circle. Raises if one is on it."""
    depths = settled(
        lambda: [number(radius) - abs(x - number(centre)) for x in roots(p, z)], p, centre, radius
    )
    found = settled(lambda: roots(p, z), p, centre, radius)
    if not all(depths):
        raise RmtsymError(
            f"the root {mp.nstr(found[depths.index(0)], 6)} of {printing.text(p)} is a singularity on the "
            "contour, so the integral does not exist; change the radius or the center"
        )
    return [x for x, depth in zip(found, depths, strict=True) if depth > 0]


@lru_cache(maxsize=256)
def _estimate(node: Binding, digits: int) -> Estimate:
    z = node.variable
    if isinstance(node, OverRoots):
        inside, sums = roots_inside(node.polynomial, z, *node.contour), []
        for extra in (10, 30):
            with precision(digits + extra):
                found = roots(node.polynomial, z)
                terms = [number(node.body, {z: min(found, key=lambda y: abs(y - x))}) for x in inside]
                sums.append(Estimate(mp.fsum(terms), mp.fsum(terms, absolute=True) * mp.eps * 1e20))
        return Estimate(sums[1].value, abs(sums[1].value - sums[0].value) + sums[1].error)
    with precision(digits + 6):
        # Not the circle that the check takes round a residue.
        value, error = quadrature(node, 1.25)
    if not mp.isfinite(error):
        raise RmtsymError(
            f"the quadrature of {printing.text(node)} does not converge: a singularity is on the contour or "
            "very near it; change the radius or the center"
        )
    return Estimate(value, error)


def quadrature(node: Binding, scale: float = 1) -> Estimate:
    """A contour integral or a residue without parameters, at the working precision."""
    z = node.variable
    exact_centre = node.point if isinstance(node, Residue) else node.contour[0]
    with mp.extraprec(40):
        centre = number(exact_centre)
        if isinstance(node, Residue):
            radius = scale * isolating_radius(elementary(node.body, z), z, node.point)
        else:
            radius = number(node.contour[1])
    lost = max(0, mp.mag(centre) - mp.mag(radius)) if centre else 0
    with mp.extraprec(lost):
        with mp.extraprec(40):
            centre = number(exact_centre)
        f = sp.lambdify(z, node.body, "mpmath", dummify=True, docstring_limit=0)
        return Estimate(*circle_integral(f, centre, radius))


@dataclass(frozen=True)
class Quadrature:
    """The check: one part of the integral of the user's own function, by the trapezoid rule."""

    node: ContourIntegral | Residue
    part: Literal["real", "imag"] = "real"

    def substituted(self, values: Mapping[sp.Symbol, sp.Expr]) -> "Quadrature":
        return Quadrature(self.node.xreplace(values), self.part)

    def precise(self, point: Values) -> Reference:
        try:
            value, error = _checked(self.node.xreplace(dict(point)), mp.prec)
        except (RmtsymError, ZeroDivisionError):
            value, error = mp.zero, mp.inf
        return Reference("contour quadrature", getattr(value, self.part), error)

    def sampled(self, point: Values, seed: int) -> Iterator[Reference]:
        return iter(())


@lru_cache(maxsize=64)
def _checked(node: Binding, prec: int) -> Estimate:
    return quadrature(node)
