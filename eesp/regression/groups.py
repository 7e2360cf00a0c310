"""The two steps that every method uses: assign units to surfaces, and fit each group's surface."""

from typing import NamedTuple

import numpy as np

from eesp._core.jit import Flags, Floats, Ints, kernel, variable
from eesp._core.least_squares import BLOCK, add_rows, clear, solve
from eesp._core.sums import total


class Fit(NamedTuple):
    """What a method returns: a group for every unit, the surfaces, and the units it set aside."""

    labels: Ints  # (n,)
    theta: Floats  # (K, d)
    flagged: Flags | None = None  # (n,), for the methods that find outliers
    shares: Floats | None = None  # (n, K), each group's share of the replicates' votes


class Scratch(NamedTuple):
    """Arrays that kernels reuse, so that their loops allocate nothing."""

    labels: Ints  # each unit's group, or -1 if it is left out
    squares: Floats  # each unit's squared residual from its nearest surface
    roots: Floats  # the root of each unit's weight in the fit at hand
    block: Floats  # a copy of up to BLOCK units
    factor: Floats  # the triangular factor of the fit at hand
    row: Floats  # the unit that is being added to the factor


@kernel
def make_scratch(data: Floats) -> Scratch:
    """Working arrays of the right sizes for ``data``, with nothing in them yet."""
    width, n = data.shape
    return Scratch(
        labels=np.empty(n, np.int64),
        squares=np.empty(n),
        roots=np.empty(n),
        block=np.empty((width, min(n, BLOCK))),
        factor=np.empty((width, width)),
        row=np.empty(width),
    )


@kernel
def block_residuals(data: Floats, coefficients: Floats, start: int, residuals: Floats) -> None:
    """Fill ``residuals`` with those from one surface, for the units from ``start`` on."""
    d = len(coefficients)
    size = len(residuals)
    response = data[d, start : start + size]
    column = data[0, start : start + size]
    coefficient = coefficients[0]
    for i in range(size):
        residuals[i] = response[i] - coefficient * column[i]
    for j in range(1, d):
        column = data[j, start : start + size]
        coefficient = coefficients[j]
        for i in range(size):
            residuals[i] -= coefficient * column[i]


@kernel
def assign(data: Floats, theta: Floats, scratch: Scratch) -> float:
    """Store each unit's nearest surface and its squared residual in ``scratch``.

    Returns the sum of those squares. A tie goes to the first surface.
    """
    n = data.shape[1]
    for start in range(0, n, BLOCK):
        size = min(BLOCK, n - start)
        labels = scratch.labels[start:]
        squares = scratch.squares[start:]
        residuals = scratch.block[0, :size]
        for i in range(size):
            labels[i] = 0
            squares[i] = np.inf
        for k in range(len(theta)):
            block_residuals(data, theta[k], start, residuals)
            for i in range(size):
                square = residuals[i] * residuals[i]
                best = squares[i]
                label = labels[i]
                # Writing in either case leaves no branch, so the loop can be vectorised.
                labels[i] = k if square < best else label
                squares[i] = square if square < best else best
    return total(scratch.squares)


@kernel
def refit(data: Floats, theta: Floats, scratch: Scratch, fewest: int) -> float:
    """Fit each group of ``scratch.labels``, overwriting ``theta``; return the total RSS.

    Units labelled -1 are left out. A group with under ``fewest`` units keeps its surface, and
    with it the squares that `assign` stored.
    """
    labels = scratch.labels
    roots = scratch.roots
    d = theta.shape[1]
    rss = 0.0
    for k in range(len(theta)):
        for i in range(len(labels)):
            roots[i] = 1.0 if labels[i] == k else 0.0
        clear(scratch.factor)
        size = add_rows(scratch.factor, data, roots, scratch.block, scratch.row)
        if size >= fewest:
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
    scratch = make_scratch(data)
    theta = fallback.copy()
    for i in range(len(labels)):
        scratch.labels[i] = labels[i]
    rss = refit(data, theta, scratch, variable(1))
    return theta, rss


def fit_partition(data: Floats, labels: Ints, n_groups: int) -> Fit:
    """Least squares in each group of a partition. An empty group's coefficients are zero."""
    theta, _ = fit_groups(data, labels, np.zeros((n_groups, len(data) - 1)))
    return Fit(labels, theta)


def fit_pooled(data: Floats) -> Floats:
    """The coefficients, shape (d,), of one least-squares fit to all the units."""
    return fit_partition(data, np.zeros(data.shape[1], np.int64), 1).theta[0]


def criterion(data: Floats, labels: Ints) -> float:
    """The clusterwise least-squares criterion of a partition."""
    _, rss = fit_groups(data, labels, np.zeros((labels.max() + 1, len(data) - 1)))
    return rss


def stack(X: Floats, y: Floats) -> Floats:
    """Kernel ``data`` from covariates of shape (n, p) and a response, with an intercept."""
    return np.ascontiguousarray(np.vstack([np.ones(len(y)), X.T, y]), dtype=np.float64)
