"""Rescale a k-means problem so that floats can hold it, and allow for rounding in its bound.

A search loses digits if one row is very far from the rest, or if one weight is enormous. So it is
given a *frame*: a problem with the same good partitions, whose numbers are all of moderate size.

1. Given a partition of cost U, no better one joins points across a gap wider than √(2 U / w), where
   w is the least weight. So wider gaps are closed up to twice that. This changes the cost of no
   partition that matters, and it brings any far row near.
2. A weight that is so large that its cluster's mean can hardly leave it is lowered, as far as that
   stays true. Lowering a weight can only lower a bound.
3. The points are centred, and points and weights are scaled by powers of two.

The root of a partition's cost is a seminorm of the points. So if a search is exact for points that
are each off by c roundoffs, the root of its bound is off by at most c roundoffs of their norm.
That much is taken off the bound. If it is too much for a certificate, and the search has found a
much lower U, the problem is solved again in the tighter frame that this U allows.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from eesp._core.geometry import wide_sse
from eesp._core.jit import Floats, Ints
from eesp._core.search import ROUNDOFF, SUM_ERROR, Deadline, Solution, conclusion

# A weight is capped at so many times the mass that could share its cluster. The relative error that
# this leaves in a cost is about one over this number.
_DOMINANCE = 1e12
_MOST_CAPPED = 100  # weights; each one takes a pass over the points
# Weights below this share of the heaviest are raised to it, and the bound allows for that.
_LIGHTEST = 1e-100
_GREATEST_PENALTY = Fraction(1e200)  # in a frame's units, in which it is far above any cost
_LEAST_GAP = 1e-320  # keeps distinct values apart, even if the cost is zero
_ROWS_FOR_MEDIAN = 1000
_WORTH_REFRAMING = 100  # the factor by which the cost must fall to make a new frame worth while


class Frame(NamedTuple):
    """A k-means problem in moderate units."""

    points: Floats
    weights: Floats
    penalty: float
    floor: float  # a cost below this deserves a new frame, and a search may stop there


def _log2(value: Fraction) -> float:
    """The logarithm of a fraction, which may be outside the range of a float."""
    return math.log2(value.numerator) - math.log2(value.denominator) if value else -math.inf


def _power_of_two(exponent: float) -> float:
    """Infinite if it would overflow."""
    return 2.0**exponent if exponent < 1023 else math.inf


def _scale_down(values: Floats, exponent: int) -> None:
    """Divide by ``2**exponent`` in place. It takes two steps, since that power may be no float."""
    values *= 2.0 ** -(exponent // 2)
    values *= 2.0 ** (exponent // 2 - exponent)


def _middle_row(column: Floats) -> int:
    """The row that holds the median of an evenly spaced sample of the column."""
    stride = 1 + len(column) // _ROWS_FOR_MEDIAN
    sample = column[::stride]
    middle = len(sample) // 2
    return int(sample.argpartition(middle)[middle] * stride)


def _closed_up(column: Floats, widest_gap: float, centre: int) -> Floats:
    """The values less that of row ``centre``, after every gap is narrowed to ``widest_gap``.

    The wide gaps cut the line into pieces. Each value is measured from an origin in its own piece,
    so that it loses no digits to the far pieces.
    """
    if not column.max() - column.min() > widest_gap:
        return column - column[centre]
    ordered = np.sort(column)
    cuts = 1 + np.flatnonzero(np.diff(ordered) > widest_gap)
    origins = ordered[np.append(0, cuts)]
    ends = ordered[np.append(cuts, len(ordered)) - 1]
    piece_of = origins.searchsorted(column, side="right") - 1
    new_origins = np.append(0, np.cumsum(ends - origins + widest_gap))
    # The centre's own piece is measured from the centre.
    home = piece_of[centre]
    new_origins[home] += column[centre] - origins[home]
    origins[home] = column[centre]
    return column - origins[piece_of] + (new_origins - new_origins[home])[piece_of]


def _capped(points: Floats, weights: Floats, log_cost: float) -> Floats:
    """The weights, with any enormous one lowered by a power of two.

    The points lie between -1 and 1, and some partition of them costs ``2**log_cost``. In a better
    one, the other points in a heavy point's cluster weigh at most about that cost over the squared
    distance to its nearest neighbour. Its weight is capped at ``_DOMINANCE`` times as much.
    """
    log_weights = np.log2(weights)
    log_scale = math.log2(_DOMINANCE) + log_cost
    lowest_cap = log_scale - 2 - math.log2(points.shape[1])  # no squared distance is above 4 d
    n_heavy = min(np.sum(log_weights > lowest_cap), _MOST_CAPPED)
    capped = log_weights.copy()
    for i in np.argsort(-log_weights)[:n_heavy]:
        distances = np.abs(points - points[i]).max(axis=1)
        nearest = distances[distances > 0].min(initial=1)
        capped[i] = min(capped[i], log_scale - 2 * math.log2(nearest))
    with np.errstate(under="ignore"):
        return np.ldexp(weights, np.ceil(capped - log_weights).astype(np.int64))


def _framed(X: Floats, weights: Floats, penalty: float, cost: Fraction) -> tuple[Frame, Fraction]:
    """The frame for partitions that cost at most ``cost``, and what a cost of 1 in it is worth."""
    has_equal_weights = weights.min() == weights.max()
    # This is twice √(2 U / w), found through logarithms so that nothing overflows.
    widest_gap = _power_of_two((_log2(cost) + 3 - math.log2(weights.min())) / 2) + _LEAST_GAP
    points = np.empty(X.shape)
    for j, column in enumerate(X.T):
        centre = _middle_row(column) if has_equal_weights else int(weights.argmax())
        points[:, j] = _closed_up(column, widest_gap, centre)
    _, length_exponent = math.frexp(max(points.max(), -points.min()))
    _scale_down(points, length_exponent)

    if has_equal_weights:
        weights = weights.astype(float)  # a copy, since it is scaled in place
    else:
        weights = _capped(points, weights, _log2(cost) - 2 * length_exponent)
    _, weight_exponent = math.frexp(weights.max())
    _scale_down(weights, weight_exponent)

    unit = Fraction(2) ** (2 * length_exponent + weight_exponent)
    penalty = float(min(Fraction(penalty) / unit, _GREATEST_PENALTY))
    return Frame(points, np.maximum(weights, _LIGHTEST), penalty, floor=0.0), unit


def _with_every_cluster(X: Floats, labels: Ints, n_clusters: int) -> Ints:
    """Fill each empty cluster with a row that differs from another in its cluster, and its copies.

    A cluster can be empty if distinct rows became equal in a frame. Parting them lowers the cost.
    """
    while True:
        empty = np.flatnonzero(np.bincount(labels, minlength=n_clusters)[:n_clusters] == 0)
        if len(empty) == 0:
            return labels
        representatives = np.zeros(labels.max() + 1, np.int64)
        representatives[labels] = np.arange(len(X))
        row = (X[representatives[labels]] != X).any(axis=1).argmax()
        is_copy = (labels == labels[row]) & (X[row] == X).all(axis=1)
        labels = np.where(is_copy, empty[0], labels)


def solve_in_frames(
    X: Floats,
    weights: Floats,
    n_clusters: int,
    penalty: float,
    solve: Callable[[Frame], Solution],
    roundoffs: float,
    deadline: Deadline,
    gap: float = 0.0,
) -> Solution:
    """Call ``solve`` on tighter and tighter frames, and return its result in the units of ``X``.

    ``solve`` must be exact for points that are each off by at most so many ``roundoffs``. The value
    that is returned is computed from the rows themselves. The work ends when the bound is within
    the share ``gap`` of that value, when a new frame would be little tighter, or when time is up.
    """
    exact_penalty = Fraction(penalty)
    labels = np.zeros(len(X), np.int64)
    # The first ceiling is the cost of a cluster for each row, or of one cluster for all.
    ceiling = exact_penalty * len(X) if penalty else wide_sse(X, labels, weights)
    value = None
    bound = exact_penalty  # there is at least one cluster
    while True:
        frame, unit = _framed(X, weights, penalty, ceiling)
        norm = math.sqrt(frame.weights @ np.einsum("ij,ij->i", frame.points, frame.points))
        error = roundoffs * ROUNDOFF * norm + 2 * math.sqrt(_LIGHTEST * X.size)  # in a cost's root
        # Below the floor, that error is too large a share of the cost to allow a certificate.
        floor = float(min(Fraction(error / SUM_ERROR) ** 2, ceiling / unit / _WORTH_REFRAMING))
        found = solve(frame._replace(floor=floor))

        root = math.sqrt(found.lower_bound * (1 - SUM_ERROR)) - error
        bound = max(bound, min(Fraction(max(root, 0.0)) ** 2 * unit, ceiling))
        new_labels = _with_every_cluster(X, found.labels, n_clusters)
        cost = wide_sse(X, new_labels, weights) + exact_penalty * (int(new_labels.max()) + 1)
        if value is None or cost < value:
            labels = new_labels
            value = cost

        solution = conclusion(labels, value, bound)
        is_close = solution.complete or bound >= value * (1 - Fraction(gap))
        is_frame_tight = 2 * value > ceiling
        is_out_of_time = deadline.passed and found.value >= floor
        if is_close or is_frame_tight or is_out_of_time:
            return solution
        ceiling = value
