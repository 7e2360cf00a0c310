"""The k-means optimum over all partitions, by whichever exact search suits the data."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from eesp._core.geometry import centroids, nearest_centres, principal_coordinates, sse
from eesp._core.jit import Floats, Ints
from eesp._core.search import Deadline, Solution
from eesp._core.segmentation import segment
from eesp.kmeans import column_generation, repetitive_branch_and_bound, spatial_branch_and_bound
from eesp.kmeans.incumbent import Incumbent, improve

_N_STARTS, _ROWS_FOR_STARTS = 20, 4000
_ONLY_REPETITIVE, _ONLY_SPATIAL = 20, 2500
_HEAD_START, _HEAD_START_SHARE = 300, 10
# Of a time limit, the share kept back to improve the lower bound of an unfinished search.
_FOR_THE_BOUND = 0.1


def _start(incumbent: Incumbent, rng: Generator, deadline: Deadline) -> None:
    """The best of several k-means++ starts, made on a sample if there are many points.

    scikit-learn's seeding would double the time of a small solve, which studies make by thousands.
    """
    n, K = len(incumbent.points), incumbent.n_clusters
    rows = rng.permutation(n)[: max(_ROWS_FOR_STARTS, K)]
    points, weights = incumbent.points[rows], incumbent.weights[rows]
    fits: list[tuple[float, Ints]] = []
    while len(fits) < min(_N_STARTS, n // 4 + 1) and not (fits and deadline.passed):
        chosen, reach = [], np.ones(len(rows))
        for k in range(K):
            chosen.append((weights * reach / rng.exponential(size=len(rows))).argmax())
            squares = ((points - points[chosen[-1]]) ** 2).sum(axis=1)
            reach = np.minimum(reach, squares) if k else squares
        fits.append(improve(points, weights, K, nearest_centres(points, points[chosen])))
    labels = min(fits, key=lambda fit: fit[0])[1]
    incumbent.offer(nearest_centres(incumbent.points, centroids(points, labels, weights)))


def _turns(incumbent: Incumbent) -> Iterator[None]:
    """Slices of the searches that may suit, the likeliest first and for longest.

    The spatial search is exponential in the centres' coordinates, pricing in those of one centre,
    and the repetitive search in the points that lie between clusters.
    """
    (n, d), K = incumbent.points.shape, incumbent.n_clusters
    if n <= _ONLY_REPETITIVE:
        order = [repetitive_branch_and_bound]
    elif n > _ONLY_SPATIAL or (K * d <= 6 and n > 500):
        order = [spatial_branch_and_bound]
    else:
        order = [column_generation, repetitive_branch_and_bound, spatial_branch_and_bound]
    searches = [module.search(incumbent) for module in order]
    yield from itertools.islice(searches[0], _HEAD_START)
    slices = [searches[0]] * _HEAD_START_SHARE + searches[1:]
    while slices:
        for search in slices:
            if next(search, True):
                slices = [other for other in slices if other is not search]
            yield


def _certify(incumbent: Incumbent, rng: Generator, deadline: Deadline) -> bool:
    _start(incumbent, rng, deadline)
    for _ in _turns(incumbent):
        deadline.report(f"best {incumbent.value:.8g}, lower bound {incumbent.lower_bound:.8g}")
        if incumbent.is_certified or deadline.passed:
            break
    return incumbent.is_certified


def _bound_by_parts(incumbent: Incumbent, rng: Generator, deadline: Deadline) -> None:
    """Deal the points into hands, each like the whole. Their optima add up to a lower bound."""
    n, K = len(incumbent.points), incumbent.n_clusters
    order, size = np.lexsort((rng.random(n), incumbent.labels)), 3 * K
    while (n_hands := n // size) > 1:
        total = 0.0
        for hand in (order[first::n_hands] for first in range(n_hands)):
            part = Incumbent(incumbent.points[hand], incumbent.weights[hand], K)
            if deadline.passed or not _certify(part, rng, deadline):
                return incumbent.raise_bound(total)
            total += part.value
        incumbent.raise_bound(total)
        size += size // 2


def solve(
    X: Floats,
    weights: Floats,
    n_clusters: int,
    rng: Generator,
    deadline: Deadline,
    ceiling: float = math.inf,
) -> Solution:
    """With a ``ceiling``, a complete search may show only that the optimum is not below it."""
    if n_clusters == 1:
        labels = np.zeros(len(X), np.int64)
    elif (varying := np.flatnonzero(np.ptp(X, axis=0))).size == 1:
        return segment(X[:, varying[0]], n_clusters, None if (weights == 1).all() else weights)
    else:
        points, inverse = np.unique(X, axis=0, return_inverse=True)
        masses, turned = np.bincount(inverse, weights).astype(float), principal_coordinates(points)
        if len(points) == n_clusters:
            labels = inverse
        elif turned.shape[1] == 1:
            labels = segment(turned[:, 0], n_clusters, masses).labels[inverse]
        else:
            incumbent = Incumbent(turned, masses, n_clusters, ceiling)
            complete = _certify(incumbent, rng, deadline.part(1 - _FOR_THE_BOUND))
            if not complete:
                _bound_by_parts(incumbent, rng, deadline)
            labels = incumbent.labels[inverse]
            value = sse(X, labels, weights)
            bound = min(value, ceiling if complete else incumbent.lower_bound)
            return Solution(labels, value, bound, complete)
    value = sse(X, labels, weights)
    return Solution(labels, value, value, True)


def solve_penalised(
    X: Floats, weights: Floats, penalty: float, rng: Generator, deadline: Deadline
) -> Solution:
    """The least SSE plus ``penalty`` for each cluster."""
    points, inverse = np.unique(X, axis=0, return_inverse=True)
    best = Solution(inverse, penalty * len(points), 0.0, True)
    # A quick pass over K first, so that the exact searches have only to rule rivals out.
    for limit in (Deadline(0), deadline):
        bound = math.inf
        for K in range(1, len(points)):
            if penalty * K >= best.value or deadline.passed:
                bound = min(bound, penalty * K)
                break
            found = solve(X, weights, K, rng, limit, best.value - penalty * K)
            bound = min(bound, best.value if found.complete else found.lower_bound + penalty * K)
            if found.value + penalty * K < best.value:
                best = found._replace(value=found.value + penalty * K)
    return Solution(best.labels, best.value, min(bound, best.value), bound >= best.value)
