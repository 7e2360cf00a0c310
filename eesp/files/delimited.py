"""From the bytes of a text file to its records."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
from bs4 import UnicodeDammit

from eesp.files.cells import looks_like_data
from eesp.files.header import Row, filled
from eesp.files.table import ROWS_SNIFFED

# Earlier ones win a tie: a comma is more often part of a number than a semicolon is.
_SEPARATORS = "\t;|, "
_ENCODINGS = ["utf-8", "windows-1252"]  # tried in turn, unless a byte order mark says otherwise
_UTF8_LETTER = re.compile(rb"[\xc2-\xd5][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}")
csv.field_size_limit(10_000_000)


def as_utf8(raw: bytes, encoding: str | None) -> bytes:
    """Text is never altered: a byte that fits no encoding, or two that differ, is an error."""
    try:
        if encoding:
            return raw.decode(encoding).removeprefix("\ufeff").encode()
        found = UnicodeDammit(raw, user_encodings=_ENCODINGS)
        name = found.original_encoding or ""
        if not name.startswith("utf") and (name not in _ENCODINGS or _UTF8_LETTER.search(raw)):
            raw.decode("utf-8")
    except UnicodeDecodeError as error:
        row = len((raw[: error.start].decode(error.encoding, "replace") + ".").splitlines())
        raise ValueError(
            f"Row {row} has the byte {raw[error.start]:#x}, which is not {encoding or 'UTF-8'}. "
            "Correct it, or give the file's true --encoding."
        ) from None
    return (
        raw.removeprefix(b"\xef\xbb\xbf")
        if name == "utf-8"
        else (found.unicode_markup or "").encode()
    )


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    """Whether the later lines of a quoted cell look like rows of the table, and not like prose."""
    later = [line.split(separator) for line in cell.splitlines()[1:] if line.strip()]
    return bool(later) and all(
        len(row) >= width - 1 > 0 and any(map(looks_like_data, row))
        for row in later[: max(len(later) - 1, 1)]
    )


def records(text: bytes, separator: str, is_whole: bool = True) -> Iterator[tuple[Row, str]]:
    """Each record's cells, and its last line."""
    line, taken = "", 0

    def lines() -> Iterator[str]:
        nonlocal line
        for line in io.TextIOWrapper(io.BytesIO(text), "utf-8", "ignore", newline=""):
            yield line.strip(" \r\n") + "\n" if separator == " " else line

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    try:
        for number, row in enumerate(reader, 1):
            spans_lines, taken = is_whole and reader.line_num > taken + 1, reader.line_num
            if spans_lines and any(_holds_rows(cell, separator, len(row)) for cell in row):
                raise ValueError(f"Row {number} opens a quote that swallows later rows. Remove it.")
            yield row, line
    except csv.Error as error:
        raise ValueError(
            f"Line {reader.line_num} cannot be read ({error}). Is a quote open?"
        ) from None


def separator_of(text: bytes) -> str:
    def regularity(separator: str) -> float:
        top = itertools.islice(records(text[:100_000], separator, False), ROWS_SNIFFED)
        rows = [row for row, _ in top if filled(row)]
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


def count_regular(text: bytes, start: int, separator: str, width: int) -> int:
    """How many lines there are from ``start``, if each is one full row as it stands; or else 0."""
    mark, others = (
        separator.encode(),
        bytes(set(range(256)) - set(f'{separator}"\n\0\x1a'.encode())),
    )
    skeleton = text.translate(None, others)[len(text[:start].translate(None, others)) :]
    skeleton = skeleton.replace(b'""', b"") + b"\n" * (not text.endswith(b"\n"))
    line, empty = mark * (width - 1) + b"\n", b"\n" + mark * (width - 1)
    is_regular = separator != " " and skeleton == line * (count := len(skeleton) // width)
    is_regular = is_regular and empty + b"\n" not in text
    if b"\r" in text:
        is_regular = (
            is_regular and text.count(b"\r") == text.count(b"\r\n") and empty + b"\r" not in text
        )
    has_padded_quote = b'"' in text and mark + b' "' in text  # one byte is quicker to look for
    return count if is_regular and not has_padded_quote else 0


def aligned_columns(lines: list[str], width: int) -> list[tuple[int, int]]:
    """Where each column lies in a space-aligned file; nowhere, if its full lines do not line up."""
    words = ([match.span() for match in re.finditer(r"\S+", line)] for line in lines)
    spans = np.array([found for found in words if len(found) == width]).reshape(-1, width, 2)
    starts, ends = spans[..., 0].min(axis=0, initial=10**9), spans[..., 1].max(axis=0, initial=0)
    is_padded = len(spans) and (starts[1:] > ends[:-1]).all() and "  " in "".join(lines)
    return [*zip(starts.tolist(), ends.tolist(), strict=True)] if is_padded else []


def by_position(line: str, columns: list[tuple[int, int]]) -> Row | None:
    """The cells of a short line, if each lies under one column of its own."""
    row = [""] * len(columns)
    for word in re.finditer(r"\S+", line):
        under = [
            j for j, (start, end) in enumerate(columns) if start < word.end() and end > word.start()
        ]
        if len(under) != 1 or row[under[0]]:
            return None
        row[under[0]] = word[0]
    return row
