"""Text to tokens. Unlike in a function of t, a prime is a transpose and adjacent capitals multiply."""

import re
from collections.abc import Collection, Iterator

from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import spelling
from rmtsym.core.parsing.limits import check_length
from rmtsym.core.parsing.names import GREEK, GREEK_NAMES, SUBSCRIPTS, VARIANTS, canonical_name
from rmtsym.core.parsing.tokens import Token
from rmtsym.core.parsing.tree import refusal

MAX_TOKENS = 1_000
WORDS = GREEK_NAMES | {*VARIANTS, "lam", "eps", "snr"}  # the longer names that need no declaration

_TOP = r"(?:T(?![0-9_]|r\b)|⊤|\\(?:top|intercal)|\\(?:mathsf|mathrm|text|rm|sf)\s*(?:\{T\}|T))"
_FONT = r"\\(?:operatorname|math(?:rm|bf|sf|it)|text(?:rm|bf)?|bm|boldsymbol)"
_ACCENT = r"\\(?:wide)?(hat|tilde|bar|overline)(?![A-Za-z])"
_LETTER = f"[{''.join(GREEK)}]|\\\\[A-Za-z]+"
_STYLED = rf"(?:{_FONT}|\\bf)(?![A-Za-z])\s*(?:\{{\s*\\?[A-Za-z]+\s*\}}|{_LETTER}|[A-Za-z])"
_SINGLE = rf"(?:{_STYLED}|{_LETTER}|[A-Za-z])"
_INDEX = r"[a-z](?=[a-z]_)|[ijk](?=[u-y](?![a-z0-9]))"  # one letter, as in x_ix_i and A_ix
_SUBSCRIPT = (
    rf"(?:_\{{\s*-?[A-Za-z0-9]+\s*\}}|_(?:[0-9]+|{_INDEX}|[a-z][a-z0-9]*|[A-Z][0-9]*)"
    rf"|[{''.join(SUBSCRIPTS)}]+)?"
)
_PATTERNS = {
    "newline": r"\n",
    "skip": r"[ \r\u00a0\u200b$]+|\t(?![a-z]*(?:au|op|imes|ext|heta)\b)|\\[,;:! ]"
    r"|\\(?:left|right|[bB]igg?[lr]?|q?quad|displaystyle|rm)(?![A-Za-z])",
    "norm": r"\\\||‖|\|\||\\[lr]?Vert",
    "inverse_transpose": rf"\^\s*(?:\{{\s*-\s*{_TOP}\s*\}}|\(-T\)|-{_TOP})",
    "transpose": rf"['′’ᵀ⊤]|\.T(?![A-Za-z0-9_])|\^\s*(?:{_TOP}|\{{\s*{_TOP}\s*\}})",
    "number": r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?",
    "operator": r"\*\*|:=|\\[{}]|\\(?:[dt]?frac|sqrt|cdot|times|sim)(?![A-Za-z])",
    "word": rf"(?:{_ACCENT}\s*(?:\{{\s*{_SINGLE}\s*\}}|{_SINGLE})|{_STYLED}|(?:{_LETTER})[0-9]*"
    rf"|column_cov(?:ariance)?|[a-z]+_matrix|[A-Za-z][A-Za-z0-9]*){_SUBSCRIPT}",
    "superscript": "⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+",
    "symbol": ".",
}
_TOKEN = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _PATTERNS.items()), re.DOTALL)
_KINDS = frozenset({*"+-*/^()[]{},;=√", "\\frac", "\\sqrt"})
_RESPELT = {"@": "*", "**": "^", "~": "=", "∼": "=", "\\sim": "=", ":=": "=", "\\{": "(", "\\}": ")"}
_COMMANDS = WORDS | {"tr", "Tr", "det", "log", "ln"}
_LOWER = "|".join([*sorted((x for x in WORDS if x.islower()), key=len, reverse=True), "[a-z]"])
_RUN = re.compile(rf"(?:{_LOWER})?(?:[A-Z][0-9]*)+(?:_\w+|(?P<vector>[a-z]))?")
_IN_RUN = re.compile(rf"{_LOWER}|[A-Z][0-9]*(?:_\w+)?")


def tokenize(text: str) -> list[Token]:
    """A line break is a ';' whose text is the break, except inside brackets."""
    check_length(text)
    tokens = list(_scan(text))
    declared = set(_declared(tokens))
    tokens = [part for token in tokens for part in _split(token, declared)]
    if len(tokens) > MAX_TOKENS:
        raise RmtsymError(
            f"The text has {len(tokens)} names, numbers and signs, and the limit is {MAX_TOKENS}. "
            "Name the parts that repeat."
        )
    return [*tokens, Token("end", "", len(text), len(text))]


def _scan(text: str) -> Iterator[Token]:
    depth = 0
    for match in _TOKEN.finditer(text):
        group, found, (at, end) = match.lastgroup, match[0], match.span()
        if group == "skip" or (group == "newline" and depth > 0):
            continue
        if group == "superscript":
            yield Token("power", "".join(spelling.SUPERSCRIPTS[c] for c in found), at, end)
        elif group == "inverse_transpose":
            yield from (Token("'", found, at, end), Token("power", "-1", at, end))
        elif group == "word":
            yield Token("name", _name(found, text, at), at, end)
        elif group in ("newline", "transpose", "number", "norm"):
            yield Token({"newline": ";", "transpose": "'"}.get(group, group), found, at, end)
        elif (kind := _RESPELT.get(found) or spelling.OPERATORS.get(found, "")) in _KINDS:
            depth += (kind in "([{") - (kind in ")]}")
            yield Token(kind, found, at, end)
        elif not found.isprintable():
            message = 'A backslash may have become a control character. In Python, write LaTeX as r"\\top".'
            raise refusal(message, text, at)
        else:
            message = f"The symbol {found!r} is not read in a matrix expression."
            raise refusal(f"{message} Use +, -, *, /, ^, ' for a transpose, inv(...) and tr(...).", text, at)


def _name(found: str, text: str, at: int) -> str:
    """The canonical spelling, in which λ is lam."""
    if accent := re.match(_ACCENT, found):
        return f"{_name(found[accent.end() :].strip(), text, at)}_{accent[1].replace('overline', 'bar')}"
    command = re.match(r"\\([A-Za-z]+)", found)
    if command and command[1] not in _COMMANDS and not re.match(_STYLED, found):
        message = f"The LaTeX command {command[0]} is not read in a matrix expression."
        raise refusal(f"{message} Write out what it stands for.", text, at)
    return re.sub(r"^lambda(?![a-z])", "lam", canonical_name(re.sub(rf"{_FONT}|\\bf", "", found)))


def _declared(tokens: list[Token]) -> Iterator[str]:
    """The names that stand before an equals sign."""
    names: list[str] = []
    for token in tokens:
        if token.kind == "=":
            yield from names
        names = [*names, token.text] if token.kind == "name" else names if token.kind == "," else []


def _split(token: Token, declared: Collection[str]) -> list[Token]:
    """QAQB is four names and zI is two, unless the whole has been declared. Qu is two if u has been."""
    run = _RUN.fullmatch(token.text) if token.kind == "name" and token.text not in _COMMANDS else None
    if run is None or token.text in declared or (run["vector"] and run["vector"] not in declared):
        return [token]
    # The last part takes up whatever the canonical spelling has dropped.
    parts = [(x[0], min(token.at + x.start(), token.end - 1)) for x in _IN_RUN.finditer(token.text)]
    ends = [*(at for _, at in parts[1:]), token.end]
    return [Token("name", name, at, end) for (name, at), end in zip(parts, ends, strict=True)]
