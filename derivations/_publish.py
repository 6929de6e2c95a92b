"""What the derivations share: check each result, then write FOLDER/<the script's name>.tex."""

import argparse
import sys
from pathlib import Path
from typing import Any, NamedTuple

import rmtsym as rs


class WithoutSteps(NamedTuple):
    """A result that is stated and checked, but not worked through."""

    result: Any


def publish(title: str, *parts: Any) -> None:
    """Each part is a paragraph, a "# heading" or a result. Nothing is written unless every check passes."""
    parser = argparse.ArgumentParser(description=title)
    parser.add_argument("folder", type=Path, help="where to write the LaTeX file")
    folder = parser.parse_args().folder

    body = []
    for part in parts:
        steps = not isinstance(part, WithoutSteps)
        result = part if steps else part.result
        body.append(rs.document("", result, steps=steps))
        if not isinstance(result, str):
            report = result.verify()
            if report.status != "passed":
                sys.exit(f"{result}\n{report}\nNothing was written.")
            body.append(report)

    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{Path(sys.argv[0]).stem}.tex"
    rs.document(title, *body).write(path)
    print(f"Wrote {path}.")
