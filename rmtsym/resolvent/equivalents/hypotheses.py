"""What a deterministic equivalent needs: a finite limit, and inverses that exist."""

from collections.abc import Iterator
from typing import Any

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing.catalogue import UNARY
from rmtsym.core.steps import Condition
from rmtsym.resolvent.equivalents.tree import Inverse, Leaf, Product, Tree, canonical, flipped, read, walk
from rmtsym.resolvent.matrices import GaussianMatrix, random_matrices

MAX_RANDOM_FACTORS = 48
MAX_INVERSES = 8
_SCALARS = (sp.Add, sp.Mul, sp.Pow, sp.Trace, *UNARY)


def dimensions(expr: sp.Basic) -> set[sp.Symbol]:
    """In a size c p, where p is a size itself, c is a ratio."""
    sizes = (size for matrix in expr.atoms(sp.MatrixSymbol, sp.Identity) for size in matrix.shape)
    terms = {term.as_coeff_Mul()[1] for size in sizes for term in sp.Add.make_args(size)}
    return {x for term in terms for x in (term.free_symbols & terms or term.free_symbols)}


def trees(expr: sp.Basic) -> Iterator[Tree]:
    """The matrix itself, and each that stands in a trace."""
    if expr.is_Matrix:
        yield read(expr)
    yield from (read(x.arg) for x in sorted(expr.atoms(sp.Trace), key=sp.default_sort_key))


def inverses(expr: sp.Basic) -> list[Tree]:
    """The distinct random matrices that are inverted."""
    found = (x.base for tree in trees(expr) for x in walk(tree) if isinstance(x, Inverse) and x.is_random)
    return list({canonical(x): x for x in found}.values())


def require_supported(expr: sp.Basic) -> None:
    """Scalars that are real and elementary, and products within the limits."""
    for x in sp.preorder_traversal(expr):
        if x is sp.I:
            raise RmtsymError("scalars must be real; for a complex z, use the stieltjes of rs.spectrum")
        if isinstance(x, sp.Expr) and x.args and not (x.is_Matrix or isinstance(x, _SCALARS)):
            raise RmtsymError(
                f"{type(x).__name__} is not supported; a scalar may hold traces and elementary functions, "
                "and a bilinear form is passed as the 1×1 matrix a.T*M*b"
            )
    for tree in trees(expr):
        parts = [type(x) for x in walk(tree) if x.is_random]
        if parts.count(Leaf) > MAX_RANDOM_FACTORS or parts.count(Inverse) > MAX_INVERSES:
            raise RmtsymError(
                f"the expression has {parts.count(Leaf)} random factors and {parts.count(Inverse)} random "
                f"inverses in one product, past the limits of {MAX_RANDOM_FACTORS} and {MAX_INVERSES}; "
                "split it into parts"
            )


class Orders:
    """The power of the common size n to which each part grows, when all dimensions are in proportion."""

    def __init__(self, expr: sp.Basic) -> None:
        self.sizes = dimensions(expr)

    def require_finite(self, expr: sp.Basic) -> None:
        random = sorted(random_matrices(expr), key=str)
        if fixed := [x for x in random if x.rows.is_number and x.cols.is_number]:
            if growing := [x for x in random if all(size.free_symbols for size in x.shape)]:
                raise RmtsymError(
                    f"{fixed[0].name} has a fixed size beside {growing[0].name}, which grows, so it stays "
                    "random in the limit; give the sizes of both as symbols, or of both as numbers"
                )
            return  # The numbers stand for large sizes.
        order = self.matrix(read(expr)) if expr.is_Matrix else self.scalar(expr)
        if order > 0:
            size = min(self.sizes, key=str) ** order
            raise RmtsymError(
                f"{printing.text(expr)} grows like {printing.text(size)} with the dimensions, so it has no "
                "finite limit; divide each trace by a dimension, and each random matrix by the root of one"
            )

    def scalar(self, x: sp.Expr) -> sp.Expr:
        if x in self.sizes:
            return sp.S.One
        if isinstance(x, sp.Trace):
            tree = read(x.arg)
            return self.matrix(tree) + (0 if rank(tree).is_number else 1)
        if x.is_Mul or x.is_Add:
            return (sum if x.is_Mul else max)(map(self.scalar, x.args))
        if isinstance(x, sp.Abs):
            return self.scalar(x.args[0])
        if x.is_Pow and x.exp.is_number:
            return self.scalar(x.base) * x.exp
        if any(self.scalar(y) > 0 for y in x.args):
            raise RmtsymError(
                f"{printing.text(x)} has no limit as the dimensions grow; write it in their ratios"
            )
        return sp.S.Zero

    def matrix(self, x: Any) -> sp.Expr:
        if isinstance(x, Leaf):
            law = x.symbol.covariances if isinstance(x.symbol, GaussianMatrix) else ()
            return sp.S.Half * (
                x.is_random + sum(max(map(self.matrix, read(C).terms), default=0) for C in law)
            )
        if isinstance(x, Inverse):
            return -self.matrix(x.base)
        if isinstance(x, Product):
            return self.scalar(x.scalar) + sum(map(self.matrix, x.factors))
        orders = [self.matrix(term) for term in x.terms]
        top = max(orders, default=sp.S.Zero)
        # A deterministic symbol, such as a mean, may be as large as its neighbours.
        if any(
            order < top and (term.is_random or not term.factors)
            for order, term in zip(orders, x.terms, strict=True)
        ):
            size = min(self.sizes, key=str) ** (top - min(orders))
            raise RmtsymError(
                f"the terms of {printing.text(x.source)} differ in size by a factor of about "
                f"{printing.text(size)}, so this scaling has no finite limit that keeps them all; "
                "divide each random matrix by the root of a dimension"
            )
        return top


def rank(x: Any) -> sp.Expr:
    """The rank that the expression has for generic matrices."""
    if not isinstance(x, Tree):
        return _least(list(x.shape))
    ranks = (_least([*x.shape, *map(rank, term.factors)]) for term in x.terms)
    return _least([*x.shape, sp.Add(*ranks)])


def _least(sizes: list[sp.Expr]) -> sp.Expr:
    """A fixed size is below one that grows. Nothing is compared that need not be: SymPy's Min is slow."""
    flat = {y for x in sizes for y in (x.args if isinstance(x, sp.Min) else (x,))}
    if fixed := [x for x in flat if x.is_number]:
        return min(fixed)
    flat = {
        x
        for x in flat
        if not (x.is_Add and flat & set(x.args))
        and not (x.is_Mul and x.as_coeff_Mul()[1] in flat and x.as_coeff_Mul()[0] > 1)
    }
    return flat.pop() if len(flat) == 1 else sp.Min(*flat, evaluate=False)


def existence(expr: sp.Basic) -> tuple[Condition, ...]:
    """That each inverted matrix has more than enough rank, where no deterministic term sees to it."""
    conditions = []
    for tree in inverses(expr):
        size, reason = tree.shape[0], f"{printing.text(tree.source)} has no bounded inverse"
        inner = [[f.shape[1] for f in term.factors[:-1] if f.shape[1] != size] for term in tree.terms]
        if all(inner):
            relation = size < sp.Add(*map(_least, inner))
            if relation is sp.false:
                raise RmtsymError(
                    f"{reason}: its rank is at most {sp.Add(*map(_least, inner))}, "
                    f"and its size is {size}; add a ridge"
                )
            conditions += [] if relation is sp.true else [Condition(relation, reason)]
    return tuple(dict.fromkeys(conditions))


def positivity(tree: Tree) -> Iterator[sp.Expr | None]:
    """The weights and deterministic matrices that, if positive, make it a sum of Gram matrices.

    None stands for a term that is no such matrix.
    """
    for weight, factors in tree.terms:
        yield weight if weight.is_positive or not weight.has(sp.Trace) else None
        while len(factors) > 1 and canonical(factors[0]) == canonical(flipped(factors[-1])):
            factors = factors[1:-1]
        middle = factors[0] if len(factors) == 1 else None
        middle = middle.base if isinstance(middle, Inverse) else middle
        if isinstance(middle, Tree):
            yield from positivity(middle) if middle.is_random else [middle.source]
        elif factors:
            yield None if middle is None or middle.is_random else middle.symbol
