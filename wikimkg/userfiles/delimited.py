"""CSV and its relatives, to and from spreadsheets."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import pandas as pd

from wikimkg.errors import WikimkgError
from wikimkg.userfiles.columns import Columns
from wikimkg.userfiles.text import Record, TextFile

MAX_LINES_ABOVE_HEADER = 50
MAX_HEADER_CHARACTERS = 100_000

_FORMULA = re.compile(r"'*[=+\-@\t\r]")


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    cells: list[str]
    fields: dict[str, str]  # as `Columns.locate` gives them


def find_header(file: TextFile, columns: Columns) -> Header | None:
    """Of the first lines, the one that names most columns. Whatever stands above it is a title or a note."""
    headers = [
        Header(number, delimiter, cells, fields)
        for number, line in enumerate(file.lines[:MAX_LINES_ABOVE_HEADER], 1)
        for delimiter in ",\t;|"
        if (cells := _split(line[:MAX_HEADER_CHARACTERS], delimiter)) and (fields := columns.locate(cells))
        if len(fields) > 1 or not any(map(str.isdecimal, cells))  # "Film,1965" is a row
    ]
    return max(headers, key=lambda header: (len(header.fields), len(header.cells)), default=None)


def read_records(file: TextFile, columns: Columns) -> Iterator[Record]:
    """Each row that is not blank, by its header's cells."""
    if not (header := find_header(file, columns)):
        raise WikimkgError(f"{file.path} has no header row with {columns}. Add one.")
    for name in header.fields.values():
        if header.cells.count(name) > 1:
            raise WikimkgError(f"{file.path}, line {header.line}: two columns are called {name}. Rename one.")
    needed = max(header.cells.index(header.fields[field]) for field in columns.required) + 1
    width = len(header.cells)

    for place, cells in _rows(file, header):
        if any(cells) and (cells != header.cells or width == 1):  # joined files repeat their header
            if len(cells) < needed or any(cells[width:]):
                raise WikimkgError(
                    f"{place}: {len(cells)} cells, but the header has {width}. "
                    f"Complete the row, or put double quotes around a cell that holds {header.delimiter!r}."
                )
            yield place, dict(zip_longest(header.cells, map(_without_guard, cells[:width]), fillvalue=""))


def _rows(file: TextFile, header: Header) -> Iterator[tuple[str, list[str]]]:
    lines = file.lines[header.line :]
    reader = csv.reader(lines, delimiter=header.delimiter, strict=True, skipinitialspace=True)
    while (first := reader.line_num) < len(lines):
        place = f"{file.path}, line {header.line + first + 1}"
        try:
            row = next(reader)
        except csv.Error as error:
            # A writer that never quotes leaves a title such as "Crocodile" Dundee as it is.
            if reader.line_num > first + 1 or "expected after" not in str(error):
                raise WikimkgError(f"{place}: {error}. Check the row's double quotes.") from None
            row = [re.sub(r'^\s*"([^"]*)"\s*$', r"\1", cell) for cell in lines[first].split(header.delimiter)]
        if len(header.cells) == 1 and len(row) > 1:  # with one column, a comma can only be text
            row = [lines[first].strip().rstrip(",")]
        yield place, [cell.strip() for cell in row]


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """All text is quoted, and text that a spreadsheet would run as a formula gets an apostrophe in front."""
    guarded = table.astype(object).map(_with_guard).rename(columns=_with_guard)
    guarded.to_csv(path, index=False, quoting=csv.QUOTE_NONNUMERIC, encoding="utf-8-sig", lineterminator="\n")


def _with_guard[T](cell: T) -> T | str:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _without_guard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _split(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
