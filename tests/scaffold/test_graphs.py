import itertools

import naive
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from strategies import generators, point_sets

from eesp.scaffold import graphs
from eesp.studies.datasets import uci

clouds = point_sets(st.integers(1, 25), st.integers(1, 3))


def edge_set(X, graph):
    return {(*X[i], *X[j]) for i, j in zip(*graph.nonzero(), strict=True)}


def length(X, graph):
    return np.sqrt(naive.square_distances(X))[graph.nonzero()].sum() / 2


@given(clouds, st.sampled_from(graphs.SCAFFOLDS), generators)
def test_no_graph_depends_on_row_order(X, name, rng):
    shuffled = rng.permutation(X)
    first, second = (edge_set(Y, graphs.build(Y, name, 2, 1.0)) for Y in (X, shuffled))
    assert first == second


@given(clouds)
def test_the_tree_is_minimal_and_spans_duplicates(X):
    tree = graphs.build(X, "mst")
    assert tree.nnz == 2 * (len(X) - 1) and graphs.n_components(tree) == 1
    assert length(X, tree) == pytest.approx(naive.spanning_tree_length(X))


def test_the_tree_of_iris():
    X = uci("Iris", standardised=False).X
    assert length(X, graphs.build(X, "mst")) == pytest.approx(43.524, abs=5e-4)


@given(clouds, st.integers(1, 4))
def test_neighbours_radius_and_gabriel_follow_their_definitions(X, q):
    X = np.unique(X, axis=0)
    squares, apart = naive.square_distances(X), ~np.eye(len(X), dtype=bool)
    near = (np.sqrt(squares).argsort(kind="stable").argsort() <= q) & apart
    assert np.array_equal(graphs.build(X, "knn", q).toarray(), near | near.T)
    assert np.array_equal(graphs.build(X, "radius", radius=q).toarray(), (squares <= q * q) & apart)
    blocked = (squares[:, None, :] + squares[None] < squares[:, :, None] * (1 - 1e-12)).any(axis=2)
    assert np.array_equal(graphs.build(X, "gabriel").toarray(), ~blocked & apart)


@given(point_sets(st.integers(2, 25), st.just(2)), generators, st.sampled_from([0, 1e7]))
def test_delaunay_connects_every_half_plane(X, rng, offset):
    padded = np.column_stack([X + offset, np.full(len(X), 7.0)])
    heights = X @ rng.normal(size=2)
    assert graphs.admits(graphs.build(padded, "delaunay"), (heights > heights.mean()).astype(int))


@given(generators)
def test_delaunay_edges_are_the_sides_of_empty_circles(rng):
    X, expected = rng.normal(size=(9, 2)), np.zeros((9, 9), dtype=bool)
    for corners in map(list, itertools.combinations(range(9), 3)):
        sides = X[corners[1:]] - X[corners[0]]
        centre = X[corners[0]] + np.linalg.solve(2 * sides, (sides**2).sum(axis=1))
        distances = np.linalg.norm(X - centre, axis=1)
        assume(distances.min() < 1e3)
        expected[np.ix_(corners, corners)] |= distances.min() > distances[corners[0]] - 1e-9
    np.fill_diagonal(expected, False)
    assert np.array_equal(graphs.build(X + 1e5, "delaunay").toarray(), expected)


def test_delaunay_refuses_what_it_cannot_resolve(rng):
    X = rng.normal(size=(60, 2)) + 1e9 * (np.arange(60) % 3 == np.arange(2)[:, None]).T
    with pytest.raises(ValueError, match="orders of magnitude"):
        graphs.build(X, "delaunay")


@pytest.mark.parametrize(
    ("scaffold", "message"),
    [("tree", "must be one of"), ("radius", "radius must be"), (np.ones((3, 3)), "5 by 5")],
)
def test_bad_scaffolds(rng, scaffold, message):
    with pytest.raises(ValueError, match=message):
        graphs.build(rng.normal(size=(5, 2)), scaffold)
