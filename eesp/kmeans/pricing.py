"""The pricing problem of column generation: the cluster of least reduced cost.

A cluster's *profit* is minus its reduced cost: the sum of its points' duals, less its sum of
squares. About a centre y, the best cluster takes each point within its own radius of y, where
r² = dual / weight. So the greatest profit is the maximum over y of the sum of w (r² - |x - y|²),
each term cut off at zero, and it is found by branching on a box around y. A point's
*term* here is r² - |x - y|², before it is weighted or cut off.
"""

import itertools
from collections.abc import Generator
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from eesp._core.jit import Flags, Floats, Ints, inlined, kernel
from eesp._core.sums import dot, total

_WORK_PER_CALL = 20_000_000
_HALVINGS = 64  # of each side; a box can then shrink no further
_TINY = 1e-300  # keeps a divisor from being zero
# The enumeration tries every subset of a box's doubtful points. It always does so for a few, and
# never for more than the most.
_FEW_IN_DOUBT = 6
_MOST_IN_DOUBT = 14
# It gives up beyond so many columns, or so many halvings of each side.
_MOST_LISTED = 20_000
_MOST_LISTING_HALVINGS = 14
_BOXES_PER_SLICE = 500
# The table has a column for each point, and these rows. The coordinates take the last d.
_WEIGHT, _SQUARED_RADIUS, _FIRST_AXIS = range(3)


class _Terms(NamedTuple):
    """Arrays with an entry for each point, which `_bracket` fills for one box."""

    highest: Floats  # the point's term at the nearest place in the box
    middle: Floats  # at the box's centre
    lowest: Floats  # at the farthest corner
    slopes: Floats  # of the point's chord, times its weight
    scratch: Floats


class _Stack(NamedTuple):
    """The boxes that wait to be searched, one to a row. The last, or *top*, is searched first."""

    centres: Floats
    half_widths: Floats
    counts: Ints  # how many points, from the front of the table, can reach each box


def _make_table(points: Floats, weights: Floats, duals: Floats) -> Floats:
    """The points' data, shape (d + 2, n), with each row contiguous so that its loops vectorise."""
    return np.ascontiguousarray(np.vstack([weights, duals / weights, points.T]))


def _make_terms(n: int) -> _Terms:
    return _Terms(*np.empty((len(_Terms._fields), n)))


@kernel
def _bracket(
    table: Floats, centre: Floats, half_widths: Floats, count: int, terms: _Terms
) -> tuple[float, float]:
    """The profit at a box's centre, and an upper bound on the profit anywhere in the box.

    Only the first ``count`` points are looked at, and their ``terms`` are filled in.

    The function max(t, 0) is convex, so between a term's lowest and highest values it lies below
    its chord. Each chord is linear in the term, so the chords add up to one concave quadratic in y.
    The bound is that quadratic's maximum over the box, which is found one axis at a time.
    """
    highest = terms.highest
    middle = terms.middle
    lowest = terms.lowest
    slopes = terms.slopes[:count]
    scratch = terms.scratch[:count]
    weights = table[_WEIGHT]
    squared_radii = table[_SQUARED_RADIUS]
    for i in range(count):
        highest[i] = lowest[i] = middle[i] = squared_radii[i]
    for axis in range(len(centre)):
        coordinates = table[_FIRST_AXIS + axis]
        origin = centre[axis]
        half_width = half_widths[axis]
        for i in range(count):
            offset = abs(coordinates[i] - origin)
            near = max(offset - half_width, 0.0)
            highest[i] -= near * near
            middle[i] -= offset * offset
            lowest[i] -= (offset + half_width) * (offset + half_width)

    # The sum of the chords, and the profit itself, at the centre.
    for i in range(count):
        top = max(highest[i], 0.0)
        bottom = min(lowest[i], -_TINY)
        slopes[i] = weights[i] * top / (top - bottom)
        scratch[i] = middle[i] - bottom
    bound = dot(slopes, scratch)
    for i in range(count):
        scratch[i] = max(middle[i], 0.0)
    profit = dot(scratch, weights)

    # What the chords gain by a step from the centre towards the points' mean, weighted by slope.
    mass = total(slopes)
    for axis in range(len(centre)):
        coordinates = table[_FIRST_AXIS + axis]
        origin = centre[axis]
        for i in range(count):
            scratch[i] = coordinates[i] - origin
        moment = dot(slopes, scratch)
        step = min(abs(moment) / (mass + _TINY), half_widths[axis])
        bound += step * (2 * abs(moment) - mass * step)
    return profit, bound


@inlined
def _keep_reaching(table: Floats, count: int, terms: _Terms) -> int:
    """Swap the points that can reach the box to the front of the table, and return their number."""
    kept = 0
    for i in range(count):
        if terms.highest[i] > 0.0:
            if i > kept:
                for row in range(len(table)):
                    table[row, i], table[row, kept] = table[row, kept], table[row, i]
            kept += 1
    return kept


@inlined
def _halve(stack: _Stack, top: int) -> None:
    """Cut the top box across its widest side. The halves go in rows ``top`` and ``top + 1``."""
    centres = stack.centres
    half_widths = stack.half_widths
    d = centres.shape[1]
    widest = 0
    for axis in range(d):
        if half_widths[top, axis] > half_widths[top, widest]:
            widest = axis
    half_widths[top, widest] /= 2
    for axis in range(d):
        centres[top + 1, axis] = centres[top, axis]
        half_widths[top + 1, axis] = half_widths[top, axis]
    centres[top, widest] -= half_widths[top, widest]
    centres[top + 1, widest] += half_widths[top, widest]
    stack.counts[top + 1] = stack.counts[top]


@kernel
def _advance(
    table: Floats, stack: _Stack, terms: _Terms, top: int, enough: float
) -> tuple[int, bool]:
    """Search boxes for a profit above ``enough``, for one slice of work at most.

    It returns the new top, which is -1 if no box is left, and whether it stopped at that box. It
    stops if the box's centre makes such a profit, or if the box might and cannot be halved again.
    The stack and the order of the table's points are changed in place.
    """
    counts = stack.counts
    d = stack.centres.shape[1]
    work = 0
    while top >= 0 and work < _WORK_PER_CALL:
        count = counts[top]
        profit, bound = _bracket(table, stack.centres[top], stack.half_widths[top], count, terms)
        work += (count + 30) * (d + 2)
        if profit > enough or (bound > enough and top + 1 == len(counts)):
            return top, True
        if bound <= enough:
            top -= 1
        else:
            counts[top] = _keep_reaching(table, count, terms)
            _halve(stack, top)
            top += 1
    return top, False


def costs_of(clusters: Flags, points: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """The sums of squares and the centres of m clusters, which are the rows of an (m, n) array.

    The third result, shape (m, n), is every point's weighted squared distance to each centre.
    """
    masses = clusters * weights
    centres = masses @ points / masses.sum(axis=1, keepdims=True)
    squares = cdist(centres, points, "sqeuclidean") * weights
    return (squares * clusters).sum(axis=1), centres, squares


def _with_every_subset(is_inside: Flags, doubtful: Ints) -> Flags:
    """Each nonempty cluster that has the points inside, and any of the doubtful ones."""
    clusters = np.tile(is_inside, (2 ** len(doubtful), 1))
    # Row j takes the doubtful points that the binary digits of j pick out.
    clusters[:, doubtful] = (np.arange(len(clusters))[:, None] >> np.arange(len(doubtful))) & 1
    return clusters[clusters.any(axis=1)]


def enumerate_columns(
    points: Floats, weights: Floats, duals: Floats, least: float
) -> Generator[None, None, dict[bytes, float] | None]:
    """List every cluster whose profit is above ``least``, pausing after each slice of work.

    The generator returns a dictionary from the bytes of a cluster's flags to its profit, or None
    if there are too many to list.

    Taking a point from outside its radius, or leaving out one from inside, loses its weighted term.
    If a box's bound is only a little above ``least``, a cluster centred there can afford that for
    few points. Those are *doubtful*, and every subset of them is tried.
    """
    n, d = points.shape
    table = _make_table(points, weights, duals)
    terms = _make_terms(n)
    half_widths = np.ptp(points, axis=0) / 2
    boxes = [(points.min(axis=0) + half_widths, half_widths, 0)]
    found: dict[bytes, float] = {}
    tried = set()
    for step in itertools.count(1):
        if not boxes or len(found) > _MOST_LISTED:
            break
        if step % _BOXES_PER_SLICE == 0:
            yield
        centre, half_widths, depth = boxes.pop()
        _, bound = _bracket(table, centre, half_widths, n, terms)
        spare = bound - least
        if spare <= 0:
            continue
        farthest = ((np.abs(points - centre) + half_widths) ** 2).sum(axis=1)
        is_inside = duals - weights * farthest > spare
        doubtful = np.flatnonzero(~is_inside & (weights * terms.highest >= -spare))
        # Halving helps only if it is the box's width, and not the spare profit, that leaves doubt.
        is_clear_at_centre = weights[doubtful] * np.abs(terms.middle[doubtful]) > 1.5 * spare
        halving_helps = is_clear_at_centre.sum() > 1
        if len(doubtful) > _FEW_IN_DOUBT and (halving_helps or len(doubtful) > _MOST_IN_DOUBT):
            if depth > _MOST_LISTING_HALVINGS * d:
                return None
            shift = np.where(np.arange(d) == half_widths.argmax(), half_widths / 2, 0.0)
            boxes += [(centre + sign * shift, half_widths - shift, depth + 1) for sign in (-1, 1)]
            continue
        key = is_inside.tobytes() + doubtful.tobytes()
        if key not in tried:
            tried.add(key)
            clusters = _with_every_subset(is_inside, doubtful)
            costs, _, _ = costs_of(clusters, points, weights)
            profits = clusters @ duals - costs
            found |= {clusters[j].tobytes(): profits[j] for j in np.flatnonzero(profits > least)}
            yield
    return None if boxes else found


def best_column(
    points: Floats, weights: Floats, duals: Floats, known: float, slack: float
) -> Generator[None, None, tuple[float, Floats]]:
    """Find the greatest profit to within ``slack``, pausing after each slice of work.

    The generator returns that profit and the centre of its cluster. If no cluster makes more than
    ``known``, it returns ``known`` and a centre that means nothing.
    """
    n, d = points.shape
    table = _make_table(points, weights, duals)
    terms = _make_terms(n)
    n_rows = _HALVINGS * d
    half_widths = np.ptp(points, axis=0) / 2
    best_centre = points.min(axis=0) + half_widths
    stack = _Stack(
        centres=np.tile(best_centre, (n_rows, 1)),
        half_widths=np.tile(half_widths, (n_rows, 1)),
        counts=np.full(n_rows, n),
    )
    best = known
    top = 0
    while True:
        top, is_better = _advance(table, stack, terms, top, best + slack)
        if top < 0:
            return best, best_centre
        if is_better:
            # Alternate between a centre and its cluster, up to a local maximum. Otherwise the
            # search would creep towards it in steps of the slack.
            squares = cdist(stack.centres[top, None], points, "sqeuclidean") * weights
            height = 0.0
            while (profit := np.maximum(duals - squares, 0).sum()) > height:
                _, centres, squares = costs_of(squares < duals, points, weights)
                best_centre = centres[0]
                height = profit
            best = max(height, best + slack)
            if top + 1 == n_rows:  # a box that cannot be halved again counts at its bound
                centre = stack.centres[top]
                _, bound = _bracket(table, centre, stack.half_widths[top], stack.counts[top], terms)
                best = max(best, bound)
        yield
