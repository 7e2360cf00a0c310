"""A cell as text, and the error for one that could be read in two ways."""

import unicodedata


class AmbiguousCell(ValueError):
    """A cell with two readings. ``doubt`` is "decimal", "order" (of a date) or "century"."""

    def __init__(self, cell: str, doubt: str) -> None:
        super().__init__(cell, doubt)
        self.cell = cell
        self.doubt = doubt


def as_text(cell: object) -> str:
    """A whole float loses its point, so that 12.0 from a workbook is 12."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def folded(text: str) -> str:
    """A name or level without its letter case and padding."""
    plain = unicodedata.normalize("NFKC", text).replace("\0", "")
    return " ".join(plain.casefold().split())
