"""A SymPy matrix expression as sums of products, with every transpose pushed down to a symbol."""

from itertools import pairwise
from typing import Any, NamedTuple

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.resolvent.matrices import MAX_POWER, GaussianMatrix, SymmetricMatrix, WignerMatrix


class Leaf(NamedTuple):
    """A matrix symbol. A Gaussian one stands for its centred part."""

    symbol: sp.MatrixSymbol
    transposed: bool

    @property
    def shape(self) -> tuple[sp.Expr, ...]:
        return tuple(self.symbol.shape[:: -1 if self.transposed else 1])

    @property
    def is_random(self) -> bool:
        return isinstance(self.symbol, (GaussianMatrix, WignerMatrix))


class Inverse(NamedTuple):
    base: "Tree"

    @property
    def shape(self) -> tuple[sp.Expr, ...]:
        return self.base.shape

    @property
    def is_random(self) -> bool:
        return self.base.is_random


class Product(NamedTuple):
    """With no factors, a multiple of the identity."""

    scalar: sp.Expr
    factors: tuple[Any, ...]

    @property
    def is_random(self) -> bool:
        return any(x.is_random for x in self.factors)


class Tree(NamedTuple):
    terms: tuple[Product, ...]
    shape: tuple[sp.Expr, ...]
    source: sp.MatrixExpr

    @property
    def is_random(self) -> bool:
        return any(x.is_random for x in self.terms)


def read(expr: sp.MatrixExpr, transposed: bool = False) -> Tree:
    return Tree(tuple(_terms(expr, transposed)), tuple(expr.shape[:: -1 if transposed else 1]), expr)


def _terms(expr: sp.MatrixExpr, transposed: bool) -> list[Product]:
    if isinstance(expr, sp.Transpose | sp.Adjoint):
        return _terms(expr.arg, not transposed)
    if isinstance(expr, sp.ZeroMatrix):
        return []
    if isinstance(expr, sp.Identity):
        return [Product(sp.S.One, ())]
    if isinstance(expr, sp.MatrixSymbol):
        leaf = Leaf(expr, transposed and not isinstance(expr, SymmetricMatrix | WignerMatrix))
        mean = expr.mean_matrix if isinstance(expr, GaussianMatrix) else None
        return [Product(sp.S.One, (leaf,)), *([] if mean is None else _terms(mean, transposed))]
    if isinstance(expr, sp.MatAdd):
        _require_alike(expr, [x.shape for x in expr.args])
        return [term for x in expr.args for term in _terms(x, transposed)]
    if isinstance(expr, sp.MatMul):
        scalar = sp.Mul(*(x for x in expr.args if not x.is_Matrix))
        matrices = [x for x in expr.args if x.is_Matrix]
        for a, b in pairwise(matrices):
            _require_alike(expr, [(a.cols,), (b.rows,)])
        return [_product(scalar, [read(x, transposed) for x in matrices[:: -1 if transposed else 1]])]
    if isinstance(expr, sp.MatPow) and expr.exp.is_Integer and abs(expr.exp) <= MAX_POWER:
        base = read(expr.base, transposed)
        return (
            [_product(sp.S.One, [base] * int(expr.exp))]
            if expr.exp >= 0
            else [Product(sp.S.One, (Inverse(base),) * int(-expr.exp))]
        )
    raise RmtsymError(
        f"{printing.text(expr)} is not supported ({type(expr).__name__}); build the expression from matrix "
        f"symbols by sums, products, transposes, scalars, inverses and whole powers up to {MAX_POWER}"
    )


def _require_alike(expr: sp.MatrixExpr, shapes: list[tuple[sp.Expr, ...]]) -> None:
    for shape in shapes[1:]:
        if any(sp.expand(a - b) != 0 for a, b in zip(shape, shapes[0], strict=True)):
            sizes = " and ".join("×".join(map(printing.text, x)) for x in (shapes[0], shape))
            raise RmtsymError(
                f"in {printing.text(expr)} the sizes {sizes} do not match; check for a missing transpose"
            )


def _product(scalar: sp.Expr, parts: list[Tree]) -> Product:
    factors: list[Any] = []
    for part in parts:
        if len(part.terms) == 1:
            scalar *= part.terms[0].scalar
            factors += part.terms[0].factors
        else:
            factors.append(part)
    return Product(scalar, tuple(factors))


def canonical(x: Any) -> Any:
    """Equal for expressions that differ only in the order of their sums."""
    if isinstance(x, Tree):
        terms: dict[Any, sp.Expr] = {}
        for scalar, factors in x.terms:
            key = tuple(map(canonical, factors))
            terms[key] = terms.get(key, 0) + scalar
        return frozenset(terms.items())
    return ("inverse", canonical(x.base)) if isinstance(x, Inverse) else x


def flipped(x: Any) -> Any:
    """The transpose of a leaf, an inverse or a tree."""
    if isinstance(x, Leaf):
        return Leaf(x.symbol, not (x.transposed or isinstance(x.symbol, SymmetricMatrix | WignerMatrix)))
    if isinstance(x, Inverse):
        return Inverse(flipped(x.base))
    terms = (Product(scalar, tuple(map(flipped, factors[::-1]))) for scalar, factors in x.terms)
    return Tree(tuple(terms), x.shape[::-1], x.source)


def is_self_adjoint(tree: Tree) -> bool:
    return bool(canonical(tree) == canonical(flipped(tree)))


def walk(tree: Tree) -> list[Any]:
    """Every leaf and inverse, with repeats."""
    found = []
    for factor in (factor for term in tree.terms for factor in term.factors):
        if isinstance(factor, Tree):
            found += walk(factor)
        else:
            found += [factor, *walk(factor.base)] if isinstance(factor, Inverse) else [factor]
    return found
