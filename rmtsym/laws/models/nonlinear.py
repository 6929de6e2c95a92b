"""Models that apply an activation to the entries of a matrix."""

from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import printing
from rmtsym.core.mean import Mean
from rmtsym.core.quadrature.profile import profile
from rmtsym.core.steps import Step
from rmtsym.laws.models.base import PSI, M, Model, Z, positive, rounded
from rmtsym.laws.models.basic import Discrete, columns
from rmtsym.laws.models.composite import Affine, Covariance
from rmtsym.laws.solvers.base import Solver
from rmtsym.reference import ensembles


class OfActivation(Model):
    """A model whose arguments start with Lambda(t, f) and the a0, a1 and nu of f at unit variance."""

    first_ratio: int  # The arguments from this one on are ratios of dimensions.

    @property
    def requirements(self) -> list[sp.Basic]:
        """The ratios are positive. Bessel's inequality needs stating only where nu is a mere name."""
        a1, nu = self.args[2:4]
        bessel = [nu >= a1**2] if nu.is_Symbol else []
        return [*positive(*self.args[self.first_ratio :]), *bessel, *_square_integrable(self.args[0])]

    def apply(self, inputs: Any) -> Any:
        """f, centred."""
        return profile(self.args[0].expr, self.args[0].variables[0], ())(inputs) - rounded(self.args[1])


class InnerProductKernel(OfActivation):
    """InnerProductKernel(f, a0, a1, nu, a2, c): f(x_i.x_j/sqrt(p))/sqrt(p) off a zero diagonal."""

    degree, first_ratio = 3, 5

    def describe(self) -> str:
        f, c = printing.text(self.args[0].expr), printing.text(self.args[5])
        return f"the law of the inner-product kernel of {f}, centred, with p/n = {c}"

    def relation(self) -> Step:
        _, _, a1, nu, _, c = self.args
        zeta = -1 / M - a1**2 * M / (c + a1 * M) - (nu - a1**2) * M / c
        return Step("for an inner-product kernel", Z, zeta, "Cheng and Singer 2013")

    def sample(self, rng: np.random.Generator, size: int, entries: str) -> Any:
        p = columns(size, 1 / rounded(self.args[5]))
        data = ensembles.entries(rng, (size, p), entries)
        K = self.apply(data @ data.T / p**0.5) / p**0.5
        return np.linalg.eigvalsh(K - np.diag(K.diagonal()))


class RandomFeatures(OfActivation):
    """RandomFeatures(f, a0, a1, nu, c, width): YY'/n for Y = f(WX), with p/n = c and N/p = width."""

    degree, first_ratio = 4, 4

    @property
    def ratio(self) -> sp.Expr:
        return self.args[4] * self.args[5]

    def describe(self) -> str:
        f, c, width = (printing.text(x) for x in (self.args[0].expr, *self.args[4:]))
        return f"the law of the random features of {f}, centred, with p/n = {c} and N/p = {width}"

    def relation(self) -> Step:
        _, _, a1, nu, c, width = self.args
        s = -M * (1 + c * width * PSI)
        rhs = (nu - a1**2) * s + a1**2 * s / (1 - a1**2 * width * s)
        return Step("for random features", PSI, rhs, "Pennington and Worah 2017")

    def solver(self) -> Solver:
        """That of the Gaussian equivalent, whose features have the covariance a1^2 WW' + nu - a1^2."""
        _, _, a1, nu, _, width = self.args
        if a1 == 0:
            return Covariance(_atom(nu), self.ratio).solver()
        return Covariance(Affine(Covariance(_atom(sp.S.One), width), a1**2, nu - a1**2), self.ratio).solver()

    def sample(self, rng: np.random.Generator, size: int, entries: str) -> Any:
        p, n = columns(size, rounded(self.args[5])), columns(size, rounded(self.ratio))
        Y = self.apply(
            ensembles.entries(rng, (size, p), entries) @ ensembles.entries(rng, (p, n), entries) / p**0.5
        )
        return np.linalg.eigvalsh(Y @ Y.T / n)


@lru_cache(maxsize=32)
def _square_integrable(f: sp.Lambda) -> list[sp.Basic]:
    """What the parameters of f must meet for its variance to exist."""
    if not f.free_symbols:
        return []
    from rmtsym.gaussian.derive import derive

    return [x.relation for x in derive(Mean.of_square(f.expr, f.variables[0], sp.S.One), None).conditions]


def _atom(x: sp.Expr) -> Discrete:
    return Discrete(sp.Tuple(x), sp.Tuple(1))
