"""The verdict on two scalar formulas, from what a trial of them shows."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, product

import sympy as sp
from mpmath import mp

from rmtsym.checking.search.hints import smallest_repair
from rmtsym.checking.search.matching import Problem, matched
from rmtsym.checking.search.points import Domain
from rmtsym.checking.search.regions import where_it_holds
from rmtsym.checking.search.sides import DIGITS, Side, is_complex
from rmtsym.checking.search.trials import Trial
from rmtsym.checking.verdict import Counterexample, Verdict
from rmtsym.core import printing
from rmtsym.core.formula import Digits, Formula
from rmtsym.core.numeric import Values
from rmtsym.core.transcendental import precision


def _counterexample(trial: Trial, point: Values) -> Counterexample:
    """With enough digits to show the difference."""
    a, b = trial.claim(point), trial.target(point)
    with precision(60):
        lost = mp.log10(max(abs(a), abs(b)) / abs(a - b)) if a != b else 60
    digits = min(max(10, int(lost) + 4), trial.claim.digits, trial.target.digits)
    shown = (complex(x) if is_complex(x) else Digits.of(mp.re(x), digits) for x in (a, b))
    return Counterexample({x.name: y for x, y in point}, *shown)


def _refuted(trial: Trial, point: Values, reason: str) -> Verdict:
    """The rest of the points are tried only now, to learn where the claim does hold."""
    for x in islice(trial.places(), 8 if trial.is_slow and not trial.cuts else None):
        trial.is_equal(x)
    example = _counterexample(trial, trial.simplest(point))
    holds = where_it_holds(trial.domain, trial.cuts, trial.outcomes, trial.is_equal)
    if isinstance(example.claim, complex) and not isinstance(example.target, complex):
        reason = "the claim is not a real number where the target is."
    hint, repaired = smallest_repair(trial) or (None, None)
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
        reason = f"the two sides differ, though only by {mp.nstr(abs(tiny[1]), 3)}."
        hint, repaired = smallest_repair(trial) or (None, None)
        return Verdict(
            "refuted", reason, counterexample=_counterexample(trial, tiny[0]), hint=hint, repair=repaired
        )
    if count < min(5, 5 * len(trial.domain.symbols) + 1) or 3 * len(trial.unknown) > count:
        where = f"at only {count} of the points tried" if count else "at none of the points tried"
        cause = trial.target.refusal or trial.claim.refusal or "narrow the domain with assume"
        return Verdict("inconclusive", f"both sides have a real value {where}{scope}; {cause.rstrip('.')}.")
    if digits < DIGITS:
        return Verdict("inconclusive", f"the sides match, but one is known to only {digits + 2} digits.")
    if (part := trial.unseen_part()) is not None:
        reason = f"the sides match to {digits} digits, but that is too few to test {part}."
        return Verdict("inconclusive", reason)
    places = f" at {count} points{scope}" if trial.domain.symbols else ""
    return Verdict("agrees", f"the sides match to {digits} digits{places}. That is evidence, not proof.")


def _unmatched(problem: Problem) -> Verdict:
    """A symbol that the target lacks is most often another name for one that it has."""
    names = ", ".join(map(printing.text, problem.extra))
    known = [x for x in problem.domain.symbols if x not in problem.extra]
    listed = ", ".join(x.name for x in known) or "none"
    reason = f"the claim has {names}, which the target lacks; its symbols are: {listed}."
    domain = Domain(known, [x for x in problem.domain.relations if not x.has(*problem.extra)])
    own, hint = replace(problem, domain=domain), None
    meanings = [y for x in known for y in (x, sp.sqrt(x), x**2, 1 / x)]
    for values in islice(product(meanings, repeat=len(problem.extra)), 40):
        mapping = dict(zip(problem.extra, values, strict=True))
        if (trial := Trial(Side(problem.claim.expr.xreplace(mapping)), own)).agrees() and trial.outcomes:
            hint = "it holds with symbols=" + str({x.name: str(y) for x, y in mapping.items()})
            break
    return Verdict("inconclusive", f"{reason} Map them with symbols.", hint=hint)


def _strength_of_one_sign(trial: Trial, target: Formula, assume: Sequence[sp.Basic]) -> sp.Symbol | None:
    """The strength ℓ, if only the derived result allows for its being negative, as few papers do."""
    ell = next((x for x in trial.domain.symbols if x.name == "ell" and not x.is_nonnegative), None)
    if ell is None or target.name is None or any(y.name == "ell" for x in assume for y in x.free_symbols):
        return None
    if not any(dict(point)[ell] < 0 for point in trial.outcomes):
        return ell
    # A part that ℓ > 0 would settle, such as |ℓ| or ℓ < -1, shows that the claim is meant for both signs.
    positive = sp.Dummy(positive=True)
    parts = trial.claim.expr.atoms(sp.Abs, sp.sign, sp.Heaviside, sp.Max, sp.Min, sp.Rel)
    return ell if all(x.xreplace({ell: positive}).xreplace({positive: ell}) == x for x in parts) else None


def compare(claim: Formula, target: Formula, assume: Sequence[sp.Basic] = ()) -> Verdict:
    """Symbols are matched by name. The domain is the target's, narrowed by what is assumed."""
    if isinstance(problem := matched(claim, target, assume), str):
        return Verdict("inconclusive", problem)
    trial = Trial(problem.claim, problem)
    found = _judged(trial) if not problem.extra or trial.is_proved or trial.agrees() else _unmatched(problem)
    if not (found or problem.extra) and (ell := _strength_of_one_sign(trial, target, assume)) is not None:
        usual = compare(claim, target, [*assume, ell > 0])
        if usual or usual.hint or (found.counterexample and found.counterexample.point["ell"] < 0):
            return replace(usual, notes=("ℓ > 0, as is usual for a spike; the claim is not right for ℓ < 0",))
    return replace(found, claim=problem.shown[0], target=problem.shown[1])
