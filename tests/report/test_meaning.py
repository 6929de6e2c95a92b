"""What a formula means survives in every format."""

import json

import pytest
import sympy as sp

import rmtsym as rs
from rmtsym.cli import main

PAIR = "centred Gaussian $u$, $v$ with variances $q_{1}$, $q_{2}$ and covariance $q_{12}$"


@pytest.fixture
def printed(capsys):
    def run(line):
        assert main([*line.split(), "--no-check"]) == 0
        return capsys.readouterr().out

    return run


def test_bounds_on_one_event_each_state_it():
    form = rs.quadratic_form()
    assert "Markov: P(Q − E[Q] ≥ t) ≤ n/(n + t)" in repr(form)
    assert r"\text{Chernoff: }\mathbb{P}(Q - \mathbb{E}[Q] \ge t) &\le" in form.latex()
    assert repr(rs.linear_form([1, 2, 3], 1, 2)).count("P(|L − E[L]| ≥ t) ≤") == 2


def test_entries_that_share_a_left_side_keep_it_beside_their_keys():
    table = rs.Table({"small": rs.quadratic_form(n=1).mean, "10%": rs.quadratic_form(n=3).mean})
    assert "small: E[Q] = 1" in repr(table)
    assert r"\text{10}\%\text{: }\mathbb{E}[Q] &= 3" in table.latex()


@pytest.mark.parametrize("command", ["derive selu", "kernel selu", "table selu relu"])
def test_selu_is_written_with_its_named_constants(printed, command):
    tex = printed(f"{command} --latex")
    assert r"c_{2} e^{t} - c_{2} & \text{if }t < 0 \\ c_{1} t" in tex
    assert r"c_{2} &= 1.7580993408473768\ldots" in tex  # 1.6732632423543772848 times 1.0507009873554804934
    assert "10^{" not in tex


def test_a_long_decimal_is_cut_on_the_page_alone():
    f = rs.formula(sp.Rational(int("123456789" * 9), 10**82))
    assert f.latex() == r"0.0123456789123456789\ldots"
    assert repr(f) == "0.0" + "123456789" * 9


def test_the_law_of_a_bare_mean_is_stated():
    assert PAIR in rs.fragment(rs.activation("tanh").kernel).latex()
    assert PAIR in rs.fragment(rs.activation("relu").kernel, steps=True).markdown()
    assert r"$t \sim \mathcal{N}(0, \tau)$" in rs.activation("relu").a1.steps.latex()
    assert "x ~ N(0, τ)" in repr(rs.expect("x^2", variance="tau"))


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("kernel relu", "centred Gaussian"),
        ("kernel relu --depth 2", "For inputs"),
        ("derive relu", "Hermite coefficients"),
        ("spike semicircle --ell 2", "alignment with"),
    ],
)
def test_a_commands_notation_is_in_every_format(printed, command, words):
    assert all(words in printed(f"{command} {option}") for option in ("", "--latex", "--markdown"))
    assert words in " ".join(json.loads(printed(f"{command} --json"))["notes"])


def test_a_sweep_and_several_outliers_are_typeset(printed):
    assert "2.5 with alignment 0.75" in printed("spike semicircle --ell 2,3 --latex")
    # Without a ridge or a signal, the risk is c/(1 - c).
    tex = printed("predict ridge --covariances 1 --c 0.2,0.6 --lam 0 --signal 0 --noise 1 --latex")
    assert "0.2 & 0.25 &" in tex and "0.6 & 1.5 &" in tex
