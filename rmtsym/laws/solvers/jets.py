"""Arrays that carry their derivatives, so that a Jacobian is exact however close a pole is."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np


class Jet:
    """Values at n points, with their slopes in each of k unknowns as an array of shape (k, n)."""

    __slots__ = ("slope", "value")
    __array_ufunc__ = None  # so that an array on the left defers to these operators
    dtype = np.dtype(complex)

    def __init__(self, value: Any, slope: Any) -> None:
        self.value, self.slope = value, slope

    def __add__(self, other: Any) -> "Jet":
        if isinstance(other, Jet):
            return Jet(self.value + other.value, self.slope + other.slope)
        return Jet(self.value + other, self.slope)

    def __mul__(self, other: Any) -> "Jet":
        if isinstance(other, Jet):
            return Jet(self.value * other.value, self.slope * other.value + other.slope * self.value)
        return Jet(self.value * other, self.slope * other)

    def __truediv__(self, other: Any) -> "Jet":
        if isinstance(other, Jet):
            quotient = self.value / other.value
            return Jet(quotient, (self.slope - other.slope * quotient) / other.value)
        return Jet(self.value / other, self.slope / other)

    def __rtruediv__(self, other: Any) -> "Jet":
        quotient = other / self.value
        return Jet(quotient, self.slope * (-quotient / self.value))

    def __neg__(self) -> "Jet":
        return Jet(-self.value, -self.slope)

    def __sub__(self, other: Any) -> "Jet":
        return self.__add__(-other)

    def __rsub__(self, other: Any) -> "Jet":
        return Jet(other - self.value, -self.slope)

    __radd__, __rmul__ = __add__, __mul__

    def composed(self, value: Any, derivative: Any) -> "Jet":
        """f of this, given f and f' at its values."""
        return Jet(value, self.slope * derivative)


def variables(y: Any) -> list[Jet]:
    """The rows of y, each as its own unknown."""
    slopes = np.broadcast_to(np.eye(len(y))[..., None], (len(y), *y.shape))
    return [Jet(value, slope) for value, slope in zip(y, slopes, strict=True)]


def differences(f: Callable[[Any], Any], y: Any) -> tuple[Any, Any]:
    """An analytic function of the rows of y, and its Jacobian by central differences."""
    k, steps = len(y), 1e-6 * y + 1e-200
    moves = np.eye(k)[:, :, None] * steps[:, None]
    points = y[:, None] + np.concatenate([np.zeros_like(y)[:, None], moves, -moves], axis=1)
    F = f(points.reshape(k, -1))
    F = F.reshape(len(F), *points.shape[1:])
    return F[:, 0], (F[:, 1 : k + 1] - F[:, k + 1 :]) / (2 * steps)


def by_differences(f: Callable[[Any], Any], y: Sequence[Jet]) -> list[Jet]:
    """For an f that takes only plain arrays."""
    values, jacobian = differences(f, np.array([x.value for x in y]))
    return list(map(Jet, values, np.einsum("ijn,jkn->ikn", jacobian, np.array([x.slope for x in y]))))


def where_small(x: Any, then: Any, otherwise: Any) -> Any:
    """A choice between two equal forms, of which the first keeps its digits where |x| < 0.1."""
    if not isinstance(x, Jet):
        return np.where(np.abs(x) < 0.1, then, otherwise)
    return Jet(
        where_small(x.value, then.value, otherwise.value), where_small(x.value, then.slope, otherwise.slope)
    )
