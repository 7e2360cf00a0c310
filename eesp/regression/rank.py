"""Which columns add to those before them in each group, and what least squares leaves over."""

from typing import Any

import numpy as np

from eesp._core.jit import Flags, Floats, Ints
from eesp._core.least_squares import NEGLIGIBLE

# A column is redundant if the columns before it leave less than this share of its sum of squares.
_REDUNDANT = 1e-14
_ROUNDING = 1e-28  # and less than this share is rounding error, which must explain nothing
_NUMBERS_IN_A_BLOCK = 30_000  # so that a block stays in the processor's cache


def _triangle(data: Floats, members: Ints, weights: Floats | None) -> Floats:
    """R in the QR factorisation of these rows. It has the same inner products as they do."""
    width = len(data)
    size = max(_NUMBERS_IN_A_BLOCK // width, 4 * width)
    triangle: Any = np.zeros((width, width))
    for start in range(0, len(members), size):
        some = members[start : start + size]
        block = data.take(some, axis=1)
        if weights is not None:
            block *= np.sqrt(weights[some])
        triangle = np.linalg.qr(np.hstack([triangle.T, block]).T, mode="r")
    return triangle


def _gram_schmidt(triangle: Floats) -> tuple[float, Flags]:
    """The last column's residual sum of squares, and which of the others are not redundant."""
    units = np.abs(triangle).max(axis=0).clip(min=1)  # so that no square overflows
    columns = (triangle / units).T.copy()
    negligible = NEGLIGIBLE / units / units
    squares = np.vecdot(columns, columns)
    is_useful = np.zeros(len(columns) - 1, bool)
    for j, column in enumerate(columns[:-1]):
        left = column @ column
        is_useful[j] = left > max(_REDUNDANT * squares[j], negligible[j])
        if left > max(_ROUNDING * squares[j], negligible[j]):
            direction = column / np.sqrt(left)
            columns[j + 1 :] -= np.outer(columns[j + 1 :] @ direction, direction)
    unit = float(units[-1])
    return float(columns[-1] @ columns[-1]) * unit * unit, is_useful


def by_group(
    data: Floats, labels: Ints, n_groups: int, weights: Floats | None = None
) -> tuple[float, Flags]:
    """A partition's least-squares criterion, and each group's useful columns, shape (K, d)."""
    criterion = 0.0
    is_useful = np.zeros((n_groups, len(data) - 1), bool)
    for k in range(n_groups):
        members = np.flatnonzero(labels == k)
        residual, is_useful[k] = _gram_schmidt(_triangle(data, members, weights))
        criterion += residual
        if not is_useful[k].all():
            # One far or heavy row makes any columns look alike, so try with rows of equal size.
            sizes = np.maximum(data[:-1].max(axis=0), -data[:-1].min(axis=0)).clip(1e-150)
            is_useful[k] |= _gram_schmidt(_triangle(data, members, sizes**-2))[1]
    return criterion, is_useful
