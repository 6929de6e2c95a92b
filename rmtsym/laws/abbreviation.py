"""The laws of an activation depend on it through a1 and nu alone, and their formulas keep those names."""

from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from rmtsym.core.numeric import Equations
from rmtsym.core.subterms import fresh
from rmtsym.laws.models.base import Model
from rmtsym.laws.models.composite import Reciprocal
from rmtsym.laws.models.nonlinear import OfActivation
from rmtsym.laws.radical import Radical, radical

_A1, _NU = sp.Symbol("a1", real=True), sp.Symbol("nu", positive=True)


class Abbreviated(NamedTuple):
    """A model for algebra alone, with names in place of its constants, and what the names stand for."""

    model: Model
    definitions: Equations

    def unfolded(self, expr: sp.Expr) -> sp.Expr:
        return expr.xreplace(dict(self.definitions))

    def used_by(self, *exprs: sp.Expr) -> Equations:
        return tuple(pair for pair in self.definitions if sp.Tuple(*exprs).has(pair[0]))


@lru_cache(maxsize=128)
def abbreviated(model: Model, taken: frozenset[sp.Symbol] = frozenset()) -> Abbreviated:
    """A name takes a prime if a parameter, a symbol in `taken` or another activation's constant has it."""
    names: dict[tuple[sp.Symbol, sp.Expr], sp.Symbol] = {}

    def name(letter: sp.Symbol, constant: sp.Expr) -> sp.Symbol:
        return names.setdefault(
            (letter, constant), fresh(letter, [*model.free_symbols, *taken, *names.values()])
        )

    def renamed(part: sp.Basic) -> sp.Basic:
        if isinstance(part, OfActivation):
            f, a0, a1, nu, *rest = part.args
            # A linear function has nu = a1^2 and an even one a1 = 0. Either lowers the equation's degree.
            if (a1.is_Rational and nu.is_Rational) or sp.expand(nu - a1**2) == 0:
                return part
            return part.func(f, a0, a1 if a1 == 0 else name(_A1, a1), name(_NU, nu), *rest)
        # The moments of an inverse have a closed form only where numbers show that 0 is off the spectrum.
        if isinstance(part, Model) and part.operands and not isinstance(part, Reciprocal):
            return part.func(*map(renamed, part.args))
        return part

    named = renamed(model)
    return Abbreviated(named, tuple((symbol, constant) for (_, constant), symbol in names.items()))


def named_radical(model: Model) -> Radical | None:
    """The model's `radical` in these names, if it has one."""
    return None if radical(model) is None else radical(abbreviated(model).model)
