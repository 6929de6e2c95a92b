"""Saying where a false claim does hold."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations, islice
from typing import Any

import sympy as sp

from rmtsym.checking.search.points import SIMPLE, Domain, moved, random_points, sign_at
from rmtsym.core import printing
from rmtsym.core.numeric import Values

_SIDES = ((sp.Lt, {-1}), (sp.Gt, {1}), (sp.Le, {-1, 0}), (sp.Ge, {0, 1}))
_MAX_CUTS = 12
_RATIOS = tuple(map(sp.Rational, ["1/7", "3/5", "9/10", "10/9", "5/3", "7"]))


def _relation(kind: type, g: sp.Expr) -> sp.Basic:
    """With one symbol on the left where that is linear, and else with no minus sign on either side."""
    for x in sorted(g.free_symbols, key=lambda x: (g.count(x), x.name), reverse=True):
        if (slope := g.diff(x)).is_Rational and slope and not (rest := x - g / slope).has(x):
            return kind(x, rest, evaluate=False) if slope > 0 else kind(rest, x, evaluate=False).reversed
    right = -sp.Add(*(x for x in sp.Add.make_args(g) if x.could_extract_minus_sign()))
    return kind(g + right, right, evaluate=False)


def _cells(cuts: Sequence[sp.Expr], outcomes: Mapping[Values, bool]) -> Iterator[str]:
    """Greedily, the largest cells of one or two conditions in which the claim was always right."""
    right = {x for x, is_equal in outcomes.items() if is_equal}
    halves: dict[Any, set[Values]] = {}
    interior = set(right)
    for g in cuts[:_MAX_CUTS]:
        signs = {x: sign_at(g, x) for x in outcomes}
        interior -= {x for x, sign in signs.items() if sign == 0}
        halves |= {(kind, g): {x for x, sign in signs.items() if sign in wanted} for kind, wanted in _SIDES}
    cells: dict[Any, set[Values]] = {(key,): points for key, points in halves.items()}
    cells |= {(a, b): halves[a] & halves[b] for a, b in combinations(halves, 2) if a[1] != b[1]}
    cells = {keys: points for keys, points in cells.items() if points <= right and len(points & interior) > 2}
    while cells:
        best = max(cells, key=lambda keys: (len(cells[keys]), -len(keys)))
        covered = cells[best]
        yield " and ".join(printing.text(_relation(*key)) for key in best)
        cells = {
            keys: points - covered for keys, points in cells.items() if len((points - covered) & interior) > 1
        }


def _slices(
    domain: Domain, outcomes: Mapping[Values, bool], is_equal: Callable[[Values], bool | None]
) -> Iterator[str]:
    """Single values of one symbol at which the claim is right whatever the others are."""
    for x in domain.symbols:
        for y in (y for y in SIMPLE[:6] if all(same for point, same in outcomes.items() if (x, y) in point)):
            line = (moved(point, x, y) for point in random_points(domain.symbols, 1, seed=2))
            tried = list(domain.inside(line, 4 if len(domain.symbols) > 1 else 1, tried=30))
            if tried and all(is_equal(point) for point in tried):
                yield f"{printing.text(x)} = {printing.text(y)}"


def where_it_holds(
    domain: Domain,
    cuts: Sequence[sp.Expr],
    outcomes: dict[Values, bool],
    is_equal: Callable[[Values], bool | None],
) -> str | None:
    """In words such as "c ≤ 1, or τ = 1". It describes the points that were tried, and is no proof."""
    real = {point: same for point, same in outcomes.items() if all(y.is_real for _, y in point)}
    cells = list(islice(_cells(cuts, real), 3))
    slices = [] if cells else list(_slices(domain, outcomes, is_equal))
    # An integral hides its thresholds, and that of a ratio of sizes is at 1.
    if slices[1:] and (c := next((x for x in domain.symbols if x.name == "c"), None)) is not None:
        line = (
            moved(point, c, y) for point, y in zip(random_points(domain.symbols, 0.5), _RATIOS, strict=False)
        )
        real |= {x: same for x in domain.inside(line, len(_RATIOS)) if (same := is_equal(x)) is not None}
        return next(_cells([c - 1], real), ", or ".join(slices[:3]))
    return ", or ".join(cells + slices[:3]) or None
