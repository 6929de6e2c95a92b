"""Tail bounds against the simulated tails that their check found."""

from collections import defaultdict
from itertools import cycle
from typing import Any

from rmtsym.core.verification.report import Comparison, Report
from rmtsym.plotting import figures

_RARE = 3e-4  # A smaller simulated probability rests on too few draws to show.


def report(ax: Any, report: Report, /) -> None:
    """The tails if the report has checked bounds at several thresholds, and otherwise its errors."""
    curves: dict[tuple[str, str], dict[float, Comparison]] = defaultdict(dict)
    for row in report.comparisons:
        if row.is_bound and "t" in row.point:
            others = ", ".join(f"{x} = {float(y):.4g}" for x, y in row.point.items() if x != "t")
            curves[others, row.name][float(row.point["t"])] = row  # The larger simulation comes last.
    if not curves:
        figures.errors(ax, report)
        return
    place = next(iter(curves))[0]
    tails: dict[str, dict[float, float]] = defaultdict(dict)
    for (others, name), rows in curves.items():
        if others == place:
            t, (event, _, bound) = sorted(rows), name.partition(" by ")
            ax.semilogy(
                t, [rows[x].value for x in t], "--", label=figures.label(f"{bound} bound on {event}".strip())
            )
            tails[event] |= {x: row.reference for x, row in rows.items() if row.reference > _RARE}
    for (event, tail), marker in zip(tails.items(), cycle("o+xs"), strict=False):
        ax.semilogy(
            list(tail), list(tail.values()), marker, color="black", label=figures.label(f"simulated {event}")
        )
    if len(tails) > 1:  # Markov's bound falls so slowly that its last point would squeeze the rest.
        ax.set_xlim(0, 1.05 * max(t for tail in tails.values() for t in tail))
    ax.set(
        xlabel="t",
        ylabel="probability",
        title=figures.label(f"Check {report.status}{place and ', at '}{place}"),
    )
