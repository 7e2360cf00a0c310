import itertools

import naive
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from strategies import generators, point_sets

from eesp.scaffold import bargains, baselines, boxes, prices, tails
from eesp.scaffold.incumbent import Incumbent


def finish(generator):
    try:
        while True:
            next(generator)
    except StopIteration as stop:
        return stop.value


def searched(module, X, k, rng):
    """From a random partition, so that the search has to find the optimum as well."""
    points, counts = np.unique(X, axis=0, return_counts=True)
    assume(len(points) > k)
    incumbent = Incumbent(points, counts * 1.0, k)
    incumbent.offer(rng.integers(k, size=len(points)))
    finish(module.search(incumbent))
    return incumbent


@pytest.mark.parametrize("module", [tails, boxes, prices])
@given(point_sets(st.integers(5, 9), st.integers(2, 3)), st.integers(2, 3), generators)
def test_each_search_matches_enumeration(module, X, k, rng):
    incumbent, least = searched(module, X, k, rng), naive.least_sse(X, k)
    assert incumbent.lower_bound <= least * (1 + 1e-9)
    assert incumbent.is_certified or module is prices
    if incumbent.is_certified:
        assert incumbent.value == pytest.approx(least, rel=1e-9)


@given(point_sets(st.integers(20, 32), st.integers(2, 3)), st.integers(2, 6), generators)
def test_the_searches_agree_beyond_enumeration(X, k, rng):
    least = searched(tails, X, k, rng).value
    for module in (prices, boxes) if k * X.shape[1] <= 6 else (prices,):
        incumbent = searched(module, X, k, rng)
        assert incumbent.lower_bound <= least * (1 + 1e-9)
        assert incumbent.value == pytest.approx(least, rel=1e-9) or not incumbent.is_certified


@given(point_sets(st.integers(3, 9), st.integers(1, 3)), generators)
def test_bargains_match_enumeration(X, rng):
    n, asked = len(X), rng.exponential(size=len(X)) * (X.var() + 0.1)
    subsets = [np.array(flags) for flags in itertools.product([False, True], repeat=n)][1:]
    profits = {flags.tobytes(): asked[flags].sum() - naive.sse(X[flags]) for flags in subsets}
    top = max(profits.values())
    assert finish(bargains.best_bargain(X, np.ones(n), asked, 0.0, 1e-11 * top))[
        0
    ] == pytest.approx(top)
    listed = finish(bargains.all_bargains(X, np.ones(n), asked, 0.8 * top))
    assert listed is None or set(listed) == {key for key, p in profits.items() if p > 0.8 * top}


@given(point_sets(st.integers(5, 20), st.just(2)), generators)
def test_dp_means_leaves_no_point_beyond_the_penalty(X, rng):
    for block in naive.blocks_of(baselines.dp_means(X, 2.0, rng)):
        assert ((X[block] - X[block].mean(axis=0)) ** 2).sum(axis=1).max() <= 2.0 + 1e-9


def test_a_higher_hill_is_climbed_at_once():
    X = np.array(
        [[-1.3406475, 21.9521877, 26.52555079]] + [[-5.20364838, 8.22049552, 0.09551504]] * 2
    )
    search = bargains.best_bargain(X, np.ones(3), np.array([59.4294579, 34.46, 32.39]), 0.0, 6e-10)
    assert len([*itertools.islice(search, 20)]) < 20
