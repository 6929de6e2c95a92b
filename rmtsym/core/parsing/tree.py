"""The syntax tree, and refusals that point into the text."""

from collections.abc import Iterator
from typing import NamedTuple

from rmtsym.core.errors import RmtsymError

BRACKETS = ("(", "[", "{", "\\{")
_CONTEXT = 50


class Node(NamedTuple):
    """One construct, which starts at offset `at` of the text.

    kind       text             args
    number     its digits
    name       canonical name
    string     its contents
    sum                         terms
    negative                    operand
    product                     factors
    quotient                    numerator, denominator
    power      operator         base, exponent
    call       dotted name      arguments, then keywords
    keyword    its name         value
    group      opening bracket  items
    compare    operator         left, right
    cases                       value, condition, value, condition, ...
    """

    kind: str
    at: int
    text: str = ""
    args: tuple["Node", ...] = ()

    def names(self) -> Iterator[str]:
        if self.kind == "name":
            yield self.text
        for arg in self.args:
            yield from arg.names()

    def ungrouped(self, brackets: tuple[str, ...] = BRACKETS) -> "Node":
        """The node inside brackets that hold only it."""
        if self.kind == "group" and len(self.args) == 1 and self.text in brackets:
            return self.args[0].ungrouped(brackets)
        return self


class Statement(NamedTuple):
    """A whole text: its tree, and the variable that a leading `f(u) =` names."""

    text: str
    body: Node
    variable: str | None


def call(name: str, at: int, *args: Node) -> Node:
    return Node("call", at, name, args)


def refusal(message: str, text: str, at: int) -> RmtsymError:
    """The message, then the text with a caret under offset `at`."""
    start, end = max(at - _CONTEXT, 0), at + _CONTEXT
    lead = "..." * (start > 0)
    line = "".join(c if c.isprintable() else " " for c in text[start:end]) + "..." * (end < len(text))
    return RmtsymError(f"{message}\n  {lead}{line}\n  {' ' * (len(lead) + at - start)}^")
