"""Stand-alone NumPy and SciPy source for a formula, with the range in which it holds its accuracy."""

import keyword
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from itertools import groupby
from typing import Any, Protocol

import numpy as np
import sympy as sp

from rmtsym.core import display, evaluate, parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.numpy_source import GAUSSIAN_MEAN, ON_EDGE, NumPySource
from rmtsym.core.lowering.stable import stable
from rmtsym.core.mean import Mean
from rmtsym.core.numeric import Named, Numeric, Values, forms
from rmtsym.core.recursion import Recursion
from rmtsym.core.roots import Root
from rmtsym.core.verification import points

_RESERVED = (
    "np",
    "special",
    "optimize",
    "warnings",
    "math",
    "gaussian_mean",
    "on_edge",
    "scalar",
    "value",
    "float",
)


class Lowerable(display.Shown, Protocol):
    @property
    def symbols(self) -> tuple[sp.Symbol, ...]: ...
    @property
    def unfolded(self) -> sp.Expr: ...
    @property
    def equal_to(self) -> sp.Expr | None: ...
    def __call__(self, /, *only: Any, **values: Any) -> Any: ...


def _identifiers(symbols: Iterable[sp.Basic]) -> dict[sp.Basic, str]:
    names: dict[sp.Basic, str] = {}
    for x in dict.fromkeys(symbols):
        word = (
            str(getattr(x, "name", "formula"))
            .replace("'", "_next")
            .replace("+", "plus")
            .replace("-", "minus")
        )
        word = re.sub(r"^(?=\d)|\W", "_", word, flags=re.ASCII) or "x"
        while keyword.iskeyword(word) or word in _RESERVED or word in names.values():
            word += "_"
        names[x] = word
    return names


def source(f: Lowerable) -> str:
    """The source. It is run here once, against the formula itself, to find the range that it states."""
    if opaque := [node for node in display.named(f.unfolded) if not node.equations]:
        raise RmtsymError(f"there is no stand-alone code for {printing.text(opaque[0])}; call the formula")
    title = f.name if f.name is not None else sp.Dummy("formula")
    inner = [t for node in sp.Tuple(f.unfolded, f.equal_to or 0).atoms(Mean) for t in node.variables]
    inner += [
        x
        for node in display.named(f.unfolded)
        for x in (node.symbol, *sp.Tuple(*node.equations).atoms(sp.Symbol))
    ]
    names = _identifiers(
        [*f.symbols, *(name for name, _ in f.definitions), *parameters.ordered(set(inner)), title]
    )
    printer = NumPySource(names, clips=any(x.tolerated is not None for x in f.conditions))
    write = printer.doprint
    arguments = [names[x] for x in f.symbols]
    header = f"def {names[title]}({', '.join(arguments)}):"
    lines = [f"{x} = np.asarray({x}, dtype=float)" for x in arguments]
    for relation in (
        *(sp.Gt(x, 0, evaluate=False) for x in f.symbols if x.is_positive),
        *(x.enforced for x in f.conditions),
    ):
        lines.append(
            f"if not np.all({write(relation)}):\n    raise ValueError({'this needs ' + write(relation)!r})"
        )
    chosen = points.choose(f.symbols, [x.relation for x in f.conditions], f.unfolded, seed=0)
    base = chosen[min(1, len(chosen) - 1)] if chosen else None
    lines += _computation(f, printer, arguments, base or ())
    namespace: dict[str, Any] = {}
    exec(_module(header, lines), namespace)
    checked, known_limits = _checked_range(f, namespace[names[title]], names, base)
    if known_limits is None:
        lines.insert(0, "warnings.warn('this loses accuracy everywhere it was tried', stacklevel=2)")
    elif known_limits:
        warning = f"warnings.warn({f'this loses accuracy unless {known_limits}'!r}, stacklevel=2)"
        lines.insert(len(arguments), f"if not np.all({known_limits}):\n    {warning}")
    read = [f"{printing.text(x)} = {printing.text(y)}" for x, y in f.given]
    docstring = "\n".join([*read, display.text([f]), "", *textwrap.wrap(checked, 96)])
    return _module(header, ['"""' + docstring.replace("\\", "\\\\").replace('"', '\\"') + '\n"""', *lines])


def _solved(node: Named, printer: NumPySource, base: Values) -> list[str]:
    """Statements that give the node's symbol its value."""
    write = printer.doprint
    if isinstance(node, Recursion):
        start = [f"{write(x)} = {write(value)}" for x, value in node.start]
        step = [f"{write(x)} = {printer.with_edge(value, value, means)}" for x, value, means in node.step]
        advance = " = ".join(", ".join(write(row[0]) for row in rows) for rows in (node.start, node.step))
        loop = f"for _ in range({node.count}):\n" + _indented([*step, advance])
        return [*start, loop, f"{write(node.symbol)} = {write(node.start[node.args[1]][0])}"]
    if not isinstance(node, Root):
        return []
    unknowns = ", ".join(map(write, node.unknowns))
    guess = [
        float(node.func(sp.Integer(k), *node.args[1:]).estimate(base, 15).value)
        for k in range(len(node.unknowns))
    ]
    residuals = f"lambda {unknowns}: [{', '.join(write(stable(r)) for r in node.residuals)}]"
    arguments = f"lambda x: ({residuals})(*x), {guess}, xtol=1e-14, full_output=True"
    return [f"({unknowns},) = optimize.fsolve({arguments})[0]"]


def _computation(f: Lowerable, printer: NumPySource, arguments: list[str], base: Values) -> list[str]:
    systems = {node.equations: node for node in reversed(display.named(f.unfolded))}
    steps = [line for node in systems.values() for line in _solved(node, printer, base)]
    steps += [f"{printer.doprint(name)} = {printer.doprint(stable(value))}" for name, value in f.definitions]
    result = printer.with_edge(f.body, f.unfolded, f.equal_to)
    helpers = [x for x in (GAUSSIAN_MEAN, ON_EDGE) if x[4 : x.index("(") + 1] in "".join([*steps, result])]
    if "integral" in forms(f.unfolded) or f.unfolded.has(Root):
        scalar = f"def scalar({', '.join(arguments)}):\n" + _indented([*steps, f"return {result}"])
        call = f"np.vectorize(scalar, otypes=[float])({', '.join(arguments)})" if arguments else "scalar()"
        preamble, steps = [*helpers, scalar], [f"value = {call}"]
    else:
        preamble, steps = helpers, [*steps, f"value = {result}"]
    shape = f"np.broadcast({', '.join(arguments)}).shape" if arguments else "()"
    return [
        *preamble,
        'with np.errstate(all="ignore"):\n' + _indented(steps),
        f"return value + np.zeros({shape})",
    ]


def _indented(lines: list[str]) -> str:
    return textwrap.indent("\n".join(lines), "    ")


def _module(header: str, lines: list[str]) -> str:
    body = _indented(lines)
    scipy = ", ".join(name for name in ("optimize", "special") if f"{name}." in body)
    imports = ["import warnings\n"] * ("warnings." in body) + ["import numpy as np"]
    return "\n".join([*imports, *[f"from scipy import {scipy}"] * bool(scipy), "", "", header, body, ""])


def _checked_range(
    f: Lowerable, function: Callable[..., Any], names: Mapping[sp.Basic, str], point: Values | None
) -> tuple[str, str | None]:
    """A sentence on the longest stretch of one parameter that passed, and its test if some other failed.

    The test is None if no point passed.
    """
    tolerance = evaluate.tolerance(f.unfolded)
    if point is None:
        return "Not checked: no values were found that meet the conditions.", ""
    base = {x: float(y) for x, y in point}
    swept = next((x for x in base if x.is_nonnegative), next(iter(base), None))

    def passes(value: float) -> bool | None:
        point = {x: value if x == swept else y for x, y in base.items()}
        try:
            right = f(**{x.name: y for x, y in point.items()})
        except RmtsymError:
            return None
        found = float(function(*point.values()))
        return bool(found == right or abs(found - right) <= tolerance / 2 * abs(right) + 1e-307)

    claim = f"Checked against high precision to a relative error of {tolerance:g}"
    if swept is None:
        return (
            (f"{claim}.", "")
            if passes(0)
            else (f"This does not reach a relative error of {tolerance:g}.", None)
        )
    grid = [float(f"{x:.2g}") for x in np.logspace(-8, 8, 17 if f.unfolded.has(Numeric) else 129)]
    grid = grid if swept.is_nonnegative else [*(-x for x in reversed(grid)), *grid]
    results = [(x, passes(x)) for x in grid]
    best = max(
        ([x for x, _ in run] for ok, run in groupby(results, lambda r: r[1]) if ok), key=len, default=[]
    )
    if not best:
        return f"This reached a relative error of {tolerance:g} at no point that was tried.", None
    name = names[swept]
    others = ", ".join(f"{names[x]} = {y:g}" for x, y in base.items() if x != swept)
    stretch = f"{best[0]:g} <= {name} <= {best[-1]:g}"
    sentence = f"{claim}, at {len(best)} points of {stretch}{' with ' * bool(others)}{others}."
    limits = f"({name} >= {best[0]:g}) & ({name} <= {best[-1]:g})"
    return sentence, limits if any(ok is False for _, ok in results) else ""
