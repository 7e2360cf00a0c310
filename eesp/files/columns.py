"""The columns that a command uses, each with its type, and without the rows that are no data."""

from typing import Any

import numpy as np
import pandas as pd

from eesp._core.columns import numerals
from eesp._core.columns.cells import AmbiguousCell, as_text
from eesp._core.columns.kinds import Need, Typed, typed
from eesp._core.jit import Flags
from eesp.files import conventions, header, not_data, spellings, summaries
from eesp.files.account import Account
from eesp.files.conventions import Options
from eesp.files.missing import UNCALCULATED
from eesp.files.rows import n_values
from eesp.files.table import SheetTable, Table

_ROWS_NEAR_TOP = 30
_REMEDIES = {
    "decimal": "give --decimal . or --decimal ,",
    "order": "give --dates dmy, mdy or ymd",
    "century": "write the years in full",
}


class Columns:
    """Loads a table's columns, and keeps the account of what that did."""

    def __init__(self, table: Table, options: Options | None = None) -> None:
        self.table = table
        self.options = options or Options()
        self.conventions = conventions.of_file(table, self.options)
        self.account = Account(table.lines, table.notes)
        if not table.has_header:
            note = "The file has no header, so its columns are called x1, x2 and so on."
            self.account.notes.append(note)
        self.decimal_marks: dict[int, str] = {}  # of the columns that were read as numbers
        self.factor_hints: list[str] = []  # name the factors that the user did not ask for

    def load(self, needs: dict[int, Need]) -> dict[int, Any]:
        """The columns at these positions: each a Categorical, or floats with NaN for no value.

        Rows that are no data are left out in ``account``, and are missing in every column.
        """
        self.table.fetch_numbers(needs)
        found = {j: self._typed(j, need) for j, need in needs.items()}
        self._leave_out_unreadable(found)
        quantities = [column.values for column in found.values() if column.kind != "factor"]
        is_data = self.account.used
        if quantities:
            is_data &= ~np.logical_and.reduce([np.isnan(values) for values in quantities])
        numbers = [column.values for column in found.values() if column.kind == "number"]
        summary_rows, notes = summaries.find(self.table, numbers, is_data)
        self.account.notes += notes
        self.account.leave_out(summary_rows, summaries.REASON)
        is_data[summary_rows] = False
        if not is_data.all():
            # Notes and labels can outnumber a column's few numbers, and so make it seem a factor.
            seeming = [j for j in needs if found[j].kind == "factor" and needs[j] is None]
            retyped = {j: self._typed(j, None, is_data) for j in seeming}
            retyped = {j: column for j, column in retyped.items() if column.kind != "factor"}
            self._leave_out_unreadable(retyped)
            found |= retyped
        return {j: self._finished(j, found[j], needs[j]) for j in needs}

    def leave_out_missing(self, j: int, values: Any) -> None:
        """Leave out the rows in which a loaded column has no value."""
        name = self.table.names[j]
        is_missing = pd.isna(values)
        if is_missing.all():
            raise ValueError(f"Column {name!r} has no values.")
        self.account.leave_out(np.flatnonzero(is_missing), f"no value for {name!r}")

    def _where(self, row: int, j: int) -> str:
        return f"Row {self.table.lines[row]}, column {self.table.names[j]!r}"

    def _typed(self, j: int, need: Need, rows: Flags | None = None) -> Typed:
        """A column as it is read, from all its cells or from those in the marked ``rows``."""
        plain = self.table.numbers(j)
        has_points = self.conventions.assumed_decimal.get(".") == "."
        is_point = self.options.decimal == "." if self.options.decimal else has_points
        if (
            plain is None
            or need == "factor"
            or not (is_point or isinstance(self.table, SheetTable))
        ):
            column = self._from_text(j, need, rows)
        else:
            column = typed(pd.Series(plain, copy=False))
        if self.options.missing and column.kind == "number":  # so that -999 is also -999.00
            codes = numerals.as_numbers(self.options.missing, ".")
            column = column._replace(
                values=np.where(np.isin(column.values, codes), np.nan, column.values)
            )
        return column

    def _from_text(self, j: int, need: Need, rows: Flags | None) -> Typed:
        cells = self.table.text(j)
        if rows is not None:
            cells = np.where(rows, cells, "")
        try:
            column = typed(pd.Series(cells, dtype=object), need, self.conventions)
        except AmbiguousCell as error:
            row = next(i for i, cell in enumerate(cells) if cell == error.cell)
            problem = f"{error.cell.strip()!r} is ambiguous; {_REMEDIES[error.doubt]}"
            raise ValueError(f"{self._where(row, j)}: {problem}.") from None
        if isinstance(self.table, SheetTable):
            return column._replace(is_unreadable=column.is_unreadable | (cells == UNCALCULATED))
        return column

    def _leave_out_unreadable(self, found: dict[int, Typed]) -> None:
        """A row with a cell that cannot be read must be no data, or it stops the command."""
        is_faulty = np.zeros(len(self.table), bool)
        for column in found.values():
            is_faulty |= column.is_unreadable
        if not is_faulty.any():
            return
        reasons = self.account.reasons
        for i, cells in zip(
            range(np.flatnonzero(is_faulty)[-1] + 1), self.table.rows(), strict=False
        ):
            if not is_faulty[i]:
                continue
            row = list(map(as_text, cells))
            unreadable = [j for j, column in found.items() if column.is_unreadable[i]]
            is_at_top = i == len(reasons)
            reason = not_data.reason(row, self.table.names, unreadable, is_at_top)
            if reason is None:
                j = unreadable[0]
                may_be_header = i < _ROWS_NEAR_TOP and len(row) > 1 and not n_values(row)
                advice = f" {header.ADVICE}" if may_be_header else ""
                raise ValueError(f"{self._where(i, j)}: {_fault(row[j].strip(), found[j])}{advice}")
            reasons[i] = reason

    def _finished(self, j: int, column: Typed, need: Need) -> Any:
        """A column's values without the rows that were left out. Its notes go to the account."""
        name = self.table.names[j]
        values = column.values
        if self.account.reasons:
            values = values.copy()
            values[list(self.account.reasons)] = np.nan
        if column.kind == "factor":
            values, notes = spellings.merged(values, name, self.options.case)
            self.account.notes += notes
            if need is None:
                n_levels = len(values.categories)
                self.factor_hints.append(f"Column {name!r} is text, with {n_levels:,} levels.")
            return values
        if column.kind == "number":
            self.decimal_marks[j] = column.decimal
        self.account.notes += _notes_on_units(name, column._replace(values=values))
        return values


def _fault(cell: str, column: Typed) -> str:
    """What is wrong with a cell that could not be read."""
    if cell == UNCALCULATED:
        return (
            "this formula has no result, because the workbook has not been calculated. "
            "Open it in a spreadsheet program and save it."
        )
    if column.kind == "number" and np.isfinite(numerals.as_number(cell, column.decimal)):
        return f"{cell!r} mixes per cents with plain numbers."
    expected = "a number" if column.kind == "number" else f"a {column.kind} like the others"
    return f"{cell[:60]!r} is not {expected}."


def _notes_on_units(name: str, column: Typed) -> list[str]:
    """A note on a column whose values are not just the numbers that its cells show."""
    if column.kind == "time":
        return [f"Column {name!r} is read as times, in days: 6:00 is six hours, or 0.25."]
    if column.kind == "date" and not np.isnan(column.values).all():
        first = np.datetime64(int(np.floor(np.nanmin(column.values))), "D")
        last = np.datetime64(int(np.floor(np.nanmax(column.values))), "D")
        return [
            f"Column {name!r} is read as dates from {first} to {last}, as days since 1970-01-01."
        ]
    if not column.example:
        return []
    value = numerals.as_number(column.example, column.decimal)
    reading = f"{column.example.strip()!r} is read as {value:.15g}"
    if "%" in column.example:
        return [f"Column {name!r} is in per cent: {reading}, and not as {value / 100:.15g}."]
    return [f"In column {name!r}, {reading}; see --decimal."]
