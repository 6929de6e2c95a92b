"""The user's notation reaches every symbol, and never changes what a formula means."""

import re

import pytest
import sympy as sp

import rmtsym as rs
from rmtsym.core import printing
from rmtsym.core.verification.report import Comparison, Report

RIDGE = "X = gaussian(p, n, covariance=C); Q = inv(X X'/n + lam I); tr(Q A Q B)/p"


def spelled(expr, **notation):
    return printing.notated(notation, lambda: printing.typeset(expr))


def test_names_steps_and_remarks_all_follow():
    notation = {"tau": r"\sigma^2", "d2": "b_2", "Phi": "F", "s": r"\sigma"}
    tex = rs.document("GELU", rs.activation("gelu").d2, notation=notation).latex()
    assert not re.search(r"\\tau|\\Phi|d_\{2\}|\bs\(", tex)
    assert r"b_{2} &= \frac{(\sigma^{2} + 2)^{2}}{8 \pi (\sigma^{2} + 1)^{3}}" in tex
    assert r"\sigma(t)" in tex and "$F$ is the standard normal CDF" in tex


def test_traces_and_matrices_follow_and_nothing_is_remembered():
    f = rs.equivalent(RIDGE)
    tex = rs.fragment(f, steps=True, notation={"C": r"\mathbf{\Sigma}", "lam": "gamma", "Q": "G"}).latex()
    assert not re.search(r"\bC\b|\bQ\b|\\lambda", tex)
    assert r"\operatorname{Tr}[\mathbf{\Sigma} \bar{G}]" in tex and r"covariance $\mathbf{\Sigma}$" in tex
    assert not re.search(r"Sigma|\bG\b", rs.fragment(f, steps=True).latex() + repr(f) + repr(f.steps))


def test_laws_proofs_conditions_and_checks_follow():
    assert not re.search(r"\bc\b", rs.marchenko_pastur().latex(notation={"c": "gamma"}))
    assert not re.search(r"\bq_", rs.activation("relu").kernel.latex(notation={"q": "Sigma"}))
    A, u = rs.matrix("A", "p", "p"), rs.vector("u", "p")
    tex = rs.proof((A + u * u.T).inverse()).sherman_morrison().latex(notation={"A": "M^*"})
    assert "(M^{*})^{-1}" in tex and not re.search(r"\bA\b", tex)
    row = Comparison("f", {"tau": 2}, "mpmath", 1.0, 2.0, 0.5, 1e-20, "failed")
    tex = Report((row,), 0).latex(notation={"tau": "v"})
    assert "$v = 2$" in tex and "tau" not in tex


@pytest.mark.parametrize(
    "source", ["x^2 - x", "y/x", "exp(-x/y)", "(x + y)^x", "y x^3/sqrt(x + 1)", "exp(y/x)"]
)
@pytest.mark.parametrize("spelling", ["a^2", "a/b", "a-b", "2a", r"\frac{a}{b}", r"\sqrt{a}", "-a"])
def test_a_compound_spelling_reads_back_as_the_substitution(source, spelling):
    expr = rs.formula(source).expr
    values = {"a": 3, "b": 2, "y": 5} | ({"a": "-3"} if spelling == "-a" else {})

    def value(f, **more):
        return f(**{name: (values | more)[name] for name in f.parameters})

    expected = value(rs.formula(source), x=float(value(rs.formula(spelling))))
    assert value(rs.formula(spelled(expr, x=spelling))) == pytest.approx(expected, rel=1e-12)


def test_scripts_are_never_doubled():
    x, s = sp.Symbol("x"), sp.Function("s")
    assert spelled(s(x).diff(x), s="f^*") == "(f^{*})'(x)"
    assert spelled(sp.Symbol("x_c") + x, x="b_1").count("(b_{1})_{c}") == 1
    assert spelled(x**2, x="b_1") == "b_{1}^{2}"


def test_names_are_replaced_at_once():
    x, y = sp.symbols("x y")
    assert spelled(x / y, x="y", y="x") == r"\frac{y}{x}"


def test_a_numbered_symbol_is_a_thing_apart_from_a_letter_that_occurs():
    a, a1 = sp.symbols("a a1")
    assert spelled(a1 / a, a="alpha") == r"\frac{a_{1}}{\alpha}"
    assert spelled(a1, a="alpha") == r"\alpha_{1}"


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("A vector a is fixed, and A is a matrix.", "A vector $b$ is fixed, and $M$ is a matrix."),
        ("See Lemma A.2 for a, A.", "See Lemma A.2 for $b$, $M$."),
        ("Take Aa and Tr[AĀ] at a = 1e-8.", r"Take $Mb$ and $\mathrm{Tr}[M\bar{M}]$ at $b$ = 1e-8."),
    ],
)
def test_a_sentence_changes_in_its_symbols_and_not_in_its_words(sentence, expected):
    assert printing.notated({"a": "b", "A": "M"}, lambda: printing.paragraph(sentence)) == expected


def test_a_power_in_a_sentence_brackets_its_base():
    assert r"(\sigma^{2})" in printing.notated({"tau": "σ²"}, lambda: printing.paragraph("It is τ³."))


@pytest.mark.parametrize(
    ("source", "notation", "words"),
    [
        ("x + y", {"x": "y"}, "x and y would both"),
        ("x + y", {"x": "b_1", "y": "b1"}, "x and y would both"),
        ("x + y", {"x": r"\bm{v}", "y": r"\mathbf v"}, "x and y would both"),
        ("tau + sigma", {"tau": r"\sigma^2"}, "tau and sigma would be confused"),
        ("exp(x)", {"x": "e"}, "x and e would both"),
        ("pi x", {"x": "pi"}, "x and pi would both"),
        ("x Phi(x)", {"x": "Phi"}, "x and Phi would both"),
        ("x + tau", {"lam": "y"}, "names lam, which occurs nowhere; the symbols are: tau, x"),
        ("tau", {"tau": "x", "τ": "y"}, "one symbol"),
        ("x", ["x"], "not a mapping"),
    ],
)
def test_a_map_that_would_mislead_is_refused(source, notation, words):
    with pytest.raises(rs.RmtsymError, match=words):
        rs.formula(source).latex(notation=notation)


@pytest.mark.parametrize("spelling", ["I", "X", r"\bar{Q}"])
def test_a_matrix_may_not_look_like_another(spelling):
    with pytest.raises(rs.RmtsymError, match="would both print"):
        rs.equivalent(RIDGE).latex(notation={"C": spelling})


@pytest.mark.parametrize(
    "spelling",
    [
        r"\input{a}",
        r"\def\a{b}",
        "a%",
        "{a",
        "a}",
        "a$",
        "a&b",
        "a^^41",
        "a^1^2",
        r"a\\",
        r"\bf",
        "",
        "2",
        "\beta",
        3,
    ],
)
def test_a_spelling_can_only_print(spelling):
    with pytest.raises(rs.RmtsymError, match="spelling"):
        rs.formula("x").latex(notation={"x": spelling})


def test_accepted_spellings_compile_under_powers(pdflatex):
    spellings = [
        r"\hat\theta_n",
        r"\mathcal{H}",
        "x'",
        r"\text{snr}",
        "λ₁²",
        r"\bm{\mu}",
        r"\ell^\star",
        "snr",
    ]
    f = rs.formula("x^2 + x_c^3")
    pdflatex(rs.document("T", *(rs.fragment(f, notation={"x": x}) for x in spellings)).latex())
    assert spelled(sp.Symbol("x") ** 2, x=r"\vx") == r"\vx^{2}"
