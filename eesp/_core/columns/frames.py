"""A DataFrame or array as floats: dates and times in days, and factors as indicators."""

import datetime
from typing import Any

import numpy as np
import pandas as pd

from eesp._core.columns.cells import AmbiguousCell, as_text
from eesp._core.columns.kinds import Need, Typed, typed

Levels = dict[int, list[Any]]  # each factor's, with the base first, by the column's position

_NUMERIC = "biufc"  # numpy's kinds of number, which need no reading
_TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)


def _read(column: pd.Series, need: Need) -> Typed:
    """``typed``, with errors for a user of pandas."""
    label = "A column" if column.name is None else f"Column {column.name!r}"
    try:
        read = typed(column, need)
    except AmbiguousCell as error:
        remedy = "pd.read_csv(decimal=...)" if error.doubt == "decimal" else "pd.to_datetime"
        raise ValueError(
            f"{label} holds {error.cell!r}, which is ambiguous. Convert it with {remedy}."
        ) from None
    if not read.is_unreadable.any():
        return read
    row = int(read.is_unreadable.argmax())
    cell = f"{as_text(column.iloc[row])!r} in row {row} (counting from 0)"
    if need == "quantity":
        raise ValueError(f"{label} must be numbers, dates or times, but holds {cell}.")
    raise ValueError(
        f"{label} is mostly {read.kind}s, but holds {cell}. "
        "Correct that, or make it a factor with astype('category')."
    )


def _quantity(column: pd.Series) -> Any:
    return _read(column, "quantity").values


def _holds_times(array: np.ndarray) -> bool:
    if array.dtype == object:
        return any(isinstance(cell, _TIMES) for cell in array.flat)
    return array.dtype.kind in "Mm"


def quantities(X: Any) -> Any:
    """``X`` with its dates, times and text as floats. What needs no reading is returned as is."""
    if isinstance(X, pd.DataFrame):
        if all(dtype.kind in _NUMERIC for dtype in X.dtypes):
            return X
        return np.column_stack([_quantity(column) for _, column in X.items()])
    if isinstance(X, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return X if X.dtype.kind in _NUMERIC else _quantity(pd.Series(X))
    if isinstance(X, np.ndarray | list | tuple):
        array = np.asarray(X)
        if array.ndim in (1, 2) and _holds_times(array):
            return quantities(pd.DataFrame(array)).reshape(array.shape)
    return X


def find_levels(X: Any, most_indicators: int) -> Levels:
    """The levels of a DataFrame's factors. An array has none."""
    if not isinstance(X, pd.DataFrame):
        return {}
    levels = {}
    for j, (name, column) in enumerate(X.items()):
        if column.dtype.kind in _NUMERIC or (read := _read(column, None)).kind != "factor":
            continue
        levels[j] = read.values.categories.tolist()
        if len(levels[j]) > most_indicators + 1:
            raise ValueError(
                f"Column {name!r} has {len(levels[j]):,} levels; "
                f"the limit is {most_indicators + 1}."
            )
    return levels


def terms(names: list[str], levels: Levels) -> list[str]:
    """The names of the columns that ``encode`` makes."""
    found = []
    for j, name in enumerate(names):
        found += [f"{name}[{level}]" for level in levels[j][1:]] if j in levels else [name]
    return found


def _indicators(column: pd.Series, levels: list[Any]) -> Any:
    """A column of flags for each level but the base."""
    codes = pd.Index(levels).get_indexer(column)
    if (codes < 0).any():
        row = int(codes.argmin())
        cell = column.iloc[row]
        what = "no value" if pd.isna(cell) else f"the new level {cell!r}"
        raise ValueError(f"Column {column.name!r} has {what} in row {row} (counting from 0).")
    return codes[:, None] == np.arange(1, len(levels))


def encode(X: Any, levels: Levels) -> Any:
    """``X`` with indicators in place of each factor."""
    if not levels:
        return X
    blocks = [
        _indicators(column, levels[j]) if j in levels else _quantity(column)
        for j, (_, column) in enumerate(pd.DataFrame(X).items())
    ]
    return np.column_stack(blocks).astype(float, copy=False)
