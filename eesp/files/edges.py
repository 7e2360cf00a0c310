"""A map's adjacency, from a file with a row for each pair of areas that touch."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from eesp._core.columns.cells import folded
from eesp.files import reading
from eesp.files.account import listed
from eesp.files.table import Table


def _names(table: Table, j: int) -> pd.Index:
    """A column's cells as names, in which letter case, padding and leading zeros do not count."""
    cells = pd.Index([folded(cell) for cell in table.text(j)])
    return cells.str.replace(r"^0*(\d+)(\.0*)?$", r"\1", regex=True)


def _pairs(path: str, encoding: str | None) -> tuple[np.ndarray, np.ndarray]:
    """The first two columns of names, shape (pairs, 2), with a header if any; and their rows."""
    table = reading.read(path, encoding=encoding)
    columns = [j for j, name in enumerate(table.names) if name][:2]
    if len(columns) < 2:
        raise ValueError(f"{path} needs two columns, with the names of two rows that touch.")
    pairs = np.column_stack([_names(table, j) for j in columns])
    if not table.has_header:
        return pairs, table.lines
    # In a file of words, nothing but the data's own names can tell a header from a pair.
    header = [folded(table.names[j]) for j in columns]
    return np.vstack([header, pairs]), np.append(0, table.lines)


def adjacency(path: str, data: Table, encoding: str | None = None) -> tuple[coo_array, int]:
    """The adjacency of the rows of ``data``, and the column in which it has their names.

    That is the column that holds most of the names in the file. A pair may be listed in either
    order, or more than once.
    """
    pairs, lines = _pairs(path, encoding)
    candidates = [_names(data, j) for j in range(len(data.names))]
    paired = pd.Index(pairs.ravel()).unique()
    column = int(np.argmax([paired.isin(names).sum() for names in candidates]))
    names = candidates[column]
    if not paired.isin(names).any():
        raise ValueError(
            f"No column of the data holds the names in {path}, such as {pairs[-1, 0]!r}. "
            "Add a column that names each row."
        )
    repeated = names[names.duplicated() & names.isin(paired)]
    if len(repeated):
        raise ValueError(f"Column {data.names[column]!r} names two rows {repeated[0]!r}.")
    row_of = pd.Series(np.arange(len(names)), names)[~names.duplicated()]
    rows = row_of.reindex(pairs.ravel(), fill_value=-1).to_numpy().reshape(-1, 2)
    is_header = (lines == 0) & (rows < 0).all(axis=1)
    is_pair = ~is_header & (pairs != "").all(axis=1)  # an island may be listed with no neighbour
    unknown = np.argwhere((rows < 0) & is_pair[:, None])
    if len(unknown):
        place, side = unknown[0]
        raise ValueError(
            f"Row {max(lines[place], 1)} of {path} names {pairs[place, side]!r}, "
            f"which is not in the column {data.names[column]!r}."
        )
    shape = (len(names), len(names))
    return coo_array((np.ones(is_pair.sum()), rows[is_pair].T), shape=shape), column


def islands(graph: csr_array, lines: np.ndarray) -> list[str]:
    """A note on the rows that no path joins to the largest piece of the map, if there are any."""
    piece_of = connected_components(graph, directed=False)[1]
    cut_off = lines[piece_of != np.bincount(piece_of).argmax()]
    if not len(cut_off):
        return []
    rows = listed(cut_off.tolist())
    return [f"Rows on islands, which cannot share a cluster with the mainland: {rows}."]
