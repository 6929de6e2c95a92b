"""The check of a formula against its definition: an expression in the user's function, means and roots."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import sympy as sp
from mpmath import mp

from rmtsym.core.mean import Mean
from rmtsym.core.numeric import Estimate, Numeric, Values, chained, numerics
from rmtsym.core.roots import Root, inverse_jacobian
from rmtsym.core.verification import means
from rmtsym.core.verification.compare import Reference

DRAWS = (2**13, 2**16)
_UNKNOWN = Estimate(mp.nan, mp.inf)


@dataclass(frozen=True)
class Definition:
    """Evaluates with SymPy's own `lambdify` and the `reference` package, so no rewrite or rule has a say."""

    expr: sp.Expr

    def substituted(self, values: Mapping[sp.Symbol, sp.Expr]) -> "Definition":
        return Definition(self.expr.xreplace(values))

    @property
    def _pairs(self) -> list[tuple[sp.Expr, sp.Expr]]:
        """The covariance and the product of the variances, for each mean over two variables."""
        matrices = (node.covariance for node in self.expr.atoms(Mean) if len(node.variables) == 2)
        return [(C[0][1], C[0][0] * C[1][1]) for C in matrices]

    @property
    def attempts(self) -> int | None:
        return 2 if self._pairs or self.expr.has(Root) else None

    @property
    def preferred(self) -> list[sp.Basic]:
        return [(c * c < p * 0.43) & (c * c > p / 16) for c, p in self._pairs]

    @property
    def splits(self) -> list[sp.Basic]:
        return [c > 0 for c, _ in self._pairs]

    def precise(self, point: Values) -> Reference:
        return Reference("mpmath quadrature" if numerics(self.expr) else "mpmath", *precise(self.expr, point))

    def sampled(self, point: Values, seed: int) -> Iterator[Reference]:
        for draws in DRAWS if self.expr.has(Mean) else ():
            value, error = sampled(self.expr, point, draws, seed)
            yield Reference(f"simulation, {draws:,} draws", value, 5 * error)


def precise(expr: sp.Expr, point: Values) -> Estimate:
    """The expression with each mean by quadrature at the working precision, and its error."""
    return _combine(expr, point, partial(_precise_node, digits=mp.dps))


def sampled(expr: sp.Expr, point: Values, draws: int, seed: int) -> Estimate:
    """The expression with each mean simulated, and its standard error."""
    return _combine(expr, point, partial(_sampled_node, draws=draws, seed=seed))


def in_floats(expr: sp.Expr, point: Values, order: int) -> Estimate:
    """The expression with each mean by a fixed rule of this order."""
    return _combine(expr, point, partial(means.in_floats, order=order))


@lru_cache(maxsize=256)
def _outer(expr: sp.Expr) -> tuple[list[Numeric], list[sp.Symbol], Callable[..., Any]]:
    """The means and roots in a definition, the symbols outside them, and it as a function of the symbols and
    then of the means and roots.
    """
    dummies = {node: sp.Dummy(real=True) for node in numerics(expr)}
    if expr in dummies:
        return [expr], [], lambda x: x
    body = expr.xreplace(dummies)
    symbols = list(body.free_symbols - set(dummies.values()))
    return list(dummies), symbols, means.plain(body, (*symbols, *dummies.values()))


def _combine(expr: sp.Expr, point: Values, estimate: Callable[[Any, Values], Estimate]) -> Estimate:
    """The definition's value, and how far it moves as each of its parts moves by its error."""
    nodes, symbols, outer = _outer(expr)
    parts = [chained(node, point, estimate) for node in nodes]
    # A mean may have no value in a case that does not hold.
    needed = numerics(sp.Tuple(*expr.atoms(sp.Rel))) if isinstance(expr, sp.Piecewise) else nodes
    if not all(mp.isfinite(sum(part)) for node, part in zip(nodes, parts, strict=True) if node in needed):
        return _UNKNOWN
    f, values = partial(outer, *(means.number(x, point) for x in symbols)), [mp.mpf(x.value) for x in parts]
    try:
        centre, spread = mp.mpmathify(f(*values)), mp.zero
        for j, (_, error) in enumerate(parts):
            moved = (f(*values[:j], values[j] + step, *values[j + 1 :]) for step in (-error, error))
            spread += max(abs(y - centre) for y in moved)
    except (ZeroDivisionError, TypeError):
        return _UNKNOWN
    return (
        Estimate(centre, spread) if isinstance(centre, mp.mpf) and not mp.isnan(centre + spread) else _UNKNOWN
    )


@lru_cache(maxsize=4096)  # The tangent kernel of a network repeats every mean of its NNGP kernel.
def _sampled_node(node: Any, point: Values, draws: int, seed: int) -> Estimate:
    if not isinstance(node, Root):
        return means.by_simulation(node, point, draws, seed)
    evaluate = partial(sampled, draws=draws, seed=seed)
    return _with_error(node, point, _locate(node, point, evaluate), evaluate, 1e-4)


@lru_cache(maxsize=256)
def _precise_node(node: Any, point: Values, digits: int) -> Estimate:
    if not isinstance(node, Root):
        return means.by_quadrature(node, point, digits)
    x = _locate(node, point, partial(sampled, draws=DRAWS[0], seed=0))
    if x is not None and not all(isinstance(y, sp.Expr) for y in x):

        def residuals(*y: Any) -> list[Any]:
            return [precise(r, node.at(point, y)).value for r in node.residuals]

        try:
            if len(x) == 1:
                start = (x[0], x[0] * (1 - 1e-5))
                x = [mp.findroot(lambda y: residuals(y)[0], start, tol=mp.eps**0.7, verify=False)]
            else:
                x = list(mp.findroot(residuals, x, tol=mp.eps**0.9, verify=False))
        except (ZeroDivisionError, ValueError, TypeError):
            return _UNKNOWN
    return _with_error(node, point, x, precise, 1e-10)


Evaluate = Callable[[sp.Expr, Values], Estimate]


def _locate(root: Root, point: Values, evaluate: Evaluate) -> list[Any] | None:
    """A residual within its noise decides nothing, unless the branch then takes it for an exact solution."""

    def residual(noise: int, x: Sequence[float]) -> list[float]:
        values = (evaluate(r, root.at(point, x)) for r in root.residuals)
        return [float(y) if mp.isfinite(y) and not abs(y) <= noise * error else 0.0 for y, error in values]

    hints = [float(evaluate(x, point).value) for x in root.hints]
    found = root.branch.locate(partial(residual, 4), hints)
    if found is None or any(isinstance(x, sp.Expr) for x in found):
        return root.branch.locate(partial(residual, 0), hints)
    return found


def _with_error(root: Root, point: Values, x: list[Any] | None, evaluate: Evaluate, step: float) -> Estimate:
    """The error of a root is that of its residual, over the slope."""
    if x is None:
        return _UNKNOWN
    k = root.unknowns.index(root.symbol)
    if isinstance(x[k], sp.Expr):
        return Estimate(means.number(x[k], ()), mp.zero)

    def residuals(y: Any) -> list[Estimate]:
        return [evaluate(r, root.at(point, y)) for r in root.residuals]

    r, error = map(mp.matrix, zip(*residuals(x), strict=True))
    inverse = inverse_jacobian(lambda y: mp.matrix([e.value for e in residuals(y)]), mp.matrix(x), r, step)
    if inverse is None:
        return _UNKNOWN
    return Estimate(mp.mpf(x[k]), (2 * inverse.apply(abs) * (r.apply(abs) + error))[k] + abs(x[k]) * mp.eps)
