"""What the parts of the layout may ask of one another."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

import sympy as sp

from rmtsym.core.printing.arithmetic import Radical
from rmtsym.core.printing.tree import Atom, Node


class Layout(ABC):
    """A subclass has one method for each class of expression that it knows, under that class's name."""

    def __init__(self, spelling: dict[str, Atom]) -> None:
        self.spelling = spelling

    @abstractmethod
    def node(self, expr: sp.Basic) -> Node: ...

    @abstractmethod
    def signed(self, terms: Sequence[sp.Expr]) -> Node: ...

    @abstractmethod
    def product(self, above: Iterable[sp.Expr], below: Iterable[sp.Expr] = ()) -> Node: ...

    @abstractmethod
    def factor(self, factor: sp.Expr | Radical) -> Node: ...

    def nodes(self, exprs: Iterable[sp.Basic]) -> list[Node]:
        return [self.node(expr) for expr in exprs]
