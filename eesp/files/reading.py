"""From a file to a grid of text with named columns."""

import csv
import difflib
import io
import itertools
import re
import sys
import unicodedata
import zipfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import charset_normalizer
import numpy as np

from eesp.files.cells import looks_like_data

MAX_BYTES, MAX_UNPACKED_BYTES = 500_000_000, 2_000_000_000
# Earlier ones win a tie: a comma is more often part of a number than a semicolon is.
_SEPARATORS = "\t;|, "
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_LINES_SNIFFED = 200
_TOTALS = re.compile(r"(grand )?(totals?|sum|mean|average|summe|gesamt):?", re.IGNORECASE)
Row = list[str]


def folded(name: str) -> str:
    """A name or level without its letter case and padding."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("\0", "").casefold().split())


@dataclass
class Table:
    names: list[str]
    cells: np.ndarray  # of text, (rows, columns)
    lines: np.ndarray  # each row's number in the file, from 1
    separator: str
    not_data: dict[int, str] = field(default_factory=dict)  # row: why

    def index(self, name: str) -> int:
        """The column with this name or, failing that, with this name in any letter case."""
        found = [j for j, other in enumerate(self.names) if other == name]
        found = found or [j for j, other in enumerate(self.names) if folded(other) == folded(name)]
        if len(found) == 1:
            return found[0]
        if found:
            raise ValueError(f"Columns {found[0] + 1} and {found[1] + 1} are both called {name!r}.")
        known = {folded(other): other for other in self.names if other}
        near = difflib.get_close_matches(folded(name), known, cutoff=0.5)
        hint = "Did you mean" if near else "The columns are"
        listed = ", ".join(repr(known[key]) for key in near or list(known)[:20])
        raise ValueError(f"There is no column {name!r}. {hint} {listed}{'?' if near else '.'}")


def _bytes_of(path: str) -> bytes:
    if path != "-" and Path(path).stat().st_size > MAX_BYTES:
        raw = None
    else:
        raw = sys.stdin.buffer.read(MAX_BYTES + 1) if path == "-" else Path(path).read_bytes()
    if raw is None or len(raw) > MAX_BYTES:
        raise ValueError(f"The file is larger than the limit of {MAX_BYTES // 10**6} MB.")
    return raw


def _sheet_rows(raw: bytes, sheet: str | None) -> list[Row]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if raw.startswith(b"PK"):
            parts = zipfile.ZipFile(io.BytesIO(raw)).infolist()
            if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
                raise ValueError("The workbook unpacks to more than the limit of 2 GB.")
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        names = [
            name for name in book.sheet_names if sheet is None or folded(name) == folded(sheet)
        ]
        if not names:
            raise ValueError(f"There is no sheet {sheet!r}. The sheets are {book.sheet_names}.")
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        grids = (found.to_python(skip_empty_area=False) for found in sheets)
        grid = next((grid for grid in grids if sum(map(any, grid)) > 2), [])
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"The file is not a workbook that can be read: {error}.") from None
    return [
        [repr(c).removesuffix(".0") if isinstance(c, float) else str(c) for c in r] for r in grid
    ]


def _split(text: str, separator: str, most: int | None = None) -> list[Row]:
    lines = io.StringIO(text, newline="")
    source = (line.strip(" \r\n") + "\n" for line in lines) if separator == " " else lines
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    try:
        return list(itertools.islice(reader, most))
    except csv.Error as error:
        raise ValueError(
            f"Line {reader.line_num} cannot be read ({error}). Is a quote open?"
        ) from None


def _separator_of(text: str) -> str:
    def regularity(separator: str) -> float:
        rows = [
            row for row in _split(text[:100_000], separator, _LINES_SNIFFED) if "".join(row).strip()
        ]
        width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
        # Under a lone name, digits around a comma are one number and not two columns.
        lone = (
            width == 2
            and len(rows[0]) == 1
            and all("".join(r).strip("-").isdigit() for r in rows[1:] if r[1:])
        )
        if width < 2 or (lone and separator == ","):
            return 0.0
        return count / len(rows) * (0.6 if separator == " " else 0.95 if separator == "," else 1)

    best = max(_SEPARATORS, key=regularity)
    return best if regularity(best) else "\t"


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", folded(text)))


def _header_at(rows: list[Row], mentioned: str) -> tuple[int, bool]:
    """Where the table starts, and whether that row names the columns. ``mentioned`` is what the
    user asked for: a row that holds several of those words is the header."""
    top = rows[:_LINES_SNIFFED]
    width = Counter(filter(None, map(_filled, top))).most_common(1)[0][0]
    words = f" {_words(mentioned)} "
    for i, row in enumerate(top):
        if (
            len(
                {word for word in map(_words, row) if f" {word} " in words and not word.isdigit()}
                - {""}
            )
            > 1
        ):
            return i, True
    # R leaves the column of row names without a name.
    least = max(width - 1, min(width, 2))
    full = [
        i for i, row in enumerate(top) if _filled(row) + (not row[0]) >= least and row[0][:1] != "#"
    ]
    numeric = [i for i in full if sum(map(looks_like_data, top[i])) >= max(1, _filled(top[i]) / 2)]
    # The table proper starts at the last run of words before the rows of numbers begin in earnest.
    body = next((i for i in numeric if i + 1 in numeric or i == full[-1]), None)
    above = [i for i in full if body is None or i < body]
    if body is None or not above:
        start = full[0] if full else 0
        return start, not all(looks_like_data(cell) for cell in top[start] if cell.strip())
    return max(above, key=lambda i: (_filled(top[i]), i)), True


def _reason_not_data(row: Row, names: Row, is_last: bool) -> str | None:
    if [folded(cell) for cell in row] == [folded(name) for name in names]:
        return "a repeated header"
    if is_last and any(_TOTALS.fullmatch(cell.strip()) for cell in row[:2]):
        return "a total"
    alone = _filled(row) == 1 < len(names) and row[0].strip() and not looks_like_data(row[0])
    is_comment = (row[0].startswith("#") and _filled(row) < len(names)) or row[0].startswith("# ")
    return "a note" if is_comment or (alone and is_last) else None


def read(path: str, mentioned: str = "", sheet: str | None = None) -> Table:
    """A CSV, TSV or spreadsheet file, or standard input for "-"."""
    raw, separator = _bytes_of(path), ","
    if raw.startswith(_WORKBOOKS):
        rows = _sheet_rows(raw, sheet)
    elif (decoded := charset_normalizer.from_bytes(raw).best()) is None:
        raise ValueError("The file is neither text nor a spreadsheet.")
    else:
        separator = _separator_of(text := str(decoded))
        rows = _split(text, separator)
    lines = [i for i, row in enumerate(rows) if "".join(row).strip(" \t\x1a\u00a0")]
    rows = [rows[i] for i in lines]
    if not rows:
        raise ValueError("The file is empty.")
    start, has_header = _header_at(rows, mentioned)
    names = [" ".join(name.split()) for name in rows[start]]
    rows, lines = rows[start + has_header :], lines[start + has_header :]
    if not has_header:
        names = [f"x{j + 1}" for j in range(len(names))]
    if not rows:
        raise ValueError("The file has a header and no rows.")
    one_wider = all(len(row) == len(names) + 1 and row[-1] for row in rows[:_LINES_SNIFFED])
    if one_wider and len({row[0] for row in rows}) == len(rows):  # R's row names
        names.insert(0, "")
    width = len(names)
    for i in (i for i, row in enumerate(rows) if len(row) != width):
        if _filled(rows[i][width:]) and not rows[i][0].startswith("#"):
            raise ValueError(
                f"Row {lines[i] + 1} has {len(rows[i])} cells and the header has {width}. "
                f"A cell that contains {separator!r} must be in quotes."
            )
        rows[i] = (rows[i] + [""] * width)[:width]
    cells = np.array(rows, dtype=object)
    table = Table(names, cells, np.array(lines) + 1, separator)
    first = folded(names[0])
    odd = [
        i
        for i, cell in enumerate(cells[:, 0])
        if cell[:1] == "#" or cell.strip().casefold() == first
    ]
    for i in reversed(range(max(len(rows) - 10, 0), len(rows))):
        if not (reason := _reason_not_data(rows[i], names, True)):
            break
        table.not_data[i] = reason
    table.not_data |= {i: why for i in odd if (why := _reason_not_data(rows[i], names, False))}
    return table
