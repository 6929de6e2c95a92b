"""Text to tokens. Typed text, Unicode and LaTeX come out in one alphabet."""

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from rmtsym.core.parsing import calls, spelling
from rmtsym.core.parsing.limits import check_length
from rmtsym.core.parsing.names import GREEK, GREEK_NAMES, SUBSCRIPTS, VARIABLES, VARIANTS, canonical_name
from rmtsym.core.parsing.tree import refusal


class Token(NamedTuple):
    """`kind` is number, name, subscript, string or end; for any other token it is the token itself."""

    kind: str
    text: str
    at: int
    end: int


# Alternatives are tried in order. The name of each is the method of `Scanner` that handles it.
_PATTERNS = {
    "number": r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?",
    "word": r"(?:(?i:leaky|hard|soft|quick|squared|sparse)[ -](?=(?i:[rg]elu|tanh|s[hiw][a-z]+|plus|max)))?"
    r"[A-Za-z][A-Za-z0-9]*(?:(?:_|\.(?=[A-Za-z]))[A-Za-z0-9]+)*",
    "begin": r"\\begin\{d?cases\*?\}"
    r"|\\left\s*(?:\\\{|\\lbrace)\s*\\begin\{(?:array\}\s*\{[lcr ]*|matrix|aligned)\}",
    "finish": r"\\end\{d?cases\*?\}|\\end\{(?:array|matrix|aligned)\}\s*\\right\s*\.",
    "row": r"\\\\(?:\[[0-9.]+(?:pt|ex|em|mm)\])?",
    "bar": r"\\(?:left|right|[bB]igg?[lr])\s*(?:\||\\vert(?![A-Za-z]))",
    "skip": r"[\s\u200b\u2061\u2062$]+|\\[,;:! ()\[\]\n]|\\(?:begin|end)\{(?:equation|align|displaymath)\*?\}"
    r"|\\(?:label|tag|hspace)\{[^{}]*\}|&(?=\s*:?=)"
    r"|\\(?:left|right|[bB]igg?[lr]?|q?quad|(?:display|text)style|nonumber|notag)(?![A-Za-z])",
    "indicator": r"\\(?:mathbbm?|mathbf|mathds|bm|boldsymbol|textbf)\s*(?:\{\s*[1I]\s*\}|[1I])|\{\\bf\s*1\}",
    "roman": r"\{\\rm\s+[A-Za-z][A-Za-z0-9]*\s*\}",
    "command": r"\\(?:[A-Za-z]+|.)",
    "subscript": f"_|[{''.join(SUBSCRIPTS)}]+",
    "superscript": f"[{''.join(spelling.SUPERSCRIPTS)}]+",
    "string": r"'[a-z]+'|\"[a-z]+\"",
    "symbol": r"\*\*|//|[<>=!:]=|&&|->|.",
}
_TOKEN = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _PATTERNS.items()), re.DOTALL)
_IS_LATEX = re.compile(r"[\\{$]")
_BRACED = re.compile(r"\*?\s*\{((?:[^{}]|\{[^{}]*\})*)\}")
_LABEL = re.compile(r"[+-]|[A-Za-z0-9]+(?:_[A-Za-z0-9]+)*")
_BARE_SUBSCRIPT = re.compile(r"[+-]|[0-9]+|[A-Za-z]+|\\[A-Za-z]+(?:(?<=text|thrm)\{\w+\})?|[^\W\d_]")
_LETTERS = re.compile(r"([A-Za-z]+)([0-9]*)")
_CONSTANT = re.compile(r"(sqrt|cbrt|exp|ln|log)_?([0-9]+|[0-9]*pi)")
_DIGITS = re.compile(r"[0-9]*")
# What is left of \tau, \nu, \rho, \frac, \beta, \alpha or \varphi in a Python string that is not raw.
_LOST_BACKSLASH = re.compile(
    r"[\a\b\f\v]|\t(?:au|anh?|heta|imes|ext[a-z]*|frac)(?![A-Za-z])|\n(?:u|eq?)(?![A-Za-z])|\r(?:ho|ight|vert)"
)


def tokenize(text: str, dialect: "Callable[[str], Scanner] | None" = None) -> list[Token]:
    """A dialect is a scanner that knows more symbols."""
    check_length(text)
    require_whole(text)
    scanner = (dialect or Scanner)(text if text.isascii() else "".join(map(_plain, text)))
    scanner.scan(0, len(text))
    tokens = scanner.tokens
    while tokens and tokens[-1].kind in (".", ",", ";", "\\\\"):
        tokens.pop()
    end = tokens[-1].end if tokens else 0
    return [*tokens, Token("end", "", end, end)]


def require_whole(text: str) -> None:
    """Refuse LaTeX that has lost a backslash to Python."""
    if lost := _LOST_BACKSLASH.search(text):
        message = 'A backslash has become a control character. In Python, write LaTeX as r"\\tau".'
        raise refusal(message, text, lost.start())


def _plain(character: str) -> str:
    """The ordinary letter behind one copied from a PDF."""
    if unicodedata.name(character, "").startswith(("MATHEMATICAL ITALIC", "FULLWIDTH")):
        return unicodedata.normalize("NFKC", character)[0]
    return character


def _hides_variable(word: str) -> bool:
    """Whether a word looks like a Greek letter or a function run into the variable: alphat, sinx."""
    stem = word[:-1]
    return word[-1] in VARIABLES and (stem in spelling.WORDS or calls.find(stem) is not None)


class Scanner:
    """Each handler takes the span of a match, and returns the offset at which to go on."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens: list[Token] = []
        self.is_latex = _IS_LATEX.search(text) is not None
        self.open_cases = 0

    def scan(self, at: int, end: int) -> None:
        while at < end and (match := _TOKEN.match(self.text, at, end)):
            at = getattr(self, str(match.lastgroup))(match[0], at, match.end())

    def emit(self, kind: str, text: str, at: int, end: int) -> int:
        self.tokens.append(Token(kind, text, at, end))
        return end

    def skip(self, text: str, at: int, end: int) -> int:
        return end

    def number(self, text: str, at: int, end: int) -> int:
        return self.emit("number", text.replace("−", "-"), at, end)

    def string(self, text: str, at: int, end: int) -> int:
        return self.emit("string", text[1:-1], at, end)

    def begin(self, text: str, at: int, end: int) -> int:
        self.open_cases += 1
        return self.emit("\\begin", text, at, end)

    def finish(self, text: str, at: int, end: int) -> int:
        self.open_cases -= 1
        return self.emit("\\end", text, at, end)

    def row(self, text: str, at: int, end: int) -> int:
        return self.emit("\\\\", text, at, end)

    def bar(self, text: str, at: int, end: int) -> int:
        return self.emit("\\rvert" if "r" in text.replace("vert", "") else "\\lvert", text, at, end)

    def indicator(self, text: str, at: int, end: int) -> int:
        return self.emit("𝟙", text, at, end)

    def roman(self, text: str, at: int, end: int) -> int:
        return self.whole_word(text[4:-1].strip(), at, end)

    def whole_word(self, word: str, at: int, end: int) -> int:
        if word in spelling.KEYWORDS:
            return self.emit(spelling.KEYWORDS[word], word, at, end)
        return self.emit("name", canonical_name(word), at, end)

    def word(self, text: str, at: int, end: int) -> int:
        word = text.replace(" ", "_").replace("-", "_")
        stem = word.partition("_")[0]
        is_known = word in spelling.KEYWORDS or word in spelling.WORDS or calls.find(word) is not None
        if len(word) == 1 or is_known or "." in word or calls.is_not_elementwise(word):
            return self.whole_word(word, at, end)
        rest = self.text[end : end + 12].lstrip()
        is_keyword = rest.startswith("=") and not rest.startswith("==")
        is_called = rest.startswith(("(", "\\left(")) and len(stem) > 2
        if is_keyword or is_called:
            return self.whole_word(word, at, end)
        if self.is_latex and stem.rstrip("0123456789") not in spelling.WORDS and not _hides_variable(word):
            return self.letters(at)
        if constant := _CONSTANT.fullmatch(word):
            fix = f"{constant[1]}({constant[2]})"
            raise refusal(
                f"'{word}' could be one name or {fix}. Write {fix}, or another name.", self.text, at
            )
        is_short = len(word) == 2 and word.isalpha()
        if (
            _hides_variable(word)
            or re.fullmatch(r".*[0-9][tx]|[A-Za-z][b-df-hj-np-tv-z][tx]", word)
            or (is_short and (set(word) & set(VARIABLES) or (word[1] == "e" and rest.startswith("^"))))
        ):
            stem, last = word[:-1], word[-1]
            fix = f"{stem}({last})" if calls.find(stem) else f"{stem}*{last}"
            message = f"'{word}' could be one name or {fix}.{calls.suggestion(word) * (len(word) > 3)}"
            raise refusal(f"{message} Write {fix}, or give the parameter another name.", self.text, at)
        return self.whole_word(word, at, end)

    def letters(self, at: int) -> int:
        """In LaTeX, adjacent letters multiply. Digits belong to the last of them."""
        match = _LETTERS.match(self.text, at)
        assert match is not None
        run = match[1]
        if calls.find(run):
            return self.whole_word(run, at, match.end(1))
        if len(run) > 3 or (len(run) == 3 and "*" in self.text):
            message = (
                f"'{run}' could be one name or a product of letters.{calls.suggestion(run)} "
                f"Write \\mathrm{{{run}}} for the name, or put spaces between the letters."
            )
            raise refusal(message, self.text, at)
        for i, letter in enumerate(run[:-1], at):
            self.emit("name", letter, i, i + 1)
        return self.emit("name", run[-1] + match[2], match.end(1) - 1, match.end())

    def command(self, text: str, at: int, end: int) -> int:
        name = text[1:]
        if text in spelling.OPERATORS:
            return self.emit(spelling.OPERATORS[text], text, at, end)
        if name in spelling.FONTS and (braced := _BRACED.match(self.text, end)):
            return self.font(braced, at)
        if name in GREEK_NAMES or name in VARIANTS or calls.find(name) or calls.is_not_elementwise(name):
            return self.whole_word(name, at, end)
        if name == "infty":
            return self.emit("name", "inf", at, end)
        advice = (
            spelling.ADVICE.get(text) or calls.suggestion(name).strip() or "Write out what it stands for."
        )
        raise refusal(f"The LaTeX command {text} is not read. {advice}", self.text, at)

    def font(self, braced: re.Match[str], at: int) -> int:
        """Upright text: one name, or words such as 'if' with mathematics between them."""
        words = re.sub(r"(?<=\w)-(?=[A-Za-z]{3})", " ", braced[1].replace("\\_", "_")).split()
        joined = "_".join(words)
        is_bare = not self.text[braced.end() :].lstrip().startswith(("(", "_", "\\left"))
        if self.text.startswith("\\operatorname", at) and is_bare and not calls.find(joined):
            advice = calls.suggestion(joined) or " Write out its definition."
            raise refusal(f"Unknown function '{joined}'.{advice}", self.text, at)
        if calls.find(joined) or (len(words) == 1 and re.fullmatch(r"[A-Za-z]\w*", braced[1], re.ASCII)):
            return self.whole_word(joined, at, braced.end())
        if not (words and words[0].rstrip(".,;") in ("", *spelling.KEYWORDS)) and len(words) > 1:
            message = f"The text '{braced[1]}' is neither a name nor a condition. Leave it out."
            raise refusal(message, self.text, at)
        self.scan(*braced.span(1))
        return braced.end()

    def subscript(self, text: str, at: int, end: int) -> int:
        if text != "_":
            return self.emit("subscript", "".join(SUBSCRIPTS[c] for c in text), at, end)
        if braced := _BRACED.match(self.text, end):
            label = canonical_name(braced[1].replace("−", "-").strip() or "?")
            is_label = _LABEL.fullmatch(label) and not re.search(r"\\([lgn]eq?|[lg]t|in)", braced[1])
            return (
                self.emit("subscript", label, at, braced.end()) if is_label else self.emit("_", "_", at, end)
            )
        bare = _BARE_SUBSCRIPT.match(self.text, end)
        if bare is None:
            # Python's way round a reserved word.
            is_lambda = self.text.endswith("lambda", 0, at) and not self.is_latex
            return end if is_lambda else self.emit("_", "_", at, end)
        label = bare[0]
        if self.is_latex and label.isalpha() and len(label) > 1:
            message = f"The subscript could be '{label}' or only '{label[0]}'. Put it in braces."
            raise refusal(message, self.text, at)
        if not self.is_latex and label in "+-" and self.text[bare.end() : bare.end() + 1].isalnum():
            message = f"'{label}' could be a subscript or an operator. Put a space before or after it."
            raise refusal(message, self.text, end)
        return self.emit("subscript", canonical_name(label), at, bare.end())

    def superscript(self, text: str, at: int, end: int) -> int:
        plain = "".join(spelling.SUPERSCRIPTS[c] for c in text)
        self.emit("^", "^", at, at)
        self.emit("{", text, at, at)
        for part in re.findall(r"[0-9]+|.", plain):
            self.emit("number" if part.isdigit() else "name" if part.isalpha() else part, part, at, at)
        return self.emit("}", text, at, end)

    def symbol(self, text: str, at: int, end: int) -> int:
        if text == "&" and self.open_cases:
            return self.emit("&", text, at, end)
        if text == "~" and self.is_latex:
            return end
        if text in spelling.OPERATORS:
            return self.emit(spelling.OPERATORS[text], text, at, end)
        if text in GREEK:
            digits = _DIGITS.match(self.text, end)
            assert digits is not None
            return self.emit("name", GREEK[text] + digits[0], at, digits.end())
        if text in spelling.FRACTIONS:
            self.emit("\\frac", text, at, at)
            return self.emit("number", spelling.FRACTIONS[text], at, end)
        if text == "∞":
            return self.emit("name", "inf", at, end)
        advice = spelling.ADVICE.get(text, "Remove it, or write it in ASCII or LaTeX.")
        raise refusal(f"The symbol {text!r} is not read. {advice}", self.text, at)
