"""The user's data: an array, or samples with their labels, from a file named FILE or FILE:NAME."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rmtsym.cli.files.arrays import checked, flattened, read_arrays
from rmtsym.cli.files.numerals import is_missing, refuse_cell
from rmtsym.cli.files.sheets import LABEL_NAMES, Sheet, read_sheet
from rmtsym.core.covariances import asymmetry
from rmtsym.core.errors import RmtsymError

FORMATS = ".npy, .npz, .mat, .csv, .tsv or .txt"
_TEXT, _BINARY = (".csv", ".tsv", ".txt"), (".npy", ".npz", ".mat")
# With formats that are not read, so that they are refused as files and not as formulas.
_FILE = re.compile(
    r"(.+?\.(?:npy|npz|mat|csv|tsv|txt|xlsx?|ods|dat|json|pkl|pickle|pt|h5|hdf5|parquet|gz|zip))(?::([^/\\]*))?",
    re.IGNORECASE,
)
_DATA_NAMES = ("x", "data")
MAX_FEATURES = 10_000
_LISTED = 12  # names


class Labelled(NamedTuple):
    X: Any  # floats, one sample a row
    y: Any  # floats or strings, one a sample; or a matrix of floats, for several outputs
    note: str  # how the file was read
    features: tuple[str, ...] = ()  # the headers of the columns of X, if it has any


def is_data_file(text: str) -> bool:
    """Whether the text is meant as FILE or FILE:NAME. The file need not exist."""
    return bool(_FILE.fullmatch(text.strip()))


def read_array(name: str) -> Any:
    """Finite floats. In text and in a .mat file, a single row or column is a vector.

    cov:FILE is the sample covariance of the data in the file.
    """
    if name.startswith("cov:"):
        return _sample_covariance(name)
    with _opened(name) as (content, part):
        if not isinstance(content, Sheet):
            return _array(content, _array_name(content, part))
        return flattened(content.numbers(_chosen(content, part)))


def read_samples(name: str) -> Any:
    """A matrix with one sample a row, and no labels among its columns."""
    with _opened(name) as (content, part):
        return _samples(content, part)[0]


def _sample_covariance(name: str) -> Any:
    X = read_samples(name.removeprefix("cov:"))
    if len(X) < 2 or not 2 <= X.shape[1] <= MAX_FEATURES:
        raise RmtsymError(
            f"{name} has shape {X.shape}, but a covariance needs at least 2 rows (samples) "
            f"and from 2 to {MAX_FEATURES:,} columns"
        )
    return np.cov(X, rowvar=False)


def read_spectrum(name: str) -> Any:
    """Eigenvalues or a symmetric matrix. Data must be marked as cov:FILE, since a shape cannot tell them
    from a covariance with a row missing or an entry mistyped."""
    A = flattened(read_array(name))
    if A.ndim < 2:
        return A
    cause = f"has shape {A.shape}"
    if A.shape[0] == A.shape[1]:
        if (place := asymmetry(A)) is None:
            return A
        i, j = sorted(place)
        cause = f"has {A[i, j]:.10g} in row {i + 1}, column {j + 1} and {A[j, i]:.10g} opposite"
    raise RmtsymError(
        f"{name} {cause}, but must hold one row or column of eigenvalues, or a symmetric matrix; "
        f"for the covariance of data with one sample a row, write cov:{name}"
    )


def read_labelled(data: str, labels: str | None) -> Labelled:
    """`labels` is a file, the name of an array or a column, or a column's number from 1 or from -1."""
    path = _split(data)[0]
    if labels is not None and is_data_file(labels):
        other, name = _split(labels)
        if other.resolve() != path.resolve():
            return _from_two_files(data, labels)
        labels = name or None
    with _opened(data) as (content, part):
        if isinstance(content, Sheet):
            return _from_sheet(content, part, labels)
        return _from_arrays(content, part, labels)


def _split(name: str) -> tuple[Path, str]:
    found = _FILE.fullmatch(name.strip())
    if not found or Path(found[1]).suffix.lower() not in _TEXT + _BINARY:
        raise RmtsymError(f"{name} must end in {FORMATS}; save it in one of these formats")
    try:
        return Path(found[1]).expanduser(), (found[2] or "").strip()
    except RuntimeError:
        raise RmtsymError(f"cannot read {name}: there is no such home folder") from None


@contextmanager
def _opened(name: str) -> Iterator[tuple[Sheet | dict[str, Any], str]]:
    """The content and the NAME. Every refusal inside names the file."""
    path, part = _split(name)
    try:
        yield read_sheet(path) if path.suffix.lower() in _TEXT else read_arrays(path), part
    except OSError as error:
        raise RmtsymError(f"cannot read {name}: {error.strerror}") from None
    except RmtsymError as refusal:
        raise RmtsymError(f"cannot read {name}: {refusal}") from None


def _listed(names: Iterable[str]) -> str:
    quoted = [f'"{x:.40}"' for x in names if x]
    return ", ".join(quoted if len(quoted) <= _LISTED else [*quoted[: _LISTED - 3], "...", *quoted[-3:]])


def _matches(names: list[str], wanted: str) -> list[int]:
    exact = [j for j, x in enumerate(names) if x == wanted]
    return exact or [j for j, x in enumerate(names) if x.casefold() == wanted.casefold()]


def _array_name(arrays: dict[str, Any], part: str, usual: tuple[str, ...] = ()) -> str:
    """The one that is asked for, the only one, or the only one with a usual name."""
    names = list(arrays)
    if not names:
        raise RmtsymError("it holds no array")
    if part:
        found = [names[j] for j in _matches(names, part)]
    else:
        found = names if len(names) == 1 else [x for x in names if x.lower() in usual]
    if len(found) == 1:
        return found[0]
    if names == [""]:
        raise RmtsymError(f'a .npy file holds one array without a name; leave out ":{part}"')
    missing = f'no array called "{part}", only ' if part else "the arrays "
    raise RmtsymError(f"it holds {missing}{_listed(names)}; choose one with FILE:NAME")


def _array(arrays: dict[str, Any], name: str, may_be_text: bool = False) -> Any:
    try:
        return checked(arrays[name], may_be_text)
    except RmtsymError as refusal:
        raise RmtsymError(f'in the array "{name}", {refusal}' if name else str(refusal)) from None


def _numbered(text: str, width: int) -> int | None:
    """The index of the column with this number, if the text is one."""
    if not re.fullmatch(r"[-+]?\d{1,9}", text):
        return None
    if not 1 <= abs(k := int(text)) <= width:
        raise RmtsymError(f"it has no column {k}; count from 1 to {width}, or from -1 for the last")
    return k - 1 if k > 0 else width + k


def _column(sheet: Sheet, wanted: str) -> int:
    named, width = _matches(sheet.names, wanted) if wanted else [], len(sheet.names)
    if len(named) == 1 and wanted.isdecimal() and 0 < int(wanted) <= width and int(wanted) != named[0] + 1:
        raise RmtsymError(
            f"{wanted} is the number of one column and the header of another; count from the end: "
            f"{int(wanted) - 1 - width} for the first of these, {named[0] - width} for the second"
        )
    if len(named) > 1:
        raise RmtsymError(
            f'{len(named)} columns are headed "{wanted}"; give a number, such as {named[0] + 1}'
        )
    if (j := named[0] if named else _numbered(wanted, width)) is None:
        known = f"its columns are {_listed(sheet.names)}" if any(sheet.names) else "it has no header"
        raise RmtsymError(
            f'it has no column "{wanted}" ({known}); give a name, or a number from 1 to {width}'
        )
    if j not in sheet.data:
        raise RmtsymError(f"column {j + 1} holds row names or nothing; the data start in {sheet.data[0] + 1}")
    return j


def _chosen(sheet: Sheet, part: str) -> list[int]:
    return [_column(sheet, part)] if part else sheet.data


def _samples(content: Sheet | dict[str, Any], part: str) -> tuple[Any, list[str]]:
    """The matrix, and what was skipped."""
    if not isinstance(content, Sheet):
        X = np.atleast_1d(_array(content, _array_name(content, part, _DATA_NAMES)))
        return X.reshape(len(X), -1), []
    chosen = _chosen(content, part)
    for j in chosen:
        if content.names[j].lower() in LABEL_NAMES[1:]:  # y may be a coordinate
            raise RmtsymError(
                f'its column "{content.names[j]}" looks like labels, and would be read as a feature; '
                "delete or rename it"
            )
    return content.numbers(chosen), content.skipped


def _from_sheet(sheet: Sheet, part: str, labels: str | None) -> Labelled:
    if part:
        raise RmtsymError(f'":{part}" chooses one column, but the data are all but the labels; leave it out')
    usual = [j for j in sheet.data if sheet.names[j].lower() in LABEL_NAMES]
    if labels is None and len(usual) != 1:
        cause = f"{len(usual)} columns are" if usual else "no column is"
        known = f" ({_listed(sheet.names)})" if any(sheet.names) else ""
        raise RmtsymError(
            f"{cause} headed y, label, class or target; say where the labels are with --labels: "
            f"a column's name{known}, its number (-1 for the last), or another file"
        )
    j = usual[0] if labels is None else _column(sheet, labels.strip())
    if not (features := [k for k in sheet.data if k != j]):
        raise RmtsymError("its only column holds the labels, so there are no data")
    if sheet.is_numeric(j):
        both = sheet.numbers([*features, j])
        X, y = both[:, :-1], both[:, -1]
    else:
        X, y = sheet.numbers(features), _words(sheet, j)
    source = f'the column "{sheet.names[j]}"' if sheet.names[j] else f"column {j + 1}"
    return _labelled(X, y, source, sheet.skipped)._replace(features=_headers(sheet, features))


def _headers(sheet: Sheet, columns: list[int]) -> tuple[str, ...]:
    return tuple(sheet.names[j].casefold() for j in columns)


def _words(sheet: Sheet, j: int) -> Any:
    column = [unicodedata.normalize("NFC", x) for x in sheet.columns[j]]
    counts, spellings = Counter(column), dict[str, str]()
    for word in counts:
        if is_missing(word):
            refuse_cell(word, sheet.place(column.index(word), j))
        folded = " ".join(unicodedata.normalize("NFKC", word).casefold().rstrip(".").split())
        if len(word) > 1 and (other := spellings.setdefault(folded, word)) != word:
            raise RmtsymError(
                f"{sheet.place(column.index(word), j)} holds {word!r:.40}, and line "
                f"{sheet.lines[column.index(other)]} holds {other!r:.40}; spell each label in one way"
            )
    if not any(sheet.names) and len(counts) > 2 and [x for x in counts if counts[x] == 1] == [column[0]]:
        raise RmtsymError(
            f"{sheet.place(0, j)} holds {column[0]!r:.40}, the only label that occurs once, so the line "
            "may be a header; delete it, or if it is data add a header above it"
        )
    return np.array(column)


def _from_arrays(arrays: dict[str, Any], part: str, labels: str | None) -> Labelled:
    wanted = (labels or "").strip()
    if wanted not in arrays or not wanted:
        if re.fullmatch(r"[-+]?\d{1,9}", wanted):
            both = _samples(arrays, part)[0]
            j = _numbered(wanted, both.shape[1]) or 0
            if both.shape[1] == 1:
                raise RmtsymError("its only column holds the labels, so there are no data")
            return _labelled(np.delete(both, j, axis=1), both[:, j], f"column {j + 1}", [])
        if "" in arrays or (not wanted and sum(x.lower() in LABEL_NAMES for x in arrays) != 1):
            known = "" if "" in arrays else f"an array's name ({_listed(arrays)}), "
            raise RmtsymError(
                f"say where the labels are with --labels: {known}a column's number (-1 for the last), "
                "or another file"
            )
    name = _array_name(arrays, wanted, LABEL_NAMES)
    others = {x: y for x, y in arrays.items() if x != name}
    if not others:
        raise RmtsymError(f'its only array, "{name}", holds the labels, so there are no data')
    source = f'the array "{name}" and data from "{_array_name(others, part, _DATA_NAMES)}"'
    return _labelled(_samples(others, part)[0], _label_array(arrays, name), source, [])


def _label_array(arrays: dict[str, Any], name: str) -> Any:
    y = flattened(np.atleast_1d(_array(arrays, name, may_be_text=True)))
    if y.dtype.kind == "U":
        if y.ndim > 1:
            raise RmtsymError(f"the labels are text of shape {y.shape}; give one word for each sample")
        for i in (i for i, word in enumerate(y) if is_missing(word)):
            refuse_cell(str(y[i]), f"label {i + 1}")
    return y


def _from_two_files(data: str, labels: str) -> Labelled:
    with _opened(data) as (content, part):
        X, skipped = _samples(content, part)
        features = _headers(content, _chosen(content, part)) if isinstance(content, Sheet) else ()
    with _opened(labels) as (content, part):
        if isinstance(content, Sheet):
            y, also = _label_sheet(content, part, len(X))
        else:
            y, also = _label_array(content, _array_name(content, part, LABEL_NAMES)), []
    return _labelled(X, y, labels, [*skipped, *(f"{x} of {labels}" for x in also)])._replace(
        features=features
    )


def _label_sheet(sheet: Sheet, part: str, count: int) -> tuple[Any, list[str]]:
    """Words have no numbers below them to show their header, so the count of samples shows it."""
    if len(sheet.lines) == count + 1 and not any(sheet.names) and not any(map(sheet.is_numeric, sheet.data)):
        names, below = [x[0] for x in sheet.columns], [x[1:] for x in sheet.columns]
        if not any(x in column for x, column in zip(names, below, strict=True)):
            skipped = [*sheet.skipped, f"the header on line {sheet.lines[0]}"]
            sheet = replace(sheet, columns=below, names=names, lines=sheet.lines[1:], skipped=skipped)
    chosen = _chosen(sheet, part)
    if all(map(sheet.is_numeric, chosen)):
        return flattened(sheet.numbers(chosen)), sheet.skipped
    if len(chosen) == 1:
        return _words(sheet, chosen[0]), sheet.skipped
    if len(sheet.lines) == 1:
        return np.concatenate([_words(sheet, j) for j in chosen]), sheet.skipped
    raise RmtsymError(
        f"line {sheet.lines[0]} has {len(chosen)} columns, and not all hold numbers; "
        "choose the labels with FILE:NAME or FILE:NUMBER"
    )


def _labelled(X: Any, y: Any, source: str, skipped: list[str]) -> Labelled:
    n, p = X.shape
    if len(y) != n:
        advice = "give one label for each row"
        if len(y) == p:
            advice = f"the data have {p:,} columns, so transpose them to have one sample a row"
        elif y.shape[1:] == (n,):
            advice = f"the labels have {n:,} columns, so transpose them"
        elif len(y) == n + 1:
            advice += ", and if the labels start with a header delete it"
        raise RmtsymError(f"the data have {n:,} rows, but the labels from {source} have {len(y):,}; {advice}")
    if (y == y[0]).all():
        raise RmtsymError(
            f"every label from {source} is {y[0].tolist()!r:.40}, so there is only one class; "
            "give samples of at least two"
        )
    outputs = f"{y.shape[1]} columns of " if y.ndim > 1 else ""
    note = f"{n:,} rows and {p:,} column{'s' * (p != 1)}; {outputs}labels from {source}"
    return Labelled(X, y, note + (f"; skipped {' and '.join(skipped)}" if skipped else ""))
