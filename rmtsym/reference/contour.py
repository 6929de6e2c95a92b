"""Integrals round a circle in mpmath, by the trapezoid rule."""

from collections.abc import Callable
from typing import Any

from mpmath import mp

MAX_NODES = 20_000


def circle_integral(f: Callable[[Any], Any], centre: Any, radius: Any) -> tuple[Any, Any]:
    """1/(2 pi i) times the anticlockwise integral of f, and an estimate of the error.

    The rule converges geometrically if f is analytic near the circle. Each pass has an odd number of
    nodes, and a new phase, so that neither a symmetry of f, nor a high power of z, nor a pole on
    the circle makes two passes agree.

    >>> print(mp.nstr(circle_integral(lambda z: mp.exp(2 * z) / z**2, 0, 1)[0].real, 10))
    2.0
    """
    n, last, error = 17, mp.inf, mp.inf
    while n < MAX_NODES:
        with mp.extraprec(30):
            w, turn, terms = radius * mp.expj(mp.log(n)), mp.expjpi(mp.mpf(2) / n), []
            for _ in range(n):
                terms.append(w * f(centre + w))
                w *= turn
            value, size = mp.fsum(terms) / n, mp.fsum(terms, absolute=True) / n
        rounding = 100 * mp.eps * size
        error, last, n = abs(value - last), value, 2 * n - 1
        if error <= rounding:
            break
    # Passes that still differ in their leading digits say nothing about the error.
    return last, error + rounding if error <= size * 1e-6 else mp.inf
