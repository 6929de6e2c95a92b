"""Which variables are random in a mean that does not say, and when a declaration overrules that."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError

_STANDARD = re.compile(r"(xi|z|Z|g)_?\d*")


class UnknownLaw(RmtsymError):
    """A mean holds a variable whose law the text has given in a way that is not read."""


class Drawn(NamedTuple):
    """What a text has said about the law of a name."""

    name: str
    source: str  # the words, and where they stand
    is_read: bool = False
    is_standard: bool = False

    def covers(self, name: str) -> bool:
        """What is said of z or of z_i may hold for z_1 too."""
        stem, label = _parts(self.name)
        if (stem, label) == _parts(name):
            return True
        is_family = not self.is_read or label[:1] in tuple("ijkn") or is_standard(stem)
        return stem == _parts(name)[0] and is_family and not label.isdigit()

    def settles(self, name: str, has_law: bool) -> bool:
        """Whether it gives a name that it covers its law, or leaves the convention standing."""
        if has_law:
            return self.is_read and self.name == name
        return self.is_standard and is_standard(name)


def _parts(name: str) -> tuple[str, str]:
    """The letter with its accent, and the index."""
    stem = re.split(r"_(?!hat|tilde|bar|star)|\d", name)[0]
    return stem, name[len(stem) :].replace("_", "")


def is_standard(name: str) -> bool:
    return bool(_STANDARD.fullmatch(name))


def has_default(name: str) -> bool:
    return is_standard(_parts(name)[0]) or name in ("t", "u", "v", "x")


def latest(name: str, drawn: Sequence[Drawn]) -> Drawn | None:
    return next((x for x in reversed(drawn) if x.covers(name)), None)


def family(
    symbols: Collection[sp.Symbol], has_pair: bool, has_law: bool, is_listed: bool
) -> tuple[str, list[sp.Symbol]]:
    """The one convention that applies, and its variables. If they were listed, it must cover them all."""
    others = {"t": "t"} | ({"x": "law"} if has_law else {})
    if has_pair or {"u", "v"} <= {x.name for x in symbols}:
        others |= {"u": "pair", "v": "pair"}
    found: dict[str, list[sp.Symbol]] = {}
    for x in sorted(symbols, key=str):
        standard = _STANDARD.fullmatch(x.name)
        if name := standard[1] if standard else others.get(x.name):
            found.setdefault(name, []).append(x)
    variables = [x for group in found.values() for x in group]
    if len(found) == 1 and not (is_listed and len(variables) < len(symbols)):
        return found.popitem()
    problem = (
        f"any of {', '.join(map(str, variables))} could be random" if len(found) > 1 else "a law is missing"
    )
    raise RmtsymError(f"In this mean {problem}. Declare the variable, as in E_{{x ~ N(0, 1)}}[...].")


def described(name: str, variables: Sequence[sp.Symbol]) -> str:
    if name == "pair":
        return "(u, v) is a centred Gaussian pair with variances q₁, q₂ and covariance q₁₂"
    names = ", ".join(map(printing.text, variables))
    return f"{names} ~ N(0, {'τ' if name == 't' else 1}){', independent' * (len(variables) > 1)}"
