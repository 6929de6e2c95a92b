"""rmtsym derive: the Gaussian statistics of one activation."""

from argparse import Namespace
from typing import Any

from rmtsym.cli.output import Answer, drawing
from rmtsym.cli.reading import read_activations, read_quantities, read_settings
from rmtsym.core import display, parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import read_number
from rmtsym.core.table import Table
from rmtsym.gaussian import activation as activations

_ORIENTATIONS = {
    "balanced": "Balanced: its kernel sees class means (d₁) and class covariances (d₂).",
    "mean-oriented": "Mean-oriented: d₂ = 0, so its kernel sees class means alone.",
    "covariance-oriented": "Covariance-oriented: d₁ = 0, so its kernel sees class covariances alone.",
    "blind": "Blind: d₁ = d₂ = 0, so its kernel sees neither class means nor class covariances.",
}


def _numbers(table: Table, tau: Any) -> list[str]:
    """The formulas at one variance. Raises if a mean diverges there."""
    lines = []
    for f in table.formulas:
        values = {x: tau for x in f.symbols if x == activations.TAU}
        try:
            parameters.remaining_conditions(f.conditions, values)
        except RmtsymError as refusal:
            raise RmtsymError(f"{refusal}: pass such a --tau") from None
        if set(f.parameters) <= {"tau"}:
            lines.append(f"{printing.text(f.name)} = {f(**{x.name: y for x, y in values.items()}):.6g}")
    return [f"At τ = {printing.text(tau)}: {', '.join(lines)}."] if lines else []


def answer(options: Namespace) -> Answer:
    settings = read_settings(options)
    tau = read_number(settings.get("tau", options.tau), "tau")
    parameters.remaining_conditions((), {activations.TAU: tau})
    (act,) = read_activations([options.activation], settings)
    table = act.table(read_quantities(options, activations.QUANTITIES))
    table = table.subs(**settings) if settings else table
    remarks = [_ORIENTATIONS[act.orientation], *([] if tau.free_symbols else _numbers(table, tau))]
    law = f"{printing.text(act.variable)} ~ N(0, τ)"
    names = f"aₖ: Hermite coefficients; m₂ = E[s²]; ν: variance. Input: {law}."
    names += "".join(f" {phrase}." for phrase in printing.glossary(act.expr))
    opening = display.assignments(dict(display.given(table.formulas)))
    facts = {"activation": printing.text(act.expr), "orientation": act.orientation}
    return Answer(
        "Gaussian statistics of an activation", table, [opening, names], remarks, drawing(act, tau=tau), facts
    )
