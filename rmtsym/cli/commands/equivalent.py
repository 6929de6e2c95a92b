"""rmtsym equivalent: the deterministic equivalent of a matrix expression."""

import re
from argparse import Namespace
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rmtsym.cli.datafiles import FORMATS, is_data_file, read_array
from rmtsym.cli.output import Answer, digits
from rmtsym.cli.reading import read_settings
from rmtsym.core import parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.table import Table
from rmtsym.core.verification.report import Report
from rmtsym.resolvent.equivalents.formula import Equivalent, equivalent
from rmtsym.resolvent.equivalents.inputs import bound
from rmtsym.resolvent.text import legend, read_expression

_LISTED = 12  # values of a sweep; JSON has them all


def answer(options: Namespace) -> Answer:
    expr = read_expression(options.expression.strip())
    f = equivalent(expr)
    values = {
        x: _read(x, text) for x, text in parameters.bind(f.symbols, (), (), read_settings(options)).items()
    }
    swept = [x for x, y in values.items() if not x.is_Matrix and np.ndim(y)]
    if len(swept) > 1:
        raise RmtsymError(f"{swept[0]} and {swept[1]} are both lists; sweep one parameter at a time")
    named = {x.name: y for x, y in values.items()}
    opening = [printing.text(expr), legend(expr)]
    facts: dict[str, Any] = {"expression": opening[0], "legend": opening[1], "value": None}
    remarks, checked, curve = list[str](), dict[str, Any](), None
    if swept or any(x.is_Matrix for x in values) or len(values) == len(f.symbols):
        result = _evaluate(f, named)
        scalars = bound(f.source, named, {})[0]
        facts["value"], remarks = np.asarray(result).tolist(), _in_words(result, scalars, swept)
        checked = {x.name: np.ravel(y).tolist()[0] if x in swept else y for x, y in scalars.items()}
        curve = (swept[0], values[swept[0]], result) if swept and np.ndim(result) == 1 else None
    elif values:
        f = f.subs(**named)
        # The formula's own remarks name the values that it keeps for the call.
        if put := [f"{printing.text(x)} = {y}" for x, y in values.items() if x not in f.fixed]:
            remarks = [f"With {', '.join(put)}."]
    facts |= {"unknowns": [str(x) for x in f.unknowns], "equations": [str(x) for x in f.equations]}
    table = Table({"equivalent": replace(f, name=None)})
    return Answer(
        "A deterministic equivalent",
        table,
        [f"The equivalent of {opening[0]}", opening[1]],
        remarks,
        partial(_draw, curve),
        facts,
        partial(f.verify, **checked),
        typeset=["The expression", expr, f"({opening[1][:-1]}) has this equivalent.", table, *remarks],
    )


def _read(symbol: Any, text: str) -> Any:
    """An array from a file or a list, or else the text of one number."""
    text = text.strip()
    if is_data_file(text):
        array = read_array(text)
        if not symbol.is_Matrix and array.ndim != 1:
            raise RmtsymError(
                f"{symbol} is a scalar, but {text} has shape {array.shape}; give one row of values"
            )
        return array
    if "," in text:
        return parameters.as_array(text.split(","), symbol.name)
    if symbol.is_Matrix:
        raise RmtsymError(
            f"{symbol} is a matrix, but was set to {text!r}; give a {FORMATS} file, "
            "or its diagonal as a list such as 1,3,7"
        )
    return text


def _evaluate(f: Equivalent, values: dict[str, Any]) -> Any:
    try:
        return f(**values)
    except RmtsymError as refusal:
        raise RmtsymError(re.sub(r"pass (\w+)=\.\.\.", r"add --set \1=...", str(refusal))) from None


def _in_words(result: Any, scalars: dict[Any, Any], swept: list[Any]) -> list[str]:
    single = [f"{printing.text(x)} = {y}" for x, y in scalars.items() if x not in swept]
    at = f"At {', '.join(single)}" if single else "In numbers"
    if np.ndim(result) > len(swept):
        shape = "×".join(map(str, result.shape[-2:]))
        return [f"{at}: a {shape} matrix{' for each value' * len(swept)}, whose entries --json gives."]
    if not swept:
        return [f"{at}: {digits(result)}."]
    name, points = printing.text(swept[0]), scalars[swept[0]]
    lines = [f"{name} = {digits(x)}: {digits(y)}" for x, y in zip(points[:_LISTED], result, strict=False)]
    if len(points) > _LISTED:
        lines.append(f"and {len(points) - _LISTED:,} more, which --json gives.")
    return [f"{at}:", *lines]


def _draw(curve: tuple[Any, Any, Any] | None, ax: Any, report: Report | None) -> None:
    """The sweep if there is one, and otherwise the check."""
    from rmtsym.plotting import plot

    if curve is not None:
        symbol, points, result = curve
        order = np.argsort(points)
        ax.plot(points[order], result[order], marker="." if len(points) < 30 else "")
        ax.set(xlabel=f"${printing.latex(symbol)}$", ylabel="equivalent")
        ax.spines[["top", "right"]].set_visible(False)
    elif report is None:
        raise RmtsymError("there is no check and no sweep to draw; give one scalar a list of values")
    else:
        plot(report, ax)
