"""Where to compare two formulas: at simple, random and extreme values, and round every threshold."""

import math
import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from itertools import count, islice, pairwise, product
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core import evaluate
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.run import float_function
from rmtsym.core.numeric import Numeric, Values, numerics, restricted
from rmtsym.core.quadrature.landmarks import switches

SIMPLE = tuple(
    map(sp.Rational, ["1", "2", "1/2", "-1", "3", "0", "1/4", "-2", "4", "-1/2", "10", "1/10", "-10"])
)
_LARGE = np.concatenate(
    [np.geomspace(1, 1e3, 600, False), np.geomspace(1e3, 1e18, 120, False), np.geomspace(1e18, 1e300, 1000)]
)
_SIZES = np.concatenate([1 / _LARGE[:0:-1], _LARGE])
SCAN = np.concatenate([-_SIZES[::-1], _SIZES])  # all of float64's line, most finely at sizes near 1
_MAX_DEGREE = 12
_MAX_BRANCHES = 16  # of one switch
_MAX_ROOTS = 6  # of one switch along one line


def admits(x: sp.Symbol, y: sp.Rational) -> bool:
    """Whether a value meets what was declared of the symbol."""
    signs = (
        (x.is_positive, y > 0),
        (x.is_negative, y < 0),
        (x.is_nonnegative, y >= 0),
        (x.is_nonpositive, y <= 0),
    )
    return all(
        holds
        for declared, holds in (*signs, (x.is_nonzero, y != 0), (x.is_integer, y.is_Integer))
        if declared
    )


def sign_at(g: sp.Expr, point: Values) -> int | None:
    return _sign(g, restricted(point, g))


@lru_cache(maxsize=8192)
def _sign(g: sp.Expr, values: Values) -> int | None:
    try:
        return int(mp.sign(evaluate.precisely(g, values, 3, mp.mpf("1e-80"))))
    except (RmtsymError, ZeroDivisionError):
        return None


def holds(relation: sp.Basic, point: Values) -> bool:
    if isinstance(relation, sp.Rel):
        sign = sign_at(relation.lhs - relation.rhs, point)
        return sign is not None and bool(relation.func(sp.Integer(sign), 0))
    if isinstance(relation, sp.Not):
        return not holds(relation.args[0], point)
    if isinstance(relation, sp.And | sp.Or):
        return (all if isinstance(relation, sp.And) else any)(holds(x, point) for x in relation.args)
    return relation is sp.true


def simple_points(symbols: Sequence[sp.Symbol]) -> Iterator[Values]:
    """The simplest first."""
    choices = [[y for y in SIMPLE if admits(x, y)] for x in symbols]

    def with_total(total: int, k: int) -> Iterator[tuple[sp.Rational, ...]]:
        if k == len(symbols):
            if total == 0:
                yield ()
            return
        for j, y in enumerate(choices[k][: total + 1]):
            yield from ((y, *rest) for rest in with_total(total - j, k + 1))

    totals = range(sum(map(len, choices)) + 1)
    return (tuple(zip(symbols, values, strict=True)) for total in totals for values in with_total(total, 0))


def random_points(symbols: Sequence[sp.Symbol], decades: float, seed: int = 0) -> Iterator[Values]:
    """Sizes between 10^±decades, with a few digits each so that none is special."""
    rng = random.Random(seed)

    def draw(x: sp.Symbol) -> sp.Rational:
        size = sp.Rational(f"{10 ** rng.uniform(-decades, decades):.2e}") * sp.Rational(103, 101)
        size = sp.ceiling(size * 5) if x.is_integer else size
        return -size if x.is_nonpositive or (not x.is_nonnegative and rng.random() < 0.4) else size

    return (tuple((x, draw(x)) for x in symbols) for _ in count())


def moved(point: Values, x: sp.Symbol, y: sp.Expr) -> Values:
    return tuple((z, y if z == x else value) for z, value in point)


def extremes(base: Values, powers: Iterable[int]) -> Iterator[Values]:
    """Each value in turn made tiny or huge, with either sign."""
    for (x, y), k, sign in product(base, powers, (1, -1)):
        if admits(x, value := sign * y * sp.Integer(10) ** k):
            yield moved(base, x, value)


def scales(expr: sp.Basic) -> list[int]:
    """The powers of ten that undo, and that outdo, a tiny or huge number inside a function or a root."""
    numbers = {x for f in expr.atoms(sp.Function, sp.Pow) for x in f.atoms(sp.Rational) if x}
    sizes = {round(abs(math.log10(abs(x.p)) - math.log10(x.q))) for x in numbers}
    return [j for k in sorted(sizes)[-3:] if k > 6 for j in (k, k + 1, -k, -k - 1)]


def switches_of(expr: sp.Basic) -> list[sp.Expr]:
    """Expressions at whose zeros the formula may change its form. A polynomial is given as its factors."""
    names = {node: sp.Dummy(real=True) for node in numerics(expr)}
    plain = expr.xreplace(names)
    back, found = {y: x for x, y in names.items()}, []
    for x in sorted(plain.free_symbols, key=str):
        for g in (g for g, is_sharp in switches(plain, x).items() if is_sharp):
            factors = (y for branch in islice(_branches(g), _MAX_BRANCHES) for y in _factors(branch))
            found += [
                y.xreplace(back) for y in factors if y.free_symbols and not (y.is_positive or y.is_negative)
            ]
    return list(dict.fromkeys(found))


def _branches(g: sp.Expr) -> Iterator[sp.Expr]:
    """The smooth expressions that g is made of. Their zeros bound a region that no one line may meet."""
    node = next(
        (x for x in sp.preorder_traversal(g) if isinstance(x, sp.Max | sp.Min | sp.Abs | sp.Piecewise)), None
    )
    if node is None:
        yield g
        return
    options = (node.args[0], -node.args[0]) if isinstance(node, sp.Abs) else node.args
    for x in options:
        yield from _branches(g.xreplace({node: x.expr if isinstance(node, sp.Piecewise) else x}))


@lru_cache(maxsize=1024)
def _factors(g: sp.Expr) -> list[sp.Expr]:
    """The square under a root never changes sign, though its factor does."""
    if (
        g.is_Symbol
        or g.is_positive
        or sp.count_ops(g) > 30
        or any(abs(x.exp.p) > _MAX_DEGREE for x in g.atoms(sp.Pow) if x.exp.is_Rational)
    ):
        return [g]
    parts = (x.as_base_exp()[0] for x in sp.Mul.make_args(sp.factor(g)))
    return [x for x in parts if x.free_symbols] if g.is_rational_function() else [g]


def roots_along(g: sp.Expr, x: sp.Symbol, base: Values) -> list[Fraction]:
    """The zeros of g as one value varies: exact if g is linear, and otherwise as far as float64 shows."""
    if any(x in node.free_symbols for node in g.atoms(Numeric)):
        return []
    others = restricted(tuple(pair for pair in base if pair[0] != x), g)
    with suppress(RmtsymError, ZeroDivisionError):
        nodes = {y: sp.Rational(str(evaluate.precisely(y, others, 15, 1e-40))) for y in numerics(g)}
        return _roots(g.xreplace(nodes), x, others)
    return []


@lru_cache(maxsize=4096)
def _roots(g: sp.Expr, x: sp.Symbol, others: Values) -> list[Fraction]:
    if g.is_polynomial(x) and sp.count_ops(g) < 60:
        line = g.xreplace(dict(others))
        if (slope := line.diff(x)).is_Rational and (offset := line.xreplace({x: sp.S.Zero})).is_Rational:
            return [Fraction(-offset / slope)] if slope else []
    f = float_function(g, x, others)
    value, error = f(SCAN)
    with np.errstate(all="ignore"):
        lo, hi = _sign_changes(value, error)
        peaks = _sign_changes(np.diff(value), error[1:] + error[:-1])[1]
        sign = np.sign(f(lo)[0])
        is_origin = np.sign(lo) != np.sign(hi)
        for _ in range(8 if len(lo) else 0):
            inner = np.linspace(lo, hi, 101)
            first = np.maximum(np.argmax(f(inner)[0] * sign <= 0, axis=0), 1)
            lo, hi = (inner[k, np.arange(len(lo))] for k in (first - 1, first))
    # A zero that g only touches, as sin u - 1 does under an arcsine, is where it turns. An algebraic g is
    # left to factoring and to `scales`.
    touches = [Fraction(f"{y:.2e}") for y in (() if g.is_algebraic_expr(x) else peaks)]
    return touches + [_rounded(Fraction(y)) for y in np.where(is_origin, 0, hi)]


def _sign_changes(value: Any, error: Any) -> tuple[Any, Any]:
    """The points of the scan between which the values change sign, at the sizes nearest to 1."""
    known = np.flatnonzero(np.abs(value) > error)
    changes = np.flatnonzero(np.diff(np.sign(value[known])))
    lo, hi = SCAN[known[changes]], SCAN[known[changes + 1]]
    nearest = np.argsort(np.abs(np.log(np.abs(lo))))[:_MAX_ROOTS]
    return lo[nearest], hi[nearest]


def _rounded(y: Fraction) -> Fraction:
    return y and simplest(y - abs(y) / 10**13, y + abs(y) / 10**13)


def simplest(lo: Fraction, hi: Fraction) -> Fraction:
    """The fraction of least terms strictly between two others."""
    if lo < 0:
        return Fraction(0) if hi > 0 else -simplest(-hi, -lo)
    if (whole := lo // 1) + 1 < hi:
        return Fraction(whole + 1)
    return whole + 1 / (
        simplest(1 / (hi - whole), 1 / (lo - whole)) if lo > whole else 1 // (hi - whole) + Fraction(1)
    )


def around(roots: Iterable[Fraction], is_thorough: bool) -> list[sp.Rational]:
    """A value in each stretch between the roots; and the roots, with values close on both sides."""
    cuts = sorted({*roots, Fraction(0)})
    ends = [2 * cuts[0] - 4, *cuts, 2 * cuts[-1] + 4]
    found = [simplest(a, b) for a, b in pairwise(ends)] + cuts
    for a, root, b in zip(ends, cuts, ends[2:], strict=False):
        near = min(root - a, b - root) / (1000 if is_thorough else 30)
        if root:
            found += [simplest(root - 2 * near, root - near), simplest(root + near, root + 2 * near)]
    return [sp.Rational(y.numerator, y.denominator) for y in found]


class Domain:
    """The values that the symbols may take, and the places in it that matter to some expressions."""

    def __init__(self, symbols: Sequence[sp.Symbol], relations: Sequence[sp.Basic]) -> None:
        self.symbols, self.relations = tuple(symbols), tuple(relations)

    def __contains__(self, point: Any) -> bool:
        return all(admits(*pair) for pair in point) and all(holds(x, point) for x in self.relations)

    def inside(self, points: Iterable[Values], wanted: int, tried: int = 200) -> Iterator[Values]:
        return islice((x for x in islice(points, tried) if x in self), wanted)

    def across(self, cuts: Sequence[sp.Expr], bases: Sequence[Values], is_thorough: bool) -> Iterator[Values]:
        """Lines through the base points, cut at each threshold. A new region gets lines of its own."""
        cuts = list(dict.fromkeys([*cuts, *switches_of(sp.Tuple(*self.relations))]))
        pending, regions = list(bases), set()
        for base in islice(pending, (16 if is_thorough else 4) if len(self.symbols) > 1 else 1):
            for x in self.symbols:
                if not (own := [g for g in cuts if x in g.free_symbols]):
                    continue
                for y in around((root for g in own for root in roots_along(g, x, base)), is_thorough):
                    if admits(x, y):
                        point = moved(base, x, y)
                        region = tuple(sign_at(g, point) for g in cuts)
                        is_new = region not in regions
                        regions.add(region)
                        if is_new and all(region):
                            pending.append(point)
                        if (is_new or base in bases) and point in self:
                            yield point

    def points(self, cuts: Sequence[sp.Expr], is_thorough: bool) -> Iterator[Values]:
        """All the places to look, the simplest first. Slow formulas get fewer and milder ones."""
        symbols, many = self.symbols, 4 if is_thorough else 1
        yield from self.inside(simple_points(symbols), 2 * many + len(symbols))
        if not symbols:
            return
        generic = list(self.inside(random_points(symbols, 0.5), 2 * many))
        yield from generic
        crossing = list(
            self.across(cuts, generic[: 1 + is_thorough] or [next(random_points(symbols, 0.5))], is_thorough)
        )
        yield from crossing
        for base in (generic or crossing)[:1]:
            yield from self.inside(extremes(base, (-8, -3, 3, 8) if is_thorough else (-3, 3)), 200)
        yield from self.inside(random_points(symbols, 2.5 if is_thorough else 1.5, seed=1), 3 * many - 1)
