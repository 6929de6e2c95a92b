"""Sample covariance laws against reference values, polynomial roots in mpmath, and their own moments."""

import json
import subprocess
import sys
import tracemalloc
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from mpmath import mp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.transcendental import precision
from rmtsym.laws.population import SampleCovariance
from rmtsym.laws.population.bracket import increasing_root

CASES = json.loads((Path(__file__).parents[1] / "data" / "laws.json").read_text())["sample_covariance"]


def close(actual, expected, rtol=0.0, atol=0.0):
    np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol, equal_nan=False)


class Oracle:
    """Clears the denominators of z = -1/v + c sum w t/(1 + t v), for v = m~, and takes all the roots."""

    def __init__(self, values, counts, c):
        self.atoms = [
            (Fraction(t), Fraction(int(k), int(sum(counts)))) for t, k in zip(values, counts, strict=True)
        ]
        self.c = Fraction(c)

    def roots(self, constant, power):
        """Of constant(v) + c sum w (t v/(1 + t v))^power."""
        P = np.polynomial.polynomial
        top, bottom = np.array(constant, dtype=object), np.array([mp.one], dtype=object)
        for t, w in self.atoms:
            if t:
                factor, term = (
                    P.polypow(np.array([k, mp.one * t], dtype=object), power) for k in (mp.one, 0)
                )
                top = P.polyadd(P.polymul(top, factor), P.polymul(bottom, term) * (mp.one * (self.c * w)))
                bottom = P.polymul(bottom, factor)
        top = list(top)
        while abs(top[-1]) < 1e-50 * abs(bottom[-1]):  # A hard edge.
            top.pop()
        return mp.polyroots(top[::-1], maxsteps=2000, extraprec=200, cleanup=False)

    def support(self):
        with precision(60):
            real = [v.real for v in self.roots([-mp.one], 2) if abs(v.imag) < 1e-30 * abs(v)]
            edges = [
                -1 / v + mp.fsum(mp.one * (self.c * w * t) / (1 + v * t) for t, w in self.atoms) for v in real
            ]
        return np.array(sorted([0] * (len(edges) % 2) + edges), dtype=float).reshape(-1, 2)

    def transforms(self, z):
        """m and u at z, just above the axis if z is real."""
        with precision(80):
            z = mp.mpc(z) + (0 if complex(z).imag else 1e-45j * abs(z))
            (v,) = (v for v in self.roots([-mp.one, -z], 1) if v.imag * z.imag > 0)
            return complex((v + (1 - self.c) / z) / self.c), complex(-1 / v)


def random_population(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 6)
    values = 10 ** (rng.choice([0.5, 2, 8]) * rng.random(size) + rng.uniform(-4, 4))
    counts = rng.integers(1, rng.choice([3, 1000]), size + 1)
    counts[-1] *= seed % 2
    # Every third c puts some cW on 1, where the sums cancel.
    critical = Fraction(int(counts.sum()), int(counts[:-1][values >= rng.choice(values)].sum()))
    c = critical if seed % 3 == 0 else Fraction(10 ** rng.uniform(-6, 4))
    return [*values, 0.0], counts, c


def graded_rule(lo, hi, order=30):
    """Gauss-Legendre on panels that shrink geometrically towards both ends."""
    halves = 0.5 * 0.6 ** np.arange(160)
    cuts = np.unique([lo, hi, *(lo + (hi - lo) * halves), *(hi - (hi - lo) * halves[:60])])
    nodes, weights = np.polynomial.legendre.leggauss(order)
    width = np.diff(cuts)[:, None] / 2
    return (cuts[:-1, None] + width * (1 + nodes)).ravel(), (width * weights).ravel()


@pytest.mark.parametrize("name", CASES)
def test_reference_laws(name):
    case = CASES[name]
    if name.startswith("ar1"):
        values = np.linalg.eigvalsh(0.5 ** abs(np.subtract.outer(np.arange(1000), np.arange(1000))))
    else:
        values = np.array(case["population"], dtype=float)
    law = SampleCovariance(values, None, Fraction(case["c"]))
    edges = np.array(case["support"], dtype=float)
    x, pdf, cdf = np.array([[p["x"], p["density"], p["cdf"]] for p in case["points"]], dtype=float).T
    close(law.support(), edges, rtol=1e-14)
    assert law.atoms() == [(float(atom["x"]), float(atom["mass"])) for atom in case["atoms"]]
    # Near an edge, rounding x to float64 already moves the density by this much.
    rounding = 4e-16 * x / abs(x[:, None] - edges.ravel()).min(axis=1)
    assert (abs(law.pdf(x) / pdf - 1) < 2e-14 + rounding).all()
    assert (abs(law.stieltjes(x).imag / np.pi / pdf - 1) < 2e-14 + rounding).all()
    close(law.cdf(x), cdf, atol=1e-12)
    close(law.ppf(cdf), x, rtol=1e-11)


@pytest.mark.parametrize("seed", range(24))
def test_random_populations_against_polynomial_roots(seed):
    law, oracle = SampleCovariance(*random_population(seed)), Oracle(*random_population(seed))
    edges = oracle.support()
    close(law.support(), edges, rtol=1e-14)
    lo, hi = edges[seed % len(edges)]
    x = lo + 0.3 * (hi - lo)
    close(law.pdf(x), oracle.transforms(x)[0].imag / np.pi, rtol=1e-12)
    for z in [x + 1e-12j * x, x - 0.1j * x, -x, 1.01 * hi, 0.99 * lo - 1e-9 * x, 1e-20j * x, 1e15 * hi]:
        close([law.stieltjes(z), law.u(z)], oracle.transforms(z), rtol=1e-12)


@pytest.mark.parametrize("seed", range(24))
def test_the_density_integrates_to_the_cdf_and_the_quantiles_invert_it(seed):
    law = SampleCovariance(*random_population(seed))
    total = sum(mass for _, mass in law.atoms())
    for lo, hi in law.support():
        cuts = [lo, lo + 0.4 * (hi - lo), hi]
        for start, end in pairwise(cuts):
            nodes, weights = graded_rule(start, end)
            total += weights @ law.pdf(nodes)
            close(law.cdf(end), total, atol=1e-10)
        close(law.ppf(law.cdf(cuts[1:])), cuts[1:], rtol=1e-9)
    close(total, 1, atol=1e-10)


@pytest.mark.parametrize("offset", [-1e-3, -1e-9, 0, 1e-9, 1e-3])
def test_a_gap_closes_at_the_cusp(offset):
    # Two eigenvalues part when c (w1^(1/3) t1^(2/3) + w2^(1/3) t2^(2/3))^3 < (t2 - t1)^2.
    c = Fraction(98, 125) * (1 + Fraction(offset))
    law, oracle = SampleCovariance([1, 8], None, c), Oracle([1, 8], [1, 1], c)
    assert len(law.support()) == (2 if offset < 0 else 1)
    cusp = 2.4 * (1 + 0.392 * (1 / 1.4 - 8 / 5.6))
    for x in cusp * (1 + np.array([-1e-2, -1e-8, 1e-8, 1e-2])):
        close(law.pdf(x), oracle.transforms(x)[0].imag / np.pi, atol=1e-10)
    if offset == 0:
        close(law.cdf(cusp), 0.5, atol=1e-14)
        close(law.pdf(cusp), 0, atol=1e-4)


@pytest.mark.parametrize(
    ("values", "weights", "c"),
    [
        ([1, 3, 7], [0.1, 0.2, 0.7], 1.0),
        ([2, 0, 5], [0.1, 0.7, 0.2], 1 / 0.3),
        ([0, 2, 2, 1], None, Fraction(4, 3)),
        ([0, 1], [Fraction(6, 7), Fraction(1, 7)], 7),
    ],
)
def test_a_hard_edge_is_exactly_at_zero(values, weights, c):
    law = SampleCovariance(values, weights, c)
    assert law.support()[0][0] == law.edge_preimages()[0][0] == law.u(0) == 0
    assert law.pdf(0) == np.inf
    # x(u) = -k u^2 + ... there.
    t = np.array(values)
    k = float(c) * np.average((t > 0) / np.maximum(t, 1), weights=weights and np.array(weights, dtype=float))
    for x in [1e-40, 1e-250 if c == 1 else 1e-60]:
        close(law.pdf(x), np.sqrt(k / x) / (np.pi * float(c)), rtol=1e-13)
        for z in [-x, 1j * x, x + 1e-3j * x]:
            close(law.u(z), 1j * np.sqrt(complex(z) / k), rtol=1e-13)


def test_a_fraction_keeps_a_nearly_hard_edge_soft():
    law = SampleCovariance([1], None, 1 - Fraction(1, 10**20))
    close(law.support(), [(2.5e-41, 4)], rtol=1e-14)


def test_known_values_of_the_transform():
    law = SampleCovariance([1], None, 0.5)
    expected = [(17**0.5 - 3) / 2, -0.3596117968, 2.5968757626, -0.1703243955 + 1.0102153218j]
    close(law.stieltjes([-1, 4, 0.05, 1 + 0.5j]), expected, rtol=1e-9)
    close(law.stieltjes([0, 1e-320, -1e-300j, 1e-100]), 2, rtol=1e-15)
    close(law.stieltjes([1e300, 1e35j, np.inf]), [-1e-300, 1e-35j, 0], rtol=1e-15)
    close(law.edge_preimages(), [(1 - 0.5**0.5, 1 + 0.5**0.5)], rtol=1e-15)
    close(law.stieltjes(law.support()[0][1]), -1 / (0.5 + 0.5**0.5), rtol=1e-15)
    close(SampleCovariance([1], None, 4).cdf(5), 0.9234672298540704, atol=1e-15)


@pytest.mark.parametrize("c", [0.1, 1, 3])
def test_the_transform_is_continuous_down_to_the_edges(c):
    law = SampleCovariance([1, 3, 7], None, c)
    edges = np.array([edge for edge in np.ravel(law.support()) if edge])
    for y in [0, 1e-300, 1e-100, 1e-18]:
        for x in [np.nextafter(edges, 0), edges, np.nextafter(edges, 99)]:
            m = law.stieltjes(x + 1j * y)
            close(m, law.stieltjes(edges), rtol=1e-6)
            assert (m.imag >= 0).all()


@pytest.mark.parametrize("c", [0.01, 0.5, 4])
def test_a_tiny_imaginary_part_changes_nothing_near_an_edge(c):
    law, rng = SampleCovariance([1, 3, 7], None, c), np.random.default_rng(0)
    x = np.ravel(law.support())[:, None] * (1 + rng.choice([-1, 1], 500) * 10 ** rng.uniform(-8, -1, 500))
    close(law.u(x + 1j * 10 ** rng.uniform(-60, -20, 500)), law.u(x), rtol=1e-11)


@pytest.mark.parametrize("c", [Fraction(1, 10**6), Fraction(1, 2), 30])
def test_many_eigenvalues_solve_the_equation_summed_term_by_term(c):
    t = 10 ** np.random.default_rng(0).uniform(-8, 0, 1500)
    law = SampleCovariance(t, None, c)
    edges, preimages = np.ravel(law.support()), np.ravel(law.edge_preimages())
    ratios = t / (preimages[:, None] - t)
    close(preimages * (1 + float(c) * ratios.mean(axis=1)), edges, rtol=1e-13)
    close(float(c) * (ratios**2).mean(axis=1), 1, rtol=1e-10)
    x = np.quantile(np.reshape(edges, (-1, 2)), [0.001, 0.5], axis=1).ravel()
    u = law.u(x)
    assert (u.imag > 0).all()
    close(u * (1 + float(c) * (t / (u[:, None] - t)).mean(axis=1)), x, rtol=1e-12)
    # x' > 0 somewhere between two neighbours if and only if there is a gap.
    t.sort()
    grid = t[:-1, None] + np.diff(t)[:, None] * np.linspace(0.1, 0.9, 5)
    open_gap = np.array([float(c) * ((t / (row[:, None] - t)) ** 2).mean(axis=1).min() < 1 for row in grid])
    assert set(open_gap.nonzero()[0] + 1) <= set(t.searchsorted(preimages[2::2]))


def test_a_large_population_has_the_right_moments_in_little_memory():
    t = np.random.default_rng(1).uniform(1, 3, 100_000)
    tracemalloc.start()
    law = SampleCovariance(t, None, 0.5)
    ((lo, hi),) = law.support()
    angles = np.linspace(0, np.pi, 1001)
    x = lo + (hi - lo) * np.sin(angles / 2) ** 2
    mass = law.pdf(x) * (hi - lo) / 2 * np.sin(angles) * angles[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    close([mass.sum(), mass @ x, mass @ x**2], [1, t.mean(), (t**2).mean() + t.mean() ** 2 / 2], rtol=1e-13)
    assert peak < 80e6


def test_order_repeats_and_units_do_not_matter():
    law = SampleCovariance([1, 3], [Fraction(1, 4), Fraction(3, 4)], 0.2)
    x = np.linspace(0, 6, 31)
    for unit in [1e-150, 3, 1e150]:
        other = SampleCovariance(unit * np.array([3, 9, 1, 3]), [1, 0, 1, 2], 0.2)
        close(other.pdf(unit * x) * unit, law.pdf(x), atol=1e-13)
        close(other.stieltjes(unit * x) * unit, law.stieltjes(x), atol=1e-13)
        close(other.ppf(x / 6) / unit, law.ppf(x / 6), rtol=1e-13)


@pytest.mark.parametrize("values", [[0, 1], [0, 1, 30]])
def test_shapes_and_special_points(values):
    law = SampleCovariance(values, None, 0.1)
    atom = 1 / len(values)
    for method in [law.pdf, law.cdf, law.ppf, law.stieltjes, law.u]:
        assert method(np.full((2, 0, 3), 0.9)).shape == (2, 0, 3)
        assert method(np.full((2, 9000), 0.9)).shape == (2, 9000)
        assert np.isscalar(method(0.9))
        assert np.isnan(method([np.nan, 0.9])).tolist() == [True, False]
    assert law.pdf([-np.inf, -1, 0, *law.support()[0], np.inf]).tolist() == [0] * 6
    assert law.cdf([-np.inf, -1e-300, 0, np.inf]).tolist() == [0, 0, atom, 1]
    assert law.ppf([0, atom, 2 * atom, 1]).tolist() == [0, 0, law.support()[0][1], law.support()[-1][1]]


def test_a_zero_population_is_one_atom():
    law = SampleCovariance([0, 0], None, 2)
    assert (law.support(), law.atoms(), law.pdf(0), law.ppf(0.3)) == ([], [(0, 1)], 0, 0)
    assert law.cdf([-1, 0, 1]).tolist() == [0, 1, 1]
    assert (law.stieltjes(2j), law.u(2j)) == (0.5j, 2j)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SampleCovariance([1, -0.5], None, 1), "eigenvalue -0.5"),
        (lambda: SampleCovariance([1, np.nan], None, 1), "eigenvalue nan"),
        (lambda: SampleCovariance([], None, 1), "list of real"),
        (lambda: SampleCovariance([1j], None, 1), "list of real"),
        (lambda: SampleCovariance([1, 2], [1], 1), "1 weights"),
        (lambda: SampleCovariance([1, 2], [2, -1], 1), "weight -1"),
        (lambda: SampleCovariance([1e-80, 1], None, 1), "1e-80"),
        (lambda: SampleCovariance([1, 2], [1, 1e-40], 0.01), "too little"),
        (lambda: SampleCovariance([1], None, 0), "c = 0"),
        (lambda: SampleCovariance([1], None, np.inf), "c = inf"),
        (lambda: SampleCovariance([1], None, 1).ppf(50), "q = 50"),
        (lambda: SampleCovariance([1], None, 1).ppf(1e-200), "too close"),
        (lambda: SampleCovariance([1], None, 1).pdf(1e-300), "too close"),
        (lambda: SampleCovariance([1], None, 1).pdf(1j), "complex"),
        (lambda: SampleCovariance([1], None, 1).stieltjes(0), "hard edge"),
        (lambda: SampleCovariance([1], None, 2).stieltjes([1, 0]), "atom"),
        (lambda: increasing_root(lambda x, _: (x * np.nan, x), *np.ones((4, 1))), "did not converge"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(RmtsymError, match=message):
        call()


def test_numeric_laws_load_neither_sympy_nor_scipy():
    code = "import sys, rmtsym.laws.tracy_widom; assert not {'sympy', 'scipy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
