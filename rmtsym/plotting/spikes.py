"""The figures of a spike: location and alignment against strength, or the spectrum with its outliers."""

from typing import Any

import numpy as np

from rmtsym.core import parameters
from rmtsym.core.errors import RmtsymError
from rmtsym.core.verification.report import Comparison, Report
from rmtsym.plotting import spectra

# Each quantity with its name in a Report, its label and its colour.
_QUANTITIES = {
    "location": ("ρ", "location ρ", "black"),
    "alignment": ("A", "alignment A", "tab:blue"),
    "right_alignment": ("A_v", "right alignment", "tab:orange"),
}


def spike(
    ax: Any, spike: Any, /, ell: Any = None, eigenvalues: Any = None, report: Any = None, **values: Any
) -> None:
    """With strengths, the spectrum that they give. Without, the curves, and the points of a `report`."""
    fixed = {x.name: y for x, y in spike.location.given}
    known = {name: y for name, y in fixed.items() if name in spike.law.parameters} | values
    law = spectra.with_values(spike.law, known)
    ell = fixed.get("ell") if ell is None else ell
    if report is not None and not isinstance(report, Report):
        raise RmtsymError(f"report is a {type(report).__name__}, but must be what the spike's verify() gives")
    if ell is None and eigenvalues is None:
        _curves(ax, spike.subs(**values) if values else spike, known, _rows(report, known) if report else [])
        spectra.title(ax, f"A spike of kind {spike.kind}. {law!r}")
        return
    if ell is None:
        raise RmtsymError("to predict outliers among the eigenvalues, pass the strengths as ell")
    strengths = parameters.as_array(ell, "ell").ravel()
    spectra.spectrum(ax, law, eigenvalues, spike.outliers(strengths, **known))
    if len(strengths):
        spectra.title(ax, f"{law!r}; {spike.kind}, ℓ = {', '.join(f'{x:.4g}' for x in strengths)}")


def checked(ax: Any, report: Report, /) -> None:
    """The formulas and the simulations at the strengths that a check tried, for one law."""
    others = {x: y for x, y in _rows(report, {})[0].point.items() if x != "ell"}
    rows = _rows(report, others)
    right = _frame(ax)
    for name, label, colour in _QUANTITIES.values():
        if theory := {float(row.point["ell"]): row.value for row in rows if row.name == name}:
            x, y = zip(*sorted(theory.items()), strict=True)
            _line(ax, right, name, x, y, "x", color=colour, label=label, markersize=10)
    _simulated(ax, right, rows)
    place = "".join(f", {x} = {float(y):.4g}" for x, y in others.items())
    spectra.title(ax, f"Check {report.status}{place}")


def _rows(report: Report, values: dict[str, Any]) -> list[Comparison]:
    """The comparisons at some strength, and at these values of the law's parameters."""
    names = [name for name, *_ in _QUANTITIES.values()]
    return [
        row
        for row in report.comparisons
        if row.name in names
        and "ell" in row.point
        and all(
            np.isclose(float(row.point[x]), float(parameters.as_array(y, x)))
            for x, y in values.items()
            if x in row.point
        )
    ]


def _frame(ax: Any) -> Any:
    right = spectra.second_axis(ax, "squared alignment", _QUANTITIES["alignment"][2])
    right.set_ylim(-0.02, 1.02)
    ax.set(xlabel="strength ℓ", ylabel="eigenvalue")
    return right


def _line(ax: Any, right: Any, name: str, x: Any, y: Any, fmt: str, **style: Any) -> None:
    if name == "ρ":
        ax.plot(x, y, fmt, **style)
    else:
        right.plot(x, y, fmt, **style)
        ax.plot([], [], fmt, **style)  # for the legend


def _below_threshold(spike: Any, values: dict[str, Any], strengths: Any) -> Any:
    """Locations and alignments. Only a population spike is an outlier here, when it lies in a gap."""
    points: list[tuple[float, float]] = []
    for ell in strengths:
        apart = [x for x in spike.outliers(ell, **values) if x[0] > 0] if spike.kind == "population" else []
        is_still_lost = points and not points[-1][1]  # Then it is at the same edge as before.
        if apart:
            points.append(apart[0])
        else:
            points.append(points[-1] if is_still_lost else (spike.location(ell=ell), 0))
    return np.reshape(points, (-1, 2)).T


def _curves(ax: Any, spike: Any, values: dict[str, Any], rows: list[Comparison]) -> None:
    threshold = float(spike.threshold)
    top = max([4 * threshold if threshold > 0 else 2, *(1.08 * float(row.point["ell"]) for row in rows)])
    start, nudge = max(threshold, 0), 1e-6 * top
    above = start + nudge + (top - start) * np.linspace(0, 1, 50) ** 2  # crowded at the corner
    below: Any = np.linspace(nudge, start - nudge, 120 if spike.kind == "population" else 2) if start else []
    weak, right = _below_threshold(spike, values, below), _frame(ax)
    for key, (name, label, colour) in _QUANTITIES.items():
        if key in spike:
            y = np.concatenate([weak[int(key != "location")], spike[key](ell=above)])
            _line(ax, right, name, np.concatenate([below, above]), y, "-", color=colour, label=label)
    ax.axvline(threshold, color="gray", linestyle=":", label=f"threshold {threshold:.4g}")
    _simulated(ax, right, [row for row in rows if row.point["ell"] > 0])
    lo, hi = ax.get_ylim()
    ax.set(xlim=(0, top), ylim=(max(lo - 0.15 * (hi - lo), min(lo, 0)), hi + 0.15 * (hi - lo)))


def _simulated(ax: Any, right: Any, rows: list[Comparison]) -> None:
    """The bars are the check's tolerance: sampling error, and the bias of a finite size."""
    rows = [row for row in rows if row.method.startswith("simulation")]
    for name, _, colour in _QUANTITIES.values():
        if own := [row for row in rows if row.name == name]:
            x, y = [float(row.point["ell"]) for row in own], [row.reference for row in own]
            bars = [row.tolerance * (abs(row.value) or 1) for row in own]
            label = "simulated, with tolerance" if name == rows[0].name else None
            style = {"color": colour, "markersize": 4, "capsize": 4}
            (ax if name == "ρ" else right).errorbar(x, y, bars, fmt="o", label=label, **style)
