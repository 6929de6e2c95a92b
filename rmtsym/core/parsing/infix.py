r"""TeX's infix commands, \over and \choose, as the prefix commands that the parsers read."""

import re

from rmtsym.core.parsing.tree import refusal

_COMMANDS = {"\\over": "\\frac", "\\choose": "\\binom"}
_DELIMITER = r"(?![A-Za-z])\s*(?:\\[A-Za-z]+|\\?.)"
_MARK = re.compile(
    rf"(?P<open>\{{|\\left{_DELIMITER}|\\begin\{{[^{{}}]*\}})|(?P<close>\}}|\\right{_DELIMITER}|\\end\{{[^{{}}]*\}})"
    r"|(?P<cell>&|\\\\|\$)|(?P<infix>\\(?:over|choose)(?![A-Za-z]))|\\.",
    re.DOTALL,
)


def prefixed(text: str) -> str:
    r"""As in TeX, the command divides the whole of its group, \left ... \right or cell.

    >>> print(prefixed(r"1 + {a \over b + {n \choose k}}"))
    1 + \frac{a }{ b + \binom{n }{ k}}
    """
    while infix := next((x for x in _MARK.finditer(text) if x["infix"]), None):
        first = _boundary(list(_MARK.finditer(text, 0, infix.start()))[::-1], "close")
        last = _boundary(list(_MARK.finditer(text, infix.end())), "open")
        if last and last["infix"]:
            raise refusal(f"This {last[0]} shares a group with another. Add braces.", text, last.start())
        start, end = first.end() if first else 0, last.start() if last else len(text)
        whole = f"{_COMMANDS[infix[0]]}{{{text[start : infix.start()]}}}{{{text[infix.end() : end]}}}"
        is_braced = bool(first and last and (first[0], last[0]) == ("{", "}"))
        text = text[: start - is_braced] + whole + text[end + is_braced :]
    return text


def _boundary(marks: list[re.Match[str]], inward: str) -> re.Match[str] | None:
    """The first of the marks that is in no inner group."""
    depth = 0
    for mark in (x for x in marks if x.lastgroup):
        if not depth and mark.lastgroup != inward:
            return mark
        if mark.lastgroup in ("open", "close"):
            depth += 1 if mark.lastgroup == inward else -1
    return None
