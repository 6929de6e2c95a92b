"""Whether a function is real and has a Gaussian mean, judged by probing it in high precision."""

from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import Any

import sympy as sp
from mpmath import mp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.run import number, precise_function
from rmtsym.core.numeric import Values
from rmtsym.core.quadrature.landmarks import landmarks
from rmtsym.core.transcendental import precision

_PROBED = 200  # kinks of each part of a function
_FAR = (10**12, 10**15)  # where growth is probed
_MAX_ORDER = 0.96  # of a singularity |t|^-order; past this, quadrature cannot tell it from a pole


def not_real(body: sp.Expr, t: sp.Symbol, x: Any) -> RmtsymError:
    return RmtsymError(
        f"{printing.text(body)} is not a real number at {printing.text(t)} = {mp.nstr(x, 3)}; define it on "
        "the whole line, for instance through abs, max or cbrt"
    )


@lru_cache(maxsize=256)
def critical_variance(body: sp.Expr, t: sp.Symbol, values: Values) -> sp.Expr:
    """The variance from which E[body] diverges: oo unless it grows like exp(a t^2).

    Raises if the function is not real, or if its mean diverges at every variance.
    """
    with precision(60):
        f = precise_function(body, t, values)
        kinks = [x.point for x in landmarks(body, t, values, 0.0, 1.0, _PROBED) if not x.width] or [
            mp.one / 7
        ]
        for x in (kinks[0] - 1, *((a + b) / 2 for a, b in pairwise(kinks)), kinks[-1] + 1):
            if mp.isnan(f(x)) and mp.isnan(f(x + 1e-3)):
                raise not_real(body, t, x)
        for x in sorted(kinks, key=abs):
            if max(_order(f, x, side) for side in (-1, 1)) > _MAX_ORDER:
                raise RmtsymError(
                    f"the mean of {printing.text(body)} diverges, at any variance: it has a pole at "
                    f"{printing.text(t)} = {mp.nstr(mp.chop(x), 6)}; clip the function or smooth the pole"
                )
        rate = max(_growth(f, side) for side in (-1, 1))
    if rate == mp.inf:
        raise RmtsymError(
            f"the mean of {printing.text(body)} diverges, at any variance: it grows faster than "
            f"exp(a·{printing.text(t)}²) for every a; clip the function or check the sign of its exponent"
        )
    return 1 / (2 * _recognised(rate, body, t, values)) if rate else sp.oo


def _recognised(rate: Any, body: sp.Expr, t: sp.Symbol, values: Values) -> sp.Expr:
    """The measured rate as a multiple of a coefficient of t^2 in the function, or else rounded up."""
    exponents = (sp.expand(x.args[0].xreplace(dict(values))) for x in body.atoms(sp.exp, sp.cosh, sp.sinh))
    for unit in (sp.S.One, *(abs(c) for x in exponents if (c := x.coeff(t, 2)).is_number and c)):
        multiple = Fraction(float(rate / float(unit))).limit_denominator(100)
        if abs(multiple * float(unit) / rate - 1) < 1e-9:
            return sp.Rational(multiple) * unit
    return sp.Rational(f"{float(rate) * (1 + 1e-5):.6g}")


def require_convergence(body: sp.Expr, limit: sp.Expr, variance: Any) -> None:
    if limit is not sp.oo and not variance < number(limit):
        raise RmtsymError(
            f"the mean of {printing.text(body)} diverges at variance {float(variance):.6g}; "
            f"the variance must be below {limit}"
        )


def first_jump(body: sp.Expr, t: sp.Symbol, values: Values) -> Any:
    """A point at which the function is not continuous, or None."""
    with precision(80):
        f, step = precise_function(body, t, values), mp.mpf(10) ** -60
        kinks = sorted(
            (x.point for x in landmarks(body, t, values, 0.0, 1.0, _PROBED) if not x.width), key=abs
        )

        def jumps(x: Any) -> bool:
            """A power of the distance has a gap too, but one that changes with the step."""
            near, far = (abs(f(x + h) - f(x - h)) for h in (step, mp.sqrt(step)))
            return not (near < 1e-14 or near < far / 2 or (values and not near <= 2 * far < mp.inf))

        return next((mp.chop(x) for x in kinks if jumps(x)), None)


def _order(f: Any, x: Any, side: int) -> Any:
    """The p for which f behaves like distance^-p beside x."""
    near, nearer = (abs(f(x + side * mp.mpf(distance))) for distance in (1e-9, 1e-18))
    if mp.isinf(nearer):
        return mp.inf
    return mp.log10(nearer / near) / 9 if near > 0 and nearer > 0 else 0


def _far_logarithms(f: Any, side: int) -> list[Any]:
    return [mp.ln(abs(f(mp.mpf(side * x))) or mp.one) for x in _FAR]


def _growth(f: Any, side: int) -> Any:
    """The limit of log|f|/t^2, if that is positive."""
    far, farther = (y / x**2 for x, y in zip(_FAR, _far_logarithms(f, side), strict=True))
    if not farther > 1e-24:  # bounded, or a power
        return 0
    if mp.isinf(farther) or farther > 1.001 * far:
        return mp.inf
    return farther if farther > 0.999 * far else 0


def growth_order(body: sp.Expr, t: sp.Symbol, values: Values, side: int) -> float:
    """The a for which log|body| grows like |t|^a on one side. It is 0 for a small power, or less."""
    with precision(60):
        far, farther = _far_logarithms(precise_function(body, t, values), side)
        return float(mp.log(farther / max(far, 100), _FAR[1] // _FAR[0])) if farther > 100 else 0.0
