"""Stand-alone NumPy and SciPy source for a formula, with the range in which it holds its accuracy."""

import keyword
import re
import textwrap
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Protocol

import sympy as sp

from rmtsym.core import display, parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.numpy_source import HELPERS, NumPySource
from rmtsym.core.lowering.stable import stable
from rmtsym.core.lowering.trials import Finding, Trials
from rmtsym.core.mean import Mean
from rmtsym.core.numeric import Named, Numeric, Values, forms
from rmtsym.core.recursion import Recursion
from rmtsym.core.roots import Root
from rmtsym.core.verification import points

_OWN = re.findall(
    r"\w+", "np special optimize warnings computed value nudged is_lost report reached float abs"
)
_RESERVED = (*HELPERS, *_OWN)
_ANY = sp.Dummy(real=True)
_ROUNDS = 40  # of a map, which bring fsolve near its limit
_NUDGED = """\
# A formula that has lost its digits to cancellation moves when its arguments are rounded otherwise.
nudged = computed(*(argument*(1 + 5e-15) for argument in ({},)))
is_lost = ~(abs(nudged - value){} <= 1e-10*abs(value)){}"""


class Lowerable(display.Shown, Protocol):
    @property
    def symbols(self) -> tuple[sp.Symbol, ...]: ...
    @property
    def parameters(self) -> tuple[str, ...]: ...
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


def source(f: Lowerable, means: sp.Expr | None) -> str:
    """The source. It is run here against the formula itself, to find the accuracy that it states.

    `means` is the formula as Gaussian means, if it has them, for where a closed form loses its digits.
    """
    if opaque := [node for node in display.named(f.unfolded) if not node.equations]:
        raise RmtsymError(f"there is no stand-alone code for {printing.text(opaque[0])}; call the formula")
    title = f.name if hasattr(f.name, "name") else sp.Dummy("formula")
    inner = [t for node in sp.Tuple(f.unfolded, means or 0).atoms(Mean) for t in node.variables]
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
    spare = [
        f"{names[x]}={-1.0 if x.is_nonpositive else 1.0}" for x in f.symbols if x.name not in f.parameters
    ]
    needed = [names[x] for x in f.symbols if x.name in f.parameters]
    header = f"def {names[title]}({', '.join([*needed, *spare])}):"
    lines = [f"{x} = np.asarray({x}, dtype=float)" for x in arguments]
    signs = [y.relation.func(x, 0, evaluate=False) for x in f.symbols for y in parameters.declared(x, _ANY)]
    for relation in (*signs, *(x.enforced for x in f.conditions)):
        lines.append(
            f"if not np.all({write(relation)}):\n    raise ValueError({'this needs ' + write(relation)!r})"
        )
    chosen = points.choose(f.symbols, [x.relation for x in f.conditions], sp.S.Zero, seed=0)
    base = chosen[min(1, len(chosen) - 1)] if chosen else None
    trials, steps = Trials(f, names, base), _steps(f, printer, base or ())
    for is_guarded in (False, True):
        guard = _guard(f, means, printer, arguments) if is_guarded else None
        body = _computation(f, steps, arguments, guard)
        along = trials.along_one(_module(header, [*lines, *body]), is_guarded)
        scattered = trials.scattered(_module(header, [*_warning(along), *lines, *body]))
        if not scattered.warning or f.unfolded.has(Root):
            break
    lines[len(arguments) : len(arguments)] = [*_warning(along), *_warning(scattered)]
    lines, checked = [*lines, *body], f"{along.sentence} {scattered.sentence}"
    read = [f"{printing.text(x)} = {printing.text(y)}" for x, y in f.given]
    docstring = "\n".join([*read, display.text([f]), "", *textwrap.wrap(checked, 96)])
    return _module(header, ['"""' + docstring.replace("\\", "\\\\").replace('"', '\\"') + '\n"""', *lines])


def _solved(node: Named, printer: NumPySource, base: Values) -> list[str]:
    """Statements that give the node's symbol its value."""
    write = printer.doprint
    if isinstance(node, Recursion):
        start = [f"{write(x)} = {write(value)}" for x, value in node.start]
        step = [
            f"{write(x)} = {printer.with_edge(value, value, means, is_repeated=True)}"
            for x, value, means in node.step
        ]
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
    start, ((x, image), *others) = [f"({unknowns},) = {guess}"], node.equations
    test = f"not np.all(abs(report['fvec']) <= 1e-11*(1 + np.abs([{unknowns}])))"
    if node.branch.origin is not None and x == node.symbol and not others:
        loop = f"for _ in range({_ROUNDS}):\n    {unknowns} = {write(stable(image))}"
        start = [f"{unknowns} = np.float64({node.branch.origin})", loop, f"reached = {unknowns}"]
        # The rounds must have come closer to the solution, or else it repels them.
        test += f" or not abs({unknowns} - reached) <= abs({unknowns} - {node.branch.origin}) + 1e-12"
    arguments = f"lambda value: ({residuals})(*value), [{unknowns}], xtol=1e-14, full_output=True"
    return [
        *start,
        f"({unknowns},), report, *_ = optimize.fsolve({arguments})",
        f"if {test}:",
        f"    raise ValueError('no solution was found for {unknowns}')",
    ]


def _warning(finding: Finding) -> list[str]:
    line = f"warnings.warn({finding.warning!r}, stacklevel=2)"
    return [f"if not np.all({finding.unless}):\n    {line}" if finding.unless else line] * bool(
        finding.warning
    )


def _guard(f: Lowerable, means: sp.Expr | None, printer: NumPySource, arguments: list[str]) -> str:
    """Statements that find the points at which digits are lost, and take those by quadrature or else warn."""
    listed, write = ", ".join(arguments), printer.doprint
    size = "" if f.unfolded.has(Numeric) else printer.size_of_cdfs(f.unfolded)
    noise = f" + 1e-16*({size})" * bool(size)  # No nudge shows this error.
    edges = "".join(f" | ({write(x)} == 0)" for x in f.symbols if x.is_nonnegative and not x.is_positive)
    remedy = (
        "if np.any(is_lost):\n    warnings.warn('this loses accuracy at some of these values', stacklevel=2)"
    )
    if means is not None and {type(x) for x in means.atoms(Numeric)} == {Mean}:
        with suppress(RmtsymError):
            remedy = f"value = replaced(is_lost, lambda {listed}: {write(means)}, value, {listed})"
    return f"{_NUDGED.format(listed, noise, edges)}\n{remedy}"


def _steps(f: Lowerable, printer: NumPySource, base: Values) -> list[str]:
    """Statements, and last the expression for the result."""
    systems = {node.equations: node for node in reversed(display.named(f.unfolded))}
    steps = [line for node in systems.values() for line in _solved(node, printer, base)]
    steps += [f"{printer.doprint(name)} = {printer.doprint(stable(value))}" for name, value in f.definitions]
    return [*steps, printer.with_edge(f.body, f.unfolded, f.equal_to)]


def _computation(f: Lowerable, steps: list[str], arguments: list[str], guard: str | None) -> list[str]:
    (*steps, result), listed = steps, ", ".join(arguments)
    inner = f"def computed({listed}):\n" + _indented([*steps, f"return {result}"])
    is_pointwise = "integral" in forms(f.unfolded) or f.unfolded.has(Root)
    if is_pointwise or guard:
        preamble = [inner, *["computed = np.vectorize(computed, otypes=[float])"] * is_pointwise]
        steps = [f"value = computed({listed})", *filter(None, [guard])]
    else:
        preamble, steps = [], [*steps, f"value = {result}"]
    helpers = [x for name, x in HELPERS.items() if re.search(rf"\b{name}\(", "".join([*preamble, *steps]))]
    shape = f"np.broadcast({listed}).shape" if arguments else "()"
    return [
        *helpers,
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
