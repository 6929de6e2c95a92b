"""A syntax tree to SymPy."""

from typing import Any

import sympy as sp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import arithmetic, calls, conditions, limits
from rmtsym.core.parsing.names import symbol
from rmtsym.core.parsing.tree import Node, Statement, refusal

_INFINITIES = ("inf", "oo", "Infinity")


def meaning(statement: Statement) -> sp.Expr:
    return limits.checked(Builder(statement).value(statement.body))


class Builder:
    """Each kind of node has the method of its name."""

    def __init__(self, statement: Statement) -> None:
        self.text = statement.text
        self.names = frozenset(statement.body.names())
        self.size = 0

    def build(self, node: Node) -> sp.Basic:
        before = self.size
        try:
            result = getattr(self, node.kind)(node)
            if node.kind in ("call", "compare"):
                # Count as we go, so that many large terms are refused before all of them are built.
                self.size = before + limits.check_size(result)
                if self.size > limits.MAX_SIZE:
                    raise limits.too_large()
            return result
        except RmtsymError as error:
            # The innermost node that fails is the one to point at.
            if str(error).endswith("^"):
                raise
            raise refusal(str(error), self.text, node.at) from None

    def value(self, node: Node) -> sp.Expr:
        return conditions.as_value(self.build(node))

    def number(self, node: Node) -> sp.Expr:
        return arithmetic.decimal(node.text)

    def name(self, node: Node) -> sp.Basic:
        if node.text in (*_INFINITIES, "nan", "NaN", "zoo", "None"):
            raise RmtsymError(f"{node.text} is not a finite number. Use a number or a parameter.")
        constant = {"e": sp.E, "pi": sp.pi, "True": sp.true, "False": sp.false}.get(node.text)
        return symbol(node.text) if constant is None else constant

    def string(self, node: Node) -> sp.Basic:
        raise RmtsymError(f"The string '{node.text}' stands where a number is needed. Remove the quotes.")

    def keyword(self, node: Node) -> sp.Basic:
        raise RmtsymError(
            f"'{node.text}=' stands outside a known function's call. A comparison is written ==."
        )

    def group(self, node: Node) -> sp.Basic:
        if len(node.args) != 1:
            raise RmtsymError(
                f"These brackets hold {len(node.args)} expressions, where one is needed. "
                "A decimal is written 1.5, not 1,5."
            )
        return self.build(node.args[0])

    def sum(self, node: Node) -> sp.Expr:
        return sp.Add(*map(self.value, node.args))

    def negative(self, node: Node) -> sp.Expr:
        return -self.value(node.args[0])

    def product(self, node: Node) -> sp.Expr:
        return arithmetic.product([self.value(arg) for arg in node.args])

    def quotient(self, node: Node) -> sp.Expr:
        return arithmetic.divide(*map(self.value, node.args))

    def power(self, node: Node) -> sp.Expr:
        return arithmetic.power(*map(self.value, node.args))

    def compare(self, node: Node) -> sp.Basic:
        left, right = map(self.value, node.args)
        return conditions.compare(left, node.text, right)

    def cases(self, node: Node) -> sp.Expr:
        pairs = zip(node.args[::2], node.args[1::2], strict=True)
        return conditions.cases([(self.value(v), conditions.as_condition(self.build(c))) for v, c in pairs])

    def call(self, node: Node) -> sp.Basic:
        if node.text.endswith("Piecewise"):
            if not all(pair.kind == "group" and len(pair.args) == 2 for pair in node.args):
                raise RmtsymError("Piecewise takes pairs. Write it as in Piecewise((0, t < 0), (t, True)).")
            return self.cases(node._replace(args=tuple(part for pair in node.args for part in pair.args)))
        if node.text == "phi" and "phi" in self.names:
            raise RmtsymError(
                "phi is both the normal density and a parameter here. Write phi*(...), or normpdf."
            )
        args, keywords = list[Any](), dict[str, Any]()
        for arg in node.args:
            if arg.kind == "keyword" and arg.text not in keywords:
                keywords[arg.text] = self.option(arg.args[0])
            elif keywords:
                raise RmtsymError(
                    f"An argument of {node.text} is repeated or follows a keyword. Reorder them."
                )
            else:
                args.append(self.option(arg) if args else self.build(arg))
        return calls.call(node.text, args, keywords)

    def option(self, node: Node) -> Any:
        """An argument that may also be a string, None, or an infinite bound."""
        if node.kind == "string":
            return node.text
        if node.kind == "name" and node.text in ("None", *_INFINITIES):
            return None if node.text == "None" else sp.oo
        if node.kind == "negative" and node.args[0].kind == "name" and node.args[0].text in _INFINITIES:
            return -sp.oo
        return self.build(node)
