"""Arrays in .npy, .npz and .mat files. Nothing is unpickled."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from rmtsym.core.errors import RmtsymError

MAX_ENTRIES = 100_000_000
MAX_BYTES = 1_000_000_000


def read_arrays(path: Path) -> dict[str, Any]:
    """By name, which for a .npy file is empty. An array that would need a pickle is None."""
    _limit(path.stat().st_size)
    with path.open("rb") as file, _refusing(suffix := path.suffix.lower()):
        if suffix == ".npy":
            return {"": np.lib.format.read_array(file, allow_pickle=False)}
        if suffix == ".mat":
            from scipy.io import loadmat

            return {x: _from_matlab(y) for x, y in loadmat(file).items() if not x.startswith("__")}
        with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            assert archive.zip is not None
            _limit(sum(member.file_size for member in archive.zip.infolist()))
            return {name: _member(archive, name) for name in archive.files}


def _limit(size: int) -> None:
    if size > MAX_BYTES:
        raise RmtsymError(f"it holds {size:,} bytes, and the limit is {MAX_BYTES:,}; save a part of it")


@contextmanager
def _refusing(suffix: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except RmtsymError:
        raise
    except MemoryError:
        raise RmtsymError("it declares an array too large for memory, so it may be damaged") from None
    except Exception as error:  # On a damaged file the libraries raise errors of a dozen types.
        if "v7.3" in str(error):
            raise RmtsymError("it is a MATLAB v7.3 file; save it again with save(..., '-v7')") from None
        if "allow_pickle" in str(error):
            raise RmtsymError(_OBJECTS) from None
        advice = "save it again with save(..., '-v7')" if suffix == ".mat" else "save it again"
        raise RmtsymError(
            f"it is damaged, cut short or not a {suffix} file ({error!s:.80}); {advice}"
        ) from None


_OBJECTS = (
    "it holds objects (a pickle, cell array, struct or table), which are never loaded; "
    "save a plain array of numbers, or of strings for labels"
)


def _member(archive: Any, name: str) -> Any:
    try:
        return archive[name]
    except ValueError as error:
        if "allow_pickle" in str(error):
            return None
        raise


def _from_matlab(value: Any) -> Any:
    """MATLAB has no vectors, and keeps a list of strings as a cell array."""
    if hasattr(value, "toarray"):
        if value.format == "csc":
            value.check_format()
        return value
    value = np.asarray(value)
    if value.dtype == object and value.size and all(x.dtype.kind == "U" and x.size < 2 for x in value.flat):
        value = np.array(["".join(x) for x in value.flat]).reshape(value.shape)
    return flattened(value)


def flattened(array: Any) -> Any:
    """A single row or column as a vector."""
    return array.ravel() if array.ndim == 2 and 1 in array.shape else array


def checked(value: Any, may_be_text: bool = False) -> Any:
    """Finite floats in at most two dimensions, or if allowed strings."""
    if not hasattr(value, "dtype") or value.dtype.kind in "OV":
        raise RmtsymError(_OBJECTS)
    if not 0 < np.prod(value.shape, dtype=float) <= MAX_ENTRIES:
        raise RmtsymError(f"it has shape {value.shape}, but must have from 1 to {MAX_ENTRIES:,} entries")
    if value.ndim > 2:
        raise RmtsymError(
            f"it has shape {value.shape}, but must be a vector or a matrix; "
            "for one sample a row, save X.reshape(len(X), -1)"
        )
    if hasattr(value, "toarray"):
        value = _from_matlab(value.toarray())
    if value.dtype.kind in "US" and may_be_text:
        return np.char.strip(value if value.dtype.kind == "U" else np.char.decode(value, errors="replace"))
    if value.dtype.kind not in "biuf":
        kind = {"c": "complex numbers", "U": "text", "S": "text"}.get(value.dtype.kind, value.dtype.name)
        raise RmtsymError(f"it holds {kind}, but must hold real numbers")
    with np.errstate(all="ignore"):
        floats = value.astype(float)
    if not (is_finite := np.isfinite(floats)).all():
        index = np.unravel_index(is_finite.argmin(), floats.shape)
        place = ", column ".join(str(k + 1) for k in index) or "1"
        raise RmtsymError(
            f"row {place} (counted from 1) holds {str(floats[index]).replace('nan', 'NaN')}, "
            "but every value must be finite; correct it or delete the row"
        )
    return floats
