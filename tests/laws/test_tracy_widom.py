"""The Tracy-Widom laws against published values, and against Painleve II."""

import numpy as np
import pytest
from mpmath import mp
from numpy.testing import assert_allclose

from rmtsym.core.errors import RmtsymError
from rmtsym.core.transcendental import precision
from rmtsym.laws.tracy_widom import TracyWidom


@pytest.fixture(scope="module")
def painleve():
    """(cdf, pdf) by beta and s, from q'' = s q + 2 q^3 with q ~ Ai (Tracy and Widom 1994, 1996).

    (log F_2)'' = -q^2, and F_1^2 = F_2 exp(-J) with J' = -q. Taylor steps carry these down from s = 16.
    """
    table = {}
    with precision(50):
        h = -mp.one / 4
        q, dq = mp.airyai(16), mp.airyai(16, 1)
        rate, log = dq**2 - 16 * q**2, -(512 * q**2 - 32 * dq**2 - q * dq) / 3
        J = mp.one / 3 - mp.airyai(16, -1)
        for s in np.arange(16, -10.25, -0.25):
            F1, F2 = mp.exp((log - J) / 2), mp.exp(log)
            table[1, s], table[2, s] = (F1, F1 * (rate + q) / 2, 1 - F1), (F2, F2 * rate, -mp.expm1(log))
            a, square = [q, dq], []
            for k in range(40):
                square.append(mp.fdot(a[: k + 1], a[k::-1]))
                force = float(s) * a[k] + (a[k - 1] if k else 0) + 2 * mp.fdot(square, a[k::-1])
                a.append(force / ((k + 1) * (k + 2)))
            q, dq = mp.polyval(a[::-1], h, derivative=True)
            J -= mp.fsum(v * h ** (k + 1) / (k + 1) for k, v in enumerate(a))
            log += rate * h - mp.fsum(v * h ** (k + 2) / (k + 1) / (k + 2) for k, v in enumerate(square))
            rate -= mp.fsum(v * h ** (k + 1) / (k + 1) for k, v in enumerate(square))
    return table


@pytest.mark.parametrize("beta", [1, 2])
def test_the_determinant_agrees_with_painleve(painleve, beta):
    s = np.arange(-10, 16, 0.25)
    cdf, pdf, sf = np.array([painleve[beta, point] for point in s], dtype=float).T
    law = TracyWidom(beta)
    assert_allclose([law.cdf(s), law.pdf(s)], [cdf, pdf], rtol=0, atol=1e-14)
    assert_allclose([law.cdf(s), law.pdf(s)], [cdf, pdf], rtol=2e-8)
    assert_allclose(law.sf(s), sf, rtol=2e-13)


def test_published_values():
    assert TracyWidom().cdf(0) == pytest.approx(0.831908066, abs=5e-10)
    assert_allclose([TracyWidom(b).mean() for b in (1, 2)], [-1.206533575, -1.771086807], rtol=0, atol=5e-10)
    assert_allclose([TracyWidom(b).var() for b in (1, 2)], [1.607781035, 0.813194793], rtol=0, atol=5e-10)
    quantiles = [0.450143, 0.979316, 2.023449, 3.272196]
    assert_allclose(TracyWidom().ppf([0.9, 0.95, 0.99, 0.999]), quantiles, rtol=0, atol=5e-7)


@pytest.mark.parametrize("s", [20, 60])
def test_the_far_right_tail_is_the_trace_of_the_kernel(s):
    with precision(200):
        ai, slope = mp.airyai(s), mp.airyai(s, 1)
        traces = [(mp.one / 3 - mp.airyai(s, -1)) / 2, (2 * s**2 * ai**2 - 2 * s * slope**2 - ai * slope) / 3]
    assert_allclose([TracyWidom(beta).sf(s) for beta in (1, 2)], np.array(traces, dtype=float), rtol=1e-12)


@pytest.mark.parametrize("beta", [1, 2])
def test_quantiles_invert_both_tails(beta):
    law, q = TracyWidom(beta), np.array([1e-300, 1e-30, 1e-12, 1e-8, 0.01, 0.13, 0.5, 0.9, 1 - 1e-12])
    assert_allclose(law.sf(law.isf(q)), q, rtol=1e-11)
    assert_allclose(law.cdf(law.ppf(q)), q, rtol=1e-8)


def test_location_scale_shapes_and_ends():
    law, standard = TracyWidom(2, loc=4, scale=0.1), TracyWidom(2)
    assert_allclose([law.cdf(3.9), law.pdf(3.9)], [standard.cdf(-1), 10 * standard.pdf(-1)], rtol=1e-13)
    assert_allclose([law.mean(), law.var()], [4 - 0.1771086807, 0.00813194793], rtol=1e-9)
    assert law.isf(law.sf(4.2)) == pytest.approx(4.2, rel=1e-14)
    assert law.cdf([-np.inf, np.inf]).tolist() == law.sf([np.inf, -np.inf]).tolist() == [0, 1]
    assert law.ppf([0, 1]).tolist() == law.isf([1, 0]).tolist() == [-np.inf, np.inf]
    for method in [law.cdf, law.sf, law.pdf, law.ppf, law.isf]:
        assert np.isnan(method([[np.nan, 0.5]])).tolist() == [[True, False]]
        assert np.isscalar(method(0.5))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: TracyWidom(4), "beta = 4"),
        (lambda: TracyWidom(scale=0), "scale = 0"),
        (lambda: TracyWidom().isf(5), "q = 5"),
        (lambda: TracyWidom().sf(1j), "complex"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(RmtsymError, match=message):
        call()
