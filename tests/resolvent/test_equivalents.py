"""Deterministic equivalents against published formulas, solved here independently."""

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from matplotlib.figure import Figure
from scipy.optimize import brentq

import rmtsym as rs
from rmtsym.resolvent.equivalents import continuation
from rmtsym.resolvent.equivalents.simulation import Draws

p, n, N, n1, n2, lam, mu = sp.symbols("p n N n1 n2 lam mu", positive=True)
A, B, C, T, C1, C2 = (rs.symmetric_matrix(name, p) for name in ("A", "B", "C", "T", "C1", "C2"))
beta, I, Tr = rs.vector("beta", p), sp.Identity(p), sp.Trace
X, Z = rs.gaussian_matrix("X", p, n, covariance=C), rs.gaussian_matrix("Z", p, n)
W, F = rs.wigner_matrix("W", p) / sp.sqrt(p), rs.gaussian_matrix("F", N, p) / sp.sqrt(p)
S, S0 = X * X.T / n, Z * Z.T / n
Q, Q0 = (S + lam * I).inverse(), (S0 + lam * I).inverse()
H = F.T * (F * S * F.T + lam * sp.Identity(N)).inverse() * F
BIAS, VARIANCE = lam**2 * beta.T * Q * C * Q * beta, Tr(Q * C * Q * S) / n


def wishart(seed, size=40):
    G = np.random.default_rng(seed).standard_normal((size, 2 * size))
    return G @ G.T / (2 * size)


C0, A0, B0 = map(wishart, range(3))
BETA = np.random.default_rng(3).standard_normal(40) / 6


def silverstein(ridge, count):
    """1 + delta, and the equivalent of the resolvent."""

    def resolvent(d):
        return np.linalg.inv(C0 / (1 + d) + ridge * np.eye(40))

    delta = brentq(lambda d: np.trace(C0 @ resolvent(d)) / count - d, 0, 1e9, xtol=1e-15)
    return 1 + delta, resolvent(delta)


def lines(f):
    return len(f.definitions) + 1


@pytest.mark.parametrize(("c", "ridge"), [(0.5, 0.3), (2, 0.01), (1, 5), (30, 1e-3)])
def test_marchenko_pastur_is_closed_and_takes_the_right_root(c, ridge):
    f = rs.equivalent(Tr(Q0) / p)
    expected = (c - 1 - ridge + np.sqrt((1 - c + ridge) ** 2 + 4 * c * ridge)) / (2 * c * ridge)
    assert f.form == "closed"
    assert f(p=100 * c, n=100, lam=ridge) == pytest.approx(expected, rel=1e-10)
    assert float(f.expr.subs({p: 100 * c, n: 100, lam: ridge})) == pytest.approx(expected, rel=1e-10)


def test_silverstein_bai_has_its_textbook_form():
    f = rs.equivalent(Q)
    assert str(f).splitlines()[:3] == ["Q̄", "where Q̄ = (C/(δ + 1) + λI)⁻¹", "  and δ = Tr[CQ̄]/n"]
    assert f(lam=0.2, n=30, C=C0) == pytest.approx(silverstein(0.2, 30)[1], abs=1e-11)


@pytest.mark.parametrize("other", [lam, mu])
def test_two_resolvents_with_matrices_that_do_not_commute(other):
    f = rs.equivalent(Tr(Q * A * (S + other * I).inverse() * B) / p)
    ridges = {"lam": 0.2, other.name: 0.7}
    (u, R), (v, P) = silverstein(ridges["lam"], 30), silverstein(0.7, 30)
    correction = (
        np.trace(A0 @ R @ C0 @ P) * np.trace(B0 @ R @ C0 @ P) / (30 * u * v - np.trace(C0 @ R @ C0 @ P))
    )
    assert len(f.unknowns) == len(ridges)
    assert f(n=30, A=A0, B=B0, C=C0, **ridges) == pytest.approx((np.trace(R @ A0 @ P @ B0) + correction) / 40)


def test_ridge_risk_of_hastie_and_others():
    values = {"lam": 0.1, "n": 100, "C": np.eye(200)}
    assert rs.equivalent(BIAS)(beta=np.full(200, 0.025**0.5), **values) == pytest.approx(2.530679410)
    assert rs.equivalent(VARIANCE)(**values) == pytest.approx(0.721571130)


def test_the_printed_equations_hold_at_the_solution():
    f, (u, _) = rs.equivalent(VARIANCE), silverstein(0.2, 30)
    (delta,), (equation,) = f.unknowns, f.equations
    value = Draws({C: C0, p: 40, n: 30, lam: 0.2, delta: u - 1}, None)
    assert value(equation.rhs) == pytest.approx(u - 1)
    assert value(f.expr) == pytest.approx(f(lam=0.2, n=30, C=C0))


def test_a_mixture_has_one_unknown_for_each_population():
    X1, X2 = (rs.gaussian_matrix(f"X{k}", p, m, covariance=D) for k, m, D in ((1, n1, C1), (2, n2, C2)))
    R = ((X1 * X1.T + X2 * X2.T) / (n1 + n2) + lam * I).inverse()
    f = rs.equivalent(lam**2 * beta.T * R * T * R * beta)
    assert len(f.unknowns) == 2
    assert lines(f) <= 6
    together = rs.equivalent(BIAS)(lam=0.3, n=50, C=C0, beta=BETA)
    assert f(lam=0.3, n1=20, n2=30, C1=C0, C2=C0, T=C0, beta=BETA) == pytest.approx(together)


def test_random_features_are_short_and_meet_bach():
    bias = rs.equivalent(beta.T * (I - H * S).T * C * (I - H * S) * beta)
    variance = rs.equivalent(Tr(H * C * H * S) / n)
    assert lines(bias) + lines(variance) <= 12
    assert len(str(bias)) + len(str(variance)) < 1200
    # Bach (2024), with fewer features than samples.
    kappa = brentq(lambda k: np.trace(C0 @ np.linalg.inv(C0 + k * np.eye(40))) - 10, 0, 100, xtol=1e-14)
    expected = kappa * BETA @ C0 @ np.linalg.solve(C0 + kappa * np.eye(40), BETA) / (1 - 10 / 30)
    assert variance(lam=0, n=30, N=10, C=C0) == pytest.approx(10 / 20)
    assert bias(lam=0, n=30, N=10, C=C0, beta=BETA) == pytest.approx(expected)


def test_a_formula_that_cancels_at_a_large_ridge_keeps_its_digits():
    # H tends to F'F/lam, whose square has known moments.
    expected = (100**2 * np.trace(C0 @ C0) + 100 * np.trace(C0) ** 2) / 40**2 / 30
    found = rs.equivalent(Tr(H * C * H * S) / n)(lam=1e9, n=30, N=100, C=C0)
    assert found * 1e18 == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(("count", "variance", "bias"), [(160, 1 / 3, 0), (10, 1 / 3, 0.75)])
def test_the_ridgeless_limit_on_both_sides(count, variance, bias):
    values = {"lam": 0, "n": count, "C": np.eye(40)}
    assert rs.equivalent(VARIANCE)(**values) == pytest.approx(variance, rel=1e-9)
    assert rs.equivalent(BIAS)(beta=np.eye(40)[0], **values) == pytest.approx(bias, rel=1e-9, abs=0)


def test_a_sweep_agrees_with_single_solutions():
    ridges = np.geomspace(1e-4, 100, 200)
    found = rs.equivalent(Tr(Q) / p)(lam=ridges, n=30, C=C0)
    assert found[::23] == pytest.approx(
        [np.trace(silverstein(x, 30)[1]) / 40 for x in ridges[::23]], rel=1e-9
    )


def test_fifty_digits():
    found = rs.equivalent(Tr(Q) / p).evalf(50, lam="1/10", n=20, C=np.eye(40))
    with mp.workdps(60):
        assert abs(mp.mpf(str(found)) - (9 + mp.sqrt(161)) / 4) < 1e-48


def test_weights_that_vanish_by_symmetry_are_not_divided_by():
    expected = mp.quad(lambda x: mp.sqrt(4 - x * x) / (2 * mp.pi) / (x * x + 0.5), [-2, 2])
    f = rs.equivalent(Tr((W * W + lam * I).inverse()) / p)
    assert f(p=10, lam=0.5) == pytest.approx(float(expected))


def test_a_sum_of_ensembles_comes_down_to_one_cubic():
    f = rs.equivalent(Tr((W + S0 + lam * I).inverse()) / p)
    m = f(p=50, n=100, lam=3)
    assert sp.degree(f.equations[0].lhs, *f.unknowns) == 3
    assert 1 / m == pytest.approx(3 - m + 1 / (1 + m / 2))  # R-transforms add


def test_moments_and_inversion_bias():
    assert sp.expand(rs.equivalent(Tr(S0**3) / p).expr - (1 + 3 * p / n + (p / n) ** 2)) == 0
    assert rs.equivalent(S.inverse())(n=160, C=C0) == pytest.approx(np.linalg.inv(C0) * 4 / 3)


def test_a_root_of_a_trace():
    f, values = rs.equivalent(sp.sqrt(Tr(Q * Q) / p)), {"lam": 0.4, "n": 30, "C": C0}
    assert f(**values) ** 2 == pytest.approx(rs.equivalent(Tr(Q * Q) / p)(**values))


def test_the_spectrum_is_a_law():
    ((low, high),) = rs.spectrum(S0, p=100, n=400).support()
    assert (low, high) == pytest.approx((0.25, 2.25))
    x, population = np.linspace(0.2, 3, 7), np.linalg.eigvalsh(C0)
    expected = rs.sample_covariance(population, 0.5).pdf(x)
    assert rs.spectrum(S, n=80, C=C0).pdf(x) == pytest.approx(expected, rel=1e-7)


def test_a_spectrum_whose_transform_vanishes_in_a_gap():
    left, right = rs.spectrum(W + A, A=np.repeat([-2, 2], 50)).support()
    expected = rs.free_add(rs.semicircle(), rs.discrete([-2, 2])).support()
    assert [*left, *right] == pytest.approx([x for pair in expected for x in pair])


def test_verify_passes_and_the_error_falls():
    report = rs.equivalent(Tr(Q * A * Q * B) / p).verify()
    assert report.status == "passed"
    assert report.comparisons[-1].error < report.comparisons[0].error / 2
    drawn = rs.plot(report, Figure().subplots()).lines[0]
    assert list(drawn.get_ydata()) == [row.error for row in report.comparisons]


def test_verify_catches_a_value_that_is_three_percent_off(monkeypatch):
    f = rs.equivalent(Tr(Q) / p)
    call = type(f).__call__
    monkeypatch.setattr(type(f), "__call__", lambda self, **values: 1.03 * call(self, **values))
    assert f.verify().status == "failed"


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: rs.equivalent(Tr(Q)), "no finite limit"),
        (lambda: rs.equivalent((X * X.T + lam * I).inverse()), "differ in size"),
        (lambda: rs.equivalent("X = gaussian(p, n); X X / n"), "match|transpose"),
        (lambda: rs.equivalent(S.inverse())(n=20, C=C0), "no bounded inverse"),
        (lambda: rs.equivalent(sp.HadamardProduct(S, S)), "not supported"),
        (lambda: rs.equivalent(sp.Determinant(Q)), "Determinant is not supported"),
        (lambda: rs.equivalent(sp.MatMul(*[Q, A] * 9)), "past the limits"),
        (lambda: rs.equivalent(A * B), "no random matrix"),
        (lambda: rs.equivalent(VARIANCE)(lam=0, n=40, C=C0), "no finite limit"),
        (lambda: rs.equivalent(Tr(Q0) / p)(lam=-10, p=1, n=2), "zero or more"),
        (lambda: rs.equivalent(Tr((W + lam * I).inverse()) / p)(lam=1, p=9), "no real solution"),
        (lambda: rs.equivalent(Q)(lam=1, n=9, C=-C0), "no negative one"),
        (lambda: rs.equivalent(Q)(lam=1, n=9, p=41, C=C0), "make them agree"),
        (lambda: rs.equivalent("X = gaussian(p, n, cov=C - I); X X'/n")(n=9, C=[0.9, 2]), "no negative one"),
        (
            lambda: rs.equivalent("X = gaussian(p, n, cov=a I); X X'/n")(p=2, n=9, a=[1, -1]),
            "aI is no covariance",
        ),
        (lambda: rs.equivalent("X = gaussian(p, n, cov=A B); X X'/n")(n=9, A=A0, B=B0), "not symmetric"),
        (
            lambda: rs.equivalent(S0 * A.inverse() * rs.matrix("M", p, p).inverse())(
                n=9, A=A0, M=A0[:, :3] @ B0[:3]
            ),
            "M is singular",
        ),
        (lambda: rs.equivalent("G = gaussian(p, p); tr(inv(G/sqrt(p) + I/2))/p"), "no bounded inverse"),
        (lambda: rs.equivalent("G = gaussian(2, 2); tr(G G') tr(X X')/(n p)"), "stays random"),
        (lambda: rs.equivalent("X = gaussian(p, n, cov=n I); X X'/n"), "no finite limit"),
        (lambda: rs.equivalent(sp.Max(Tr(Q) / p, 1)), "Max is not supported"),
        (lambda: rs.equivalent(sp.I * Tr(Q) / p), "must be real"),
        (lambda: rs.equivalent(Tr(Q0) / p)(lam=[], p=1, n=2), "lam is empty"),
        (lambda: rs.spectrum(A * S), "not its own transpose"),
    ],
)
def test_bad_input_is_refused_with_its_cause(attempt, cause):
    with pytest.raises(rs.RmtsymError, match=cause):
        attempt()


def test_latex_says_what_is_equivalent_to_what():
    f = rs.equivalent(Q)
    assert r"X X^{\top}" in f.latex().partition(r"\simeq")[0]
    assert r"\simeq" in f.latex()
    with pytest.raises(rs.RmtsymError, match="title"):
        rs.document(f, f)


@pytest.mark.parametrize("small", [1e-7, 1e-12])
def test_tiny_eigenvalues_are_not_taken_for_zeros(small):
    population = np.repeat([1, small], [40, 60])
    assert rs.equivalent(VARIANCE)(lam=0, n=200, C=population) == pytest.approx(1)  # p/(n - p)


@pytest.mark.parametrize("small", [1e-9, 1e-17])
def test_nor_are_they_by_evalf(small):
    found = rs.equivalent(VARIANCE).evalf(20, lam=0, n=200, C=np.repeat([1, small], [40, 60]))
    assert abs(found - 1) < 1e-19


def test_a_singular_covariance_can_leave_no_inverse():
    with pytest.raises(rs.RmtsymError, match="spectrum at"):
        rs.equivalent(Tr((X.T * X / n).inverse()) / n)(n=50, C=np.repeat([1, 0], [30, 70]))


def test_a_trace_as_the_ridge():
    f = rs.equivalent(Tr((S + Tr(S) / p * I).inverse()) / p)
    assert f(n=30, C=C0) == pytest.approx(np.trace(silverstein(np.trace(C0) / 40, 30)[1]) / 40)


def test_isotropic_random_features_need_one_cubic():
    R = F.T * (F * S0 * F.T + lam * sp.Identity(N)).inverse() * F
    f = rs.equivalent(Tr(R * R * S0) / n)
    assert sp.degree(f.equations[0].lhs, *f.unknowns) == 3
    values = {p: 40, n: 30, N: 50, lam: sp.Rational(1, 10)}
    roots = sp.Poly(f.equations[0].lhs.subs(values)).nroots()
    printed = [complex(f.expr.subs(values).subs(*f.unknowns, root)) for root in roots]
    expected = rs.equivalent(Tr(H * C * H * S) / n)(n=30, N=50, lam=0.1, C=np.ones(40))
    assert pytest.approx(expected) in printed
    assert f(p=40, n=30, N=50, lam=0.1) == pytest.approx(expected)


def test_spectra_of_an_inverse_and_of_a_small_deformation():
    edges = [1 / (1 + (1 + sign * 0.5**0.5) ** 2) for sign in (1, -1)]
    assert rs.spectrum((S0 + I).inverse(), p=100, n=200).support()[0] == pytest.approx(edges)
    assert rs.spectrum(W + A, A=[1, -1.5, 3]).mean() == pytest.approx(5 / 6)
    assert rs.spectrum(W + A, A=[2, -2]).mean() == 0


@pytest.mark.parametrize("ridge", [1e-11, 1e-17, 1e-30])
def test_at_the_interpolation_threshold_a_tiny_ridge_keeps_its_digits(ridge):
    f = rs.equivalent("X = gaussian(p, n, covariance=C); tr(inv(X X'/n + lam I))/p")
    expected = 2 / (ridge + np.sqrt(ridge**2 + 4 * ridge))  # Marchenko-Pastur with c = 1
    assert f(C=np.ones(5), n=5, lam=ridge) == pytest.approx(expected, rel=1e-9)


@pytest.mark.slow
def test_an_expression_with_too_many_traces_is_refused():
    with pytest.raises(rs.RmtsymError, match="traces, which is the limit"):
        rs.equivalent("tr(" + "X X'/n A X X'/n B " * 12 + ")/p")


def test_a_tiny_ridgeless_limit_is_not_taken_for_zero():
    # Tr S^-1/p tends to 1/(1 - c), and lam Tr Q/p to the share of zero eigenvalues.
    assert str(rs.equivalent(Tr(Q0) / p / 10**40).evalf(15, p=1, n=2, lam=0)) == "2.0e-40"
    assert [rs.equivalent(lam * Tr(Q0) / p).evalf(k, p=1, n=2, lam=0) for k in (1, 30)] == [0, 0]


a = sp.Symbol("a", real=True)


@pytest.mark.parametrize(
    "outer",
    [lambda m: a * m, lambda m: (1 - lam) * m, lambda m: (2 * p - n) / n * m, lambda m: abs(a) * m, sp.sqrt],
)
@pytest.mark.parametrize(("c", "ridge", "weight"), [(0.25, 0.5, 2), (3, 4, -2)])
def test_a_printed_closed_form_holds_where_a_factor_changes_sign(outer, c, ridge, weight):
    m = (c - 1 - ridge + np.sqrt((1 - c + ridge) ** 2 + 4 * c * ridge)) / (2 * c * ridge)
    point = {p: c, n: 1, lam: ridge, a: weight}
    printed = rs.equivalent(outer(Tr(Q0) / p)).expr
    assert float(printed.subs(point)) == pytest.approx(float(outer(sp.Float(m)).subs(point)))


def test_a_closed_form_says_where_it_is_outside_the_circular_law():
    f = rs.equivalent("G = gaussian(p, p); tr(inv(G/sqrt(p) + a I))/p")
    assert (f.expr, [x.relation for x in f.conditions]) == (1 / a, [a**2 - 1 > 0])


def test_the_scale_may_stand_in_the_covariance():
    Y = rs.gaussian_matrix("Y", p, n, covariance=C / n)
    found = rs.equivalent((Y * Y.T + lam * I).inverse())(lam=0.2, n=30, C=C0)
    assert found == pytest.approx(silverstein(0.2, 30)[1], abs=1e-11)


def test_positive_matrices_need_no_descent(monkeypatch):
    monkeypatch.delattr(continuation, "descend")
    f = rs.equivalent("X = gaussian(p, n, covariance=C); tr(inv(X X'/n - z A) A)/p")
    whitened = np.linalg.eigvals(np.linalg.solve(A0, C0)).real
    delta = brentq(lambda d: np.sum(whitened / (whitened / (1 + d) + 0.5)) / 90 - d, 0, 1e3, xtol=1e-14)
    assert f(n=90, z=-0.5, A=A0, C=C0) == pytest.approx(np.mean(1 / (whitened / (1 + delta) + 0.5)))


def test_a_matrix_keeps_its_digits_at_the_interpolation_threshold():
    assert rs.equivalent(Q0)(p=2, n=2, lam=1e-20) == pytest.approx(1e10 * np.eye(2), rel=1e-9)
    assert rs.equivalent(Q * S)(n=2, lam=0, C=C0[:2, :2]) == pytest.approx(np.eye(2), abs=1e-9)


def test_no_scalar_is_named_like_a_matrix():
    f = rs.equivalent(Tr(sp.MatMul(*[Q0, A] * 5)) / p)
    assert all(x.name[0].islower() for x, _ in f.definitions)


def ridgeless_bias(spectrum, n):
    """For p > n and a unit vector with equal entries (Hastie, Montanari, Rosset and Tibshirani 2022)."""
    k = np.exp(brentq(lambda x: np.sum(spectrum / (spectrum + np.exp(x))) - n, -200, 10, xtol=1e-14))
    return k**2 * np.mean(spectrum / (spectrum + k) ** 2) / (1 - np.sum((spectrum / (spectrum + k)) ** 2) / n)


DUAL_BIAS = "X = gaussian(p, n, covariance=C); b = vector(p); w = X inv(X'X/n + lam I) X' b/n - b; w' C w"


@pytest.mark.parametrize(("p", "n", "rate"), [(80, 30, 0.6), (200, 50, 0.8)])
@pytest.mark.parametrize("text", [DUAL_BIAS, DUAL_BIAS.replace("w' C w", "w' D w")])
def test_a_ridgeless_limit_keeps_its_digits_where_its_terms_cancel(text, p, n, rate):
    spectrum, f = rate ** np.arange(1.0, p + 1), rs.equivalent(text)
    matrices = dict.fromkeys({"C", "D"} & set(text), spectrum)
    found = f(**matrices, b=np.full(p, p**-0.5), n=n, lam=0)
    assert found == pytest.approx(ridgeless_bias(spectrum, n), rel=1e-8, abs=0)


def test_a_matrix_whose_terms_cancel_keeps_its_digits():
    f = rs.equivalent("X = gaussian(p, n, covariance=C); I - lam inv(X X'/n + lam I)")
    assert np.diag(f(C=np.array([1.0, 2, 3]), n=5, lam=1e15)) * 1e15 == pytest.approx([1, 2, 3], rel=1e-9)


def test_the_unknowns_of_a_separable_covariance_are_positive_as_papers_have_them():
    f = rs.equivalent("X = gaussian(p, n, covariance=C, column_covariance=D); tr(inv(X X'/n + lam I))/p")
    assert "Q̄₁ = (δ₂D + I)⁻¹\n  and Q̄₂ = (δ₁C + λI)⁻¹" in str(f)


def test_the_error_of_a_sketch_is_its_own_unknown():
    f = rs.equivalent("S = gaussian(p, k); tr(A - A S inv(S' A S) S' A)/p")
    assert str(f).startswith("δ\nwhere Q̄ = ((k/(δ·p))·A + I)⁻¹")


@pytest.mark.parametrize(("text", "factor"), [("inv(X X'/n + lam I)", 1), ("2 inv(X X'/n + lam I)", 2)])
def test_the_mean_eigenvalue_of_a_resolvent_is_the_stieltjes_transform(text, factor):
    m = max(np.roots([0.5 * 0.1, 1 - 0.5 + 0.1, -1]))  # c lam m^2 + (1 - c + lam) m = 1
    assert float(rs.spectrum(text, p=100, n=200, lam=0.1).mean()) == pytest.approx(factor * m, rel=1e-9)


def test_a_spectrum_with_weighted_columns_has_its_support_beside_its_atom():
    law = rs.spectrum("T = symmetric(n); X T X'/n", p=300, T=1.0 * (np.arange(200) < 80))
    assert law.support() == [pytest.approx([(300**0.5 + k * 80**0.5) ** 2 / 200 for k in (-1, 1)])]
    assert law.atoms() == [pytest.approx((0, 220 / 300))]


def test_a_random_projection_has_two_atoms():
    law = rs.spectrum("X = gaussian(p, n, covariance=C); X inv(X' X) X'", C=np.geomspace(0.3, 3, 30), n=20)
    assert law.cdf([-0.5, 0.5, 1.5]) == pytest.approx([0, 1 / 3, 1])
    assert float(law.var()) == pytest.approx(2 / 9)


def test_a_smoother_is_symmetric_because_its_factors_commute():
    edges = (1 + np.array([-1, 1]) * 0.5**0.5) ** 2
    law = rs.spectrum("S = X X'/n; S inv(S + I)", p=100, n=200)
    assert law.support() == [pytest.approx(edges / (1 + edges))]
    with pytest.raises(rs.RmtsymError, match="not its own transpose"):
        rs.spectrum("S = X X'/n; S inv(S + A)", A=np.arange(1.0, 11), n=20)


def test_moments_need_no_support_and_a_shift_keeps_a_hard_edge():
    spectrum = np.linspace(1, 2, 50)
    law = rs.spectrum("X = gaussian(p, n, covariance=C); X X'/n + lam I", C=spectrum, n=50, lam=2)
    assert (law.mean(), law.var()) == pytest.approx((3.5, spectrum.var() + 1.5**2), rel=1e-11)
    assert float(law.moment(1).evalf(25)) == pytest.approx(3.5, rel=1e-15)
    assert law.support()[0][0] == 2
