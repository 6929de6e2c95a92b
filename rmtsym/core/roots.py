"""Unknowns that are defined by equations, together with the rule that picks one solution."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from typing import Any

import sympy as sp
from mpmath import mp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.numeric import Equations, Estimate, Named, Passage, Values, exact, restricted
from rmtsym.core.transcendental import precision

Residual = Callable[[Sequence[float]], list[float]]


class Branch(sp.Atom):  # type: ignore[misc]
    """Which solution is meant: a zero residual holds on the wrong branch too. Subclasses hold no state."""

    description: str  # completes "x is ..."
    origin: float | None = None  # from which iterating the equation reaches the solution, if it does
    tiny = 0.0  # Below this size an unknown is 0 for the purpose of taking differences.

    def locate(self, residual: Residual, hints: list[float]) -> list[Any] | None:
        """The solution to 8 digits or so, or None if there is none. SymPy numbers are taken as exact."""
        raise NotImplementedError

    def obstacle(self, hints: list[float]) -> str | None:
        """Why no solution was located and what to try, if the branch can tell."""
        return None


def first_crossing(f: Callable[[float], float], points: Iterable[float]) -> float | None:
    """The first root along the points. A value of exactly 0 at one of them decides nothing.

    Two roots that lie close together show no change of sign, so the bottom of each dip in |f| is sought too.
    """
    from scipy.optimize import brentq, minimize_scalar

    def root(a: float, b: float) -> float | None:
        """None at a pole or a jump, where the sign changes too."""
        nought = 1e-14 * abs(b - a) * (a * b < 0)
        x = float(brentq(f, a, b, xtol=nought or 1e-300, rtol=1e-11, maxiter=5000))
        is_at_end = min(abs(x - a), abs(x - b)) < 1e-8 * abs(x)
        if not (is_at_end or abs(f(x)) <= 1e-3 * min(abs(f(a)), abs(f(b)))):
            return None
        return x if abs(x) > 10 * nought else 0.0

    xs: list[float] = []
    sizes, sign = [math.inf], 0.0
    for x in points:
        if not (y := f(x)):
            continue
        sign = sign or math.copysign(1, y)
        if y * sign < 0:
            if (found := root(xs[-1], x)) is not None:
                return found
            xs, sizes, sign = [], [math.inf], -sign
        is_dip = bool(xs) and sizes[-2] > sizes[-1] < abs(y)
        if is_dip and (xs[1:] or sign * f(xs[0] + 1e-3 * (x - xs[0])) < sizes[-1]):
            start = xs[-2:][0]
            options = {"xatol": 1e-9 * abs(x - start)}
            dip = minimize_scalar(lambda z, k=sign: k * f(z), bounds=sorted((start, x)), options=options)
            if dip.fun < 0 and (found := root(start, dip.x)) is not None:
                return found
            if not dip.fun and len(xs) > 1:
                return float(dip.x)
        xs.append(x)
        sizes.append(abs(y))
    return None


class Root(Named):
    """One of the `unknowns` in the solution of lhs = rhs that `branch` picks, helped by the `hints`."""

    form = "implicit"

    @classmethod
    def system(
        cls, unknowns: Sequence[sp.Symbol], equations: Equations, branch: Branch, hints: Sequence[Any] = ()
    ) -> list["Root"]:
        pairs = sp.Tuple(*(sp.Tuple(*pair) for pair in equations))
        return [
            cls(sp.Integer(k), sp.Tuple(*unknowns), pairs, branch, sp.Tuple(*hints))
            for k in range(len(unknowns))
        ]

    @property
    def unknowns(self) -> tuple[sp.Symbol, ...]:
        return tuple(self.args[1])

    @property
    def symbol(self) -> sp.Symbol:
        return self.unknowns[self.args[0]]

    @property
    def equations(self) -> Equations:
        return tuple((lhs, rhs) for lhs, rhs in self.args[2])

    @property
    def residuals(self) -> list[sp.Expr]:
        return [lhs - rhs for lhs, rhs in self.equations]

    @property
    def branch(self) -> Branch:
        branch: Branch = self.args[3]
        return branch

    @property
    def hints(self) -> tuple[sp.Expr, ...]:
        return tuple(self.args[4])

    @property
    def remark(self) -> str:
        return f"{', '.join(map(printing.text, self.unknowns))}: {self.branch.description}."

    def passage(self, beside: Sequence[Named]) -> Passage:
        names = ", ".join(map(printing.text, self.unknowns))
        subject = names if len(self.unknowns) == 1 else f"({names})"
        return f"{subject} solves", self.equations, f"and is {self.branch.description}."

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set(self.args[2].free_symbols | self.args[4].free_symbols) - set(self.unknowns)

    def _eval_is_positive(self) -> bool | None:
        return True if self.symbol.is_positive else None

    def at(self, values: Values, x: Sequence[Any]) -> Values:
        """The values, with those of the unknowns added exactly."""
        known = (y if isinstance(y, sp.Expr) else exact(y) for y in x)
        return (*values, *zip(self.unknowns, known, strict=True))

    def estimate(self, values: Values, digits: int) -> Estimate:
        first = self.func(sp.S.Zero, *self.args[1:])
        return _solution(first, restricted(values, self), digits)[int(self.args[0])]


@lru_cache(maxsize=256)
def _located(root: Root, values: Values) -> list[Any]:
    from rmtsym.core import evaluate

    @cache
    def estimates(x: tuple[float, ...], digits: int) -> list[Estimate]:
        return [evaluate.attempt(r, root.at(values, x), digits) for r in root.residuals]

    largest: dict[bool, float] = {}  # of the residuals of each sign

    def residual(x: Sequence[float]) -> list[float]:
        found = [float(y) if abs(y) > error else 0.0 for y, error in estimates(tuple(x), 15)]
        largest.update({y > 0: max(abs(y), largest.get(y > 0, 0)) for y in found if y})
        return found

    hints = [float(evaluate.precisely(x, values, 12, 1e-300)) for x in root.hints]
    found = root.branch.locate(residual, hints)
    if found == [0.0] and isinstance(found[0], float):  # Newton's method can give no digit of 0.
        ((y, error),) = estimates((0.0,), 40)
        found = [sp.S.Zero] if abs(y) <= error < 1e-30 else found if mp.isfinite(error + y) else None
    elif found and isinstance(found[0], float) and len(found) == 1 and largest:
        # Beside a pole, rounding can drown the residual, which then passes for 0.
        found = found if estimates((found[0],), 15)[0].error < min(largest.values()) else None
    if found is None:
        if obstacle := root.branch.obstacle(hints):
            raise RmtsymError(obstacle)
        equations = " and ".join(f"{printing.text(a)} = {printing.text(b)}" for a, b in root.equations)
        place = f"at {evaluate.describe(values)}, " if values else ""
        raise RmtsymError(
            f"{place}no solution was found for {equations} ({root.remark[:-1]}); try other values"
        )
    return found


@lru_cache(maxsize=256)
def _solution(root: Root, values: Values, digits: int) -> list[Estimate]:
    """Newton's method from the branch's own start. The error is what the last residual leaves open."""
    from rmtsym.core import evaluate

    start = _located(root, values)
    if all(isinstance(x, sp.Expr) for x in start):
        return [evaluate.attempt(x, (), digits) for x in start]

    def residual(x: Any) -> tuple[Any, Any]:
        found = [evaluate.attempt(r, root.at(values, x), digits) for r in root.residuals]
        return mp.matrix([y for y, _ in found]), mp.matrix([error for _, error in found])

    with precision(digits + 6):
        x = mp.matrix([float(y) for y in start])
        r, error = residual(x)
        for _ in range(4 + digits.bit_length()):
            step = mp.mpf(10) ** (-digits // 2)
            inverse = inverse_jacobian(lambda y: residual(y)[0], x, r, step, root.branch.tiny)
            if inverse is None:
                break
            change = inverse * r
            is_solved = all(abs(y) <= 4 * bound for y, bound in zip(r, error, strict=True))
            if is_solved or all(abs(dy) <= 4 * mp.eps * abs(y) for dy, y in zip(change, x, strict=True)):
                spread = 2 * inverse.apply(abs) * (r.apply(abs) + error)
                return list(map(Estimate, x, spread))
            x -= change
            r, error = residual(x)
    place = f" at {evaluate.describe(values)}" if values else ""
    raise RmtsymError(
        f"Newton's method did not converge for {root.remark[:-1]}{place}; "
        "the solution is degenerate, so move off that point"
    )


def inverse_jacobian(f: Callable[[Any], Any], x: Any, value: Any, step: Any, tiny: float = 0) -> Any:
    """By forward differences with a relative step. None if it is singular."""
    jacobian = mp.matrix(len(x))
    for k in range(len(x)):
        moved = x.copy()
        moved[k] -= step * (x[k] if abs(x[k]) > tiny else 1)
        jacobian[:, k] = (f(moved) - value) / (moved[k] - x[k])
    try:
        return jacobian**-1
    except (ZeroDivisionError, TypeError):
        return None
