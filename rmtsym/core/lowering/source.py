"""Stand-alone NumPy and SciPy source for a formula, with the range in which it holds its accuracy."""

import keyword
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from itertools import groupby
from typing import Any, Protocol

import numpy as np
import sympy as sp
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from rmtsym.core import display, evaluate, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.functions import FUNCTIONS
from rmtsym.core.lowering.stable import stable
from rmtsym.core.mean import Mean
from rmtsym.core.quadrature.landmarks import switches
from rmtsym.core.verification import points

_RESERVED = ("np", "special", "integrate", "warnings", "math", "gaussian_mean", "scalar", "value", "float")

_GAUSSIAN_MEAN = '''\
def gaussian_mean(f, mean, variance, degree=0, breaks=()):
    """E[f(t) He_k(xi)]/sqrt(k!) for t = mean + sqrt(variance) xi, by adaptive quadrature."""
    sd = np.sqrt(variance)
    cuts = [(b + step - mean) / sd for b in (0, *breaks) for step in (-300, -30, -3, 0, 3, 30, 300)]
    cuts = [x for x in np.unique([*cuts, -8, -3, 0, 3, 8]) if abs(x) < 38]
    total = integrate.quad(
        lambda xi: f(mean + sd * xi) * special.eval_hermitenorm(degree, xi) * np.exp(-xi * xi / 2),
        -38, 38, points=cuts, epsabs=0, epsrel=1e-13, limit=200, full_output=True,
    )[0]
    return total / np.sqrt(2 * np.pi * special.factorial(degree))
'''


class Lowerable(display.Shown, Protocol):
    @property
    def symbols(self) -> tuple[sp.Symbol, ...]: ...
    @property
    def unfolded(self) -> sp.Expr: ...
    def __call__(self, /, *only: Any, **values: Any) -> Any: ...


class _NumPy(StrPrinter):  # type: ignore[misc]
    def __init__(self, names: Mapping[sp.Basic, str]) -> None:
        super().__init__()
        self.names = names

    def _print(self, x: Any, **options: Any) -> str:
        if x in self.names:
            return self.names[x]
        if x in (sp.pi, sp.E):
            return "np.pi" if x is sp.pi else "np.e"
        if isinstance(x, sp.CRootOf) or (x.is_Rational and max(abs(x.p), x.q) > 2**53):
            return repr(float(x))
        if x.func.__name__ in FUNCTIONS and not x.is_Pow:
            first, *others = map(self._print, x.args)
            if isinstance(x, (sp.Max, sp.Min)):
                return f"np.{x.func.__name__.lower()}imum({first}, {self._print(x.func(*x.args[1:], evaluate=False))})"
            return _fill(
                FUNCTIONS[x.func.__name__].on_arrays, dict(zip("xyz", (first, *others), strict=False))
            )
        return str(super()._print(x, **options))

    def _print_Pow(self, x: sp.Pow, rational: bool = False) -> str:
        return re.sub(r"^(1/)?sqrt\(", r"\1np.sqrt(", super()._print_Pow(x))

    def _print_Heaviside(self, x: sp.Heaviside) -> str:
        return f"np.heaviside({self._print(x.args[0])}, {self._print(x.args[1])})"

    def _print_Piecewise(self, x: sp.Piecewise) -> str:
        source = "np.nan"
        for value, condition in reversed(x.args):
            branch = self._print(value)
            source = (
                branch if condition is sp.true else f"np.where({self._print(condition)}, {branch}, {source})"
            )
        return source

    def _print_Relational(self, x: sp.Rel) -> str:
        return f"{self._print(x.lhs)} {x.rel_op} {self._print(x.rhs)}"

    def _print_Not(self, x: sp.Not) -> str:
        return f"np.logical_not({self._print(x.args[0])})"

    def _print_ITE(self, x: sp.ITE) -> str:
        return f"np.where({', '.join(map(self._print, x.args))})"

    def _print_Mean(self, node: Mean) -> str:
        (t,), (mean,), ((variance,),) = node.variables, node.mean, node.covariance
        lines = (sp.Poly(g, t).all_coeffs() for g in switches(node.body, t) if g.is_polynomial(t))
        breaks = sorted({self._print(-c[1] / c[0]) for c in lines if len(c) == 2 and c[1] != 0})
        options = [f"degree={node.degree}"] * bool(node.degree) + [f"breaks=[{', '.join(breaks)}]"] * bool(
            breaks
        )
        f = f"lambda {self._print(t)}: {self._print(stable(node.body))}"
        return f"gaussian_mean({', '.join([f, self._print(mean), self._print(variance), *options])})"

    def parenthesize(self, x: Any, level: int, strict: bool = False) -> str:
        bare = x in self.names or isinstance(x, sp.Function)
        return (
            self._print(x)
            if bare and level <= PRECEDENCE["Pow"]
            else str(super().parenthesize(x, level, strict))
        )


def _fill(template: str, arguments: Mapping[str, str]) -> str:
    if re.fullmatch(r"[\w.]+\((0, )?x(, y)?\)", template):
        return re.sub(r"\b[xy]\b", lambda match: arguments[match[0]], template)
    return f"(lambda {', '.join(arguments)}: {template})({', '.join(arguments.values())})"


def _identifiers(symbols: Iterable[sp.Basic]) -> dict[sp.Basic, str]:
    names: dict[sp.Basic, str] = {}
    for x in dict.fromkeys(symbols):
        word = str(getattr(x, "name", "formula")).replace("+", "plus").replace("-", "minus")
        word = re.sub(r"^(?=\d)|\W", "_", word, flags=re.ASCII) or "x"
        while keyword.iskeyword(word) or word in _RESERVED or word in names.values():
            word += "_"
        names[x] = word
    return names


def source(f: Lowerable) -> str:
    """The source. It is run here once, against the formula itself, to find the range that it states."""
    title = f.name if f.name is not None else sp.Dummy("formula")
    variables = [t for node in f.unfolded.atoms(Mean) for t in node.variables]
    names = _identifiers([*f.symbols, *(name for name, _ in f.definitions), *variables, title])
    write = _NumPy(names).doprint
    arguments = [names[x] for x in f.symbols]
    header = f"def {names[title]}({', '.join(arguments)}):"
    lines = [f"{x} = np.asarray({x}, dtype=float)" for x in arguments]
    for relation in (
        *(sp.Gt(x, 0, evaluate=False) for x in f.symbols if x.is_positive),
        *(x.relation for x in f.conditions),
    ):
        lines.append(
            f"if not np.all({write(relation)}):\n    raise ValueError({'this needs ' + write(relation)!r})"
        )
    lines += _computation(f, write, arguments)
    namespace: dict[str, Any] = {}
    exec(_module(header, lines), namespace)
    checked, known_limits = _checked_range(f, namespace[names[title]], names)
    if known_limits:
        warning = f"warnings.warn({f'this loses accuracy unless {known_limits}'!r}, stacklevel=2)"
        lines.insert(len(arguments), f"if not np.all({known_limits}):\n    {warning}")
    read = [f"{printing.text(x)} = {printing.text(y)}" for x, y in f.given]
    docstring = "\n".join([*read, display.text([f]), "", *textwrap.wrap(checked, 96)])
    return _module(header, ['"""' + docstring.replace("\\", "\\\\").replace('"', '\\"') + '\n"""', *lines])


def _computation(f: Lowerable, write: Callable[[sp.Basic], str], arguments: list[str]) -> list[str]:
    steps = [f"{write(name)} = {write(stable(value))}" for name, value in f.definitions]
    result = write(stable(f.body))
    if f.unfolded.has(Mean):
        scalar = f"def scalar({', '.join(arguments)}):\n" + _indented([*steps, f"return {result}"])
        call = f"np.vectorize(scalar, otypes=[float])({', '.join(arguments)})" if arguments else "scalar()"
        preamble, steps = [_GAUSSIAN_MEAN, scalar], [f"value = {call}"]
    else:
        preamble, steps = [], [*steps, f"value = {result}"]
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
    scipy = ", ".join(name for name in ("integrate", "special") if f"{name}." in body)
    imports = ["import warnings\n"] * ("warnings." in body) + ["import numpy as np"]
    return "\n".join([*imports, *[f"from scipy import {scipy}"] * bool(scipy), "", "", header, body, ""])


def _checked_range(
    f: Lowerable, function: Callable[..., Any], names: Mapping[sp.Basic, str]
) -> tuple[str, str]:
    """A sentence on the longest stretch of one parameter that passed, and its test if some other failed."""
    tolerance = evaluate.tolerance(f.unfolded)
    chosen = points.choose(f.symbols, [x.relation for x in f.conditions], f.unfolded, seed=0)
    if not chosen:
        return "Not checked: no values were found that meet the conditions.", ""
    base = {x: float(y) for x, y in chosen[min(1, len(chosen) - 1)]}
    swept = next((x for x in base if x.is_positive), next(iter(base), None))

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
        return (f"{claim}." if passes(0) else f"This does not reach a relative error of {tolerance:g}."), ""
    grid = [float(f"{x:.2g}") for x in np.logspace(-8, 8, 33 if f.unfolded.has(Mean) else 129)]
    grid = grid if swept.is_nonnegative else [*(-x for x in reversed(grid)), *grid]
    results = [(x, passes(x)) for x in grid]
    best = max(
        ([x for x, _ in run] for ok, run in groupby(results, lambda r: r[1]) if ok), key=len, default=[]
    )
    if not best:
        return f"This reached a relative error of {tolerance:g} at no point that was tried.", ""
    name = names[swept]
    others = ", ".join(f"{names[x]} = {y:g}" for x, y in base.items() if x != swept)
    sentence = f"{claim}, at {len(best)} points of {best[0]:g} <= {name} <= {best[-1]:g}{' with ' * bool(others)}{others}."
    limits = f"({name} >= {best[0]:g}) & ({name} <= {best[-1]:g})"
    return sentence, limits if any(ok is False for _, ok in results) else ""
