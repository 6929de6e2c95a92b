"""The splitting of a function at its breakpoints, for the models."""

from rmtsym.core.algebra.pieces import Case, NoRule, Undecided, pieces

__all__ = ["Case", "NoRule", "Undecided", "pieces"]
