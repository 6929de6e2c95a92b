"""The figures of activations, formulas and reports."""

import re
import textwrap
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.table import Table
from rmtsym.core.verification.report import Report
from rmtsym.gaussian.activation import Activation
from rmtsym.gaussian.kernels.formula import Q1, Q2, Q12
from rmtsym.reference.simulation import hermite


def label(x: sp.Basic | str) -> str:
    """Text that matplotlib will not read as mathematics, but for the subscripts of an expression."""
    words = textwrap.shorten(x if isinstance(x, str) else printing.text(x), 70).replace("$", r"\$")
    return words if isinstance(x, str) else re.sub("_([A-Za-z]+)", r"$_\\mathrm{\1}$", words)


def hermite_approximations(ax: Any, act: Activation, /, tau: Any = 1, **values: Any) -> None:
    """The activation and its Hermite partial sums, over three standard deviations of its input."""
    a = [float(act.hermite(k)(tau=tau, **values)) for k in range(10)]
    sd = float(parameters.as_array(tau, "tau")) ** 0.5
    xi = np.linspace(-3, 3, 600)
    s = act(sd * xi, **values, **({"tau": tau} if "tau" in act.parameters else {}))
    ax.plot(sd * xi, s, color="black", linewidth=2.2, label=label(repr(act)))
    sums = np.cumsum([a_k * hermite(k, xi) * np.ones_like(xi) for k, a_k in enumerate(a)], axis=0)
    degrees = [k for k in range(1, len(a)) if a[k]]
    for k in sorted({*degrees[:3], *degrees[-1:]}):
        ax.plot(sd * xi, sums[k], linewidth=1.2, linestyle="--", label=f"up to degree {k}")
    margin = 0.25 * np.ptp(s) or 1
    ax.set(xlabel=label(act.variable), ylim=(s.min() - margin, s.max() + margin))
    ax.set_title(f"Hermite approximations at τ = {sd**2:g}")


def curves(ax: Any, result: Formula | Table, /, **values: Any) -> None:
    """Each formula against the one parameter that has an array or no value."""
    table = result if isinstance(result, Table) else Table({"": result})
    rows = table.rows or {"": table}
    symbols = parameters.ordered({x for f in table.formulas for x in f.symbols})
    bound = {x: parameters.as_array(y, x.name) for x, y in parameters.bind(symbols, (), (), values).items()}
    is_kernel = Q12 in symbols and Q12 not in bound
    if is_kernel and not any(y.ndim for y in bound.values()):  # It is drawn over its whole range.
        q1, q2 = (bound.setdefault(x, np.array(1.0)) if x in symbols else None for x in (Q1, Q2))
        if q1 is not None and q2 is not None:
            bound[Q12] = np.sqrt(q1 * q2) * np.cos(np.linspace(0.02, np.pi - 0.02, 69))
            ax.set_title(f"q₁ = {q1:g}, q₂ = {q2:g}")
    free = [x for x in symbols if x not in bound or bound[x].ndim]
    if len(free) != 1:
        names = ", ".join(x.name for x in free) or "none"
        raise RmtsymError(f"a curve needs one free parameter, and these are free: {names}; fix all but one")
    (x,) = free
    logarithmic = x.is_positive and x not in bound
    grid = bound.setdefault(x, np.logspace(-2, 2, 200) if logarithmic else np.linspace(-4, 4, 200))
    for name, row in rows.items():
        for key, f in row.items():
            y = f(**{z.name: bound[z] for z in f.symbols})
            unnamed = key if key and not name else f.body
            title = label(unnamed if f.name is None else f.name)
            ax.plot(
                grid, np.broadcast_to(y, grid.shape), label=f"{title} of {label(name)}" if name else title
            )
    ax.set(xlabel=label(x), xscale="log" if logarithmic else "linear")
    heights = np.abs([y for line in ax.lines for y in line.get_ydata() if y])
    if logarithmic and len(heights) and heights.max() > 100 * np.median(heights):
        ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(np.median(heights) / 10)))


def errors(ax: Any, report: Report, /) -> None:
    """Each comparison as a point. Those below the diagonal agree."""
    for method in dict.fromkeys(row.method for row in report.comparisons):
        rows = [row for row in report.comparisons if row.method == method]
        tolerance, error = np.clip([[row.tolerance for row in rows], [row.error for row in rows]], 1e-45, 1e3)
        ax.loglog(tolerance, error, "o", alpha=0.6, label=method)
    ax.axline((1e-30, 1e-30), (1, 1), color="gray", linewidth=0.8)
    ax.set(xlabel="tolerance", ylabel="relative error", title=f"Check {report.status}")
