"""A case of a formula that no point has met may hold only in a small or distant pocket. This seeks it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import sympy as sp

from rmtsym.checking.search.points import SCAN, Domain, admits, moved, sign_at, switches_of
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.run import float_function
from rmtsym.core.numeric import Numeric, Values, numerics, restricted

_CASES = (sp.Max, sp.Min, sp.Abs, sp.sign, sp.Heaviside, sp.Rel)
_MAX_CUTS = 12
_SWEEPS = 3
_ZOOMS = 6


def unmet(expr: sp.Basic, domain: Domain, met: Sequence[Values]) -> Iterator[Values]:
    """For each condition that fell the same way at all the points met, a point where it falls the other."""
    met = [point for point in met if all(y.is_real for _, y in point)]
    plain = expr.xreplace({node: sp.Dummy(real=True) for node in numerics(expr)})
    cuts = switches_of(sp.Tuple(*sorted(plain.atoms(*_CASES), key=sp.default_sort_key)))
    for g in [g for g in cuts if g.free_symbols <= set(domain.symbols) and not g.has(Numeric)][:_MAX_CUTS]:
        for sign in (1, -1):
            if met and all(sign_at(g, x) != sign for x in met):
                with suppress(RmtsymError, ZeroDivisionError):
                    if (point := _climbed(sign * g, met[-1])) is not None and point in domain:
                        yield point


def _climbed(g: sp.Expr, point: Values) -> Values | None:
    """Where g is positive, by raising it along each symbol in turn."""
    symbols = [x for x, _ in point if x in g.free_symbols]
    for x in symbols * (_SWEEPS if symbols[1:] else 1):
        f = float_function(g, x, restricted(tuple(pair for pair in point if pair[0] != x), g))
        grid = SCAN[np.where(SCAN > 0, admits(x, sp.S.One), admits(x, -sp.S.One))]
        for _ in range(_ZOOMS):
            value, error = f(grid)
            with np.errstate(all="ignore"):
                least = np.nan_to_num(value - error, nan=-np.inf)
                if len(found := grid[least > 0]):
                    y = found[np.argmin(np.abs(np.log(np.abs(found))))]
                    short = (moved(point, x, sp.Rational(f"{y:.{k}e}")) for k in range(17))
                    return next((z for z in short if sign_at(g, z) == 1), None)
            best = int(np.argmax(least))
            y, grid = grid[best], np.linspace(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)], 101)
        point = moved(point, x, sp.Rational(f"{y:.14e}"))
    return None
