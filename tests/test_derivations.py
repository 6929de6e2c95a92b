"""Each script in derivations/ passes its checks, and writes a document that compiles."""

import runpy
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pytest

import rmtsym as rs

FOLDER = Path(__file__).parents[1] / "derivations"
SCRIPTS = sorted(FOLDER.glob("[!_]*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_a_derivation_is_checked_and_compiles(
    script: Path, tmp_path: Path, request: pytest.FixtureRequest
) -> None:
    command = [sys.executable, str(script), "out"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace", timeout=600)
    assert run.returncode == 0, run.stderr
    source = (tmp_path / "out" / f"{script.stem}.tex").read_text(encoding="utf-8")
    assert "Check passed" in source
    # Asked for only now, so that the mathematics is tested on a machine without TeX too.
    request.getfixturevalue("pdflatex")(source)


def doubled() -> rs.Formula:
    d2 = rs.activation("relu").d2
    return replace(d2, body=2 * d2.body)


def out_of_reach() -> rs.Formula:
    """No point that a check tries lies in its domain."""
    return rs.formula("sqrt(x - 10^9)")


@pytest.mark.parametrize(("result", "status"), [(doubled, "failed"), (out_of_reach, "inconclusive")])
def test_a_check_that_does_not_pass_stops_a_derivation(
    result: Callable[[], rs.Formula], status: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    publish = runpy.run_path(str(FOLDER / "_publish.py"))["publish"]
    monkeypatch.setattr(sys, "argv", ["script.py", str(tmp_path)])
    with pytest.raises(SystemExit, match=f"Check {status}"):
        publish("Title", result())
    assert not list(tmp_path.iterdir())
