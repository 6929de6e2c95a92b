"""A law's transform, density and CDF: Formulas whose algebra is done only if it is looked at."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core import notation, parameters
from rmtsym.core.errors import RmtsymError
from rmtsym.core.evaluate import precisely
from rmtsym.core.formula import MAX_DIGITS, Digits, Formula
from rmtsym.core.numeric import Equations, Named, Passage
from rmtsym.core.parsing import read_number
from rmtsym.core.steps import Step
from rmtsym.core.transcendental import precision
from rmtsym.laws import algebraic
from rmtsym.laws.abbreviation import abbreviated, named_radical
from rmtsym.laws.models.base import M, X, Z, value
from rmtsym.laws.radical import Radical
from rmtsym.laws.shorten import linear_roots, short
from rmtsym.laws.solvers.tails import tail
from rmtsym.laws.values import MassBelow

if TYPE_CHECKING:
    from rmtsym.laws.law import Law

_BRANCH = "is the branch with m ~ −1/z at infinity; on it Im m and Im z have the same sign."
BRANCH = f"m(z) {_BRANCH}"
_INVERSION = "the Stieltjes inversion formula"
_m = sp.Function("m")
_LOWER, _UPPER = sp.symbols("E_- E_+", real=True)


def points(x: Any, name: str, kind: type = float) -> Any:
    """As SciPy's distributions take them: infinities are allowed."""
    array = np.asarray(x)
    array = array if kind is complex and array.dtype.kind == "c" else parameters.as_array(x, name)
    if np.isnan(array).any():
        raise RmtsymError(f"{name} holds nan; every value must be a number")
    return array.astype(kind, copy=False)


class _Solution(Named):
    """_Solution(p, point): m at the point, which prints with its equation p(m, z) = 0."""

    is_real = None  # type: ignore[assignment]
    unknowns, remark = (), BRANCH

    @property
    def symbol(self) -> sp.Expr:
        return _m(self.args[1])

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set((self.args[0].free_symbols - {M, Z}) | self.args[1].free_symbols)

    @property
    def equations(self) -> Equations:
        return ((self.args[0], sp.S.Zero),)

    def passage(self, beside: Sequence[Named]) -> Passage:
        return "m(z) solves", self.equations, f"and {_BRANCH}"

    def as_sympy(self) -> sp.Expr:
        return M if self.args[1] == Z else self.symbol


class LawFunction(Formula):
    """Call it on an array, with values for any parameters of the law by name."""

    variable: sp.Symbol
    letter: str
    beyond: tuple[float, float]  # the values at -inf and at inf
    kind: type = float

    def __init__(self, law: "Law") -> None:
        object.__setattr__(self, "law", law)

    law: "Law"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.law,)

    @property
    def name(self) -> sp.Expr:
        return sp.Function(self.letter)(self.variable)

    @property
    def symbols(self) -> tuple[sp.Symbol, ...]:
        return (self.variable, *self.law.symbols)

    @property
    def _needed(self) -> tuple[sp.Symbol, ...]:
        return self.symbols

    @property
    def conditions(self) -> Any:
        return self.law.conditions

    def _arguments(self, only: tuple[Any, ...], values: dict[str, Any]) -> tuple[Any, Any]:
        given = [*only, *([values.pop(self.variable.name)] if self.variable.name in values else [])]
        if len(given) != 1:
            raise RmtsymError(f"pass one value or array for {self.variable.name}, and any parameters by name")
        return given[0], self.law.subs(**values) if values else self.law

    def __call__(self, /, *only: Any, **values: Any) -> Any:
        if any(np.ndim(y) for name, y in values.items() if name != self.variable.name):
            return self._broadcast(only, values)
        x, law = self._arguments(only, values)
        array = points(x, self.variable.name, self.kind)
        flat = array.ravel()
        if np.isfinite(flat).all():
            return self._in_floats(law.solver, flat).reshape(array.shape)[()]
        result: Any = np.where(flat.real < 0, *self.beyond).astype(self.kind)
        finite = np.isfinite(flat)
        result[finite] = self._in_floats(law.solver, flat[finite])
        return result.reshape(array.shape)[()]

    def _broadcast(self, only: tuple[Any, ...], values: dict[str, Any]) -> Any:
        """One law for each distinct choice of the parameters."""
        name = self.variable.name
        x, _ = self._arguments(only, {name: values.pop(name)} if name in values else {})
        arrays = [points(x, name, self.kind), *(parameters.as_array(y, key) for key, y in values.items())]
        try:
            x, *columns = np.broadcast_arrays(*arrays)
        except ValueError:
            shapes = ", ".join(str(y.shape) for y in arrays)
            raise RmtsymError(f"the shapes do not broadcast: {shapes}; add axes, as in c[:, None]") from None
        rows, which = np.unique(np.reshape(columns, (len(columns), -1)).T, axis=0, return_inverse=True)
        result: Any = np.empty(x.shape, self.kind)
        for k, row in enumerate(rows.tolist()):
            here = which.reshape(x.shape) == k
            result[here] = self(x[here], **dict(zip(values, row, strict=True)))
        return result

    def evalf(self, digits: int = 15, /, **values: Any) -> Any:
        """Computed at rising precision until two values agree."""
        digits = parameters.whole_number(digits, "digits", 1, MAX_DIGITS)
        x, law = self._arguments((), values)
        given = (x.real, x.imag) if self.kind is complex and isinstance(x, (complex, mp.mpc)) else (x, 0)
        parts, last = [read_number(part, self.variable.name) for part in given], None
        if any(part.free_symbols for part in parts):
            raise RmtsymError(f"{self.variable.name} = {x} is not a number; give one")
        for working in (digits + 8, digits + 20, 2 * digits + 40, 4 * digits + 100):
            with precision(working):
                found = self._precisely(law, *parts)
                close = abs(found) * mp.mpf(10) ** -(digits + 1)
                if last is not None and (found == last or abs(found - last) <= close):
                    return Digits.of(found, digits) if isinstance(found, mp.mpf) else found
            last = found
        raise RmtsymError(f"the value at {x} does not settle as the precision rises; move off that point")

    def substituted(self, values: Mapping[sp.Symbol, sp.Expr]) -> "LawFunction":
        if self.variable in values:
            raise RmtsymError(f"to put a value for {self.variable.name}, call the formula or use evalf")
        return type(self)(self.law.substituted(values))

    def verify(self, seed: int = 0) -> Any:
        return self.law.verify(seed)

    def code(self) -> str:
        if self.form != "closed" or self.kind is complex:
            raise RmtsymError(
                "stand-alone code is offered for a density in closed form; call this formula instead"
            )
        return Formula(self.body, self.symbols, None, self.name, self.definitions, self.conditions).code()

    def _in_floats(self, solver: Any, x: Any) -> Any:
        raise NotImplementedError

    def _precisely(self, law: "Law", x: sp.Expr, y: sp.Expr) -> Any:
        raise NotImplementedError

    @property
    def _radical(self) -> Radical | None:
        return named_radical(self.law.model)

    @cached_property
    def _solution(self) -> _Solution | None:
        """m at the variable, if it has an equation of a size to print."""
        p = algebraic.polynomial(abbreviated(self.law.model).model)
        return None if p is None else _Solution(p, self.variable)

    @property
    def definitions(self) -> Equations:
        names = abbreviated(self.law.model)
        if found := self._radical:
            return (*names.definitions, (_LOWER, found.lower), (_UPPER, found.upper))
        return names.used_by(self.body)

    @property
    def form(self) -> str:
        return "closed" if self._radical or self.law.model.degree == 1 else "implicit"

    @property
    def remarks(self) -> tuple[str, ...]:
        if self.form == "closed" or self._solution is not None:
            return ()
        return self.law.describe_equation(), BRANCH

    @property
    def unknowns(self) -> tuple[sp.Symbol, ...]:
        return () if self.form == "closed" else (M,)

    @property
    def equations(self) -> tuple[sp.Eq, ...]:
        return () if self.form == "closed" else (sp.Eq(self.law.equation, 0),)


class Stieltjes(LawFunction):
    """m(z) = int mu(dt)/(t - z), for any complex z. On the support it is the limit from above."""

    variable, letter, beyond, kind = Z, "m", (0, 0), complex

    def _in_floats(self, solver: Any, z: Any) -> Any:
        return solver.stieltjes(z)

    def __call__(self, /, *only: Any, **values: Any) -> Any:
        """Real where z is given as real and lies off the support; complex otherwise."""
        is_real = not np.iscomplexobj(only[0] if only else values.get("z", 0))
        m = super().__call__(*only, **values)
        return m.real if is_real and not np.any(m.imag) else m

    def _precisely(self, law: "Law", x: sp.Expr, y: sp.Expr) -> Any:
        if not y and value(x) == float(value(x)):
            law.solver.stieltjes(np.array([complex(value(x))]))  # refuses a point where m is infinite
        return law.solver.precise(mp.mpc(value(x), value(y)) if y else value(x))

    @cached_property
    def body(self) -> sp.Expr:
        if found := self._radical:
            return found.with_root(sp.sqrt(Z - _LOWER) * sp.sqrt(Z - _UPPER))
        if self.form == "closed":
            step: Any = self.law.model.relation()
            if step.before == M and not step.after.has(M):
                return step.after
            return short(linear_roots(algebraic.polynomial(self.law.model), M)[0])
        return M if self._solution is None else self._solution

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        rule = "solve the quadratic, with two principal roots so that m ~ −1/z"
        return (*self.law.steps, *([Step(rule, self.name, self.body)] if self._radical else []))


class Density(LawFunction):
    """The density of the continuous part."""

    variable, letter, beyond = X, "f", (0, 0)

    def _in_floats(self, solver: Any, x: Any) -> Any:
        return solver.pdf(x)

    def _precisely(self, law: "Law", x: sp.Expr, y: sp.Expr) -> Any:
        at = value(x)
        if law.solver.pdf(np.array([float(at)]))[0] == np.inf and at == float(at):
            return mp.inf
        if not any(lo < at < hi for lo, hi in law.solver.precise_support()) or at in law.solver.places:
            return mp.zero
        return mp.im(law.solver.precise(at)) / mp.pi

    @cached_property
    def body(self) -> sp.Expr:
        if not (found := self._radical):
            return sp.S.Zero if self.form == "closed" else _boundary_value(self._solution or _m(X))
        scale = short((found.factor / found.denominator).xreplace({Z: X})) / sp.pi
        inside = (_LOWER < X) & (_UPPER > X)
        return sp.Piecewise((scale * sp.sqrt((X - _LOWER) * (_UPPER - X)), inside), (0, True))

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        steps = (
            *self.law.stieltjes.steps,
            Step("on the real axis", self.name, _boundary_value(_m(X)), _INVERSION),
        )
        rule = "between the edges one of the two roots is imaginary"
        return (*steps, Step(rule, self.name, self.body)) if self._radical else steps


def _boundary_value(m: sp.Expr) -> sp.Expr:
    return notation.Applied(notation.Written("Im", r"\operatorname{Im}", "Im"), m) / sp.pi


class Distribution(LawFunction):
    """The mass of (-inf, x], atoms included."""

    variable, letter, beyond = X, "F", (0, 1)

    def _in_floats(self, solver: Any, x: Any) -> Any:
        return tail(solver, x, is_upper=False)

    def evalf(self, digits: int = 15, /, **values: Any) -> Any:
        """The mean of a step, whose quadrature knows its own error."""
        digits = parameters.whole_number(digits, "digits", 1, MAX_DIGITS)
        x, law = self._arguments((), values)
        if (x := read_number(x, "x")).free_symbols:
            raise RmtsymError(f"x = {x} is not a number; give one")
        _ = law.solver  # refuses a law with a parameter left
        return Digits.of(precisely(MassBelow(law.model, x), (), digits + 1), digits)

    @property
    def form(self) -> str:
        return "integral"

    @property
    def definitions(self) -> Equations:
        return ((self.law.pdf.name, self.law.pdf.body), *self.law.pdf.definitions)

    @property
    def remarks(self) -> tuple[str, ...]:
        return ("A(x) is the mass of the atoms up to x.", *self.law.pdf.remarks)

    @cached_property
    def body(self) -> sp.Expr:
        t = sp.Symbol("t", real=True)
        return sp.Function("A")(X) + sp.Integral(sp.Function("f")(t), (t, -sp.oo, X))

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        return (*self.law.pdf.steps, Step("by definition", self.name, self.body))


class Survival(LawFunction):
    """The mass of (x, inf). It is only ever called."""

    variable, beyond = X, (1, 0)

    def _in_floats(self, solver: Any, x: Any) -> Any:
        return tail(solver, x, is_upper=True)
