"""Rows that are no data: units, notes, and the header again.

Only a row that cannot be read as data is asked about, so these rules never drop an ordinary one.
Rows that can be read, and are totals, are found in ``summaries``.
"""

from eesp._core.columns.cells import folded
from eesp.files import summaries, units
from eesp.files.missing import UNCALCULATED
from eesp.files.rows import Row, n_filled, n_values


def reason(row: Row, names: list[str], unreadable: list[int], is_at_top: bool) -> str | None:
    """What a row is, whose cells in the columns ``unreadable`` are not of their columns' kinds.

    ``None`` means that it is data with a fault. ``is_at_top`` says that no data lie above it.
    """
    faults = [row[j].strip() for j in unreadable]
    if all(folded(row[j]) == folded(names[j]) for j in unreadable):
        return "a repeated header"
    is_formulas = set(faults) == {UNCALCULATED}  # as the sums in a row of totals may be
    if any(map(summaries.statistic_named, row if is_formulas else faults)):
        return summaries.REASON
    if is_formulas:
        return None
    if row[0].startswith("#") and (0 in unreadable or not n_values(row)):
        return "a note"
    if len(row) == 1:  # a lone word among numbers may well be a slip
        return "units" if is_at_top and units.is_unit(row[0]) else None
    are_units = all(units.is_unit(cell) or not any(map(str.isdigit, cell)) for cell in faults)
    if is_at_top and are_units and not n_values(row):
        return "units" if n_filled(row) > 1 or units.is_unit(faults[0]) else "a note"
    is_mistyped_number = faults[0][0].isdigit() and " " not in faults[0]
    return "a note" if n_filled(row) == 1 and not is_mistyped_number else None
