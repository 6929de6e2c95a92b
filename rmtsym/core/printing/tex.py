"""The layout tree as one line of LaTeX, with an estimate of the room that it takes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from string import ascii_letters
from types import MappingProxyType
from typing import NamedTuple

from rmtsym.core.printing import terminal, tree
from rmtsym.core.printing.metrics import math_width
from rmtsym.core.printing.tree import Atom, Call, Fence, Fraction, Node, Power

DISPLAY, TEXT, SCRIPT = 0, 1, 2  # TeX's styles. The fourth is that of a script's script.
_SCALE = (1.0, 1.0, 0.83, 0.74)
_TALL = 17.0
DELIMITERS = MappingProxyType(
    {
        "(": ("(", ")"),
        "": ("(", ")"),
        "[": ("[", "]"),
        "{": (r"\{", r"\}"),
        "|": (r"\lvert ", r"\rvert"),
        "⌊": (r"\lfloor ", r"\rfloor"),
        "⌈": (r"\lceil ", r"\rceil"),
    }
)


class Box(NamedTuple):
    """LaTeX, with its width and its height above and below the line together, in points."""

    tex: str
    width: float
    height: float = 10.0

    @property
    def tall(self) -> bool:
        return self.height > _TALL


def beside(boxes: Iterable[Box]) -> Box:
    tex, width, height = "", 0.0, 0.0
    for box in boxes:
        if box.tex[:1].isalpha() and tex.rstrip(ascii_letters).endswith("\\") and tex[-1].isalpha():
            tex += " "  # A letter must not run into the name of a command.
        # After a word such as "if", TeX would space a sign as a subtraction.
        tex += f"{{{box.tex}}}" if box.tex[:1] == "-" and tex.rstrip().endswith(" }") else box.tex
        width, height = width + box.width, max(height, box.height)
    return Box(tex, width, height)


def render(node: Node, style: int = DISPLAY) -> Box:
    if style > DISPLAY and (flat := tree.slashed(node)) is not node and _is_short(node):
        node = flat
    match node:
        case Atom(tex):
            tall = style == DISPLAY and tex in (r"\int", r"\sum", r"\prod")
            height = 24.0 if tall or r"\frac" in tex or r"\begin" in tex else 10.0
            return Box(tex, math_width(tex) * _SCALE[style], height)
        case tree.Operator(tex):
            space = 0.0 if style >= SCRIPT else 5.6 if tex.startswith(" ") else 1.7
            return Box(tex, math_width(tex) * _SCALE[style] + (4.5 if space and tex[1:2] in "+-" else space))
        case tree.Row(items):
            return beside(render(item, style) for item in items)
        case tree.Product(factors):
            return _product(factors, style)
        case Fence(body, shape):
            return _fenced(render(body, style), shape, style)
        case Call():
            return _call(node, style)
        case tree.Cases(branches):
            return cases([([render(value, TEXT)], render(when, TEXT)) for value, when in branches])
    return _stacked(node, style)


def _product(factors: Sequence[Node], style: int) -> Box:
    boxes = []
    for left, right in pairwise(factors):
        # A slash here would seem to divide by the factors that follow too.
        boxes += [(_stacked if isinstance(left, Fraction) else render)(closed(left), style), gap(left, right)]
    return beside([*boxes, render(factors[-1], style)])


def _stacked(node: Node, style: int) -> Box:
    """The nodes that have parts above or below the line."""
    script = min(max(style + 1, SCRIPT), 3)
    match node:
        case Fraction(top, bottom) | tree.Binomial(top, bottom):
            a, b = (render(part, min(style + 1, 3)) for part in (top, bottom))
            command, margin = (r"\frac", 2.4) if isinstance(node, Fraction) else (r"\binom", 16.0)
            height = (a.height + b.height) * (0.9 if style else 1) + 3
            return Box(f"{command}{{{a.tex}}}{{{b.tex}}}", max(a.width, b.width) + margin, height)
        case Power(Call(Atom(head), arguments, True), Atom(n, _, "number")) if (
            n.isdigit() and "arc" not in head
        ):
            return render(Call(Atom(f"{head}^{{{n}}}", ""), arguments), style)
        case Power(base, exponent):
            return scripted(render(closed(base), style), "^", render(exponent, script))
        case tree.Exponential(exponent):
            if _is_short(exponent) and "exp(" not in terminal.render(exponent):
                return scripted(render(Atom("e", "e"), style), "^", render(exponent, script))
            return render(tree.spelled_out(node), style)
        case tree.Root(body):
            a = render(body, style)
            return Box(rf"\sqrt{{{a.tex}}}", a.width + 10.6, a.height + 2)
        case tree.Limits(sign, below, above):
            a = render(sign, style)
            b = scripted(a, "_", render(below, script))
            c = scripted(Box(b.tex, a.width, b.height), "^", render(above, script)) if above else b
            return Box(c.tex, max(b.width, c.width) + 1.7, c.height)
        case tree.Grid(rows):
            cells = [[render(entry, SCRIPT) for entry in row] for row in rows]
            inside = r" \\ ".join(" & ".join(cell.tex for cell in row) for row in cells)
            width = sum(max(cell.width for cell in column) + 4 for column in zip(*cells, strict=True))
            return _fenced(
                Box(rf"\begin{{smallmatrix}} {inside} \end{{smallmatrix}}", width, 20.0), "(", style
            )
    raise TypeError(node)


def _is_short(node: Node) -> bool:
    """Whether it reads well on one line in an exponent or a numerator."""
    text = terminal.render(node)
    return len(text) <= 24 and " if " not in text


def scripted(base: Box, mark: str, script: Box) -> Box:
    height = max(base.height, 10 + script.height / 5)
    return Box(f"{base.tex}{mark}{{{script.tex}}}", base.width + script.width + 0.5, height)


def closed(node: Node) -> Node:
    """The same node, keeping the brackets of its argument because something follows it."""
    return replace(node, elementary=False) if isinstance(node, Call) and node.elementary else node


def _fenced(body: Box, shape: str, style: int) -> Box:
    left, right = DELIMITERS[shape]
    if body.tall:
        return Box(rf"\left{left}{body.tex}\right{right}", body.width + 20, max(body.height, 22) + 2)
    width = (7.8 if shape in "([|" else 10.0) * _SCALE[style]
    return Box(left + body.tex + right, body.width + width, body.height)


def _call(node: Call, style: int) -> Box:
    head = render(node.head, style)
    head = head._replace(width=head.width + 1.7)
    if node.elementary and style == DISPLAY and isinstance(node.arguments.body, Fraction):
        return beside([head, Box("", 1.7), render(node.arguments.body)])
    arguments = render(node.arguments, style)
    # TeX puts a space before \left, which would part a function from its argument.
    tight = r"\!" * (arguments.tall and style < SCRIPT and arguments.tex.startswith(r"\left"))
    return beside([head, Box(tight, 0.0), arguments])


def gap(left: Node, right: Node) -> Box:
    """What separates two factors."""
    first = (
        right.base if isinstance(right, Power) else right.items[0] if isinstance(right, tree.Row) else right
    )
    head = first.head if isinstance(first, Call) else first
    kind = left.kind if isinstance(left, Atom) else None
    digit = isinstance(head, Atom) and head.kind == "number"
    if (
        left == right
        or isinstance(first, Fraction)
        or (digit and (head is first or kind == "number"))
        or _looks_like_a_call(kind, first)
    ):
        return Box(r" \cdot ", 7.3)
    if (
        isinstance(head, Atom)
        and isinstance(first, Call)
        and head.kind == "word"
        and "mathrm" not in head.tex
    ):
        return Box(" ", 0.0)  # TeX spaces the name of an operator by itself.
    upright = any(
        isinstance(node, Atom) and node.kind == "word" for node in (head, getattr(left, "base", left))
    )
    if (
        upright
        or isinstance(left, tree.Root | Call)
        or (isinstance(first, Call) and (kind != "number" or digit))
    ):
        return Box(r" \, ", 1.7)
    return Box(" ", 0.0)


def _looks_like_a_call(kind: str | None, following: Node) -> bool:
    """Readers take c (1 + x) for a product, but not c (-x) or T (1 + x)."""
    if not (isinstance(following, Fence) and following.shape == "("):
        return False
    is_sum = isinstance(following.body, tree.Row) and {tree.PLUS, tree.MINUS} & set(following.body.items)
    return kind in ("head", "word") or (kind == "letter" and not is_sum)


def cases(branches: Sequence[tuple[Sequence[Box], Box]]) -> Box:
    """A brace over branches. Each has the lines of its value, and its condition beside the last."""
    rows = [row for lines, when in branches for row in (*([line] for line in lines[:-1]), [lines[-1], when])]
    inside = r" \\ ".join(" & ".join(box.tex for box in row) for row in rows)
    width = max(row[0].width for row in rows) + max(when.width for _, when in branches) + 24
    height = sum(max(15.0, *(box.height for box in row)) for row in rows) + 3
    return Box(rf"\begin{{cases}} {inside} \end{{cases}}", width, height)
