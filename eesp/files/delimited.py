"""From UTF-8 text, with some separator between its cells, to a table."""

import csv
import io
import itertools
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from eesp.files import aligned, header
from eesp.files.rows import COMMENT_MARKS, ROWS_SNIFFED, Row, is_blank, n_filled, n_values
from eesp.files.table import TextTable

# How far each separator is believed, since spaces and commas also occur inside cells.
# Earlier ones win a tie.
_CREDIT = {"\t": 1.0, ";": 1.0, "|": 1.0, ",": 0.95, " ": 0.6}
_BYTES_SNIFFED = 100_000
csv.field_size_limit(10_000_000)


class RawRow(NamedTuple):
    """A row as the file has it."""

    number: int  # from 1, as a spreadsheet would count
    cells: Row
    line: str  # its last


def _lines(text: bytes) -> Iterator[str]:
    """With their line ends, of whatever kind."""
    return io.TextIOWrapper(io.BytesIO(text), "utf-8", "ignore", newline="")


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    """Whether the later lines of a quoted cell look like rows of the table, and not like prose."""
    later = [line.split(separator) for line in cell.splitlines()[1:] if line.strip()]
    whole = later[:-1] or later  # the quote may close partway along the last
    return bool(whole) and all(len(row) >= width - 1 > 0 and n_values(row) for row in whole)


def _records(
    text: bytes, separator: str, first_number: int = 1, is_trial: bool = False
) -> Iterator[RawRow]:
    """The records that are not blank. A stray quote is an error, except in a separator's trial."""
    line = ""

    def lines() -> Iterator[str]:
        nonlocal line
        for line in _lines(text):
            yield line.strip(" \r\n") + "\n" if separator == " " else line

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    lines_before = 0
    try:
        for number, cells in enumerate(reader, first_number):
            spans_lines = reader.line_num > lines_before + 1 and not is_trial
            lines_before = reader.line_num
            if spans_lines and any(_holds_rows(cell, separator, len(cells)) for cell in cells):
                raise ValueError(f"Row {number} opens a quote that swallows later rows. Remove it.")
            if not is_blank(cells):
                yield RawRow(number, cells, line)
    except csv.Error as error:
        where = f"Line {first_number - 1 + reader.line_num}"
        raise ValueError(f"{where} cannot be read ({error}). Is a quote open?") from None


def _regularity(text: bytes, separator: str) -> float:
    """The share of the first rows that this separator splits into the same number of cells."""
    records = itertools.islice(_records(text, separator, is_trial=True), ROWS_SNIFFED)
    rows = [record.cells for record in records]
    if not rows:
        return 0.0
    width, count = Counter(map(len, rows)).most_common(1)[0]
    # Under a lone name, digits around a comma are one number and not two columns.
    has_decimal_commas = (
        separator == ","
        and (width, len(rows[0])) == (2, 1)
        and all("".join(row).strip("-").isdigit() for row in rows if len(row) > 1)
    )
    return 0.0 if width < 2 or has_decimal_commas else count / len(rows)


def _separator(text: bytes) -> str:
    """A lone column ties all the separators, and so gets the tab."""
    return max(_CREDIT, key=lambda separator: _CREDIT[separator] * _regularity(text, separator))


def _count_regular(text: bytes, start: int, separator: str, width: int) -> int:
    """How many lines there are from ``start``, if each is one full row as it stands; or else 0."""
    if separator == " ":
        return 0
    mark = separator.encode()
    # The skeleton is the text without its cells. Quotes survive only around a mark or line end.
    others = bytes(set(range(256)) - set(mark + b'"\n\0\x1a'))
    skeleton = text.translate(None, others)[len(text[:start].translate(None, others)) :]
    skeleton = skeleton.replace(b'""', b"")
    if not text.endswith(b"\n"):
        skeleton += b"\n"
    marks = mark * (width - 1)
    count = len(skeleton) // width
    if skeleton != (marks + b"\n") * count or b"\n" + marks + b"\n" in text:
        return 0
    # Each search below starts with one for a single byte, which is much the quicker.
    if b"\r" in text and (text.count(b"\r") > text.count(b"\r\n") or b"\n" + marks + b"\r" in text):
        return 0
    return 0 if b'"' in text and mark + b' "' in text else count


def _squared(record: RawRow, width: int, separator: str, spans: list[aligned.Span]) -> Row:
    """A record's cells, with one for every column."""
    cells = record.cells
    if len(cells) == width or cells[0].startswith("#"):
        return cells if len(cells) == width else (cells + [""] * width)[:width]
    advice = f"A cell that contains {separator!r} must be in quotes"
    fits = not n_filled(cells[width:])
    if separator == " ":
        advice += ", and an empty one written NA"
        if len(cells) < width and n_values(cells):  # then nothing but position says which is empty
            placed = aligned.by_position(record.line, spans)
            fits = placed is not None
            cells = placed or cells
    if not fits:
        raise ValueError(
            f"Row {record.number} has {len(cells)} cells and the header has {width}. {advice}. "
            f"{header.ADVICE}"
        )
    return (cells + [""] * width)[:width]


def _rewritten(
    found: header.Header, first: list[RawRow], rest: Iterable[RawRow], separator: str
) -> TextTable:
    """A table of records that are not regular as they stand, written out again."""
    width = len(found.names)
    spans = aligned.columns([record.line for record in first], width) if separator == " " else []
    new_separator = separator.replace(" ", ",")
    body = io.BytesIO()
    stream = io.TextIOWrapper(body, "utf-8", newline="")
    writer = csv.writer(stream, delimiter=new_separator)
    numbers = array("q")
    for record in itertools.chain(first, rest):
        writer.writerow(_squared(record, width, separator, spans))
        numbers.append(record.number)
    stream.flush()
    return TextTable(found, np.array(numbers), body.getvalue().replace(b"\0", b""), new_separator)


def _size(lines: Iterable[str]) -> int:
    """In bytes."""
    return len("".join(lines).encode())


def _is_preamble(line: str) -> bool:
    return line.startswith(COMMENT_MARKS) or not line.strip()


def _has_open_quote(line: str) -> bool:
    return line.count('"') % 2 == 1


def _without_open_quote(line: str) -> str:
    """Of the same length. A comment's lone quote would swallow the table, but "#1" starts a row."""
    is_prose = _has_open_quote(line) and not line[1:].lstrip()[:1].isdigit()
    return line.replace('"', "'") if is_prose else line


def read(text: bytes, hints: header.Hints) -> TextTable:
    """The table in a text file."""
    if text[:1000].count(0) > 20:
        raise ValueError(
            "The file is neither a spreadsheet nor text. If it is text, give --encoding."
        )
    first_number = hints.row or 1
    text = text[_size(itertools.islice(_lines(text), first_number - 1)) :]
    preamble = list(itertools.takewhile(_is_preamble, _lines(text)))
    end = _size(preamble)
    if any(map(_has_open_quote, preamble)):
        text = "".join(map(_without_open_quote, preamble)).encode() + text[end:]
    after_preamble = text[end : end + _BYTES_SNIFFED]
    separator = _separator(after_preamble or text[:_BYTES_SNIFFED])
    records = _records(text, separator, first_number)
    top = list(itertools.islice(records, len(preamble) + ROWS_SNIFFED))
    found = header.find([record.cells for record in top], hints, separator)
    first = top[found.first_data_row :]
    above = list(itertools.islice(_lines(text), first[0].number - first_number))
    if not any(map(_has_open_quote, above)):  # so that each of those lines is a record
        start = _size(above)
        if count := _count_regular(text, start, separator, len(found.names)):
            return TextTable(found, first[0].number + np.arange(count), text, separator, start)
    return _rewritten(found, first, records, separator)
