"""k-means by spatial branch and bound, on a box around each centre: for many points, few columns.

A point whose nearest centre is the same all over the boxes is *settled*, and is counted exactly.
Any other costs at least its distance to the nearest box. Points are handled in the cells of a k-d
tree, which are opened only as the boxes shrink, so most nodes never look at single points.

This search is in neither paper.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.neighbors import KDTree

from eesp._core.geometry import nearest_centres
from eesp._core.jit import Floats, Ints, inlined, inner
from eesp._core.search import SEARCH_TOLERANCE
from eesp.kmeans.incumbent import Incumbent

_WORK_PER_CALL = 10_000_000
_OPEN_ABOVE = 0.5  # a cell is opened when its radius is above this share of the widest box's
_MASS, _SSE, _RADIUS, _MEAN = range(4)  # columns of a cell, and of a cluster's settled points
_PAUSED, _IMPROVED, _NEEDS_ROOM = range(3)


class _Stack(NamedTuple):
    """Boxes that wait, each with the settled sums, undecided cells and bound of its parent."""

    lows: Floats
    highs: Floats
    settled: Floats
    spans: Ints  # of the pool
    bounds: Floats
    pool: Ints
    sums: Floats  # the rest is scratch
    near: Floats
    opened: Ints


def _cells(points: Floats, weights: Floats) -> tuple[Floats, Ints]:
    """The nodes of a k-d tree and then the points, with the range of each one's children."""
    _, order, nodes, _ = KDTree(points, leaf_size=2).get_arrays()
    n_nodes, n = len(nodes), len(points)
    cells, children = np.zeros((n_nodes + n, _MEAN + points.shape[1])), np.zeros((n_nodes, 2), int)
    points, weights = points[order], weights[order]
    cells[n_nodes:, _MASS], cells[n_nodes:, _MEAN:] = weights, points
    children[:, 0], children[:, 1] = 2 * np.arange(n_nodes) + 1, 2 * np.arange(n_nodes) + 3
    leaves = slice(n_nodes // 2, n_nodes)
    children[leaves] = n_nodes + np.column_stack([nodes["idx_start"], nodes["idx_end"]])[leaves]
    for depth in range(n_nodes.bit_length()):
        level = slice(2**depth - 1, 2 ** (depth + 1) - 1)
        starts, sizes = nodes["idx_start"][level], (nodes["idx_end"] - nodes["idx_start"])[level]
        masses = np.add.reduceat(weights, starts)
        means = np.add.reduceat(weights[:, None] * points, starts) / masses[:, None]
        offsets = points - means.repeat(sizes, axis=0)
        means += (
            np.add.reduceat(weights[:, None] * offsets, starts) / masses[:, None]
        )  # their rounding
        squares = np.einsum("ij,ij->i", offsets, offsets)
        radii = np.sqrt(np.maximum.reduceat(squares, starts))
        cells[level] = np.column_stack(
            [masses, np.add.reduceat(weights * squares, starts), radii, means]
        )
    return cells, children


@inlined
def _owner(cell: Floats, lows: Floats, highs: Floats, near: Floats, d: int) -> tuple[int, float]:
    """The centre that is sure to be nearest to a whole cell, or -1; and the least squared
    distance."""
    owner, first, second = 0, np.inf, np.inf
    for k in range(len(lows)):
        square = 0.0
        for axis in range(d):
            x = cell[_MEAN + axis]
            gap = max(lows[k, axis] - x, x - highs[k, axis], 0.0)
            square += gap * gap
        near[k] = square
        second = min(second, max(first, square))
        owner, first = (k, square) if square < first else (owner, first)
    far = 0.0
    for axis in range(d):
        x = cell[_MEAN + axis]
        gap = max(x - lows[owner, axis], highs[owner, axis] - x)
        far += gap * gap
    if far <= second and cell[_RADIUS] > 0.0:
        far = (math.sqrt(far) + 2 * cell[_RADIUS]) ** 2
    return owner if far <= second else -1, first


@inlined
def _settle(cell: Floats, settled: Floats, sums: Floats, d: int) -> None:
    """Merge a cell into ``sums``, whose mean is measured from the cluster's earlier one, or from
    its first cell. No square is subtracted, so nothing cancels."""
    if settled[_MASS] + sums[_MASS] == 0.0:
        for axis in range(d):
            settled[_MEAN + axis] = cell[_MEAN + axis]
    inverse, square = 1.0 / (sums[_MASS] + cell[_MASS]), 0.0
    keep, take = sums[_MASS] * inverse, cell[_MASS] * inverse
    for axis in range(d):
        offset = cell[_MEAN + axis] - settled[_MEAN + axis]
        square += (offset - sums[_MEAN + axis]) ** 2
        sums[_MEAN + axis] = keep * sums[_MEAN + axis] + take * offset
    sums[_MASS] += cell[_MASS]
    sums[_SSE] += cell[_SSE] + cell[_MASS] * keep * square


@inlined
def _bound(
    cells: Floats, children: Ints, stack: _Stack, top: int, d: int
) -> tuple[float, float, int]:
    """Sort a node's cells. Returns its bound, the settled points' own SSE, and the cells seen."""
    lows, highs, settled, sums = stack.lows[top], stack.highs[top], stack.settled[top], stack.sums
    widest = 0.0
    for k in range(len(lows)):
        for j in range(_MEAN + d):
            sums[k, j] = 0.0
        for axis in range(d):
            widest = max(widest, highs[k, axis] - lows[k, axis])
    start, stop = stack.spans[top]
    end, seen, bound = stop, 0, 0.0
    for place in range(start, stop):
        stack.opened[0], waiting = stack.pool[place], 1
        while waiting:
            waiting, seen = waiting - 1, seen + 1
            index = stack.opened[waiting]
            cell = cells[index]
            owner, square = _owner(cell, lows, highs, stack.near, d)
            if owner >= 0:
                _settle(cell, settled[owner], sums[owner], d)
            elif cell[_RADIUS] > _OPEN_ABOVE * widest / 2:
                for child in range(children[index, 0], children[index, 1]):
                    stack.opened[waiting], waiting = child, waiting + 1
            else:
                stack.pool[end], end = index, end + 1
                square *= cell[_MASS]
                if cell[_SSE] > 0.0:  # Minkowski's inequality
                    square = max(math.sqrt(square) - math.sqrt(cell[_SSE]), 0.0) ** 2
                bound += square
    stack.spans[top, 0], stack.spans[top, 1] = stop, end
    own = 0.0
    for k in range(len(lows)):
        earlier = settled[k, _MASS]
        mass = settled[k, _MASS] = earlier + sums[k, _MASS]
        if mass == 0.0:
            continue
        settled[k, _SSE] += sums[k, _SSE]
        for axis in range(d):
            shift = sums[k, _MEAN + axis] * (sums[k, _MASS] / mass)
            settled[k, _SSE] += earlier * shift * sums[k, _MEAN + axis]
            mean = settled[k, _MEAN + axis] = settled[k, _MEAN + axis] + shift
            bound += mass * max(lows[k, axis] - mean, mean - highs[k, axis], 0.0) ** 2
        own += settled[k, _SSE]
    return bound + own, own, seen


@inner
def _shrink(stack: _Stack, top: int, slack: float) -> None:
    """A centre cannot stray so far from its settled points that this alone uses up the slack."""
    lows, highs, settled = stack.lows[top], stack.highs[top], stack.settled[top]
    for k in range(len(lows)):
        for axis in range(lows.shape[1]):
            mean = settled[k, _MEAN + axis]
            gap = max(lows[k, axis] - mean, mean - highs[k, axis], 0.0)
            reach = math.sqrt(gap * gap + slack / settled[k, _MASS])
            lows[k, axis] = min(max(lows[k, axis], mean - reach), highs[k, axis])
            highs[k, axis] = max(min(highs[k, axis], mean + reach), lows[k, axis])


@inner
def _halve(stack: _Stack, top: int) -> int:
    """Split the widest side; returns the new top. Centres are kept in order of first coordinate."""
    lows, highs, (n_clusters, d) = stack.lows, stack.highs, stack.lows.shape[1:]
    cluster, side, widest = 0, 0, -1.0
    for k in range(n_clusters):
        for j in range(_MEAN + d):
            stack.settled[top + 1, k, j] = stack.settled[top, k, j]
        for axis in range(d):
            lows[top + 1, k, axis], highs[top + 1, k, axis] = (
                lows[top, k, axis],
                highs[top, k, axis],
            )
            if highs[top, k, axis] - lows[top, k, axis] > widest:
                cluster, side, widest = k, axis, highs[top, k, axis] - lows[top, k, axis]
    stack.spans[top + 1, 0], stack.spans[top + 1, 1] = stack.spans[top]
    stack.bounds[top + 1] = stack.bounds[top]
    low, high = lows[top, cluster, side], highs[top, cluster, side]
    middle = low + widest / 2
    highs[top, cluster, side] = middle if middle < high else low  # adjacent floats part for good
    lows[top + 1, cluster, side] = middle if middle > low else high
    for k in range(n_clusters):
        if side == 0 and k < cluster:
            highs[top, k, 0] = min(highs[top, k, 0], highs[top, cluster, 0])
        elif side == 0 and k > cluster:
            lows[top + 1, k, 0] = max(lows[top + 1, k, 0], lows[top + 1, cluster, 0])
    return top + 1


@inner
def _advance(
    cells: Floats, children: Ints, stack: _Stack, top: int, best: float
) -> tuple[int, int]:
    """Work for a while. After ``_IMPROVED``, the row above the top holds the better centres."""
    (n_clusters, d), work = stack.lows.shape[1:], 0
    cutoff, n = best * (1.0 - SEARCH_TOLERANCE), len(cells) - len(children)
    while top >= 0 and work < _WORK_PER_CALL:
        if stack.spans[top, 1] + n > len(stack.pool) or top + 2 > len(stack.bounds):
            return top, _NEEDS_ROOM
        if d == 2:  # a constant size unrolls the commonest case
            bound, own, seen = _bound(cells, children, stack, top, 2)
        else:
            bound, own, seen = _bound(cells, children, stack, top, d)
        work += (seen + 4) * n_clusters * (d + 2)
        if bound >= cutoff:
            top -= 1
        elif stack.spans[top, 0] == stack.spans[top, 1] and own < cutoff:
            return top - 1, _IMPROVED
        else:
            stack.bounds[top] = max(stack.bounds[top], bound)
            _shrink(stack, top, cutoff - bound)
            top = _halve(stack, top)
    return top, _PAUSED


def _doubled(array: np.ndarray) -> np.ndarray:
    return np.concatenate([array, np.empty_like(array)])


def _first_stack(points: Floats, K: int) -> _Stack:
    (n, d), rows = points.shape, 64
    return _Stack(
        np.tile(points.min(axis=0), (rows, K, 1)),
        np.tile(points.max(axis=0), (rows, K, 1)),
        np.zeros((rows, K, _MEAN + d)),
        np.tile([0, 1], (rows, 1)),
        np.zeros(rows),
        np.zeros(2 * n, np.int64),
        np.zeros((K, _MEAN + d)),
        np.zeros(K),
        np.zeros(128, np.int64),
    )


def search(incumbent: Incumbent) -> Iterator[None]:
    """Pauses after each slice of work, and ends when the incumbent is certified."""
    points, K = incumbent.points, incumbent.n_clusters
    cells, children = _cells(points, incumbent.weights)
    stack = _first_stack(points, K)
    top = 0
    while True:
        top, outcome = _advance(cells, children, stack, top, incumbent.cutoff)
        if outcome == _IMPROVED:
            incumbent.offer(nearest_centres(points, stack.settled[top + 1, :, _MEAN:]))
        elif outcome == _NEEDS_ROOM and top + 2 > len(stack.bounds):
            stack = _Stack(*map(_doubled, stack[:5]), *stack[5:])  # type: ignore[call-arg]
        elif outcome == _NEEDS_ROOM:
            stack = stack._replace(pool=_doubled(stack.pool))
        ceiling = incumbent.cutoff * (1 - SEARCH_TOLERANCE)
        incumbent.raise_bound(stack.bounds[: top + 1].min(initial=ceiling))
        if top < 0:
            return
        yield
