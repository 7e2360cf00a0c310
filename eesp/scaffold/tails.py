"""Unrestricted k-means by repetitive branch and bound, in any dimension.

The last point is solved, then the last two, and so on. A labelling of the first points is dropped
once its cost, plus the known optimum of the points after them, reaches the best so far.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eesp.jit import Floats, Ints, inlined, inner
from eesp.scaffold.incumbent import Incumbent, improve
from eesp.search import RELATIVE_TOLERANCE, cheapest

_WORK_PER_CALL = 10_000_000


class _Tree(NamedTuple):
    """Depth j decides the cluster of point j. Every array but the first two is indexed by depth."""

    masses: Floats
    means: Floats
    saved: Floats  # the mass and mean that the choice at this depth overwrote
    costs: Floats  # [j, k]: the total if point j joins cluster k; infinite once tried
    labels: Ints
    best_labels: Ints
    tails: Floats


@inlined
def _descend_in(
    points: Floats, weights: Floats, tree: _Tree, depth: int, best: float, d: int
) -> tuple[int, float, int]:
    masses, means, saved, costs, labels, best_labels, tails = tree
    n, n_clusters = len(points), len(masses)
    cutoff, budget = best * (1.0 - RELATIVE_TOLERANCE), _WORK_PER_CALL // (n_clusters * (d + 4))
    spent = 0
    while spent < budget:
        choice, so_far = cheapest(costs[depth])
        if so_far + tails[depth + 1] >= cutoff:
            depth -= 1
            if depth < 0:
                break
            k = labels[depth]
            masses[k] = saved[depth, d]
            for axis in range(d):
                means[k, axis] = saved[depth, axis]
            continue
        costs[depth, choice], labels[depth] = np.inf, choice
        if depth == n - 1:
            best, cutoff = so_far, so_far * (1.0 - RELATIVE_TOLERANCE)
            for i in range(n):
                best_labels[i] = labels[i]
            continue
        saved[depth, d] = masses[choice]
        masses[choice] += weights[depth]
        pull = weights[depth] / masses[choice]
        for axis in range(d):
            saved[depth, axis] = mean = means[choice, axis]
            means[choice, axis] = mean + pull * (points[depth, axis] - mean)
        depth, spent = depth + 1, spent + 1
        weight, may_open = weights[depth], True
        for k in range(n_clusters):
            square = 0.0
            for axis in range(d):
                square += (points[depth, axis] - means[k, axis]) ** 2
            rise = square * weight * masses[k] / (weight + masses[k])
            # Clusters open in order, so that each partition is met under one labelling only.
            costs[depth, k] = so_far + rise if may_open else np.inf
            may_open = masses[k] > 0.0
    return depth, best, spent


@inner
def _descend(
    points: Floats, weights: Floats, tree: _Tree, depth: int, best: float
) -> tuple[int, float, int]:
    if points.shape[1] == 2:  # a constant size unrolls the commonest case
        return _descend_in(points, weights, tree, depth, best, 2)
    return _descend_in(points, weights, tree, depth, best, points.shape[1])


def _farthest_first(points: Floats) -> Ints:
    """Spread-out points first, since wrong labels for them cost most."""
    reach = ((points - points.mean(axis=0)) ** 2).sum(axis=1)
    order = [reach.argmax()]
    reach[:] = np.inf
    for _ in range(len(points) - 1):
        reach = np.minimum(reach, ((points - points[order[-1]]) ** 2).sum(axis=1))
        reach[order[-1]] = -1.0
        order.append(reach.argmax())
    return np.array(order)


def search(incumbent: Incumbent) -> Iterator[None]:
    """Pauses after each slice of work, and ends when the incumbent is certified."""
    K, order = incumbent.n_clusters, _farthest_first(incumbent.points)
    points, weights = incumbent.points[order], incumbent.weights[order]
    n, d = points.shape
    labels, best_labels = np.zeros(n, np.int64), np.zeros(n, np.int64)
    saved, costs, tails = np.zeros((n, d + 1)), np.zeros((n, K)), np.zeros(n + 1)
    best_labels[:K], work = np.arange(K), 0
    for first in range(n - K - 1, -1, -1):
        tail, size = (points[first:], weights[first:]), n - first
        guesses = np.append(0, best_labels[: size - 1]), incumbent.labels[order[first:]]
        best, best_labels[:size] = min((improve(*tail, K, g) for g in guesses), key=lambda g: g[0])
        tree = _Tree(
            np.zeros(K), np.zeros((K, d)), saved, costs, labels, best_labels, tails[first:]
        )
        costs[0], costs[0, 0], depth = np.inf, 0.0, 0
        best = min(best, incumbent.cutoff)
        while depth >= 0:
            depth, best, spent = _descend(*tail, tree, depth, best)
            work += (spent + 5 * size + 500) * K * (d + 4)
            if work >= _WORK_PER_CALL:
                work = 0
                yield
        tails[first] = best * (1 - RELATIVE_TOLERANCE)
        incumbent.raise_bound(best)
        if incumbent.is_certified:
            return
    incumbent.offer(best_labels[order.argsort()])
