"""A table's columns as numbers, dates or factors, and the rows that cannot be used."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from decimal import Decimal
from functools import cached_property

import numpy as np
import pandas as pd

from eesp._core.jit import Flags, Floats, Ints
from eesp.files import cells, not_data
from eesp.files.table import Table

_ROWS_NAMED = 12
_COMMON_ROWS, _COMMON_SHARE = 3, 0.2  # a spelling that is rarer than either is a slip


class Columns:
    """``decimal``, ``dates`` and ``case`` are the options that settle what a file leaves open."""

    def __init__(
        self,
        table: Table,
        decimal: str | None = None,
        dates: str | None = None,
        case: str | None = None,
        missing: Iterable[str] = (),
    ) -> None:
        self.table, self._decimal, self._dates, self._case = table, decimal, dates, case
        self._codes = {code.strip().casefold() for code in missing}
        self.not_data, self.left_out, self.notes = dict[int, str](), dict[int, str](), table.notes
        if not table.has_header:
            self.notes.append("The file has no header, so its columns are called x1, x2 and so on.")
        self.factors: list[str] = []
        self.marks: dict[int, str] = {}  # of the columns that were read as numbers

    def _mark_shown_by(self, j: int) -> str | None:
        """The decimal mark of most of a column's first cells, if they have only one reading."""
        top = [cell for cell in self.table.top[j] if cell.strip()]
        marks = Counter("".join(sorted(cells.marks_of(cell))) for cell in top)
        return next((mark for mark in ".," if 4 * marks[mark] > len(top)), None)

    @cached_property
    def usual_mark(self) -> str | None:
        """What the file's columns say of 1,234 and 1.234, if they agree."""
        marks = {*map(self._mark_shown_by, range(len(self.table.names)))} - {None}
        return self._decimal or (marks.pop() if len(marks) == 1 else None)

    def _complaint(self, j: int, row: int, problem: str) -> ValueError:
        where = f"Row {self.table.lines[row]}, column {self.table.names[j]!r}"
        return ValueError(f"{where}: {self.table.cell(row, j).strip()[:60]!r} {problem}.")

    def _numbers(self, j: int, words: list[str]) -> Floats:
        """A column's own cells decide its decimal mark. Only if none can do the others."""
        readings = (cells.marks_of(word) for word in words if "." in word or "," in word)
        own = next((marks.pop() for marks in readings if len(marks) == 1), None)
        values = cells.as_numbers(words, mark := self._decimal or own or self.usual_mark or ".")
        if own and not self._decimal and np.isnan(values).any():  # perhaps that cell was the slip
            other = cells.as_numbers(words, rival := ".,".replace(mark, ""))
            values, mark = (
                (other, rival) if np.isnan(other).sum() < np.isnan(values).sum() else (values, mark)
            )
        doubtful = (
            []
            if own or self._decimal
            else [
                i for i, w in enumerate(words) if ("." in w or "," in w) and values[i] == values[i]
            ]
        )
        if doubtful:
            is_dotted, is_comma_file = "." in words[doubtful[0]], self.table.separator == ","
            is_usual = is_dotted and mark == "." and self.table.separator != ";"
            if not is_usual and (not self.usual_mark or (is_dotted and is_comma_file)):
                raise cells.Ambiguous(doubtful[0], "give --decimal . or --decimal ,")
            if mark not in words[doubtful[0]]:
                reading = f"{words[doubtful[0]].strip()!r} is read as {values[doubtful[0]]:.15g}"
                self.notes.append(f"In column {self.table.names[j]!r}, {reading}; see --decimal.")
        self.marks[j] = mark
        return values

    def _distinct(self, j: int, is_level: bool) -> tuple[list[str], Ints]:
        """A column's distinct cells that are not missing, and each row's index of them, or -1."""
        codes, words = self.table.words(j)
        is_missing = (
            word.casefold() in self._codes
            or (word in cells.NO_LEVEL if is_level else word.casefold() in cells.MISSING)
            for word in map(str.strip, words)
        )
        codes = np.where(np.fromiter(is_missing, bool)[codes], -1, codes)
        codes[list(self.not_data)] = -1
        present = np.bincount(codes[codes >= 0], minlength=len(words)) > 0
        places = np.append(np.where(present, present.cumsum() - 1, -1), -1)
        return [words[i] for i in np.flatnonzero(present)], places[codes]

    def _factor(self, j: int) -> pd.Categorical:
        """Spellings of one level are merged, and named as the first; but not without a word."""
        (words, codes), spellings = self._distinct(j, True), defaultdict(list)
        is_numeric = all(map(cells.is_plain, words))
        for i, word in enumerate(words):
            key: Hashable = word.strip() if self._case == "keep" else cells.folded(word)
            spellings[Decimal(word) if is_numeric and self._case != "keep" else key].append(i)
        counts, name = np.bincount(codes[codes >= 0]), self.table.names[j]
        levels = sorted(spellings.values(), key=lambda level: cells.folded(words[level[0]]))
        merges, places = [], np.full(len(words) + 1, -1)
        for place, level in enumerate(levels):
            places[level], listed, sizes = (
                place,
                " and ".join(repr(words[i]) for i in level[:4]),
                Counter[str](),
            )
            for i in level:
                sizes[words[i].strip()] += counts[i]
            second = sorted([0, *sizes.values()])[-2]
            if not (self._case or is_numeric) and second >= max(
                _COMMON_ROWS, _COMMON_SHARE * sizes.total()
            ):
                raise ValueError(
                    f"Column {name!r} has {listed}, each in many rows. Give --case keep if they "
                    "are different levels, or --case merge if they are one."
                )
            merges += [listed] * (len(level) > 1)
        if merges:
            self.notes.append(f"In column {name!r}, taken as one level: {'; '.join(merges[:8])}.")
        return pd.Categorical.from_codes(
            places[codes], [words[level[0]].strip() for level in levels]
        )

    def _plain(self, j: int) -> Floats | None:
        """Numbers that need no look at their text: whole, or with a point that groups nothing."""
        if (values := self.table.numbers(j)) is None or isinstance(self.table.body, list):
            return values
        is_open = self.usual_mark == "," or (self.table.separator == ";" and not self.usual_mark)
        return None if is_open else values

    def _get(self, j: int, factor: bool | None) -> Floats | pd.Categorical:
        if factor:
            return self._factor(j)
        if (plain := self._plain(j)) is not None:
            self.marks[j] = "."
            return plain
        words, codes = self._distinct(j, False)
        if not words:
            return np.full(len(codes), np.nan)
        counts = np.bincount(codes[codes >= 0])
        try:
            values, kind = self._numbers(j, words), "number"
            if (
                counts[np.isnan(values)].sum() > counts.sum() / 2
                and (days := cells.as_days(words, self._dates)) is not None
            ):
                values, kind, self.marks[j] = days, "date like the others", ""
                first, last = (np.datetime64(int(f(days)), "D") for f in (np.nanmin, np.nanmax))
                reading = f"dates from {first} to {last}, as days since 1970-01-01"
                self.notes.append(f"Column {self.table.names[j]!r} is read as {reading}.")
        except cells.Ambiguous as doubt:
            place, options = doubt.args
            raise self._complaint(
                j, (codes == place).argmax(), f"is ambiguous; {options}"
            ) from None
        bad = ~np.isfinite(values)
        censored = not bad.all() and any(word.lstrip()[:1] in "<>≤≥" for word in words)
        if factor is None and counts[bad].sum() > 0.9 * counts.sum() and not censored:
            levels, _ = self._factor(j), self.marks.pop(j)
            self.factors.append(
                f"Column {self.table.names[j]!r} is text, with {len(levels.categories):,} levels."
            )
            return levels
        if bad.any():
            raise self._complaint(j, (codes == bad.argmax()).argmax(), f"is not a {kind}")
        if len({"%" in word for word in words}) > 1:
            odd = ["%" in word for word in words].index("%" not in words[0])
            raise self._complaint(j, (codes == odd).argmax(), "mixes per cents with plain numbers")
        return np.append(values, np.nan)[codes]

    def load(self, kinds: dict[int, bool | None]) -> dict[int, Floats | pd.Categorical]:
        """The columns that are used, all at once. Each is a factor, or numbers, or as it looks.

        Numbers have NaN for no value. Rows that are not data are left out.
        """
        self.table.fetch_numbers(kinds)
        self.not_data = not_data.by_words(self.table, [*kinds])
        found = {j: self._get(j, factor) for j, factor in kinds.items()}
        codes = [cells.as_number(code, ".") for code in self._codes]
        for j, values in found.items():
            if codes and j in self.marks:
                found[j] = np.where(np.isin(values, codes), np.nan, values)
        self.left_out = dict(self.not_data)
        numbers = [np.asarray(values) for j, values in found.items() if self.marks.get(j)]
        self.not_data |= not_data.by_arithmetic(self.table, numbers, self.used)
        self.left_out = dict(self.not_data)
        return found

    def looks_numeric(self, j: int) -> bool:
        """Whether a tenth of a column's first values are numbers or dates."""
        top = [cell for cell in self.table.top[j] if cell.strip().casefold() not in cells.MISSING]
        if not top and len(self.table) > len(self.table.top[j]):
            top = self._distinct(j, False)[0][:200]
        count = sum(bool(cells.looks_like_data(cell) or cells.MONTH.search(cell)) for cell in top)
        return bool(top) and 10 * count >= len(top)

    def leave_out(self, rows: Flags, reason: str) -> None:
        self.left_out = dict.fromkeys(np.flatnonzero(rows).tolist(), reason) | self.left_out

    def leave_out_missing(self, j: int, values: Floats | pd.Categorical) -> None:
        if pd.isna(values).all():
            raise ValueError(f"Column {self.table.names[j]!r} has no values.")
        self.leave_out(pd.isna(values), f"no value for {self.table.names[j]!r}")

    @property
    def used(self) -> Flags:
        used = np.ones(len(self.table), dtype=bool)
        used[list(self.left_out)] = False
        if not used.any():
            raise ValueError(
                f"No row can be used: {Counter(self.left_out.values()).most_common(1)[0][0]}."
            )
        return used

    def account(self) -> list[str]:
        """What the user should know about how the file was read."""
        lines: dict[str, list[int]] = defaultdict(list)
        for row, reason in sorted(self.left_out.items()):
            lines[reason].append(self.table.lines[row])
        parts = [
            f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:_ROWS_NAMED]))}"
            + f" and {len(rows) - _ROWS_NAMED:,} more" * (len(rows) > _ROWS_NAMED)
            + f" ({reason})"
            for reason, rows in lines.items()
        ]
        total = f"Left out {len(self.left_out):,} of {len(self.table):,} rows"
        return self.notes + [f"{total}: {'; '.join(parts)}."] * bool(parts)
