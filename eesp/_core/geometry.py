"""Centres, sums of squares and principal axes of points."""

import math
from fractions import Fraction

import numpy as np
from scipy.spatial.distance import cdist

from eesp._core.jit import Floats, Ints, kernel
from eesp._core.search import rounded

_ENTRIES_AT_ONCE = 200_000
# Differences are taken between halves, so that they cannot overflow.


@kernel
def _half_means(X: Floats, labels: Ints, weights: Floats, K: int) -> tuple[Ints, Floats]:
    """Each cluster's heaviest row, and half its mean's offset from there."""
    anchors, masses, shifts = np.full(K, -1), np.zeros(K), np.zeros((K, X.shape[1]))
    for i in range(len(X)):
        if anchors[labels[i]] < 0 or weights[i] > weights[anchors[labels[i]]]:
            anchors[labels[i]] = i
    for i in range(len(X)):
        masses[labels[i]] += weights[i] / weights[anchors[labels[i]]]
    for i in range(len(X)):
        k, anchor = labels[i], anchors[labels[i]]
        share = weights[i] / weights[anchor] / masses[k]
        for axis in range(X.shape[1]):
            shifts[k, axis] += share * (X[i, axis] / 2 - X[anchor, axis] / 2)
    return anchors, shifts


@kernel
def _scaled_sse(X: Floats, labels: Ints, weights: Floats, K: int) -> tuple[float, int]:
    """The sum of squares, as a float and a power of two that multiplies it."""
    anchors, shifts = _half_means(X, labels, weights, K)
    total, lost, power, offsets = 0.0, 0.0, -10_000, np.empty(X.shape[1])
    for i in range(len(X)):
        k, longest, square = labels[i], 0.0, 0.0
        for axis in range(X.shape[1]):
            offsets[axis] = X[i, axis] / 2 - X[anchors[k], axis] / 2 - shifts[k, axis]
            longest = max(longest, abs(offsets[axis]))
        if longest == 0.0:
            continue
        for offset in offsets:
            square += (offset / longest) ** 2
        (length, length_power), (weight, weight_power) = math.frexp(longest), math.frexp(weights[i])
        own = 2 * int(length_power) + int(weight_power) + 2
        if own > power:
            shrink = 0.5 ** float(own - power)
            total, lost, power = total * shrink, lost * shrink, own
        term = math.ldexp(weight * length * length * square, own - power) + lost
        total, lost = total + term, term - ((total + term) - total)  # Kahan's summation
    return total, power


def wide_sse(X: Floats, labels: Ints, weights: Floats) -> Fraction:
    """The k-means criterion of a partition, to a few roundoffs for any rows and weights."""
    arrays = np.ascontiguousarray(X, float), labels.astype(np.int64, copy=False), weights
    total, power = _scaled_sse(*arrays, int(labels.max()) + 1)
    return Fraction(total) * Fraction(2) ** power if total else Fraction(0)


def sse(X: Floats, labels: Ints, weights: Floats | None = None) -> float:
    return rounded(wide_sse(X, labels, np.ones(len(X)) if weights is None else weights))


def centroids(X: Floats, labels: Ints, weights: Floats) -> Floats:
    """That of an empty cluster is the last row."""
    arrays = np.ascontiguousarray(X, float), labels.astype(np.int64, copy=False), weights
    anchors, shifts = _half_means(*arrays, int(labels.max()) + 1)
    return X[anchors] + shifts + shifts


def nearest_centres(points: Floats, centres: Floats) -> Ints:
    """A block of rows at a time; and again without squares, where those overflow or vanish."""
    labels, step = np.empty(len(points), np.int64), 1 + _ENTRIES_AT_ONCE // len(centres)
    for first in range(0, len(points), step):
        some, chosen = points[first : first + step], labels[first : first + step]
        squares = cdist(some, centres, "sqeuclidean")
        least = squares[np.arange(len(some)), squares.argmin(axis=1, out=chosen)]
        for i in np.flatnonzero((least < 1e-300) | (least == np.inf)):
            chosen[i] = np.hypot.reduce(some[i] / 2 - centres / 2, axis=1, initial=0).argmin()
    return labels


def principal_axes(centred: Floats, noise: float) -> Floats:
    """The points turned to their principal axes, less those whose spread is below ``noise``."""
    _, spreads, axes = np.linalg.svd(np.linalg.qr(centred, "r"), full_matrices=False)
    return centred @ axes[: max(1, (spreads > noise).sum())].T


def principal_coordinates(points: Floats) -> Floats:
    """Centred and turned, without the axes that hold only the rounding of the points."""
    centred = points - np.median(points, axis=0)
    centred -= centred.mean(axis=0)
    varying = points[:, np.ptp(points, axis=0) > 0]
    noise = 4 * np.finfo(float).eps * np.sqrt(varying.size) * np.abs(varying).max(initial=0)
    return principal_axes(centred, noise)
