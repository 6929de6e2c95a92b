"""A law as it is named on the command line: by a word, by a call as in Python, or by its equation.

A call is parsed and walked, never evaluated. It can reach only the constructors, methods and operators
in the tables below, and every number goes to them as text.
"""

import ast
import difflib
import inspect
import operator
import re
import unicodedata
import warnings
from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

import rmtsym as rs
from rmtsym.cli.datafiles import is_data_file, read_array, read_spectrum
from rmtsym.cli.files.arrays import flattened
from rmtsym.core.errors import RmtsymError

MAX_LENGTH = 2000

# Each constructor, with its name on the command line and then others that users may try.
_NAMES = {
    "marchenko_pastur": ("marchenko-pastur", "mp", "marcenko-pastur", "wishart"),
    "semicircle": ("semicircle", "semicircular", "wigner"),
    "sample_covariance": ("sample-covariance", "covariance", "silverstein-bai"),
    "covariance_mixture": ("mixture",),
    "inner_product_kernel": ("kernel",),
    "random_feature_spectrum": ("random-features", "random-feature", "pennington-worah"),
    "discrete": ("discrete", "atoms"),
    "kesten_mckay": ("kesten-mckay",),
    "wachter": ("wachter",),
    "free_add": ("free-add", "free-sum"),
    "free_multiply": ("free-multiply", "free-product"),
    "law": ("equation",),
}
_METHODS = ("inverse", "companion")
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_LISTS = ("population", "values", "weights", "covariances", "shares")
_WORD = r"[^\W\d]\w*(?:[-–][^\W\d]\w*)*"


def folded(name: str) -> str:
    """Without case, accents, hyphens, underscores or spaces."""
    return re.sub(r"[^a-z0-9]", "", unicodedata.normalize("NFKD", name).lower())


_SPELLINGS = {folded(name): names[0] for key, names in _NAMES.items() for name in (key, *names)}
_CONSTRUCTORS = {names[0]: key for key, names in _NAMES.items()}


def chosen(name: str, what: str, spellings: Mapping[str, str]) -> str:
    """What a name stands for, by its folded spelling. A near miss is refused with a suggestion."""
    if folded(name) in spellings:
        return spellings[folded(name)]
    near = [x for x in spellings if len(folded(name)) > 3 and x.startswith(folded(name))]
    near += difflib.get_close_matches(folded(name), spellings, 1)
    known = ", ".join(dict.fromkeys(spellings.values()))
    advice = f"Did you mean '{spellings[near[0]]}'?" if near else f"Choose from {known}."
    raise RmtsymError(f"there is no {what} called '{name}'. {advice}")


def _constructor(name: str) -> str:
    return _CONSTRUCTORS[chosen(name, "law", _SPELLINGS)]


def _is_name(text: str) -> bool:
    return bool(re.fullmatch(r"[\w\s–-]+", text)) and folded(text) in _SPELLINGS


def _mentions_a_law(text: str) -> bool:
    return any(_is_name(x) for word in re.findall(_WORD, text) for x in (word, *word.split("-")))


def read_law(words: Sequence[str], settings: dict[str, str]) -> "rs.Law":
    """The law with its parameters set. Whatever is left in `settings` does not belong to it."""
    words = [word.strip() for word in words]
    if len(words) > 1 and _is_name(" ".join(words[:2])):
        words[:2] = ["-".join(words[:2])]
    law = _named(words, settings) if _is_name(words[0]) else _written(words)
    own = {name: settings.pop(name) for name in law.parameters if name in settings}
    return law.subs(**own) if own else law


def refuse_unused(settings: dict[str, str], law: "rs.Law") -> None:
    if settings:
        free = f"those without a value are {', '.join(law.parameters)}" if law.parameters else "leave it out"
        raise RmtsymError(f"this law has no free parameter called {min(settings)}; {free}")


def read_overlay(options: Namespace, law: "rs.Law") -> Any:
    """The user's eigenvalues, if any. Refuses a figure that cannot be drawn before any slow work is done."""
    if options.plot and law.parameters:
        raise RmtsymError(
            f"--plot needs a value for {', '.join(law.parameters)}; add --set {law.parameters[0]}=VALUE"
        )
    if options.overlay and not options.plot:
        raise RmtsymError("--overlay draws eigenvalues on a figure; add --plot FILE")
    if not options.overlay:
        return None
    found = read_spectrum(options.overlay)
    return np.linalg.eigvalsh(found) if found.ndim == 2 else np.atleast_1d(found)


def _named(words: list[str], settings: dict[str, str]) -> "rs.Law":
    """The words after the name are arguments by position, and options are those by name."""
    key = _constructor(words[0])
    function = getattr(rs, key)
    names = list(inspect.signature(function).parameters)

    def read(name: str, text: str) -> Any:
        if key.startswith("free_"):
            return read_law([text], {})
        return _list(text, name) if name in _LISTS else text

    by_position = [*map(read, names, words[1:]), *words[1 + len(names) :]]
    own = [x for x in names if x in settings and not key.startswith("free_")]
    return _called(function, words[0], by_position, {x: read(x, settings.pop(x)) for x in own})


def _list(text: str, name: str) -> Any:
    """Numbers between commas or spaces, a file of them, or for a population a law."""
    items = split(text)
    if any(map(is_data_file, items)):
        read = read_spectrum if name in ("population", "covariances") else lambda x: flattened(read_array(x))
        arrays = [read(x) if is_data_file(x) else x for x in items]
        return arrays if name == "covariances" or len(arrays) > 1 else arrays[0]
    if name == "population" and _mentions_a_law(text):
        return read_law([text], {})
    return _Walk(text).read() if text.count("[") > 1 else items


def split(text: str) -> list[str]:
    """At the commas outside brackets, or in a list of plain numbers at the spaces."""
    text = text.strip().removeprefix("[").removesuffix("]")
    if all(re.fullmatch(r"[-+]?[\d.][\d./e+-]*", x) for x in text.split()):
        return text.split()
    return [x.strip() for x in re.split(r",(?![^()]*\))", text) if x.strip()]


def _written(words: list[str]) -> "rs.Law":
    text = " ".join(words)
    if not _mentions_a_law(text):
        word = re.match(rf"({_WORD})\s*(?:\(|$)", words[0])
        if word and not re.search(r"\bz\b", text):  # No equation, so a name that is misspelt.
            _constructor(word[1])
        return rs.law(text)
    found = _Walk(text).read()
    if not isinstance(found, rs.Law):
        raise RmtsymError(f"{text} is not a law; write for example free_add(semicircle(), mp(c=1/2))")
    return found


def _called(function: Any, name: str, by_position: list[Any], by_name: dict[str, Any]) -> "rs.Law":
    signature = inspect.signature(function)
    try:
        arguments = signature.bind(*by_position, **by_name).arguments
    except TypeError as error:
        raise RmtsymError(f"{name}: {error}; it takes {', '.join(signature.parameters) or 'none'}") from None
    lists = {x: split(y) for x, y in arguments.items() if x in _LISTS and isinstance(y, str)}
    if not isinstance((arguments | lists).get("covariances", []), list):
        raise RmtsymError(f"{name} needs a list with one covariance for each class, such as [1, 4]")
    law: rs.Law = function(**arguments | lists)
    return law


class _Walk:
    """Turns a call into a Law, a list into a list, and anything else into its own text."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise RmtsymError(f"the law has {len(text):,} characters, and the limit is {MAX_LENGTH:,}")
        self.text = re.sub(_WORD, lambda x: re.sub("[-–]", "_", x[0]) if _is_name(x[0]) else x[0], text)

    def read(self) -> Any:
        try:
            with warnings.catch_warnings(action="ignore"):  # about the backslashes of LaTeX
                tree = ast.parse(self.text, mode="eval")
            return self._value(tree.body)
        except SyntaxError as error:
            raise RmtsymError(
                f"cannot read {self.text}: {error.msg}; write it as in Python, with any formula in quotes"
            ) from None
        except (RecursionError, MemoryError):
            raise RmtsymError("the law is nested too deeply; write it more simply") from None

    def _source(self, node: ast.expr) -> str:
        return ast.get_source_segment(self.text, node) or ""

    def _value(self, node: ast.expr) -> Any:
        if isinstance(node, (ast.List, ast.Tuple)):
            return [self._value(x) for x in node.elts]
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            return self._source(node).lstrip("rR").strip("'\"")  # as typed, so that \tanh holds no tab
        if isinstance(node, ast.Constant) and node.value is None:
            return None
        names = (getattr(x, "id", getattr(x, "attr", "")) for x in ast.walk(node))
        return self._law(node) if any(map(_is_name, names)) else self._source(node)

    def _law(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(id=name):
                return _called(getattr(rs, _constructor(name)), name, [], {})
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(value=ast.Name(id="rs"), attr=name)):
                return self._call(getattr(rs, _constructor(name)), name, node)
            case ast.Call(func=ast.Attribute(value=inner, attr=name)) if name in _METHODS:
                return self._call(getattr(self._law(inner), name), name, node)
            case ast.UnaryOp(op=ast.USub(), operand=inner):
                return -self._law(inner)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                a, b = self._value(left), self._value(right)
                if {type(a), type(b)} <= {str, rs.Law} and not (
                    isinstance(op, ast.Div) and type(b) is rs.Law
                ):
                    return _OPERATORS[type(op)](a, b)
        raise RmtsymError(
            f"cannot read {self._source(node)} as a law; a law can be shifted or scaled by a number, "
            "or followed by .inverse(shift) or .companion()"
        )

    def _call(self, function: Any, name: str, node: ast.Call) -> "rs.Law":
        arguments = [self._operand(name, x) for x in node.args]
        return _called(
            function, name, arguments, {x.arg or "**": self._operand(name, x.value) for x in node.keywords}
        )

    def _operand(self, name: str, node: ast.expr) -> Any:
        """What a free operation is given can only be a law, so a misspelt one gets its suggestion."""
        is_free = _SPELLINGS.get(folded(name), "").startswith("free-")
        return self._law(node) if is_free else self._value(node)
