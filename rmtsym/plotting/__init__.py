"""Figures of results. Nothing here samples: a figure shows what a result or a Report already holds."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

from rmtsym.core.errors import RmtsymError
from rmtsym.core.verification.report import Report

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Classes and figures go by name, so that drawing one kind of result imports the engine of no other.
_FIGURES = {
    "Activation": ("figures", "hermite_approximations"),
    "Formula": ("figures", "curves"),
    "Table": ("figures", "curves"),
    "Report": ("tails", "report"),
    "Convergence": ("convergence", "convergence"),
    "NormReport": ("norms", "norms"),
    "FlowReport": ("deep_linear", "losses"),
    "Law": ("spectra", "spectrum"),
    "Density": ("spectra", "density"),
    "SpectrumReport": ("spectra", "simulated"),
    "Prediction": ("models", "predictions"),
    "Predictions": ("models", "predictions"),
    "Training": ("models", "trained"),
    "Spike": ("spikes", "spike"),
}


def _figure(result: Any) -> Callable[..., None]:
    names = (x.__name__ for x in type(result).__mro__ if x.__module__.startswith("rmtsym."))
    if (found := next((_FIGURES[name] for name in names if name in _FIGURES), None)) is None:
        raise RmtsymError(
            f"cannot plot a {type(result).__name__}; pass an activation, law, spike, Formula, Table or Report"
        )
    if isinstance(result, Report) and any(
        x.name in ("ρ", "A") and "ell" in x.point for x in result.comparisons
    ):
        found = "spikes", "checked"
    draw: Callable[..., None] = getattr(import_module(f"rmtsym.plotting.{found[0]}"), found[1])
    return draw


def plot(result: Any, ax: "Axes | None" = None, **values: Any) -> "Axes":
    """Draw a result, and return the matplotlib Axes. `values` fix parameters; an array is swept.

    An activation is drawn beside its Hermite approximations, a Formula or Table against its one free
    parameter, and a Report as errors against tolerances, or as tail bounds against simulated tails.
    The Report of an equivalent is drawn as error against size.

    A law is drawn as its density and atoms, with any `eigenvalues` as a histogram and `outliers` marked;
    its Report, over the eigenvalues that were simulated. A spike is drawn as location and alignment
    against strength, with the simulated points of a `report`; given `ell`, as the spectrum with its outliers.

    A learning model is drawn as its predicted errors against one parameter, with the trained points of a
    `report`. Its Report draws the same.
    """
    draw = _figure(result)
    if values and isinstance(result, Report):
        raise RmtsymError(f"a Report is drawn as it was made, so it takes no {min(values)}; leave it out")
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(layout="constrained")[1]
    draw(ax, result, **values)
    ax.legend(edgecolor="none", framealpha=0.85)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
