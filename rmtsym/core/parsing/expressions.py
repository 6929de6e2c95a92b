"""A user's SymPy expression, rebuilt in the vocabulary and with one symbol for each name."""

from collections.abc import Mapping

import sympy as sp

from rmtsym.core import special
from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import arithmetic, calls, conditions, limits
from rmtsym.core.parsing.catalogue import UNARY
from rmtsym.core.parsing.names import canonical_name, symbol
from rmtsym.core.parsing.scalars import exact

_KEPT = (*UNARY, special.Phi2, special.OwenT, special.VoigtK, special.VoigtL)
_RESTRICTIONS = ("positive", "negative", "nonnegative", "nonpositive", "nonzero", "integer", "rational")


def symbol_names(expr: sp.Basic) -> set[str]:
    limits.check_size(expr)
    return {canonical_name(s.name) for s in expr.atoms(sp.Symbol)}


def adopt(expr: sp.Basic, variable: str | None = None) -> sp.Expr:
    """`expr` in the vocabulary. Its symbols are kept, except for the variable and tau."""
    limits.check_size(expr)
    return limits.checked(conditions.as_value(rebuild(expr, _renaming(expr, variable))))


def _renaming(expr: sp.Basic, variable: str | None) -> dict[sp.Symbol, sp.Symbol]:
    renaming, seen = {}, set()
    for s in sorted(expr.atoms(sp.Symbol), key=str):
        name = canonical_name(s.name)
        if s.is_real is False or (name == "tau" and s.is_positive is False):
            kind = "positive" if name == "tau" else "real"
            raise RmtsymError(f"The symbol {s} is declared not {kind}. Declare it with {kind}=True.")
        if name == variable and (found := [r for r in _RESTRICTIONS if s.assumptions0.get(r)]):
            raise RmtsymError(
                f"The variable {s} is declared {found[0]}, but it ranges over the whole line, and SymPy may "
                f"already have simplified with that. Use Symbol('{s.name}', real=True)."
            )
        if name in (variable, "tau"):
            renaming[s] = symbol(name)
        elif name in seen:
            raise RmtsymError(
                f"Two different symbols are both called {name}. Use one of them, or rename one."
            )
        seen.add(name)
    return renaming


def rebuild(expr: sp.Basic, renaming: Mapping[sp.Symbol, sp.Symbol]) -> sp.Basic:
    if expr.is_Symbol and isinstance(expr, sp.Symbol):
        return renaming.get(expr, expr)
    if expr.is_Float:
        return exact(expr, "A number in the expression")
    if expr.is_Number or expr in (sp.pi, sp.E, sp.I, sp.zoo, sp.true, sp.false):
        return limits.checked(expr)
    if isinstance(expr, sp.Piecewise):
        return conditions.cases([(rebuild(v, renaming), rebuild(c, renaming)) for v, c in expr.args])
    if isinstance(expr, sp.ITE):
        return rebuild(expr.to_nnf(simplify=False), renaming)
    if expr is sp.GoldenRatio:
        return (1 + sp.sqrt(5)) / 2
    name = type(expr).__name__
    if isinstance(expr, sp.core.function.AppliedUndef):
        raise RmtsymError(f"{name} is an undefined SymPy function. Write out its definition, or pass text.")
    is_named = type(expr).__module__.startswith("sympy.") and calls.find(name) and name != "Identity"
    is_operator = isinstance(expr, sp.Add | sp.Mul | sp.Pow) or expr.is_Relational
    if expr.is_Matrix or not (is_named or is_operator or type(expr) in _KEPT):
        raise RmtsymError(
            f"SymPy's {name} is not supported. Rewrite it with elementary functions, erf, Max or Piecewise."
        )
    return _combine(expr, [rebuild(arg, renaming) for arg in expr.args])


def _combine(expr: sp.Basic, args: list[sp.Basic]) -> sp.Basic:
    if expr.is_Add:
        return sp.Add(*args)
    if expr.is_Mul:
        return arithmetic.product(args)
    if expr.is_Pow:
        return arithmetic.power(*args)
    if expr.is_Relational:
        return conditions.compare(args[0], expr.rel_op, args[1])
    if type(expr) in _KEPT and len(args) in expr.nargs and not (type(expr) is sp.log and args[1:]):
        return arithmetic.apply(expr.func, *args)
    return calls.call(type(expr).__name__, args, {})
