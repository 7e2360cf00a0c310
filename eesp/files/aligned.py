"""Text whose columns are lined up with spaces, where an empty cell leaves only a gap."""

import re

import numpy as np

from eesp.files.rows import Row

Span = tuple[int, int]  # where a column starts and ends, in characters


def columns(lines: list[str], width: int) -> list[Span]:
    """Where each column lies; nowhere, if the lines with ``width`` cells do not line up."""
    words = ([word.span() for word in re.finditer(r"\S+", line)] for line in lines)
    spans = np.array([found for found in words if len(found) == width])
    if not len(spans) or "  " not in "".join(lines):
        return []
    starts = spans[..., 0].min(axis=0)
    ends = spans[..., 1].max(axis=0)
    if (starts[1:] <= ends[:-1]).any():
        return []
    return list(zip(starts.tolist(), ends.tolist(), strict=True))


def by_position(line: str, spans: list[Span]) -> Row | None:
    """The cells of a short line, if each lies under one column of its own."""
    row = [""] * len(spans)
    for word in re.finditer(r"\S+", line):
        under = [
            j for j, (start, end) in enumerate(spans) if start < word.end() and end > word.start()
        ]
        if len(under) != 1 or row[under[0]]:
            return None
        row[under[0]] = word[0]
    return row
