"""The scripts in derivations/ pass their checks, run alone, and make one handbook."""

import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pytest

FOLDER = Path(__file__).parents[1] / "derivations"
SCRIPTS = {path.stem for path in FOLDER.glob("[!_]*.py")} - {"handbook"}
OPENING = """
from dataclasses import replace
from _publish import figure, publish, stated
import rmtsym as rs
d2 = rs.activation("relu").d2
doubled = replace(d2, body=2 * d2.body)
"""


@pytest.fixture
def handbook(monkeypatch: pytest.MonkeyPatch) -> ModuleType:
    monkeypatch.syspath_prepend(FOLDER)
    return import_module("handbook")


def run(script: str, folder: Path) -> str:
    command = [sys.executable, str(FOLDER / f"{script}.py"), str(folder)]
    done = subprocess.run(command, cwd=folder.parent, capture_output=True, errors="replace", timeout=1800)
    assert done.returncode == 0, done.stderr
    return (folder / f"{script}.tex").read_text(encoding="utf-8")


def test_the_handbook_lists_every_script_once(handbook: ModuleType) -> None:
    assert sorted(handbook.ORDER) == sorted(SCRIPTS)


def test_a_script_runs_alone(tmp_path: Path) -> None:
    source = run("hermite_coefficients", tmp_path / "out")
    assert "Check passed" in source
    assert r"\frac{1}{2 \sqrt{\pi}}" in source  # a2 of ReLU
    assert (tmp_path / "out" / "hermite_coefficients-figure1.pdf").is_file()


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ("doubled", "Check failed"),
        ("stated(doubled)", "Check failed"),
        ("doubled.verify()", "Check failed"),
        ("figure('', doubled.verify())", "Check failed"),
        ("rs.formula('sqrt(x - 10^9)')", "Check inconclusive"),  # No point that is tried lies in its domain.
        ("rs.check('1/(4 pi tau)', d2)", "Refuted"),
    ],
)
def test_a_check_that_does_not_pass_stops_the_handbook(
    part: str, message: str, handbook: ModuleType, tmp_path: Path
) -> None:
    scripts = [tmp_path / "right.py", tmp_path / "wrong.py"]
    for script, shown in zip(scripts, ["'Words.'", part], strict=True):
        script.write_text(f"{OPENING}publish('Title', {shown})")
    with pytest.raises(SystemExit, match=message):
        handbook.build(scripts, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.usefixtures("pdflatex")
def test_an_overfull_box_stops_the_handbook(handbook: ModuleType, tmp_path: Path) -> None:
    (tmp_path / "wide.tex").write_text(
        r"\documentclass{article}\begin{document}\rule{50cm}{1pt}\end{document}"
    )
    with pytest.raises(SystemExit, match="Overfull"):
        handbook.compile_pdf(tmp_path / "wide.tex")


@pytest.mark.slow
@pytest.mark.usefixtures("pdflatex")
def test_the_handbook_has_a_checked_section_with_a_figure_for_every_script(tmp_path: Path) -> None:
    _, *sections = run("handbook", tmp_path / "out").split(r"\section{")
    assert len(sections) == len(SCRIPTS)
    assert all(r"\includegraphics" in section for section in sections)
    *results, errata = sections
    assert all("Check passed" in section for section in results)
    assert len(re.findall("As printed it is refuted", errata)) == 29
    assert (tmp_path / "out" / "handbook.pdf").read_bytes().startswith(b"%PDF")
