"""Inputs that are badly scaled, off centre, or open to a second reading."""

import numpy as np
import pytest
import sympy as sp
from scipy.special import ndtr
from sklearn.linear_model import Ridge

import rmtsym as rs

P = 60
_RNG = np.random.default_rng(0)
_ROOT = _RNG.normal(size=(P, 2 * P)) / (2 * P) ** 0.5
C, MU = _ROOT @ _ROOT.T, _RNG.normal(size=P) / P**0.5
UNITS = _RNG.permutation(np.geomspace(1e-5, 1e5, P))
_W = _RNG.normal(size=(100, 2 * P, P))
SCALED = C * np.outer(UNITS, UNITS)
SNR = MU @ np.linalg.solve(C, MU)


def test_least_squares_does_not_depend_on_the_units_of_the_variables():
    assert float(rs.ridge(c=0.5, lam=0, signal=1, noise=1, covariance=SCALED).risk) == pytest.approx(1)
    error = rs.erm("square", MU * UNITS, SCALED, n=5 * P, lam=0).test_error
    assert float(error) == pytest.approx(ndtr(-SNR * (0.8 / (SNR + 0.2)) ** 0.5))


def test_a_badly_scaled_covariance_keeps_its_rank():
    root = np.vstack([UNITS[:, None] * _ROOT[:, :20], np.zeros((4, 20))])
    variance = rs.ridge(c=64 / 100, lam=0, signal=1, noise=1, covariance=root @ root.T).variance
    assert float(variance) == pytest.approx(20 / (100 - 20))


def test_the_best_test_does_not_depend_on_the_units_of_the_variables():
    error = rs.neyman_pearson([MU * UNITS, -MU * UNITS], [SCALED, SCALED]).error
    assert float(error) == pytest.approx(ndtr(-(SNR**0.5)))


def test_a_fit_that_rests_on_eigenvalues_rounded_to_zero_is_refused():
    with pytest.raises(rs.RmtsymError, match="lost in rounding"):
        rs.random_feature_ridge("sigmoid", _ROOT * 1e-7, MU, features=200, lam=1e-17)


def test_random_features_refuse_data_so_far_off_centre_that_half_of_them_are_dead():
    X, y = _ROOT + 1, np.sign(MU)
    with pytest.raises(rs.RmtsymError, match=r"holds 99% of their squared norm; centre them"):
        rs.random_feature_ridge("relu", X, y, features=P, lam=1e-4)
    for data, lam in ((X, 100), (_ROOT, 1e-2)):
        fits = [
            Ridge(P * lam, fit_intercept=False).fit(F := np.maximum(data @ W, 0), y).predict(F) for W in _W
        ]
        model = rs.random_feature_ridge("relu", data, y, features=P, lam=lam)
        assert float(model.train_mse) == pytest.approx(np.mean((fits - y) ** 2), 0.06)


def test_a_kernel_of_features_refuses_a_large_common_mean():
    with pytest.raises(rs.RmtsymError, match="centre the data"):
        rs.lssvm("cos", [1 + MU, 1 - MU], [1, 1.1], [50, 50], kind="features", refined=True)


@pytest.mark.parametrize("sizes", [{1: 50, 2: 70}, {50, 70}])
def test_sizes_without_an_order_are_refused(sizes):
    with pytest.raises(rs.RmtsymError, match="must be a list"):
        rs.mixture([MU, -MU], [1, 1], sizes)


def test_one_covariance_is_not_read_as_two_diagonals():
    with pytest.raises(rs.RmtsymError, match="share it"):
        rs.mixture([[1, 0], [-1, 0]], np.array([[2, 0.5], [0.5, 1]]))


@pytest.mark.parametrize("kind", [list, sp.Matrix])
def test_the_entries_of_means_and_covariances_may_be_symbols(kind):
    m, v = sp.symbols("m v")
    error = rs.neyman_pearson(kind([[m, 1], [-m, -1]]), [sp.diag(v, 1)] * 2).error
    assert error(m=[1, 2], v=2) == pytest.approx(ndtr(-np.sqrt([1.5, 3])))


@pytest.mark.parametrize("scale", [30, 100])
def test_least_squares_is_solved_for_a_strong_signal(scale):
    s = scale**2 * SNR
    assert float(rs.erm("square", scale * MU, C, n=200, lam=0).m) == pytest.approx(s / (1 + s), rel=1e-9)


def test_a_loss_may_have_a_parameter_that_moves_its_kinks():
    huber = "(t - 1)^2/2 if abs(t - 1) <= d else d*(abs(t - 1) - d/2)"
    swept = rs.erm(huber, MU, C, n=200, lam=1).train_error(d=[0.5, 100])
    alike = huber.replace("d", "(1/2)"), "(t - 1)^2/2"
    assert swept == pytest.approx([float(rs.erm(x, MU, C, n=200, lam=1).train_error) for x in alike])


def test_an_unknown_loss_is_refused_with_the_known_ones():
    with pytest.raises(rs.RmtsymError, match="no loss called 'huber'; choose from logistic"):
        rs.erm("huber")


@pytest.mark.parametrize("power", [1.01, 1.23])
def test_a_loss_whose_curvature_is_infinite_at_a_point(power):
    model = rs.erm(f"max(1 - t, 0)^{power}", np.full(P, 0.2), 1, n=200, lam=1)
    m, sigma, kappa = (float(model[key]) for key in ("m", "sigma", "kappa"))
    # The means over r by a fine sum, with f = L′(prox r) from a table of r against f.
    z, f = np.linspace(-9, 9, 200_001), np.linspace(-3, 0, 2_000_001)
    f = np.interp(m + sigma * z, 1 - (-f / power) ** (1 / (power - 1)) + kappa * f, f)
    w = np.exp(-z * z / 2) / np.exp(-z * z / 2).sum()
    R = 1 / (w @ (f * z) / sigma + 1)
    expected = [-(w @ f) * 2.4 * R, R * np.sqrt((w @ f) ** 2 * 2.4 + w @ f**2 * 0.3), 0.3 * R]
    assert [m, sigma, kappa] == pytest.approx(expected, 1e-6)


@pytest.mark.parametrize("lam", [1e-12, 1e-25])
def test_a_tiny_penalty_gives_the_least_norm_or_the_largest_margin(lam):
    error = {
        loss: float(rs.erm(loss, np.full(P, 0.2), 1, n=P // 2, lam=lam).test_error)
        for loss in ("square", "abs(1 - t)^1.5", "hinge", "squared_hinge")
    }
    assert [error["square"], error["abs(1 - t)^1.5"]] == pytest.approx([ndtr(-2.4 * (0.5 / 4.4) ** 0.5)] * 2)
    assert error["squared_hinge"] == pytest.approx(error["hinge"])


def test_classes_with_no_signal_are_told_apart_by_chance():
    flow = rs.gradient_flow(c=0.5, init_variance=0.1, rate=1, t=1e6)
    assert flow.test_error(snr=[0, 1])[0] == float(flow.subs(snr=0).best_error) == 0.5
    # Least squares on random labels: the margins have the mean c and the variance c(1 − c).
    assert [float(flow.subs(snr=0)[key]) for key in ("V", "train_error")] == pytest.approx([1, ndtr(-1)])
    with pytest.raises(rs.RmtsymError, match="1/2 at every time"):
        flow.best_time(snr=0)
    clusters = rs.kernel_clustering("t", c=0.25, snr=0)
    assert [float(clusters.error), float(clusters.location)] == pytest.approx([0.5, 8])


def test_ragged_means_are_refused():
    with pytest.raises(rs.RmtsymError, match="different lengths"):
        rs.erm("square", [1, [1, 2]], 1)


def test_long_conditions_are_put_in_words_and_still_enforced():
    svm = rs.lssvm("(t - b)^2", [0, 0], [1, "1 + a"])
    assert len(repr(svm)) < 2500
    assert "A value is refused where" in repr(svm)
    with pytest.raises(rs.RmtsymError, match="refined=True"):
        svm.test_error(a=0.01, b=2.01, n_1=50, n_2=50, p=100)
