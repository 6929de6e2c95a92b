"""Choosing the shortest derivation of an expression, and telling its steps."""

from contextlib import suppress
from functools import lru_cache

import numpy as np
import sympy as sp

from rmtsym.core import printing
from rmtsym.core.algebra import length
from rmtsym.core.algebra.sums import MAX_PRODUCT, TooLargeError
from rmtsym.core.errors import RmtsymError
from rmtsym.core.steps import Step
from rmtsym.core.subterms import fresh
from rmtsym.resolvent.equivalents import hypotheses, scalar
from rmtsym.resolvent.equivalents.examples import scalar_values
from rmtsym.resolvent.equivalents.inputs import symbols_of
from rmtsym.resolvent.equivalents.shown import Shown
from rmtsym.resolvent.equivalents.solver import Solver
from rmtsym.resolvent.equivalents.system import System
from rmtsym.resolvent.equivalents.tree import Leaf, walk
from rmtsym.resolvent.equivalents.words import MAX_TRACES
from rmtsym.resolvent.matrices import GaussianMatrix, random_matrices

_LONG = 30  # terms, from which the resolvent identity is tried on everything
_LONG_SCALAR = 8  # the same with no matrix, where the result is multiplied out later
_MANY = range(12, 20)  # random factors, with which it is tried first
_PATIENCE = 8  # times the work of the plain derivation; an attempt that takes more is seldom shorter
_FIRST_BUDGET = 30_000  # products of terms, where it is tried first
_ELIMINABLE = 300  # symbols; a longer form only swells when its names are written out
_SOURCE = "Helton, Rashidi Far and Speicher 2007"


@lru_cache(maxsize=32)
def derived(expr: sp.Basic) -> Shown:
    """Where the plain derivation is long, the resolvent identity is tried throughout."""
    try:
        return _shorter(expr)
    except TooLargeError:
        part = max((x.source for x in hypotheses.inverses(expr)), key=sp.count_ops, default=expr)
        raise RmtsymError(
            f"the equations for {printing.text(part)} need a product of more than {MAX_PRODUCT:,} pairs of "
            f"terms or over {MAX_TRACES:,} traces, which is the limit; write it with fewer random factors or "
            "nested inverses"
        ) from None
    except ZeroDivisionError:
        culprits = " or ".join(printing.text(x.source) for x in hypotheses.inverses(expr)) or "a matrix in it"
        raise RmtsymError(
            f"{culprits} has no bounded inverse; add a multiple of the identity to it"
        ) from None


def _shorter(expr: sp.Basic) -> Shown:
    fixed = [x for x in symbols_of(expr) if x.is_Matrix and 1 not in x.shape]
    factors = sum(x.is_random for tree in hypotheses.trees(expr) for x in walk(tree) if isinstance(x, Leaf))
    is_likely_long = len(fixed) <= 1 and factors in _MANY and len(random_matrices(expr)) > 1
    reduced = _reduced(expr, _FIRST_BUDGET) if is_likely_long else None
    if reduced and reduced.size <= _LONG:
        return Shown(reduced, expr)
    plain = System(expr)
    is_long = plain.size > (_LONG if fixed else _LONG_SCALAR) or plain.words.has_power_beside_resolvent()
    if is_long and plain.words.can_reduce() and len(plain.named) <= 20:
        reduced = reduced if is_likely_long else _reduced(expr, _PATIENCE * plain.words.work)
        if reduced and reduced.size < plain.size:
            return Shown(reduced, expr)
    return Shown(plain, expr)


def _reduced(expr: sp.Basic, budget: float) -> System | None:
    """The derivation with the resolvent identity applied throughout, unless that swells."""
    try:
        return System(expr, reduces=True, budget=budget)
    except TooLargeError:
        return None


def scalar_form(expr: sp.Basic, shown: Shown) -> scalar.Scalar:
    form = scalar.Scalar(*shown.parts)
    if length(sp.Tuple(form.body, *(x for _, x in form.definitions))) <= _ELIMINABLE:
        with suppress(TooLargeError):
            return _eliminated(expr, shown, form)
    return form


def _eliminated(expr: sp.Basic, shown: Shown, form: scalar.Scalar) -> scalar.Scalar:
    symbols = list(symbols_of(expr))
    unit = min(
        random_matrices(expr), key=lambda x: (not isinstance(x, GaussianMatrix), x.name != "X", x.name)
    ).cols
    form, ratios = scalar.in_ratios(form, hypotheses.dimensions(expr), unit, symbols)
    if 0 < len(form.equations) <= scalar.MAX_UNKNOWNS and not form.definitions:
        for point in scalar_values(expr, 0):
            solver, y = Solver(shown, {}, {}), fresh(sp.Symbol("m", real=True), symbols)
            with np.errstate(all="ignore"):
                found = solver.solved({x: np.array([float(v)]) for x, v in point.items()})
                if not shown.letters and not form.body.is_Matrix:
                    found[y] = solver.value(found)
            if np.isfinite(list(found.values())).all():
                at = {shown.names.get(x, x): float(v[0]) for x, v in found.items()}
                at |= {c: float(ratio.xreplace(point)) for c, ratio in ratios}
                form = scalar.eliminated(form, y, at, solver.is_definite)
                break
    used = sp.Tuple(form.body, *(x for pair in (*form.definitions, *form.equations) for x in pair))
    return form._replace(definitions=(*(pair for pair in ratios if used.has(pair[0])), *form.definitions))


def steps_of(expr: sp.Basic, result: sp.Basic) -> tuple[Step, ...]:
    shown = derived(expr)
    body, definitions, equations = shown.parts
    pairs = (
        f"Gaussian integration by parts joins {shown.system.edges} pairs of random factors; "
        "the weight of a pair within one inverse is unknown"
    )
    steps = [Step(pairs if k == 0 else "likewise", *pair, _SOURCE) for k, pair in enumerate(equations)]
    rules = {
        True: "eliminate in the linear pencil, naming the pivot's inverse",
        False: "solve for a weight that enters linearly, or name what repeats",
    }
    steps += [Step(rules[bool(x.is_Matrix)], x, value) for x, value in definitions]
    steps.append(Step("add up the paths through the pencil", expr, body, relation="→"))
    return (*steps, *([Step("eliminate the unknowns", expr, result, relation="→")] if result != body else []))
