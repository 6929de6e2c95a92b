"""`rmtsym equivalent`."""

import json
import math

import numpy as np
import pytest

from rmtsym.cli import main

WHITE = "tr(inv(X X'/n + lam I))/p"
WITH_Q = "X = gaussian(p, n, covariance=C); u = vector(p); Q = inv(X X'/n + lam I); "


def marchenko_pastur(c, lam):
    """The Stieltjes transform at -lam."""
    return (math.sqrt((1 - c + lam) ** 2 + 4 * c * lam) - (1 - c + lam)) / (2 * c * lam)


def run(text, *options, **values):
    return main(["equivalent", text, *options, *(f"--set={name}={x}" for name, x in values.items())])


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_output_shows_the_defaults_the_regime_and_the_check(capsys):
    assert run("Q = inv(X X'/n + lam I); Tr(Q A Q B)/p") == 0
    printed = capsys.readouterr().out
    for part in ("X: p×n Gaussian", "A, B: p×p deterministic symmetric", "in proportion", "Check passed"):
        assert part in printed


def test_json_holds_a_sweep_and_the_check(capsys):
    assert run(WHITE, "--json", "--steps", "--seed", "3", p=100, n=200, λ="1/2,2") == 0
    data = json.loads(capsys.readouterr().out)
    assert data["value"] == pytest.approx([marchenko_pastur(0.5, 0.5), marchenko_pastur(0.5, 2)])
    assert data["results"]["equivalent"]["steps"]
    assert (data["check"]["status"], data["check"]["seed"]) == ("passed", 3)


@pytest.mark.parametrize("covariance", ["C.npy", "C.csv", "2,2,2,2"])
def test_matrices_come_from_files_or_lists(covariance, capsys):
    np.save("C.npy", 2 * np.eye(4))
    np.savetxt("C.csv", 2 * np.eye(4), delimiter=",")
    np.savetxt("u.txt", [0.6, 0, 0.8, 0])
    assert run(WITH_Q + "u' Q u", "--json", "--no-check", C=covariance, u="u.txt", n=8, lam=1) == 0
    assert json.loads(capsys.readouterr().out)["value"] == pytest.approx(marchenko_pastur(0.5, 0.5) / 2)


def test_json_holds_the_entries_of_a_matrix(capsys):
    assert run(WITH_Q + "Q", "--json", "--no-check", C="1,1", n=4, lam=1) == 0
    value = np.array(json.loads(capsys.readouterr().out)["value"])
    assert value == pytest.approx(marchenko_pastur(0.5, 1) * np.eye(2))


def test_a_value_that_goes_into_the_formula_is_stated(capsys):
    assert run(WHITE, "--no-check", lam="1/2") == 0
    assert "λ = 1/2" in capsys.readouterr().out


def test_code_runs(capsys):
    assert run(WHITE, "--code", "--no-check") == 0
    namespace = {}
    exec(capsys.readouterr().out, namespace)
    assert namespace["equivalent"](lam=1, n=100, p=300) == pytest.approx(marchenko_pastur(3, 1))


def test_a_document_with_steps_compiles(tmp_path, pdflatex):
    assert run(WITH_Q + "tr(Q A Q B)/p", "--steps", "-o", "result.tex") == 0
    pdflatex((tmp_path / "result.tex").read_text(encoding="utf-8"))


@pytest.mark.parametrize("lam", ["1", "0.1,1,10"])
def test_a_figure_is_saved(lam, tmp_path):
    assert run(WHITE, "--plot", "figure.png", p=100, n=200, lam=lam) == 0
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("text", "values", "message"),
    [
        ("tr(X X)/p", {}, "Cannot multiply"),
        ("tr(X X')", {}, "no finite limit"),
        ("tr(A)/p", {}, "no random matrix"),
        ("tr(inv(X X'/n))/p", {"p": 20, "n": 10}, "no bounded inverse"),
        (WHITE, {"q": 1}, "no parameter called q"),
        (WHITE, {"p": "1,2", "n": "3,4", "lam": 1}, "one parameter at a time"),
        (WITH_Q + "Q", {"C": "1,2", "lam": 1}, "--set n="),
        (WITH_Q + "Q", {"C": 2}, "C is a matrix"),
        (WITH_Q + "Q", {"C": "absent.npy"}, "cannot read absent.npy"),
        (WITH_Q + "Q", {"C": "1,2", "p": 3, "n": 4, "lam": 1}, "make them agree"),
    ],
)
def test_bad_input_gets_one_message(text, values, message, capsys):
    assert run(text, **values) == 2
    printed = capsys.readouterr()
    assert not printed.out
    assert printed.err.startswith("rmtsym: ")
    assert message in printed.err
