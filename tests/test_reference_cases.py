"""Every input on which other tools have failed, and every published result, through the public names."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import rmtsym as rs
from rmtsym.laws.tracy_widom import TracyWidom

DATA = Path(__file__).parent / "data"
HARD = json.loads((DATA / "hard-inputs.json").read_text(encoding="utf-8"))["cases"]
PUBLISHED = json.loads((DATA / "published.json").read_text(encoding="utf-8"))["results"]
PAIR = {"q1": 2, "q2": 0.5, "q12": 0.6}
UNIT = {"q1": 1, "q2": 1}


def relu_kernel():
    return rs.activation("relu").kernel


def slope_of_relu_kernel():
    """As the kernel of the derivative, and as the derivative of the kernel."""
    K = relu_kernel().subs(**UNIT)
    (rho,) = K.symbols
    return [rs.activation("relu").derivative.kernel(**UNIT, q12=1), K.expr.diff(rho).factor().subs(rho, 1)]


def two_spellings():
    first = rs.formula("(sqrt(1 - r^2) + r acos(-r))/(2 pi)")
    second = rs.formula("(sin(theta) + (pi - theta) cos(theta))/(2 pi)").subs(theta="acos(r)")
    r = np.linspace(-1, 1, 9)
    np.testing.assert_allclose(first(r=r), second(r=r), rtol=1e-11, atol=1e-300)
    return [first(r=-0.5), second(r=-0.5)]


def open_bracket():
    with pytest.raises(rs.RmtsymError):
        rs.formula("t + (1 - t")
    return rs.activation("t + (1 - t)")(3)


# By the start of each input.
ANSWERS = {
    "E[Phi(Z-1)]": lambda: rs.expect("Phi(x - 1)"),
    "integral of exp(-0.8": lambda: rs.expect("sqrt(5 pi/4) [-2 < t < -1/2]", variance="5/8"),
    "E[sin X]": lambda: rs.expect("sin(x)", mean=1, variance=4),
    "E[cos(u) cos(v)]": lambda: rs.activation("cos").kernel(**PAIR),
    "(1/(2 pi i))": lambda: rs.contour_integral("z^2/(z-1/3)"),
    "residue of": lambda: rs.residue("exp(-2/z)", 0),
    "min(max(t,0),6)": lambda: rs.activation("min(max(t,0),6)")([-1, 2.5, 7]).sum(),
    "erfc(t)": lambda: rs.activation("erfc(t)")(np.array([0, 3]))[1],
    "exp(tau/2)": lambda: rs.formula("exp(tau/2) erfc(sqrt(tau/2))")(tau=2000),
    "d/d rho": slope_of_relu_kernel,
    "ReLU kernel between": lambda: rs.activation("relu").kernel_matrix([[0, 0]], [[1, 2]])[0, 0],
    "one hidden ReLU": lambda: rs.network("relu", 1, 1, 0).ntk(**UNIT, q12=0.5),
    "are (sqrt": two_spellings,
    "gain": lambda: rs.activation("tanh").gain(tau=1),
    "MP CDF": lambda: rs.marchenko_pastur(4).cdf(5),
    "m(z)": lambda: rs.marchenko_pastur(0.5).stieltjes(-1),
    "TW1": lambda: TracyWidom().cdf(0),
    '"t + (1 - t"': open_bracket,
    "export": lambda: rs.formula("sigma_w_init^2 * τ")(sigma_w_init=2, tau=3),
}


def flat(x):
    if isinstance(x, dict | list | np.ndarray):
        return [z for y in (x.values() if isinstance(x, dict) else x) for z in flat(y)]
    return [x]


def given(text):
    """To the digits that are stated, unless the number is a short exact one."""
    digits = len(text.partition("e")[0].replace(".", "").lstrip("-0"))
    return pytest.approx(
        float(Fraction(text)), rel=max(5 * 10.0**-digits, 1e-12) if digits > 5 else 1e-12, abs=0
    )


@pytest.mark.parametrize("case", HARD, ids=lambda case: case["input"][:30])
def test_a_hard_input_has_its_right_value(case):
    (answer,) = (f for start, f in ANSWERS.items() if case["input"].startswith(start))
    for value in flat(answer()):
        assert float(value) == given(case["right_value"])


def test_a_long_name_and_a_greek_letter_compile(pdflatex):
    pdflatex(rs.document("Names", rs.formula("sigma_w_init^2 * τ")).latex())


def critical(name):
    found = rs.critical_initialisation(name)
    return [found.variance, found.weight_variance, found.bias_variance]


def tracy_widom():
    laws = TracyWidom(1), TracyWidom(2)
    return [[x.mean() for x in laws], [x.var() for x in laws], laws[0].ppf([0.9, 0.95, 0.99, 0.999])]


RESULTS = {
    "selu": lambda: [rs.self_normalising("elu(t, alpha)")[name] for name in ("alpha", "scale")],
    "critical_gelu": lambda: critical("gelu"),
    "critical_swish": lambda: critical("swish"),
    "cho_saul": lambda: [rs.activation(s).kernel(**PAIR) for s in ("step", "relu", "relu(t)^2")],
    "gelu_kernel": lambda: rs.activation("gelu").kernel(**PAIR),
    "elu_kernel": lambda: rs.activation("elu").kernel(**PAIR),
    "wigner_spike": lambda: [rs.spike(rs.semicircle())[name](ell=2) for name in ("location", "alignment")],
    "kesten_mckay": lambda: [rs.kesten_mckay(3).pdf(0), *map(rs.kesten_mckay(3).moment, (0, 2, 4, 6))],
    "tracy_widom": tracy_widom,
}


@pytest.mark.parametrize("result", PUBLISHED, ids=lambda result: result["id"])
def test_a_published_result_comes_out(result):
    assert list(map(float, flat(RESULTS[result["id"]]()))) == list(map(given, flat(result["value"])))
