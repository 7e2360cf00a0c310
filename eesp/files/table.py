"""A file's rows under named columns. A column is converted only when it is asked for."""

import csv
import difflib
import io
import itertools
import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from eesp._core.columns.cells import as_text, folded
from eesp._core.jit import Floats, Ints
from eesp.files import header
from eesp.files.missing import NO_LEVEL
from eesp.files.rows import ROWS_SNIFFED, Row

# From version 3.1 pandas reads every number exactly, and warns of the option that asks for that.
_EXACT_NUMBERS = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}
_PLAIN_NUMBER = re.compile(r" *[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)? *", re.ASCII)
_BYTES_OF_LAST_ROWS = 100_000
_NAMES_LISTED = 20


class Table(ABC):
    """``lines`` gives each row's number in the file, from 1. Columns go by their position, j."""

    separator = ","

    def __init__(self, found: header.Header, lines: Ints) -> None:
        self.names = found.names
        self.has_header = found.is_in_file
        self.lines = lines
        self.notes: list[str] = []  # what the user should know of how the table was found
        self._numbers: dict[int, Floats | None] = {}

    def __len__(self) -> int:
        return len(self.lines)

    @abstractmethod
    def rows(self) -> Iterator[list[Any]]:
        """The cells as the user gave them."""

    @abstractmethod
    def last_rows(self, count: int) -> list[Row]:
        """At most so many, as text."""

    @abstractmethod
    def text(self, j: int) -> np.ndarray:
        """A column's cells as an array of strings."""

    @abstractmethod
    def _plain_numbers(self, columns: list[int]) -> dict[int, Floats]:
        """Those of the columns in which each cell is missing, or a number as programs write it."""

    @cached_property
    def first_rows(self) -> list[Row]:
        """The first few hundred, as text."""
        return [list(map(as_text, row)) for row in itertools.islice(self.rows(), ROWS_SNIFFED)]

    def fetch_numbers(self, columns: Iterable[int]) -> None:
        """Prepare ``numbers`` for several columns, in one pass over the file."""
        wanted = [j for j in columns if j not in self._numbers]
        self._numbers |= dict.fromkeys(wanted) | self._plain_numbers(wanted)

    def numbers(self, j: int) -> Floats | None:
        """A column with NaN for no value; or ``None``, if any cell is more than a plain number."""
        self.fetch_numbers([j])
        return self._numbers[j]

    def index(self, name: str) -> int:
        """The column with this name or, failing that, with this name in any letter case."""
        found = [j for j, other in enumerate(self.names) if other == name]
        found = found or [j for j, other in enumerate(self.names) if folded(other) == folded(name)]
        if len(found) > 1:
            raise ValueError(f"Columns {found[0] + 1} and {found[1] + 1} are both called {name!r}.")
        if not found:
            raise ValueError(f"There is no column {name!r}. {self._suggestion(folded(name))}")
        return found[0]

    def _suggestion(self, wanted: str) -> str:
        """The names that start with the wanted one, or else those that are spelt like it."""
        known = {folded(name): name for name in self.names if name}
        near = [key for key in known if re.match(rf"{re.escape(wanted)}(?![^\W_])", key)]
        near = near or difflib.get_close_matches(wanted, known)
        near = near or [key for key in known if key.startswith(wanted)]
        listed = ", ".join(repr(known[key][:60]) for key in (near or list(known))[:_NAMES_LISTED])
        if near and self.has_header:
            return f"Did you mean {listed}?"
        return f"The columns are {listed}. {header.ADVICE}"


class SheetTable(Table):
    """The cells of a workbook's sheet, with their own types."""

    def __init__(self, found: header.Header, lines: Ints, cells: list[list[Any]]) -> None:
        super().__init__(found, lines)
        self._cells = cells

    def rows(self) -> Iterator[list[Any]]:
        return iter(self._cells)

    def last_rows(self, count: int) -> list[Row]:
        return [list(map(as_text, row)) for row in self._cells[-count:]]

    def text(self, j: int) -> np.ndarray:
        return np.array([as_text(row[j]) for row in self._cells], dtype=object)

    def _plain_numbers(self, columns: list[int]) -> dict[int, Floats]:
        found = {}
        for j in columns:
            column = [np.nan if row[j] == "" else row[j] for row in self._cells]
            if set(map(type, column)) <= {int, float}:
                found[j] = np.array(column, float)
        return found


class TextTable(Table):
    """UTF-8 text that has, from the byte ``start`` on, one full record for each row."""

    def __init__(
        self, found: header.Header, lines: Ints, body: bytes, separator: str, start: int = 0
    ) -> None:
        super().__init__(found, lines)
        self.body = body
        self.separator = separator
        self._start = start

    def _stream(self) -> io.BytesIO:
        stream = io.BytesIO(self.body)
        stream.seek(self._start)
        return stream

    def _parse(self, columns: list[int], **options: Any) -> pd.DataFrame:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                self._stream(),
                sep=self.separator,
                header=None,
                usecols=columns,
                nrows=len(self),
                skip_blank_lines=False,
                keep_default_na=False,
                **options,
            )

    def rows(self) -> Iterator[list[Any]]:
        text = io.TextIOWrapper(self._stream(), "utf-8", newline="")
        return itertools.islice(csv.reader(text, delimiter=self.separator), len(self))

    def last_rows(self, count: int) -> list[Row]:
        tail = self.body[-_BYTES_OF_LAST_ROWS:].decode(errors="ignore")
        lines = tail.replace("\r", "").rstrip("\n").split("\n")[-min(count, len(self)) :]
        backwards = csv.reader(reversed(lines), delimiter=self.separator)
        # A line that is no whole row belongs to a cell of several lines.
        return list(itertools.takewhile(lambda row: len(row) == len(self.names), backwards))[::-1]

    def text(self, j: int) -> np.ndarray:
        return self._parse([j], dtype=object, na_filter=False)[j].to_numpy()

    def _plain_numbers(self, columns: list[int]) -> dict[int, Floats]:
        def starts_plainly(j: int) -> bool:
            return all(
                row[j] in NO_LEVEL or _PLAIN_NUMBER.fullmatch(row[j]) for row in self.first_rows
            )

        likely = list(filter(starts_plainly, columns))
        if not likely:
            return {}
        frame = self._parse(likely, na_values=list(NO_LEVEL), **_EXACT_NUMBERS)
        parsed = {j: frame.pop(j).to_numpy(float) for j in likely if frame[j].dtype.kind in "iuf"}
        return {j: values for j, values in parsed.items() if not np.isinf(values).any()}
