"""Figures of results. Nothing here samples: a figure shows what a result or a Report already holds."""

from typing import TYPE_CHECKING, Any

from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.table import Table
from rmtsym.core.verification.report import Report
from rmtsym.gaussian.activation import Activation
from rmtsym.plotting import figures, tails

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FIGURES: tuple[tuple[Any, Any], ...] = (
    (Activation, figures.hermite_approximations),
    ((Formula, Table), figures.curves),
    (Report, tails.report),
)


def plot(result: Any, ax: "Axes | None" = None, **values: Any) -> "Axes":
    """Draw a result, and return the matplotlib Axes. `values` fix parameters; an array is swept.

    An activation is drawn beside its Hermite approximations, a Formula or Table against its one free
    parameter, and a Report as errors against tolerances, or as tail bounds against simulated tails.
    """
    draw = next((figure for kind, figure in _FIGURES if isinstance(result, kind)), None)
    if draw is None:
        raise RmtsymError(
            f"cannot plot a {type(result).__name__}; pass an activation, Formula, Table or Report"
        )
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(layout="constrained")[1]
    draw(ax, result, **values)
    ax.legend(frameon=False)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
