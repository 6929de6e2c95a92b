"""Laws with a quadratic equation and one interval, whose transform, edges and atoms have closed forms."""

from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from rmtsym.core.algebra import length
from rmtsym.core.numeric import numerics
from rmtsym.laws import algebraic
from rmtsym.laws.models.base import M, Model, Z
from rmtsym.laws.moments import moments
from rmtsym.laws.shorten import linear_roots, short


class Radical(NamedTuple):
    """m = (constant + factor sqrt(z - lower) sqrt(z - upper))/denominator, with two principal roots."""

    constant: sp.Expr
    factor: sp.Expr
    denominator: sp.Expr
    lower: sp.Expr
    upper: sp.Expr
    discriminant: sp.Expr  # factor^2 (z - lower)(z - upper)
    model: Model

    def with_root(self, root: sp.Expr) -> sp.Expr:
        return (self.constant + self.factor * root) / self.denominator

    def beside(self, x: sp.Expr, side: int) -> sp.Expr:
        """m at a real x above (1) or below (-1) the interval. Below it both roots are imaginary."""
        constant, factor, denominator, _, _, square = (y.xreplace({Z: x}) for y in self[:6])
        if sp.sign(factor).is_number and factor != 0:
            factor = sp.sign(factor)
        else:
            square = sp.factor(self.discriminant / self.factor**2).xreplace({Z: x})
        flip = -1 if denominator.could_extract_minus_sign() else 1
        root = sp.sqrt(min(square, sp.expand(square), key=length))
        return (flip * constant + flip * side * factor * root) / (flip * denominator)

    def atoms(self) -> list[tuple[sp.Expr, sp.Expr]] | None:
        """Each pole with its mass. A negative mass means that the pole is the other branch's."""
        places = linear_roots(self.denominator, Z)
        if len(places) != sp.degree(self.denominator, Z):
            return None
        slope = self.denominator.diff(Z)
        # The law's branch has the pole where its root has the sign of the constant, and so doubles it.
        return [(x, short((-2 * self.constant / slope).xreplace({Z: x}) * self._sign(x))) for x in places]

    def offset(self, pole: sp.Expr) -> sp.Expr:
        """A short expression that is positive if the pole is above the interval, and negative if below."""
        if (sign := self._sign(pole)).is_number:
            return sign * sp.Mul(*sp.fraction(sp.factor(self._weight(pole))))
        return 2 * pole - sp.expand(self.lower + self.upper)

    def _weight(self, pole: sp.Expr) -> sp.Expr:
        return (-self.factor / self.denominator.diff(Z)).xreplace({Z: pole})

    def _sign(self, pole: sp.Expr) -> sp.Expr:
        """No pole can cross the support, so a sign that holds at some parameters holds at those between."""
        x = sp.factor((2 * pole - self.lower - self.upper) * self._weight(pole))
        if (sign := sp.sign(x)).is_number:
            return sign or sp.S.One
        seen = {sp.sign(x.xreplace(values)) for values, _ in algebraic.instances(self.model, 6)} - {0}
        return seen.pop() if len(seen) == 1 else sign


@lru_cache(maxsize=128)
def radical(model: Model) -> Radical | None:
    """The quadratic formula, if the polynomial is quadratic and its discriminant has two simple roots."""
    p = algebraic.polynomial(model)
    if p is None or sp.degree(p, M) != 2 or numerics(p):
        return None
    A, B, C = sp.Poly(p, M).all_coeffs()
    square, free = sp.S.One, sp.S.One
    for x in sp.Mul.make_args(sp.factor(B * B - 4 * A * C)):
        base, power = x.as_base_exp() if x.has(Z) else (x, 1)
        square, free = square * base ** (power // 2), free * base ** (power % 2)
    if sp.degree(free, Z) != 2:
        return None
    a, b, c = sp.Poly(free, Z).all_coeffs()
    # The root is 2 A m + B, so the series of m at infinity fixes its sign, whatever the parameters.
    top = sp.degree(square, Z) + 1
    count = max(int(sp.degree(A, Z) - 1 - top), 0)
    series = -sp.Add(*(x * Z ** (count - k) for k, x in enumerate(moments(model, count))))
    root = sp.Poly(2 * A * series + B * Z ** (count + 1), Z)
    lead = short(sp.expand(root.coeff_monomial(Z ** (top + count + 1)) / sp.LC(square, Z)))
    if sp.expand(lead * lead - a) != 0:
        return None
    centre, half = sp.factor(-b / (2 * a)), _square_root((b * b - 4 * a * c) / (4 * a * a))
    lower, upper = short(centre - half), short(centre + half)
    return Radical(short(-B), square * lead, sp.factor(2 * A), lower, upper, B * B - 4 * A * C, model)


def atoms(model: Model) -> list[tuple[sp.Expr, sp.Expr]] | None:
    """Each place that may hold an atom, with its mass or else 0."""
    if model.degree == 1 or (found := radical(model)) is None or (poles := found.atoms()) is None:
        return model.atoms()
    return [(x, sp.Max(mass, 0)) for x, mass in poles]


def _square_root(x: sp.Expr) -> sp.Expr:
    top, bottom = sp.fraction(sp.factor(x))
    scale, top = top.as_content_primitive()
    return sp.sqrt(scale) * sp.sqrt(top) / sp.sqrt(bottom)
