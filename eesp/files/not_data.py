"""The one place that decides which rows are not data: headers again, notes, and summaries."""

import re
from collections.abc import Iterable

import numpy as np

from eesp._core.jit import Flags, Floats, Ints
from eesp.files.cells import folded, looks_like_data
from eesp.files.header import filled
from eesp.files.table import Table

_SUMMARY, _CLOSING_ROWS = "a summary of other rows", 10
_TOTAL = re.compile(r"(grand |sub-?)?totals?\b.*|(zwischen)?summe:?|gesamt:?", re.IGNORECASE)
_STATISTIC = re.compile(r"(sum|mean|average|avg|median|sd|std\.?( ?dev)?|se|min|max|count):?", re.I)
_FEWEST_TERMS, _STANDS_OUT = 3, 2.5


def _rows_with(table: Table, j: int, chosen: list[bool]) -> Ints:
    return np.flatnonzero(np.array(chosen)[table.words(j)[0]])


def _closing(table: Table) -> dict[int, str]:
    """Notes and statistics at the foot. A word that other rows use too is a category."""
    found = {}
    for i, row in zip(range(len(table) - 1, -1, -1), table.last_rows(_CLOSING_ROWS), strict=False):
        labels = [(j, cell.strip()) for j, cell in enumerate(row[:2])]
        is_statistic = any(
            _STATISTIC.fullmatch(label)
            and not (len(label) == 2 and label.isupper() and label != "SD")
            and (table.words(j)[0] == table.words(j)[0][i]).sum() == 1
            for j, label in labels
        )
        if is_statistic:
            found[i] = _SUMMARY
        elif filled(row) == 1 < len(row) and labels[0][1] and not looks_like_data(row[0]):
            found[i] = "a note"
        elif not any(_TOTAL.fullmatch(label) for _, label in labels):
            break
    return found


def by_words(table: Table, columns: list[int]) -> dict[int, str]:
    """The rows that their text gives away, in the ``columns`` that are used and at the foot."""
    found, worded = _closing(table), [j for j in columns if table.numbers(j) is None]
    if isinstance(table.body, list) or b"#" in table.body:
        for i in _rows_with(table, 0, [word[:1] == "#" for word in table.words(0)[1]]):
            is_short = len(table.names) > 1 and not table.cell(i, len(table.names) - 1).strip()
            found |= {i: "a note"} if is_short or table.cell(i, 0)[1:2] in ("", " ") else {}
    for j in worded:
        words, name = table.words(j)[1], folded(table.names[j])
        is_text = [not word[:1].isdigit() for word in words]
        # Among numbers a label cannot be data, whatever its row adds up to.
        if 2 * sum(map(looks_like_data, table.top[j])) > len(table.top[j]):
            chosen = [
                text and bool(_TOTAL.fullmatch(w.strip()))
                for w, text in zip(words, is_text, strict=True)
            ]
            found |= dict.fromkeys(_rows_with(table, j, chosen).tolist(), _SUMMARY)
        for i in _rows_with(
            table, j, [text and folded(w) == name for w, text in zip(words, is_text, strict=True)]
        ):
            if all(folded(table.cell(i, k)) == folded(table.names[k]) for k in columns):
                found[i] = "a repeated header"
    return found


def _last_place(values: Floats) -> float:
    """The unit of the last digit that these were written with."""
    units = 10.0 ** -np.arange(13)
    is_whole = [np.allclose(values / unit, np.round(values / unit), 1e-12, 0) for unit in units]
    return units[is_whole.index(True)] if any(is_whole) else 0.0


def _is_total(row: Floats, terms: Iterable[Floats], is_at_an_end: bool) -> bool:
    """Chance must be out of the question: two columns add up, or one does and dwarfs its terms."""
    agrees, dwarfs = [], []
    for total, column in zip(row, terms, strict=True):
        if not np.isnan(total):
            column = column[~np.isnan(column)]
            gap = abs(total - column.sum())
            is_sum = gap <= 0.01 * abs(total) and np.count_nonzero(column) >= _FEWEST_TERMS
            if is_sum:
                rounding = (
                    _last_place(np.array([total])) + _last_place(column[:100]) * len(column) ** 0.5
                )
                is_sum = gap <= rounding / 2 + 1e-12 * abs(total)
            agrees.append(is_sum)
            dwarfs.append(is_sum and abs(total) > _STANDS_OUT * np.abs(column).max())
    if is_at_an_end:
        return any(dwarfs) or (all(agrees) and len(agrees) > 1)
    return any(dwarfs) and all(agrees) and len(agrees) > 1


def by_arithmetic(table: Table, columns: list[Floats], is_data: Flags) -> dict[int, str]:
    """Rows that sum those above, since the last such row; or, at either end, all the rest."""
    rows, found = np.flatnonzero(is_data), list[int]()
    if not columns or len(rows) <= _FEWEST_TERMS:
        return {}

    def is_total(i: int, terms: Ints, is_at_an_end: bool) -> bool:
        row = np.array([column[i] for column in columns])
        return _is_total(row, (column[terms] for column in columns), is_at_an_end)

    start, reach = 0, 64
    while start < len(rows):
        some = rows[start : start + reach]
        near = np.arange(len(some))
        for column in columns:
            values = column[some[: near.max(initial=0) + 1]]
            own, sums = values[near], np.nancumsum(values)[near]
            near = near[~(np.abs(2 * own - sums) > 0.01 * np.abs(own))]
        place = next((p for p in near[:100] if is_total(some[p], some[:p], False)), None)
        if place is not None:
            found, start, reach = [*found, some[place]], start + place + 1, 64
        else:
            start, reach = (start, 8 * reach) if start + reach < len(rows) else (len(rows), reach)
    rows = np.setdiff1d(rows, found, assume_unique=True) if found else rows
    found += [rows[0]] * is_total(rows[0], rows[1:], True)
    # A last row that is called a total, and is larger than any other, need not add up.
    is_named = any(_TOTAL.fullmatch(cell.strip()) for row in table.last_rows(1) for cell in row[:2])
    is_stale = (
        is_named
        and rows[-1] == len(table) - 1
        and any(c[-1] > _STANDS_OUT * np.nanmax(np.abs(c[rows[:-1]]), initial=0) for c in columns)
    )
    found += [rows[-1]] * bool(is_stale or is_total(rows[-1], rows[:-1], True))
    return dict.fromkeys(map(int, found), _SUMMARY)
