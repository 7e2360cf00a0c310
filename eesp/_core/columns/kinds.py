"""The one place that types a column.

A column with a type of its own keeps it. Text goes by its distinct cells. It is numbers if a
quarter of them are, and at least two, since numbers with faults must not pass for levels. It is
dates or times if most of them are. Any other text is a factor.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from eesp._core.columns import numerals, times
from eesp._core.columns.cells import as_text, folded
from eesp._core.jit import Flags, Floats, Ints

Kind = Literal["number", "date", "time", "factor"]  # a time is one of day, or a duration
# What the caller needs: anything but a factor, a factor, or whatever the column is.
Need = Literal["quantity", "factor"] | None

_CELLS_THAT_VOTE = 200


class Conventions(NamedTuple):
    """How the source of a column writes its text. The defaults are those of a DataFrame."""

    decimal: str | None = None  # the decimal mark, if the user has given it
    assumed_decimal: Mapping[str, str] = {".": "."}  # see ``numerals.assumed_mark``
    date_order: str | None = None
    is_no_value: Callable[[str], bool] = lambda cell: False  # for a quantity's cells
    is_no_level: Callable[[str], bool] = lambda cell: False  # for a factor's


class Typed(NamedTuple):
    """A column as it was read."""

    kind: Kind
    values: Any  # a Categorical for a factor; else floats, with dates and times in days
    is_unreadable: Flags  # the cells that are not of the kind. They are NaN, as missing ones are
    decimal: str = "."
    example: str = ""  # a cell whose value a user might not expect, such as 5% or 1,234


def kind_of(cells: Sequence[str]) -> Kind:
    """The kind of a column with these distinct cells, none of which is missing."""
    voters = cells[:: 1 + len(cells) // _CELLS_THAT_VOTE]
    words = [cell for cell in voters if not numerals.is_number(cell)]
    if len(words) < len(voters):  # among numbers, <5 is a number with a fault, and no level
        words = [cell for cell in words if not numerals.is_number(cell.lstrip(" <>≤≥="))]
    n_numbers = len(voters) - len(words)
    if not words or n_numbers >= max(2, len(voters) / 4):
        return "number"
    half = len(voters) / 2
    if sum(np.isfinite(times.read_time(cell)) for cell in words) > half:
        return "time"
    return "date" if times.count_dates(words) > half else "factor"


def level_order(cells: Sequence[str]) -> list[int]:
    """The order of a factor's levels, of which the first is the base.

    Numbers come first, by value, and then words, alphabetically in any letter case.
    """
    values = numerals.as_numbers(cells, numerals.shown_mark(cells) or ".")
    keys = [
        (value, folded(cell), cell)
        for value, cell in zip(np.nan_to_num(values, nan=np.inf).tolist(), cells, strict=True)
    ]
    return sorted(range(len(cells)), key=keys.__getitem__)


def _factor(codes: Ints, distinct: Any, cells: list[str], conventions: Conventions) -> Typed:
    """``codes`` gives each row's place among the ``distinct`` cells, whose text is ``cells``."""
    kept = [i for i in level_order(cells) if not conventions.is_no_level(cells[i])]
    level_of = np.full(len(cells) + 1, -1)  # the last is for the code -1, of a missing cell
    level_of[kept] = np.arange(len(kept))
    levels = pd.Categorical.from_codes(level_of[codes], pd.Index(distinct[kept], dtype=object))
    return Typed("factor", levels, np.zeros(len(codes), bool))


def _numbers(cells: list[str], conventions: Conventions) -> Typed:
    """The cells' own decimal mark prevails over any that is assumed."""
    mark = conventions.decimal or numerals.shown_mark(cells)
    example = ""
    if mark is None:
        mark, doubtful = numerals.assumed_mark(cells, conventions.assumed_decimal)
        example = doubtful if mark not in doubtful else ""
    values = numerals.as_numbers(cells, mark)
    is_read = np.isfinite(values)
    is_per_cent = np.array(["%" in cell for cell in cells], bool) & is_read
    if 2 * is_per_cent.sum() > is_read.sum():
        example = cells[is_per_cent.argmax()]
        is_read = is_per_cent  # beside 5%, a plain 0.05 could be either
    else:
        is_read &= ~is_per_cent
    return Typed("number", np.where(is_read, values, np.nan), ~is_read, mark, example)


def _quantities(cells: list[str], kind: Kind, conventions: Conventions) -> Typed:
    """Cells that are not missing, as numbers, dates or times. True is 1, and False 0."""
    if kind == "date":
        days = times.read_dates(cells, conventions.date_order)
    elif kind == "time":
        days = np.array([times.read_time(cell) for cell in cells])
    elif kind == "factor" and set(map(folded, cells)) <= {"true", "false"}:
        return _numbers(["1" if folded(cell) == "true" else "0" for cell in cells], conventions)
    else:
        return _numbers(cells, conventions)
    return Typed(kind, days, np.isnan(days))


def _from_text(column: pd.Series, need: Need, conventions: Conventions) -> Typed:
    """Each distinct cell is read once. Objects, such as a ``datetime.date``, go by their text."""
    codes, distinct = pd.factorize(column.to_numpy(object))
    cells = [as_text(cell) for cell in distinct]
    if need == "factor":
        return _factor(codes, distinct, cells, conventions)
    places = [i for i, cell in enumerate(cells) if not conventions.is_no_value(cell)]
    present = [cells[i] for i in places]
    kind = kind_of(present)
    if kind == "factor" and need is None:
        return _factor(codes, distinct, cells, conventions)
    read = _quantities(present, kind, conventions)
    values: Floats = np.full(len(cells) + 1, np.nan)  # the last is for the code -1
    values[places] = read.values
    is_unreadable = np.zeros(len(cells) + 1, bool)
    is_unreadable[places] = read.is_unreadable
    return read._replace(values=values[codes], is_unreadable=is_unreadable[codes])


def typed(column: pd.Series, need: Need = None, conventions: Conventions | None = None) -> Typed:
    """Read a column. A categorical one is a factor, with its levels in their declared order.

    Raises ``AmbiguousCell`` where text could be read in two ways.
    """
    all_readable = np.zeros(len(column), bool)
    if isinstance(column.dtype, pd.CategoricalDtype):
        if need != "quantity":
            return Typed("factor", pd.Categorical(column).remove_unused_categories(), all_readable)
        column = column.astype(object)
    if need != "factor":
        column = column.infer_objects()
        if isinstance(column.dtype, pd.PeriodDtype):
            column = column.dt.start_time
        if column.dtype.kind in "biuf":
            return Typed("number", column.to_numpy(float, na_value=np.nan), all_readable)
        if column.dtype.kind == "M":
            return Typed("date", times.days_of_dates(column), all_readable)
        if column.dtype.kind == "m":
            return Typed("time", times.days_of_durations(column), all_readable)
    return _from_text(column, need, conventions or Conventions())
