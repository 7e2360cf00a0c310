"""Centres, sums of squares and principal axes of points."""

import numpy as np
from scipy.spatial.distance import cdist

from eesp._core.jit import Floats, Ints


def sse(X: Floats, labels: Ints, weights: Floats | None = None) -> float:
    """The k-means criterion of a partition, right even for clusters that are far apart."""
    weights = np.ones(len(X)) if weights is None else weights
    anchors = np.zeros(labels.max() + 1, np.int64)
    anchors[labels] = np.arange(len(X))
    offsets = X - X[anchors[labels]]
    offsets -= centroids(offsets, labels, weights)[labels]
    return float(weights @ np.einsum("ij,ij->i", offsets, offsets))


def centroids(X: Floats, labels: Ints, weights: Floats) -> Floats:
    totals = np.bincount(labels, weights)
    totals[totals == 0] = 1.0
    return np.column_stack([np.bincount(labels, weights * column) / totals for column in X.T])


def nearest_centres(points: Floats, centres: Floats) -> Ints:
    return cdist(points, centres, "sqeuclidean").argmin(axis=1)


def principal_coordinates(points: Floats) -> Floats:
    """The points, turned to their principal axes, without the axes that hold only rounding."""
    centred = points - np.median(points, axis=0)
    centred -= centred.mean(axis=0)
    _, spreads, axes = np.linalg.svd(centred, full_matrices=False)
    varying = points[:, np.ptp(points, axis=0) > 0]
    noise = 4 * np.finfo(float).eps * np.sqrt(varying.size) * np.abs(varying).max(initial=0)
    return centred @ axes[: max(1, (spreads > noise).sum())].T
