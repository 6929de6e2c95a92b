"""The checker's own quadrature, where `mpmath.quad` and Gauss-Hermite rules go wrong."""

import pytest
from mpmath import mp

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
