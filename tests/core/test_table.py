"""Named formulas, and grids of them."""

import pickle

import pytest

import rmtsym as rs


@pytest.fixture
def grid():
    return rs.table({"relu": "relu", "leaky": "leaky_relu(t, a)"}, ["d1", "d2"])


def test_entries_are_reached_by_attribute_or_key(grid):
    assert grid.relu.d1 is grid["relu"]["d1"] is grid["relu", "d1"]
    assert (list(grid), list(grid.relu)) == (["relu", "leaky"], ["d1", "d2"])
    assert "leaky" in dir(grid)


def test_a_missing_entry_lists_those_there_are(grid):
    with pytest.raises(rs.RmtsymError, match="d1, d2"):
        grid.relu["d0"]
    assert not hasattr(grid, "gelu")
    assert "gelu" not in grid


def test_subs_reaches_the_rows_that_have_the_parameter(grid):
    fixed = grid.subs(a=3, tau=1)
    assert (float(fixed.relu.d1), float(fixed.leaky.d1)) == (0.25, 4)


def test_one_report_covers_every_cell(grid):
    report = grid.verify()
    assert report.status == "passed"
    assert len({row.name for row in report.comparisons}) == 4


def test_a_table_shows_its_rows_everywhere(grid):
    assert "leaky" in repr(grid)
    assert r"\begin{tabular}" in grid.latex()
    assert grid._repr_markdown_().startswith("|  | $d_{1}$ | $d_{2}$ |\n| :-- | :-: | :-: |\n| relu |")
    assert grid._repr_latex_() is grid.relu._repr_markdown_() is None
    assert grid.relu._repr_latex_().startswith("$")
    assert repr(pickle.loads(pickle.dumps(grid))) == repr(grid)


@pytest.mark.parametrize(("rows", "columns"), [([], ["d0"]), (["relu"], []), (["relu"], ["d7"])])
def test_an_empty_or_unknown_heading_is_refused(rows, columns):
    with pytest.raises(rs.RmtsymError):
        rs.table(rows, columns)


def test_each_value_stands_under_its_own_heading():
    act = rs.activation("2t")  # d1 = 4, d2 = 0 and m2 = 4 tau
    grid = rs.Table({"a": act.table(["d1", "d2"]), "b": act.table(["second_moment", "d1"])})
    head, _, a, b = grid._repr_markdown_().splitlines()[:4]
    assert head == "|  | $d_{1}$ | $d_{2}$ | $m_{2}$ |"
    assert (a, b) == ("| a | $4$ | $0$ | – |", r"| b | $4$ | – | $4 \tau$ |")


def test_a_bound_or_a_limit_keeps_its_sign_in_a_grid():
    bound = rs.cited_bound("hanson-wright", sigma=1, frobenius=1, spectral=1)
    row = rs.Table({"bound": bound, "limit": rs.equivalent("tr(X X'/n)/p")})
    grid, wide = (rs.Table({label: row}) for label in ("r", "r" * 90))
    assert all(" ≤ 2" in repr(x) and " ≃ 1" in repr(x) for x in (grid, wide))
    for page in (grid.latex(), grid._repr_markdown_(), wide.latex()):
        assert r"\le 2" in page
        assert r"\simeq 1" in page
    assert "flalign" in wide.latex()
    assert "&=" not in wide.latex().partition("inputs")[0]


def test_a_formula_beside_rows_is_refused_and_not_dropped(grid):
    with pytest.raises(rs.RmtsymError, match="'stray' stands beside rows"):
        rs.Table({"relu": grid.relu, "stray": grid.relu.d1})
