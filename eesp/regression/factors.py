"""Text and categorical columns of a DataFrame, as an indicator for each level but the first."""

from typing import Any

import numpy as np

Levels = dict[int, list[Any]]  # by the column's position


def find_levels(X: Any, most: int) -> Levels:
    """Text that is all numbers stays a number, and text that mostly is has a slip in it."""
    if not hasattr(X, "iloc") or X.ndim != 2:
        return {}
    import pandas as pd

    found = {}
    for j, (name, column) in enumerate(X.items()):
        if column.dtype.kind not in "OU":
            continue
        if not isinstance(column.dtype, pd.CategoricalDtype):
            is_text = pd.to_numeric(column, errors="coerce").isna() & column.notna()
            if not is_text.any():
                continue
            if is_text.mean() < 0.5 and column[~is_text].nunique() > column[is_text].nunique():
                raise ValueError(
                    f"Column {name!r} is mostly numbers, but holds {column[is_text].iloc[0]!r}. "
                    "Correct that, or make it a factor with astype('category')."
                )
        found[j] = pd.Categorical(column).remove_unused_categories().categories.tolist()
        if len(found[j]) > most + 1:
            raise ValueError(
                f"Column {name!r} has {len(found[j]):,} levels; the limit is {most + 1}."
            )
    return found


def terms(names: list[str], levels: Levels) -> list[str]:
    """The names of the columns that ``encode`` makes."""
    return [
        term
        for j, name in enumerate(names)
        for term in ([f"{name}[{level}]" for level in levels[j][1:]] if j in levels else [name])
    ]


def encode(X: Any, levels: Levels) -> Any:
    if not levels:
        return X
    import pandas as pd

    columns = []
    for j, (name, column) in enumerate(pd.DataFrame(X).items()):
        if j not in levels:
            columns.append(column.to_numpy(float, na_value=np.nan))
            continue
        codes = pd.Index(levels[j]).get_indexer(column)
        if (codes < 0).any():
            row = int(codes.argmin())
            what = (
                "no value" if pd.isna(column.iloc[row]) else f"the new level {column.iloc[row]!r}"
            )
            raise ValueError(f"Column {name!r} has {what} in row {row} (counting from 0).")
        columns.append(codes[:, None] == np.arange(1, len(levels[j])))
    return np.column_stack(columns).astype(float, copy=False)
