"""An activation s, and its Gaussian statistics for an input t ~ N(0, tau).

d0, d1 and d2 weigh the identity, the class means and the class covariances in the linearised
random-feature kernel of a Gaussian mixture (Liao 2019, Theorem 3.7).
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import sympy as sp

from rmtsym.core import parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula, formula
from rmtsym.core.mean import Mean
from rmtsym.core.parsing import read_function, symbol
from rmtsym.core.result import Result
from rmtsym.core.steps import conditions_of
from rmtsym.core.subterms import fresh
from rmtsym.core.table import Table
from rmtsym.gaussian.derive import derive
from rmtsym.gaussian.kernels import formula as kernels
from rmtsym.gaussian.slopes import derivative

MAX_HERMITE_DEGREE = 200
QUANTITIES = ("mean", "a1", "a2", "second_moment", "nu", "d0", "d1", "d2", "gain")
TAU = symbol("tau")


@dataclass(frozen=True, repr=False)
class Activation(Result):
    """A function of one variable. Each statistic is a Formula, derived when first asked for."""

    expr: sp.Expr
    variable: sp.Symbol
    letter: str = "s"  # its name in print

    def __call__(self, x: Any, /, **values: Any) -> Any:
        """The function itself, on arrays."""
        return self.function(**{self.variable.name: x}, **values)

    @cached_property
    def function(self) -> Formula:
        """The function itself, as a Formula in its variable."""
        symbols = parameters.ordered(self.expr.free_symbols | {self.variable})
        return replace(
            formula(self.expr),
            name=self._name,
            symbols=symbols,
            conditions=conditions_of(self.expr, self.variable),
        )

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(x.name for x in parameters.ordered(self.expr.free_symbols - {self.variable}))

    def subs(self, /, **values: Any) -> "Activation":
        """The activation with numbers or expressions in place of parameters."""
        if self.variable.name in values:
            raise RmtsymError(
                f"{self.variable.name} is the variable, not a parameter; call the activation instead"
            )
        return replace(self, expr=self.function.subs(**values).unfolded)

    @cached_property
    def _name(self) -> sp.Expr:
        letter = next((x for x in (self.letter, "f", "h") if x not in self.parameters), "activation")
        return sp.Function(letter)(self.variable)

    def _symbol(self, name: str) -> sp.Symbol:
        return fresh(sp.Symbol(name, real=True), self.expr.free_symbols)

    def _coefficient(self, k: int) -> Mean:
        return Mean.of(self.expr, self.variable, 0, TAU, k)

    @cached_property
    def _square(self) -> Mean:
        return Mean.of_square(self.expr, self.variable, TAU)

    @cached_property
    def _names(self) -> dict[Mean, sp.Symbol]:
        return {
            self._square: self._symbol("m2"),
            **{self._coefficient(k): self._symbol(f"a{k}") for k in range(3)},
        }

    def _derive(self, name: str, definition: sp.Expr) -> Formula:
        names = None if isinstance(definition, Mean) else self._names
        return derive(definition, self._symbol(name), ((self._name, self.expr),), names)

    def hermite(self, k: int) -> Formula:
        """a_k = E[s(t) P_k(t/sqrt(tau))], where P_k = He_k/sqrt(k!) is orthonormal."""
        k = parameters.whole_number(k, "the degree k", 0, MAX_HERMITE_DEGREE)
        return self._derive(f"a{k}", self._coefficient(k))

    @cached_property
    def mean(self) -> Formula:
        """a0 = E[s]."""
        return self.hermite(0)

    @cached_property
    def a1(self) -> Formula:
        """E[s t]/sqrt(tau)."""
        return self.hermite(1)

    @cached_property
    def a2(self) -> Formula:
        """E[s (t^2/tau - 1)]/sqrt(2)."""
        return self.hermite(2)

    @cached_property
    def second_moment(self) -> Formula:
        """m2 = E[s^2]."""
        return self._derive("m2", self._square)

    @cached_property
    def nu(self) -> Formula:
        """The variance of s."""
        return self._derive("nu", self._square - self._coefficient(0) ** 2)

    @cached_property
    def d0(self) -> Formula:
        """nu - a1^2: the variance that no linear function explains."""
        return self._derive("d0", self._square - self._coefficient(0) ** 2 - self._coefficient(1) ** 2)

    @cached_property
    def d1(self) -> Formula:
        """a1^2/tau, which is E[s']^2 with kinks and jumps counted."""
        return self._derive("d1", self._coefficient(1) ** 2 / TAU)

    @cached_property
    def d2(self) -> Formula:
        """a2^2/(2 tau^2), which is E[s'']^2/4 with kinks and jumps counted."""
        return self._derive("d2", self._coefficient(2) ** 2 / (2 * TAU**2))

    @cached_property
    def gain(self) -> Formula:
        """sqrt(tau/E[s^2]): the scale of weights that keeps the variance at tau."""
        return self._derive("gain", sp.sqrt(TAU) / sp.sqrt(self._square))

    @cached_property
    def derivative(self) -> "Activation":
        """s', for an activation with no jump."""
        return Activation(derivative(self.expr, self.variable), self.variable, self.letter + "'")

    @cached_property
    def kernel(self) -> Formula:
        """E[s(u) s(v)] for centred Gaussian u and v with variances q1 and q2 and covariance q12."""
        return self.kernel_with(self)

    def kernel_with(self, other: Any) -> Formula:
        """E[s(u) g(v)] for another function g."""
        g = activation(other)
        same = (g.expr, g.variable) == (self.expr, self.variable)
        given = ((self._name, self.expr),) + (() if same else ((replace(g, letter="g")._name, g.expr),))
        return kernels.kernel_formula(kernels.pair_mean(self.expr, self.variable, g.expr, g.variable), given)

    def kernel_matrix(self, X: Any, Y: Any = None, /, **values: Any) -> Any:
        """The matrix of E[s(w.x) s(w.y)] for w ~ N(0, I), over the rows x of X and y of Y (X by default)."""
        from rmtsym.gaussian.kernels import matrices

        return matrices.by_blocks(X, Y, partial(matrices.kernel_block, self.numeric_kernel(values)))

    def numeric_kernel(self, values: Mapping[str, Any]) -> Any:
        """The kernel with a number for each parameter, ready to fill matrices."""
        from rmtsym.gaussian.kernels.entries import kernel_of

        act = self.subs(**values) if values else self
        if act.parameters:
            raise RmtsymError(
                f"no value was given for {', '.join(act.parameters)}; pass {act.parameters[0]}=..."
            )
        return kernel_of(act.expr, act.variable)

    @property
    def orientation(self) -> str:
        """Which class statistics the kernel sees, for generic values of tau and the parameters.

        "mean-oriented" if d2 = 0, "covariance-oriented" if d1 = 0, "balanced" if neither vanishes,
        and "blind" if both do.
        """
        kinds = {(False, True): "mean-oriented", (True, False): "covariance-oriented", (True, True): "blind"}
        return kinds.get((_vanishes(self.a1), _vanishes(self.a2)), "balanced")

    def table(self, quantities: Iterable[str] = QUANTITIES) -> Table:
        """Statistics by name: those in QUANTITIES, and a0, a3, a4 and so on."""
        return Table({name: self._quantity(name) for name in _as_list(quantities, "quantities")})

    def _quantity(self, name: Any) -> Formula:
        if name in QUANTITIES:
            found: Formula = getattr(self, name)
            return found
        if isinstance(name, str) and re.fullmatch(r"a\d{1,6}", name):
            return self.hermite(int(name[1:]))
        raise RmtsymError(
            f"there is no quantity {name!r}; choose from {', '.join(QUANTITIES)}, a3, a4 and so on"
        )

    def _sympy_(self) -> sp.Expr:
        return self.expr

    def _repr_latex_(self) -> str:
        return self.function._repr_latex_()

    def __repr__(self) -> str:
        return f"{printing.text(self._name)} = {printing.text(self.expr)}"


def _vanishes(f: Formula) -> bool:
    """By algebra for a closed form. An integral must vanish to 30 digits at three points."""
    if f.form == "closed":
        return bool(f.unfolded == 0)
    from rmtsym.core.evaluate import precisely
    from rmtsym.core.verification.points import choose

    points = choose(f.symbols, [x.relation for x in f.conditions], f.unfolded, seed=0)
    try:
        return not any(precisely(f.unfolded, point, 3, negligible=1e-30) for point in points)
    except RmtsymError:
        return False


def _as_list(items: Any, name: str) -> list[Any]:
    found = list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]
    if not found:
        raise RmtsymError(f"{name} is empty; give at least one")
    return found


def activation(source: Any) -> Activation:
    """Read an activation: a name, typed text, LaTeX, a SymPy expression or a Python function.

    >>> activation("gelu").d2.expr
    (tau + 2)**2/(8*pi*(tau + 1)**3)
    """
    return source if isinstance(source, Activation) else Activation(*read_function(source))


def table(activations: Iterable[Any], quantities: Iterable[str] = ("d0", "d1", "d2")) -> Table:
    """A grid with a row for each activation. A dict gives the rows labels of your own.

    >>> table(["relu", "sin"], ["d1"]).sin.d1.expr
    exp(-tau)
    """
    quantities = _as_list(quantities, "quantities")
    return Table({name: s.table(quantities) for name, s in labelled(activations).items()})


def labelled(activations: Iterable[Any]) -> dict[str, Activation]:
    """Activations under their names, or under the keys of a dict."""
    sources = _as_list(
        activations.values() if isinstance(activations, Mapping) else activations, "activations"
    )
    read = [activation(source) for source in sources]
    labels = map(str, activations) if isinstance(activations, Mapping) else map(label, sources, read)
    return dict(zip(labels, read, strict=True))


def label(source: Any, act: Activation) -> str:
    """What to call an activation in a table: as it was typed, unless that was LaTeX or not text."""
    return source if isinstance(source, str) and "\\" not in source else printing.text(act.expr)
