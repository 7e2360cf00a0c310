"""Writing results: never over the input, never in part, and with text kept as text."""

import csv
import itertools
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from eesp._core.columns.cells import as_text, folded
from eesp._core.columns.numerals import is_number
from eesp._core.resources import replacing
from eesp.files import missing
from eesp.files.columns import Columns
from eesp.files.rows import Row
from eesp.files.table import Table, TextTable

_TABLES = (".csv", ".tsv", ".txt", ".xlsx")
_PICTURES = (".png", ".pdf", ".svg", ".jpg", ".jpeg")
_RISKY = re.compile(r"\0\s*(?:[=+@]|-(?![\d.,]+\0))")  # in a row, with a NUL around each cell


def check_destinations(source: str, out: Path | None, plot: Path | None) -> None:
    """Refuse, before any work is done, a path that is the input or cannot be written."""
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


@contextmanager
def output(path: Path) -> Iterator[Path]:
    """``replacing``, with an error that names the user's file."""
    try:
        with replacing(path) as part:
            yield part
    except OSError as error:
        raise OSError(f"Cannot write {path}: {error.strerror or error}.") from None


def _inert(cell: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    starts_like_formula = cell.lstrip().startswith(("=", "+", "-", "@"))
    if starts_like_formula and not missing.is_no_value(cell) and not is_number(cell):
        return f"'{cell}"
    return cell


def _is_ascii(table: Table, names: list[str]) -> bool:
    if not "".join(names).isascii():
        return False
    if isinstance(table, TextTable):
        return table.body.isascii()
    return all(str(row).isascii() for row in table.rows())


def _write_text(file: Path, names: list[str], rows: Iterable[Row], table: Table) -> None:
    """A .txt file keeps the input's separator, and so does a .csv unless that is a tab."""
    separators = {".tsv": "\t", ".csv": table.separator.replace("\t", ","), ".txt": table.separator}
    # Excel takes a file for UTF-8 only if it has a byte order mark.
    encoding = "utf-8" if _is_ascii(table, names) else "utf-8-sig"
    with file.open("w", encoding=encoding, newline="") as stream:
        # The writer quotes a carriage return only if its lines end in one, so that is taken off.
        lines = SimpleNamespace(write=lambda line: stream.write(line[:-2] + "\n"))
        writer = csv.writer(lines, delimiter=separators[file.suffix.lower()], lineterminator="\r\n")
        for row in itertools.chain([names], rows):
            is_risky = _RISKY.search("\0".join(["", *row, ""]))
            writer.writerow(map(_inert, row) if is_risky else row)


def _with_new_names(names: list[str], new: Iterable[str]) -> list[str]:
    """A new name that is taken gets a prefix."""
    names = list(names)
    for name in new:
        while folded(name) in map(folded, names):
            name = f"eesp_{name}"
        names.append(name)
    return names


def _result_cells(columns: Columns, results: Iterable[np.ndarray], are_text: bool) -> np.ndarray:
    """A row of results for each of the table's, which is empty for one that was left out."""
    used = columns.account.used
    mark = "," if "," in columns.decimal_marks.values() else "."
    added = []
    for values in results:
        rounded = values.round(4) if values.dtype == float else values
        distinct, places = np.unique(rounded, return_inverse=True)
        shown = [str(v).replace(".", mark) if are_text else v for v in distinct.tolist()]
        cells = np.full(len(used), "", dtype=object)
        cells[used] = np.array(shown, dtype=object)[places]
        added.append(cells)
    return np.column_stack(added)


def write_rows(path: Path, columns: Columns, results: Mapping[str, np.ndarray]) -> None:
    """The input's rows in their order, with results beside those that were used."""
    table = columns.table
    is_text = path.suffix.lower() != ".xlsx"
    names = _with_new_names(table.names, results)
    own: Iterable[list[Any]] = table.rows()
    if is_text and not isinstance(table, TextTable):
        own = (list(map(as_text, row)) for row in own)
    added = _result_cells(columns, results.values(), is_text)
    rows = (row + cells.tolist() for row, cells in zip(own, added, strict=True))
    with output(path) as part:
        if is_text:
            _write_text(part, names, rows, table)
        else:
            from eesp.files import writing_xlsx  # its library takes time to load

            writing_xlsx.write(part, names, rows, columns)
