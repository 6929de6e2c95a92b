"""The package as a user gets it. `.ci/install` runs these in fresh environments, outside the checkout."""

import os
import re
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

import rmtsym as rs

CHECKOUT, DIST = Path(os.environ["CHECKOUT"]), Path(os.environ["DIST"])


def run(program: str, *arguments: str, folder: Path) -> subprocess.CompletedProcess[str]:
    command = [Path(sys.executable).with_name(program), *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", timeout=600)


def test_the_package_is_the_installed_one() -> None:
    assert Path(rs.__file__).is_relative_to(sys.prefix)


def test_every_public_name_loads() -> None:
    assert [name for name in rs.__all__ if not callable(getattr(rs, name))] == []


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["derive", "t*Phi(t)", "--plot", "gelu.png"], ["d₁ = 1/4", "Check passed"]),
        # The support is (1 ± √c)².
        (["law", "mp", "--c", "1/4"], ["1/4", "9/4", "Check passed"]),
        (
            ["equivalent", "X = gaussian(p, n, covariance=C); inv(X X'/n + lam I)"],
            ["Tr[CQ̄]/n", "Check passed"],
        ),
        # Above c = 1 the risk is signal·(1 − 1/c) + noise/(c − 1).
        (["predict", "ridge", "--c=2", "--lam=0", "--signal=5", "--noise=1", "--no-check"], ["= 3.5,"]),
        (["check", "E[max(xi, 0)^2] = 1/2"], ["Proved"]),
    ],
    ids=lambda words: words[0].split()[0],
)
def test_a_command_does_its_job(arguments: list[str], expected: list[str], tmp_path: Path) -> None:
    done = run("rmtsym", *arguments, folder=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Warning" not in done.stderr
    assert [text for text in expected if text not in done.stdout] == [], done.stdout


def test_a_false_claim_fails(tmp_path: Path) -> None:
    done = run("rmtsym", "check", "E[max(xi, 0)^2] = 1/4", folder=tmp_path)
    assert (done.returncode, done.stdout[:7]) == (1, "Refuted")


def test_the_wheel_holds_the_modules_and_the_mark_of_types_and_nothing_else() -> None:
    with zipfile.ZipFile(*DIST.glob("*.whl")) as wheel:
        shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
    modules = {path.relative_to(CHECKOUT).as_posix() for path in CHECKOUT.glob("rmtsym/**/*.py")}
    assert shipped == modules | {"rmtsym/py.typed"}


def test_the_sdist_holds_only_sources() -> None:
    with tarfile.open(*DIST.glob("*.tar.gz")) as sdist:
        names = {name.partition("/")[2] for name in sdist.getnames()}
    folders = {"rmtsym", "tests", "docs", "notebooks", "derivations", "benchmarks"}
    files = {"README.md", "CHANGELOG.md", "LICENSE", "PKG-INFO", "pyproject.toml", ".gitignore"}
    assert {name.partition("/")[0] for name in names} == folders | files
    assert [name for name in names if re.search(r"/\.|__pycache__|\.(aux|log|pdf|html|orig)$", name)] == []


def test_mypy_sees_the_type_of_every_public_name(tmp_path: Path) -> None:
    lines = ["import rmtsym as rs", 'wrong: int = rs.activation("relu").d2']
    (tmp_path / "user.py").write_text("\n".join(lines + [f"reveal_type(rs.{name})" for name in rs.__all__]))
    printed = run("mypy", "--strict", "user.py", folder=tmp_path).stdout
    types = dict(zip(rs.__all__, re.findall(r'Revealed type is "(.*)"', printed), strict=True))
    assert [name for name, found in types.items() if not found.startswith(("def ", "Overload("))] == []
    assert types["activation"].endswith("-> rmtsym.gaussian.activation.Activation")
    (error,) = re.findall(r"error: .*", printed)
    assert 'expression has type "Formula"' in error
