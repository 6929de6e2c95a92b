"""Characters that pdflatex cannot take as they are."""

import re
import unicodedata
from itertools import pairwise
from types import MappingProxyType

_GREEK = (
    "αalpha βbeta γgamma δdelta εepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi ρrho "
    "σsigma τtau υupsilon φphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon "
    "ΦPhi ΨPsi ΩOmega ℓell ϵvarepsilon ϑvartheta ϕvarphi ϱvarrho ςvarsigma"
)
_SIGNS = (
    "·cdot ⋅cdot ×times ÷div ±pm ∓mp ≤le ≥ge ≠ne ≈approx ≡equiv ∼sim ∝propto ≪ll ≫gg →to ←leftarrow "
    "↔leftrightarrow ↦mapsto ⇒Rightarrow ⇔Leftrightarrow ∞infty √surd ∂partial ∇nabla ∫int ∑sum ∏prod "
    "∈in ∉notin ⊂subset ∪cup ∩cap ∧wedge ∨vee ¬neg ∀forall ∃exists ∘circ ⊗otimes ⊤top ⟨langle ⟩rangle "
    "‖Vert ⌊lfloor ⌋rfloor ⌈lceil ⌉rceil …ldots µmu \\backslash ~sim ≃simeq"
)
_RAISED, _LOWERED, _LEVEL = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "₀₁₂₃₄₅₆₇₈₉₊₋", "0123456789+-"
SUPERSCRIPT = MappingProxyType(str.maketrans(_LEVEL + "−", _RAISED + "⁻"))
SUBSCRIPT = MappingProxyType(str.maketrans(_LEVEL, _LOWERED))
FROM_SUBSCRIPT = MappingProxyType(str.maketrans(_LOWERED, _LEVEL))
GREEK = MappingProxyType({entry[0]: entry[1:] for entry in _GREEK.split()})

MATH = MappingProxyType(
    {entry[0]: "\\" + entry[1:] for entry in f"{_GREEK} {_SIGNS}".split()}
    | {char: f"{{}}^{{{level}}}" for char, level in zip(_RAISED + "ⁿ", _LEVEL + "n", strict=True)}
    | {char: f"{{}}_{{{level}}}" for char, level in zip(_LOWERED + "ₐᵢⱼₖₙ", _LEVEL + "aijkn", strict=True)}
    | {"−": "-", "<": "<", ">": ">", "|": "|", "{": r"\{", "}": r"\}", "$": r"\$", "′": "{}'"}
    | {"½": r"\frac{1}{2}", "°": r"{}^{\circ}", "ℝ": r"\mathbb{R}", "ℂ": r"\mathbb{C}", "𝔼": r"\mathbb{E}"}
    | {"ᵀ": r"{}^{\top}", "″": "{}''"}
    | {"𝟙": r"\mathbf{1}", "𝒩": r"\mathcal{N}", "✓": r"\checkmark"}
)
# Only what the default fonts hold: \textdollar and its kin would call for bitmap fonts.
_TEXT = MappingProxyType(
    {char: "\\" + char for char in "%_&#"}
    | {char: f"{{{char}}}" for char in "[*"}  # After \\, these would be read as its options.
    | {"^": r"\^{}", '"': r"\texttt{\char34}", "`": "{`}", "$": r"{\char36}"}
    | {"–": "{--}", "—": "{---}", "‘": "{`}", "’": "{'}", "“": "{``}", "”": "{''}"}
    | {"ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}", "ı": r"\i{}"}
    | {"æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}"}
)
_ACCENTS = MappingProxyType(
    dict(
        zip(
            "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
            "`'^~=u.\"rHvc",
            strict=True,
        )
    )
)


def code_point(char: str) -> str:
    return f"U+{ord(char):04X}"


def escape(s: str) -> str:
    r"""Any text as text-mode LaTeX, in ASCII. What has no spelling is shown by its code point.

    >>> print(escape("Péché: 5% of τ"))
    P\'{e}ch\'{e}: 5\% of \ensuremath{{\tau}}
    """
    chars = unicodedata.normalize("NFC", s)
    # The empty group keeps TeX from joining -- into a dash, or two apostrophes into a quotation mark.
    return "".join(_escaped(a) + "{}" * (a == b and a in "-'") for a, b in pairwise(chars + " "))


def wrappable(text: str) -> str:
    """Escaped text that may also break inside a long word, and after a character shown by its code point."""
    text = re.sub(r"\S{16}(?=\S{4})", "\\g<0>\0", unicodedata.normalize("NFC", text).replace("\0", " "))
    tex = r"\allowbreak{}".join(map(escape, text.split("\0")))
    return re.sub(r"U\+[0-9A-F]{4,6}\](?=\{\[\}U)", r"\g<0>\\hfil\\allowbreak\\hfilneg{}", tex)


def _escaped(char: str) -> str:
    if char in _TEXT:
        return _TEXT[char]
    if char in MATH:
        return rf"\ensuremath{{{{{MATH[char]}}}}}"
    if char.isspace():
        return " "
    if char.isascii() and char.isprintable():
        return char
    letter, *marks = list(unicodedata.normalize("NFD", char))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        letter = r"\i" if letter == "i" else letter
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"{{[}}{code_point(char)}]"
