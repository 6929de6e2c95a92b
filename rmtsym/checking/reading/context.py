"""What is known before a claim is read: definitions, random variables, a measure and assumptions."""

import re
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from string import ascii_letters
from typing import Any, NamedTuple

import sympy as sp

from rmtsym.checking.reading.conventions import Drawn
from rmtsym.checking.reading.grammar import folded
from rmtsym.checking.reading.tokens import PaperScanner
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.parsing import calls, read_function
from rmtsym.core.parsing.infix import prefixed
from rmtsym.core.parsing.tokens import Token, tokenize
from rmtsym.resolvent.text.grammar import FUNCTIONS

SCALAR = ("scalar", "real", "number")
# In a typed target these folded names have their usual meanings, which are positive.
POSITIVE = frozenset({"tau", "c", "n", "p", "N", "lam", "sigma", "q1", "q2", "snr"})
_RESERVED = ("e", "pi", "inf", "oo", "Re", "Im", "binomial", "det", *FUNCTIONS)
_DECLARATION = re.compile(
    r"\s*(?:scalar|real|number|matrix|symmetric|vector|gaussian|wigner)\s*(?:\(.*\))?\s*"
)


class Definition(NamedTuple):
    name: str
    parameters: tuple[str, ...]  # none for an abbreviation
    value: Any  # text, or any other source
    origin: str = ""  # such as "line 12", if it was picked up in passing

    @property
    def kind(self) -> str | None:
        """The word of a declaration such as symmetric(p)."""
        is_declaration = isinstance(self.value, str) and _DECLARATION.fullmatch(self.value)
        return self.value.partition("(")[0].strip() if is_declaration else None


@dataclass(frozen=True)
class Context:
    definitions: Mapping[str, Definition] = field(default_factory=dict)  # by folded name, as are the next two
    renaming: Mapping[str, Any] = field(default_factory=dict)  # of the claim's names
    symbols: Mapping[str, sp.Symbol] = field(default_factory=dict)  # those whose sign is known
    random: tuple[str, ...] = ()  # declarations such as "x ~ N(0, 1)"
    drawn: tuple[Drawn, ...] = ()  # the last that was said of each random name, read or not, in order
    assumptions: tuple[Any, ...] = ()
    facts: tuple[sp.Basic, ...] = ()  # the assumptions as relations, once they are read
    law: Any = None
    letters: str = ""  # those that multiply when they are adjacent, even outside LaTeX

    def for_text(self, *sources: Any) -> "Context":
        """In LaTeX all letters multiply, and in typed text those that also stand alone."""
        text = " ".join(x for x in sources if isinstance(x, str))
        alone = "".join(re.findall(r"(?<![A-Za-z_])[A-Za-z](?![A-Za-z_])", text))
        return replace(self, letters=ascii_letters if re.search(r"[\\$]", text) else self.letters + alone)

    def defining(self, *definitions: Definition) -> "Context":
        return replace(self, definitions={**self.definitions, **{folded(x.name): x for x in definitions}})

    def forgetting(self, name: str) -> "Context":
        return replace(self, definitions={k: x for k, x in self.definitions.items() if k != folded(name)})

    def drawing(self, *drawn: Drawn) -> "Context":
        """A name that is drawn loses the value that it was given in passing."""
        names = {folded(x.name) for x in drawn}
        kept = {k: x for k, x in self.definitions.items() if k not in names or not x.origin or x.kind}
        earlier = (x for x in self.drawn if folded(x.name) not in names)
        return replace(self, definitions=kept, drawn=(*earlier, *drawn))

    def assuming(self, *assumptions: Any) -> "Context":
        return replace(self, assumptions=(*self.assumptions, *assumptions))

    def knowing(self, symbols: Iterable[sp.Symbol]) -> "Context":
        return replace(self, symbols={**{folded(x.name): x for x in symbols}, **self.symbols})


def plain_tokens(text: str, letters: str = "") -> list[Token] | None:
    """The tokens of a text with its bold type taken off, or None if it has a symbol that is not read."""
    text = re.sub(r"\\(?:mathbf|bm|boldsymbol|bf)(?![A-Za-z])", r"\\mathrm", text)
    text = re.sub(r"\\(?:top|intercal|det)(?![A-Za-z])|\\\|", " 1 ", text)
    try:
        return tokenize(prefixed(text), partial(PaperScanner, letters=letters))
    except RmtsymError:
        return None


def mentions(source: Any, name: str) -> bool:
    """Whether a side may hold this name, in any spelling."""
    if not isinstance(source, str):
        return any(folded(x.name) == folded(name) for x in getattr(source, "free_symbols", ()))
    if (tokens := plain_tokens(source, ascii_letters)) is None:
        return bool(re.search(rf"(?<![a-z]){re.escape(name)}(?![a-z])", re.sub("[{}]", "", source)))
    spelling = "".join({"name": f" {x.text}", "subscript": x.text}.get(x.kind, " ") for x in tokens)
    names = set(map(folded, spelling.split()))
    # In a mean, t ~ N(0, tau) by convention.
    return folded(name) in names or (name == "tau" and "t" in names and any(x.kind == "𝔼" for x in tokens))


def heading(text: Any) -> tuple[str, tuple[str, ...]] | None:
    """The name and the parameters, if the text is only a name such as d_1, or one such as m(z)."""
    if isinstance(text, sp.Symbol):
        text = text.name
    if not isinstance(text, str):
        return None
    if re.fullmatch(r"\s*[a-z]{3,}(?:_\w+)?\s*", text) and text.strip() not in _RESERVED:
        return text.strip(), ()
    if (tokens := plain_tokens(text)) is None:
        return None
    shape = "".join({"name": "n", "subscript": "_", ";": ",", "end": ""}.get(x.kind, x.kind) for x in tokens)
    if not re.fullmatch(r"n_*(?:\(n_*(?:,n_*)*\))?", shape):
        return None
    name, *parameters = "".join(
        {"name": " ", "subscript": "_"}[x.kind] + x.text for x in tokens if x.kind in ("name", "subscript")
    ).split()
    is_taken = name in _RESERVED or (parameters and calls.find(name) and name != "phi")
    return None if is_taken or re.fullmatch("[A-Z]{2,}", name) else (name, tuple(parameters))


def definition(key: Any, value: Any, origin: str = "") -> Definition:
    """A value in t or x that the user gives is a function; one met in passing must be a function's name."""
    if (found := heading(key)) is None:
        raise RmtsymError(f"{reprlib.repr(key)} cannot be defined: it must be a name such as v or m(z).")
    name, parameters = found
    if isinstance(value, Formula):
        variable = getattr(value, "variable", None)  # of a law's density or transform
        return Definition(name, parameters or ((variable.name,) if variable else ()), value, origin)
    is_word = isinstance(value, str) and calls.find(re.sub(r"\\(?:operatorname|mathrm)|\W", "", value))
    if (parameters and isinstance(value, str) and not is_word) or (origin and not is_word):
        return Definition(name, parameters, value, origin)
    if isinstance(value, sp.Expr) and (parameters or value.is_Matrix) and not isinstance(value, sp.Lambda):
        return Definition(name, parameters, value, origin)
    try:
        body, variable = (
            read_function(value) if not hasattr(value, "variable") else (value.expr, value.variable)
        )
    except RmtsymError:
        if callable(value):
            raise
        return Definition(name, parameters, value, origin)
    if body.has(variable):
        return Definition(name, (variable.name,), body, origin)
    return Definition(name, parameters, value, origin)
