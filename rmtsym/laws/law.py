"""Law: the limiting spectrum of a random matrix model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import notation, parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.evaluate import attempt, precisely
from rmtsym.core.formula import Formula
from rmtsym.core.numeric import exact, numerics
from rmtsym.core.parsing import read_function, read_number
from rmtsym.core.result import Result
from rmtsym.core.special import plain
from rmtsym.core.steps import Condition, Step, conditions_of
from rmtsym.core.table import Table
from rmtsym.laws import algebraic, checks, functions, results
from rmtsym.laws.abbreviation import abbreviated, named_radical
from rmtsym.laws.expect import mean_of_function
from rmtsym.laws.fluctuations import tracy_widom_at_top
from rmtsym.laws.models import composite, series
from rmtsym.laws.models.base import Model, X, in_one_ring
from rmtsym.laws.models.basic import Discrete
from rmtsym.laws.moments import MAX_MOMENT, MAX_SYMBOLIC_MOMENT, moments
from rmtsym.laws.radical import atoms, radical
from rmtsym.laws.shorten import factors, short
from rmtsym.laws.solvers.base import Solver
from rmtsym.laws.spike_checks import EdgeCheck
from rmtsym.laws.tracy_widom import TracyWidom
from rmtsym.laws.transforms import transform
from rmtsym.laws.values import Edge, LawMean, Moment

_RESERVED = ("m", "z", "x", "w", "ell")


@dataclass(frozen=True, repr=False)
class Law(Result):
    """Behaves like a frozen `scipy.stats` distribution, and its parameters may be symbols."""

    model: Model

    @cached_property
    def symbols(self) -> tuple[sp.Symbol, ...]:
        return parameters.ordered(self.model.free_symbols)

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(x.name for x in self.symbols)

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return results.conditions(self.model)

    def subs(self, /, **values: Any) -> "Law":
        """The law with numbers or expressions in place of parameters."""
        return self.substituted(
            parameters.as_exact(parameters.bind(self.symbols, (), (), values), self.symbols)
        )

    def substituted(self, values: Mapping[sp.Symbol, sp.Expr]) -> "Law":
        parameters.remaining_conditions(self.conditions, values)
        return checked(self.model.xreplace(values)) if values else self

    @property
    def _named(self) -> Model:
        return abbreviated(self.model).model

    @cached_property
    def solver(self) -> Solver:
        parameters.bind(self.symbols, self.symbols, (), {})
        return algebraic.solve(self.model)

    # The equation, and the functions that it defines

    @property
    def steps(self) -> tuple[Step, ...]:
        """From the model's theorem to its polynomial."""
        return results.steps(self.model)

    @cached_property
    def equation(self) -> sp.Expr:
        """An expression in m and z that vanishes at m = m(z): a polynomial, unless that would be huge."""
        if (found := algebraic.polynomial(self.model)) is None:
            if (step := algebraic.relation(self.model)) is None:
                raise RmtsymError(
                    f"{self.model.describe()} solves a system, with no one equation of a useful size "
                    "in m and z; use its other methods"
                )
            found = step.before - step.after
        return plain(found.xreplace({node: node.as_sympy() for node in numerics(found)}))

    @property
    def branch(self) -> str:
        return functions.BRANCH

    @property
    def has_polynomial(self) -> bool:
        """Whether `equation` is a polynomial of a size to print."""
        return algebraic.polynomial(self.model) is not None

    def describe_equation(self) -> str:
        if (p := algebraic.polynomial(self.model)) is None:
            return f"m(z) is the Stieltjes transform of {self.model.describe()}."
        return f"m(z) solves {printing.text(p)} = 0."

    @property
    def stieltjes(self) -> functions.Stieltjes:
        """m(z): call it on complex arrays, print it, or use `evalf`."""
        return functions.Stieltjes(self)

    @property
    def pdf(self) -> functions.Density:
        """The density of the continuous part, as a Formula in x."""
        return functions.Density(self)

    @property
    def cdf(self) -> functions.Distribution:
        """The CDF with its atoms, as a Formula in x."""
        return functions.Distribution(self)

    def sf(self, x: Any, /, **values: Any) -> Any:
        return functions.Survival(self)(x, **values)

    def ppf(self, q: Any, /, **values: Any) -> Any:
        """The least x with cdf(x) >= q."""
        levels = functions.points(q, "q")
        if np.any(outside := (levels < 0) | (levels > 1)):
            raise RmtsymError(f"q = {levels[outside].flat[0]:g}, but a probability lies in [0, 1]")
        return self.subs(**values).solver.ppf(levels.ravel()).reshape(levels.shape)[()]

    def isf(self, q: Any, /, **values: Any) -> Any:
        return self.ppf(1 - functions.points(q, "q"), **values)

    def median(self) -> float:
        return float(self.ppf(0.5))

    def rvs(self, size: Any = None, random_state: Any = None) -> Any:
        """Independent draws from the law. The eigenvalues of one matrix repel, and so are not such draws."""
        rng = (
            random_state
            if isinstance(random_state, np.random.RandomState)
            else np.random.default_rng(random_state)
        )
        return self.ppf(rng.random(size))

    # Support and atoms

    def support(self) -> list[tuple[Any, Any]]:
        """The intervals of the continuous part. With symbolic parameters, their closed form."""
        if not self.symbols:
            return list(self.solver.support)
        if self.model.degree == 1:
            return []
        if (found := radical(self.model)) is None:
            raise RmtsymError(
                f"the edges of {self.model.describe()} have no closed form; "
                "give values with subs, or use edges"
            )
        return [(found.lower, found.upper)]

    def atoms(self) -> list[tuple[Any, Any]]:
        """(x, mass) for each atom. With symbolic parameters, each place that may hold one."""
        if not self.symbols:
            return list(self.solver.atoms)
        if (found := atoms(self.model)) is None:
            raise RmtsymError(
                f"the atoms of {self.model.describe()} have no closed form; give values with subs"
            )
        return found

    @cached_property
    def edges(self) -> Table:
        """The `lower` and `upper` ends of the continuous part, as Formulas."""
        found, entries = named_radical(self.model), {}
        for key, index in (("lower", 0), ("upper", -1)):
            node = Edge(self.model, sp.Integer(index))
            body = node if found is None else getattr(found, key)
            steps = (Step("a root of the discriminant in m", node.symbol, body),) if found else ()
            entries[key] = results.formula(self.model, node.symbol, body, EdgeCheck(node), steps)
        return Table(entries)

    # Means

    def expect(self, function: Any) -> Formula:
        """The mean of a function of the eigenvalue x: the limit of tr f(M)/p."""
        f, x = read_function(function, ("x", "t"))
        by_name = {s.name: s for s in self.symbols}
        f = f.xreplace({s: by_name[s.name] for s in f.free_symbols - {x} if s.name in by_name})
        others = frozenset(f.free_symbols - {x})
        is_of_moments = f.is_polynomial(x) and sp.degree(f, x) <= MAX_MOMENT
        model = abbreviated(self.model, others).model if is_of_moments else self.model
        body, conditions, steps, definitions = mean_of_function(model, f, x)
        node = LawMean(self.model, f, x)
        if body == node and not node.free_symbols:
            node.estimate((), 15)  # A mean that diverges is refused now, not when it is printed in a paper.
        name = None if body == node else node.symbol
        needs = conditions + conditions_of(f, x)
        found = results.formula(self.model, name, body, checks.MeanCheck(node), steps, needs, others)
        # The closed form may be 0/0 where the mean is finite: at a hard edge, or a pole of another branch.
        has_holes = body != node and conditions and (f.has(sp.log) or not self.model.is_positive_law)
        # And where two poles meet.
        has_holes = has_holes or (
            body != node and bool(others) and len(factors(sp.denom(sp.together(f)), x)) > 1
        )
        definitions = found.definitions + definitions
        return replace(found, definitions=definitions, equal_to=node if has_holes else None)

    def _order(self, k: int, least: int) -> int:
        k = parameters.whole_number(k, "the order k", least, MAX_MOMENT)
        if self.symbols and k > MAX_SYMBOLIC_MOMENT:
            raise RmtsymError(
                f"the order k = {k} is past the limit of {MAX_SYMBOLIC_MOMENT} for a law with parameters; "
                "give them values with subs"
            )
        return k

    def moment(self, k: int) -> Formula:
        """E[x^k]."""
        k = self._order(k, -8)
        if k < 0:
            return self.expect(X**k)
        name, body = notation.mean_of(X**k), moments(self._named, k)[k]
        step = Step("expand m(z) in powers of 1/z", name, body)
        return results.formula(
            self.model, name, body, checks.MeanCheck(LawMean(self.model, X**k, X)), (step,)
        )

    def free_cumulant(self, k: int) -> Formula:
        """The coefficient of w^(k-1) in the R-transform."""
        k = self._order(k, 1)
        defined = [sp.S.One, *(LawMean(self.model, X**j, X) for j in range(1, k + 1))]
        body, definition = (
            series.cumulants(*in_one_ring(x))[k].as_expr() for x in (moments(self._named, k), defined)
        )
        name, body = sp.Symbol(f"kappa{k}"), short(body)
        step = Step("invert the series of moments", name, body)
        return results.formula(self.model, name, body, checks.MeanCheck(definition), (step,))

    def mean(self) -> float:
        if not self.symbols and (body := self.moment(1).unfolded).has(Moment):
            found, error = attempt(body, (), 15)
            # More digits would never settle on an exact 0.
            if abs(found) <= error < 1e-6 * self.solver.radius:
                return 0.0
        return float(self.moment(1))

    def var(self) -> float:
        f = self.free_cumulant(2)
        if not self.symbols and Moment in map(type, numerics(f.body)):
            # Two moments by quadrature may cancel.
            return float(precisely(Moment(self.model, (X - exact(self.mean())) ** 2, X), (), 11))
        return float(f)

    def std(self) -> float:
        return float(self.var() ** 0.5)

    @cached_property
    def r_transform(self) -> Formula:
        """R(w), with m(R(w) + 1/w) = -w. It is additive under free sums."""
        return transform(self.model, "R")

    @cached_property
    def s_transform(self) -> Formula:
        """S(w), with -1 - z m(z) = w at z = (1 + w)/(w S(w)). It is multiplicative under free products."""
        return transform(self.model, "S")

    # New laws from this one

    def affine(self, scale: Any, shift: Any) -> "Law":
        """The law of scale M + shift I."""
        scale, shift = read_number(scale, "scale"), read_number(shift, "shift")
        if scale == 0:
            raise RmtsymError("a law cannot be scaled by 0; use discrete([0]) for an atom at 0")
        if (scale, shift) == (1, 0):
            return self
        if isinstance(self.model, Discrete) and isinstance(self.model.args[0], sp.Tuple):
            values, weights = self.model.args
            return checked(Discrete(sp.Tuple(*(scale * x + shift for x in values)), weights))
        return checked(composite.Affine(self.model, scale, shift))

    def __add__(self, shift: Any) -> "Law":
        """The law of M + shift I."""
        if isinstance(shift, Law):
            raise RmtsymError(
                "the spectrum of a sum depends on the eigenvectors; for generic ones use free_add"
            )
        return self.affine(1, shift)

    def __mul__(self, scale: Any) -> "Law":
        if isinstance(scale, Law):
            raise RmtsymError(
                "the spectrum of a product depends on the eigenvectors; for generic ones use free_multiply"
            )
        return self.affine(scale, 0)

    __radd__, __rmul__ = __add__, __mul__
    _op_priority = 100  # so that a SymPy symbol on the left defers to these
    __array_ufunc__ = None

    def __neg__(self) -> "Law":
        return self * -1

    def __sub__(self, shift: Any) -> "Law":
        return self.__add__(shift if isinstance(shift, Law) else -read_number(shift, "shift"))

    def __rsub__(self, shift: Any) -> "Law":
        return self.affine(-1, shift)

    def __truediv__(self, scale: Any) -> "Law":
        if (divisor := read_number(scale, "scale")) == 0:
            raise RmtsymError("a law cannot be divided by 0")
        return self.affine(1 / divisor, 0)

    def inverse(self, shift: Any = 0) -> "Law":
        """The law of (M + shift I)^-1. New symbols in the shift are taken to be positive."""
        shift = read_number(shift, "shift")
        new = (x for x in shift.free_symbols if x.name not in self.parameters and not x.is_nonpositive)
        shift = shift.xreplace({x: sp.Symbol(x.name, positive=True) for x in new})
        law = checked(composite.Reciprocal(self.affine(1, shift).model))
        if not law.symbols:
            _ = law.solver  # refuses a spectrum that reaches 0
        return law

    def companion(self) -> "Law":
        """The law of X'X/n, where this is that of XX'/n."""
        if self.model.ratio is None:
            raise RmtsymError(f"{self.model.describe()} is not of the form XX'/n, so it has no companion")
        is_companion = isinstance(self.model, composite.Companion)
        return Law(self.model.args[0] if is_companion else composite.Companion(self.model))

    # Fluctuations and checks

    def tracy_widom(self, size: int, beta: int = 1) -> TracyWidom:
        """The law of the largest eigenvalue of a matrix with `size` rows: beta is 1 if real, 2 if complex.

        The centring and the scale come from the density at its top edge. That the fluctuations are
        Tracy and Widom's (1994, 1996) is cited, not derived.
        """
        return tracy_widom_at_top(self.solver, parameters.whole_number(size, "size", 1, 2**62), beta)

    def verify(self, seed: int = 0, entries: Any = "gaussian") -> checks.SpectrumReport:
        """Simulate the ensemble at two sizes. `entries`: "gaussian", "rademacher", "student", or a list."""
        kinds = (entries,) if isinstance(entries, str) else tuple(entries)
        if unknown := [x for x in kinds if x not in checks.ENTRIES]:
            raise RmtsymError(
                f"there are no entries called {unknown[0]!r}; choose from {', '.join(checks.ENTRIES)}"
            )
        models = [(tuple(values.items()), model) for values, model in algebraic.instances(self.model, 2)]
        return checks.check_law(models, kinds, parameters.whole_number(seed, "seed", 0, 2**63))

    def table(self) -> Table:
        """The transform, the density, the edges and the first moments."""
        edges = dict(self.edges) if self.model.degree > 1 and not radical(self.model) else {}
        others = {**edges, **{f"moment{k}": self.moment(k) for k in (1, 2, 3)}}
        bare = {key: results.without_setting(f, self.model) for key, f in others.items()}
        return Table({"stieltjes": self.stieltjes, "pdf": self.pdf, **bare})

    def latex(self, notation: printing.Notation = None) -> str:
        return self.stieltjes.latex(notation)

    def _repr_latex_(self) -> str:
        return self.stieltjes._repr_latex_()

    def __repr__(self) -> str:
        text = self.model.describe()
        return f"{text[0].upper()}{text[1:]}"


def checked(model: Model) -> Law:
    """The law with one symbol for each name, the positive one if there is a choice."""
    if symbols := sorted(model.free_symbols, key=lambda x: bool(x.is_positive)):
        taken = {*_RESERVED, *(t.name for f in model.find(sp.Lambda) for t in f.variables)}
        if clash := [x.name for x in symbols if x.name in taken]:
            raise RmtsymError(
                f"{clash[0]} has its own meaning in the formulas of a law; give the parameter another name"
            )
        by_name = {x.name: x for x in symbols}
        model = model.xreplace({x: by_name[x.name] for x in symbols})
    if any(x is sp.false for x in algebraic.domain(model)):
        raise RmtsymError(f"{model.describe()} does not exist: {model.needs}")
    return Law(model)
