"""Statements to one SymPy expression."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

import sympy as sp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import arithmetic, limits
from rmtsym.core.parsing.tree import Node, refusal
from rmtsym.resolvent import matrices
from rmtsym.resolvent.text import defaults, operations
from rmtsym.resolvent.text.grammar import FUNCTIONS, Statement, read_statements
from rmtsym.resolvent.text.operations import Unsized, Value

# Each declaration's constructor, and the names of its sizes.
_DECLARATIONS: Mapping[str, tuple[Callable[..., sp.MatrixSymbol], tuple[str, ...]]] = {
    "gaussian": (matrices.gaussian_matrix, ("p", "n")),
    "wigner": (matrices.wigner_matrix, ("p",)),
    "symmetric": (matrices.symmetric_matrix, ("p",)),
    "matrix": (matrices.matrix, ("p", "n")),
    "vector": (matrices.vector, ("p",)),
}
_SCALARS = ("positive", "negative", "real")
_OPTIONS = ("covariance", "column_covariance", "mean")
_SHORT_OPTIONS = {"cov": "covariance", "column_cov": "column_covariance"}
_FUNCTIONS: Mapping[str, Callable[[Value], Value]] = {
    "inv": partial(operations.power, exponent=sp.S.NegativeOne),
    "sqrt": partial(operations.power, exponent=sp.S.Half),
    "tr": operations.trace,
    "transpose": operations.transpose,
    "eye": lambda size: sp.Identity(_dimension(size)),
}


def read_expression(text: str) -> sp.Expr:
    """The last statement of a text, in which the others declare matrices and name parts.

    >>> read_expression("X = gaussian(p, n, covariance=C); Q = inv(X X'/n + lam I); tr(Q A)/p")
    Trace((lam*I + 1/n*X*X.T)**(-1)*A)/p
    """
    if not isinstance(text, str):
        raise RmtsymError(f"A matrix expression must be text here, but it is of type {type(text).__name__}.")
    with limits.refusing():
        statements = read_statements(text)
    scope = _Scope(text, statements)
    for statement in statements[:-1]:
        if not statement.names:
            message = "Only the last statement can be an expression. Name this one, as in Q = ..."
            raise refusal(message, text, statement.body.at)
        scope.define(statement)
    last = statements[-1]
    value = scope.define(last) if last.names else scope.value(last.body)
    if isinstance(value, Unsized):
        raise refusal("The size of I is unknown here. Write I_p, or eye(p).", text, last.body.at)
    scope.require_clear_defaults(value)
    return value


def _dimension(size: Value) -> sp.Expr:
    return matrices.vector("A matrix", operations.as_scalar(size, "A size")).rows


def _sizes(node: Node) -> Iterator[str]:
    """The names that stand in the size of a matrix."""
    if node.kind == "name" and node.text.startswith("I_"):
        yield node.text[2:]
    for arg in node.args:
        is_size = node.kind == "call" and node.text in (*_DECLARATIONS, "eye") and arg.kind != "keyword"
        yield from arg.names() if is_size else _sizes(arg)


class _Scope:
    def __init__(self, text: str, statements: list[Statement]) -> None:
        self.text = text
        self.values: dict[str, Value] = {}
        self.assumed: dict[str, int] = {}  # where each undeclared name first stands
        self.sizes: set[str] = set()
        for names, body in reversed(statements):
            is_size = any(x.text in self.sizes for x in names)
            self.sizes.update(body.names() if is_size else _sizes(body))

    @contextmanager
    def pointing(self, at: int) -> Iterator[None]:
        """Put a caret under a refusal that has none yet."""
        try:
            with limits.refusing():
                yield
        except RmtsymError as error:
            raise (error if str(error).endswith("^") else refusal(str(error), self.text, at)) from None

    def define(self, statement: Statement) -> Value:
        names, body = statement
        for _, name, at, _ in names:
            with self.pointing(at):
                if body.kind == "call" and body.text in _DECLARATIONS:
                    value = self.declared(name, body)
                elif body.kind == "name" and body.text in _SCALARS:
                    value = sp.Symbol(name, **{"positive" if name in self.sizes else body.text: True})
                elif len(names) > 1:
                    raise RmtsymError(
                        "Several names can share only a declaration, as in A, B = symmetric(p)."
                    )
                else:
                    value = self.value(body)
                if name in (*FUNCTIONS, *_SCALARS, "I", "pi") or name.startswith("I_"):
                    raise RmtsymError(f"{name} has a meaning of its own. Choose another name.")
                self.keep(name, value)
        return value

    def keep(self, name: str, value: Value) -> None:
        if name in self.values:
            raise RmtsymError(f"{name} is already in use. Define each name once, before its first use.")
        if twin := next((x for x in self.values if x.replace("_", "") == name.replace("_", "")), None):
            raise RmtsymError(f"{name} and {twin} could be one name or two. Spell them alike, or rename one.")
        self.values[name] = value

    def declared(self, name: str, node: Node) -> sp.MatrixSymbol:
        make, letters = _DECLARATIONS[node.text]
        sizes = [self.value(x) for x in node.args if x.kind != "keyword"]
        if len(sizes) != len(letters):
            message = f"The number of sizes is wrong. Write {node.text}({', '.join(letters)})"
            raise refusal(
                message + ", then covariance=C" * (node.text == "gaussian") + ".", self.text, node.at
            )
        sizes, options = [_dimension(x) for x in sizes], dict[str, Value]()
        for keyword in (x for x in node.args if x.kind == "keyword"):
            option = _SHORT_OPTIONS.get(keyword.text, keyword.text)
            if node.text != "gaussian" or option not in _OPTIONS or option in options:
                message = f"{keyword.text} cannot stand here. Only gaussian has options, each given once: "
                raise refusal(f"{message}{', '.join(_OPTIONS)}.", self.text, keyword.at)
            options[option] = self.option(option, keyword.args[0], *sizes)
        return make(name, *sizes, **options)

    def option(self, option: str, node: Node, p: sp.Expr, n: sp.Expr) -> Value:
        """A capital that is the whole of a covariance or a mean is declared by standing there."""
        size = n if option == "column_covariance" else p
        is_capital = node.kind == "name" and node.text[0].isupper() and defaults.stem(node.text) != "I"
        if is_capital and node.text not in self.values and node.text not in self.sizes:
            name = node.text
            self.keep(
                name,
                matrices.matrix(name, p, n) if option == "mean" else matrices.symmetric_matrix(name, size),
            )
        value = self.value(node)
        if isinstance(value, Unsized):
            return value.scalar * sp.Identity(size)
        if not operations.is_matrix(value):
            message = f"The {option} must be a matrix, not a scalar. Multiply it by I, or declare it first."
            raise refusal(message, self.text, node.at)
        return value

    def named(self, name: str, at: int) -> Value:
        if name.isdigit():
            return sp.Integer(name)
        if name not in self.values:
            if name in self.sizes:
                self.keep(name, sp.Symbol(name, positive=True))
            else:
                self.keep(name, defaults.default(name, lambda size: _dimension(self.named(size, at))))
            self.assumed[name] = at
        return self.values[name]

    def value(self, node: Node) -> Value:
        with self.pointing(node.at):
            return _within_limits(self.unchecked(node))

    def unchecked(self, node: Node) -> Value:
        match node.kind:
            case "number":
                return arithmetic.decimal(node.text)
            case "name":
                return self.named(node.text, node.at)
            case "group":
                return self.value(node.args[0])
            case "negative":
                return operations.multiply(sp.S.NegativeOne, self.value(node.args[0]))
            case "power":
                return operations.power(*map(self.value, node.args))
            case "sum":
                return self.sum(node)
            case "product":
                return self.product(node)
        return self.call(node)

    def sum(self, node: Node) -> Value:
        total = self.value(node.args[0])
        for term in node.args[1:]:
            with self.pointing(term.at):
                total = _within_limits(operations.add(total, self.value(term)))
        return total

    def product(self, node: Node) -> Value:
        total = self.value(node.args[0])
        for before, factor in zip(node.args, node.args[1:], strict=False):
            with self.pointing(factor.at):
                value = self.value(factor.args[0])
                if factor.kind == "beside":
                    self.require_plain_product(before, factor.args[0], value)
                combine = operations.divide if factor.kind == "/" else operations.multiply
                total = _within_limits(combine(total, value))
        return total

    def require_plain_product(self, before: Node, node: Node, value: Value) -> None:
        """1/n X is (1/n) X, and 1/p tr(Q) likewise. But X/2n and Q(z) have two readings."""
        if not operations.is_scalar(value):
            return
        if before.kind == "/" and (node.kind, node.text) != ("call", "tr"):
            raise RmtsymError("This factor could be inside the denominator or after it. Add brackets, or *.")
        left = before.args[0] if before.kind in ("*", "beside") else before
        is_call = left.kind == "name" and node.kind == "group" and node.text == "("
        if is_call and not operations.is_scalar(self.values[left.text]):
            advice = (
                "eye(...) for an identity of that size" if left.text == "I" else "one definition for each"
            )
            raise RmtsymError(f"{left.text} takes no argument. Write {advice}, or * for a product.")

    def call(self, node: Node) -> Value:
        if node.text in _DECLARATIONS:
            raise RmtsymError(
                f"A matrix needs a name of its own. Begin with 'M = {node.text}(...);', and scale it "
                "afterwards, as in 'S = M/sqrt(n);'."
            )
        if len(node.args) != 1 or node.args[0].kind == "keyword":
            raise RmtsymError(f"{node.text} takes one argument. Remove the others.")
        inner = node.args[0].ungrouped()
        is_new = inner.kind == "name" and inner.text not in self.values
        value = self.value(inner)
        if node.text == "transpose" and inner.kind == "name" and inner.text in self.assumed:
            name = inner.text
            if is_new and name in defaults.GAUSSIAN:
                raise RmtsymError(
                    f"{name} could be p×n or n×p. Declare it first, as in '{name} = gaussian(p, n);'."
                )
            if isinstance(value, matrices.SymmetricMatrix):
                raise RmtsymError(
                    f"{name} is transposed, so it may not be symmetric. Begin with '{name} = matrix(p, p);' "
                    f"or '{name} = symmetric(p);'."
                )
        return _FUNCTIONS[node.text](value)

    def require_clear_defaults(self, value: sp.Expr) -> None:
        """Beside a C that is the covariance of nothing, an undeclared X is probably meant to have it."""
        gaussians = value.atoms(matrices.GaussianMatrix)
        names = {x.name for x in value.atoms(sp.MatrixSymbol)}
        names -= {x.name for X in gaussians for x in X.atoms(sp.MatrixSymbol)}
        loose = sorted(x for x in names if defaults.stem(x) in defaults.COVARIANCES)
        if loose and "X" in self.assumed:
            raise refusal(
                f"{loose[0]} may or may not be the covariance of X. Begin with "
                f"'X = gaussian(p, n, covariance={loose[0]});' or 'X = gaussian(p, n);'.",
                self.text,
                self.assumed["X"],
            )


def _within_limits(value: Value) -> Value:
    limits.checked(value.scalar if isinstance(value, Unsized) else value)
    return value
