"""The two halves of every method: units to their nearest surface, and a surface to each group."""

from typing import NamedTuple

import numpy as np

from eesp._core.jit import Flags, Floats, Ints, inner, kernel, variable
from eesp._core.least_squares import BLOCK, add_rows, clear, solve
from eesp._core.sums import total


class Fit(NamedTuple):
    """What a method returns: a group for every unit, the surfaces, and the units it set aside."""

    labels: Ints
    theta: Floats
    flagged: Flags | None = None
    shares: Floats | None = None


class Scratch(NamedTuple):
    """Arrays that kernels reuse, so that their loops allocate nothing."""

    labels: Ints
    squares: Floats
    roots: Floats
    block: Floats
    factor: Floats
    row: Floats


@kernel
def make_scratch(data: Floats) -> Scratch:
    width, n = data.shape
    return Scratch(
        np.empty(n, np.int64),
        np.empty(n),
        np.empty(n),
        np.empty((width, min(n, BLOCK))),
        np.empty((width, width)),
        np.empty(width),
    )


@inner
def block_residuals(data: Floats, coefficients: Floats, start: int, residuals: Floats) -> None:
    """Fill ``residuals`` for the units from ``start`` on."""
    d, size = len(coefficients), len(residuals)
    response, column = data[d, start : start + size], data[0, start : start + size]
    coefficient = coefficients[0]
    for i in range(size):
        residuals[i] = response[i] - coefficient * column[i]
    for j in range(1, d):
        column, coefficient = data[j, start : start + size], coefficients[j]
        for i in range(size):
            residuals[i] -= coefficient * column[i]


@inner
def assign(data: Floats, theta: Floats, scratch: Scratch) -> float:
    """Store each unit's nearest surface and squared residual; return the sum of those."""
    n = data.shape[1]
    for start in range(0, n, BLOCK):
        size = min(BLOCK, n - start)
        labels, squares = scratch.labels[start:], scratch.squares[start:]
        residuals = scratch.block[0, :size]
        for i in range(size):
            labels[i], squares[i] = 0, np.inf
        for k in range(len(theta)):
            block_residuals(data, theta[k], start, residuals)
            for i in range(size):
                square, best, label = residuals[i] * residuals[i], squares[i], labels[i]
                labels[i] = k if square < best else label
                squares[i] = square if square < best else best
    return total(scratch.squares)


@inner
def refit(data: Floats, theta: Floats, scratch: Scratch, fewest: int) -> float:
    """Fit each group of ``scratch.labels``; return the total RSS.

    Units labelled -1 are left out. A group with under ``fewest`` units keeps its surface, and
    with it the squares that `assign` stored.
    """
    labels, roots, d = scratch.labels, scratch.roots, theta.shape[1]
    rss = 0.0
    for k in range(len(theta)):
        for i in range(len(labels)):
            roots[i] = 1.0 if labels[i] == k else 0.0
        clear(scratch.factor)
        if add_rows(scratch.factor, data, roots, scratch.block, scratch.row) >= fewest:
            solve(scratch.factor, theta[k])
            rss += float(scratch.factor[d, d])
        else:
            for i in range(len(labels)):
                rss += scratch.squares[i] if labels[i] == k else 0.0
    return rss


@kernel
def nearest(data: Floats, theta: Floats) -> tuple[Ints, Floats]:
    """Each unit's nearest surface, and its squared residual there."""
    scratch = make_scratch(data)
    assign(data, theta, scratch)
    return scratch.labels, scratch.squares


@kernel
def fit_groups(data: Floats, labels: Ints, fallback: Floats) -> tuple[Floats, float]:
    """Least squares in each group, and the total RSS. An empty group takes its fallback."""
    scratch, theta = make_scratch(data), fallback.copy()
    for i in range(len(labels)):
        scratch.labels[i] = labels[i]
    return theta, refit(data, theta, scratch, variable(1))


def fit_partition(data: Floats, labels: Ints, n_groups: int) -> Fit:
    return Fit(labels, fit_groups(data, labels, np.zeros((n_groups, len(data) - 1)))[0])


def criterion(data: Floats, labels: Ints) -> float:
    """The clusterwise least-squares criterion of a partition."""
    return fit_groups(data, labels, np.zeros((labels.max() + 1, len(data) - 1)))[1]


def stack(X: Floats, y: Floats) -> Floats:
    """Kernel ``data`` from covariates of shape (n, p) and a response, with an intercept."""
    return np.ascontiguousarray(np.vstack([np.ones(len(y)), X.T, y]), dtype=np.float64)
