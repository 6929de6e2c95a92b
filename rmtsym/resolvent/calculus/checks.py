"""Checking the steps of a proof: identities on random matrices, means and limits by simulation."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import sympy as sp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.parameters import whole_number
from rmtsym.core.parsing.scalars import exact
from rmtsym.core.verification.report import Comparison, Report, Status
from rmtsym.reference.blas import one_blas_thread
from rmtsym.reference.runner import repeat
from rmtsym.resolvent.calculus.moves import Move
from rmtsym.resolvent.calculus.nodes import Averaged, FirstColumn, found, sources
from rmtsym.resolvent.calculus.numerical import Sample
from rmtsym.resolvent.calculus.orders import dimensions
from rmtsym.resolvent.evaluation import Array, Singular
from rmtsym.resolvent.matrices import WignerMatrix

_SIZES = (6, 16, 11, 9, 13)
_SCALES = (2, 4, 8)
_RESOLUTION = 0.01  # A simulation passes only if it rules out an error of this relative size.
_ROUNDING = 1e-7
_MIN_BATCHES, _MORE_BATCHES, _MAX_BATCHES = 12, 6, 150


class _Verdict(NamedTuple):
    method: str
    value: float
    reference: float
    error: float
    tolerance: float
    status: Status


class _Estimate(NamedTuple):
    """The means of both sides; the standard error and the spread of their gap; the largest term."""

    before: float
    after: float
    error: float
    spread: float
    size: float


def verify(steps: Sequence[Move], seed: int, values: Mapping[str, float]) -> Report:
    """One comparison for each step. If an inverse is singular, the dimensions are tried in reverse order."""
    seed = whole_number(seed, "seed", 0, 2**63 - 1)
    whole = sp.Tuple(*(side for step in steps for side in (step.before, step.after)))
    with one_blas_thread(), np.errstate(all="ignore"):
        try:
            return _report(steps, _sample(whole, values, seed, reverse=True))
        except Singular:
            return _report(steps, _sample(whole, values, seed, reverse=False))


def _sample(whole: sp.Tuple, values: Mapping[str, float], seed: int, reverse: bool) -> Sample:
    growing = sorted(dimensions(whole), key=str, reverse=reverse)
    scalars = sorted({x for x in whole.atoms(sp.Symbol) if type(x) is sp.Symbol} - set(growing), key=str)
    point = {x: sp.Integer(_SIZES[k % len(_SIZES)]) for k, x in enumerate(growing)}
    least = 45 if whole.has(WignerMatrix) else 7  # in tenths; the semicircle reaches to 2
    for k, x in enumerate(scalars):
        negative = x.is_nonpositive or (x.name == "z" and not x.is_nonnegative)
        size = sp.Integer(k + 2) if x.is_integer else sp.Rational(least + 2 * k, 10)
        point[x] = -size if negative else size
    by_name = {x.name: x for x in point}
    for name, value in values.items():
        if name not in by_name or not isinstance(value, numbers.Real) or isinstance(value, bool):
            raise RmtsymError(
                f"verify() was given {name} = {value!r}, but takes real numbers for: {', '.join(by_name)}."
            )
        x = by_name[name]
        point[x] = sp.Integer(whole_number(value, name, 1, 64)) if x in growing else exact(value, name)
        if sp.check_assumptions(point[x], against=x) is False:
            raise RmtsymError(f"{name} = {value} breaks the assumptions of that symbol. Pass another value.")
    return Sample(point, frozenset(growing), seed)


def _report(steps: Sequence[Move], sample: Sample) -> Report:
    methods = {"exact": _pointwise, "bound": _pointwise, "mean": _in_the_mean, "limit": _in_the_limit}
    point, rows = {x.name: float(value) for x, value in sample.point.items()}, []
    for k, step in enumerate(steps, 1):
        verdict = methods[step.validity](step, sample)
        if step.validity in ("mean", "limit"):
            verdict = verdict._replace(method=f"simulation of step {k} {verdict.method}")
        rows.append(Comparison(f"step {k}", point, *verdict, is_bound=step.validity == "bound"))
    return Report(tuple(rows), sample.seed)


def _terms(step: Move, sample: Sample) -> list[Array]:
    return [
        sample.value(x) for side in (step.before, step.after) for x in (side.args if side.is_Add else [side])
    ]


def _pointwise(step: Move, sample: Sample) -> _Verdict:
    """Both sides see the same few draws, so an identity under a mean holds to rounding too."""
    before, after = np.broadcast_arrays(sample.value(step.before), sample.value(step.after))
    gap = (before - after).clip(0) if step.validity == "bound" else np.abs(before - after)
    size = max(np.abs(term).max() for term in _terms(step, sample))
    # What cancels to 0 leaves only rounding, on the scale of the matrices, which is 1.
    error, worst = float(gap.max() / (1.0 if size < 1e-12 and not after.any() else size)), gap.argmax()
    status: Status = "passed" if error <= _ROUNDING else "failed" if np.isfinite(error) else "inconclusive"
    return _Verdict(
        "random matrices", before.flat[worst].real, after.flat[worst].real, error, _ROUNDING, status
    )


def _repeats(step: Move) -> int:
    """A Gaussian vector is cheap, so it is drawn many times for each matrix, unless it is a column of one."""
    sides = sp.Tuple(step.before, step.after)
    groups = [sources(sides), *(sources(mean.arg) for mean in found(sides, Averaged))]
    tied = any(isinstance(x, FirstColumn) and x.whole in group for group in groups for x in group)
    return 1 if tied or not any(x.cols == 1 for group in groups for x in group) else 48


def _batch(step: Move, sample: Sample, rng: np.random.Generator) -> tuple[float, ...]:
    """The means of both sides, the spread of their gap and the largest term, seen through a probe."""
    run = replace(sample, stream=int(rng.integers(2**63)), known={})
    values = [run.value(step.before), run.value(step.after), *_terms(step, run)]
    if step.before.is_Matrix:
        probe = run.value(sp.MatrixSymbol(" probe", *step.before.shape))
        values = [(x * probe).sum(axis=(2, 3)) / (probe**2).sum() for x in values]
    before, after, *terms = (x.real + x.imag for x in values)
    return before.mean(), after.mean(), (before - after).std(), max(np.abs(x).mean() for x in terms)


def _estimate(step: Move, sample: Sample, draws: int, aim: float) -> _Estimate:
    """Draw until the standard error is `aim` times the largest term."""
    trial = partial(_batch, step, replace(sample, draws=draws, repeats=_repeats(step), known={}))
    rows: list[tuple[float, ...]] = []
    while len(rows) < _MAX_BATCHES:
        rows += repeat(trial, _MORE_BATCHES if rows else _MIN_BATCHES, [sample.seed, sample.scale, len(rows)])
        table = np.array(rows)
        error = (table[:, 0] - table[:, 1]).std(ddof=1) / np.sqrt(len(rows))
        if not error > aim * table[:, 3].mean():
            break
    means = table.mean(axis=0)
    return _Estimate(means[0], means[1], error, means[2], means[3] or 1.0)


def _status(gap: float, noise: float, slack: float, failed: bool = False) -> Status:
    if failed or gap > 5 * noise + 3 * slack + _ROUNDING:
        return "failed"
    return "passed" if gap + 3 * noise + slack / 3 <= _RESOLUTION else "inconclusive"


def _in_the_mean(step: Move, sample: Sample) -> _Verdict:
    e = _estimate(step, sample, 2000 // _repeats(step), _RESOLUTION / 7)
    gap, noise = abs(e.before - e.after) / e.size, e.error / e.size
    return _Verdict("at that size", e.after, e.before, gap, 5 * noise, _status(gap, noise, 0))


def _in_the_limit(step: Move, sample: Sample) -> _Verdict:
    """Gaps at three sizes, extrapolated as 1/n. The two smaller sizes show how far to trust that."""
    runs = [_estimate(step, replace(sample, scale=k), 128 // k, _RESOLUTION / 14) for k in _SCALES]
    size = runs[0].size
    small, middle, large = ((e.before - e.after) / size for e in runs)
    limit, noise = 2 * large - middle, np.hypot(2 * runs[2].error, runs[1].error) / size
    # The last part allows for the term in 1/n², where it happens to cancel in the difference.
    slack = abs(limit - (2 * middle - small)) + abs(large) / 20
    grows = abs(large) - 5 * noise > max(abs(middle), abs(small), _RESOLUTION)
    fluctuates = runs[2].spread > max(0.85 * runs[0].spread, _ROUNDING * size)
    status = _status(abs(limit), noise, slack, grows or fluctuates)
    error = runs[2].spread / size if fluctuates else abs(limit)
    gaps = " then ".join(f"{abs(gap):.0e}" for gap in (small, middle, large))
    method = f"extrapolated from {_SCALES[0]} to {_SCALES[-1]} times that size, with gaps {gaps}"
    return _Verdict(method, runs[2].after, runs[2].before, error, 5 * noise + 3 * slack, status)
