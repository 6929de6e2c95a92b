"""The terms that the rules integrate: a polynomial, times exp(-A x^2/2 + B x), times gates.

A gate is Phi(k x + l), or its noiseless limit, the step 1{k x + l > 0}. Sines and cosines enter as
imaginary B. One term type serves one variable (means) and two (kernels).
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import sympy as sp

from rmtsym.core.algebra import HALF, ONE, ZERO, Call, I, Sum, exp, express, total
from rmtsym.core.algebra.convert import known_sign, power, replace
from rmtsym.core.algebra.pieces import NoRule, Pieces
from rmtsym.core.algebra.sums import Monomial, Ratio, order, symbols_of
from rmtsym.core.errors import RmtsymError
from rmtsym.core.mean import Mean
from rmtsym.core.special import Phi

MAX_DEGREE = 400
MAX_TERMS = 400
MAX_GATES = 4  # Three is the most that an orthant formula takes; integration by parts may remove one.

Polynomial = dict[tuple[int, ...], Sum]


class Gate(NamedTuple):
    """Phi(slope x + offset) in the variable numbered `axis`, or the step if `noise` is 0."""

    axis: int
    slope: Sum
    offset: Sum
    noise: int


class Law(NamedTuple):
    """Jointly Gaussian variables."""

    variables: tuple[sp.Symbol, ...]
    mean: tuple[Sum, ...]
    covariance: tuple[tuple[Sum, ...], ...]


class Tilt(NamedTuple):
    """exp(-A x^2/2 + B x) in the variable numbered `axis`."""

    axis: int
    A: Sum
    B: Sum


@dataclass(frozen=True)
class Term:
    """E[polynomial * tilts * gates * |x|^power] under a law."""

    law: Law
    polynomial: Polynomial
    gates: tuple[Gate, ...] = ()
    tilts: tuple[Tilt, ...] = ()
    power: Sum = ZERO

    @property
    def is_trivial(self) -> bool:
        """A moment of the law, or a value at a point: too little to be shown as a step of its own."""
        return not (self.gates or self.tilts) or not any(c for row in self.law.covariance for c in row)

    def node(self) -> sp.Expr:
        """This term as a step prints it, with its value in place of a variable that was conditioned on."""
        variables, mean, covariance = self.law
        x = [Sum.atom(symbol) for symbol in variables]
        monomials = (math.prod(map(pow, x, n), start=c) for n, c in self.polynomial.items())
        factors = [express(total(monomials).normal()), abs(variables[0]) ** express(self.power)]
        factors += [sp.exp(express(x[i] * (B - A * x[i] * HALF))) for i, A, B in self.tilts]
        for i, k, l, noise in self.gates:
            if noise:
                factors.append(Phi(express(k * x[i] + l)))
            else:
                side = variables[i] > express(-l) if k == ONE else variables[i] < express(l)
                factors.append(sp.Piecewise((1, side), (0, True)))
        free = [i for i, row in enumerate(covariance) if row[i]]
        body = sp.Mul(*factors).xreplace(
            {t: express(mean[i]) for i, t in enumerate(variables) if i not in free}
        )
        if len(free) < len(variables) and not body.has(*variables):
            return body
        rows = [[express(covariance[i][j]) for j in free] for i in free]
        return Mean(body, [variables[i] for i in free], [express(mean[i]) for i in free], rows)


class Factor(NamedTuple):
    """What one variable brings to a term."""

    coefficients: dict[int, Sum]
    gates: tuple[Gate, ...]
    tilts: tuple[Tilt, ...]
    power: Sum


def factors(function: Pieces, t: sp.Symbol, axis: int) -> list[Factor]:
    """Write a piecewise function as a sum over half-lines that point away from 0."""
    cuts, parts = function
    for bounded in parts[1:-1]:
        if any(known_sign(A) == -1 for f in _smooth_factors(bounded, t, axis, ()) for _, A, _ in f.tilts):
            raise NoRule  # Its mean exists at every variance; those over half-lines do not.
    middle = sum(known_sign(cut) == -1 for cut in cuts)
    inner = parts[middle]
    half_lines: list[tuple[Sum, tuple[Gate, ...]]] = []
    if middle < len(cuts) and not cuts[middle]:  # Only what the two sides of 0 share is on the whole line.
        inner = Sum(dict(pair for pair in inner.terms.items() if pair in parts[middle + 1].terms.items()))
        half_lines.append((parts[middle] - inner, (Gate(axis, -ONE, ZERO, 0),)))
    half_lines.append((inner, ()))
    for j, cut in enumerate(cuts):
        if j < middle:
            half_lines.append((parts[j] - parts[j + 1], (Gate(axis, -ONE, cut, 0),)))
        else:
            jump = parts[j + 1] - (inner if j == middle else parts[j])
            half_lines.append((jump, (Gate(axis, ONE, -cut, 0),)))
    return [factor for part, step in half_lines for factor in _smooth_factors(part, t, axis, step)]


def terms(law: Law, by_variable: Sequence[list[Factor]]) -> Iterator[Term]:
    """Multiply out the factors of each variable."""
    _require_few(math.prod(map(len, by_variable)))
    for choice in product(*by_variable):
        polynomial = {
            tuple(n for n, _ in monomials): math.prod((c for _, c in monomials[1:]), start=monomials[0][1])
            for monomials in product(*(f.coefficients.items() for f in choice))
        }
        if len(choice) > 1 and any(f.power for f in choice):
            raise NoRule
        gates = tuple(gate for f in choice for gate in f.gates)
        yield Term(law, polynomial, gates, tuple(tilt for f in choice for tilt in f.tilts), choice[0].power)


def _require_few(count: int) -> None:
    if count > MAX_TERMS:
        raise RmtsymError(
            f"the input expands to {count:,} Gaussian integrals, past the limit of {MAX_TERMS}; "
            "use fewer terms"
        )


def _as_exponentials(atom: Any, e: Ratio, t: sp.Symbol) -> Sum | None:
    if (
        type(atom) is not Call
        or atom.head not in (sp.sin, sp.cos, sp.sinh, sp.cosh)
        or t not in symbols_of(atom)
    ):
        return None
    if e < 0 or e.denominator != 1:
        raise NoRule
    unit = I if atom.head in (sp.sin, sp.cos) else ONE
    up, down = exp(unit * atom.args[0]), exp(-unit * atom.args[0])
    return ((up + down if atom.head in (sp.cos, sp.cosh) else (up - down) * unit**-1) * HALF) ** int(e)


def _smooth_factors(part: Sum, t: sp.Symbol, axis: int, step: tuple[Gate, ...]) -> list[Factor]:
    part = replace(part, lambda atom, e: _as_exponentials(atom, e, t))
    shapes = part.collect(lambda atom: atom != t and t in symbols_of(atom))
    _require_few(len(shapes))
    found = []
    for shape, polynomial in shapes.items():
        scale, gates, tilts, p = _read_shape(shape, t, axis, step)
        by_degree = polynomial.collect(lambda atom: atom == t)
        coefficients = {int(dict(m).get(t, 0)): c * scale for m, c in by_degree.items()}
        if max(coefficients) > MAX_DEGREE:
            raise RmtsymError(f"the integrand has degree {max(coefficients)}, past the limit of {MAX_DEGREE}")
        if (lowest := min(coefficients)) < 0:
            if not step:
                raise NoRule
            p += lowest
            coefficients = {n - lowest: c * step[0].slope ** (lowest % 2) for n, c in coefficients.items()}
        found.append(Factor(coefficients, gates, tilts, p))
    return found


def _affine(x: Sum, t: sp.Symbol, degree: int = 1) -> list[Sum]:
    coefficients = x.coefficients(t)
    if coefficients is None or max(coefficients) > degree:
        raise NoRule
    return [coefficients.get(n, ZERO) for n in range(degree + 1)]


def _read_shape(
    shape: Monomial, t: sp.Symbol, axis: int, step: tuple[Gate, ...]
) -> tuple[Sum, tuple[Gate, ...], tuple[Tilt, ...], Sum]:
    """A constant, the gates, the tilt and the real power whose product is the monomial."""
    scale, gates, A, B, p = ONE, list(step), ZERO, ZERO, ZERO
    for atom, e in sorted(shape, key=lambda pair: order(pair[0])) if len(shape) > 1 else shape:
        head = atom.head if type(atom) is Call else None
        if head is sp.exp:
            _, b, a = _affine(atom.args[0], t, degree=2)
            A, B = A - a * (2 * e), B + b * e
        elif head is Phi and e > 0 and e.denominator == 1 and len(gates) + e <= MAX_GATES:
            l, k = _affine(atom.args[0], t)
            gates += [Gate(axis, k, l, 1)] * int(e)
        elif (head is sp.Pow or type(atom) is Sum) and step:
            base, exponent = (atom.args[0], atom.args[1] * e) if head else (atom, Sum.number(e))
            l, k = _affine(base, t)
            if l or known_sign(k * step[0].slope) == -1:
                raise NoRule
            scale, p = (
                scale * (ONE if k == step[0].slope else power(k * step[0].slope, exponent)),
                p + exponent,
            )
        else:
            raise NoRule
    if -1 in A.atoms:
        raise NoRule
    return scale, tuple(gates), (Tilt(axis, A, B),) if A or B else (), p
