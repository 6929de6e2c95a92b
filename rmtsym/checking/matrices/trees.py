"""Matrix expressions as trees, from text or SymPy. A tree assumes nothing, so nothing commutes by accident.

The kinds are number, name, sum, negative, product, power, and a call of transpose, tr, det, log, norm, or
over, which is the reciprocal of a scalar.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import sympy as sp

from rmtsym.checking.reading.context import SCALAR, Context, Definition
from rmtsym.checking.reading.grammar import folded
from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import arithmetic, calls, limits, read_number
from rmtsym.core.parsing.infix import prefixed
from rmtsym.core.parsing.tokens import Token
from rmtsym.core.parsing.tree import Node, call, refusal
from rmtsym.resolvent.text.grammar import FUNCTIONS, SCALAR_VALUED, UNBRACKETED, Parser
from rmtsym.resolvent.text.tokens import WORDS

MAX_NODES = 2_000
VECTOR_LETTERS = ("u", "v", "w", "x", "y")
_PREFIXES = ("tr", "det", "log", "ln")
_BOLD = re.compile(r"\\(?:mathbf|bm|boldsymbol|bf)")
_WHICH_NORM = re.compile(
    r"(?P<bar>\\\||\|\||‖|\\r?Vert)_(?P<brace>\{)?"
    r"(?:2|(?P<F>F|\\(?:math)?rm ?F|\\(?:mathrm|text)\{F\}))(?(brace)\})"
)
_ANGLE = re.compile(r"(?P<open>\\langle|⟨)|(?:\\rangle|⟩)(?:_F|_\{F\})?")
_SIGNS = {"transpose": "{}ᵀ", "over": "(1/{})"}


class Declared(NamedTuple):
    kind: str  # scalar, vector, matrix or symmetric
    sizes: tuple[str, ...] = ()


def number(value: Any) -> Node:
    return Node("number", 0, str(value))


def power(base: Node, exponent: Any) -> Node:
    return Node("power", base.at, "", (base, number(exponent)))


def walk(node: Node) -> Iterator[Node]:
    yield node
    for arg in node.args:
        yield from walk(arg)


def is_identity(name: str) -> bool:
    return name.partition("_")[0] == "I"


class _Parser(Parser):
    """Adds det, log, norms, inner products, tr without brackets, and runs of letters such as uv."""

    def __init__(self, text: str, context: Context) -> None:
        self.frobenius = {x.start() for x in _WHICH_NORM.finditer(text) if x["F"]}  # where such norms close
        self.angles = {x.start() for x in _ANGLE.finditer(text) if x["open"]}
        self.vectors: set[str] = set()  # the small letters that an inner product shows to be vectors
        plain = _ANGLE.sub(lambda x: ("(" if x["open"] else ")").ljust(len(x[0])), text)
        super().__init__(_WHICH_NORM.sub(lambda x: x["bar"].ljust(len(x[0])), plain))
        self.text = text
        self.definitions = context.definitions
        self.tokens = [part for x in self.tokens if x.text != "\n" for part in _letters(x, context)]
        is_open = False
        for k, token in enumerate(self.tokens):
            if token.kind == "norm":
                self.tokens[k], is_open = token._replace(kind=")" if is_open else "(", text="‖"), not is_open

    def operand(self) -> Node:
        token = self.token
        if token.at in self.angles:
            return self.inner_product()
        if token.text == "‖" and token.kind == "(":
            inner = super().operand()
            if self.tokens[self.index - 1].at not in self.frobenius:
                return call("norm", token.at, inner)
            square = Node("product", token.at, "", (call("transpose", token.at, inner), inner))
            return Node("group", token.at, "", (power(call("tr", token.at, square), "0.5"),))
        if token.kind == "name" and token.text in ("det", "log", "ln"):
            return call(self.take().text.replace("ln", "log"), token.at, self.argument_of())
        if token.kind == "name" and token.text not in FUNCTIONS:
            return self.named()
        return super().operand()

    def inner_product(self) -> Node:
        """tr(A'B), which for vectors is u'v."""
        at, left = self.open().at, self.sum()
        if not self.accept(","):
            raise self.refusal(
                "Angle brackets are read as an inner product of two. For a mean, write E[...].", at
            )
        right = self.sum()
        self.close()
        vectors = {*_vectors(left), *_vectors(right)}
        self.vectors |= vectors
        both = Node("product", at, "", (call("transpose", at, left), right))
        return Node("group", at, "", (both if vectors else call("tr", at, both),))

    def named(self) -> Node:
        """A defined function may stand only at its own argument, as in Q(z)."""
        name = self.take()
        found = self.definitions.get(folded(name.text))
        ahead = [self.peek(k) for k in range(4) if not (k == 1 and self.peek(k).kind == "-")]
        if ahead[0].at in self.angles or ahead[0].text == "‖":
            return Node("name", name.at, name.text)
        is_lone = [x.kind for x in ahead[:3]] == ["(", "name", ")"]
        if found and is_lone and tuple(map(folded, found.parameters)) == (folded(self.peek().text),):
            self.index += 3
        elif is_lone or (
            ahead[0].kind in ("(", "[") and (name.text in "Efg" or (found and found.parameters))
        ):
            message = f"{name.text}(...) could be a function or a product. Write it out, or add *."
            raise self.refusal(message, name.at)
        return Node("name", name.at, name.text)

    def traced(self, name: Token) -> Node:
        return super().traced(name) if self.token.kind in ("(", "[", "{") else self.run(self.factor())

    def argument_of(self) -> Node:
        """That of det or log: a bracket, or one factor."""
        if self.token.kind in ("(", "["):
            return self.operand()
        self.descend()
        node = self.factor()
        self.depth -= 1
        return Node("product", node.at, UNBRACKETED, (node,))


def _is_plain_scalar(node: Node) -> bool:
    """Whether it is made of numbers and small letters that are not vectors, with no trace or the like."""
    if node.kind == "call" and node.text in (*SCALAR_VALUED, "transpose"):
        return False
    if node.kind == "name":
        return node.text[0].islower() and node.text[0] not in VECTOR_LETTERS
    return all(map(_is_plain_scalar, node.args))


def _vectors(node: Node) -> list[str]:
    """The small letter that ends each term, as x does in 2 A x/n."""
    if node.kind == "product":
        return _vectors([x for x in node.args if x.kind != "/"][-1])
    if node.kind in ("sum", "negative", "group", "beside", "*"):
        return [name for x in node.args for name in _vectors(x)]
    return [node.text] if node.kind == "name" and node.text[0].islower() else []


def _letters(token: Token, context: Context) -> list[Token]:
    stem, mark, label = token.text.partition("_")
    is_known = stem in (*WORDS, *FUNCTIONS, *_PREFIXES) or folded(token.text) in context.definitions
    if (
        token.kind != "name"
        or is_known
        or calls.find(stem)
        or not (stem.isalpha() and (len(stem) < 4 or not stem.islower()))
    ):
        return [token]
    return [token._replace(text=x) for x in (*stem[:-1], stem[-1] + mark + label)]


class Trees:
    """Reads the sides of one claim, and gathers what they declare."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.declared: dict[str, Declared] = {}
        self.used: list[Definition] = []
        self.size = 0

    def read(self, source: Any, inside: tuple[str, ...] = ()) -> Node:
        with limits.refusing():
            if not isinstance(source, str):
                return self.converted(
                    source if isinstance(source, sp.Basic) else read_number(source, "a side")
                )
            source = prefixed(source)
            parser = _Parser(source, self.context)
            tree = parser.sum()
            if parser.token.kind != "end":
                raise parser.unexpected()
            for token in parser.tokens:
                is_bold = token.text[:1].islower() and _BOLD.search(source[token.at : token.end])
                if is_bold or token.text in parser.vectors:
                    self.declared.setdefault(token.text, Declared("vector"))
            return self.plain(tree, source, inside)

    def plain(self, node: Node, text: str, inside: tuple[str, ...]) -> Node:
        self.size += 1
        if self.size > MAX_NODES:
            raise RmtsymError(f"The identity has more than {MAX_NODES} parts, which is the limit. Split it.")
        if node.kind == "name":
            return self.named(node, text, inside)
        if node.kind == "number":
            return number(arithmetic.decimal(node.text))
        for before, after in zip(node.args, node.args[1:], strict=False):
            if (before.kind, after.kind) == ("/", "beside") and _is_plain_scalar(after):
                raise refusal(
                    "This factor could be above or below the line. Add brackets, or *.", text, after.at
                )
        args = tuple(self.plain(x, text, inside) for x in node.args)
        if node.kind in ("group", "beside", "*") or (node.kind == "product" and len(args) == 1):
            return args[0]
        if node.kind == "/":
            return call("over", node.at, *args)
        if node.kind == "call" and len(args) == 1 and node.text in ("inv", "sqrt"):
            return power(args[0], -1 if node.text == "inv" else "1/2")
        if node.kind == "call" and node.text == "eye":
            return Node("name", node.at, f"I_{args[0].text}")
        if node.kind == "keyword" or (
            node.kind == "call" and (args[1:] or node.text not in (*_PREFIXES, "transpose", "norm"))
        ):
            raise refusal(
                "This cannot stand in an identity. Declare matrices first, with ';'.", text, node.at
            )
        if node.kind == "power" and args[1].kind == "negative" and args[1].args[0].kind == "number":
            return power(args[0], -sp.Rational(args[1].args[0].text))
        return node._replace(args=args, text="" if node.kind == "product" else node.text)

    def named(self, node: Node, text: str, inside: tuple[str, ...]) -> Node:
        name, found = node.text, self.context.definitions.get(folded(node.text))
        if folded(name) in self.context.renaming and not inside:
            return self.read(self.context.renaming[folded(name)], ("",))
        if found is None:
            if len(stem := re.split(r"[_0-9]", name)[0]) > 1 and stem not in WORDS:
                raise refusal(
                    f"'{name}' is not read in a matrix identity. Put spaces between factors.", text, node.at
                )
        elif found.kind:
            kind = {"wigner": "symmetric", "gaussian": "matrix"}.get(found.kind, found.kind)
            sizes = [x.strip() for x in re.split("[(),]", found.value)[1:] if x.strip() and "=" not in x]
            self.declared[name] = Declared("scalar" if kind in SCALAR else kind, tuple(sizes))
        elif name in inside:
            raise RmtsymError(f"{name} is defined in terms of itself. Give it explicitly.")
        else:
            self.used.append(found)
            return self.read(found.value, (*inside, name))
        return node

    def converted(self, x: sp.Basic) -> Node:
        if x.is_Rational or isinstance(x, sp.ZeroMatrix):
            return number(x if x.is_Rational else 0)
        if x.is_Float:
            return number(read_number(x, "a coefficient"))
        if isinstance(x, sp.Identity):
            return number(1) if x.rows == 1 else Node("name", 0, f"I_{x.rows}")
        if isinstance(x, sp.MatrixSymbol | sp.Symbol):
            name, shape = x.name.replace("lambda", "lam"), tuple(map(str, getattr(x, "shape", "11")))
            kind = "scalar" if shape == ("1", "1") else "symmetric" if x == x.T else "matrix"
            self.declared[name] = Declared(kind, shape)
            return (
                self.named(Node("name", 0, name), name, ("",))
                if folded(name) in self.context.definitions
                else Node("name", 0, name)
            )
        if isinstance(x, sp.matrices.expressions.matexpr.MatrixElement) and x.parent.shape == (1, 1):
            return self.converted(x.parent)
        functions = {sp.Transpose: "transpose", sp.Trace: "tr", sp.Determinant: "det", sp.log: "log"}
        if type(x) in functions:
            return call(functions[type(x)], 0, self.converted(x.args[0]))
        if isinstance(x, sp.MatPow | sp.Pow):
            return Node("power", 0, "", (self.converted(x.base), self.converted(x.exp)))
        if isinstance(x, sp.Add | sp.Mul):
            return Node(
                "sum" if isinstance(x, sp.Add) else "product", 0, "", tuple(map(self.converted, x.args))
            )
        raise RmtsymError(f"SymPy's {type(x).__name__} is not read in a matrix identity. Use matrix symbols.")


def shown(node: Node, tightness: int = 0) -> str:
    """Bracketed as a term (0), a factor (1) or a base (2) needs."""
    own, text = 2, node.text
    if node.kind == "name":
        text = printing.text(sp.Symbol(node.text))
    elif node.kind == "number":
        own, text = (2 if text.isdigit() else 0), text.replace("-", "−")
    elif node.kind == "sum":
        own, text = 0, " + ".join(map(shown, node.args)).replace("+ −", "− ")
    elif node.kind == "negative":
        own, text = 0, f"−{shown(node.args[0], 1)}"
    elif node.kind == "product":
        parts = [
            f"/{shown(x.args[0], 2)}" if k and x.text == "over" and x is node.args[-1] else f" {shown(x, 1)}"
            for k, x in enumerate(node.args)
        ]
        own, text = 1, "".join(parts).strip().replace("(−1) ", "−", int(parts[0] == " (−1)"))
    elif node.kind == "power":
        raised = {"-1": "⁻¹", "2": "²", "3": "³", "-2": "⁻²"}.get(
            node.args[1].text, f"^{shown(node.args[1], 2)}"
        )
        base = shown(node.args[0], 2)
        own, text = 1, (f"({base})" if node.args[0].text == "tr" else base) + raised
    elif node.text in _SIGNS:
        own, text = 1, _SIGNS[node.text].format(shown(node.args[0], 2))
    else:
        text = f"‖{shown(node.args[0])}‖" if node.text == "norm" else f"{node.text}({shown(node.args[0])})"
    return f"({text})" if own < tightness else text
