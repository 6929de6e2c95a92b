"""The layout of a text table: its titles, its header, its row names and its data.

Nothing is skipped that may be data, and nothing is read that may be a header: such a file is refused.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rmtsym.cli.files import counters, numerals
from rmtsym.cli.files.cells import Cells, Row, read_cells
from rmtsym.cli.files.numerals import is_missing, is_number
from rmtsym.core.errors import RmtsymError

LABEL_NAMES = ("y", "label", "labels", "class", "target")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|mean:?|average:?", re.IGNORECASE)
# What a slip or a gap leaves of a number: 1.2x, O.5, <3, about 0.5, "none".
_SLIP = re.compile(
    r"\W*\d.*|.?[\d.,]*[.,]\d.*|\S+ \S*\d[.,]\d+|[OolI]\d+|[\W_]*|none|missing|error|true|false",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Sheet:
    """Columns are indexed as in the file, with those that hold row names or nothing."""

    columns: list[tuple[str, ...]]
    names: list[str]  # all empty without a header
    lines: list[int]
    data: list[int]  # the columns that hold data
    separator: str
    skipped: list[str]

    def place(self, i: int, j: int) -> str:
        return f"line {self.lines[i]}, column {j + 1}" + (
            f' ("{self.names[j]:.40}")' if self.names[j] else ""
        )

    def numbers(self, chosen: Sequence[int]) -> Any:
        columns = [self.columns[j] for j in chosen]
        values = numerals.numbers(columns, lambda i, k: self.place(i, chosen[k]), self.separator)
        counters.refuse_counters(values, chosen, self.names)
        return values

    def is_numeric(self, j: int) -> bool:
        return _is_numeric(self.columns[j])


def read_sheet(path: Path) -> Sheet:
    cells = read_cells(path)
    rows = cells.rows
    lower = rows[len(rows) // 2 :]
    widths = Counter(len(row.cells) for row in lower)
    width = max(widths, key=lambda x: (widths[x], x))
    start = _first_data_row(rows, _columns(lower, width))
    above, body = rows[:start], rows[start:]
    comments = [x for x in cells.comments if x.line < body[0].line]
    if comments and _is_commented_header(comments[-1], width) and all(len(x.cells) == 1 for x in above):
        above = [*above, comments[-1]]
    _refuse_one_column_or_two(cells, above, body)
    header = max(above, key=lambda row: _likeness_to_a_header(row, width), default=None)
    names = _names(header, body, width, cells.separator) if header else []
    titles = [row for row in above if row is not header or not names]
    # Below a header only a row of units is skipped. A lone word there is a row with its cells missing.
    stray = [row for row in titles if header and names and row.line > header.line and len(row.cells) == 1]
    _refuse_ragged(stray + body, width, cells.separator)
    columns = _columns(body, width)
    skipped = [f"the title on line {row.line}" for row in titles]
    skipped += [f"the header on line {header.line}"] if header and names else []
    data = _data_columns(columns, names, body)
    skipped += [
        f"the row names in column {j + 1}" for j in sorted({*range(width)} - {*data}) if any(columns[j])
    ]
    sheet = Sheet(columns, names or [""] * width, [x.line for x in body], data, cells.separator, skipped)
    _refuse_totals(sheet)
    return sheet


def _likeness_to_a_header(row: Row, width: int) -> tuple[bool, bool, int]:
    """A title may have as many commas as the header, but has spaces after them."""
    return 0 <= width - len(row.cells) <= (width > 2), ", " not in row.text, len(row.cells)


def _is_commented_header(row: Row, width: int) -> bool:
    """A name for each column. Words with only spaces between them may be prose, unless one is like a name."""
    names = row.cells
    if not 1 < len(names) == width or not all(names) or any(map(is_number, names)):
        return False
    if row.text.split() != names and not any(" " in x for x in names):
        return True
    return all(len(x) == 1 for x in names[:-1]) or any(
        x.lower() in LABEL_NAMES or re.fullmatch(r"[A-Za-z]+\d+|\w+_\w+", x) for x in names
    )


def _columns(rows: list[Row], width: int) -> list[tuple[str, ...]]:
    return list(zip(*((row.cells + [""] * width)[:width] for row in rows), strict=True))


def _is_numeric(column: Sequence[str]) -> bool:
    known = [is_number(x) for x in column[:: 1 + len(column) // 20] if not is_missing(x)]
    return any(known) and 2 * sum(known) >= len(known)


def _is_name(cell: str) -> bool:
    return not (is_missing(cell) or _SLIP.fullmatch(cell))


def _first_data_row(rows: list[Row], lower: list[tuple[str, ...]]) -> int:
    """`lower` has the columns of the lower half, which show where numbers belong."""
    numeric = [j for j, column in enumerate(lower) if _is_numeric(column)]
    if not numeric:  # Labels alone, whose header only their count or its name can show.
        if (has_header := rows[0].cells[-1].lower() in LABEL_NAMES) and len(rows) == 1:
            raise RmtsymError(f"no data follow the header on line {rows[0].line}")
        return int(has_header)
    start = 0
    for i, row in enumerate(rows):
        is_full = len(row.cells) == len(lower)
        if _is_heading(row, lower, numeric) or (i == start and _is_counting_header(row, rows[i + 1 :])):
            start = i + 1 if i == start or is_full else start  # A full header makes titles of all above it.
        elif is_full:
            break
    if start == len(rows):
        raise RmtsymError(f"no row of numbers follows line {rows[-1].line}")
    if len(lower) == 1 and start > 1:
        first, second = rows[start - 2 : start]
        if " " not in first.text and second.line == first.line + 1:
            raise RmtsymError(
                f"line {second.line} holds {second.text!r:.40}, which may be a header below a title or a bad "
                f"value below a header; correct it, or delete line {first.line}"
            )
    return start


def _is_heading(row: Row, lower: list[tuple[str, ...]], numeric: list[int]) -> bool:
    """Words where the data have numbers, and none of the data's own labels."""
    cells = dict(enumerate(row.cells))
    if any(x and x in lower[j] for j, x in cells.items() if j < len(lower) and j not in numeric):
        return False
    if len(cells) != len(lower):
        has_numbers = any(map(is_number, row.cells))
        is_prose = sum(map(_is_name, row.cells)) > 1
        return _is_name(row.text.strip(',;|"')) and (is_prose or not has_numbers)
    words = [cells[j] for j in numeric if not is_missing(cells[j])]
    return not any(map(is_number, words)) and (len(set(words)) > 1 or any(map(_is_name, words)))


def _is_counting_header(row: Row, below: list[Row]) -> bool:
    """The 0,1,2 that pandas writes for columns without names. Refuses one that may as well be data."""
    counted = {j: x for j, x in enumerate(row.cells) if is_number(x)}
    first = next(
        (k for k in (0, 1) if [*counted.values()] == [str(k + j) for j in range(len(counted))]), None
    )
    if not (counted and below) or first is None or len(row.cells) != len(below[0].cells):
        return False
    columns = _columns(below, len(row.cells))
    if not row.cells[0] and _are_row_names(columns[0]):
        return first == 0 or len(counted) > 1
    if len(counted) > 1 and any(
        x.lower() in LABEL_NAMES and x not in columns[j] for j, x in enumerate(row.cells)
    ):
        return True
    decimal = sum(not any(re.fullmatch(r"[-+]?\d+", x) for x in columns[j]) for j in counted)
    if first == 0 and decimal > 2 and len(below) > 2:
        return True
    if any(x in columns[j] for j, x in enumerate(row.cells) if j not in counted and x):
        return False
    if decimal > 2 if first else len(counted) > 1 or (decimal and len(row.cells) == 1):
        raise RmtsymError(
            f"line {row.line} holds {row.text!r:.40}, which may be data or the numbers of the columns; "
            f"if it is a header delete it, and if it is data write its {first} as {first}.0"
        )
    return False


def _refuse_one_column_or_two(cells: Cells, above: list[Row], body: list[Row]) -> None:
    """1,5 and 1 500 are one number or two, unless a header or another line shows which."""
    separator = cells.separator
    if cells.is_declared or separator in ";|" or not all(is_number(row.text) for row in body):
        return
    split = [row for row in body if "," in row.text or " " in row.text]
    if not split or (separator == "\t" and len(cells.rows[0].cells) > 1):
        return
    has_names = separator == "," and any(len(x.cells) > 1 and ", " not in x.text for x in above[-1:])
    if not has_names:
        mark = "," if "," in split[0].text else " "
        raise RmtsymError(
            f"line {split[0].line} holds {split[0].text!r:.40}, which may be one number or several; "
            f'add the first line "sep=;" if it is one, or "sep={mark}" if it is several'
        )


def _are_row_names(column: Sequence[str]) -> bool:
    is_whole = all(x.isdecimal() for x in column)
    return len(set(column)) == len(column) and all(column) and (is_whole or not _is_numeric(column))


def _names(header: Row, body: list[Row], width: int, separator: str) -> list[str]:
    """One for each column, or none if the line is a title. R leaves out the name of the row names."""
    names = header.cells
    if len(names) == width:
        return names
    first = [row.cells[0] for row in body]
    if len(names) == width - 1 and _are_row_names(first):
        counts = first == [str(i + 1) for i in range(len(first))]
        is_quoted = re.match(r'"[^"]*".[^"]', body[0].text)
        if is_quoted or not _is_numeric(first) or (counts and width > 2):
            return ["", *names]
        is_title = len(names) == 1 and not counts
    else:
        is_title = sum(map(bool, names)) == 1 or separator == " "
    if is_title:
        return []
    if len(names) > width:
        numerals.refuse_cell("", f'line {body[0].line}, column {width + 1} ("{names[width]:.40}")')
    raise RmtsymError(
        f"line {header.line} has names for {len(names)} of the {width} columns on line {body[0].line}; "
        f'name every column, or if it is a title start it with "# "{_comma_advice(separator)}'
    )


def _comma_advice(separator: str) -> str:
    return ". Numbers with commas in them need semicolons between the columns" if separator == "," else ""


def _refuse_ragged(body: list[Row], width: int, separator: str) -> None:
    if odd := next((row for row in body if len(row.cells) != width), None):
        usual = next(row for row in reversed(body) if len(row.cells) == width)
        cause = f"column {len(odd.cells) + 1} is empty" if len(odd.cells) < width else "it has too many"
        advice = _comma_advice(separator) * (len(odd.cells) > width)
        raise RmtsymError(
            f"line {odd.line} ({odd.text!r:.40}) fills {len(odd.cells)} columns and line {usual.line} fills "
            f"{width}, so {cause}; correct or delete the row{advice}"
        )


def _data_columns(columns: list[tuple[str, ...]], names: list[str], body: list[Row]) -> list[int]:
    """All but an empty margin and the columns of row names."""
    j = next((j for j, column in enumerate(columns) if any(column) or (names and names[j])), 0)
    while names and j < len(columns) - 1 and (not names[j] or counters.INDEX_NAME.fullmatch(names[j])):
        if not (_are_row_names(columns[j]) or counters.numbers_the_rows(names[j], columns[j])):
            raise RmtsymError(
                f"column {j + 1} is headed {names[j]!r} like row names, but from line {body[0].line} on it "
                "does not hold distinct names or whole numbers; delete it, or if it is data rename it"
            )
        j += 1
    rest = list(range(j, len(columns)))
    return [k for k in rest if not (names and counters.numbers_the_rows(names[k], columns[k]))] or rest


def _refuse_totals(sheet: Sheet) -> None:
    for j, column in enumerate(sheet.columns):
        if _TOTAL.fullmatch(column[-1]) and column.count(column[-1]) == 1 < len(column):
            raise RmtsymError(
                f"{sheet.place(-1, j)} holds {column[-1]!r}, so the row is a summary; delete it"
            )
