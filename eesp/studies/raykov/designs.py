"""The point sets and scaffolds of the reconstructions."""

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Floats
from eesp._core.search import Deadline, Solution
from eesp.kmeans import unrestricted
from eesp.scaffold import graphs, recurrence
from eesp.scaffold.costs import squared_error
from eesp.scaffold.graphs import Graph
from eesp.scaffold.wishart import NormalInverseWishart
from eesp.studies.datasets import Labelled
from eesp.studies.measures import ATTAINED

_TRIANGLE = np.array([[-0.5, -0.5 / 3**0.5], [0.5, -0.5 / 3**0.5], [0.0, 1 / 3**0.5]])
FAMILIES: dict[str, dict] = {
    "separated": {"gap": 5.0},
    "overlapping": {"gap": 2.0},
    "unequal": {"gap": 3.5, "weights": (0.6, 0.3, 0.1), "scales": [[1.5], [0.7], [0.4]]},
    "elongated": {"gap": 3.0, "scales": [[2.0, 0.4]] * 3},
}
SCAFFOLDS = {
    "path": ("path", 1),
    "MST": ("mst", 1),
    "2-NN": ("knn", 2),
    "2-NN-MST": ("knn-mst", 2),
    "3-NN-MST": ("knn-mst", 3),
    "5-NN": ("knn", 5),
    "5-NN-MST": ("knn-mst", 5),
    "radius": ("radius", 1),
    "Gabriel": ("gabriel", 1),
    "Delaunay": ("delaunay", 1),
    "complete": ("complete", 1),
}


def scaffold(X: Floats, name: str) -> Graph:
    """The radius is the least that connects the points."""
    radius = graphs.spanning_tree(X)[1][-1] if name == "radius" else None
    return graphs.build(X, *SCAFFOLDS[name], radius)


def blobs(
    rng: Generator,
    n: int,
    gap: float,
    weights: tuple[float, ...] | None = None,
    scales: object = 1.0,
    within: float = np.inf,
) -> Labelled:
    """Three normal groups at the corners of a triangle, kept to a disc of radius ``within``."""
    labels = rng.choice(3, 2 * n + 20, p=weights)
    spreads = np.broadcast_to(np.asarray(scales), (3, 2))[labels]
    X = gap * _TRIANGLE[labels] + spreads * rng.normal(size=spreads.shape)
    kept = np.flatnonzero(np.hypot(*X.T) <= within)[:n]
    return Labelled(X[kept], labels[kept])


def narrow_base(X: Floats) -> NormalInverseWishart:
    """Expects a cluster to have a quarter of each column's spread, and so favours small
    clusters."""
    return NormalInverseWishart(scale=np.diag(X.var(axis=0) / 16))


def chains(rng: Generator) -> Labelled:
    """Two rows of eight points: 1 apart along a row, and 2 between the rows."""
    labels, along = np.divmod(np.arange(16), 8)
    return Labelled(np.column_stack([along, 2 * labels]) + rng.normal(0, 0.05, (16, 2)), labels)


def columns(rng: Generator) -> Labelled:
    """Three columns of five points, the middle one raised."""
    labels, up = np.divmod(np.arange(15), 5)
    X = np.column_stack([2.5 * labels, 0.6 * up + labels % 2])
    return Labelled(X + rng.normal(0, 0.05, X.shape), labels)


def optimum(X: Floats, k: int) -> Solution:
    """The certified optimum over all partitions, however long it takes."""
    return unrestricted.solve(X, np.ones(len(X)), k, np.random.default_rng(0), Deadline(None))


def optimum_on(X: Floats, graph: Graph, k: int) -> recurrence.Result | None:
    """None if the graph has too many pieces."""
    return recurrence.solve(squared_error(X), graph, k) if graphs.n_components(graph) <= k else None


def covers(value: float, least: float) -> bool:
    return bool(value <= least + ATTAINED * abs(least))
