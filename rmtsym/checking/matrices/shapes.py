"""The most general sizes for which an identity makes sense, by unification."""

from collections.abc import Mapping
from typing import NamedTuple

from rmtsym.checking.matrices.trees import Declared, is_identity, shown
from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing.tree import Node

ONE = "1"


class Typed(NamedTuple):
    """A tree with its shape. Sizes that have no name start with '?'. A scalar is ONE by ONE."""

    kind: str
    text: str
    args: tuple["Typed", ...]
    rows: str = ONE
    columns: str = ONE

    @property
    def is_scalar(self) -> bool:
        return self.rows == self.columns == ONE


class Mismatch(RmtsymError):
    """Sizes that cannot be made to fit."""


class Shapes:
    def __init__(self, declared: Mapping[str, Declared]) -> None:
        self.declared = declared
        self.same: dict[str, str] = {}
        self.names: dict[str, Typed] = {}
        self.sizes: list[str] = []

    def size(self, name: str) -> str:
        while name in self.same:
            name = self.same[name]
        return name

    def new(self, name: str | None = None) -> str:
        self.sizes.append(name or f"?{len(self.sizes)}")
        return self.sizes[-1]

    @property
    def distinct(self) -> list[str]:
        return [x for x in dict.fromkeys(map(self.size, self.sizes)) if x != ONE]

    def merge(self, a: str, b: str) -> bool:
        """Make two sizes one, if they may be."""
        a, b = sorted((self.size(a), self.size(b)), key=lambda x: x[0] != "?")
        if a != b and a[0] == "?" and b != ONE:
            self.same[a] = b
        return self.size(a) == b

    def require(self, node: Node, *pairs: tuple[str, str]) -> None:
        if not all(self.merge(*pair) for pair in pairs):
            raise Mismatch(f"The sizes in {shown(node)} do not fit. Check for a missing transpose.")

    def named(self, name: str) -> Typed:
        if is_identity(name) and name not in self.declared:
            size = self.new(name[2:])
            return Typed("identity", "", (), size, size)
        if name not in self.names:
            kind, sizes = self.declared.get(name) or Declared("matrix" if name[0].isupper() else "scalar")
            first, second = (*sizes, None, None)[:2]
            rows = ONE if kind == "scalar" else self.new(first)
            columns = self.new(second) if kind == "matrix" else ONE
            if kind == "symmetric":
                columns = rows
            self.names[name] = Typed("symmetric" if kind == "symmetric" else "name", name, (), rows, columns)
        return self.names[name]

    def typed(self, node: Node) -> Typed:
        if node.kind == "name":
            return self.named(node.text)
        args = tuple(map(self.typed, node.args))
        if node.kind == "sum":
            return self.sum(node, args)
        if node.kind == "product":
            return self.product(node, args)
        if node.kind == "number":
            return Typed("number", node.text, ())
        x, kind = args[0], node.text if node.kind == "call" else node.kind
        if kind in ("transpose", "tr", "det") and x.is_scalar:
            return x
        if kind in ("power", "tr", "det"):
            self.require(node, (x.rows, x.columns), (args[-1].rows if args[1:] else ONE, ONE))
        elif kind in ("over", "log", "norm") and (x.columns != ONE or (kind == "norm") == x.is_scalar):
            needs = "a vector" if kind == "norm" else "a scalar"
            raise Mismatch(f"{shown(node.args[0])} must be {needs} here. For a matrix, use ^-1, tr or det.")
        shape = {
            "transpose": (x.columns, x.rows),
            "power": (x.rows, x.columns),
            "negative": (x.rows, x.columns),
        }
        return Typed(kind, "", args, *shape.get(kind, (ONE, ONE)))

    def sum(self, node: Node, args: tuple[Typed, ...]) -> Typed:
        """Beside a square matrix, a scalar is a multiple of the identity."""
        shape = next(((x.rows, x.columns) for x in args if not x.is_scalar), (ONE, ONE))
        terms = []
        for x in args:
            if x.is_scalar and shape != (ONE, ONE):
                self.require(node, *([] if x.text == "0" else [shape]))
                x = (
                    Typed("zero", "", (), *shape)
                    if x.text == "0"
                    else Typed("product", "", (x, Typed("identity", "", (), *shape)), *shape)
                )
            self.require(node, (x.rows, shape[0]), (x.columns, shape[1]))
            terms.append(x)
        return Typed("sum", "", tuple(terms), *shape)

    def product(self, node: Node, args: tuple[Typed, ...]) -> Typed:
        """A row opens a bilinear form, which is a scalar once a column closes it."""
        scalars, stack = [x for x in args if x.is_scalar], list[list[Typed]]()
        for x in (x for x in args if not x.is_scalar):
            if stack and (x.rows == ONE) == (stack[-1][-1].columns == ONE):
                self.require(node, (stack[-1][-1].columns, x.rows))
                stack[-1].append(x)
            else:
                stack.append([x])
            start = max((k for k, y in enumerate(stack[-1]) if y.rows == ONE), default=None)
            if x.columns == ONE and start is not None:
                scalars.append(Typed("form", "", tuple(stack[-1][start:])))
                stack[-1:] = [stack[-1][:start]] if start else []
        if len(stack) > 1:
            self.require(node, (ONE, "0"))
        chain = stack[0] if stack else []
        shape = (chain[0].rows, chain[-1].columns) if chain else (ONE, ONE)
        return Typed("product", "", (*scalars, *chain), *shape)

    def sides(self, claim: Node, target: Node) -> tuple[Typed, Typed]:
        right, left = self.typed(target), self.typed(claim)
        if left.is_scalar != right.is_scalar and not {left.text, right.text} & {"0"}:
            raise Mismatch("One side is a scalar and the other is not. Check for a missing trace or I.")
        first, second = self.sum(
            Node("sum", 0, "", (target, Node("negative", 0, "", (claim,)))), (left, right)
        ).args
        return first, second
