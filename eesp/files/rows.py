"""What a row looks like before its columns have types."""

import re

from eesp._core.columns.numerals import is_number

Row = list[str]

ROWS_SNIFFED = 200  # so many of the first rows show the separator, the header and the conventions
COMMENT_MARKS = ("#", "%", "!", "//")
_DATE_OR_TIME = re.compile(r"\s*\d{1,4}(?:[-/.]\d{1,2}[-/.]\d|:\d\d)")


def is_value(cell: str) -> bool:
    """Whether a cell is a number, or begins as a date or time in figures does."""
    return is_number(cell) or bool(_DATE_OR_TIME.match(cell))


def n_values(row: Row) -> int:
    """How many cells are numbers, dates or times."""
    return sum(map(is_value, row))


def n_filled(row: Row) -> int:
    """How many cells are not empty."""
    return sum(bool(cell.strip()) for cell in row)


def is_blank(row: Row) -> bool:
    """Whether a row holds nothing but separators, spaces and end-of-file marks."""
    return not "".join(row).strip(",; \t\r\n\x1a\0\u00a0")
