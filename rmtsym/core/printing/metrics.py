"""Upper estimates of the width of Computer Modern at 10 pt, in points."""

import re
from functools import lru_cache
from types import MappingProxyType

from rmtsym.core.printing.characters import GREEK, MATH

LINE = 345.0  # The text width of a 10 pt article.


def _table(*classes: tuple[float, str]) -> dict[str, float]:
    return {token: width for width, tokens in classes for token in tokens.split()}


_UPRIGHT = MappingProxyType(
    _table(
        (2.8, "i l . , ; : ! ' ` [ ] |"),
        (4.0, "f j r s t I ( ) -"),
        (4.5, "c e z"),
        (5.0, "a o 0 1 2 3 4 5 6 7 8 9 / *"),
        (5.6, "b d g h k n p q u v x y J S"),
        (8.4, "m % #"),
        (10.5, "M W"),
    )
    | {" ": 4.5}
)
_ITALIC = MappingProxyType(
    {f"\\{name}": 8.4 if name[0].isupper() else 6.9 for name in GREEK.values()}
    | _table(
        (0.0, r"{ } ^ _ \mathrm \mathbf \mathbb \mathcal \operatorname \text \left \right \big"),
        (0.0, r"\bar \tilde \hat"),
        (1.7, r"\,"),
        (3.0, r". ! ' | \lvert \rvert"),
        (4.5, r"( ) [ ] , ; c i l t \ell"),
        (5.0, r"0 1 2 3 4 5 6 7 8 9 / e o r s \{ \}"),
        (5.6, r"a b d g j k p q v y z \tau \rho \xi \nu \zeta"),
        (6.1, r"f h n u x \pi \sigma \lambda \mu"),
        (7.8, r"w + - = < > \le \ge \ne \sim \times \top"),
        (11.0, r"m M N W \infty \to \int \quad"),
        (14.5, r"\sum \prod"),
    )
    | {" ": 0.0, "\\ ": 3.4}
)
_TOKEN = re.compile(r"\\(text|mathrm|operatorname)\{([^\\{}]*)\}|\\[A-Za-z]+|\\?.")
_NAMED = re.compile(r"\\((?:arc)?(?:sin|cos|tan|cot)h?|sec|csc|log|exp|max|min|lim)")


def text_width(text: str) -> float:
    """The width of upright text. A character that is not known may be printed as its code point."""
    return sum(
        _UPRIGHT.get(c, 7.9 if c.isascii() else 10.0 if ord(c) < 0x250 or c in MATH else 56.0) for c in text
    )


@lru_cache(maxsize=1024)
def math_width(tex: str) -> float:
    """The width of a run of symbols, without the space that TeX puts round its operators."""
    width, end = 0.0, 0
    for match in _TOKEN.finditer(tex):
        token = match[0]
        if match[1]:
            step = text_width(match[2]) + 1
        elif named := _NAMED.fullmatch(token):
            step = text_width(named[1])
        else:
            step = _ITALIC.get(token, 9.5 if len(token) == 1 else 12.0)
        if token == "_" and (script := re.match(r"_\{[^{}]*\}", tex[match.start() :])):
            end = match.start() + script.end()
        width += step * 0.85 + 0.2 if match.start() < end else step
    return width
