import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import optimize, special, stats

import rmtsym as rs
from rmtsym.models.erm import separability_threshold

MEAN = 2 * np.eye(256)[0]


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        ("logistic", [0.921477, 0.241545, 0.425450, 0.270736, 0.080839, 0.175227, 0.030401, 0.010506]),
        ("square", [0.700881, 0.166773, 0.207107, 0.423019, 0.512491, 1.414214, 0.043058, 0.003162]),
        ("exp(-t)", [1.060486, 0.325573, 0.385944, 0.343472, 0.149091, 0.295525, 0.031543, 0.005623]),
    ],
)
def test_the_fixed_point_has_the_check_values(loss, expected) -> None:
    model = rs.erm(loss, MEAN, np.eye(256), n=512, lam=1)
    found = [
        float(model[x]) for x in ("m", "sigma", "kappa", "eta", "gamma", "tau", "test_error", "train_error")
    ]
    assert [found[0], found[1] ** 2, *found[2:]] == pytest.approx(expected, abs=1e-6)


def test_the_law_of_the_weights() -> None:
    assert rs.erm("logistic", MEAN, 1, n=512, lam=1).weights_mean()[0] == pytest.approx(0.4607, abs=1e-4)
    Q = np.linalg.qr(np.random.default_rng(0).normal(size=(200, 200)))[0]
    C, mean = (Q * np.repeat([0.5, 3], 100)) @ Q.T, Q @ np.full(200, 0.7 / 200**0.5)
    variances = 2000 * np.diag(Q.T @ rs.erm("logistic", mean, C, n=2000, lam=0).weights_covariance() @ Q)
    assert variances[[0, -1]] == pytest.approx([19.88, 3.31], abs=0.006)


@pytest.mark.parametrize(
    ("loss", "error"), [("square", 0.2541), ("logistic", 0.2557), ("exponential", 0.2578)]
)
def test_without_a_penalty_the_square_loss_is_best(loss, error) -> None:
    model = rs.erm(loss, np.full(200, 0.7 / 200**0.5), np.repeat([0.5, 3], 100), n=2000, lam=0)
    assert float(model.test_error) == pytest.approx(error, abs=6e-5)


def test_the_square_loss_from_interpolation_to_a_huge_penalty() -> None:
    s, c = 4, np.array([0.1, 0.9, 2, 20])
    error = rs.erm("square", MEAN, 1).test_error
    least_squares = stats.norm.sf(s * np.sqrt(1 - np.minimum(c, 1 / c)) / np.sqrt(s + c))
    assert error(n=256 / c[:2], lam=0) == pytest.approx(least_squares[:2], 1e-8)
    assert error(n=256 / c, lam=1e-8) == pytest.approx(least_squares, 1e-5)
    assert error(n=256 / c, lam=1e9) == pytest.approx(stats.norm.sf(s / np.sqrt(s + c)), 1e-6)


def hinge_by_hand(s, c, lam):
    """For C = I, with the means by a fine sum over r."""
    z = np.linspace(-9, 9, 400_001)
    w = stats.norm.pdf(z) * (z[1] - z[0])

    def residual(y):
        m, sigma, kappa = y
        f = np.clip((m + sigma * z - 1) / kappa, -1, 0)
        eta, gamma, R = -w @ f, w @ f**2, 1 / (w @ (f * z) / sigma + lam)
        return [m - eta * s * R, sigma - R * np.sqrt(eta**2 * s + gamma * c), kappa - c * R]

    m, sigma, _ = optimize.fsolve(residual, [1.5, 1, 1], xtol=1e-12)
    return stats.norm.sf(m / sigma)


def test_the_hinge_loss_and_its_caveat() -> None:
    model = rs.erm("max(0, 1 - t)", MEAN, 1, n=512, lam=0.2)
    assert float(model.test_error) == pytest.approx(hinge_by_hand(4, 0.5, 0.2), 1e-7)
    assert "the theorem does not cover it" in repr(model)


@pytest.mark.parametrize(("loss", "lam"), [("logistic", 0.05), ("hinge", 0.3), ("abs(1 - t)^1.5", 0)])
def test_training_agrees(loss, lam) -> None:
    model = rs.erm(loss, np.full(80, 0.13), np.linspace(0.3, 2, 80), n=240, lam=lam)
    assert model.verify().status == "passed"


def test_the_separability_threshold() -> None:
    assert separability_threshold(0) == pytest.approx(0.5)
    for loss in ("logistic", "exponential", "hinge"):
        with pytest.raises(rs.RmtsymError, match="separable"):
            rs.erm(loss, MEAN, 1, n=512, lam=0)

    def is_separable(n, rng):
        Z = rng.normal(size=(n, 40)) + np.eye(40)[0]
        return optimize.linprog(np.zeros(40), -Z, -np.ones(n), bounds=(None, None)).status == 0

    rng, n = np.random.default_rng(0), 40 / separability_threshold(1)
    assert all(is_separable(int(0.6 * n), rng) and not is_separable(int(1.5 * n), rng) for _ in range(4))


def test_a_loss_with_a_parameter_is_swept() -> None:
    swept = rs.erm("log(1 + exp(-a t))/a", MEAN, 1, n=512, lam=1).test_error(a=[1, 300])
    hinge_at_0 = float(rs.erm("logistic", MEAN, 1, n=512, lam=1 / 300).test_error)
    assert swept == pytest.approx([0.030401, hinge_at_0], abs=1e-6)


@pytest.mark.parametrize(
    ("loss", "form", "expected"),
    [
        ("square", "closed", lambda r, k: (r + 2 * k) / (1 + 2 * k)),
        ("hinge", "closed", lambda r, k: np.maximum(r, np.minimum(r + k, 1))),
        ("exponential", "closed", lambda r, k: r + special.wrightomega(np.log(k) - r).real),
        (
            "logistic",
            "implicit",
            lambda r, k: [
                optimize.brentq(lambda x, y=y: x - k * special.expit(-x) - y, -1e3, 1e3, xtol=1e-15)
                for y in r
            ],
        ),
    ],
)
def test_proximal_maps(loss, form, expected) -> None:
    prox, r = rs.proximal_map(loss), np.array([-800, -3, -0.2, 0.5, 1, 40])
    assert prox.form == form
    assert prox(r=r, kappa=0.7) == pytest.approx(expected(r, 0.7), 1e-10)
    assert prox.verify().status == "passed"


@pytest.mark.parametrize(
    ("loss", "cause"),
    [
        ("1/(1 + exp(t))", "concave near"),
        ("min(1, max(1 - t, 0))", "concave kink at 0"),
        ("step(-t)", "jumps"),
        ("-log(t)", "not a real number"),
        ("t^2", "does not fall"),
    ],
)
def test_a_loss_outside_the_theory_is_refused(loss, cause) -> None:
    with pytest.raises(rs.RmtsymError, match=cause):
        rs.erm(loss, MEAN, 1, n=512, lam=1)


def test_an_error_that_scatters_along_one_huge_direction_is_refused() -> None:
    rng, mean, C = np.random.default_rng(0), np.full(100, 0.15), np.append(100, np.ones(99))
    error = rs.erm("square", mean, C, n=100).test_error

    def trained(lam):
        samples = mean + rng.normal(size=(200, 100, 100)) * C**0.5
        beta = np.array([np.linalg.solve(Z.T @ Z + 50 * lam * np.eye(100), Z.sum(axis=0)) for Z in samples])
        return stats.norm.sf(beta @ mean / np.sqrt(beta**2 @ C)).mean()

    assert error(lam=1) == pytest.approx(trained(1), abs=0.005)
    limit = stats.norm.sf(2.25 / np.sqrt(mean**2 @ C + C @ C / 100))  # of the theorem, for a huge penalty
    assert limit - trained(1e6) > 0.05
    with pytest.raises(rs.RmtsymError, match="a few directions dominate"):
        error(lam=1e6)


def test_a_mixture_must_be_symmetric() -> None:
    classes = rs.mixture([np.ones(256) - MEAN, np.ones(256) + MEAN], [1, 1], [256, 256])
    with pytest.raises(rs.RmtsymError, match="symmetrised"):
        rs.erm("logistic", classes, lam=1)
    assert float(rs.erm("logistic", classes.symmetrised(), lam=1).test_error) == pytest.approx(
        0.030401, abs=1e-6
    )


def test_a_high_power_of_the_hinge_is_convex_and_keeps_its_digits() -> None:
    assert rs.erm("max(1-t,0)^100", np.eye(50)[0], 1, n=100).test_error.parameters == ("lam",)
    x = float(rs.proximal_map("max(1-t,0)^100")(r=0, kappa=1))
    assert x == pytest.approx(100 * (1 - x) ** 99, rel=1e-10)
    assert 0 < float(rs.erm("max(1-t,0)^100", np.eye(50)[0], 1, n=100, lam=1).test_error) < 0.5


def test_a_plot_asks_for_the_values_of_a_parameter_of_the_loss() -> None:
    model, ax = rs.erm("max(1-t,0)^q", np.eye(50)[0], 1, n=100, lam=1), Figure().subplots()
    with pytest.raises(rs.RmtsymError, match="pass the values to draw, as in q="):
        rs.plot(model, ax)
    assert list(rs.plot(model, ax, q=[2, 3]).lines[0].get_xdata()) == [2, 3]
