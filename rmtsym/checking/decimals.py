"""A claim that is one bare decimal is read as rounded."""

import re
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.checking.verdict import Counterexample, Verdict
from rmtsym.core import printing
from rmtsym.core.evaluate import precisely
from rmtsym.core.formula import Digits, Formula
from rmtsym.core.numeric import exact

_DOTS = r"(?:\.\.\.|…|\\[lc]?dots)"
_BARE = re.compile(
    r"(?P<mantissa>[-+]?(?:\d+\.\d+|\.\d+|\d+\.?(?=[eE]-)))"
    rf"(?:[eE](?P<e>[-+]?\d+)|(?:\\times|\\cdot|[×·*])10(?:\^|\*\*)[{{(]?(?P<ten>[-+]?\d+)[}})]?)?{_DOTS}?"
)
_PLAIN = str.maketrans("−⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "-0123456789-")
_FACTORS = tuple(
    x**k for x in (sp.Integer(2), sp.Integer(4), sp.sqrt(2), sp.pi, sp.Integer(10)) for k in (1, -1)
)


def _is_float(source: Any) -> bool:
    return isinstance(source, float) or (isinstance(source, sp.Float) and source._prec <= 53)


def rounded(source: Any) -> Decimal | None:
    """The number with the digits that were written, if the source is a bare decimal.

    >>> rounded(r"3.940 \\times 10^{-1}"), rounded(0.25), rounded("1/4"), rounded("2")
    (Decimal('0.3940'), Decimal('0.25'), None, None)
    """
    if _is_float(source):
        source = float(source)
    if not isinstance(source, str | float | np.floating | Decimal | sp.Float | mp.mpf):
        return None
    text = re.sub(r"[\s$]|\\[,;!]", "", re.sub("10(?=[⁻⁰¹²³⁴-⁹])", "10^", str(source))).translate(_PLAIN)
    if not (found := _BARE.fullmatch(text)):
        return None
    return Decimal(f"{found['mantissa']}e{found['e'] or found['ten'] or 0}")


def compare(source: Any, claim: Decimal, target: Formula) -> Verdict:
    """Right to its own digits. Before dots they may be cut off, and a float may be off by its rounding."""
    _, figures, place = claim.as_tuple()
    value, unit, digits = sp.Rational(*claim.as_integer_ratio()), sp.Integer(10) ** int(place), len(figures)
    verdict = partial(Verdict, claim=str(claim), target=printing.text(target.unfolded))
    if target.unfolded == value:
        return verdict("proved", "the two sides are the same number.")
    reliable = getattr(target, "reliable_digits", digits + 10)
    if type(target).evalf is Formula.evalf:
        found = precisely(target.unfolded, (), digits + 12, mp.mpf(10) ** (int(place) - 12), target.equal_to)
    else:
        found = target.evalf(max(digits, min(max(digits + 4, 10), reliable)))
    true = target.unfolded if target.unfolded.is_Rational else exact(found)
    shown = Digits.of(found, min(digits + 4, reliable))
    slack = max(unit / 2, abs(value) / 2**51 if _is_float(source) else 0)
    is_cut = re.search(_DOTS, str(source)) and 0 <= (true - value) * (-1 if claim.is_signed() else 1) < unit
    if is_cut or abs(true - value) <= slack:
        return verdict("agrees", f"{claim} is right to its own digits; the value is {shown}.")
    hint = f"to these digits the value is {Decimal(f'{round(true / unit)}e{place}')}"
    if digits > 2 and (factors := [k for k in _FACTORS if abs(k * true - value) <= slack]):
        hint = f"the claim is {printing.text(factors[0])} times the derived value"
    return verdict(
        "refuted",
        f"{claim} is not right to its own digits.",
        counterexample=Counterexample({}, claim, shown),
        hint="the sign is wrong" if abs(true + value) <= slack else hint,
    )
