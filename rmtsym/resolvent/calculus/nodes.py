"""What the calculus adds to SymPy's matrix expressions, and how it walks them."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import sympy as sp

from rmtsym.core.notation import Applied
from rmtsym.resolvent.matrices import GaussianMatrix, WignerMatrix

LEAVES = (sp.MatrixSymbol, sp.Identity, sp.ZeroMatrix)


class Averaged:
    """The mean over all the random matrices in `arg`."""

    args: tuple[Any, ...]

    @property
    def arg(self) -> sp.Expr:
        return self.args[0]


class ScalarMean(Averaged, sp.Expr):  # type: ignore[misc]
    is_commutative = True

    def __new__(cls, arg: sp.Expr) -> Any:
        return sp.Expr.__new__(cls, arg) if arg.has(sp.MatrixExpr) else arg


class MatrixMean(Averaged, sp.MatrixExpr):  # type: ignore[misc]
    @property
    def shape(self) -> tuple[sp.Expr, sp.Expr]:
        return self.arg.rows, self.arg.cols


class Part(GaussianMatrix):
    """Some columns of a Gaussian matrix."""

    @property
    def whole(self) -> GaussianMatrix:
        whole: GaussianMatrix = self.args[6]
        return whole


class FirstColumn(Part):
    pass


class OtherColumns(Part):
    pass


class NonGaussianMatrix(GaussianMatrix):
    """The same model, with other independent entries of mean 0 and variance 1."""


class Eigenvalue(Applied):
    """Eigenvalue(head, A) is the j-th eigenvalue of A in rising order, for any j."""


class OperatorNorm(sp.Expr):  # type: ignore[misc]
    is_commutative = True


def averaged(expr: sp.Expr) -> sp.Expr:
    return MatrixMean(expr) if expr.is_Matrix else ScalarMean(expr)


def children(expr: sp.Basic) -> tuple[sp.Basic, ...]:
    """The parts of an expression. The shape and the law of a symbol are not among them."""
    if isinstance(expr, LEAVES):
        return ()
    return tuple(expr.blocks if isinstance(expr, sp.BlockMatrix) else expr.args)


def walk(expr: sp.Basic, into_means: bool = True) -> Iterator[sp.Basic]:
    yield expr
    if into_means or not isinstance(expr, Averaged):
        for child in children(expr):
            yield from walk(child, into_means)


def found(expr: sp.Basic, kind: Any) -> list[Any]:
    """The distinct parts of one kind, outermost first."""
    return list(dict.fromkeys(x for x in walk(expr) if isinstance(x, kind)))


def sources(*exprs: sp.Basic) -> set[sp.MatrixSymbol]:
    """The random matrices that the values depend on. A mean depends on none."""
    parts = (x for expr in exprs for x in walk(expr, into_means=False))
    return {x for x in parts if isinstance(x, GaussianMatrix | WignerMatrix)}


def overlap(a: sp.MatrixSymbol, b: sp.MatrixSymbol) -> bool:
    """Whether two random matrices share entries."""
    return bool(a == b or (isinstance(a, Part) and a.whole == b) or (isinstance(b, Part) and b.whole == a))


def split(term: sp.Expr) -> tuple[sp.Expr, tuple[sp.MatrixExpr, ...]]:
    """The scalar coefficient of a product, and its matrices other than the identity."""
    parts = term.args if isinstance(term, sp.MatMul) else (term,)
    matrices = tuple(x for x in parts if x.is_Matrix and not isinstance(x, sp.Identity))
    return sp.Mul(*(x for x in parts if not x.is_Matrix)), matrices


def product(*parts: sp.Expr) -> sp.Expr:
    """The product with its scalars in front. Unlike SymPy's, it neither cancels nor merges matrices."""
    pieces = [split(sp.S(part)) for part in parts]
    coefficient, matrices = sp.Mul(*(c for c, _ in pieces)), [x for _, word in pieces for x in word]
    shaped = [part for part in map(sp.S, parts) if part.is_Matrix]
    if not shaped:
        return coefficient
    if coefficient == 0 or any(isinstance(x, sp.ZeroMatrix) for x in matrices):
        return sp.ZeroMatrix(shaped[0].rows, shaped[-1].cols)
    factors = [coefficient] * (coefficient != 1) + (matrices or [sp.Identity(shaped[0].rows)])
    return sp.MatMul(*factors) if len(factors) > 1 else factors[0]


def total(parts: Iterable[sp.Expr]) -> sp.Expr:
    """The sum of one or more scalars, or of matrices in the order given."""
    terms = [x for part in parts for x in (part.args if isinstance(part, sp.MatAdd) else [part])]
    if not terms[0].is_Matrix:
        return sp.Add(*terms)
    terms = [x for x in terms if not isinstance(x, sp.ZeroMatrix)] or terms[:1]
    return sp.MatAdd(*terms) if len(terms) > 1 else terms[0]


def rebuilt(expr: sp.Basic, parts: list[sp.Basic]) -> sp.Basic:
    """The same node with other children."""
    if tuple(parts) == children(expr):
        return expr
    if isinstance(expr, sp.BlockMatrix):
        k = expr.blockshape[1]
        return sp.BlockMatrix([parts[i : i + k] for i in range(0, len(parts), k)])
    if isinstance(expr, sp.MatMul):
        return product(*parts)
    if isinstance(expr, sp.Abs):
        return sp.Abs(*parts, evaluate=False)
    return total(parts) if isinstance(expr, sp.MatAdd) else expr.func(*parts)


def substituted(expr: sp.Basic, rule: Callable[[Any], sp.Basic | None]) -> sp.Basic:
    """Replace each outermost part for which the rule gives something."""
    new = rule(expr)
    return new if new is not None else rebuilt(expr, [substituted(x, rule) for x in children(expr)])
