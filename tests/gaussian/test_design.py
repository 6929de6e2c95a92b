"""Cubic and three-level kernels with given a1, a2 and nu."""

import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
import sympy as sp
from scipy import optimize, special

import rmtsym as rs
from rmtsym.gaussian.thresholds import search

TARGET = 0.7008353436, 0.2525397295, 0.7139349887


def triple(t, lower, upper):
    """Liao (2019), equation (3.23)."""
    r = special.erfc(upper) / special.erfc(-lower)
    above, below = np.exp(-(upper**2)), r * np.exp(-(lower**2))
    scale = t / math.sqrt(2 * math.pi)
    return (
        scale * (above + below),
        scale * (upper * above + lower * below),
        t * t * special.erfc(upper) * (1 + r) / 2,
    )


def test_a_reachable_target_has_a_cubic_and_two_designs():
    design = rs.kernel_design(*TARGET)
    assert [float(design[k]) for k in ("k1", "k2", "k3")] == pytest.approx(
        [0.2124883947, 0.1785725553, 0.1627823163]
    )
    second, first = design.three_level
    assert [float(first[x]) for x in ("t", "r", "s_minus", "s_plus")] == pytest.approx(
        [2, 0.3841366020, -0.3, 0.8]
    )
    assert (float(second.s_minus), float(second.s_plus)) == pytest.approx((0.04373, 0.53978), abs=5e-6)
    assert first.kernel(x=[-1, 0, 2]) == pytest.approx([-2 * 0.3841366020, 0, 2])
    assert (first.t.form, design.reason) == ("implicit", None)


@pytest.mark.parametrize(
    "levels", [(-1.5, -2.1, -0.41), (3, 1.13, 3.7), (1, -4.2, 4.3), (1, -0.44, 0.45), (1, 0, 0.3)]
)
def test_every_design_is_found_from_its_own_triple(levels):
    designs = rs.kernel_design(*triple(*levels)).three_level
    found = [[float(x.t), float(x.s_minus), float(x.s_plus)] for x in designs]
    assert any(x == pytest.approx(levels, abs=1e-7) for x in found)
    for x in found:
        assert triple(*x) == pytest.approx(triple(*levels), rel=1e-8)


def test_a_two_level_activation_is_its_own_design():
    own = rs.kernel_design("sign").three_level[0]
    assert [own[x].expr for x in ("t", "r", "s_minus", "s_plus")] == [1, 1, 0, 0]


@pytest.mark.parametrize(("name", "reason"), [("relu", "0.9669"), ("tanh", "0.9305"), ("abs", "a₁ = 0")])
def test_a_target_out_of_reach_gets_the_reason_and_the_cubic(name, reason):
    design = rs.kernel_design(name)
    assert design.three_level == ()
    assert reason in design.reason
    assert design.reason in repr(design)
    assert design.verify().status == "passed"


def test_the_search_finds_the_limits_of_the_family():
    def largest(weight, bounds):
        return -optimize.minimize_scalar(
            lambda x: -weight(x) * search(x, 2)[1], bounds=bounds, options={"xatol": 1e-2}
        ).fun

    assert largest(lambda x: 1 + x * x, (-0.5, 0.5)) == pytest.approx(0.80983, abs=2e-5)
    assert 0.32 < largest(lambda x: x * x, (0.5, 2)) <= 0.33


def test_a_symbolic_target_gets_the_cubic():
    design = rs.kernel_design()
    assert design.k3(a1=1, a2=2, nu=11) == pytest.approx(1)
    assert design.subs(a1=1, a2=0, nu=7).cubic(x=2) == pytest.approx(8 - 2 * 2)
    assert rs.kernel_design(a2=0, nu="7 a1^2").k3(a1=2) == pytest.approx(2)


def test_the_check_catches_a_kernel_with_another_triple():
    design = pickle.loads(pickle.dumps(rs.kernel_design("step(t - 0.7)")))
    assert design.verify().status == "passed"
    for name in ("cubic", "kernel_2"):
        wrong = replace(design[name], body=design[name].body * sp.Rational(101, 100))
        failed = replace(design, entries={**design.entries, name: wrong}).verify().comparisons
        assert any(row.status == "failed" and " of " in row.name for row in failed)


@pytest.mark.parametrize(
    ("target", "message"),
    [((1, 1, 1), "raise nu"), ((0, 0, 0), "positive"), ((1, 2), "either"), ((3,), "constant")],
)
def test_an_impossible_target_is_refused(target, message):
    with pytest.raises(rs.RmtsymError, match=message):
        rs.kernel_design(*target)


def test_the_derivation_compiles(pdflatex):
    pdflatex(rs.document("Design", rs.kernel_design("sign"), rs.kernel_design("relu")).latex())
