"""A search for good partitions whose clusters are connected in a graph.

Many short runs of simulated annealing give different local optima. Every few are then crossed: the
pieces on which they all agree become the vertices of a smaller map, which is annealed in turn. The
offspring are crossed in the same way, like the winners in a tournament. Memory grows with the
edges alone.
"""

import math
from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import ward_tree

from eesp._core.geometry import centroids, sse
from eesp._core.jit import Floats, Ints
from eesp._core.search import Deadline
from eesp.kmeans.connected_moves import Map, cool, map_of
from eesp.kmeans.incumbent import TIE, Incumbent
from eesp.scaffold import graphs
from eesp.scaffold.blocks import ANY_NUMBER
from eesp.scaffold.graphs import Graph

# Temperatures are in units of the incumbent's cost for each vertex.
_HOT = (1.0, 6.0)  # the range in which a run starts
_WARM = 0.4  # enough to move the borders between clusters, but not to replace a cluster
_COLD = 0.1
_N_TEMPERATURES = 15
# At each temperature there is one sweep for every so many vertices, within these limits.
_VERTICES_PER_SWEEP = 60
_LEAST_SWEEPS = 10
_MOST_SWEEPS = 50
_N_PARENTS = 3
_SECONDS_PER_NUMBER = 5e-9  # roughly, for each coordinate and edge in a sweep
_SECONDS_PER_CALL = 0.05


def ward_partition(X: Floats, graph: Graph, k: int, penalty: float = 0.0) -> Ints:
    """The labels from Ward's agglomerative method, which here merges only along the graph's edges.

    It merges down to ``k`` clusters. If ``k`` is ``ANY_NUMBER``, it merges while the rise in the
    sum of squares is below ``penalty``. scikit-learn needs a connected graph, so each component
    gets its own tree, and the merges of all are then taken in the order of their rises.
    """
    n = len(X)
    piece_of = connected_components(graph, directed=False)[1]
    rises: list[float] = []
    pairs: list[tuple[int, int]] = []
    for piece in np.flatnonzero(np.bincount(piece_of) > 1):
        rows = np.flatnonzero(piece_of == piece)
        linked = graph[rows][:, rows].astype(float)
        children, *_, heights = ward_tree(
            X[rows] - X[rows[0]], connectivity=linked, return_distance=True
        )
        rises.extend(np.maximum.accumulate(heights**2 / 2))
        representatives = rows.tolist()  # one row for each node of the tree
        for left, right in children:
            pairs.append((representatives[left], representatives[right]))
            representatives.append(representatives[left])
    n_merges = np.sum(np.array(rises) < penalty) if k == ANY_NUMBER else n - k
    merged = np.array(pairs, np.int64).reshape(-1, 2)[np.argsort(rises, kind="stable")[:n_merges]]
    return connected_components(graphs.from_edges(merged, n), directed=False)[1].astype(np.int64)


class ConnectedIncumbent(Incumbent):
    """The best partition so far among those whose clusters are connected in ``graph``.

    With a ``penalty`` for each cluster, ``n_clusters`` is ``ANY_NUMBER``.
    """

    graph: Graph

    def __init__(
        self,
        points: Floats,
        weights: Floats,
        n_clusters: int,
        graph: Graph,
        penalty: float = 0.0,
        gap: float = 0.0,
        deadline: Deadline | None = None,
    ) -> None:
        super().__init__(points, weights, n_clusters, gap=gap, deadline=deadline)
        self.graph = graph
        self.penalty = penalty

    def offer(self, labels: Ints) -> float:
        """Try the connected pieces of a partition, if they are the right number.

        It returns the cost to beat. There is no local search, since that might disconnect a
        cluster.
        """
        pieces = graphs.pieces(self.graph, labels)
        if self.n_clusters in (ANY_NUMBER, pieces.max() + 1):
            self._consider(pieces)
        return self.cutoff


class _Partition(NamedTuple):
    labels: Ints
    value: float


class _Annealer:
    """Runs of simulated annealing on one map.

    Its methods are generators. They yield the estimated seconds of each slice of work, and return
    their result at the end.
    """

    def __init__(self, incumbent: ConnectedIncumbent, rng: np.random.Generator) -> None:
        self._incumbent = incumbent
        self._rng = rng
        self._map = map_of(incumbent.points, incumbent.weights, incumbent.graph)

    def _run(self, area: Map, labels: Ints, hottest: float) -> Generator[float, None, Ints]:
        """Cool a copy of ``labels`` from the temperature ``hottest`` to zero, and renumber it."""
        incumbent = self._incumbent
        n = len(incumbent.points)
        spread = incumbent.value - incumbent.penalty * incumbent.labels.max()
        temperatures = np.append(np.geomspace(hottest, _COLD, _N_TEMPERATURES), 0) * spread / n
        n_sweeps = min(max(_LEAST_SWEEPS, n // _VERTICES_PER_SWEEP), _MOST_SWEEPS)
        seconds = _SECONDS_PER_NUMBER * n_sweeps * (area.points.size + len(area.heads))
        n_calls = math.ceil(len(temperatures) * seconds / _SECONDS_PER_CALL)
        labels = labels.copy()
        for some in np.array_split(temperatures, min(n_calls, len(temperatures))):
            cool(area, labels, incumbent.penalty, some, n_sweeps, self._rng)
            yield seconds * len(some)
        return np.unique(labels, return_inverse=True)[1]

    def _polished(self, labels: Ints) -> Generator[float, None, _Partition]:
        """Anneal gently on the whole map, and offer the result to the incumbent."""
        incumbent = self._incumbent
        labels = yield from self._run(self._map, labels, _WARM)
        value = sse(incumbent.points, labels, incumbent.weights)
        value += incumbent.penalty * (labels.max() + 1)
        if value < incumbent.value:
            incumbent.offer(labels)
        return _Partition(labels, value)

    def _hottest(self) -> float:
        """A random starting temperature, uniform on the log scale."""
        return math.exp(self._rng.uniform(*np.log(_HOT)))

    def annealed(self, labels: Ints) -> Generator[float, None, _Partition]:
        """A new local optimum, from a hot run that starts at ``labels``."""
        labels = yield from self._run(self._map, labels, self._hottest())
        return (yield from self._polished(labels))

    def crossed(self, parents: list[_Partition]) -> Generator[float, None, _Partition]:
        """Anneal the map of the pieces on which all the parents agree, from the best parent.

        It returns the offspring, or the best parent if that is no worse.
        """
        area = self._map
        best = min(parents, key=lambda parent: parent.value)
        edges = np.column_stack([area.tails, area.heads])
        is_inside = np.all([p.labels[area.tails] == p.labels[area.heads] for p in parents], axis=0)
        agreed = graphs.from_edges(edges[is_inside], len(area.points))
        n_pieces, piece_of = connected_components(agreed, directed=False)
        coarse = map_of(
            centroids(area.points, piece_of, area.weights),
            np.bincount(piece_of, area.weights).astype(float),
            graphs.from_edges(piece_of[edges], n_pieces),
        )
        labels = np.empty(n_pieces, np.int64)
        labels[piece_of] = best.labels
        labels = yield from self._run(coarse, labels, self._hottest())
        child = yield from self._polished(labels[piece_of])
        return child if child.value < best.value * (1 - TIE) else best


def search(incumbent: ConnectedIncumbent, rng: np.random.Generator) -> Iterator[float]:
    """Improve the incumbent without end, and yield the estimated seconds of each slice of work."""
    annealer = _Annealer(incumbent, rng)
    waiting: list[list[_Partition]] = [[]]  # the parents so far in each round of the tournament
    labels = incumbent.labels
    while True:
        entrant = yield from annealer.annealed(labels)
        labels = entrant.labels
        for parents in waiting:
            parents.append(entrant)
            if len(parents) < _N_PARENTS:
                break
            entrant = yield from annealer.crossed(parents)
            parents.clear()
        else:  # the entrant has come through every round, so it opens a new one
            waiting.append([entrant])
