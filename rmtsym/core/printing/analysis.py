"""Means, derivatives, integrals, sums and limits in the layout tree."""

from collections.abc import Iterable

import sympy as sp
from sympy.core.function import AppliedUndef

from rmtsym.core.contour import ContourIntegral, OverRoots, Residue
from rmtsym.core.mean import Mean
from rmtsym.core.printing import arithmetic, tree
from rmtsym.core.printing.base import Layout
from rmtsym.core.printing.functions import HEADS
from rmtsym.core.printing.tree import Atom, Call, Fence, Node, Operator, Row, call, joined

_MEAN = Atom(r"\mathbb{E}", "E", "head")


def _primed(head: Atom, order: int) -> Atom:
    if order > 3 or head.text.endswith("'"):
        return Atom(f"{{{head.tex}}}^{{({order})}}", f"{head.text}^({order})", head.kind)
    return Atom(head.tex + "'" * order, head.text + "'" * order, head.kind)


def law_is_understood(mean: Mean) -> bool:
    """Whether the mean is over one of the three laws that are left to a note."""
    if any(m != 0 for m in mean.mean):
        return False
    entries = [entry.name if entry.is_Symbol else entry for row in mean.covariance for entry in row]
    standard = entries == [1] and mean.variables[0].name in ("xi", "ξ")
    return standard or entries in (["tau"], ["τ"], ["q1", "q12", "q12", "q2"])


class AnalysisLayout(Layout):
    def _DiracDelta(self, expr: sp.Expr) -> Node:
        x, order = (*expr.args, 0)[:2]
        return call(_primed(HEADS[sp.DiracDelta], int(order)), self.node(x))

    def _Order(self, expr: sp.Order) -> Node:
        arrows = [
            self.tends(x, point) for x, point in zip(expr.variables, expr.point, strict=True) if point != 0
        ]
        return call(HEADS[sp.Order], joined([self.node(expr.expr), *arrows], tree.SEMICOLON))

    def _Mean(self, mean: Mean) -> Node:
        if mean.degree:
            return self.product(arithmetic.factors(mean))
        body = Fence(self.node(mean.body), "[")
        if law_is_understood(mean):
            return Call(_MEAN, body)
        if len(mean.variables) == 1:
            x, m, v = self.nodes([*mean.variables, *mean.mean, *mean.covariance[0]])
        else:
            x, m = self.nodes(mean.args[1:3])
            v = tree.Grid(tuple(tuple(self.nodes(row)) for row in mean.covariance))
        law = Row((x, Operator(r" \sim ", " ~ "), call(Atom(r"\mathcal{N}", "N", "head"), m, v)))
        return Call(tree.Limits(_MEAN, law), body)

    def _Derivative(self, expr: sp.Derivative, at: sp.Expr | None = None) -> Node:
        f, (x, order), *others = expr.args
        if isinstance(f, AppliedUndef) and f.args == (x,) and order.is_Integer and not others:
            return call(_primed(self.spelling[f.name], int(order)), self.node(x if at is None else at))
        d = Atom(r"\partial", "∂") if len(f.free_symbols) > 1 else Atom("d", "d")
        signs: list[Node] = []
        for x, order in expr.variable_count:
            top, bottom = d, tree.as_base(self.node(x))
            parts = [node if order == 1 else tree.Power(node, self.node(order)) for node in (top, bottom)]
            signs += [tree.Fraction(parts[0], Row((d, parts[1]), "tight")), tree.SPACE]
        node = Row((*signs, Fence(self.node(f), "[")), "prefix")
        return node if at is None else self.evaluated(node, [x], [at])

    def _Subs(self, expr: sp.Subs) -> Node:
        body, variables, point = expr.args
        if isinstance(body, sp.Derivative) and set(body.variables) == set(variables) and len(point) == 1:
            return self._Derivative(body, point[0])
        return self.evaluated(self.node(body), variables, point)

    def evaluated(self, body: Node, variables: Iterable[sp.Expr], point: Iterable[sp.Expr]) -> Node:
        where = (
            joined(self.nodes(pair), tree.RELATIONS["=="]) for pair in zip(variables, point, strict=True)
        )
        return Row((Fence(body), tree.Limits(Atom(r"\big|", "|"), joined(where))), "tight")

    def _Integral(self, expr: sp.Integral) -> Node:
        sign, items = Atom(r"\int", "∫"), [tree.as_factor(self.node(expr.function))]
        for x, *ends in expr.limits:
            limits = self.nodes(ends) if len(ends) != 1 else [Row(()), self.node(ends[0])]
            items = [tree.Limits(sign, *limits) if ends else sign, Operator(" ", " "), *items]
            items += [tree.SPACE, Row((Atom("d", "d"), tree.as_base(self.node(x))), "tight")]
        return Row(tuple(items), "prefix")

    def _ContourIntegral(self, expr: ContourIntegral) -> Node:
        z, path = expr.variable, expr.contour
        below = self.circle(z, path, "==") if isinstance(path, sp.Tuple) else self.node(path)
        scale = tree.Fraction(tree.ONE, Row((Atom(r"2 \pi \mathrm{i}", "(2πi)"),), "tight"))
        sign, body = tree.Limits(Atom(r"\oint", "∮"), below), tree.as_factor(self.node(expr.body))
        dz = Row((Atom("d", "d"), tree.as_base(self.node(z))), "tight")
        return Row((scale, Atom(" ", " "), sign, Operator(" ", " "), body, tree.SPACE, dz), "prefix")

    def circle(self, z: sp.Symbol, circle: sp.Tuple, relation: str) -> Node:
        shifts = arithmetic.ordered_terms(sp.Add.make_args(circle[0]))
        offset = self.signed([z, *(-x for x in shifts if x != 0)])
        return joined([Fence(offset, "|"), self.node(circle[1])], tree.RELATIONS[relation])

    def _Residue(self, expr: Residue) -> Node:
        below = joined(self.nodes(expr.args[1:]), tree.RELATIONS["=="])
        sign = tree.Limits(Atom(r"\operatorname*{Res}", "Res"), below)
        return Row((sign, Operator(" ", " "), tree.as_term(self.node(expr.body))), "prefix")

    def _OverRoots(self, expr: OverRoots) -> Node:
        equation = joined([self.node(expr.polynomial), tree.number("0")], tree.RELATIONS["=="])
        inside = self.circle(expr.variable, expr.contour, "<")
        sign = tree.Limits(Atom(r"\sum", "∑"), joined([equation, inside]))
        return Row((sign, Operator(" ", " "), tree.as_term(self.node(expr.body))), "prefix")

    def _Sum(self, expr: sp.Sum) -> Node:
        sign = Atom(r"\sum", "∑") if isinstance(expr, sp.Sum) else Atom(r"\prod", "∏")
        node = tree.as_term(self.node(expr.function))
        for k, first, last in expr.limits:
            limits = tree.Limits(sign, joined(self.nodes([k, first]), tree.RELATIONS["=="]), self.node(last))
            node = Row((limits, Operator(" ", " "), node), "prefix")
        return node

    _Product = _Sum

    def _Limit(self, expr: sp.Limit) -> Node:
        body, x, point, direction = expr.args
        arrow = self.tends(x, point)
        if not point.is_infinite and str(direction) in ("+", "-"):
            side = Atom("+", "+") if str(direction) == "+" else tree.NEGATIVE
            arrow = Row((*arrow.items[:2], tree.Power(tree.as_base(arrow.items[2]), side)))
        limits = tree.Limits(Atom(r"\lim", "lim"), arrow)
        return Row((limits, Operator(" ", " "), tree.as_term(self.node(body))), "prefix")

    def tends(self, x: sp.Symbol, point: sp.Expr) -> Row:
        return Row((self.node(x), Operator(r" \to ", " → "), self.node(point)))
