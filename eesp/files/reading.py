"""From a CSV, TSV or spreadsheet file to a table."""

import csv
import io
import itertools
import sys
import zipfile
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from eesp.files import delimited, header
from eesp.files.cells import as_text, folded, looks_like_data
from eesp.files.header import Row
from eesp.files.table import ROWS_SNIFFED, Table

MAX_BYTES, MAX_UNPACKED_BYTES = 500_000_000, 2_000_000_000
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def _bytes_of(path: str) -> bytes:
    if path != "-" and Path(path).stat().st_size > MAX_BYTES:
        raw = None
    else:
        raw = sys.stdin.buffer.read(MAX_BYTES + 1) if path == "-" else Path(path).read_bytes()
    if raw is None or len(raw) > MAX_BYTES:
        raise ValueError(f"The file is larger than the limit of {MAX_BYTES // 10**6} MB.")
    return raw


def _is_blank(row: Row) -> bool:
    return not "".join(row).strip(",; \t\r\n\x1a\0\u00a0")


def _names(top: list[Row], mentioned: str, separator: str) -> tuple[Row, int, bool]:
    """The columns' names, where in ``top`` the data start, and whether there is a header."""
    if not top:
        raise ValueError("The file is empty.")
    start, has_header = header.find(top, mentioned)
    names, below = [" ".join(name.split()) for name in top[start]], top[start + has_header :]
    if not below:
        raise ValueError("The file has a header and no rows.")
    if not has_header:
        return [f"x{j + 1}" for j in range(max(map(len, below[:20])))], start, False
    if names[0][:1] == "#" and len(names) > 1:  # as numpy writes it
        is_apart = names[0] == "#" and separator == " "
        names = names[1:] if is_apart else [names[0].removeprefix("# "), *names[1:]]
    one_wider = all(len(row) == len(names) + 1 and row[-1] for row in below)
    has_row_names = one_wider and len({row[0] for row in below}) == len(below)  # as R writes them
    return [""] * has_row_names + names, start + 1, True


def _sheet(raw: bytes, wanted: str | None) -> tuple[list[list[Any]], list[str]]:
    """The cells of the first visible sheet with data, and a note if there are more."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if raw.startswith(b"PK"):
            parts = zipfile.ZipFile(io.BytesIO(raw)).infolist()
            if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
                raise ValueError("The workbook unpacks to more than the limit of 2 GB.")
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if wanted and not (names := [n for n in book.sheet_names if folded(n) == folded(wanted)]):
            raise ValueError(f"There is no sheet {wanted!r}. The sheets are {book.sheet_names}.")
        for name in names:
            grid = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            if sum(any(cell != "" for cell in row) for row in grid) > 2:
                return grid, [f"Read the sheet {name!r}. Choose another with --sheet."] * (
                    len(names) > 1
                )
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"The file is not a workbook that can be read: {error}.") from None
    raise ValueError(
        f"No table is in view. Name one of the sheets {book.sheet_names} with --sheet."
    )


def _read_workbook(raw: bytes, mentioned: str, sheet: str | None) -> Table:
    grid, notes = _sheet(raw, sheet)
    kept = [i for i, row in enumerate(grid) if any(str(cell).strip() for cell in row)]
    top = [[*map(as_text, grid[i])] for i in kept[:ROWS_SNIFFED]]
    names, first, has_header = _names(top, mentioned, ",")
    body, lines = [grid[i] for i in kept[first:]], np.array(kept[first:]) + 1
    return Table(names, body, lines, ",", has_header, notes=notes)


def _squared(
    rows: Iterable[tuple[int, tuple[Row, str]]], width: int, separator: str, top_lines: list[str]
) -> Iterator[tuple[int, Row]]:
    """Numbered rows that are not blank, with a cell for every column."""
    columns = delimited.aligned_columns(top_lines, width) if separator == " " else []
    for number, (row, line) in rows:
        if _is_blank(row):
            continue
        if len(row) != width and not row[0].startswith("#"):
            if len(row) < width and separator == " " and any(map(looks_like_data, row)):
                row = delimited.by_position(line, columns) or [*row, *["?"] * width]
            if header.filled(row[width:]):
                advice = f"A cell that contains {separator!r} must be in quotes"
                count = len(line.split()) if separator == " " else len(row)
                advice += ", and an empty one written NA" * (separator == " ")
                raise ValueError(
                    f"Row {number} has {count} cells and the header has {width}. {advice}."
                )
        yield number, row if len(row) == width else (row + [""] * width)[:width]


def _read_text(text: bytes, mentioned: str) -> Table:
    if text[:1000].count(0) > 20:
        raise ValueError(
            "The file is neither a spreadsheet nor text. If it is text, give --encoding."
        )
    separator = delimited.separator_of(text)
    rows = enumerate(delimited.records(text, separator), 1)
    top = [*itertools.islice((item for item in rows if not _is_blank(item[1][0])), ROWS_SNIFFED)]
    names, first, has_header = _names([row for _, (row, _) in top], mentioned, separator)
    above = [*itertools.islice(io.BytesIO(text), top[first][0] - 1)]
    start, is_one_each = sum(map(len, above)), all(line.count(b'"') % 2 == 0 for line in above)
    if is_one_each and (count := delimited.count_regular(text, start, separator, len(names))):
        return Table(names, text, top[first][0] + np.arange(count), separator, has_header, start)
    # Anything else is written out again, as regular text.
    body, lines, own = io.BytesIO(), array("q"), separator.replace(" ", ",")
    stream = io.TextIOWrapper(body, "utf-8", newline="")
    writer, top_lines = csv.writer(stream, delimiter=own), [line for _, (_, line) in top[first:]]
    for number, row in _squared(
        itertools.chain(top[first:], rows), len(names), separator, top_lines
    ):
        writer.writerow(row)
        lines.append(number)
    stream.flush()
    return Table(names, body.getvalue().replace(b"\0", b""), np.array(lines), own, has_header)


def read(
    path: str, mentioned: str = "", sheet: str | None = None, encoding: str | None = None
) -> Table:
    """``path`` may be "-", for standard input."""
    raw = _bytes_of(path)
    if raw.startswith(_WORKBOOKS):
        return _read_workbook(raw, mentioned, sheet)
    if raw:
        raw = delimited.as_utf8(raw, encoding)
    return _read_text(raw, mentioned)
