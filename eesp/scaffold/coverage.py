"""How much of the search a scaffold keeps, and whether it keeps an optimum.

Raykov and Little, sections 3.3 and 4.1, and appendix B.
"""

import bisect
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from eesp._core.jit import Floats, Ints
from eesp.scaffold import bitsets, graphs, recurrence
from eesp.scaffold.blocks import count_connected
from eesp.scaffold.costs import squared_error
from eesp.scaffold.graphs import Graph

MAX_COUNTED = 30_000_000


class Support(NamedTuple):
    """The size of the basic recurrence for a fixed K."""

    edges: int
    blocks: int  # connected sets
    states: int  # reachable pairs of a remaining set and a number of blocks, two or more
    transitions: int  # feasible first blocks of those
    partitions: int


def support(graph: Graph, k: int) -> Support:
    """Count by enumeration, up to ``MAX_COUNTED`` blocks or nodes."""
    n, neighbours = graph.shape[0], recurrence.neighbour_sets(graph)
    blocks = count_connected(neighbours, bitsets.pack(np.ones(n, dtype=bool)), MAX_COUNTED)
    searched = 1 < k <= n and graphs.n_components(graph) <= k
    if blocks <= MAX_COUNTED and not searched:
        return Support(graph.nnz // 2, blocks, 0, 0, int(k == graphs.n_components(graph)))
    if blocks <= MAX_COUNTED:
        cost, everything = squared_error(np.zeros((n, 1))), 4 * MAX_COUNTED  # so nothing is evicted
        found = recurrence.solve(
            cost,
            graph,
            k,
            factorise=False,
            count=True,
            cache_size=everything,
            max_nodes=MAX_COUNTED,
        )
        if found.labels is not None:
            counts = found.states, found.transitions, round(found.partitions)
            return Support(graph.nnz // 2, blocks, *counts)
    raise ValueError(f"This scaffold has too much support to count: over {MAX_COUNTED:,} steps.")


def neighbour_levels(X: Floats) -> Floats:
    """For each pair of rows, the least q at which the q-NN scaffold joins them."""
    levels = np.full((len(X), len(X)), np.inf)
    for q in range(len(X) - 1, 0, -1):
        levels[graphs.build(X, "knn", q).nonzero()] = q
    return levels


def first_covering(X: Floats, k: int, levels: Floats) -> recurrence.Result:
    """An optimum of the least ``level``, in the nested graphs whose edges enter at ``levels``."""
    cost = squared_error(X)._replace(levels=np.array(levels, dtype=float, order="C"))
    return recurrence.solve(cost, graphs.build(X, "complete"), k)


def covering_rank(X: Floats, labels: Ints) -> int:
    """The least q at which the q-NN scaffold admits a partition that keeps copies together."""

    def admitted(q: int) -> bool:
        return graphs.admits(graphs.build(X, "knn", q), labels)

    high = 8
    while high < len(X) and not admitted(high):
        high *= 2
    return bisect.bisect_left(range(high), True, lo=1, key=admitted)


class Separation(NamedTuple):
    """Sufficient conditions for a scaffold to admit a partition (Appendix B.2)."""

    mst: bool  # each cluster holds together at a radius below its distance to the others
    radius: float  # the radius scaffold admits the partition from here on, and not before
    n_neighbors: int  # the q-NN scaffold admits it from here on, and perhaps before


def separation(X: Floats, labels: Ints) -> Separation:
    radii, gaps = [], []
    for k in np.unique(labels):
        inside, outside = X[labels == k], X[labels != k]
        radii.append(graphs.spanning_tree(inside)[1].max(initial=0))
        gaps.append(KDTree(inside).query(outside)[0].min(initial=np.inf))
    radius = float(max(radii))
    crowds = KDTree(X).query_ball_point(X, radius * (1 + 1e-12), return_length=True)
    return Separation(bool(np.less(radii, gaps).all()), radius, max(int(crowds.max()) - 1, 1))
