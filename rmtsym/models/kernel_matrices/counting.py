"""From the Taylor series of a kernel's entries to a matrix, by counting powers of p.

With x = μ + z, the squared norms and inner products over p are their limits plus `PIECES` of known order.
Each monomial in the pieces is an n×n matrix, whose operator norm one of three lemmas bounds. Orders are up
to logarithms, as in Couillet and Benaych-Georges (2016).
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from types import MappingProxyType
from typing import NamedTuple

import sympy as sp

from rmtsym.core.notation import mean_of
from rmtsym.core.steps import Step
from rmtsym.models.kernel_matrices.symbols import ONES, H, U, V, X, Z, big_o, dot, indexed, overlap
from rmtsym.models.model import P
from rmtsym.resolvent.calculus.nodes import OperatorNorm, product
from rmtsym.resolvent.calculus.words import words

_HALF = sp.S.Half
V_I, V_J, R_I, R_J = (indexed(x, index) for x in "vr" for index in "ij")
W_IJ, M_IJ, MEAN_SQUARE, K_IJ = indexed("w", "ij"), indexed("m", "ij"), indexed("S", "ab"), indexed("K", "ij")
# Each is O(1/p^order), for i ≠ j.
PIECES = MappingProxyType({V_I: _HALF, V_J: _HALF, W_IJ: _HALF, R_I: 1, R_J: 1, M_IJ: 1})
ROW, COLUMN, PAIR = V_I + R_I, V_J + R_J, W_IJ + M_IJ  # what xᵢᵀxᵢ/p, xⱼᵀxⱼ/p and xᵢᵀxⱼ/p add to their limits
# n entries make a row, so a term of higher order than 1/p cannot matter, nor a product of more pieces.
_NEGLIGIBLE = 1 + min(PIECES.values())
DEGREE = int(1 / min(PIECES.values()))

_SOURCE = "El Karoui 2010, Theorem 2.1"
_CRUDE = "a norm is at most n times the largest entry", None
_GRAM = "the matrix of wᵢⱼ has a bounded norm, and a factor in i or j alone is a diagonal matrix", _SOURCE
_CENTRED = "less its mean, wᵢⱼ² acts like independent entries, whose norm is √n times their size", _SOURCE


class Term(NamedTuple):
    """A coefficient times the matrix with these entries, whose norm is O(p^power) by a lemma."""

    coefficient: sp.Expr
    entry: sp.Expr
    power: sp.Expr
    lemma: tuple[str, str | None]


class Expansion(NamedTuple):
    matrix: sp.MatrixExpr
    diagonal: sp.Expr  # the limit of that matrix's diagonal
    steps: tuple[Step, ...]


def _order(monomial: sp.Expr) -> sp.Expr:
    return sp.S(sum(order * sp.degree(monomial, x) for x, order in PIECES.items()))


def _bounded(coefficient: sp.Expr, monomial: sp.Expr) -> Iterator[Term]:
    order, degree = _order(monomial), sp.degree(monomial, W_IJ)
    if degree == 2:
        mean = monomial.xreplace({W_IJ**2: MEAN_SQUARE / P})
        yield Term(coefficient, mean, 1 - order, _CRUDE)
        yield Term(coefficient, monomial - mean, _HALF - order, _CENTRED)
    elif degree == 1:
        yield Term(coefficient, monomial, PIECES[W_IJ] - order, _GRAM)
    else:
        yield Term(coefficient, monomial, 1 - order, _CRUDE)


def _matrix(entry: sp.Expr, variances: sp.MatrixExpr) -> sp.MatrixExpr:
    """The matrix with these entries. A term that survives is of rank one, or is one piece in i and j."""
    pairs = {W_IJ: Z.T * Z / P, M_IJ: (X.T * X - Z.T * Z) / P, MEAN_SQUARE / P: variances / P}
    if entry in pairs:
        return pairs[entry]
    vectors = {1: ONES, V_I: V, V_I**2: H, R_I: U - V}
    column, row = entry.as_independent(V_I, R_I, as_Add=False)
    return vectors[row] * vectors[column.xreplace({V_J: V_I, R_J: R_I})].T


def _norm_steps(terms: list[Term]) -> Iterator[Step]:
    groups = defaultdict(list)
    for term in terms:
        groups[term.power, term.lemma].append(term.entry)
    for (power, (reason, source)), entries in sorted(groups.items(), key=lambda x: (-x[0][0], x[0][1][0])):
        verdict = "drop what vanishes" if power < 0 else "keep these"
        yield Step(f"{verdict}: {reason}", OperatorNorm(sp.Add(*entries)), big_o(power), source)


def _piece_steps(level: sp.Expr, used: set[sp.Symbol]) -> Iterator[Step]:
    """`level` is the limit of xᵢᵀxᵢ/p."""
    stated = {
        W_IJ: (
            "write each sample as its class mean plus noise; the inner product of the noise",
            dot("z_i", "z_j") / P,
        ),
        M_IJ: ("what the means add to it", (dot("x_i", "x_j") - dot("z_i", "z_j")) / P),
        V_I: ("the fluctuation of the squared norm of the noise", dot("z_i", "z_i") / P - level),
        R_I: ("what the mean adds to that", (dot("x_i", "x_i") - dot("z_i", "z_i")) / P),
    }
    for x, (what, value) in stated.items():
        if x in used:
            yield Step(f"{what} is of order {'1/p' if PIECES[x] == 1 else '1/√p'}", x, value)


def expand(series: sp.Expr, rule: str, level: sp.Expr, variances: sp.MatrixExpr) -> Expansion:
    """`series` is Kᵢⱼ to `DEGREE` in the pieces, and `variances` the matrix of p·E[wᵢⱼ²]."""
    monomials = [
        (c, sp.Mul(*(x**k for x, k in zip(PIECES, powers, strict=True))))
        for powers, c in sp.Poly(series, *PIECES).terms()
    ]
    large = [(c, x) for c, x in monomials if _order(x) < _NEGLIGIBLE]
    terms = [term for c, x in large for term in _bounded(c, x)]
    kept = [term for term in terms if term.power >= 0]
    rest = indexed("R", "ij")
    steps = (
        *_piece_steps(level, series.free_symbols),
        Step(
            f"{rule}, for i ≠ j; Rᵢⱼ takes all that is smaller than 1/p, and ‖·‖ below is the operator norm "
            "of the matrix with the given entries",
            K_IJ,
            grouped(large, sp.Add, sp.Mul) + rest,
        ),
        Step(
            "for sample i in class a and sample j in class b, wᵢⱼ² has a mean of order 1/p, so name it",
            mean_of(W_IJ**2),
            MEAN_SQUARE / P,
        ),
        Step("the two samples are independent", MEAN_SQUARE, overlap("C") / P),
        *_norm_steps([*terms, Term(sp.S.One, rest, 1 - _NEGLIGIBLE, _CRUDE)]),
    )
    on_diagonal = dict.fromkeys([*PIECES, MEAN_SQUARE], sp.S.Zero) | {W_IJ: level}
    return Expansion(
        sp.MatAdd(*(product(x.coefficient, _matrix(x.entry, variances)) for x in kept)),
        sp.Add(*(x.coefficient * x.entry.xreplace(on_diagonal) for x in kept)),
        steps,
    )


def grouped(
    terms: list[tuple[sp.Expr, sp.Expr]], add: Callable[..., sp.Expr], times: Callable[..., sp.Expr]
) -> sp.Expr:
    """The sum of coefficients times parts, with each derivative of the kernel in front of its parts."""
    groups = defaultdict(list)
    for coefficient, part in terms:
        for x in sp.Add.make_args(sp.expand(coefficient)):
            front, number = x.as_independent(P, as_Add=False)
            rational, front = front.as_coeff_Mul()
            groups[front].append(times(rational * number, part))
    fronts = sorted(groups, key=lambda x: sorted(y.name for y in x.free_symbols))
    return add(*(times(x, add(*groups[x]) if len(groups[x]) > 1 else groups[x][0]) for x in fronts))


def _rank(word: tuple[sp.MatrixExpr, ...]) -> tuple[bool, list[str], bool]:
    """Products with the ones come first, each beside its transpose."""
    letters = sp.Tuple(*word).free_symbols
    return ONES not in letters, sorted(x.name.swapcase() for x in letters), word[:1] == (ONES,)


def collected(matrix: sp.MatrixExpr, centred: bool = False) -> sp.MatrixExpr:
    """Like terms added up. Centring removes those that are constant along rows or along columns."""
    terms = [
        (c, product(*word) if word else sp.Identity(matrix.rows))
        for word, c in sorted(words(matrix).items(), key=lambda pair: _rank(pair[0]))
        if not (centred and {ONES, ONES.T} & set(word))
    ]
    return grouped(terms, sp.MatAdd, product)
