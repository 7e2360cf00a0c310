"""Writing results: never over the input, never in part, and with text kept as text."""

import csv
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from eesp._core.resources import replacing
from eesp.files.cells import MISSING, as_number, marks_of
from eesp.files.columns import Columns
from eesp.files.reading import folded

_TABLES, _PICTURES = (".csv", ".tsv", ".txt", ".xlsx"), (".png", ".pdf", ".svg", ".jpg", ".jpeg")
_ROWS_IN_A_SHEET = 1_048_575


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
    risky = cell.lstrip()[:1] in ("=", "+", "-", "@") and cell.strip() not in MISSING
    return f"'{cell}" if risky and not marks_of(cell) else cell


def _write_workbook(file: Path, rows: list[list[Any]], mark: str) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def typed(value: Any) -> Any:
        if not isinstance(value, str) or not value:
            return value if value != "" else None
        digits = value.strip().lstrip("-").replace(mark, "", 1)
        # Codes such as 007, and long identifiers, would lose digits as numbers.
        is_code = (
            digits.isdigit()
            and mark not in value
            and (len(digits) > 15 or digits != str(int(digits)))
        )
        if digits.isascii() and digits.isdigit() and not is_code:
            return as_number(value, mark)
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
        cell.data_type = "s"
        return cell

    for row in rows:
        sheet.append([typed(value) for value in row])
    book.save(file)


def write_rows(path: Path, columns: Columns, results: Mapping[str, np.ndarray]) -> None:
    """The input's rows in their order, with results beside those that were used."""
    table, names, used = columns.table, list(columns.table.names), columns.used
    added = np.full((len(used), len(results)), "", dtype=object)
    is_workbook, separator = path.suffix.lower() == ".xlsx", table.separator.replace(" ", ",")
    separator = {".tsv": "\t", ".csv": separator.replace("\t", ",")}.get(
        path.suffix.lower(), separator
    )
    for j, (name, values) in enumerate(results.items()):
        while folded(name) in map(folded, names):
            name = f"eesp_{name}"
        names.append(name)
        added[used, j] = values.round(4) if values.dtype == float else values
        if values.dtype == float and columns.mark == "," and not is_workbook:
            added[used, j] = [str(value).replace(".", ",") for value in added[used, j]]
    body = np.hstack([table.cells, added])
    with replacing(path) as part:
        if is_workbook:
            if len(body) > _ROWS_IN_A_SHEET:
                raise ValueError(f"A sheet holds {_ROWS_IN_A_SHEET:,} rows. Write a .csv file.")
            return _write_workbook(part, [names, *body.tolist()], columns.mark)
        is_plain = "".join(names).isascii()
        for column in body.T[: len(table.names)]:
            joined = "\n" + "\n".join(column)
            is_plain &= joined.isascii()
            if not all(
                marks in "0123456789.,-\n" for marks in set(joined)
            ) or "-" in joined.replace("\n-", ""):
                column[:] = [_inert(cell) for cell in column]
        # Excel takes a file for UTF-8 only if it has a byte order mark.
        with part.open("w", encoding="utf-8" if is_plain else "utf-8-sig", newline="") as file:
            writer = csv.writer(file, delimiter=separator, lineterminator="\n")
            writer.writerow(map(_inert, names))
            writer.writerows(body.tolist())
