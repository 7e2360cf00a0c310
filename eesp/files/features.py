"""The columns that ``eesp cluster`` clusters: those named, or else all that are measurements."""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from eesp._core.columns.cells import folded
from eesp._core.columns.kinds import Need, kind_of
from eesp._core.jit import Floats
from eesp.files import header
from eesp.files.columns import Columns
from eesp.files.missing import UNCALCULATED
from eesp.files.rows import ROWS_SNIFFED, n_filled
from eesp.files.table import Table

_NAME_OF_IDENTIFIER = re.compile(
    r"""
    (?:.*[\W_] | .*[a-z](?=[A-Z]))?                 # the words before, as in patient_no or RowKey
    (?i:id|index|row|rownames?|no\.?|nr\.?|number|code|key)
    | (?i:id[\W_].* | \# | unnamed:\ \d+)
    """,
    re.VERBOSE,
)
_FEWEST_COUNTED = 11  # fewer rows may count up by design, as doses do


class Features(NamedTuple):
    """The rows that can be used."""

    X: pd.DataFrame
    weights: Floats | None


def _is_identifier(name: str, values: Floats) -> bool:
    """Whole numbers that count the rows, or stand under a name such as CustomerID."""
    values = values[~np.isnan(values)]
    if (values != values.round()).any():
        return False
    # Acid and lipid end so too, but their values repeat.
    ends_in_id = name.lower().endswith("id") and len(np.unique(values)) == len(values)
    is_count = len(values) >= _FEWEST_COUNTED and values[0] in (0, 1) and all(np.diff(values) == 1)
    return ends_in_id or is_count or bool(_NAME_OF_IDENTIFIER.fullmatch(name))


def _starts_as_quantity(columns: Columns, j: int) -> bool:
    """Whether a column's first cells are numbers, dates or times. This spares reading the rest."""
    table = columns.table
    is_no_value = columns.conventions.is_no_value
    rows = [row for row in table.first_rows if n_filled(row) > 1] or table.first_rows  # no notes
    cells = list(itertools.filterfalse(is_no_value, dict.fromkeys(row[j] for row in rows)))
    if not cells:
        cells = list(itertools.filterfalse(is_no_value, pd.unique(table.text(j))))[:ROWS_SNIFFED]
    return bool(cells) and (UNCALCULATED in cells or kind_of(cells) != "factor")


def _positions(table: Table, wanted: Sequence[str]) -> list[int]:
    """Each text is a column's name, or several with commas between them."""
    known = {folded(name) for name in table.names}
    names = []
    for text in wanted:
        names += [text] if folded(text) in known else text.split(",")
    return [table.index(name.strip()) for name in names if name.strip()]


def _measurements(columns: Columns, loaded: dict[int, Floats], likely: list[int]) -> list[int]:
    """Those of the ``likely`` columns that are neither factors nor identifiers."""
    names = columns.table.names
    chosen = [j for j in likely if isinstance(loaded[j], np.ndarray)]
    if len(names) > 1:
        numbers = columns.decimal_marks
        chosen = [j for j in chosen if not (j in numbers and _is_identifier(names[j], loaded[j]))]
    if not chosen:
        raise ValueError(
            "The file has no numeric column of measurements. Choose with --columns. "
            + header.ADVICE
        )
    if skipped := ", ".join(repr(name) for j, name in enumerate(names) if name and j not in chosen):
        columns.account.notes.append(f"Columns not clustered: {skipped}. Choose with --columns.")
    return chosen


def select(
    columns: Columns, wanted: Sequence[str], weights: int | None, name_column: int | None
) -> Features:
    """``weights`` and ``name_column`` are the positions of columns that have those other roles."""
    table = columns.table
    named = _positions(table, wanted)
    likely = named or [
        j
        for j, name in enumerate(table.names)
        if name and j not in (weights, name_column) and _starts_as_quantity(columns, j)
    ]
    weight_columns = [] if weights is None else [weights]
    needs: dict[int, Need] = dict.fromkeys(likely)
    for j in named + weight_columns:
        needs[j] = "quantity"
    loaded = columns.load(needs)
    chosen = named or _measurements(columns, loaded, likely)
    for j in chosen + weight_columns:
        table.index(table.names[j])  # refuses a name that is there twice
        columns.leave_out_missing(j, loaded[j])
    used = columns.account.used if columns.account.reasons else slice(None)
    X = pd.DataFrame({table.names[j]: loaded[j][used] for j in chosen})
    return Features(X, None if weights is None else loaded[weights][used])
