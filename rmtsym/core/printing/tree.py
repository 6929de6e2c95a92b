"""The layout tree: what stands where in a formula, before it is spelled in LaTeX or in Unicode."""

from collections.abc import Iterable
from dataclasses import dataclass
from types import MappingProxyType
from typing import Literal

Kind = Literal["number", "letter", "head", "matrix", "word", "mark"]


class Node:
    """A part of a formula."""


@dataclass(frozen=True)
class Atom(Node):
    """A number, name or mark. A `head` is a letter that would be read as a function before a bracket."""

    tex: str
    text: str
    kind: Kind = "mark"


@dataclass(frozen=True)
class Operator(Node):
    """What stands between two parts, with its spaces. A line may break here."""

    tex: str
    text: str


@dataclass(frozen=True)
class Row(Node):
    """Parts side by side. A `loose` row is bracketed as a factor, a `prefix` one unless it comes last."""

    items: tuple[Node, ...]
    binding: Literal["loose", "prefix", "tight"] = "loose"


@dataclass(frozen=True)
class Related(Row):
    """A sign such as ≤, and a value: a cell whose heading is the left side."""


@dataclass(frozen=True)
class Product(Node):
    """Factors that are already bracketed as needed. Only the first may be a Fraction."""

    factors: tuple[Node, ...]


@dataclass(frozen=True)
class Fraction(Node):
    top: Node
    bottom: Node


@dataclass(frozen=True)
class Power(Node):
    base: Node
    exponent: Node


@dataclass(frozen=True)
class Exponential(Node):
    exponent: Node


@dataclass(frozen=True)
class Root(Node):
    body: Node


@dataclass(frozen=True)
class Fence(Node):
    """Brackets, named by the opening one of ( [ { | ⌊ ⌈. Those named "" are round, and in LaTeX only."""

    body: Node
    shape: str = "("


@dataclass(frozen=True)
class Call(Node):
    """A function and its bracketed arguments. An `elementary` one may be written sin^2(x) or log 1/2."""

    head: Node
    arguments: Fence
    elementary: bool = False


@dataclass(frozen=True)
class Binomial(Node):
    top: Node
    bottom: Node


@dataclass(frozen=True)
class Limits(Node):
    """A sign such as that of an integral or a mean, with what stands below and above it."""

    sign: Atom
    below: Node
    above: Node | None = None


@dataclass(frozen=True)
class Grid(Node):
    rows: tuple[tuple[Node, ...], ...]


@dataclass(frozen=True)
class Cases(Node):
    """Pairs of a value and its condition. The condition includes its "if"."""

    branches: tuple[tuple[Node, Node], ...]


ONE = Atom("1", "1", "number")
NEGATIVE = Atom("-", "−")
PLUS, MINUS = Operator(" + ", " + "), Operator(" - ", " − ")
COMMA, SEMICOLON = Operator(", ", ", "), Operator("; ", "; ")
SPACE = Operator(r"\,", " ")
EXP = Atom(r"\exp", "exp")
RELATIONS = MappingProxyType(
    {
        "==": Operator(" = ", " = "),
        "!=": Operator(r" \ne ", " ≠ "),
        "<": Operator(" < ", " < "),
        "<=": Operator(r" \le ", " ≤ "),
        ">": Operator(" > ", " > "),
        ">=": Operator(r" \ge ", " ≥ "),
    }
)


def number(figures: str) -> Atom:
    return Atom(figures, figures, "number")


def decimal(figures: str, most: int = 32) -> Atom:
    """On the page, one of more than `most` digits is cut after the point, and ends in dots."""
    if len(figures.replace(".", "").lstrip("0")) <= most:
        return number(figures)
    end = max(figures.index(".") + 2, len(figures) - len(figures.lstrip("0.")) + min(most, 18))
    return number(figures) if end >= len(figures) else Atom(rf"{figures[:end]}\ldots", figures, "number")


def word(name: str) -> Atom:
    """The upright name of a function."""
    return Atom(rf"\operatorname{{{name}}}", name, "word")


def joined(items: Iterable[Node], operator: Operator = COMMA) -> Node:
    parts = [part for item in items for part in (operator, item)][1:]
    return parts[0] if len(parts) == 1 else Row(tuple(parts))


def call(head: Node, *arguments: Node) -> Call:
    return Call(head, Fence(joined(arguments)))


def as_term(node: Node) -> Node:
    """Bracket what cannot follow a minus sign."""
    if isinstance(node, Cases):
        return Fence(node, "")
    return Fence(node) if isinstance(node, Row) and node.binding == "loose" else node


def as_factor(node: Node) -> Node:
    """Bracket what cannot be followed by another factor."""
    return Fence(node) if isinstance(node, Row) and node.binding == "prefix" else as_term(node)


def as_base(node: Node) -> Node:
    """Bracket what cannot carry an exponent."""
    if isinstance(node, Atom | Call | Fence | Binomial):
        return node
    return Fence(node, "" if isinstance(node, Cases) else "(")


def product(nodes: Iterable[Node], front: Fraction | None = None) -> Node:
    """The product of any nodes, after the coefficient `front`."""
    factors: list[Node] = [front] if front else []
    nodes = [node for node in nodes if node != ONE]
    if len(factors) + len(nodes) <= 1:
        return (factors + nodes + [ONE])[0]
    for i, node in enumerate(nodes, 1):
        if isinstance(node, Product) and not isinstance(node.factors[0], Fraction):
            factors += [*node.factors[:-1], as_factor(node.factors[-1])]
        elif isinstance(node, Product | Fraction):
            factors.append(Fence(node))
        else:
            factors.append(as_term(node) if i == len(nodes) else as_factor(node))
    return Product(tuple(factors))


def slashed(node: Node) -> Node:
    """The same node with its fraction, or its fractional coefficient, written on one line."""
    match node:
        case Product((Fraction(top, bottom) as front, *rest)):
            if top == ONE and not isinstance(rest[-1], Row):
                return slashed(Fraction(product(rest), bottom))
            return Product((Fence(front), *rest))
        case Fraction(top, bottom):
            lead, last = (top.factors[0], top.factors[-1]) if isinstance(top, Product) else (top, top)
            top = Fence(top) if isinstance(lead, Fraction) or as_factor(last) is not last else top
            bottom = Fence(bottom) if isinstance(bottom, Product | Fraction) else as_factor(bottom)
            return Row((top, Atom("/", "/"), bottom))
    return node


def spelled_out(node: Node) -> Node:
    """The same node in nothing but names and brackets, where it has such a form."""
    match node:
        case Exponential(exponent):
            return call(EXP, exponent)
        case Binomial(top, bottom):
            return call(word("binomial"), top, bottom)
        case Grid(rows):
            return Fence(joined(Fence(joined(row)) for row in rows))
        case Cases(branches):
            gap = Operator(r"\ ", " ")
            return Fence(joined((Row((value, gap, when)) for value, when in branches), SEMICOLON), "{")
    return node
