"""The heuristics that the exact fits are compared with."""

import numpy as np
from numpy.random import Generator
from sklearn.cluster import AgglomerativeClustering, KMeans

from eesp._core.geometry import centroids
from eesp._core.jit import Floats, Ints

KMEANS = {"Lloyd": ("random", 1), "k-means++": ("k-means++", 1), "k-means++ ×20": ("k-means++", 20)}


def kmeans(X: Floats, k: int, variant: str, rng: Generator) -> Ints:
    start, n_starts = KMEANS[variant]
    model = KMeans(k, init=start, n_init=n_starts, tol=0, random_state=rng.integers(2**31))
    return model.fit_predict(X).astype(np.int64)


def single_linkage(X: Floats, k: int) -> Ints:
    return AgglomerativeClustering(k, linkage="single").fit_predict(X)


def dp_means(X: Floats, penalty: float, rng: Generator) -> Ints:
    """Lloyd's method, except that a point whose square exceeds the penalty opens a cluster."""
    labels = np.zeros(len(X), np.int64)
    order = rng.permutation(len(X))
    while True:
        centres = centroids(X, labels, np.ones(len(X)))
        before = labels.copy()
        for i in order:
            squares = ((centres - X[i]) ** 2).sum(axis=1)
            if squares.min() > penalty:
                labels[i] = len(centres)
                centres = np.vstack([centres, X[i]])
            elif squares.min() < squares[labels[i]]:
                labels[i] = squares.argmin()
        if (labels == before).all():
            return labels
        labels = np.unique(labels, return_inverse=True)[1]
