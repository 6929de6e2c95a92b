"""Comparing a formula, in high precision and in float64, with the values that its check gives."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Protocol

import sympy as sp
from mpmath import mp

from rmtsym.core import evaluate
from rmtsym.core.errors import RmtsymError
from rmtsym.core.numeric import Values
from rmtsym.core.transcendental import precision
from rmtsym.core.verification.report import Comparison, Status

DIGITS = 30
_FEW_DIGITS = 11  # where there is no precise value to compare with
_WORKING_DIGITS = (42, 64, 120, 400)
_NEGLIGIBLE = mp.mpf("1e-400")


class Reference(NamedTuple):
    """An independent value, and how far from it the truth may lie."""

    method: str
    value: Any
    uncertainty: Any
    scale: Any = 0  # a typical size, against which a simulation can judge a formula that gives 0
    is_bounded: bool = False  # The formula claims only to be no less than this value.


class Check(Protocol):
    """A source of independent values. It is built from the user's input, never from a derived result.

    One that is slow may limit its `attempts` at ever higher precision, even to none.
    """

    def substituted(self, values: Mapping[sp.Symbol, sp.Expr]) -> "Check": ...

    def precise(self, point: Values) -> Reference | None:
        """A value at mpmath's working precision, if there is a way to one."""

    def sampled(self, point: Values, seed: int) -> Iterator[Reference]:
        """Values from simulation, at two sizes or more."""


def compare(name: str, f: Any, point: Values, seed: int) -> list[Comparison]:
    """The comparisons of a Formula at one point."""
    expr, check = f.unfolded, f.check
    named = {x.name: y for x, y in point}

    def row(method: str, value: Any, reference: Reference, relative: float) -> Comparison:
        scale = abs(value) or reference.scale or 1
        error = abs(value - reference.value) / scale
        tolerance = reference.uncertainty / scale + (relative if value else _NEGLIGIBLE)
        decisive = tolerance < (0.01 if value or reference.scale else 10.0**-DIGITS)
        if reference.is_bounded:
            error = max(reference.value - value, 0) / scale
            decisive = reference.value + reference.uncertainty <= value
        status: Status = "passed" if decisive else "inconclusive"
        if error > tolerance or (mp.isnan(value) and mp.isfinite(reference.value)):
            status = "failed"
        numbers = float(value), float(reference.value), float(error), float(tolerance)
        return Comparison(name, named, method, *numbers, status, reference.is_bounded)

    try:
        digits = _FEW_DIGITS if getattr(check, "attempts", None) == 0 else DIGITS + 2
        value = evaluate.precisely(expr, point, digits, _NEGLIGIBLE, f.equal_to)
    except RmtsymError:
        value = mp.nan
    rows = []
    with precision(_WORKING_DIGITS[0]):
        if (reference := _stable(check, point, value)) is not None:
            value = mp.zero if _is_lost(value, reference) else value
            rows.append(row(f"{reference.method} (the expression)", value, reference, 10.0**-DIGITS))
            if 1e-300 < abs(value) < 1e300:
                rounded = mp.mpf(float(f(**named)))
                tolerance = evaluate.tolerance(expr if f.equal_to is None else f.equal_to)
                rows.append(row(f"{reference.method} (float64)", rounded, reference, tolerance))
        return rows + [row(sample.method, value, sample, 0) for sample in check.sampled(point, seed)]


def _is_lost(value: Any, reference: Reference) -> bool:
    """Whether a value such as exp(-1000) is far below a fine reference's rounding, and so is judged as 0."""
    return bool(0 < abs(value) * 1e20 < reference.uncertainty < 10.0**-DIGITS)


def _stable(check: Check, point: Values, value: Any) -> Reference | None:
    """Raise the precision until the reference agrees with the formula, or with itself."""
    last = None
    for digits in _WORKING_DIGITS[: getattr(check, "attempts", None)]:
        with precision(digits):
            found = check.precise(point)
            if found is None or not mp.isfinite(found.value) or _is_lost(value, found):
                return found
            close = abs(value or found.value) * 10.0**-DIGITS
            if found.uncertainty <= close if value else found.uncertainty < 10.0**-DIGITS:
                if abs(found.value - value) <= found.uncertainty + close:
                    return found
                if (
                    last is not None
                    and found.value
                    and abs(found.value - last.value) <= abs(found.value) * 10.0**-DIGITS
                ):
                    return found
            elif last is not None and not found.uncertainty < last.uncertainty * 1e-8:
                return found
            last = found
    return last
