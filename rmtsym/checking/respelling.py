"""A step as it was typed, with its LaTeX spelled in Unicode. It stays text: nothing is handed to MathJax."""

import re

from rmtsym.checking.macros import argument
from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing.infix import prefixed
from rmtsym.core.printing.characters import GREEK

_SIGNS = (
    {name: letter for letter, name in GREEK.items()}
    | {"int": "∫", "oint": "∮", "sum": "∑", "prod": "∏", "partial": "∂", "infty": "∞", "ell": "ℓ", "top": "⊤"}
    | {
        "cdot": "·",
        "times": "×",
        "sim": "∼",
        "in": "∈",
        "pm": "±",
        "le": "≤",
        "leq": "≤",
        "ge": "≥",
        "geq": "≥",
        "|": "‖",
        "langle": "⟨",
        "rangle": "⟩",
    }
    | dict.fromkeys(("left", "right", "big", "Big", "bigl", "bigr", "Bigl", "Bigr", "limits", "!"), "")
    | dict.fromkeys((",", ";", ":", " ", "quad", "qquad"), " ")
)
_FONTS = (
    "mathbb",
    "mathbf",
    "mathcal",
    "mathrm",
    "mathscr",
    "mathsf",
    "bm",
    "boldsymbol",
    "text",
    "operatorname",
)
_TOKEN = re.compile(r"\\([A-Za-z]+|.)|[_^{]|.", re.DOTALL)
_RAISED = str.maketrans("0123456789-⊤", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻ᵀ")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def in_unicode(text: str) -> str:
    r"""Text without a backslash is left as it is, and so is LaTeX that is not whole.

    >>> in_unicode(r"\mathbb{E}\left[(\sqrt\tau\,\xi)^2\right] = \frac{\tau + 1}{2}")
    '𝔼[(√τ ξ)²] = (τ + 1)/2'
    """
    try:
        return _spelled(prefixed(text)) if "\\" in text else text
    except (RmtsymError, RecursionError):
        return text


def _spelled(text: str) -> str:
    parts, at = [], 0
    while token := _TOKEN.match(text, at):
        name, at = token[1], token.end()
        if name in ("frac", "tfrac", "dfrac"):
            above, at = argument(text, at)
            below, at = argument(text, at)
            fraction = f"{_bracketed(_spelled(above))}/{_bracketed(_spelled(below))}"
            is_whole_term = re.search(r"(?:^|[-+=(\[])\s*$", text[: token.start()]) and re.match(
                r"\s*(?:$|[-+=)\]])", text[at:]
            )
            parts.append(fraction if is_whole_term else f"({fraction})")
        elif name in _FONTS or (name == "sqrt" and not text.startswith("[", at)) or token[0] in "_^{":
            inner, at = argument(text, at - (token[0] == "{"))
            parts.append(_marked(name or token[0], _spelled(inner)))
        else:
            parts.append(_SIGNS.get(name, name) if name else token[0])
    return "".join(parts)


def _marked(mark: str, inner: str) -> str:
    if mark == "^":
        return inner.translate(_RAISED) if re.fullmatch(r"-?\d+|⊤", inner) else f"^{_bracketed(inner)}"
    if mark == "_":
        return inner.translate(_LOWERED) if inner.isdecimal() else f"_{_bracketed(inner)}"
    if mark == "sqrt":
        return f"√{_bracketed(inner)}"
    return "𝔼" if (mark, inner) == ("mathbb", "E") else inner


def _bracketed(text: str) -> str:
    return text if len(text) == 1 or text.isdecimal() else f"({text})"
