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
    n = graph.shape[0]
    n_edges = graph.nnz // 2
    too_large = f"This scaffold has too much support to count: over {MAX_COUNTED:,} steps."
    everything = bitsets.pack(np.ones(n, dtype=bool))
    n_blocks = count_connected(recurrence.neighbour_sets(graph), everything, MAX_COUNTED)
    if n_blocks > MAX_COUNTED:
        raise ValueError(too_large)
    n_components = graphs.n_components(graph)
    needs_search = 1 < k <= n and n_components <= k
    if not needs_search:
        partitions = 1 if k == n_components else 0
        return Support(n_edges, n_blocks, states=0, transitions=0, partitions=partitions)
    found = recurrence.solve(
        squared_error(np.zeros((n, 1))),  # the counts do not depend on the cost
        graph,
        k,
        factorise=False,
        count=True,
        cache_size=4 * MAX_COUNTED,  # so that no state is forgotten and counted again
        max_nodes=MAX_COUNTED,
    )
    if found.labels is None:
        raise ValueError(too_large)
    return Support(n_edges, n_blocks, found.states, found.transitions, round(found.partitions))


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
    """Which scaffolds are sure to admit the partition ``labels`` of the rows of ``X``."""
    radii = []  # the longest edge of each cluster's own spanning tree
    gaps = []  # the distance from each cluster to the nearest point of another
    for k in np.unique(labels):
        inside = X[labels == k]
        _, lengths = graphs.spanning_tree(inside)
        distances, _ = KDTree(inside).query(X[labels != k])
        radii.append(lengths.max(initial=0))
        gaps.append(distances.min(initial=np.inf))
    radius = float(max(radii))
    n_within = KDTree(X).query_ball_point(X, radius * (1 + graphs.TIE), return_length=True)
    return Separation(
        mst=bool(np.less(radii, gaps).all()),
        radius=radius,
        n_neighbors=max(int(n_within.max()) - 1, 1),  # a point is not its own neighbour
    )
