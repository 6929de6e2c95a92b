"""Notation that careful writers use with two meanings. Each rule gives the reason to refuse it, or None."""

from collections.abc import Collection, Sequence

from rmtsym.core.parsing import calls
from rmtsym.core.parsing.names import GREEK_NAMES
from rmtsym.core.parsing.tree import Node

# Letters that name a function as often as a number.
_ALWAYS_FUNCTIONS = frozenset({"f", "g", "E", "P"})
_OFTEN_FUNCTIONS = frozenset(
    {"h", "s", "u", "F", "G", "H", "Q", "sigma", "psi", "Psi", "theta", "Theta", "delta", "zeta", "chi"}
    | {"phi", "rho"}
)


def mentions(node: Node, variables: Collection[str]) -> bool:
    return any(name in variables for name in node.names())


def is_condition(node: Node) -> bool:
    node = node.ungrouped()
    return node.kind == "compare" or (node.kind == "call" and node.text in ("And", "Or", "Not"))


def juxtaposition(left: Node, right: Node, variables: Collection[str]) -> str | None:
    """Why `left right` may not be a product."""
    left, lead = left.ungrouped(("{",)), right
    is_part = False
    # A postfix operator, as in (t)_+, starts where its operand does.
    while lead.kind == "power" or (lead.kind == "call" and lead.args[:1] and lead.args[0].at == lead.at):
        is_part |= lead.text == "relu"
        lead = lead.args[0]
    lead = lead.ungrouped(("{",))
    if left.kind == "number" and right.kind == "quotient":
        if all(part.ungrouped().kind == "number" for part in right.args):
            return "A number before a fraction could be a mixed number or a product. Put + or * between them."
        return None
    if left.kind == "power" and (reason := _exponent_end(left, lead, variables)):
        return reason
    if lead.kind != "group":
        is_word = left.kind == "name" and len(left.text) > 3 and left.text not in GREEK_NAMES
        if is_word and left.text.isalpha() and (hint := calls.suggestion(left.text)):
            return f"'{left.text}' could be a misspelt function.{hint} For a product, write {left.text}*..."
        return None
    if left.kind == "name":
        return _application(left.text, lead, variables, is_part)
    if left.kind == "power" and left.args[0].text in _ALWAYS_FUNCTIONS | _OFTEN_FUNCTIONS:
        return _application(left.args[0].text, lead, variables)
    if left.kind == "power" or (left.kind == "call" and left.text == "indicator"):
        inside = lead.ungrouped()
        if inside.kind == "name" and inside.text in variables:
            return f"({inside.text}) could be an argument or a factor here. Remove it, or put * before it."
    return None


def _exponent_end(left: Node, right: Node, variables: Collection[str]) -> str | None:
    """e^2t and t^-a b: the factor may belong to the exponent."""
    base, exponent = left.args
    if exponent.kind == "group" or right.kind == "call":
        return None
    is_exponential = base.kind == "number" or (base.kind == "name" and base.text == "e")
    if exponent.kind == "negative" or (is_exponential and not mentions(exponent, variables)):
        return "It is unclear where the exponent ends. Bracket it, as in e^(2t), or write e^2*t."
    return None


def _application(name: str, group: Node, variables: Collection[str], is_part: bool = False) -> str | None:
    """A name before a bracket is a factor only where it cannot well be a function."""
    stem = name.partition("_")[0].rstrip("0123456789")
    inside = group.ungrouped()
    if len(stem) > 1 and stem not in GREEK_NAMES and stem not in ("lam", "eps", "snr"):
        return f"Unknown function '{name}'.{calls.suggestion(name)} For a product, write {name}*(...)."
    if inside.kind != "group":
        if name == "pi" or (name in variables and inside.kind not in ("name", "number")):
            return None
        is_function = stem in _ALWAYS_FUNCTIONS or (stem in _OFTEN_FUNCTIONS and mentions(inside, variables))
        is_factor = is_part or inside.kind == "sum" or (is_condition(inside) and not name.endswith("1"))
        if is_factor and not is_function:
            return None
    known = {"sigma": "sigmoid", "gamma": "Gamma", "H": "step", "theta": "step", "Theta": "step"}.get(name)
    advice = f"{known}(...) for that function" if known else "out the function's definition"
    return f"'{name}(...)' could be an unknown function or a product. Write {advice}, or {name}*(...)."


def lattice(parts: Sequence[Node]) -> str | None:
    """Why `a ∨ b` or `a ∧ b` may not be the maximum or the minimum of these parts."""
    lead = parts[0].args[0] if parts[0].kind == "product" else parts[0]
    is_negated = lead.kind == "negative" and any(parts[0].names())
    is_mixed = any(x.text == "min" and x.args[:1] and x.args[0].at == x.at for x in parts)
    if is_negated or is_mixed or any(x.kind == "sum" for x in parts):
        return "It is unclear how far the maximum or minimum reaches. Bracket it, as in (t ∨ 0) + 1."
    if all(next(iter(x.names()), "") == "d" for x in parts):
        return "This could be a product of differentials. For a minimum, write min(a, b)."
    return None


def division(left: Node) -> str | None:
    """Why `left / ...` may divide an exponent: e^-t/2, t^1/2."""
    if left.kind == "negative":
        return division(left.args[0])
    if left.kind == "power" and left.text == "^":
        exponent = left.args[1]
        if exponent.kind == "negative" or (exponent.kind, exponent.text) == ("number", "1"):
            return "The division could be inside the exponent or after it. Write a^(b/c) or a^(b)/c."
    return None
