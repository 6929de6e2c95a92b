"""Seeded values for the symbols of an expression, and the check of its equivalent on them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.verification.report import Comparison, Report, Status
from rmtsym.resolvent.equivalents import hypotheses, simulation
from rmtsym.resolvent.matrices import GaussianMatrix, random_matrices


@dataclass(frozen=True, repr=False)
class Convergence(Report):
    """With the size of each simulation, for a figure."""

    sizes: tuple[int, ...]


def scalar_values(expr: sp.Basic, seed: int) -> Iterator[dict[sp.Symbol, sp.Expr]]:
    """Dimensions in small whole proportions, and other scalars that grow from one try to the next."""
    rng, sizes = np.random.default_rng(seed), parameters.ordered(hypotheses.dimensions(expr))
    others = parameters.ordered(expr.atoms(sp.Symbol) - set(sizes))
    in_inverses = sp.Tuple(
        *(term.scalar for tree in hypotheses.inverses(expr) for term in tree.terms if not term.is_random)
    )
    conditions, tries = hypotheses.existence(expr), 0
    for _ in range(200):
        choices = [4, 5, 6, 7, 8, 9] if not conditions else [4, 5, 8, 9, 11, 12]
        point = dict(
            zip(sizes, map(sp.Integer, np.resize(rng.permutation(choices), len(sizes))), strict=True)
        )
        point |= {
            x: sp.Rational(int(rng.integers(37, 90)), 64)
            * (3**tries if in_inverses.has(x) else 1)
            * (-1 if x.is_negative else 1)
            for x in others
        }
        if all((2 * x.relation.lts < x.relation.gts + 1).xreplace(point) for x in conditions):
            yield point
            if (tries := tries + 1) == 4:
                return


def check(f: Any, seed: int, values: Mapping[str, Any]) -> Report:
    """Dimensions that were given set the proportions."""
    expr, sizes = f.source, hypotheses.dimensions(f.source)
    symbols = parameters.ordered(expr.atoms(sp.Symbol))
    chosen = parameters.as_exact(
        {x: y for x, y in f.fixed.items() if not x.is_Matrix} | parameters.bind(symbols, (), (), values)
    )
    # A simulation cannot invert at a ridge of 0, but a tiny one is as good.
    chosen = {x: y or sp.Rational(1, 10**6) for x, y in chosen.items()}
    refusal = RmtsymError("no values were found that meet the conditions; pass the dimensions to verify")
    for point in scalar_values(expr, seed):
        point |= {
            x: point[x] * min(chosen[s] for s in sizes & chosen.keys()) / 4
            for x in sizes
            if sizes & chosen.keys()
        } | chosen
        points = [_at_size(expr, point, size, seed) for size in simulation.SIZES[: None if sizes else 1]]

        def value(at: dict[Any, Any]) -> Any:
            return replace(f, fixed={})(**{x.name: y for x, y in at.items()})

        try:
            rows = simulation.compare(printing.text(expr), expr, points, value, seed)
        except RmtsymError as error:  # Some inverse does not exist here.
            refusal = error
            continue
        return Convergence(
            (*rows, *_as_printed(f, points[0], value)),
            seed,
            tuple(simulation.size_of(expr, x) for x in points),
        )
    raise refusal


def _at_size(expr: sp.Basic, point: Mapping[sp.Symbol, sp.Expr], size: int, seed: int) -> dict[Any, Any]:
    sizes = hypotheses.dimensions(expr)
    unit = size / float(min((point[x] for x in sizes), default=1))
    found: dict[Any, Any] = {x: round(unit * float(y)) if x in sizes else float(y) for x, y in point.items()}
    means = [x.mean_matrix for x in expr.atoms(GaussianMatrix)]
    for k, x in enumerate(parameters.ordered(expr.atoms(sp.MatrixSymbol) - random_matrices(expr))):
        shape = tuple(round(float(length.xreplace(found))) for length in x.shape)
        found[x] = simulation.example(x, shape, np.random.default_rng([seed, k]), x in means)
    return found


def _as_printed(f: Any, point: dict[Any, Any], value: Any) -> list[Comparison]:
    """A closed form is printed but never evaluated by the solver, so the two are compared."""
    if f.implicit or f.body.is_Matrix or any(x.is_Matrix for x in point):
        return []
    printed, solved = float(f.expr.evalf(30, subs=point)), float(value(point))
    error = abs(printed - solved) / (abs(solved) or 1)
    named = {x.name: y for x, y in point.items()}
    status: Status = "passed" if error < 1e-8 else "failed"
    return [
        Comparison("the closed form", named, "the solved equations", printed, solved, error, 1e-8, status)
    ]
