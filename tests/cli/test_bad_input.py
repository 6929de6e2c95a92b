"""Bad input gets one message and status 2, and changes no file."""

import pytest

from rmtsym.cli import main


@pytest.mark.parametrize(
    ("arguments", "part"),
    [
        (["derive", "gelo(t)"], "gelu"),
        (["derive", "t + (1 - t"], "^"),
        (["derive", "relu", "--tau", "-1"], "positive"),
        (["derive", "log(t)"], "not a real"),
        (["derive", "1/t"], "diverges"),
        (["derive", "exp(t^2)"], "τ < 1/"),
        (["derive", "t+" * 6000 + "t"], "limit is 10"),
        (["derive", "(" * 100 + "t" + ")" * 100], "40"),
        (["derive", "(a + b + c + t)^400"], "limit"),
        (["derive", "relu", "--set", "a"], "--set"),
        (["derive", "relu", "--set", "a=1"], "no parameter called a"),
        (["derive", "relu", "--quantities", "d9"], "d9"),
        (["derive", "relu", "--latex", "--json"], "--latex"),
        (["derive", "relu", "--plot", "figure.txt"], ".png"),
        (["derive", "relu", "--no-check", "--plot", "missing/figure.svg"], "cannot write"),
        (["table", "relu", "tanhh(t)"], "tanh"),
        (["derive"], "required"),
        (["integrate", "relu"], "invalid choice"),
    ],
    ids=lambda x: " ".join(x)[:40] if isinstance(x, list) else "",
)
def test_bad_input_is_refused_and_the_output_file_is_kept(arguments, part, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "result.tex"
    path.write_text("precious")
    assert main([*arguments, "-o", "result.tex"]) == 2
    out, err = capsys.readouterr()
    assert not out
    assert err.startswith("rmtsym: ")
    assert part in err
    assert path.read_text() == "precious"
    assert list(tmp_path.iterdir()) == [path]


def test_a_document_must_be_a_tex_file(tmp_path, capsys):
    assert main(["derive", "relu", "-o", str(tmp_path / "notes.txt")]) == 2
    assert ".tex" in capsys.readouterr().err
