"""Typed text and LaTeX are read as their writer means them."""

import pytest
import sympy as sp
from sympy import Abs, Max, Min, Piecewise, Rational, cos, exp, log, sin, sqrt, tanh

from rmtsym.core.parsing import canonical_name, parse, read_function, symbol
from rmtsym.core.special import Phi

t, x, u, a, b, c, p, alpha, ell = sp.symbols("t x u a b c p alpha ell", real=True)
tau = sp.Symbol("tau", positive=True)
relu = Max(t, 0)
step = Piecewise((1, t > 0), (0, True))
elu = Piecewise((t, t > 0), (alpha * (exp(t) - 1), True))


def real(name):
    return sp.Symbol(name, real=True)


# Each value, with the texts that mean it.
READINGS = [
    (0, ["0.1+0.2-0.3"]),
    (Rational(1, 1000), ["1e-3", "1E-3", ".001", "10^-3", "10^{-3}", r"1\times10^{-3}", "10⁻³"]),
    (512, ["2^3^2", "2**3**2"]),
    (-2, ["cbrt(-8)", r"\sqrt[3]{-8}"]),
    (sp.pi, ["max(3, pi, e)", "min(4, pi)", "pi*(e < 3)*(2 >= 2)"]),
    (120, ["5!", "Gamma(6)", r"\Gamma(6)"]),
    (-(t**2), ["-t^2", "−t²", "-t**2", "-t^{2}", "$-t^2$.", r"\[ -t^2, \]", "-𝑡²"]),
    (2 * t, ["2t", "2 t", "2·t", "2×t", "2\u00a0t", r"2\,t", r"2\cdot t", "2(t)"]),
    (t / 2, ["1/2*t", "(1/2)t", r"\frac12t", r"\tfrac{1}{2} t", r"\frac t2", "½t", "Rational(1,2)*t"]),
    (a * t / 2, [r"\frac{at}{2}", "a t/2", r"{at \over 2}", r"a {t \over 2}", r"at \over 2"]),
    (t * x, ["$tx$"]),
    (t * (1 + t), ["t(1+t)", "t[1+t]"]),
    (a * (t + 1), ["a(t+1)", r"a\left(t+1\right)", r"a\bigl(t+1\bigr)"]),
    (c * (1 + ell), [r"c(1+\ell)", "c(1+ℓ)"]),
    ((1 - c) * (1 + c), ["(1-c)(1+c)"]),
    (exp(t), ["e**t", "e^t", r"\mathrm{e}^{t}", "np.exp(t)", "math.e**t", r"\exp\{t\}", "eᵗ"]),
    (exp(-a * t), ["e^{-at}", "e^(-a t)"]),
    (exp(-(t**2)), ["e^-t^2", "e^-t²"]),
    (t**2 * exp(-t), ["t^2e^{-t}", "t^2 e^-t"]),
    (t * exp(-t), ["te^{-t}"]),
    (t**3 / 2, ["t^3/2"]),
    (t**10, ["$t^10$"]),
    (sp.pi * t, ["π*t", "πt", r"\pi t", "np.pi*t"]),
    (1 / (4 * sp.pi * tau), [r"\frac{1}{4\pi\tau}", "1/(4πτ)"]),
    (sqrt(c), [r"\sqrt c", "√c", "√(c)", "sqrt c"]),
    (sqrt(2) * t, [r"\sqrt2t", "√2 t"]),
    (sp.sign(t) * Abs(t) ** Rational(1, 3), [r"\sqrt[3]{t}", "cbrt(t)", "∛t"]),
    (sin(2 * t), ["sin 2t", r"\sin 2t", r"\sin{\left(2 t \right)}"]),
    (sin(2 * real("phi")), [r"\sin 2\phi"]),
    (sin(t) * cos(t), ["sin t cos t", r"\sin t\cdot\cos t"]),
    (sin(t) ** 2, [r"\sin^2 t", r"\sin^{2}(t)", "sin(t)^2", "sin²t", r"\sin^2t"]),
    (sin(t**2), [r"\sin t^2"]),
    (sp.atanh(t), [r"\tanh^{-1}(t)", "tanh^-1(t)", "arctanh(t)", "artanh t"]),
    (sp.cosh(t) ** -2, [r"\cosh^{-2}(t)", r"\operatorname{sech}^2 t"]),
    (log(t) / log(2), [r"\log_2 t", "log2(t)", "log(t, 2)", r"\log_{2}(t)"]),
    (sp.erf(t), [r"\operatorname{erf}(t)", r"\text{erf}(t)", r"{\rm erf}(t)", "scipy.special.erf(t)"]),
    (-tanh(t), [r"\mathrm{-tanh}(t)", "Tanh(-t)"]),
    (t * Phi(t), ["t Phi(t)", r"t\Phi(t)", "tΦ(t)", "t*norm.cdf(t)"]),
    (exp(-(t**2) / 2) / sqrt(2 * sp.pi), ["phi(t)", r"\varphi(t)", "ϕ(t)"]),
    (Abs(t), ["|t|", r"\lvert t\rvert", r"\left|t\right|", r"\bigl|t\bigr|", "Abs(t)", "|-t|"]),
    (Abs(t) * Abs(t - 1), ["|t||t-1|"]),
    (Abs(Abs(t) - 1), ["||t|-1|"]),
    (Abs(t) - 2 * Abs(t - 1), ["|t| - 2|t-1|"]),
    (sp.floor(t), [r"\lfloor t\rfloor", "⌊t⌋"]),
    (relu, ["(t)_+", "[t]_+", "t_{+}", "t₊", "(t)^+", "t^{+}", "t⁺", r"\max\{0,t\}", "max{t, 0}"]),
    (relu, ["clamp(t, min=0)", "np.clip(t, 0, None)", "np.clip(t, 0, np.inf)", "nn.ReLU()(t)"]),
    (relu**2, ["t_+^2", "t^2_+", "(t)_+^2", "relu^2", r"\mathrm{ReLU}^2(t)"]),
    (relu**p, ["t^p_+", "t_+^p"]),
    (relu - a * Max(-t, 0), ["t^+ - a*(-t)^+", "(t)_+ - a(-t)_+"]),
    (Max(relu - 1, 0), ["relu(relu(t) - 1)"]),
    (Min(Max(t, -1), 1), ["np.clip(t, -1, 1)", "clamp(t, max=1, min=-1)"]),
    (step, [r"\mathbb{1}_{t>0}", r"\mathbf{1}\{t>0\}", "1_{t>0}", "1[t>0]", "[t>0]", "I(t>0)", "𝟙(0<t)"]),
    (step, [r"\mathbb{I}_{\{t>0\}}", r"\chi_{t>0}", "1 if t>0 else 0", "not t<=0"]),
    (t * step, ["t*(t>0)", r"t\cdot 1_{t>0}", "t 1[t>0]", r"t\mathbb 1[t>0]"]),
    (Piecewise((1, t >= 0), (0, True)), [r"1_{t\ge 0}", "[t ≥ 0]"]),
    (Piecewise((1, (t > 0) & (t < 1)), (0, True)), ["0<t<1", "(t>0)&(t<1)", "t>0 and t<1"]),
    (Piecewise((1, (t < 0) | (t > 1)), (0, True)), ["(t<0)|(t>1)", "t<0 or t>1"]),
    (Piecewise((1, sp.Eq(t, 0)), (0, True)), ["t==0", "Eq(t, 0)"]),
    (
        elu,
        [
            "t if t > 0 else alpha*(exp(t) - 1)",
            "np.where(t > 0, t, alpha*np.expm1(t))",
            "Piecewise((t, t > 0), (alpha*(exp(t) - 1), True))",
            r"\begin{cases} t & \text{if } t>0, \\ \alpha(e^t-1) & \text{otherwise.}\end{cases}",
            r"\begin{cases} t, & \text{for $t>0$} \\[2pt] \alpha(e^t-1), & \text{else} \\ \end{cases}",
            r"\left\{\begin{array}{ll} t & t>0 \\ \alpha(e^t-1) & \mbox{otherwise}\end{array}\right.",
        ],
    ),
    (Piecewise((t, t > 1), (0, t < 0)), [r"\begin{cases} t & t>1 \\ 0 & t<0 \end{cases}"]),
    (
        x * (1 + tanh(sqrt(2 / sp.pi) * (x + Rational(44715, 10**6) * x**3))) / 2,
        [r"0.5x\left(1+\tanh\left[\sqrt{2/\pi}\,(x+0.044715x^3)\right]\right)"],
    ),
    (real("alpha_1") * t, [r"\alpha_1t", "α₁t", r"\alpha_{1} t", "alpha_1*t"]),
    (real("sigma_w") ** 2, [r"\sigma^2_w", r"\sigma_w^2", r"\sigma_{\mathrm{w}}^2"]),
    (real("zeta_+") - real("zeta_-"), [r"\zeta_+ - \zeta_{-}"]),
    (real("lambda") * t, ["lambda*t", "λt", r"\lambda t", "lambda_*t"]),
    (real("sigma_w_init") * exp(t), ["sigma_w_init*e^t", "sigma_w_init e^{t}"]),
    (real("slope") * t, ["slope*t", r"\mathrm{slope}\,t"]),
]


@pytest.mark.parametrize(("text", "expected"), [(text, value) for value, texts in READINGS for text in texts])
def test_text_is_read_as_meant(text, expected):
    assert parse(text) == expected


@pytest.mark.parametrize(
    "name", ["E", "I", "N", "Q", "S", "O", "gamma", "beta", "zeta", "rf", "d1", "x2", "q12"]
)
def test_names_that_sympy_reserves_are_parameters(name):
    assert parse(f"{name}*t") == real(name) * t


@pytest.mark.parametrize(
    ("name", "spellings"),
    [("mu", ["µ", "μ", r"\mu"]), ("phi", ["ϕ", "φ", r"\varphi"]), ("epsilon", ["ϵ", "ε", r"\varepsilon"])],
)
def test_look_alike_letters_are_one_symbol(name, spellings):
    assert {canonical_name(s) for s in spellings} == {name}
    assert {parse(s) for s in spellings} == {symbol(s) for s in spellings} == {real(name)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("f(t) = t^2.", (t**2, t)),
        (r"\sigma(x) := x^2,", (x**2, x)),
        (r"\mathrm{GELU}(x) = x\Phi(x)", (x * Phi(x), x)),
        (r"f_\alpha(u; a) &= a u_+", (a * Max(u, 0), u)),
        ("lambda u, a: a*u", (a * u, u)),
        (r"u \mapsto u^2", (u**2, u)),
        ("y = x^2", (x**2, x)),
        ("x*t", (x * t, t)),
        ("f(t) = a", (a, t)),
        ("2pi", (2 * sp.pi, t)),
    ],
)
def test_the_variable_is_found(text, expected):
    assert read_function(text) == expected
