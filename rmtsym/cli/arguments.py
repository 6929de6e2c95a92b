"""The arguments of each command."""

import argparse
import re
from collections.abc import Sequence
from typing import NoReturn

from rmtsym import __version__
from rmtsym.core.errors import RmtsymError

_FUNCTION = 'a name such as gelu, typed text such as "max(t,0)^2", or LaTeX'


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise RmtsymError(f"{message}; see '{self.prog} --help'")


def _common() -> argparse.ArgumentParser:
    common = _Parser(add_help=False)
    add = common.add_argument
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="fix a parameter; may be repeated")
    formats = common.add_mutually_exclusive_group()
    formats.add_argument("--latex", action="store_true", help="print LaTeX to paste into a paper")
    formats.add_argument("--json", action="store_true", help="print JSON")
    formats.add_argument("--code", action="store_true", help="print stand-alone NumPy functions")
    add("--steps", action="store_true", help="show the derivation")
    add("--plot", metavar="FILE", help="save a figure (.png, .pdf or .svg)")
    add("-o", "--output", metavar="FILE.tex", help="write a whole LaTeX document")
    add("--no-check", action="store_true", help="skip the check by mpmath and simulation")
    add("--seed", type=int, default=0, help="the seed of the check (default 0)")
    return common


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="rmtsym", description="Derive, check and export formulas of random matrix theory.")
    parser.add_argument("--version", action="version", version=f"rmtsym {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, parents=[_common()], help=summary, description=summary)

    derive = command("derive", "Hermite coefficients, d0, d1, d2 and gain of an activation")
    derive.add_argument("activation", help=_FUNCTION)
    derive.add_argument("--tau", default="1", help="the input variance at which to give numbers (default 1)")
    table = command("table", "a table of d0, d1 and d2 for several activations")
    table.add_argument("activations", nargs="+", metavar="activation", help=_FUNCTION)
    for each in (derive, table):
        each.add_argument("--quantities", metavar="LIST", help="for example d0,d1,a3,nu,gain")
    kernel = command("kernel", "the kernel E[s(u) s(v)] of an activation, or those of a deep network")
    kernel.add_argument("activation", help=_FUNCTION)
    kernel.add_argument("other", nargs="?", help="a second function g, for E[s(u) g(v)]")
    kernel.add_argument("--derivative", action="store_true", help="the kernel of s' in place of that of s")
    kernel.add_argument("--depth", type=int, help="the NNGP and tangent kernels of so many hidden layers")
    # A leading space keeps argparse from taking "-log(1+exp(-t))" for an option.
    return parser.parse_args([" " + x if re.match(r"-(?!-|h$|o)", x) else x for x in argv])
