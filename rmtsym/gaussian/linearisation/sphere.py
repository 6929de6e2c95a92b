"""The Gegenbauer expansion in one coordinate t of a uniform point on the sphere of radius sqrt(p).

Its law is also the law of x'y/sqrt(p) for two independent points x and y on that sphere.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import sympy as sp
from numpy.polynomial.hermite_e import hermeval

from rmtsym.core import evaluate, parameters, printing
from rmtsym.core.algebra import express
from rmtsym.core.algebra.pieces import Case, Undecided, pieces
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula, stated
from rmtsym.core.lowering.run import float_function
from rmtsym.core.mean import Mean
from rmtsym.core.notation import mean_of
from rmtsym.core.numeric import Equations, Estimate, Named, Values
from rmtsym.core.quadrature.integrable import critical_variance
from rmtsym.core.steps import Condition, Step, conditions_of
from rmtsym.core.subterms import fresh
from rmtsym.core.table import Table
from rmtsym.core.verification.compare import Reference
from rmtsym.gaussian.activation import activation
from rmtsym.gaussian.derive import derive
from rmtsym.gaussian.linearisation.checks import VARIABLE, P, Simulation, average, limit
from rmtsym.gaussian.linearisation.expansions import partial_sum, remainder_term
from rmtsym.reference import vectors
from rmtsym.reference.simulation import Array

MAX_DEGREE = 10
_T = VARIABLE


class gamma(sp.gamma):  # type: ignore[misc]
    """SymPy's own would write out a factorial as soon as p has a value, however large."""

    @classmethod
    def eval(cls, x: sp.Expr) -> sp.Expr | None:
        return sp.gamma(x) if x.is_Rational and x < 8 else None


_ABSOLUTE_MEAN = sp.sqrt(P / sp.pi) * gamma(P / 2) / gamma((P + 1) / 2)  # E|t|, a Beta integral


class SphereMean(Named):
    """SphereMean(body, p, xi) is the mean of a body in VARIABLE, which prints as the symbol named xi."""

    @property
    def symbol(self) -> sp.Expr:
        return mean_of(self.args[0].xreplace({_T: sp.Symbol(self.args[2].name, real=True)}))

    @property
    def remark(self) -> str:
        return "No closed form found for the means over the sphere; they are evaluated by quadrature."

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set((self.args[0].free_symbols | self.args[1].free_symbols) - {_T})

    def _density(self, t: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
        p = self.args[1]
        return gamma(p / 2) / (sp.sqrt(sp.pi * p) * gamma((p - 1) / 2)), (1 - t**2 / p) ** ((p - 3) / 2)

    def estimate(self, values: Values, digits: int) -> Estimate:
        """As a Gaussian mean, weighted by the ratio of the two densities."""
        t = sp.Dummy("t", real=True, dummy_index=0)
        constant, shape = self._density(t)
        body = self.args[0].xreplace({_T: t}) * shape * sp.exp(t**2 / 2)
        inside = Mean.of(sp.Piecewise((body, t**2 < self.args[1]), (0, True)), t, 0, 1)
        return evaluate.attempt(constant * sp.sqrt(2 * sp.pi) * inside, values, digits)

    def as_sympy(self) -> sp.Expr:
        t, radius = sp.Dummy("t", real=True), sp.sqrt(self.args[1])
        return sp.Integral(self.args[0].xreplace({_T: t}) * sp.Mul(*self._density(t)), (t, -radius, radius))


def _absolute_moment(k: int, kappa: sp.Expr) -> sp.Expr:
    """E|t|^k, from kappa = E|t| and E|t|^(j + 2) = p (j + 1)/(p + j) E|t|^j, which is by parts."""
    return kappa ** (k % 2) * math.prod(P * (j + 1) / (P + j) for j in range(k % 2, k, 2))


@lru_cache(maxsize=MAX_DEGREE + 1)
def _monic(k: int) -> tuple[sp.Expr, sp.Expr]:
    """The monic orthogonal polynomial of degree k and its mean square, by Stieltjes's recurrence."""
    if k < 2:
        return _T**k, sp.S.One
    (last, norm), (earlier, earlier_norm) = _monic(k - 1), _monic(k - 2)
    terms = sp.Poly(_T * last - norm / earlier_norm * earlier, _T).terms()
    square = sp.Add(*(c * _absolute_moment(j + k, sp.S.One) for (j,), c in terms))
    return sp.Add(*(sp.factor(c) * _T**j for (j,), c in terms)), sp.factor(square)


def _halves(f: sp.Expr, parity: int = 0) -> tuple[sp.Expr, sp.Expr] | None:
    """The polynomials that equal f below 0 and above it, if any. A parity takes its even or odd part."""
    with suppress(Undecided):
        if (split := pieces(f, _T, Case(), parity)) is not None and not any(split.cuts):
            below, above = express(split.parts[0]), express(split.parts[-1])
            if below.is_polynomial(_T) and above.is_polynomial(_T):
                return below, above
    return None


def _is_bounded(f: sp.Expr) -> bool:
    """Whether f plainly has no pole, so that its even and odd parts each have a mean."""
    powers = (x.base for x in f.atoms(sp.Pow) if x.has(_T) and not (x.exp.is_Integer and x.exp > 0))
    poles = (*powers, *(x.args[0] for x in f.atoms(sp.log)))
    return all(x.is_positive for x in poles) and not f.has(sp.tan, sp.gamma, sp.atanh, sp.asin, sp.acos)


@dataclass(frozen=True)
class _OnSphere:
    f: sp.Expr
    given: Equations

    def symbol(self, name: str) -> sp.Symbol:
        return fresh(sp.Symbol(name, real=True), self.f.free_symbols)

    def shown(self, expr: sp.Expr) -> sp.Expr:
        return expr.xreplace({_T: self.symbol("xi")})

    @cached_property
    def fields(self) -> dict[str, Any]:
        xi = printing.text(self.symbol("xi"))
        law = f"Here {xi} is one coordinate of a uniform point on the sphere of radius √p in p dimensions."
        conditions = (Condition(P >= 2, "the sphere has only two points"), *conditions_of(self.f, _T))
        return {"given": self.given, "remarks": (law,), "conditions": conditions}

    def stated(self, name: sp.Expr, body: sp.Expr, check: Simulation, steps: list[Step]) -> Formula:
        kappa = self.symbol("kappa")
        definitions = ((kappa, _ABSOLUTE_MEAN),) if body.has(kappa) else ()
        first = [Step("integrate the density", *pair, "Euler's Beta integral") for pair in definitions]
        return stated(name, body, check, [*first, *steps], definitions=definitions, **self.fields)

    def mean(self, weight: sp.Expr, power: int = 1) -> sp.Expr:
        """E[f^power weight], for an even or odd polynomial weight."""
        halves = _halves(self.f)
        if halves is None and power == 1 and _is_bounded(self.f):
            halves = _halves(self.f, (-1) ** int(sp.degree(weight, _T)))  # The other part of f has mean 0.
        if halves is None:
            return SphereMean(self.f**power * weight, P, sp.core.symbol.Str(self.symbol("xi").name))
        folded = (halves[0] ** power * weight).xreplace({_T: -_T}) + halves[1] ** power * weight
        kappa = self.symbol("kappa")
        return sp.factor(
            sp.Add(*(c * _absolute_moment(j, kappa) / 2 for (j,), c in sp.Poly(folded, _T).terms()))
        )

    def coefficient(self, k: int) -> Formula:
        (monic, norm), name = _monic(k), self.symbol(f"b{k}")
        mean = self.mean(monic)
        body, s = mean / _root(norm), self.given[0][0].func(self.symbol("xi"))
        steps = [Step("orthogonalise the powers", mean_of(self.shown(monic) ** 2), norm)] if k >= 2 else []
        steps.append(Step("by definition", name, mean_of(s * self.shown(monic)) / _root(norm)))
        if not body.has(SphereMean):
            steps.append(Step("fold at 0, and put in the moments", name, body))
        return self.stated(name, body, Simulation(partial(_coefficient, k), (self.f, P)), steps)

    def remainder(self, b: list[Formula], rest: sp.Expr) -> Formula:
        name, square = mean_of(rest**2), self.mean(sp.S.One, 2)
        body = square - sp.Add(*(x.body**2 for x in b))
        if not body.has(SphereMean):
            kappa = self.symbol("kappa")
            body = sp.Add(*(sp.factor(c) * kappa**j for (j,), c in sp.Poly(body, kappa).terms()))
        named = square - sp.Add(*(self.symbol(f"b{k}") ** 2 for k, x in enumerate(b) if x.body != 0))
        steps = [
            Step("subtract the squared coefficients", name, named, "Parseval's identity"),
            Step("put the coefficients in", name, body),
        ]
        return self.stated(name, body, Simulation(partial(_remainder, len(b) - 1), (self.f, P)), steps)

    def limit(self, k: int) -> Formula:
        """The Hermite coefficient that b_k tends to."""
        (s, f), b = self.given[0], self.symbol(f"b{k}")
        node = Mean.of(f, s.args[0], 0, 1, k)
        a = derive(node, self.symbol(f"a{k}"))
        step = Step("the coordinate becomes standard normal", b, a.name, "the Poincaré-Borel lemma", "→")
        check = Simulation(partial(_limit, k), (self.f,), a.check)
        remark = "As p → ∞, each bₖ tends to the Hermite coefficient aₖ."
        fields = {"given": self.given, "conditions": a.conditions, "remarks": (remark,)}
        return stated(a.name, a.unfolded, check, [step, *a.steps], **fields)


def _root(norm: sp.Expr) -> sp.Expr:
    """The square root, factor by factor where a factor is a square. All are positive for p >= 2."""
    powers = norm.as_powers_dict()
    whole = sp.Mul(*(x ** int(k / 2) for x, k in powers.items()))
    return whole * sp.Pow(norm / whole**2, sp.S.Half)


def gegenbauer_expansion(function: Any, degree: int = 2, p: Any = None) -> Table:
    """s(xi) = sum of b_k q_k(xi), where xi is a coordinate on the sphere of radius sqrt(p) in R^p.

    The q_k are the orthonormal Gegenbauer polynomials, scaled so that they tend to Hermite's. The table
    holds the `expansion`, `b0`, `b1`, ..., the mean square of the `remainder`, and `a0`, `a1`, ...: the
    limits of the b_k as p grows, if the function is free of p and has Hermite coefficients.

    >>> gegenbauer_expansion("t^3", 1).b1.expr
    3*p/(p + 2)
    """
    act, degree = activation(function), parameters.whole_number(degree, "degree", 0, MAX_DEGREE)
    f = act.expr.xreplace({x: P for x in act.expr.free_symbols if x.name == "p"})
    on = _OnSphere(f.xreplace({act.variable: _T}), ((act.function.name, f),))
    if f.free_symbols <= {act.variable}:  # Refuse a pole, or values that are not real, on the least sphere.
        critical_variance(sp.Piecewise((f**2, act.variable**2 < 2), (0, True)), act.variable, ())
    xi, b = on.symbol("xi"), [on.coefficient(k) for k in range(degree + 1)]
    polynomials = [on.shown(monic) / _root(norm) for monic, norm in map(_monic, range(degree + 1))]
    basis = [Q if k == 0 else on.symbol(f"q{k}") for k, Q in enumerate(polynomials)]
    name, rest = on.given[0][0].func(xi), remainder_term(degree, xi)
    body, steps, fields = partial_sum(name, b, basis, rest, **on.fields)
    fields["definitions"] += tuple(
        pair for pair in zip(basis[1:], polynomials[1:], strict=True) if body.has(pair[0])
    )
    expansion = stated(name, body, Simulation(partial(_partial_sum, degree), (on.f, P, xi)), steps, **fields)
    entries = {"expansion": expansion, **{f"b{k}": x for k, x in enumerate(b)}}
    entries["remainder"] = on.remainder(b, rest)
    with suppress(RmtsymError):  # A function that grows too fast has no limit.
        entries |= {} if f.has(P) else {f"a{k}": on.limit(k) for k in range(degree + 1)}
    return Table(entries) if p is None else Table(entries).subs(p=p)


def _fit(f: sp.Expr, p: int, degree: int, seed: int) -> tuple[Array, Array, Array, float]:
    """Least squares on a sample of the sphere, with the root mean square of f."""
    t, weights = vectors.sphere_coordinate(int(p), seed)
    y = np.where(weights > 1e-200, float_function(f, _T, ())(t)[0], 0)
    with np.errstate(all="ignore"):
        size = math.sqrt(np.mean(np.sum(weights * y * y, axis=1)))
        return *vectors.orthogonal_fit(t, weights, y, degree), size


def _coefficient(k: int, f: sp.Expr, p: int, *, seed: int) -> Iterator[Reference]:
    b, _, _, size = _fit(f, p, k, seed)
    yield average("simulation on the sphere", b[:, k], size)


def _remainder(degree: int, f: sp.Expr, p: int, *, seed: int) -> Iterator[Reference]:
    _, _, residual, size = _fit(f, p, degree, seed)
    yield average("simulation on the sphere", residual, size**2)


def _partial_sum(degree: int, f: sp.Expr, p: int, xi: sp.Expr, *, seed: int) -> Iterator[Reference]:
    _, fitted, _, size = _fit(f, p, degree, seed)
    yield average("simulation on the sphere", np.asarray(hermeval(float(xi), fitted.T)), size)


def _limit(k: int, f: sp.Expr, *, seed: int) -> Iterator[Reference]:
    sizes = (10**3, 10**5, 10**7)
    found = (
        next(_coefficient(k, f, p, seed=seed))._replace(method=f"simulation at p = {p:,}") for p in sizes
    )
    return limit(found)
