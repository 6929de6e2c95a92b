"""The command line. Exit status: 0, 1 when a check fails, and 2 for bad input."""

import io
import sys
from collections.abc import Sequence
from importlib import import_module

from rmtsym.cli.arguments import parse
from rmtsym.core.errors import RmtsymError


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        options = parse(sys.argv[1:] if argv is None else argv)
        # SymPy loads only now, so --help is quick.
        command = import_module(f"rmtsym.cli.commands.{options.command}")
        if options.command == "check":  # It gives verdicts, where the others give formulas.
            return int(command.run(options))
        from rmtsym.cli import output

        return output.deliver(command.answer(options), options)
    except RmtsymError as refusal:
        print(f"rmtsym: {refusal}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 141
