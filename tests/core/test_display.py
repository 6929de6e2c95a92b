"""What is printed carries all that is needed to read it, and no name stands for two things."""

from dataclasses import replace

import pytest
import sympy as sp

import rmtsym as rs
from rmtsym.core import display, printing
from rmtsym.core.scope import scoped

A, x = sp.symbols("A x", real=True)


def with_subterm(name, value):
    return replace(rs.formula(x), name=sp.Symbol(name), body=A**2 + A, definitions=((A, value),))


def test_latex_of_a_recursion_names_its_result_and_its_depth():
    three, seven = (rs.network("relu", depth, 2, 0).ntk.latex() for depth in (3, 7))
    assert "After 3 rounds, NTK" in three and "After 7 rounds, NTK" in seven


def test_a_recursion_reads_from_start_to_result_and_is_told_once():
    net = rs.network("relu", 3, 2, 0)
    text = repr(rs.Table({"nngp": net.nngp, "ntk": net.ntk}))
    marks = ["NNGP and NTK are", "U = 2q₁", "In each round", "U' = U", "After 3 rounds, NNGP = K and NTK = Θ"]
    assert [text.count(mark) for mark in marks] == [1] * 5
    assert sorted(marks, key=text.index) == marks


def test_recursions_of_different_networks_are_told_apart():
    text = repr(rs.Table({"a": rs.network("relu", 3, 2, 0).ntk, "b": rs.network("relu", 4, 2, 0).ntk}))
    assert "After 3 rounds, NTK_a = Θ" in text and "After 4 rounds, NTK_b = Θ" in text


def test_latex_and_notebooks_keep_branches_and_remarks():
    edge, regime = rs.edge_of_chaos("erf"), rs.regime("z.w/sqrt(p)")
    for tex in (edge.latex(), edge._repr_latex_(), edge.weight_variance.latex()):
        assert "smallest positive solution" in tex
    for tex in (regime.latex(), regime._repr_latex_(), regime.variance.latex()):
        assert "Central limit regime" in tex
    assert "Means are over" in rs.activation("tanh").a1.latex()
    assert "No closed form" in rs.activation("tanh").a1._repr_latex_()


def test_formulas_with_notes_are_one_piece_of_mathematics_that_fits(pdflatex):
    awkward = replace(rs.formula("x"), remarks=("Péché's 5% of a_b^c & {x} ~ " + "long" * 40,))
    formulas = [
        rs.network("gelu", 3).ntk,
        rs.edge_of_chaos("tanh").weight_variance,
        rs.regime("sqrt(n) (x.x - 1)", "cos").mean,
        rs.network("relu", 1, 2, 0).fixed_points.variance,
        rs.activation("relu6").kernel,
        awkward,
    ]
    pieces = [f.latex() for f in formulas] + [f._repr_latex_().strip("$") for f in formulas]
    assert not any(command in piece for piece in pieces for command in ("$", r"\ensuremath"))
    body = "\n\n".join(rf"\[{piece}\]" for piece in pieces)
    pdflatex(
        rf"\documentclass{{article}}\usepackage{{amsmath,amssymb}}\begin{{document}}{body}\end{{document}}"
    )


def test_a_condition_of_one_formula_says_which():
    maps = rs.network("relu", 1, 2, 0).maps
    assert r"\text{where } \rho' \text{ requires } \rho^{2} \le 1" in maps.latex()


def test_subterms_that_share_a_name_are_renamed_only_if_they_differ():
    f, g, h = with_subterm("f", x + 1), with_subterm("g", x - 1), with_subterm("h", x + 1)
    lines = repr(rs.Table({"f": f, "g": g, "h": h})).splitlines()
    assert ["A'" in line for line in lines[:3]] == [False, True, False]
    assert lines[3:] == ["where A = x + 1", "  and A' = x − 1"]


@pytest.mark.parametrize("other", [replace(rs.formula(x**3), name=A), replace(rs.formula(2 * A), name=x)])
def test_a_subterm_gives_way_to_a_formula_or_a_parameter_of_its_name(other):
    assert "A' = x + 1" in display.text([with_subterm("f", x + 1), other])


def test_renaming_keeps_each_value():
    formulas = [rs.activation(s).d0 for s in ("elu", "selu", "relu6")] + [rs.activation("gelu").a1]
    views = scoped(formulas)
    definitions = dict(display.subterms(formulas)) | {views[-1].name: views[-1].body}
    for f, view in zip(formulas, views, strict=True):
        read = view.body.xreplace(definitions).xreplace(definitions)
        assert rs.formula(read)(tau=0.7) == pytest.approx(f(tau=0.7), rel=1e-12)


def test_unknowns_and_results_that_share_a_name_are_told_apart():
    table = rs.Table({s: rs.edge_of_chaos(s).weight_variance for s in ("erf", "sin")})
    assert all(mark in repr(table) for mark in ("w_erf = ", "w_sin = ", "q solves", "q' solves"))
    assert [printing.text(name) for name, _ in display.given(table.shown)] == ["s_erf(t)", "s_sin(t)"]


def test_a_grid_states_a_common_condition_once_and_shows_its_inputs():
    grid = rs.Table({s: rs.Table({"K": rs.activation(s).kernel}) for s in ("relu", "erf", "sin")})
    assert repr(grid).count("q₁₂² ≤ q₁q₂") == 1
    for tex in (grid.latex(), grid._repr_markdown_().replace(" _ ", "_")):
        assert tex.count(r"q_{12}^{2} \le") == 1
        assert r"\max(t, 0)" in tex and "%" not in tex


def test_steps_print_as_a_numbered_list():
    assert repr(rs.activation("relu").mean.steps).startswith("1. By definition (derived).\n    a₀ = E[")


def test_a_paper_explains_a_short_name_in_words():
    tex = rs.document("Edge", rs.edge_of_chaos("erf")).latex()
    assert "is the bias variance" in tex and r"bias\_variance" not in tex


def test_a_lone_case_keeps_its_condition_and_has_no_brace():
    lone = sp.Piecewise((x + 1, x > 0))
    assert printing.latex(lone) == r"x + 1\quad \text{if }x > 0"
    assert printing.text(2 * lone) == "2(x + 1 if x > 0)"
    assert printing.text(sp.Piecewise((lone, A > 0), (0, True), evaluate=False)).startswith(
        "{(x + 1 if x > 0) if"
    )
    assert printing.text(sp.Piecewise((x + 1, True), evaluate=False)) == "x + 1"
