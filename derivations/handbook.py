"""Build every derivation into FOLDER/handbook.pdf, beside its LaTeX source and figures."""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

from _publish import chapter, require

import rmtsym as rs
from rmtsym.report.files import write_all

ORDER = (
    # Spectra
    "stieltjes_inversion",
    "marchenko_pastur",
    "marchenko_pastur_leave_one_out",
    "marchenko_pastur_stein",
    "inversion_bias",
    "silverstein_bai",
    "covariance_mixture",
    # Spikes
    "spike_location",
    "spike_alignment",
    "other_spikes",
    # Functions of Gaussian variables
    "hermite_coefficients",
    "scalar_linearisation",
    "linear_equivalents",
    "kernel_table",
    "activation_table",
    "wide_networks",
    # Kernel matrices
    "kernel_linearisation",
    "kernel_cubic",
    "noise_outliers",
    "equivalent_kernels",
    "spiked_kernel",
    # Learning
    "kernel_clustering",
    "neyman_pearson",
    "lssvm",
    "ridge",
    "random_feature_ridge",
    "convex_losses",
    "gradient_flow",
    "deep_linear",
    "errata",
)
PREFACE = """\
Every displayed formula here was printed by rmtsym, from the object that it also evaluates. A step is \
marked as derived if the program carried it out, and otherwise names the work that it cites. Each result \
was then compared with quadrature, with simulated matrices or with trained models. Such agreement is \
evidence, not proof. A check's error is relative, except for the error rate of a classifier, a \
distribution function or a value of 0.

Throughout, the n samples are the columns of a matrix with p rows, and both sizes grow, with p/n → c. The \
Stieltjes transform m(z) of a law is the mean of 1/(x − z) over it. Letters are local to a section. \
Most of the results are collected in the thesis of Liao (2019) and in a draft monograph by Liao and Mahoney \
(2025). The last section lists where the formulas here differ from our copies of those texts."""


def compile_pdf(source: Path) -> None:
    """Three runs: the table of contents moves the pages that it lists."""
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", source.name]
    for _ in range(3):
        run = subprocess.run(command, cwd=source.parent, capture_output=True, text=True, errors="replace")
        require(run.returncode == 0, f"{run.stdout[-2000:]}\npdflatex failed.")
    overfull = [line for line in run.stdout.splitlines() if "Overfull" in line]
    require(not overfull, "\n".join(overfull))


def build(scripts: list[Path], folder: Path) -> Path:
    """The folder is touched only once every check has passed and the PDF is made."""
    chapters = []
    for script in scripts:
        print(script.stem, flush=True)
        chapters.append(chapter(script))
    title = "A handbook of random matrices for machine learning"
    book = rs.document(title, PREFACE, *chapters, contents=True, symbols=True)
    with tempfile.TemporaryDirectory() as scratch:
        source = book.write(Path(scratch) / "handbook.tex")
        compile_pdf(source)
        made = [source, *source.parent.glob("*.pdf")]
        folder.mkdir(parents=True, exist_ok=True)
        write_all({folder / path.name: path.read_bytes() for path in made})
    return folder / "handbook.pdf"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write the handbook")
    folder = parser.parse_args().folder
    require(shutil.which("pdflatex"), "pdflatex is not installed; on Debian it is in texlive-latex-base.")
    require(not folder.is_file(), f"{folder} is a file; name a folder.")
    print(f"Wrote {build([Path(__file__).with_name(f'{name}.py') for name in ORDER], folder)}.")
