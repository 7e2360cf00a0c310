"""Centres, sums of squares and principal axes of points.

Points are the rows of an (n, d) array, and a partition is an array of n labels from 0 to K - 1.
Each cluster is measured from one of its own rows, so that no digits are lost when clusters lie far
from each other or from the origin. "SSE" is the sum of squared errors about the cluster means.
"""

import math
from fractions import Fraction

import numpy as np
from scipy.spatial.distance import cdist

from eesp._core.jit import Floats, Ints, kernel
from eesp._core.search import rounded

_ENTRIES_AT_ONCE = 200_000
# Differences are summed times this, so that they cannot overflow.
_SMALL = 2.0**-25
# A product of two numbers between these can neither overflow nor underflow.
_LEAST_SAFE = 1e-150
_GREATEST_SAFE = 1e150
_LOWEST_POWER = -10_000  # of two; below that of any product of three floats
_LEAST_SQUARE = 1e-300  # a squared distance below this may have underflowed


@kernel
def _anchored_means(X: Floats, labels: Ints, weights: Floats, K: int) -> tuple[Ints, Floats]:
    """Each cluster's *anchor*, which is its heaviest row, and its mean's offset from that row.

    The anchors are K row numbers, with -1 for an empty cluster. The offsets have shape (K, d).
    """
    anchors = np.full(K, -1)
    heaviest = np.zeros(K)
    for i in range(len(X)):
        if weights[i] > heaviest[labels[i]]:
            anchors[labels[i]] = i
            heaviest[labels[i]] = weights[i]
    masses = np.zeros(K)
    shifts = np.zeros((K, X.shape[1]))
    for i in range(len(X)):
        k = labels[i]
        share = weights[i] / heaviest[k] * _SMALL
        masses[k] += share
        for axis in range(X.shape[1]):
            shifts[k, axis] += share * (X[i, axis] - X[anchors[k], axis])
    for k in range(K):
        for axis in range(X.shape[1]):
            shifts[k, axis] /= max(masses[k], _SMALL)
    return anchors, shifts


@kernel
def _scaled_sse(X: Floats, labels: Ints, weights: Floats, K: int) -> tuple[float, float, int]:
    """The sum of squares in three parts, as ``ordinary + extreme * 2**power``.

    Terms of ordinary size are added by Kahan's compensated summation. Those that might overflow or
    underflow are split into a mantissa and a power of two, and added in units of the highest power.
    """
    anchors, shifts = _anchored_means(X, labels, weights, K)
    ordinary = 0.0
    compensation = 0.0
    extreme = 0.0
    power = _LOWEST_POWER
    offsets = np.empty(X.shape[1])
    for i in range(len(X)):
        k = labels[i]
        square = 0.0
        for axis in range(X.shape[1]):
            offsets[axis] = X[i, axis] - X[anchors[k], axis] - shifts[k, axis]
            square += offsets[axis] * offsets[axis]
        if _LEAST_SAFE < square < _GREATEST_SAFE and _LEAST_SAFE < weights[i] < _GREATEST_SAFE:
            term = weights[i] * square + compensation
            compensation = term - ((ordinary + term) - ordinary)
            ordinary += term
            continue
        for offset in offsets:
            length, length_power = math.frexp(offset)
            weight, weight_power = math.frexp(weights[i])
            term_power = 2 * int(length_power) + int(weight_power)
            if length and term_power > power:
                extreme *= 0.5 ** float(term_power - power)
                power = term_power
            extreme += math.ldexp(weight * length * length, term_power - power)
    return ordinary, extreme, power


def wide_sse(X: Floats, labels: Ints, weights: Floats) -> Fraction:
    """The k-means criterion of a partition, right to a few roundoffs for any rows and weights.

    It is a fraction, because it may lie outside the range of a float.
    """
    X = np.ascontiguousarray(X, float)
    labels = labels.astype(np.int64, copy=False)
    ordinary, extreme, power = _scaled_sse(X, labels, weights, int(labels.max()) + 1)
    total = Fraction(ordinary)
    if extreme:
        total += Fraction(extreme) * Fraction(2) ** power
    return total


def sse(X: Floats, labels: Ints, weights: Floats | None = None) -> float:
    """The k-means criterion: the weighted sum of squared distances to the cluster means."""
    return rounded(wide_sse(X, labels, np.ones(len(X)) if weights is None else weights))


def centroids(X: Floats, labels: Ints, weights: Floats) -> Floats:
    """The clusters' weighted means, shape (K, d). An empty cluster gets the last row of ``X``."""
    rows = np.ascontiguousarray(X, float)
    labels = labels.astype(np.int64, copy=False)
    anchors, shifts = _anchored_means(rows, labels, weights, int(labels.max()) + 1)
    return X[anchors] + shifts


def nearest_centres(points: Floats, centres: Floats) -> Ints:
    """The number of each point's nearest centre. Points are taken in blocks, to save memory."""
    labels = np.empty(len(points), np.int64)
    block_size = 1 + _ENTRIES_AT_ONCE // len(centres)
    for first in range(0, len(points), block_size):
        block = points[first : first + block_size]
        squares = cdist(block, centres, "sqeuclidean")
        nearest = squares.argmin(axis=1)
        least = squares[np.arange(len(block)), nearest]
        # Where the squares underflow or overflow, compare the distances themselves.
        for i in np.flatnonzero((least < _LEAST_SQUARE) | (least == np.inf)):
            nearest[i] = np.hypot.reduce(block[i] - centres, axis=1, initial=0).argmin()
        labels[first : first + block_size] = nearest
    return labels


def principal_axes(centred: Floats, noise: float) -> Floats:
    """The coordinates of centred points on their principal axes.

    An axis is dropped if its singular value is at most ``noise``, but the first is always kept.
    """
    _, spreads, axes = np.linalg.svd(np.linalg.qr(centred, "r"), full_matrices=False)
    return centred @ axes[: max(1, (spreads > noise).sum())].T


def principal_coordinates(points: Floats) -> Floats:
    """The points' principal components, without those that hold nothing but rounding error."""
    centred = points - np.median(points, axis=0)
    centred -= centred.mean(axis=0)
    varying = points[:, np.ptp(points, axis=0) > 0]
    noise = 4 * np.finfo(float).eps * np.sqrt(varying.size) * np.abs(varying).max(initial=0)
    return principal_axes(centred, noise)
