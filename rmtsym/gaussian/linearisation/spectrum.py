"""A form in a Gaussian vector, diagonalised: its mean plus the sum of lambda_j (xi_j^2 - 1) + b_j xi_j."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core.lowering.run import number
from rmtsym.core.numeric import Estimate, Named, Values
from rmtsym.core.transcendental import precision
from rmtsym.reference.simulation import Array

DIGITS = 12  # kept of what is computed in float64
LAMBDA, BETA, COUNT = (sp.Symbol(f"_{name}", real=True) for name in ("lambda", "beta", "count"))
_WRITTEN_OUT = 3  # distinct eigenvalues


def rounded(x: float, scale: float = 0) -> sp.Rational:
    """The decimal nearest to x with DIGITS digits on the scale of the larger of the two."""
    largest = max(abs(x), scale)
    unit = sp.Integer(10) ** (int(np.floor(np.log10(largest))) + 1 - DIGITS) if largest else sp.S.One
    return round(float(x) / float(unit)) * unit


class SpectralSum(Named):
    """SpectralSum(term, rows) is the sum of a term in LAMBDA and BETA over rows of their values."""

    form = "closed"

    @property
    def symbol(self) -> sp.Expr:
        names = {LAMBDA: sp.Symbol("lambda_j", real=True), BETA: sp.Symbol("b_j", real=True) ** 2}
        return sp.Sum(self.args[0].xreplace(names), (sp.Symbol("j", integer=True), 1, len(self.args[1])))

    @property
    def remark(self) -> str:
        return "Sums run over the eigenvalues λ of √C A √C; b is 2√C Aμ in the basis of its eigenvectors."

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set(self.args[0].free_symbols - {LAMBDA, BETA})

    def estimate(self, values: Values, digits: int) -> Estimate:
        symbols = tuple(sorted(self.free_symbols, key=str))
        with precision(digits + 30):  # The parts of a term may cancel, so the error is taken from the parts.
            fixed, f = [number(x, values) for x in symbols], _parts(self.args[0], symbols)
            parts = [y for row in _rows(self.args[1], mp.prec) for y in f(*row, *fixed)]
            return Estimate(mp.fsum(parts), mp.fsum(parts, absolute=True) * mp.mpf(10) ** -(digits + 10))

    def as_sympy(self) -> sp.Expr:
        return sp.Add(*(self.args[0].xreplace({LAMBDA: x, BETA: y}) for x, y in self.args[1]))


@lru_cache(maxsize=32)
def _parts(term: sp.Expr, symbols: tuple[sp.Symbol, ...]) -> Any:
    """The summands of a term, as a function of lambda, beta and the symbols."""
    parts = sp.Add.make_args(term.replace(sp.log, lambda x: sp.Function("log1p")(x - 1)))
    return sp.lambdify((LAMBDA, BETA, *symbols), list(parts), [{"log1p": mp.log1p}, "mpmath"], dummify=True)


@lru_cache(maxsize=8)
def _rows(rows: sp.Tuple, prec: int) -> list[list[Any]]:
    return [[mp.mpf(x.p) / x.q for x in row] for row in rows]


@dataclass(frozen=True)
class Spectrum:
    """Each row holds how often an eigenvalue occurs, the eigenvalue, and the sum of its b^2."""

    mean: sp.Expr
    rows: tuple[tuple[sp.Expr, sp.Expr, sp.Expr], ...]
    is_listed: bool = False  # one row for each eigenvalue, too many or too long to print

    @classmethod
    def of(cls, A: Array, mean: Array, C: Array) -> "Spectrum":
        """Of x'Ax for x ~ N(mean, C) and symmetric A."""
        sd = np.sqrt(np.maximum(C.diagonal(), 0))  # Taken out, so that no entry is lost beside a larger one.
        variances, U = np.linalg.eigh(C / np.outer(*[np.where(sd, sd, 1)] * 2))
        root = sd[:, None] * U * np.sqrt(np.where(variances > 1e-15 * variances.max(), variances, 0))
        eigenvalues, V = np.linalg.eigh(root.T @ A @ root)
        beta, scale = (2 * V.T @ root.T @ A @ mean) ** 2, float(np.abs(eigenvalues).max())
        lam = [rounded(x, scale) for x in eigenvalues]
        terms = np.append(eigenvalues, mean @ A @ mean)
        total, largest = rounded(terms.sum(), np.abs(terms).max()), max(scale**2, beta.max())
        groups = {x: [j for j, y in enumerate(lam) if y == x] for x in list(dict.fromkeys(lam))[:9]}
        rows = tuple((sp.Integer(len(j)), x, rounded(beta[j].sum(), largest)) for x, j in groups.items())
        if len(rows) <= _WRITTEN_OUT and _are_short(x for row in rows for x in row):
            return cls(total, tuple(row for row in rows if any(row[1:])))
        return cls(
            total, tuple((sp.S.One, x, rounded(y, largest)) for x, y in zip(lam, beta, strict=True)), True
        )

    def total(self, term: sp.Expr) -> sp.Expr:
        """The sum of a term in COUNT, LAMBDA and BETA over the rows."""
        if not any(row[2] != 0 for row in self.rows):
            term = term.xreplace({BETA: sp.S.Zero})
        if self.is_listed:
            return SpectralSum(term.xreplace({COUNT: sp.S.One}), sp.Tuple(*(row[1:] for row in self.rows)))
        return sp.Add(
            *(term.xreplace(dict(zip((COUNT, LAMBDA, BETA), row, strict=True))) for row in self.rows)
        )

    @property
    def extremes(self) -> tuple[sp.Expr, sp.Expr]:
        """The least and the greatest eigenvalue. Symbolic ones come alone."""
        eigenvalues = [row[1] for row in self.rows]
        return min(eigenvalues), max(eigenvalues)


def _are_short(numbers: Iterable[sp.Rational]) -> bool:
    return all(sp.Rational(f"{float(x):.6g}") == x for x in numbers)
