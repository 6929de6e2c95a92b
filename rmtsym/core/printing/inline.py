"""Formulas inside a sentence: roots and scripts take their operands, and neighbours share one formula."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from rmtsym.core.printing.characters import MATH

Piece = tuple[bool, str]  # True and LaTeX, or False and one character

_LONGEST = 30  # pieces under a root or in an exponent, where no line can break
_SCRIPT = re.compile(r"\{\}([_^])\{(.*)\}")
# A sentence is matched by its shape, which has one letter a piece: m is mathematics, and n is at home in it.
_TERM = r"[mn]+(?:\.[mn]+)*"
_FORMULA = re.compile(rf"(?<![^ ])o?{_TERM}(?:(?: o |o)o?{_TERM})*(?![^ .])")


def _shape(piece: Piece) -> str:
    is_math, x = piece
    if is_math:
        return "m"
    if x in "+−=<>≤≥≠≈≃→↔~×±":
        return "o"
    if x in "0123456789/()[]":
        return "n"
    return "m" if x in MATH else " " if x == " " else "." if x in ".,;:" else "w"


def _joined(pieces: Sequence[Piece]) -> str:
    tex = ""
    for is_math, x in pieces:
        part = x if is_math else "{,}" if x == "," else MATH.get(x, x)
        apart = re.search(r"\\[A-Za-z]+$", tex) and part[0].isalpha()
        tex += " " * bool(apart) + part
    return tex


def _operand(pieces: Sequence[Piece]) -> tuple[Sequence[Piece], int]:
    """What a root or a caret applies to, and the number of pieces that it takes up."""
    shape = "".join("m" if is_math else x if x in "0123456789.()" else "?" for is_math, x in pieces)
    if simple := re.match(r"m|\d+(\.\d+)?", shape):
        return pieces[: simple.end()], simple.end()
    depths = list(accumulate((x == "(") - (x == ")") for x in shape))
    if shape[:1] == "(" and 0 in depths:
        inside = pieces[1 : depths.index(0)]
        if inside and "w" not in map(_shape, inside):
            return inside, len(inside) + 2
    return (), 0


def attached(pieces: Sequence[Piece]) -> list[Piece]:
    """Each root with its radicand, and each script with the one before it or with its symbol."""
    found: list[Piece] = []
    k, is_bare = 0, False
    while k < len(pieces):
        (is_math, x), k = pieces[k], k + 1
        inside, count = _operand(pieces[k : k + _LONGEST]) if not is_math and x in "√^" else ((), 0)
        if count:
            body, k = _joined(attached(inside)), k + count
            found.append((True, rf"\sqrt{{{body}}}" if x == "√" else f"{{}}^{{{body}}}"))
        elif (is_math, x) == (False, "*") and is_bare and _shape((*pieces, (False, " "))[k]) in " .":
            found.append((True, found.pop()[1] + "{}_{*}"))  # a starred symbol, and not a product
        elif not is_math and (script := _SCRIPT.fullmatch(MATH.get(x, ""))):
            mark, level = script.groups()
            if k > 1 and not pieces[k - 2][0] and MATH.get(pieces[k - 2][1], "").startswith("{}" + mark):
                before = found.pop()[1][:-1]
                found.append((True, before + " " * level.isalpha() + level + "}"))
            else:
                found.append((True, found.pop()[1] + script[0][2:] if is_bare and mark == "^" else script[0]))
        else:
            found.append((is_math, x))
        is_bare = is_math and not re.search("['^]", x)
    return found


def _with_lists(pieces: Sequence[Piece]) -> list[Piece]:
    """The comma and space between arguments, as in N(0, 1), are mathematics."""
    shape = "".join(x if not is_math and x in "(),;" else _shape((is_math, x)) for is_math, x in pieces)
    calls = re.finditer(r"m\([mno.]+(?:[,;] [mno.]+)+\)", shape)
    commas = {k for call in calls for k in range(*call.span()) if shape[k : k + 2] in (", ", "; ")}
    return [(True, f"{x[1]} ") if k in commas else x for k, x in enumerate(pieces) if k - 1 not in commas]


def merged(pieces: Sequence[Piece]) -> Iterator[Piece]:
    """Symbols and the signs and numbers between them as one piece, so that TeX spaces and breaks it."""
    end, pieces = 0, _with_lists(pieces)
    for match in _FORMULA.finditer("".join(map(_shape, pieces))):
        if "m" in match[0] or re.match("on", match[0]):
            yield from (*pieces[end : match.start()], (True, _joined(pieces[match.start() : match.end()])))
            end = match.end()
    yield from pieces[end:]
