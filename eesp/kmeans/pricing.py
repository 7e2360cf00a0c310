"""The pricing problem of column generation: the cluster of least reduced cost.

A cluster's *profit* is minus its reduced cost: the sum of its points' duals, less its sum of
squares. About a centre y, the best cluster takes each point within its own radius of y, where
r² = dual / weight. So the greatest profit is the maximum over y of the sum of w (r² - |x - y|²),
each term cut off at zero, and it is found by branching on a box around y.
"""

import itertools
from collections.abc import Generator
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from eesp._core.jit import Flags, Floats, Ints, inner
from eesp._core.sums import dot, total

_WORK_PER_CALL = 20_000_000
_HALVINGS = 64  # of each side; a box can then shrink no further
_FEW_IN_DOUBT, _MOST_IN_DOUBT, _MOST_LISTED = 6, 14, 20_000
_WEIGHT, _REACH, _FIRST_AXIS = range(3)  # rows of the table of points


class _Stack(NamedTuple):
    centres: Floats
    radii: Floats
    counts: Ints  # how many points, from the front of the table, can reach each box
    terms: Floats  # scratch


@inner
def _bracket(
    table: Floats, centre: Floats, radii: Floats, count: int, terms: Floats
) -> tuple[float, float]:
    """The profit at a box's centre, and a bound on it in the box. Leaves each term's highest in row
    0.

    A term lies below its chord between its lowest and highest values, and the chords add to one
    concave quadratic.
    """
    highest, lowest, middle = terms[0], terms[1], terms[2]
    weights, reaches = table[_WEIGHT], table[_REACH]
    for i in range(count):
        highest[i] = lowest[i] = middle[i] = reaches[i]
    for axis in range(len(centre)):
        column, origin, radius = table[_FIRST_AXIS + axis], centre[axis], radii[axis]
        for i in range(count):
            offset = abs(column[i] - origin)
            near = max(offset - radius, 0.0)
            highest[i] -= near * near
            middle[i] -= offset * offset
            lowest[i] -= (offset + radius) * (offset + radius)
    slopes = terms[3, :count]
    factors = lowest[:count]
    for i in range(count):
        top = max(highest[i], 0.0)
        bottom = min(lowest[i], -1e-300)
        slopes[i] = weights[i] * top / (top - bottom)
        factors[i] = middle[i] - bottom
    bound = dot(slopes, factors)
    mass = total(slopes)
    for i in range(count):
        factors[i] = max(middle[i], 0.0)
    profit = dot(factors, weights)
    for axis in range(len(centre)):
        column = table[_FIRST_AXIS + axis]
        origin = centre[axis]
        for i in range(count):
            factors[i] = column[i] - origin
        pull = dot(slopes, factors)
        step = min(abs(pull) / (mass + 1e-300), radii[axis])
        bound += step * (2 * abs(pull) - mass * step)
    return profit, bound


@inner
def _advance(table: Floats, stack: _Stack, top: int, enough: float) -> tuple[int, bool]:
    """Work for a while, or until the top box's centre makes more than ``enough``."""
    centres, radii, counts, terms = stack
    d, work = centres.shape[1], 0
    while top >= 0 and work < _WORK_PER_CALL:
        profit, bound = _bracket(table, centres[top], radii[top], counts[top], terms)
        work += (counts[top] + 30) * (d + 2)
        if profit > enough or (bound > enough and top + 1 == len(counts)):
            return top, True
        if bound <= enough:
            top -= 1
            continue
        kept = 0
        for i in range(counts[top]):
            if terms[0, i] > 0.0:
                if i > kept:
                    for row in range(len(table)):
                        table[row, i], table[row, kept] = table[row, kept], table[row, i]
                kept += 1
        widest = 0
        for axis in range(d):
            widest = axis if radii[top, axis] > radii[top, widest] else widest
        radii[top, widest] /= 2
        for axis in range(d):
            centres[top + 1, axis], radii[top + 1, axis] = centres[top, axis], radii[top, axis]
        centres[top, widest] -= radii[top, widest]
        centres[top + 1, widest] += radii[top, widest]
        counts[top] = counts[top + 1] = kept
        top += 1
    return top, False


def _table(points: Floats, weights: Floats, duals: Floats) -> Floats:
    return np.vstack([weights, duals / weights, points.T]).copy()


def costs_of(clusters: Flags, points: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Each cluster's sum of squares and centre, and every point's weighted square from there."""
    masses = clusters * weights
    centres = masses @ points / masses.sum(axis=1, keepdims=True)
    squares = cdist(centres, points, "sqeuclidean") * weights
    return (squares * clusters).sum(axis=1), centres, squares


def enumerate_columns(
    points: Floats, weights: Floats, duals: Floats, least: float
) -> Generator[None, None, dict[bytes, float] | None]:
    """Every cluster, as the bytes of its flags, whose profit is above ``least``; or too many.

    In a box whose bound is only a little above that, few points can be on the wrong side of their
    radius, and every choice for those is tried.
    """
    table, terms = _table(points, weights, duals), np.empty((4, len(points)))
    found: dict[bytes, float] = {}
    radii = np.ptp(points, axis=0) / 2
    boxes, tried = [(points.min(axis=0) + radii, radii, 0)], set()
    for step in itertools.count(1):
        if not boxes or len(found) > _MOST_LISTED:
            break
        if step % 500 == 0:
            yield
        centre, radii, depth = boxes.pop()
        spare = _bracket(table, centre, radii, len(points), terms)[1] - least
        if spare <= 0:
            continue
        inside = duals - weights * ((np.abs(points - centre) + radii) ** 2).sum(axis=1) > spare
        doubtful = np.flatnonzero(~inside & (weights * terms[0] >= -spare))
        # Halving is worth it while the box, and not the spare profit, is what leaves points in
        # doubt.
        wide = (weights[doubtful] * np.abs(terms[2, doubtful]) > 1.5 * spare).sum() > 1
        if len(doubtful) > _FEW_IN_DOUBT and (wide or len(doubtful) > _MOST_IN_DOUBT):
            if depth > 14 * len(radii):
                return None
            shift = np.where(np.arange(len(radii)) == radii.argmax(), radii / 2, 0.0)
            boxes += [(centre + sign * shift, radii - shift, depth + 1) for sign in (-1, 1)]
        elif (key := inside.tobytes() + doubtful.tobytes()) not in tried:
            tried.add(key)
            clusters = np.tile(inside, (2 ** len(doubtful), 1))
            clusters[:, doubtful] = (
                np.arange(len(clusters))[:, None] >> np.arange(len(doubtful)) & 1
            )
            clusters = clusters[clusters.any(axis=1)]
            profits = clusters @ duals - costs_of(clusters, points, weights)[0]
            found |= {clusters[j].tobytes(): profits[j] for j in np.flatnonzero(profits > least)}
            yield
    return None if boxes else found


def best_column(
    points: Floats, weights: Floats, duals: Floats, known: float, slack: float
) -> Generator[None, None, tuple[float, Floats]]:
    """The greatest profit, to within ``slack``, and its centre if it is above ``known``."""
    (n, d), table = points.shape, _table(points, weights, duals)
    rows, radii = _HALVINGS * d, np.ptp(points, axis=0) / 2
    centres = np.tile(points.min(axis=0) + radii, (rows, 1))
    stack = _Stack(centres, np.tile(radii, (rows, 1)), np.full(rows, n), np.empty((4, n)))
    top, best, winner = 0, known, centres[0].copy()
    while True:
        top, is_better = _advance(table, stack, top, best + slack)
        if top < 0:
            return best, winner
        if is_better:  # climb to the top of this hill, so that the search need not creep up it
            squares, height = cdist(centres[top, None], points, "sqeuclidean") * weights, 0.0
            while (profit := np.maximum(duals - squares, 0).sum()) > height:
                _, (winner,), squares = costs_of(squares < duals, points, weights)
                height = profit
            best = max(height, best + slack)
            if top + 1 == rows:  # a box that cannot shrink keeps its bound
                box = stack.centres[top], stack.radii[top], stack.counts[top]
                best = max(best, _bracket(table, *box, stack.terms)[1])
        yield
