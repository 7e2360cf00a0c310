"""Each search runs alone, from a poor partition and with no local search to do its work for it."""

import itertools
from contextlib import contextmanager
from types import SimpleNamespace
from unittest import mock

import naive
import numpy as np
import pytest
from hypothesis import assume, given, reject
from hypothesis import strategies as st
from strategies import generators, point_sets

from eesp._core.geometry import sse
from eesp._core.search import Deadline
from eesp.kmeans import (
    branch_and_cut,
    column_generation,
    incumbent,
    pricing,
    semidefinite,
    unrestricted,
)
from eesp.kmeans import repetitive_branch_and_bound as repetitive
from eesp.kmeans import spatial_branch_and_bound as spatial
from eesp.kmeans.incumbent import Incumbent, best_of_starts

small = point_sets(st.integers(5, 9), st.integers(2, 3))


def finish(generator):
    try:
        while True:
            next(generator)
    except StopIteration as stop:
        return stop.value


@contextmanager
def no_local_search():
    def unimproved(points, weights, k, labels, deadline=None):
        return sse(points, labels, weights), labels

    with (
        mock.patch.object(incumbent, "improve", unimproved),
        mock.patch.object(repetitive, "improve", unimproved),
    ):
        yield


def poor(X, k, rng):
    """A random partition of the distinct points, as it stands."""
    points, counts = np.unique(X, axis=0, return_counts=True)
    if len(points) <= k:
        reject()
    start = Incumbent(points, counts * 1.0, k)
    start.labels = rng.permutation(np.arange(len(points)) % k)
    start.value = sse(points, start.labels, start.weights)
    return start


def assert_sound(found, least):
    assert found.lower_bound <= least * (1 + 1e-9)
    assert found.value == pytest.approx(sse(found.points, found.labels, found.weights))
    assert found.value == pytest.approx(least, rel=1e-9) or not found.is_certified


@pytest.mark.parametrize("module", [repetitive, spatial, column_generation])
@given(small, st.integers(2, 3), generators)
def test_each_search_matches_enumeration(module, X, k, rng):
    found = poor(X, k, rng)
    with no_local_search():
        finish(module.search(found))
    assert_sound(found, naive.least_sse(X, k))
    assert found.is_certified or module is column_generation


@given(small, st.integers(2, 3), generators)
def test_the_spatial_bound_holds_at_every_pause(X, k, rng):
    """A ceiling just above the optimum leaves no room for a bound that is too high."""
    least, found = naive.least_sse(X, k), poor(X, k, rng)
    found.value = least * 1.001
    with no_local_search():
        for _ in spatial.search(found):
            assert found.lower_bound <= least * (1 + 1e-9)
    assert found.value == pytest.approx(least, rel=1e-9)


@given(point_sets(st.integers(20, 32), st.integers(2, 3)), st.integers(2, 6), generators)
def test_the_searches_agree_beyond_enumeration(X, k, rng):
    reference = poor(X, k, rng)
    finish(repetitive.search(reference))
    for module in (column_generation, spatial)[: 1 + (k * X.shape[1] <= 6)]:
        found = poor(X, k, rng)
        found.offer(found.labels)
        finish(module.search(found))
        assert_sound(found, reference.value)


@given(generators, st.integers(2, 3))
def test_the_spatial_search_through_cells_of_many_points(rng, k):
    X = rng.normal(size=(300, 1)) ** 3
    least, found = unrestricted.segment(X[:, 0], k).value, poor(X, k, rng)
    found.value = least * 1.0001
    with no_local_search():
        finish(spatial.search(found))
    assert found.value == pytest.approx(least, rel=1e-9)


def test_column_generation_certifies_most_small_problems(rng):
    certified = 0
    for _ in range(20):
        found = poor(rng.normal(size=(25, 2)), 4, rng)
        found.offer(found.labels)
        finish(column_generation.search(found))
        certified += found.is_certified
    assert certified >= 17


def profits_of(points, weights, duals):
    subsets = [np.array(flags) for flags in itertools.product([False, True], repeat=len(points))]
    repeats = weights.astype(int)
    return {
        flags.tobytes(): duals[flags].sum() - naive.sse(points[flags].repeat(repeats[flags], 0))
        for flags in subsets[1:]
    }


@given(point_sets(st.integers(3, 9), st.integers(1, 3)), generators)
def test_pricing_matches_enumeration(X, rng):
    weights, duals = rng.integers(1, 3, len(X)) * 1.0, rng.exponential(X.var() + 0.1, len(X))
    profits = profits_of(X, weights, duals)
    top = max(profits.values())
    for known in (0.0, 0.999 * top):
        found = finish(pricing.best_column(X, weights, duals, known, 1e-11 * top))[0]
        assert found == pytest.approx(top)
    for least in (0.1 * top, 0.8 * top):
        listed = finish(pricing.enumerate_columns(X, weights, duals, least))
        assert listed is None or set(listed) == {key for key, p in profits.items() if p > least}


@given(point_sets(st.integers(5, 8), st.just(2)), st.integers(2, 3), generators)
def test_enumerating_columns_closes_the_gap_of_any_duals(X, k, rng):
    found, least = poor(X, k, rng), naive.least_sse(X, k)
    assume(found.value > 1.01 * least)
    found.value, n = 1.01 * least, len(found.points)
    master = SimpleNamespace(points=found.points, weights=found.weights)
    master.duals = rng.uniform(0.5, 1.5, n) * least / n
    top = max(profits_of(found.points, found.weights, master.duals).values())
    with no_local_search():
        finish(column_generation._close_gap(found, master, top))
    assert found.lower_bound <= least * (1 + 1e-9)
    assert found.value == pytest.approx(least) or not found.is_certified


def test_a_list_of_columns_that_is_cut_short_certifies_nothing(rng):
    found = poor(rng.normal(size=(40, 2)), 3, rng)
    master = SimpleNamespace(points=found.points, weights=found.weights, duals=np.full(40, 0.5))
    finish(column_generation._close_gap(found, master, 20.0))
    assert not found.is_certified


@given(point_sets(st.integers(6, 30), st.integers(2, 4)), st.integers(2, 3), generators)
def test_the_relaxation_bounds_the_optimum_at_every_iterate(X, k, rng):
    reference, found = poor(X, k, rng), poor(X, k, rng)
    finish(repetitive.search(reference))
    relaxation = semidefinite.Relaxation(found.points, found.weights, found.labels, k, found.value)
    for step in range(150):
        assert relaxation.bound() <= reference.value
        relaxation.run(1, Deadline(None))
        if step % 10 == 9:
            relaxation.rebalance()
            relaxation.renew_cuts(rng)
    assert relaxation.bound() > 0.7 * reference.value or found.value > 30 * reference.value


def test_cuts_close_most_of_the_relaxations_gap(rng):
    found = poor(rng.normal(size=(60, 6)), 4, rng)
    found.offer(best_of_starts(found.points, found.weights, 4, 200, rng, Deadline(None)))
    gaps = []
    for _ in itertools.islice(branch_and_cut.search(found, rng), 15):
        gaps.append(1 - found.lower_bound / found.value)
    assert 0 < gaps[-1] < 0.02 < gaps[0]


@given(point_sets(st.integers(20, 30), st.just(2)), generators)
def test_parts_bound_the_whole(X, rng):
    reference, found = poor(X, 2, rng), poor(X, 2, rng)
    finish(repetitive.search(reference))
    with mock.patch.multiple(branch_and_cut, MOST_POINTS=10, _STEPS_IN_A_ROUND=3):
        finish(branch_and_cut.search_in_parts(found, rng))
    assert found.lower_bound <= reference.value


@given(small, st.integers(2, 4), generators)
def test_no_single_move_improves_on_hartigans_method(X, k, rng):
    found = poor(X, k, rng)
    found.offer(found.labels)
    for i, target in itertools.product(range(len(found.points)), range(k)):
        moved = np.where(np.arange(len(found.points)) == i, target, found.labels)
        assert sse(found.points, moved, found.weights) >= found.value * (1 - 1e-9)


def test_a_higher_hill_is_climbed_at_once():
    X = np.array(
        [[-1.3406475, 21.9521877, 26.52555079]] + [[-5.20364838, 8.22049552, 0.09551504]] * 2
    )
    search = pricing.best_column(X, np.ones(3), np.array([59.4294579, 34.46, 32.39]), 0.0, 6e-10)
    assert len([*itertools.islice(search, 20)]) < 20


@given(small, st.integers(2, 3), generators)
def test_column_generation_by_exact_pricing_alone(X, k, rng):
    found = poor(X, k, rng)
    with no_local_search(), mock.patch.object(column_generation, "_MOST_STARTS", 0):
        finish(column_generation.search(found))
    assert_sound(found, naive.least_sse(X, k))


@given(generators, st.sampled_from([0.1, 0.5, 2.0, 6.0]))
def test_the_spatial_bound_is_below_the_cost_of_any_centres_in_the_boxes(rng, width):
    points = rng.normal(size=(200, 1)) ** 3
    cells, children = spatial._cells(points, np.ones(200))
    stack = spatial._first_stack(points, 2)
    stack.lows[0] = np.sort(rng.normal(0, 4, (2, 1)), axis=0)
    stack.highs[0] = stack.lows[0] + width
    grid = np.linspace(stack.lows[0], stack.highs[0], 30)
    squares = (points[:, None] - grid[..., 0]) ** 2
    least = np.minimum(squares[:, :, None, 0], squares[:, None, :, 1]).sum(axis=0).min()
    assert spatial._advance(cells, children, stack, 0, least * (1 + 1e-8))[1] == spatial._IMPROVED


@given(small, st.sampled_from([0.05, 1.0, 20.0]), generators)
def test_a_penalty_chooses_k_without_good_starts(X, penalty, rng):
    least = min(naive.least_sse(X, k) + penalty * k for k in range(1, len(X) + 1))

    def start(points, weights, k, *_):
        return np.arange(len(points)) % k

    with no_local_search(), mock.patch.object(unrestricted, "best_of_starts", start):
        found = unrestricted.solve(X, np.ones(len(X)), 0, rng, Deadline(None), penalty)
    assert found.complete and found.value == pytest.approx(least)


@given(small, st.integers(2, 3))
def test_the_spectral_bound(X, k):
    assert semidefinite.spectral_bound(X, np.ones(len(X)), k) <= naive.least_sse(X, k)


def test_columns_within_a_wide_margin_are_all_listed(rng):
    """Points well outside their radius still belong to columns of lower profit."""
    X, duals = rng.normal(size=(6, 2)), np.array([9.0, 9, 0.1, 0.1, 0.1, 0.1])
    X[1], X[2:] = X[0] + 0.1, X[0] + 3 * X[2:] / np.linalg.norm(X[2:], axis=1, keepdims=True)
    X[2] = X[0] + [4.0, 0]
    weights = np.array([50.0, 50, 1, 1, 1, 1])
    profits = profits_of(X, weights, duals)
    with mock.patch.object(pricing, "_FEW_IN_DOUBT", 0):
        listed = finish(pricing.enumerate_columns(X, weights, duals, 1.0))
    assert set(listed) == {key for key, profit in profits.items() if profit > 1.0}


@given(small, st.integers(2, 4), st.sampled_from([1, 20]), generators)
def test_branch_and_cut_matches_enumeration(X, k, n_steps, rng):
    """With one step in a round the bounds are weak, and the branching must do the work."""
    least, found = naive.least_sse(X, k), poor(X, k, rng)
    rounds = mock.patch.multiple(branch_and_cut, _STEPS_IN_A_ROUND=n_steps, _LEAST_PROGRESS=1)
    with no_local_search(), rounds:
        for _ in branch_and_cut.search(found, rng):
            assert found.lower_bound <= least * (1 + 1e-9)
    assert found.is_certified and found.value == pytest.approx(least, rel=1e-9)


@pytest.mark.parametrize("n", [20, 30])
@pytest.mark.parametrize("k", [2, 3, 5, 8, 13])
def test_the_relaxation_on_tied_eigenvalues(rng, n, k):
    """Every partition of the corners of a simplex costs n - k."""
    relaxation = semidefinite.Relaxation(np.eye(n), np.ones(n), np.arange(n) % k, k, n - k)
    for _ in range(5):
        assert relaxation.bound() <= n - k
        relaxation.run(10, Deadline(None))
        relaxation.renew_cuts(rng)
    assert relaxation.bound() > 0.99 * (n - k)


def test_a_bound_above_a_partition_certifies_nothing(rng):
    found = poor(rng.normal(size=(30, 2)), 3, rng)
    with pytest.warns(RuntimeWarning, match="lower bound exceeded"):
        found.raise_bound(1.04 * found.value)
    assert not found.is_certified
    found.raise_bound(0.99 * found.value)
    with pytest.warns(RuntimeWarning, match="lower bound exceeded"):
        found.offer(found.labels)
    assert not found.is_certified
