"""Ridge regression, on the data and on random features."""

import pickle

import numpy as np
import pytest
from mpmath import mp
from scipy import optimize

import rmtsym as rs
from rmtsym.reference import learners
from rmtsym.reference.mixtures import Classes


def test_isotropic_ridge_has_the_check_values() -> None:
    model = rs.ridge(c=2, lam=0.1, signal=5, noise=1)
    assert [float(model.bias), float(model.variance)] == pytest.approx([2.530679410, 0.721571130], abs=1e-9)
    assert float(model.best_penalty) == pytest.approx(0.4)
    assert model.verify().status == "passed"


def test_the_best_risk_is_the_bayes_risk_to_30_digits() -> None:
    with mp.workdps(40):
        lam = mp.mpf(2) / 5
        expected = 2 * (mp.sqrt((lam - 1) ** 2 + 8 * lam) - (lam - 1)) / (4 * lam)
        assert mp.almosteq(rs.ridge(2, "2/5", 5, 1).risk.evalf(30), expected, 1e-29)


@pytest.mark.parametrize("covariance", [None, np.ones(3), 2 * np.eye(3)])
def test_the_ridgeless_risk_is_that_of_hastie_et_al(covariance) -> None:
    c, scale = np.array([1e-6, 0.5, 0.999, 1.001, 3, 1e6]), 1 if covariance is None else covariance.flat[0]
    model = rs.ridge(lam=0, signal=5, noise=2, covariance=covariance)
    assert model.bias(c=c) == pytest.approx(5 * scale * np.maximum(1 - 1 / c, 0), rel=1e-9, abs=0)
    assert model.variance(c=c) == pytest.approx(2 * np.minimum(c, 1) / abs(1 - c), rel=1e-9)
    with pytest.raises(rs.RmtsymError, match="variance diverges"):
        model.risk(c=1)


@pytest.mark.parametrize(("covariance", "c"), [(None, 1), ([1, 2, 3], 1), ([1, 2, 0], 1.5)])
def test_noiseless_data_are_recovered_at_the_threshold(covariance, c) -> None:
    model = rs.ridge(signal=1, covariance=covariance)  # As many equations as unknowns, and no noise.
    assert model.bias(c=c, lam=0) == model.risk(c=c, lam=0, noise=0) == 0
    assert float(model.subs(c=c, lam=0, noise=0).variance) == 0
    with pytest.raises(rs.RmtsymError, match="variance diverges"):
        model.risk(c=c, lam=0, noise=[0, 1])


def test_as_many_linear_features_as_variables_leave_the_residual_of_least_squares() -> None:
    X, y = np.split(np.random.default_rng(0).normal(size=(60, 21)), [20], axis=1)
    model = rs.random_feature_ridge("t", X, y, features=20, lam=0)
    assert float(model.train_mse) == pytest.approx(np.linalg.lstsq(X, y)[1][0] / 60, rel=1e-9)


def by_dense_iteration(C, T, beta, n, lam, noise):
    delta, identity = 0, np.eye(len(C))
    for _ in range(3000):
        Q = np.linalg.inv(C / (1 + delta) + lam * identity)
        delta = np.trace(C @ Q) / n
    ratio = np.trace(C @ Q @ T @ Q) / (n * (1 + delta) ** 2 - np.trace(C @ Q @ C @ Q))
    return lam**2 * beta @ Q @ (T + ratio * C) @ Q @ beta + noise * ratio


def test_covariate_shift_with_matrices_that_do_not_commute() -> None:
    rng = np.random.default_rng(0)
    A, B, beta = rng.normal(size=(8, 6)), rng.normal(size=(8, 8)), rng.normal(size=8)
    C, T = A @ A.T / 6, B @ B.T / 8  # C is singular.
    model = rs.ridge(c=2, noise=0.5, covariance=C, test_covariance=T, coefficients=beta)
    assert model.risk(lam=[0.01, 3]) == pytest.approx(
        [by_dense_iteration(C, T, beta, 4, x, 0.5) for x in (0.01, 3)], 1e-9
    )
    best = optimize.minimize_scalar(lambda x: model.risk(lam=x), bounds=(0, 10), options={"xatol": 1e-10})
    assert float(model.best_penalty) == pytest.approx(best.x, 1e-5)
    assert model.risk(lam=0) == pytest.approx(model.risk(lam=1e-11), 1e-8)


@pytest.mark.slow
def test_training_agrees_on_a_general_covariance_and_on_the_best_penalty() -> None:
    model = rs.ridge(c=0.7, lam=0.2, signal=1, noise=0.5, covariance=[1, 3, 7])
    assert (model.verify().status, model.best_penalty.verify().status) == ("passed", "passed")


def waves():
    j = np.arange(1, 351)
    X, y = np.sqrt(2 / 100) * np.sin(np.outer(j, np.arange(1, 101))), np.sign(np.sin(j))
    return X[:200], y[:200], X[200:], y[200:]


def test_random_features_have_the_check_values() -> None:
    model = rs.random_feature_ridge("relu", *waves(), features=100, lam=0.1)
    found = [float(model[key]) for key in ("delta", "train_mse", "test_mse")]
    assert found == pytest.approx([1.828960, 0.357055, 0.781601], abs=1e-6)
    assert float(pickle.loads(pickle.dumps(model)).test_mse) == found[2]


def test_testing_on_the_training_data_gives_the_training_error() -> None:
    X, y, *_ = waves()
    model, grid = rs.random_feature_ridge("tanh", X, y, X, y), {"features": [[50], [400]], "lam": [1e-3, 1]}
    assert model.test_mse(**grid) == pytest.approx(model.train_mse(**grid), 1e-8)


def test_several_outputs_add_up() -> None:
    X, y, X_test, y_test = waves()
    Y, Y_test = np.column_stack([y, X[:, 0]]), np.column_stack([y_test, X_test[:, 0]])
    apart = [
        rs.random_feature_ridge("erf", X, Y[:, k], X_test, Y_test[:, k], 70, 0.01).test_mse() for k in (0, 1)
    ]
    assert rs.random_feature_ridge("erf", X, Y, X_test, Y_test, 70, 0.01).test_mse() == pytest.approx(
        sum(apart)
    )


def test_the_test_error_descends_twice_and_diverges_between() -> None:
    model = rs.random_feature_ridge("relu", *waves(), lam=0)
    before, near, after = model.test_mse(features=[50, 195, 2000])
    assert near > 10 * before > 10 * after
    assert model.train_mse(features=400) == 0
    with pytest.raises(rs.RmtsymError, match=r"N = 200.* interpolates"):
        model.test_mse(features=200)


@pytest.mark.slow
def test_training_agrees_on_random_features() -> None:
    assert rs.random_feature_ridge("relu", *waves(), features=100, lam=0.1).verify().status == "passed"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: rs.ridge(c=-1), "c must be positive"),
        (lambda: rs.ridge(lam=-1), "lam must be zero or more"),
        (lambda: rs.ridge(covariance=[[1, 2], [2, 1]]), "positive semidefinite"),
        (lambda: rs.ridge(signal=1, coefficients=[1, 2]), "give one of the two"),
        (lambda: rs.ridge(2, signal=0, noise=1).best_penalty(), "no penalty is too large"),
        (lambda: rs.random_feature_ridge("relu", np.ones((3, 2)), np.ones(2)), "3 rows"),
        (lambda: rs.random_feature_ridge("relu", np.ones((2, 2)), [1, np.nan]), "y holds nan in row 1"),
        (lambda: rs.random_feature_ridge("relu", np.ones((2, 2)), ["a", "b"]), "holds text"),
        (
            lambda: rs.random_feature_ridge("relu", np.ones((2, 2)), [1, 2], np.ones((2, 3)), [1, 2]),
            "X_test has 3",
        ),
    ],
)
def test_refusals_name_their_cause(call, cause) -> None:
    with pytest.raises(rs.RmtsymError, match=cause):
        call()


@pytest.mark.parametrize("model", [rs.ridge(lam=0), rs.ridge().subs(lam=0)])
def test_the_ridgeless_formulas_print_by_cases(model) -> None:
    c, noise, signal = sorted(model.setting.symbols, key=lambda x: x.name)
    for f, expected, cases in (
        (model.bias, [0, signal * (1 - 1 / c)], [c <= 1, True]),
        (model.variance, [noise * c / (1 - c), noise / (c - 1)], [c < 1, c > 1]),
    ):
        assert [case for _, case in f.body.args] == cases
        assert [(x - y).cancel() for (x, _), y in zip(f.body.args, expected, strict=True)] == [0, 0]
    assert "Take" not in repr(model) and "√" not in repr(model)


@pytest.mark.parametrize("values", [(2, 0, 5, 1), (0.5, 0.01, 1, 0.5)])
def test_training_decides_at_and_near_no_penalty(values) -> None:
    assert rs.ridge(*values).verify().status == "passed"


@pytest.mark.parametrize("shape", [(9, 4), (4, 9)])
@pytest.mark.parametrize("rank", [2, 4])
def test_the_fit_without_a_penalty_is_the_pseudoinverse(shape, rank) -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(shape[0], rank)) @ rng.normal(size=(rank, shape[1]))
    assert learners.ridge(X, None, 0) == pytest.approx(np.linalg.pinv(X, 1e-10), abs=1e-8)


@pytest.mark.parametrize(("n", "p"), [(12, 5), (5, 12)])
def test_the_bidiagonal_sample_has_the_errors_of_a_dense_one(n, p) -> None:
    rng, population = np.random.default_rng(0), Classes(np.zeros((1, p)), (np.full(p, 2.0),), (n,))
    dense = [
        learners.ridge_errors(population, np.full(p, 3.0), np.array([2.0]), 5, rng)(0.3) for _ in range(800)
    ]
    quick = [learners.isotropic_ridge_errors(n, p, 2, 3, 4, 5, rng)(0.3) for _ in range(800)]
    gaps = np.subtract(dense, quick)
    assert np.all(np.abs(gaps.mean(axis=0)) < 4 * gaps.std(axis=0) / 800**0.5)


@pytest.mark.parametrize(("factor", "status"), [(1, "passed"), (1.1, "failed")])
def test_the_check_decides_on_random_features_of_a_small_sample(factor, status, monkeypatch) -> None:
    X = np.random.default_rng(0).normal(size=(160, 40)) / 40**0.5
    model = rs.random_feature_ridge("erf", X[:80], np.sign(X[:80, 0]), X[80:], np.sign(X[80:, 0]), 200, 0.01)
    value = type(model.setting.model).value
    monkeypatch.setattr(type(model.setting.model), "value", lambda *x: factor * value(*x))
    assert model.test_mse.verify().status == status
