"""Results as plain data, for JSON."""

import math
from typing import Any

from rmtsym.core import display, printing
from rmtsym.core.formula import Formula
from rmtsym.core.table import Table
from rmtsym.core.verification.report import Report


def as_data(result: Formula | Table | Report, steps: bool = False) -> dict[str, Any]:
    if isinstance(result, Table):
        return {name: as_data(entry, steps) for name, entry in result.items()}
    if isinstance(result, Report):
        return {
            "status": result.status,
            "seed": result.seed,
            "points": [{name: str(x) for name, x in point.items()} for point in result.points],
            "errors": {method: x if math.isfinite(x) else None for method, x in result.errors.items()},
            "failures": [str(row) for row in result.comparisons if row.status == "failed"],
        }
    data: dict[str, Any] = {
        "expr": str(result.expr),
        "text": display.text([result]),
        "latex": result.latex(),
        "form": result.form,
        "parameters": list(result.parameters),
        "conditions": [str(x.relation) for x in result.conditions],
        "given": {printing.text(x): printing.text(y) for x, y in result.given},
    }
    if steps:
        data["steps"] = [
            {
                "rule": x.rule,
                "source": x.source,
                "before": printing.text(x.before),
                "relation": x.relation,
                "after": printing.text(x.after),
            }
            for x in result.steps
        ]
    return data
