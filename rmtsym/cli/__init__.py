"""The command line. Exit status: 0, 1 when a check fails, and 2 for bad input."""

import io
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module

from rmtsym.cli.arguments import parse
from rmtsym.core.errors import RmtsymError


def _workers(count: int) -> AbstractContextManager[object]:
    if not 1 <= count <= 256:
        raise RmtsymError(f"--workers is {count}, but must be from 1 to 256; try the number of your cores")
    if count == 1:  # joblib is slow to import.
        return nullcontext()
    from joblib import parallel_config

    config: AbstractContextManager[object] = parallel_config(n_jobs=count)
    return config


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

        with _workers(options.workers):
            return output.deliver(command.answer(options), options)
    except RmtsymError as refusal:
        print(f"rmtsym: {refusal}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 141
