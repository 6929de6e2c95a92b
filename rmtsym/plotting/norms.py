"""The operator-norm error of a linearised kernel, against the size."""

from typing import Any

import numpy as np


def norms(ax: Any, report: Any, /) -> None:
    p, _, error, standard_error, _ = np.array(report.sizes).T
    ax.errorbar(p, error, 2 * standard_error, fmt="o-", capsize=3, label="simulated, ± 2 standard errors")
    ax.plot(p, error[-1] * np.sqrt(p[-1] / p), "--", color="grey", label="proportional to 1/√p")
    ax.set(xscale="log", yscale="log" if error.all() else "linear")
    ax.set_xticks(p, [f"{size.p:,}" for size in report.sizes])
    ax.set_xticks([], minor=True)
    ax.set(xlabel="dimension p", ylabel="operator-norm error", title=f"Check {report.status}")
