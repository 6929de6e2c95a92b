"""Taking out by algebra what cancels exactly in a centred mean, and would hide a far smaller rest."""

from functools import lru_cache

import sympy as sp

from rmtsym.core.algebra import Reader, Sum, express
from rmtsym.core.algebra.pieces import Case, NoRule, Undecided, pieces
from rmtsym.core.errors import RmtsymError
from rmtsym.core.numeric import Values


@lru_cache(maxsize=256)
def beyond_kinks(f: sp.Expr, t: sp.Symbol, values: Values, degree: int) -> sp.Expr | None:
    """A function that is 0 near 0 and has the same Hermite coefficient as f, if there is one.

    Only the part of f with the parity of the degree counts, and no polynomial of lower degree does.
    """
    case = Case(values=tuple((x, Reader()(y)) for x, y in values))
    try:
        if (split := pieces(f, t, case, (-1) ** degree)) is None:
            return None
        first = sum(case.sign(cut) <= 0 for cut in split.cuts)
    except (NoRule, Undecided, RmtsymError, ZeroDivisionError):
        return None
    cuts, (inner, *outer) = split.cuts[first:], split.parts[first:]
    powers = inner.coefficients(t)
    if powers is None or any(n >= degree or (degree - n) % 2 for n in powers):
        return None
    values_between = [Sum.number(0), *(2 * (part - inner) for part in outer)]  # twice the half above 0
    conditions = [*(sp.Lt(t, express(cut), evaluate=False) for cut in cuts), sp.true]
    return (
        sp.Piecewise(*zip(map(express, values_between), conditions, strict=True), evaluate=False)
        if cuts
        else sp.S.Zero
    )
