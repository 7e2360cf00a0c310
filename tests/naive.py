"""Slow, obvious references. Nothing here imports eesp."""

import itertools
import math

import numpy as np


def partitions(items):
    """Every partition of a list into unlabelled blocks."""
    if not items:
        yield []
        return
    for rest in partitions(items[1:]):
        yield [[items[0]], *rest]
        for i, block in enumerate(rest):
            yield [*rest[:i], [items[0], *block], *rest[i + 1 :]]


def blocks_of(labels):
    return sorted(np.flatnonzero(labels == k).tolist() for k in np.unique(labels))


def least_squares(design, y):
    return np.linalg.lstsq(design, y, rcond=1e-10)[0]


def rss(design, y):
    return float(((y - design @ least_squares(design, y)) ** 2).sum())


def criterion(design, y, labels):
    return sum(rss(design[block], y[block]) for block in blocks_of(labels))


def least_criterion(design, y, n_groups):
    units = list(range(len(y)))
    subsets = (c for size in units for c in itertools.combinations(units, size + 1))
    cost = {block: rss(design[list(block)], y[list(block)]) for block in subsets}
    return min(
        sum(cost[tuple(block)] for block in partition)
        for partition in partitions(units)
        if len(partition) <= n_groups
    )


def squared_residuals(design, y, theta):
    return (y[:, None] - design @ theta.T) ** 2


def alternate(design, y, theta, n_kept):
    theta, previous = theta.copy(), math.inf
    while True:
        squares = squared_residuals(design, y, theta)
        kept = np.argsort(squares.min(axis=1), kind="stable")[:n_kept]
        value = squares.min(axis=1)[kept].sum()
        if value >= previous * (1 - 1e-12):
            return theta, value
        previous = value
        for k in range(len(theta)):
            members = kept[squares[kept].argmin(axis=1) == k]
            if len(members) >= design.shape[1]:
                theta[k] = least_squares(design[members], y[members])


def flags(design, y, theta):
    squares = squared_residuals(design, y, theta)
    labels, sizes = squares.argmin(axis=1), np.sqrt(squares.min(axis=1))
    peers = [sizes[labels == k] if (labels == k).sum() >= 10 else sizes for k in labels]
    return sizes > 2.5 * 1.4826 * np.array([np.median(group) for group in peers])


def em_step(design, y, memberships):
    densities = []
    for weights in memberships:
        roots = np.sqrt(weights)
        squares = (y - design @ least_squares(design * roots[:, None], y * roots)) ** 2
        variance = np.average(squares, weights=weights)
        normal = np.exp(-squares / (2 * variance)) / np.sqrt(2 * np.pi * variance)
        densities.append(weights.mean() * normal)
    total = np.sum(densities, axis=0)
    return np.log(total).sum(), densities / total


def sse(points):
    points = np.asarray(points, dtype=float) - points[0]
    return float(((points - points.mean(axis=0)) ** 2).sum())


def least_sse_on_a_line(values, n_runs):
    values, n = np.sort(values), len(values)
    best = [0.0] + [math.inf] * n
    for _ in range(n_runs):
        best = [math.inf] + [
            min(best[start] + sse(values[start:stop]) for start in range(stop))
            for stop in range(1, n + 1)
        ]
    return best[n]
