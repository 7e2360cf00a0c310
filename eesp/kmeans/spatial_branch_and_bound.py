"""k-means by spatial branch and bound, on a box around each centre: for many points, few columns.

A point whose nearest centre is the same all over the boxes is *settled*, and is counted exactly.
Any other costs at least its distance to the nearest box. Points are handled in the cells of a k-d
tree, which are opened only as the boxes shrink, so most nodes never look at single points.

A node of the search is a set of K boxes. If its lower bound is below the best cost so far, its
widest side is halved, and the two children are searched depth first. A cell that is settled at a
node is settled at all its descendants, so each node hands on only the cells that are undecided.

This search is in neither paper.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.neighbors import KDTree

from eesp._core.geometry import nearest_centres
from eesp._core.jit import Floats, Ints, inlined, kernel
from eesp._core.search import SEARCH_TOLERANCE
from eesp.kmeans.incumbent import Incumbent

_WORK_PER_CALL = 10_000_000
_OPEN_ABOVE = 0.5  # a cell is opened when its radius is above this share of the widest box's
# A cell is a row of these columns, with its mean in the last d. Its radius is the greatest distance
# from that mean to one of its points. A cluster's settled points are summarised in the same way.
_MASS, _SSE, _RADIUS, _MEAN = range(4)
_START, _STOP = range(2)  # columns of an array of ranges
_PAUSED, _IMPROVED, _NEEDS_ROOM = range(3)  # the reasons for which `_advance` returns
_FIRST_ROWS = 64  # of the stack, which doubles whenever it is full
_MOST_OPENED = 128  # cells that can wait at once: about one for each level of the k-d tree


class _Stack(NamedTuple):
    """The nodes that wait to be searched, one to a row. The last, or *top*, is searched first.

    A node starts with its parent's settled points, undecided cells and bound.
    """

    lows: Floats  # (rows, K, d): the lower corners of the boxes
    highs: Floats  # (rows, K, d): their upper corners
    settled: Floats  # (rows, K, 3 + d): a summary of each cluster's settled points
    spans: Ints  # (rows, 2): the range of the pool that lists the node's undecided cells
    bounds: Floats  # (rows,)
    pool: Ints  # numbers of cells
    # Working space for one node:
    sums: Floats  # (K, 3 + d): a summary of the points that it has newly settled
    opened: Ints  # the cells that it has yet to look at


def _summaries(points: Floats, weights: Floats, starts: Ints, sizes: Ints) -> Floats:
    """The cells of some consecutive blocks of points, which together hold them all."""
    masses = np.add.reduceat(weights, starts)
    means = np.add.reduceat(weights[:, None] * points, starts) / masses[:, None]
    offsets = points - means.repeat(sizes, axis=0)
    # A second pass corrects the rounding error of the means.
    means += np.add.reduceat(weights[:, None] * offsets, starts) / masses[:, None]
    squares = np.einsum("ij,ij->i", offsets, offsets)
    sums_of_squares = np.add.reduceat(weights * squares, starts)
    radii = np.sqrt(np.maximum.reduceat(squares, starts))
    return np.column_stack([masses, sums_of_squares, radii, means])


def _cells(points: Floats, weights: Floats) -> tuple[Floats, Ints]:
    """The cells of a k-d tree, and for each of its nodes the range of the cells that it opens into.

    The tree's nodes come first, level by level from the root. After them, each point is a cell too.
    """
    _, order, nodes, _ = KDTree(points, leaf_size=2).get_arrays()
    points = points[order]
    weights = weights[order]
    starts = nodes["idx_start"]
    stops = nodes["idx_end"]
    n, d = points.shape
    n_nodes = len(nodes)

    cells = np.zeros((n_nodes + n, _MEAN + d))
    for depth in range(n_nodes.bit_length()):
        level = slice(2**depth - 1, 2 ** (depth + 1) - 1)
        cells[level] = _summaries(points, weights, starts[level], stops[level] - starts[level])
    cells[n_nodes:, _MASS] = weights
    cells[n_nodes:, _MEAN:] = points

    # Node j opens into nodes 2 j + 1 and 2 j + 2, and a leaf opens into its points.
    children = 2 * np.arange(n_nodes)[:, None] + np.array([1, 3])
    leaves = slice(n_nodes // 2, n_nodes)
    children[leaves, _START] = n_nodes + starts[leaves]
    children[leaves, _STOP] = n_nodes + stops[leaves]
    return cells, children


@inlined
def _owner(cell: Floats, lows: Floats, highs: Floats, d: int) -> tuple[int, float]:
    """The cluster whose centre is sure to be the nearest to every point of a cell, or -1 if none.

    The second result is the squared distance from the cell's mean to the nearest box. That box owns
    the cell if even its far corner is nearer than any other box, with the cell's diameter to spare.
    """
    owner = 0
    first = np.inf  # the squared distances to the nearest box and to the second nearest
    second = np.inf
    for k in range(len(lows)):
        square = 0.0
        for axis in range(d):
            x = cell[_MEAN + axis]
            gap = max(lows[k, axis] - x, x - highs[k, axis], 0.0)
            square += gap * gap
        second = min(second, max(first, square))
        if square < first:
            owner = k
            first = square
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
    """Merge a cell into ``sums``, the summary of the points that one cluster gains at this node.

    The mean in ``sums`` is measured from that in ``settled``. If the cluster is still empty, that
    origin is first moved to the cell. No square is subtracted, so nothing cancels.
    """
    if settled[_MASS] + sums[_MASS] == 0.0:
        for axis in range(d):
            settled[_MEAN + axis] = cell[_MEAN + axis]
    inverse = 1.0 / (sums[_MASS] + cell[_MASS])
    old_share = sums[_MASS] * inverse
    new_share = cell[_MASS] * inverse
    square = 0.0
    for axis in range(d):
        offset = cell[_MEAN + axis] - settled[_MEAN + axis]
        square += (offset - sums[_MEAN + axis]) ** 2
        sums[_MEAN + axis] = old_share * sums[_MEAN + axis] + new_share * offset
    sums[_MASS] += cell[_MASS]
    sums[_SSE] += cell[_SSE] + cell[_MASS] * old_share * square


@inlined
def _sort_cells(
    cells: Floats, children: Ints, stack: _Stack, top: int, d: int
) -> tuple[float, int]:
    """Settle, open or hand on each of the cells that the top node's parent left undecided.

    Settled cells are merged into ``stack.sums``. Those that stay undecided are added to the pool,
    and become the node's span. It returns a lower bound on their cost, and how many cells it saw.
    """
    lows = stack.lows[top]
    highs = stack.highs[top]
    settled = stack.settled[top]
    sums = stack.sums
    widest = 0.0
    for k in range(len(lows)):
        for j in range(_MEAN + d):
            sums[k, j] = 0.0
        for axis in range(d):
            widest = max(widest, highs[k, axis] - lows[k, axis])
    start, stop = stack.spans[top]
    end = stop
    n_seen = 0
    bound = 0.0
    for place in range(start, stop):
        stack.opened[0] = stack.pool[place]
        n_waiting = 1
        while n_waiting:
            n_waiting -= 1
            n_seen += 1
            index = stack.opened[n_waiting]
            cell = cells[index]
            owner, square = _owner(cell, lows, highs, d)
            if owner >= 0:
                _settle(cell, settled[owner], sums[owner], d)
            elif cell[_RADIUS] > _OPEN_ABOVE * widest / 2:
                for child in range(children[index, _START], children[index, _STOP]):
                    stack.opened[n_waiting] = child
                    n_waiting += 1
            else:
                stack.pool[end] = index
                end += 1
                cost = square * cell[_MASS]
                # By Minkowski's inequality, spreading the mass out from its mean lowers the root of
                # its cost by at most the root of the cell's own sum of squares.
                if cell[_SSE] > 0.0:
                    cost = max(math.sqrt(cost) - math.sqrt(cell[_SSE]), 0.0) ** 2
                bound += cost
    stack.spans[top, _START] = stop
    stack.spans[top, _STOP] = end
    return bound, n_seen


@inlined
def _bound(
    cells: Floats, children: Ints, stack: _Stack, top: int, d: int
) -> tuple[float, float, int]:
    """Bring the top node's settled points up to date, and bound its cost from below.

    It returns the bound, the settled points' sum of squares, and the number of cells seen. The
    bound adds three costs: the undecided cells', that sum of squares, and that of moving each
    cluster's centre from the mean of its settled points into its box.
    """
    bound, n_seen = _sort_cells(cells, children, stack, top, d)
    lows = stack.lows[top]
    highs = stack.highs[top]
    settled = stack.settled[top]
    sums = stack.sums
    settled_sse = 0.0
    for k in range(len(lows)):
        earlier_mass = settled[k, _MASS]
        mass = earlier_mass + sums[k, _MASS]
        if mass == 0.0:
            continue
        settled[k, _MASS] = mass
        settled[k, _SSE] += sums[k, _SSE]
        for axis in range(d):
            shift = sums[k, _MEAN + axis] * (sums[k, _MASS] / mass)
            settled[k, _SSE] += earlier_mass * shift * sums[k, _MEAN + axis]
            mean = settled[k, _MEAN + axis] + shift
            settled[k, _MEAN + axis] = mean
            bound += mass * max(lows[k, axis] - mean, mean - highs[k, axis], 0.0) ** 2
        settled_sse += settled[k, _SSE]
    return bound + settled_sse, settled_sse, n_seen


@kernel
def _shrink(stack: _Stack, top: int, slack: float) -> None:
    """Trim the top node's boxes, given that its cost may exceed its bound by at most ``slack``.

    A centre at a distance r from the mean of its settled points costs their mass times r², which
    limits how far it can be.
    """
    lows = stack.lows[top]
    highs = stack.highs[top]
    settled = stack.settled[top]
    for k in range(len(lows)):
        for axis in range(lows.shape[1]):
            mean = settled[k, _MEAN + axis]
            gap = max(lows[k, axis] - mean, mean - highs[k, axis], 0.0)
            reach = math.sqrt(gap * gap + slack / settled[k, _MASS])
            lows[k, axis] = min(max(lows[k, axis], mean - reach), highs[k, axis])
            highs[k, axis] = max(min(highs[k, axis], mean + reach), lows[k, axis])


@inlined
def _duplicate(stack: _Stack, top: int) -> None:
    """Copy the top node to the row above it."""
    _, n_clusters, d = stack.lows.shape
    for k in range(n_clusters):
        for j in range(_MEAN + d):
            stack.settled[top + 1, k, j] = stack.settled[top, k, j]
        for axis in range(d):
            stack.lows[top + 1, k, axis] = stack.lows[top, k, axis]
            stack.highs[top + 1, k, axis] = stack.highs[top, k, axis]
    stack.spans[top + 1, _START] = stack.spans[top, _START]
    stack.spans[top + 1, _STOP] = stack.spans[top, _STOP]
    stack.bounds[top + 1] = stack.bounds[top]


@kernel
def _halve(stack: _Stack, top: int) -> None:
    """Halve the top node's widest side. The upper half goes in the next row of the stack."""
    lows = stack.lows
    highs = stack.highs
    _, n_clusters, d = lows.shape
    cluster = 0
    side = 0
    widest = -1.0
    for k in range(n_clusters):
        for axis in range(d):
            width = highs[top, k, axis] - lows[top, k, axis]
            if width > widest:
                cluster = k
                side = axis
                widest = width
    _duplicate(stack, top)
    low = lows[top, cluster, side]
    high = highs[top, cluster, side]
    middle = low + widest / 2
    # If no float lies between the ends, each half gets one end, so that the search must finish.
    highs[top, cluster, side] = middle if middle < high else low
    lows[top + 1, cluster, side] = middle if middle > low else high
    # Centres are kept in the order of their first coordinates, so that no relabelling is searched.
    if side == 0:
        for k in range(cluster):
            highs[top, k, 0] = min(highs[top, k, 0], highs[top, cluster, 0])
        for k in range(cluster + 1, n_clusters):
            lows[top + 1, k, 0] = max(lows[top + 1, k, 0], lows[top + 1, cluster, 0])


@kernel
def _advance(
    cells: Floats, children: Ints, stack: _Stack, top: int, best: float
) -> tuple[int, int]:
    """Search for a partition that costs less than ``best``, for one slice of work at most.

    It returns the new top, which is -1 if no node is left, and its reason for returning. After
    ``_IMPROVED``, the settled means in the row above the top are the centres of such a partition.
    """
    _, n_clusters, d = stack.lows.shape
    n_points = len(cells) - len(children)
    cutoff = best * (1.0 - SEARCH_TOLERANCE)
    work = 0
    while top >= 0 and work < _WORK_PER_CALL:
        if stack.spans[top, _STOP] + n_points > len(stack.pool) or top + 2 > len(stack.bounds):
            return top, _NEEDS_ROOM
        if d == 2:  # a constant size unrolls the commonest case
            bound, settled_sse, n_seen = _bound(cells, children, stack, top, 2)
        else:
            bound, settled_sse, n_seen = _bound(cells, children, stack, top, d)
        work += (n_seen + 4) * n_clusters * (d + 2)
        is_all_settled = stack.spans[top, _START] == stack.spans[top, _STOP]
        if bound >= cutoff:
            top -= 1
        elif is_all_settled and settled_sse < cutoff:
            return top - 1, _IMPROVED
        else:
            stack.bounds[top] = max(stack.bounds[top], bound)
            _shrink(stack, top, cutoff - bound)
            _halve(stack, top)
            top += 1
    return top, _PAUSED


def _doubled(array: np.ndarray) -> np.ndarray:
    """A copy with room for as many rows again."""
    return np.concatenate([array, np.empty_like(array)])


def _with_room(stack: _Stack, top: int) -> _Stack:
    """The stack with more rows if those have run out, and otherwise with a larger pool."""
    if top + 2 <= len(stack.bounds):
        return stack._replace(pool=_doubled(stack.pool))
    return stack._replace(
        lows=_doubled(stack.lows),
        highs=_doubled(stack.highs),
        settled=_doubled(stack.settled),
        spans=_doubled(stack.spans),
        bounds=_doubled(stack.bounds),
    )


def _first_stack(points: Floats, K: int) -> _Stack:
    """A stack whose row 0 is the root: each box holds all the points, and cell 0 is undecided."""
    n, d = points.shape
    return _Stack(
        lows=np.tile(points.min(axis=0), (_FIRST_ROWS, K, 1)),
        highs=np.tile(points.max(axis=0), (_FIRST_ROWS, K, 1)),
        settled=np.zeros((_FIRST_ROWS, K, _MEAN + d)),
        spans=np.tile([0, 1], (_FIRST_ROWS, 1)),
        bounds=np.zeros(_FIRST_ROWS),
        pool=np.zeros(2 * n, np.int64),
        sums=np.zeros((K, _MEAN + d)),
        opened=np.zeros(_MOST_OPENED, np.int64),
    )


def search(incumbent: Incumbent) -> Iterator[None]:
    """Work until the incumbent is certified, pausing after each slice of work."""
    points = incumbent.points
    cells, children = _cells(points, incumbent.weights)
    stack = _first_stack(points, incumbent.n_clusters)
    top = 0
    while True:
        top, reason = _advance(cells, children, stack, top, incumbent.cutoff)
        if reason == _IMPROVED:
            incumbent.offer(nearest_centres(points, stack.settled[top + 1, :, _MEAN:]))
        elif reason == _NEEDS_ROOM:
            stack = _with_room(stack, top)
        # A partition lies either in a node that still waits, or in one that reached this cutoff.
        ceiling = incumbent.cutoff * (1 - SEARCH_TOLERANCE)
        incumbent.raise_bound(stack.bounds[: top + 1].min(initial=ceiling))
        if top < 0:
            return
        yield
