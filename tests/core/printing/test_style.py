"""Formulas come out as an author would write them."""

import pytest
import sympy as sp
from sympy import Rational, exp, pi, sqrt

from rmtsym.core.mean import Mean
from rmtsym.core.printing import glossary, latex, paragraph, text
from rmtsym.core.special import Dawson, OwenT, Phi, Phi2, VoigtK, VoigtL

tau, q1, q2, c = sp.symbols("tau q1 q2 c", positive=True)
t, u, v, a, alpha, xi, rho, q12 = sp.symbols("t u v a alpha xi rho q12", real=True)
z, k, s = sp.Symbol("z"), sp.Symbol("k", integer=True), sp.Function("s")
half = Rational(1, 2)
elu = sp.Piecewise((t, t > 0), (exp(t) - 1, True))


def lazy(operation, *args):
    return operation(*args, evaluate=False)


BOTH = [
    (
        (tau + 2) ** 2 / (8 * pi * (tau + 1) ** 3),
        "(τ + 2)²/(8π(τ + 1)³)",
        r"\frac{(\tau+2)^{2}}{8\pi(\tau+1)^{3}}",
    ),
    (tau / sqrt(2 * pi) / sqrt(tau + 1), "τ/√(2π(τ + 1))", r"\frac{\tau}{\sqrt{2\pi(\tau+1)}}"),
    (sqrt(tau / (2 * pi)), "√(τ/(2π))", r"\sqrt{\frac{\tau}{2\pi}}"),
    (
        sp.Max(t, 0) ** 2 - alpha * sp.erf(t),
        "max(t, 0)² − α·erf(t)",
        r"\max(t,0)^{2}-\alpha\operatorname{erf}(t)",
    ),
    (exp(tau / 2) * Phi(-sqrt(tau)), "exp(τ/2)·Φ(−√τ)", r"e^{\tau/2}\,\Phi(-\sqrt{\tau})"),
    (
        2 / pi * sp.asin(2 * tau / (2 * tau + 1)),
        "(2/π)·arcsin(2τ/(2τ + 1))",
        r"\frac{2}{\pi}\arcsin\frac{2\tau}{2\tau+1}",
    ),
    (exp(-9 / (2 * tau)) / 4, "exp(−9/(2τ))/4", r"\frac{1}{4}e^{-9/(2\tau)}"),
    (tau * (1 - 2 / pi), "(1 − 2/π)τ", r"\left(1-\frac{2}{\pi}\right)\tau"),
    (
        elu,
        "{t if t > 0; exp(t) − 1 otherwise}",
        r"\begin{cases}t&\text{if}t>0\\e^{t}-1&\text{otherwise}\end{cases}",
    ),
    (2 * sp.Heaviside(t), "2·1{t > 0}", r"2\cdot\mathbf{1}\{t>0\}"),
    (lazy(sp.hermite_prob, 3, t), "He₃(t)", r"\mathrm{He}_{3}(t)"),
    (Phi2(t, u, rho), "Φ₂(t, u; ρ)", r"\Phi_{2}(t,u;\rho)"),
    (Dawson(t) + OwenT(t, a), "D(t) + T(t, a)", r"\operatorname{D}(t)+T(t,a)"),
    (2.5e-8 * t, "2.5·10⁻⁸·t", r"2.5\cdot10^{-8}t"),
    (sp.sin(t) ** 2, "sin(t)²", r"\sin^{2}(t)"),
    (sp.Symbol("T") * (t + 1), "T·(t + 1)", r"T\cdot(t+1)"),
    (Mean.of(s(t), t, 0, tau), "E[s(t)]", r"\mathbb{E}[s(t)]"),
    (Mean.of(s(t), t, a, 2), "E_{t ~ N(a, 2)}[s(t)]", r"\mathbb{E}_{t\sim\mathcal{N}(a,2)}[s(t)]"),
    (sp.Integral(s(t), (t, 0, sp.oo)), "∫_0^∞ s(t) dt", r"\int_{0}^{\infty}s(t)\,dt"),
    (sp.binomial(k, 2), "binomial(k, 2)", r"\binom{k}{2}"),
]

TEXT = [
    (sqrt(2) / 2, "1/√2"),
    (3 / sqrt(2 * tau), "3/√(2τ)"),
    (sqrt(q1) * sqrt(q2), "√(q₁q₂)"),
    (sqrt(3) / 2, "√3/2"),
    (sqrt(2) / (4 * sqrt(pi)), "1/(2√(2π))"),
    (1 - c - z, "1 − c − z"),
    (sp.expand((a + c) ** 2), "a² + 2a·c + c²"),
    (1.0 * t, "t"),
    (t + Rational("0.044715") * t**3, "t + 0.044715t³"),
    (Rational("1.0507009873554804934193349852946") * t, "1.0507009873554804934193349852946t"),
    (Rational(1, 3000), "1/3000"),
    (t / (1 + exp(-t)), "t/(1 + exp(−t))"),
    (abs(abs(t) - 1), "abs(|t| − 1)"),
    (sp.uppergamma(a, t), "Γ(a, t)"),
    (lazy(sp.Mul, half, tau + 2), "(τ + 2)/2"),
    (lazy(sp.Mul, 2, lazy(sp.Mul, 3, t)), "2·3t"),
    (lazy(sp.Mul, -1, -t), "−(−t)"),
    (lazy(sp.Mul, -1, t + 1), "−(t + 1)"),
    (lazy(sp.Add, t, lazy(sp.Mul, -1, u - 1)), "t − (u − 1)"),
    (lazy(sp.Add, 1, 1), "1 + 1"),
    (lazy(sp.Pow, -2, 2), "(−2)²"),
    (lazy(sp.Pow, half, t), "(1/2)^t"),
    (lazy(sp.Pow, t**2, 3), "(t²)³"),
    (lazy(sp.Pow, 1 / t, -1), "1/(1/t)"),
    (lazy(sp.Pow, elu, 2), "{t if t > 0; exp(t) − 1 otherwise}²"),
    (t * sp.Piecewise((1, t > a), (0, True)), "t·1{t > a}"),
    (sp.Heaviside(1 - t), "1{t < 1}"),
    (sp.Heaviside(t, 1), "1{t ≥ 0}"),
    (sp.Piecewise((0, t < -3), (t, t < 3), (3, True)), "{0 if t < −3; t if −3 ≤ t < 3; 3 otherwise}"),
    (Mean.of(s(xi), xi, 0, 1), "E[s(ξ)]"),
    (Mean.of(s(t), t, 0, 1), "E_{t ~ N(0, 1)}[s(t)]"),
    (Mean.of(s(xi), xi, 0, 1, 1), "E[ξ·s(ξ)]"),
    (Mean.of(t + 1, t, 0, tau, 3), "E[(t + 1)·He₃(t/√τ)]/√(3!)"),
    (Mean.of(s(t), t, 0, tau, 2) ** 2, "(E[s(t)·He₂(t/√τ)]/√2)²"),
    (1 / Mean.of(s(t), t, 0, tau, 2), "1/(E[s(t)·He₂(t/√τ)]/√2)"),
    (Mean(s(u) * s(v), [u, v], [0, 0], [[q1, q12], [q12, q2]]), "E[s(u)·s(v)]"),
    (Mean(u * v, [u, v], [0, a], [[1, rho], [rho, 1]]), "E_{(u, v) ~ N((0, a), ((1, ρ), (ρ, 1)))}[u·v]"),
    (s(2 * t).diff(t), "2·s'(2t)"),
    (sp.Function("s'")(u), "s'(u)"),
    (sp.Sum(t**k / sp.factorial(k), (k, 0, sp.oo)) ** 2, "(∑_{k = 0}^∞ t^k/k!)²"),
    (sp.Limit(s(t), t, 0), "lim_{t → 0⁺} s(t)"),
    (exp(t).series(t, 0, 3), "1 + t + t²/2 + O(t³)"),
    (sp.Eq(t, 1) | (t > 2), "t = 1 or t > 2"),
    (sp.re(z) + sp.I * sp.im(z), "Re(z) + i·Im(z)"),
    (sp.Tuple(t, -sp.oo), "(t, −∞)"),
    (sp.CRootOf(z**5 - z + 1, 0), "CRootOf(z⁵ − z + 1, 0)"),
]


@pytest.mark.parametrize(("expr", "unicode", "tex"), BOTH)
def test_both_printers_follow_paper_style(expr, unicode, tex):
    assert text(expr) == unicode
    assert latex(expr).replace(" ", "") == tex


@pytest.mark.parametrize(("expr", "unicode"), TEXT)
def test_text_reads_as_typed_by_hand(expr, unicode):
    assert text(expr) == unicode


@pytest.mark.parametrize("x", [z, t])
def test_roots_stay_apart_where_one_root_is_another_branch(x):
    assert text(sqrt(x - 1) * sqrt(x + 1)).count("√") == 2


def test_a_coefficient_is_not_slashed_in_front_of_other_factors():
    numerator = 1 + 2 / pi * sp.erf(t + u + v + a + alpha + rho)
    assert r"\frac{2}{\pi} \operatorname{erf}" in latex(numerator / sp.erf(t))


def test_an_argument_keeps_its_brackets_when_a_factor_follows():
    assert latex(sp.log(t / 2) * sp.sin(t)).startswith(r"\log\!\left(\frac{t}{2}\right)")


def test_a_branch_that_overlaps_an_earlier_one_says_else():
    assert r"\text{else if }t < 3" in latex(sp.Piecewise((0, t < a), (t, t < 3), (1, True)))


def test_a_long_exponent_comes_down_to_the_line():
    assert latex(exp(-((t + u + v + a) ** 2) / (2 * tau + 1))).startswith(r"\exp")


def test_everything_compiles_even_nodes_that_only_sympy_knows(pdflatex):
    greek = sp.Symbol("ξ")
    others = [
        sp.Matrix([[greek, 1]]),
        sp.Interval(0, greek),
        sp.FiniteSet(sp.Function("σ")(t)),
        sp.besselj(1, t),
    ]
    others += [sp.Derivative(t * a, t, 2), sp.DiracDelta(t, 1) ** 2, sp.zoo, sp.nan, sp.erfinv(t) ** 2, 3]
    exprs = [row[0] for row in BOTH + TEXT] + others
    assert all(latex(expr).isascii() and "\n" not in latex(expr) + text(expr) for expr in exprs)
    body = "\n".join(rf"\[{latex(expr)}\]" for expr in exprs)
    pdflatex(
        rf"\documentclass{{article}}\usepackage{{amsmath,amssymb}}\begin{{document}}{body}\end{{document}}"
    )


def test_the_glossary_names_only_what_occurs():
    assert glossary(OwenT(t, a) + Phi(t) * Phi(a)) == ["Φ is the standard normal CDF", "T is Owen's function"]
    assert glossary(sp.erf(t)) == []
    assert len(glossary(VoigtK(t, a) * VoigtL(t, a))) == 2
    assert "Hermite" in glossary(Mean.of(s(t), t, 0, tau, 2))[0]


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("So √(nℓ) and 1/√2 are roots.", r"So $\sqrt{n\ell}$ and $1/\sqrt{2}$ are roots."),
        ("Then C⁻¹ + xxᵀ = 2, say.", r"Then $C^{-1} + xx^{\top} = 2$, say."),
        ("It is (I + M)^(1/2).", "It is $(I + M){}^{1/2}$."),
        ("Take Aₐ and f″(τ).", r"Take $A_{a}$ and $f{}''(\tau)$."),
        ("See El Karoui et al. (2013).", "See El Karoui et al. (2013)."),
        ("It is √(the rest).", r"It is ${\surd}$(the rest)."),
    ],
)
def test_a_formula_in_a_sentence_is_set_whole(sentence, expected):
    assert paragraph(sentence) == expected


def test_roots_of_unknown_sign_stay_apart():
    """At a = b = -1 their product is -1, and the root of ab is 1."""
    a, b = sp.symbols("a b", real=True)
    assert latex(sp.sqrt(a) * sp.sqrt(b)).count(r"\sqrt") == 2


def test_a_tiny_decimal_has_an_exponent():
    assert latex(sp.Rational(15, 10**26)) == r"1.5 \cdot 10^{-25}"


def test_coefficients_lead_and_powers_rise_after_a_constant():
    c, z, E = sp.symbols("c z E", positive=True)
    assert latex(E * c) == "c E"
    assert latex(1 - c - c * z) == "1 - c - c z"


def test_the_norm_of_a_hermite_polynomial_joins_a_root_of_two():
    t, q = sp.Symbol("t", real=True), sp.Symbol("q", positive=True)
    assert text(Mean.of(sp.tanh(t), t, 0, q, 2) / (sp.sqrt(2) * q)).endswith("He₂(t/√q)]/(2q)")
