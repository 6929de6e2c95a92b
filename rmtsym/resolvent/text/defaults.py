"""What a name stands for when the text does not declare it."""

import re
from collections.abc import Callable

import sympy as sp

from rmtsym.core.errors import RmtsymError
from rmtsym.resolvent import matrices
from rmtsym.resolvent.text.operations import Unsized, Value
from rmtsym.resolvent.text.tokens import WORDS

GAUSSIAN = ("X", "Z")
COVARIANCES = ("C", "Sigma")
_SYMMETRIC = ("A", "B", "D", "T", *COVARIANCES)
_POSITIVE = ("p", "n", "lam", "gamma", "sigma", "tau")
# As often a vector, a function or a constant as a parameter.
_UNCLEAR = ("u", "v", "w", "x", "y", "f", "g", "e", "i", "j")


def stem(name: str) -> str:
    """The name without its subscript or digits."""
    return re.split(r"[_0-9]", name)[0]


def default(name: str, size: Callable[[str], sp.Expr]) -> Value:
    """`size` gives the value of a dimension by its name."""
    letter = stem(name)
    if name == "I":
        return Unsized(sp.S.One)
    if name.startswith("I_"):
        return sp.Identity(size(name[2:]))
    if name == "pi":
        return sp.pi
    if name in GAUSSIAN:
        return matrices.gaussian_matrix(name, size("p"), size("n"))
    if letter in _SYMMETRIC:
        return matrices.symmetric_matrix(name, size("p"))
    if len(letter) > 1 and letter not in WORDS:
        raise RmtsymError(
            f"'{name}' is not declared. The functions are inv, tr, transpose, sqrt and eye. "
            f"Put spaces between factors, or declare a scalar with '{name} = real'."
        )
    if letter[0].isupper():
        raise RmtsymError(
            f"{name} is not declared. Begin with one of {name} = gaussian(p, n), wigner(p), symmetric(p), "
            "matrix(p, n), vector(p), positive or real, and then ';'."
        )
    if letter in _UNCLEAR:
        raise RmtsymError(f"{name} is not declared. Begin with '{name} = vector(p);' or '{name} = real;'.")
    return sp.Symbol(name, positive=True) if letter in _POSITIVE else sp.Symbol(name, real=True)
