"""Numbers from expressions, each with its accuracy established."""

from rmtsym.core.evaluate.arrays import (
    CLOSED_TOLERANCE,
    INTEGRAL_TOLERANCE,
    Vectorised,
    estimates,
    on_arrays,
    tolerance,
)
from rmtsym.core.evaluate.digits import attempt, describe, precisely

__all__ = [
    "CLOSED_TOLERANCE",
    "INTEGRAL_TOLERANCE",
    "Vectorised",
    "attempt",
    "describe",
    "estimates",
    "on_arrays",
    "precisely",
    "tolerance",
]
