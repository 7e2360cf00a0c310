import math

import naive
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from strategies import generators, graph_problems, point_sets

from eesp._core.search import Deadline
from eesp.mixture import NormalInverseWishart
from eesp.scaffold import coverage, graphs, recurrence
from eesp.scaffold.costs import collapsed_score, squared_error
from eesp.scaffold.trees import solve_forest

problems = graph_problems(st.integers(2, 7))
options = st.fixed_dictionaries(
    {
        "factorise": st.booleans(),
        "count": st.booleans(),
        "cache_size": st.sampled_from([None, 1, 9]),
    }
)


def assert_best(found, feasible, cost, counted):
    assert naive.blocks_of(found.labels) in [sorted(partition) for partition in feasible]
    least = pytest.approx(min(map(cost, feasible)), rel=1e-9, abs=1e-12)
    assert found.value == least and cost(naive.blocks_of(found.labels)) == least
    assert found.partitions == len(feasible) if counted else math.isnan(found.partitions)


@given(problems, st.integers(1, 5), options)
def test_fixed_k(problem, k, options):
    X, adjacency = problem
    assume(feasible := naive.admitted_partitions(adjacency, range(len(X)), k))
    found = recurrence.solve(squared_error(X), graphs.build(X, adjacency), k, **options)
    assert_best(found, feasible, lambda p: naive.total_sse(X, p), options["count"])


@given(problems, st.sampled_from([0.1, 1.0, 30.0]), options)
def test_penalised(problem, penalty, options):
    X, adjacency = problem
    found = recurrence.solve(squared_error(X, penalty), graphs.build(X, adjacency), **options)
    feasible = naive.admitted_partitions(adjacency, range(len(X)))
    assert_best(
        found, feasible, lambda p: naive.total_sse(X, p) + penalty * len(p), options["count"]
    )


@given(problems, options, st.sampled_from([1.0, 1e-3]))
def test_collapsed_posterior(problem, options, unit):
    """In small units densities exceed one, and a block gets cheaper as it grows."""
    X, adjacency, alpha = unit * problem[0], problem[1], 0.7
    base = np.full(X.shape[1], 0.3 * unit), 0.2, 4.5, unit**2 * (np.eye(X.shape[1]) + 0.4)
    cost = collapsed_score(X, NormalInverseWishart(*base), alpha)
    found = recurrence.solve(cost, graphs.build(X, adjacency), **options)

    def score(partition):
        prior = naive.dirichlet_prior([*map(len, partition)], alpha) * naive.rising(alpha, len(X))
        return -math.log(prior) - sum(naive.log_marginal(X[block], *base) for block in partition)

    assert_best(found, naive.admitted_partitions(adjacency, range(len(X))), score, options["count"])


@given(problems, st.integers(1, 4))
def test_support_counts(problem, k):
    X, adjacency = problem
    assert coverage.support(graphs.build(X, adjacency), k)[1:] == naive.support(adjacency, k)


@given(point_sets(st.integers(4, 7), st.just(2)), st.integers(2, 3))
def test_first_covering_graph_among_tied_optima(X, k):
    assume(len(np.unique(X, axis=0)) >= k)
    least = naive.least_sse(X, k) * (1 + 1e-9) + 1e-12

    def covers(q):
        admitted = naive.admitted_partitions(graphs.build(X, "knn", q).toarray(), range(len(X)), k)
        return any(naive.total_sse(X, partition) <= least for partition in admitted)

    found = coverage.first_covering(X, k, coverage.neighbour_levels(X))
    assert max(found.level, 1) == next(filter(covers, range(1, len(X))))
    assert coverage.covering_rank(X, found.labels) == max(found.level, 1)


@given(point_sets(st.integers(6, 30), st.just(2)), generators)
def test_the_deterministic_conditions_are_sufficient(X, rng):
    side = (X[:, 0] > np.median(X[:, 0])).astype(int)
    X = X + side[:, None] * rng.choice([0, 3, 300])
    conditions = coverage.separation(X, side)
    assume(conditions.radius > 0)
    assert graphs.admits(graphs.build(X, "radius", radius=conditions.radius), side)
    assert not graphs.admits(graphs.build(X, "radius", radius=0.999 * conditions.radius), side)
    assert graphs.admits(graphs.build(X, "knn", conditions.n_neighbors), side)
    assert graphs.admits(graphs.build(X, "mst"), side) or not conditions.mst


@given(generators, st.sampled_from([9, 63, 64, 65, 130]), st.integers(1, 3), st.booleans())
def test_cuts_of_a_forest_and_the_recurrence_agree_past_one_word(rng, n, n_trees, far):
    X = rng.normal(size=(n, 2)) + 1e8 * far * (np.arange(n) % 2)[:, None]
    graph, weights = graphs.build(X, "pruned-mst", n_pieces=n_trees), rng.integers(1, 4, n) * 1.0
    k = n_trees + rng.integers(1, 3)
    found = recurrence.solve(squared_error(X, weights=weights), graph, k, count=True)
    cut = solve_forest(X, weights, graph, k, Deadline(None))
    assert found.partitions == math.comb(n - n_trees, k - n_trees)
    assert cut.value == pytest.approx(found.value, rel=1e-9)
    assert naive.blocks_of(cut.labels) == naive.blocks_of(found.labels)


@pytest.mark.parametrize("limit", [{"max_states": 5}, {"max_nodes": 50}, {"deadline": Deadline(0)}])
def test_a_stopped_search_claims_nothing(rng, limit):
    X = rng.normal(size=(40, 2))
    found = recurrence.solve(squared_error(X), graphs.build(X, "complete"), 4, **limit)
    assert found.labels is None and math.isnan(found.value)
