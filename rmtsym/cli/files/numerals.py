"""Numbers as spreadsheets spell them. A file has one decimal mark. A cell with two readings is refused."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import chain
from typing import Any, NoReturn

import numpy as np

from rmtsym.core.errors import RmtsymError

Columns = Sequence[Sequence[str]]
Place = Callable[[int, int], str]  # from the indices of a row and a column to words

_PLAIN = str.maketrans("−–\u00a0\u202f\u2009’", "--   '")
_MISSING = re.compile(r"|[-+]?(nan|inf|infinity)|n/?a|n\.a\.|null|\?|<na>", re.IGNORECASE)
_FAULT = re.compile(r"#+|#N/?[AV]|#[^\W\d][\w/ ]*[!?]|Err:\d+")


def _spelling(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?P<group>[{thousands} '])\d{{3}}(?:(?P=group)\d{{3}})*"
    return re.compile(
        rf"[-+]?(?=[{decimal}]?\d)(?:{whole})?(?:[{decimal}]\d+|(?<=\d)(?=\.)[{decimal}])?"
        r"(?:[eE][-+]?\d{1,4})?(?: ?%)?",
        re.ASCII,
    )


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}


def _marks(cell: str) -> str:
    """The decimal marks with which the cell is a number."""
    plain = cell.translate(_PLAIN)
    return "".join(mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(plain))


def is_number(cell: str) -> bool:
    return bool(_marks(cell))


def is_missing(cell: str) -> bool:
    """Empty, NaN, infinite, or a spreadsheet's error."""
    return bool(_MISSING.fullmatch(cell) or _FAULT.fullmatch(cell))


def refuse_cell(cell: str, place: str) -> NoReturn:
    if not cell:
        raise RmtsymError(f"{place} is empty; fill it in or delete the row")
    if is_missing(cell):
        cause = "a spreadsheet's error" if _FAULT.fullmatch(cell) else "a missing or infinite value"
        raise RmtsymError(f"{place} holds {cell!r:.40}, which is {cause}; correct it or delete the row")
    raise RmtsymError(
        f"{place} holds {cell!r:.40}, which is not a number; correct it, or delete its row or column"
    )


def numbers(columns: Columns, place: Place, separator: str) -> Any:
    """The matrix with these columns."""
    values = None
    if separator != ";" and not any(re.search(r"[^-+.\deE]", "".join(x), re.ASCII) for x in columns):
        with suppress(ValueError):  # The slow way names the cell.
            values = np.array(columns, dtype=float).T
    if values is None:
        distinct = set(chain.from_iterable(columns))
        mark = _decimal_mark(columns, {cell: _marks(cell) for cell in distinct}, place, separator)
        _refuse_odd_cells(columns, mark, place)
        known = {cell: _value(cell, mark) for cell in distinct}
        values = np.array([[known[cell] for cell in column] for column in columns]).T
    for i, j in np.argwhere(np.isinf(values))[:1]:
        raise RmtsymError(f"{place(i, j)} holds {columns[j][i]!r:.40}, which is too large for a float")
    return np.ascontiguousarray(values)


def _first(columns: Columns, cells: set[str]) -> tuple[int, int]:
    return next(
        (i, j) for i, row in enumerate(zip(*columns, strict=True)) for j, x in enumerate(row) if x in cells
    )


def _decimal_mark(columns: Columns, marks: dict[str, str], place: Place, separator: str) -> str:
    def shown(cells: set[str]) -> tuple[str, str]:
        i, j = _first(columns, cells)
        return columns[j][i], place(i, j)

    neither, points, commas = ({x for x in marks if marks[x] == kind} for kind in ("", ".", ","))
    if neither:
        refuse_cell(*shown(neither))
    if points and commas:
        (a, here), (b, there) = shown(points), shown(commas)
        raise RmtsymError(
            f"{here} holds {a!r:.40} with a decimal point, but {there} holds {b!r:.40} with a decimal comma; "
            "use one of them throughout"
        )
    if points or commas:
        return "." if points else ","
    # Semicolons come from the countries that write a thousand as 1.000.
    if doubtful := {x for x in marks if "," in x or ("." in x and separator == ";")}:
        _refuse_two_readings(*shown(doubtful))
    return "."


def _refuse_two_readings(cell: str, place: str) -> NoReturn:
    small, large = sorted((_value(cell, mark) for mark in ".,"), key=abs)
    raise RmtsymError(
        f"{place} holds {cell!r}, which may be {small:g} or {large:g}; "
        "save the numbers without thousands separators, and with four decimals or none"
    )


def _refuse_odd_cells(columns: Columns, mark: str, place: Place) -> None:
    """A column has one format, so 1,234 among decimals, or 5 among percentages, may be a slip."""
    other = "," if mark == "." else "."
    for j, column in enumerate(columns):
        joined = "".join(column)
        is_grouped = other in joined and any(mark in x and other in x for x in column)
        for i, cell in enumerate(column if other in joined or "%" in joined else ()):
            if other in cell and _marks(cell) == ".," and mark in joined and not is_grouped:
                _refuse_two_readings(cell, place(i, j))
            if "%" not in cell and "%" in joined:
                k = next(k for k, x in enumerate(column) if "%" in x)
                raise RmtsymError(
                    f"{place(k, j)} holds the percentage {column[k]!r:.40}, but {place(i, j)} holds "
                    f"{cell!r:.40}; write the whole column in one way"
                )


def _value(cell: str, mark: str) -> float:
    plain = re.sub(rf"[^-+\deE{mark}]", "", cell.translate(_PLAIN)).replace(",", ".")
    return float(Decimal(plain).scaleb(-2)) if cell.endswith("%") else float(plain)
