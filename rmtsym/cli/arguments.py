"""The arguments of each command."""

import argparse
import re
from collections.abc import Callable, Sequence
from typing import NoReturn

from rmtsym import __version__
from rmtsym.core.errors import RmtsymError

_FUNCTION = 'a name such as gelu, typed text such as "max(t,0)^2", or LaTeX'
_LAW = (
    "a name (marchenko-pastur or mp, semicircle, sample-covariance, kernel FUNCTION, "
    "random-features FUNCTION, discrete, mixture, kesten-mckay, wachter), an equation in m and z, "
    'or a call such as "free_add(semicircle(), mp(c=1/2))"'
)
LAW_OPTIONS = {
    "c": "the ratio p/n",
    "variance": "of the entries (default 1)",
    "population": "eigenvalues such as 1,3,7; a file of them or of a matrix; cov:FILE for data; or a law",
    "values": "the atoms of a discrete law, as a list or a file",
    "weights": "one for each eigenvalue or atom (default equal)",
    "covariances": "of a mixture's classes, as multiples of the identity or as files",
    "shares": "of a mixture's classes (default equal)",
    "width": "N/p, for random features",
    "d": "the degree of a regular graph",
    "a": "samples for each dimension in Wachter's first matrix",
    "b": "the same in the second",
}
_MODELS = (
    "neyman-pearson",
    "lssvm",
    "clustering",
    "random-features",
    "ridge",
    "erm",
    "gradient-flow",
    "rank",
)
MODEL_OPTIONS = ("c", "snr", "lam", "n", "features", "signal", "noise", "t", "threshold")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise RmtsymError(f"{message}; see '{self.prog} --help'")


def _common() -> _Parser:
    common = _Parser(add_help=False)
    add = common.add_argument
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="fix a parameter; may be repeated")
    formats = common.add_mutually_exclusive_group()
    formats.add_argument("--latex", action="store_true", help="print LaTeX to paste into a paper")
    formats.add_argument("--markdown", action="store_true", help="print Markdown")
    formats.add_argument("--json", action="store_true", help="print JSON")
    formats.add_argument("--code", action="store_true", help="print stand-alone NumPy functions")
    add(
        "--notation",
        action="append",
        default=[],
        metavar="NAME=SYMBOL",
        help="print a symbol your own way; may be repeated",
    )
    add("--label", metavar="PREFIX", help="number the equations of --latex and -o, with labels from this")
    add("--steps", action="store_true", help="show the derivation")
    add("--plot", metavar="FILE", help="save a figure (.png, .pdf or .svg)")
    add("-o", "--output", metavar="FILE", help="write a whole document (.tex, .md or .json)")
    add("--no-check", action="store_true", help="skip the check by mpmath and simulation")
    add("--seed", type=int, default=0, help="the seed of the check (default 0)")
    add("--workers", type=int, default=1, metavar="N", help="simulate in N processes (default 1)")
    return common


def _derive(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("activation", help=_FUNCTION)
    parser.add_argument("--tau", default="1", help="the input variance at which to give numbers (default 1)")
    parser.add_argument("--quantities", metavar="LIST", help="for example d0,d1,a3,nu,gain")


def _table(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("activations", nargs="+", metavar="activation", help=_FUNCTION)
    parser.add_argument("--quantities", metavar="LIST", help="for example d0,d1,a3,nu,gain")


def _kernel(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("activation", help=_FUNCTION)
    add("other", nargs="?", help="a second function g, for E[s(u) g(v)]")
    add("--derivative", action="store_true", help="the kernel of s' in place of that of s")
    add("--depth", type=int, help="the NNGP and tangent kernels of so many hidden layers")
    add("--weight-variance", metavar="VALUE", help="of a network's weights, times the fan-in")
    add("--bias-variance", metavar="VALUE", help="of a network's biases")


def _naming_a_law(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("law", nargs="+", metavar="LAW", help=_LAW)
    parser.add_argument(
        "--overlay", metavar="FILE", help="your own eigenvalues, matrix or cov:FILE, to draw with --plot"
    )
    group = parser.add_argument_group("parameters of the law", "A number that is left out stays a symbol.")
    for name, summary in LAW_OPTIONS.items():
        group.add_argument(
            f"--{name}", metavar="LIST" if name.endswith(("s", "n")) else "VALUE", help=summary
        )


def _law(parser: argparse.ArgumentParser) -> None:
    _naming_a_law(parser)
    add = parser.add_argument
    add("--moments", type=int, default=3, metavar="K", help="how many moments to give (default 3)")
    add("--entries", default="gaussian", metavar="LIST", help="to simulate: gaussian, rademacher, student")


def _spike(parser: argparse.ArgumentParser) -> None:
    _naming_a_law(parser)
    add = parser.add_argument
    kinds = "additive (default), multiplicative, population, information-plus-noise or non-informative"
    add("--kind", default="additive", help=kinds)
    add("--ell", metavar="LIST", help="the strength, or those of several spikes")
    add("--eigenvalue", metavar="VALUE", help="an observed outlier, to find the strength behind it")
    add("--fourth-moment", metavar="VALUE", help="of the data, for non-informative spikes (default 3)")


def _equivalent(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("expression", help='for example "Q = inv(X X\'/n + lam I); tr(Q A Q B)/p"')
    parser.epilog = (
        "Declare matrices first, as in X = gaussian(p, n, covariance=C); W = wigner(p); A = symmetric(p); "
        "M = matrix(p, n); u = vector(p). --set gives a matrix a .npy, .npz, .mat or text file, and one "
        "scalar a list such as 0.1,1,10 to sweep."
    )


def _predict(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", choices=_MODELS, metavar="MODEL", help=", ".join(_MODELS))
    add("functions", nargs="*", metavar="FUNCTION", help="the kernel, activation or loss; several, to rank")
    add = parser.add_argument_group(
        "your data", "Files are .npy, .npz, .mat or text, with a sample a row."
    ).add_argument
    add("--data", metavar="FILE", help="the training samples")
    add("--labels", metavar="COLUMN", help="a column's name or number, or a file")
    add("--test-data", metavar="FILE")
    add("--test-labels", metavar="COLUMN", help="by default as for the training data")
    add("--classes", metavar="LIST", help="keep only the samples with these labels, as in 3,8")
    add("--standardise", action="store_true", help="centre the data, and scale them as the model expects")
    add = parser.add_argument_group(
        "or Gaussian classes", "Each entry is a file, a number or a list."
    ).add_argument
    add("--means", nargs="+", metavar="MEAN", help="one for each class; for erm μ, and for ridge β")
    add("--covariances", nargs="+", metavar="COV", help="one for each class; for ridge C, and then any T")
    add("--sizes", metavar="LIST", help="the number of samples in each class")
    summary = "One that is left out stays a symbol. A list such as 0.1,1,10 is swept, and LOW:HIGH is tuned."
    group = parser.add_argument_group("parameters", f"{summary} Others go in by --set.")
    for name in MODEL_OPTIONS:
        group.add_argument(f"--{name}", metavar="VALUE")


def _check(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("claim", help='a formula, an equation or chain "A = B = C", or a .tex file')
    add("target", nargs="?", help='a formula or a definition, such as "E[relu(sqrt(tau) xi)^2]"')
    for option, metavar, summary in (
        ("--assume", "CONDITION", 'narrow the domain, as in "c < 1"'),
        ("--where", "NAME=MEANING", "define a function or an abbreviation, as in sigma=relu"),
        ("--symbol", "NAME=VALUE", "translate a name of the claim, as in s=tau"),
    ):
        add(option, action="append", default=[], metavar=metavar, help=f"{summary}; may be repeated")
    add("--law", metavar="LAW", help='the measure in an integral, such as mp or "mp(c=1/2)"')
    add("--strict", action="store_true", help="in a file, fail on any step that could not be decided")
    add("--json", action="store_true", help="print JSON")
    parser.epilog = (
        "Exit status: 0 if all is well, 1 if anything is refuted or nothing is decided, 2 for bad input."
    )


_COMMANDS: tuple[tuple[str, Callable[[argparse.ArgumentParser], None], str], ...] = (
    ("derive", _derive, "Hermite coefficients, d0, d1, d2 and gain of an activation"),
    ("table", _table, "a table of d0, d1 and d2 for several activations"),
    ("kernel", _kernel, "the kernel E[s(u) s(v)] of an activation, or those of a deep network"),
    ("law", _law, "the equation, density, support, atoms and moments of a limiting spectrum"),
    ("spike", _spike, "the threshold, location and alignment of an isolated eigenvalue"),
    ("equivalent", _equivalent, "the deterministic equivalent of a matrix expression"),
    ("predict", _predict, "the training and test error of a learning method, before it is trained"),
)


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="rmtsym", description="Derive, check and export formulas of random matrix theory.")
    parser.add_argument("--version", action="version", version=f"rmtsym {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, add_arguments, summary in _COMMANDS:
        add_arguments(commands.add_parser(name, parents=[_common()], help=summary, description=summary))
    summary = "check a formula, a chain of equalities, or the displays of a .tex file"
    _check(commands.add_parser("check", help=summary, description=summary))
    # A leading space keeps argparse from taking "-log(1+exp(-t))" for an option.
    return parser.parse_args([" " + x if re.match(r"-(?!-|h$|o)", x) else x for x in argv])
