"""Matrix identities, true and with one slip."""

import pytest
import sympy as sp

import rmtsym as rs


@pytest.mark.parametrize(
    "claim",
    [
        "A^{-1} - B^{-1} = A^{-1}(B - A)B^{-1}",
        r"(A+uv^\top)^{-1} = A^{-1} - \frac{A^{-1}uv^\top A^{-1}}{1+v^\top A^{-1}u}",
        "(A+UCV)^{-1} = A^{-1} - A^{-1}U(C^{-1}+VA^{-1}U)^{-1}VA^{-1}",
        "X inv(X'X + lam I_n) = inv(X X' + lam I_p) X",
        r"\operatorname{tr}(\mathbf{A}\mathbf{B}\mathbf{C}) = \operatorname{tr} \mathbf C\mathbf A\mathbf B",
        r"\|x-y\|^2 = \|x\|^2+\|y\|^2-2x^\top y",
        "A, B = symmetric(p); (AB)' = BA",
        "Q = (A - zI)^{-1}; Q A = I + z Q",
        "Q(z) = (A - zI)^{-1}; Q(z) A = I + z Q(z)",
    ],
)
def test_identities_are_proved(claim):
    assert rs.check(claim).status == "proved"


@pytest.mark.parametrize(
    "claim", [r"\det(I+AB) = \det(I+BA)", r"\det(zI_p+AB) = z^{p-n}\det(zI_n+BA)", "det(2A) = 2^p det(A)"]
)
def test_determinants_agree_on_exact_samples(claim):
    assert rs.check(claim).status == "agrees"


@pytest.mark.parametrize(
    ("claim", "hint"),
    [
        ("A^{-1} - B^{-1} = A^{-1}(A - B)B^{-1}", "write B − A for A − B"),
        ("(AB)^T = A^T B^T", "write Bᵀ Aᵀ for Aᵀ Bᵀ"),
        ("x^T A y = y^T A x", "write Aᵀ for A"),
        ("AB = BA", "order of factors"),
    ],
)
def test_a_slip_is_refuted_and_repaired(claim, hint):
    verdict = rs.check(claim)
    assert verdict.status == "refuted"
    assert hint in verdict.hint


def test_the_counterexample_is_small_and_real():
    point, claim, target = rs.check("(A+B)^2 = A^2 + 2AB + B^2").counterexample
    A, B = point["A"], point["B"]
    assert A.shape == (2, 2)
    assert max(map(abs, [*A, *B])) == 1
    assert claim == A**2 + 2 * A * B + B**2 != (A + B) ** 2 == target


def test_sizes_matter_only_when_they_are_named():
    assert rs.check(r"\det(zI_p+AB) = \det(zI_n+BA)").status == "refuted"
    assert "square matrices, without which it fails" in rs.check("det(AB) = det(BA)").notes


def test_nothing_is_symmetric_unless_declared():
    assert rs.check("x' A y = y' A x").holds == "symmetric A"
    assert rs.check("x' A y = y' A x", where={"A": "symmetric"}).status == "proved"


def test_capitals_are_numbers_or_matrices_or_neither():
    assert rs.check("(E+V)^2 = E^2 + 2 E V + V^2").status == "proved"
    assert rs.check("P T = T P").status == "inconclusive"
    assert rs.check("P T = T P", where={"P": "matrix"}).status == "refuted"
    assert rs.check("AB = BA", where={"A": "scalar", "B": "scalar"}).status == "proved"


def test_sympy_matrices_do_not_commute():
    p = sp.Symbol("p", positive=True)
    A, B = rs.matrix("A", p, p), rs.symmetric_matrix("B", p)
    assert rs.check(A.inv() - B.inv(), A.inv() * (B - A) * B.inv()).status == "proved"
    assert rs.check(A * B, B * A).status == "refuted"


@pytest.mark.parametrize(
    "claim", ["tr(A) = A", "Q(z)' = Q(z)", "tr(m(z) A) = z m tr(A)", "E[X X^T] = I", "A'/B = A' inv(B)"]
)
def test_what_has_no_meaning_as_an_identity_is_refused(claim):
    with pytest.raises(rs.RmtsymError):
        rs.check(claim)


@pytest.mark.parametrize(
    ("claim", "status"),
    [
        (r"\|A - B\|_{\mathrm F}^2 = \|A\|_F^2 + \|B\|_F^2 - 2\operatorname{tr}(A^\top B)", "proved"),
        (r"\|x\|_2^2 = x^\top x", "proved"),
        (r"\|AB\|_F = \|A\|_F \|B\|_F", "refuted"),
    ],
)
def test_a_norm_may_say_which_it_is(claim, status):
    assert rs.check(claim).status == status


@pytest.mark.parametrize(
    ("claim", "status"),
    [
        (r"\langle Ax, y \rangle = \left\langle x, A^\top y \right\rangle", "proved"),
        (r"\langle Ax, y \rangle = \langle x, Ay \rangle", "refuted"),
        (r"\|a + z\|^2 = \|a\|^2 + 2⟨a, z⟩ + \|z\|^2", "proved"),
        (r"\langle A, B \rangle_F = \operatorname{tr}(B A^\top)", "proved"),
        (r"(I + uv^\top)^{-1} = I - {uv^\top \over 1 + \langle v, u \rangle}", "proved"),
        (r"\langle 2q, 2q \rangle \langle 2r, 2r \rangle = \langle 2q, 2r \rangle^2", "refuted"),
        ("(q + r)^T (q + r) (s + k)^T (s + k) = ((q + r)^T (s + k))^2", "refuted"),
        (r"\|c x/n\| = c\|x\|/n", "agrees"),
        (r"\|k x\| = k\|x\|", "refuted"),
        ("log(det(I + 1e-60 A A')) = 0", "refuted"),
    ],
)
def test_inner_products_and_norms(claim, status):
    assert rs.check(claim).status == status


def test_a_point_outside_what_is_assumed_refutes_nothing():
    assert rs.check("tr(k A) = tr(A)", assume="k = 1").status == "inconclusive"


def test_a_term_too_many_is_named():
    assert rs.check("(A + B)^T = A^T + B^T + A").hint == "a term is wrong: write Aᵀ + Bᵀ for Aᵀ + Bᵀ + A"
