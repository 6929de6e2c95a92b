"""The R- and S-transforms. Each inverts m, and so is read off the location of a spike of strength 1/w."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import sympy as sp
from mpmath import mp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.lowering.run import number
from rmtsym.core.numeric import Equations, Estimate, Values
from rmtsym.core.steps import Step
from rmtsym.core.transcendental import precision
from rmtsym.core.verification.compare import Reference
from rmtsym.laws import algebraic, results
from rmtsym.laws.abbreviation import Abbreviated, abbreviated
from rmtsym.laws.determinants import RHO
from rmtsym.laws.models.base import M, Model, Z, value
from rmtsym.laws.moments import moments
from rmtsym.laws.outliers import Outlier, outlier
from rmtsym.laws.shorten import factors, linear_roots, short
from rmtsym.laws.spike_checks import SpikeCheck
from rmtsym.laws.values import OfLaw

W = sp.Symbol("w", real=True)


def _point(letter: str, w: Any, y: Any) -> tuple[Any, Any]:
    """The (m, z) at which the transform has the value y."""
    return (-w, y + 1 / w) if letter == "R" else (-w * y, (1 + w) / (w * y))


class Transform(OfLaw):
    """Transform(model, letter, w), where the letter is the symbol R or S."""

    form = "implicit"

    @property
    def symbol(self) -> sp.Expr:
        return sp.Function(self.args[1].name)(self.args[2])

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set(self.model.free_symbols | self.args[2].free_symbols)

    @property
    def equations(self) -> Equations:
        if self.args[2] == 0:
            return ()
        m, z = _point(self.args[1].name, self.args[2], self.symbol)
        return ((sp.Function("m")(z), m),)

    @property
    def remark(self) -> str:
        return "m is the Stieltjes transform of the law, taken beyond the ends of its spectrum."

    @property
    def location(self) -> Outlier:
        kind = "additive" if self.args[1].name == "R" else "multiplicative"
        return outlier(self.model, kind, "root", 1 / self.args[2], RHO)

    def at(self, w: Any, z: Any, error: Any) -> Estimate:
        """The transform, given the spike's location."""
        if self.args[1].name == "R":
            return Estimate(z - 1 / w, error)
        return Estimate(y := (1 + w) / (w * z), abs(y * error / z))

    def estimate(self, values: Values, digits: int) -> Estimate:
        with precision(digits + 10):
            if w := number(self.args[2], values):
                return self.at(w, *self.location.estimate(values, digits))
            mean = value(moments(self.model.xreplace(dict(values)), 1)[1])
            return Estimate(y := mean if self.args[1].name == "R" else 1 / mean, abs(y) * 10 * mp.eps)


@dataclass(frozen=True)
class TransformCheck:
    node: Transform
    attempts = 1

    def substituted(self, values: Mapping[sp.Symbol, sp.Expr]) -> "TransformCheck":
        return TransformCheck(self.node.xreplace(values))

    def points(self, chosen: list[Values], *_: Any) -> list[Values]:
        return SpikeCheck(self.node.location).points(chosen)

    def _mapped(self, found: Reference, point: Values) -> Reference:
        w = number(self.node.args[2], point)
        y, error = self.node.at(w, found.value, found.uncertainty)
        return Reference(found.method, y, error, scale=float(abs(y) <= error))

    def precise(self, point: Values) -> Reference | None:
        found = SpikeCheck(self.node.location).precise(point) if self.node.args[2] != 0 else None
        return found and self._mapped(found, point)

    def sampled(self, point: Values, seed: int) -> Iterator[Reference]:
        found = SpikeCheck(self.node.location).sampled(point, seed) if self.node.args[2] != 0 else ()
        return (self._mapped(x, point) for x in found)


def transform(model: Model, letter: str) -> Formula:
    """R or S, in closed form if its equation is linear or quadratic."""
    names = abbreviated(model)
    mean, y = moments(names.model, 1)[1], sp.Dummy()
    if letter == "S" and sp.expand(names.unfolded(mean)) == 0:
        raise RmtsymError(f"{model.describe()} has mean 0, so it has no S-transform")
    body = node = Transform(model, sp.Symbol(letter), W)
    if (p := algebraic.polynomial(names.model)) is not None:
        at = dict(zip((M, Z), _point(letter, W, y), strict=True))
        found = [f for f in factors(p.xreplace(at), y) if f != y]
        start = mean if letter == "R" else 1 / mean
        root = _root(found[0], y, start, names) if len(found) == 1 else None
        body = node if root is None else root
    m, z = map(printing.text, _point(letter, W, node.symbol))
    rule = f"put m = {m} and z = {z} in the law's equation"
    steps = () if body == node else (Step(rule, node.symbol, body),)
    return results.formula(model, node.symbol, body, TransformCheck(node), steps, (), [W])


def _root(p: sp.Expr, y: sp.Symbol, start: sp.Expr, names: Abbreviated) -> sp.Expr | None:
    """The root y(w) with y(0) = start."""
    if sp.degree(p, y) == 1:
        return short(linear_roots(p, y)[0])
    if sp.degree(p, y) != 2:
        return None
    a, b, c = sp.Poly(p, y).all_coeffs()
    square = sp.expand(b * b - 4 * a * c)
    sign = sp.sign(sp.factor((2 * a * start + b).xreplace({W: 0})))
    sign = names.unfolded(sign)
    # Past a double root of the square, the principal root would turn onto the other branch.
    if sign not in (1, -1) or sp.degree(sp.gcd(square, square.diff(W)), W) > 0:
        return None
    if a.xreplace({W: 0}) == 0:
        return short(-2 * sign * c) / (short(sign * b) + sp.sqrt(short(square)))
    return (sp.sqrt(short(square)) - short(sign * b)) / short(2 * sign * a)
