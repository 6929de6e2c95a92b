"""Python functions, read by calling them on a stand-in that records what is done to it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import sympy as sp
from mpmath import mp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import arithmetic, calls, conditions, limits
from rmtsym.core.parsing.conditions import as_value, is_condition
from rmtsym.core.parsing.expressions import rebuild
from rmtsym.core.parsing.names import canonical_name, symbol
from rmtsym.core.parsing.scalars import exact, rounded_constant
from rmtsym.reference.own_precision import users_precision


class _Path:
    """One run of the function: the outcome of each `if`, with those in `forced` fixed beforehand."""

    def __init__(self, forced: Sequence[bool], as_array: bool = False) -> None:
        self.forced = forced
        self.as_array = as_array  # Then y *= 2 changes the object, and so every other name for it.
        self.updates_in_place = False
        self.outcomes: dict[sp.Basic, bool] = {}
        self.operations = 0

    def decide(self, condition: sp.Basic) -> bool:
        if condition not in self.outcomes:
            count = len(self.outcomes)
            if count >= limits.MAX_BRANCHES:
                raise _too_many_branches()
            self.outcomes[condition] = self.forced[count] if count < len(self.forced) else True
        return self.outcomes[condition]


def _too_many_branches() -> RmtsymError:
    return RmtsymError(
        f"The function takes more than {limits.MAX_BRANCHES} paths through its conditions, which is the "
        "limit. Write it with np.where, np.maximum and np.minimum, and without a loop on its argument."
    )


def _operand(value: Any) -> sp.Basic:
    if getattr(value, "shape", None) == () and hasattr(value, "dtype"):
        value = value[()]
    if isinstance(value, _Tracer):
        return value.expr
    if type(value).__name__ == "bool":
        return sp.true if value else sp.false
    if hasattr(value, "_sympy_"):
        value = value._sympy_()
    if isinstance(value, sp.Basic):
        limits.check_size(value)
        return rebuild(value, {})
    if isinstance(value, float) and (constant := rounded_constant(value)) is not None:
        return constant
    if (number := exact(value, "A number in the function")) is None:
        raise RmtsymError(
            f"The function yields a {type(value).__name__} where one real number is needed. "
            "Make it return a number for each number."
        )
    return number


def _option(value: Any) -> Any:
    if isinstance(value, float) and abs(value) == float("inf"):
        return sp.oo if value > 0 else -sp.oo
    return value if value is None or isinstance(value, str) else _operand(value)


def _operation(name: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> sp.Basic:
    """What NumPy's or SciPy's function of this name does."""
    if name in ("zeros_like", "ones_like", "full_like"):
        return _operand(args[1]) if name == "full_like" else sp.Integer(name == "ones_like")
    if name == "select":
        default = _operand(args[2] if args[2:] else keywords.get("default", 0))
        pairs = zip(args[1], args[0], strict=True)
        branches = [(as_value(_operand(v)), conditions.as_condition(_operand(c))) for v, c in pairs]
        return conditions.cases([*branches, (default, sp.true)])
    if name == "polyval" and not isinstance(args[0], _Tracer):
        x = as_value(_operand(args[1]))
        return sp.Add(*(_operand(c) * x**k for k, c in enumerate(reversed(list(args[0])))))
    if name in ("round", "around") and (decimals := args[1] if args[1:] else keywords.get("decimals")):
        unit = arithmetic.power(sp.Integer(10), _operand(decimals))
        return calls.call("np.round", [as_value(_operand(args[0])) * unit], {}) / unit
    if (result := None if keywords else _operator(name, args)) is not None:
        return result
    name = {"bitwise_and": "And", "bitwise_or": "Or", "invert": "Not", "gamma": "Gamma"}.get(name, name)
    # np.max and np.min reduce an array, and a second array is their axis.
    if name in ("max", "min") or calls.find(name) is None:
        raise RmtsymError(
            f"The function calls {name}, which is not an elementwise function that can be read. "
            "Write it with functions such as np.exp, np.maximum, np.where and scipy.special.erf."
        )
    options = {key: _option(value) for key, value in keywords.items()}
    return calls.call(f"np.{name}", [_operand(args[0]), *map(_option, args[1:])], options)


def _operator(name: str, args: Sequence[Any]) -> sp.Basic | None:
    comparisons = {"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="}
    comparisons |= {"equal": "==", "not_equal": "!="}
    operators: dict[str, Callable[..., sp.Basic]] = {
        "add": sp.Add,
        "subtract": lambda a, b: a - b,
        "multiply": lambda *factors: arithmetic.product(factors),
        "divide": arithmetic.divide,
        "floor_divide": lambda a, b: arithmetic.apply(sp.floor, arithmetic.divide(a, b)),
        "remainder": lambda a, b: a - b * arithmetic.apply(sp.floor, arithmetic.divide(a, b)),
        "copysign": lambda a, b: arithmetic.apply(sp.Abs, a) * arithmetic.apply(sp.sign, b),
        "negative": lambda a: -a,
        "positive": lambda a: a,
    }
    if name not in comparisons and name not in operators:
        return None
    operands = [_operand(arg) for arg in args]
    if name == "add" and all(map(is_condition, operands)):
        raise RmtsymError(
            "The function adds two conditions, which is 'or' in NumPy but a sum in Python. "
            "Write a | b, or 1*a + 1*b."
        )
    values = [as_value(operand) for operand in operands]
    if name in comparisons:
        return conditions.compare(values[0], comparisons[name], values[1])
    return operators[name](*values)


def _method(name: str, is_reflected: bool = False) -> Callable[..., Any]:
    def method(self: "_Tracer", *others: Any) -> "_Tracer":
        return self.record(name, (*others, self) if is_reflected else (self, *others), {})

    return method


def _in_place(name: str) -> Callable[..., Any]:
    def method(self: "_Tracer", other: Any) -> "_Tracer":
        result = self.record(name, (self, other), {})
        self.path.updates_in_place = True
        if not self.path.as_array:
            return result
        self.expr = result.expr
        return self

    return method


class _Tracer:
    """An expression in the argument, which NumPy and SciPy treat as an array and SymPy as its own."""

    # Makes SymPy hand sp.sqrt(2)*t back to this class, so that NumPy can still be applied to it.
    _op_priority = 100

    def __init__(self, expr: sp.Basic, path: _Path) -> None:
        self.expr, self.path = expr, path

    def record(self, name: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> "_Tracer":
        result = limits.checked(_operation(name, args, keywords))
        self.path.operations += 1
        if self.path.operations > limits.MAX_OPERATIONS:
            raise RmtsymError(f"The function takes over {limits.MAX_OPERATIONS} steps. Shorten its loops.")
        return _Tracer(result, self.path)

    def _sympy_(self) -> sp.Basic:
        return as_value(self.expr)

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **keywords: Any) -> "_Tracer":
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        return self.record(name, args, keywords)

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> "_Tracer":
        if function.__name__ == "piecewise" and len(args) == 3 and isinstance(args[1], list | tuple):
            x, cases, pieces = args  # Where conditions overlap the last one holds, and in select the first.
            x = _Tracer(_operand(x), self.path)
            values = [*(f(x.copy()) if callable(f) else f for f in pieces), 0]
            return self.record("select", (cases[::-1], values[: len(cases)][::-1], values[len(cases)]), {})
        return self.record(function.__name__, args, keywords)

    def __array__(self, *args: Any, **keywords: Any) -> Any:
        raise TypeError("it converts its argument to an array, as np.asarray and scipy.stats do")

    def __float__(self) -> float:
        raise TypeError("it converts its argument to a float, as the math module does")

    def __bool__(self) -> bool:
        condition = self.expr if is_condition(self.expr) else conditions.compare(self.expr, "!=", sp.S.Zero)
        return bool(condition) if condition in (sp.true, sp.false) else self.path.decide(condition)

    def astype(self, dtype: Any) -> "_Tracer":
        if "float" not in str(dtype) and not (is_condition(self.expr) and "int" in str(dtype)):
            raise TypeError(f"it converts a value to {dtype}")
        return _Tracer(as_value(self.expr), self.path)

    def copy(self) -> "_Tracer":
        return _Tracer(self.expr, self.path)

    def clip(self, *args: Any, **keywords: Any) -> "_Tracer":
        return self.record("clip", (self, *args), keywords)

    __add__, __radd__ = _method("add"), _method("add", True)
    __sub__, __rsub__ = _method("subtract"), _method("subtract", True)
    __mul__, __rmul__ = _method("multiply"), _method("multiply", True)
    __truediv__, __rtruediv__ = _method("divide"), _method("divide", True)
    __floordiv__, __rfloordiv__ = _method("floor_divide"), _method("floor_divide", True)
    __mod__, __rmod__ = _method("remainder"), _method("remainder", True)
    __pow__, __rpow__ = _method("power"), _method("power", True)
    __and__, __rand__ = _method("bitwise_and"), _method("bitwise_and", True)
    __or__, __ror__ = _method("bitwise_or"), _method("bitwise_or", True)
    __iadd__, __isub__, __imul__, __itruediv__ = map(_in_place, ("add", "subtract", "multiply", "divide"))
    __ifloordiv__, __imod__, __ipow__ = map(_in_place, ("floor_divide", "remainder", "power"))
    __iand__, __ior__ = map(_in_place, ("bitwise_and", "bitwise_or"))
    __neg__, __pos__, __abs__, __invert__ = map(_method, ("negative", "positive", "absolute", "invert"))
    __lt__, __le__, __gt__, __ge__ = map(_method, ("less", "less_equal", "greater", "greater_equal"))
    __eq__, __ne__ = _method("equal"), _method("not_equal")


def trace(function: Callable[..., Any]) -> tuple[sp.Basic, str]:
    """The function's value and the name of its variable. Further required arguments become parameters."""
    positional, keywords = _arguments(function)

    def run(wrap: Callable[[sp.Symbol], Any]) -> sp.Basic:
        named = {name: wrap(symbol(name)) for name in keywords}
        with mp.workprec(users_precision()):  # for any constants that the function computes
            return _operand(function(*(wrap(symbol(name)) for name in positional), **named))

    try:
        return _explore(run), canonical_name(positional[0])
    except RmtsymError:
        raise
    except Exception as error:
        try:
            # Some of SymPy, such as Piecewise, accepts nothing but its own objects.
            return run(lambda s: s), canonical_name(positional[0])
        except RmtsymError:
            raise
        except Exception:
            raise RmtsymError(
                f"The function {getattr(function, '__name__', type(function).__name__)} cannot be read: "
                f"{error}. Write it with NumPy, scipy.special or SymPy functions alone, or give it as text."
            ) from error


def _arguments(function: Callable[..., Any]) -> tuple[list[str], list[str]]:
    """The names of the required positional and keyword-only arguments."""
    library = str(getattr(function, "__module__", "")).partition(".")[0]
    if hasattr(function, "nin") or library in ("numpy", "scipy", "sympy"):
        return ["t"], []
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return ["t"], []
    required = [p for i, p in enumerate(parameters) if i == 0 or p.default is p.empty]
    positional = [p.name for p in required if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    if not positional or positional[0].startswith("_") or inspect.isbuiltin(function):
        positional[:1] = ["t"]
    return positional, [p.name for p in required if p.kind is p.KEYWORD_ONLY]


def _require_one_reading(on_numbers: sp.Basic, on_arrays: sp.Basic) -> None:
    if on_numbers != on_arrays:
        raise RmtsymError(
            f"The function gives {on_numbers} on a number but {on_arrays} on a NumPy array, since it "
            "updates in place a value that has two names. Write y = y * 2 for y *= 2, or use a copy."
        )


def _explore(run: Callable[[Callable[[sp.Symbol], Any]], sp.Basic]) -> sp.Basic:
    """Run the function along every path, depth first, True before False.

    In that order a path needs only its true conditions: the false ones have each been taken by earlier cases.
    """
    branches, forced = [], list[bool]()
    for _ in range(limits.MAX_BRANCHES):
        path = _Path(forced)
        value = as_value(run(partial(_Tracer, path=path)))
        if path.updates_in_place and not path.outcomes:  # One that branches cannot take an array.
            _require_one_reading(value, as_value(run(partial(_Tracer, path=_Path((), as_array=True)))))
        branches.append((value, sp.And(*(c for c, outcome in path.outcomes.items() if outcome))))
        forced = list(path.outcomes.values())
        while forced and not forced[-1]:
            forced.pop()
        if not forced:
            return conditions.cases(branches)
        forced[-1] = False
    raise _too_many_branches()
