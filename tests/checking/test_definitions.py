"""Definitions as papers write them. The values are textbook ones, typed by hand."""

import numpy as np
import pytest
import sympy as sp

import rmtsym as rs

x, tau = sp.Symbol("x"), sp.Symbol("tau", positive=True)
EXACT = [
    (r"\mathbb{E}[\operatorname{erf}(\sqrt\tau\,\xi)^2]", r"\frac2\pi\arcsin\frac{2\tau}{1+2\tau}"),
    ("E[relu(sqrt(tau) xi)^2]", "tau/2"),
    ("E[relu(t)]^2", "tau/(2 pi)"),
    (r"\mathbb{E}_{x\sim\mathcal{N}(0,\tau)}\left[|x|\right]", r"\sqrt{2\tau/\pi}"),
    (r"\mathbb E\, \cos(\xi)", "e^{-1/2}"),
    (r"\mathbb{E}[y^2], \quad y \sim \mathcal N(\mu, \sigma^2)", r"\mu^2 + \sigma^2"),
    ("E[x y + x^2], x, y ~ N(0, 2)", "2"),
    (r"\operatorname{Var}[\xi^2]", "2"),
    ("Cov[xi, xi^3]", "3"),
    ("E[(xi^2 - E[xi^2])^2]", "2"),
    (r"\mathbb{P}(\xi > a)", r"\Phi(-a)"),
    (r"\mathbb{E}_\xi[e^{i t\xi}]", "e^{-t^2/2}"),
    ("E[sign(u) sign(v)]", "(2/pi) asin(q12/sqrt(q1 q2))"),
    (r"E[x y], (x, y) \sim N((1, 2), \begin{pmatrix} 2 & r \\ r & 3 \end{pmatrix})", "r + 2"),
    (r"\int_{-\infty}^{\infty} x^4 e^{-x^2/2}/\sqrt{2\pi}\,dx", "3"),
    (r"\int_0^\infty x e^{-x^2/2}\,\mathrm{d}x", "1"),
    (r"\int_0^a e^{-x^2} dx", r"\frac{\sqrt\pi}{2}\operatorname{erf}(a)"),
    (r"\int_0^1\int_0^y x y\,dx\,dy", "1/8"),
    (r"\int x^3\,d\mu_{MP}(x)", "1 + 3c + c^2"),
    (r"\int x^4\,\mu_{\mathrm{sc}}(dx)", "2"),
    (r"\frac{1}{2\pi i}\oint_{|z|=1}\frac{z^2}{z-1/3}\,dz", "1/9"),
    (r"\oint_{|z-i|=1}\frac{z\,dz}{z^2+1}", r"\pi i"),
    (r"\frac{d}{d\tau}\mathbb{E}[\cos(\sqrt\tau\xi)]", r"-e^{-\tau/2}/2"),
    (r"\frac{\partial^2}{\partial a\,\partial b} a^2b^3", "6 a b^2"),
    (r"\sum_{k=1}^{n} k^2", "n(n+1)(2n+1)/6"),
    (r"\sum_{r=0}^{2}\frac{1}{r+1}\binom{3}{r}\binom{2}{r}c^r", "1 + 3c + c^2"),
    (sp.Integral(x**2 * sp.exp(-(x**2) / 2), (x, -sp.oo, sp.oo)), "sqrt(2 pi)"),
    (sp.Derivative(tau**3, tau), "3 tau^2"),
    (r"\sum_{k=0}^{5}\binom{3}{k}", "8"),
    ("Var[xi_1 + i xi_2]", "2"),
    (r"1 + {a + 1 \over b}^2", "1 + (a + 1)^2/b^2"),
    (r"\left(1 + {1 \over \tau} \over 2\right) + \sqrt{\tau \over 4}", "1/2 + 1/(2 tau) + sqrt(tau)/2"),
    (r"{d \over dx} \sin x", "cos(x)"),
    (r"{n \choose 2}", "n(n-1)/2"),
]


@pytest.mark.parametrize(("definition", "value"), EXACT)
def test_a_definition_is_proved_equal_to_its_value(definition, value):
    assert rs.check(value, definition).status == "proved"


@pytest.mark.parametrize(
    ("integral", "value"),
    [
        (r"\int_{-2}^2 \frac{x^2\sqrt{4-x^2}}{2\pi}dx", "1"),
        (r"\int_{-1}^1 \frac{dx}{\sqrt{1-x^2}}", "pi"),
        (r"\int_0^\infty \frac{dx}{1+x^2}", "pi/2"),
        (r"\int_0^1 \log x\,dx", "-1"),
        (r"\int_0^\pi \cos x\,dx", "0"),
    ],
)
def test_quadrature_tells_the_value_from_one_that_is_off_in_the_25th_digit(integral, value):
    assert rs.check(value, integral).status == "agrees"
    assert rs.check(f"{value} + 10^(-25)", integral).status == "refuted"


def test_a_divergent_integral_has_no_value():
    assert rs.check(r"\int_{-1}^1 \frac{dx}{x} = 0").status == "inconclusive"


def test_the_verdict_says_how_the_variable_was_read():
    assert "ξ ~ N(0, 1)" in rs.check("E[xi^2] = 1").notes
    assert "t ~ N(0, τ)" in rs.check("E[t^2] = tau").notes


@pytest.mark.parametrize(
    ("claim", "reason"),
    [
        ("E[x^2] = 1", "a law is missing"),
        ("E[exp(t xi)] = exp(t^2/2)", "could be random"),
        (r"\mathbb E(\xi-1)^2 = 2", "inside the mean or outside"),
        (r"\mathbb{E}\,\xi/(1+\xi^2) = 0", "also stands outside"),
        (r"\int \frac{dx}{1+x^2} = \arctan x", "antiderivative"),
        (r"\int x\,\mu(dx) = 1", "law mu is not known"),
        (r"\oint_\Gamma z\,dz = 0", "must be a circle"),
        (r"\sum_{i=1}^n x_i = n x_i", "depends on the index"),
        (r"\frac{dm}{dz} = 0", "how this depends on z"),
        (r"\sum_{k=1}^{999}\sum_{j=1}^{999} 1 = 1", "limit"),
        (r"{a \over b \over c} = a", "Add braces"),
        (r"\langle x^2 \rangle = 1", "For a mean"),
        ("Cov[xi, i xi] = i", "conjugate"),
        ("d/da E[tanh(xi) step(xi - a)] = 0", "jumps as a varies"),
        ("tau", "must be an equation"),
        ("", "empty"),
        ("\frac{1}{2} = 1/2", "control character"),
    ],
)
def test_what_is_unclear_is_refused(claim, reason):
    with pytest.raises(rs.RmtsymError, match=reason):
        rs.check(claim)


def test_a_closed_form_keeps_the_conditions_of_its_integral():
    verdict = rs.check(r"\int \frac{\mu(dx)}{x} = \frac{1}{|1-c|}", law=rs.marchenko_pastur())
    assert verdict
    assert "c < 1" in verdict.reason


def test_an_integral_against_a_law_changes_sign_with_its_limits():
    assert rs.check(r"\int_2^0 \mu(dx)", "-1/2", law=rs.semicircle())


def test_a_real_pole_is_tried_on_both_sides_of_the_spectrum():
    claim, law = r"\frac{1-c-z-\sqrt{(1-c-z)^2-4cz}}{2cz}", rs.marchenko_pastur()
    assert rs.check(claim, r"\int\frac{\mu(dt)}{t-z}", law=law, assume="z < 0")
    assert rs.check(claim, r"\int\frac{\mu(dt)}{t-z}", law=law).status == "refuted"


def test_a_complex_claim_must_be_right_in_both_parts():
    where = {"m": rs.semicircle().stieltjes}
    assert rs.check("m(i) = i (sqrt(5) - 1)/2", where=where)
    assert "imaginary part" in rs.check("m(i) = i (sqrt(5) + 1)/2", where=where).reason


def test_primes_count_kinks_and_jumps_inside_a_mean():
    assert rs.check(r"\mathbb{E}[\sigma''(t)]^2/4 = \frac{1}{8\pi\tau}", where={"sigma": "relu"})
    with pytest.raises(rs.RmtsymError, match="derivative of a jump"):
        rs.check(r"\sigma'(x) = 0", where={"sigma": "sign"})


def test_a_mean_without_closed_form_is_differentiated_by_prices_theorem():
    assert rs.check(r"\frac{d}{d\tau} E[\log\cosh(t)] = E[\sigma'(t)]/2", where={"sigma": np.tanh})


def test_where_symbols_and_assume_give_names_their_meaning():
    relu = rs.activation("relu")
    assert rs.check("d_1 + v = 1/4 + 2tau", where={"d1": relu.d1, "v": "2tau"})
    assert rs.check(r"d_2 = \frac{1}{8\pi s^2}", relu.d2, symbols={"s": "sqrt(tau)"})
    assert rs.check("1/(8 pi)", relu.d2, assume="tau = 1")
    assert rs.check("abs(1 - c) = 1 - c", assume=["c < 1"])
    assert rs.check("t if t > 0 else 0", relu)
    with pytest.raises(rs.RmtsymError, match="in terms of itself"):
        rs.check("v", "1", where={"v": "w", "w": "v"})


def test_a_formulas_own_latex_is_read_back():
    for f in (rs.activation("elu").d0, rs.spike(rs.semicircle()).alignment):
        assert rs.check(f.latex(), f).status == "proved"


# 1/sqrt(2 pi) = 0.398942280401432677...
@pytest.mark.parametrize(
    "claim", ["0.3989", "0.40", "3.99e-1", r"3.99\times10^{-1}", 0.39894, "0.3989422..."]
)
def test_a_bare_decimal_agrees_if_it_is_right_to_its_digits(claim):
    assert rs.check(claim, "E[relu(xi)]").status == "agrees"


@pytest.mark.parametrize("claim", ["0.3990", "0.400", "0.3989422", "-0.3989", "0.3989 + 0", 0.39895])
def test_a_wrong_digit_or_a_decimal_in_an_expression_is_refuted(claim):
    assert rs.check(claim, "E[relu(xi)]").status == "refuted"


def test_a_decimal_is_exact_against_a_parameter_and_proved_when_equal():
    assert rs.check("0.04", rs.activation("relu").d2).status == "refuted"
    assert rs.check(0.25, rs.activation("relu").d1).status == "proved"


@pytest.mark.parametrize(
    ("claim", "target", "holds"),
    [
        ("ell^2/((c+ell)^2 (ell^2-c))", "int mu(dx)/(x - rho)^2", True),
        ("1 + (rho ell/(1+ell)) int mu(dx)/(x - rho)", "0", True),
        ("ell^2/((c+ell)^2 (ell^2+c))", "int mu(dx)/(x - rho)^2", False),
    ],
)
@pytest.mark.parametrize("assume", ["ell > sqrt(c)", "ell > 2 sqrt(c)"])
def test_a_pole_may_be_given_by_cases(claim, target, holds, assume):
    law = rs.marchenko_pastur()
    where = {"rho": rs.spike(law, "multiplicative").location}
    verdict = rs.check(claim, target, where=where, law=law, assume=assume)
    assert verdict if holds else verdict.status == "refuted"
