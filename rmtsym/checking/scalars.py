"""Whether two scalar formulas are equal: by exact algebra, and by a search for a point where they differ."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice, product
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.checking.search import points, repairs
from rmtsym.checking.search.matching import Problem, matched
from rmtsym.checking.search.points import Domain
from rmtsym.checking.search.regions import where_it_holds
from rmtsym.checking.search.repairs import Repair
from rmtsym.checking.search.sides import DIGITS, Side, are_equal, is_complex
from rmtsym.checking.search.trees import Tree
from rmtsym.checking.verdict import Counterexample, Verdict
from rmtsym.core import printing
from rmtsym.core.algebra import Reader, Sum
from rmtsym.core.algebra.tidy import build
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Digits, Formula
from rmtsym.core.numeric import Values
from rmtsym.core.transcendental import precision

_COMPLEX = tuple(
    sp.Rational(a, 7) + sp.I * sp.Rational(b, 8) for a, b in ((7, 4), (-7, 4), (21, -1), (1, 1), (-700, -8))
)
_MAX_CASES = 5  # conditions in a proof by cases
_MAX_REPAIRS = 5  # that are tried in full
_PROBES = 24


def _difference(a: sp.Expr, b: sp.Expr) -> Sum | None:
    """In normal form, unless that is too large."""
    try:
        return Reader()(a - b).normal()
    except (RmtsymError, ZeroDivisionError):
        return None


def _vanishes_by_cases(difference: sp.Expr) -> bool:
    """Whichever way each condition falls."""
    conditions = {x.canonical for x in difference.atoms(sp.Rel)}
    if not 0 < len(conditions) <= _MAX_CASES:
        return False
    for truths in product((sp.true, sp.false), repeat=len(conditions)):
        truth = dict(zip(conditions, truths, strict=True))
        case = difference.xreplace({x: truth[x.canonical] for x in difference.atoms(sp.Rel)})
        if (rest := _difference(case, sp.S.Zero)) is None or rest:
            return False
    return True


class Trial:
    """One claim beside the target, over the target's domain."""

    def __init__(self, claim: Side, problem: Problem) -> None:
        self.claim, self.target, self.problem, self.domain = claim, problem.target, problem, problem.domain
        self.is_slow = claim.is_slow or self.target.is_slow
        self.cuts = points.switches_of(
            sp.Tuple(claim.expr, *([] if self.target.opaque else [self.target.expr]))
        )
        self.outcomes: dict[Values, bool] = {}
        self.unknown: set[Values] = set()  # where the target has a value and the claim could not be found

    @cached_property
    def difference(self) -> Sum | None:
        return (
            None
            if self.claim.opaque or self.target.opaque
            else _difference(self.claim.expr, self.target.expr)
        )

    @cached_property
    def is_proved(self) -> bool:
        if self.difference is None:
            return False
        return not self.difference or _vanishes_by_cases(self.claim.expr - self.target.expr)

    def is_equal(self, point: Values) -> bool | None:
        """None outside the target's domain, where it is not real, and wherever a value cannot be found."""
        if (value := self.target(point)) is None or (is_complex(value) and all(y.is_real for _, y in point)):
            return None
        if (found := are_equal(self.claim, self.target, point)) is None:
            self.unknown.add(point)
        else:
            self.outcomes[point] = found
        return found

    def places(self) -> Iterator[Values]:
        yield from self.domain.points(self.cuts, is_thorough=not self.is_slow)
        if (z := self.problem.complex_variable) is not None:
            bases = self.domain.inside(points.random_points(self.domain.symbols, 0.5), len(_COMPLEX))
            yield from (points.moved(base, z, y) for base, y in zip(bases, _COMPLEX, strict=False))

    def tiny_difference(self) -> tuple[Values, Any] | None:
        """What is left after exact cancellation may be far below the digits that were compared."""
        if self.difference and not (rest := Side(build(self.difference))).is_slow:
            for point in islice(self.outcomes, 2, 8) if self.domain.symbols else self.outcomes:
                if (value := rest(point)) and not is_complex(value):
                    return point, value
        return None

    def agrees(self) -> bool:
        return all(self.is_equal(x) is not False for x in self.places()) and not self.tiny_difference()

    def simplest(self, point: Values) -> Values:
        """Each value in turn made as simple as leaves the sides unequal."""
        for x, y in point:
            simpler = points.SIMPLE[
                : points.SIMPLE.index(y) if y in points.SIMPLE else 4 if self.is_slow else None
            ]
            others = (points.moved(point, x, value) for value in simpler)
            is_real = all(value.is_real for _, value in point)
            point = next(
                (z for z in others if is_real and z in self.domain and self.is_equal(z) is False), point
            )
        return point


def _counterexample(trial: Trial, point: Values) -> Counterexample:
    """With enough digits to show the difference."""
    a, b = trial.claim(point), trial.target(point)
    with precision(60):
        lost = mp.log10(max(abs(a), abs(b)) / abs(a - b)) if a != b else 60
    digits = min(max(10, int(lost) + 4), trial.claim.digits, trial.target.digits)
    shown = (complex(x) if is_complex(x) else Digits.of(mp.re(x), digits) for x in (a, b))
    return Counterexample({x.name: y for x, y in point}, *shown)


def _whole(trial: Trial, probes: list[Values]) -> Iterator[Repair]:
    """A constant factor, a power of one symbol, or a constant term."""
    claim = trial.claim.expr
    with precision(60):
        pairs = [(trial.claim(x), trial.target(x)) for x in probes]
        ratios, gaps = [a / b for a, b in pairs if b], [a - b for a, b in pairs]

        def steady(values: list[Any]) -> bool:
            return bool(values and values[0]) and all(abs(x / values[0] - 1) < 1e-5 for x in values)

        if all(ratios) and steady([x - 1 for x in ratios]) and (k := _factor(ratios[0])) is not None:
            sign = "the sign is wrong: " * (k == -1)
            yield Repair(f"{sign}the claim is {_short(k)} times the derived value", claim / k)
        if steady(gaps) and (k := _number(gaps[0])) is not None and (abs(k) < 1e-6 or len(probes) > 1):
            yield Repair(
                f"the claim is the derived value {'plus' if k > 0 else 'minus'} {_short(abs(k))}", claim - k
            )


def _short(k: sp.Expr) -> str:
    if k.is_Rational and 0 < abs(k - 1) < 1e-6:
        return f"1 {'+' if k > 1 else '−'} {float(abs(k - 1)):g}"
    return f"{float(k):g}" if abs(k) < 1e-6 else printing.text(k)


def _factor(ratio: Any) -> sp.Expr | None:
    if abs(ratio - 1) > 1e-4:
        return _number(ratio)
    return None if (excess := _number(ratio - 1)) is None else 1 + excess


def _number(value: Any) -> sp.Expr | None:
    """A short decimal, or a constant such as √2/π."""
    decimal = sp.Rational(mp.nstr(value, 6))
    is_short = abs(float(decimal) / value - 1) < 1e-12
    return repairs.constant(float(value), 1e-12) or (decimal if is_short else None)


def _repair(trial: Trial) -> Repair | None:
    """The first small edit that passes the same test as a true claim."""

    def is_plain(point: Values) -> bool:
        values = trial.claim(point), trial.target(point)
        moderate = all(y.is_real and (y == 0 or 1e-2 < abs(y) < 1e2) for _, y in point)
        return moderate and not is_complex(values[1]) and abs(values[1]) < 1e100

    probes = sorted(
        filter(is_plain, trial.outcomes),
        key=lambda x: (trial.outcomes[x], any(y in points.SIMPLE for _, y in x)),
    )
    probes = probes[: _PROBES - 8] + probes[_PROBES - 8 :][-8:]
    if not probes or trial.claim.opaque:
        return None

    def candidates() -> Iterator[Repair]:
        yield from _whole(trial, [x for x in probes if not is_complex(trial.claim(x))])
        columns = {x: np.array([float(dict(point)[x]) for point in probes]) for x in trial.domain.symbols}
        search = repairs.Search(
            Tree(trial.claim.expr, columns), np.array([float(mp.re(trial.target(x))) for x in probes])
        )
        if not search.fits(search.tree.value(trial.claim.expr)) or not all(
            trial.outcomes[x] for x in probes[1:]
        ):
            yield from search.repairs()

    tried: set[sp.Expr] = {trial.claim.expr}
    with np.errstate(all="ignore"), suppress(RmtsymError):
        for repair in (x for x in candidates() if x.expr not in tried and not x.expr.has(sp.nan, sp.zoo)):
            tried.add(repair.expr)
            fixed = Trial(Side(repair.expr), trial.problem)
            wrong = (x for x in trial.outcomes if not trial.outcomes[x])
            if (
                all(fixed.is_equal(x) is not False for x in islice(wrong, 3))
                and fixed.outcomes
                and fixed.agrees()
            ):
                return repair
            if len(tried) > _MAX_REPAIRS:
                break
    return None


def _refuted(trial: Trial, point: Values, reason: str) -> Verdict:
    """The rest of the points are tried only now, to learn where the claim does hold."""
    for x in islice(trial.places(), 8 if trial.is_slow and not trial.cuts else None):
        trial.is_equal(x)
    example = _counterexample(trial, trial.simplest(point))
    holds = where_it_holds(trial.domain, trial.cuts, trial.outcomes, trial.is_equal)
    if isinstance(example.claim, complex) and not isinstance(example.target, complex):
        reason = "the claim is not a real number where the target is."
    hint, repaired = _repair(trial) or (None, None)
    return Verdict("refuted", reason, counterexample=example, holds=holds, hint=hint, repair=repaired)


def _judged(trial: Trial) -> Verdict:
    scope = trial.problem.scope
    if trial.is_slow and trial.is_proved:
        return Verdict("proved", f"the difference reduces to 0 by exact algebra{scope}.")
    if (point := next((x for x in trial.places() if trial.is_equal(x) is False), None)) is not None:
        return _refuted(trial, point, "the two sides differ.")
    count, digits = len(trial.outcomes), min(trial.claim.digits, trial.target.digits) - 2
    if count and trial.is_proved:
        return Verdict("proved", f"the difference reduces to 0 by exact algebra{scope}.")
    if tiny := trial.tiny_difference():
        reason = f"the sides share their first {digits} digits, but differ by {mp.nstr(tiny[1], 3)}."
        return Verdict("refuted", reason, counterexample=_counterexample(trial, tiny[0]))
    if count < min(5, 5 * len(trial.domain.symbols) + 1) or 3 * len(trial.unknown) > count:
        where = f"at only {count} of the points tried" if count else "at none of the points tried"
        cause = trial.target.refusal or trial.claim.refusal or "narrow the domain with assume"
        return Verdict("inconclusive", f"both sides have a real value {where}{scope}; {cause.rstrip('.')}.")
    if digits < DIGITS:
        return Verdict("inconclusive", f"the sides match, but one is known to only {digits + 2} digits.")
    places = f" at {count} points{scope}" * bool(trial.domain.symbols)
    return Verdict("agrees", f"the sides match to {digits} digits{places}. That is evidence, not proof.")


def _unmatched(problem: Problem) -> Verdict:
    """A symbol that the target lacks is most often another name for one that it has."""
    names = ", ".join(map(printing.text, problem.extra))
    known = [x for x in problem.domain.symbols if x not in problem.extra]
    listed = ", ".join(x.name for x in known) or "none"
    reason = f"the claim has {names}, which the target lacks; its symbols are: {listed}."
    own, hint = (
        replace(
            problem, domain=Domain(known, [x for x in problem.domain.relations if not x.has(*problem.extra)])
        ),
        None,
    )
    meanings = [y for x in known for y in (x, sp.sqrt(x), x**2, 1 / x)]
    for values in islice(product(meanings, repeat=len(problem.extra)), 40):
        mapping = dict(zip(problem.extra, values, strict=True))
        if (trial := Trial(Side(problem.claim.expr.xreplace(mapping)), own)).agrees() and trial.outcomes:
            hint = "it holds with symbols=" + str({x.name: str(y) for x, y in mapping.items()})
            break
    return Verdict("inconclusive", f"{reason} Map them with symbols.", hint=hint)


def compare(claim: Formula, target: Formula, assume: Sequence[sp.Basic] = ()) -> Verdict:
    """Symbols are matched by name. The domain is the target's, narrowed by what is assumed."""
    if isinstance(problem := matched(claim, target, assume), str):
        return Verdict("inconclusive", problem)
    trial = Trial(problem.claim, problem)
    found = _judged(trial) if not problem.extra or trial.is_proved or trial.agrees() else _unmatched(problem)
    return replace(found, claim=problem.shown[0], target=problem.shown[1])
