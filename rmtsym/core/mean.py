"""The unevaluated Gaussian mean: what steps are written in, and what stays when no closed form is found."""

from collections.abc import Mapping
from typing import Any

import sympy as sp

from rmtsym.core.numeric import Estimate, Numeric, Values
from rmtsym.core.special import hermite


def renamed(expr: sp.Basic, old: sp.Symbol, new: sp.Symbol) -> sp.Basic:
    """The same tree in another variable, without the evaluation that `xreplace` would set off."""
    if not expr.has(old) or expr == old:
        return new if expr == old else expr
    args = [renamed(x, old, new) for x in expr.args]
    is_lazy = isinstance(expr, (sp.Function, sp.Rel, sp.Max, sp.Min)) and not isinstance(expr, sp.Heaviside)
    return expr.func(*args, evaluate=False) if is_lazy else expr.func(*args)


class Mean(Numeric):
    """E[body P_degree(xi)], where `variables` are jointly N(mean, covariance).

    P_k is the orthonormal Hermite polynomial, and xi is the first variable standardised.
    `variables` and `mean` are tuples, and `covariance` is a tuple of rows.
    """

    def __new__(cls, body: Any, variables: Any, mean: Any, covariance: Any, degree: Any = 0) -> "Mean":
        rows = sp.Tuple(*(sp.Tuple(*row) for row in covariance))
        args = sp.S(body), sp.Tuple(*variables), sp.Tuple(*mean), rows, sp.Integer(degree)
        node: Mean = sp.Expr.__new__(cls, *args)
        return node

    @classmethod
    def of(cls, body: sp.Expr, t: sp.Symbol, mean: sp.Expr, variance: sp.Expr, degree: int = 0) -> "Mean":
        """The mean over one variable."""
        return cls(body, [t], [mean], [[variance]], degree)

    @classmethod
    def of_square(cls, f: sp.Expr, t: sp.Symbol, variance: sp.Expr, degree: int = 0) -> "Mean":
        """The mean of f^2 for centred t. The square is left unevaluated, or sqrt(t)^2 would pass for real."""
        return cls.of(sp.Pow(f, 2, evaluate=False), t, 0, variance, degree)

    @property
    def body(self) -> sp.Expr:
        return self.args[0]

    @property
    def variables(self) -> tuple[sp.Symbol, ...]:
        return tuple(self.args[1])

    @property
    def mean(self) -> tuple[sp.Expr, ...]:
        return tuple(self.args[2])

    @property
    def covariance(self) -> tuple[tuple[sp.Expr, ...], ...]:
        return tuple(tuple(row) for row in self.args[3])

    @property
    def degree(self) -> int:
        return int(self.args[4])

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        inside = self.body.free_symbols - set(self.variables)
        return set(inside | self.args[2].free_symbols | self.args[3].free_symbols)

    @property
    def is_nested(self) -> bool:
        return bool(sp.Tuple(self.mean, self.covariance).has(Mean))

    @property
    def integrand(self) -> sp.Expr:
        """The body times its Hermite polynomial."""
        xi = (self.variables[0] - self.mean[0]) / sp.sqrt(self.covariance[0][0])
        return self.body * hermite(self.degree, xi)

    @property
    def factors(self) -> tuple[sp.Expr, sp.Expr]:
        """f and g, both in the first variable, where the body is f(u) g(v)."""
        u, v = self.variables
        parts = sp.Mul.make_args(self.body)
        g = sp.Mul(*(x for x in parts if x.has(v)))
        return sp.Mul(*(x for x in parts if not x.has(v))), renamed(g, v, u)

    def estimate(self, values: Values, digits: int) -> Estimate:
        from rmtsym.core.quadrature import bivariate, grids

        integrate = grids.integrate if len(self.variables) == 1 else bivariate.integrate
        return integrate(self, values, digits)

    def estimates(self, arrays: Mapping[sp.Symbol, Any]) -> Estimate | None:
        from rmtsym.core.quadrature import bivariate

        return bivariate.on_arrays(self, arrays) if len(self.variables) == 2 else None

    def as_sympy(self) -> sp.Integral:
        """The same mean as one of SymPy's own integrals."""
        x, C = sp.Matrix(self.variables) - sp.Matrix(self.mean), sp.Matrix(self.covariance)
        det = C.det(method="berkowitz")
        weight = sp.exp(-sp.expand((x.T * C.adjugate() * x)[0]) / (2 * det))
        weight /= sp.sqrt((2 * sp.pi) ** len(x) * det)
        return sp.Integral(self.integrand * weight, *((t, -sp.oo, sp.oo) for t in self.variables))
