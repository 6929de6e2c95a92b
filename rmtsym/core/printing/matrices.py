"""Matrix expressions in the layout tree. Factors that do not commute are never reordered."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import sympy as sp

from rmtsym.core.printing import arithmetic, names, tree
from rmtsym.core.printing.base import Layout
from rmtsym.core.printing.tree import Atom, Call, Fence, Node, Power, Row

_TRANSPOSED = Atom(r"\top", "ᵀ")


def is_ordered(factor: sp.Expr) -> bool:
    """Whether it is a matrix, or anything else whose place in a product matters."""
    return factor.is_commutative is False


def is_form(expr: sp.Basic) -> bool:
    """Whether it is a 1×1 matrix read as a number, such as xᵀQx."""
    return isinstance(expr, sp.Trace | sp.matrices.expressions.matexpr.MatrixElement) and (
        expr.args[0].shape == (1, 1)
    )


def _as_base(node: Node) -> Node:
    return node if isinstance(node, tree.Grid) else tree.as_base(node)


def _is_shift(term: sp.Expr) -> bool:
    return bool(term.is_Mul) and [type(f) for f in term.args if is_ordered(f)] == [sp.Identity]


class MatrixLayout(Layout):
    def ordered_product(self, above: Sequence[sp.Expr], below: Iterable[sp.Expr]) -> Node:
        """One scalar coefficient, then the matrices in their order."""
        ordered = [f for f in above if is_ordered(f)]
        scalars = [f for f in above if not is_ordered(f)]
        if not ordered:  # The last form stands in for the matrices, and so needs no brackets.
            form = scalars.pop(max(i for i, f in enumerate(scalars) if is_form(f)))
            inside = form.args[0]
            plain = inside.is_Mul and all(map(is_ordered, inside.args))
            ordered = list(inside.args) if plain else [inside]
        parts = arithmetic.quotient(scalars, below)
        top, bottom, after = ([*map(self.scalar, side)] for side in (parts.top, parts.bottom, parts.after))
        chain = [self.ordered_factor(f) for f in ordered]
        if not bottom:
            return tree.product(top + after + chain)
        return tree.product(after + chain, front=tree.Fraction(tree.product(top), tree.product(bottom)))

    def scalar(self, factor: sp.Expr | arithmetic.Radical) -> Node:
        node = self.factor(factor)
        return Fence(node) if isinstance(factor, sp.Basic) and is_form(factor) else node

    def ordered_factor(self, factor: sp.Expr) -> Node:
        if factor.is_Pow:
            return self._MatPow(factor)
        # Only a product with a minus sign is still nested here.
        return Fence(self.node(factor)) if factor.is_Mul else self.node(factor)

    def _MatrixSymbol(self, x: sp.MatrixSymbol) -> Node:
        if x.name == "I":
            return names.verbatim(x.name)
        atom = names.accented(x.name) or self.spelling.get(x.name) or names.styled(x.name)
        return atom if atom.kind == "word" else replace(atom, kind="matrix")

    def _Identity(self, _: sp.Identity) -> Node:
        return Atom("I", "I", "matrix")

    def _ZeroMatrix(self, _: sp.ZeroMatrix) -> Node:
        return Atom("0", "0", "number")

    def _MatAdd(self, expr: sp.MatAdd) -> Node:
        terms = sorted(expr.args, key=_is_shift)
        first = next((i for i, term in enumerate(terms) if not arithmetic.has_minus(term)), 0)
        return self.signed([terms.pop(first), *terms])

    def _Transpose(self, expr: sp.Transpose) -> Node:
        return Power(_as_base(self.node(expr.arg)), _TRANSPOSED)

    def _MatPow(self, expr: sp.Expr) -> Node:
        return Power(_as_base(self.node(expr.base)), self.node(expr.exp))

    def _Trace(self, expr: sp.Trace) -> Node:
        return self.form(expr) if is_form(expr) else Call(tree.word("Tr"), Fence(self.node(expr.arg), "["))

    def _NormalisedTrace(self, expr: sp.Expr) -> Node:
        return Call(tree.word("tr"), Fence(self.node(expr.args[0]), "["))

    def _Averaged(self, expr: sp.Expr) -> Node:
        return Call(Atom(r"\mathbb{E}", "E", "head"), Fence(self.node(expr.args[0]), "["))

    def _OperatorNorm(self, expr: sp.Expr) -> Node:
        return Row((Atom(r"\lVert ", "‖"), self.node(expr.args[0]), Atom(r"\rVert", "‖")), "tight")

    def _Determinant(self, expr: sp.Determinant) -> Node:
        return tree.call(tree.word("det"), self.node(expr.arg))

    def _MatrixElement(self, expr: sp.Expr) -> Node:
        if is_form(expr):
            return self.form(expr)
        parent = self.node(expr.parent)
        if not isinstance(parent, Atom) or "_" in parent.tex:
            parent = Fence(parent, "[")
        indices = tree.joined(map(self.node, expr.indices), tree.Operator(",", ","))
        return Row((parent, tree.Limits(Atom("", ""), indices)), "tight")

    def form(self, expr: sp.Expr) -> Node:
        return self.ordered_product([expr], ())

    def _BlockMatrix(self, expr: sp.BlockMatrix) -> Node:
        return self._MatrixBase(expr.blocks)

    def _MatrixBase(self, expr: sp.MatrixBase) -> Node:
        return tree.Grid(tuple(tuple(map(self.node, row)) for row in expr.tolist()))
