"""The check of a model: train the method on simulated data, at two sizes or more.

A prediction is a limit, so at any one size it is off by a gap that should shrink. It fails if the gap is
significant and too large to be shrinking like 1/√n. It passes if the gap is shown to be under 1%, either at a
size that no larger one contradicts, or after extrapolating in 1/n.
It also fails if the gap at the user's own size is over the model's `promise`.
"""

import math
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.verification.report import Comparison, Report, Status
from rmtsym.models.model import WORK, Columns, Experiment, Model, Point
from rmtsym.reference.runner import repeat

TOLERANCE = 0.01
MAX_POINTS = 200
_FINE = 1e-3  # a standard error that is small enough to extrapolate from
_FEW = 50  # runs, after which an entry whose noise is out of reach gets no more
_DOUBT = 0.01  # the chance that a gap is above its bound
_LISTED = 12  # runs, in print


class Run(NamedTuple):
    """A quantity as predicted, and its mean over trained models."""

    key: str
    name: str
    point: Mapping[str, float]
    size_name: str
    size: int
    predicted: float
    trained: float
    standard_error: float
    runs: int
    scale: float

    @property
    def gap(self) -> float:
        return (self.trained - self.predicted) / self.scale

    def margin(self, risk: float) -> float:
        """How far the gap may be from its mean, but for this chance. Rare events may not have shown yet."""
        from scipy.special import stdtrit

        return float(-stdtrit(self.runs - 1, risk) * max(self.standard_error / self.scale, 1e-4))

    @property
    def bound(self) -> float:
        return abs(self.gap) + self.margin(_DOUBT)

    def exceeds(self, tolerance: float, risk: float = _DOUBT) -> bool:
        return abs(self.gap) - self.margin(risk) > tolerance

    def __str__(self) -> str:
        place = "".join(f", {x} = {y:.4g}" for x, y in self.point.items())
        return (
            f"{self.name} at {self.size_name} = {self.size:,}{place}: predicted {self.predicted:.5g}, "
            f"trained {self.trained:.5g} ± {self.standard_error:.2g} ({self.runs:,} runs)"
        )


@dataclass(frozen=True, repr=False)
class Training(Report):
    """`runs` holds each mean over trained models beside its prediction, the user's own size first."""

    runs: tuple[Run, ...]
    table: Any  # the predictions that were checked
    listed: int = _LISTED

    def latex(self, notation: printing.Notation = None) -> str:
        """Without the runs, which a figure shows better."""
        brief = replace(self, listed=0)
        return printing.notated(notation, lambda: brief.paragraph(self.table.setting.symbols))

    @property
    def errors(self) -> dict[str, float]:
        """None while an entry is undecided, since a bound for the others would be read as one for all."""
        return {} if self._undecided else super().errors

    def _details(self) -> list[str]:
        """For each entry its worst gap at the first size, if that is significant; then the runs."""
        judged = {row.name for row in self.comparisons}
        runs = [run for run in self.runs if run.name in judged]
        first = {(run.key, *run.point.values()): run for run in reversed(runs)}.values()
        worst = {x.key: x for x in sorted(first, key=lambda x: abs(x.gap)) if x.exceeds(TOLERANCE)}
        gaps = [
            f"At {x.size_name} = {x.size:,} itself, the prediction is "
            f"{abs(x.predicted - x.trained) / max(abs(x.predicted), abs(x.trained)):.0%} from training: {x}."
            for x in worst.values()
        ]
        return gaps + [f"{run}." for run in runs if len(runs) <= self.listed and run not in worst.values()]


def _wanted(model: Model, keys: Sequence[str], measured: Container[str]) -> list[str]:
    """An entry that training does not measure is judged by those that rest on it."""
    found = (x for key in keys for x in ([key] if key in measured else model.checked_by(key)))
    return [key for key in dict.fromkeys(found) if key in measured]


class _Sample:
    """The trials of one experiment so far."""

    def __init__(self, experiment: Experiment, required: Sequence[str], place: Any, seed: list[int]) -> None:
        self.experiment, self.place, self.seed = experiment, place, seed
        self.results = repeat(experiment.trial, int(np.clip(WORK / experiment.work, 4, 8)), [*seed, 0])
        self.predicted = {}
        for key in self.results[0]:
            try:
                self.predicted[key] = experiment.model.at(key, experiment.point)
            except RmtsymError:
                if key in required:
                    raise

    def run(self, key: str) -> Run:
        model, value = self.experiment.model, self.predicted[key]
        x = np.array([result[key] for result in self.results])
        numbers = (
            value,
            float(x.mean()),
            float(x.std(ddof=1) / math.sqrt(len(x))),
            len(x),
            float(model.scale(key, value)),
        )
        name = printing.text(model.formulas[key].name)
        return Run(key, name, self.place, model.size_name, self.experiment.size, *numbers)

    def prospect(self, keys: Sequence[str], work: float) -> float:
        """The bound on the gap that this much work might reach, if the gap is a standard error smaller."""
        reach = math.sqrt(len(self.results) * self.experiment.work / work)
        runs = (self.run(key) for key in keys if key in self.predicted)
        return max((max(abs(x.gap) - x.margin(0.16), 0) + reach * x.margin(_DOUBT) for x in runs), default=0)

    def extend(self, keys: Sequence[str], work: float) -> None:
        """Train until these entries agree or are finely measured, if the work allows that."""
        while (left := int(work / self.experiment.work) - len(self.results)) > 0:
            runs = [self.run(key) for key in keys if key in self.predicted]
            reach = math.sqrt(len(self.results) / (len(self.results) + left))
            runs = [x for x in runs if x.runs < _FEW or x.margin(0.16) * reach < TOLERANCE / 4]
            if all(x.bound < TOLERANCE or x.margin(0.16) < _FINE for x in runs):
                return
            count = min(left, len(self.results) // 2 + 4)
            self.results += repeat(self.experiment.trial, count, [*self.seed, len(self.results)])


def _extrapolated(runs: Sequence[Run]) -> float:
    """A bound on the gap at infinite size, from a weighted straight line in 1/n."""
    margins = np.array([run.margin(_DOUBT) for run in runs])
    design = np.array([[1, runs[0].size / run.size] for run in runs]) / margins[:, None]
    intercept = np.linalg.pinv(design)[0]
    return float(abs(intercept @ ([run.gap for run in runs] / margins)) + np.linalg.norm(intercept))


def _judged(runs: Sequence[Run], promise: float) -> Comparison:
    own, runs = runs[0], sorted(runs, key=lambda run: run.size)
    apart = [k for k, run in enumerate(runs) if run.exceeds(TOLERANCE)]
    shown = min(runs[max(apart, default=0) :], key=lambda run: run.bound)
    error, tolerance, method = shown.bound, TOLERANCE, "training"
    if shown is not own and own.exceeds(TOLERANCE):
        method = "training, on a larger problem"
    status: Status = "passed" if error < TOLERANCE else "inconclusive"
    if status != "passed" and len(runs) > 1 and (limit := _extrapolated(runs)) < TOLERANCE:
        shown, status, error, method = runs[-1], "passed", limit, "training, extrapolated in the size"
    for small, large in combinations(runs, 2):
        shrinking = max((small.gap - large.gap) * np.sign(large.gap), 0)
        shrinking += math.hypot(small.margin(1e-3), large.margin(1e-3))
        allowed = large.margin(1e-4) + shrinking / (math.sqrt(large.size / small.size) - 1)
        if not abs(large.gap) <= allowed:
            shown, status, error, tolerance = large, "failed", abs(large.gap), allowed
    if own.exceeds(promise, 1e-3):
        shown, status, error, tolerance, method = own, "failed", abs(own.gap), promise, "training"
    return Comparison(
        shown.name, shown.point, method, shown.predicted, shown.trained, error, tolerance, status
    )


def _at_point(
    model: Model, point: Point, place: Any, keys: Sequence[str], seed: list[int], more: float
) -> Iterator[Run | Comparison]:
    """Go through the sizes until all is decided, and if need be again with more work, the likeliest first."""
    samples: list[_Sample] = []
    rows: dict[str, Comparison] = {}

    def rounds() -> Iterator[tuple[_Sample, float]]:
        for k, experiment in enumerate(model.experiments(point, keys)):
            samples.append(_Sample(experiment, () if k else keys, place, [*seed, k]))
            yield samples[-1], WORK
        undecided = [key for key, row in rows.items() if row.status == "inconclusive"]
        yield from ((x, more) for x in sorted(samples, key=lambda x: x.prospect(undecided, more)))

    for sample, work in rounds():
        wanted = _wanted(model, keys, samples[0].predicted)
        sample.extend([key for key in wanted if key not in rows or rows[key].status == "inconclusive"], work)
        runs = {key: [x.run(key) for x in samples if key in x.predicted] for key in wanted}
        rows = {key: _judged(x, model.promise) for key, x in runs.items()}
        if len(samples) > 1 and all(row.status != "inconclusive" for row in rows.values()):
            break
    yield from (x.run(key) for x in samples for key in x.predicted)
    yield from rows.values()


def verify(
    model: Model, columns: Columns, shown: Mapping[str, Any], keys: Sequence[str], seed: int, table: Any
) -> Training:
    """`shown` has the values of the user's own free parameters, for each point of the sweep."""
    if not 0 < (count := max(map(len, shown.values()), default=1)) <= MAX_POINTS:
        raise RmtsymError(f"a check trains at 1 to {MAX_POINTS} points, and not at {count:,}; pass fewer")
    found: list[Run | Comparison] = []
    more = 8 * WORK / count**0.75  # A sweep shares the second round.
    for k in range(count):
        point = {x: float(y[k % len(y)]) for x, y in columns.items()}
        found += _at_point(model, point, {x: float(y[k]) for x, y in shown.items()}, keys, [seed, k], more)
    runs = tuple(x for x in found if isinstance(x, Run))
    return Training(tuple(x for x in found if isinstance(x, Comparison)), seed, runs, table)
