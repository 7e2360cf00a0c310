"""The k-means optimum over all partitions, by whichever exact search suits the data.

Points on a line are split by dynamic programming. In more dimensions no one search is always the
quickest, so several take turns and share their best partition and bound: column generation, the
spatial and the repetitive branch and bound, and branch and cut on the semidefinite relaxation.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from eesp._core.geometry import principal_axes, sse
from eesp._core.jit import Floats, Ints
from eesp._core.search import ROUNDOFF, Deadline, Solution, within_gap
from eesp._core.segmentation import segment, segment_penalised
from eesp._core.validation import count_distinct
from eesp.kmeans import (
    branch_and_cut,
    column_generation,
    repetitive_branch_and_bound,
    semidefinite,
    spatial_branch_and_bound,
)
from eesp.kmeans.conditioning import Frame, solve_in_frames
from eesp.kmeans.incumbent import Incumbent, best_of_starts
from eesp.kmeans.turns import Turn, in_equal_slices, take_turns

_N_STARTS = 10
_MORE_STARTS = 1000
_SECONDS_PER_START = 1e-8  # roughly, for each point, cluster and coordinate
_HEAD_START = 0.5  # estimated seconds before the other searches join in; enough for most problems
_RARE = 0.03  # the share of a search that is unlikely to finish first
_FEW_POINTS = 20  # the repetitive search is quick on these, whatever they are
_MANY_POINTS = 2500  # only the spatial search can finish on more
# The spatial search branches on the K d coordinates of the centres. It is quick for a few, often
# finishes for some, and is not tried on many points for more than the most.
_FEW_COORDINATES = 6
_SOME_COORDINATES = 16
_MOST_COORDINATES = 60
# Pricing is quick in few dimensions, and for small clusters in any.
_FEW_DIMENSIONS = 5
_MANY_CLUSTERS = 12
_MOST_SPECTRAL_DIMENSIONS = 100  # the spectral bound takes an eigendecomposition of this order
_WIDEST_WEIGHTS = 1e20  # beyond this ratio, only the repetitive search keeps its digits
_SETUP_SECONDS = 2e-7  # for each number in the data: sorting, turning, and the k-d tree


def _more_starts(incumbent: Incumbent, rng: Generator) -> Iterator[float]:
    """Offer the incumbent further k-means++ starts, a batch in each slice of work."""
    points = incumbent.points
    K = incumbent.n_clusters
    for _ in range(_MORE_STARTS // _N_STARTS):
        starts = best_of_starts(points, incumbent.weights, K, _N_STARTS, rng, incumbent.deadline)
        incumbent.offer(starts)
        yield _N_STARTS * _SECONDS_PER_START * K * points.size


def _column_generation(incumbent: Incumbent) -> Iterator[float]:
    """Run column generation. If it ends with no certificate, wait for a better partition.

    Its duals belong to one partition, so it is worth running again if the other searches find one.
    """
    yield from in_equal_slices(column_generation.search(incumbent))
    value = incumbent.value
    yield 4 * _HEAD_START
    if incumbent.value < value:
        yield from _column_generation(incumbent)


def _turns(incumbent: Incumbent, rng: Generator) -> list[Turn]:
    """The searches that may suit up to some thousands of points.

    The spatial search is exponential in the centres' coordinates, pricing in those of one centre,
    and the repetitive search in the points that lie between clusters.
    """
    n, d = incumbent.points.shape
    K = incumbent.n_clusters
    repetitive = in_equal_slices(repetitive_branch_and_bound.search(incumbent))
    if n <= _FEW_POINTS or incumbent.weights.max() > _WIDEST_WEIGHTS * incumbent.weights.min():
        return [Turn(repetitive)]
    spatial = in_equal_slices(spatial_branch_and_bound.search(incumbent))
    prices_quickly = d <= _FEW_DIMENSIONS or K >= _MANY_CLUSTERS
    is_one_relaxation = n <= branch_and_cut.MOST_POINTS
    relaxation = branch_and_cut.search if is_one_relaxation else branch_and_cut.search_in_parts
    return [
        Turn(_column_generation(incumbent)),
        Turn(spatial) if K * d <= _FEW_COORDINATES else Turn(spatial, _RARE, _HEAD_START),
        Turn(repetitive, _RARE, _HEAD_START),
        Turn(_more_starts(incumbent, rng), delay=_HEAD_START),
        Turn(relaxation(incumbent, rng), 0.2 if prices_quickly else 10, _HEAD_START),
    ]


def _certify(incumbent: Incumbent, rng: Generator, floor: float) -> None:
    """Run the searches until the incumbent is certified, costs less than ``floor``, or time is up.

    With many points they run one after another. The spatial search comes first, since it alone can
    finish. More starts and the relaxation in parts then narrow the gap, and the spatial search goes
    on for any time that is left.
    """
    n, d = incumbent.points.shape
    deadline = incumbent.deadline
    if n <= _MANY_POINTS:
        take_turns(_turns(incumbent, rng), incumbent, deadline, floor)
        return
    n_coordinates = incumbent.n_clusters * d
    share = 0.7 if n_coordinates <= _SOME_COORDINATES else 0.1
    spatial = []
    if n_coordinates <= _MOST_COORDINATES and share * deadline.remaining > 30 * _SETUP_SECONDS * n:
        spatial.append(Turn(in_equal_slices(spatial_branch_and_bound.search(incumbent))))
    take_turns(spatial, incumbent, deadline.part(share), floor)
    take_turns([Turn(_more_starts(incumbent, rng))], incumbent, deadline.part(0.05), floor)
    take_turns([Turn(branch_and_cut.search_in_parts(incumbent, rng))], incumbent, deadline, floor)
    take_turns(spatial, incumbent, deadline, floor)


def _distinct(points: Floats, weights: Floats) -> tuple[Floats, Floats, Ints]:
    """Merge equal points. Return the merged points, their weights, and each row's place among them.

    Equal points are neighbours once all are sorted along one oblique direction, which is much
    quicker than sorting whole rows.
    """
    direction = np.random.default_rng(0).uniform(1, 2, points.shape[1])
    order = np.einsum("ij,j->i", points, direction).argsort(kind="stable")
    points = points[order]
    is_new = np.append(True, (points[1:] != points[:-1]).any(axis=1))
    inverse = np.empty(len(points), np.int64)
    inverse[order] = is_new.cumsum() - 1
    if not is_new.all():
        points = points[is_new]
    return points, np.bincount(inverse, weights).astype(float), inverse


def _solve_frame(
    frame: Frame, K: int, gap: float, rng: Generator, deadline: Deadline, ceiling: float = math.inf
) -> Solution:
    """The best partition of a frame's points into K clusters.

    With a ``ceiling``, dearer partitions are of no interest, and the bound may show only that the
    optimum is not below it.
    """
    points = frame.points
    weights = frame.weights
    if K == 1:
        labels = np.zeros(len(points), np.int64)
        value = sse(points, labels, weights)
        return Solution(labels, value, lower_bound=value, complete=True)
    # Equal points are merged and empty dimensions dropped, unless the points are too many for that
    # to be of use. ``labels[inverse]`` then takes a partition back to the frame's rows.
    inverse: Any = slice(None)
    may_search = deadline.remaining > _SETUP_SECONDS * points.size and 2 * K <= _MOST_COORDINATES
    if may_search or count_distinct(points, _MANY_POINTS) < _MANY_POINTS:
        points, weights, inverse = _distinct(points, weights)
        points = principal_axes(points, 8 * ROUNDOFF * float(np.linalg.norm(points)))
    if len(points) <= K:
        return Solution(np.arange(len(points))[inverse], 0.0, lower_bound=0.0, complete=True)
    if points.shape[1] == 1:
        found = segment(points[:, 0], K, weights)
        return found._replace(labels=found.labels[inverse])
    incumbent = Incumbent(points, weights, K, ceiling, gap, deadline)
    n_starts = min(_N_STARTS, len(points) // 8 + 1)
    if K <= points.shape[1] <= _MOST_SPECTRAL_DIMENSIONS:
        incumbent.raise_bound(semidefinite.spectral_bound(points, weights, K))
    incumbent.offer(best_of_starts(points, weights, K, n_starts, rng, deadline.part(0.3)))
    _certify(incumbent, rng, frame.floor)
    return incumbent.solution()._replace(labels=incumbent.labels[inverse])


def _solve_penalised(frame: Frame, gap: float, rng: Generator, deadline: Deadline) -> Solution:
    """The best partition with a penalty for each cluster, found by trying K = 1, 2, ... in turn.

    No K need be tried whose penalties alone cost as much as the best partition so far.
    """
    penalty = frame.penalty
    _, _, singletons = _distinct(frame.points, frame.weights)  # a cluster for each distinct point
    n_distinct = singletons.max() + 1
    best = Solution(singletons, penalty * n_distinct, lower_bound=0.0, complete=True)
    # A quick pass over K first, so that the exact searches have only to rule rivals out.
    for limit in (Deadline(0), deadline):
        bound = math.inf
        for K in range(1, n_distinct):
            if penalty * K >= best.value or (deadline.passed and K > 1):
                bound = min(bound, penalty * K)
                break
            ceiling = within_gap(best.value, gap) - penalty * K
            found = _solve_frame(frame._replace(floor=0.0), K, gap, rng, limit, ceiling)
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
    gap: float = 0.0,
) -> Solution:
    """The best partition of the rows of ``X``, whose weights must all be positive.

    With a ``penalty`` for each cluster, ``n_clusters`` must be 0 and their number is chosen too.
    The search stops at the deadline, or once its bound is within the share ``gap`` of its value.
    """
    varying = np.flatnonzero([column.min() < column.max() for column in X.T])
    if len(varying) < X.shape[1]:  # constant columns add nothing, but one column must be left
        X = X[:, varying if len(varying) else [0]]

    def on_a_line(frame: Frame) -> Solution:
        if penalty:
            return segment_penalised(frame.points[:, 0], frame.penalty, frame.weights)
        return segment(frame.points[:, 0], n_clusters, frame.weights)

    def in_space(frame: Frame) -> Solution:
        if penalty:
            return _solve_penalised(frame, gap, rng, deadline)
        return _solve_frame(frame, n_clusters, gap, rng, deadline)

    solver = on_a_line if X.shape[1] == 1 else in_space
    # Points on a line are only shifted. In space they are also rotated, and the searches round the
    # clusters' means, so more is allowed for rounding.
    roundoffs = 2 if X.shape[1] == 1 else 32 + 4 * math.sqrt(X.shape[1])
    return solve_in_frames(X, weights, n_clusters, penalty, solver, roundoffs, deadline, gap)
