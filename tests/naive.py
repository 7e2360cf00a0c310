"""Slow, obvious references. Most are the plain code that the chapters teach.

None calls a method of eesp.
"""

import functools
import itertools
import math
from fractions import Fraction

from eesp.book.contents import taught

least_squares = taught("orujov/introduction").least_squares
rss = taught("orujov/introduction").rss
criterion = taught("orujov/introduction").criterion
squared_residuals = taught("orujov/introduction").squared_residuals
alternate = taught("orujov/introduction").alternate
align = taught("orujov/estimator").align
flags = taught("orujov/window").flags
algorithm_2 = taught("orujov/window").algorithm_2
em_step = taught("orujov/implementation").em_step
sse = taught("scaffolds/introduction").sse
total_sse = taught("scaffolds/introduction").total_sse
blocks_of = taught("scaffolds/introduction").blocks_of
partitions = taught("scaffolds/introduction").partitions
admitted_partitions = taught("scaffolds/graphs").admitted_partitions
square_distances = taught("scaffolds/graphs").square_distances
least_sse = taught("scaffolds/recurrence").least_sse
support = taught("scaffolds/support").support
least_sse_on_a_line = taught("scaffolds/geometry").least_sse_on_a_line
log_marginal = taught("scaffolds/split_merge").log_marginal
rising = taught("scaffolds/split_merge").rising
finite_prior = taught("scaffolds/split_merge").finite_prior
dirichlet_prior = taught("scaffolds/split_merge").dirichlet_prior
nggp_joint = taught("scaffolds/split_merge").nggp_joint


def least_criterion(design, y, n_groups):
    units = list(range(len(y)))
    subsets = (c for size in units for c in itertools.combinations(units, size + 1))
    cost = {block: rss(design[list(block)], y[list(block)]) for block in subsets}
    return min(
        sum(cost[tuple(block)] for block in partition)
        for partition in partitions(units)
        if len(partition) <= n_groups
    )


def spanning_tree_length(X):
    squares, piece, total = square_distances(X), list(range(len(X))), 0.0
    for i, j in sorted(itertools.combinations(range(len(X)), 2), key=lambda pair: squares[pair]):
        if piece[i] != piece[j]:
            total += math.sqrt(squares[i, j])
            piece = [piece[i] if p == piece[j] else p for p in piece]
    return total


def rational_rss(design, responses, weights):
    """By Gram-Schmidt on fractions, which cannot round."""

    def dot(a, b):
        return sum(w * p * q for w, p, q in zip(weights, a, b, strict=True))

    def rest(column, basis):
        for other in basis:
            share = dot(column, other) / dot(other, other)
            column = [p - share * q for p, q in zip(column, other, strict=True)]
        return column

    basis = []
    for column in design:
        column = rest(column, basis)
        basis += [column] if any(column) else []
    return sum(dot(residuals := rest(column, basis), residuals) for column in responses)


def rational_costs(design, responses, weights):
    """The exact cost of a partition, as a function. A k-means cluster has a design of ones."""

    @functools.cache
    def block_cost(block):
        def exact(array):
            return [[*map(Fraction, column)] for column in array[list(block)].T.tolist()]

        return rational_rss(exact(design), exact(responses), exact(weights[:, None])[0])

    return lambda partition: sum(block_cost(tuple(sorted(block))) for block in partition)
