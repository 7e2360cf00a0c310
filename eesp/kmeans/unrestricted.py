"""The k-means optimum over all partitions, by whichever exact search suits the data."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from eesp._core.geometry import principal_axes, sse
from eesp._core.jit import Floats, Ints
from eesp._core.search import ROUNDOFF, Deadline, Solution
from eesp._core.segmentation import segment, segment_penalised
from eesp._core.validation import count_distinct
from eesp.kmeans import (
    column_generation,
    repetitive_branch_and_bound,
    semidefinite,
    spatial_branch_and_bound,
)
from eesp.kmeans.conditioning import Frame, solve_in_frames
from eesp.kmeans.incumbent import Incumbent, best_of_starts

_N_STARTS, _MORE_STARTS = 10, 1000
_ONLY_REPETITIVE, _ONLY_SPATIAL = 20, 2500
_HEAD_START, _HEAD_START_SHARE = 300, 10
_MOST_COORDINATES = 60  # of all the centres: beyond them, no box is ever small
_WIDEST_WEIGHTS = 1e20  # beyond this ratio, only the repetitive search keeps its digits
# Shares of a time limit for the exact searches, where they may finish and where they hardly can.
_WITH_HOPE, _WITHOUT_HOPE = 0.7, 0.1
_SETUP_SECONDS = 2e-7  # for each number in the data: sorting, turning, and the k-d tree


def _turns(incumbent: Incumbent) -> Iterator[None]:
    """Slices of the searches that may suit, the likeliest first and for longest.

    The spatial search is exponential in the centres' coordinates, pricing in those of one centre,
    and the repetitive search in the points that lie between clusters.
    """
    (n, d), K, weights = incumbent.points.shape, incumbent.n_clusters, incumbent.weights
    if n <= _ONLY_REPETITIVE or (
        n <= _ONLY_SPATIAL and weights.max() > _WIDEST_WEIGHTS * weights.min()
    ):
        order = [repetitive_branch_and_bound]
    elif n > _ONLY_SPATIAL or (K * d <= 6 and n > 500):
        order = [spatial_branch_and_bound] * (K * d <= _MOST_COORDINATES)
    else:
        order = [column_generation, repetitive_branch_and_bound, spatial_branch_and_bound]
    searches = [module.search(incumbent) for module in order]
    yield from itertools.islice(itertools.chain(*searches[:1]), _HEAD_START)
    slices = searches[:1] * _HEAD_START_SHARE + searches[1:]
    while slices:
        for search in slices:
            if next(search, True):
                slices = [other for other in slices if other is not search]
            yield


def _certify(incumbent: Incumbent, rng: Generator, deadline: Deadline, floor: float) -> None:
    """The exact searches; then more starts and the relaxation; then the searches again."""

    def run(search: Iterator[None], limit: Deadline) -> bool:
        while not (is_over := incumbent.is_certified or incumbent.value < floor or deadline.passed):
            deadline.report(f"gap {1 - incumbent.lower_bound / incumbent.value:.3%}")
            if limit.passed or next(search, True):
                break
        return is_over

    (n, d), K, turns = incumbent.points.shape, incumbent.n_clusters, _turns(incumbent)
    share = _WITHOUT_HOPE if n > _ONLY_SPATIAL and K * d > 16 else _WITH_HOPE
    if share * deadline.remaining > 30 * _SETUP_SECONDS * n and run(turns, deadline.part(share)):
        return
    if not deadline.passed:
        limit = Deadline(min(deadline.remaining / 20, 3))
        incumbent.offer(
            best_of_starts(incumbent.points, incumbent.weights, K, _MORE_STARTS, rng, limit)
        )
    if not run(semidefinite.search(incumbent, rng, deadline), deadline):
        run(turns, deadline)


def _distinct(points: Floats, weights: Floats) -> tuple[Floats, Floats, Ints]:
    """Equal points merged, found as neighbours along one oblique direction; and where each went."""
    direction = np.random.default_rng(0).uniform(1, 2, points.shape[1])
    order = np.einsum("ij,j->i", points, direction).argsort(kind="stable")
    points, inverse = points[order], np.empty(len(points), np.int64)
    is_new = np.append(True, (points[1:] != points[:-1]).any(axis=1))
    inverse[order] = is_new.cumsum() - 1
    return (
        points if is_new.all() else points[is_new],
        np.bincount(inverse, weights).astype(float),
        inverse,
    )


def _solve_frame(
    frame: Frame, K: int, rng: Generator, deadline: Deadline, ceiling: float = math.inf
) -> Solution:
    """With a ``ceiling``, the bound may show only that the optimum is not below it."""
    points, weights = frame.points, frame.weights
    if K == 1:
        value = sse(points, labels := np.zeros(len(points), np.int64), weights)
        return Solution(labels, value, value, True)
    inverse: Any = slice(None)
    may_search = deadline.remaining > _SETUP_SECONDS * points.size and 2 * K <= _MOST_COORDINATES
    if may_search or count_distinct(points, _ONLY_SPATIAL) < _ONLY_SPATIAL:
        points, weights, inverse = _distinct(points, weights)
        points = principal_axes(points, 8 * ROUNDOFF * float(np.linalg.norm(points)))
    if len(points) <= K:
        return Solution(np.arange(len(points))[inverse], 0.0, 0.0, True)
    if points.shape[1] == 1:
        found = segment(points[:, 0], K, weights)
        return found._replace(labels=found.labels[inverse])
    incumbent, count = Incumbent(points, weights, K, ceiling), min(_N_STARTS, len(points) // 8 + 1)
    incumbent.deadline = deadline
    if K <= points.shape[1] <= 100:
        incumbent.raise_bound(semidefinite.spectral_bound(points, weights, K))
    incumbent.offer(best_of_starts(points, weights, K, count, rng, deadline.part(0.3)))
    _certify(incumbent, rng, deadline, frame.floor)
    bound = min(incumbent.lower_bound, incumbent.cutoff)
    return Solution(incumbent.labels[inverse], incumbent.value, bound, incumbent.is_certified)


def _solve_penalised(frame: Frame, rng: Generator, deadline: Deadline) -> Solution:
    inverse, penalty = _distinct(frame.points, frame.weights)[2], frame.penalty
    best = Solution(inverse, penalty * (inverse.max() + 1), 0.0, True)
    # A quick pass over K first, so that the exact searches have only to rule rivals out.
    for limit in (Deadline(0), deadline):
        bound = math.inf
        for K in range(1, inverse.max() + 1):
            if penalty * K >= best.value or (deadline.passed and K > 1):
                bound = min(bound, penalty * K)
                break
            found = _solve_frame(frame._replace(floor=0.0), K, rng, limit, best.value - penalty * K)
            bound = min(bound, found.lower_bound + penalty * K)
            if found.value + penalty * K < best.value:
                best = found._replace(value=found.value + penalty * K)
    return best._replace(lower_bound=min(bound, best.value))


def solve(
    X: Floats,
    weights: Floats,
    n_clusters: int,
    rng: Generator,
    deadline: Deadline,
    penalty: float = 0.0,
) -> Solution:
    """With a ``penalty`` for each cluster, ``n_clusters`` is 0 and their number is chosen too."""
    varying = np.flatnonzero([column.min() < column.max() for column in X.T])
    X = X if len(varying) == X.shape[1] else X[:, varying if len(varying) else [0]]

    def on_a_line(frame: Frame) -> Solution:
        if penalty:
            return segment_penalised(frame.points[:, 0], frame.penalty, frame.weights)
        return segment(frame.points[:, 0], n_clusters, frame.weights)

    def in_space(frame: Frame) -> Solution:
        if penalty:
            return _solve_penalised(frame, rng, deadline)
        return _solve_frame(frame, n_clusters, rng, deadline)

    # A line's points are only moved. Others are also turned, and their means are kept as they are.
    solver, roundoffs = (
        (on_a_line, 2) if X.shape[1] == 1 else (in_space, 32 + 4 * math.sqrt(X.shape[1]))
    )
    return solve_in_frames(X, weights, n_clusters, penalty, solver, roundoffs, deadline)
