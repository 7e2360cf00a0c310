"""The k-means optimum among the partitions that a scaffold admits.

The recurrence always finds it. On a forest it is a choice of edges to cut, and if the scaffold
admits the unrestricted optimum, that is also the restricted one.

Raykov and Little, section 3.2.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import ward_tree

from eesp._core.geometry import sse
from eesp._core.jit import Floats, Ints
from eesp._core.search import SEARCH_TOLERANCE, Deadline, Solution
from eesp._core.validation import count_distinct
from eesp.kmeans import unrestricted
from eesp.kmeans.conditioning import Frame, solve_in_frames
from eesp.scaffold import graphs, recurrence
from eesp.scaffold.blocks import ANY_NUMBER
from eesp.scaffold.costs import squared_error
from eesp.scaffold.graphs import Graph
from eesp.scaffold.trees import solve_forest

SOLVERS = ("auto", "recurrence")
_NODES_BEFORE_DETOUR = 2_000_000
_MOST_CUTS, _FEW_EDGES = 1e12, 5000
_WIDEST_WEIGHTS = 1e8  # for cuts of a forest, which subtract one mass from another


class Effort(NamedTuple):
    """The estimator's parameters that steer or limit the recurrence, under the same names."""

    solver: str
    factorise: bool
    cache_size: int | None
    max_states: int | None
    max_nodes: int | None


def _merged(X: Floats, weights: Floats, graph: Graph, k: int, penalty: float) -> Ints:
    """An admitted partition, for when the search does not finish: Ward's merges along edges."""
    n, piece_of = len(X), connected_components(graph, directed=False)[1]
    merges: list[tuple[float, int, int, int]] = []
    for piece in np.flatnonzero(np.bincount(piece_of) > 1):
        rows = np.flatnonzero(piece_of == piece)
        linked = graph[rows][:, rows].astype(float)
        tree = ward_tree(X[rows] - X[rows[0]], connectivity=linked, return_distance=True)
        # A merged cluster is stood for by one of its rows, and joined by an edge of its own.
        stands, rises = rows.tolist(), np.maximum.accumulate(tree[-1] ** 2 / 2) * weights.mean()
        for (left, right), rise in zip(tree[0], rises, strict=True):
            merges.append((rise, len(merges), stands[left], stands[right]))
            stands.append(stands[left])
    made = sorted(merges)[: n - k] if k else [merge for merge in merges if merge[0] < penalty]
    edges = np.array([merge[2:] for merge in made], dtype=np.int64).reshape(-1, 2)
    return connected_components(graphs.from_edges(edges, n), directed=False)[1].astype(np.int64)


def _solve_frame(
    frame: Frame, graph: Graph, k: int, effort: Effort, rng: Generator, deadline: Deadline
) -> Solution:
    X, weights, penalty, _ = frame
    n, n_pieces = len(X), graphs.n_components(graph)
    search = recurrence.steps(
        squared_error(X, penalty, weights),
        graph,
        k,
        factorise=effort.factorise,
        cache_size=effort.cache_size,
        max_states=effort.max_states or math.inf,
        max_nodes=effort.max_nodes or math.inf,
    )

    def recur(last_node: float = math.inf) -> Solution | None:
        found = recurrence.advance(search, deadline, last_node)
        if found is None or found.labels is None:
            return None
        return Solution(found.labels, found.value, found.value * (1 - SEARCH_TOLERANCE), True)

    @functools.cache
    def fallback() -> Solution:
        labels = _merged(X, weights, graph, k, penalty)
        return Solution(labels, sse(X, labels, weights) + penalty * (labels.max() + 1), 0.0, False)

    if graph.nnz > _FEW_EDGES:  # too slow to leave until time is up
        fallback()
    plain = effort.solver == "recurrence" or effort.max_states or effort.max_nodes
    branching = np.diff(graph.indptr).max() > 2
    is_forest, found, bound = graph.nnz == 2 * (n - n_pieces), None, 0.0
    is_even = weights.max() < _WIDEST_WEIGHTS * weights.min()
    if not plain and is_forest and k != ANY_NUMBER and is_even:
        is_quick = math.comb(n - n_pieces, k - n_pieces) <= (_MOST_CUTS if branching else 1e8)
        found = solve_forest(X, weights, graph, k, deadline) if is_quick else None
    elif not plain:
        found = recur(_NODES_BEFORE_DETOUR // (1 + n // 16))
        # The optimum over all partitions is often easier, and settles it if the scaffold admits it.
        if not found and k <= count_distinct(X, k) and not deadline.passed:
            free = unrestricted.solve(X, weights, k, rng, deadline.part(0.5), penalty)
            bound = free.lower_bound
            found = free if graphs.admits(graph, free.labels) else None
    if not (found and found.complete) and not deadline.passed:
        found = recur() or found
    if found and found.complete:
        return found
    best = found if found and found.value < fallback().value else fallback()
    return best._replace(lower_bound=bound)


def solve(
    X: Floats,
    weights: Floats,
    graph: Graph,
    k: int,
    penalty: float,
    effort: Effort,
    rng: Generator,
    deadline: Deadline,
) -> Solution:
    """``k`` may be ``ANY_NUMBER``; values include the penalty."""
    if k != ANY_NUMBER and (n_pieces := graphs.n_components(graph)) > k:
        raise ValueError(
            f"The scaffold falls into {n_pieces} pieces, so it admits no partition into {k} "
            "clusters. Raise n_neighbors or radius, use scaffold='knn-mst', which is always "
            f"connected, or ask for at least {n_pieces} clusters."
        )
    solver = functools.partial(
        _solve_frame, graph=graph, k=k, effort=effort, rng=rng, deadline=deadline
    )
    return solve_in_frames(X, weights, k, penalty, solver, 8, deadline)
