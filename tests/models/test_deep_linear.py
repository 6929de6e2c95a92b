import pickle
from dataclasses import replace
from typing import Any

import numpy as np
import pytest
import sympy as sp
from matplotlib.figure import Figure
from mpmath import mp

import rmtsym as rs
from rmtsym.models import deep_linear_proofs as proofs
from rmtsym.reference import flows

WEIGHTS = [np.eye(3) / 2, np.eye(2, 3)]


def test_the_check_values() -> None:
    model = rs.deep_linear(WEIGHTS, [3, 1])
    assert np.array_equal(np.asarray(model.invariants[0], dtype=float), np.diag([0.75, 0.75, -0.25]))
    assert (model.rate.expr, model.initial_loss.expr) == (sp.Rational(3, 4), sp.Rational(13, 4))
    assert model.loss_bound(t=1) == pytest.approx(3.25 * np.exp(-1.5))
    target = np.eye(2, 3) * [[3], [1]]
    end = flows.deep_flow(WEIGHTS, target, [0, 1], 10**4)[-1]
    assert flows.loss(end, target) == pytest.approx(0.00492433, abs=1e-8)


def test_critical_values_are_half_sums_of_squares() -> None:
    model = rs.deep_linear(2, [3, 2, 1])
    assert [2 * x for x in model.critical_values] == [0, 1, 4, 5, 9, 10, 13, 14]
    assert model.saddles[-1][:3] == ((), 7, -3)
    assert len(model.saddles) == 7
    assert len(rs.deep_linear(2, [5, 4, 3]).critical_values) == 7
    with pytest.raises(rs.RmtsymError, match="Hessian at the origin is 0"):
        _ = rs.deep_linear(3, [3, 2, 1]).saddles


def test_a_flow_that_misses_a_singular_value_ends_at_half_its_square() -> None:
    start = np.diag([0, 0.5, 0.5])
    report = rs.deep_linear([start, start], [3, 2, 1]).verify()
    assert (report.status, report.losses[-1]) == ("passed", pytest.approx(4.5))


@pytest.mark.parametrize("hidden", [1, 2, 3])
def test_the_loss_has_degree_twice_the_depth(hidden: int) -> None:
    losses = [rs.deep_linear([[[k]]] * (hidden + 1), [1]).initial_loss() for k in (1e4, 2e4)]
    assert np.log2(losses[1] / losses[0]) == pytest.approx(2 * (hidden + 1))


@pytest.mark.parametrize("depth", [2, 3, 5])
def test_every_invariant_is_proved_and_the_flow_agrees(depth: int) -> None:
    model = rs.deep_linear(depth)
    assert len(model.invariants) == depth - 1
    assert all(x.steps[-1].after == 0 and not any(s.source for s in x.steps) for x in model.invariants)
    assert model.verify().status == "passed"


def test_a_false_invariant_and_a_false_flow_are_not_proved() -> None:
    class Summed(proofs.Letters):
        def invariant(self, j: int) -> Any:
            return super().invariant(j) + 2 * self.weights[j] * self.weights[j].T

    class Uphill(proofs.Letters):
        def velocity(self, j: int) -> Any:
            return -super().velocity(j)

    for wrong in (Summed, Uphill):
        proofs.flow.cache_clear()
        with pytest.raises(rs.RmtsymError, match="proof fails"):
            proofs.conservation(wrong(*proofs.letters(3)), 0, sp.Symbol("C"))


def test_an_irrational_rate_has_all_its_digits() -> None:
    model = rs.deep_linear([[[0.5, 0], [0, 0]], [[1, 1]]], [2])
    with mp.workdps(40):  # C = [[3/4, 1], [1, 1]]
        assert abs(model.rate.evalf(35) - (7 + mp.sqrt(65)) / 8) < 1e-34
    assert float(model.rate) == pytest.approx((7 + 65**0.5) / 8)


def test_random_weights_pass_and_a_false_bound_fails() -> None:
    rng = np.random.default_rng(0)
    weights = [rng.standard_normal(shape) * k for shape, k in (((9, 12), 0.02), ((4, 9), 0.3), ((2, 4), 2))]
    model = rs.deep_linear(weights, [2, 1.5])
    first = np.sum((np.eye(2, 12) * [[2], [1.5]] - weights[2] @ weights[1] @ weights[0]) ** 2) / 2
    assert float(model.initial_loss.evalf(25)) == pytest.approx(first)
    assert pickle.loads(pickle.dumps(model)).verify().status == "passed"
    (t,) = model.loss_bound.symbols
    false = replace(model.loss_bound, body=model.loss_bound.body.subs(t, 1000 * t))
    assert replace(model, entries={**model.entries, "loss_bound": false}).verify().status == "failed"


@pytest.mark.parametrize(
    ("weights", "reason"),
    [
        ([np.eye(3), np.eye(2, 3)], "is 0 and must be positive"),
        ([np.eye(3), np.eye(2, 3) / 2], "-0.75"),
        ([np.eye(2, 3), 2 * np.eye(3, 2), 3 * np.eye(2, 3)], "must not grow"),
    ],
)
def test_a_rate_whose_hypotheses_fail_is_refused(weights: Any, reason: str) -> None:
    model = rs.deep_linear(weights, [3, 1])
    assert len(model.invariants) == len(weights) - 1
    with pytest.raises(rs.RmtsymError, match=reason):
        _ = model.rate


@pytest.mark.parametrize(
    ("weights", "values", "reason"),
    [
        (WEIGHTS[::-1], [3, 1], "chain"),
        (WEIGHTS, [3, 0], "not positive"),
        (WEIGHTS, [3, 2, 1], "one for each"),
        (WEIGHTS[:1], [3, 2, 1], "number of weight matrices"),
        ([np.ones((1, 3)), np.ones((2, 1))], [3, 1], "width 1"),
        ([np.full((3, 3), np.nan), WEIGHTS[1]], [3, 1], "finite"),
        (2, range(1, 30), "subsets"),
    ],
)
def test_bad_input_is_refused(weights: Any, values: Any, reason: str) -> None:
    with pytest.raises(rs.RmtsymError, match=reason):
        _ = rs.deep_linear(weights, values).critical_values


def test_symbols_keep_their_names() -> None:
    A, B = rs.matrix("A", 3, "p"), rs.matrix("B", 2, 3)
    model = rs.deep_linear([A, B], [2, 1])
    assert (model.invariants[0].expr - B.T * B + A * A.T).doit().is_ZeroMatrix
    assert "cancel in pairs" in rs.document("Network", model).latex()


def test_the_figure_draws_the_report() -> None:
    report = rs.deep_linear(WEIGHTS, [3, 1]).verify()
    loss, bound, *levels = rs.plot(report, Figure().subplots()).lines
    assert np.all(loss.get_ydata() <= bound.get_ydata())
    assert [line.get_ydata()[0] for line in levels] == [0, 0.5]


def test_repeated_singular_values_are_fitted_in_any_basis() -> None:
    net = rs.deep_linear(2, [2, 2, 1])
    assert [2 * x for x in net.critical_values] == [0, 1, 4, 5, 8, 9]
    assert [x.fitted for x in net.saddles] == [(0, 1), (0, 2), (0,), (2,), ()]
    assert len(rs.deep_linear(3, [1] * 20).critical_values) == 21
    assert rs.deep_linear([np.eye(4) / 2, np.eye(3, 4)], [2, 1, 2]).verify().status == "passed"
