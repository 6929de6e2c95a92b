"""Tables of the ways in which typed text, Unicode and LaTeX spell the same token."""

from types import MappingProxyType

from rmtsym.core.parsing.names import GREEK_NAMES, VARIANTS

# Each key is a token, and its value lists the other spellings.
_OPERATORS = {
    "+": "",
    "-": "− – ‐ ‑",
    "*": r"· ⋅ × ∗ ∙ • \cdot \times \ast",
    "/": r"÷ ⁄ ∕ \div",
    "^": "ˆ",
    "**": "",
    "!": "",
    ",": "",
    ";": "",
    ".": "",
    ":": r"\colon",
    "=": "",
    ":=": r"≔ ≜ ≡ ≈ ↦ -> \coloneqq \triangleq \equiv \approx \mapsto",
    "==": "",
    "!=": r"≠ \ne \neq",
    "<": r"\lt",
    ">": r"\gt",
    "<=": r"≤ ⩽ \le \leq \leqslant",
    ">=": r"≥ ⩾ \ge \geq \geqslant",
    "and": r"& && ∧ \land \wedge \&",
    "or": r"∨ \lor \vee",
    "not": r"~ ¬ \neg \lnot",
    "(": "",
    ")": "",
    "[": r"\lbrack ⟦ \llbracket",
    "]": r"\rbrack ⟧ \rrbracket",
    "{": "",
    "}": "",
    "\\{": r"\lbrace",
    "\\}": r"\rbrace",
    "|": r"∣ \vert",
    "\\lvert": "",
    "\\rvert": "",
    "\\lfloor": "⌊",
    "\\rfloor": "⌋",
    "\\lceil": "⌈",
    "\\rceil": "⌉",
    "\\frac": r"\dfrac \tfrac \cfrac \nicefrac",
    "\\sqrt": "",
    "√": "",
    "∛": "",
    "\\\\": r"\cr",
    "𝟙": "𝟏 𝕀",
}
OPERATORS = MappingProxyType({s: token for token, more in _OPERATORS.items() for s in (token, *more.split())})
# Between numbers, these are not "or" and "and".
LATTICE = MappingProxyType({"∨": "max", "\\vee": "max", "∧": "min", "\\wedge": "min"})
CLOSERS = MappingProxyType(
    {"(": ")", "[": "]", "{": "}", "\\{": "\\}", "|": "|"}
    | {"\\lvert": "\\rvert", "\\lfloor": "\\rfloor", "\\lceil": "\\rceil", "\\begin": "\\end"}
)
KEYWORDS = MappingProxyType(
    {word: word for word in ("if", "else", "and", "or", "not", "for", "in")}
    | {"when": "for", "otherwise": "else", "elsewhere": "else", "If": "if", "Otherwise": "else"}
)
SUPERSCRIPTS = MappingProxyType(dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿᵗˣᵃᵖᵏ", "0123456789+-ntxapk", strict=True)))
FRACTIONS = MappingProxyType({"½": "12", "⅓": "13", "⅔": "23", "¼": "14", "¾": "34", "⅙": "16", "⅛": "18"})

# Words that stay whole in LaTeX, where other runs of letters are products.
WORDS = GREEK_NAMES | {
    *VARIANTS,
    "lam",
    "eps",
    "snr",
    "True",
    "False",
    "None",
    "Piecewise",
    "inf",
    "oo",
    "nan",
}
FONTS = frozenset(
    {"operatorname", "mathrm", "mathit", "mathsf", "mathtt", "mathop", "mbox"}
    | {"text", "textrm", "textit", "textsf", "texttt", "textup", "textsc", "textnormal"}
)

_SETS = "Write the set as inequalities, such as 0 < t < 1."
_CALCULUS = "Derivatives, sums and integrals are not read. Write out the result."
ADVICE = MappingProxyType(
    dict.fromkeys(("\\in", "∈", "\\notin"), _SETS)
    | dict.fromkeys(("'", "′", "\\prime", "\\partial", "∂", "\\int", "∫", "\\sum", "∑", "\\prod"), _CALCULUS)
    | dict.fromkeys(("\\pm", "±", "\\mp"), "Choose one sign.")
    | dict.fromkeys(("\\|", "‖", "\\Vert", "\\lVert"), "For an absolute value, write |t|.")
    | dict.fromkeys(("\\hat", "\\bar", "\\tilde"), "Use a plain name, such as a_hat.")
    | dict.fromkeys(("%", "//"), "Write it with floor.")
    | {"\\mathbb": "Only the indicator \\mathbb{1} is read."}
)
