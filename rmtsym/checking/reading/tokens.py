"""The symbols of calculus and probability, on top of the ordinary alphabet."""

import re
from collections.abc import Collection
from types import MappingProxyType

from rmtsym.core.parsing import calls
from rmtsym.core.parsing.names import GREEK_NAMES, canonical_name
from rmtsym.core.parsing.spelling import KEYWORDS, WORDS
from rmtsym.core.parsing.tokens import Scanner
from rmtsym.core.parsing.tree import refusal

BINDERS = ("𝔼", "ℙ", "Var", "Cov", "∫", "∮", "∑", "∏", "∂")
_SPELLINGS = {
    "𝔼": r"\E",
    "ℙ": r"\Pr Pr Prob",
    "Var": r"var \Var",
    "Cov": r"cov \Cov",
    "∫": r"\int int",
    "∮": r"\oint \ointctrclockwise oint",
    "∑": r"\sum sum",
    "∏": r"\prod prod",
    "∂": r"\partial",
    "'": r"′ ’ \prime",
    "sim": r"\sim ∼",
    "\\binom": r"\dbinom \tbinom",
}
_KINDS = MappingProxyType({s: kind for kind, more in _SPELLINGS.items() for s in (kind, *more.split())})
_NAMES = MappingProxyType({"𝒩": "N", "ℝ": "R", "\\imath": "i", "\\Re": "Re", "\\Im": "Im"})
_FONTS = ("\\mathbb", "\\mathcal", "\\mathscr", "\\mathbf", "\\mathds", "\\mathrm", "\\rm")
_LETTER = re.compile(r"\s*(?:\{\s*(\\[A-Za-z]+|[A-Za-z])\s*\}|(\\[A-Za-z]+|[A-Za-z]))")
_MATRIX = re.compile(r"\{(?:[pb]|p?small)matrix\}")
_ACCENT = re.compile(r"\\(?:wide)?(hat|tilde|bar|overline|underline|check)")
# What follows the E of a mean: a bracket, perhaps after a subscript. E_+ and E_1 are names.
_OPENS = r"\s*(?:\\[,!]|\\left|\\[bB]igg?l?)*\s*"
_AVERAGES = re.compile(rf"{_OPENS}(?:[\[(]|\\\{{)|_\{{[^=]*?(?:\\sim|[~∼])|_\{{?\\?[a-z]+\}}?{_OPENS}\[")
_TYPE = r"\\(?:math(?:cal|scr|sf|rm|bf|it)|operatorname|text(?:rm|sf|sc|up|normal)?|cal|rm|sf)(?![A-Za-z])"
_GAUSS = r"(?:N(?:orm(?:al)?)?|normal|Gauss(?:ian)?|𝒩)"
NORMAL = (
    rf"\s*(?:(?:{_TYPE}\s*)?(?:{_GAUSS}|\{{\s*{_GAUSS}\s*\}})|\{{\s*{_TYPE}\s*(?:{_GAUSS}|\{{{_GAUSS}\}})\s*\}})"
    rf"(?={_OPENS}\()"
)
_NORMAL = re.compile(NORMAL)
_LAW_FOLLOWS = re.compile(rf"{NORMAL}|\s*mu\b")
_BEFORE_LIMIT = re.compile(r"(?:int|sum|prod)(?:\\limits)?\s*\^(?:\{[^{}]*\}|\\[a-z]+|.)\s*$")
_STAR = re.compile(
    r"[_^]\s*(?P<brace>\{\s*)?(?:[*∗]|\\ast(?![A-Za-z])|(?P<label>⋆|\\star(?![A-Za-z])))(?(brace)\s*\})"
)
_MAY_BE_COMPLEX = re.compile(r"[A-Z].*|[gu-z]\d*|xi|zeta")  # or a vector or a matrix, which has an adjoint
_INDEX = re.compile(r"_([a-z])(?=[A-Za-z]_)")  # as in a_ib_i
_ONE_NAME = re.compile(r"\s*\\?[A-Za-z]+(?:_\w|_\{\w+\})?\s*(\})")
_HAS_CALCULUS = re.compile(r"[∫∮]|\bo?int(?![a-z])|\bd(?:\^\d)? ?/ ?d")


class PaperScanner(Scanner):
    """In typed text, 2ab is a product if a and b are among the `letters`, and ab is not among the `names`."""

    def __init__(self, text: str, letters: Collection[str] = (), names: Collection[str] = ()) -> None:
        super().__init__(text)
        self.known_letters, self.names = letters, names
        self.in_matrix = False  # A covariance is read as the list of its entries.

    def row(self, text: str, at: int, end: int) -> int:
        return self.emit(",", text, at, end) if self.in_matrix else super().row(text, at, end)

    def word(self, text: str, at: int, end: int) -> int:
        stem = text.partition("_")[0]
        after = at + len(stem)
        if stem in ("E", "P") and _AVERAGES.match(self.text, after):
            return self.emit("𝔼" if stem == "E" else "ℙ", stem, at, after)
        if stem in _KINDS and stem != "sim":
            return self.emit(_KINDS[stem], stem, at, after)
        is_differential = stem[0] == "d" and (
            stem[1:] in (*GREEK_NAMES, "lam") or (stem[1:].isalpha() and len(stem) == 2)
        )
        if is_differential and _HAS_CALCULUS.search(self.text):
            return self.emit("name", "d", at, at + 1)
        if stem in ("Re", "Im"):
            return self.emit("name", stem, at, after)
        is_word = stem in (*WORDS, *KEYWORDS, *self.names) or calls.find(stem) or text in self.names
        if not is_word and 1 < len(stem) < 4 and all(x in self.known_letters for x in stem):
            for k, letter in enumerate(stem, at):
                self.emit("name", letter, k, k + 1)
            return after
        return super().word(text, at, end)

    def whole_word(self, word: str, at: int, end: int) -> int:
        if word in _KINDS or (word in ("E", "P") and _AVERAGES.match(self.text, end)):
            return self.emit(_KINDS.get(word) or ("𝔼" if word == "E" else "ℙ"), word, at, end)
        return super().whole_word(word, at, end)

    def font(self, braced: re.Match[str], at: int) -> int:
        word = braced[1].strip()
        if word in (*_KINDS, "Re", "Im", "d") or (word in ("E", "P") and self.text.startswith("\\op", at)):
            return self.whole_word({"E": "𝔼", "P": "ℙ"}.get(word, word), at, braced.end())
        return super().font(braced, at)

    def command(self, text: str, at: int, end: int) -> int:
        if text in ("\\limits", "\\nolimits"):
            return end
        if text == "\\dd" and re.search(r"\\o?int|frac\s*\{\s*\\dd", self.text):
            return self.emit("name", "d", at, end)
        if text in ("\\begin", "\\end") and (matrix := _MATRIX.match(self.text, end)):
            self.in_matrix = text == "\\begin"
            return self.emit("(" if self.in_matrix else ")", text, at, matrix.end())
        if text in ("\\mathbf", "\\bm", "\\boldsymbol") and re.match(r"[\s{]*0", self.text[end:]):
            return end
        if text in _KINDS or text in _NAMES:
            return self.symbol(text, at, end)
        letter = _LETTER.match(self.text, end)
        name = canonical_name(letter[1] or letter[2]) if letter else ""
        if letter and (len(name) == 1 or name in GREEK_NAMES):
            if accent := _ACCENT.fullmatch(text):
                return self.emit("name", f"{name}_{accent[1].replace('overline', 'bar')}", at, letter.end())
            if text in ("\\mathbb", "\\mathds") and name in ("E", "P", "V"):
                return self.emit({"E": "𝔼", "P": "ℙ", "V": "Var"}[name], name, at, letter.end())
            if text in _FONTS and (text != "\\mathbf" or name in ("E", "P")):
                return self.whole_word(name, at, letter.end())
        return super().command(text, at, end)

    def string(self, text: str, at: int, end: int) -> int:
        """The quotes in f'g' are primes, unless they give an option."""
        is_option = self.tokens and self.tokens[-1].kind in ("=", ",")
        return super().string(text, at, end) if is_option else self.symbol(text[0], at, at + 1)

    def subscript(self, text: str, at: int, end: int) -> int:
        """On an operator it is a limit or a variable, and not part of a name."""
        if star := self.star(at):
            return star
        is_limit = (self.tokens and self.tokens[-1].kind in BINDERS) or _BEFORE_LIMIT.search(self.text[:at])
        if is_limit and text == "_":
            return self.emit("_", text, at, end)
        if index := _INDEX.match(self.text, at):
            return self.emit("subscript", index[1], at, index.end())
        return super().subscript(text, at, end)

    def star(self, at: int) -> int | None:
        """The star of q^* is part of the name, unless it could be a conjugate."""
        name = next((x for x in reversed(self.tokens) if x.kind != "subscript"), None)
        if not (name and name.kind == "name" and (star := _STAR.match(self.text, at))):
            return None
        if star[0][0] == "^" and not star["label"] and _MAY_BE_COMPLEX.fullmatch(name.text):
            advice = f"For a label write {name.text}_*, and for a conjugate use Re and Im."
            raise refusal(f"This star could be a label or a conjugate. {advice}", self.text, at)
        return self.emit("subscript", "star", at, star.end())

    def symbol(self, text: str, at: int, end: int) -> int:
        if text == "^" and (star := self.star(at)):
            return star
        if text in _KINDS or (text == "~" and _LAW_FOLLOWS.match(self.text, end)):
            self.emit(kind := _KINDS.get(text, "sim"), text, at, end)
            normal = _NORMAL.match(self.text, end) if kind == "sim" else None
            return self.emit("name", "N", end, normal.end()) if normal else end
        is_after_d = text == "{" and self.tokens and self.tokens[-1][:2] == ("name", "d")
        if is_after_d and (variable := _ONE_NAME.match(self.text, end)):  # \dd{x}
            self.scan(end, variable.start(1))
            return variable.end()
        if text == "&" and self.in_matrix:
            return self.row(text, at, end)
        if text in _NAMES:
            return self.emit("name", _NAMES[text], at, end)
        return super().symbol(text, at, end)
