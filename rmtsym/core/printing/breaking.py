"""Formulas broken to fit the line."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import sympy as sp

from rmtsym.core.printing import tex, tree
from rmtsym.core.printing.layout import lay_out
from rmtsym.core.printing.metrics import LINE, math_width
from rmtsym.core.printing.tex import Box, beside, render
from rmtsym.core.printing.tree import Atom, Call, Fence, Fraction, Node, Power, Product

_NOTHING = Box("", 0.0)
_TIMES = Box(r"\times ", 12.3)
# A part is kept whole only if it leaves this much room for an indent, a sign and brackets.
_MARGIN = 48.0
# What a break costs, where one more line costs 1.
_SUM, _PRODUCT, _NESTING, _UNSIGHTLY = 0.0, 0.7, 0.4, 20.0


class _Break(NamedTuple):
    """A place where a line may end: what is printed if it does not, and what opens the next if it does."""

    unbroken: Box
    broken: Box
    cost: float
    depth: int


def aligned(
    rows: Sequence[tuple[sp.Expr | None, str, sp.Expr]], width: float = LINE, labels: Sequence[str] = ()
) -> str:
    r"""The inside of an align* environment, no wider than `width` points in 10 pt type.

    Each row is (lhs, relation, rhs). The relation is LaTeX, and an lhs of None continues a chain.
    With `labels` it is for align: a row has one number, on its last line, unless its label is empty.

    >>> x, y = sp.symbols("x y")
    >>> print(aligned([(y, "=", x * (x + 1)), (None, r"\le", 2 * x**2)]))
    y &= x (x + 1) \\
    &\le 2 x^{2}
    """
    sides = (side for lhs, _, rhs in rows for side in (lhs, rhs) if side is not None)
    nodes = iter(lay_out(*sides, notated=True))
    laid = [(None if lhs is None else next(nodes), relation, next(nodes)) for lhs, relation, _ in rows]
    return " \\\\\n".join(aligned_lines(laid, width, labels))


def aligned_lines(
    rows: Sequence[tuple[Node | None, str, Node]], width: float, labels: Sequence[str] = ()
) -> list[str]:
    """The lines of an alignment, each with one &."""
    lefts = [render(lhs) if lhs else _NOTHING for lhs, _, _ in rows]
    signs = [Box(f"{relation} ", math_width(relation) + 5.6) for _, relation, _ in rows]
    widest = max(
        (sign.width + render(row[2]).width for sign, row in zip(signs, rows, strict=True)), default=0
    )
    column = max((left.width for left in lefts if left.width <= max(width / 4, width - widest)), default=0)
    lines, numbered = [], {}
    for k, ((lhs, _, rhs), left, sign) in enumerate(zip(rows, lefts, signs, strict=True)):
        if lhs and left.width > column:
            lines += [f"&{line.tex}" for line in broken(lhs, width - column)]
            left = _NOTHING
        first, *rest = broken(rhs, width - column, sign)
        lines += [f"{left.tex} &{first.tex}".lstrip(), *(f"&{line.tex}" for line in rest)]
        if labels and labels[k]:
            numbered[len(lines) - 1] = rf" \label{{{labels[k]}}}"
    return [line + numbered.get(k, r" \notag" if labels else "") for k, line in enumerate(lines)]


def broken(node: Node, width: float, start: Box = _NOTHING) -> list[Box]:
    """The lines of a formula that follows `start`. All but the first are indented."""
    whole = beside([start, render(node)])
    if whole.width <= width:
        return [whole]
    breaks, runs = [_Break(start, start, 0.0, 0)], [_NOTHING]
    for piece in _split(node, width - _MARGIN, 0):
        if isinstance(piece, _Break):
            indent = Box(r"\qquad ", 20.0) if piece.depth else Box(r"\quad ", 10.0)
            breaks.append(piece._replace(broken=beside([indent, piece.broken])))
            runs.append(_NOTHING)
        else:
            runs[-1] = beside([runs[-1], piece])
    return [
        beside(
            box for k in range(i, j) for box in (breaks[k].unbroken if k > i else breaks[k].broken, runs[k])
        )
        for i, j in pairwise(_cheapest(breaks, runs, width))
    ]


def _cheapest(breaks: Sequence[_Break], runs: Sequence[Box], width: float) -> list[int]:
    """Where the lines start, and the last one ends, for few lines, shallow breaks and even lengths."""
    n = len(runs)
    cost, end = [math.inf] * n + [0.0], [n] * n
    for i in reversed(range(n)):
        used = breaks[i].broken.width - breaks[i].unbroken.width
        for j in range(i, n):
            used += breaks[j].unbroken.width + runs[j].width
            if used > width and j > i:
                break
            slack = (1 - used / width) ** 2 * (0.1 if j == n - 1 else 0.3)
            total = 1 + breaks[i].cost + _NESTING * breaks[i].depth + slack + cost[j + 1]
            if total < cost[i]:
                cost[i], end[i] = total, j + 1
    starts = [0]
    while starts[-1] < n:
        starts.append(end[starts[-1]])
    return starts


def _pieces(node: Node, room: float, depth: int) -> Iterator[Box | _Break]:
    box = render(node)
    if box.width <= room:
        yield box
    else:
        yield from _split(node, room, depth)


def _split(node: Node, room: float, depth: int) -> Iterator[Box | _Break]:
    """A node in pieces no wider than `room`, with the breaks between them."""
    match node:
        case tree.Operator():
            yield from _operator(node, depth)
        case tree.Row(items):
            for item in items:
                yield from (_split if isinstance(item, tree.Operator) else _pieces)(item, room, depth)
        case Product(factors):
            for i, factor in enumerate(factors):
                if i:
                    yield _Break(tex.gap(factors[i - 1], factor), _TIMES, _PRODUCT, depth + 1)
                yield from _pieces(tex.closed(factor), room, depth)
        case Fence(body, shape):
            size, width = (r"\bigg", 7.6) if render(body).tall else (r"\Big", 6.8)
            left, right = tex.DELIMITERS[shape]
            last_resort = _Break(_NOTHING, _NOTHING, _UNSIGHTLY, depth + 1)
            yield from (Box(f"{size}l{left}", width, 24.0), last_resort)
            yield from _pieces(body, room, depth + 1)
            yield from (last_resort, Box(f"{size}r{right}", width, 24.0))
        case Call(head, arguments):
            yield from _pieces(head, room, depth)
            yield Box("", 1.7)
            yield from _split(arguments, room, depth)
        case Power(Fence() | Call() as base, exponent) if render(exponent, tex.SCRIPT).width < room / 3:
            yield from _split(base, room, depth)
            yield tex.scripted(_NOTHING, "^", render(exponent, tex.SCRIPT))
        case tree.Cases() if box := _narrow_cases(node, room):
            yield box
        case _:
            other = _unfolded(node, room)
            yield from [render(node)] if other is node else _pieces(other, room, depth)


def _operator(operator: tree.Operator, depth: int) -> Iterator[Box | _Break]:
    """Punctuation stays at the end of a line, and a sign opens the next."""
    box = render(operator)
    if operator in (tree.COMMA, tree.SEMICOLON):
        yield from (box, _Break(_NOTHING, _NOTHING, _SUM, depth))
    elif operator.text.isspace():
        yield _Break(box, _NOTHING, 2 * _PRODUCT, depth)
    else:
        yield _Break(box, box._replace(tex=box.tex.lstrip()), _SUM, depth)


def _narrow_cases(node: tree.Cases, room: float) -> Box | None:
    """Cases with each value broken, unless that is too cramped or too tall for a page."""
    whens = [render(when, tex.TEXT) for _, when in node.branches]
    left = room - max(when.width for when in whens) - 24
    if left < 130:
        return None
    # A continued line needs something before its sign, as align* supplies by itself.
    styles = Box(r"\displaystyle ", 0.0), Box(r"\displaystyle {}", 0.0)
    values = [
        [beside([styles[i > 0], line]) for i, line in enumerate(broken(value, left - 1))]
        for value, _ in node.branches
    ]
    box = tex.cases(list(zip(values, whens, strict=True)))
    return box if box.height < 250 and box.width <= room else None


def _unfolded(node: Node, room: float) -> Node:
    """The same value in a form that can be broken. A name has none."""
    match node:
        case Fraction(top, bottom):
            if render(Fraction(tree.ONE, bottom)).width > room:
                return tree.product([top, Power(Fence(bottom), Atom("-1", "−1"))])
            factors = top.factors if isinstance(top, Product) else (top,)
            small = [isinstance(getattr(f, "base", f), Atom) for f in factors[:-1]]
            k = [*small, False].index(False)
            k = k if render(Fraction(tree.product(factors[:k]), bottom)).width <= room else 0
            return tree.product(factors[k:], front=Fraction(tree.product(factors[:k]), bottom))
        case tree.Root(body):
            return Power(Fence(body), Atom("1/2", "1/2"))
        case Power(base, exponent):
            if isinstance(base, Atom) and render(exponent).width < room / 3:
                return node if base.kind != "number" else Power(Fence(base), exponent)
            return tree.call(tree.word("pow"), base, exponent)
        case tree.Limits(sign, below, above):
            ends = tree.joined([below, above], tree.Operator(r" \text{ to } ", " to ")) if above else below
            return tree.Row((sign, Fence(ends, "{")), "tight")
        case Atom(shown, figures, "number") if len(shown) > (size := max(int(room - 45) // 5, 12)):
            if figures.find(".") not in range(size):
                return _in_blocks(figures, size)
            return node if (cut := tree.decimal(figures, size)) == node else cut
    return tree.spelled_out(node)


def _in_blocks(figures: str, size: int) -> Node:
    """A number longer than the line, as a sum of blocks of digits times powers of ten."""
    whole, _, fraction = figures.partition(".")
    figures, terms = whole + fraction, []
    for i in range(0, len(figures), size):
        block = figures[i : i + size]
        exponent = str(len(whole) - i - len(block))
        scale = Power(Atom("10", "10", "number"), Atom(exponent, exponent))
        terms.append(Product((Atom(block.lstrip("0") or "0", block, "number"), scale)))
    return Fence(tree.joined(terms, tree.PLUS))
