"""The entry points: whatever a user passes as a function, an expression or a number."""

import reprlib
from collections.abc import Collection, Sequence

import sympy as sp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import ambiguity, calls, limits
from rmtsym.core.parsing.catalogue import DEFINITIONS
from rmtsym.core.parsing.expressions import adopt, symbol_names
from rmtsym.core.parsing.grammar import applied, is_layer, read_statement
from rmtsym.core.parsing.meaning import meaning
from rmtsym.core.parsing.names import VARIABLES, canonical_name, symbol
from rmtsym.core.parsing.scalars import exact
from rmtsym.core.parsing.tracing import trace
from rmtsym.core.parsing.tree import Node, Statement


def parse(text: str) -> sp.Expr:
    r"""Read typed text or LaTeX. A function's bare name stands for its value at t.

    >>> parse(r"\frac{at}{2} + 0.1 (t)_+^2")
    a*t/2 + Max(0, t)**2/10
    """
    if not isinstance(text, str):
        raise RmtsymError(f"{reprlib.repr(text)} is not text. Pass a string, such as 'max(t, 0)'.")
    with limits.refusing():
        return meaning(_completed(read_statement(text), wants_function=False))


def read_function(source: object, letters: Sequence[str] = VARIABLES) -> tuple[sp.Expr, sp.Symbol]:
    """An expression and its real variable: unless declared, the first of `letters` in it.

    >>> read_function("GELU"), read_function(lambda x, a: a * abs(x))
    ((t*Phi(t), t), (a*Abs(x), x))
    """
    with limits.refusing():
        if isinstance(source, str):
            statement = _completed(read_statement(source), wants_function=True)
            expr, names = meaning(statement), set(statement.body.names()) - {"e", "pi", "True", "False"}
            return expr, symbol(_variable(statement.variable, names, letters))
        raw, declared = _unwrap(source)
        variable = _variable(declared, symbol_names(raw), letters)
        return adopt(raw, variable), symbol(variable)


def read_expression(source: object) -> sp.Expr:
    """An expression with no distinguished variable, from the same sources as `read_function`.

    >>> read_expression("z^2/(z - 0.5)")
    z**2/(z - 1/2)
    """
    if isinstance(source, str):
        return parse(source)
    with limits.refusing():
        return adopt(_unwrap(source)[0])


def read_number(value: object, name: str) -> sp.Expr:
    """The exact value of the scalar argument `name`, which stays a symbol if it is None.

    >>> read_number(0.1, "c"), read_number("sqrt(2)", "c"), read_number(None, "c")
    (1/10, sqrt(2), c)
    """
    if value is None:
        return symbol(name)
    if getattr(value, "shape", None) == () and hasattr(value, "dtype"):
        value = value[()]  # type: ignore[index]
    if (number := exact(value, name)) is not None:
        return number
    if hasattr(value, "toarray"):
        raise RmtsymError(f"{name} is a sparse matrix, which is not read. Make it dense with .toarray().")
    if not (isinstance(value, str | sp.Expr) or hasattr(value, "_sympy_")):
        raise RmtsymError(
            f"{name} is {reprlib.repr(value)}, but must be one real number. "
            "Give a number, a string such as '3/10', or a symbol."
        )
    try:
        with limits.refusing():
            return meaning(read_statement(value)) if isinstance(value, str) else adopt(_unwrap(value)[0])
    except RmtsymError as error:
        raise RmtsymError(f"The value of {name} cannot be read. {error}") from None


def _completed(statement: Statement, wants_function: bool) -> Statement:
    """Apply a text that only names a function, such as relu or nn.LeakyReLU(0.2), to the variable."""
    variable = Node("name", 0, statement.variable or "t")
    variables = (variable.text, *VARIABLES)
    body = statement.body
    if wants_function and body.kind == "name" and calls.find(body.text):
        body = Node("call", body.at, body.text)
    elif body.kind == "power" and body.args[0].kind == "call" and not body.args[0].args:
        body = body._replace(args=(applied(body.args[0], variable), body.args[1]))
    if body.kind == "call" and not ambiguity.mentions(body, variables):
        definition = DEFINITIONS.get(calls.find(body.text.rpartition(".")[2]) or "")
        flags = {name for name in body.names() if name in ("True", "False")}
        takes_options = definition is not None and definition.is_activation and (definition.options or flags)
        # As a function, elu(2) sets alpha: nobody means the constant. In elu(z), z may be meant as the input.
        if is_layer(body, variables) or (wants_function and takes_options and set(body.names()) == flags):
            body = applied(body, variable)
    return statement._replace(body=body)


def _variable(declared: str | None, names: Collection[str], letters: Sequence[str]) -> str:
    if declared in ("tau", "e", "pi"):
        raise RmtsymError(
            f"{declared} has a fixed meaning, so it cannot be the variable. Call the variable t."
        )
    variable = declared or next((name for name in letters if name in names), None)
    if declared and declared not in names and (others := [name for name in VARIABLES if name in names]):
        raise RmtsymError(
            f"The function is declared in {declared} but written in {others[0]}. Use one letter for both."
        )
    if variable is None and names:
        first = min(names)
        raise RmtsymError(
            f"The function has no variable t or x, only {', '.join(sorted(names))}.{calls.suggestion(first)} "
            "Write it in t, or name its variable, as in 'f(z) = z^2'."
        )
    return variable or "t"


def _unwrap(source: object) -> tuple[sp.Basic, str | None]:
    """The SymPy object behind a source that is not text, and the variable that it declares."""
    if hasattr(source, "_sympy_") and not isinstance(source, type):
        source = source._sympy_()
    if isinstance(source, sp.Lambda):
        if not source.variables:
            raise RmtsymError(f"{source} has no argument. Write it as Lambda(t, ...).")
        return source.expr, canonical_name(source.variables[0].name)
    if isinstance(source, sp.Basic):
        return source, None
    if source is sp.Max or source is sp.Min:
        raise RmtsymError(f"{source} needs two arguments. Write it as in {source}(t, 0).")
    if isinstance(source, sp.FunctionClass):
        return source(symbol("t")), "t"
    if (number := exact(source, "The value")) is not None:
        return number, None
    if callable(source):
        return trace(source)
    raise RmtsymError(
        f"{reprlib.repr(source)} is not a function or an expression. Give a name such as 'relu', text, "
        "LaTeX, a SymPy expression, or a Python function."
    )
