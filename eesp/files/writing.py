"""Writing results: never over the input, never in part, and with text kept as text."""

import csv
import datetime
import itertools
import math
import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from eesp._core.resources import replacing
from eesp.files import cells
from eesp.files.columns import Columns

_TABLES, _PICTURES = (".csv", ".tsv", ".txt", ".xlsx"), (".png", ".pdf", ".svg", ".jpg", ".jpeg")
_ROWS_IN_A_SHEET, _COLUMNS_IN_A_SHEET, _LONGEST_CELL = 1_048_575, 16_384, 32_767
_TIME_FORMATS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}
_RISKY = re.compile(r"\0\s*(?:[=+@]|-(?![\d.,]+\0))")  # in a row, with a NUL around each cell


def check_destinations(source: str, out: Path | None, plot: Path | None) -> None:
    """Before any work is done."""
    for path, suffixes in ((out, _TABLES), (plot, _PICTURES)):
        if path is None:
            continue
        if path.exists() and os.path.samestat(path.stat(), _status_of(source)):
            raise ValueError(f"{path} is the input. Choose another name for the output.")
        if path.suffix.lower() not in suffixes:
            raise ValueError(f"{path} must end in one of {', '.join(suffixes)}.")
        if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
            raise ValueError(f"Cannot write {path}: {path.parent} is not a folder open to writing.")


def _status_of(source: str) -> os.stat_result:
    return os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).stat()


def _inert(cell: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    risky = cell.lstrip()[:1] in ("=", "+", "-", "@") and cell.strip() not in cells.MISSING
    return f"'{cell}" if risky and not cells.marks_of(cell) else cell


def _as_numbers(columns: Columns, j: int) -> dict[str, float]:
    """The cells of a text file's column that are numbers, if it is a column of numbers.

    It is not if it has codes, which would lose a leading zero, a last digit, or the 0 of 1.10.
    """
    mark, words = columns.marks.get(j) or columns.usual_mark or ".", columns.table.words(j)[1]
    pattern = re.compile(
        r" *[+-]?(\d*)(?:\.(\d+))?([eE][+-]?\d+)? *".replace(r"\.", re.escape(mark)), re.ASCII
    )
    found = {
        word: match
        for word in words
        if (match := pattern.fullmatch(word)) and (match[1] or match[2])
    }
    if not columns.marks.get(j):
        wholes, decimals = (
            {match[1] for match in found.values()},
            {match[2] or "" for match in found.values()},
        )
        is_padded = (
            any(len(part) > 1 and part[-1] == "0" for part in decimals)
            and len({*map(len, decimals)}) > 1
        )
        if (
            is_padded
            or 2 * len(found) < len(words)
            or any(len(part) > 15 or (len(part) > 1 and part[0] == "0") for part in wholes)
        ):
            return {}
    values = {
        word: float(word.replace(",", "."))
        for word, match in found.items()
        if len(match[1]) <= 15 or match[2]
    }
    return {word: value for word, value in values.items() if math.isfinite(value)}


def _write_workbook(
    file: Path, names: list[str], rows: Iterable[list[Any]], columns: Columns
) -> None:
    import xlsxwriter

    table = columns.table
    if len(table) > _ROWS_IN_A_SHEET or len(names) > _COLUMNS_IN_A_SHEET:
        raise ValueError(
            f"A sheet holds {_ROWS_IN_A_SHEET:,} rows of {_COLUMNS_IN_A_SHEET:,} cells. "
            "Write a .csv file."
        )
    is_text = isinstance(table.body, bytes)
    numbers = [
        _as_numbers(columns, j) if is_text and j < len(table.names) else {}
        for j in range(len(names))
    ]
    with xlsxwriter.Workbook(
        file, {"constant_memory": True, "tmpdir": file.parent, "remove_timezone": True}
    ) as book:
        sheet = book.add_worksheet()
        formats = {
            kind: book.add_format({"num_format": form}) for kind, form in _TIME_FORMATS.items()
        }
        for i, row in enumerate(itertools.chain([names], rows)):
            for j, cell in enumerate(row):
                cell = numbers[j].get(cell, cell) if i else cell
                if not isinstance(cell, str):
                    sheet.write(i, j, cell, formats.get(type(cell)))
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


def _write_text(
    file: Path, names: list[str], rows: Iterable[list[Any]], separator: str, is_ascii: bool
) -> None:
    # Excel takes a file for UTF-8 only if it has a byte order mark.
    with file.open("w", encoding="utf-8" if is_ascii else "utf-8-sig", newline="") as stream:
        # The writer quotes a carriage return only if its lines end in one, so that is taken off.
        lines = SimpleNamespace(write=lambda line: stream.write(line[:-2] + "\n"))
        writer = csv.writer(lines, delimiter=separator, lineterminator="\r\n")
        for row in itertools.chain([names], rows):
            writer.writerow(map(_inert, row) if _RISKY.search("\0".join(["", *row, ""])) else row)


def write_rows(path: Path, columns: Columns, results: Mapping[str, np.ndarray]) -> None:
    """The input's rows in their order, with results beside those that were used."""
    table, names, used = columns.table, list(columns.table.names), columns.used
    suffix, mark = path.suffix.lower(), "," if "," in columns.marks.values() else "."
    added = np.full((len(used), len(results)), "", dtype=object)
    for j, (name, values) in enumerate(results.items()):
        while cells.folded(name) in map(cells.folded, names):
            name = f"eesp_{name}"
        names.append(name)
        distinct, places = np.unique(
            values.round(4) if values.dtype == float else values, return_inverse=True
        )
        shown = [v if suffix == ".xlsx" else str(v).replace(".", mark) for v in distinct.tolist()]
        added[used, j] = np.array(shown, dtype=object)[places]
    is_sheet, own = isinstance(table.body, list), table.rows()
    own = ([*map(cells.as_text, row)] for row in own) if is_sheet and suffix != ".xlsx" else own
    rows = (row + more.tolist() for row, more in zip(own, added, strict=True))
    with replacing(path) as part:
        if suffix == ".xlsx":
            return _write_workbook(part, names, rows, columns)
        separator = {".tsv": "\t", ".csv": table.separator.replace("\t", ",")}.get(
            suffix, table.separator
        )
        body = table.body if isinstance(table.body, bytes) else str(table.body)
        is_ascii = body.isascii() and "".join(names).isascii()
        _write_text(part, names, rows, separator, is_ascii)
