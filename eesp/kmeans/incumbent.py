"""The best k-means partition so far, which the exact searches share, and its local search.

Hartigan's method moves one point at a time. Leaving a cluster of mass M saves w M / (M - w) times
the squared distance to its mean, and joining costs w M / (M + w) times it, so each move is an exact
descent.
"""

import math
import warnings

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist

from eesp._core.geometry import centroids, nearest_centres, sse
from eesp._core.jit import Floats, Ints, kernel
from eesp._core.search import RELATIVE_TOLERANCE, SEARCH_TOLERANCE, Deadline, Solution, within_gap
from eesp.scaffold.graphs import Graph

_MOST_PASSES = 100
_WORK_PER_CALL = 50_000_000  # operations between two looks at the clock
# Starts are compared on a sample of so many rows, or of so many for each cluster if that is more.
_ROWS_FOR_STARTS = 4000
_ROWS_A_CLUSTER = 20
# Costs within this share of each other tie, and the earlier one wins. So no choice rests on
# rounding, which differs between processors and could make a search cycle.
TIE = 1e-12


@kernel
def _transfer(points: Floats, weights: Floats, labels: Ints, masses: Floats, means: Floats) -> int:
    """One pass of Hartigan's method: move each point where that lowers the criterion most.

    It changes ``labels`` and the clusters' ``masses`` and ``means`` in place, and returns the
    number of points that moved.
    """
    moves = 0
    for i in range(len(points)):
        home = labels[i]
        weight = weights[i]
        if masses[home] <= weight * (1 + 1e-9):  # the point is alone in its cluster
            continue
        choice = home
        lowest = np.inf
        for k in range(len(masses)):
            square = 0.0
            for axis in range(points.shape[1]):
                square += (points[i, axis] - means[k, axis]) ** 2
            square *= masses[k] / (masses[k] + (-weight if k == home else weight))
            if k == home:  # the point stays if that ties with a move
                square *= 1 - 2 * TIE
            if square < lowest * (1 - TIE):
                choice = k
                lowest = square
        if choice != home:
            labels[i] = choice
            moves += 1
            for k, change in ((home, -weight), (choice, weight)):
                masses[k] += change
                for axis in range(points.shape[1]):
                    means[k, axis] += (points[i, axis] - means[k, axis]) * change / masses[k]
    return moves


def improve(
    points: Floats, weights: Floats, n_clusters: int, labels: Ints, deadline: Deadline | None = None
) -> tuple[float, Ints]:
    """Run Hartigan's method from a copy of ``labels``, and return the criterion and the labels.

    The result is a local optimum, unless the time or the passes run out first.
    """
    labels = labels.astype(np.int64)
    block_size = 1 + _WORK_PER_CALL // (points.shape[1] * n_clusters)
    masses = np.bincount(labels, weights, n_clusters).astype(float)
    means = np.zeros((n_clusters, points.shape[1]))
    means[: labels.max() + 1] = centroids(points, labels, weights)
    for _ in range(_MOST_PASSES):
        moves = 0
        for first in range(0, len(points), block_size):
            rows = slice(first, first + block_size)
            moves += _transfer(points[rows], weights[rows], labels[rows], masses, means)
            if deadline is not None and deadline.passed:
                return sse(points, labels, weights), labels
        if not moves:
            break
    return sse(points, labels, weights), labels


def _kmeans_plus_plus(points: Floats, weights: Floats, n_clusters: int, rng: Generator) -> Ints:
    """Labels from greedy k-means++, which keeps the best of a few candidates for each centre.

    It is written here because scikit-learn's version leaves ties to rounding.
    """
    labels = np.zeros(len(points), np.int64)
    first = rng.choice(len(points), p=weights / weights.sum())
    squares = cdist(points[[first]], points, "sqeuclidean")[0]
    n_trials = 2 + int(math.log(n_clusters))
    for k in range(1, n_clusters):
        cumulative = np.cumsum(weights * squares)
        trials = cumulative.searchsorted(rng.random(n_trials) * cumulative[-1])
        trial_squares = np.minimum(cdist(points[trials], points, "sqeuclidean"), squares)
        costs = trial_squares @ weights
        best = np.argmax(costs <= costs.min() * (1 + TIE))
        labels[trial_squares[best] < squares * (1 - TIE)] = k
        squares = trial_squares[best]
    return labels


def best_of_starts(
    points: Floats, weights: Floats, n_clusters: int, count: int, rng: Generator, deadline: Deadline
) -> Ints:
    """The labels from the best of ``count`` k-means++ starts, each improved by Hartigan's method.

    With many points the starts are made on a sample, and all points then go to the nearest centre.
    One start is made even if time is up.
    """
    size = min(max(_ROWS_FOR_STARTS, _ROWS_A_CLUSTER * n_clusters), len(points))
    rows = rng.choice(len(points), size, replace=False)
    if size < len(points):  # a sample would miss a far or heavy row
        squares = weights * np.einsum("ij,ij->i", points, points)
        rows[:n_clusters] = np.argpartition(-squares, n_clusters)[:n_clusters]
    sample = points[rows]
    sample_weights = weights[rows]
    lowest = math.inf
    for _ in range(count):
        start = _kmeans_plus_plus(sample, sample_weights, n_clusters, rng)
        value, labels = improve(sample, sample_weights, n_clusters, start)
        if value < lowest * (1 - TIE):
            lowest = value
            best = labels
        if deadline.passed:
            break
    return nearest_centres(points, centroids(sample, best, sample_weights))


class Incumbent:
    """The best partition of some weighted points so far, and the best lower bound.

    Partitions dearer than ``ceiling`` are of no interest, and nor are those that would gain less
    than the share ``gap``. Searches report here, and prune against `cutoff`.
    """

    graph: Graph | None = None  # in which the clusters must be connected
    penalty = 0.0  # for each cluster

    def __init__(
        self,
        points: Floats,
        weights: Floats,
        n_clusters: int,
        ceiling: float = math.inf,
        gap: float = 0.0,
        deadline: Deadline | None = None,
    ) -> None:
        self.points = points
        self.weights = weights
        self.n_clusters = n_clusters
        self.labels = np.zeros(len(points), np.int64)
        self.value = math.inf
        self.lower_bound = 0.0
        self._ceiling = ceiling
        self._gap = gap
        self.deadline = deadline or Deadline(None)

    @property
    def cutoff(self) -> float:
        """The cost that a partition must be below to be worth finding."""
        return min(within_gap(self.value, self._gap), self._ceiling)

    @property
    def is_certified(self) -> bool:
        """Whether it is proved that no partition costs less than `cutoff`."""
        return bool(self.lower_bound >= self.cutoff * (1 - SEARCH_TOLERANCE))

    def solution(self) -> Solution:
        """The partition and the bound as they now stand."""
        bound = min(self.lower_bound, self.value)
        return Solution(self.labels, self.value, bound, self.is_certified)

    def offer(self, labels: Ints) -> float:
        """Try a partition, and the local optimum near it. Returns the cost to beat."""
        _, improved = improve(self.points, self.weights, self.n_clusters, labels, self.deadline)
        self._consider(improved)
        self._consider(labels)  # rounding can spoil a local search
        return self.cutoff

    def _consider(self, labels: Ints) -> None:
        """Keep a partition if it is better than the best so far."""
        value = sse(self.points, labels, self.weights) + self.penalty * (labels.max() + 1)
        if value < self.value * (1 - TIE):
            self.value = value
            self.labels = labels
            if self.refutes(self.lower_bound):
                self.lower_bound = 0.0

    def raise_bound(self, bound: float) -> None:
        """Record that no partition costs less than ``bound``."""
        if not self.refutes(bound):
            self.lower_bound = max(self.lower_bound, float(bound))

    def refutes(self, bound: float) -> bool:
        """Whether a lower bound is above the cost of the best partition, and so must be wrong.

        That would be a fault in a search. It gives a warning, and the bound must not be used.
        """
        is_false = bound > self.value * (1 + RELATIVE_TOLERANCE)
        if is_false:
            message = "A lower bound exceeded the cost of a partition, and was dropped."
            warnings.warn(f"{message} Please report this fault.", RuntimeWarning, stacklevel=2)
        return bool(is_false)
