"""`equivalent`, and the Formula that it returns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import display, parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import MAX_DIGITS, Digits, Formula
from rmtsym.core.steps import Condition
from rmtsym.core.subterms import unfolded
from rmtsym.core.verification.report import Report
from rmtsym.resolvent.equivalents import hypotheses
from rmtsym.resolvent.equivalents.derivation import derived, scalar_form, steps_of
from rmtsym.resolvent.equivalents.examples import check
from rmtsym.resolvent.equivalents.inputs import bound, ridges_of, symbols_of, without_floats
from rmtsym.resolvent.equivalents.solver import Solver
from rmtsym.resolvent.equivalents.tree import Tree, is_self_adjoint
from rmtsym.resolvent.equivalents.values import precise_value, values_at
from rmtsym.resolvent.matrices import GaussianMatrix, random_matrices, scalar_conditions
from rmtsym.resolvent.text import legend, read_expression

_BRANCH = "The solution is the one that persists when a large multiple of I is added in each inverse."


@dataclass(frozen=True, eq=False, repr=False)
class Equivalent(Formula):
    """Call it with numbers or arrays for the scalars, which broadcast, and an array for each matrix."""

    source: Any = None  # the user's expression
    implicit: tuple[tuple[sp.Expr, sp.Expr], ...] = ()  # the equations, which end `definitions`
    fixed: Mapping[Any, Any] = field(default_factory=dict)  # matrices, and ridges that go to 0

    @cached_property
    def unfolded(self) -> sp.Basic:
        return self._in_sympy(self.body)

    def _in_sympy(self, x: sp.Basic) -> sp.Basic:
        for name, value in reversed(self.definitions):
            x = x if (name, value) in self.implicit else x.xreplace({name: value})
        return derived(self.source).in_sympy(x)

    @cached_property
    def expr(self) -> sp.Basic:
        """In the `unknowns`, with SymPy's own traces and inverses."""
        return self.unfolded

    @property
    def form(self) -> str:
        return "implicit" if self.implicit else "closed"

    @property
    def unknowns(self) -> tuple[sp.Symbol, ...]:
        """The scalars that must be solved for jointly."""
        explicit = {*self.symbols, *(x for x, y in self.definitions if (x, y) not in self.implicit)}
        return tuple(
            dict.fromkeys(
                x for lhs, _ in self.implicit for x in parameters.ordered(lhs.free_symbols - explicit)
            )
        )

    @property
    def equations(self) -> tuple[sp.Eq, ...]:
        return tuple(sp.Eq(*map(self._in_sympy, pair), evaluate=False) for pair in self.implicit)

    @cached_property
    def _needed(self) -> tuple[Any, ...]:
        return self.symbols

    def __call__(self, /, *only: Any, **values: Any) -> Any:
        """A ridge of exactly 0 gives the ridgeless limit."""
        values |= {x.name: y for x, y in parameters.bind(self.symbols, (), only, {}).items()}
        given, matrices, sizes = bound(self.source, values, self.fixed)
        scalars, shape = self._checked(given)
        solver = Solver(derived(self.source), matrices, sizes)
        solver.require_valid(scalars)
        result = values_at(solver, scalars, ridges_of(self.source))
        self._require_bounded(scalars, matrices, sizes)
        each = result.shape[1:]
        return np.broadcast_to(result, (int(np.prod(shape)), *each)).reshape((*shape, *each)).copy()[()]

    def _checked(self, given: Mapping[sp.Symbol, Any]) -> tuple[dict[sp.Symbol, Any], tuple[int, ...]]:
        """Flat arrays, and their common shape. A positive ridge may be 0."""
        ridges, sizes = ridges_of(self.source), hypotheses.dimensions(self.source)
        stand_ins = {x: x for x in given} | {x: sp.Symbol(x.name, positive=True) for x in sizes}
        stand_ins |= {x: sp.Symbol(x.name, nonnegative=True) for x in ridges if x.is_positive}
        conditions = [replace(x, relation=x.relation.xreplace(stand_ins)) for x in self.conditions]
        arrays = parameters.as_arrays({stand_ins[x]: y for x, y in given.items()}, conditions)
        shape = np.broadcast_shapes(*(y.shape for y in arrays.values()))
        if empty := [x.name for x, y in arrays.items() if not y.size]:
            raise RmtsymError(f"{empty[0]} is empty; give it one value or more")
        own = {x: arrays[stand_ins[x]] for x in given}
        return {x: (y if y.size == 1 else np.broadcast_to(y, shape)).ravel() for x, y in own.items()}, shape

    def _require_bounded(self, scalars: Any, matrices: Any, sizes: Any) -> None:
        for tree, square in _squares(self.source):
            try:
                solver = Solver(derived(square), matrices, sizes)
                is_bounded = bool(np.all(values_at(solver, scalars, set()) > 0))
            except RmtsymError:
                is_bounded = False
            if not is_bounded:
                raise RmtsymError(
                    f"at these values {printing.text(tree.source)} has no bounded inverse; "
                    "add a larger multiple of the identity"
                )

    def evalf(self, digits: int = 15, /, **values: Any) -> Any:
        """Scalars are read exactly, and the entries of matrices as the float64 numbers that they are."""
        digits = parameters.whole_number(digits, "digits", 1, MAX_DIGITS)
        if np.ndim(self(**values)):
            raise RmtsymError(
                "evalf gives one number; pass single values, and take a trace or a bilinear form of a matrix"
            )
        given, matrices, sizes = bound(self.source, values, self.fixed)
        exact, solver = parameters.as_exact(given), Solver(derived(self.source), matrices, sizes)
        return Digits.of(precise_value(solver, exact, digits), digits)

    def subs(self, /, **values: Any) -> "Equivalent":
        """Derived anew with numbers for scalars. Matrices, sizes and ridges of 0 are kept for the call."""
        given = parameters.bind(self.symbols, (), (), values)
        exact = parameters.as_exact(
            {x: y for x, y in given.items() if not x.is_Matrix}, [x for x in self.symbols if not x.is_Matrix]
        )
        return self.substituted({**given, **exact})

    def substituted(self, values: Mapping[Any, Any]) -> "Equivalent":
        sizes, ridges = hypotheses.dimensions(self.source), ridges_of(self.source)
        kept = {
            x: y
            for x, y in values.items()
            if x.is_Matrix or (y.is_number and x in sizes) or (y == 0 and x in ridges)
        }
        parameters.remaining_conditions(self.conditions, {x: y for x, y in kept.items() if x in sizes})
        new = equivalent(self.source.xreplace({x: y for x, y in values.items() if x not in kept}))
        fixed = {**self.fixed, **kept}
        notes = [
            f"{printing.text(x)} {'→' if y == 0 else '='} {y}" for x, y in fixed.items() if not x.is_Matrix
        ]
        remarks = (*new.remarks, *([f"Taken at {', '.join(notes)}."] if notes else []))
        return replace(
            new, symbols=tuple(x for x in new.symbols if x not in fixed), fixed=fixed, remarks=remarks
        )

    def __repr__(self) -> str:
        """Without the left side, which the user has just typed."""
        return display.text([replace(self, name=None)])

    def code(self) -> str:
        if self.implicit or self.fixed or any(x.is_Matrix for x in self.symbols) or self.body.is_Matrix:
            raise RmtsymError(
                "stand-alone code is offered for an equivalent in closed form with no matrices; "
                "call this one instead"
            )
        return Formula(
            self.body, self.symbols, None, sp.Symbol("equivalent"), self.definitions, self.conditions
        ).code()

    def verify(self, seed: int = 0, **values: Any) -> Report:
        """Simulate the expression at growing sizes, on matrices that do not commute. `values` fix scalars."""
        return check(self, parameters.whole_number(seed, "seed", 0, 2**63), values)


def equivalent(expr: Any) -> Equivalent:
    """The deterministic equivalent of a matrix expression, a bilinear form, or a scalar made of traces.

    >>> from rmtsym import gaussian_matrix
    >>> X = gaussian_matrix("X", "p", "n")
    >>> p, n = X.shape
    >>> print(equivalent(sp.Trace((X * X.T / n).inverse()) / p)(p=100, n=400).round(12))
    1.333333333333
    """
    if isinstance(expr, str):
        found = equivalent(expr := read_expression(expr))
        return replace(found, remarks=(legend(expr), *found.remarks))
    expr = _admitted(expr)
    conditions, shown = hypotheses.existence(expr), derived(expr)
    is_scalar = not any(x.base for x in shown.words.letters)
    body, definitions, equations = scalar_form(expr, shown) if is_scalar else shown.parts
    conditions += () if equations else tuple(_boundedness(expr))
    conditions += scalar_conditions(C for X in expr.atoms(GaussianMatrix) for C in X.covariances)
    return Equivalent(
        body,
        symbols_of(expr),
        None,
        expr,
        (*definitions, *equations),
        conditions,
        partial(steps_of, expr, body),
        remarks=(_regime(expr), _BRANCH) if equations else (_regime(expr),),
        relation="≃",
        source=expr,
        implicit=equations,
    )


def _admitted(expr: Any) -> sp.Expr:
    """With exact numbers, once it is known to be random, within the limits of size, and to have a limit."""
    if not isinstance(expr, sp.Expr) or not random_matrices(expr):
        raise RmtsymError(
            f"{expr!r:.80} holds no random matrix; declare a Gaussian or a Wigner matrix, and use it"
        )
    expr = without_floats(expr)
    names = [x.name for x in (*symbols_of(expr), *random_matrices(expr))]
    if twice := [name for name in names if names.count(name) > 1]:
        raise RmtsymError(
            f"two different symbols are called {twice[0]}; make each once and reuse it, or rename one"
        )
    hypotheses.require_supported(expr)
    hypotheses.Orders(expr).require_finite(expr)
    return expr


def _squares(expr: sp.Expr) -> Iterator[tuple[Tree, sp.Expr]]:
    """Each inverted matrix that is not symmetric, with Tr[Q Q'] for its inverse Q.

    Its equations have solutions inside its spectrum too. There the equivalent of that trace turns negative.
    """
    for tree in (x for x in hypotheses.inverses(expr) if not is_self_adjoint(x)):
        yield tree, sp.Trace(sp.MatMul(Q := sp.Inverse(tree.source), sp.Transpose(Q)))


def _boundedness(expr: sp.Expr) -> Iterator[Condition]:
    """Where those traces are positive, if they have a closed form in scalars."""
    for tree, square in _squares(expr):
        body, definitions, equations = derived(square).parts
        if equations or any(x.is_Matrix for x in symbols_of(square)):
            continue
        powers = (x.as_base_exp() for x in sp.Mul.make_args(sp.factor(unfolded(body, definitions))))
        relation = sp.expand(sp.Mul(*(x for x, k in powers if k.is_odd and not x.is_positive))) > 0
        reason = f"{printing.text(tree.source)} has no bounded inverse"
        if relation is sp.false:
            raise RmtsymError(f"{reason}; add a larger multiple of the identity")
        if relation is not sp.true:
            yield Condition(relation, reason)


def _regime(expr: sp.Expr) -> str:
    sizes = [x.name for x in parameters.ordered(hypotheses.dimensions(expr))]
    growth = f"{', '.join(sizes) or 'the dimensions'} → ∞{' in proportion' if len(sizes) > 1 else ''}"
    return f"As {growth}, with bounded norms for deterministic matrices and for inverses."
