"""verify passes what is right, and fails a planted fault."""

from dataclasses import replace

import pytest
import sympy as sp

import rmtsym as rs
from rmtsym.laws.models.basic import Semicircle

MP = rs.marchenko_pastur
FORMULAS = {
    "a moment": lambda: MP(2).moment(3),
    "a cumulant": lambda: MP(2).free_cumulant(3),
    "a mean": lambda: MP(2).expect("log(x + 1)"),
    "an edge": lambda: MP(2).edges.lower,
    "a threshold": lambda: rs.spike(MP(2)).threshold,
    "a location": lambda: rs.spike(MP(2)).location,
    "an alignment": lambda: rs.spike(MP(2), "information-plus-noise").right_alignment,
    "a population spike": lambda: rs.spike(MP(2), "population").alignment,
    "a strength": lambda: rs.spike(MP(2), "multiplicative").strength,
    "an R-transform": lambda: MP(2).r_transform,
    "an S-transform": lambda: MP(2).s_transform,
}


@pytest.mark.parametrize("name", FORMULAS)
def test_a_right_formula_passes_and_one_off_by_a_millionth_fails(name):
    f = FORMULAS[name]()
    assert f.verify().status == "passed"
    assert (
        replace(f, body=f.body * sp.Rational(1_000_001, 1_000_000), equal_to=None).verify().status == "failed"
    )


def test_a_wrong_formula_for_negative_strengths_fails():
    f = rs.spike(rs.semicircle()).location
    (ell,) = f.symbols
    assert (
        replace(f, body=sp.Piecewise((f.body, ell >= 0), (-2, True)), equal_to=None).verify().status
        == "failed"
    )


def test_a_law_passes_with_every_kind_of_entry():
    assert MP(2).verify(entries=["gaussian", "rademacher", "student"]).status == "passed"


def test_a_law_whose_matrices_are_a_tenth_too_large_fails():
    class Stretched(Semicircle):
        def sample(self, rng, size, entries):
            return 1.1 * super().sample(rng, size, entries)

    assert rs.Law(Stretched(sp.S.One)).verify().status == "failed"


def test_a_threshold_of_zero_at_an_atom_is_not_failed():
    assert rs.spike(rs.wachter(2, 0.5)).threshold.verify().status != "failed"
