"""Where the table starts, under any titles, and whether that row names the columns."""

import re
from collections import Counter

from eesp.files.cells import MISSING, folded, looks_like_data

Row = list[str]


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", folded(text)))


def _counts_up(row: Row, later: list[Row]) -> bool:
    """Whether a row of numbers is a header all the same: 0, 1, 2 or years, above other numbers."""
    numbers = [int(cell) for cell in row if cell.strip().isdecimal()]
    if not numbers or len(numbers) < filled(row) or numbers != sorted(set(numbers)):
        return False
    if numbers == [*range(len(numbers))]:
        return not row[0] or any(not cell.strip().isdecimal() for other in later for cell in other)
    years = range(1900, 2101)
    elsewhere = (
        cell for other in later for cell in other if cell.strip().isdecimal() and int(cell) in years
    )
    return all(number in years for number in numbers) and not any(elsewhere)


def _is_unlike(row: Row, later: list[Row]) -> bool:
    """Whether a row differs from those below, in the columns where they hold numbers."""
    below = [
        [other[j] for other in later if other[j:] and other[j].strip()] for j in range(len(row))
    ]
    numeric = [
        j for j, cells in enumerate(below) if 2 * sum(map(looks_like_data, cells)) > len(cells)
    ]
    own = [row[j] for j in numeric if row[j].strip().casefold() not in MISSING]
    if not own or not all(map(looks_like_data, own)):
        return not all(looks_like_data(cell) for cell in row if cell.strip())
    return _counts_up([row[j] for j in numeric], [below[j] for j in numeric])


def find(top: list[Row], mentioned: str) -> tuple[int, bool]:
    """``mentioned`` is what the user asked for: a row with several of those words is the header."""
    width = Counter(filter(None, map(filled, top))).most_common(1)[0][0]
    words = f" {_words(mentioned)} "
    for i, row in enumerate(top):
        names = {word for word in map(_words, row) if word and not word.isdigit()}
        if sum(f" {name} " in words for name in names) > 1:
            return i, True
    # R leaves the column of row names without a name.
    least = max(width - 1, min(width, 2))
    full = [
        i for i, row in enumerate(top) if filled(row) + (not row[0]) >= least and row[0][:1] != "#"
    ]
    numeric = [i for i in full if sum(map(looks_like_data, top[i])) >= max(1, filled(top[i]) / 2)]
    # The table proper starts at the last run of words before the rows of numbers begin in earnest.
    body = next((i for i in numeric if i + 1 in numeric or i == full[-1]), None)
    above = [i for i in full if body is None or i < body]
    if body is None or not above:
        start = full[0] if full else 0
        return start, _is_unlike(top[start], top[start + 1 :])
    start = max(above, key=lambda i: (filled(top[i]), -sum(map(looks_like_data, top[i])), i))
    return start, _is_unlike(top[start], top[start + 1 :])
