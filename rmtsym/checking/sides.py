"""Two sides of an equality: whether they are scalars or matrices, and the verdict on them."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import sympy as sp

from rmtsym.checking import decimals, scalars
from rmtsym.checking.matrices import verdicts
from rmtsym.checking.matrices.trees import Trees, is_identity
from rmtsym.checking.reading.context import SCALAR, Context, Definition
from rmtsym.checking.reading.formulas import Reading, assumed, read_side
from rmtsym.checking.reading.grammar import folded
from rmtsym.checking.verdict import Verdict
from rmtsym.core import parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.laws.functions import Stieltjes

_MATRIX_MARK = re.compile(
    r"(?<![e\d])\^\s*\{?\s*-?(?:T(?![a-z]{2}|\s*[-+/]\s*\w+\s*\})|\\(?:top|intercal|math(?:sf|rm)\W*T|rm T|text\W*T))|[ᵀ⊤]|\.T\b|\b(?:[tT]r|trace|det|inv)\b"
    r"|\\(?:mathbf|bm|boldsymbol|bf)\W*(?![EP]\b)[A-Za-z]|(?<![A-Za-z])[A-Z]+'(?!'*\()"
)
_MATRIX_LETTERS = frozenset({"A", "B", "C", "D", "G", "M", "Q", "U", "W", "X", "Y", "Z", "Sigma", "Lambda"})
_SCALAR_LETTERS = frozenset({"E", "N", "V"})
_HOW_TO_SAY = "say which with where, as in {0} = matrix or {0} = scalar"


class Outcome(NamedTuple):
    """A verdict, with what is needed to tell a false identity from an equation."""

    verdict: Verdict
    claim: frozenset[str]  # the free names of each side
    target: frozenset[str]
    used: tuple[Definition, ...]
    is_matrix: bool = False
    has_operator: bool = False  # a mean, an integral, a derivative or a sum


def judge(claim: Any, target: Any, context: Context, is_equation: bool) -> Outcome:
    """The two sides of an equation share their names, and need only agree where both are defined."""
    context = context.for_text(
        *(re.sub(r"\\[A-Za-z]*|\$", " ", x) for x in (claim, target) if isinstance(x, str))
    )
    context = replace(
        context, letters=context.letters + "".join(x for x in getattr(target, "parameters", ()) if not x[1:])
    )
    if _is_marked((claim, target), context):
        return _as_matrices(claim, target, context, is_equation)
    try:
        found = _as_matrices(claim, target, context, is_equation) if _has_capitals((claim, target)) else None
    except RmtsymError:
        found = None
    if found is None:
        found = _as_scalars(claim, target, context, is_equation)
        capitals = sorted((found.claim | found.target) & _MATRIX_LETTERS)
        return found._replace(
            verdict=_noting(
                found.verdict, *[f"{', '.join(capitals)} are numbers, not matrices"] * (len(capitals) > 1)
            )
        )
    return found if found.verdict else _in_doubt(found, claim, target, context, is_equation)


def _is_marked(sources: Iterable[Any], context: Context, depth: int = 0) -> bool:
    """Whether anything shows that matrices are meant: a transpose, a trace, bold type or a declaration."""
    for source in sources:
        if isinstance(source, sp.Basic) and source.has(sp.MatrixExpr):
            return True
        if isinstance(source, str):
            names = re.findall(r"[A-Z](?:[a-z]{2,})?(?:_\{?\w+\}?)?|(?<![A-Za-z])[a-z]\b", source)
            found = [x for name in names if (x := context.definitions.get(folded(re.sub("[{}]", "", name))))]
            if _MATRIX_MARK.search(source) or any(x.kind not in (None, *SCALAR) for x in found):
                return True
            if depth < 3 and _is_marked({x.value for x in found}, context, depth + 1):
                return True
    return False


def _has_capitals(sources: Iterable[Any]) -> bool:
    return all(isinstance(x, str) for x in sources) and any(re.search("[A-ZΣΛ]", x) for x in sources)


def _as_matrices(claim: Any, target: Any, context: Context, is_equation: bool) -> Outcome:
    trees = Trees(context)
    left = trees.read(claim)
    trees.context = context if is_equation else replace(context, renaming={})
    right = trees.read(target)
    names = [frozenset(x.names()) for x in (left, right)]
    capitals = {x for x in names[0] | names[1] if x[0].isupper() and x not in trees.declared}
    if len(capitals) < 2 and not _is_marked((claim, target), context):
        raise RmtsymError("One matrix alone commutes with itself.")
    verdict = verdicts.judge(left, right, trees.declared)
    if verdict.status == "refuted" and (
        unused := [x for x in context.assumptions if any(y in str(x) for y in capitals)]
    ):
        verdict = Verdict(
            "inconclusive", f"the sides differ in general, but {unused[0]} cannot be assumed of matrices."
        )
    return Outcome(
        verdict, *(frozenset(y for y in x if not is_identity(y)) for x in names), tuple(trees.used), True
    )  # type: ignore[call-arg]


def _in_doubt(found: Outcome, claim: str, target: str, context: Context, is_equation: bool) -> Outcome:
    """Capitals with no other mark, in a claim that is false for matrices: their letters decide, or nothing."""
    capitals = sorted(x for x in found.claim | found.target if x[0].isupper())
    letters, advice = {re.split(r"[_\d]", x)[0] for x in capitals}, _HOW_TO_SAY.format(capitals[0])
    is_inverted = "⁻¹" in found.verdict.claim + found.verdict.target
    if (
        letters <= _MATRIX_LETTERS
        or (is_inverted and not letters & {"E", "N"})
        or re.search("I(?![a-z])", claim + target)
    ):
        return found._replace(verdict=_noting(found.verdict, f"the capitals do not commute ({advice})"))
    other = _as_scalars(claim, target, context, is_equation)
    if not other.verdict or (letters & _SCALAR_LETTERS and not letters & _MATRIX_LETTERS):
        return other._replace(
            verdict=_noting(other.verdict, f"{', '.join(capitals)} are numbers, not matrices")
        )
    reason = f"it holds if {', '.join(capitals)} are numbers, and not if they are matrices; {advice}."
    return found._replace(verdict=Verdict("inconclusive", reason, found.verdict.claim, found.verdict.target))


def _noting(verdict: Verdict, *notes: str) -> Verdict:
    return replace(verdict, notes=tuple(dict.fromkeys((*verdict.notes, *notes))))


def _as_scalars(claim: Any, target: Any, context: Context, is_equation: bool) -> Outcome:
    context, relations = assumed(context)
    notes = []
    is_free = "z" not in context.definitions and not any(
        x.name == "z" for r in relations for x in r.free_symbols
    )
    if is_free and any(isinstance(x, Stieltjes) for x in (claim, target)):
        z = sp.Symbol("Re_z", real=True) + sp.I * sp.Symbol("Im_z", positive=True)
        context = context.defining(Definition("z", (), z))
        notes.append("z is in the upper half-plane, and roots are principal")
    right = read_side(target, context if is_equation else replace(context, renaming={}))
    left = read_side(claim, context.knowing(right.symbols))
    own, theirs = (frozenset(folded(x.name) for x in side.symbols) for side in (left, right))
    if is_equation and (own <= theirs or theirs <= own):
        right = right.with_symbols(x for x in left.symbols if folded(x.name) not in theirs)
    # A definition in the claim has a value only under its own conditions.
    needs = left.real.conditions if is_equation else left.needs
    narrower = [x.relation for x in needs if x.relation not in {y.relation for y in right.real.conditions}]
    notes += [
        f"the claim needs {printing.text(x)}" for x in dict.fromkeys(narrower) if not isinstance(x, sp.Ne)
    ]
    relevant = [
        x for x in (*relations, *narrower) if {folded(y.name) for y in x.free_symbols} & (own | theirs)
    ]
    verdict = _noting(_decided(claim, left, right, relevant), *right.notes, *left.notes, *notes)
    return Outcome(
        verdict, own, theirs, (*right.used, *left.used), False, left.has_operator or right.has_operator
    )


def _decided(source: Any, claim: Reading, target: Reading, assume: list[sp.Basic]) -> Verdict:
    number = decimals.rounded(source)
    if number is not None and not target.real.unfolded.free_symbols and target.imaginary is None:
        verdict = decimals.compare(number, target.real, not isinstance(source, str))
        is_exact = (
            verdict.status == "agrees" and target.real.form == "closed" and len(number.as_tuple().digits) < 8
        )
        exact = (
            scalars.compare(claim.real, target.real, assume)
            if is_exact and _is_near(claim, target)
            else verdict
        )
        return exact if exact.status == "proved" else verdict
    if claim.imaginary is None and target.imaginary is None:
        return scalars.compare(claim.real, target.real, assume)
    found = {
        "real": scalars.compare(claim.real, target.real, assume),
        "imaginary": scalars.compare(_imaginary(claim), _imaginary(target), assume),
    }
    part = min(found, key=lambda x: ("refuted", "inconclusive", "agrees", "proved").index(found[x].status))
    verdict, sides = found[part], {"claim": claim.text, "target": target.text}
    reason = (
        f"in {'both the real and the imaginary parts' if verdict else f'the {part} part'}, {verdict.reason}"
    )
    hint = verdict.hint and f"in the {part} part, {verdict.hint}"
    holds = verdict.holds if any(found.values()) else None
    return replace(verdict, reason=reason, hint=hint, repair=None, holds=holds, **sides)  # type: ignore[arg-type]


def _is_near(claim: Reading, target: Reading) -> bool:
    return bool(abs(float(claim.real) - float(target.real)) <= 1e-11 * abs(float(claim.real)))


def _imaginary(side: Reading) -> Formula:
    real = side.real
    return side.imaginary or Formula(
        sp.S.Zero, parameters.ordered(real.symbols), None, conditions=real.conditions
    )
