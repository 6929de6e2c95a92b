"""Chains of equalities, and the layout of displays."""

import pytest

import rmtsym as rs
from rmtsym.checking.layout import chains
from rmtsym.checking.macros import Macro, expanded


@pytest.mark.parametrize(
    "lines",
    [
        ["(a+b)^2", "a^2+2ab+b^2", "a^2+b^2", "b^2+a^2"],
        ["(a+b)^2", "= a^2+2ab+b^2", r"&= a^2+b^2 \\"],
        "(a+b)^2 = a^2+2ab+b^2 = a^2+b^2",
        "(a+b)^2\na^2+2ab+b^2\na^2+b^2",
        r"\begin{align*} (a+b)^2 &= a^2+2ab+b^2 \\ &= a^2+b^2. \end{align*}",
        [rs.activation("relu").second_moment, "tau/2", "tau"],
        ["A^{-1}-B^{-1}", "A^{-1}(B-A)B^{-1}", "(B-A)A^{-1}B^{-1}"],
    ],
)
def test_the_first_error_is_the_first_line_that_differs(lines):
    found = rs.check_steps(lines)
    assert (found.status, found.first_error) == ("refuted", 2)
    assert found.verdicts[0].status == "proved"
    assert repr(found).startswith("Refuted: step 2 is the first that fails.")


def test_a_definition_is_used_and_is_not_a_claim():
    found = rs.check_steps(r"v &:= x + 1 \\ v^2 &= x^2 + 2x + 1")
    assert (found.status, found.first_error, len(found.verdicts)) == ("proved", None, 1)


@pytest.mark.parametrize("last", ["foo(x)", r"\le 3x", "2x + O(x^2)", r"\to 0", r"\approx x"])
def test_a_step_that_was_not_decided_is_never_a_pass(last):
    found = rs.check_steps(["x + x", "2x", last])
    assert (found.status, found.first_error, bool(found)) == ("inconclusive", None, False)
    assert "1 of 2 steps could not be decided" in repr(found)


@pytest.mark.parametrize("lines", [[], ["x"], "x + 1", 3, None])
def test_a_chain_needs_two_lines(lines):
    with pytest.raises(rs.RmtsymError):
        rs.check_steps(lines)


@pytest.mark.parametrize(
    ("display", "read"),
    [
        (r"a &= b \nonumber \\ &\quad + c \label{x} \\ &= d.", ["a = b + c = d"]),
        (r"a &= \left( b \right. \\ &\qquad \left. + c \right) \tag{1}", [r"a = \left( b + c \right)"]),
        (r"a &\overset{(a)}{=} b && \text{by Stein} \\ &= c \quad (\text{parity})", ["a = b = c"]),
        (r"a &= b \times \\ & \times c", [r"a = b \times c"]),
        (r"a &= b & c &= d \\ &= e & &= f", ["a = b = e", "c = d = f"]),
        (r"a &=& b \\ -c &=& d", ["a = b", "-c = d"]),
        (r"\begin{multline} a + b \\ - c = d \end{multline}", ["a + b - c = d"]),
        (r"a &= b \\ \text{test error} &= c", ["a = b", r"\text{test error} = c"]),
        (r"a = \underbrace{b}_{=0} \implies c = d", ["a = {b}", "c = d"]),
        (r"a \stackrel{\text{def}}{=} b, \quad i, j = 1, \dots, n", ["a := b"]),
    ],
)
def test_the_layout_of_a_display_is_seen_through(display, read):
    assert [" ".join(x.text.split()) for x in chains(display)] == read


@pytest.mark.parametrize("tail", [r", \quad c < 1", r"\qquad (c<1)", r"\\ &\text{for } c \in (0, 1)"])
def test_a_trailing_condition_is_assumed(tail):
    assert rs.check_steps("|1-c| = 1-c " + tail)


def test_a_condition_that_is_not_read_prevents_a_refutation():
    assert rs.check_steps(r"\cos(2\pi k) = 1, \quad k \in \mathbb{Z}").status == "inconclusive"


def test_macros_expand_without_braces_and_within_a_bound():
    macros = {r"\s": Macro("#1 + #2", 2, "a"), r"\t": Macro(r"\t\t")}
    assert expanded(r"2\s{b}\s[c]d", macros).split() == ["2a", "+", "b", "c", "+", "d"]
    with pytest.raises(rs.RmtsymError, match="without end"):
        expanded(r"\t", macros)


def test_a_bare_line_of_a_list_is_a_claim_and_not_a_definition():
    assert rs.check_steps(["tau", "1"]).first_error == 1
    assert rs.check_steps(["v = x + 1", "v^2 = x^2 + 2x + 1"]).status == "proved"


def test_a_notebook_shows_steps_without_latex_or_markup():
    shown = rs.check_steps(
        [r"\frac{\tau}{2} + \frac\tau2", r"\sqrt{\tau^2}", r"\text{<img>} x"]
    )._repr_html_()
    assert "τ/2 + τ/2 = √(τ²)" in shown
    assert "frac" not in shown and "<img>" not in shown
