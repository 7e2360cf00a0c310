"""Exact k-means on a forest, where a partition is a choice of edges to cut.

Points are numbered in preorder, so a subtree is a range. A block is named by its *head*, the point
nearest the root. The roots are heads already, and the search tries every increasing sequence of
further heads, cutting each from its parent. In that order each cut takes a whole subtree out of one
block. Its *gain*, the fall in the sum of squares, then needs only the weights and the means of the
subtree and the block.

This is the scaffold optimum of Raykov and Little, section 3.2, where the scaffold has no cycle.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components, depth_first_order

from eesp._core.geometry import centroids, sse
from eesp._core.jit import Floats, Ints, inlined, kernel
from eesp._core.search import SEARCH_TOLERANCE, Deadline, Solution
from eesp.scaffold.costs import sum_of_squares
from eesp.scaffold.graphs import Graph, from_edges

_WORK_PER_CALL = 100_000_000
# Gains are subtracted from the total, so they only screen; what passes is summed directly.
_SCREEN = 1e-12


class _Forest(NamedTuple):
    """The points in preorder, and a summary of the subtree at each."""

    points: Floats  # (n, d)
    weights: Floats  # (n,)
    ends: Ints  # (n,): the subtree at i is range(i, ends[i])
    subtree_weights: Floats  # (n,)
    subtree_means: Floats  # (d, n), measured from the first point
    n_trees: int


class _Cuts(NamedTuple):
    """The state of the search. Block b is the subtree at ``heads[b]``, less the later blocks.

    Row b of ``block_weights``, ``block_means`` and ``values`` is the state before block b is cut.
    """

    heads: Ints  # (k,)
    best_heads: Ints  # (k,)
    block_weights: Floats  # (k, k)
    block_means: Floats  # (k, k, d)
    values: Floats  # (k,) sums of squares
    # The rest is scratch space, with an entry for each point.
    owners: Ints
    members: Ints
    gains: Floats


@kernel
def _assign(forest: _Forest, heads: Ints, owners: Ints) -> None:
    """Write each point's block into ``owners``."""
    for block in range(len(heads)):
        for i in range(heads[block], forest.ends[heads[block]]):
            owners[i] = block


@kernel
def _direct_value(forest: _Forest, cuts: _Cuts) -> float:
    """The sum of squares of the current cuts, computed from the points themselves."""
    _assign(forest, cuts.heads, cuts.owners)
    total = 0.0
    for block in range(len(cuts.heads)):
        count = 0
        for i in range(cuts.heads[block], forest.ends[cuts.heads[block]]):
            if cuts.owners[i] == block:
                cuts.members[count] = i
                count += 1
        total += sum_of_squares(forest.points, forest.weights, cuts.members[:count])
    return total


@kernel
def _fill_gains(forest: _Forest, weight: float, mean: Floats, low: int, gains: Floats) -> float:
    """Fill ``gains`` for the subtrees at ``low``, ``low + 1`` and so on, and return the largest.

    They are cut from a block with this total weight and mean. The loops are kept apart so that the
    compiler can vectorise them.
    """
    for i in range(len(gains)):
        gains[i] = 0.0
    for axis in range(len(mean)):
        means = forest.subtree_means[axis, low:]
        centre = mean[axis]
        for i in range(len(gains)):
            gains[i] += (means[i] - centre) * (means[i] - centre)
    taken = forest.subtree_weights[low:]
    for i in range(len(gains)):
        gains[i] *= taken[i] * weight / (weight - taken[i])
    most = 0.0
    for i in range(len(gains)):
        most = max(most, gains[i])
    return most


@kernel
def _owner(forest: _Forest, heads: Ints, n_blocks: int, i: int) -> int:
    """Which of the first ``n_blocks`` blocks holds point ``i``."""
    block = n_blocks - 1
    while not heads[block] <= i < forest.ends[heads[block]]:
        block -= 1
    return block


@inlined
def _cut(forest: _Forest, cuts: _Cuts, level: int, block: int, gain: float) -> None:
    """Fill row ``level + 1`` of ``cuts``, by taking the subtree at its head out of ``block``."""
    head = cuts.heads[level]
    weight = cuts.block_weights[level, block]
    mean = cuts.block_means[level, block]
    taken = forest.subtree_weights[head]
    weights = cuts.block_weights[level + 1]
    means = cuts.block_means[level + 1]
    for b in range(level):
        weights[b] = cuts.block_weights[level, b]
        for axis in range(len(mean)):
            means[b, axis] = cuts.block_means[level, b, axis]
    weights[block] = weight - taken
    weights[level] = taken
    for axis in range(len(mean)):
        means[level, axis] = forest.subtree_means[axis, head]
        means[block, axis] += (mean[axis] - means[level, axis]) * taken / (weight - taken)
    cuts.values[level + 1] = cuts.values[level] - gain


@kernel
def _search(
    forest: _Forest, cuts: _Cuts, level: int, best: float, slack: float
) -> tuple[int, float]:
    """Go on for a bounded amount of work, from the head of block ``level``.

    Returns the level to go on from, which is below ``n_trees`` when all is done, and the least sum
    of squares so far. ``slack`` allows for the rounding error of the gains.
    """
    heads = cuts.heads
    n, d = forest.points.shape
    work = 0
    while level >= forest.n_trees and work < _WORK_PER_CALL:
        low = heads[level] + 1
        if low == n:
            level -= 1
            continue
        block = _owner(forest, heads, level, low)
        heads[level] = low
        if heads[block] == low:  # a root has no edge to cut
            continue
        # The last cut is tried at once at every point that is left in the block.
        is_last = level == len(heads) - 1
        width = forest.ends[heads[block]] - low if is_last else 1
        gains = cuts.gains[:width]
        weight = cuts.block_weights[level, block]
        most = _fill_gains(forest, weight, cuts.block_means[level, block], low, gains)
        work += (width + 20) * (d + 2)
        if not is_last:
            _cut(forest, cuts, level, block, most)
            level += 1
            heads[level] = low
            continue
        needed = cuts.values[level] - best * (1 - SEARCH_TOLERANCE) - slack
        if most >= needed:
            for i in range(width):
                if gains[i] >= needed and best > 0.0:
                    heads[level] = low + i
                    work += 10 * n * d
                    value = _direct_value(forest, cuts)
                    if value < best:
                        best = value
                        for b in range(len(heads)):
                            cuts.best_heads[b] = heads[b]
        heads[level] = low + width - 1
    return level, best


def _preorder(graph: Graph, roots: Ints) -> tuple[Ints, Ints]:
    """The points in preorder, and the place of each one's parent in that order (n for a root)."""
    n = graph.shape[0]
    # An extra point n joins the roots, so that one traversal reaches every tree.
    to_roots = np.column_stack([np.full(len(roots), n), roots])
    edges = np.vstack([np.column_stack(graph.nonzero()), to_roots])
    order, parents = depth_first_order(from_edges(edges, n + 1), n, directed=False)
    order = order[1:]
    place = np.append(order.argsort(), n)
    return order, place[parents[order]]


def _summarise(points: Floats, weights: Floats, parents: Ints, n_trees: int) -> _Forest:
    """The forest of points in preorder, with the size, weight and mean of every subtree."""
    n, d = points.shape
    sums = np.zeros((n + 1, d + 2))
    sums[:n] = np.column_stack([np.ones(n), weights, weights[:, None] * (points - points[0])])
    for i in reversed(range(n)):
        sums[parents[i]] += sums[i]
    sizes, subtree_weights, *coordinate_sums = sums[:n].T
    return _Forest(
        points=points,
        weights=weights,
        ends=np.arange(n) + sizes.astype(np.int64),
        subtree_weights=subtree_weights.copy(),
        subtree_means=np.array(coordinate_sums) / subtree_weights,
        n_trees=n_trees,
    )


def _uncut(forest: _Forest, tree_of: Ints, roots: Ints, k: int) -> _Cuts:
    """The state before the first cut, in which each tree is a block. All is in preorder."""
    n, d = forest.points.shape
    cuts = _Cuts(
        heads=np.zeros(k, np.int64),
        best_heads=np.full(k, -1),
        block_weights=np.zeros((k, k)),
        block_means=np.zeros((k, k, d)),
        values=np.zeros(k),
        owners=np.empty(n, np.int64),
        members=np.empty(n, np.int64),
        gains=np.empty(n),
    )
    n_trees = forest.n_trees
    offsets = forest.points - forest.points[0]
    cuts.heads[:n_trees] = roots
    cuts.block_weights[n_trees, :n_trees] = forest.subtree_weights[roots]
    cuts.block_means[n_trees, :n_trees] = centroids(offsets, tree_of, forest.weights)
    cuts.values[n_trees] = sse(offsets, tree_of, forest.weights)
    return cuts


def _slack(forest: _Forest) -> float:
    """An allowance for the rounding error of a sum of squares that was found from gains."""
    weights = forest.weights
    squares = ((forest.points - forest.points[0]) ** 2).sum(axis=1)
    return _SCREEN * float(weights @ squares) * weights.max() / weights.min()


def solve_forest(
    X: Floats, weights: Floats, graph: Graph, k: int, deadline: Deadline
) -> Solution | None:
    """The best partition of a forest into ``k`` connected blocks; none if time ran out first."""
    n_trees, tree_of = connected_components(graph, directed=False)
    if k == n_trees:
        value = sse(X, tree_of, weights)
        return Solution(tree_of.astype(np.int64), value, value, True)
    _, roots = np.unique(tree_of, return_index=True)
    order, parents = _preorder(graph, roots)
    place = order.argsort()
    forest = _summarise(X[order], weights[order], parents, n_trees)
    cuts = _uncut(forest, tree_of[order], place[roots], k)
    slack = _slack(forest)
    level = n_trees
    best = np.inf
    while True:
        level, best = _search(forest, cuts, level, best, slack)
        complete = level < n_trees or best == 0
        deadline.report(f"best {best:.8g}, first cut {cuts.heads[n_trees]:,} of {len(X):,}")
        if complete or deadline.passed:
            break
    if best == np.inf:
        return None
    _assign(forest, cuts.best_heads, cuts.owners)
    lower_bound = best * (1 - SEARCH_TOLERANCE) if complete else 0.0
    return Solution(cuts.owners[place], best, lower_bound, complete)
