"""Sources that are not text: SymPy expressions with integrals, numbers, results, and a law's functions."""

import numbers
import reprlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import sympy as sp

from rmtsym.checking.reading import derivatives, integrals, means
from rmtsym.checking.reading.grammar import folded
from rmtsym.checking.reading.quadrature import LawValue
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.numeric import Numeric, numerics
from rmtsym.core.parsing import canonical_name, limits, read_expression, read_number
from rmtsym.core.parsing.expressions import rebuild
from rmtsym.laws.contours.computed import UNIT
from rmtsym.laws.functions import LawFunction, Stieltjes
from rmtsym.laws.law import Law

if TYPE_CHECKING:
    from rmtsym.checking.reading.meaning import Reader


def _own(symbols: Iterable[sp.Symbol], reader: "Reader") -> dict[sp.Symbol, sp.Expr]:
    """What each symbol stands for. A sign that it was declared with is kept."""
    values = {}
    for x in sorted(symbols, key=str):
        name = canonical_name(x.name)
        if x.is_real and name != "tau":
            reader.symbols.setdefault(folded(name), x)
        elif name == "i":
            reader.symbols.setdefault(name, sp.Symbol(name, real=True))
        values[x] = reader.named(name)
    return values


def own_law(law: Law, reader: "Reader") -> Law:
    for x in law.symbols:
        if (known := reader.symbols.get(folded(x.name))) is not None and known.is_positive is None:
            reader.symbols[folded(x.name)] = x
    return law.substituted({x: y for x, y in _own(law.symbols, reader).items() if x != y})


def adopt(source: Any, reader: "Reader") -> Any:
    with limits.refusing():
        if isinstance(source, LawFunction):
            return _of_law(source, reader)
        if isinstance(source, Formula):
            reader.has_operator = True
            return _put(source.unfolded.xreplace({sp.I: UNIT}), source, reader)
        if isinstance(source, numbers.Complex) and not isinstance(source, numbers.Real):
            return read_number(source.real, "the real part") + UNIT * read_number(
                source.imag, "the other part"
            )
        if not isinstance(source, sp.Basic) or isinstance(source, sp.Lambda):
            if not (isinstance(source, numbers.Number) or callable(source) or hasattr(source, "_sympy_")):
                raise RmtsymError(
                    f"{reprlib.repr(source)} is not a formula. Give text, SymPy, a number or a Formula."
                )
            source = read_expression(source)
        limits.check_size(source)
        return _converted(source, reader)


def _put(expr: sp.Expr, source: Formula, reader: "Reader") -> sp.Expr:
    values = _own(source.symbols, reader)
    inside = {x.name for node in numerics(expr) for x in node.atoms(sp.Symbol) - node.free_symbols}
    if clash := inside & {z.name for x, y in values.items() if x != y for z in y.free_symbols}:
        raise RmtsymError(f"{min(clash)} has its own meaning in this formula. Choose another name.")
    reader.needs += means.substituted(source.conditions, values)
    if (value := expr.xreplace(values)).has(sp.nan, sp.zoo) and source.equal_to is not None:
        return source.equal_to.xreplace(values)
    return _in_assumed_case(value, reader)


def _in_assumed_case(value: sp.Expr, reader: "Reader") -> sp.Expr:
    """A condition holds if it is assumed in the same words, and is on no bound variable."""
    known = {str(x.canonical) for x in reader.context.facts if isinstance(x, sp.Rel)}
    bound = sp.Tuple(*reader.bound.values()).free_symbols
    met = (x for x in value.atoms(sp.Rel) if str(x.canonical) in known and not x.free_symbols & bound)
    return value.xreplace(dict.fromkeys(met, sp.true))


def _of_law(source: LawFunction, reader: "Reader") -> sp.Expr:
    reader.has_operator = True
    law, at = own_law(source.law, reader), reader.named(source.variable.name)
    is_closed = source.form == "closed"
    if isinstance(source, Stieltjes) and not (is_closed and at.has(UNIT)):
        x = sp.Symbol("t" if "x" in {y.name for y in at.free_symbols} else "x", real=True)
        return means.law_mean(1 / (x - at), x, law, reader.needs)
    if is_closed:
        return _put(source.unfolded, source, reader)
    reader.needs += law.conditions
    return LawValue(law.model, at, sp.core.symbol.Str(source.letter))


def _converted(expr: sp.Basic, reader: "Reader") -> Any:
    """Each integral, derivative and sum is worked out, and the rest goes through the usual vocabulary."""
    if isinstance(expr, sp.Integral | sp.Sum | sp.Product):
        return _bound(expr, reader)
    if isinstance(expr, sp.Derivative):
        value, reader.has_operator = _converted(expr.expr, reader), True
        for x in expr.variables:
            if not (own := _converted(x, reader)).is_Symbol:
                raise RmtsymError(f"The derivative is in {x}, which has a value here. Write it as text.")
            value = derivatives.slope(value, own, reader.needs)
        return value
    if isinstance(expr, Numeric) or expr in (sp.oo, -sp.oo):
        return expr.xreplace(_own(expr.free_symbols, reader))
    inner: dict[sp.Basic, sp.Symbol] = {sp.I: sp.Dummy()}
    walk = sp.preorder_traversal(expr)
    for x in walk:
        if isinstance(x, sp.Integral | sp.Sum | sp.Product | sp.Derivative | Numeric):
            inner.setdefault(x, sp.Dummy(real=True))
            walk.skip()
    outer = expr.xreplace(inner)
    values = _own(outer.free_symbols - set(inner.values()), reader)
    values |= {dummy: UNIT if x is sp.I else _converted(x, reader) for x, dummy in inner.items()}
    return rebuild(outer, values)


def _bound(expr: sp.Integral | sp.Sum | sp.Product, reader: "Reader") -> sp.Expr:
    *inner, (variable, *ends) = expr.limits
    if len(ends) != 2:
        raise RmtsymError(f"The integral in {variable} has no limits. Give both.")
    body = expr.func(expr.function, *inner) if inner else expr.function
    a, b = (_converted(end, reader) for end in ends)
    name, reader.has_operator = canonical_name(variable.name), True

    def term(x: sp.Expr) -> sp.Expr:
        with reader.binding({name: x}):
            return _converted(body, reader)

    if not isinstance(expr, sp.Integral):
        return derivatives.series(term, sp.Dummy(name, integer=True), a, b, isinstance(expr, sp.Sum))
    x = reader.variable(name)
    value = integrals.definite(term(x), x, a, b, reader.needs)
    reader.release(x)
    return value
