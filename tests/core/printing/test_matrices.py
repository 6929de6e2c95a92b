import pytest
import sympy as sp

from rmtsym.core.notation import NormalisedTrace
from rmtsym.core.printing import aligned, latex, text

p, n, lam = sp.symbols("p n lam", positive=True)
a, b = sp.symbols("a b", commutative=False)
A, B, Qbar = (sp.MatrixSymbol(name, p, p) for name in ("A", "B", "Qbar_1"))
X, x, I = sp.MatrixSymbol("X", p, n), sp.MatrixSymbol("x", p, 1), sp.Identity(p)
form = sp.Trace(x.T * A * x)


@pytest.mark.parametrize(
    ("expr", "unicode", "tex"),
    [
        (X * X.T / n, "XXᵀ/n", r"\frac{1}{n} X X^{\top}"),
        ((A - lam * I).inverse(), "(A − λI)⁻¹", r"(A - \lambda I)^{-1}"),
        (B * A * Qbar, "BAQ\u0304₁", r"B A \bar{Q}_{1}"),
        (sp.Trace(B * A) / p, "Tr[BA]/p", r"\frac{1}{p} \operatorname{Tr}[B A]"),
        (1 + NormalisedTrace(B * A), "1 + tr[BA]", r"1 + \operatorname{tr}[B A]"),
        (sp.Determinant(A), "det(A)", r"\operatorname{det}(A)"),
        (A[0, 1], "A_{0,1}", "A_{0,1}"),
        (sp.Transpose(A * B), "(AB)ᵀ", r"(A B)^{\top}"),
        (sp.Inverse(A.T), "(Aᵀ)⁻¹", r"(A^{\top})^{-1}"),
        (sp.MatMul(A, -B, A), "A(−B)A", "A (-B) A"),
        (sp.MatAdd(A, sp.MatMul(-1, A + B)), "A − (A + B)", "A - (A + B)"),
        (1 + form / n, "1 + xᵀAx/n", r"1 + \frac{1}{n} x^{\top} A x"),
        (form**2, "(xᵀAx)²", r"(x^{\top} A x)^{2}"),
        (form * B, "(xᵀAx)B", r"(x^{\top} A x) B"),
        (b * a / b, "b·a·b⁻¹", "b a b^{-1}"),
        (
            sp.BlockMatrix([[A, x]]),
            "((A, x))",
            r"\left(\begin{smallmatrix} A & x \end{smallmatrix}\right)",
        ),
    ],
)
def test_matrices_print_as_in_a_paper(expr, unicode, tex):
    assert (text(expr), latex(expr)) == (unicode, tex)


def test_a_matrix_named_i_is_not_the_identity():
    assert text(sp.MatrixSymbol("I", p, p)) != text(I)


def test_a_long_product_breaks_and_keeps_its_order():
    names = [f"A_{k}" for k in range(50, 10, -1)]
    rows = aligned([(B, "=", sp.MatMul(*(sp.MatrixSymbol(name, p, p) for name in names)))])
    assert r"\\" in rows
    places = [rows.index(f"A_{{{name[2:]}}}") for name in names]
    assert places == sorted(places)


def test_a_power_of_a_trace_is_bracketed():
    assert text(sp.Trace(sp.MatrixSymbol("C", 3, 3)) ** 2) == "(Tr[C])²"
