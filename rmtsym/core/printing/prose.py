"""Sentences that hold symbols, such as "q₁ is a variance", in text mode and in math mode."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby

from rmtsym.core.printing.characters import GREEK, MATH, code_point, escape
from rmtsym.core.printing.metrics import math_width, text_width
from rmtsym.core.printing.names import styled

# A letter that stands alone is a symbol, unless it is the article or the end of a word such as "Owen's".
_SYMBOL = re.compile(
    rf"((?:(?<![A-Za-zÀ-ž_'’-])(?![aA](?:$| [a-z]))[A-Za-z]|[{''.join(GREEK)}])"
    r"(?:[₀-₉]+|_[A-Za-z0-9])?'*(?![A-Za-zÀ-ž_]))"
)
_MATH_ACCENTS = {"\u0300": "grave", "\u0301": "acute", "\u0302": "hat", "\u0308": "ddot", "\u030c": "check"}


def _runs(sentence: str) -> Iterator[tuple[bool, str]]:
    """Stretches of plain words, and between them stretches of LaTeX that need math mode."""
    pieces: list[tuple[bool, str]] = []
    for k, part in enumerate(_SYMBOL.split(unicodedata.normalize("NFC", sentence))):
        pieces += [(True, styled(part).tex)] if k % 2 else map(_character, part)
    for is_math, run in groupby(pieces, key=lambda piece: piece[0]):
        yield is_math, (" " if is_math else "").join(tex for _, tex in run)


def _character(char: str) -> tuple[bool, str]:
    """Inside \\text, MathJax takes no command, so whatever needs one is set in math mode."""
    if char in MATH:
        return True, f"{{{MATH[char]}}}"
    if char in "%_&#":
        return True, "\\" + char
    if char == "^":
        return True, r"\hat{\ }"
    char = {"–": "-", "—": "-", "‘": "`", "’": "'", "“": "``", "”": "''", '"': "''"}.get(char, char)
    if char.isspace() or (char.isascii() and char.isprintable()):
        return False, " " if char.isspace() else char
    letter, *marks = list(unicodedata.normalize("NFD", char))
    if letter.isascii() and len(marks) == 1 and marks[0] in _MATH_ACCENTS:
        return True, rf"\{_MATH_ACCENTS[marks[0]]}{{\mathrm{{{letter}}}}}"
    return False, f"[{code_point(char)}]"


def paragraph(sentence: str) -> str:
    r"""A sentence in text mode.

    >>> print(paragraph("Here C_b is a variance."))
    Here $C_{b}$ is a variance.
    """
    return "".join(f"${run}$" if is_math else escape(run) for is_math, run in _runs(sentence))


def text_rows(sentence: str, width: float) -> list[str]:
    r"""A sentence in math mode, as lines no wider than `width` points.

    >>> print(*text_rows("Here τ is a variance.", 60), sep="\n")
    \text{Here }\tau\text{ is a}
    \text{variance.}
    """
    lines = [""]
    for word in re.findall(r"\S{1,30}\s*", sentence):
        if lines[-1] and _width((lines[-1] + word).rstrip()) > width:
            lines.append("")
        lines[-1] += word
    return [
        "".join(run if is_math else rf"\text{{{run}}}" for is_math, run in _runs(line.rstrip()))
        for line in lines
    ]


def _width(line: str) -> float:
    return sum(math_width(run) if is_math else text_width(run) for is_math, run in _runs(line))
