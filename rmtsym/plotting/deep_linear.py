"""The integrated loss of a deep linear network, between its bound and its critical values."""

from typing import Any

import numpy as np


def losses(ax: Any, report: Any, /) -> None:
    times, loss = report.times[1:], report.losses[1:]
    ax.semilogx(times, loss, color="black", label="integrated flow")
    if report.bounds is not None:
        ax.semilogx(times, report.bounds[1:], "--", label="bound L₀ exp(−2at)")
    levels = [x for x in report.levels if x <= 1.05 * report.losses[0]]
    for k, level in enumerate(levels):
        ax.axhline(level, color="grey", linewidth=0.7, linestyle=":", label=None if k else "critical values")
    moving = times[loss - loss[-1] > 1e-4 * report.losses[0]]
    ax.set_xlim(times[0], min(times[-1], 10 * np.max(moving, initial=times[0])))
    ax.set(xlabel="t", ylabel="loss", title=f"Check {report.status}")
