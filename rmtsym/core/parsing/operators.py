"""The grammar of operators, from the loosest to the tightest.

expression   disjunction ["if" disjunction "else" expression]
disjunction  comparisons joined by or, and, not
comparison   sum {("<" | "<=" | ...) sum}
sum          product {("+" | "-") product}
product      signed {["*" | "/"] signed}
signed       {"+" | "-"} power
power        operand {"_+" | "!" | "^" exponent}
"""

from abc import ABC, abstractmethod

from rmtsym.core.parsing import ambiguity, calls
from rmtsym.core.parsing.cursor import Cursor
from rmtsym.core.parsing.names import VARIABLES
from rmtsym.core.parsing.spelling import LATTICE
from rmtsym.core.parsing.tokens import Token
from rmtsym.core.parsing.tree import BRACKETS, Node, call

# Functions when an argument follows, and otherwise parameters.
_ALSO_PARAMETERS = ("phi", "Gamma", "threshold")
_NEGATIVE_PART = "The negative part could be max(-t, 0) or min(t, 0). Write the one you mean."
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_OPERAND_STARTS = frozenset(
    {"number", "name", "(", "[", "{", "\\{", "\\lvert", "\\lfloor", "\\lceil"}
    | {"\\frac", "\\sqrt", "√", "∛", "𝟙", "\\begin"}
)


class Operators(Cursor, ABC):
    def __init__(self, text: str, tokens: list[Token] | None = None) -> None:
        super().__init__(text, tokens)
        self.variables: tuple[str, ...] = VARIABLES
        # Whether a bar that was read as closing could also have opened, as the second does in |2|t|-1|.
        self.has_doubtful_bar = False

    @abstractmethod
    def operand(self, takes_subscript: bool = True) -> Node: ...

    def at_operand(self) -> bool:
        """Whether the next token, which follows an operand, starts another."""
        if self.token.kind == "|":
            return not (self.brackets and self.brackets[-1].kind == "|")
        return self.token.kind in _OPERAND_STARTS

    def at_function(self) -> bool:
        kind, name = self.token[:2]
        if name in _ALSO_PARAMETERS:
            # The bracket may follow a short exponent, as in \phi^2(t).
            ahead = 1 if self.peek().kind != "^" else 5 if self.peek(2).kind == "{" else 3
            return self.peek(ahead).kind in BRACKETS
        return kind == "name" and bool("." in name or calls.find(name) or calls.is_not_elementwise(name))

    def expression(self) -> Node:
        value, branches = self.disjunction(), list[Node]()
        while self.token.kind == "if" and not (self.brackets and self.brackets[-1].kind == "\\begin"):
            word = self.take()
            branches += value, self.disjunction()
            self.accept(",")
            if not self.accept("else"):
                raise self.refusal("This 'if' has no 'else'. Write 'a if condition else b'.", word.at)
            value = self.disjunction()
        if not branches:
            return value
        return Node("cases", branches[0].at, "", (*branches, value, Node("name", value.at, "True")))

    def disjunction(self) -> Node:
        parts, signs = [self.conjunction()], []
        while self.token.kind == "or" or self.at_or_bar(parts[-1]):
            signs.append(self.take())
            parts.append(self.conjunction())
        return self.connected("Or", parts, signs)

    def connected(self, name: str, parts: list[Node], signs: list[Token]) -> Node:
        """Conditions joined by or, and. Numbers joined by ∨ or ∧ are their maximum or minimum."""
        if not signs:
            return parts[0]
        if all(sign.text in LATTICE for sign in signs) and not any(map(ambiguity.is_condition, parts)):
            if reason := ambiguity.lattice(parts):
                raise self.refusal(reason, signs[0].at)
            name = LATTICE[signs[0].text]
        return call(name, parts[0].at, *parts)

    def at_or_bar(self, left: Node) -> bool:
        """The bar of (t < 0) | (t > 1)."""
        is_between = self.token.kind == "|" and self.peek(-1).kind == ")" and self.peek().kind in ("(", "not")
        return is_between and self.at_operand() and ambiguity.is_condition(left)

    def conjunction(self) -> Node:
        parts, signs = [self.comparison()], []
        while sign := self.accept("and"):
            signs.append(sign)
            parts.append(self.comparison())
        return self.connected("And", parts, signs)

    def comparison(self) -> Node:
        if word := self.accept("not"):
            self.descend()
            # Python's ~ binds tightly, unlike its `not`.
            node = self.power() if word.text == "~" else self.comparison()
            self.depth -= 1
            return call("Not", word.at, node)
        left, links = self.sum(), []
        in_latex = self.brackets and self.brackets[-1].kind in ("\\begin", "{", "\\{")
        while operator := self.accept(*_COMPARISONS, "=" if in_latex else "=="):
            right = self.sum()
            links.append(
                Node("compare", left.at, "==" if operator.kind == "=" else operator.kind, (left, right))
            )
            left = right
        return call("And", links[0].at, *links) if len(links) > 1 else links[0] if links else left

    def sum(self) -> Node:
        terms = [self.product()]
        while sign := self.accept("+", "-"):
            term = self.product()
            terms.append(term if sign.kind == "+" else Node("negative", sign.at, "", (term,)))
        return terms[0] if len(terms) == 1 else Node("sum", terms[0].at, "", tuple(terms))

    def product(self) -> Node:
        factors = [last := self.signed()]
        is_denominator = False
        while True:
            if operator := self.accept("*", "/"):
                is_denominator = operator.kind == "/"
                if is_denominator and (reason := ambiguity.division(last)):
                    raise self.refusal(reason, operator.at)
                last = self.signed()
            elif self.at_operand() and not self.at_or_bar(last):
                last = self.adjacent_factor(last, is_denominator)
            else:
                return factors[0] if len(factors) == 1 else Node("product", factors[0].at, "", tuple(factors))
            one = Node("number", last.at, "1")
            factors.append(Node("quotient", last.at, "", (one, last)) if is_denominator else last)

    def adjacent_factor(self, left: Node, is_denominator: bool) -> Node:
        """A factor with no operator before it."""
        token, before, after = self.token, self.peek(-1), self.peek().kind
        left = left.args[0] if left.kind == "negative" else left
        if token.kind == "|" and self.has_doubtful_bar:
            raise self.refusal("These bars can be paired in two ways. Write abs(...) instead.")
        if token.kind == "number":
            is_indicator = token.text == "1" and after in ("_", "[", "\\{", "{", "(")
            if left.kind == "number" or not (is_indicator or after in ("^", "**")):
                raise self.refusal(f"The number {token.text} has no operator before it. Add *, ^ or +.")
        if "\n" in self.text[before.end : token.at] and not self.brackets and "\\" not in self.text:
            raise self.refusal("A new line starts with no operator. Give one expression.")
        right = self.power()
        reason = ambiguity.juxtaposition(left, right, self.variables)
        if reason is None and is_denominator:
            reason = "This factor could be above or below the line. Write a/(b*c) or (a/b)*c."
        if reason:
            raise self.refusal(reason, left.at if left.kind == "name" and not is_denominator else token.at)
        return right

    def signed(self, is_exponent: bool = False) -> Node:
        at, is_negative = self.token.at, False
        while sign := self.accept("+", "-"):
            is_negative ^= sign.kind == "-"
        node = self.power(is_exponent)
        return Node("negative", at, "", (node,)) if is_negative else node

    def power(self, is_exponent: bool = False) -> Node:
        self.descend()
        # In t^p_+ and a^n_1 the subscript is the base's.
        node = self.operand(takes_subscript=not is_exponent)
        if not is_exponent:
            node = self.subscripted(node)
        if self.accept("!"):
            if self.token.kind == "!":
                raise self.refusal("A double factorial is not read. Write it with Gamma.")
            node = call("factorial", node.at, node)
        if self.accept_positive_part(node):
            node = call("relu", node.at, node)
        if operator := self.accept("^", "**"):
            exponent = self.exponent()
            node = Node("power", node.at, operator.kind, (self.subscripted(node), exponent))
        self.depth -= 1
        return node

    def exponent(self) -> Node:
        node = self.signed(is_exponent=True)
        if node.kind == "power" and node.args[0].kind == "group" and node.args[0].text == "{":
            raise self.refusal("There are two superscripts in a row. Write (a^b)^c or a^(b^c).", node.at)
        return node

    def has_sign_parts(self, node: Node) -> bool:
        node = node.ungrouped(("{",))
        return node.kind in ("group", "sum") or (node.kind == "name" and node.text in self.variables)

    def accept_positive_part(self, node: Node) -> bool:
        """Take a superscript plus, if one follows. A sign that starts an exponent is left alone."""
        if self.token.kind != "^":
            return False
        is_braced = (self.peek().kind, self.peek(3).kind) == ("{", "}")
        sign, after = self.peek(1 + is_braced), self.peek(2)
        if sign.kind not in ("+", "-"):
            return False
        is_attached = not is_braced and after.at == sign.end and after.kind in (*_OPERAND_STARTS, "|")
        if is_attached and (sign.kind == "-" or after.kind == "number" or node.text == "e"):
            return False
        if not self.has_sign_parts(node):
            raise self.refusal("This sign could be a label or start an exponent. Write a^(-b), or (a)_+.")
        if sign.kind == "-":
            raise self.refusal(_NEGATIVE_PART)
        self.index += 4 if is_braced else 2
        return True

    def subscripted(self, node: Node) -> Node:
        """A subscript is part of a name, except that on the variable or a bracket + is the positive part."""
        while token := self.accept("subscript"):
            if token.text == "+" and self.has_sign_parts(node):
                node = call("relu", node.at, node)
            elif token.text == "-" and self.has_sign_parts(node):
                raise self.refusal(_NEGATIVE_PART, token.at)
            elif (name := node.ungrouped(("{",))).kind == "name":
                node = name._replace(text=f"{name.text}_{token.text}")
            else:
                raise self.refusal("Only a name takes this subscript. Remove it, or add brackets.", token.at)
        return node
