"""Writing a file whole or not at all."""

import os
from pathlib import Path

from rmtsym.core.errors import RmtsymError


def write(path: str | os.PathLike[str], content: bytes) -> Path:
    """Write beside the target and rename, so that a failure leaves an existing file as it was."""
    target = Path(path).expanduser().resolve()
    partial = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        if target.exists() and not target.is_file():  # such as /dev/stdout, which must not be replaced
            target.write_bytes(content)
            return target
        try:
            partial.write_bytes(content)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise RmtsymError(f"cannot write {path}: {error.strerror}; choose another path") from None
    return target
