"""The figure of a law: its density and atoms, with eigenvalues and predicted outliers beside them."""

import textwrap
from typing import Any

import numpy as np

from rmtsym.core import parameters
from rmtsym.core.errors import RmtsymError
from rmtsym.laws.law import Law

Intervals = list[tuple[float, float]]

_LABELLED = 6  # With more atoms than these, the axis alone gives the masses.
_MARKED = 20  # With more eigenvalues than these off the spectrum, the histogram shows them well enough.
_BAR, _ATOM, _OUTLIER = "#a9c6e4", "tab:red", "tab:green"


def title(ax: Any, text: str) -> None:
    lines = textwrap.wrap(text.replace(" = ", "\0"), 66, max_lines=3, placeholder=" …")
    ax.set_title("\n".join(lines).replace("\0", " = ").replace("$", r"\$"), fontsize="medium")


def second_axis(ax: Any, label: str, colour: str) -> Any:
    """A scale on the right. `ax` stays the current Axes, and holds the legend."""
    right = ax.twinx()
    right.set_ylabel(label, color=colour)
    right.tick_params(axis="y", colors=colour)
    right.spines[["top", "left", "bottom"]].set_visible(False)
    ax.figure.sca(ax)
    return right


def with_values(law: Law, values: dict[str, Any]) -> Law:
    law = law.subs(**values) if values else law
    if law.parameters:
        raise RmtsymError(f"a figure needs a number for each parameter; pass {', '.join(law.parameters)}")
    return law


def spectrum(ax: Any, law: Law, /, eigenvalues: Any = None, outliers: Any = None, **values: Any) -> None:
    """`outliers` are locations, or the (location, alignment) pairs that a spike gives."""
    law = with_values(law, values)
    found = None if eigenvalues is None else _finite(eigenvalues, "eigenvalues")
    if found is not None and (found.ndim > 1 or not found.size):
        raise RmtsymError(
            f"eigenvalues has shape {found.shape}, but must be a list of numbers; "
            "for a matrix, pass np.linalg.eigvalsh(matrix)"
        )
    predicted = _finite([] if outliers is None else outliers, "outliers")
    _draw(ax, law, found, predicted[:, 0] if predicted.ndim == 2 else predicted, "eigenvalues")
    title(ax, repr(law))


def density(ax: Any, pdf: Any, /, **values: Any) -> None:
    spectrum(ax, pdf.law, **values)


def simulated(ax: Any, report: Any, /) -> None:
    """The last law that a check tried, over the eigenvalues that it drew."""
    law, found = Law(report.model), np.asarray(report.eigenvalues)
    _draw(ax, law, found if found.size else None, np.empty(0), "simulated eigenvalues")
    title(ax, f"Check {report.status}. {law!r}")


def _finite(x: Any, name: str) -> Any:
    return np.atleast_1d(parameters.finite_array(x, name))


def _draw(ax: Any, law: Law, found: Any, outliers: Any, name: str) -> None:
    support, atoms = law.support(), np.array(law.atoms(), dtype=float).reshape(-1, 2)
    shares, tallest = None, 0.0
    if found is not None:
        shares, rest = _on_atoms(found, atoms[:, 0])
        if rest.size:
            tallest = _histogram(ax, rest, len(found), support, f"{len(found):,} {name}")
            _strays(ax, rest, support, outliers)
    if support:
        ax.set(ylim=(0, 1.25 * max(_density(ax, law, support, found is not None), tallest)), ylabel="density")
    if len(atoms):
        _atoms(ax, atoms, shares, beside_density=bool(support or tallest))
    for k, x in enumerate(outliers):
        label = "predicted outliers" if len(outliers) > 1 else "predicted outlier"
        ax.axvline(x, ymax=0.35, color=_OUTLIER, linestyle="--", linewidth=1.3, label=None if k else label)
    ax.set_xlabel("eigenvalue")


def _density(ax: Any, law: Law, support: Intervals, has_histogram: bool) -> float:
    """One curve for each interval, on points that crowd towards its edges. Returns the height to show."""
    share = (1 - np.cos(np.linspace(0, np.pi, 401)[1:-1])) / 2
    tallest = 0.0
    for k, (lo, hi) in enumerate(support):
        x = lo + (hi - lo) * np.concatenate([[1e-9, 1e-7], share, [1 - 1e-7, 1 - 1e-9]])
        y = np.asarray(law.pdf(x))
        hard = y[[0, -1]] > 1.5 * y[[1, -2]]  # The density has no bound there, and leaves the frame.
        ends = np.where(hard, y[[0, -1]], 0)
        x, y = np.concatenate([[lo], x, [hi]]), np.concatenate([ends[:1], y, ends[1:]])
        ax.plot(x, y, color="black", linewidth=1.5, label=None if k else "density")
        if not has_histogram:
            ax.fill_between(x, y, color=_BAR, alpha=0.5, linewidth=0)
        # A peak far narrower than a hundredth of its interval would flatten all the rest.
        blocks = np.linspace(lo, hi, 101)
        mean = np.max(law.pdf(blocks[1:] / 2 + blocks[:-1] / 2))
        tallest = max(tallest, 0.8 * mean if hard.any() else min(y.max(), 3 * mean))
    return tallest


def _on_atoms(found: Any, places: Any) -> tuple[Any, Any]:
    """The share of the eigenvalues at each atom, up to rounding, and the eigenvalues at none."""
    if not len(places):
        return None, found
    nearest = np.searchsorted(places[1:] / 2 + places[:-1] / 2, found)
    on = np.abs(found - places[nearest]) <= 1e-6 * np.abs(found).max()  # loose enough for float32
    return np.bincount(nearest[on], minlength=len(places)) / len(found), found[~on]


def _bins(found: Any, support: Intervals) -> Any:
    """Bins that start and end at the edges of the support, so that none straddles an edge."""
    count = int(np.clip(1.2 * np.sqrt(len(found)), 8, 80))
    lo, hi = found.min(), found.max()
    if not support:
        return np.histogram_bin_edges(found, count)
    width = sum(b - a for a, b in support) / count
    cuts = [np.array([min(lo, support[0][0]) - width, max(hi, support[-1][1]) + width])]
    for a, b in support:
        inside = np.count_nonzero((a <= found) & (found <= b))
        cuts.append(np.linspace(a, b, 1 + max(round((b - a) / width), int(np.sqrt(inside) / 3), 1)))
    ends = np.concatenate([cuts[0][:1], np.ravel(support), cuts[0][1:]]).reshape(-1, 2)
    cuts += [np.linspace(a, b, 1 + int(np.clip((b - a) / width, 1, 1000))) for a, b in ends]
    return np.unique(np.concatenate(cuts))


def _histogram(ax: Any, found: Any, total: int, support: Intervals, label: str) -> float:
    """Its area is the share of the eigenvalues that it holds, as the density's is. Returns its height."""
    counts, cuts = np.histogram(found, _bins(found, support))
    heights = counts / (total * np.diff(cuts))
    ax.stairs(heights, cuts, fill=True, color=_BAR, label=label)
    return float(heights.max()) / 1.15


def _strays(ax: Any, found: Any, support: Intervals, outliers: Any) -> None:
    """A lone eigenvalue makes a bar too low to see, so those clear of the support get a mark."""
    clear = np.ones(len(found), dtype=bool)
    for a, b in support:
        clear &= (found < a - 0.03 * (b - a)) | (found > b + 0.03 * (b - a))
    marks = {*found[clear], *(found[np.abs(found - x).argmin()] for x in outliers)}
    marks = {x for x in marks if not any(a <= x <= b for a, b in support)}
    if 0 < len(marks) <= _MARKED:
        style = {"color": "tab:blue", "clip_on": False, "zorder": 3, "markersize": 5}
        ax.plot(sorted(marks), np.zeros(len(marks)), "o", label="isolated eigenvalues", **style)


def _atoms(ax: Any, atoms: Any, shares: Any, beside_density: bool) -> None:
    """Stems on a scale of mass, since a mass is not a density."""
    places, masses = atoms.T
    scale = second_axis(ax, "mass of an atom", _ATOM) if beside_density else ax
    few = len(atoms) <= _LABELLED
    scale.vlines(places, 0, masses, color=_ATOM, linewidth=2 if few else 0.6)
    marks = [(masses, "atoms" if len(atoms) > 1 else "atom", {"color": _ATOM, "markersize": 6 if few else 2})]
    if shares is not None:
        style = {"color": "tab:blue", "fillstyle": "none", "markersize": 11 if few else 4}
        marks.append((shares, "share of eigenvalues there", style))
    for heights, label, style in marks:
        scale.plot(places, heights, "o", label=label, **style)
        if beside_density:
            ax.plot([], [], "o", label=label, **style)
    for x, mass in atoms if few else ():
        place = {"xytext": (0, 8), "textcoords": "offset points", "ha": "center"}
        scale.annotate(f"{mass:.3g}", (x, mass), color=_ATOM, **place)
    top = max(heights.max() for heights, *_ in marks)
    scale.set_ylim(0, max(1.3 * top, 1.0 * beside_density))
    if not beside_density:
        ax.set_ylabel("mass")
