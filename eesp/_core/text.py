"""Plain-text tables."""

from collections.abc import Iterable, Sequence

from tabulate import tabulate


class Report(str):
    """Text that shows as itself at a prompt or in a notebook."""

    def __repr__(self) -> str:
        return str(self)


def printable(text: object) -> str:
    """Users' text, with nothing left in it that a terminal would obey."""
    return "".join(c if c.isprintable() else " " for c in str(text))


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Lay out rows as text. The first entry of each is a name; the rest are right-aligned."""
    cells = [[f"{x:.6g}" if isinstance(x, float) else printable(x) for x in row] for row in rows]
    sides = ["left"] + ["right"] * (len(headers) - 1)
    return tabulate(cells, headers, disable_numparse=True, colalign=sides)
