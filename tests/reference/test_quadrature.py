"""The checker's own quadrature, where `mpmath.quad` and Gauss-Hermite rules go wrong."""

import pytest
from mpmath import mp

from rmtsym.reference.pairs import pair_mean
from rmtsym.reference.quadrature import GaussianMeans, sign_changes


@pytest.mark.parametrize(
    ("f", "mean", "sd", "kinks", "right"),
    [
        (abs, 0, 1, [0], lambda: mp.sqrt(2 / mp.pi)),
        (lambda t: int(t > 12), 0, 1, [12], lambda: mp.ncdf(-12)),
        (lambda t: 1, 50, 1, [], lambda: 1),
        (mp.sin, 1, 2, [], lambda: mp.exp(-2) * mp.sin(1)),
        (mp.exp, 0, 10, [], lambda: mp.exp(50)),
        (
            lambda t: 1 / (1 + t * t),
            *(0, 8, []),
            lambda: mp.sqrt(mp.pi / 128) * mp.exp(1 / 128) * mp.erfc(mp.sqrt(1 / 128)),
        ),
    ],
)
def test_a_mean_has_thirty_digits_and_an_honest_error(f, mean, sd, kinks, right):
    with mp.workdps(42):
        value, error = GaussianMeans(f, mean, sd, kinks)()
        assert abs(value - right()) <= error <= 1e-30 * right()


def test_degrees_and_powers_share_one_function():
    with mp.workdps(42):
        means = GaussianMeans(mp.exp, 0, 1)
        assert abs(means(degree=5)[0] - mp.sqrt(mp.e / 120)) < 1e-30
        assert abs(means(power=2)[0] - mp.exp(2)) < 1e-30


def test_sign_changes_are_found_to_full_precision():
    with mp.workdps(42):
        lo, hi = sign_changes(lambda t: t * t - 2, mp.zero, mp.one)
        assert abs(lo + mp.sqrt(2)) + abs(hi - mp.sqrt(2)) < 1e-38


def test_a_fast_oscillation_raises_the_order_and_reuses_the_samples():
    seen = []
    with mp.workdps(42):
        value, error = GaussianMeans(lambda t: seen.append(t) or mp.sin(30 * t), 0, 3)(power=2)
        assert abs(value - 0.5) <= error <= 1e-30
    assert len(seen) < 15_000


def test_the_error_of_a_pair_allows_for_the_narrower_conditional_gaussians():
    def gelu(t):
        return t * mp.ncdf(t)

    with mp.workdps(42):
        q1, q2, c = mp.mpf(9), mp.mpf(1.5), mp.mpf(-2.25)
        value, error = pair_mean((gelu, 3, []), (gelu, mp.sqrt(q2), []), c / mp.sqrt(q1 * q2))
        p = (q1 + 1) * (q2 + 1)
        right = (q1 * q2 * p + c * c * (1 - q1 * q2)) / (p * mp.sqrt(p - c * c)) + c * mp.acos(
            -c / mp.sqrt(p)
        )
        assert abs(value - right / (2 * mp.pi)) <= error <= 1e-33
