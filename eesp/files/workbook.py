"""From the bytes of a workbook to a table: the sheet that the user sees, as the user sees it."""

import io
import re
import zipfile
from collections import defaultdict
from typing import Any
from xml.etree import ElementTree

import numpy as np
import python_calamine as calamine
from xlsxwriter.utility import xl_cell_to_rowcol

from eesp._core.columns.cells import as_text, folded
from eesp.files import header
from eesp.files.missing import UNCALCULATED, SheetError
from eesp.files.rows import ROWS_SNIFFED
from eesp.files.table import SheetTable

Grid = list[list[Any]]  # a sheet's rows, from the cell A1

MAX_UNPACKED_BYTES = 2_000_000_000
_FORMULA_CELL = re.compile(rb'<c r="([A-Z]+\d+)"[^>]*><f\b')


def _parts(raw: bytes) -> zipfile.ZipFile | None:
    """The files inside a workbook. An old .xls has none."""
    if not raw.startswith(b"PK"):
        return None
    parts = zipfile.ZipFile(io.BytesIO(raw))
    if sum(part.file_size for part in parts.infolist()) > MAX_UNPACKED_BYTES:
        raise ValueError("The workbook unpacks to more than the limit of 2 GB.")
    return parts


def _formulas_to_calculate(parts: zipfile.ZipFile, sheet: str) -> list[tuple[int, int]]:
    """The cells with formulas, in an .xlsx that asks to be calculated when it is next opened."""
    if "xl/workbook.xml" not in parts.namelist():
        return []
    book = ElementTree.fromstring(parts.read("xl/workbook.xml"))
    if book.find("{*}calcPr[@fullCalcOnLoad]") is None:
        return []
    entry = next(e for e in book.iterfind("{*}sheets/{*}sheet") if e.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(parts.read("xl/_rels/workbook.xml.rels"))
    target = next(e.attrib["Target"] for e in links if e.get("Id") == link)
    cells = parts.read(target[1:] if target.startswith("/") else f"xl/{target}")
    return [xl_cell_to_rowcol(name.decode()) for name in _FORMULA_CELL.findall(cells)]


def _mark_uncalculated(grid: Grid, formulas: list[tuple[int, int]]) -> None:
    """A program that writes a formula stores 0 or nothing as its result, unless it is told one."""
    rows_by_column = defaultdict(list)
    for i, j in formulas:
        if i < len(grid) and j < len(grid[i]):
            rows_by_column[j].append(i)
    for j, rows in rows_by_column.items():
        if all(grid[i][j] in (0, "") for i in rows):
            for i in rows:
                grid[i][j] = UNCALCULATED


def _grid(book: calamine.CalamineWorkbook, name: str) -> Grid:
    """A cell that is merged down over several rows stands in each of them."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:  # in an .ods
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        merged = []
    grid: Grid = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for row in grid:
        if calamine.CellError in map(type, row):
            row[:] = [SheetError(c.value) if isinstance(c, calamine.CellError) else c for c in row]
    for (top, left), (bottom, _) in merged:
        for row in grid[top + 1 : bottom + 1]:
            row[left : left + 1] = grid[top][left : left + 1]
    return grid


def _candidates(book: calamine.CalamineWorkbook, wanted: str | None) -> list[str]:
    """The names of the wanted sheet, or else of the visible ones."""
    if not wanted:
        visible = calamine.SheetVisibleEnum.Visible
        return [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
    names = [name for name in book.sheet_names if folded(name) == folded(wanted)]
    if not names:
        raise ValueError(f"There is no sheet {wanted!r}. The sheets are {book.sheet_names}.")
    return names


def _filled_rows(grid: Grid) -> list[int]:
    return [i for i, row in enumerate(grid) if any(str(cell).strip() for cell in row)]


def _table(grid: Grid, hints: header.Hints) -> SheetTable:
    kept = [i for i in _filled_rows(grid) if i + 1 >= (hints.row or 0)]
    found = header.find([list(map(as_text, grid[i])) for i in kept[:ROWS_SNIFFED]], hints)
    kept = kept[found.first_data_row :]
    return SheetTable(found, np.array(kept) + 1, [grid[i] for i in kept])


def _has_data(grid: Grid) -> bool:
    """Whether a sheet is more than notes: it has three rows, and a cell that is not text."""
    has_value = any(not isinstance(cell, str) for row in grid for cell in row)
    return has_value and len(_filled_rows(grid)) > 2


def _chosen(book: calamine.CalamineWorkbook, names: list[str]) -> tuple[str, Grid]:
    """The first sheet with data or, as when numbers are stored as text, the longest."""
    grids = {}
    for name in names:
        grids[name] = _grid(book, name)
        if _has_data(grids[name]):
            return name, grids[name]
    if not any(grids.values()):
        raise ValueError(
            f"No table is in view. Name one of the sheets {book.sheet_names} with --sheet."
        )
    return max(grids.items(), key=lambda item: len(_filled_rows(item[1])))


def read(raw: bytes, hints: header.Hints, sheet: str | None) -> SheetTable:
    """The table on the named sheet, or on the first visible one with data."""
    try:
        parts = _parts(raw)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(raw))
        names = _candidates(book, sheet)
        name, grid = _chosen(book, names)
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"The file is not a workbook that can be read: {error}.") from None
    if parts is not None:
        _mark_uncalculated(grid, _formulas_to_calculate(parts, name))
    table = _table(grid, hints)
    if len(names) > 1:
        table.notes.append(f"Read the sheet {name!r}. Choose another with --sheet.")
    return table
