"""rmtsym law. Expected values are typed from Marchenko and Pastur (1967) and from counting."""

import json
import shlex
import subprocess
import sys

import numpy as np
import pytest

from rmtsym.cli import main

HALF = [[(1 - 0.5**0.5) ** 2, (1 + 0.5**0.5) ** 2]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def data(line, capsys):
    assert main(["law", *shlex.split(line), "--json", "--no-check"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("line", "support"),
    [
        ("mp --c 0.5", HALF),
        ("Marchenko_Pastur 1/2", HALF),
        ("Marčenko Pastur --set c=1/2", HALF),
        ("'marchenko-pastur(c=1/2)'", HALF),
        ("'rs.marchenko_pastur()' --c 0.5", HALF),
        ("'c*z*m^2 + (z + c - 1)*m + 1 = 0' --c 0.5", HALF),
        ("sample-covariance --population '1 1' --c 0.5", HALF),
        ("sample-covariance --population 1,5 --weights 1,0 --c 0.5", HALF),
        ("sample-covariance --population 'discrete([1])' --c 0.5", HALF),
        ("'sample_covariance([[1, 0], [0, 1]], 0.5)'", HALF),
        ("mixture --covariances 1,1 --shares 1,3 --c 0.5 --moments 0", HALF),
        ("'sample_covariance(10, 0.5)/10'", HALF),
        ("semicircle --variance 4", [[-4, 4]]),
        ("'1 - 2*semicircle()'", [[-3, 5]]),
        ("'-mp(1/4).inverse()'", [[-4, -4 / 9]]),
        ("'free_add(semicircle(1), wigner(variance=3))'", [[-4, 4]]),
        ("free-add 'semicircle(3)' semicircle", [[-4, 4]]),
        ("kesten-mckay --d 5", [[-4, 4]]),
        ("kernel t^2 --c 0.5", [[-4, 4]]),  # a1 = 0: a semicircle of variance nu/c
        ("""'kernel("\\frac{t^2}{2}", c=1/2)'""", [[-2, 2]]),
    ],
)
def test_a_law_is_named_as_users_would_guess(line, support, capsys):
    np.testing.assert_allclose(data(line, capsys)["support"], support, rtol=1e-10)


@pytest.mark.parametrize("name", ["C.npy", "C.csv", "C.txt"])
def test_a_population_is_read_from_a_file(name, capsys):
    np.save("C.npy", np.eye(3))
    np.savetxt("C.csv", np.eye(3), delimiter=",")
    np.savetxt("C.txt", np.ones(20))
    np.testing.assert_allclose(data(f"covariance --population {name} --c 0.5", capsys)["support"], HALF)


def test_json_holds_the_atoms_and_moments(capsys):
    found = data("mp --c 2 --moments 4", capsys)
    assert found["atoms"] == [[0, 0.5]]
    assert list(found["values"].values()) == [1, 3, 11, 45]  # Narayana polynomials at 2


def test_a_checked_law_is_printed_drawn_and_written(tmp_path, capsys, pdflatex):
    assert main(["law", "mp", "--c", "2", "--steps", "--plot", "law.png", "-o", "law.tex"]) == 0
    out = capsys.readouterr().out
    for part in ("solves", "branch", "Steps:", "f(x) =", "5.828427125]", "mass 0.5 at 0", "Check passed"):
        assert part in out
    assert (tmp_path / "law.png").read_bytes().startswith(b"\x89PNG")
    pdflatex((tmp_path / "law.tex").read_text(encoding="utf-8"))


def test_the_code_is_the_density(capsys):
    assert main(["law", "semicircle", "--code", "--no-check"]) == 0
    exec(capsys.readouterr().out, namespace := {})
    np.testing.assert_allclose(namespace["f"]([0, 1, 3]), [1 / np.pi, 3**0.5 / (2 * np.pi), 0])
    assert namespace["moment2"]() == 1


@pytest.mark.parametrize(
    ("line", "part"),
    [
        ("marchenko", "'marchenko-pastur'?"),
        ("'semicirle(2)'", "'semicircle'?"),
        ("'free_add(semicirle(), mp())'", "'semicircle'?"),
        ("cauchy", "Choose from"),
        ("''", "rmtsym: "),
        ("kernel", "function"),
        ("mp 1 2 3", "too many"),
        ("'mp(ratio=2)'", "ratio"),
        ("'mp(1/2'", "cannot read"),
        ("'mp(1).pdf'", "cannot read"),
        ("'[mp(1)]'", "not a law"),
        ("'mp(mp(1))'", "rmtsym: "),
        ("'mp(1) + mp(2)'", "free_add"),
        ("""'mp(open("made", "w"))'""", "rmtsym: "),
        ("mp --c -1", "positive"),
        ("mp --c 1 --set c=2", "once"),
        ("semicircle --c 1", "called c"),
        ("sample-covariance --population 1,-3 --c 1", "negative"),
        ("sample-covariance --population absent.npy --c 1", "cannot read absent.npy"),
        ("mixture --covariances 1,x --c 1", "rmtsym: "),
        ("'mixture(mp(1), 1)'", "list"),
        ("kernel sign --c 0.5 --code", "closed form"),
        ("mp --plot law.png", "value for c"),
        ("mp --c 1 --overlay x.txt", "--plot"),
        ("mp --c 1 --entries cauchy", "rademacher"),
        ("mp --moments 99", "--moments"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(line, part, tmp_path, capsys):
    assert main(["law", *shlex.split(line), "-o", "law.tex"]) == 2
    out, err = capsys.readouterr()
    assert not out
    assert part in err
    assert not list(tmp_path.iterdir())


def test_a_network_takes_its_variances_as_options(capsys):
    line = "kernel relu --weight-variance 2 --bias-variance 1 --set q1=1 --set q2=1 --set q12=1 --no-check"
    assert main(line.split()) == 0
    assert "NNGP = 4." in capsys.readouterr().out  # 1 + 2 (1 + 2)/2


def test_a_command_imports_only_what_it_needs():
    script = """if True:
        import contextlib, sys
        from rmtsym.cli import main
        with contextlib.suppress(SystemExit):
            main(["law", "--help"])
        assert "sympy" not in sys.modules
        assert main(["derive", "relu", "--quantities", "a1", "--no-check", "--plot", "relu.svg"]) == 0
        assert "rmtsym.laws" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, timeout=120)
