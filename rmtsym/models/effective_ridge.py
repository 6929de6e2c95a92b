"""Deterministic equivalents with one resolvent, in terms of the effective ridge κ.

The engine gives Q̄ = (aC + λI)⁻¹, where a depends on an unknown δ. With κ = λ/a and R = (C + κI)⁻¹, both a
and δ cancel, and what is left stays finite as λ → 0 on either side of the interpolation threshold.
"""

from collections.abc import Mapping
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.steps import Condition
from rmtsym.models.model import LAM, RIDGE
from rmtsym.models.model import C as ASPECT
from rmtsym.models.sheet import Sheet
from rmtsym.models.spectral import VANISHING, Spectrum
from rmtsym.resolvent.calculus.nodes import product, total
from rmtsym.resolvent.calculus.words import Word, rotations, words
from rmtsym.resolvent.equivalents.derivation import derived
from rmtsym.resolvent.matrices import symmetric_matrix

SOURCE = "Helton, Rashidi Far and Speicher 2007"
KAPPA = sp.Symbol("kappa", nonnegative=True)
_SCALE = sp.Dummy("a", positive=True)


class Effective(NamedTuple):
    value: sp.Expr  # a scalar or a matrix, in κ and R
    penalty: sp.Expr  # λ, in the same terms


def resolvent_of(C: sp.MatrixSymbol) -> sp.MatrixSymbol:
    return symmetric_matrix("R", C.rows)


def _merged(word: Word, C: sp.MatrixSymbol) -> list[sp.MatrixExpr]:
    """Each run of C, its inverse and R, which commute, in one symmetric spelling."""
    R, factors = resolvent_of(C), []
    for commutes, group in groupby(word, lambda x: x in (C, R, sp.Inverse(C))):
        run = list(group)
        if commutes:
            j, k = run.count(C) - run.count(sp.Inverse(C)), run.count(R)
            run = (
                [R, C, R]
                if (j, k) == (1, 2) and len(word) > len(run)
                else [x**e for x, e in ((C, j), (R, k)) if e]
            )
        factors += run
    return factors


def _trace(matrix: sp.MatrixExpr, C: sp.MatrixSymbol) -> sp.Expr:
    """Opened, if it can be, at a dimension other than that of C."""
    found = sp.S.Zero
    for word, c in words(matrix).items():
        first = min(rotations(word), key=lambda w: (w[0].rows == C.rows, str(w[0].rows)), default=())
        found += c * (sp.Trace(product(*_merged(first, C))) if word else matrix.rows)
    return found


def merged(matrix: sp.MatrixExpr, C: sp.MatrixSymbol) -> sp.MatrixExpr:
    return total(product(c, *_merged(word, C)) for word, c in words(matrix).items())


def rewritten(expr: sp.Expr, C: sp.MatrixSymbol, put: Mapping[sp.Basic, sp.Basic]) -> sp.Expr:
    """With `put` applied inside each trace."""
    return expr.xreplace({x: _trace(x.arg.xreplace(put), C) for x in expr.atoms(sp.Trace)})


def effective(expr: sp.Expr, C: sp.MatrixSymbol) -> Effective:
    """The equivalent of an expression whose one inverse is that of a sample covariance of C, plus λI."""
    shown = derived(expr)
    body, definitions, ((delta, equation),) = shown.parts
    for name, value in reversed(definitions):
        if name.is_Matrix:
            Q, inverse = name, value
        else:
            body = body.xreplace({name: value})
    names = {x: y for x, y in definitions if not x.is_Matrix}
    (unknown,) = sp.solveset(sp.numer(sp.together(words(inverse.arg.xreplace(names))[C,] - _SCALE)), delta)
    scaled, traces = {Q: resolvent_of(C) / _SCALE}, dict(shown.traces.values())

    def converted(x: sp.Expr) -> sp.Expr:
        return rewritten(x.xreplace(traces), C, scaled).xreplace({delta: unknown, LAM: KAPPA * _SCALE})

    (scale,) = sp.linsolve([by_traces(sp.expand, _SCALE * converted(delta - equation))], _SCALE).args[0]
    if body.is_Matrix:
        ((word, c),) = words(body.xreplace(scaled)).items()
        value = product(sp.factor(converted(c)), *word)
    else:
        terms = sp.Add.make_args(sp.expand_mul(body, deep=False))
        value = sp.Add(*(factored(converted(x)) for x in terms))
    return Effective(value, factored(KAPPA * scale))


def by_traces(operation: Any, expr: sp.Expr) -> sp.Expr:
    """Scalar algebra, which treats each trace as a symbol."""
    names = {x: sp.Dummy() for x in expr.atoms(sp.Trace)}
    return operation(expr.xreplace(names)).xreplace({y: x for x, y in names.items()})


def factored(expr: sp.Expr) -> sp.Expr:
    """In factors, each turned so that its traces, or else c, are what is taken away."""
    factors = []
    for base, power in (x.as_base_exp() for x in sp.Mul.make_args(by_traces(sp.factor, expr))):
        lead = min(sp.Add.make_args(base), key=lambda x: (x.has(sp.Trace), x.has(ASPECT), sp.count_ops(x)))
        factors += (
            [(-1) ** power, (-base) ** power]
            if base.is_Add and lead.could_extract_minus_sign()
            else [base**power]
        )
    return sp.Mul(*factors)


def introduce(sheet: Sheet, C: sp.MatrixSymbol, penalty: sp.Expr, columns: sp.Symbol) -> Condition:
    """Define R and κ for a sample of `columns` vectors. The condition keeps clear of the variance's pole."""
    R = sheet.let(resolvent_of(C), sp.Inverse(C + KAPPA * sp.Identity(C.rows)))
    sheet.step("Gaussian integration by parts fixes the effective ridge κ", RIDGE, penalty, SOURCE)
    sheet.solve([KAPPA], ((RIDGE, penalty),), "and is the largest solution.")
    reason = "the model just interpolates, and its variance diverges; use a larger penalty or another size"
    return Condition(columns - sp.Trace(C**2 * R**2) > columns / 10**7, reason)


def effective_ridge(spectrum: Spectrum, columns: Array, penalty: Array) -> Array:
    penalty = np.maximum(penalty, VANISHING * spectrum.least * columns)
    return largest_root(spectrum.values[spectrum.values > 0], 1, columns, penalty)


def largest_root(t: Array, sizes: Any, columns: Array, penalty: Array) -> Array:
    """The largest κ with κ(columns − Σ size·t/(t + κ)) = penalty. Each point may have its own row of t.

    The left side is convex, so Newton's method falls to it from above. The step is arranged not to cancel.
    """
    first, second = sizes * t, sizes * t**2
    kappa: Array = (penalty + first.sum(axis=-1)) / columns
    for _ in range(400):
        r = 1 / (t + kappa[:, None])
        r *= r
        slope = np.maximum(columns - np.vecdot(r, second), 1e-13 * columns)
        new = np.minimum((kappa**2 * np.vecdot(r, first) + penalty) / slope, kappa)
        if np.all(new >= kappa * (1 - 1e-9)):
            return np.asarray(new)
        kappa = new
    return kappa


def off_threshold(spectrum: Spectrum, columns: Array, penalty: Array) -> Array:
    """A factor for the columns, a little above 1 where they just interpolate with no penalty, and else 1.

    An error that stays finite there is 0/0 as written. It is continuous, and constant for more columns.
    """
    rank = np.count_nonzero(spectrum.values)
    return np.where((penalty == 0) & (np.abs(columns - rank) <= 1e-15 * rank), 1 + 1e-4, 1.0)


def without_vanishing(values: Any, penalty: Array) -> Any:
    """What is left of the tiny penalty that stands for 0 is 0."""
    return np.where((penalty == 0) & (np.abs(values) < VANISHING**0.7), 0, values)
