"""Columns that number the rows. Read as a feature, one gives away the class of rows that are sorted by it."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from rmtsym.core.errors import RmtsymError

MIN_ROWS = 5  # Fewer may count up by chance.
INDEX_NAME = re.compile(r"unnamed: 0(\.\d+)?|level_\d|#|#?id|idx|index|row|rownames", re.IGNORECASE)
_IDENTIFIER = re.compile(
    rf"(?i:{INDEX_NAME.pattern}|(.*[ _.-])?(id|idx|nr\.?|no\.|n[°º])"
    r"|(row|sample|obs|case)[ _.-]?(id|index|no|num(ber)?))"
    r"|.*[a-z]I[Dd]"
)
# These may head data too, unless the column counts the rows.
_COUNTER = re.compile(
    r"|i|no|num(ber)?|obs(ervation)?|sample|case|record|serial|.*[ _.-](index|no)", re.IGNORECASE
)


def _counts(values: Any) -> bool:
    return bool(values[0] in (0, 1) and (np.diff(values) == 1).all())


def numbers_the_rows(name: str, column: Sequence[str]) -> bool:
    """Whether the header and the cells both say so, wherever the column stands."""
    is_identifier = bool(_IDENTIFIER.fullmatch(name))
    if not (is_identifier or _COUNTER.fullmatch(name)) or len(set(column)) < len(column):
        return False
    try:
        values = np.array(column, dtype=float)
    except ValueError:  # Distinct words, as in S01 and S02.
        return is_identifier and all(re.search(r"[^\W\d]", x) for x in column)
    if is_identifier:
        return bool(np.isfinite(values).all() and (values >= 0).all() and (values == values.round()).all())
    return len(values) >= MIN_ROWS and _counts(np.sort(values))


def refuse_counters(values: Any, columns: Sequence[int], names: Sequence[str]) -> None:
    """One of several columns that counts the rows under another header, or none, may be data or not."""
    n, p = values.shape
    if n < MIN_ROWS or p == 1 or (n == p and np.array_equal(values, values.T)):  # such as min(i, j)
        return
    for j, column in zip(columns, values.T, strict=True):
        if _counts(column):
            name = f' ("{names[j]:.40}")' if names[j] else ""
            raise RmtsymError(
                f"column {j + 1}{name} counts from {column[0]:.0f} to {column[-1]:.0f}, so it may "
                'number the rows; delete it or head it "id", or if it is data '
                "change the order of the rows or save them as .npy"
            )
