"""Verdicts, counterexamples and hints on scalar claims."""

import math
import runpy
from pathlib import Path

import pytest

import rmtsym as rs

D2 = rs.activation("relu").d2
LAW = rs.marchenko_pastur()


@pytest.mark.parametrize(
    ("claim", "target", "status"),
    [
        (r"\frac{1}{8\pi\tau}", D2, "proved"),
        ("2/pi*(atan(2tau/sqrt(4tau + 1)) - 2tau/(2tau + 1))", rs.activation("erf").d0, "agrees"),
        ("(1 - c - z + sqrt(z - (1 - sqrt(c))^2) sqrt(z - (1 + sqrt(c))^2))/(2c z)", LAW.stieltjes, "proved"),
        (rs.activation("2 sigmoid(2t) - 1").a1, rs.activation("tanh").a1, "agrees"),
        ("max(c, 1) - min(c, 1)", "abs(1 - c)", "agrees"),
        ("1/(8 pi tau) + 10^-25", D2, "refuted"),
        ("1/(8 pi tau) + 10^-200", D2, "refuted"),
        ("1/(8 pi tau) + max(tau - 10^12, 0)", D2, "refuted"),
        ("1/(8 pi tau) + max(0, 10^-9 - abs(tau - 37))", D2, "refuted"),
        ("1/(8 pi tau) + exp(-10^6*(tau - 500)^2)", D2, "refuted"),
        ("a + b + max(0, min(a - 50, -70 - b))", "a + b", "refuted"),
        ("2 log(x)", "log(x^2)", "refuted"),
        ("0", "a^(b - a)", "refuted"),
        ("a^b/a^a", "a^(b - a)", "agrees"),
        ("asin(sin(x))", "x", "refuted"),
        ("(1 - c - z + sqrt((1 - c - z)^2 - 4c z))/(2c z)", LAW.stieltjes, "refuted"),
        ("sqrt(x - 10) sqrt(5 - x^2)", "sqrt(-1 - x^2)", "inconclusive"),
    ],
)
def test_verdicts(claim, target, status) -> None:
    assert rs.check(claim, target).status == status


def test_the_counterexample_is_the_simplest_and_has_both_values() -> None:
    point, claimed, derived = rs.check("1/(8 pi sqrt(tau))", D2).counterexample
    assert point == {"tau": 2}
    assert [float(claimed), float(derived)] == pytest.approx([1 / (8 * math.pi * 2**0.5), 1 / (16 * math.pi)])


@pytest.mark.parametrize(
    ("claim", "target", "holds"),
    [
        ("1/(8 pi tau^2)", D2, "τ = 1"),
        ("1 - c", "sqrt(1 - 2c + c^2)", "c ≤ 1"),
        ("c/(1 - c)", rs.ridge(lam=0, signal=1, noise=1).risk, "c < 1"),
        ("ell + 1/ell", rs.spike(rs.semicircle()).location, "ℓ ≥ 1, or ℓ ≤ −1"),
        ("2 pi c", "int_{(1 - sqrt(c))^2}^{(1 + sqrt(c))^2} sqrt(4c - (x - 1 - c)^2)/x dx", "c ≤ 1"),
        ("(a + b)^2", "a^2 + b^2", "a = 0, or b = 0"),
        ("1/(4 pi tau)", D2, None),
    ],
)
def test_where_a_false_claim_holds(claim, target, holds) -> None:
    found = rs.check(claim, target).holds
    assert (found and set(found.split(", or "))) == (holds and set(holds.split(", or ")))


@pytest.mark.parametrize(
    ("claim", "target", "words"),
    [
        ("1/(4 pi tau)", D2, "the claim is 2 times the derived value"),
        ("-1/(8 pi tau)", D2, "sign"),
        ("c^2 - 3c + 1", LAW.moment(3), "sign"),
        ("(tau + 2)^2/(8 pi (tau + 1)^2)", rs.activation("gelu").d2, "exponent"),
        ("2/pi*(acos(2tau/(2tau + 1)) - 2tau/(2tau + 1))", rs.activation("erf").d0, "arcsin"),
        ("1 + 3/c + 1/c^2", LAW.moment(3), "c and 1/c are exchanged"),
        ("tau/sqrt(2 pi)", rs.activation("relu").mean, "τ where √τ belongs"),
        ("(tau + 3)^2/(8 pi (tau + 1)^3)", rs.activation("gelu").d2, "write 2 in place of 3"),
        ("1/(8 pi)", D2, "τ"),
        ("c^2 + 4c + 1", LAW.moment(3), "write 3c in place of 4c"),
        ("c^3 + 5c^2 + 6c + 1", LAW.moment(4), "write 6c² in place of 5c²"),
        ("sqrt(4 - x^2)/(2 pi)", rs.semicircle().pdf, "a positive part is missing"),
        ("-15 sqrt(tau/(2 pi))", rs.activation("relu").hermite(8), "24√70 times"),
        ("c^2 + 1", LAW.moment(3), "one term is missing"),
    ],
)
def test_hints_name_a_repair_that_is_true(claim, target, words) -> None:
    verdict = rs.check(claim, target)
    assert words in verdict.hint
    assert rs.check(verdict.repair, target)


def test_a_symbol_that_the_target_lacks_is_named_with_its_likely_meaning() -> None:
    verdict = rs.check("1/(8 pi sigma^2)", D2)
    assert (verdict.status, verdict.hint) == ("inconclusive", "it holds with symbols={'sigma': 'sqrt(tau)'}")
    assert rs.check("1/(8 pi sigma^2)", D2, symbols={"sigma": "sqrt(tau)"}).status == "proved"


def test_a_value_from_float64_matrices_can_refute_but_not_confirm() -> None:
    variance = rs.ridge(lam=0, signal=1, noise=1, covariance=[1, 2]).variance
    assert rs.check("c/(1 - c)", variance, assume="c < 0.99").status == "inconclusive"
    assert rs.check("1/(1 - c)", variance).status == "refuted"


@pytest.mark.parametrize(("count", "seed"), [(40, 1), pytest.param(500, 2, marks=pytest.mark.slow)])
def test_mutants_of_the_library(count, seed) -> None:
    script = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "mutants.py"))
    found = script["summary"](list(script["outcomes"](count, seed)))
    assert found["false claims accepted"] == found["true claims refuted"] == 0
    assert found["share with a verdict"] >= 0.95
    assert found["share of single slips repaired"] >= 0.8


@pytest.mark.parametrize(
    "claim",
    [
        "max(10^-25 - tau, 0) + 1/tau = 1/tau",
        "step(tau - exp(50)) = 0",
        "max(0, sin(tau) - 0.999999) = 0",
        "max(0, 10^-8 - (exp(tau) - 20)^2) = 0",
        "max(0, 1/100 - (a - 3)^2 - (b - 5)^2 - (d + 7)^2) = 0",
        "log(1 + exp(500 + tau)) = 500 + tau",
    ],
)
def test_a_difference_in_a_pocket_or_far_below_the_digits_compared_is_found(claim) -> None:
    assert rs.check(claim).status == "refuted"


@pytest.mark.parametrize("term", ["0", "10^-35", "10^-50*tau", "exp(-10^4*(tau - 7.3)^2)"])
def test_integrals_do_not_vouch_for_a_term_too_small_for_them_to_show(term) -> None:
    verdict = rs.check(f"1 - E[sech(t)^2] + {term}", rs.activation("tanh").second_moment)
    assert verdict.status == ("agrees" if term == "0" else "inconclusive")


@pytest.mark.parametrize(
    ("first", "second", "assume", "is_true"),
    [
        (r"\ell > 1", r"\text{otherwise}", None, True),
        (r"\ell > 1", r"0 < \ell \le 1", None, True),
        (r"\ell > 2", r"\text{otherwise}", None, False),
        (r"|\ell| > 1", r"\text{otherwise}", None, False),
        (r"\ell > 1", r"\text{otherwise}", "ell < 0", False),
    ],
)
def test_a_spike_is_positive_unless_the_claim_allows_for_both_signs(first, second, assume, is_true) -> None:
    claim = rf"\begin{{cases}} \ell + 1/\ell & {first} \\ 2 & {second} \end{{cases}}"
    verdict = rs.check(claim, rs.spike(rs.semicircle()).location, assume=assume)
    assert verdict.status == ("proved" if is_true else "refuted")
    assert not is_true or "ℓ > 0" in verdict.notes[0]


def test_a_counterexample_gives_its_values_by_name() -> None:
    found = rs.check("tau^2", "tau").counterexample
    assert dict(found) == {"tau": 2, "claim": 4, "target": 2}
    assert (found["tau"], found.tau, found.get("c"), "tau" in found, found[1]) == (2, 2, None, True, 4)
    assert not hasattr(found, "c")


def test_a_decimal_is_checked_against_a_value_from_float64_matrices() -> None:
    error = rs.neyman_pearson([[0, 0], [2, 0]], [[[1, 0], [0, 1]]] * 2).error  # Φ(-1) = 0.158655...
    assert [rs.check(x, error).status for x in ("0.1587", "0.1586")] == ["agrees", "refuted"]


def test_a_hint_names_a_whole_factor():
    assert rs.check("(1 + x)/(c + 1)", "1 + x + 0 c").hint == "a factor is too many: leave out 1/(c + 1)"
    assert rs.check("1 + x", "(1 + x)(2 + c^2)").hint == "a factor is missing: multiply by c² + 2"


def test_a_kink_whose_place_is_given_by_cases() -> None:
    verdict = rs.check("int_0^1 x^3 exp(sin(x)) dx", "int_0^1 abs(x - max(a, 0))^3 exp(sin(x)) dx")
    assert verdict.status == "refuted"
    assert verdict.counterexample.point["a"] > 0


@pytest.mark.parametrize(
    "claim",
    [
        "asin(sin(tau/1e10)) = tau/1e10",
        "acos(cos(1e-10/tau)) = 1e-10/tau",
        "asin(sin(log(tau)/100)) = log(tau)/100",
        "sqrt(1 - sin(tau/1e20)^2) = cos(tau/1e20)",
        "floor(tau/1e20) = 0",
        "acosh(cosh(tau - 1e12)) = 1e12 - tau",
        "sin(tau/1e400) = tau/1e400",
    ],
)
def test_sides_that_part_only_far_out_are_refuted(claim) -> None:
    assert rs.check(claim).status == "refuted"


@pytest.mark.parametrize(
    ("claim", "status"),
    [
        ("E[tanh(xi) step(xi - 30)] = 0", "refuted"),
        ("E[tanh(xi) step(xi - 300)] + 1 = 1", "refuted"),
        ("E[tanh(xi) step(xi - 30)] = E[tanh(xi) step(xi - 31)]", "refuted"),
        ("int_30^oo exp(-x^3) dx = 0", "refuted"),
        ("E[tanh(xi)^2 step(30 - xi)] = E[tanh(xi)^2]", "inconclusive"),
        ("int_0^30 exp(-x^3) dx = Gamma(4/3)", "inconclusive"),
        ("int_0^oo exp(-x^3) dx = Gamma(4/3)", "agrees"),
        ("E[tanh(xi) step(xi - 30)] = E[(2 sigmoid(2 xi) - 1) step(xi - 30)]", "agrees"),
    ],
)
def test_a_far_tail_is_not_taken_for_zero(claim, status) -> None:
    assert rs.check(claim).status == status


@pytest.mark.parametrize(
    ("claim", "target", "fault", "gap"),
    [
        ("1/(8 pi tau) + 1e-27 tau", D2, "too many", "plus 10⁻²⁷·τ"),
        ("1/(8 pi tau) - 1e-200 tau^2", D2, "too many", "minus 10⁻²⁰⁰·τ²"),
        ("1/(8 pi tau) + tau^5/7", D2, "too many", "plus τ⁵/7"),
        ("a^2 + b^2", "(a + b)^2", "missing", "minus 2a·b"),
        ("2/pi*asin(2tau/(2tau + 1))", rs.activation("erf").d0, "missing", "plus 4τ/(π(2τ + 1))"),
        ("1 - E[sech(t)^2] + 1e-20 tau", "E[tanh(t)^2]", "too many", "plus 10⁻²⁰·τ"),
    ],
)
def test_a_hint_names_a_stray_term(claim, target, fault, gap) -> None:
    assert rs.check(claim, target).hint == f"one term is {fault}: the claim is the derived value {gap}"


def test_two_values_for_one_name_cannot_be_assumed():
    with pytest.raises(rs.RmtsymError, match="can never hold"):
        rs.check("(c - 1)^2 = 4", assume=["c = 2", "c = 3"])
