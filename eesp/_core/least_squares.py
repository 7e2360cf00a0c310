"""Least squares that takes one row at a time, by Givens rotations without square roots.

Write the cross products of [design, response] as Uᵀ D U, where U is triangular with a unit diagonal
and D is diagonal. A *factor* holds both in one square array: the pivots D on the diagonal, and the
multipliers U above it. With d columns in the design, ``factor[d, d]`` is the residual sum of
squares (RSS).

No raw sum of squares is formed, so large offsets do no harm. A column that adds nothing to those
before it keeps a zero pivot, which makes rank-deficient groups exact. There may be several
responses, ``width`` columns in all: a k-means cluster regresses its points on a constant. The
arguments ``row`` and ``block`` are working space, and are overwritten.

Gentleman (1973), Journal of the Institute of Mathematics and its Applications 12.
"""

import math

import numpy as np

from eesp._core.jit import Floats, inlined, kernel, variable
from eesp._core.search import ROUNDOFF
from eesp._core.sums import dot

# Rows are taken in blocks that stay in the processor's cache.
BLOCK = 512
# In columns of order one, anything smaller than the root of this is rounding error.
NEGLIGIBLE = 1e-22


@inlined
def rise(
    factor: Floats, units: Floats, i: int, weight: float, row: Floats, d: int, width: int
) -> float:
    """What row ``i`` of ``units`` would add to the RSS: its squared residual over 1 + leverage.

    A row that brings a direction that the factor lacks is fitted exactly, and adds nothing.
    """
    leverage = 0.0
    for j in range(d):
        x = units[i, j]
        for earlier in range(j):
            x -= row[earlier] * factor[earlier, j]
        row[j] = x
        if factor[j, j] > 0.0:
            leverage += x * x / factor[j, j]
        elif weight * x * x > NEGLIGIBLE:
            return 0.0
    square = 0.0
    for response in range(d, width):
        residual = units[i, response]
        for j in range(d):
            residual -= row[j] * factor[j, response]
        square += residual * residual
    return weight * square / (1.0 + weight * leverage)


@inlined
def add_row(
    source: Floats,
    target: Floats,
    row: Floats,
    weight: float,
    d: int,
    width: int,
    negligible: float,
) -> None:
    """Write in ``target`` the factor ``source`` with ``row`` added. The two may be one array.

    Each rotation removes one column from the row, and lowers the weight of what is left. An empty
    pivot stays empty unless the row would add more than ``negligible`` to it.
    """
    for j in range(d):
        x = row[j]
        pivot = source[j, j]
        gain = weight * x * x
        keep = 1.0  # the rotation's weight on the old multipliers
        take = 0.0  # and on the new row
        if pivot > 0.0 or gain > negligible:
            inverse = 1.0 / (pivot + gain)
            keep = pivot * inverse
            take = weight * x * inverse
            weight *= keep
            pivot += gain
        target[j, j] = pivot
        for later in range(j + 1, width):
            value = row[later]
            multiplier = source[j, later]
            row[later] = value - x * multiplier
            target[j, later] = keep * multiplier + take * value
    total = source[d, d]
    for response in range(d, width):
        total += weight * row[response] * row[response]
    target[d, d] = total


@kernel
def add_unit(factor: Floats, units: Floats, i: int, row: Floats, negligible: float) -> None:
    """Add row ``i`` of ``units``, shape (n, d + 1), in place."""
    for j in range(len(row)):
        row[j] = units[i, j]
    if len(row) == 3:  # a constant size unrolls the commonest case
        add_row(factor, factor, row, 1.0, variable(2), variable(3), negligible)
    else:
        add_row(factor, factor, row, 1.0, len(row) - 1, len(row), negligible)


@inlined
def clear(factor: Floats) -> None:
    """Make this the factor of no rows."""
    for j in range(len(factor)):
        for later in range(j, len(factor)):
            factor[j, later] = 0.0


@kernel
def add_rows(factor: Floats, data: Floats, roots: Floats, block: Floats, row: Floats) -> float:
    """Add every unit, weighted by the square of ``roots``; return the total weight.

    ``data`` has shape (d + 1, n). Each block of units is reduced by modified Gram-Schmidt to d + 1
    rows, which are then added singly.
    """
    d = len(data) - 1
    n = len(roots)
    total = 0.0
    for start in range(0, n, BLOCK):
        size = min(BLOCK, n - start)
        scale = roots[start : start + size]
        total += dot(scale, scale)
        for j in range(d + 1):
            column = data[j, start : start + size]
            for i in range(size):
                block[j, i] = scale[i] * column[i]
        for j in range(d + 1):
            left = block[j, :size]
            pivot = dot(left, left)
            if j < d and pivot <= NEGLIGIBLE * size:
                continue
            for earlier in range(j):
                row[earlier] = 0.0
            row[j] = 1.0
            for later in range(j + 1, d + 1):
                right = block[later, :size]
                multiplier = dot(left, right) / pivot
                row[later] = multiplier
                for i in range(size):
                    right[i] -= multiplier * left[i]
            add_row(factor, factor, row, pivot, d, d + 1, NEGLIGIBLE)
    return total


@inlined
def solve(factor: Floats, coefficients: Floats) -> None:
    """Fill ``coefficients`` by back substitution. A column that cannot be estimated gets a zero."""
    d = len(coefficients)
    for j in range(d - 1, -1, -1):
        value = factor[j, d]
        for later in range(j + 1, d):
            value -= factor[j, later] * coefficients[later]
        coefficients[j] = value


@inlined
def has_full_rank(factor: Floats) -> bool:
    """Whether the rows so far determine every coefficient."""
    smallest = np.inf
    for j in range(len(factor) - 1):
        smallest = min(smallest, factor[j, j])
    return smallest > 0.0


@inlined
def rounding_error(factor: Floats, norms: Floats, count: float, d: int) -> float:
    """How far the root of a factor's RSS may be from that of its ``count`` rows.

    ``norms`` are at least the columns' sums of squares. The factor is exact for columns that are
    each off by a few roundoffs of their length, times the root of the count. That moves the root of
    the RSS by as much of the response, times the condition of the design; and the condition is at
    most about the root of the product of norm over pivot. It is infinite where a pivot is missing.
    """
    square = norms[d]
    for j in range(d):
        square *= norms[j] / factor[j, j] if norms[j] > 0.0 else 1.0
    return ROUNDOFF * (8 * d + 4 * math.sqrt(count)) * math.sqrt(square)


@inlined
def at_least(rss: float, error: float) -> float:
    """A lower bound on a sum of squares, if the root of ``rss`` is within ``error`` of its root."""
    root = math.sqrt(rss) - error
    return root * root if 0.0 < root < np.inf else 0.0
