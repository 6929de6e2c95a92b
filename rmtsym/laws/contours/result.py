"""A Formula whose value may be complex."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import sympy as sp
from mpmath import mp

from rmtsym.core import parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import MAX_DIGITS, Formula
from rmtsym.core.numeric import Named
from rmtsym.core.steps import Step
from rmtsym.core.transcendental import precision
from rmtsym.laws.contours.computed import UNIT
from rmtsym.laws.contours.exact import parts


class ContourFormula(Formula):
    """A Formula that is evaluated and checked through its real and imaginary parts, if it has both."""

    @cached_property
    def _parts(self) -> tuple[Formula, Formula]:
        real, imag = (
            Formula(
                body.xreplace({sp.I: UNIT}),
                self.symbols,
                replace(self.check, part=part),
                None if self.name is None else function(self.name, evaluate=False),
                conditions=self.conditions,
                explain=self.explain,
                given=self.given,
            )
            for body, part, function in zip(
                parts(self.unfolded), ("real", "imag"), (sp.re, sp.im), strict=True
            )
        )
        return real, imag

    @property
    def real(self) -> Formula:
        """The real part."""
        return self._parts[0]

    @property
    def imag(self) -> Formula:
        """The imaginary part."""
        return self._parts[1]

    def __call__(self, /, *only: Any, **values: Any) -> Any:
        real = self.real(*only, **values)
        return real if self.imag.body == 0 else real + 1j * self.imag(*only, **values)

    def evalf(self, digits: int = 15, /, **values: Any) -> Any:
        """An mpmath number with the digits of both its parts right."""
        real = self.real.evalf(digits, **values)
        if self.imag.body == 0:
            return real
        with precision(parameters.whole_number(digits, "digits", 1, MAX_DIGITS) + 5):
            value = ComplexDigits(real, self.imag.evalf(digits, **values))
        value.digits = digits
        return value

    def __complex__(self) -> complex:
        return complex(self())

    def __float__(self) -> float:
        if (value := complex(self)).imag:
            raise RmtsymError(f"the value {value} is not real; use complex(), or the parts .real and .imag")
        return value.real

    def substituted(self, values: Any) -> Formula:
        # Formula takes an i in the result for a value outside its domain, so ours is hidden meanwhile.
        unit = sp.Dummy("i")
        done = Formula.substituted(replace(self, body=self.body.xreplace({sp.I: unit})), values)
        return replace(
            done,
            body=done.body.xreplace({unit: sp.I}),
            name=done.check.node,
            explain=partial(_with_unit, done.explain, unit),
        )

    def code(self) -> str:
        if self.imag.body != 0:
            raise RmtsymError("the result is complex; ask for .real.code() and .imag.code()")
        if found := self.unfolded.atoms(Named):
            raise RmtsymError(
                f"{printing.text(found.pop())} has no closed form to write as code; call the formula instead"
            )
        return Formula.code(self)

    def verify(self, seed: int = 0) -> Any:
        """Compare with quadrature round the circle, and return the Report."""
        if self.imag.body == 0 and not self.check.node.has(sp.I):
            return replace(self.real, name=self.name).verify(seed)
        real, imag = (part.verify(seed) for part in self._parts)
        return replace(real, comparisons=real.comparisons + imag.comparisons)


def _with_unit(explain: Any, unit: sp.Symbol) -> tuple[Step, ...]:
    *steps, last = explain()
    return (*steps, Step(last.rule, *(x.xreplace({unit: sp.I}) for x in (last.before, last.after))))


class ComplexDigits(mp.mpc):  # type: ignore[misc]
    """An mpmath number that prints the digits that were asked for, whatever mpmath's precision."""

    digits: int

    def __str__(self) -> str:
        return str(mp.nstr(self, self.digits))

    def __repr__(self) -> str:
        return f"mpc('{mp.nstr(self.real, self.digits)}', '{mp.nstr(self.imag, self.digits)}')"

    def __reduce__(self) -> tuple[Any, ...]:
        return ComplexDigits, (), (self._mpc_, self.digits)

    def __setstate__(self, state: tuple[Any, int]) -> None:
        self._mpc_, self.digits = state
