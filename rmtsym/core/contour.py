"""Unevaluated contour integrals, residues and sums over roots: the notation of derivations in the plane."""

from typing import Any

import sympy as sp


class Binding(sp.Expr):  # type: ignore[misc]
    """An operation on a body, whose variable has no meaning outside it."""

    is_commutative = True

    def __new__(cls, body: Any, z: sp.Symbol, *where: Any) -> Any:
        args = (
            sp.Tuple(*x) if isinstance(x, tuple) else sp.sympify(x, strict=True) for x in (body, z, *where)
        )
        return sp.Expr.__new__(cls, *args)

    @property
    def body(self) -> sp.Expr:
        return self.args[0]

    @property
    def variable(self) -> sp.Symbol:
        return self.args[1]

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        outside = self.args[-1].free_symbols
        return set(sp.Tuple(*self.args[:-1]).free_symbols - {self.variable} | outside)

    def _eval_subs(self, old: sp.Basic, new: sp.Basic) -> sp.Expr | None:
        return self.func(*self.args[:-1], self.args[-1].subs(old, new)) if old == self.variable else None


class ContourIntegral(Binding):
    """ContourIntegral(body, z, contour) is 1/(2 pi i) times the anticlockwise integral of the body.

    The contour is a circle (centre, radius), or a symbol for one that is described in words.
    """

    @property
    def contour(self) -> sp.Basic:
        return self.args[2]

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        circle = self.contour.free_symbols if isinstance(self.contour, sp.Tuple) else set()
        return set(self.body.free_symbols - {self.variable} | circle)


class Residue(Binding):
    """Residue(body, z, point) is the coefficient of 1/(z - point) in the body's Laurent series."""

    @property
    def point(self) -> sp.Expr:
        return self.args[2]


class OverRoots(Binding):
    """OverRoots(body, z, polynomial, (centre, radius)) sums the body over the roots inside the circle."""

    @property
    def polynomial(self) -> sp.Expr:
        return self.args[2]

    @property
    def contour(self) -> sp.Tuple:
        return self.args[3]
