"""Where the table starts, under any comments and titles, and what its columns are called."""

import itertools
import re
from collections import Counter
from typing import NamedTuple

from eesp._core.columns.cells import folded
from eesp.files import missing, units
from eesp.files.rows import COMMENT_MARKS, Row, is_value, n_filled, n_values

ADVICE = "If the names are in another row, give its number with --header-row."
_YEARS = range(1900, 2101)


class Hints(NamedTuple):
    """What the user's command says of the header."""

    mentioned: str = ""  # text that names columns, such as a formula
    row: int | None = None  # the header's number in the file, from 1; or 0 if there is none


class Header(NamedTuple):
    """The columns' names, and where the data start among the rows that were looked at."""

    names: list[str]
    first_data_row: int
    is_in_file: bool  # or else the names are x1, x2 and so on


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", folded(text)))


def _is_mentioned(row: Row, mentioned: str) -> bool:
    """Whether the user has named two of a row's cells."""
    names = {name for name in map(_words, row) if name and not name.isdigit()}
    text = f" {_words(mentioned)} "
    return sum(f" {name} " in text for name in names) > 1


def _counts_up(row: Row, columns: list[list[str]]) -> bool:
    """Whether numbers are a header all the same: 0, 1, 2 or years, above columns of others."""
    numbers = [int(cell) for cell in row if cell.strip().isdecimal()]
    if not numbers or len(numbers) < n_filled(row) or numbers != sorted(set(numbers)):
        return False
    below = [cell.strip() for column in columns for cell in column]
    if numbers == list(range(len(numbers))):
        return not row[0] or not all(cell.isdecimal() for cell in below)
    has_years_below = any(cell.isdecimal() and int(cell) in _YEARS for cell in below)
    return all(number in _YEARS for number in numbers) and not has_years_below


def _columns_of_values(rows: list[Row]) -> dict[int, list[str]]:
    """The filled cells of each column in which most of them are values."""
    columns = itertools.zip_longest(*rows, fillvalue="")
    filled = ([cell for cell in column if cell.strip()] for column in columns)
    return {j: cells for j, cells in enumerate(filled) if 2 * n_values(cells) > len(cells)}


def _is_header(row: Row, later: list[Row]) -> bool:
    """Whether a row differs from the later ones, in the columns where they hold values."""
    columns = {j: cells for j, cells in _columns_of_values(later).items() if j < len(row)}
    own = [row[j] for j in columns if not missing.is_no_value(row[j])]
    if own and all(map(is_value, own)):
        return _counts_up([row[j] for j in columns], list(columns.values()))
    return n_values(row) < n_filled(row)


def _is_units(row: Row) -> bool:
    """Single letters alone, such as t and V, are as likely to be names."""
    found = [cell.strip() for cell in row if units.is_unit(cell)]
    return 2 * len(found) > n_filled(row) and not all(re.fullmatch(r"\w", cell) for cell in found)


def _n_names(row: Row) -> int:
    """How many cells could be names. R leaves the first without one, above its row names."""
    return sum(not (is_value(cell) or cell.strip() in missing.NO_LEVEL) for cell in row) + (
        not row[0]
    )


def _first_of_table(rows: list[Row]) -> tuple[int, bool]:
    """The table's first row, and whether it is a header.

    Titles are passed over, because they fill fewer cells than the table's rows do. The body starts
    with two rows that have values where most rows do. The header is the wordiest row above it.
    """
    width = Counter(map(n_filled, rows)).most_common(1)[0][0]
    least = max(width - 1, min(width, 2))
    full = [i for i, row in enumerate(rows) if n_filled(row) + (not row[0]) >= least] or [0]
    numeric = _columns_of_values(rows)

    def is_body(i: int) -> bool:
        cells = [rows[i][j] for j in numeric if j < len(rows[i])]
        return 2 * n_values(cells) > len(numeric)

    body = next((i for i in full if is_body(i) and (i == full[-1] or is_body(i + 1))), 0)
    above = [i for i in full if i < body]
    candidates = [i for i in above if not (i - 1 in above and _is_units(rows[i]))]
    start = max(candidates, key=lambda i: (_n_names(rows[i]), i), default=full[0])
    if _is_header(rows[start], rows[start + 1 :]):
        return start, True
    return full[0], False


def _n_comments(top: list[Row]) -> int:
    """How many of the first rows are comments, and not a header "#,x,y" or rows "#1,5,7"."""
    count = len(list(itertools.takewhile(lambda row: row[0].startswith(COMMENT_MARKS), top)))
    if count == len(top):
        return 0
    after = top[count]
    if n_values(after):  # so it is no header, and the table may have begun
        while count and len(top[count - 1]) == len(after) and n_filled(top[count - 1]) > 1:
            count -= 1
    return count


def _locate(top: list[Row], mentioned: str) -> tuple[int, bool]:
    """The table's first row, and whether it is a header."""
    n_comments = _n_comments(top)
    # A comment may name the columns in passing, so it is asked last.
    for i in [*range(n_comments, len(top)), *reversed(range(n_comments))]:
        if _is_mentioned(top[i], mentioned):
            return i, True
    start, is_header = _first_of_table(top[n_comments:])
    return n_comments + start, is_header


def _names(header: Row, below: list[Row], separator: str) -> list[str]:
    """A header's cells without padding, and without what numpy and R add or leave out."""
    names = [" ".join(name.split()) for name in header]
    if names[0] == "#" and separator == " ":
        names = names[1:] or names
    elif len(names) > 1:
        names[0] = names[0].removeprefix("# ")
    is_one_wider = all(len(row) == len(names) + 1 and row[-1] for row in below)
    if is_one_wider and len({row[0] for row in below}) == len(below):
        return ["", *names]  # R's row names
    return names


def find(top: list[Row], hints: Hints, separator: str = ",") -> Header:
    """``top`` is the first rows that are not blank, from ``hints.row`` on if that is given."""
    if not top:
        raise ValueError(f"There is no row {hints.row}." if hints.row else "The file is empty.")
    start, has_header = _locate(top, hints.mentioned) if hints.row is None else (0, hints.row > 0)
    if not has_header:
        width = max(map(len, top[start : start + 20]))
        return Header([f"x{j + 1}" for j in range(width)], start, is_in_file=False)
    below = top[start + 1 :]
    if not below:
        raise ValueError("The file has a header and no rows.")
    return Header(_names(top[start], below, separator), start + 1, is_in_file=True)
