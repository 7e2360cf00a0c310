"""Centres, sums of squares and principal axes of points."""

import math
from fractions import Fraction

import numpy as np
from scipy.spatial.distance import cdist

from eesp._core.jit import Floats, Ints, kernel
from eesp._core.search import rounded

_ENTRIES_AT_ONCE = 200_000
# Differences are summed times this, so that they cannot overflow.
_SMALL = 2.0**-25


@kernel
def _anchored_means(X: Floats, labels: Ints, weights: Floats, K: int) -> tuple[Ints, Floats]:
    """Each cluster's heaviest row, and its mean's offset from there."""
    anchors, heaviest, sums = np.full(K, -1), np.zeros(K), np.zeros((K, X.shape[1] + 1))
    for i in range(len(X)):
        if weights[i] > heaviest[labels[i]]:
            anchors[labels[i]], heaviest[labels[i]] = i, weights[i]
    for i in range(len(X)):
        k = labels[i]
        share = weights[i] / heaviest[k] * _SMALL
        sums[k, -1] += share
        for axis in range(X.shape[1]):
            sums[k, axis] += share * (X[i, axis] - X[anchors[k], axis])
    for k in range(K):
        for axis in range(X.shape[1]):
            sums[k, axis] /= max(sums[k, -1], _SMALL)
    return anchors, sums[:, :-1]


@kernel
def _scaled_sse(X: Floats, labels: Ints, weights: Floats, K: int) -> tuple[float, float, int]:
    """The sum of squares: of the terms that floats hold; and of the rest, over a power of two."""
    anchors, shifts = _anchored_means(X, labels, weights, K)
    plain, lost, rest, power, offsets = 0.0, 0.0, 0.0, -10_000, np.empty(X.shape[1])
    for i in range(len(X)):
        k, square = labels[i], 0.0
        for axis in range(X.shape[1]):
            offsets[axis] = X[i, axis] - X[anchors[k], axis] - shifts[k, axis]
            square += offsets[axis] * offsets[axis]
        if 1e-150 < square < 1e150 and 1e-150 < weights[i] < 1e150:
            term = weights[i] * square + lost
            plain, lost = plain + term, term - ((plain + term) - plain)  # Kahan's summation
            continue
        for offset in offsets:
            (length, length_power), (weight, weight_power) = (
                math.frexp(offset),
                math.frexp(weights[i]),
            )
            own = 2 * int(length_power) + int(weight_power)
            if length and own > power:
                rest, power = rest * 0.5 ** float(own - power), own
            rest += math.ldexp(weight * length * length, own - power)
    return plain, rest, power


def wide_sse(X: Floats, labels: Ints, weights: Floats) -> Fraction:
    """The k-means criterion of a partition, to a few roundoffs for any rows and weights."""
    arrays = np.ascontiguousarray(X, float), labels.astype(np.int64, copy=False), weights
    plain, rest, power = _scaled_sse(*arrays, int(labels.max()) + 1)
    return Fraction(plain) + (Fraction(rest) * Fraction(2) ** power if rest else 0)


def sse(X: Floats, labels: Ints, weights: Floats | None = None) -> float:
    return rounded(wide_sse(X, labels, np.ones(len(X)) if weights is None else weights))


def centroids(X: Floats, labels: Ints, weights: Floats) -> Floats:
    """That of an empty cluster is the last row."""
    arrays = np.ascontiguousarray(X, float), labels.astype(np.int64, copy=False), weights
    anchors, shifts = _anchored_means(*arrays, int(labels.max()) + 1)
    return X[anchors] + shifts


def nearest_centres(points: Floats, centres: Floats) -> Ints:
    """A block of rows at a time; and again without squares, where those overflow or vanish."""
    labels, step = np.empty(len(points), np.int64), 1 + _ENTRIES_AT_ONCE // len(centres)
    for first in range(0, len(points), step):
        some, chosen = points[first : first + step], labels[first : first + step]
        squares = cdist(some, centres, "sqeuclidean")
        least = squares[np.arange(len(some)), squares.argmin(axis=1, out=chosen)]
        for i in np.flatnonzero((least < 1e-300) | (least == np.inf)):
            chosen[i] = np.hypot.reduce(some[i] - centres, axis=1, initial=0).argmin()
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
