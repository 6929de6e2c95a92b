"""Identities of the gradient flow of a deep linear network, proved for a given depth by comparing words.

The widths are symbols here, so each proof holds for all of them.
"""

from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from rmtsym.core import notation, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.steps import Step
from rmtsym.resolvent.calculus import words
from rmtsym.resolvent.calculus.nodes import product, total

T = sp.Symbol("t", nonnegative=True)
LOSS = sp.Symbol("L", nonnegative=True)
_EPSILON = sp.Symbol("epsilon", real=True)


class Letters(NamedTuple):
    """The weights from the first layer on, the target Σ, and the residual M = Σ − W⋯W."""

    weights: tuple[sp.MatrixSymbol, ...]
    target: sp.MatrixSymbol
    residual: sp.MatrixSymbol

    @property
    def definition(self) -> sp.MatrixExpr:
        return words.minus(self.target, product(*reversed(self.weights)))

    def velocity(self, j: int) -> sp.MatrixExpr:
        above, below = self.weights[j + 1 :], self.weights[:j]
        return product(*(W.T for W in above), self.residual, *(W.T for W in below))

    def invariant(self, j: int) -> sp.MatrixExpr:
        below, above = self.weights[j : j + 2]
        return words.minus(product(above.T, above), product(below, below.T))


@lru_cache(maxsize=16)
def letters(depth: int) -> Letters:
    d = sp.symbols(f"d_:{depth + 1}", positive=True, integer=True)
    weights = tuple(sp.MatrixSymbol(f"W_{j + 1}", d[j + 1], d[j]) for j in range(depth))
    return Letters(weights, *(sp.MatrixSymbol(x, d[-1], d[0]) for x in ("Sigma", "M")))


def rate_of(x: sp.Expr) -> sp.Expr:
    """dx/dt."""
    return notation.Applied(notation.Written("d_dt", r"\frac{d}{dt}", "d/dt"), x)


def half_square(M: sp.MatrixExpr) -> sp.Expr:
    return sp.Trace(product(sp.Transpose(M), M)) / 2


def proved(rule: str, before: sp.Expr, after: sp.Expr, value: sp.Expr, claim: sp.Expr) -> Step:
    """The step, if the value and the claim have the same normal form."""
    if not words.is_zero(words.minus(value, claim)):
        raise RmtsymError(f"{printing.text(value)} is not {printing.text(claim)}, so the proof fails")
    return Step(rule, before, after)


@lru_cache(maxsize=256)
def flow(net: Letters, j: int) -> tuple[Step, Step]:
    """The velocity of one layer is minus the gradient of the loss."""
    W = net.weights[j]
    D = sp.MatrixSymbol("D", *W.shape)
    moved = (total([W, product(_EPSILON, D)]) if x == W else x for x in reversed(net.weights))
    expanded = words.normal(half_square(words.minus(net.target, product(*moved))))
    change = sp.Add(*(term.coeff(_EPSILON) for term in sp.Add.make_args(expanded)))
    claim = -sp.Trace(product(D.T, net.velocity(j)))
    rule = f"move {printing.text(W)} by εD, and keep the terms of first order"
    written = claim.xreplace({net.residual: net.definition})
    gradient = proved(rule, sp.Derivative(LOSS, _EPSILON), claim, change, written)
    return gradient, Step("the flow is minus the gradient", rate_of(W), net.velocity(j))


def conservation(net: Letters, j: int, name: sp.Expr) -> tuple[Step, ...]:
    """By the product rule, the invariant between layers j and j + 1 does not move."""
    velocities = {net.weights[k]: net.velocity(k) for k in (j, j + 1)}
    velocities |= {W.T: words.normal(sp.Transpose(x)) for W, x in velocities.items()}
    change = total(
        product(k, *word[:i], velocities[letter], *word[i + 1 :])
        for word, k in words.words(net.invariant(j)).items()
        for i, letter in enumerate(word)
    )
    zero = sp.ZeroMatrix(*change.shape)
    return (
        *flow(net, j),
        *flow(net, j + 1),
        Step("the product rule", rate_of(name), change),
        proved("the words cancel in pairs", rate_of(name), sp.S.Zero, change, zero),
    )


def decay(net: Letters, rate: sp.Expr) -> tuple[Step, ...]:
    """From the invariants to dL/dt ≤ −2aL."""
    squares = [2 * half_square(net.velocity(j)) for j in range(len(net.weights))]
    rule = "each layer's least singular value, squared, is at least the eigenvalue of the invariant below it"
    return (
        Step(
            "along a gradient flow, every layer lowers the loss; keep the first",
            rate_of(LOSS),
            -words.normal(squares[0]),
            relation="≤",
        ),
        Step(rule, rate_of(LOSS), -2 * rate * LOSS, "Weyl's inequality; Liao 2019, Corollary 4.1", "≤"),
    )


def criticality(net: Letters) -> tuple[Step, ...]:
    """At a critical point the product is a part of the singular value decomposition of Σ."""
    P, M, W = product(*reversed(net.weights)), net.residual, net.weights
    left, right = (words.normal(x) for x in (product(sp.Transpose(P), M), product(M, sp.Transpose(P))))
    first, last = product(W[0].T, net.velocity(0)), product(net.velocity(len(W) - 1), W[-1].T)
    return (
        proved("at a critical point the first layer is at rest", left, sp.S.Zero, first, left),
        proved("and so is the last", right, sp.S.Zero, last, right),
    )
