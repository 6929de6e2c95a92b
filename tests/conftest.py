"""Fixtures that tests of every layer share."""

import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest


@pytest.fixture
def pdflatex(tmp_path: Path) -> Callable[[str], None]:
    """Compile a whole LaTeX source, and assert that it succeeds with no overfull box."""
    program = shutil.which("pdflatex")
    if program is None:
        reason = "pdflatex is not installed (on Debian, it is in texlive-latex-base)"
        if "CI" in os.environ:
            pytest.fail(reason)
        pytest.skip(reason)

    def compile_source(source: str) -> None:
        (tmp_path / "document.tex").write_text(source, encoding="utf-8")
        command = [program, "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "document.tex"]
        run = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, errors="replace", timeout=120
        )
        assert run.returncode == 0, run.stdout[-2000:]
        overfull = [line for line in run.stdout.splitlines() if "Overfull" in line]
        assert not overfull, f"{overfull} in {tmp_path / 'document.tex'}"

    return compile_source
