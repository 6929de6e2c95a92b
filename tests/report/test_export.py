"""Fragments, labels, figures, Markdown and JSON."""

import json
import re

import pytest
import sympy as sp
from markdown_it import MarkdownIt
from matplotlib.figure import Figure

import rmtsym as rs
from rmtsym.checking.verdict import Verdict
from rmtsym.cli import main
from rmtsym.core.verification.report import Comparison, Report

AWKWARD = r"50% a_b_ & #1 $x$ {y} ~~z~~ ^ <i> | *w* `c` [l](m) \input τ Péché 😀 随机矩阵理论随机矩阵"
FAILED = Report((Comparison("f", {"tau": 1}, "mpmath", float("nan"), 1.0, float("inf"), 1e-9, "failed"),), 0)


def axes():
    ax = Figure().subplots()
    ax.plot([0, 1], [0, 1])
    return ax


def every_kind():
    relu, A, u = rs.activation("relu"), rs.matrix("A", "p", "p"), rs.vector("u", "p")
    return {
        "formula": relu.d2,
        "table": relu,
        "grid": rs.table(["relu", "sin"], ["d1"]),
        "report": FAILED,
        "proof": rs.proof((A + u * u.T).inverse()).sherman_morrison(),
        "steps": relu.d2.steps,
        "verdict": Verdict("refuted", "they differ.", "1/(4πτ)", "1/(8πτ)"),
        "section": rs.fragment(rs.marchenko_pastur()),
    }


def test_a_formula_broken_over_lines_has_one_number(pdflatex, tmp_path):
    long = rs.formula(" + ".join(f"sin({k} x)/{k}" for k in range(2, 24)))
    piece = rs.fragment(rs.Table({"long": long, "short": rs.formula("log(x)")}), label="my")
    assert piece.latex().count(r"\notag") > 2
    piece.write(tmp_path / "piece.tex")
    pdflatex(
        r"\documentclass{article}\usepackage{amsmath,amssymb}\begin{document}\input{piece}\end{document}"
    )
    numbers = re.findall(r"newlabel\{(.*?)\}\{\{(\d+)\}", (tmp_path / "document.aux").read_text())
    assert numbers == [("eq:my:long", "1"), ("eq:my:short", "2")]


def test_labels_are_predictable_and_distinct():
    d1, grid = rs.activation("relu").d1, rs.table(["relu", "sin"], ["d1"])
    labels = rs.fragment(d1, d1, rs.formula("x"), grid, axes(), label="r", notation={"d1": "b"}).labels
    assert labels == ["eq:r:d1", "eq:r:d1-2", "eq:r", "tab:r", "fig:r"]
    steps = rs.fragment(d1, label="r", steps=True).labels
    assert steps == ["eq:r:d1", *(f"eq:r:step{k + 1}" for k in range(len(d1.steps)))]
    assert not rs.fragment(d1, grid, steps=True).labels


@pytest.mark.parametrize("whole", [True, False])
def test_awkward_text_compiles_everywhere(whole, pdflatex, tmp_path):
    relu = rs.activation("relu").table(["d1"])
    grids = rs.Table({AWKWARD: relu}), rs.Table({"%_&#": relu})
    named = rs.Table({AWKWARD[:24]: rs.formula(sp.Symbol("a%$\\{é")), "b": rs.formula("x")})
    captioned = (rs.fragment(x, caption=AWKWARD, label=AWKWARD) for x in (*grids, axes()))
    parts = [f"# {AWKWARD}", AWKWARD, named, *captioned, *every_kind().values()]
    made = (
        rs.document(AWKWARD, *parts, label="τ%", contents=True) if whole else rs.fragment(*parts, label="a")
    )
    assert len(set(made.labels)) == len(made.labels) > 10
    source = made.write(tmp_path / "my paper.tex").read_text()
    frame = r"\documentclass{article}\usepackage{amsmath,amssymb,graphicx,hyperref}\sloppy\begin{document}"
    for _ in range(1 + whole):  # The second run reads the contents.
        pdflatex(source if whole else frame + source + r"\end{document}")


def test_text_stays_text_in_markdown():
    grid = rs.Table({AWKWARD: rs.activation("relu").table(["d1"])})
    text = rs.document(AWKWARD, f"# {AWKWARD}", f"- {AWKWARD}", rs.fragment(grid, caption=AWKWARD)).markdown()
    html = MarkdownIt().enable(["table", "strikethrough"]).render(text)
    plain = AWKWARD.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    html = html.replace("<span>$</span>", "$")
    for place in ("<h1>{}</h1>", "<h2>{}</h2>", "<p>- {}</p>", "<p>{}</p>", '"text-align:left">{}</td>'):
        assert place.format(plain) in html


def test_markdown_leaves_the_mathematics_of_every_kind_intact():
    text = rs.document("T", *every_kind().values()).markdown()
    html = MarkdownIt().enable("table").render(text)
    formulas = [x.replace("\\\\\n", "\\\n") for _, x in re.findall(r"(\$\$?)(.+?)\1", text, flags=re.S)]
    assert len(formulas) > 30
    assert all(x.replace("&", "&amp;").strip() in html for x in formulas if "\n" not in x)
    assert "<em>" not in html and r"\frac{1}{8 \pi \tau}" in text and "Refuted: they differ." in text


def test_json_is_strict_and_holds_every_kind():
    def refuse(constant):
        raise AssertionError(constant)

    kinds = every_kind()
    data = json.loads(rs.document("T", *kinds.values(), notation={"tau": "y"}).json(), parse_constant=refuse)
    assert (data["format_version"], data["title"]) == (1, "T")
    assert [part["kind"] for part in data["parts"]] == list(kinds)
    assert data["parts"][0]["expr"] == "1/(8*pi*tau)" and r"8 \pi y" in data["parts"][0]["latex"]
    assert data["parts"][3]["errors"] == {"mpmath": None}


def test_a_section_adds_its_notation_to_that_of_the_document():
    inner = rs.fragment(rs.formula("x y"), notation={"x": "a"})
    tex = rs.fragment(inner, rs.formula("x + y"), notation={"y": "b"}).latex()
    assert "a b" in tex and "x + b" in tex


def test_the_suffix_chooses_the_format_and_figures_lie_beside_it(tmp_path):
    made = rs.document("T", axes(), rs.formula("x"))
    assert "![](a-figure1.png)" in made.write(tmp_path / "a.md").read_text()
    assert "{a-figure1.pdf}" in made.write(tmp_path / "a.tex").read_text()
    assert (tmp_path / "a-figure1.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "a-figure1.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(rs.RmtsymError, match=r"use \.tex, \.md or \.json"):
        made.write(tmp_path / "a.pdf")


def test_no_figure_is_written_if_the_document_cannot_be(tmp_path):
    (tmp_path / "a.tex").mkdir()
    with pytest.raises(rs.RmtsymError, match="cannot write"):
        rs.document("T", axes()).write(tmp_path / "a.tex")
    assert [path.name for path in tmp_path.iterdir()] == ["a.tex"]


def test_the_command_line_exports_in_a_notation(capsys, tmp_path):
    common = ["derive", "relu", "--no-check", "--notation", "tau=sigma^2"]
    assert main([*common, "--latex", "--label", "relu", "-o", str(tmp_path / "a.md")]) == 0
    assert r"\frac{1}{8 \pi \sigma^{2}} \label{eq:relu:d2}" in capsys.readouterr().out
    assert not re.search("τ|tau", (tmp_path / "a.md").read_text(encoding="utf-8"))
    assert main([*common, "--markdown", "-o", str(tmp_path / "a.json")]) == 0
    assert "$$\n" in capsys.readouterr().out
    assert json.loads((tmp_path / "a.json").read_text())["format_version"] == 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--notation", "tau=v"], "add --latex"),
        (["--latex", "--notation", "tau"], "NAME=VALUE"),
        (["--latex", "--notation", "tau=u", "--notation", "tau=v"], "both u and v"),
        (["--latex", "--notation", "lam=v"], "occurs nowhere"),
        (["--markdown", "--label", "a"], "--label"),
        (["--latex", "--label", "%"], "no letter or digit"),
    ],
)
def test_the_command_line_refuses_options_that_would_do_nothing(options, words, capsys):
    assert main(["derive", "relu", "--no-check", *options]) == 2
    assert words in capsys.readouterr().err
