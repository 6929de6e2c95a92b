"""rmtsym spike. Expected values are from Liao (2019), Theorems 2.6 and 2.7, and the sources named."""

import json
import shlex

import numpy as np
import pytest

from rmtsym.cli import main

MP = "mp --c 0.5 --kind multiplicative"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def data(line, capsys):
    assert main(["spike", *shlex.split(line), "--json", "--no-check"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("line", "values"),
    [
        (f"{MP} --ell 2", {"threshold": 0.5**0.5, "location": 3.75, "alignment": 0.7}),
        (f"{MP} --set ell=1/2", {"location": (1 + 0.5**0.5) ** 2, "alignment": 0}),
        (f"{MP} --eigenvalue 3.75", {"strength": 2}),
        # Benaych-Georges and Nadakuditi (2011, 2012)
        ("semicircle --ell -2", {"location": -2.5, "alignment": 0.75}),
        ("mp --c 0.5 --kind Information_Plus_Noise --ell 2", {"right_alignment": 7 / 12}),
        # Strength 2 sqrt(2) on a semicircle of variance 4.
        ("kernel t^2 --c 0.5 --kind non-informative", {"upper": 18**0.5, "lower": -(18**0.5)}),
    ],
)
def test_the_numbers_are_the_published_ones(line, values, capsys):
    found = data(line, capsys)["values"]
    assert {name: found[name] for name in values} == pytest.approx(values, rel=1e-10)


def test_several_spikes_list_those_that_separate(capsys):
    np.testing.assert_allclose(
        data(f"{MP} --ell 0.5,2,4", capsys)["outliers"], [[5.625, 31 / 36], [3.75, 0.7]]
    )


def test_a_checked_spike_is_printed_drawn_and_written(tmp_path, capsys, pdflatex):
    assert main(["spike", *MP.split(), "--steps", "--plot", "spike.svg", "-o", "spike.tex"]) == 0
    assert "Check passed" in capsys.readouterr().out
    assert "simulated" in (tmp_path / "spike.svg").read_text(encoding="utf-8")
    pdflatex((tmp_path / "spike.tex").read_text(encoding="utf-8"))


def test_own_eigenvalues_are_drawn_with_the_outliers(tmp_path):
    np.savetxt("own.txt", [0.5, 1, 2, 3.7])
    assert main(["spike", *f"{MP} --ell 2 --overlay own.txt --plot s.svg --no-check".split()]) == 0
    figure = (tmp_path / "s.svg").read_text(encoding="utf-8")
    assert "4 eigenvalues" in figure
    assert "predicted outlier" in figure


def test_the_code_holds_the_map_and_its_inverse(capsys):
    assert main(["spike", "semicircle", "--code", "--no-check"]) == 0
    exec(capsys.readouterr().out, namespace := {})
    assert (namespace["rho"](2), namespace["A"](2), namespace["ell"](2.5)) == (2.5, 0.75, 2)


@pytest.mark.parametrize(
    ("line", "part"),
    [
        ("mp --kind multiplicatve", "'multiplicative'?"),
        ("semicircle --kind population", "XX'/n"),
        (f"{MP} --ell -2", "−1"),
        (f"{MP} --eigenvalue 2", "in the spectrum"),
        (f"{MP} --fourth-moment 3", "--fourth-moment"),
        (f"{MP} --set tau=1", "tau"),
        ("kernel t^2 --c 1 --kind non-informative --ell 2", "--ell"),
        ("kernel sign --c 0.5 --code --no-check", "closed form"),
        ("mp --plot spike.png", "value for c"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(line, part, tmp_path, capsys):
    assert main(["spike", *shlex.split(line), "-o", "spike.tex"]) == 2
    out, err = capsys.readouterr()
    assert not out
    assert part in err
    assert not list(tmp_path.iterdir())
