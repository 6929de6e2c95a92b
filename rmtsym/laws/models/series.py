"""Moments, free cumulants and free products as power series, over any commutative ring."""

from collections.abc import Sequence
from typing import Any


class Powers:
    """The powers of a series with no constant term, filled in as its coefficients become known."""

    def __init__(self, zero: Any) -> None:
        self.zero, self.rows = zero, [[zero]]  # rows[j - 1][n] is the coefficient of w^n in the j-th power

    def append(self, coefficient: Any) -> None:
        first = self.rows[0]
        n = len(first)
        first.append(coefficient)
        self.rows += [[self.zero] * n] if n > 1 else []
        for j in range(1, n):
            self.rows[j].append(
                sum((first[i] * self.rows[j - 1][n - i] for i in range(1, n - j + 1)), self.zero)
            )

    def composed(self, f: Sequence[Any]) -> Any:
        """The newest coefficient of sum_j f[j] series^j, leaving out any f[j] not yet known."""
        return sum((c * row[-1] for c, row in zip(f[1:], self.rows, strict=False)), self.zero)


def cumulants(moments: Sequence[Any]) -> list[Any]:
    """From M(w) = 1 + sum_j kappa_j (w M(w))^j. Both lists start at order 0."""
    powers, kappa = Powers(0 * moments[0]), [0 * moments[0]]
    for n in range(1, len(moments)):
        powers.append(moments[n - 1])
        kappa.append(moments[n] - powers.composed(kappa))
    return kappa


def moments_from(kappa: Sequence[Any]) -> list[Any]:
    powers, moments = Powers(0 * kappa[0]), [0 * kappa[0] + 1]
    for _ in range(1, len(kappa)):
        powers.append(moments[-1])
        moments.append(powers.composed(kappa))
    return moments


def free_product(a: Sequence[Any], b: Sequence[Any]) -> list[Any]:
    """By subordination, which needs no division by a mean: psi = psi_a(u) = psi_b(v).

    With eta(w) = psi(w)/(w (1 + psi(w))), the series solve u = w eta_b(v) and v = w eta_a(u).
    """
    zero = 0 * a[0]
    eta_a: list[Any] = []
    eta_b: list[Any] = []
    for eta, moments in ((eta_a, a), (eta_b, b)):
        for n in range(1, len(moments)):
            eta.append(moments[n] - sum((eta[i] * moments[n - 1 - i] for i in range(n - 1)), zero))
    u, v, product = Powers(zero), Powers(zero), [a[0]]
    for n in range(1, len(a)):
        following = (eta_b[0], eta_a[0]) if n == 1 else (v.composed(eta_b), u.composed(eta_a))
        u.append(following[0])
        v.append(following[1])
        product.append(u.composed(a))
    return product
