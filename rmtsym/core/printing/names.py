"""The names of symbols and of undefined functions."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from types import MappingProxyType

from rmtsym.core.printing.characters import FROM_SUBSCRIPT, GREEK, MATH, SUBSCRIPT, code_point
from rmtsym.core.printing.tree import Atom, Kind

_LETTERS = MappingProxyType(
    {name: char for char, name in GREEK.items()} | {char: char for char in GREEK} | {"lam": "λ", "lamda": "λ"}
)
_STEM = f"[A-Za-z]+|[{''.join(GREEK)}]"
_NAME = re.compile(rf"({_STEM})([0-9]*|[₀-₉₊₋]+)((?:_(?:[A-Za-z0-9]+|{_STEM}|[-+]))*)(['′]*)")
_HEADS = frozenset("DKLOTΓΦ")
ACCENTS = MappingProxyType({"bar": "\u0304", "tilde": "\u0303", "hat": "\u0302"})
_ACCENTED = re.compile(rf"([^\W\d_]+?)({'|'.join(ACCENTS)})((?:[0-9_].*)?)")
# Parameters whose names are too long for a formula.
SHORT = MappingProxyType({"weight_variance": "C_W", "bias_variance": "C_b"})


def spell(names: Iterable[str], taken: Iterable[Atom], functions: frozenset[str]) -> dict[str, Atom]:
    """Spell each name. One that would look like another, or like something `taken`, is left as typed."""
    seen = {form for atom in taken for form in (atom.tex, atom.text)}
    spelling = {}
    for name in sorted(names):
        atom = styled(name)
        if atom.tex in seen or atom.text in seen:
            atom = verbatim(name)
        seen |= {atom.tex, atom.text}
        spelling[name] = replace(atom, kind="head") if name in functions and atom.kind == "letter" else atom
    return spelling


@lru_cache(maxsize=1024)
def styled(name: str) -> Atom:
    r"""A name as a paper has it.

    >>> print(styled("sigma_w_init").tex)
    \sigma_{w,\mathrm{init}}
    """
    match = _NAME.fullmatch(SHORT.get(name, name))
    if not match:
        return verbatim(name)
    stem, digits, rest, primes = match.groups()
    tex, text = _part(stem)
    kind: Kind = "word" if len(text) > 1 else "letter"
    parts = [_part(part) for part in (digits.translate(FROM_SUBSCRIPT), *rest.split("_")) if part]
    if parts:
        tex += f"_{{{','.join(part for part, _ in parts)}}}"
        index = "_".join(part for _, part in parts)
        text += index.translate(SUBSCRIPT) if re.fullmatch("[-+0-9]+", index) else f"_{index}"
    if text in _HEADS or text == "Φ₂":
        kind = "head"
    return Atom(tex + "'" * len(primes), text + "'" * len(primes), kind)


def accented(name: str) -> Atom | None:
    """Qbar_1 is Q with a bar, and the index 1."""
    if not (match := _ACCENTED.fullmatch(name)):
        return None
    stem, accent, index = match.groups()
    letter, whole = styled(stem), styled(stem + index)
    if "word" in (letter.kind, whole.kind):
        return None
    tex = rf"\{accent}{{{letter.tex}}}" + whole.tex.removeprefix(letter.tex)
    return Atom(tex, letter.text + ACCENTS[accent] + whole.text.removeprefix(letter.text), "matrix")


def _part(part: str) -> tuple[str, str]:
    if part in _LETTERS:
        return MATH[_LETTERS[part]], _LETTERS[part]
    return (part if len(part) == 1 or not re.search("[A-Za-z]", part) else rf"\mathrm{{{part}}}"), part


def verbatim(name: str) -> Atom:
    """A name as it was typed, in quotes, so that nothing in it is read as mathematics."""
    text = "".join(char if char.isprintable() else f"[{code_point(char)}]" for char in name)
    tex = "".join(map(_inert, name))
    return Atom(rf"\text{{`}}\mathrm{{{tex}}}\text{{'}}", f"‘{text}’", "word")


def _inert(char: str) -> str:
    """One character in math mode, which is the only mode that MathJax and pdflatex share."""
    if char.isascii() and char.isalnum():
        return char
    if char in "%_&#$ ":
        return "\\" + char
    if char in MATH:
        return f"{{{MATH[char]}}}"
    if char == "^":
        return r"\hat{\ }"
    return f"{{{char}}}" if char.isascii() and char.isprintable() else f"[{code_point(char)}]"
