"""Writing a model down: named quantities, unknowns and steps, from which its formulas are cut."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import sympy as sp

from rmtsym.core import parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.numeric import Equations, Named, Passage
from rmtsym.core.steps import Condition, Step
from rmtsym.core.subterms import fresh, unfolded


class System(sp.Atom):  # type: ignore[misc]
    """Equations that fix some unknowns, and the words that say which solution is meant."""

    __slots__ = ("equations", "parameters", "unknowns", "which")

    def __new__(
        cls,
        unknowns: tuple[sp.Symbol, ...],
        equations: Equations,
        which: str,
        parameters: frozenset[sp.Symbol],
    ) -> "System":
        system: System = super().__new__(cls)
        system.unknowns, system.equations, system.which = unknowns, equations, which
        system.parameters = parameters
        return system

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.unknowns, self.equations, self.which, self.parameters

    def _hashable_content(self) -> tuple[Any, ...]:
        return sp.Tuple(*self.unknowns), sp.Tuple(*(x for pair in self.equations for x in pair)), self.which

    def _sympystr(self, printer: Any) -> str:
        return "system"


class Solved(Named):
    """Solved(symbol, system) is an unknown. Its model supplies the value, since that takes matrices."""

    form = "implicit"

    @property
    def symbol(self) -> sp.Symbol:
        return self.args[0]

    @property
    def unknowns(self) -> tuple[sp.Symbol, ...]:
        return tuple(self.args[1].unknowns)

    @property
    def equations(self) -> Equations:
        return tuple(self.args[1].equations)

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set(self.args[1].parameters)

    @property
    def remark(self) -> str:
        return str(self.args[1].which)

    def passage(self, beside: Sequence[Named]) -> Passage:
        names = ", ".join(map(printing.text, self.unknowns))
        return f"{names} {'solves' if len(self.unknowns) == 1 else 'solve'}", self.equations, self.remark

    def _eval_is_positive(self) -> bool | None:
        return True if self.symbol.is_positive else None


class Trained:
    """Stands where a Formula has its check: a model is checked as a whole, by training."""

    def substituted(self, values: Any) -> "Trained":
        return self


@dataclass
class Sheet:
    """`own` are the model's parameters, and `others` those in the user's function or matrices."""

    own: Sequence[sp.Symbol]
    others: Collection[sp.Symbol] = ()
    given: Equations = ()
    remarks: tuple[str, ...] = ()
    conditions: tuple[Condition, ...] = ()
    reserved: Sequence[sp.Symbol] = ()  # inner quantities that cannot be primed
    names: dict[sp.Expr, sp.Expr] = field(default_factory=dict)
    solved: dict[sp.Symbol, Solved] = field(default_factory=dict)
    steps: list[tuple[Step, sp.Basic]] = field(default_factory=list)  # each with the name that it is about

    def __post_init__(self) -> None:
        self.symbols = parameters.ordered({*self.own, *self.others})
        taken = {printing.text(sp.Symbol(x.name)) for x in (*self.own, *self.reserved)}
        if twice := [x.name for x in self.others if printing.text(sp.Symbol(x.name)) in taken]:
            raise RmtsymError(
                f"{twice[0]} has its own meaning in this model; give your parameter another name"
            )

    def letter(self, name: str, **assumptions: bool) -> sp.Symbol:
        """A symbol for an inner quantity, primed if the user has taken its name."""
        return fresh(sp.Symbol(name, real=True, **assumptions), self.symbols)

    def let(self, name: Any, value: sp.Expr, rule: str = "", source: str | None = None, **known: bool) -> Any:
        """Name a quantity, and return the name. With a `rule`, that is also a step."""
        if isinstance(name, str):
            name = self.letter(name, **known)
            name = sp.MatrixSymbol(name.name, *value.shape) if value.is_Matrix else name
        self.names[name] = value
        if rule:
            self.step(rule, name, value, source)
        return name

    def step(
        self,
        rule: str,
        before: Any,
        after: Any,
        source: str | None = None,
        relation: str = "=",
        about: Any = None,
    ) -> None:
        """It is shown with the formulas that need its left side, or the name that it is `about`."""
        self.steps.append((Step(rule, sp.S(before), sp.S(after), source, relation), about or sp.S(before)))

    def solve(self, unknowns: Sequence[sp.Symbol], equations: Equations, which: str) -> None:
        used = self._needed(sp.Tuple(*equations)) & set(self.symbols)
        system = System(tuple(unknowns), equations, which, frozenset(used))
        self.solved |= {x: Solved(x, system) for x in unknowns}

    def unfolded(self, expr: sp.Basic) -> sp.Basic:
        if isinstance(expr, sp.Rel):  # SymPy would take seconds to find that it cannot decide a long one.
            return expr.func(*map(self.unfolded, expr.args), evaluate=False)
        return unfolded(expr, tuple(self.names.items()))

    def _needed(self, expr: sp.Basic) -> set[sp.Basic]:
        found: set[sp.Basic] = set()
        pending = [expr]
        while pending:
            new = pending.pop().free_symbols - found
            found |= new
            pending += [self.names[x] for x in new & self.names.keys()]
            pending += [sp.Tuple(*self.solved[x].equations) for x in new & self.solved.keys()]
        return found

    def result(self, name: Any, value: sp.Expr, rule: str = "", *needs: Condition) -> Formula:
        """A limit, which later formulas may use by name."""
        return self.formula(self.let(name, value, rule), *needs, relation="≃")

    def formula(self, name: sp.Expr, *needs: Condition, relation: str = "=") -> Formula:
        """The formula of a name or an unknown, with the definitions and the steps that it rests on."""
        body = self.names.get(name, name)
        needed = self._needed(sp.Tuple(body, *(x.relation for x in needs)))
        steps = (x for x, about in self.steps if about not in self.names or about in {name, *needed})
        return Formula(
            body.xreplace(self.solved),
            self.symbols,
            Trained(),
            name,
            tuple((x, y.xreplace(self.solved)) for x, y in self.names.items() if x in needed),
            tuple(Condition(self.unfolded(x.relation), x.reason) for x in (*self.conditions, *needs)),
            partial(tuple, tuple(steps)),
            self.given,
            relation,
            self.remarks,
        )
