"""Formula, the one result type."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import sympy as sp
from mpmath import mp

from rmtsym.core import display, parameters, printing, subterms
from rmtsym.core.errors import RmtsymError
from rmtsym.core.mean import Mean
from rmtsym.core.notation import Remainder
from rmtsym.core.numeric import Equations, forms, numerics
from rmtsym.core.parsing import read_expression
from rmtsym.core.recursion import Recursion
from rmtsym.core.result import Result
from rmtsym.core.roots import Root
from rmtsym.core.scope import named
from rmtsym.core.special import plain
from rmtsym.core.steps import Condition, Step, Steps, conditions_of
from rmtsym.core.transcendental import precision

MAX_DIGITS = 2000


@dataclass(frozen=True, eq=False, repr=False)
class Formula(Result):
    """A result: an expression with its derivation, the conditions for it, and a way to check it.

    >>> f = formula("exp(tau/2) erfc(sqrt(tau/2))")
    >>> f.parameters, f.form
    (('tau',), 'closed')
    >>> print(f.evalf(20, tau=2000))
    0.017832333888542050408
    """

    body: sp.Expr  # as printed, in terms of the named subterms
    symbols: tuple[sp.Symbol, ...]  # all that may be given a value, even if the result does not depend on it
    check: Any  # a verification.compare.Check
    name: sp.Expr | None = None
    definitions: Equations = ()  # named subterms; each may use those before it
    conditions: tuple[Condition, ...] = ()
    explain: Callable[[], tuple[Step, ...]] = tuple
    given: Equations = ()  # how the input was read
    relation: str = "="  # of the name to the body: one of steps.RELATIONS
    remarks: tuple[str, ...] = ()  # sentences on the setting and the hypotheses
    equal_to: sp.Expr | None = None  # a form that also holds on the edge of the domain, where the body is 0/0

    @cached_property
    def unfolded(self) -> sp.Expr:
        """The body with each named subterm written out."""
        body = self.body.xreplace(dict.fromkeys(self.body.atoms(Remainder), sp.S.Zero))
        return subterms.unfolded(body, self.definitions)

    @cached_property
    def expr(self) -> sp.Expr:
        """The result as a SymPy expression, in SymPy's own functions wherever it has them."""
        return _in_sympy(self.unfolded)

    @property
    def form(self) -> str:
        """One of "closed", "implicit", "integral" and "series"."""
        found = set(forms(self.unfolded))
        return next((form for form in ("implicit", "series", "integral") if form in found), "closed")

    @property
    def unknowns(self) -> tuple[sp.Symbol, ...]:
        """The symbols in `expr` and `equations` that are solved for."""
        return tuple(dict.fromkeys(x for root in self._roots for x in root.unknowns))

    @property
    def equations(self) -> tuple[sp.Eq, ...]:
        """The equations for the unknowns. Printing the formula says which of their solutions is meant."""
        pairs = dict.fromkeys(pair for root in self._roots for pair in root.equations)
        return tuple(sp.Eq(*map(_in_sympy, pair), evaluate=False) for pair in pairs)

    @property
    def _roots(self) -> list[Root]:
        return [node for node in named(self.unfolded) if isinstance(node, Root)]

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names that need a value."""
        return tuple(x.name for x in self._needed)

    @cached_property
    def _needed(self) -> tuple[sp.Symbol, ...]:
        free = self.unfolded.free_symbols.union(*(x.relation.free_symbols for x in self.conditions))
        return tuple(x for x in self.symbols if x in free)

    @cached_property
    def _on_edge(self) -> sp.Expr | None:
        """`equal_to`, with any value for the symbols that have dropped out of the result."""
        spare = {
            x: -sp.S.One if x.is_nonpositive else sp.S.One for x in self.symbols if x not in self._needed
        }
        return None if self.equal_to is None else self.equal_to.xreplace(spare)

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """How the result was obtained."""
        return Steps(self.explain())

    def __call__(self, /, *only: Any, **values: Any) -> Any:
        """Evaluate in float64, broadcasting arrays. A formula with one parameter takes it by position too."""
        from rmtsym.core import evaluate

        arrays = parameters.as_arrays(
            parameters.bind(self.symbols, self._needed, only, values), self.conditions
        )
        return evaluate.on_arrays(
            self.unfolded, arrays, {x: 1 for x in arrays if x.is_nonnegative}, self._on_edge
        )[()]

    def evalf(self, digits: int = 15, /, **values: Any) -> Any:
        """An mpmath number with all its digits right. Decimals are read exactly: 0.1 is 1/10."""
        from rmtsym.core import evaluate

        digits = parameters.whole_number(digits, "digits", 1, MAX_DIGITS)
        exact = parameters.as_exact(parameters.bind(self.symbols, self._needed, (), values))
        for x, y in exact.items():
            if y.free_symbols:
                raise RmtsymError(
                    f"{x.name} = {printing.text(y)} is not a number; use subs to put in symbols"
                )
        parameters.remaining_conditions(self.conditions, exact)
        return Digits.of(
            evaluate.precisely(self.unfolded, tuple(exact.items()), digits + 2, 0, self._on_edge), digits
        )

    def subs(self, /, **values: Any) -> "Formula":
        """The formula with numbers or expressions in place of parameters."""
        return self.substituted(
            parameters.as_exact(parameters.bind(self.symbols, (), (), values), self.symbols)
        )

    def substituted(self, values: Mapping[sp.Symbol, sp.Expr]) -> "Formula":
        conditions = parameters.remaining_conditions(self.conditions, values)
        new = {x for y in values.values() for x in y.free_symbols}
        bound = {t.name for node in self.unfolded.atoms(Mean, sp.Lambda) for t in node.variables}
        if taken := {x.name for x in new} & (bound | {x.name for x in self.unknowns}):
            raise RmtsymError(f"{min(taken)} has its own meaning in this formula; choose another name")
        try:
            body = self.body.xreplace(values)
        except TypeError:  # The condition of a case has divided by 0.
            body = sp.nan
        equal_to = None if self.equal_to is None else self.equal_to.xreplace(values)
        definitions = tuple((name, value.xreplace(values)) for name, value in self.definitions)
        if {x.name for x in new} & {str(name) for name, _ in definitions}:
            body, definitions = self.unfolded.xreplace(values), ()
        parts = [body, *(value for _, value in definitions)]
        # A subterm that has become 0 may stand in a denominator.
        parts += [x.xreplace({name: value for name, value in definitions if value == 0}) for x in parts]
        if any(x.has(sp.nan, sp.zoo, sp.I) for x in parts):
            if equal_to is None:
                raise RmtsymError(f"the formula has no finite real value at {display.assignments(values)}")
            body, definitions = equal_to, ()
        step = Step(
            f"put {display.assignments(values)}", self.unfolded if self.name is None else self.name, body
        )
        return replace(
            self,
            body=body,
            symbols=parameters.ordered({x for x in self.symbols if x not in values} | new),
            check=self.check.substituted(values),
            definitions=definitions,
            conditions=conditions,
            equal_to=equal_to,
            explain=partial(_followed_by, self.explain, step),
            given=(*self.given, *((x, y) for x, y in values.items() if x.name != str(y))),
        )

    def __float__(self) -> float:
        return float(self())

    def __format__(self, spec: str) -> str:
        """With a format such as .3f, it is its value."""
        return format(float(self), spec) if spec else str(self)

    def latex(self, notation: printing.Notation = None) -> str:
        """Math-mode LaTeX for amsmath and amssymb, broken to fit the line, with the notes that it needs."""
        return printing.notated(notation, lambda: display.math(display.stacked(display.complete([self]))))

    def code(self) -> str:
        """Stand-alone NumPy and SciPy source that defines one function."""
        from rmtsym.core.lowering.source import source

        if isinstance(self.equal_to, Recursion):  # Its loop is shorter, and holds for parallel inputs too.
            return source(replace(self, body=self.equal_to, definitions=(), equal_to=None), None)
        return source(self, self.equal_to or getattr(self.check, "expr", None))

    def verify(self, seed: int = 0) -> Any:
        """Compare with mpmath and with simulation at several points, and return the Report."""
        from rmtsym.core.verification import compare, points, report

        seed = parameters.whole_number(seed, "seed", 0, 2**63)
        name = "the formula" if self.name is None else printing.text(self.name)
        chosen = points.choose(
            self.symbols, [x.relation for x in self.conditions], self.unfolded, seed, self.check
        )
        if hasattr(self.check, "points"):  # A simulation may tell something only at values of its own choice.
            chosen = self.check.points(chosen, self.unfolded, seed)
        rows = (compare.compare(name, self, point, seed) for point in chosen)
        return report.Report(tuple(row for group in rows for row in group), seed)

    def _sympy_(self) -> sp.Expr:
        return self.expr

    def _latex(self, printer: Any = None) -> str:
        return printing.latex(self.unfolded)

    def _repr_latex_(self) -> str:
        return display.notebook([self])

    def __repr__(self) -> str:
        return display.text([self])


def _in_sympy(expr: sp.Expr) -> sp.Expr:
    while nodes := numerics(expr):
        expr = expr.xreplace({node: node.as_sympy() for node in nodes})
    return plain(expr)


def _followed_by(explain: Callable[[], tuple[Step, ...]], step: Step) -> tuple[Step, ...]:
    return (*explain(), step)


class Digits(mp.mpf):  # type: ignore[misc]
    """An mpmath number that prints the digits that were asked for, whatever mpmath's precision."""

    digits: int

    @classmethod
    def of(cls, value: Any, digits: int) -> "Digits":
        with precision(digits + 5):
            number = cls(value)
        number.digits = digits
        return number

    def __str__(self) -> str:
        return str(mp.nstr(self, self.digits))

    def __repr__(self) -> str:
        return f"mpf('{self}')"

    def __reduce__(self) -> tuple[Any, ...]:
        return Digits.of, (mp.make_mpf(self._mpf_), self.digits)


def stated(name: sp.Expr, body: sp.Expr, check: Any, steps: Iterable[Step], **fields: Any) -> Formula:
    """A Formula whose steps are at hand. Its symbols are those of its value and of its check's inputs.

    A name that starts with an underscore is a bound variable, not a parameter.
    """
    f = Formula(body, (), check, name, explain=partial(tuple, tuple(steps)), **fields)
    parts = (f.unfolded, *getattr(check, "inputs", ()), *(x.relation for x in f.conditions))
    symbols = {x for part in parts for x in part.free_symbols if not x.name.startswith("_")}
    return replace(f, symbols=parameters.ordered(symbols))


def formula(source: Any) -> Formula:
    """Turn your own expression (text, LaTeX or SymPy) into a Formula, to evaluate, check or export."""
    from rmtsym.core.verification.definition import Definition

    if isinstance(source, Formula):
        return source
    expr = read_expression(source)
    symbols = parameters.ordered(expr.free_symbols)
    return Formula(expr, symbols, Definition(expr), conditions=conditions_of(expr))
