"""The hint for a refuted claim: the smallest repair that passes the same test as a true claim."""

from collections.abc import Iterator
from contextlib import suppress
from operator import add
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.checking.search import points, repairs
from rmtsym.checking.search.repairs import Repair
from rmtsym.checking.search.sides import Side, is_complex
from rmtsym.checking.search.trees import Tree
from rmtsym.checking.search.trials import Trial, normal_form, terms_of
from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.numeric import Values
from rmtsym.core.transcendental import precision

_MAX_REPAIRS = 5  # that are tried in full
_MAX_TERMS = 40
_PROBES = 24


def _whole(trial: Trial, probes: list[Values]) -> Iterator[Repair]:
    """A constant factor, a power of one symbol, or a constant term."""
    claim = trial.claim.expr
    with precision(60):
        pairs = [(trial.claim(x), trial.target(x)) for x in probes]
        ratios, gaps = [a / b for a, b in pairs if b], [a - b for a, b in pairs]

        def steady(values: list[Any]) -> bool:
            return bool(values and values[0]) and all(abs(x / values[0] - 1) < 1e-5 for x in values)

        if all(ratios) and steady([x - 1 for x in ratios]) and (k := _factor(ratios[0])) is not None:
            sign = "the sign is wrong: " if k == -1 else ""
            yield Repair(f"{sign}the claim is {_short(k)} times the derived value", claim / k)
        if steady(gaps) and (k := _number(gaps[0])) is not None and (abs(k) < 1e-6 or len(probes) > 1):
            yield Repair(_offset(k), claim - k)


def _stray_terms(trial: Trial, probes: list[Values]) -> Iterator[Repair]:
    """A term that only one side has, as it is written or once it is multiplied out."""
    claim, target = trial.claim.expr, sp.S.Zero if trial.target.opaque else trial.target.expr
    faults = dict.fromkeys(terms_of(trial.difference) if len(trial.difference or ()) == 1 else (), "wrong")
    for side, sign, fault in ((target, -1, "missing"), (claim, 1, "too many")):
        for terms in (terms_of(normal_form(side)), sp.Add.make_args(sp.expand_mul(side, deep=False))):
            faults |= {sign * x: fault for x in terms[:_MAX_TERMS] if terms[1:] or fault == "missing"}

    def is_gap(term: Side, x: Values) -> bool:
        with precision(60):
            rest = None if (y := term(x)) is None else trial.claim(x) - trial.target(x) - y
            return rest is not None and (abs(rest) <= abs(y) * 1e-20 or trial.is_faint(rest, x))

    for term, fault in faults.items() if claim != 0 and trial.target.expr != 0 else ():
        side = Side(term)
        if (term.free_symbols or fault != "wrong") and all(is_gap(side, x) for x in probes):
            yield Repair(f"one term is {fault}: {_offset(term)}", claim - term)


def _offset(term: sp.Expr) -> str:
    word, size = ("minus", -term) if term.could_extract_minus_sign() else ("plus", term)
    return f"the claim is the derived value {word} {printing.text(size)}"


def _short(k: sp.Expr) -> str:
    if k.is_Rational and 0 < abs(k - 1) < 1e-6:
        return f"1 {'+' if k > 1 else '−'} {printing.text(abs(k - 1))}"
    return printing.text(k)


def _factor(ratio: Any) -> sp.Expr | None:
    if abs(ratio - 1) > 1e-4:
        return _number(ratio)
    return None if (excess := _number(ratio - 1)) is None else 1 + excess


def _number(value: Any) -> sp.Expr | None:
    """A short decimal, or a constant such as √2/π."""
    if not 1e-300 < abs(value) < 1e300:
        return None
    decimal = sp.Rational(mp.nstr(value, 6))
    is_short = abs(float(decimal) / value - 1) < 1e-12
    return repairs.constant(float(value), 1e-12) or (decimal if is_short else _factorial(value))


def _factorial(value: Any) -> sp.Expr | None:
    """k! or its root, above or below the line, as between the normalisations of Hermite polynomials."""
    sizes = (sp.factorial(k) ** sp.Rational(j, 2) for k in range(7, 21) for j in (1, -1, 2, -2))
    return next((int(mp.sign(value)) * x for x in sizes if abs(float(x) / abs(value) - 1) < 1e-12), None)


def _probes(trial: Trial) -> list[Values]:
    """Points of moderate size that have been tried, those at which the claim is wrong first."""

    def is_plain(point: Values) -> bool:
        moderate = all(y.is_real and (y == 0 or 1e-2 < abs(y) < 1e2) for _, y in point)
        return moderate and not is_complex(trial.target(point)) and abs(trial.target(point)) < 1e100

    found = sorted(
        filter(is_plain, trial.outcomes),
        key=lambda x: (trial.outcomes[x], any(y in points.SIMPLE for _, y in x)),
    )
    return found[: _PROBES - 8] + found[_PROBES - 8 :][-8:]


def _candidates(trial: Trial, probes: list[Values]) -> Iterator[Repair]:
    yield from _whole(trial, [x for x in probes if not is_complex(trial.claim(x))])
    columns = {x: np.array([float(dict(point)[x]) for point in probes]) for x in trial.domain.symbols}
    wanted = np.array([float(mp.re(trial.target(x))) for x in probes])
    search = repairs.Search(Tree(trial.claim.expr, columns), wanted)
    if search.fits(search.tree.value(trial.claim.expr)):
        yield from _stray_terms(trial, probes)
        if all(trial.outcomes[x] for x in probes[1:]):
            return  # Float64 cannot see the fault.
    yield from search.repairs()
    if not trial.target.opaque:
        yield from search.missing_factors(trial.target.expr)
    yield from _stray_terms(trial, probes)
    yield from search.unknown(add, [0, 1, 2, 3, -1, sp.S.Half])


def smallest_repair(trial: Trial) -> Repair | None:
    """The first small edit that passes the same test as a true claim."""
    if trial.claim.opaque or not (probes := _probes(trial)):
        return None
    tried: set[sp.Expr] = {trial.claim.expr}
    wrong = [x for x, is_equal in trial.outcomes.items() if not is_equal][:3]
    with np.errstate(all="ignore"), suppress(RmtsymError):
        for repair in _candidates(trial, probes):
            if repair.expr in tried or repair.expr.has(sp.nan, sp.zoo):
                continue
            tried.add(repair.expr)
            fixed = Trial(Side(repair.expr), trial.problem)
            if all(fixed.is_equal(x) is not False for x in wrong) and fixed.agrees() and fixed.outcomes:
                return repair
            if len(tried) > _MAX_REPAIRS:
                break
    return None
