"""Tokens to a syntax tree: the grammar of operands, and of a whole statement."""

from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import ambiguity, calls
from rmtsym.core.parsing.infix import prefixed
from rmtsym.core.parsing.limits import check_length
from rmtsym.core.parsing.names import VARIABLES
from rmtsym.core.parsing.operators import Operators
from rmtsym.core.parsing.spelling import CLOSERS
from rmtsym.core.parsing.tree import BRACKETS, Node, Statement, call

_FENCES = ("|", "\\lvert", "\\lfloor", "\\lceil")
_INVERTIBLE = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_CONSTANTS = ("pi", "e", "E", "inf", "oo", "nan")
_INFINITIES = ("inf", "oo")


def read_statement(text: str) -> Statement:
    check_length(text)
    parser = Parser(text := prefixed(text))
    if parser.token.kind == "end":
        raise RmtsymError("The text is empty. Give an expression, such as max(t, 0).")
    variable = parser.heading()
    if variable is not None:
        parser.variables = (variable, *VARIABLES)
    body = parser.expression()
    if parser.token.kind != "end":
        raise parser.unexpected()
    return Statement(text, body, variable)


class Parser(Operators):
    def heading(self) -> str | None:
        """Skip a leading `f(u) =`, `y =` or `lambda u:`, and return the variable that it names."""
        end = next((i for i, token in enumerate(self.tokens) if token.kind in ("=", ":=", ":")), 0)
        head = self.tokens[:end]
        shape = "".join({"name": "n", "subscript": "_", ";": ","}.get(t.kind, t.kind) for t in head)
        names = [
            token.text + (f"_{after.text}" if after.kind == "subscript" else "")
            for token, after in zip(head, self.tokens[1:], strict=False)
            if token.kind == "name"
        ]
        shape, separator = shape.replace("n_", "n"), self.tokens[end]
        arguments = ",".join("n" * (len(names) - 1))
        is_lambda = separator.kind == ":" and shape == f"n{arguments}" and names[0] == "lambda"
        is_function = separator.kind != ":" and shape == f"n({arguments})" and names[0] not in VARIABLES
        if shape == "n" and separator.text in ("↦", "\\mapsto", "->"):
            self.index = end + 1
            return names[0]
        if is_lambda or is_function:
            self.index = end + 1
            if names[2:] and names[1] not in VARIABLES and set(names[2:]) & set(VARIABLES):
                raise self.refusal("It is unclear which argument is the variable. List only that one.", 0)
            return names[1] if names[1:] else None
        if shape == "n" and separator.kind != ":" and names[0] not in VARIABLES:
            self.index = end + 1
        return None

    def operand(self, takes_subscript: bool = True) -> Node:
        token = self.token
        if token.kind == "name":
            return self.named(takes_subscript)
        if token.kind == "𝟙" or (token.text == "1" and self.peek().kind == "_"):
            return self.indicator()
        if token.kind in ("number", "string"):
            return Node(self.take().kind, token.at, token.text)
        if token.kind == "{" and self.respell_cases():
            return self.cases()
        if token.kind in BRACKETS:
            return self.group()
        if token.kind in _FENCES:
            return self.fenced()
        if token.kind == "\\frac":
            return self.fraction()
        if token.kind in ("\\sqrt", "√", "∛"):
            return self.root()
        if token.kind == "\\begin":
            return self.cases()
        raise self.unexpected(wants_operand=True)

    def group(self) -> Node:
        opener, items = self.open(), list[Node]()
        while self.token.kind != CLOSERS[opener.kind]:
            if opener.kind == "(" and self.token.kind == "name" and self.peek().kind == "=":
                keyword, _ = self.take(), self.take()
                items.append(Node("keyword", keyword.at, keyword.text, (self.expression(),)))
            else:
                items.append(self.expression())
            if not self.accept(",", ";"):
                break
        self.close()
        return Node("group", opener.at, opener.kind, tuple(items))

    def fenced(self) -> Node:
        opener = self.open()
        inside = self.expression()
        self.close()
        if opener.kind == "|" and self.token.kind != "|" and self.at_operand():
            self.has_doubtful_bar = True
        return call({"\\lfloor": "floor", "\\lceil": "ceiling"}.get(opener.kind, "abs"), opener.at, inside)

    def argument(self) -> Node:
        """The argument of a LaTeX command: a group, or a single character."""
        self.descend()
        self.split_token()
        node = self.operand(takes_subscript=False)
        self.depth -= 1
        return node

    def fraction(self) -> Node:
        at = self.take().at
        parts = self.argument(), self.argument()
        above, below = (list(part.names()) for part in parts)
        if above[:1] == below[:1] == ["d"] and len(below) == 2 and parts[1].ungrouped().kind == "product":
            raise self.refusal("Derivatives are not read. Write out the result.", at)
        return Node("quotient", at, "", parts)

    def root(self) -> Node:
        sign = self.take()
        degree = Node("number", sign.at, "3" if sign.kind == "∛" else "2")
        if sign.kind == "\\sqrt" and self.token.kind == "[":
            degree = self.group()
        self.descend()
        radicand = self.operand()
        self.depth -= 1
        if sign.kind != "\\sqrt" and radicand.kind != "group":
            runs_on = self.at_operand() and self.token.at == self.peek(-1).end
            if runs_on or self.token.kind in ("^", "**"):
                raise self.refusal("It is unclear where the root ends. Bracket it, as in √(2t).", sign.at)
        return call("real_root", sign.at, radicand, degree)

    def indicator(self) -> Node:
        at = self.take().at
        if self.accept("_") and self.at_interval():
            return call("indicator", at, self.membership())
        if self.token.kind not in BRACKETS:
            raise self.refusal("An indicator needs a condition. Write it as in 1_{t > 0}.", at)
        condition = self.group()
        if not ambiguity.is_condition(condition):
            raise self.refusal("An indicator needs a condition. Write it as in 1_{0 < t < 1}.", at)
        return call("indicator", at, condition)

    def at_interval(self) -> bool:
        """Whether a subscript such as {[0, 1)} follows."""
        if self.token.kind != "{" or self.peek().kind not in ("(", "["):
            return False
        depth = 0
        for token in self.tokens[self.index + 1 :]:
            depth += (token.kind in BRACKETS) - (token.kind in map(CLOSERS.get, BRACKETS))
            if depth == 0 or (depth, token.kind) == (1, ","):
                break
        return depth == 1

    def membership(self) -> Node:
        """{[a, b)}(x) as the condition a <= x < b."""
        self.open()
        opener, low, comma, high = self.take(), self.sum(), self.accept(","), self.sum()
        if not (comma and (closer := self.accept(")", "]"))):
            raise self.unexpected()
        self.close()
        if self.token.kind != "(":
            raise self.refusal(
                "The indicator of an interval needs its argument. Write it as in 1_{[0, 1]}(t)."
            )
        x, at = self.group(), opener.at
        is_bounded_below = not (low.kind == "negative" and low.args[0].text in _INFINITIES)
        above = Node("compare", at, "<" if opener.kind == "(" else "<=", (low, x))
        below = Node("compare", at, "<" if closer.kind == ")" else "<=", (x, high))
        true = Node("name", at, "True")
        return call(
            "And", at, above if is_bounded_below else true, true if high.text in _INFINITIES else below
        )

    def respell_cases(self) -> bool:
        """If this brace opens `{a if c; b otherwise}`, give its tokens the kinds of a cases environment."""
        depth, own = 0, dict[int, str]()
        for index in range(self.index, len(self.tokens)):
            kind = self.tokens[index].kind
            depth += (kind in (*BRACKETS, "\\begin")) - (kind in (*map(CLOSERS.get, BRACKETS), "\\end"))
            if depth <= 1:
                own[index] = kind
            if depth == 0:
                break
        kinds = list(own.values())
        if depth or kind != "}" or "if" not in kinds or (";" not in kinds and "else" in kinds):
            return False
        rows = {k: "\\\\" for k, kind in own.items() if kind == ";"}
        for k, kind in (rows | {self.index: "\\begin", index: "\\end"}).items():
            self.tokens[k] = self.tokens[k]._replace(kind=kind)
        return True

    def cases(self) -> Node:
        opener, parts = self.open(), list[Node]()
        while self.token.kind != "\\end":
            if parts and parts[-1].text == "True":
                raise self.refusal("A case follows 'otherwise', so it can never hold. Put 'otherwise' last.")
            self.accept("&")
            parts.append(self.expression())
            before = self.index
            while self.accept(",", ";", ":", "&", "if", "for"):
                pass
            if (self.token.kind, self.peek().kind) == ("else", "if"):
                self.index += 2
            if word := self.accept("else"):
                parts.append(Node("name", word.at, "True"))
            elif self.index > before:
                parts.append(self.disjunction())
            else:
                raise self.refusal("A case needs a condition. Write 'value & condition'.", parts[-1].at)
            self.accept(",", ";", ".")
            if not self.accept("\\\\"):
                break
        self.close()
        return Node("cases", opener.at, "", tuple(parts))

    def named(self, takes_subscript: bool) -> Node:
        token, after = self.token, self.peek()
        name, is_called = token.text, after.kind in BRACKETS
        if name in ("I", "chi") and after.kind == "_":
            return self.indicator()
        if name in ("I", "chi") and is_called:
            return self.indicator_or_name()
        prefix, _, word = name.rpartition(".")
        if prefix in calls.LIBRARIES and word in _CONSTANTS:
            return Node("name", self.take().at, "e" if word == "E" else word)
        if name == "gamma" and after.kind == "(" and self.text.startswith("gamma", token.at):
            raise self.refusal(
                "gamma(...) could be a function or a product. Write Gamma(...) or gamma*(...)."
            )
        if self.at_function() or (name == "Piecewise" and is_called):
            return self.application()
        node = Node("name", self.take().at, name)
        # Outside LaTeX, e^α₁ has its subscript in the exponent.
        is_own = takes_subscript or (after.text not in "+-" and self.text[after.at : after.at + 1] != "_")
        return self.subscripted(node) if is_own else node

    def indicator_or_name(self) -> Node:
        """I(t > 0) is an indicator, and I(t + 1) a product."""
        first = self.peek()
        depth = 0
        for token in self.tokens[self.index + 1 :]:
            depth += (token.kind == first.kind) - (token.kind == CLOSERS[first.kind])
            if token.kind in ("<", "<=", ">", ">=", "==", "!=", "="):
                return self.indicator()
            if depth == 0:
                break
        return Node("name", self.token.at, self.take().text)

    def application(self) -> Node:
        """A function with what follows it: a subscript, a power, and its arguments."""
        token = self.take()
        name, options, exponent = token.text, list[Node](), None
        if label := self.accept("subscript"):
            if calls.find(name + label.text) in ("relu6", "Phi2"):
                name += label.text
            elif name == "log":
                options = [Node("number" if label.text.isdigit() else "name", label.at, label.text)]
            else:
                message = f"{name} takes no subscript. Give a parameter as an argument: {name}(t, a)."
                raise self.refusal(message, label.at)
        if self.accept("^", "**"):
            name, exponent = self.function_power(name)
        node = call(name, token.at, *self.arguments(name), *options)
        if self.token.kind == "(" and is_layer(node, self.variables):
            node = applied(node, *self.group().args)
        if exponent is None:
            return node
        return Node("power", token.at, "^", (node, Node("group", exponent.at, "(", (exponent,))))

    def function_power(self, name: str) -> tuple[str, Node | None]:
        """sin^2 is a square, and sin^-1 is arcsin."""
        at, sign = self.token.at, self.accept("-")
        self.descend()
        if self.token.kind == "name":
            exponent = Node("name", self.token.at, self.take().text)
        else:
            exponent = self.operand()
        self.depth -= 1
        inside = exponent.ungrouped(("{",))
        if inside.kind == "group" and exponent.text == "{":
            raise self.refusal("Derivatives are not read. Write out the result.", at)
        exponent = Node("negative", at, "", (exponent,)) if sign else exponent.ungrouped()
        if exponent.kind == "negative" and exponent.args[0].ungrouped().text == "1":
            if calls.find(name) not in _INVERTIBLE:
                raise self.refusal(
                    f"The inverse of {name} is not read. For a reciprocal, write 1/{name}(t).", at
                )
            return f"a{calls.find(name)}", None
        return name, exponent

    def arguments(self, name: str) -> tuple[Node, ...]:
        if self.token.kind not in BRACKETS:
            return (self.bare_argument(name),) if self.at_operand() else ()
        group = self.group()
        if group.text == "{" and len(group.args) == 1 and group.args[0].kind != "group":
            runs_on = self.token.kind == "name" and not self.at_function()
            if self.token.kind == "^" or (runs_on and not ambiguity.mentions(group, self.variables)):
                raise self.unclear_argument(name, group.at)
        if name.endswith("Piecewise"):
            return group.args
        inside = group.ungrouped()
        return inside.args if inside.kind == "group" else (inside,)

    def bare_argument(self, name: str) -> Node:
        """The argument in sin 2t: numbers and names, up to the variable or the next function."""
        factors = [self.power()]
        while self.at_operand() and not self.at_function():
            is_plain = self.token.kind == "name" and self.token.text != "e"
            if not is_plain or ambiguity.mentions(factors[-1], self.variables):
                raise self.unclear_argument(name, factors[0].at)
            factors.append(self.adjacent_factor(factors[-1], is_denominator=False))
        argument = Node("product", factors[0].at, "", tuple(factors))
        if self.token.kind == "/" or (
            self.token.kind == "*" and not ambiguity.mentions(argument, self.variables)
        ):
            raise self.unclear_argument(name, argument.at)
        return argument

    def unclear_argument(self, name: str, at: int) -> RmtsymError:
        return self.refusal(f"It is unclear where the argument of {name} ends. Write {name}(...).", at)


def is_layer(node: Node, variables: tuple[str, ...]) -> bool:
    """Whether a call only sets options, as nn.LeakyReLU(0.2) and elu(alpha=2) do."""
    *prefix, word = node.text.split(".")
    is_class = prefix[-1:] == ["nn"] and word[0].isupper() and not ambiguity.mentions(node, variables)
    return is_class or all(arg.kind == "keyword" for arg in node.args)


def applied(layer: Node, *inputs: Node) -> Node:
    """The call of a layer on its input."""
    options = layer.args
    if calls.find(layer.text.rpartition(".")[2]) == "prelu" and "." in layer.text:
        # The first argument of nn.PReLU counts channels.
        options = options[1:] if options and options[0].kind != "keyword" else options
    return layer._replace(args=(*inputs, *options))
