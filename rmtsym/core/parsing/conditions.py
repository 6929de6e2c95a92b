"""Constructors of conditions, and of expressions by cases."""

from collections.abc import Sequence
from math import prod

import sympy as sp
from sympy.logic.boolalg import Boolean

from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import arithmetic, limits


def is_condition(value: object) -> bool:
    # To SymPy, a symbol is a Boolean too.
    return isinstance(value, Boolean) and not isinstance(value, sp.Expr)


def as_condition(value: sp.Basic) -> Boolean:
    if not is_condition(value):
        raise RmtsymError(f"{value} stands where a condition is needed. Write a comparison, such as t > 0.")
    return value


def as_value(value: sp.Basic) -> sp.Expr:
    """A condition that is used as a number is its indicator."""
    if is_condition(value):
        return cases([(sp.S.One, value), (sp.S.Zero, sp.true)])
    if not isinstance(value, sp.Expr):
        raise RmtsymError(f"{value} stands where a number is needed. Write a single scalar expression.")
    return value


def cases(branches: Sequence[tuple[sp.Expr, Boolean]]) -> sp.Expr:
    """The value of the first branch whose condition holds."""
    kept = []
    for value, condition in branches:
        if condition is not sp.false:
            kept.append((value, condition))
        if condition is sp.true:
            break
    if not kept:
        raise RmtsymError("None of the cases can ever hold. Check their conditions, or add an 'otherwise'.")
    return kept[0][0] if kept[0][1] is sp.true else sp.Piecewise(*kept, evaluate=False)


def where(condition: Boolean, then: sp.Expr, otherwise: sp.Expr) -> sp.Expr:
    return cases([(then, condition), (otherwise, sp.true)])


def compare(left: sp.Expr, operator: str, right: sp.Expr) -> Boolean:
    """A comparison. Cases inside it are split here, or SymPy would rewrite it with if-then-else nodes."""
    if left.is_number and right.is_number:
        return sp.Rel(arithmetic.sign_of(left - right), 0, operator)
    sides = limits.checked(sp.Tuple(left, right))
    inner = sides.atoms(sp.Piecewise)
    if not inner:
        relation = sp.Rel(left, right, operator, evaluate=False)
        return relation.reversed if left.is_number else relation
    if prod(len(piecewise.args) for piecewise in inner) > limits.MAX_BRANCHES:
        raise RmtsymError(
            f"A comparison holds more than {limits.MAX_BRANCHES} combinations of cases, which is the limit. "
            "Nest fewer piecewise functions."
        )
    outermost = next(node for node in sp.preorder_traversal(sides) if isinstance(node, sp.Piecewise))
    if outermost.args[-1].cond is not sp.true:
        raise RmtsymError(f"{outermost} is compared, so it needs a value everywhere. Add an 'otherwise'.")
    result = sp.false
    for value, condition in reversed(outermost.args):
        holds = compare(_replace(left, outermost, value), operator, _replace(right, outermost, value))
        result = limits.checked(sp.Or(sp.And(condition, holds), sp.And(negation(condition), result)))
    return result


def negation(condition: Boolean) -> Boolean:
    if isinstance(condition, sp.And | sp.Or):
        return (sp.Or if isinstance(condition, sp.And) else sp.And)(*map(negation, condition.args))
    return condition.negated if condition.is_Relational else sp.Not(condition)


def _replace(expr: sp.Basic, old: sp.Expr, new: sp.Expr) -> sp.Basic:
    """Like `xreplace`, but through the guarded constructors."""
    if expr == old:
        return new
    if not expr.has(old):
        return expr
    if isinstance(expr, sp.Piecewise):
        return cases([(_replace(value, old, new), condition) for value, condition in expr.args])
    args = [_replace(arg, old, new) for arg in expr.args]
    if expr.is_Add or expr.is_Mul:
        return expr.func(*args)
    if isinstance(expr, sp.Max | sp.Min):
        return arithmetic.extremum(expr.func, args)
    return arithmetic.power(*args) if expr.is_Pow else arithmetic.apply(expr.func, *args)
