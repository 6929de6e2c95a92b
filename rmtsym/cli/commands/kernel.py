"""rmtsym kernel: the kernel of an activation, or those of a network."""

from argparse import Namespace

from rmtsym.cli.output import Answer, drawing
from rmtsym.cli.reading import read_activations, read_settings
from rmtsym.core import display, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.table import Table
from rmtsym.gaussian.kernels.network import network
from rmtsym.gaussian.slopes import Jump

_VARIANCES = ("weight_variance", "bias_variance")


def answer(options: Namespace) -> Answer:
    settings = read_settings(options, *_VARIANCES)
    acts = read_activations([x for x in (options.activation, options.other) if x is not None], settings)
    acts = [act.derivative for act in acts] if options.derivative else acts
    if options.depth is None and settings.keys().isdisjoint(_VARIANCES):
        table = Table({"kernel": acts[0].kernel_with(acts[-1])})
        notation = (
            "K is the mean of the product at centred Gaussian u, v with variances q₁, q₂ and covariance q₁₂."
        )
    elif len(acts) > 1:
        raise RmtsymError(
            "a network has one activation; leave out the second function, or --depth and the variances"
        )
    else:
        depth = 1 if options.depth is None else options.depth
        net = network(acts[0], depth, *(settings.pop(x, None) for x in _VARIANCES))
        notation = "For inputs x, y of dimension d: q₁ = x·x/d, q₂ = y·y/d and q₁₂ = x·y/d."
        try:
            table = Table({"nngp": net.nngp, "ntk": net.ntk})
        except Jump:
            table = Table({"nngp": net.nngp})
            notation += " The activation jumps, so the tangent kernel is infinite."
    table = table.subs(**settings) if settings else table
    numbers = [f"{printing.text(f.name)} = {float(f):.15g}." for f in table.formulas if not f.parameters]
    opening = display.assignments(dict(display.given(table.formulas)))
    return Answer("Kernel of an activation", table, [opening, notation], numbers, drawing(table), {})
