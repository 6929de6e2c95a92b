"""Typed text gives the matrix expression built by hand, or a refusal that points at the fault."""

import random

import pytest
import sympy as sp

import rmtsym as rs
from rmtsym.resolvent.text import legend, read_expression

p, n, N, lam, n1, n2 = sp.symbols("p n N lam n1 n2", positive=True)
z, a = sp.symbols("z a", real=True)
I, Tr = sp.Identity(p), sp.Trace
A, B, C = (rs.symmetric_matrix(name, p) for name in "ABC")
X, W, u = rs.gaussian_matrix("X", p, n), rs.wigner_matrix("W", p), rs.vector("u", p)
S = X * X.T / n
Q = (S + lam * I).inverse()
WITH_Q = "u = vector(p); Q = inv(X X'/n + lam I); "


@pytest.mark.parametrize(
    "text",
    [
        "Q = inv(X X'/n + lam I); Tr(Q A Q B)/p",
        "Q = (XXᵀ/n + λI)⁻¹\n\ntr(QAQB)/p\n",
        "Q = inverse(X @ X.T / n + lam * eye(p)); trace(Q @ A @ Q @ B) / p;",
        "Q := (X*X^T/n\n  + lambda*I_p)^-1; m = 1/p tr[Q A Q B]",
        "X ~ gaussian(p, n); A, B = symmetric(p); Q = (1/n X transpose(X) + lamI)**(-1); tr(QAQB)/p",
        r"Q = \left(\frac{1}{n} \mathbf{X} X^{\top} + \lambda I\right)^{-1}; \frac1p \mathrm{tr}(QAQB)",
    ],
)
def test_every_spelling_gives_the_same_expression(text):
    assert read_expression(text) == Tr(Q * A * Q * B) / p


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("inv(XX^T/n - zI)", (S - z * I).inverse()),
        ("X X'/n + epsilonI", S + sp.Symbol("epsilon", real=True) * I),
        ("-X X'/n + 0.1 A - B", -S + A / 10 - B),
        ("X X'/n - (A - B)", S - (A - B)),
        ("X X'/n/a*2", 2 * S / a),
        ("W = wigner(p); W/√p + n^(-1) X X'", W / sp.sqrt(p) + S),
        ("Y = gaussian(p, n); (A Y)'", rs.gaussian_matrix("Y", p, n).T * A),
        ("M = matrix(p, p); M' A", rs.matrix("M", p, p).T * A),
        ("(I - A) X (2I)^-1", (I - A) * X / 2),
        ("X = gaussian(p, n); inv(X'X/n + lam I)", (X.T * X / n + lam * sp.Identity(n)).inverse()),
        ("mu = positive; mu A", sp.Symbol("mu", positive=True) * A),
        ("AB = symmetric(p); AB", rs.symmetric_matrix("AB", p)),
        ("n = n1 + n2; X", rs.gaussian_matrix("X", p, n1 + n2)),
        ("p = 30; X", rs.gaussian_matrix("X", 30, n)),
        ("a = 1/N; F = gaussian(N, 2p); a F", rs.gaussian_matrix("F", N, 2 * p) / N),
        (WITH_Q + "Q^2 A", Q**2 * A),
        (WITH_Q + "lam² u'Qu", lam**2 * u.T * Q * u),
        (WITH_Q + "1/(1 + u' Q u)", 1 / (1 + Tr(u.T * Q * u))),
        (WITH_Q + "(u' Q u) A", Tr(u.T * Q * u) * A),
    ],
)
def test_text_is_the_expression_built_by_hand(text, expected):
    assert read_expression(text) == expected


def test_a_gaussian_matrix_declares_its_covariances_and_mean():
    T, M = rs.symmetric_matrix("T", n), rs.matrix("M", p, n)
    found = read_expression("X = gaussian(p, n, covariance=C, column_covariance=T, mean=M); X")
    assert found == rs.gaussian_matrix("X", p, n, C, T, M)
    assert read_expression("X = gaussian(p, n, cov=C + a I); X").covariance == C + a * I


def test_the_legend_shows_every_default():
    assert legend(read_expression("tr(A inv(X X'/n - z I))/p")) == (
        "X: p×n Gaussian, with covariance I; A: p×p deterministic symmetric; n, p: positive; z: real."
    )


@pytest.mark.parametrize(
    ("text", "message", "culprit"),
    [
        ("X X/n", "Cannot multiply X (p×n) by X (p×n)", "X/n"),
        ("A + X", "Cannot add A (p×p) and X (p×n)", "X"),
        ("X X'/n + lam", "Multiply the scalar by I", "lam"),
        ("X + I", "not square", "I"),
        ("2 inv(X)", "not square", "inv(X)"),
        ("tr(X)", "no trace", "tr(X)"),
        ("tr(I)", "size of I is unknown", "tr(I)"),
        ("X X'/A", "Cannot divide", "A"),
        ("C^(1/2) Z", "covariance=C", "C^(1/2) Z"),
        ("A^13", "up to 12", "A^13"),
        ("X X'/2n", "inside the denominator", "n"),
        ("X/n^1/2", "inside the exponent", "/2"),
        ("A^2^3", "which power", "^3"),
        ("X + W", "W is not declared", "W"),
        ("X'X/n", "p×n or n×p", "X'X/n"),
        ("A' X", "may not be symmetric", "A' X"),
        ("tr(C X X')", "may or may not be the covariance", "X X')"),
        ("beta' X", "vector(p)", "beta' X"),
        ("A v", "v is not declared", "v"),
        ("X X'/np", "'np' is not declared", "np"),
        ("exp(A)", "'exp' is not declared", "exp(A)"),
        ("Q = inv(A); Q(z)", "takes no argument", "(z)"),
        ("Q = A\n- B", "could continue", "- B"),
        ("A; B", "Only the last", "A; B"),
        ("Q = A; A = matrix(p, p); Q", "already in use", "A = matrix(p, p); Q"),
        ("n1 A + n_1 B", "one name or two", "n_1 B"),
        ("I = A; I", "meaning of its own", "I = A; I"),
        ("X = gaussian(p); X", "number of sizes", "gaussian(p); X"),
        ("X = gaussian(p, n, var=2); X", "var cannot stand here", "var=2); X"),
        ("X = gaussian(p, -3); X", "dimension -3", "X = gaussian(p, -3); X"),
        ("inv(A", "never closed", "(A"),
        ("tr A", "needs brackets", "tr A"),
        ("A ⊙ B", "not read", "⊙ B"),
        ("A/0", "Division by zero", "0"),
        ("inv(A - A)", "no inverse", "inv(A - A)"),
    ],
)
def test_a_refusal_points_at_the_fault(text, message, culprit):
    with pytest.raises(rs.RmtsymError) as refusal:
        read_expression(text)
    said, line, caret = str(refusal.value).split("\n")
    assert message in said
    assert line[caret.index("^") :] == culprit


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" ;\n", "empty"),
        ("A" + " " * 10_000, "limit is 10000"),
        ("A + " * 500 + "A", "limit is 1000"),
        ("(" * 41 + "A" + ")" * 41, "40 levels"),
        ("A" + "'" * 100, "40 levels"),
        ("((9^999)^999)^999 A", "400 digits"),
        ("Q0 = A; " + "".join(f"Q{k + 1} = Q{k} B Q{k} + A; " for k in range(30)) + "Q30", "5000 parts"),
    ],
    ids=lambda x: x[:14],
)
def test_the_limits_hold(text, message):
    with pytest.raises(rs.RmtsymError, match=message):
        read_expression(text)


@pytest.mark.parametrize("code", ["open({!r}, 'w')", "__import__('pathlib').Path({!r}).touch()"])
@pytest.mark.parametrize("frame", ["{}", "Q = {}; Q", "X = gaussian({}, n); X"])
def test_text_is_never_run(code, frame, tmp_path):
    with pytest.raises(rs.RmtsymError):
        read_expression(frame.format(code.format(str(tmp_path / "ran"))))
    assert not list(tmp_path.iterdir())


def test_any_string_of_tokens_is_read_or_refused_in_the_parsers_own_words():
    rng = random.Random(0)
    words = [*"XAIpn2()'+-*/^;,=", "inv(", "tr(", "gaussian(", "lam", "^-1", "√", r"\frac", "Q", "I_p", "\n"]
    for _ in range(2000):
        try:
            assert isinstance(read_expression(" ".join(rng.choices(words, k=rng.randint(1, 7)))), sp.Expr)
        except rs.RmtsymError as refusal:
            assert "SymPy can hold" not in str(refusal)
