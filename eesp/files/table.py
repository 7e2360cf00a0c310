"""A file's rows under named columns. A column is converted only when it is asked for."""

import csv
import difflib
import io
import itertools
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from eesp._core.jit import Floats, Ints
from eesp.files.cells import NO_LEVEL, as_text, folded, is_plain

# From version 3.1 pandas reads every number exactly, and warns of the option that asks for that.
_EXACT_NUMBERS = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}
ROWS_SNIFFED = 200


@dataclass
class Table:
    """``body`` is the rows of a sheet, or UTF-8 text with one full record for each row."""

    names: list[str]
    body: bytes | list[list[Any]]
    lines: Ints  # each row's number in the file, from 1
    separator: str
    has_header: bool
    start: int = 0  # of the rows, in the text
    notes: list[str] = field(default_factory=list)
    _numbers: dict[int, Floats | None] = field(default_factory=dict)
    _words: dict[int, tuple[Ints, list[str]]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    def index(self, name: str) -> int:
        """The column with this name or, failing that, with this name in any letter case."""
        found = [j for j, other in enumerate(self.names) if other == name]
        found = found or [j for j, other in enumerate(self.names) if folded(other) == folded(name)]
        if len(found) == 1:
            return found[0]
        if found:
            raise ValueError(f"Columns {found[0] + 1} and {found[1] + 1} are both called {name!r}.")
        known = {folded(other): other for other in self.names if other}
        near = difflib.get_close_matches(folded(name), known, cutoff=0.5)
        hint = "Did you mean" if near else "The columns are"
        listed = ", ".join(repr(known[key]) for key in near or list(known)[:20])
        raise ValueError(f"There is no column {name!r}. {hint} {listed}{'?' if near else '.'}")

    def _stream(self) -> io.BytesIO:
        stream = io.BytesIO(self.body)  # type: ignore[arg-type]
        stream.seek(self.start)
        return stream

    def rows(self) -> Iterator[list[Any]]:
        """The cells as the user gave them."""
        if isinstance(self.body, list):
            return iter(self.body)
        text = io.TextIOWrapper(self._stream(), "utf-8", newline="")
        return itertools.islice(csv.reader(text, delimiter=self.separator), len(self))

    @cached_property
    def top(self) -> list[list[str]]:
        """The first cells of each column."""
        rows = itertools.islice(self.rows(), ROWS_SNIFFED)
        return [[*map(as_text, column)] for column in zip(*rows, strict=True)]

    def _parse(self, columns: list[int], **options: Any) -> pd.DataFrame:
        layout = {"sep": self.separator, "header": None, "usecols": columns, "nrows": len(self)}
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                self._stream(), skip_blank_lines=False, keep_default_na=False, **layout, **options
            )

    def fetch_numbers(self, columns: Iterable[int]) -> None:
        """Find which of these hold plain numbers alone, in one pass."""
        wanted = [j for j in columns if j not in self._numbers]
        self._numbers |= dict.fromkeys(wanted)
        if isinstance(self.body, list):
            for j in wanted:
                column = [np.nan if row[j] == "" else row[j] for row in self.body]
                if {*map(type, column)} <= {int, float}:
                    self._numbers[j] = np.array(column, float)
        elif wanted := [j for j in wanted if all(map(is_plain, self.top[j]))]:
            frame = self._parse(wanted, na_values=[*NO_LEVEL], **_EXACT_NUMBERS)
            for j in wanted:
                if (
                    frame[j].dtype.kind in "iuf"
                    and not np.isinf(values := frame.pop(j).to_numpy(float)).any()
                ):
                    self._numbers[j] = values

    def numbers(self, j: int) -> Floats | None:
        """With NaN for no value; or ``None``, if any cell is more than a plain number."""
        self.fetch_numbers([j])
        return self._numbers[j]

    def words(self, j: int) -> tuple[Ints, list[str]]:
        """Each row's index among the column's distinct cells, and those."""
        if j not in self._words:
            if isinstance(self.body, list):
                text = np.array([as_text(row[j]) for row in self.body], dtype=object)
            else:
                text = self._parse([j], dtype=object, na_filter=False)[j].to_numpy()
            codes, words = pd.factorize(text)
            self._words[j] = codes, words.tolist()
        return self._words[j]

    def cell(self, i: int, j: int) -> str:
        codes, words = self.words(j)
        return words[codes[i]]

    def last_rows(self, count: int) -> list[list[str]]:
        """The very last first."""
        count = min(count, len(self))
        if isinstance(self.body, list):
            return [[*map(as_text, row)] for row in self.body[: -count - 1 : -1]]
        lines = self.body[-100_000:].decode(errors="ignore").rstrip("\r\n").split("\n")
        rows = csv.reader(
            (line.replace("\r", "") for line in lines[: -count - 1 : -1]), delimiter=self.separator
        )
        return [*itertools.takewhile(lambda row: len(row) == len(self.names), rows)]
