"""Models that are built from others."""

from fractions import Fraction
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.steps import Step
from rmtsym.laws import algebraic
from rmtsym.laws.expect import mean_of_function
from rmtsym.laws.models import series
from rmtsym.laws.models.base import PSI, M, Model, X, Z, all_of, in_one_ring, number, positive, rounded
from rmtsym.laws.models.basic import Discrete, columns
from rmtsym.laws.moments import moments
from rmtsym.laws.population import SampleCovariance
from rmtsym.laws.radical import atoms
from rmtsym.laws.solvers import mapped, subordination
from rmtsym.laws.solvers.atomic import Atomic
from rmtsym.laws.solvers.base import Solver
from rmtsym.laws.values import LawMean, Moment
from rmtsym.reference import ensembles


def _sheets(model: Model) -> float:
    """A bound on the degree in z of the relation, which is what degrees multiply by in a free operation."""
    return model.size if isinstance(model, Discrete) else model.degree


def _expressions(elements: list[Any]) -> list[sp.Expr]:
    return [x.as_expr() for x in elements]


class Covariance(Model):
    """Covariance(population, c): XX'/n for X = C^(1/2) Z."""

    needs = "c must be positive, and no eigenvalue of the population negative"

    @property
    def requirements(self) -> list[sp.Basic]:
        population = self.args[0]
        values = population.args[0] if isinstance(population, Discrete) else ()
        typed = values if isinstance(values, sp.Tuple) else ()
        return [*positive(self.ratio), *(x >= 0 for x in typed if not (x.is_Rational and x.p >= 0))]

    @property
    def clear_of_zero(self) -> sp.Basic | None:
        return all_of(self.args[0].clear_of_zero, self.ratio < 1)

    @property
    def ratio(self) -> sp.Expr:
        return self.args[1]

    @property
    def degree(self) -> float:
        return float(_sheets(self.args[0]) + self.args[0].degree)

    def describe(self) -> str:
        population, c = self.args[0], printing.text(self.ratio)
        if isinstance(population, Discrete) and population.size == 1:
            variance = printing.text(population.pairs[0][0])
            return f"the Marchenko-Pastur law with p/n = {c} and variance {variance}"
        return f"the sample covariance law with p/n = {c}, for a population of {population.describe()}"

    def relation(self) -> Step | None:
        population, c = self.args
        source, scale = "Marchenko and Pastur 1967; Silverstein and Bai 1995", 1 - c - c * Z * M
        if isinstance(population, Discrete):
            return Step(
                "for a sample covariance",
                M,
                sp.Add(*(w / (t * scale - Z) for t, w in population.pairs)),
                source,
            )
        # m = m_C(z/scale)/scale
        return algebraic.changed(
            population,
            M * scale,
            Z / scale,
            "put m(1 − c − czm) and z/(1 − c − czm) in the population's equation",
            source,
        )

    def moments(self, count: int) -> list[sp.Expr]:
        """The free product of the population and Marchenko-Pastur, whose cumulants are c^(k-1)."""
        own, (c,) = in_one_ring(moments(self.args[0], count), [self.ratio])
        white = series.moments_from([0 * c, *(c**k for k in range(count))])
        if isinstance(self.args[0], Discrete) and self.args[0].size == 1:
            return _expressions([x * y for x, y in zip(own, white, strict=True)])
        return _expressions(series.free_product(own, white))

    def atoms(self) -> list[tuple[sp.Expr, sp.Expr]] | None:
        """The only one is at 0, and the rank is the lesser of the population's and of n."""
        null = _null(self.args[0])
        return None if null is None else [(sp.S.Zero, sp.Max(null, 1 - 1 / self.ratio))]

    def solver(self) -> Solver:
        population, c = algebraic.solve(self.args[0]), self.ratio
        if (lowest := population.places[0] if isinstance(population, Atomic) else population.ends[0]) < 0:
            raise RmtsymError(
                f"the population reaches down to {lowest:.6g}, but a covariance has no negative eigenvalue"
            )
        if not isinstance(population, Atomic):
            return subordination.Covariance(population, number(c))
        weights: Any = population.masses
        if isinstance(self.args[0].args[1], sp.Tuple) and len(weights) == self.args[0].size:
            pairs = sorted(self.args[0].pairs, key=lambda pair: rounded(pair[0]))
            weights = [_fraction(w) for _, w in pairs]
        return mapped.Population(
            population, number(c), SampleCovariance(population.places, weights, _fraction(c))
        )

    def sample(self, rng: np.random.Generator, size: int, entries: str) -> Any:
        roots = np.sqrt(self.args[0].sample(rng, size, entries).clip(0))
        n = columns(len(roots), rounded(self.ratio))
        data = roots[:, None] * ensembles.entries(rng, (len(roots), n), entries)
        return np.linalg.eigvalsh(data @ data.T / n)


def _null(model: Model) -> sp.Expr | None:
    """The mass at 0, if it is plain which atoms are there."""
    if (found := atoms(model)) is None or any(x.is_zero is None for x, _ in found):
        return None
    return sp.Add(*(mass for x, mass in found if x.is_zero))


def _fraction(x: sp.Expr) -> Any:
    return Fraction(x.p, x.q) if x.is_Rational else rounded(x)


class Free(Model):
    """Two matrices in generic position."""

    @property
    def degree(self) -> float:
        a, b = self.operands
        return _sheets(a) * b.degree + _sheets(b) * a.degree

    def _samples(self, rng: np.random.Generator, size: int, entries: str) -> tuple[Any, Any]:
        """The first matrix, rotated at random, and the eigenvalues of the second."""
        a, b = (np.resize(rng.permutation(x.sample(rng, size, entries)), size) for x in self.args)
        U = ensembles.haar(rng, size)
        return (U * a) @ U.T, b


class FreeSum(Free):
    def describe(self) -> str:
        return f"the free sum of ({self.args[0].describe()}) and ({self.args[1].describe()})"

    @property
    def is_positive_law(self) -> bool:
        return all(x.is_positive_law for x in self.args)

    def relation(self) -> Step | None:
        """At one value of m, the arguments of the two transforms add up to z - 1/m."""
        w = sp.Dummy("w")
        return algebraic.joined(self, w, (M, w), (M, Z - 1 / M - w), "R-transforms add", "Voiculescu 1986")

    def moments(self, count: int) -> list[sp.Expr]:
        a, b = map(series.cumulants, in_one_ring(*(moments(x, count) for x in self.args)))
        return _expressions(series.moments_from([x + y for x, y in zip(a, b, strict=True)]))

    def solver(self) -> Solver:
        return subordination.FreeSum(*map(algebraic.solve, self.args))

    def sample(self, rng: np.random.Generator, size: int, entries: str) -> Any:
        A, b = self._samples(rng, size, entries)
        return np.linalg.eigvalsh(A + np.diag(b))


class FreeProduct(Free):
    """B^(1/2) A B^(1/2), where B has no negative eigenvalue."""

    @property
    def clear_of_zero(self) -> sp.Basic | None:
        return all_of(*(x.clear_of_zero for x in self.args))

    def describe(self) -> str:
        return f"the free product of ({self.args[0].describe()}) and ({self.args[1].describe()})"

    @property
    def is_positive_law(self) -> bool:
        return bool(self.args[0].is_positive_law)

    def relation(self) -> Step | None:
        """At one value of psi = -1 - z m, the two arguments multiply to z (1 + psi)/psi."""
        w = sp.Dummy("w")
        other = Z * (1 + PSI) / (PSI * w)
        return algebraic.joined(
            self, w, (Z * M / w, w), (Z * M / other, other), "S-transforms multiply", "Voiculescu 1987"
        )

    def moments(self, count: int) -> list[sp.Expr]:
        return _expressions(series.free_product(*in_one_ring(*(moments(x, count) for x in self.args))))

    def solver(self) -> Solver:
        return subordination.FreeProduct(*map(algebraic.solve, self.args))

    def sample(self, rng: np.random.Generator, size: int, entries: str) -> Any:
        A, b = self._samples(rng, size, entries)
        return np.linalg.eigvalsh(A * np.sqrt(np.outer(b.clip(0), b.clip(0))))


class Mapped(Model):
    """A model whose first argument is the law that it maps."""

    @property
    def degree(self) -> float:
        return _sheets(self.args[0])

    @property
    def is_simulated(self) -> bool:  # type: ignore[override]
        return bool(self.args[0].is_simulated)

    def atoms(self) -> list[tuple[sp.Expr, sp.Expr]] | None:
        """A place that is sent to infinity holds no mass, wherever the law exists."""
        if (image := self.image) is None or (found := atoms(self.args[0])) is None:
            return None
        moved = [(image.xreplace({X: x}), mass) for x, mass in found]
        if any(x == sp.zoo and mass.is_positive for x, mass in moved):
            raise RmtsymError(f"{self.describe()} does not exist: {self.needs}")
        return [(x, mass) for x, mass in moved if x != sp.zoo]


class Affine(Mapped):
    """Affine(law, scale, shift)."""

    needs = "the scale must not be 0"

    @property
    def requirements(self) -> list[sp.Basic]:
        return [sp.Ne(self.args[1], 0)]

    @property
    def clear_of_zero(self) -> sp.Basic | None:
        if self.is_positive_law and self.args[2].is_positive:
            return sp.true
        return self.args[0].clear_of_zero if self.args[1].is_positive and self.args[2] == 0 else None

    def describe(self) -> str:
        return f"the image under {printing.text(self.image)} of {self.args[0].describe()}"

    @property
    def image(self) -> sp.Expr:
        return self.args[1] * X + self.args[2]

    @property
    def ratio(self) -> sp.Expr | None:
        return self.args[0].ratio if self.args[1].is_positive and self.args[2] == 0 else None

    @property
    def is_positive_law(self) -> bool:
        return bool(self.args[0].is_positive_law and self.args[1].is_positive and self.args[2].is_nonnegative)

    def relation(self) -> Step | None:
        law, scale, shift = self.args
        return algebraic.changed(law, scale * M, (Z - shift) / scale, "scale and shift the eigenvalues")

    def moments(self, count: int) -> list[sp.Expr]:
        own, (scale, shift) = in_one_ring(moments(self.args[0], count), self.args[1:])
        kappa = [scale**k * x if k else x for k, x in enumerate(series.cumulants(own))]
        return _expressions(series.moments_from([x + shift if k == 1 else x for k, x in enumerate(kappa)]))

    def solver(self) -> Solver:
        return mapped.Affine(algebraic.solve(self.args[0]), number(self.args[1]), number(self.args[2]))

    def sample(self, rng: np.random.Generator, size: int, entries: str) -> Any:
        return rounded(self.args[1]) * self.args[0].sample(rng, size, entries) + rounded(self.args[2])


class Reciprocal(Mapped):
    has_quick_moments, image = False, 1 / X
    needs = "its spectrum must keep clear of 0"

    @property
    def requirements(self) -> list[sp.Basic]:
        """With numbers for the parameters, the solver decides."""
        found = mean_of_function(self.args[0], 1 / X, X).conditions if self.free_symbols else ()
        return [condition.relation for condition in found]

    def describe(self) -> str:
        return f"the inverse of {self.args[0].describe()}"

    @property
    def is_positive_law(self) -> bool:
        return bool(self.args[0].is_positive_law)

    def relation(self) -> Step | None:
        return algebraic.changed(self.args[0], Z * PSI, 1 / Z, "invert the eigenvalues")

    def moments(self, count: int) -> list[sp.Expr]:
        found = (mean_of_function(self.args[0], X**-k, X).value for k in range(1, count + 1))
        return [sp.S.One, *(Moment(self, X**k, X) if x.has(LawMean) else x for k, x in enumerate(found, 1))]

    def solver(self) -> Solver:
        return mapped.Reciprocal(algebraic.solve(self.args[0]))

    def sample(self, rng: np.random.Generator, size: int, entries: str) -> Any:
        return 1 / self.args[0].sample(rng, size, entries)


class Companion(Mapped):
    @property
    def ratio(self) -> sp.Expr:
        return 1 / self.args[0].ratio

    @property
    def clear_of_zero(self) -> sp.Basic | None:
        law = self.args[0]
        return law.ratio > 1 if isinstance(law, Covariance) and law.args[0].clear_of_zero is sp.true else None

    def describe(self) -> str:
        return f"the companion of {self.args[0].describe()}"

    def relation(self) -> Step | None:
        c = self.args[0].ratio
        return algebraic.changed(
            self.args[0], (M + (1 - c) / Z) / c, Z, "X'X has the non-zero eigenvalues of XX'"
        )

    def moments(self, count: int) -> list[sp.Expr]:
        return [
            sp.S.One,
            *(sp.expand(self.args[0].ratio * x) for x in moments(self.args[0], count)[1:]),
        ]

    def atoms(self) -> list[tuple[sp.Expr, sp.Expr]] | None:
        if (null := _null(self.args[0])) is None:
            return None
        c, cases = self.args[0].ratio, null.args if isinstance(null, sp.Max) else [null]
        return [(sp.S.Zero, sp.Max(*(sp.expand(c * x + 1 - c) for x in cases)))]

    def solver(self) -> Solver:
        return mapped.Companion(algebraic.solve(self.args[0]), number(self.args[0].ratio))

    def sample(self, rng: np.random.Generator, size: int, entries: str) -> Any:
        values = self.args[0].sample(rng, columns(size, rounded(self.ratio)), entries)
        return np.sort(np.append(values, np.zeros(max(size - len(values), 0))))[-size:]
