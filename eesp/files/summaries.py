"""Rows that summarise others: totals, and closing statistics such as a mean.

A name never suffices, since Total is a company and Max a person. The numbers must agree too.
"""

import itertools
import re
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from eesp._core.jit import Flags, Floats, Ints
from eesp.files.table import Table

REASON = "a summary of other rows"

_NAMES = {
    "total": r"(grand |sub-?)?totals?\b.*|sum|(zwischen)?summe|gesamt",
    "mean": r"mean|average|avg",
    "median": r"median",
    "sd": r"sd|std\.?( ?dev)?",
    "se": r"se|sem",
    "min": r"min(imum)?",
    "max": r"max(imum)?",
    "count": r"count",
}
_STATISTICS: dict[str, Callable[[Floats], float]] = {
    "mean": np.mean,
    "median": np.median,
    "sd": lambda terms: float(np.std(terms, ddof=1)),
    "se": lambda terms: float(np.std(terms, ddof=1) / np.sqrt(len(terms))),
    "min": np.min,
    "max": np.max,
    "count": len,
}
_CLOSING_ROWS = 10  # how far from the foot a statistic is looked for
_FEWEST_TERMS = 3
_NEAR = 0.01  # a total is within this share of its terms' sum, however coarsely they are rounded
_STANDS_OUT = 2.5  # times its largest term; in a series that doubles, a row is twice the last
_ODDS = 100  # against a chance agreement, for a total without the name of one
_MOST_TRIED = 100  # of the rows that are near a running sum, before the search looks further


def statistic_named(cell: str) -> str | None:
    """The key of ``_NAMES``, such as "mean", for which the cell is a name; if there is one."""
    label = cell.strip().removesuffix(":").casefold()
    return next((name for name, pattern in _NAMES.items() if re.fullmatch(pattern, label)), None)


def _last_place(values: Floats | float) -> float:
    """The unit of the last digit that these were written with."""
    for unit in 10.0 ** -np.arange(13):
        if np.allclose(values / unit, np.round(values / unit), rtol=1e-12, atol=0):
            return unit
    return 0.0


class _Sum(NamedTuple):
    """How one cell compares with the sum of the terms in its column."""

    agrees: bool  # within their rounding
    size: float = 0.0  # as a multiple of the largest term
    odds: float = 1.0  # how many other values of its size the cell could have had

    @classmethod
    def of(cls, total: float, terms: Floats) -> "_Sum":
        gap = abs(total - terms.sum())
        if gap > _NEAR * abs(total) or np.count_nonzero(terms) < _FEWEST_TERMS or not total:
            return cls(agrees=False)
        unit = max(_last_place(total), 2e-12 * abs(total))
        if 2 * gap > unit + _last_place(terms[:100]) * np.sqrt(len(terms)):
            return cls(agrees=False)
        return cls(True, abs(total) / np.abs(terms).max(), abs(total) / (unit + 2 * gap))


class _Search:
    """``columns`` are those of the table's numeric columns that are used, with NaN for no value."""

    def __init__(self, table: Table, columns: list[Floats]) -> None:
        self._table = table
        self._columns = columns
        # A row's label is in the first two columns of the table proper.
        first_named = next((j for j, name in enumerate(table.names) if name), 0)
        self._label_columns = range(min(first_named + 2, len(table.names)))

    @cached_property
    def _labels(self) -> list[pd.Series]:
        worded = [j for j in self._label_columns if self._table.numbers(j) is None]
        return [pd.Series(self._table.text(j), dtype=object) for j in worded]

    def _cells_and_terms(self, row: int, others: Ints) -> list[tuple[float, Floats]]:
        """Each value that a row has, beside the values of its column in the other rows."""
        pairs = [(column[row], column[others]) for column in self._columns]
        return [(cell, terms[~np.isnan(terms)]) for cell, terms in pairs if not np.isnan(cell)]

    def is_total(self, row: int, others: Ints, is_at_an_end: bool) -> bool:
        """There are two signs: a sum that stands out, and agreement in every column of several.

        A row that is called a total needs one. Any other needs an agreement too close for chance,
        and both signs unless it is the first row or the last.
        """
        sums = [_Sum.of(cell, terms) for cell, terms in self._cells_and_terms(row, others)]
        stands_out = any(each.size > _STANDS_OUT for each in sums)
        all_agree = len(sums) > 1 and all(each.agrees for each in sums)
        if not (stands_out or all_agree):
            return False
        is_doubling = all(abs(each.size - 2) < 2 * _NEAR for each in sums)
        has_signs = (stands_out and all_agree) or (is_at_an_end and not is_doubling)
        if has_signs and sum(np.log([each.odds for each in sums])) >= np.log(_ODDS):
            return True
        return any(statistic_named(labels[row]) == "total" for labels in self._labels)

    def _near_running_sum(self, rows: Ints) -> Ints:
        """The places at which a row is near the sum of those before it, in every column."""
        places = np.arange(len(rows))
        for column in self._columns:
            values = column[rows[: places.max(initial=0) + 1]]
            own = values[places]
            before = np.nancumsum(values)[places] - own
            places = places[~(np.abs(own - before) > _NEAR * np.abs(own))]
        return places[:_MOST_TRIED]

    def subtotals(self, rows: Ints) -> list[int]:
        """The rows that sum those above them, back to the last such row."""
        found = []
        reach = 64  # grows, so that a table with many subtotals is not summed whole for each
        while True:
            block = rows[:reach]
            places = self._near_running_sum(block)
            place = next((p for p in places if self.is_total(block[p], block[:p], False)), None)
            if place is not None:
                found.append(int(block[place]))
                rows = rows[place + 1 :]
                reach = 64
            elif reach < len(rows):
                reach *= 8
            else:
                return found

    def _is_statistic(self, name: str, row: int, others: Ints, is_alone: bool) -> bool:
        """Whether a row holds the statistic that it names. Alone, it must be like no other row."""
        pairs = self._cells_and_terms(row, others)
        if not pairs or any(len(terms) < _FEWEST_TERMS for _, terms in pairs):
            return False
        if name == "total":  # even one that is out of date, as when rows were added later
            return any(
                abs(cell) > _STANDS_OUT * np.abs(terms).max()
                and abs(cell - terms.sum()) <= abs(cell) / 2
                for cell, terms in pairs
            )
        for cell, terms in pairs:
            rounding = _last_place(cell) + _last_place(terms[:100]) / np.sqrt(len(terms))
            slack = 0 if name in ("min", "max") else rounding / 2 + 1e-12 * abs(cell)
            if abs(cell - _STATISTICS[name](terms)) > slack:
                return False
        is_same = [column[others] == column[row] for column in self._columns]
        return not (is_alone and np.all(is_same, axis=0).any())

    def _closing_names(self) -> dict[int, str]:
        """The last rows that bear the name of a statistic, and no other row's; with that name."""
        last_rows = self._table.last_rows(_CLOSING_ROWS)
        named = {}
        for i, row in enumerate(last_rows, len(self._table) - len(last_rows)):
            for label in (row[j] for j in self._label_columns):
                name = statistic_named(label)
                if name and sum((labels == label).sum() for labels in self._labels) == 1:
                    named[i] = name
        return named

    def totals_at_the_ends(self, rows: Ints) -> list[int]:
        """The first row or the last, if it sums all the others."""
        is_near = np.zeros(2, bool)
        for column in self._columns:
            values = column[rows]
            ends = values[[0, -1]]
            is_near |= np.abs(2 * ends - np.nansum(values)) <= _NEAR * np.abs(ends)
        candidates = [(rows[0], rows[1:]), (rows[-1], rows[:-1])]
        return [
            int(row)
            for row, others in itertools.compress(candidates, is_near)
            if self.is_total(row, others, is_at_an_end=True)
        ]

    def closing_statistics(self, rows: Ints, totals: list[int]) -> tuple[list[int], list[int]]:
        """The named rows at the foot: those that are kept, and those that are summaries.

        The summaries start at the first row that is true to its name, or follows a total.
        """
        named = self._closing_names()
        backwards = rows[::-1][:_CLOSING_ROWS].tolist()
        foot = sorted(itertools.takewhile(lambda row: row in named, backwards))
        for place, row in enumerate(foot):
            others = rows[: len(rows) - len(foot) + place]
            if row - 1 in totals or self._is_statistic(named[row], row, others, len(foot) == 1):
                return foot[:place], foot[place:]
        return foot, []


def _without(rows: Ints, found: list[int]) -> Ints:
    return np.delete(rows, np.searchsorted(rows, found)) if found else rows


def find(table: Table, columns: list[Floats], is_data: Flags) -> tuple[list[int], list[str]]:
    """The summaries among the rows that ``is_data`` marks; and notes on those that only seem so."""
    rows = np.flatnonzero(is_data)
    if not columns or len(rows) <= _FEWEST_TERMS:
        return [], []
    search = _Search(table, columns)
    totals = search.subtotals(rows)
    totals += search.totals_at_the_ends(_without(rows, totals))
    kept, statistics = search.closing_statistics(_without(rows, totals), totals)
    notes = [
        f"Row {table.lines[row]} is named like a summary, but is kept: its numbers do not show it."
        for row in kept
    ]
    return totals + statistics, notes
