"""The best k-means partition so far, which the exact searches share, and its local search.

Hartigan's method moves one point at a time. Leaving a cluster of mass M saves w M / (M - w) times
the squared distance to its mean, and joining costs w M / (M + w) times it, so each move is an exact
descent.
"""

import math

import numpy as np
from numpy.random import Generator
from sklearn import config_context
from sklearn.cluster import kmeans_plusplus

from eesp._core.geometry import centroids, nearest_centres, sse
from eesp._core.jit import Floats, Ints, inner
from eesp._core.search import SEARCH_TOLERANCE, Deadline

_MOST_PASSES, _WORK_PER_CALL = 100, 50_000_000
_ROWS_FOR_STARTS, _ROWS_A_CLUSTER = 4000, 20
_LEAST_GAIN = 1e-12  # of a move, so that rounding cannot make the search go round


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
            square *= 1 - _LEAST_GAIN if k == home else 1
            if square < lowest:
                choice, lowest = k, square
        if choice != home:
            labels[i], moves = choice, moves + 1
            for k, change in ((home, -weight), (choice, weight)):
                masses[k] += change
                for axis in range(points.shape[1]):
                    means[k, axis] += (points[i, axis] - means[k, axis]) * change / masses[k]
    return moves


def improve(
    points: Floats, weights: Floats, n_clusters: int, labels: Ints, deadline: Deadline | None = None
) -> tuple[float, Ints]:
    """A local optimum near ``labels``, or as near as there is time for, and its criterion."""
    labels, step = labels.astype(np.int64), 1 + _WORK_PER_CALL // (points.shape[1] * n_clusters)
    masses = np.bincount(labels, weights, n_clusters).astype(float)
    means = np.zeros((n_clusters, points.shape[1]))
    means[: labels.max() + 1] = centroids(points, labels, weights)
    for _ in range(_MOST_PASSES):
        moves = 0
        for rows in (slice(first, first + step) for first in range(0, len(points), step)):
            moves += _transfer(points[rows], weights[rows], labels[rows], masses, means)
            if is_late := deadline is not None and deadline.passed:
                break
        if is_late or not moves:
            break
    return sse(points, labels, weights), labels


def best_of_starts(
    points: Floats, weights: Floats, n_clusters: int, count: int, rng: Generator, deadline: Deadline
) -> Ints:
    """k-means++ starts, improved on a sample if there are many points. One is always made."""
    size = min(max(_ROWS_FOR_STARTS, _ROWS_A_CLUSTER * n_clusters), len(points))
    rows = rng.choice(len(points), size, replace=False)
    if size < len(points):  # a sample would miss a far or heavy row
        rows[:n_clusters] = np.argpartition(
            -weights * np.einsum("ij,ij->i", points, points), n_clusters
        )[:n_clusters]
    some, masses, fits = points[rows], weights[rows], list[tuple[float, Ints]]()
    state = np.random.RandomState(rng.integers(2**31))
    while len(fits) < count and not (fits and deadline.passed):
        with config_context(assume_finite=True, skip_parameter_validation=True):
            centres = kmeans_plusplus(some, n_clusters, sample_weight=masses, random_state=state)[0]
        fits.append(improve(some, masses, n_clusters, nearest_centres(some, centres)))
    return nearest_centres(points, centroids(some, min(fits, key=lambda fit: fit[0])[1], masses))


class Incumbent:
    """For weighted points. Partitions dearer than ``ceiling`` are of no interest."""

    def __init__(
        self, points: Floats, weights: Floats, n_clusters: int, ceiling: float = math.inf
    ) -> None:
        self.points, self.weights, self.n_clusters = points, weights, n_clusters
        self.labels, self.value = np.zeros(len(points), np.int64), math.inf
        self.lower_bound, self._ceiling = 0.0, ceiling
        self.deadline: Deadline | None = None

    @property
    def cutoff(self) -> float:
        return min(self.value, self._ceiling)

    @property
    def is_certified(self) -> bool:
        return bool(self.lower_bound >= self.cutoff * (1 - SEARCH_TOLERANCE))

    def offer(self, labels: Ints) -> float:
        """Returns the cost to beat. Rounding can spoil a local search, so it is checked."""
        runs = [improve(self.points, self.weights, self.n_clusters, labels, self.deadline)]
        runs.append((sse(self.points, labels, self.weights), labels))
        self.value, self.labels = min((self.value, self.labels), *runs, key=lambda run: run[0])
        return self.cutoff

    def raise_bound(self, bound: float) -> None:
        self.lower_bound = max(self.lower_bound, float(bound))
