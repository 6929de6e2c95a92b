"""The layout tree as one line of Unicode."""

import re
from itertools import pairwise
from types import MappingProxyType

from rmtsym.core.printing import tree
from rmtsym.core.printing.characters import GREEK, SUPERSCRIPT
from rmtsym.core.printing.tree import Atom, Fence, Node, Power, Root

_CLOSING = MappingProxyType({"(": ")", "[": "]", "{": "}", "|": "|", "⌊": "⌋", "⌈": "⌉", "": ""})


def render(node: Node) -> str:
    match node := tree.spelled_out(tree.slashed(node)):
        case Atom() | tree.Operator():
            return node.text
        case tree.Row(items):
            return "".join(map(render, items))
        case tree.Product(factors):
            parts = [(factor, render(factor)) for factor in factors]
            return parts[0][1] + "".join("·" * _needs_dot(*a, *b) + b[1] for a, b in pairwise(parts))
        case Power(base, exponent):
            raised = render(exponent)
            if re.fullmatch("−?[0-9]+|[+−ᵀ]", raised):
                return render(base) + raised.translate(SUPERSCRIPT)
            return f"{render(base)}^{raised if _is_simple(exponent) else f'({raised})'}"
        case Root(body):
            return "√" + render(body if _is_simple(body) else Fence(body))
        case Fence(body, shape):
            inside = render(body)
            return f"abs({inside})" if shape == "|" and "|" in inside else shape + inside + _CLOSING[shape]
        case tree.Call(head, arguments):
            return render(head) + render(arguments)
        case tree.Limits(sign, below, above):
            return sign.text + _limit("_", below) + (_limit("^", above) if above else "")
    raise TypeError(node)


def _is_simple(node: Node) -> bool:
    return isinstance(node, Atom) and node.kind != "word"


def _limit(mark: str, node: Node) -> str:
    text = render(node)
    return mark + (text if len(text) == 1 else f"{{{text}}}")


def _needs_dot(left: Node, before: str, right: Node, after: str) -> bool:
    """Factors touch only where they cannot be read as one name, one number or a function call."""
    raised = isinstance(left, Power)
    coefficient = isinstance(left, Fence) and isinstance(left.body, tree.Fraction)
    if coefficient or (raised and before[-1] not in "⁰¹²³⁴⁵⁶⁷⁸⁹ᵀ"):
        return True
    left, right = (node.base if isinstance(node, Power) else node for node in (left, right))
    number = isinstance(left, Atom) and left.kind == "number" and not raised
    bracket = isinstance(left, Fence) and left.shape == "("
    letter = isinstance(left, Atom) and left.kind in ("letter", "head") and "_" not in left.text
    matrix = isinstance(left, Atom) and left.kind == "matrix" and (raised or "_" not in left.text)
    if isinstance(right, Atom) and right.kind == "matrix":
        return not (number or bracket or letter or matrix)
    if matrix and isinstance(right, Fence):
        return False
    if isinstance(right, Root):
        return raised or not (number or bracket or letter)
    if isinstance(right, Fence) and right.shape == "(":
        return not (number or bracket or (letter and (raised or before == "π")))
    if isinstance(right, Atom) and right.kind in ("letter", "head") and right.text != "e":
        ended = raised or before[-1] in "₀₁₂₃₄₅₆₇₈₉₊₋" or (before in GREEK and after[0] in GREEK)
        return not (number or bracket or (letter and (ended or before == "π")))
    return True
