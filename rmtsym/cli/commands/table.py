"""rmtsym table: statistics of several activations."""

from argparse import Namespace

from rmtsym.cli.output import Answer, drawing
from rmtsym.cli.reading import read_activations, read_quantities, read_settings
from rmtsym.gaussian import activation as activations


def answer(options: Namespace) -> Answer:
    settings = read_settings(options)
    read = read_activations(options.activations, settings)
    rows = {
        activations.label(source.strip(), act): act
        for source, act in zip(options.activations, read, strict=True)
    }
    grid = activations.table(rows, read_quantities(options, ("d0", "d1", "d2")))
    grid = grid.subs(**settings) if settings else grid
    return Answer("Gaussian statistics of activations", grid, [], [], drawing(grid), {})
