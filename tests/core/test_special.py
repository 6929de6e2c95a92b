"""The special functions against the integrals that define them."""

import numpy as np
import pytest
import sympy as sp
from mpmath import mp

from rmtsym.core.special import Dawson, OwenT, Phi, Phi2, VoigtK, VoigtL


def owen(h, a):
    return mp.quad(lambda x: mp.exp(-((h * x) ** 2) / 2) / (1 + x * x), [0, a / 4, a]) * (
        mp.exp(-h * h / 2) / (2 * mp.pi)
    )


def bivariate(h, k, rho):
    """Plackett's identity: the derivative in rho is the density."""

    def density(r):
        return mp.exp((2 * r * h * k - h * h - k * k) / (2 - 2 * r * r)) / mp.sqrt(1 - r * r)

    return mp.ncdf(h) * mp.ncdf(k) + mp.quad(density, [0, rho]) / (2 * mp.pi)


def faddeeva(x, y):
    return mp.quad(lambda s: mp.exp(-s * s / 4 + (1j * x - y) * s), [0, 6, 12, 24]) / mp.sqrt(mp.pi)


DEFINITIONS = {
    Phi: lambda x: mp.npdf(x) * mp.quad(lambda s: mp.exp(x * s - s * s / 2), [0, 2, 16]),
    Dawson: lambda x: mp.quad(lambda y: mp.exp(y * y - x * x), [0, x]),
    OwenT: owen,
    Phi2: bivariate,
    VoigtK: lambda x, y: faddeeva(x, y).real,
    VoigtL: lambda x, y: faddeeva(x, y).imag,
}
POINTS = [
    (Phi, [0.75]),
    (Phi, [-30]),
    (Dawson, [0.5]),
    (Dawson, [-6]),
    (OwenT, [0.5, 0.75]),
    (OwenT, [-1.5, -4]),
    (OwenT, [12, 0.5]),
    (Phi2, [0.5, -1, 0.75]),
    (Phi2, [-1, -2, -0.5]),
    (Phi2, [0, 1, 0.25]),
    (VoigtK, [1.5, 0.5]),
    (VoigtL, [-1.5, -0.5]),
]


@pytest.mark.parametrize(("function", "point"), POINTS)
def test_a_special_function_equals_its_integral(function, point):
    found = function(*map(sp.Rational, point)).evalf(25)
    with mp.workdps(32):
        assert abs(mp.mpf(found) / DEFINITIONS[function](*map(mp.mpf, point)) - 1) < 1e-23


@pytest.mark.parametrize(("function", "point"), {f: (f, point) for f, point in reversed(POINTS)}.values())
def test_derivatives_equal_difference_quotients(function, point):
    point, x, h = list(map(sp.Rational, point)), sp.Symbol("x", real=True), sp.Rational(1, 10**8)
    for j, at in enumerate(point):
        f = function(*point[:j], x, *point[j + 1 :])
        quotient = (f.subs(x, at + h).evalf(25) - f.subs(x, at - h).evalf(25)) / (2 * h)
        assert float(f.diff(x).subs(x, at)) == pytest.approx(float(quotient), rel=1e-12)


@pytest.mark.parametrize("function", DEFINITIONS)
def test_sympys_lambdify_takes_arrays(function):
    x, fixed = sp.Symbol("x"), {Phi2: (1, sp.S.Half), Phi: (), Dawson: ()}.get(function, (sp.S.Half,))
    found = sp.lambdify(x, function(x, *fixed))(np.array([[-0.5, 2]]))
    expected = [[float(DEFINITIONS[function](mp.mpf(y), *map(float, fixed))) for y in (-0.5, 2)]]
    np.testing.assert_allclose(found, expected, rtol=1e-10)


@pytest.mark.parametrize(
    ("h", "k", "rho"), [(-300, -2, 0.5), (-40, 3, -0.5), (-9, -30, -0.75), (-50, 45, -0.875)]
)
def test_the_bivariate_cdf_keeps_its_digits_far_out(h, k, rho):
    """The integral over x < h of the density times the conditional CDF, scaled to be of order 1."""
    with mp.workdps(30):

        def f(x):
            return mp.npdf(x) * mp.ncdf((k - rho * x) / mp.sqrt(1 - rho**2))

        top = f(mp.mpf(h))
        expected = top * mp.quad(lambda y: f(h - y) / top, [0, 0.01, 0.1, 1, 5])
        assert abs(Phi2._imp_(*map(mp.mpf, (h, k, rho))) / expected - 1) < 1e-20
