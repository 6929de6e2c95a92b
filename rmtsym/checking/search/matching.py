"""Putting a claim and its target into the same symbols, on one domain."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from rmtsym.checking.reading.context import POSITIVE
from rmtsym.checking.reading.grammar import folded
from rmtsym.checking.search.points import Domain
from rmtsym.checking.search.sides import Side
from rmtsym.core import parameters, printing
from rmtsym.core.formula import Formula
from rmtsym.core.numeric import numerics
from rmtsym.core.parsing import canonical_name
from rmtsym.core.scope import View
from rmtsym.models.results import Prediction

Names = dict[str, sp.Expr]


@dataclass(frozen=True)
class Problem:
    claim: Side
    target: Side
    domain: Domain
    extra: tuple[sp.Symbol, ...]  # of the claim alone
    complex_variable: sp.Symbol | None
    scope: str  # words on the domain, to end a sentence
    shown: tuple[str, str]


def key(x: sp.Basic) -> str:
    """lam is λ, and d_1 is d1."""
    return folded(canonical_name(x.name))


def _explicit(f: Formula) -> Formula:
    return f.exact or f if isinstance(f, Prediction) else f


def _is_opaque(f: Formula) -> bool:
    """Whether its value takes more than its expression."""
    return type(f).evalf is not Formula.evalf and (f.form != "closed" or isinstance(f, Prediction))


def _assumed(x: sp.Symbol, assume: Sequence[sp.Basic], conventional: frozenset[str]) -> sp.Symbol:
    """A real symbol is made positive if that is assumed, or usual and not assumed otherwise."""
    own = [r for r in assume if isinstance(r, sp.Rel) and [key(y) for y in r.free_symbols] == [key(x)]]
    bounds = [r.lts for r in own if r.rel_op in ("<", ">") and r.gts.is_Symbol]
    ceilings = [r.gts for r in own if r.rel_op not in ("==", "!=") and r.lts.is_Symbol]
    is_usual = (
        key(x) in conventional
        and all(y.is_positive for y in ceilings)
        and not any(y.is_negative for y in bounds)
    )
    is_positive = is_usual or any(y.is_nonnegative for y in bounds)
    return (
        sp.Symbol(x.name, **x.assumptions0 | {"positive": True})
        if is_positive and x.is_positive is None
        else x
    )


def _meanings(claim: Formula, target: Formula, assume: Sequence[sp.Basic]) -> tuple[Names, Names, Names]:
    """By key: the target's symbols, its subterms and given values, and the symbols of the claim alone."""
    used = set(target._needed) | (set() if _is_opaque(target) else target.unfolded.free_symbols)
    usual: frozenset[str] = frozenset()
    if target.name is None:  # the user's own expression, and not a derived result
        is_third_letter = {"a", "b"} <= {key(x) for x in (*used, *claim.symbols)}
        usual = POSITIVE - {"c"} if is_third_letter else POSITIVE
    ours = {key(x): x if _is_opaque(target) else _assumed(x, assume, usual) for x in (*target.symbols, *used)}
    view = View.of(target)
    named = {key(x): view.unfold(y) for x, y in target.definitions if x.is_Symbol and not _is_opaque(target)}
    named |= {key(x): y for x, y in target.given if x.is_Symbol and not y.free_symbols}
    theirs = {key(x): _assumed(x, assume, usual) for x in claim.symbols if key(x) not in {*ours, *named}}
    return ours, named, theirs


def matched(claim: Formula, target: Formula, assume: Sequence[sp.Basic]) -> Problem | str:
    """Or why the two cannot be compared."""
    claim, target = _explicit(claim), _explicit(target)
    for role, f in (("claim", claim), ("target", target)):
        if f.body.is_Matrix or any(x.is_Matrix for x in f.symbols):
            return f"the {role} depends on matrices; put in arrays with subs, or use its verify."
    ours, named, theirs = _meanings(claim, target, assume)

    def put(expr: sp.Basic) -> sp.Basic:
        expr = expr.xreplace(
            {x: named[key(x)] for x in expr.free_symbols if key(x) in named.keys() - ours.keys()}
        )
        return expr.xreplace({x: (ours | theirs).get(key(x), x) for x in expr.free_symbols})

    def side(f: Formula) -> Side:
        if _is_opaque(f):
            return Side(sp.Add(*map(put, f._needed)), opaque=f)
        return Side(put(f.unfolded), None if f.equal_to is None else put(f.equal_to))

    a, b = side(claim), side(target)
    # A typed formula is real where it has a value, so only its integrals need their conditions.
    needs = [
        x.relation
        for f in ((target, claim) if target.name is None else (target,))
        for x in f.conditions
        if f.name is not None or f.steps or numerics(f.unfolded)
    ]
    free = a.expr.free_symbols | b.expr.free_symbols | put(sp.Tuple(*needs)).free_symbols
    assumed = [put(x) for x in assume if put(x).free_symbols & free or put(x) is sp.false]
    symbols = parameters.ordered(free.union(*(x.free_symbols for x in assumed)))
    relations = [x for x in dict.fromkeys([*map(put, needs), *assumed]) if x is not sp.true]
    return Problem(
        a,
        b,
        Domain(symbols, relations),
        tuple(x for x in symbols if key(x) in theirs and x in a.expr.free_symbols),
        getattr(target, "variable", None) if getattr(target, "kind", float) is complex else None,
        _scope(symbols, relations),
        (_shown(claim, a), _shown(target, b)),
    )


def _scope(symbols: Sequence[sp.Symbol], relations: Sequence[sp.Basic]) -> str:
    words = [f"{printing.text(x)} > 0" for x in symbols if x.is_positive]
    words += [f"{printing.text(x)} ≥ 0" for x in symbols if x.is_nonnegative and not x.is_positive]
    words += map(printing.text, relations)
    return f", for {', '.join(words)}" if words else ""


def _shown(f: Formula, side: Side) -> str:
    text = printing.text(f.name if side.opaque else side.expr)
    return text if len(text) < 400 else f"{text[:400]}…"
