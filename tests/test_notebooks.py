"""Each notebook is stored without outputs, runs in a real kernel, and has its formulas typeset in a browser.

The browser is `chromium` on the PATH. MATHJAX names the MathJax.js of version 2, if it is not Debian's.
"""

import json
import os
import shutil
from pathlib import Path
from typing import Any, NamedTuple

import pytest

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
MATHJAX = Path(os.environ.get("MATHJAX", "/usr/share/javascript/mathjax/MathJax.js")).absolute()
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)

# An unknown command is not an error to MathJax, which prints it in red. A formula that it does not find,
# for want of a delimiter or a brace, stays in the text.
INSPECT = r"""() => {
    const formulas = MathJax.Hub.getAllJax();
    const isBroken = formula => {
        const shown = document.getElementById(formula.inputID + "-Frame");
        return !shown || shown.querySelector(".mjx-merror, .mjx-noError, [style*='color: red']");
    };
    const faults = formulas.filter(isBroken).map(formula => formula.originalText);
    document.querySelectorAll(".MathJax_Error").forEach(error => faults.push(error.textContent));
    for (const block of document.querySelectorAll(".jp-RenderedHTMLCommon, .jp-RenderedLatex")) {
        const rest = block.cloneNode(true);
        rest.querySelectorAll("script, pre, code, .MathJax_CHTML").forEach(part => part.remove());
        if (/\$|\\[a-zA-Z([]/.test(rest.textContent)) faults.push(rest.textContent.trim());
    }
    return [formulas.length, faults];
}"""


class Typeset(NamedTuple):
    formulas: int
    faults: list[str]


def executed(path: Path, folder: Path) -> Any:
    import nbclient
    import nbformat

    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    # Run by this interpreter, whatever kernels and profiles the user has.
    env = {"IPYTHONDIR": str(folder), "MPLBACKEND": "inline"}
    client = nbclient.NotebookClient(notebook, timeout=600, startup_timeout=300, coalesce_streams=True)
    client.km = client.create_kernel_manager()
    client.km.kernel_spec_manager.kernel_dirs = []
    return client.execute(cwd=str(folder), env=os.environ | env, cleanup_kc=True)


def typeset(notebook: Any, file: Path) -> Typeset:
    """Write the notebook as a page, and open that with no network."""
    from nbconvert import HTMLExporter
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    if chromium is None or not MATHJAX.is_file():
        reason = "formulas were not typeset: that needs chromium and MathJax 2 (on Debian, libjs-mathjax)"
        if "CI" in os.environ:
            pytest.fail(reason)
        pytest.skip(reason)
    exporter = HTMLExporter(
        mathjax_url=f"{MATHJAX.as_uri()}?config=TeX-AMS_CHTML-full,Safe", require_js_url=""
    )
    file.write_text(exporter.from_notebook_node(notebook)[0], encoding="utf-8")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_page(offline=True)
        page.set_default_timeout(300_000)
        page.goto(file.as_uri())
        page.evaluate("() => MathJax.Hub.Queue(['Typeset', MathJax.Hub], () => { window.isTypeset = true })")
        page.wait_for_function("window.isTypeset")
        return Typeset(*page.evaluate(INSPECT))


def test_the_course_is_numbered_without_gaps() -> None:
    assert NOTEBOOKS
    assert [int(path.name[:2]) for path in NOTEBOOKS] == list(range(1, len(NOTEBOOKS) + 1))


@each_notebook
def test_a_notebook_holds_no_outputs(path: Path) -> None:
    cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


@pytest.mark.slow
@each_notebook
def test_a_notebook_runs_and_every_formula_is_typeset(path: Path, tmp_path: Path) -> None:
    """One test does both, so that a notebook runs once however the tests are shared among workers."""
    notebook = executed(path, tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    printed = [output.get("text") or output["data"]["text/plain"] for output in outputs]
    assert [text for text in printed if "Warning:" in text or "Check failed" in text] == []
    found = typeset(notebook, tmp_path / "page.html")
    assert found.faults == []
    assert found.formulas >= max(1, sum("text/latex" in output.get("data", ()) for output in outputs))


@pytest.mark.slow
def test_broken_formulas_are_found_and_a_sound_one_is_not(tmp_path: Path) -> None:
    from nbformat import v4

    broken = [r"x^1^2", r"\left( x", r"\nosuchcommand{x}", r"\frac{1}{2"]
    cells = []
    for formula in [r"\frac{\tau}{2}", *broken]:
        result = v4.new_output("display_data", {"text/latex": f"${formula}$"})
        cells += [v4.new_markdown_cell(f"${formula}$"), v4.new_code_cell(outputs=[result])]
    found = typeset(v4.new_notebook(cells=cells), tmp_path / "page.html")
    assert sorted(fault.strip("$") for fault in found.faults) == sorted(2 * broken)
