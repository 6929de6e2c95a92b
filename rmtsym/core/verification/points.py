"""Choosing the values of the parameters at which a formula is checked."""

import random
from collections.abc import Iterator, Sequence
from itertools import count, islice

import sympy as sp

from rmtsym.core import parameters
from rmtsym.core.errors import RmtsymError
from rmtsym.core.numeric import Values

# Small, middling and large, and never 1, where many wrong formulas are right. Like all the values
# here they are binary fractions, so the float64 function is called at exactly the same point.
_SCALES = (sp.Rational(1, 8), sp.Rational(21, 16), sp.Integer(9))
_TRIES = 400


def candidates(symbols: Sequence[sp.Symbol], seed: int) -> Iterator[Values]:
    """An endless seeded stream of points that respect each symbol's declared sign."""
    rng = random.Random(seed)

    def draw(x: sp.Symbol, trial: int, first_scale: bool) -> sp.Rational:
        if x.is_integer:
            size = sp.Integer(rng.randint(2, 9))
        elif first_scale and trial < 60:
            size = _SCALES[trial % 3]
        else:
            size = sp.Rational(rng.randrange(21, 160, 2), 64) * (
                2 ** sp.Integer(rng.randint(-9, 5)) if trial > 30 else 1
            )
        return -size if x.is_nonpositive or (not x.is_nonnegative and rng.random() < 0.4) else size

    scale = next(
        (x for x in symbols if x.name == "tau"), next((x for x in symbols if x.is_nonnegative), None)
    )
    for trial in count():
        yield tuple((x, draw(x, trial, x == scale)) for x in symbols)


def probes(f: sp.Expr, t: sp.Symbol) -> list[Values]:
    """A few values of the parameters of a function of t, from middling to extreme."""
    symbols = parameters.ordered(f.free_symbols - {t})
    stream = candidates(symbols, seed=0)
    return [*islice(stream, 6), *islice(stream, 40, 46)] if symbols else [()]


def choose(
    symbols: Sequence[sp.Symbol], domain: Sequence[sp.Basic], expr: sp.Expr, seed: int, check: object = None
) -> list[Values]:
    """Three points in the domain, and more until each case of a piecewise formula has been met.

    A check may have `preferred` relations, which mark where it is quick, and `splits` of its own.
    """
    if not symbols:
        return [()]
    relations = [*expr.atoms(sp.Rel), *getattr(check, "splits", ())]
    splits = sorted(
        {x for x in relations if x.free_symbols and x.free_symbols <= set(symbols)}, key=sp.default_sort_key
    )
    preferred = _search(symbols, [*domain, *getattr(check, "preferred", ())], splits, seed)
    return preferred or _search(symbols, domain, splits, seed)


def _search(
    symbols: Sequence[sp.Symbol], domain: Sequence[sp.Basic], splits: list[sp.Basic], seed: int
) -> list[Values]:
    chosen: list[Values] = []
    met: set[tuple[int, bool]] = set()
    for point in islice(candidates(symbols, seed), _TRIES):
        if len(chosen) >= 3 and len(met) == 2 * len(splits):
            break
        ties = [x for j, x in enumerate(splits) if isinstance(x, sp.Eq) and (j, True) not in met]
        if len(chosen) >= 3 and ties and ties[0].lhs in symbols:
            point = tuple((x, ties[0].rhs.xreplace(dict(point)) if x == ties[0].lhs else y) for x, y in point)
        values = dict(point)
        is_repeat = len(chosen) < 3 and any(
            pair in other for other in chosen for pair in point if pair[1] in _SCALES
        )
        if not is_repeat and all(_holds(x, values) for x in domain):
            sides = {(j, _holds(x, values)) for j, x in enumerate(splits)}
            if len(chosen) < 3 or not sides <= met:
                chosen.append(point)
                met |= sides
    return chosen


def _holds(relation: sp.Basic, values: dict[sp.Symbol, sp.Expr]) -> bool:
    try:
        return parameters.decided(relation.xreplace(values)) is sp.true
    except (TypeError, RmtsymError):  # SymPy will not compare what is not real, and a root may not exist.
        return False
