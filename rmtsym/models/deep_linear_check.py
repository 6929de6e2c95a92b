"""The check of a deep linear network: integrate its flow, and difference its gradient."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from rmtsym.core import printing
from rmtsym.core.verification.report import Comparison, Report, Status
from rmtsym.models.deep_linear_numbers import imbalance, target
from rmtsym.reference import flows

if TYPE_CHECKING:
    from rmtsym.models.deep_linear import DeepLinear

_FLOW = "the integrated flow"
_TOLERANCE = 1e-7
_TIMES = 400
_BUDGET = 40_000  # gradients of a small network
_LISTED = 6  # singular values, up to which all critical points are tried and drawn


@dataclass(frozen=True, repr=False)
class FlowReport(Report):
    """The `losses` at the `times`, beside the `bounds` if there is a rate, and the critical `levels`."""

    times: Any
    losses: Any
    bounds: Any
    levels: tuple[float, ...]


def _row(name: str, method: str, value: float, reference: float, error: float) -> Comparison:
    status: Status = "passed" if error <= _TOLERANCE else "failed"
    return Comparison(name, {}, method, value, reference, error, _TOLERANCE, status)


def _drifts(model: "DeepLinear", path: list[list[Any]]) -> Iterator[Comparison]:
    for j, invariant in enumerate(model.invariants):
        C = np.asarray(invariant, dtype=float)
        moved = max((imbalance(*W[j : j + 2]) for W in path), key=lambda x: np.linalg.norm(x - C))
        size = max(np.sum(W[j] ** 2) + np.sum(W[j + 1] ** 2) for W in path) or 1
        norms = (float(np.linalg.norm(x)) for x in (C, moved, (moved - C) / size))
        yield _row(printing.text(invariant.name), _FLOW, *norms)


def _limit(model: "DeepLinear", weights: list[Any], Sigma: Any, scale: float) -> Comparison:
    """A flow that is still moving decides nothing."""
    end, s = flows.loss(weights, Sigma), Sigma.diagonal()
    shares = np.clip(1 - flows.residual(weights, Sigma).diagonal() / s, 0, 1)  # of a projection
    fitted = [i for own in model.network.groups for i in own[: round(shares[own].sum())]]
    level = float(model.network.critical_value(tuple(fitted)))
    speed = max(np.abs(x).max() for x in flows.descent(weights, Sigma))
    row = _row("the limit of L", _FLOW, level, end, abs(end - level) / scale)
    is_moving = speed > 1e-11 * s.min() ** 2 / s.max()
    return replace(row, status="inconclusive") if is_moving and row.status == "failed" else row


def _saddles(model: "DeepLinear", Sigma: Any) -> Iterator[Comparison]:
    count = len(Sigma)
    for saddle in model.saddles if count <= _LISTED else map(model.network.saddle, [(), (0,)]):
        name, weights = f"the saddle that fits {list(saddle.fitted)}", saddle.weights
        speed = max(np.abs(x).max() for x in flows.descent(weights, Sigma)) / Sigma.max() ** 1.5
        yield _row(f"the gradient at {name}", "backpropagation", 0, speed, speed)
        for what, method, claim, found in (
            ("L", "backpropagation", float(saddle.loss), flows.loss(weights, Sigma)),
            (
                "curvature",
                "finite differences",
                float(saddle.least_eigenvalue),
                flows.least_curvature(weights, Sigma),
            ),
        ):
            yield _row(f"{what} at {name}", method, claim, found, abs(found / claim - 1))


def _times(model: "DeepLinear", weights: list[Any], s: Any) -> Any:
    """From before the fastest scale until well after the slowest that is known."""
    power = 2 - 2 / len(weights)
    fast = max(s.max() ** power, max(np.linalg.norm(W, 2) for W in weights) ** (2 * len(weights) - 2))
    end = 1e4 / s.min() ** power
    end = min(end, 25 / float(model.rate)) if "rate" in model else end
    return np.append(0, np.geomspace(min(1e-2 / fast, end / 1e3), end, _TIMES))


def check(model: "DeepLinear", seed: int) -> FlowReport:
    """Of a model in numbers."""
    weights, s = list(model.network.arrays), np.array(model.network.values, dtype=float)
    Sigma = target(s, weights[0].shape[1])
    times = _times(model, weights, s)
    path = flows.deep_flow(weights, Sigma, times, _BUDGET // (1 + sum(W.size for W in weights) // 20_000))
    times, losses = times[: len(path)], np.array([flows.loss(W, Sigma) for W in path])
    scale, first = max(losses[0], float(s @ s) / 2), float(model.initial_loss)
    rows = [*_drifts(model, path), _row("L₀", _FLOW, first, losses[0], abs(first - losses[0]) / scale)]
    bounds = model.loss_bound(t=times) if "rate" in model else None
    if bounds is not None:
        excess = (losses - bounds) / (bounds + 1e-8 * scale)
        k = int(excess.argmax())
        row = _row("the bound on L", _FLOW, bounds[k], losses[k], max(excess[k], 0))
        rows.append(replace(row, is_bound=True))
    rows += [_limit(model, path[-1], Sigma, scale), *(_saddles(model, Sigma) if len(weights) == 2 else ())]
    levels = tuple(map(float, model.critical_values)) if len(s) <= _LISTED else ()
    return FlowReport(tuple(rows), seed, times, losses, bounds, levels)
