"""Exact algebra on expanded sums, for the inner loops where SymPy's general expressions are too slow."""

from rmtsym.core.algebra.convert import Reader, apply, exp, real_and_imaginary, substitute
from rmtsym.core.algebra.sums import HALF, ONE, PI, ZERO, Call, I, Sum, total
from rmtsym.core.algebra.tidy import express, length

__all__ = [
    "HALF",
    "ONE",
    "PI",
    "ZERO",
    "Call",
    "I",
    "Reader",
    "Sum",
    "apply",
    "exp",
    "express",
    "length",
    "real_and_imaginary",
    "substitute",
    "total",
]
