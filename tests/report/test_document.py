"""Whole documents compile, with no overfull box."""

import pytest

import rmtsym as rs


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
