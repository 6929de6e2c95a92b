"""Delimited text as rows of cells, each with the number of its line in the file."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

from rmtsym.cli.files.numerals import is_number
from rmtsym.core.errors import RmtsymError

MAX_BYTES = 200_000_000
MAX_CELLS = 10_000_000
_SAMPLE = 50  # lines
_NOT_UTF8 = 'is not UTF-8 text; save the file as "CSV UTF-8", not as "Unicode text" or plain "CSV"'
# A comment starts with "# ", so that #DIV/0! is a cell, and follows only numbers, so that labels stay whole.
_COMMENT = re.compile(r"^ *#( .*)?$|^([-+\d.eE,;\s]*\s)# .*")


class Row(NamedTuple):
    line: int
    cells: list[str]  # without the empty ones at the end
    text: str


class Cells(NamedTuple):
    rows: list[Row]
    separator: str
    is_declared: bool  # by a first line such as sep=;
    comments: list[Row]  # those near the top, cut into words, since np.savetxt puts its header in one


def read_cells(path: Path) -> Cells:
    """The rows that hold anything."""
    whole = _text(path).split("\n")
    lines = [_COMMENT.sub(r"\2", line) if "#" in line else line for line in whole]
    if declared := re.fullmatch(r'"?sep=([,;\t| ])"?[,;\s]*', lines[0], re.IGNORECASE):
        lines[0] = ""
    separator = declared[1] if declared else _separator([x.strip() for x in lines if x.strip(',;| \t"')])
    comments = [
        _words(line, text.strip()[1:].strip())
        for line, text in enumerate(whole[:_SAMPLE], 1)
        if re.match(r" *# +\S", text)
    ]
    return Cells(_rows(lines, separator), separator, bool(declared), comments)


def _words(line: int, comment: str) -> Row:
    """Its separator need not be that of the data."""
    words = comment.rstrip(",;|").split(next((x for x in "\t;|," if x in comment), None))
    return Row(line, [x.strip().strip('"') for x in words], comment)


def _text(path: Path) -> str:
    if (size := path.stat().st_size) > MAX_BYTES:
        raise RmtsymError(f"it has {size:,} bytes, and the limit for text is {MAX_BYTES:,}; save it as .npy")
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise RmtsymError(f"line {len(error.object[: error.start + 1].splitlines())} {_NOT_UTF8}") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise RmtsymError(f"line {line} holds a zero byte, so it {_NOT_UTF8}")
    return text


def _separator(lines: list[str]) -> str:
    """The one in most lines of the lower half, where no title is. A single column gets the tab."""
    sample = [re.sub(r'"[^"]*"', '""', line) for line in lines[len(lines) // 2 :][:_SAMPLE]]

    def is_common(found: list[bool]) -> bool:
        return any(found) and 2 * sum(found) >= len(found)

    for separator in "\t;|":
        if is_common([separator in line for line in sample]):
            return separator
    words = [line.split() for line in sample]
    if is_common([len(x) > 1 and all(map(is_number, x)) for x in words]):
        return " "
    if is_common(["," in line for line in sample]):
        return ","
    return " " if is_common([len(x) > 1 and any(map(is_number, x)) for x in words]) else "\t"


def _rows(lines: list[str], separator: str) -> list[Row]:
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader((x + "\n" for x in lines), delimiter=separator, skipinitialspace=True, strict=True)
    rows, line, count = [], 1, 0
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            while cells and not cells[-1]:
                cells.pop()
            if reader.line_num > line and any(map(is_number, lines[line - 1].split(separator))):
                raise RmtsymError(f"line {line} opens a quotation mark that it does not close")
            if cells or lines[line - 1] == '""':
                rows.append(Row(line, cells or [""], lines[line - 1].strip()))
            if (count := count + len(cells)) > MAX_CELLS:
                raise RmtsymError(f"it has more than {MAX_CELLS:,} cells, the limit; save it as .npy")
            line = reader.line_num + 1
    except csv.Error as error:
        raise RmtsymError(f"line {line} cannot be split ({error}); check its quotation marks") from None
    # A line "" is an empty cell in a single column of numbers, and elsewhere a blank line.
    rows = [
        row
        for i, row in enumerate(rows)
        if any(row.cells) or any(is_number(x.text.strip('"')) for x in rows[max(i - 1, 0) : i + 2])
    ]
    if not rows:
        raise RmtsymError("it is empty")
    return rows
