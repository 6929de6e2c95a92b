"""Models that are not built from others."""

from functools import cache, partial
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.numeric import Estimate, Values
from rmtsym.core.quadrature.grids import FLOAT_DIGITS
from rmtsym.core.steps import Step
from rmtsym.core.transcendental import precision
from rmtsym.laws import algebraic
from rmtsym.laws.models.base import PSI, M, Model, Numbers, X, Z, number, positive, rounded, value
from rmtsym.laws.solvers import base, mixture
from rmtsym.laws.solvers.atomic import Atomic
from rmtsym.laws.solvers.curve import curve
from rmtsym.laws.solvers.integrals import total_mass
from rmtsym.laws.values import Moment
from rmtsym.reference import ensembles


class Discrete(Model):
    """Discrete(values, weights): tuples of exact numbers or symbols, or two `Numbers`."""

    needs = "no weight may be negative"

    @property
    def requirements(self) -> list[sp.Basic]:
        return (
            [w >= 0 for w in self.args[1] if not w.is_Rational] if isinstance(self.args[1], sp.Tuple) else []
        )

    @property
    def clear_of_zero(self) -> sp.Basic:
        values = self.args[0]
        return sp.S(bool(values.array[0] > 0)) if isinstance(values, Numbers) else sp.And(*positive(*values))

    @property
    def pairs(self) -> list[tuple[sp.Expr, sp.Expr]]:
        if isinstance(self.args[0], Numbers):
            values, weights = ([sp.Rational(x) for x in part.array] for part in self.args)
            total = sum(weights)
            return [(x, w / total) for x, w in zip(values, weights, strict=True)]
        return list(zip(*self.args, strict=True))

    @property
    def degree(self) -> float:
        return 1

    @property
    def size(self) -> int:
        return len(self.args[0].array if isinstance(self.args[0], Numbers) else self.args[0])

    @property
    def is_positive_law(self) -> bool:
        values = self.args[0]
        return bool(
            values.array[0] >= 0 if isinstance(values, Numbers) else all(x.is_nonnegative for x in values)
        )

    def describe(self) -> str:
        if isinstance(self.args[0], Numbers):
            return (
                f"{self.size:,} eigenvalues from {self.args[0].array[0]:.4g} to {self.args[0].array[-1]:.4g}"
            )
        return ("atoms at " if self.size > 1 else "one atom at ") + ", ".join(
            map(printing.text, self.args[0])
        )

    def transform(self, z: sp.Expr) -> sp.Expr:
        return sp.Add(*(w / (t - z) for t, w in self.pairs))

    def relation(self) -> Step:
        return Step("by definition", M, self.transform(Z))

    def moments(self, count: int) -> list[sp.Expr] | None:
        if isinstance(self.args[0], Numbers):
            return None
        return [sp.Add(*(w * t**k for t, w in self.pairs)) for k in range(count + 1)]

    def atoms(self) -> list[tuple[sp.Expr, sp.Expr]]:
        return self.pairs

    def solver(self) -> Atomic:
        if isinstance(self.args[0], Numbers):
            values, weights = (part.array for part in self.args)
            return Atomic(values, weights / weights.sum(), cache(partial(_in_mpmath, values, weights)))
        merged: dict[sp.Expr, sp.Expr] = {}
        for t, w in sorted(self.pairs, key=lambda pair: rounded(pair[0])):
            merged[t] = merged.get(t, 0) + w
        pairs = [(t, w) for t, w in merged.items() if w != 0]
        values, weights = (np.array([rounded(x) for x in column]) for column in zip(*pairs, strict=True))
        return Atomic(values, weights, lambda _: [(value(t), value(w)) for t, w in pairs])


def _in_mpmath(values: Any, weights: Any, prec: int) -> list[tuple[Any, Any]]:
    total = mp.fsum(weights)
    return [(mp.mpf(t), w / total) for t, w in zip(values.tolist(), weights.tolist(), strict=True)]


class Equation(Model):
    """Equation(lhs, rhs): a user's own relation between m and z."""

    is_simulated = False

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set(sp.Tuple(*self.args).free_symbols - {M, Z})

    @property
    def degree(self) -> float:
        return int(sp.degree(sp.numer(sp.together(self.args[0] - self.args[1])), M))

    def describe(self) -> str:
        return "the law of an equation"

    def solver(self) -> base.Solver:
        """Refuses an equation whose branch is not the transform of a probability law."""
        found = curve(algebraic.polynomial(self))
        mass, error = total_mass(found)
        if not abs(mass - 1) <= min(error, 1e-4) + 1e-10:
            raise RmtsymError(
                f"the equation is not that of a probability law: its branch puts a mass of "
                f"{float(mass):.10g} on the real line; check its signs against m(z) = ∫μ(dt)/(t − z)"
            )
        return found

    def relation(self) -> Step:
        return Step("as given", *self.args)


class Quadratic(Model):
    @property
    def degree(self) -> float:
        return 2


class Semicircle(Quadratic):
    """Semicircle(variance)."""

    @property
    def requirements(self) -> list[sp.Basic]:
        return positive(*self.args)

    def describe(self) -> str:
        return f"the semicircle law of variance {printing.text(self.args[0])}"

    def relation(self) -> Step:
        return Step("for a Wigner matrix", Z, -1 / M - self.args[0] * M, "Wigner 1958")

    def sample(self, rng: np.random.Generator, size: int, entries: str) -> Any:
        return rounded(self.args[0]) ** 0.5 * np.linalg.eigvalsh(ensembles.wigner(rng, size, entries))


class KestenMcKay(Quadratic):
    """KestenMcKay(d): a free sum of d signs, each with R(w) = (sqrt(1 + 4 w^2) - 1)/(2 w)."""

    needs = "the degree must be at least 2"

    @property
    def requirements(self) -> list[sp.Basic]:
        return [self.args[0] >= 2]

    def describe(self) -> str:
        return f"the Kesten-McKay law of degree {printing.text(self.args[0])}"

    def relation(self) -> Step:
        (d,) = self.args
        return Step(
            "for a regular graph", (2 * PSI + d) ** 2, d**2 * (1 + 4 * M**2), "Kesten 1959; McKay 1981"
        )

    @property
    def is_simulated(self) -> bool:  # type: ignore[override]
        return bool(self.args[0].is_Integer)

    def sample(self, rng: np.random.Generator, size: int, entries: str) -> Any:
        if not self.is_simulated:
            return super().sample(rng, size, entries)
        values = np.linalg.eigvalsh(ensembles.regular_graph(rng, size + size % 2, int(self.args[0])))
        return np.append(values[:-1], 0)[:size]  # The constant vector's eigenvalue d is no part of the law.


def columns(size: int, ratio: float) -> int:
    """n for p = size and c = ratio."""
    if not 8 <= size / ratio <= 4e7 / size:
        raise RmtsymError(
            f"a ratio of {ratio:.3g} cannot be simulated at size {size}: the other side is out of reach"
        )
    return round(size / ratio)


class Wachter(Quadratic):
    """Wachter(a, b): A (A + B)^-1 for Wishart matrices of size p with a p and b p samples."""

    is_positive_law = True
    needs = "a + b must be over 1, for A + B to have an inverse"

    @property
    def requirements(self) -> list[sp.Basic]:
        return [self.args[0] + self.args[1] > 1, *positive(*self.args)]

    @property
    def clear_of_zero(self) -> sp.Basic:
        return self.args[0] > 1

    def describe(self) -> str:
        return f"the Wachter law with a = {printing.text(self.args[0])} and b = {printing.text(self.args[1])}"

    def relation(self) -> Step:
        a, b = self.args
        return Step(
            "for a ratio of Wishart matrices",
            Z,
            (1 + PSI) * (PSI + a) / (PSI * (PSI + a + b)),
            "Wachter 1980",
        )

    def sample(self, rng: np.random.Generator, size: int, entries: str) -> Any:
        U, V = (ensembles.entries(rng, (size, columns(size, 1 / rounded(x))), entries) for x in self.args)
        whitened = np.linalg.solve(np.linalg.cholesky(U @ U.T + V @ V.T), U)
        return np.linalg.eigvalsh(whitened @ whitened.T)


class MixtureMoment(Moment):
    """From the series of the mixture's equations, with no search for its support."""

    def estimate(self, values: Values, digits: int) -> Estimate:
        solver: Any = self.solver(values)
        order, is_float = int(sp.degree(self.args[1])), digits <= FLOAT_DIGITS
        with precision(digits + 10):
            found = mp.mpf(solver.moment(order, np.empty(0, float if is_float else object)))
            return Estimate(found, found * order * (4e-15 if is_float else 100 * mp.eps))


class Mixture(Model):
    """Mixture(covariances, shares, c): XX'/n when each column has the covariance of its class."""

    @property
    def requirements(self) -> list[sp.Basic]:
        return positive(*self.args[1], self.ratio)

    @property
    def ratio(self) -> sp.Expr:
        return self.args[2]

    def describe(self) -> str:
        classes, c = len(self.args[1]), printing.text(self.ratio)
        return f"the sample covariance law of {classes} classes, with p/n = {c}"

    def relation(self) -> None:
        return None

    def moments(self, count: int) -> list[sp.Expr]:
        return [sp.S.One, *(MixtureMoment(self, X**k, X) for k in range(1, count + 1))]

    def solver(self) -> mixture.Mixture:
        return mixture.Mixture(self.args[0].array, [number(x) for x in self.args[1]], number(self.ratio))

    def sample(self, rng: np.random.Generator, size: int, entries: str) -> Any:
        """The covariances are repeated down a block diagonal, or thinned at random if they commute."""
        C = self.args[0].array
        p = C.shape[1]
        if C.ndim == 2:
            roots = np.sqrt(C[:, rng.permutation(p * -(-size // p))[:size] % p])[..., None, None]
        else:
            values, vectors = np.linalg.eigh(C)
            roots = np.repeat(
                (vectors * np.sqrt(values.clip(0))[:, None])[:, None], max(size // p, 1), axis=1
            )
        rows = roots.shape[1] * roots.shape[2]
        n = columns(rows, rounded(self.ratio))
        counts = np.diff(np.round(n * np.cumsum([0, *map(rounded, self.args[1])])).astype(int))
        blocks = (
            R @ ensembles.entries(rng, (*R.shape[:2], k), entries) for R, k in zip(roots, counts, strict=True)
        )
        data = np.hstack([block.reshape(rows, -1) for block in blocks])
        return np.linalg.eigvalsh(data @ data.T / n)
