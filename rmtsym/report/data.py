"""Results as plain data, for JSON."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

import sympy as sp

from rmtsym.checking.verdict import Verdict
from rmtsym.core import display, page, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.steps import Step, Steps
from rmtsym.core.table import Table
from rmtsym.core.verification.report import Report
from rmtsym.resolvent.calculus.proof import Proof

VERSION = 1  # It rises when a key goes or changes its meaning.


def dumps(data: Mapping[str, Any]) -> str:
    """Strict JSON, in which a number that is not finite is null."""
    return json.dumps({"format_version": VERSION, **_finite(data)}, indent=2, allow_nan=False)


def loads(text: str) -> dict[str, Any]:
    """What `dumps` was given."""
    return {key: value for key, value in json.loads(text).items() if key != "format_version"}


def _finite(data: Any) -> Any:
    if isinstance(data, Mapping):
        return {key: _finite(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_finite(value) for value in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data


def as_data(result: Formula | Table | Report, steps: bool = False) -> dict[str, Any]:
    if isinstance(result, Table):
        return {name: as_data(entry, steps) for name, entry in result.items()}
    if isinstance(result, Report):
        return {
            "status": result.status,
            "seed": result.seed,
            "points": [{name: str(x) for name, x in point.items()} for point in result.points],
            "errors": _finite(result.errors),
            "failures": [str(row) for row in result.comparisons if row.status == "failed"],
        } | ({"runs": [run._asdict() for run in result.runs]} if hasattr(result, "runs") else {})
    return {
        "expr": str(result.expr),
        "relation": result.relation,
        "text": display.text([result]),
        "latex": result.latex(),
        "form": result.form,
        "value": _value(result),
        "parameters": list(result.parameters),
        "conditions": [str(x.relation) for x in result.conditions],
        "given": {printing.text(x): printing.text(y) for x, y in result.given},
        "unknowns": [str(x) for x in result.unknowns],
        "equations": _equations(result),
    } | ({"steps": _steps(result.steps)} if steps else {})


def _value(f: Formula) -> Any:
    """The number or the array, once no parameter is free."""
    try:
        value = None if f.parameters else f()
    except RmtsymError:  # An entry such as the best threshold need not exist.
        return None
    return value.tolist() if value is not None and value.dtype.kind == "f" and value.size <= 10**4 else None


def _equations(f: Formula) -> list[str] | None:
    try:
        return [str(x) for x in f.equations]
    except RmtsymError:  # A law may solve a system that is too large to write out.
        return None


def _steps(steps: Iterable[Step]) -> list[dict[str, Any]]:
    return [
        {
            "rule": x.rule,
            "source": x.source,
            "before": printing.text(x.before),
            "relation": x.relation,
            "after": printing.text(x.after),
            "latex": display.math(x.latex()),
        }
        for x in steps
    ]


def as_part(part: Any, steps: bool) -> dict[str, Any]:
    """A part of a document, with its kind."""
    match part:
        case Table():
            return {"kind": "grid" if part.rows else "table", "entries": as_data(part, steps)}
        case Formula() | Report():
            return {"kind": "formula" if isinstance(part, Formula) else "report", **as_data(part, steps)}
        case Proof():
            sides = {"start": str(part.start), "expr": str(part.expr), "exact": part.exact}
            worked = {"steps": _steps(part.steps)} if steps else {}
            return {"kind": "proof", **sides, "text": repr(part), "latex": part.latex(steps), **worked}
        case Steps():
            return {"kind": "steps", "steps": _steps(part)}
        case sp.Expr():
            return {"kind": "expression", "expr": str(part), "latex": printing.typeset(part)}
        case page.Heading():
            return {"kind": "heading", "level": part.level, "text": part.words}
        case page.Text() | page.Remark():
            return {"kind": "text", "text": part.words}
        case page.Grid():
            return {"kind": "sweep", "header": list(part.header), "rows": list(part.rows)}
        case Verdict():
            return {"kind": "verdict", "status": part.status, "hint": part.hint, "lines": part.lines()}
    return {"kind": "finding", "lines": part.lines()}
