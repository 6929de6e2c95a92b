"""`lambdify` with a printer that leaves each operation to an arithmetic chosen at run time.

The generated source holds only integers, generated names and the names of known functions, so no
symbol can hide a constant and no user's text is run.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.functions import FUNCTIONS
from rmtsym.core.lowering.stable import stable
from rmtsym.core.numeric import Numeric

_UNDEFINED = sp.Dummy("undefined")  # for a case that divides by 0, which need not spoil the others


class Program(NamedTuple):
    """function(arithmetic, *values), with a value for each input: a symbol or a Numeric."""

    inputs: tuple[sp.Expr, ...]
    function: Callable[..., Any]
    operations: int = 0


def inputs_of(expr: sp.Basic) -> dict[sp.Expr, None]:
    """The symbols and Numerics of an expression, in order of appearance."""
    if isinstance(expr, (sp.Symbol, Numeric, sp.CRootOf)):
        return {expr: None}
    return {x: None for arg in expr.args for x in inputs_of(arg)}


@lru_cache(maxsize=512)
def lower(expr: sp.Basic) -> Program:
    expr = stable(expr)
    inputs = tuple(inputs_of(expr))
    if inputs == (expr,):
        return Program(inputs, lambda _, x: x)
    names = {x: f"_x{k}" for k, x in enumerate(inputs)}
    printer = _Printer(names)
    function = sp.lambdify(
        ["_a", *names.values()],
        expr,
        modules=[{}],
        printer=printer,
        use_imps=False,
        cse=printer.common_subexpressions,
        docstring_limit=0,
    )
    return Program(inputs, function, printer.operations)


class _Printer:
    def __init__(self, names: Mapping[sp.Basic, str]) -> None:
        self.names = {**names, _UNDEFINED: "_a.constant('nan')"}
        self.operations = 0

    def common_subexpressions(self, expr: sp.Basic) -> tuple[list[tuple[str, str]], str]:
        """Name what occurs twice. Unlike `sympy.cse` this never regroups, which could undo a rewrite."""
        seen: dict[sp.Basic, int] = {}

        def count(x: sp.Basic) -> None:
            if x in seen:
                seen[x] += 1
            elif x.args and x not in self.names:
                for part in _operands(x):
                    count(part)
                seen[x] = 1

        count(expr)
        lines = []
        for k, x in enumerate(x for x, n in seen.items() if n > 1 and isinstance(x, sp.Expr)):
            lines.append((f"_c{k}", self.doprint(x)))
            self.names[x] = f"_c{k}"
        return lines, self.doprint(expr)

    def doprint(self, x: Any) -> str:
        if isinstance(x, str):
            return x
        if x in self.names:
            return str(self.names[x])
        if x.is_Rational:
            return f"_a.number({x.p:#x}, {x.q:#x})"
        if x in (sp.pi, sp.E):
            return f"_a.constant({'pi' if x is sp.pi else 'e'!r})"
        if x in (sp.true, sp.false):
            return self.doprint(sp.Integer(bool(x)))
        if isinstance(x, sp.Piecewise) and any(value is sp.zoo for value, _ in x.args):
            cases = ((_UNDEFINED if value is sp.zoo else value, case) for value, case in x.args)
            return self.doprint(sp.Piecewise(*cases, evaluate=False))
        args = [self.doprint(y) for y in _operands(x)]
        if not _is_constant(x) and not isinstance(x, sp.Tuple):
            self.operations += max(len(args) - 1, 1)
            once = (y.args and _is_constant(y) for y in _operands(x))
            args = [
                f"_a.once(lambda: {arg})" if fixed else arg for arg, fixed in zip(args, once, strict=True)
            ]
        if isinstance(x, sp.Tuple):
            return f"({', '.join(args)})"
        if x.is_Add and _subtracted(x) is not None:
            return f"_a.subtract({', '.join(args)})"
        if x.is_Add or x.is_Mul:
            return f"_a.{'add' if x.is_Add else 'multiply'}({', '.join(args)})"
        if x.is_Pow and x.exp.is_Rational:
            return f"_a.power({args[0]}, {x.exp.p}, {x.exp.q})"
        if isinstance(x, sp.Rel):
            return f"_a.test({x.rel_op!r}, {args[0]})"
        return self._choice(x, args) or self._call(x, args)

    def _choice(self, x: sp.Basic, args: list[str]) -> str | None:
        def case(condition: str, value: str, otherwise: str) -> str:
            return f"_a.case({condition}, lambda: {value}, lambda: {otherwise})"

        true, false = self.doprint(sp.true), self.doprint(sp.false)
        if isinstance(x, sp.Piecewise):
            source = self.names[_UNDEFINED]
            for value, condition in reversed(list(zip(args[::2], args[1::2], strict=True))):
                source = value if condition == true else case(condition, value, source)
            return source
        if isinstance(x, sp.Heaviside):
            below = case(f"_a.test('<', {args[0]})", false, args[1])
            return case(f"_a.test('>', {args[0]})", true, below)
        if isinstance(x, sp.And):
            return reduce(lambda p, q: case(p, q, false), args)
        if isinstance(x, sp.Or):
            return reduce(lambda p, q: case(p, true, q), args)
        if isinstance(x, sp.Not):
            return case(args[0], false, true)
        return case(*args) if isinstance(x, sp.ITE) else None

    def _call(self, x: sp.Basic, args: list[str]) -> str:
        name = x.func.__name__
        if name not in FUNCTIONS:
            raise RmtsymError(f"{printing.text(x)} has no finite real value that rmtsym can compute")
        if isinstance(x, (sp.Max, sp.Min)):
            return reduce(lambda p, q: f"_a.call({name!r}, {p}, {q})", args)
        return f"_a.call({name!r}, {', '.join(args)})"


def _is_constant(x: sp.Basic) -> bool:
    if isinstance(x, (Numeric, sp.CRootOf)):
        return False
    return all(map(_is_constant, x.args)) if x.args else not x.is_Symbol


def _subtracted(x: sp.Add) -> sp.Expr | None:
    """A term -y that costs less to subtract than to negate and add: y is one factor, or is needed anyway."""
    for term in x.args:
        if term.is_Mul and term.args[0].is_Rational and term.args[0] < 0 and not _is_constant(term):
            y = _negated(term)
            if not y.is_Mul or (len(x.args) == 2 and any(y in other.args for other in x.args)):
                return term
    return None


def _negated(term: sp.Mul) -> sp.Expr:
    c, *others = term.args
    return sp.Mul(*([] if c is sp.S.NegativeOne else [-c]), *others, evaluate=False)


def _operands(x: sp.Basic) -> tuple[sp.Basic, ...]:
    if x.is_Add and (last := _subtracted(x)) is not None:
        others = list(x.args)
        others.remove(last)
        return sp.Add(*others, evaluate=False), _negated(last)
    if (x.is_Mul or x.is_Add) and 1 < len(fixed := [y for y in x.args if _is_constant(y)]) < len(x.args):
        return (x.func(*fixed, evaluate=False), *(y for y in x.args if y not in fixed))
    if isinstance(x, sp.Rel):
        return (x.lhs if x.rhs == 0 else sp.Add(x.lhs, -x.rhs, evaluate=False),)
    if isinstance(x, sp.Piecewise):
        return tuple(part for pair in x.args for part in pair)
    return (x.base,) if x.is_Pow and x.exp.is_Rational else tuple(x.args)
