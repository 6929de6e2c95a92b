"""verify passes what is right, and fails a planted fault."""

from dataclasses import replace

import pytest
import sympy as sp

import rmtsym as rs
from rmtsym.laws.models.basic import Semicircle
from rmtsym.laws.models.composite import Covariance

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


@pytest.mark.parametrize("seed", [0, 1])
def test_a_kernel_far_from_its_limit_is_not_failed(seed):
    """With 25 and 100 dimensions, the bias beside the lower edge hardly falls between the sizes."""
    assert rs.inner_product_kernel("t - (t^2 - 1)/2", c="1/8").verify(seed).status != "failed"


def test_an_error_of_scale_is_seen_when_an_atom_holds_most_of_the_mass():
    class Stretched(Covariance):
        def sample(self, rng, size, entries):
            return 1.04 * super().sample(rng, size, entries)

    assert rs.Law(Stretched(*MP(8).model.args)).verify().status == "failed"


@pytest.mark.parametrize("ell", [-3, -1])
def test_the_reference_keeps_its_branch_beside_a_heavy_atom(ell):
    alignment = rs.spike(rs.marchenko_pastur(4), "additive").alignment.subs(ell=ell)
    assert float(alignment) == pytest.approx(1 - 4 / (ell - 4) ** 2)
    assert alignment.verify().status == "passed"
