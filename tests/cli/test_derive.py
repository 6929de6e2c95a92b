"""`rmtsym derive`."""

import json
import math
import subprocess
import sys
from dataclasses import replace

import pytest

import rmtsym as rs
from rmtsym.cli import main


def test_the_main_job_runs_as_a_program():
    command = [sys.executable, "-m", "rmtsym", "derive", "t*Phi(t)"]
    run = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert (run.returncode, run.stderr) == (0, "")
    for part in ("Φ(t)", "d₁ = 1/4", "Balanced", "Check passed"):
        assert part in run.stdout


def test_a_document_with_steps_compiles(tmp_path, capsys, pdflatex):
    path = tmp_path / "result.tex"
    assert main(["derive", "max(t,0)^2 - alpha*erf(t)", "--steps", "-o", str(path)]) == 0
    assert "Stein" in capsys.readouterr().out
    source = path.read_text(encoding="utf-8")
    assert "Stein" in source
    pdflatex(source)


def test_json_holds_the_results_and_the_check(capsys):
    assert main(["derive", "relu", "--json", "--steps", "--seed", "3", "--quantities", "d1,a4"]) == 0
    data = json.loads(capsys.readouterr().out)
    assert list(data["results"]) == ["d1", "a4"]
    assert data["results"]["d1"]["expr"] == "1/4"
    assert data["results"]["d1"]["steps"]
    assert (data["orientation"], data["check"]["status"], data["check"]["seed"]) == ("balanced", "passed", 3)


def test_code_is_a_module_that_runs(capsys):
    assert main(["derive", "relu", "--code", "--no-check"]) == 0
    namespace = {}
    exec(capsys.readouterr().out, namespace)
    assert namespace["gain"](3) == pytest.approx(math.sqrt(2))


def test_latex_compiles_when_pasted(capsys, pdflatex):
    assert main(["derive", "elu", "--latex", "--no-check"]) == 0
    opening = r"\documentclass{article}\usepackage{amsmath,amssymb}\begin{document}"
    pdflatex(opening + capsys.readouterr().out + r"\end{document}")


def test_set_and_tau_give_numbers(capsys):
    assert main(["derive", "-a*t^2", "--set", "a=3", "--tau", "2", "--quantities", "d0", "--no-check"]) == 0
    out = capsys.readouterr().out
    assert "At τ = 2: d₀ = 72." in out
    assert "Check" not in out


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml")])
def test_a_plot_is_saved(suffix, start, tmp_path):
    path = tmp_path / f"figure.{suffix}"
    assert main(["derive", "relu", "--no-check", "--plot", str(path)]) == 0
    assert path.read_bytes().startswith(start)


def test_a_failed_check_exits_with_1_and_writes_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(rs.Activation, "d2", property(lambda act: replace(act.d1, body=2 * act.d1.body)))
    path = tmp_path / "result.tex"
    assert main(["derive", "relu", "--quantities", "d2", "-o", str(path)]) == 1
    assert "Check failed" in capsys.readouterr().out
    assert not path.exists()
