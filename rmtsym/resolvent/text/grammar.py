"""Tokens to one syntax tree for each statement.

    text       = statement {";" statement}
    statement  = [name {"," name} "="] sum
    sum        = ["+" | "-"] product {("+" | "-") product}
    product    = factor {["*" | "/"] factor}
    factor     = operand {"'" | "^" exponent}
    operand    = number | name | function "(" arguments ")" | "(" sum ")" | fraction | root | trace

The nodes are those of `core.parsing.tree`, except that each factor of a product after the first is wrapped
in a node whose kind is "*", "/" or, for juxtaposition, "beside".
"""

from types import MappingProxyType
from typing import NamedTuple

from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing.cursor import Cursor
from rmtsym.core.parsing.tokens import Token
from rmtsym.core.parsing.tree import Node, call
from rmtsym.resolvent.text.tokens import tokenize

_SPELLINGS = {
    "inv": "inverse",
    "tr": "Tr trace Trace",
    "transpose": "",
    "sqrt": "",
    "eye": "identity Identity",
    "gaussian": "Gaussian gaussian_matrix",
    "wigner": "Wigner wigner_matrix",
    "symmetric": "symmetric_matrix",
    "matrix": "",
    "vector": "",
}
FUNCTIONS = MappingProxyType({s: name for name, more in _SPELLINGS.items() for s in (name, *more.split())})
_OPENERS = ("(", "[", "{")
_OPERANDS = ("name", "number", "\\frac", "\\sqrt", "√", *_OPENERS)
SCALAR_VALUED = ("tr", "det", "log", "ln", "norm")
UNBRACKETED = "unbracketed"  # the text of a product that is an argument with no brackets of its own


class Statement(NamedTuple):
    names: tuple[Token, ...]  # those before the equals sign
    body: Node


def read_statements(text: str) -> list[Statement]:
    parser, statements = Parser(text), list[Statement]()
    while parser.token.kind != "end":
        if parser.accept(";"):
            continue
        if statements and parser.token.kind in ("+", "-") and parser.after_bare_line_break():
            raise parser.refusal(
                "This line could continue the one before it. Bracket the two, or end the first with ';'."
            )
        statements.append(Statement(parser.heading(), parser.sum()))
        if parser.token.kind == "=":
            raise parser.refusal("Only names can stand before '='. Write Q = ..., with no arguments.")
        if parser.token.kind not in (";", "end"):
            raise parser.unexpected()
    if not statements:
        raise RmtsymError("The text is empty. Give an expression, such as tr(inv(X X'/n + lam I))/p.")
    return statements


class Parser(Cursor):
    def __init__(self, text: str) -> None:
        super().__init__(text, tokenize(text))

    def after_bare_line_break(self) -> bool:
        back = 1
        while self.peek(-back).text == "\n":
            back += 1
        return self.peek(-back).kind != ";"

    def heading(self) -> tuple[Token, ...]:
        ahead = 0
        while self.peek(ahead).kind == "name" and self.peek(ahead + 1).kind == ",":
            ahead += 2
        if self.peek(ahead).kind != "name" or self.peek(ahead + 1).kind != "=":
            return ()
        return tuple(self.take() for _ in range(ahead + 2))[::2]

    def sum(self) -> Node:
        self.descend()
        at, terms = self.token.at, list[Node]()
        while (sign := self.accept("+", "-")) or not terms:
            term = self.product()
            terms.append(Node("negative", sign.at, "", (term,)) if sign and sign.kind == "-" else term)
        self.depth -= 1
        return terms[0] if len(terms) == 1 else Node("sum", at, "", tuple(terms))

    def product(self) -> Node:
        factors = [self.factor()]
        while (sign := self.accept("*", "/")) or self.token.kind in _OPERANDS:
            if not sign and self.token.kind == "number":
                raise self.refusal("A number follows a factor with no sign between them. Add * or ^.")
            at = self.token.at
            factors.append(Node(sign.kind if sign else "beside", at, "", (self.factor(),)))
        for k, factor in enumerate(factors):
            if name := _may_run_on(factor, factors[k + 1 :]):
                raise self.refusal(
                    f"It is unclear where the argument of {name} ends. Write {name}(A B) or {name}(A) * B.",
                    factor.at,
                )
        return factors[0] if len(factors) == 1 else Node("product", factors[0].at, "", tuple(factors))

    def factor(self) -> Node:
        return self.raised(self.operand())

    def raised(self, node: Node) -> Node:
        """With the transposes and the power that follow it."""
        depth = self.depth
        while sign := self.accept("'", "^", "power"):
            self.descend()
            if sign.kind == "'":
                node = call("transpose", node.at, node)
            elif node.kind == "power":
                raise self.refusal("It is unclear which power comes first. Add brackets.", sign.at)
            else:
                exponent = Node("number", sign.at, sign.text) if sign.kind == "power" else self.exponent()
                node = Node("power", node.at, "^", (node, exponent))
        self.depth = depth
        return node

    def exponent(self) -> Node:
        sign, node = self.accept("-"), self.operand()
        if (node.kind, node.text, self.token.kind, self.peek().kind) == ("number", "1", "/", "number"):
            raise self.refusal(
                "The division could be inside the exponent or after it. Write a^(b/c) or a^(b)/c."
            )
        return Node("negative", sign.at, "", (node,)) if sign else node

    def operand(self) -> Node:
        token = self.token
        if token.kind == "name" and FUNCTIONS.get(token.text) == "tr":
            return self.trace()
        if token.kind == "name" and token.text in FUNCTIONS:
            return self.application()
        if token.kind in ("name", "number"):
            return Node(self.take().kind, token.at, token.text)
        if token.kind in _OPENERS:
            self.open()
            inside = self.sum()
            self.close()
            return Node("group", token.at, token.kind, (inside,))
        if self.accept("\\frac"):
            above, below = self.argument(), self.argument()
            quotient = Node("product", token.at, "", (above, Node("/", below.at, "", (below,))))
            return Node("group", token.at, "{", (quotient,))
        if self.accept("\\sqrt", "√"):
            return self.root(token)
        raise self.unexpected(wants_operand=True)

    def root(self, sign: Token) -> Node:
        if sign.kind == "\\sqrt" and self.token.kind == "[":
            raise self.refusal("Only square roots are read. Write a power, such as a^(1/3).")
        radicand = self.argument()
        runs_on = self.token.kind in _OPERANDS and self.token.at == self.peek(-1).end
        if sign.kind == "√" and radicand.kind != "group" and runs_on:
            raise self.refusal("It is unclear where the root ends. Bracket it, as in √(2n).", sign.at)
        return call("sqrt", sign.at, radicand)

    def argument(self) -> Node:
        """The argument of a LaTeX command."""
        self.descend()
        if self.peek(-1).kind != "√":
            self.split_token()
        node = self.operand()
        self.depth -= 1
        return node

    def trace(self) -> Node:
        """As in papers, tr(A - z I)^{-1} is the trace of the inverse, and tr^2(A) the square of the trace."""
        name = self.take()
        self.descend()
        outer = self.raised(Node("name", name.at, name.text))
        is_squared = (
            outer.kind == "power" and outer.args[0].kind == "name" and outer.args[1].kind != "negative"
        )
        if outer.kind != "name" and not (is_squared and outer.args[1].ungrouped().text.isdigit()):
            raise self.refusal(f"Only a whole positive power can follow {name.text}.", name.at)
        node = call("tr", name.at, self.traced(name))
        self.depth -= 1
        return (
            Node("group", name.at, "{", (outer._replace(args=(node, outer.args[1])),)) if is_squared else node
        )

    def traced(self, name: Token) -> Node:
        if self.token.kind not in _OPENERS:
            raise self.refusal(f"{name.text} needs brackets. Write {name.text}(...).", name.at)
        group = self.operand()
        if group.ungrouped(("{",)).kind != "group" and "\\" in self.text:  # TeX does not print these braces.
            return self.run(self.raised(group))
        sign = self.token
        if sign.kind not in ("'", "^", "power"):
            return group
        node = self.raised(group)
        # A sum needs its brackets anyway, so they need not be those of the trace. In Python they are.
        if sign.kind == "'" or (group.ungrouped().kind == "sum" and sign.text != "**" and _is_inverse(node)):
            return self.run(node)
        power = self.source(sign.at)
        raise self.refusal(
            f"The power could be inside the trace or outside. Write tr((...){power}) or (tr(...)){power}.",
            sign.at,
        )

    def run(self, first: Node) -> Node:
        """The argument in tr A B: the factors up to the next sign or trace."""
        factors = [first]
        while self.token.kind in _OPERANDS and self.token.kind != "number":
            if FUNCTIONS.get(self.token.text, self.token.text) in SCALAR_VALUED:
                break
            factors.append(Node("beside", self.token.at, "", (self.factor(),)))
        return Node("product", first.at, UNBRACKETED, tuple(factors))

    def application(self) -> Node:
        name, args = self.take(), list[Node]()
        if self.token.kind not in _OPENERS:
            raise self.refusal(f"{name.text} needs brackets. Write {name.text}(...).", name.at)
        self.open()
        while not args or self.accept(","):
            if self.token.kind == "name" and self.peek().kind == "=":
                keyword, _ = self.take(), self.take()
                args.append(Node("keyword", keyword.at, keyword.text, (self.sum(),)))
            else:
                args.append(self.sum())
        self.close()
        return call(FUNCTIONS[name.text], name.at, *args)


def _is_inverse(node: Node) -> bool:
    exponent = node.args[1].ungrouped() if node.kind == "power" else node
    return exponent.kind == "negative" or exponent.text.startswith("-")


def _has_capital(node: Node) -> bool:
    """Whether it may be a matrix, other than a multiple of I."""
    if node.kind == "/" or (node.kind == "call" and node.text in SCALAR_VALUED):
        return False
    is_capital = node.kind == "name" and node.text[0].isupper() and node.text.partition("_")[0] not in "IN"
    return is_capital or any(map(_has_capital, node.args))


def _may_run_on(factor: Node, later: list[Node]) -> str | None:
    """The function whose argument could take in a later matrix, as in tr(A + B)(A - B) and tr A/n B."""
    node = factor.args[0] if factor.kind in ("beside", "*") else factor
    while node.kind == "call" and node.text == "log":
        node = node.args[0].args[0] if node.args[0].text == UNBRACKETED else node.args[0]
    if node.kind != "call" or node.text not in ("tr", "det") or not later:
        return None
    if node.args[0].text == UNBRACKETED:
        return node.text if any(map(_has_capital, later)) else None
    inside, after = node.args[0].ungrouped(), later[0].args[0]
    while after.kind == "power" or after.text == "transpose":
        after = after.args[0]
    needs_brackets = inside.kind == "sum" or (inside.kind != "name" and after.kind == "group")
    return node.text if needs_brackets and later[0].kind == "beside" and _has_capital(after) else None
