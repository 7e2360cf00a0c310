"""Exact k-means on a forest, where a partition is a choice of edges to cut.

Points are numbered in preorder, so a subtree is a range. Cuts are made in that order, so each one
takes a whole subtree out of one block, and its gain needs only two means.

The scaffold optimum of Raykov and Little, section 3.2, where the scaffold has no cycle.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components, depth_first_order

from eesp._core.geometry import centroids, sse
from eesp._core.jit import Floats, Ints, inner
from eesp._core.search import SEARCH_TOLERANCE, Deadline, Solution
from eesp.scaffold.costs import sum_of_squares
from eesp.scaffold.graphs import Graph, from_edges

_WORK_PER_CALL = 100_000_000
# Gains are subtracted from the total, so they only screen; what passes is summed directly.
_SCREEN = 1e-12


class _Forest(NamedTuple):
    points: Floats
    weights: Floats
    ends: Ints  # [i]: where the subtree of i ends
    masses: Floats  # of subtrees
    means: Floats  # (d, n), of subtrees
    n_trees: int


class _Cuts(NamedTuple):
    """Block b is the subtree at ``heads[b]``, less later blocks. Row b holds the state before
    it."""

    heads: Ints
    best_heads: Ints
    masses: Floats
    means: Floats
    values: Floats
    owners: Ints  # the rest is scratch
    members: Ints
    gains: Floats


@inner
def _assign(forest: _Forest, heads: Ints, owners: Ints) -> None:
    for block in range(len(heads)):
        for i in range(heads[block], forest.ends[heads[block]]):
            owners[i] = block


@inner
def _direct_value(forest: _Forest, cuts: _Cuts) -> float:
    _assign(forest, cuts.heads, cuts.owners)
    total = 0.0
    for block in range(len(cuts.heads)):
        count = 0
        for i in range(cuts.heads[block], forest.ends[cuts.heads[block]]):
            cuts.members[count] = i
            count += cuts.owners[i] == block
        total += sum_of_squares(forest.points, forest.weights, cuts.members[:count])
    return total


@inner
def _fill_gains(forest: _Forest, mass: float, mean: Floats, low: int, gains: Floats) -> float:
    """What cutting each subtree from ``low`` on out of a block would save; returns the most."""
    for i in range(len(gains)):
        gains[i] = 0.0
    for axis in range(len(mean)):
        means, centre = forest.means[axis, low:], mean[axis]
        for i in range(len(gains)):
            gains[i] += (means[i] - centre) * (means[i] - centre)
    masses, most = forest.masses[low:], 0.0
    for i in range(len(gains)):
        gains[i] *= masses[i] * mass / (mass - masses[i])
    for i in range(len(gains)):
        most = max(most, gains[i])
    return most


@inner
def _owner(forest: _Forest, heads: Ints, n_blocks: int, i: int) -> int:
    block = n_blocks - 1
    while not heads[block] <= i < forest.ends[heads[block]]:
        block -= 1
    return block


@inner
def _search(
    forest: _Forest, cuts: _Cuts, level: int, best: float, slack: float
) -> tuple[int, float]:
    """Advance cut ``level`` and those after it, for a while. Done when below ``n_trees``."""
    heads, (n, d), work = cuts.heads, forest.points.shape, 0
    while level >= forest.n_trees and work < _WORK_PER_CALL:
        low = heads[level] + 1
        if low == n:
            level -= 1
            continue
        block, last = _owner(forest, heads, level, low), level == len(heads) - 1
        heads[level] = low
        if heads[block] == low:  # a root has no edge to cut
            continue
        mass, mean = cuts.masses[level, block], cuts.means[level, block]
        width = forest.ends[heads[block]] - low if last else 1
        gains = cuts.gains[:width]
        most = _fill_gains(forest, mass, mean, low, gains)
        work += (len(gains) + 20) * (d + 2)
        if last:
            needed = cuts.values[level] - best * (1 - SEARCH_TOLERANCE) - slack
            n_screened = len(gains) if most >= needed else 0
            for i in range(n_screened):
                if gains[i] >= needed and best > 0.0:
                    heads[level], work = low + i, work + 10 * n * d
                    value = _direct_value(forest, cuts)
                    if value < best:
                        best = value
                        for b in range(len(heads)):
                            cuts.best_heads[b] = heads[b]
            heads[level] = low + len(gains) - 1
            continue
        taken, masses, means = forest.masses[low], cuts.masses[level + 1], cuts.means[level + 1]
        for b in range(level):
            masses[b] = cuts.masses[level, b]
            for axis in range(d):
                means[b, axis] = cuts.means[level, b, axis]
        masses[block], masses[level] = mass - taken, taken
        for axis in range(d):
            means[level, axis] = forest.means[axis, low]
            means[block, axis] += (mean[axis] - means[level, axis]) * taken / (mass - taken)
        level += 1
        heads[level], cuts.values[level] = low, cuts.values[level - 1] - most
    return level, best


def solve_forest(
    X: Floats, weights: Floats, graph: Graph, k: int, deadline: Deadline
) -> Solution | None:
    """The best partition of a forest into ``k`` connected blocks; none if time ran out first."""
    (n, d), (n_trees, tree_of) = X.shape, connected_components(graph, directed=False)
    if k == n_trees:
        value = sse(X, tree_of, weights)
        return Solution(tree_of.astype(np.int64), value, value, True)
    roots = np.unique(tree_of, return_index=True)[1]
    edges = np.vstack([np.column_stack(graph.nonzero()), np.column_stack([roots * 0 + n, roots])])
    order, parents = depth_first_order(from_edges(edges, n + 1), n, directed=False)
    order = order[1:]
    points, weights = X[order] - X[order[0]], weights[order]
    place = np.append(order.argsort(), n)
    sums = np.zeros((n + 1, d + 2))
    sums[:n] = np.column_stack([np.ones(n), weights, weights[:, None] * points])
    for i, parent in reversed(list(enumerate(place[parents[order]]))):
        sums[parent] += sums[i]
    sums = sums[:n]
    ends, means = np.arange(n) + sums[:, 0].astype(np.int64), sums[:, 2:] / sums[:, 1:2]
    forest = _Forest(X[order], weights, ends, sums[:, 1].copy(), means.T.copy(), n_trees)
    heads = np.full(k, 0)
    heads[:n_trees] = place[roots]
    scratch = np.empty(n, np.int64), np.empty(n + 1, np.int64), np.empty(n)
    cuts = _Cuts(
        heads, -np.ones_like(heads), np.zeros((k, k)), np.zeros((k, k, d)), np.zeros(k), *scratch
    )
    cuts.masses[n_trees, :n_trees] = forest.masses[heads[:n_trees]]
    cuts.means[n_trees, :n_trees] = centroids(points, tree_of[order], weights)
    cuts.values[n_trees] = sse(points, tree_of[order], weights)
    slack = _SCREEN * float(weights @ (points**2).sum(axis=1)) * weights.max() / weights.min()
    level, best = n_trees, np.inf
    while True:
        level, best = _search(forest, cuts, level, best, slack)
        complete = level < n_trees or best == 0
        deadline.report(f"best {best:.8g}, first cut {heads[n_trees]:,} of {n:,}")
        if complete or deadline.passed:
            break
    if best == np.inf:
        return None
    _assign(forest, cuts.best_heads, cuts.owners)
    return Solution(
        cuts.owners[place[:n]], best, complete * best * (1 - SEARCH_TOLERANCE), complete
    )
