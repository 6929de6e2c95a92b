"""Notation with one meaning is read, and notation with two is refused, alike by check and by equivalent."""

import pytest

import rmtsym as rs
from rmtsym.resolvent.text import read_expression


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        (r"\frac1p\operatorname{tr}\left(\frac1n A+\lambda I_p\right)^{-1}", "tr(inv(A/n + lam I))/p"),
        ("tr(A/n + lam I)^-1/p", "tr(inv(A/n + lam I))/p"),
        ("tr[A + B]^{-1}", "tr(inv(A + B))"),
        ("tr(A + B)⁻¹", "tr(inv(A + B))"),
        ("tr(A + B)^{-2}", "tr((A + B)^-2)"),
        ("tr(A + B)^{-1} A tr(B)", "tr(inv(A + B) A) * tr(B)"),
        (r"\operatorname{tr}(A + B)^{-1} \frac1n A", "tr(inv(A + B) A/n)"),
        (r"\operatorname{tr}(A + B)^\top (A - B)", "tr((A + B)' (A - B))"),
        (r"\operatorname{tr}{A}^2 B", "tr(A^2 B)"),
        (r"\operatorname{tr}^2(A)", "tr(A) * tr(A)"),
        ("(tr(A + B))^-1", "1/tr(A + B)"),
        ("tr(A B) A", "tr(A B) * A"),
    ],
)
def test_both_readers_give_a_trace_the_same_meaning(text, meaning):
    start = "A, B = symmetric(p); "
    assert read_expression(start + text) == read_expression(start + meaning)
    assert rs.check(text, meaning)


@pytest.mark.parametrize("read", [read_expression, lambda text: rs.check(text, "tr(A)")])
@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("tr(A)^2", "tr((...)^2) or (tr(...))^2"),
        ("tr(A + B)^2 - 1", "tr((...)^2) or (tr(...))^2"),
        ("tr(A)^-1", "tr((...)^-1) or (tr(...))^-1"),
        ("tr(A B)^{-1}", "tr((...)^{-1}) or (tr(...))^{-1}"),
        ("tr(A + B)**-1", "tr((...)**-1) or (tr(...))**-1"),
        ("tr(A + B)(A - B)", "tr(A B) or tr(A) * B"),
        ("tr(A B)(A + B)^{-1}", "tr(A B) or tr(A) * B"),
        ("tr(A + B)^{-1} A/n B", "tr(A B) or tr(A) * B"),
        ("tr^-1(A)", "whole positive power"),
        ("tr(A)/2(n + 1)", "Add brackets, or *"),
        ("tr(A)/n sqrt(p)", "Add brackets, or *"),
    ],
)
def test_both_readers_refuse_what_has_two_meanings(read, text, advice):
    with pytest.raises(rs.RmtsymError) as refusal:
        read(text)
    assert advice in str(refusal.value)


def test_the_trace_of_the_resolvent_as_papers_write_it():
    """At c = 1/2 and lam = 1/2 the Stieltjes transform of the Marchenko-Pastur law is 2 sqrt(2) - 2."""
    f = rs.equivalent(r"\frac1p\operatorname{tr}\left(\frac1n XX^\top+\lambda I_p\right)^{-1}")
    assert f(p=100, n=200, lam=0.5) == pytest.approx(2 * 2**0.5 - 2)


@pytest.mark.parametrize(
    ("claim", "right", "wrong"),
    [
        (r"(A + x_ix_i^T)^{-1} = A^{-1} - \frac{A^{-1}x_ix_i^TA^{-1}}{# + x_i^TA^{-1}x_i}", "1", "2"),
        (r"x^\top A_ix = # \operatorname{tr}(A_i x x^\top)", "1", "2"),
        (r"\sum_{i=1}^2 a_ib_i = a_1 b_1 + # a_2 b_2", "1", "2"),
        (r"\mathbb{E}[(\sqrt{q^*}\xi)^2] = # q^{\ast}", "1", "2"),
        (r"(q^* - q)(q_* + q) = (q^\star)^2 - # q^2", "1", "2"),
        (r"\mathbb{E}(\xi-a)_+ = \phi(a) - # a \Phi(-a)", "1", "2"),
        (r"\mathbb{E}(\xi)^+ = #/\sqrt{2\pi}", "1", "0"),
        (r"\mathbb{E}\left(\xi\right)_+^2 = #/2", "1", "0"),
        (r"\mathbb{E}(\xi)^2_+ = #/2", "1", "0"),
        (r"\mathbb{E}[\xi^#] = 5!!", "6", "4"),
        ("6!!=#", "48", "15"),
        ("(2k - 1)!! (2k)!! = (2k + #)!", "0", "1"),
    ],
)
def test_common_notation_is_read(claim, right, wrong):
    assert rs.check(claim.replace("#", right))
    assert rs.check(claim.replace("#", wrong)).status == "refuted"


@pytest.mark.parametrize(
    ("claim", "advice"),
    [
        (r"\mathbb{E}[\xi]_+ = 0", "E[(...)_+] or (E[...])_+"),
        ("z z^* = |z|^2", "label or a conjugate"),
        ("n!! = n (n - 2)!!", "even or odd"),
        ("5!!! = 10", "triple"),
        (r"\log\det X X^\top = 0", "det(A B) or det(A) * B"),
    ],
)
def test_notation_with_two_meanings_is_refused(claim, advice):
    with pytest.raises(rs.RmtsymError) as refusal:
        rs.check(claim)
    assert advice in str(refusal.value)
