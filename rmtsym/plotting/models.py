"""The figure of a learning model: its predictions as lines, and trained models as points with error bars."""

from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import parameters
from rmtsym.core.errors import RmtsymError
from rmtsym.models.minimise import where_defined
from rmtsym.models.results import Prediction, Predictions
from rmtsym.models.training import Run, Training
from rmtsym.plotting.figures import label

_NAMES = {"features": "features N", "snr": "snr = ‖μ‖²", "c": "c = p/n", "lam": "λ"}


def trained(ax: Any, report: Training, /) -> None:
    predictions(ax, report.table, report=report)


def predictions(ax: Any, result: Any, /, report: Any = None, **values: Any) -> None:
    """Against the parameter that has an array, that the report swept, or that is free."""
    if report is not None and not isinstance(report, Training):
        raise RmtsymError(f"report is a {type(report).__name__}, but must be what the model's verify() gives")
    is_table = isinstance(result, Predictions)
    formulas = (
        {key: result[key] for key in result.setting.model.plotted} if is_table else {result.key: result}
    )
    bound = parameters.bind(result.setting.symbols, (), (), values)
    given = {x.name: parameters.as_array(y, x.name) for x, y in bound.items()}
    runs, setting = _own_size(report, given), result.setting
    is_exact = all(f.exact is not None for f in formulas.values())
    costly = set() if is_exact else {x.name for x in setting.behind(setting.model.structural)}
    for name in runs[0].point if runs else ():
        levels = np.unique([run.point[name] for run in runs])
        given.setdefault(
            name, levels[0] if len(levels) == 1 else _grid(levels, 20 if name in costly else 200)
        )
    needed = {name for f in formulas.values() for name in f.parameters}
    free = sorted(needed - given.keys() | {name for name, y in given.items() if np.ndim(y)})
    if len(free) > 1:
        raise RmtsymError(
            f"a curve needs one free parameter, and these are free: {', '.join(free)}; fix all but one"
        )
    if free and free[0] in costly - given.keys():
        raise RmtsymError(
            f"each value of {free[0]} is solved for on its own, so there is no default range; "
            f"pass the values to draw, as in {free[0]}=[1, 1.5, 2]"
        )
    if free:
        _curves(ax, formulas, free[0], {free[0]: np.geomspace(1e-2, 1e2, 200)} | given, runs)
    else:
        _dots(ax, formulas, given, runs)
    sizes = sorted({run.size for run in runs})
    if runs:
        span = f"{sizes[0]:,} to {sizes[-1]:,}" if sizes[1:] else f"{sizes[0]:,}"
        ax.set_title(
            f"Points: trained at {runs[0].size_name} = {span}, ± 2 standard errors", fontsize="medium"
        )


def _own_size(report: Training | None, given: dict[str, Any]) -> list[Run]:
    """The first run of each entry at each point that has the values given."""
    first: dict[Any, Run] = {}
    for run in report.runs if report else ():
        if all(np.ndim(y) or run.point.get(name, y) == y for name, y in given.items()):
            first.setdefault((run.key, *run.point.values()), run)
    return list(first.values())


def _is_logarithmic(x: Any) -> bool:
    return bool(x.min() > 0 and x.max() > 30 * x.min())


def _grid(levels: Any, count: int) -> Any:
    return (np.geomspace if _is_logarithmic(levels) else np.linspace)(levels[0], levels[-1], count)


def _curves(
    ax: Any, formulas: dict[str, Prediction], name: str, given: dict[str, Any], runs: list[Run]
) -> None:
    def along(f: Prediction, values: Any) -> Any:
        return f(**{**given, name: values})

    x, heights = np.ravel(given[name]), []
    for key, f in formulas.items():
        y = where_defined(partial(along, f), x)
        (line,) = ax.plot(
            x, np.where(np.isinf(y), np.nan, y), label=key.replace("_", " ").replace("mse", "MSE")
        )
        own = [run for run in runs if run.key == key]
        bars = [run.trained for run in own], [2 * run.standard_error for run in own]
        ax.errorbar(
            [run.point[name] for run in own], *bars, fmt="o", color=line.get_color(), markersize=4, capsize=2
        )
        heights.append(y[np.isfinite(y)])
    if not len(heights[0]):
        next(iter(formulas.values()))(**given)  # for its reason
    ax.set(xlabel=_NAMES.get(name, label(sp.Symbol(name))), xscale="log" if _is_logarithmic(x) else "linear")
    if heights[0].max() > 8 * (usual := np.quantile(heights[0], 0.8)) > 0:  # a peak, as at interpolation
        ax.set_ylim(top=6 * usual)
    ax.set_ylim(bottom=min(0, *(y.min(initial=0) for y in heights)))


def _dots(ax: Any, formulas: dict[str, Prediction], given: dict[str, Any], runs: list[Run]) -> None:
    keys = list(formulas)
    ax.hlines(
        [f(**given) for f in formulas.values()],
        *(np.add.outer([-0.3, 0.3], range(len(keys)))),
        label="predicted",
    )
    if own := [run for run in runs if run.key in keys]:
        bars = [run.trained for run in own], [2 * run.standard_error for run in own]
        ax.errorbar(
            [keys.index(run.key) for run in own], *bars, fmt="o", color="black", capsize=3, label="trained"
        )
    ax.set_xticks(range(len(keys)), [key.replace("_", " ") for key in keys])
    ax.set_ylim(bottom=0, top=1.3 * ax.get_ylim()[1])
