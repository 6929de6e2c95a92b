"""Whole documents compile, with no overfull box."""

from dataclasses import replace

import pytest

import rmtsym as rs
from rmtsym.core.verification.report import Comparison, Report


@pytest.mark.parametrize("source", ["hardswish", "selu", "mish", "clip(t, a, b)", "relu(t - 1)*sin(t)"])
def test_an_activation_compiles_with_its_steps(source, pdflatex):
    pdflatex(rs.document(source, rs.activation(source)).latex())


def test_a_table_compiles_with_its_steps(pdflatex):
    table = rs.table(["relu", "erf", "gelu", "elu", "hardswish", "tanh", "leaky_relu(t, a)", "|t|^p"])
    pdflatex(rs.document("Coefficients", table).latex())


def test_awkward_names_and_text_compile(pdflatex):
    f = rs.formula("sigma_w_init^2 * τ")
    assert f(sigma_w_init=2, tau=3) == 12
    pdflatex(rs.document("50% of τ & more_#1", "A {brace} and a $.", f, f.verify()).latex())


def test_steps_can_be_left_out():
    d2 = rs.activation("gelu").d2
    assert "Stein" in rs.document("GELU", d2).latex()
    assert "Stein" not in rs.document("GELU", d2, steps=False).latex()


def test_writing_replaces_the_file_and_leaves_nothing_else(tmp_path):
    path = tmp_path / "paper.tex"
    path.write_text("old")
    document = rs.document("Title", rs.formula("x^2"))
    document.write(path)
    assert path.read_text(encoding="utf-8") == document.latex()
    assert list(tmp_path.iterdir()) == [path]


def test_a_missing_folder_and_a_foreign_object_are_refused(tmp_path):
    with pytest.raises(rs.RmtsymError, match="cannot write"):
        rs.document("Title").write(tmp_path / "missing" / "paper.tex")
    with pytest.raises(rs.RmtsymError, match="cannot hold"):
        rs.document("Title", object())


def test_headings_and_sections_with_their_own_choice_of_steps(pdflatex):
    relu, gelu = rs.activation("relu").kernel, rs.activation("gelu").d2
    source = rs.document("T", "# One", "## Two", relu, rs.document("Three", gelu, steps=False)).latex()
    assert all(x in source for x in (r"\section*{One}", r"\subsection*{Two}", r"\section*{Three}"))
    assert source.count("Derivation") == source.count(r"\begin{document}") == 1
    pdflatex(source)


def test_a_report_is_short_and_its_bound_is_rounded_up():
    row = Comparison("f", {"tau": 2.5e-7}, "mpmath", 1.0, 1.0, 1.4e-30, 1e-20, "passed")
    tex = Report((row,), 0).latex()
    assert r"$\tau = 2.5 \times 10^{-7}$" in tex and r"$2 \times 10^{-30}$" in tex
    assert "error at most 2e-30" in repr(Report((row,), 0))
    many = Report(tuple(replace(row, point={"tau": k}) for k in range(40)), 0).latex()
    assert "at 40 points" in many and len(many) < 200


def test_a_titled_section_takes_its_headings_one_level_down():
    source = rs.document("Book", rs.document("Chapter", "# Part"), contents=True).latex()
    assert r"\section{Chapter}" in source
    assert r"\subsection*{Part}" in source


def test_paragraphs_are_mathematics_only_if_asked():
    assert rs.fragment("Let c = p/n.").latex() == "Let c = p/n."
    assert rs.fragment("Let c = p/n.", symbols=True).latex() == "Let $c = p/n$."


def test_steps_with_one_heading_share_it_and_keep_their_labels():
    steps = rs.taylor("exp", "x.x").expansion.steps
    piece = rs.fragment(steps, label="t")
    assert piece.latex().count("Differentiate (derived)") == 1
    assert len(piece.labels) == len(steps)


def test_markdown_keeps_a_formula_in_a_sentence_whole() -> None:
    text = rs.document("Law", rs.inner_product_kernel("sign", 0.5), steps=False).markdown()
    assert "$m(z)$ solves" in text
