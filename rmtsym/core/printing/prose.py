"""Sentences that hold symbols, such as "q₁ is a variance", in text mode and in math mode."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby

from rmtsym.core.printing import inline
from rmtsym.core.printing.characters import GREEK, MATH, code_point, escape
from rmtsym.core.printing.metrics import math_width, text_width
from rmtsym.core.printing.names import ACCENTS, styled
from rmtsym.core.printing.respelling import in_prose

_GREEK, _WORD, _MARKS = "".join(GREEK), "A-Za-zÀ-ÖØ-öø-ž", "".join(ACCENTS.values())
_SCRIPTS = rf"[{_MARKS}]?(?:[₀-₉]+|[₊₋ₐᵢⱼₖₙ]|(?:_[A-Za-z0-9]+)+)?"
_SYMBOL = re.compile(rf"(?:He(?=[₀-₉ₖₙ])|Tr(?![a-z])|[A-Za-z{_GREEK}]){_SCRIPTS}(?:'(?![a-z]))*")
# What may be symbols: a name that is given a value, or a run of letters.
_RUN = re.compile(
    rf"(?<![{_WORD}_])(?:(?P<given>[A-Za-z]+[0-9]*)(?= = )|(?:[{_WORD}{_GREEK}]{_SCRIPTS}(?:'(?![a-z]))*)+)"
)
_SHORT_WORDS = re.compile(
    "al|am|an|as|at|be|by|do|el|eq|et|go|he|if|im|in|is|it|ln|my|no|of|on|or|re|so|th|to|up|vs|we"
)
_FUNCTIONS = re.compile(r"(?:arc)?(?:sin|cos|tan)h?|exp|log|erfc?|max|min|det|diag|sign|Var|Cov|tr")
_AFTER_A_SYMBOL = re.compile(
    r" (?:is|are|and|or|has|have|in|of|to|with|without|be|must|as|on|by|for|times)\b"
)
_POWERS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ᵀⁿ^′″"
_MATH_ACCENTS = {"\u0300": "grave", "\u0301": "acute", "\u0302": "hat", "\u0308": "ddot", "\u030c": "check"}


def _are_symbols(before: str, run: str, after: str) -> bool:
    """Whether a run of letters is a symbol or a product of them, and not a word, an article or a label."""
    letters = re.sub(r"_\w+|[^A-Za-z]", "", run)
    if re.search(rf"[{_WORD}]['’]$|\b(?:Lemma|Theorem|Appendix|Table) $|\b[a-z]\.$", before):
        return not letters
    if _SYMBOL.sub("", run) or re.match(r"\.[0-9a-z]", after) or _FUNCTIONS.fullmatch(letters):
        return False
    if run == "e":
        return not (before[-1:].isdigit() and re.match(r"[-+−]?\d", after))
    if run in ("a", "A") and re.match(r" [\w√]", after):
        return bool(_AFTER_A_SYMBOL.match(after) or (run == "A" and re.search(r"[a-z,;] $", before)))
    if _SYMBOL.fullmatch(run) or not letters:
        return True
    if run.isascii() and len(letters) == 2 and after[:1] != "ᵀ":
        return not (letters[1].islower() and _SHORT_WORDS.fullmatch(letters.lower()))
    in_formula = before.endswith("[") or re.match("[ᵀ⁻/]", after)
    if len(letters) == 3 and letters[:2].isupper() and (in_formula or before.endswith(("+ ", "− "))):
        return True
    return not run.isascii() or after[:1] == "ᵀ" or bool(letters.isupper() and in_formula)


def _symbol(symbol: str, after: str) -> str:
    if (sign := {"E[": r"\mathbb{E}", "N(": r"\mathcal{N}"}.get(symbol + after[:1])) is not None:
        return sign
    name = re.sub("[ₐᵢⱼₖₙ]", lambda x: "_" + unicodedata.normalize("NFKC", x[0]), symbol)
    bare = re.sub(f"[{_MARKS}]", "", name)
    tex = styled(bare).tex
    for accent in (accent for accent, mark in ACCENTS.items() if mark in name):
        letter = styled(bare[0]).tex
        tex = rf"\{accent}{{{letter}}}{tex.removeprefix(letter)}"
    return in_prose(tex, "^" if after and after[0] in _POWERS else "")


def _symbols(sentence: str) -> Iterator[re.Match[str]]:
    for run in _RUN.finditer(sentence):
        if run["given"] and styled(run[0]).kind != "word":
            yield run
            continue
        whole = _are_symbols(sentence[: run.start()], run[0], sentence[run.end() :])
        yield from (x for x in _SYMBOL.finditer(sentence, *run.span()) if whole or x[0][0] in GREEK)


def _pieces(sentence: str) -> Iterator[tuple[bool, str]]:
    """Each symbol as LaTeX, and each other character as it is."""
    end = 0
    for symbol in _symbols(sentence):
        yield from ((False, char) for char in sentence[end : symbol.start()])
        end = symbol.end()
        yield True, _symbol(symbol[0], sentence[end:])
    yield from ((False, char) for char in sentence[end:])


def _apart(letter: re.Match[str]) -> str:
    """Outside a word, an accent such as that of Ā belongs to a symbol."""
    parts = unicodedata.normalize("NFD", letter[0])
    return parts if len(parts) == 2 and parts[1] in _MARKS else letter[0]


def runs(sentence: str, in_math: bool = False, whole: bool = False) -> Iterator[tuple[bool, str]]:
    """Stretches of plain words, and between them stretches of LaTeX that need math mode.

    A formula is cut at each space, unless it is wanted `whole`.
    """
    sentence = re.sub("(?<![a-z])[À-ỹ](?![a-z])", _apart, unicodedata.normalize("NFC", sentence))
    found = inline.attached(list(_pieces(re.sub(r"(?<=[=≈] )-(?=\d)", "−", sentence))))
    pieces = (
        _character(x) if not is_symbol and (in_math or x in MATH) else (is_symbol, x)
        for is_symbol, x in (inline.merged(found) if whole else found)
    )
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


def in_math(words: str) -> str:
    """The user's words, in which nothing is a symbol, in math mode."""
    parts = groupby(map(_character, words), key=lambda piece: piece[0])
    joined = ((is_math, "".join(tex for _, tex in run)) for is_math, run in parts)
    return "".join(tex if is_math else rf"\text{{{tex}}}" for is_math, tex in joined)


def paragraph(sentence: str) -> str:
    r"""A sentence in text mode.

    >>> print(paragraph("Here C_b is a variance."))
    Here $C_{b}$ is a variance.
    >>> print(paragraph("Take p^α and C^(−1/2)."))
    Take $p{}^{\alpha}$ and $C{}^{-1/2}$.
    """
    return "".join(f"${run}$" if is_math else escape(run) for is_math, run in runs(sentence, whole=True))


def text_rows(sentence: str, width: float) -> list[str]:
    r"""A sentence in math mode, as lines no wider than `width` points.

    >>> print(*text_rows("Here τ is a variance.", 60), sep="\n")
    \text{Here }\tau\text{ is a}
    \text{variance.}
    """
    words: list[list[tuple[bool, str]]] = [[]]
    for is_math, run in runs(sentence, in_math=True):  # whole, since a symbol is told by what surrounds it
        for part in [run] if is_math else re.findall(r"\S{1,30}\s*|\s+", run):
            words[-1].append((is_math, part))
            words += [[]] * (not is_math and (part[-1] == " " or len(part) == 30))
    lines: list[list[tuple[bool, str]]] = [[]]
    for word in filter(None, words):
        if lines[-1] and _width(_trimmed(lines[-1] + word)) > width:
            lines.append([])
        lines[-1] += word
    return ["".join(x if is_math else rf"\text{{{x}}}" for is_math, x in _trimmed(line)) for line in lines]


def _trimmed(line: list[tuple[bool, str]]) -> list[tuple[bool, str]]:
    """With neighbouring words joined, and no space at the end."""
    parts = [(is_math, "".join(x for _, x in run)) for is_math, run in groupby(line, key=lambda x: x[0])]
    parts[-1:] = [(is_math, x if is_math else x.rstrip()) for is_math, x in parts[-1:]]
    return [part for part in parts if part[1]]


def _width(line: list[tuple[bool, str]]) -> float:
    return sum(math_width(run) if is_math else text_width(run) for is_math, run in line)
