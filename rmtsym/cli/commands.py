"""What each command derives. `output` turns that into text and files."""

import re
from argparse import Namespace
from typing import Any

from rmtsym.cli.output import Answer
from rmtsym.core import display, parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import canonical_name, read_number
from rmtsym.core.table import Table
from rmtsym.gaussian import activation as activations
from rmtsym.gaussian.kernels.network import network

_ORIENTATIONS = {
    "balanced": "Balanced: its kernel sees class means (d₁) and class covariances (d₂).",
    "mean-oriented": "Mean-oriented: d₂ = 0, so its kernel sees class means alone.",
    "covariance-oriented": "Covariance-oriented: d₁ = 0, so its kernel sees class covariances alone.",
    "blind": "Blind: d₁ = d₂ = 0, so its kernel sees neither class means nor class covariances.",
}


def _settings(options: Namespace) -> dict[str, str]:
    pairs = [item.partition("=") for item in options.set]
    for name, equals, _ in pairs:
        if not equals:
            raise RmtsymError(f"--set {name} has no value; write --set {name}=1/2")
    return {canonical_name(name.strip()): value for name, _, value in pairs}


def _quantities(options: Namespace, default: tuple[str, ...]) -> list[str]:
    return re.findall(r"[^,\s]+", options.quantities) if options.quantities is not None else list(default)


def _read(sources: list[str], settings: dict[str, str]) -> list[activations.Activation]:
    """Activations with their parameters set. Whatever is left in `settings` belongs to none of them."""
    read = [activations.activation(source.strip()) for source in sources]
    own = [
        {name: settings[name] for name in act.parameters if name in settings and name != "tau"}
        for act in read
    ]
    for name in {name for values in own for name in values}:
        del settings[name]
    return [act.subs(**values) if values else act for act, values in zip(read, own, strict=True)]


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


def derive(options: Namespace) -> Answer:
    settings = _settings(options)
    tau = read_number(settings.get("tau", options.tau), "tau")
    parameters.remaining_conditions((), {activations.TAU: tau})
    (act,) = _read([options.activation], settings)
    table = act.table(_quantities(options, activations.QUANTITIES))
    table = table.subs(**settings) if settings else table
    remarks = [_ORIENTATIONS[act.orientation], *([] if tau.free_symbols else _numbers(table, tau))]
    law = f"{printing.text(act.variable)} ~ N(0, τ)"
    names = f"aₖ: Hermite coefficients; m₂ = E[s²]; ν: variance. Input: {law}."
    names += "".join(f" {phrase}." for phrase in printing.glossary(act.expr))
    opening = display.assignments(dict(display.given(table.formulas)))
    facts = {"activation": printing.text(act.expr), "orientation": act.orientation}
    return Answer(
        "Gaussian statistics of an activation", table, [opening, names], remarks, (act, {"tau": tau}), facts
    )


def table(options: Namespace) -> Answer:
    settings = _settings(options)
    read = _read(options.activations, settings)
    rows = {
        activations.label(source.strip(), act): act
        for source, act in zip(options.activations, read, strict=True)
    }
    grid = activations.table(rows, _quantities(options, ("d0", "d1", "d2")))
    grid = grid.subs(**settings) if settings else grid
    return Answer("Gaussian statistics of activations", grid, [], [], (grid, {}), {})


def kernel(options: Namespace) -> Answer:
    settings = _settings(options)
    acts = _read([x for x in (options.activation, options.other) if x is not None], settings)
    acts = [act.derivative for act in acts] if options.derivative else acts
    if options.depth is None:
        table = Table({"kernel": acts[0].kernel_with(acts[-1])})
        notation = (
            "K is the mean of the product at centred Gaussian u, v with variances q₁, q₂ and covariance q₁₂."
        )
    elif len(acts) > 1:
        raise RmtsymError("a network has one activation; leave out --depth or the second function")
    else:
        net = network(
            acts[0], options.depth, *(settings.pop(x, None) for x in ("weight_variance", "bias_variance"))
        )
        table = Table({"nngp": net.nngp, "ntk": net.ntk})
        notation = "For inputs x, y of dimension d: q₁ = x·x/d, q₂ = y·y/d and q₁₂ = x·y/d."
    table = table.subs(**settings) if settings else table
    numbers = [f"{printing.text(f.name)} = {float(f):.15g}." for f in table.formulas if not f.parameters]
    opening = display.assignments(dict(display.given(table.formulas)))
    return Answer("Kernel of an activation", table, [opening, notation], numbers, (table, {}), {})
