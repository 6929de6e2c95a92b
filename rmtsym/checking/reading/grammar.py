"""The grammar of means, integrals, derivatives and sums. It adds these kinds of node:

kind          text             args
average       𝔼, ℙ, Var, Cov   group of declarations, operands
declaration   the variable     its law, if one is given; then the pair that it belongs to
law           its name         the mean and the variance of a normal law
integral      ∫ or ∮           group of limits, terms
differential  the variable     its measure, if it has one
derivative                     body, then a variable for each differentiation
series        ∑ or ∏           index, first, last, body
applied       defined name     order of the derivative, arguments
"""

from collections.abc import Callable, Collection

from rmtsym.checking.reading.tokens import BINDERS, PaperScanner
from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import ambiguity
from rmtsym.core.parsing.grammar import Parser
from rmtsym.core.parsing.spelling import CLOSERS
from rmtsym.core.parsing.tokens import Scanner, Token, tokenize
from rmtsym.core.parsing.tree import BRACKETS, Node, call

MAX_ORDER = 8
_MEASURES = ("mu", "nu", "rho", "F", "G", "H", "Phi")


def folded(name: str) -> str:
    """One key for d1 and d_1, and for lam and lambda."""
    return name.replace("lambda", "lam").replace("_", "")


def read_tree(
    text: str,
    functions: Collection[str] = (),
    values: Collection[str] = (),
    dialect: Callable[[str], Scanner] = PaperScanner,
) -> Node:
    """`functions` and `values` are the folded names that have been defined."""
    parser = _PaperParser(text, tokenize(text, dialect), functions, values)
    if parser.token.kind == "end":
        raise RmtsymError("The text is empty. Give an expression, such as tau/2.")
    is_declaration = any(x.kind == "sim" for x in parser.tokens) and parser.token.kind in ("name", "(")
    is_declaration &= not any(x.kind in BINDERS for x in parser.tokens)
    tree = parser.declarations() if is_declaration else parser.expression()
    if parser.token.kind != "end":
        raise parser.unexpected()
    return tree


class _PaperParser(Parser):
    def __init__(
        self, text: str, tokens: list[Token], functions: Collection[str], values: Collection[str]
    ) -> None:
        super().__init__(text, tokens)
        self.functions, self.values = functions, values
        self.variables = (*self.variables, "xi", "z")
        # Where each open integrand starts, and in how many brackets.
        self.integrals: list[tuple[int, int]] = []
        self.stop = -1  # the index after a differential that ends an integrand

    def shape(self, count: int, start: int = 0) -> str:
        """The next tokens, with n for a name and d for a d."""
        tokens = (self.peek(start + k) for k in range(count))
        return "".join(
            "d" if x.text in ("d", "∂", "\\partial") else {"name": "n"}.get(x.kind, x.kind) for x in tokens
        )

    def full_name(self, start: int = 0) -> tuple[str, int]:
        """The name that many tokens ahead with its subscript, and how many tokens it takes."""
        name, length = self.peek(start).text, 1
        while self.peek(start + length).kind == "subscript":
            name, length = f"{name}_{self.peek(start + length).text}", length + 1
        return name, length

    def take_name(self) -> Node:
        if self.token.kind != "name":
            raise self.refusal("The name of a variable is needed here. Add one.")
        at, (name, length) = self.token.at, self.full_name()
        self.index += length
        return Node("name", at, name)

    def at_operand(self) -> bool:
        return self.index != self.stop and (self.token.kind in (*BINDERS, "\\binom") or super().at_operand())

    def at_function(self) -> bool:
        is_defined = self.token.kind == "name" and folded(self.full_name()[0]) in self.functions
        return is_defined or self.token.kind in BINDERS or self.at_differential() or super().at_function()

    def adjacent_factor(self, left: Node, is_denominator: bool) -> Node:
        if self.at_differential() or self.token.kind in BINDERS:
            if is_denominator and self.token.kind in BINDERS and left.kind != "group":
                raise self.refusal("This factor could be above or below the line. Add brackets, or *.")
            factor = self.power()
            # The caller divides by whatever follows a denominator.
            return (
                Node("quotient", factor.at, "", (Node("number", factor.at, "1"), factor))
                if is_denominator
                else factor
            )
        return super().adjacent_factor(left, is_denominator)

    def operand(self, takes_subscript: bool = True) -> Node:
        kind = self.token.kind
        if (derivative := self.derivative()) is not None:
            return derivative
        if kind in ("∫", "∮"):
            return self.integral()
        if kind in ("∑", "∏"):
            return self.series()
        if kind in ("𝔼", "ℙ", "Var", "Cov"):
            return self.average()
        if kind == "\\binom":
            return call("binomial", self.take().at, self.argument(), self.argument())
        if self.at_differential():
            return self.differential()
        if kind == "name" and (found := self.defined()) is not None:
            return found
        if kind == "name" and self.token.text in ("Re", "Im", "binomial"):
            name = self.take()
            return call(name.text, name.at, *self.arguments(name.text))
        node = super().operand(takes_subscript)
        if self.token.kind == "'" and takes_subscript:
            raise self.refusal("Only a defined function takes a prime. Define it with where.", node.at)
        return node

    def subscripted(self, node: Node) -> Node:
        node = super().subscripted(node)
        if self.shape(2) != "!!":
            return node
        if self.shape(3) == "!!!":
            raise self.refusal("A triple factorial is not read. Write out the product.")
        self.index += 2
        return call("!!", node.at, node)

    def run(self) -> Node:
        """What an operator without brackets acts on: a product, up to the next mean."""
        factors = [self.signed()]
        while self.at_operand() and self.token.kind not in BINDERS[:4] and not self.at_differential():
            factors.append(self.adjacent_factor(factors[-1], is_denominator=False))
        return Node("product", factors[0].at, "", tuple(factors))

    def order(self) -> int:
        """The power on a d, or the number in f^{(3)}."""
        node = self.argument().ungrouped()
        if not (node.kind == "number" and node.text.isdigit() and 0 < int(node.text) <= MAX_ORDER):
            raise self.refusal(
                f"The order of a derivative must be a whole number up to {MAX_ORDER}.", node.at
            )
        return int(node.text)

    def defined(self) -> Node | None:
        """A defined function with its primes and arguments, or a defined value written as in d_1(tau)."""
        name, length = self.full_name()
        if folded(name) in self.values and self.shape(3, length) == "(n)":
            at = self.take_name().at
            return Node("applied", at, name, (Node("number", at, "0"), *self.group().args))
        is_primed = self.peek(length).kind == "'" and super().at_function()
        if folded(name) not in self.functions and not is_primed:
            return None
        start, at, order, exponent = self.index, self.take_name().at, 0, None
        if self.shape(3) == "^{(":
            self.take()
            order = self.order()
        elif self.shape(3) == "^{'" or self.shape(2) == "^'":
            braced = self.take() and self.accept("{")
            while self.accept("'"):
                order += 1
            self.index += bool(braced and self.token.kind == "}")
        while self.accept("'"):
            order += 1
        if self.accept("^"):
            exponent = self.argument()
        if self.token.kind not in ("(", "[") and not order:
            self.index = start
            return self.take_name()
        if exponent is not None and exponent.ungrouped().kind == "negative":
            raise self.refusal(
                f"This could be the inverse of {name} or its reciprocal. Write 1/{name}(t).", at
            )
        node = Node("applied", at, name, (Node("number", at, str(order)), *self.arguments(name)))
        return _raised(node, exponent)

    def average(self) -> Node:
        sign, variables = self.take(), Node("group", self.token.at)
        if self.accept("_"):
            braced = self.token.kind == "{" and self.open()
            variables = (
                self.declarations()
                if braced
                else variables._replace(args=(self.take_name()._replace(kind="declaration"),))
            )
            if braced:
                self.close()
        exponent = self.argument() if self.accept("^") else None
        is_part = sign.kind == "𝔼" and self.token.kind in BRACKETS and self.at_positive_part()
        if is_part and self.token.kind != "(":
            raise self.refusal(
                "The positive part could be inside the mean or outside. Write E[(...)_+] or (E[...])_+."
            )
        if self.token.kind in BRACKETS and not is_part:
            group = self.group()
            operands = group.args
            if (sign.kind, group.text, self.token.kind) == ("𝔼", "(", "^"):
                raise self.refusal(
                    "The power could be inside the mean or outside. Write E[(...)^2] or E[...]^2."
                )
        else:
            operands = (self.run(),)
        if sign.kind == "ℙ" and operands and all(map(ambiguity.is_condition, operands)):
            operands = (call("And", sign.at, *operands),) if operands[1:] else operands
        elif sign.kind == "ℙ" or len(operands) != 1 + (sign.kind == "Cov"):
            raise self.refusal("Write it as in E[f], P(xi > a), Var[f] or Cov[f, g].", sign.at)
        node = Node("average", sign.at, sign.kind, (variables, *operands))
        return _raised(node, exponent)

    def at_positive_part(self) -> bool:
        """Whether the bracket that opens here ends as (x - a)_+ does, or with ^+ or ^2_+."""
        ahead = self.bracket_length(0)
        if self.shape(2, ahead) == "^+" or self.shape(4, ahead) == "^{+}":
            return True
        if self.peek(ahead).kind == "^":
            ahead = self.bracket_length(ahead + 1) if self.peek(ahead + 1).kind == "{" else ahead + 2
        return self.peek(ahead)[:2] == ("subscript", "+")

    def declarations(self) -> Node:
        """x, y ~ N(0, 1), w ~ mu; or the names alone."""
        at, found, waiting = self.token.at, list[Node](), list[Node]()
        while not (found or waiting) or self.accept(",", ";"):
            names = self.group().args if self.token.kind == "(" else (self.take_name(),)
            if not all(x.kind == "name" for x in names):
                raise self.refusal("Only names can be declared. Write it as in x ~ N(0, 1).", at)
            waiting += [x._replace(kind="declaration") for x in names]
            if self.accept("sim"):
                law = self.take_name()._replace(kind="law")
                law = law._replace(args=self.group().args) if self.token.kind == "(" else law
                is_pair = names[1:] and len(names) == len(waiting)
                partners = (Node("group", at, "(", names),) if is_pair else ()
                found, waiting = [*found, *(x._replace(args=(law, *partners)) for x in waiting)], []
        return Node("declarations", at, "", (*found, *waiting))

    def limits(self) -> tuple[Node | None, Node | None]:
        found: dict[str, Node] = {}
        while self.token.kind in ("_", "^") and self.token.kind not in found:
            sign, minus = self.take(), self.accept("-", "+")
            is_plain = self.token.kind == "name" or (self.token.kind == "number" and "\\" not in self.text)
            if is_plain:
                token = self.take()
                node = Node(token.kind, token.at, token.text)
            else:
                node = self.argument()
            found[sign.kind] = (
                Node("negative", minus.at, "", (node,)) if minus and minus.kind == "-" else node
            )
        return found.get("_"), found.get("^")

    def series(self) -> Node:
        sign = self.take()
        lower, upper = self.limits()
        start = lower.ungrouped() if lower else None
        if not (start and upper and start.text == "==" and start.args[0].kind == "name"):
            raise self.refusal(r"A sum needs its index and both limits. Write \sum_{k=1}^{n}.", sign.at)
        return Node("series", sign.at, sign.kind, (*start.args, upper, self.product()))

    def integral(self) -> Node:
        sign = self.take()
        lower, upper = self.limits()
        if upper and not lower:
            raise self.refusal("This integral has only an upper limit. Give both.", sign.at)
        self.integrals.append((self.index, len(self.brackets)))
        terms = [self.product()]
        while not _has_differential(terms[-1]):
            if not (operator := self.accept("+", "-")):
                raise self.refusal(r"This integral has no differential. End it with dx, or \mu(dx).", sign.at)
            term = self.product()
            terms.append(term if operator.kind == "+" else Node("negative", operator.at, "", (term,)))
        self.integrals.pop()
        self.stop = -1
        limits = Node("group", sign.at, "(", tuple(x.ungrouped() for x in (lower, upper) if x))
        return Node("integral", sign.at, sign.kind, (limits, *terms))

    def at_differential(self) -> bool:
        if not self.integrals or self.token.kind != "name":
            return False
        name, length = self.full_name()
        is_plain = name in ("d", "D") and self.peek().kind == "name"
        return is_plain or (name.partition("_")[0] in _MEASURES and self.shape(4, length) == "(dn)")

    def differential(self) -> Node:
        """dx, dμ(x), μ(dx), and Dx for the standard normal measure."""
        start, first = self.index, self.take_name()
        name, length = self.full_name()
        measure = {"d": None, "D": first._replace(text="Phi")}.get(first.text, first)
        if first.text == "d" and name.partition("_")[0] in _MEASURES and self.shape(3, length) == "(n)":
            measure = self.take_name()
        bracketed = measure and first.text != "D" and self.accept("(")
        self.index += measure is first
        variable = self.take_name()
        self.index += bool(bracketed)
        if start != self.integrals[-1][0] and len(self.brackets) == self.integrals[-1][1]:
            self.stop = self.index
        return Node(
            "differential", first.at, variable.text, (measure._replace(kind="law"),) if measure else ()
        )

    def derivative(self) -> Node | None:
        r"""\frac{d}{dx} f, \frac{d f}{dx}, d/dx f and \partial_x f, of any order."""
        at, body = self.token.at, None
        if self.shape(2) == "d_":
            self.index += 2
            variable = self.argument().ungrouped()
            count = self.order() if self.accept("^") else 1
            return Node("derivative", at, "", (self.run(), *[variable] * count))
        is_fraction = self.shape(3) == "\\frac{d" and self.shape(3, self.bracket_length(1)) == "{dn"
        if not (is_fraction or self.shape(4) == "d/dn" or self.shape(6) == "d^number/dn"):
            return None
        self.index += 3 if is_fraction else 1
        order = self.order() if self.accept("^") else 1
        if is_fraction and self.token.kind != "}":
            body = self.product()
        self.index += 2 if is_fraction else 1
        variables: list[Node] = []
        while len(variables) < order and self.shape(2) == "dn":
            self.take()
            variables += [self.take_name()] * (self.order() if self.accept("^") else 1)
        if len(variables) != order or (is_fraction and not self.accept("}")):
            raise self.refusal("The orders above and below the line differ. Make them equal.", at)
        return Node("derivative", at, "", (body or self.run(), *variables))

    def bracket_length(self, start: int) -> int:
        """How many tokens ahead the bracket ends that opens at `start`."""
        ahead, depth, opener = start + 1, 1, self.peek(start).kind
        while depth and (kind := self.peek(ahead).kind) != "end":
            ahead, depth = ahead + 1, depth + (kind == opener) - (kind == CLOSERS[opener])
        return ahead


def _raised(node: Node, exponent: Node | None) -> Node:
    if exponent is None:
        return node
    return Node("power", node.at, "^", (node, Node("group", node.at, "(", (exponent,))))


def _has_differential(node: Node) -> bool:
    return node.kind == "differential" or (node.kind != "integral" and any(map(_has_differential, node.args)))
