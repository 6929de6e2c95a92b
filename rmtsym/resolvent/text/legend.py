"""What each name in a matrix expression stands for, in words."""

import sympy as sp

from rmtsym.core import printing
from rmtsym.resolvent.matrices import GaussianMatrix, SymmetricMatrix, WignerMatrix, random_matrices
from rmtsym.resolvent.text.operations import size_text


def legend(expr: sp.Basic) -> str:
    """One sentence, which shows the reader how the names that a text did not declare were taken.

    >>> from rmtsym.resolvent.text import read_expression
    >>> legend(read_expression("tr(A X X' B)/(n p)"))
    'X: p×n Gaussian, with covariance I; A, B: p×p deterministic symmetric; n, p: positive.'
    """
    random, groups = random_matrices(expr), dict[str, list[str]]()
    for kind in (random, expr.atoms(sp.MatrixSymbol) - random, expr.atoms(sp.Symbol)):
        for x in sorted(kind, key=str):
            groups.setdefault(_kind(x), []).append(printing.text(x))
    return "; ".join(f"{', '.join(names)}: {kind}" for kind, names in groups.items()) + "."


def _kind(x: sp.Basic) -> str:
    if not x.is_Matrix:
        return "positive" if x.is_positive else "negative" if x.is_negative else "real"
    shape = "×".join(map(size_text, x.shape))
    if isinstance(x, GaussianMatrix):
        parts = {"column covariance": x.column_covariance, "mean": x.mean_matrix}
        more = "".join(f" and {name} {printing.text(y)}" for name, y in parts.items() if y is not None)
        covariance = "I" if x.covariance is None else printing.text(x.covariance)
        return f"{shape} Gaussian, with covariance {covariance}{more}"
    if isinstance(x, WignerMatrix):
        return f"{shape} Wigner"
    return f"{shape} deterministic" + " symmetric" * isinstance(x, SymmetricMatrix)
