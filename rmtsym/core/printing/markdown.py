"""Text and mathematics for Markdown, as GitHub and Jupyter read it."""

import html
import re
from types import MappingProxyType

from rmtsym.core.printing.prose import runs

# Markdown would take these for its own escapes, tags or columns before the mathematics is typeset.
_IN_WORDS = MappingProxyType(
    {r"\,": r"\thinspace ", r"\!": r"\negthinspace ", r"\{": r"\lbrace ", r"\}": r"\rbrace "}
    | {r"\\": r"\cr ", "<": r"\lt ", ">": r"\gt ", "|": r"\vert ", "*": r"\ast ", "`": "‘", "_": " _ "}
)
_SIGNS = re.compile(r"(?<![A-Za-z])[+=/()\[\]0-9]+$")
_FRAGILE = re.compile(r"\\\\\n|\\.|[<>|*`]|(?<![A-Za-z0-9])_")


def escape(text: str) -> str:
    r"""Any text as one line that holds no markup.

    >>> print(escape("1. a_b <i> | *"))
    1\. a\_b &lt;i&gt; \| \*
    """
    return re.sub(r"^(\d*)([-+=]|(?<=\d)[.)])", r"\1\\\2", _inert(" ".join(text.split())))


def _inert(text: str) -> str:
    text = re.sub(r"[\\`*_\[\]#|~^{}$]", r"\\\g<0>", html.escape(text, quote=False))
    return text.replace(r"\$", r"<span>\$</span>")  # MathJax pairs no dollar signs across elements.


def _math(tex: str) -> str:
    tex = re.sub(r"\\operatorname\*(\{\w+\})", r"\\mathop{\\mathrm\1}", tex)
    return _FRAGILE.sub(lambda match: _IN_WORDS.get(match[0], match[0]), tex).strip()


def inline(tex: str) -> str:
    return f"${_math(tex)}$"


def displayed(tex: str) -> str:
    return f"$$\n{_math(tex)}\n$$"


def paragraph(sentence: str) -> str:
    r"""A sentence that holds symbols.

    >>> print(paragraph("Here p/n is c_1."))
    Here $p/n$ is $c_{1}$.
    """
    merged: list[tuple[bool, str]] = []
    for is_math, run in runs(" ".join(sentence.split()), whole=True):
        # GitHub opens no formula straight after a sign or a digit, so these join the formula.
        if is_math and merged and (signs := _SIGNS.search(merged[-1][1])):
            words, run = merged.pop()[1][: signs.start()], signs[0] + run
            if words:
                merged.append((False, words))
            elif merged:
                run = merged.pop()[1] + run
        merged.append((is_math, run))
    text = "".join(inline(run) if is_math else _inert(run) for is_math, run in merged)
    return re.sub(r"^(\d+)\.(?= )", r"\1\\.", text)
