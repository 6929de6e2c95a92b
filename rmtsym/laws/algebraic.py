"""A model's polynomial in m and z, and what follows from it by algebra."""

import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.steps import Step
from rmtsym.core.verification.points import candidates
from rmtsym.laws.models.base import M, Model, Z, rounded
from rmtsym.laws.shorten import factors, generic
from rmtsym.laws.solvers.base import Solver
from rmtsym.laws.solvers.curve import curve
from rmtsym.laws.solvers.mapped import Population
from rmtsym.laws.solvers.scanned import Scanned
from rmtsym.laws.solvers.subordination import Subordinated

MAX_DEGREE = 14  # in m, of a polynomial that is formed
_MAX_SOLVED_DEGREE = 4  # Beyond it, a model's own fixed-point equations are quicker and better conditioned.


def instances(
    model: Model, count: int, test: Callable[[Model], Any] | None = None
) -> Iterator[tuple[dict[sp.Symbol, sp.Expr], Model]]:
    """The model at seeded values of its parameters, at which `solve` or else `test` takes it for a law."""
    if not (symbols := parameters.ordered(model.free_symbols)):
        yield {}, model
        return
    points = (dict(point) for point in islice(candidates(symbols, seed=1), 200))
    relations, found = domain(model), 0
    for values in (x for x in points if all(relation.xreplace(x) is sp.true for relation in relations)):
        try:
            (test or solve)(instance := model.xreplace(values))
        except RmtsymError:
            continue
        yield values, instance
        if (found := found + 1) == count:
            return
    if not found:
        raise RmtsymError(f"no parameters were found at which {model.describe()} exists; give it numbers")


def domain(model: Model) -> list[sp.Basic]:
    """What the parameters must meet. That of the operands comes first, since the rest may rely on it."""
    return [*(x for operand in model.operands for x in domain(operand)), *model.requirements]


def spread(symbols: Iterable[sp.Symbol], relations: list[sp.Basic]) -> Iterator[dict[sp.Symbol, sp.Expr]]:
    """Seeded values that meet the relations, of either sign and over six decades."""
    rng, symbols = random.Random(0), parameters.ordered(symbols)
    for _ in range(200):
        sizes = (sp.Rational(f"{10 ** rng.uniform(-3, 3):.3g}") for _ in symbols)
        values = {
            x: y if x.is_nonnegative or (not x.is_nonpositive and rng.random() < 0.5) else -y
            for x, y in zip(symbols, sizes, strict=True)
        }
        with suppress(TypeError):  # SymPy will not compare what is not real.
            if all(x.xreplace(values) is sp.true for x in relations):
                yield values


@lru_cache(maxsize=128)
def relation(model: Model) -> Step | None:
    return model.relation()


@lru_cache(maxsize=128)
def polynomial(model: Model) -> sp.Expr | None:
    """The irreducible polynomial that m(z) satisfies, unless it is too large to be of use."""
    if (
        model.degree > MAX_DEGREE
        or getattr(model, "size", 0) > MAX_DEGREE
        or (step := relation(model)) is None
    ):
        return None
    found = factors(step.before - step.after, M)
    if len(found) > 1:
        found = [_vanishing(found, model)] if model.operands else [p for p in found if _lifts(p)]
    if len(found) != 1 or not (model.operands or model.picks_factor or _lifts(found[0])):
        raise RmtsymError(
            f"{printing.text(step.before)} = {printing.text(step.after)} must have exactly one branch with "
            "m(z) ~ −1/z at infinity; check that it is written for m(z) = ∫μ(dt)/(t − z)"
        )
    c = sp.Poly(found[0], M).all_coeffs()
    sign = -1 if c[-1].could_extract_minus_sign() else 1
    return sp.Add(*(sp.factor_terms(sp.collect(sign * x, Z)) * M**k for k, x in enumerate(reversed(c))))


def _vanishing(found: list[sp.Expr], model: Model) -> sp.Expr:
    """The factor that the model's own transform satisfies."""
    if len(found) == 1:
        return found[0]
    values, instance = next(instances(model, 1, lambda x: x.solver()))
    solver = instance.solver()
    z = complex(0.3, 0.8) * solver.radius
    m = complex(solver.stieltjes(np.array([z]))[0])

    def misfit(p: sp.Expr) -> float:
        terms = [rounded(c.xreplace(values)) * m**j * z**k for (j, k), c in sp.Poly(p, M, Z).terms()]
        return float(abs(sum(terms)) / sum(map(abs, terms)))

    return min(found, key=misfit)


def at_infinity(p: sp.Expr) -> dict[tuple[int, int], sp.Expr]:
    """With m = -w S and z = 1/w: the coefficient of S^j w^k, the lowest k being 0."""
    terms = {(j, j - k): (-1) ** j * c for (j, k), c in sp.Poly(p, M, Z).terms()}
    lowest = min(k for _, k in terms)
    return {(j, k - lowest): c for (j, k), c in terms.items()}


def _lifts(p: sp.Expr) -> bool:
    """Whether S = 1 is a simple root at w = 0, from which the series of moments follows."""
    at_zero = [(j, c) for (j, k), c in at_infinity(p).items() if k == 0]
    return bool(sp.expand(sum(c for _, c in at_zero)) == 0 and sp.expand(sum(j * c for j, c in at_zero)) != 0)


def changed(model: Model, m: sp.Expr, z: sp.Expr, rule: str, source: str | None = None) -> Step | None:
    """Another model's relation, with expressions put for its m and z."""
    step = relation(model)
    at = {M: m, Z: z}
    return step and Step(rule, step.before.xreplace(at), step.after.xreplace(at), source)


def joined(model: Model, w: sp.Symbol, first: Any, second: Any, rule: str, source: str) -> Step | None:
    """The resultant in w of the two operands' polynomials, at the given (m, z) of each."""
    if model.degree > MAX_DEGREE or any(polynomial(x) is None for x in model.operands):
        return None
    both: list[sp.Expr] = [polynomial(x) for x in model.operands]
    pair = sp.Tuple(
        *(p.xreplace(dict(zip((M, Z), at, strict=True))) for p, at in zip(both, (first, second), strict=True))
    )
    plain, back = generic(pair)
    a, b = (sp.Mul(*(f for f in factors(p, w) if f != w)) for p in plain)
    found = factors(sp.resultant(a, b, w).xreplace(back), M)
    return Step(f"{rule}; eliminate the subordinated argument", _vanishing(found, model), sp.S.Zero, source)


@lru_cache(maxsize=64)
def solve(model: Model) -> Solver:
    """For a model without free symbols."""
    if type(model).solver is Model.solver:
        return curve(polynomial(model))
    own = model.solver()
    scans = isinstance(own, Scanned) and not isinstance(own, Population)
    # The model's bound on the degree is up to twice too high.
    is_small = scans and model.degree <= 2 * _MAX_SOLVED_DEGREE and has_simple_branch(model)
    if is_small and sp.degree(polynomial(model), M) <= _MAX_SOLVED_DEGREE:
        with suppress(RmtsymError):  # Several branches share an atom; subordination tells them apart.
            return curve(polynomial(model), own if isinstance(own, Subordinated) else None)
    return own


def has_simple_branch(model: Model) -> bool:
    """Whether there is a polynomial, in which m ~ -1/z marks one branch only. After an inverse it may not."""
    return (p := polynomial(model)) is not None and _lifts(p)
