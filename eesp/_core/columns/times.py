"""Dates, times of day and durations, all in days. Dates count from 1970-01-01, in UTC."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from eesp._core.columns.cells import AmbiguousCell
from eesp._core.jit import Floats

# How a date's three parts, or two, may follow each other, once spaces stand between them.
_FORMS_BY_ORDER = {
    "dmy": ["%d %m %Y", "%d %m %y"],
    "mdy": ["%m %d %Y", "%m %d %y"],
    "ymd": ["%y %m %d"],
}
_UNMISTAKABLE_FORMS = [
    *("%Y %m %d", "%m %Y"),
    *("%d %b %Y", "%d %b %y", "%b %d %Y", "%b %Y"),
    *("%d %B %Y", "%d %B %y", "%B %d %Y", "%B %Y"),
]
_CELLS_FOR_TRIAL = 50
_DAYS_TO_2045 = 27_394  # two-digit years after this may well be of the last century
_CLOCK = re.compile(
    r"""
    (?:(?P<days>-?\d+)\ days?,?\ \+?)?              # as Python and pandas print a duration
    (?P<minus>-)?(?P<hours>\d+):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))?
    \s*(?:(?P<half>[ap])\.?m\.?)?
    """,
    re.IGNORECASE | re.VERBOSE,
)


def days_of_durations(durations: Any) -> Floats:
    """NaN for a missing one."""
    return pd.to_timedelta(durations).to_numpy() / np.timedelta64(1, "D")


def days_of_dates(dates: Any, form: str | None = None) -> Floats:
    """NaN for a missing one, or for text that does not have the ``form``."""
    moments = pd.DatetimeIndex(pd.to_datetime(dates, format=form, errors="coerce", utc=True))
    return (moments.tz_localize(None).to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "D")


def read_time(cell: str) -> float:
    """A time such as 6:05, 2:30 pm or 26:00:15, in days; or NaN."""
    parts = _CLOCK.fullmatch(cell.strip())
    if not parts:
        return np.nan
    hours = float(parts["hours"])
    if parts["half"]:
        hours = hours % 12 + (12 if parts["half"] in "pP" else 0)
    seconds = float((parts["seconds"] or "0").replace(",", "."))
    seconds += 3600 * hours + 60 * int(parts["minutes"])
    return float(parts["days"] or 0) + (-seconds if parts["minus"] else seconds) / 86_400


def _split(cells: Sequence[str]) -> tuple[list[str], Floats]:
    """Each cell's date, with spaces between its parts; and its time of day, or 0."""
    dates = []
    clock_times = np.zeros(len(cells))
    for i, cell in enumerate(cells):
        if clock := re.search(r"\s\d+:", cell):
            clock_times[i] = read_time(cell[clock.start() :])
            cell = cell[: clock.start()]
        if quarter := re.fullmatch(r"(\d{4}).?[qQ]([1-4])", cell):
            cell = f"{quarter[1]} {3 * int(quarter[2]) - 2} 1"
        dates.append(re.sub(r"[-/.,\s]+", " ", cell).strip())
    return dates, clock_times


def _readings(cells: Sequence[str], order: str | None) -> dict[str, Floats]:
    """The days under each form that fits some of the first cells."""
    # pandas would read "today" and "now" under any form.
    cells = [cell.strip() if not cell.strip().isalpha() else "" for cell in cells]
    standard = days_of_dates(cells, "ISO8601")
    if np.isfinite(standard).all():
        return {"ISO8601": standard}
    orders = [order] if order else ["dmy", "mdy", "ymd"]
    if not order and not any("/" in cell or "-" in cell for cell in cells[:_CELLS_FOR_TRIAL]):
        orders.remove("mdy")  # nobody writes 12.31.2024
    forms = _UNMISTAKABLE_FORMS + [form for name in orders for form in _FORMS_BY_ORDER[name]]
    dates, clock_times = _split(cells)
    readings = {"ISO8601": standard}
    for form in forms:
        if np.isfinite(days_of_dates(dates[:_CELLS_FOR_TRIAL], form)).any():
            readings[form] = days_of_dates(dates, form) + clock_times
    return readings


def count_dates(cells: Sequence[str]) -> int:
    """How many of the cells are dates in some form."""
    return int(np.isfinite([*_readings(cells, None).values()]).any(axis=0).sum())


def _span(days: Floats) -> float:
    return float(np.ptp(days[np.isfinite(days)]))


def read_dates(cells: Sequence[str], order: str | None) -> Floats:
    """The days under the form that fits most cells, with NaN for the rest.

    ``order`` is "dmy", "mdy" or "ymd". Without it, two forms that fit equally well are an error.
    """
    readings = _readings(cells, order)
    n_read = {form: np.isfinite(days).sum() for form, days in readings.items()}
    best, *rivals = [form for form in readings if n_read[form] == max(n_read.values())]
    days = readings[best]
    if "%y" in best and (days > _DAYS_TO_2045).any():
        raise AmbiguousCell(cells[int(np.argmax(days > _DAYS_TO_2045))], "century")
    for rival in rivals:
        differs = np.abs(readings[rival] - days) > 1e-9
        if not differs.any():
            continue
        # Any day can pass for a year, so that order is a rival only if it is the more compact.
        if not rival.startswith("%y") or _span(readings[rival]) <= _span(days):
            raise AmbiguousCell(cells[int(differs.argmax())], "order")
    return days
