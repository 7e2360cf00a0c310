"""The best k-means partition so far, which the exact searches share, and its local search.

Hartigan's method moves one point at a time. Leaving a cluster of mass M saves w M / (M - w) times
the squared distance to its mean, and joining costs w M / (M + w) times it, so each move is an exact
descent.
"""

import math

import numpy as np

from eesp._core.geometry import centroids, sse
from eesp._core.jit import Floats, Ints, inner
from eesp._core.search import RELATIVE_TOLERANCE

_MOST_WORK = 200_000_000  # for one local search, so that a time limit is not overrun by much


@inner
def _transfer(points: Floats, weights: Floats, labels: Ints, masses: Floats, means: Floats) -> int:
    """One pass of Hartigan's method: move each point where that lowers the criterion most."""
    moves = 0
    for i in range(len(points)):
        home, weight = labels[i], weights[i]
        if masses[home] <= weight * (1 + 1e-9):
            continue
        choice, lowest = home, np.inf
        for k in range(len(masses)):
            square = 0.0
            for axis in range(points.shape[1]):
                square += (points[i, axis] - means[k, axis]) ** 2
            square *= masses[k] / (masses[k] + (-weight if k == home else weight))
            if square * (1 - 1e-12 if k == home else 1) < lowest:
                choice, lowest = k, square * (1 - 1e-12 if k == home else 1)
        if choice != home:
            labels[i], moves = choice, moves + 1
            for k, change in ((home, -weight), (choice, weight)):
                masses[k] += change
                for axis in range(points.shape[1]):
                    means[k, axis] += (points[i, axis] - means[k, axis]) * change / masses[k]
    return moves


def improve(points: Floats, weights: Floats, n_clusters: int, labels: Ints) -> tuple[float, Ints]:
    """A local optimum near ``labels``, with no empty cluster, and its criterion."""
    labels = labels.astype(np.int64)
    masses, means = (
        np.bincount(labels, weights, n_clusters).astype(float),
        np.zeros((n_clusters, points.shape[1])),
    )
    means[: labels.max() + 1] = centroids(points, labels, weights)
    for _ in range(int(np.clip(_MOST_WORK // (points.size * n_clusters), 1, 100))):
        if not _transfer(points, weights, labels, masses, means):
            break
    return sse(points, labels, weights), labels


class Incumbent:
    """For distinct, weighted points. Partitions dearer than ``ceiling`` are of no interest."""

    def __init__(
        self, points: Floats, weights: Floats, n_clusters: int, ceiling: float = math.inf
    ) -> None:
        self.points, self.weights, self.n_clusters = points, weights, n_clusters
        self.labels, self.value = np.zeros(len(points), np.int64), math.inf
        self.lower_bound, self._ceiling = 0.0, ceiling

    @property
    def cutoff(self) -> float:
        return min(self.value, self._ceiling)

    @property
    def is_certified(self) -> bool:
        return bool(self.lower_bound >= self.cutoff * (1 - RELATIVE_TOLERANCE))

    def offer(self, labels: Ints) -> None:
        value, labels = improve(self.points, self.weights, self.n_clusters, labels)
        if value < self.value:
            self.value, self.labels = value, labels

    def raise_bound(self, bound: float) -> None:
        self.lower_bound = max(self.lower_bound, float(bound))
