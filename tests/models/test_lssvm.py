import numpy as np
import pytest
from scipy import optimize, stats

import rmtsym as rs

P = 512
TAU = 1 + (1 + 4 / P**0.5)


@pytest.fixture(scope="module")
def classes():
    """Figure 3.6 of Liao (2019)."""
    i = np.arange(P)
    return rs.mixture(
        2 * np.eye(P)[:2], [np.eye(P), 0.4 ** abs(i[:, None] - i) * (1 + 4 / P**0.5)], [128, 128]
    )


def quadratic(slope, curvature):
    f = np.exp(-TAU / 2)
    return lambda t: f - slope * f / 2 * (t - TAU) + curvature * f / 8 * (t - TAU) ** 2


@pytest.mark.parametrize(
    ("kernel", "theory", "figure"),
    [
        ("exp(-t/2)", 8.613, 8.6),
        (quadratic(1, 1), 8.613, 8.8),
        (quadratic(-1, 1), 66.063, 66.4),
        (quadratic(1, -1), 33.937, 32.9),
    ],
)
def test_the_four_error_rates_of_the_thesis(classes, kernel, theory, figure) -> None:
    percent = 100 * float(rs.lssvm(kernel, classes, lam=1).test_error)
    assert percent == pytest.approx(theory, abs=6e-4)
    assert abs(percent - figure) < 1.5


def test_the_law_of_the_decision_function(classes) -> None:
    model = rs.lssvm("exp(-t/2)", classes, lam=1)
    assert float(model.tau) == pytest.approx(2.176777, abs=1e-6)
    assert float(model.mean_2) - float(model.mean_1) == pytest.approx(0.00807615 / 2, abs=1e-8)


def unequal(**options):
    p = 100
    return rs.lssvm("1/(1 + t)", [np.zeros(p), np.full(p, 0.25)], [1, 1.25], [60, 140], **options)


def test_the_best_threshold_is_the_least_of_the_error_curve() -> None:
    model = unequal(lam=2, threshold="theta")
    G, V = ([float(model[f"{x}_{a}"]) for a in (1, 2)] for x in ("mean", "variance"))

    def error(theta):
        return 0.3 * stats.norm.sf(theta, G[0], V[0] ** 0.5) + 0.7 * stats.norm.cdf(theta, G[1], V[1] ** 0.5)

    best = optimize.minimize_scalar(error, bounds=(2 * G[0] - G[1], G[1]), options={"xatol": 1e-12})
    assert float(model.best_threshold) == pytest.approx(best.x, abs=1e-8)
    assert float(model.best_error) == pytest.approx(best.fun, 1e-10)
    assert model.test_error(theta=[0, 0.4, G[1]]) == pytest.approx(error(np.array([0, 0.4, G[1]])))
    assert float(unequal().test_error) == pytest.approx(error(0.4))


def test_training_agrees_on_unequal_classes() -> None:
    assert unequal(lam=1).test_error.verify().status == "passed"


@pytest.mark.slow
def test_the_refined_variance_holds_for_a_kernel_with_no_slope() -> None:
    classes = rs.mixture([0, 0], [np.tile([1.7, 0.3], 64), np.tile([0.3, 1.7], 64)], [64, 64])
    assert rs.lssvm("abs", classes, kind="features", refined=True).test_error.verify().status == "passed"
    with pytest.raises(rs.RmtsymError, match="pass refined=True"):
        rs.lssvm("abs", classes, kind="features")


@pytest.mark.parametrize(
    ("kernel", "spike", "lam", "cause"),
    [
        ("exp(-t/2)", 150, 1, "distances vary too much"),
        ("-t", 60, 10, "lam is too large"),
        ("-t", 1, 1000, "lam is too large"),
    ],
)
def test_an_error_that_training_does_not_bear_out_is_refused(kernel, spike, lam, cause) -> None:
    p = 100
    classes = rs.mixture([np.full(p, -0.15), np.full(p, 0.15)], [[spike, *np.ones(p - 1)]] * 2, [64, 64])
    with pytest.raises(rs.RmtsymError, match=cause):
        rs.lssvm(kernel, classes, lam=lam, refined=True)
    # For equal covariances, the theorem is the same for every falling kernel.
    theorem = stats.norm.sf(4.5 / np.sqrt(0.09 * (spike + 99) + (spike**2 + 99) / 32))
    train = rs.lssvm(kernel, lam=lam).train
    trained = [train(*classes.sample(seed=k), *classes.sample([300, 300], 99 + k)) for k in range(20)]
    assert abs(np.mean(trained) - theorem) > 0.03


def test_a_closed_form_is_held_to_its_range_too() -> None:
    error = rs.lssvm("exp(-t/2)", [0, 0], [1, "1 + 3/sqrt(p)"], ["p", "p"], lam=1).test_error
    assert error(p=1e12) == pytest.approx(stats.norm.sf(0.5 * 9 / np.sqrt(18 + 32)), 1e-5)
    for evaluate in (error, error.evalf):
        with pytest.raises(rs.RmtsymError, match="may be off by over 3 points"):
            evaluate(p=6)


def test_a_kernel_with_a_kink_elsewhere_uses_its_own_piece(classes) -> None:
    kinked, smooth = (float(rs.lssvm(f, classes).test_error) for f in ("max(5 - t, 0)^2", "(5 - t)^2"))
    assert kinked == pytest.approx(smooth)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: rs.lssvm("abs(t - 2)", np.eye(9)[:2], [1, 1], [9, 9]), "kink"),
        (lambda: rs.lssvm("max(1 - t, 0)", np.eye(99)[:2], [1, 1], [9, 9]), "no slope or curvature"),
        (lambda: rs.lssvm("exp(-lam t)"), "lam has its own meaning"),
        (lambda: unequal(lam=0), "lam must be positive"),
        (lambda: unequal(lam=[1, 2]), "to sweep it"),
        (lambda: rs.lssvm("t", np.eye(9)[:2], [1, 1], [9, 9], 1).best_threshold(), "no threshold is of use"),
        (lambda: unequal().test_error.evalf(30), "float64"),
    ],
)
def test_refusals_name_their_cause(call, cause) -> None:
    with pytest.raises(rs.RmtsymError, match=cause):
        call()
