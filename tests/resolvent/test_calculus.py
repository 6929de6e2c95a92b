from dataclasses import replace

import numpy as np
import pytest
import sympy as sp

import rmtsym as rs
from rmtsym.core.printing import text

p, n, lam = sp.symbols("p n lam", positive=True)
z, I, E, Tr = sp.Symbol("z", negative=True), sp.Identity(p), rs.expectation, sp.Trace
A, C, K = rs.symmetric_matrix("A", p), rs.symmetric_matrix("C", p), rs.symmetric_matrix("K", n)
B, U, V, D = rs.matrix("B", p, p), rs.matrix("U", p, n), rs.matrix("V", n, p), rs.matrix("D", n, n)
u, v, W = rs.vector("u", p), rs.vector("v", p), rs.wigner_matrix("W", p)
X, x = rs.gaussian_matrix("X", p, n, covariance=C), rs.gaussian_matrix("x", p, 1, covariance=C, mean=u)
Y = rs.gaussian_matrix("Y", p, n, covariance=C, column_covariance=K, mean=U)
Q = (X * X.T / n - z * I).inverse()

SIZES = {p: 3, n: 5, lam: 0.8, z: -0.6}


def number(expr):
    """NumPy's value on fixed matrices. It shares nothing with verify()."""
    if isinstance(expr, sp.MatrixSymbol):
        M = np.random.default_rng(ord(expr.name)).normal(size=[SIZES.get(k, 1) for k in expr.shape])
        return M + M.T if expr == expr.T else M
    if isinstance(expr, sp.Identity | sp.ZeroMatrix):
        return np.eye(*(SIZES.get(k, 1) for k in expr.shape)) * isinstance(expr, sp.Identity)
    if isinstance(expr, sp.BlockMatrix):
        return np.block([list(map(number, row)) for row in expr.blocks.tolist()])
    if not expr.has(sp.MatrixExpr):
        return float(expr.subs(SIZES))
    first, *rest = map(number, expr.args)
    if expr.is_Mul:
        for factor in rest:
            first = np.dot(first, factor)
        return first
    if isinstance(expr, sp.MatPow):
        return np.linalg.matrix_power(first, int(expr.exp))
    unary = {sp.Transpose: np.transpose, sp.Trace: np.trace, sp.Determinant: np.linalg.det}
    return sum(rest, first) if expr.is_Add else first ** rest[0] if rest else unary[type(expr)](first)


IDENTITIES = [
    ("resolvent_identity", A.I - B.I, "A⁻¹(B − A)B⁻¹"),
    ("resolvent_identity", 1 + lam * Tr(C * (B.I - A.I) * B), None),
    ("resolvent_identity", u.T * A.I * v - v.T * C.I * u, None),
    ("push_through", (U * V + lam * I).I * U, "U(VU + λI)⁻¹"),
    ("push_through", Tr(D * V * (2 * U * V / n - z * I).I * B * U), None),
    ("sylvester", sp.Determinant(U * V + lam * I), "λ^(p − n)·det(VU + λI)"),
    ("sylvester", 1 / sp.Determinant(B - 3 * u * v.T), None),
    ("co_resolvent", Tr((U * V + lam * I).I), "(p − n)/λ + Tr[(VU + λI)⁻¹]"),
    ("co_resolvent", 1 / (1 + Tr(Q) / n), None),
    ("block_inverse", sp.BlockMatrix([[B, U], [V, D]]).I, None),
    ("block_inverse", sp.BlockMatrix([[B, u], [v.T, sp.ZeroMatrix(1, 1)]]).I, None),
    ("woodbury", (B + U * V).I, "B⁻¹ − B⁻¹U(I + VB⁻¹U)⁻¹VB⁻¹"),
    ("woodbury", Tr(A * (C + (B - lam * U * D * V).I).I), None),
    ("sherman_morrison", (B + u * v.T).I, None),
    ("sherman_morrison", v.T * (B + U * V - lam * A * u * v.T) ** -2 * u, None),
    ("cancel", Q * X * X.T / n, "I + zQ"),
    ("cancel", Tr(X.T * Q * Q * X), None),
    ("expand", (B + u * v.T).T ** 2 * (A - 0.5 * B.I), None),
]


@pytest.mark.parametrize(("rule", "expr", "printed"), IDENTITIES)
def test_an_identity_keeps_the_value(rule, expr, printed):
    proof = getattr(rs.proof(expr, Q=Q), rule)()
    assert proof.exact and len(proof.steps) == 1 and proof.expr != proof.start
    assert np.allclose(number(proof.expr), number(expr), rtol=1e-8, atol=1e-10)
    assert printed in (None, text(proof.sides[1]))
    assert proof.verify().status == "passed"


def test_a_term_chooses_the_update():
    proof = rs.proof((A + u * u.T + 2 * v * v.T).I).sherman_morrison(2 * v * v.T)
    assert {text(R.arg) for R in proof.expr.atoms(sp.Inverse)} == {"A + uuᵀ"}


@pytest.mark.parametrize(
    ("expr", "printed"),
    [
        (sp.Derivative(Q, z), "Q²"),
        (sp.Derivative(Tr(A * Q), z, 2), "2·Tr[AQ³]"),
        (sp.Derivative(sp.log(sp.Determinant(A + lam * C)), lam), "Tr[C(A + λC)⁻¹]"),
    ],
)
def test_derivatives(expr, printed):
    proof = rs.proof(expr, Q=Q).resolvent_derivative()
    assert text(proof.sides[1]) == printed
    assert proof.verify().status == "passed"


def test_stein_gives_the_moments_of_wishart_and_wigner_matrices():
    assert rs.proof(E(Tr(V * X))).stein().expr == 0
    second = rs.proof(E(sp.MatMul(X, X.T, X, X.T))).stein().stein().expr
    assert np.allclose(number(second), number(n * (n + 1) * C * C + n * Tr(C) * C))
    assert np.allclose(number(rs.proof(E(W * B * W)).stein().expr), number(Tr(B) * I + B.T))
    assert np.isclose(number(rs.proof(E(Tr(V * X) ** 2)).stein().expr), number(Tr(V * C * V.T)))


@pytest.mark.parametrize(
    "expr",
    [
        Y.T * B * Y * Tr(Y * V),
        Y * V * Y,
        Tr(Y.T * B * (Y * Y.T / n + I).I * Y),
        (x.T * A * x) ** 2,
        W * (W * W / p + A).I * W,
    ],
)
def test_stein_agrees_with_simulation(expr):
    assert rs.proof(E(expr)).stein().verify().status == "passed"


@pytest.fixture(scope="module")
def silverstein_bai():
    delta = E(Tr(C * Q)) / n
    Qbar = (C / (1 + delta) - z * I).inverse()
    proof = rs.proof(E(Tr(B * Q)) / p, Q=Q, delta=delta, Qbar=Qbar).resolvent_identity(Q, Qbar)
    return proof.leave_one_out().trace_lemma().rank_one_perturbation().burkholder()


def test_leaving_one_out_reaches_the_deterministic_equivalent(silverstein_bai):
    assert text(silverstein_bai.sides[1]) == "Tr[BQ\u0304]/p"
    assert [step.validity for step in silverstein_bai.steps] == ["exact", "mean", "exact", *["limit"] * 3]
    assert not silverstein_bai.exact
    assert silverstein_bai.verify().status == "passed"


@pytest.mark.parametrize("k", range(6))
def test_a_planted_wrong_step_fails(silverstein_bai, k):
    step = silverstein_bai.steps[k]
    wrong = replace(step, after=step.after * sp.Rational(103, 100))
    assert replace(silverstein_bai, steps=(wrong,)).verify().status == "failed"


def test_a_limit_that_holds_only_in_the_mean_fails():
    proof = rs.proof(x.T * A * x / p).trace_lemma()
    assert np.isclose(number(proof.expr), number((Tr(C * A) + Tr(u.T * A * u)) / p))
    assert proof.verify().status == "passed"
    wrong = replace(proof.steps[0], before=Tr(x.T * v) ** 2, after=Tr(v.T * C * v) + Tr(u.T * v) ** 2)
    assert replace(proof, steps=(wrong,)).verify().status == "failed"


def test_asides_keep_the_expression():
    for proof in (rs.proof(A + W / p).weyl(W / p), rs.proof(E(Tr(Q)) / p).interpolation()):
        assert proof.expr == proof.start and proof.steps[0].source
        assert proof.verify().status == "passed"


def test_a_dimension_still_grows_when_its_matrix_is_gone():
    proof = rs.proof(E(Tr(X * X.T)) / p**2 + Tr(A) / p**2).stein().leading_order()
    assert proof.expr == n * Tr(C) / p**2


def test_verify_finds_sizes_at_which_the_inverses_exist():
    proof = rs.proof(Tr(sp.MatMul(X, (X.T * X).I, X.T))).cancel()
    assert proof.expr == n and "needs n ≤ p" in str(proof)
    assert proof.verify().status == "passed"
    with pytest.raises(rs.RmtsymError, match="singular"):
        proof.verify(p=3, n=5)


fixed, y = rs.gaussian_matrix("f", 3, 1), rs.gaussian_matrix("y", p, 1)
thin = rs.matrix("T", p, 2).T * X * rs.matrix("S", n, 2)
REFUSALS = [
    (lambda: rs.proof("A + B"), "SymPy expression"),
    (lambda: rs.proof(U * A), "do not fit"),
    (lambda: rs.proof(Tr(U)), "do not fit"),
    (lambda: rs.proof(A**sp.S.Half), "outside the calculus"),
    (lambda: rs.proof(sp.Inverse(u * u.T)), "no inverse"),
    (lambda: rs.proof(A + rs.matrix("A", p, p)), "Two different symbols"),
    (lambda: rs.proof(Q, C=Q), "Two different symbols"),
    (lambda: rs.proof((A + B + C) ** 8), "more than 500 terms"),
    (lambda: rs.proof(A.I + B.I).resolvent_identity(), "does not apply"),
    (lambda: rs.proof(Tr(A.I) ** 2 - Tr(B.I) ** 2).resolvent_identity(), "does not apply"),
    (lambda: rs.proof(Q).resolvent_identity(Q, D), "same shape"),
    (lambda: rs.proof((U * V + A).I * U).push_through(), "does not apply"),
    (lambda: rs.proof(Tr(A * Q)).co_resolvent(), "does not apply"),
    (lambda: rs.proof(Q).sherman_morrison(), "does not apply"),
    (lambda: rs.proof(Tr(Q * X * X.T)).stein(), "rs.expectation"),
    (lambda: rs.proof(E(X * Y.T)).stein(), "Pass one of: X, Y"),
    (lambda: rs.proof(E(Y * Y.T)).leave_one_out(), "independent columns"),
    (lambda: rs.proof(E(X * X.T * X * V)).leave_one_out(), "does not apply"),
    (lambda: rs.proof(x.T * (A + x * x.T / p).I * x / p).trace_lemma(), "independent"),
    (lambda: rs.proof(E(Tr(X * X.T * X * X.T)) / p**3).leave_one_out().trace_lemma(), "independent"),
    (lambda: rs.proof(x.T * A * x).trace_lemma(), "may not vanish"),
    (lambda: rs.proof(x.T * v * v.T * x).trace_lemma(), "does not apply"),
    (lambda: rs.proof(1 / (Tr(y.T * y) / p - 1)).trace_lemma(), "denominator vanishes"),
    (lambda: rs.proof(fixed.T * fixed).trace_lemma(), "dimensions that grow"),
    (lambda: rs.proof(Tr((A + x * x.T).I)).rank_one_perturbation(), "may not vanish"),
    (lambda: rs.proof(u.T * (A + x * x.T).I * u).rank_one_perturbation(), "does not apply"),
    (lambda: rs.proof(Tr(Q)).nash_poincare(), "may not vanish"),
    (lambda: rs.proof(1 / (1 + Tr(u.T * y) ** 2)).nash_poincare(), "fluctuations"),
    (lambda: rs.proof(Tr((sp.Identity(2) + thin * thin.T).I)).nash_poincare(), "may not vanish"),
    (lambda: rs.proof(Tr(Y * Y.T) / p**2).burkholder(), "independent columns"),
    (lambda: rs.proof(A + B).weyl(B), "symmetric"),
    (lambda: rs.proof(sp.Derivative(Tr(Q), n)).resolvent_derivative(), "depends on n"),
    (lambda: rs.proof(Q).expand().verify(w=1), "takes real numbers"),
    (lambda: rs.proof(Q).expand().verify(z=1), "assumptions"),
]


@pytest.mark.parametrize(("attempt", "message"), REFUSALS)
def test_refusals(attempt, message):
    with pytest.raises(rs.RmtsymError, match=message):
        attempt()


def test_a_proof_prints_everywhere(silverstein_bai, pdflatex):
    for output in (str(silverstein_bai), silverstein_bai._repr_markdown_(), silverstein_bai.latex()):
        assert "Trace lemma (in the limit only; cites Bai and Silverstein 2010" in output
    assert "U+" not in silverstein_bai.latex()
    assert "Trace lemma" not in rs.document("Title", silverstein_bai, steps=False).source
    blocks = rs.proof(sp.BlockMatrix([[A, U], [V, D]]).I).block_inverse()
    pdflatex(rs.document("Title", silverstein_bai, blocks, rs.proof(A + W).weyl(W)).source)
