"""An equivalent problem that floats can hold, and what its rounding can do to a bound.

Given a partition of cost U, no better one joins points across a gap wider than √(2 U / w), for the
least weight w. So wider gaps are closed up to twice that, which changes the cost of no partition
that matters, and brings any far row near. A weight that holds its centre as good as still is
lowered until it just does, which can only lower a bound. Then the points are centred and scaled.

The root of a partition's cost is a seminorm of the points. So if a search is exact for points that
are each off by c roundoffs, the root of its bound is off by at most c roundoffs of their norm.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from eesp._core.geometry import wide_sse
from eesp._core.jit import Floats, Ints
from eesp._core.search import ROUNDOFF, SUM_ERROR, Deadline, Solution, conclusion

_STILL = 1e12  # a weight that is so many times what could move it leaves an error of one over this
_LIGHTEST = (
    1e-100  # of the heaviest weight: lighter ones are raised to it, and paid for in the error
)
_WORTH_REFRAMING = 100  # the fall in cost after which the gaps are looked at again


class Frame(NamedTuple):
    points: Floats
    weights: Floats
    penalty: float
    floor: float  # a cost below this deserves a new frame, and a search may stop there


def _log2(value: Fraction) -> float:
    return math.log2(value.numerator) - math.log2(value.denominator) if value else -math.inf


def _power(exponent: float) -> float:
    return 2.0**exponent if exponent < 1023 else math.inf


def _closed_up(column: Floats, reach: float, centre: int) -> Floats:
    """Each value's distance from that of row ``centre``, with no gap above ``reach``."""
    if not column.max() - column.min() > reach:
        return column - column[centre]
    ordered = np.sort(column)
    cuts = 1 + np.flatnonzero(np.diff(ordered) > reach)
    starts, ends = ordered[np.append(0, cuts)], ordered[np.append(cuts, 0) - 1]
    piece = starts.searchsorted(column, side="right") - 1
    home, places = piece[centre], np.append(0, np.cumsum(ends - starts + reach))
    starts[home], places[home] = column[centre], places[home] + (column[centre] - starts[home])
    return column - starts[piece] + (places - places[home])[piece]


def _capped(points: Floats, log_weights: Floats, log_cost: float) -> Floats:
    """Others pull on a point with at most the cost over its neighbour's squared distance."""
    pulls, least = log_weights.copy(), math.log2(_STILL) + log_cost
    for i in np.argsort(-pulls)[: min(np.sum(pulls > least - 2 - math.log2(points.shape[1])), 100)]:
        distances = np.abs(points - points[i]).max(axis=1)
        pulls[i] = min(pulls[i], least - 2 * math.log2(distances[distances > 0].min(initial=1)))
    return pulls


def _framed(X: Floats, weights: Floats, penalty: float, cost: Fraction) -> tuple[Frame, Fraction]:
    """The frame, and its unit of cost."""
    reach = _power((_log2(cost) + 3 - math.log2(weights.min())) / 2) + 1e-320
    is_even, points = weights.min() == weights.max(), np.empty(X.shape)
    for j, column in enumerate(X.T):
        some = column[:: 1 + len(X) // 1000]
        middle = some.argpartition(len(some) // 2)[len(some) // 2] * (1 + len(X) // 1000)
        points[:, j] = _closed_up(column, reach, int(middle if is_even else weights.argmax()))
    length = math.frexp(max(points.max(), -points.min()))[1]
    points *= 2.0 ** -(length // 2)  # in two steps, since the whole may be no float
    points *= 2.0 ** (length // 2 - length)
    mass = math.frexp(weights.max())[1]
    if not is_even:
        capped = _capped(points, log_weights := np.log2(weights), _log2(cost) - 2 * length)
        with np.errstate(under="ignore"):
            weights = np.ldexp(weights, np.ceil(capped - log_weights).astype(np.int64))
        mass = math.frexp(weights.max())[1]
    weights, unit = (
        np.maximum(weights * 2.0 ** -(mass // 2) * 2.0 ** (mass // 2 - mass), _LIGHTEST),
        Fraction(2) ** (2 * length + mass),
    )
    return Frame(points, weights, float(min(Fraction(penalty) / unit, Fraction(1e200))), 0.0), unit


def _with_every_cluster(X: Floats, labels: Ints, n_clusters: int) -> Ints:
    """A frame may have taken distinct rows for one. Parting them can only lower the cost."""
    while len(empty := np.flatnonzero(np.bincount(labels, minlength=n_clusters)[:n_clusters] == 0)):
        firsts = np.zeros(labels.max() + 1, np.int64)
        firsts[labels] = np.arange(len(X))
        row = (X[firsts[labels]] != X).any(axis=1).argmax()
        labels = np.where((labels == labels[row]) & (X[row] == X).all(axis=1), empty[0], labels)
    return labels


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
    """``solve`` is exact for points that are off by so many ``roundoffs``.

    The value that is returned is that of the rows themselves. A bound within the share ``gap`` of
    it is enough.
    """
    labels, fee = np.zeros(len(X), np.int64), Fraction(penalty)
    ceiling = fee * len(X) if penalty else wide_sse(X, labels, weights)
    value, bound = None, fee  # there is at least one cluster
    while True:
        frame, unit = _framed(X, weights, penalty, ceiling)
        norm = math.sqrt(frame.weights @ np.einsum("ij,ij->i", frame.points, frame.points))
        error = roundoffs * ROUNDOFF * norm + 2 * math.sqrt(_LIGHTEST * X.size)
        floor = float(min(Fraction(error / SUM_ERROR) ** 2, ceiling / unit / _WORTH_REFRAMING))
        found = solve(frame._replace(floor=floor))
        root = math.sqrt(found.lower_bound * (1 - SUM_ERROR)) - error
        bound = max(bound, min(Fraction(max(root, 0.0)) ** 2 * unit, ceiling))
        fresh = _with_every_cluster(X, found.labels, n_clusters)
        cost = wide_sse(X, fresh, weights) + fee * (int(fresh.max()) + 1)
        if value is None or cost < value:
            labels, value = fresh, cost
        solution = conclusion(labels, value, bound)
        is_close = solution.complete or bound >= value * (1 - Fraction(gap))
        if is_close or 2 * value > ceiling or (deadline.passed and found.value >= floor):
            return solution
        ceiling = value
