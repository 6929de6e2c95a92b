"""Reading how a user spells a symbol: a small part of LaTeX, which can do nothing but print."""

import re
import unicodedata
from typing import Literal, NamedTuple

from rmtsym.core.errors import RmtsymError
from rmtsym.core.printing.characters import FROM_SUBSCRIPT, GREEK, MATH
from rmtsym.core.printing.names import styled

Shape = Literal["letter", "lowered", "raised", "loose"]  # as in b, b_1, b^2 and p/n

_LONGEST = 120
_GREEK = "|".join(GREEK.values())
_FONTS = "mathbf|mathrm|mathit|mathsf|mathtt|mathcal|mathbb|mathfrak|boldsymbol|operatorname|text"
_ACCENTS = "bar|hat|tilde|check|breve|dot|ddot|vec|widehat|widetilde|overline|underline"
_LETTER = re.compile(rf"[A-Za-z]|\\(?:{_GREEK}|varpi|hbar|imath|jmath|aleph)")
# The usual names of an author's own vectors and matrices. No command of LaTeX itself has such a name.
_MACRO = re.compile(rf"\\(?:(?:v|m|b|bf|c|cal)(?:[A-Z]|{_GREEK})|v[a-z]|b(?![fm])[a-z]|bf[a-z])")
_SIGN = re.compile(r"[0-9+\-/*,]|\\(?:star|ast|top|dagger|prime|circ|infty|pm|mp|perp|max|min|cdot)")
_TOKEN = re.compile(r"\\[A-Za-z]+|\\?\S")
_UNICODE = re.compile("([⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻]+)|([₀-₉₊₋]+)")


class Spelling(NamedTuple):
    tex: str
    shape: Shape

    def under(self, mark: str) -> str:
        """Bracketed as it must be before "^", before "_", or before anything else."""
        unfit = {"^": ("raised", "loose"), "_": ("lowered", "raised", "loose")}.get(mark, ("loose",))
        return f"({self.tex})" if self.shape in unfit else self.tex


def read_spelling(source: object) -> Spelling:
    r"""A name such as gamma or b_1, or LaTeX made of letters, accents, fonts, scripts and arithmetic.

    >>> read_spelling("σ²"), read_spelling("b1").tex
    (Spelling(tex='\\sigma^{2}', shape='raised'), 'b_{1}')
    """
    if not isinstance(source, str) or not 0 < len(source.strip()) <= _LONGEST:
        raise RmtsymError(
            f"{source!r} is not a spelling; give text of 1 to {_LONGEST} characters, such as r'\\sigma^2'"
        )
    if not source.isprintable():
        raise RmtsymError(f"the spelling {source!r} holds a control character; write it as r'\\beta'")
    name = styled(source.strip()).tex
    reader = _Reader(source, _TOKEN.findall(_in_ascii(source) if name.startswith(r"\text") else name))
    spelling = reader.run(None)
    if not reader.has_letter:
        raise reader.refusal("it has no letter")
    return spelling


def _in_ascii(source: str) -> str:
    def script(match: re.Match[str]) -> str:
        level = unicodedata.normalize("NFKC", match[1] or match[2].translate(FROM_SUBSCRIPT))
        return f"{'^' if match[1] else '_'}{{{level.replace('−', '-')}}}"

    source = re.sub(rf"(?<![\\A-Za-z{{])({_GREEK})(?![A-Za-z])", r"\\\1", _UNICODE.sub(script, source))
    source = re.sub(r"\\bm(?![A-Za-z])", r"\\boldsymbol", source)
    return "".join(char if char.isascii() else f"{MATH.get(char, char)} " for char in source)


class _Reader:
    def __init__(self, source: str, tokens: list[str]) -> None:
        self.source, self.tokens, self.has_letter = source, tokens, False

    def refusal(self, reason: str) -> RmtsymError:
        return RmtsymError(
            f"cannot use the spelling {self.source}: {reason}; use letters, Greek, accents such as \\bar, "
            "fonts such as \\mathbf, scripts, \\frac, \\sqrt, or a macro named like \\vx or \\mA"
        )

    def next_is(self, *tokens: str) -> bool:
        return bool(self.tokens) and self.tokens[0] in tokens

    def run(self, closing: str | None) -> Spelling:
        """Scripted items, up to a closing bracket or the end."""
        items = []
        while self.tokens and not self.next_is("}", ")"):
            items.append(self.scripted())
        if (self.tokens.pop(0) if self.tokens else None) != closing:
            raise self.refusal("its brackets do not match")
        if not items:
            raise self.refusal("it has an empty group")
        tex = "".join(x.tex + " " * bool(re.search(r"\\[A-Za-z]+$", x.tex)) for x in items).rstrip()
        return Spelling(tex, items[0].shape if len(items) == 1 else "loose")

    def scripted(self) -> Spelling:
        base, scripts = self.item(), dict[str, str]()
        while self.next_is("_", "^", "'"):
            mark = self.tokens.pop(0)
            if (mark != "'" and mark in scripts) or (mark == "'" and "^" in scripts):
                raise self.refusal("it has a double script")
            scripts[mark] = scripts.get(mark, "") + "'" if mark == "'" else f"{mark}{{{self.item().tex}}}"
        if not scripts:
            return base
        tex = base.under("_" if "_" in scripts else "^") + "".join(scripts.get(mark, "") for mark in "_'^")
        return Spelling(tex, "lowered" if set(scripts) == {"_"} else "raised")

    def item(self) -> Spelling:
        if not self.tokens:
            raise self.refusal("it ends too soon")
        token = self.tokens.pop(0)
        if token == "{":
            return self.run("}")
        if token == "(":
            return Spelling(f"({self.run(')').tex})", "letter")
        if token == r"\frac":
            return Spelling(rf"\frac{{{self.item().tex}}}{{{self.item().tex}}}", "loose")
        if token == r"\sqrt":
            return Spelling(rf"\sqrt{{{self.item().tex}}}", "raised")
        if re.fullmatch(rf"\\(?:{_FONTS}|{_ACCENTS})", token):
            return self.decorated(token, self.item())
        if _LETTER.fullmatch(token) or _MACRO.fullmatch(token):
            self.has_letter = True
        elif not _SIGN.fullmatch(token):
            raise self.refusal(f"{token} is not allowed there")
        return Spelling(token, "loose" if _SIGN.fullmatch(token) else "letter")

    def decorated(self, command: str, inside: Spelling) -> Spelling:
        is_word = bool(re.fullmatch("[A-Za-z0-9]+", inside.tex))
        if command == r"\text" and not is_word:
            raise self.refusal(r"\text may hold only letters and digits")
        if command in (r"\mathbb", r"\mathcal") and not re.fullmatch("[A-Z]+", inside.tex):
            raise self.refusal(f"{command} has only the capitals A to Z")
        return Spelling(f"{command}{{{inside.tex}}}", "letter" if is_word else inside.shape)
