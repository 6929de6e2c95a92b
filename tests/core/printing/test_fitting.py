"""Long formulas and tables fit the line."""

import pytest
import sympy as sp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.mean import Mean
from rmtsym.core.printing import aligned, tabular

tau, a, t, d0, d1 = sp.symbols("tau a t d0 d1", positive=True)
LONG = sp.expand((tau + a + 2) ** 6)


def article(body, preamble=""):
    start = rf"\documentclass{{article}}\usepackage{{amsmath,amssymb}}{preamble}"
    return rf"{start}\begin{{document}}{body}\end{{document}}"


def test_a_chain_is_aligned_at_its_relations():
    assert aligned([(d0, "=", tau + 1), (None, r"\le", 2)]) == "d_{0} &= \\tau + 1 \\\\\n&\\le 2"


def test_a_sum_breaks_before_its_own_signs():
    first, *rest = aligned(
        [(d0, "=", sum(sp.erf(a + k * tau) * (tau + k) for k in range(1, 12)))]
    ).splitlines()
    assert first.startswith("d_{0} &= ")
    assert rest
    assert all(line.startswith(r"&\quad + ") and line.count("(") == line.count(")") for line in rest)


def test_a_long_left_side_has_lines_of_its_own():
    lines = aligned([(LONG, "=", d0)]).splitlines()
    assert lines[0].startswith("&a^{6}")
    assert lines[-1] == "&= d_{0}"


@pytest.mark.parametrize("width", [345, 230])
def test_every_kind_of_long_part_breaks(pdflatex, width):
    exprs = [
        LONG / (8 * sp.pi),
        (tau + 1) / LONG,
        sp.sqrt(LONG),
        LONG**3,
        sp.exp(-LONG),
        2**LONG,
        sp.asin(LONG / 3) ** 2,
        sp.Abs(LONG - t),
        sp.prod(tau + k for k in range(30)),
        Mean.of(LONG * sp.tanh(t), t, 0, tau, 3),
        Mean.of(sp.tanh(t), t, 0, LONG),
        sp.Integral(sp.tanh(t), (t, 0, LONG)),
        sp.Piecewise((LONG, t > 1), (0, True)),
        sp.Piecewise((t, t > LONG), (0, True)),
        sp.Rational(7**200, 3**150),
    ]
    body = "\n".join(rf"\begin{{align*}}{aligned([(d0, '=', expr)], width)}\end{{align*}}" for expr in exprs)
    pdflatex(article(body, rf"\setlength{{\textwidth}}{{{width}pt}}"))


def test_a_narrow_table_has_columns():
    table = tabular(["name", d0], [["leaky_relu", tau + 1]])
    assert r"\begin{tabular}" in table
    assert r"leaky\_relu & $\tau + 1$" in table


def test_a_wide_table_lists_formulas_under_each_label():
    table = tabular(["name", d0, d1], [["wide", LONG, tau]])
    assert r"\begin{tabular}" not in table
    assert table.index("wide") < table.index("d_{0} &= a^{6}") < table.index(r"d_{1} &= \tau")


def test_awkward_tables_compile(pdflatex):
    tall = sp.sqrt(tau / 3) * sp.erf(1 / sp.sqrt(tau)) ** 2
    tables = [
        tabular(["name", d0], [[f"[{k}] *", tall] for k in range(60)]),
        tabular(["name", d0], [["*", LONG]] * 20),
        tabular(["name", "kind", d0], [["max(t,0)^2+" * 30, "word " * 40, tau]]),
        tabular(["σ(t)", "a long heading " * 12], [[LONG, LONG]]),
        tabular(["a long heading " * 12, d0], []),
        tabular(["name", d0], []),
    ]
    pdflatex(article("\n".join(tables)))


def test_a_ragged_row_is_refused():
    with pytest.raises(RmtsymError, match="1 cells but the header has 2"):
        tabular(["name", d0], [["relu"]])
