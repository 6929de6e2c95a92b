"""The check passes what is right, fails what is wrong, and says when it cannot tell."""

import pickle
from dataclasses import replace

import pytest
import sympy as sp
from mpmath import mp

import rmtsym as rs
from rmtsym.core.verification.compare import Reference

tau = sp.Symbol("tau", positive=True)
v, z = 2 * tau / (2 * tau + 1), 3 / sp.sqrt(2 * tau)
KINKS = sp.exp(-(z**2)) / sp.sqrt(2 * sp.pi * tau)
RELU = 1 / (8 * sp.pi * tau)


def planted(source, name, body):
    return replace(getattr(rs.activation(source), name), body=body, definitions=())


@pytest.mark.parametrize(
    ("source", "name", "right", "wrong"),
    [
        pytest.param("relu", "d2", RELU, 2 * RELU, id="factor of 2"),
        pytest.param("erf", "d0", 2 / sp.pi * (sp.asin(v) - v), 2 / sp.pi * (sp.acos(v) - v), id="arccos"),
        pytest.param("hardswish", "d2", (sp.erf(z) / 3 - KINKS) ** 2 / 4, sp.erf(z) ** 2 / 36, id="kink"),
        pytest.param("relu", "d2", RELU, RELU / tau, id="right at tau = 1"),
        pytest.param("relu", "d2", RELU, sp.S.Zero, id="zero"),
    ],
)
def test_a_planted_fault_is_caught_by_each_method(source, name, right, wrong):
    assert planted(source, name, right).verify().status == "passed"
    report = planted(source, name, wrong).verify()
    assert report.status == "failed"
    assert "Failed" in repr(report)
    methods = " ".join(row.method for row in report.comparisons if row.status == "failed")
    assert "mpmath" in methods
    assert "simulation" in methods


def test_an_error_in_the_twenty_fifth_digit_is_caught():
    assert planted("relu", "d2", RELU * (1 + sp.Rational(1, 10**25))).verify().status == "failed"


def test_an_error_for_one_sign_of_a_parameter_is_caught():
    f = rs.activation("abs(a*t)").mean
    (a,) = f.expr.free_symbols - {tau}
    assert replace(f, body=a * sp.sqrt(2 * tau / sp.pi)).verify().status == "failed"


class Coarse:
    def precise(self, point):
        return None

    def sampled(self, point, seed):
        yield Reference("a rough simulation", mp.mpf(0.3), mp.mpf(0.1))


def test_a_coarse_check_is_inconclusive():
    report = replace(rs.activation("relu").d1, check=Coarse()).verify()
    assert report.status == "inconclusive"
    assert "Too coarse" in repr(report)


def test_a_report_gives_its_points_errors_and_seed():
    f = rs.activation("relu").d2
    report = f.verify(seed=7)
    assert report.seed == 7
    assert len({point["tau"] for point in report.points} - {1}) >= 3
    assert min(report.errors.values()) < 1e-30
    assert report == f.verify(seed=7) == pickle.loads(pickle.dumps(report))
    assert report.errors != f.verify(seed=8).errors
    assert "passed" in report._repr_html_()


@pytest.mark.slow
def test_a_value_far_below_the_rounding_of_the_quadrature_is_judged_as_0() -> None:
    d1 = rs.activation("sin(12t)").d1.subs(tau=9)  # 144 exp(-1296)
    assert d1.verify().status == "passed"
    assert replace(d1, body=d1.body + sp.Rational(1, 10**40)).verify().status == "failed"
    tiny = rs.activation("10^-60*sin(t)").d1.subs(tau=1)
    assert replace(tiny, body=tiny.body / 10**90).verify().status == "failed"
