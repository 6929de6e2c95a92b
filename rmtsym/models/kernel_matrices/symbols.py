"""The matrices in which an equivalent is written. Samples are columns here, as in the papers."""

import sympy as sp

from rmtsym.core.notation import Applied, Written
from rmtsym.models.model import N, P
from rmtsym.resolvent.matrices import matrix, symmetric_matrix, vector

CLASSES = sp.Symbol("k", positive=True)
EQUIVALENT, NULL = symmetric_matrix("Ktilde", N), symmetric_matrix("K_0", N)
X, Z, M = matrix("X", P, N), matrix("Z", P, N), matrix("M", P, CLASSES)
J, S, T = matrix("J", N, CLASSES), symmetric_matrix("S", CLASSES), symmetric_matrix("T", CLASSES)
ONES, U, V, H = (vector(name, N) for name in ("iota", "u", "v", "h"))


def indexed(letter: str, index: str) -> sp.Symbol:
    """An entry of a vector or a matrix."""
    below = index.translate(str.maketrans("ija", "ᵢⱼₐ")) if "b" not in index else f"_{index}"
    return Written(f"{letter}_{index}", f"{letter}_{{{index}}}", letter + below)


def big_o(power: sp.Expr) -> sp.Expr:
    return Applied(Written("O", "O", "O"), P**power)


def dot(x: str, y: str) -> sp.Expr:
    """The inner product of two named vectors."""
    return sp.Trace(vector(x, P).T * vector(y, P))


def overlap(letter: str) -> sp.Expr:
    return sp.Trace(symmetric_matrix(f"{letter}_a", P) * symmetric_matrix(f"{letter}_b", P))
