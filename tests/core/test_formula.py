"""What a user does with a Formula."""

import pickle

import numpy as np
import pytest
import sympy as sp
from mpmath import mp

import rmtsym as rs


def test_arrays_broadcast():
    f = rs.formula("a*x + 1")
    assert f.parameters == ("a", "x")
    assert f(a=[[1], [2]], x=[0, 1, 2]).tolist() == [[1, 2, 3], [1, 3, 5]]


def test_evalf_reads_decimals_exactly_and_leaves_the_precision_alone():
    before = mp.prec
    found = rs.formula("sqrt(x)").evalf(60, x=0.1)
    assert mp.prec == before
    with mp.workdps(80):
        assert abs(found**2 * 10 - 1) < 1e-59


def test_subs_takes_numbers_and_expressions():
    d2 = rs.activation("relu").d2
    assert float(d2.subs(tau=2)) == pytest.approx(1 / (16 * np.pi), rel=1e-12)
    assert d2.subs(tau="s^2")(s=3) == pytest.approx(1 / (72 * np.pi), rel=1e-12)
    assert d2.subs(tau=2).verify().status == "passed"
    assert d2.parameters == ("tau",)


def test_subs_keeps_the_variance_positive():
    with pytest.raises(rs.RmtsymError):
        rs.activation("relu").d2.subs(tau="s")(s=-1)


def test_sympy_accepts_a_formula():
    f = rs.activation("relu").second_moment
    assert sp.diff(f, *f.expr.free_symbols) == sp.Rational(1, 2)


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({}, "no value was given for tau"),
        ({"tau": -1}, "positive"),
        ({"tau": [1, 0]}, "positive"),
        ({"tau": np.nan}, "finite"),
        ({"tau": 1, "sigma": 2}, "no parameter called sigma"),
    ],
)
def test_bad_values_are_refused_by_name(values, reason):
    with pytest.raises(rs.RmtsymError, match=reason):
        rs.activation("relu").d2(**values)


@pytest.mark.parametrize("source", ["gelu", "tanh"])
def test_a_formula_survives_pickling_with_its_steps_and_check(source):
    f = rs.activation(source).d1
    copy = pickle.loads(pickle.dumps(f))
    assert (copy.expr, copy.steps, copy(tau=2)) == (f.expr, f.steps, f(tau=2))
    assert copy.verify().status == "passed"


def test_digits_survive_pickling():
    assert str(pickle.loads(pickle.dumps(rs.formula("1/3").evalf(30)))) == "0." + "3" * 30


def test_notebooks_typeset_formulas_and_activations():
    act = rs.activation("relu")
    for shown, part in ((act.d2, r"\pi"), (act, r"\max"), (act.d2.steps[0], "=")):
        text = shown._repr_latex_()
        assert text[0] == text[-1] == "$"
        assert part in text


def test_a_formula_with_no_parameter_formats_as_its_value() -> None:
    f = rs.formula("pi/4")
    assert (f"{f:.3f}", f"{f}") == ("0.785", "π/4")
