"""Annealing, separator cuts and branching on small graphs, against enumeration."""

import itertools
from unittest import mock

import naive
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from strategies import generators

from eesp.kmeans import annealing, branch_and_cut, connected_moves, cuts
from eesp.scaffold import graphs
from eesp.scaffold.blocks import ANY_NUMBER


def random_map(rng, n):
    """Points, whole weights, and a sparse graph that may have islands."""
    graph = graphs.from_edges(rng.integers(n, size=(2 * n, 2)), n)
    return rng.normal(size=(n, 2)), rng.integers(1, 4, n) * 1.0, graph


def admitted(graph, k):
    """Every partition into connected clusters, as labels."""
    n = graph.shape[0]
    for blocks in naive.admitted_partitions(graph.toarray(), range(n), k or None):
        yield np.array([next(b for b, block in enumerate(blocks) if i in block) for i in range(n)])


def poor(rng, n, k):
    """An incumbent that holds the worst partition, and the cost of the best."""
    X, weights, graph = random_map(rng, n)
    penalty = 0.0 if k else rng.choice([0.3, 3.0])
    partitions = [*admitted(graph, k)]
    assume(partitions)
    copies = np.arange(n).repeat(weights.astype(int))
    costs = [
        naive.total_sse(X[copies], naive.blocks_of(labels[copies])) + penalty * (labels.max() + 1)
        for labels in partitions
    ]
    incumbent = annealing.ConnectedIncumbent(X, weights, k, graph, penalty)
    incumbent.offer(partitions[np.argmax(costs)])
    return incumbent, min(costs)


sizes, counts = st.integers(5, 8), st.sampled_from([ANY_NUMBER, 2, 3, 4])


@given(generators, sizes, counts, st.sampled_from([1, 20]))
def test_branch_and_cut_matches_enumeration(rng, n, k, n_steps):
    incumbent, least = poor(rng, n, k)
    with mock.patch.multiple(branch_and_cut, _STEPS_IN_A_ROUND=n_steps, _LEAST_PROGRESS=1):
        for _ in branch_and_cut.search(incumbent, rng):
            assert incumbent.lower_bound <= least * (1 + 1e-9)
    assert incumbent.is_certified and incumbent.value == pytest.approx(least, rel=1e-9)
    assert graphs.admits(incumbent.graph, incumbent.labels)


@given(generators, sizes, counts)
def test_annealing_matches_enumeration(rng, n, k):
    incumbent, least = poor(rng, n, k)
    for _ in itertools.islice(annealing.search(incumbent, rng), 3000):
        if incumbent.value < least * (1 + 1e-9):
            break
    assert incumbent.value == pytest.approx(least, rel=1e-9)


@given(generators, st.integers(10, 60), st.sampled_from([0.0, 1.0]))
def test_moves_keep_clusters_connected_and_never_climb_when_cold(rng, n, penalty):
    X, weights, graph = random_map(rng, n)
    labels = graphs.pieces(graph, rng.integers(2, size=n))
    k, area = labels.max() + 1, connected_moves.map_of(X, weights, graph)
    copies = np.arange(n).repeat(weights.astype(int))

    def cost():
        blocks = naive.blocks_of(labels[copies])
        return naive.total_sse(X[copies], blocks) + penalty * len(blocks)

    for temperature in (5.0, 0.0, 1.0, 0.0):
        before = cost()
        connected_moves.cool(area, labels, penalty, np.array([temperature]), 20, rng)
        assert graphs.admits(graph, labels) and (penalty or len({*labels}) == k)
        assert temperature or cost() <= before + 1e-9


@given(generators, sizes)
def test_cuts_hold_for_every_partition_and_none_is_missed(rng, n):
    _, weights, graph = random_map(rng, n)
    Y = rng.random((n, n)) ** 3
    Y = (Y + Y.T) / 2
    separators = cuts.violated_separators(Y, np.arange(n), cuts.network_of(graph), rng)
    triangles = cuts.violated_triangles(Y, rng)
    for matrix in (separators, triangles):
        assert (matrix @ Y.ravel() < 0).all()
        for labels in admitted(graph, ANY_NUMBER):
            true = (labels == labels[:, None]) / np.bincount(labels, weights)[labels]
            assert (matrix @ true.ravel() > -1e-12).all()
    found = {*separators.indices[separators.data < 0]}
    for i, j in itertools.combinations(range(n), 2):
        others = [s for s in range(n) if s not in (i, j)]
        for removed in map(
            list, itertools.chain(*(itertools.combinations(others, r) for r in range(3)))
        ):
            if np.minimum(Y[i], Y[j])[removed].sum() < 0.9 * Y[i, j]:
                piece_of = graphs.pieces(graph, np.isin(range(n), removed))
                assert piece_of[i] == piece_of[j] or i * n + j in found
