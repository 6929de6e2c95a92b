"""The gap between a simulation and a limit, against the size."""

from typing import Any

import numpy as np


def convergence(ax: Any, report: Any, /) -> None:
    sizes = np.array(report.sizes)
    errors = np.array([row.error for row in report.comparisons[: len(sizes)]])
    ax.loglog(sizes, errors, "o-", label="simulated mean against the equivalent")
    ax.loglog(sizes, np.mean(errors * sizes) / sizes, "--", color="grey", label="proportional to 1/size")
    ax.set_xticks(sizes, [str(size) for size in sizes])
    ax.set_xticks([], minor=True)
    ax.set(xlabel="smallest dimension", ylabel="relative gap", title=f"Check {report.status}")
