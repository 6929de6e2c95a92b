"""A claim that is one bare decimal is read as rounded."""

import re
from decimal import Decimal
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.checking.verdict import Counterexample, Verdict
from rmtsym.core import printing
from rmtsym.core.evaluate import precisely
from rmtsym.core.formula import Digits, Formula
from rmtsym.core.numeric import exact

_BARE = re.compile(
    r"(?P<mantissa>[-+]?(?:\d+\.\d+|\.\d+|\d+\.?(?=[eE]-)))"
    r"(?:[eE](?P<e>[-+]?\d+)|(?:\\times|\\cdot|[×·*])10(?:\^|\*\*)[{(]?(?P<ten>[-+]?\d+)[})]?)?(?:\.\.\.|…|\\[lc]?dots)?"
)
_PLAIN = str.maketrans("−⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "-0123456789-")
_FACTORS = (
    -1,
    2,
    sp.S.Half,
    4,
    sp.Rational(1, 4),
    sp.sqrt(2),
    1 / sp.sqrt(2),
    sp.pi,
    1 / sp.pi,
    10,
    sp.Rational(1, 10),
)


def rounded(source: Any) -> Decimal | None:
    """The number with the digits that were written, if the source is a bare decimal.

    >>> rounded(r"3.940 \\times 10^{-1}"), rounded(0.25), rounded("1/4"), rounded("2")
    (Decimal('0.3940'), Decimal('0.25'), None, None)
    """
    if isinstance(source, sp.Float) and source._prec <= 53:
        source = float(source)
    if not isinstance(source, str | float | np.floating | Decimal | sp.Float | mp.mpf):
        return None
    text = re.sub(r"[\s$]|\\[,;!]", "", re.sub("10(?=[⁻⁰¹²³⁴-⁹])", "10^", str(source))).translate(_PLAIN)
    if not (found := _BARE.fullmatch(text)):
        return None
    return Decimal(f"{found['mantissa']}e{found['e'] or found['ten'] or 0}")


def compare(claim: Decimal, target: Formula, is_float: bool) -> Verdict:
    """Right to its own digits. A float may also be off by its own rounding, as float(f) is."""
    _, figures, place = claim.as_tuple()
    value, unit, digits = sp.Rational(*claim.as_integer_ratio()), sp.Integer(10) ** int(place), len(figures)
    sides = {"claim": str(claim), "target": printing.text(target.unfolded)}
    if target.unfolded == value:
        return Verdict("proved", "the two sides are the same number.", **sides)  # type: ignore[arg-type]
    found = precisely(target.unfolded, (), digits + 12, mp.mpf(10) ** (int(place) - 12), target.equal_to)
    true = target.unfolded if target.unfolded.is_Rational else exact(found)
    slack = max(unit / 2, abs(value) / 2**51 if is_float else 0)
    if abs(true - value) <= slack:
        reason = f"{claim} is right to its {digits} digit{'s' * (digits > 1)}; the value is {Digits.of(found, digits + 4)}."
        return Verdict("agrees", reason, **sides)  # type: ignore[arg-type]
    factor = next((k for k in _FACTORS if digits > 2 and abs(k * true - value) <= slack), None)
    hint = f"to these digits the value is {Decimal(f'{round(true / unit)}e{place}')}"
    if factor is not None:
        hint = (
            "the sign is wrong"
            if factor == -1
            else f"the claim is {printing.text(sp.S(factor))} times the derived value"
        )
    example = Counterexample({}, claim, Digits.of(found, digits + 4))
    return Verdict(
        "refuted",
        f"{claim} is not right to its own digits.",
        sides["claim"],
        sides["target"],
        example,
        hint=hint,
    )
