"""The examples in the README and the manual run, and print what the pages say that they print.

A page's `python` and `pycon` blocks run in order, in one namespace. In a `console` block each `rmtsym`
line runs, and is compared with the output below it, if there is any. `...` stands for any text.
Every digit is compared, except that the error that a check reports may be one unit off, or mere rounding.
"""

import doctest
import re
import runpy
import shlex
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import rmtsym as rs
from rmtsym.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ERROR = re.compile(r"(Against [^\n]*: error at most) (\de[-+]\d+)")
ROUNDING = 1e-14
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page: Path, *languages: str) -> Iterator[tuple[str, str, int]]:
    """The language and text of fenced blocks, with the number of lines before each."""
    text = page.read_text(encoding="utf-8")
    for block in re.finditer(r"^```(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
        if block[1] in languages:
            yield block[1], block[2], text.count("\n", 0, block.start(2))


def commands(page: Path) -> Iterator[tuple[str, str]]:
    """The arguments of each rmtsym command, with the output that the page shows."""
    for _, text, _ in blocks(page, "console"):
        for entry in re.split(r"^(?:\$ |(?=rmtsym ))", text, flags=re.MULTILINE):
            line, _, shown = entry.partition("\n")
            if line.startswith("rmtsym "):
                yield line.removeprefix("rmtsym "), shown.strip()


def is_same_error(source: str, shown: Decimal, found: Decimal) -> bool:
    """Builds of BLAS round differently, which moves a last digit, and all of an error that small."""
    is_rounding = "(the expression)" not in source and max(shown, found) < ROUNDING
    return is_rounding or abs(shown - found) <= Decimal(1).scaleb(min(shown, found).adjusted())


class Checker(doctest.OutputChecker):
    def check_output(self, want: str, got: str, optionflags: int) -> bool:
        def as_shown(found: re.Match[str]) -> str:
            shown = (x for x in ERROR.finditer(want) if x[1] == found[1])
            same = (x[0] for x in shown if is_same_error(x[1], Decimal(x[2]), Decimal(found[2])))
            return next(same, found[0])

        return super().check_output(want, ERROR.sub(as_shown, got), optionflags)


@pytest.mark.parametrize(
    ("source", "shown", "found", "is_same"),
    [
        ("simulation, 8,192 draws", "9e-04", "1e-03", True),
        ("simulation, 8,192 draws", "9e-04", "7e-04", False),
        ("simulation, 8,192 draws", "9e-04", "9e-05", False),
        ("mpmath quadrature (float64)", "2e-16", "7e-17", True),
        ("mpmath quadrature (float64)", "2e-16", "2e-12", False),
        ("mpmath quadrature (the expression)", "2e-40", "2e-30", False),
    ],
)
def test_a_stale_error_on_a_page_is_noticed(source: str, shown: str, found: str, is_same: bool) -> None:
    want, got = (f"Against {source}: error at most {x}." for x in (shown, found))
    assert Checker().check_output(want, got, FLAGS) == is_same


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("Agg")
    yield
    plt.close("all")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(blocks(page, "python", "pycon"))], ids=lambda page: page.name
)
def test_the_python_examples_run_as_shown(page: Path) -> None:
    namespace = {"__name__": "__main__"}
    for language, text, line in blocks(page, "python", "pycon"):
        if language == "python" and not text.startswith(">>>"):
            exec(compile("\n" * line + text, str(page), "exec"), namespace)
            continue
        examples = doctest.DocTestParser().get_doctest(text, namespace, page.name, str(page), line)
        failures: list[str] = []
        doctest.DocTestRunner(Checker(), verbose=False, optionflags=FLAGS).run(
            examples, out=failures.append, clear_globs=False
        )
        assert not failures, "".join(failures)
        namespace = examples.globs


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [pytest.param(*entry, id=f"{page.name}: {entry[0]}") for page in PAGES for entry in commands(page)],
)
def test_a_command_runs_as_shown(arguments: str, shown: str, capsys: pytest.CaptureFixture[str]) -> None:
    status = main(shlex.split(arguments, comments=True))
    printed = "".join(capsys.readouterr()).strip()
    assert status == (2 if shown.startswith("rmtsym:") else 0), printed
    if shown:
        assert Checker().check_output(shown, printed, FLAGS), printed


def test_the_readme_shows_the_output_of_its_first_line() -> None:
    (_, first, _), *_ = blocks(PAGES[0], "sh")
    arguments, shown = next(commands(PAGES[0]))
    assert shown
    assert first.strip().endswith(f"/rmtsym {arguments}")


def test_the_readme_lists_every_page() -> None:
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_api_reference_is_that_of_the_docstrings() -> None:
    page = runpy.run_path(str(ROOT / "docs" / "build_api.py"))["page"]()
    assert page == (ROOT / "docs" / "api.md").read_text(encoding="utf-8"), "run python docs/build_api.py"
    assert [
        name for name in rs.__all__ if not re.search(rf"^### `{name}\b.*\n\n[^#]", page, re.MULTILINE)
    ] == []


def test_the_benchmark_times_every_public_function() -> None:
    source = (ROOT / "benchmarks" / "everything.py").read_text(encoding="utf-8")
    assert [name for name in rs.__all__ if name.islower() and not re.search(rf"\b{name}\b", source)] == []
