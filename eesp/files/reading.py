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

import numpy as np
from bs4 import UnicodeDammit

from eesp.files.cells import looks_like_data

MAX_BYTES, MAX_UNPACKED_BYTES = 500_000_000, 2_000_000_000
# Earlier ones win a tie: a comma is more often part of a number than a semicolon is.
_SEPARATORS = "\t;|, "
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ENCODINGS = ["utf-8", "windows-1252"]  # tried in turn, unless a byte order mark says otherwise
_LINES_SNIFFED = 200
_TOTALS = re.compile(r"(grand |sub-?)?totals?:?|(zwischen)?summe:?|gesamt:?", re.IGNORECASE)
_STATISTICS = re.compile(
    r"(sum|mean|average|avg|median|sd|std\.?( ?dev)?|se|min|max|count):?", re.IGNORECASE
)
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
    has_header: bool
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


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    """Whether the later lines of a quoted cell look like rows of the table, and not like prose."""
    later = [line.split(separator) for line in cell.splitlines()[1:] if line.strip()]
    return bool(later) and all(
        len(row) >= width - 1 > 0 and any(map(looks_like_data, row))
        for row in later[: max(len(later) - 1, 1)]
    )


def _split(text: str, separator: str, most: int | None = None) -> list[Row]:
    lines = io.StringIO(text, newline="")
    source = (line.strip(" \r\n") + "\n" for line in lines) if separator == " " else lines
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    try:
        rows = list(itertools.islice(reader, most))
    except csv.Error as error:
        raise ValueError(
            f"Line {reader.line_num} cannot be read ({error}). Is a quote open?"
        ) from None
    if most is None and reader.line_num > len(rows):
        for number, row in enumerate(rows, 1):
            if any(_holds_rows(cell, separator, len(row)) for cell in row if "\n" in cell):
                raise ValueError(f"Row {number} opens a quote that swallows later rows. Remove it.")
    return rows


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

    return max(_SEPARATORS, key=regularity)  # a lone column ties them all, and so gets the tab


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", folded(text)))


def _counts_up(row: Row, later: list[Row]) -> bool:
    """Whether a row of numbers is a header all the same: 0, 1, 2 or years, above other numbers."""
    numbers = [int(cell) for cell in row if cell.strip().isdecimal()]
    if not numbers or len(numbers) < _filled(row) or numbers != sorted(set(numbers)):
        return False
    if numbers == [*range(len(numbers))]:
        return not row[0] or any(not cell.strip().isdecimal() for other in later for cell in other)
    years = range(1900, 2101)
    elsewhere = (
        cell for other in later for cell in other if cell.strip().isdecimal() and int(cell) in years
    )
    return all(number in years for number in numbers) and not any(elsewhere)


def _header_at(rows: list[Row], mentioned: str) -> tuple[int, bool]:
    """Where the table starts, and whether that row names the columns. ``mentioned`` is what the
    user asked for: a row that holds several of those words is the header."""
    top = rows[:_LINES_SNIFFED]
    width = Counter(filter(None, map(_filled, top))).most_common(1)[0][0]
    words = f" {_words(mentioned)} "
    for i, row in enumerate(top):
        names = {word for word in map(_words, row) if word and not word.isdigit()}
        if sum(f" {name} " in words for name in names) > 1:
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
        has_words = not all(looks_like_data(cell) for cell in top[start] if cell.strip())
        return start, has_words or _counts_up(top[start], top[start + 1 :])
    return max(above, key=lambda i: (_filled(top[i]), i)), True


def _reason_not_data(row: Row, names: Row, is_last: bool) -> str | None:
    if [folded(cell) for cell in row] == [folded(name) for name in names]:
        return "a repeated header"
    labels = [cell.strip() for cell in row[:2]]
    if any(
        _TOTALS.fullmatch(label) or (is_last and _STATISTICS.fullmatch(label)) for label in labels
    ):
        return "a summary of other rows"
    alone = _filled(row) == 1 < len(names) and row[0].strip() and not looks_like_data(row[0])
    is_comment = (row[0].startswith("#") and _filled(row) < len(names)) or row[0].startswith("# ")
    return "a note" if is_comment or (alone and is_last) else None


def _is_category(rows: list[Row], i: int) -> bool:
    words = [(j, cell) for j, cell in enumerate(rows[i][:2]) if _STATISTICS.fullmatch(cell.strip())]
    is_code = any(len(cell) == 2 and cell.isupper() and cell != "SD" for _, cell in words)
    return is_code or any(row[j] == cell for j, cell in words for row in rows[:i])


def read(
    path: str, mentioned: str = "", sheet: str | None = None, encoding: str | None = None
) -> Table:
    """A CSV, TSV or spreadsheet file, or standard input for "-"."""
    raw, separator = _bytes_of(path), ","
    if raw.startswith(_WORKBOOKS):
        rows = _sheet_rows(raw, sheet)
    else:
        text = (
            UnicodeDammit(
                raw, [encoding] if encoding else [], user_encodings=_ENCODINGS
            ).unicode_markup
            or ""
        )
        if text[:1000].count("\0") > 20:
            raise ValueError(
                "The file is neither a spreadsheet nor text. If it is text, give --encoding."
            )
        rows = _split(text, separator := _separator_of(text))
    lines = [i for i, row in enumerate(rows) if "".join(row).strip(" \t\x1a\u00a0")]
    rows = [rows[i] for i in lines]
    if not rows:
        raise ValueError("The file is empty.")
    start, has_header = _header_at(rows, mentioned)
    names = [" ".join(name.split()) for name in rows[start]]
    if names[0][:1] == "#" and len(names) > 1:  # as numpy writes it
        is_apart = names[0] == "#" and separator == " "
        names = names[1:] if is_apart else [names[0].removeprefix("# "), *names[1:]]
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
    table = Table(names, cells, np.array(lines) + 1, separator, has_header)
    starts = (cell for cell in set(cells[:, :2].flat) if not cell[:1].isdigit())
    suspects = {
        c
        for c in starts
        if c[:1] == "#" or folded(c) == folded(names[0]) or _TOTALS.fullmatch(c.strip())
    }
    odd = [i for i, row in enumerate(rows) if not suspects.isdisjoint(row[:2])] if suspects else []
    for i in reversed(range(max(len(rows) - 10, 0), len(rows))):
        # A word such as "SE" or "max" that other rows use too is a category.
        if not (reason := _reason_not_data(rows[i], names, not _is_category(rows, i))):
            break
        table.not_data[i] = reason
    table.not_data |= {i: why for i in odd if (why := _reason_not_data(rows[i], names, False))}
    return table
