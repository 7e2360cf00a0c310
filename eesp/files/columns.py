"""A table's columns as numbers, dates or factors, and the rows that cannot be used."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd

from eesp._core.jit import Flags, Floats
from eesp.files import cells
from eesp.files.reading import Table, folded

_ROWS_NAMED = 12


class Columns:
    """``decimal`` ("." or ",") and ``dates`` ("dmy" or "mdy") settle what the file leaves open."""

    def __init__(
        self,
        table: Table,
        decimal: str | None = None,
        dates: str | None = None,
        missing: Iterable[str] = (),
    ) -> None:
        self.table, self._decimal, self._dates = table, decimal, dates
        self._missing = cells.MISSING | {code.strip().casefold() for code in missing}
        self.left_out, self.notes = dict(table.not_data), list[str]()
        if not table.has_header:
            self.notes.append("The file has no header, so its columns are called x1, x2 and so on.")
        self.factors: list[str] = []
        self.mark = decimal or "."  # as last read

    @cached_property
    def _usual_mark(self) -> str | None:
        """What the file's other numbers say about 1,234 and 1.234."""
        marks = {
            "".join(m) for c in self.table.cells[:500].flat if len(m := cells.marks_of(c)) == 1
        }
        if len(marks) == 1:
            return marks.pop()
        return None

    def _complaint(self, j: int, row: int, problem: str) -> ValueError:
        where = f"Row {self.table.lines[row]}, column {self.table.names[j]!r}"
        return ValueError(f"{where}: {self.table.cells[row, j].strip()[:60]!r} {problem}.")

    def _numbers(self, words: list[str]) -> Floats:
        if self._decimal is None and self.table.separator != ";":
            with suppress(ValueError):  # the common case, at the speed of C
                if "_" not in "".join(words) and self._usual_mark != ",":
                    return np.array(words, dtype=float)
        marks = self._decimal or ".,"
        readings = {m: np.array([cells.as_number(word, m) for word in words]) for m in marks}
        failures = {mark: np.isnan(values).sum() for mark, values in readings.items()}
        mark = min(failures, key=lambda mark: failures[mark])
        if len(marks) == 2 and failures["."] == failures[","]:
            if not (differ := np.abs(readings["."] - readings[","]) > 0).any():
                return readings[mark]
            dotted = "," not in "".join(words) and self.table.separator != ";"
            if not (mark := self._usual_mark or "." * dotted):
                raise cells.Ambiguous(int(differ.argmax()), "give --decimal . or --decimal ,")
        self.mark = mark
        return readings[mark]

    def _distinct(self, j: int) -> tuple[list[str], np.ndarray]:
        """A column's distinct cells that are not missing, and each row's index of them, or -1."""
        text = self.table.cells[:, j].copy()
        text[list(self.table.not_data)] = ""
        codes, words = pd.factorize(text)
        present = np.array([word.strip().casefold() not in self._missing for word in words])
        return words[present].tolist(), np.where(present, present.cumsum() - 1, -1)[codes]

    def get(self, j: int, factor: bool | None = None) -> Floats | pd.Categorical:
        """Numbers, with NaN where missing. Text is a factor unless ``factor`` says otherwise."""
        words, codes = self._distinct(j)
        if not words:
            raise ValueError(f"Column {self.table.names[j]!r} has no values.")
        if factor:
            return _as_factor(words, codes)
        counts = np.bincount(codes[codes >= 0])
        try:
            values, kind = self._numbers(words), "number"
            if (
                counts[np.isnan(values)].sum() > counts.sum() / 2
                and (days := cells.as_days(words, self._dates)) is not None
            ):
                values, kind = days, "date like the others"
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
            levels = _as_factor(words, codes)
            self.factors.append(
                f"Column {self.table.names[j]!r} is text, with {len(levels.categories):,} levels."
            )
            return levels
        if bad.any():
            raise self._complaint(j, (codes == bad.argmax()).argmax(), f"is not a {kind}")
        if len({"%" in word for word in words}) > 1:
            odd = ["%" in word for word in words].index("%" not in words[0])
            raise self._complaint(j, (codes == odd).argmax(), "mixes per cents with plain numbers")
        values[np.isin(values, [cells.as_number(code, ".") for code in self._missing])] = np.nan
        return np.append(values, np.nan)[codes]

    def has_values(self, j: int) -> bool:
        return any(cell.strip().casefold() not in self._missing for cell in self.table.cells[:, j])

    def leave_out(self, rows: Flags, reason: str) -> None:
        self.left_out = dict.fromkeys(np.flatnonzero(rows).tolist(), reason) | self.left_out

    def leave_out_missing(self, j: int, values: Floats | pd.Categorical) -> None:
        self.leave_out(pd.isna(values), f"no value for {self.table.names[j]!r}")

    @property
    def used(self) -> Flags:
        used = np.ones(len(self.table.cells), dtype=bool)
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
        total = f"Left out {len(self.left_out):,} of {len(self.table.cells):,} rows"
        return self.notes + [f"{total}: {'; '.join(parts)}."] * bool(parts)


def _as_factor(words: list[str], codes: np.ndarray) -> pd.Categorical:
    """Levels that differ only in case or padding are one level, spelt as it first was."""
    spelling: dict[str, str] = {}
    names = [spelling.setdefault(folded(word), " ".join(word.split())) for word in words]
    levels = [spelling[key] for key in sorted(spelling)]
    return pd.Categorical.from_codes(
        np.append(pd.Index(levels).get_indexer(names), -1)[codes], levels
    )
