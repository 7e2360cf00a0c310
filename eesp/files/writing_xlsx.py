"""Writing rows as a workbook, in which each cell keeps its type and text is never a formula."""

import datetime
import io
import itertools
import math
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from eesp.files import conventions
from eesp.files.columns import Columns
from eesp.files.missing import SHEET_ERRORS, SheetError
from eesp.files.table import TextTable

_MOST_ROWS = 1_048_575  # below the header
_MOST_COLUMNS = 16_384
_LONGEST_CELL = 32_767
_MOST_DIGITS = 15  # that a sheet's number keeps
_TIME_FORMATS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


class _Buffer(io.BytesIO):
    """Stays open, for an archive that XlsxWriter abandons and that closes itself only later."""

    def close(self) -> None:
        pass


def _are_codes(numerals: list[re.Match[str]]) -> bool:
    """Whether as numbers some would lose a leading zero, a last digit, or the 0 of 1.10."""
    wholes = {numeral["whole"] for numeral in numerals}
    fractions = {numeral["fraction"] or "" for numeral in numerals}
    if any(len(whole) > _MOST_DIGITS or re.match(r"0\d", whole) for whole in wholes):
        return True
    has_closing_zero = any(re.search(r"\d0$", fraction) for fraction in fractions)
    return has_closing_zero and len(set(map(len, fractions))) > 1


def _numbers_in(columns: Columns, j: int, usual_mark: str) -> dict[str, float]:
    """The cells of a text file's column that are numbers, if it is a column of numbers."""
    mark = columns.decimal_marks.get(j, usual_mark)
    pattern = re.compile(
        rf" *[+-]?(?=[{mark}]?\d)(?P<whole>\d*)(?:[{mark}](?P<fraction>\d+))?([eE][+-]?\d+)? *",
        re.ASCII,
    )
    cells = pd.unique(columns.table.text(j))
    numerals = [numeral for numeral in map(pattern.fullmatch, cells) if numeral]
    was_fitted = j in columns.decimal_marks
    if not was_fitted and (2 * len(numerals) < len(cells) or _are_codes(numerals)):
        return {}
    values = {
        numeral[0]: float(numeral[0].replace(mark, "."))
        for numeral in numerals
        if len(numeral["whole"]) <= _MOST_DIGITS or numeral["fraction"]
    }
    return {cell: value for cell, value in values.items() if math.isfinite(value)}


def _fill(book: Any, names: list[str], rows: Iterable[list[Any]], columns: Columns) -> None:
    """Write the header and the rows on one sheet."""
    table = columns.table
    numbers: list[dict[str, float]] = [{} for _ in names]
    if isinstance(table, TextTable):
        usual_mark = columns.options.decimal or conventions.usual_mark(table) or "."
        for j in range(len(table.names)):
            numbers[j] = _numbers_in(columns, j, usual_mark)
    sheet = book.add_worksheet()
    formats = {kind: book.add_format({"num_format": form}) for kind, form in _TIME_FORMATS.items()}
    for i, row in enumerate(itertools.chain([names], rows)):
        for j, cell in enumerate(row):
            if i > 0:
                cell = numbers[j].get(cell, cell)
            if not isinstance(cell, str):
                sheet.write(i, j, cell, formats.get(type(cell)))
            elif isinstance(cell, SheetError) and cell in SHEET_ERRORS:
                sheet.write_formula(i, j, f"={cell}", None, str(cell))
            elif len(cell) > _LONGEST_CELL:
                where = f"Row {table.lines[i - 1]}, column {names[j]!r}" if i else "A name"
                raise ValueError(
                    f"{where} is longer than the {_LONGEST_CELL:,} characters "
                    "that a sheet holds. Write a .csv file."
                )
            elif cell.startswith("<r>"):  # which XlsxWriter would take for its own markup
                sheet.write_rich_string(i, j, cell[:1], cell[1:2], cell[2:])
            elif cell:
                sheet.write_string(i, j, cell)


def write(file: Path, names: list[str], rows: Iterable[list[Any]], columns: Columns) -> None:
    """``rows`` are those of ``columns.table``, with any results at their ends."""
    if len(columns.table) > _MOST_ROWS or len(names) > _MOST_COLUMNS:
        raise ValueError(
            f"A sheet holds {_MOST_ROWS:,} rows of {_MOST_COLUMNS:,} cells. Write a .csv file."
        )
    packed = _Buffer()
    # XlsxWriter leaves its scratch files behind when it fails, so they get a folder of their own.
    with tempfile.TemporaryDirectory(prefix=".", dir=file.parent) as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "remove_timezone": True}
        try:
            with xlsxwriter.Workbook(packed, options) as book:
                _fill(book, names, rows, columns)
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError behind it
    file.write_bytes(packed.getvalue())
