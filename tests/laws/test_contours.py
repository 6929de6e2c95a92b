import cmath
import pickle
import random
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from mpmath import mp

import rmtsym as rs
from rmtsym.core import printing
from rmtsym.core.contour import ContourIntegral, Residue
from rmtsym.laws.contours import rational_residue_sum, residue_at
from rmtsym.reference.contour import circle_integral

z, a, b, c = sp.symbols("z a b c")
R, I, pi = sp.Rational, sp.I, sp.pi


@pytest.mark.parametrize(
    ("function", "center", "radius", "expected"),
    [
        ("z^2/(z - 1/3)", 0, 1, R(1, 9)),
        ("exp(z)/z^6", 0, 1, R(1, 120)),
        ("1/(z^2 + 1)", 1j, 1, -I / 2),
        ("exp(i z)/(z^2 + 1)^2", "I", 1, -I / (2 * sp.E)),
        ("1/(z^4 + 1)", "i", 1, -I * sp.sqrt(2) / 4),
        ("z/((z^2 - 2)(z - sqrt(2)))", 1, 1, sp.sqrt(2) / 8),
        ("1/sin(z)", 0, 4, -1),
        ("tan(z)", 0, 2, -2),
        ("1/(z^2 (exp(z) - 1))", 0, 7, R(1, 12) - 1 / (2 * pi**2)),
        ("1/(cos(z) - 2)", "i", 1, I * sp.sqrt(3) / 3),
        ("1/(z - sin(z))", 0, 1, R(3, 10)),
        ("sin(z - 1)/(z - 1)", 0, 1, 0),
        ("log(z + 2)/z^3", 0, 1, R(-1, 8)),
        ("sqrt(z^2 + 4)/(z - i/2)", 0, 1, sp.sqrt(15) / 2),
        ("z^9/(z^5 - z - 1)^2", 0, 2, 1),
        ("1/((z^5 - z - 1)(z - 3))", 0, 2, R(-1, 239)),
        ("z^3 exp(1/z)", 0, 1, R(1, 24)),
        ("sin(1/z) + exp(z)", 0, 1, 1),
        ("exp(1/z)/(1 - z/3)", 0, 1, 3 * sp.exp(R(1, 3)) - 3),
        ("1/(w - 1/2)", 0, 1, 1),
        (sp.exp(z) / (z - I * pi), 0, 4, -1),
        (lambda u: np.cos(u) / u**3, 0, 1, R(-1, 2)),
    ],
)
def test_closed_forms(function, center, radius, expected):
    f = rs.contour_integral(function, center, radius)
    assert f.expr == expected
    assert f.form == "closed"
    assert f.verify().status == "passed"


@pytest.mark.parametrize(
    ("function", "at", "expected"),
    [
        ("exp(-2/z)", 0, -2),
        ("1/(z^2 + 1)^3", "i", -3 * I / 16),
        ("tan(z)", "pi/2", -1),
        ("log(z)/(z^2 + 1)", -1j, pi / 4),
        ("exp(z)", 0, 0),
        ("1/(z (z - 1e-30))", 0, -(10**30)),
    ],
)
def test_residues(function, at, expected):
    f = rs.residue(function, at)
    assert f.expr == expected
    assert f.verify().status == "passed"


def test_what_has_no_closed_form_is_labelled_and_has_all_its_digits():
    f = rs.contour_integral("exp(z + 1/z)")
    assert f.form == "integral"
    assert "No closed form" in str(f)
    with mp.workdps(60):
        assert abs(f.evalf(55) - mp.besseli(1, 2)) < 1e-54


def test_a_sum_over_some_roots_stays_exact():
    f = rs.contour_integral("1/(z^5 - z - 1)")
    expected = sum(1 / (5 * x**4 - 1) for x in np.roots([1, 0, 0, 0, -1, -1]) if abs(x) < 1)
    assert f.form == "implicit"
    assert f.expr.has(sp.CRootOf)
    assert float(f) == pytest.approx(expected.real, rel=1e-12)
    assert f.verify().status == "passed"


def test_a_part_that_is_exactly_zero_evaluates():
    assert rs.contour_integral("exp(z)/(z^3 + z + a)", 0.25j, 4)(a=1).imag == 0


def test_a_complex_value_keeps_both_parts():
    f = pickle.loads(pickle.dumps(rs.contour_integral("exp(z)/(z - a - i/2)")))
    expected = cmath.exp(0.25 + 0.5j)
    assert f(a=[0.25, 2]) == pytest.approx([expected, 0])
    assert complex(pickle.loads(pickle.dumps(f.evalf(30, a=0.25)))) == pytest.approx(expected)
    assert complex(f.subs(a=0.25)) == pytest.approx(expected)
    assert f.imag(a=0.25) == pytest.approx(expected.imag)
    with pytest.raises(rs.RmtsymError, match="not real"):
        float(f.subs(a=0.25))


def test_parameters_give_cases_and_conditions():
    f = rs.contour_integral("exp(z)/((z - a)(z - b))")
    assert f(a=0.5, b=2) == pytest.approx(-np.exp(0.5) / 1.5)
    assert f(a=0.5, b=0) == pytest.approx(2 * (np.exp(0.5) - 1))
    assert f(a=3, b=2) == 0
    with pytest.raises(rs.RmtsymError, match="on the contour"):
        f(a=-1, b=2)
    with pytest.raises(rs.RmtsymError, match="poles meet"):
        f.subs(a=0.5, b=0.5)


def test_the_roots_of_a_quadratic_may_be_real_or_not():
    f = rs.contour_integral("1/(z^2 + 2a z + 1)")
    assert f(a=[2, -2]) == pytest.approx([12**-0.5, -(12**-0.5)])
    with pytest.raises(rs.RmtsymError, match="on the contour"):
        f(a=0.5)
    g = rs.contour_integral("exp(z)/(z^2 - a)")
    assert g(a=[0.25, -0.25, 4]) == pytest.approx([2 * np.sinh(0.5), 2 * np.sin(0.5), 0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("1/(z - 1)",), "on the contour"),
        (("1/(z^4 + z^3 + z^2 + z + 1)",), "on the contour"),
        (("1/sin(z)", 0, "pi"), "on the contour"),
        (("exp(1/(z - i))",), "on the contour"),
        (("1/(z exp(z) - e)",), "on the contour"),
        (("log(z + 1)/z",), "branch cut"),
        (("sqrt(z^4)/z^3",), "branch cut"),
        (("1/z", 0, 0), "radius"),
        (("1/z", 0, 1j), "radius"),
        (("abs(z)",), "not analytic"),
        (("max(z, 0)",), "not analytic"),
        (("1/(sin(z)^2 + cos(z)^2 - 1)",), "is 0"),
        (("exp(iz)/z",), "one name"),
        (("1/(z - 1j)",), "imaginary unit"),
        (("1/(a - b)",), "no variable"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(rs.RmtsymError, match=message):
        rs.contour_integral(*arguments)


@pytest.mark.parametrize(("function", "at"), [("log(z)/z", 0), ("sqrt(z)/(z + 1)", -1), ("1/sin(1/z)", 0)])
def test_there_is_no_residue_where_a_singularity_is_not_isolated(function, at):
    with pytest.raises(rs.RmtsymError, match=r"branch|isolated"):
        rs.residue(function, at)


@pytest.mark.parametrize("fault", [1 + R(1, 10**20), 1 + I / 10**20, -1])
def test_verify_sees_a_planted_fault(fault):
    f = rs.contour_integral("exp(z)/(z - 1/3)^2")
    assert replace(f, body=f.body * fault).verify().status == "failed"


def test_the_steps_cite_the_theorem_and_print():
    f = rs.contour_integral("1/((z - 1/2)^2 (z - 3))")
    assert f.steps[0].source == "the residue theorem"
    assert "3 is outside" in f.steps[0].rule
    assert (f.steps[1].after, "order 2" in f.steps[1].rule) == (R(-4, 25), True)
    node = ContourIntegral(z + a, z, sp.Symbol("Gamma"))
    assert node.free_symbols == {a}
    assert r"\frac{1}{2 \pi \mathrm{i}} \oint_{\Gamma}" in printing.latex(node)
    assert printing.text(Residue(1 / z, z, a)) == "Res_{z = a} 1/z"


def test_residues_at_symbolic_points():
    assert residue_at(1 / ((z - a) ** 3 * (z - b)), z, a) == 1 / (a - b) ** 3
    assert residue_at(sp.log(1 + c * z) / (1 + z) ** 2, z, -1) == -c / (c - 1)
    assert residue_at(1 / (z**2 - a), z, sp.sqrt(a)) == 1 / (2 * sp.sqrt(a))
    with pytest.raises(rs.RmtsymError, match="essential"):
        residue_at(sp.exp(1 / z), z, 0)


def test_sums_over_all_the_roots_of_a_factor():
    p = z**3 + a * z + b
    assert rational_residue_sum(z**4 / p, z, p) == -a
    assert rational_residue_sum(1 / (p**2 * z), z, p) == -1 / b**2
    assert rational_residue_sum(1 / z, z, p) == 0
    with pytest.raises(rs.RmtsymError):
        rational_residue_sum(1 / ((z**2 - 2) * (z - sp.sqrt(2))), z, z**2 - 2)


def test_the_reference_is_not_fooled_by_a_high_power_or_a_pole_on_the_circle():
    assert abs(circle_integral(lambda w: w**560 + 2 / w, 0, 1)[0] - 2) < 1e-12
    assert circle_integral(lambda w: 1 / (w * w - 1), 0, 1)[1] == mp.inf


def random_problem(seed):
    """Text that is also Python, with a circle and values for the parameters."""
    rng = random.Random(seed)

    def q():
        return rng.choice([f"({rng.randint(-6, 6) or 1}/{rng.randint(1, 4)})"] * 8 + ["a", "b", "(1/2 + i)"])

    def pick(*forms):
        return re.sub("#", lambda _: q(), rng.choice(forms))

    tops = ["1", "z**3 + #", "exp(#*z)", "sin(z + #)", "cosh(#*z)", "log(z + 7)", "sqrt(9 + z*z/4)", "2**z"]
    tops += ["exp(#/z)", "z*cos(1/(z - #))", "(z + 5*i)**(1/3)", "tanh(z)"]
    bottoms = ["z", "z - #", "z - #", "z*z + #", "#*z*z + #*z + #", "z**3 + #*z + #", "z**4 + #", "sin(z)"]
    bottoms += ["exp(z) - #", "cos(2*z) + #", "z**5 - z + #", "sinh(z - 1)"]
    below = "*".join(f"({pick(*bottoms)})**{rng.choice([1, 1, 2, 3])}" for _ in range(rng.randint(1, 2)))
    values = {name: rng.randrange(-95, 96, 2) / 32 for name in "ab"}
    return (
        f"({pick(*tops)})/({below})",
        rng.choice([0, 0, 0.5, 0.25 + 0.5j]),
        rng.choice([0.7, 1.3, 2.2]),
        values,
    )


def check_random_problem(seed):
    text, center, radius, values = random_problem(seed)
    names = {name: getattr(np, name) for name in ("exp", "log", "sqrt", "sin", "cos", "sinh", "cosh", "tanh")}
    w = radius * np.exp(2j * np.pi * (np.arange(2**14) + 0.3) / 2**14)
    with np.errstate(all="ignore"):
        terms = w * eval(text, {**names, **values, "i": 1j, "z": center + w})
    size = abs(terms).mean()
    if not abs(terms[::2].mean() - terms.mean()) < 1e-12 * size < 1e-6:
        return  # A singularity is too near the circle for float64.
    f = rs.contour_integral(text, center, radius)
    assert abs(f(**{x: values[x] for x in f.parameters}) - terms.mean()) < 1e-9 * size, text


@pytest.mark.parametrize("seed", [*range(1, 12), *range(13, 21)])
def test_random_integrands_agree_with_quadrature(seed):
    check_random_problem(seed)


def test_the_manual_runs():
    page = (Path(__file__).parents[2] / "docs" / "contours.md").read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
