"""How an author writes inequalities, and the conditions of a piecewise function."""

from collections.abc import Iterator

import sympy as sp

from rmtsym.core.printing import tree
from rmtsym.core.printing.arithmetic import VARIABLES, has_minus
from rmtsym.core.printing.base import Layout
from rmtsym.core.printing.tree import Atom, Call, Fence, Node, Operator, Row, joined


class ConditionLayout(Layout):
    def _Relational(self, expr: sp.Rel) -> Node:
        return joined(map(self.side, expr.args), tree.RELATIONS[expr.rel_op])

    def side(self, expr: sp.Basic) -> Node:
        compound = expr.is_Relational or isinstance(expr, sp.And | sp.Or | sp.Not)
        return Fence(self.node(expr)) if compound else self.node(expr)

    def _And(self, expr: sp.And) -> Node:
        if not (pair := _chain(expr)):
            return self.connected(expr, "and")
        first, second = (tree.RELATIONS[relation.rel_op.replace(">", "<")] for relation in pair)
        low, middle, high = self.nodes([pair[0].lts, pair[0].gts, pair[1].gts])
        return Row((low, first, middle, second, high))

    def _Or(self, expr: sp.Or) -> Node:
        return self.connected(expr, "or")

    def _Not(self, expr: sp.Not) -> Node:
        return Row((_phrase("not "), self.side(expr.args[0])))

    def connected(self, expr: sp.Basic, word: str) -> Node:
        parts = (self.node(part) if part.is_Relational else self.side(part) for part in expr.args)
        return joined(parts, Operator(rf" \text{{ {word} }} ", f" {word} "))

    def condition(self, condition: sp.Basic) -> Node:
        return self.node(_oriented(condition))

    def indicator(self, condition: sp.Basic) -> Node:
        return Call(Atom(r"\mathbf{1}", "1", "number"), Fence(self.condition(condition), "{"))

    def _Heaviside(self, expr: sp.Heaviside) -> Node:
        return self.indicator(_step_condition(expr))

    def _Piecewise(self, expr: sp.Piecewise) -> Node:
        if (condition := _indicated(expr)) is not None:
            return self.indicator(condition)
        if expr.args[0].cond is sp.true:
            return self.node(expr.args[0].expr)
        whens = [
            _phrase("otherwise")
            if condition is sp.true
            else Row((Atom(r"\text{if }" if alone else r"\text{else if }", "if "), self.condition(condition)))
            for condition, alone in _exclusive([branch.cond for branch in expr.args])
        ]
        values = [Fence(self.node(x)) if _is_lone_case(x) else self.node(x) for x, _ in expr.args]
        if _is_lone_case(expr):
            return Row((values[0], Operator(r"\quad ", " "), whens[0]))
        return tree.Cases(tuple(zip(values, whens, strict=True)))


def _phrase(words: str) -> Atom:
    return Atom(rf"\text{{{words}}}", words)


def _is_lone_case(expr: sp.Basic) -> bool:
    """Whether it is one value with its condition, which needs no brace."""
    return isinstance(expr, sp.Piecewise) and len(expr.args) == 1 and expr.args[0].cond is not sp.true


def _step_condition(step: sp.Heaviside) -> sp.Basic:
    """Where a step is 1, so that H(t - 1) reads t > 1. The edge counts only if H(0) = 1."""
    terms = sp.Add.make_args(step.args[0])
    left, right = (
        sp.Add(*(t for t in terms if not has_minus(t))),
        sp.Add(*(-t for t in terms if has_minus(t))),
    )
    relation = sp.Ge if step.args[1] == 1 else sp.Gt
    return relation(left, right, evaluate=False)


def _oriented(condition: sp.Basic) -> sp.Basic:
    """An inequality with its variable on the left: SymPy may have turned t < a into a > t."""
    if not _is_inequality(condition):
        return condition
    left, right = (
        (not side.is_number, any(x.name in VARIABLES for x in side.atoms(sp.Symbol)))
        for side in condition.args
    )
    return condition.reversed if left < right else condition


def _indicated(piecewise: sp.Piecewise) -> sp.Basic | None:
    """The condition of which this is the indicator, if it is one."""
    (value, condition), *rest = piecewise.args
    return condition if value == 1 and [tuple(branch) for branch in rest] == [(0, sp.true)] else None


def _is_inequality(condition: sp.Basic) -> bool:
    return isinstance(condition, sp.Lt | sp.Le | sp.Gt | sp.Ge)


def _chain(condition: sp.And) -> tuple[sp.Basic, sp.Basic] | None:
    """The two inequalities in the order of a < t < b, if they can be read so."""
    if len(condition.args) == 2 and all(map(_is_inequality, condition.args)):
        for low, high in (condition.args, condition.args[::-1]):
            if low.gts == high.lts:
                return low, high
    return None


def _exclusive(conditions: list[sp.Basic]) -> Iterator[tuple[sp.Basic, bool]]:
    """Each condition, and whether it excludes the earlier ones.

    SymPy takes the first branch that holds, but a reader takes any. So t < 3 after t < -3 becomes
    -3 <= t < 3, and where no such form is found, the branch has to say "else".
    """
    for i, condition in enumerate(conditions):
        overlaps = [earlier for earlier in conditions[:i] if not _disjoint(earlier, condition)]
        if not overlaps:
            yield condition, True
            continue
        last = overlaps[-1]
        if _within(last, condition) and all(_within(earlier, last) for earlier in overlaps[:-1]):
            yield sp.And(last.negated, condition, evaluate=False), True
        else:
            yield condition, False


def _interval(condition: sp.Basic) -> tuple[sp.Expr, tuple[sp.Expr, int], tuple[sp.Expr, int]] | None:
    """The variable and its two ends. The second entry of an end moves it inwards if it is open."""
    if isinstance(condition, sp.And) and (pair := _chain(condition)):
        low, high = map(_interval, pair)
        return (low[0], low[1], high[2]) if low and high and low[0] == high[0] else None
    if not _is_inequality(condition):
        return None
    strict = int(isinstance(condition, sp.Lt | sp.Gt))
    if condition.gts.is_comparable:
        return condition.lts, (-sp.oo, 0), (condition.gts, -strict)
    return (condition.gts, (condition.lts, strict), (sp.oo, 0)) if condition.lts.is_comparable else None


def _disjoint(first: sp.Basic, second: sp.Basic) -> bool:
    a, b = _interval(first), _interval(second)
    return bool(a and b and a[0] == b[0] and (a[2] < b[1] or b[2] < a[1]))


def _within(first: sp.Basic, second: sp.Basic) -> bool:
    """Whether both are half-lines, the first inside the second."""
    a, b = (_interval(c) if _is_inequality(c) else None for c in (first, second))
    return bool(a and b and a[0] == b[0] and b[1] <= a[1] and a[2] <= b[2])
