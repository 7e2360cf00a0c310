"""Numbers as people write them: with a decimal point or comma, grouped thousands and a currency."""

import contextlib
import itertools
import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from eesp._core.columns.cells import AmbiguousCell
from eesp._core.jit import Floats

_CELLS_THAT_VOTE = 200
# Full-width forms and long dashes, as their plain counterparts.
_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans("−–", "--")
_ORNAMENT = re.compile(
    r"""
    ^'                                              # what keeps a cell as text in a spreadsheet
    | [$€£¥%] | ^\s*(?:usd|eur|gbp) | (?:usd|eur|gbp)\s*$
    | (?<!\d)\s | \s(?!\d)                          # a space that is not between digits
    | (?<=\d)[\s’'](?=\d{3}(?!\d))                  # a space or apostrophe that groups thousands
    """,
    re.IGNORECASE | re.VERBOSE,
)


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    """A number with these two marks. Groups of two digits are for lakhs, as in 12,34,567."""
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}]\d{{2,3}})*[{thousands}]\d{{3}}(?:[{decimal}]\d*)?"
    ungrouped = rf"(?:\d+(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?"
    return re.compile(rf"[+-]?(?:{grouped}|{ungrouped})")


_THOUSANDS = {".": ",", ",": "."}  # by the decimal mark, as are the patterns
_PATTERNS = {decimal: _pattern(decimal, thousands) for decimal, thousands in _THOUSANDS.items()}


def _bare(cell: str) -> str:
    """Without ornaments, and with an accountant's (5) or 5- as -5."""
    cell = _ORNAMENT.sub("", cell.translate(_TO_ASCII))
    if cell.startswith("(") and cell.endswith(")"):
        return "-" + cell[1:-1]
    return "-" + cell[:-1] if cell.endswith("-") else cell


def possible_marks(cell: str) -> str:
    """The decimal marks under which a cell is a number: "", ".", "," or ".,"."""
    bare = _bare(cell)
    return "".join(mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(bare))


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return bool(possible_marks(cell))


def as_number(cell: str, mark: str) -> float:
    """A cell's value under this decimal mark, or NaN if it is no number."""
    bare = _bare(cell)
    if not _PATTERNS[mark].fullmatch(bare):
        return np.nan
    return float(bare.replace(_THOUSANDS[mark], "").replace(mark, "."))


def as_numbers(cells: Sequence[str], mark: str) -> Floats:
    """``as_number`` of each cell."""
    text = "\n".join(cells)
    if not text.translate(str.maketrans("", "", f"0123456789{mark}-\n")):
        with contextlib.suppress(ValueError):  # the common case, at the speed of C
            return np.array(text.replace(mark, ".").split("\n"), dtype=float).reshape(len(cells))
    return np.array([as_number(cell, mark) for cell in cells])


def shown_mark(cells: Sequence[str]) -> str | None:
    """The decimal mark of most cells that have only one reading, such as 1,5; if there are any."""
    readings = (possible_marks(cell) for cell in cells if "." in cell or "," in cell)
    decisive = (marks for marks in readings if len(marks) == 1)
    votes = Counter(itertools.islice(decisive, _CELLS_THAT_VOTE))
    return votes.most_common(1)[0][0] if votes else None


def assumed_mark(cells: Sequence[str], assumptions: Mapping[str, str]) -> tuple[str, str]:
    """The decimal mark of cells that show none, and one that depends on it, such as 1,234.

    ``assumptions`` gives the mark to assume, by the sign that stands in such a cell.
    """
    for cell in cells:
        if ("." in cell or "," in cell) and is_number(cell):
            sign = "." if "." in cell else ","
            if sign not in assumptions:
                raise AmbiguousCell(cell, "decimal")
            return assumptions[sign], cell
    return assumptions.get(",", "."), ""
