"""`rmtsym table`."""

import json
import math

import pytest

from rmtsym.cli import main


def test_the_latex_table_compiles_when_pasted(capsys, pdflatex):
    assert main(["table", "relu", "erf", "gelu", "elu", "hardswish", "--latex"]) == 0
    out, err = capsys.readouterr()
    assert not err
    pdflatex(r"\documentclass{article}\usepackage{amsmath,amssymb}\begin{document}" + out + r"\end{document}")


def test_text_has_a_block_for_each_row(capsys):
    assert main(["table", "relu", "sin", "--steps"]) == 0
    out = capsys.readouterr().out
    for part in ("relu:", "sin:", "Steps for sin", "Check passed"):
        assert part in out


def test_set_reaches_the_row_that_has_the_parameter(capsys):
    assert main(["table", "relu", "a*t", "--set", "a=3", "--json", "--no-check"]) == 0
    rows = json.loads(capsys.readouterr().out)["results"]
    assert [row["d1"]["expr"] for row in rows.values()] == ["1/4", "9"]


def test_code_names_each_function_by_column_and_row(capsys):
    assert main(["table", "relu", "sin", "--quantities", "d1", "--code", "--no-check"]) == 0
    namespace = {}
    exec(capsys.readouterr().out, namespace)
    assert (namespace["d1_relu"](2), namespace["d1_sin"](2)) == pytest.approx((0.25, math.exp(-2)))
