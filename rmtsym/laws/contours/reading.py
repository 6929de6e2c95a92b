"""Reading a function of a complex variable, and complex numbers. Here i and I are the imaginary unit."""

import numbers
import re
from typing import Any

import sympy as sp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import limits, read_expression, read_function, read_number
from rmtsym.core.parsing.grammar import read_statement
from rmtsym.core.parsing.meaning import Builder
from rmtsym.core.parsing.names import GREEK_NAMES
from rmtsym.core.parsing.tree import Node

_UNITS = ("i", "I")
_VARIABLES = ("z", "x", "t")


class _InThePlane(Builder):
    """Assumes nothing of any name, since SymPy would turn sqrt(z^4) into z^2 for a real z."""

    def name(self, node: Node) -> sp.Basic:
        found = super().name(node)
        return sp.Symbol(found.name) if found.is_Symbol else found


def _read(source: Any) -> tuple[sp.Expr, str | None]:
    """The expression, with the unit still a symbol, and the variable that it declares."""
    if isinstance(source, str):
        if re.search(r"(?<![\w.])[\d.]+j\b", source):
            raise RmtsymError(f"in {source!r}, j would be a parameter; write the imaginary unit as i")
        with limits.refusing():
            statement = read_statement(source)
            return limits.checked(_InThePlane(statement).value(statement.body)), statement.variable
    if isinstance(source, numbers.Complex) and not isinstance(source, numbers.Real):
        u, v = (read_number(x, "a part of the number") for x in (source.real, source.imag))
        return u + sp.Symbol("i") * v, None
    source = source._sympy_() if hasattr(source, "_sympy_") and not isinstance(source, type) else source
    if isinstance(source, sp.Lambda) and source.variables:
        return _read(source.expr)[0], source.variables[0].name
    if isinstance(source, sp.Basic):
        return read_expression(source.xreplace({sp.I: sp.Symbol("I")})), None
    f, z = read_function(source)
    return f, z.name if callable(source) else None


def _variable(declared: str | None, names: set[str]) -> str:
    name = declared or next((x for x in _VARIABLES if x in names), None)
    if name is None and len(names) > 1:
        raise RmtsymError(
            f"the function has no variable z, only {', '.join(sorted(names))}; write it in z, "
            "or name its variable, as in 'f(w) = 1/(w - a)'"
        )
    return name or min(names, default="z")


def read_problem(function: Any, **scalars: Any) -> tuple[sp.Expr, sp.Symbol, list[sp.Expr]]:
    """The function, its variable and the scalars, with one real symbol for each parameter."""
    f, declared = _read(function)
    given = [
        read_number(x, name) if x is None or isinstance(x, numbers.Real) else _scalar(x, name)
        for name, x in scalars.items()
    ]
    z = sp.Symbol(_variable(declared, {x.name for x in f.free_symbols} - set(_UNITS)))
    if any(x.name == z.name for y in given for x in y.free_symbols):
        raise RmtsymError(f"{z} is the function's variable, so it cannot be in {' or '.join(scalars)}")
    everything = sp.Tuple(f, *given)
    meanings = {"i": sp.I, "I": sp.I, z.name: z}
    for x in sorted(everything.free_symbols, key=lambda x: (-len(x.assumptions0), x.name)):
        # A run of letters is one name, so exp(iz) would be a constant.
        if re.fullmatch("[a-zI]?z|z[a-zI]|[iI](pi|[tx])z?|pi[iz]z?", x.name) and x.name not in {
            "z",
            declared,
            *GREEK_NAMES,
        }:
            raise RmtsymError(f"{x.name} would be one name; write the product with * or spaces, as in i*z")
        meanings.setdefault(x.name, x if x.is_real else read_number(None, x.name))
    f, *given = everything.xreplace({x: meanings[x.name] for x in everything.free_symbols})
    if sp.Tuple(f, *given).has(sp.zoo, sp.nan):
        raise RmtsymError("the input divides by 0 once i is the imaginary unit; check its denominators")
    return f, z, given


def _scalar(value: Any, name: str) -> sp.Expr:
    if isinstance(value, str | sp.Expr | numbers.Complex) or hasattr(value, "_sympy_"):
        return _read(value)[0]
    return read_number(value, name)
