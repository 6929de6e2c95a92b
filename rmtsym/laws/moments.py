"""A law's moments: from its model's own series, or by lifting the root of its polynomial at infinity."""

from functools import lru_cache

import sympy as sp

from rmtsym.laws import algebraic
from rmtsym.laws.models.base import Model, X, in_one_ring
from rmtsym.laws.values import Moment

MAX_MOMENT = 60
MAX_SYMBOLIC_MOMENT = 30  # The work grows like the sixth power of the order.
_BATCH = 10  # moments at a time


def moments(model: Model, count: int) -> list[sp.Expr]:
    """E[x^k] for k = 0, ..., count."""
    if not count:
        return [sp.S.One]
    batch = -(-count // _BATCH) * _BATCH if model.has_quick_moments else count
    return _moments(model, batch)[: count + 1]


@lru_cache(maxsize=128)
def _moments(model: Model, count: int) -> list[sp.Expr]:
    if (own := model.moments(count)) is not None:
        return own
    if algebraic.has_simple_branch(model):
        return _lifted(algebraic.polynomial(model), count)
    return [sp.S.One, *(Moment(model, X**k, X) for k in range(1, count + 1))]


def _lifted(p: sp.Expr, count: int) -> list[sp.Expr]:
    """The series S = sum E[x^k] w^k, one order at a time: each is linear in the newest moment."""
    terms = algebraic.at_infinity(p)
    slope = sp.factor(sum(j * c for (j, k), c in terms.items() if k == 0))
    pole = sp.Dummy() if slope.is_Add or any(x.is_Add for x in slope.args) else None
    values, (inverse,) = in_one_ring(list(terms.values()), [pole or 1 / slope])
    c, top, zero = dict(zip(terms, values, strict=True)), max(j for j, _ in terms), 0 * inverse
    powers = [[zero + 1] for _ in range(top + 1)]
    for n in range(1, count + 1):
        powers[0].append(zero)
        for j in range(1, top + 1):  # as if the newest moment were 0
            inner = (powers[1][i] * powers[j - 1][n - i] for i in range(1, n))
            powers[j].append(sum(inner, powers[j - 1][n]))
        moment = -inverse * sum((y * powers[j][n - k] for (j, k), y in c.items() if k <= n), zero)
        for j in range(1, top + 1):
            powers[j][n] += j * moment
    found = [x.as_expr() for x in powers[1]]
    return [sp.factor(x.xreplace({pole: 1 / slope})) for x in found] if pole else found
