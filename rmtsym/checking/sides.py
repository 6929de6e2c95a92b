"""Two sides of an equality: whether they are scalars or matrices, and the verdict on them."""

import re
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from math import isclose
from typing import Any, NamedTuple

import sympy as sp

from rmtsym.checking import decimals, scalars
from rmtsym.checking.matrices import verdicts
from rmtsym.checking.matrices.trees import Trees, is_identity
from rmtsym.checking.reading.context import SCALAR, Context, Definition, mentions
from rmtsym.checking.reading.formulas import Reading, assumed, read_side
from rmtsym.checking.reading.grammar import folded
from rmtsym.checking.verdict import Verdict, worst
from rmtsym.core import parameters
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula

_MATRIX_MARKS = (
    r"(?<![e\d])\^\s*\{?\s*-?T(?![a-z]{2}|\s*[-+/]\s*\w+\s*\})|[ᵀ⊤]|\.T\b|(?<![A-Za-z])[A-Z]+'(?!'*\()",
    r"(?<![A-Za-z\\])[abu-y]{1,2}'\s*[A-Za-z]|[A-Z]\)'",
    r"\\(?:top|intercal)|\^\W*(?:math(?:sf|rm)|rm|sf|text)\W*T\b",
    r"(?<![A-Za-z])(?:[tT]r|trace|det|inv)(?![a-z])|\|_\W*(?:(?:math)?rm|text)?\W*F",
    r"(?<!\\)\\\||[‖⟨]|\\(?:[lr]?Vert|langle)",
    r"\\(?:mathbf|bm|boldsymbol|bf)\W*(?![EP]\b)[A-Za-z]",
)
_MATRIX_MARK = re.compile("|".join(_MATRIX_MARKS))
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
    context = context.for_text(claim, target, *getattr(target, "parameters", ()), *context.definitions)
    if _is_marked((claim, target), context):
        return _as_matrices(claim, target, context, is_equation)
    try:
        found = _as_matrices(claim, target, context, is_equation) if _has_capitals((claim, target)) else None
    except RmtsymError:
        found = None
    if found is None:
        found = _as_scalars(claim, target, context, is_equation)
        capitals = sorted((found.claim | found.target) & _MATRIX_LETTERS)
        return _as_numbers(found, capitals) if capitals[1:] else found
    return found if found.verdict else _in_doubt(found, claim, target, context, is_equation)


def _is_marked(sources: Iterable[Any], context: Context, depth: int = 0) -> bool:
    """Whether a mark shows that matrices are meant: a transpose, trace, norm, bold type or a declaration."""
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
    unused = [x for x in context.assumptions if any(mentions(x, y) for y in names[0] | names[1])]
    if verdict.status == "refuted" and unused:
        reason = f"the sides differ in general, but {unused[0]} cannot be assumed in a matrix identity."
        verdict = Verdict("inconclusive", reason)
    own, theirs = (frozenset(y for y in x if not is_identity(y)) for x in names)
    return Outcome(verdict, own, theirs, tuple(trees.used), is_matrix=True)


def _in_doubt(found: Outcome, claim: str, target: str, context: Context, is_equation: bool) -> Outcome:
    """For unmarked capitals in a claim that is false for matrices, their letters decide, or nothing does."""
    capitals = sorted(x for x in found.claim | found.target if x[0].isupper())
    letters, advice = {re.split(r"[_\d]", x)[0] for x in capitals}, _HOW_TO_SAY.format(capitals[0])
    is_inverted = "⁻¹" in found.verdict.claim + found.verdict.target
    if (
        letters <= _MATRIX_LETTERS
        or (is_inverted and not letters & {"E", "N"})
        or re.search("I(?![a-z])", claim + target)
    ):
        return found._replace(verdict=_noting(found.verdict, f"the capitals do not commute ({advice})"))
    other = _as_scalars(claim, target, context.for_text(*capitals), is_equation)
    if not other.verdict or (letters & _SCALAR_LETTERS and not letters & _MATRIX_LETTERS):
        return _as_numbers(other, capitals)
    reason = f"it holds if {', '.join(capitals)} are numbers, and not if they are matrices; {advice}."
    return found._replace(verdict=Verdict("inconclusive", reason, found.verdict.claim, found.verdict.target))


def _as_numbers(found: Outcome, capitals: list[str]) -> Outcome:
    return found._replace(verdict=_noting(found.verdict, f"{', '.join(capitals)} are numbers, not matrices"))


def _noting(verdict: Verdict, *notes: str) -> Verdict:
    return replace(verdict, notes=tuple(dict.fromkeys((*verdict.notes, *notes))))


def _as_scalars(claim: Any, target: Any, context: Context, is_equation: bool) -> Outcome:
    context, relations = assumed(context)
    right = read_side(target, context if is_equation else replace(context, renaming={}), not is_equation)
    if right.imaginary is not None and "I" not in (*context.definitions, *(x.name for x in right.symbols)):
        context = context.defining(Definition("I", (), sp.I))
    number = decimals.rounded(claim)
    left = read_side(claim if number is None else number, context.knowing(right.symbols))
    own, theirs = (frozenset(folded(x.name) for x in side.symbols) for side in (left, right))
    if free := (left.unlimited | right.unlimited) & (own | theirs):
        raise RmtsymError(f"The integral in {min(free)} may be an antiderivative. Give it limits.")
    if is_equation and (own <= theirs or theirs <= own):
        right = right.with_symbols(x for x in left.symbols if folded(x.name) not in theirs)
    # A mean or an integral has a value only under its own conditions, even once it is in closed form.
    relations += [x.relation for x in (*right.needs, *left.needs)]
    assume = [
        x for x in dict.fromkeys(relations) if {folded(y.name) for y in x.free_symbols} & (own | theirs)
    ]
    is_constant = right.imaginary is None and not right.real.parameters
    if number is not None and is_constant:
        verdict = _rounded(claim, number, left.real, right.real)
    elif left.imaginary is None and right.imaginary is None:
        verdict = scalars.compare(left.real, right.real, assume)
    else:
        verdict = _in_parts(left, right, assume)
    verdict = _noting(verdict, *right.notes, *left.notes)
    has_operator = left.has_operator or right.has_operator
    return Outcome(verdict, own, theirs, (*right.used, *left.used), has_operator=has_operator)


def _rounded(source: Any, number: Decimal, claim: Formula, target: Formula) -> Verdict:
    """A decimal that is right to its digits may even be exact."""
    verdict = decimals.compare(source, number, target)
    if (
        verdict.status == "agrees"
        and target.form == "closed"
        and isclose(float(claim), float(target), rel_tol=1e-11)
    ):
        exact = scalars.compare(claim, target)
        return exact if exact.status == "proved" else verdict
    return verdict


def _in_parts(claim: Reading, target: Reading, assume: list[sp.Basic]) -> Verdict:
    found = {"real": scalars.compare(claim.real, target.real, assume)}
    if found["real"].status != "refuted":
        found["imaginary"] = scalars.compare(_imaginary(claim), _imaginary(target), assume)
    verdict = worst(list(found.values()))
    part = "real" if verdict is found["real"] else "imaginary"
    place = "in both the real and the imaginary part" if verdict else f"in the {part} part"
    return replace(
        verdict,
        reason=f"{place}, {verdict.reason}",
        claim=claim.text,
        target=target.text,
        holds=verdict.holds if any(found.values()) else None,
        hint=verdict.hint and f"{place}, {verdict.hint}",
        repair=None,
    )


def _imaginary(side: Reading) -> Formula:
    real = side.real
    return side.imaginary or Formula(
        sp.S.Zero, parameters.ordered(real.symbols), None, conditions=real.conditions
    )
