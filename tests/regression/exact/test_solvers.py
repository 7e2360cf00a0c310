import itertools
from unittest import mock

import naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import generators, point_sets

from eesp import ClusterwiseRegression
from eesp._core.branch_and_bound import make_tree, minimise
from eesp._core.least_squares import add_unit
from eesp._core.resources import DATA
from eesp._core.search import Deadline
from eesp._core.seeds import named_rng
from eesp.regression.exact import solver, two_lines
from eesp.regression.exact.best_partition import BestPartition
from eesp.regression.exact.solver import search_repetitively, solve_exactly
from eesp.regression.groups import stack
from eesp.studies.datasets import regression
from eesp.studies.designs import CLEAN, GEOMETRIES, clean_sample

ARCHIVE = pd.read_csv(DATA / "published/orujov_archived_minima.csv").query("certified == 'yes'")


def unaided(module):
    """Alternation would often find the optimum, and so hide a search that prunes it."""

    def stay(data, theta, n_kept):
        return theta, naive.squared_residuals(data[:-1].T, data[-1], theta).min(axis=1).sum()

    return mock.patch.object(module, "converge", stay)


def as_data(points):
    return stack(points[:, :-1], points[:, -1])


def assert_least(data, labels, n_groups):
    design, y = data[:-1].T, data[-1]
    least = naive.least_criterion(design, y, n_groups)
    assert naive.criterion(design, y, labels) == pytest.approx(least, rel=1e-8, abs=1e-12 * (y @ y))


@given(point_sets(st.integers(6, 8), st.integers(1, 2)), st.integers(1, 3))
def test_micro_solve_matches_enumeration(points, n_groups):
    data = as_data(points)
    tree = make_tree(len(points), n_groups, len(data) - 1, len(data))
    minimise(np.ascontiguousarray(data.T), np.ones(len(points)), tree, 10**6)
    assert_least(data, tree.best_labels, n_groups)


def test_the_micro_solve_improves_on_near_misses(rng):
    for _ in range(30):
        data, tree = as_data(rng.normal(size=(8, 1))), make_tree(8, 2, 1, 2)
        minimise(np.ascontiguousarray(data.T), np.ones(8), tree, 10**6)
        assert_least(data, tree.best_labels, 2)


def searched(search, data, n_groups, rng):
    """From a random partition. No bound on the way is above the end."""
    found = BestPartition(data, None, n_groups, None)
    found.offer(rng.integers(n_groups, size=data.shape[1]))
    with unaided(solver), unaided(two_lines):
        bounds = [found.lower_bound for _ in search(found, found.roots())]
    assert found.is_certified and max(bounds) <= found.value
    return found


@given(point_sets(st.integers(4, 8), st.integers(2, 3)), st.integers(2, 3), generators)
def test_repetitive_search_matches_enumeration_from_a_poor_start(points, n_groups, rng):
    data = as_data(points)
    assert_least(data, searched(search_repetitively, data, n_groups, rng).labels, n_groups)


@given(point_sets(st.integers(5, 8), st.just(2)), generators)
def test_two_lines_match_enumeration_from_a_poor_start(points, rng):
    data = as_data(points)
    assert_least(data, searched(two_lines.search, data, 2, rng).labels, 2)


@given(point_sets(st.integers(15, 30), st.just(2)), generators)
def test_boxes_match_the_repetitive_search(points, rng):
    one, other = (
        searched(s, as_data(points), 2, rng) for s in (two_lines.search, search_repetitively)
    )
    assert one.value == pytest.approx(other.value, rel=1e-9)


@given(point_sets(st.integers(4, 8), st.just(2)), st.integers(1, 3), generators)
def test_lines_through_the_origin_match_enumeration(points, n_groups, rng):
    data = np.ascontiguousarray(points.T)
    if data[0].any():
        assert_least(data, solve_exactly(data, n_groups, rng)[0].labels, n_groups)


@pytest.mark.parametrize(
    ("name", "minimum", "sizes"),
    [
        ("Tone", 0.90288882, [68, 82]),
        ("NO", 9.7961931, [38, 50]),
        ("CO2", 79.19045, [10, 18]),
        ("GNP", 196.15429411, [91, 225]),  # the archive's, from responses perturbed by 1e-7
    ],
)
def test_real_minima(name, minimum, sizes):
    fit = ClusterwiseRegression(method="exact").fit(*regression(name)[:2])
    assert fit.status_ == "optimal"
    assert fit.criterion_ == pytest.approx(minimum, rel=5e-8)
    assert sorted(np.bincount(fit.labels_)) == sizes


@pytest.mark.parametrize(("key", "minimum"), ARCHIVE[["seed_key", "criterion"]].to_numpy())
def test_archived_minima(key, minimum):
    sample = (GEOMETRIES | CLEAN)[key.split("|")[1]].draw(named_rng(key))
    fit = ClusterwiseRegression(method="exact").fit(sample.X, sample.y)
    assert fit.criterion_ == pytest.approx(minimum, rel=1e-12)


def test_an_unfinished_search_claims_only_a_bound():
    sample = clean_sample("K4-par", 0)
    solution = solve_exactly(sample.data, 4, np.random.default_rng(0), Deadline(0))[1]
    assert not solution.complete
    assert 0 <= solution.lower_bound < solution.value


@given(generators)
def test_undecided_units_cost_at_least_their_bound(rng):
    units = np.column_stack([np.ones(11), rng.normal(size=(11, 2))])
    factors, design, y = np.zeros((2, 3, 3)), units[:, :2], units[:, 2]
    for i in range(8):
        add_unit(factors[i % 2], units, i, np.empty(3), 0.0)
    choices = (np.append(np.arange(8) % 2, rest) for rest in itertools.product((0, 1), repeat=3))
    least = min(naive.criterion(design, y, labels) for labels in choices)
    lower, upper = two_lines._bracket(
        units[8:], factors, (units**2).sum(axis=0), 11, np.empty((2, 2))
    )
    assert lower <= least * (1 + 1e-9) and least <= upper * (1 + 1e-9)


@given(st.integers(0, 9), st.integers(1, 9))
def test_the_halves_of_a_box_hold_every_split(first, count):
    boxes = two_lines.make_boxes(2)
    boxes.ranges[0, 1:3] = first, first + count
    two_lines._halve(boxes, 0, 2)
    splits = [split for low, high in boxes.ranges[:, 1:3] for split in range(low, high + 1)]
    assert splits == [*range(first, first + count + 1)]


@pytest.mark.parametrize(("K", "p"), [(2, 1), (3, 1), (2, 3)])
def test_a_perfect_fit_is_optimal_at_once(rng, K, p):
    X = rng.uniform(0, 10, (400, p))
    y = 0.1 * X.sum(axis=1) * (np.arange(400) % 2) + 0.3
    fit = ClusterwiseRegression(K, method="exact", time_limit=None).fit(X, y)
    assert fit.status_ == "optimal" and fit.lower_bound_ <= fit.criterion_ < 1e-20
