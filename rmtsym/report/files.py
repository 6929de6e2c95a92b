"""Writing files whole or not at all."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from rmtsym.core.errors import RmtsymError


def require_place(path: Path) -> None:
    target = path.expanduser().resolve()
    if target.is_dir() or not target.parent.is_dir():
        raise RmtsymError(f"cannot write {path}: it is a folder, or its folder does not exist")


def write_all(contents: Mapping[Path, bytes]) -> list[Path]:
    """Write each beside its target and then rename them all, so that a failure changes no file."""
    targets = {path: path.expanduser().resolve() for path in contents}
    staged: dict[Path, Path] = {}
    try:
        with ExitStack() as cleanup:
            for path, target in targets.items():
                require_place(path)
                if target.is_file() or not target.exists():  # not /dev/stdout, which must not be replaced
                    staged[path] = target.with_name(f".{target.name}.{os.getpid()}.part")
                    cleanup.callback(staged[path].unlink, missing_ok=True)
                    staged[path].write_bytes(contents[path])
            for path, target in targets.items():
                if path in staged:
                    staged[path].replace(target)
                else:
                    target.write_bytes(contents[path])
    except OSError as error:
        raise RmtsymError(f"cannot write {path}: {error.strerror}; choose another path") from None
    return list(targets.values())
