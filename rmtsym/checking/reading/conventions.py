"""Which variables are random in a mean that does not say."""

import re
from collections.abc import Collection, Sequence

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError

_STANDARD = re.compile(r"(xi|z|Z|g)_?\d*")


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
