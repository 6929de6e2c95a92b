"""Densities, CDFs, edges and transforms, through the public interface."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from mpmath import mp

import rmtsym as rs
from rmtsym.report.data import as_data

LAWS = json.loads((Path(__file__).parents[1] / "data" / "laws.json").read_text())
MP = rs.marchenko_pastur


def covariance_law(entry):
    population = entry["population"]
    if isinstance(population, str):
        population = 0.5 ** np.abs(np.subtract.outer(np.arange(1000), np.arange(1000)))
    return rs.sample_covariance(population, entry["c"])


def column(entry, key):
    return np.array([float(point[key]) for point in entry["points"]])


def marchenko_pastur_transform(c, z):
    z = np.asarray(z, complex)
    return (1 - c - z + np.sqrt(z - (1 - c**0.5) ** 2) * np.sqrt(z - (1 + c**0.5) ** 2)) / (2 * c * z)


@pytest.mark.parametrize("name", LAWS["sample_covariance"])
def test_sample_covariance_laws_match_the_reference(name):
    entry = LAWS["sample_covariance"][name]
    law, x = covariance_law(entry), column(entry, "x")
    np.testing.assert_allclose(law.support(), np.array(entry["support"], float), rtol=1e-10)
    assert law.atoms() == [(float(a["x"]), float(a["mass"])) for a in entry["atoms"]]
    np.testing.assert_allclose(law.cdf(x), column(entry, "cdf"), rtol=0, atol=1e-10)
    # The points come within 1e-9 of an edge, where rounding x already moves the density by 1e-7.
    np.testing.assert_allclose(law.pdf(x), column(entry, "density"), rtol=1e-6)


@pytest.mark.parametrize("name", [x for x in LAWS["sample_covariance"] if not x.startswith("ar1")])
def test_a_mixture_of_one_class_is_that_sample_covariance(name):
    entry = LAWS["sample_covariance"][name]
    law = rs.covariance_mixture([entry["population"]], entry["c"])
    np.testing.assert_allclose(law.support(), np.array(entry["support"], float), rtol=1e-9)
    np.testing.assert_allclose(law.cdf(column(entry, "x")), column(entry, "cdf"), rtol=0, atol=1e-10)


@pytest.mark.parametrize("name", ["mp_c2", "atoms_1_3_7_c0.1", "atoms_1_3_7_c1_hard_edge"])
def test_evalf_gives_the_reference_to_28_digits(name):
    entry = LAWS["sample_covariance"][name]
    law, point = covariance_law(entry), entry["points"][2]
    with mp.workdps(40):
        assert mp.almosteq(law.pdf.evalf(30, x=point["x"]), mp.mpf(point["density"]), 1e-28)
        assert mp.almosteq(law.cdf.evalf(30, x=point["x"]), mp.mpf(point["cdf"]), 1e-28)
        assert mp.almosteq(law.edges.upper.evalf(30), mp.mpf(entry["support"][-1][1]), 1e-28)


def test_published_check_values_come_out():
    law = MP(0.5)
    expected = [0.5615528128, -0.3596117968, 2.5968757626, -0.1703243955 + 1.0102153218j]
    assert law.stieltjes([-1, 4, 0.05, 1 + 0.5j]) == pytest.approx(expected, abs=1e-10)
    assert law.cdf(1.1) - law.cdf(0.9) == pytest.approx(0.0843260943, abs=1e-10)
    assert MP(4).cdf(5) == pytest.approx(0.9234672298540704, abs=1e-14)
    general = rs.sample_covariance([1, 3, 7], 0.5)
    assert general.stieltjes(-1) == pytest.approx(0.3651675019, abs=1e-10)
    assert general.companion().stieltjes(-1) == pytest.approx(0.6825837510, abs=1e-10)
    # That check divides by p = 200, not by n = 400.
    assert (2 * rs.covariance_mixture([1, 3], 0.5, [1, 3])).stieltjes(-1) == pytest.approx(
        0.2525672552, abs=1e-10
    )
    kernel = rs.inner_product_kernel("sign", 0.5)
    assert kernel.stieltjes(1j) == pytest.approx(-0.0781668809 + 0.5314485053j, abs=1e-10)
    assert rs.kesten_mckay(3).pdf(0) == pytest.approx(0.1500527193595177, rel=1e-14)


@pytest.mark.parametrize("c", [0.01, 0.5, 1, 4])
def test_the_transform_is_the_branch_with_two_principal_roots(c):
    z = np.array([-3, 1.01, 40, 1 + 1e-9j, 1 - 1e-9j, -2 - 5j, 0.3j])
    own = rs.law(f"{c}*z*m^2 - (1 - {c} - z)*m + 1")
    for law in (MP(c), own):
        np.testing.assert_allclose(law.stieltjes(z), marchenko_pastur_transform(c, z), rtol=1e-10)
        assert law.stieltjes(1e200j) == pytest.approx(1e-200j, rel=1e-14, abs=0)


HARD = {
    "two atoms and a gap": lambda: rs.free_add(rs.discrete([0, 1], [3, 1]), rs.discrete([0, 2], [2, 1])),
    "projections": lambda: rs.free_multiply(rs.discrete([0, 1]), rs.discrete([0, 1])),
    "a cusp": lambda: rs.free_add(rs.semicircle(), rs.discrete([-1, 1])),
    "atoms at both ends": lambda: rs.wachter(0.5, 0.7),
    "the linear kernel": lambda: rs.inner_product_kernel("t", 0.5),
    "a far bump": lambda: rs.inner_product_kernel("sign", 1e-6),
    "singular features": lambda: rs.random_feature_spectrum("relu", 2, 3),
    "a reflection": lambda: 0.1 - 2 * MP(2),
    "an inverse across a gap": lambda: rs.free_add(rs.semicircle(0.1), rs.discrete([-1, 2])).inverse(),
    "an inverse less a Wishart": lambda: rs.free_add(MP(2).inverse(1), -MP(3)),
    "a singular mixture": lambda: rs.covariance_mixture([[1, 0, 2], [0, 0, 3]], 2),
}


@pytest.mark.parametrize("name", HARD)
def test_hard_laws_have_mass_one_and_invert_their_cdf(name):
    law = HARD[name]()
    nodes, weights = np.polynomial.legendre.leggauss(150)
    angle, mass = np.pi * (nodes + 1) / 2, sum(w for _, w in law.atoms())
    for lo, hi in law.support():
        density = law.pdf(lo + (hi - lo) * np.sin(angle / 2) ** 2)
        mass += (hi - lo) * np.pi / 4 * (weights * np.sin(angle)) @ density
    assert mass == pytest.approx(1, abs=2e-3 if name == "a cusp" else 1e-6)
    assert float(law.expect("exp(x/10^20)")) == pytest.approx(1, abs=1e-10)
    lo, hi = law.support()[0]
    x = lo + (hi - lo) * np.array([0.2, 0.7])
    np.testing.assert_allclose(law.ppf(law.cdf(x)), x, rtol=1e-8)
    assert law.cdf([-np.inf, np.inf]).tolist() == [0, 1]


def test_atoms_lie_where_ranks_put_them():
    assert rs.wachter(0.5, 0.7).atoms() == [(0, 0.5), (1, 0.3)]
    assert rs.inner_product_kernel("t", 0.25).atoms() == [(-1, 0.75)]  # the missing diagonal, p/p
    assert MP(2).inverse(0.1).atoms() == [(10, 0.5)]
    assert MP(0.25).companion().atoms() == [(0, 0.75)]
    assert rs.random_feature_spectrum("relu", 2, 3).atoms() == [(0, 5 / 6)]


def test_a_regularised_inverse_has_the_changed_density():
    y = np.array([0.4, 0.9, 2.0])
    x = 1 / y - 0.25
    expected = marchenko_pastur_transform(0.5, x).imag / np.pi / y**2
    np.testing.assert_allclose(MP(0.5).inverse(0.25).pdf(y), expected, rtol=1e-12)
    f = MP().inverse("g").pdf.subs(c=0.5, g=0.25)
    assert float(f.expr.subs(f.symbols[0], 0.9)) == pytest.approx(expected[1], rel=1e-12)


def test_the_companion_is_finite_at_zero_when_it_has_no_atom():
    law = MP(2).companion()
    assert law.stieltjes([0, 1e-12]) == pytest.approx([1, 1], rel=1e-10)
    assert law.stieltjes.evalf(25, z=0) == 1


def test_commuting_classes_give_one_law_in_any_basis_and_others_match_simulation():
    rng = np.random.default_rng(0)
    U = np.linalg.qr(rng.standard_normal((3, 3)))[0]
    a, b, z = np.array([1, 2, 5.0]), np.array([3, 0.5, 1]), 1 + 0.5j
    rotated = rs.covariance_mixture([U * a @ U.T, U * b @ U.T], 0.5)
    assert rotated.stieltjes(z) == pytest.approx(rs.covariance_mixture([a, b], 0.5).stieltjes(z), rel=1e-12)
    roots = [np.kron(np.eye(200), R) for R in (np.diag(a**0.5), U * b**0.5 @ U.T)]
    X = np.hstack([R @ rng.standard_normal((600, 600)) for R in roots])
    sampled = np.mean(1 / (np.linalg.eigvalsh(X @ X.T / 1200) - z))
    assert rs.covariance_mixture([np.diag(a), U * b @ U.T], 0.5).stieltjes(z) == pytest.approx(
        sampled, abs=4e-3
    )


def test_the_symbolic_marchenko_pastur_law_is_the_printed_one():
    law = MP()
    (c,), x = law.symbols, law.pdf.symbols[0]
    lo, hi = (1 - sp.sqrt(c)) ** 2, (1 + sp.sqrt(c)) ** 2
    assert [sp.expand(a - b) for a, b in zip(law.support()[0], (lo, hi), strict=True)] == [0, 0]
    assert law.atoms() == [(0, sp.Max(0, 1 - 1 / c))]
    assert sp.expand(law.pdf.expr.args[0][0] ** 2 - (x - lo) * (hi - x) / (2 * sp.pi * c * x) ** 2) == 0
    assert law.pdf(1, c=[0.5, 1]) == pytest.approx([1.75**0.5 / np.pi, 3**0.5 / 2 / np.pi], rel=1e-13)


def test_draws_follow_the_law_and_the_seed():
    draws = MP(2).rvs(20_000, random_state=0)
    assert np.array_equal(draws, MP(2).rvs(20_000, random_state=0))
    assert np.mean(draws == 0) == pytest.approx(0.5, abs=0.015)
    assert draws.mean() == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize("c", [0.25, 1, 9])
def test_tracy_widom_has_johnstones_centring_and_scale(c):
    p, n = 900, 900 / c
    law, total = MP(c).tracy_widom(p), n**0.5 + p**0.5
    assert law.loc == pytest.approx(total**2 / n, rel=1e-13)
    assert law.scale == pytest.approx(total * (n**-0.5 + p**-0.5) ** (1 / 3) / n, rel=1e-8)
    assert rs.semicircle().tracy_widom(p).scale == pytest.approx(p ** (-2 / 3), rel=1e-8)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: MP(0), "positive"),
        (lambda: MP("1 - a").subs(a=2), "not a law"),
        (lambda: MP(2).stieltjes(0), "atom"),
        (lambda: rs.kesten_mckay(2).stieltjes(2), "infinite"),
        (lambda: rs.free_multiply(MP(1), MP(1)).stieltjes(0), "infinite"),
        (lambda: rs.sample_covariance([1, -0.1], 0.5), "negative"),
        (lambda: rs.sample_covariance(rs.semicircle(), 0.5), "negative"),
        (lambda: MP(2).inverse(), "inverse"),
        (lambda: MP().inverse().moment(2)(c=2), "c < 1"),
        (lambda: MP(0.5) + "x", "own meaning"),
        (lambda: rs.inner_product_kernel("sign", "t"), "t has its own meaning"),
        (lambda: rs.kernel_clustering("sign", "t", 3).location(t=0.5), "t has its own meaning"),
        (lambda: MP(0.5).pdf(np.nan), "nan"),
        (lambda: MP(0.5).ppf(1.5), "probability"),
        (lambda: MP().cdf(1), "no value"),
        (lambda: rs.wachter(2, 0.5).tracy_widom(100), "atom"),
        (lambda: rs.law("m^2 - z*m + 1"), "one branch"),
        (lambda: rs.law("z = -1/m - m + m^3"), "probability law"),
        (lambda: rs.law("m = 1.001/(1 - z) - 0.001/(2 - z)"), "probability law"),
    ],
)
def test_bad_input_is_refused_with_its_reason(make, words):
    with pytest.raises(rs.RmtsymError, match=words):
        make()


def test_laws_pickle_export_and_typeset(pdflatex):
    laws = [
        MP(),
        rs.wachter(),
        rs.inner_product_kernel("sign"),
        rs.sample_covariance(np.arange(1.0, 50), 0.5),
    ]
    laws += [rs.covariance_mixture([1, 3], 0.5), rs.discrete([1, 2])]
    for law in laws:
        assert pickle.loads(pickle.dumps(law)) == law
        assert pickle.loads(pickle.dumps(law.pdf)).expr == law.pdf.expr
        json.dumps([as_data(x, steps=True) for x in (law.table(), law.cdf)])
    pdflatex(rs.document("Laws", *(law.table() for law in laws), MP().cdf).latex())
