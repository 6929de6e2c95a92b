"""What a model must say of itself: its equation, its moments, how to solve it and how to simulate it."""

import hashlib
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core.evaluate import precisely
from rmtsym.core.steps import Step
from rmtsym.core.transcendental import precision

if TYPE_CHECKING:
    from rmtsym.laws.solvers.base import Solver

M, Z = sp.symbols("m z")
X = sp.Symbol("x", real=True)
PSI = -1 - Z * M  # sum of E[x^k]/z^k over k >= 1


class Model(sp.Basic):  # type: ignore[misc]
    picks_factor = False  # Whether `relation` is known to hold the physical branch, simple or not.
    is_simulated = True  # Not so for a law that is known only by its equation.

    needs = "a ratio or a variance must be positive"  # the `requirements`, in words

    @property
    def requirements(self) -> list[sp.Basic]:
        """What the model's own parameters must meet."""
        return []

    @property
    def has_quick_moments(self) -> bool:
        """Whether ten moments cost little more than one."""
        return all(x.has_quick_moments for x in self.operands)

    @property
    def clear_of_zero(self) -> sp.Basic | None:
        """The condition for the whole spectrum to lie strictly above 0, if the model knows it."""
        return None

    def describe(self) -> str:
        raise NotImplementedError

    def relation(self) -> Step | None:
        """The model's own equation in m and z, with the theorem that it rests on; None if there is no one."""
        raise NotImplementedError

    @property
    def degree(self) -> float:
        """A bound on the degree in m of the relation, known without forming it."""
        return np.inf

    def moments(self, count: int) -> list[sp.Expr] | None:
        """E[x^k] for k = 0, ..., count, if the model has a quicker way to them than its polynomial."""
        return None

    def atoms(self) -> list[tuple[sp.Expr, sp.Expr]] | None:
        """Each place that may hold an atom, with its mass, if the model has these without its equation."""
        return None

    def solver(self) -> "Solver":
        """For a model without free symbols, if it has a better solver than its polynomial's."""
        raise NotImplementedError

    def sample(self, rng: np.random.Generator, size: int, entries: str) -> Any:
        """The eigenvalues of one matrix of this size. By default, the law's quantiles."""
        from rmtsym.laws.algebraic import solve

        return solve(self).ppf((np.arange(size) + 0.5) / size)

    @property
    def ratio(self) -> sp.Expr | None:
        """p/n, for a model of the form XX'/n."""
        return None

    @property
    def is_positive_law(self) -> bool:
        """Whether the eigenvalues are plainly never negative."""
        return self.ratio is not None

    @property
    def image(self) -> sp.Expr | None:
        """The eigenvalue in terms of X, that of the one operand, if the model merely maps it."""
        return None

    @property
    def operands(self) -> list["Model"]:
        return [x for x in self.args if isinstance(x, Model)]


class Numbers(sp.Atom):  # type: ignore[misc]
    """A float64 array inside a model. It becomes SymPy numbers only if an equation is asked for."""

    __slots__ = ("array", "digest")

    def __new__(cls, array: Any) -> "Numbers":
        node: Numbers = sp.Atom.__new__(cls)
        node.array = np.array(array, dtype=float)
        node.digest = hashlib.blake2b(node.array.tobytes(), digest_size=16).hexdigest()
        return node

    def __getnewargs__(self) -> tuple[Any]:
        return (self.array,)

    def _hashable_content(self) -> tuple[Any, ...]:
        return self.array.shape, self.digest

    def _sympystr(self, printer: Any) -> str:
        return f"Numbers({self.digest[:8]})"


@lru_cache(maxsize=1024)
def _value(expr: sp.Expr, prec: int) -> Any:
    if expr.is_Rational:
        return mp.mpf(expr.p) / expr.q
    return precisely(expr, (), mp.dps + 2, mp.mpf(10) ** (-4 * mp.dps))


def value(expr: sp.Expr) -> Any:
    """A number at mpmath's working precision."""
    return _value(expr, mp.prec)


def rounded(expr: sp.Expr) -> float:
    if expr.is_Rational:
        return float(expr.p / expr.q)
    with precision(18):
        return float(value(expr))


def number(expr: sp.Expr) -> Callable[[Any], Any]:
    """The parameter in mpmath when given an array of objects, and as a float otherwise."""
    rough = rounded(expr)
    return lambda like: value(expr) if like.dtype == object else rough


def positive(*values: sp.Expr) -> list[sp.Basic]:
    """Requirements. A plain number takes no symbolic work."""
    return [x > 0 for x in values if not (x.is_Rational and x.p > 0)]


def all_of(*relations: sp.Basic | None) -> sp.Basic | None:
    """None stands for a condition that is not known."""
    return None if any(x is None for x in relations) else sp.And(*relations)


def in_one_ring(*lists: Sequence[sp.Expr]) -> list[list[Any]]:
    """The expressions as polynomials in whatever they are made of, on which arithmetic is fast."""
    flat = [x for part in lists for x in part]
    elements = iter(sp.sring([*flat, sp.Dummy()], field=True)[1])
    return [[next(elements) for _ in part] for part in lists]
