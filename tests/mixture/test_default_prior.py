"""The default prior: plain data come out plainly right, and each part of the rule does its job."""

import functools
import math

import naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from eesp import sample_partitions
from eesp.mixture import DirichletProcess, FiniteMixture, coordinates, empirical_bayes
from eesp.studies.datasets import uci

run = functools.partial(sample_partitions, n_sweeps=100, warn=False)


def blobs(rng, centres, sizes, spreads=1.0):
    """Spherical clusters, and their labels."""
    centres = np.array(centres, float)
    truth = np.repeat(np.arange(len(centres)), sizes)
    spreads = np.broadcast_to(spreads, len(centres))[truth, None]
    return centres[truth] + spreads * rng.normal(size=(len(truth), centres.shape[1])), truth


def on_a_line(*places):
    return np.outer(places, [1, 0])


PLAIN = {
    "ten in a row": (on_a_line(*range(0, 100, 10)), 12),
    "two near and one far": (on_a_line(0, 10, 300), 25),
    "four in 50 columns": (8 * np.eye(4, 50), 45),
    "three in 60 columns": (3 * np.random.default_rng(1).normal(size=(3, 60)), 300),
    "more columns than rows": (np.outer([0, 4], np.ones(40)), 15),
    "a grid of 25": (10 * np.indices((5, 5)).reshape(2, -1).T, 16),
    "unequal sizes": (10 * np.eye(3), [300, 15, 8]),
    "two tight and one wide": (on_a_line(0, 10, 1000), 50, [1, 1, 100]),
    "twelve rows": (10 * np.eye(3, 2), 4),
    "one cloud": (np.zeros((1, 4)), 200),
    "one small, wide cloud": (np.zeros((1, 15)), 40),
}


@pytest.mark.parametrize("name", PLAIN)
def test_plain_clusters_are_found(rng, name):
    X, truth = blobs(rng, *PLAIN[name])
    draws = run(X, n_sweeps=10 if X.size > 10_000 else 100)
    assert adjusted_rand_score(truth, draws.labels) >= 0.95


@pytest.mark.parametrize(
    "design",
    [(on_a_line(0), 300), (on_a_line(0), 900, 0.5), (on_a_line(0, 10, 300), 40)],
    ids=["one blob", "one narrow blob", "three blobs"],
)
def test_whole_numbers_make_no_clusters_of_their_own(rng, design):
    X, truth = blobs(rng, *design)
    assert adjusted_rand_score(truth, run(X.round()).labels) >= 0.95


def test_dummies_and_counts_beside_the_clusters_do_not_hide_them(rng):
    X, truth = blobs(rng, 8 * np.eye(3), 100)
    X = np.column_stack([X, rng.random((300, 2)) < [0.5, 0.2], rng.poisson(1, 300)])
    assert adjusted_rand_score(truth, run(X).labels) >= 0.95


@pytest.mark.parametrize("name", ["blobs_one_code", "tilted_strips"])
@pytest.mark.parametrize("variant", ["plain", "mapped", "padded", "far row"])
def test_linear_maps_idle_columns_and_far_rows_hide_nothing(inputs, rng, name, variant):
    X = pd.read_csv(inputs / f"{name}.csv").to_numpy(float)
    n, d = X.shape
    changed = {
        "plain": X,
        "mapped": X @ rng.normal(size=(d, d)) * 10.0 ** np.arange(0, 5 * d, 5) + 1e3,
        "padded": np.column_stack([np.full((n, 6), 0.1), X, X]),
        "far row": np.vstack([X, np.full(d, -3.4e38)]),
    }[variant]
    draws = run(changed, n_sweeps=200)
    assert np.array_equal(draws.labels[:n], np.arange(n) // (n // 3))
    assert draws.sizeable_k_posterior[3] > 0.9


def test_wine():
    wine = uci("Wine", standardised=False)
    assert adjusted_rand_score(wine.labels, run(wine.X).labels) > 0.85


@pytest.mark.parametrize("X", [np.ones((9, 2)), [[0.0], [1.0]], np.eye(3), np.eye(28)])
def test_tables_with_nothing_to_find_are_one_cluster(X):
    assert not run(X).labels.any()


def test_the_default_concentration_and_a_finite_prior(rng):
    X, _ = blobs(rng, *PLAIN["ten in a row"])
    assert run(X, n_sweeps=1).prior == DirichletProcess(0.3)
    assert run(X, FiniteMixture(4)).n_clusters.max() == 4


@given(st.integers(0, 2**32 - 1), st.integers(1, 4), st.integers(1, 3))
def test_the_score_is_the_marginal_posterior(seed, d, K):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(15, d)) + 3
    base = empirical_bayes.suggested_base(points, np.arange(15) % 2, 1.0)

    def slow(labels):
        blocks = [points[labels == k] for k in np.unique(labels)]
        prior = naive.dirichlet_prior([len(block) for block in blocks], 0.3)
        parameters = base.mean, base.kappa, base.dof, base.scale
        return math.log(prior) + sum(naive.log_marginal(block, *parameters) for block in blocks)

    one = np.arange(15) % K
    other = np.arange(15) // 4
    scores = [empirical_bayes.log_posterior(points, labels, base) for labels in (one, other)]
    assert scores[0] - scores[1] == pytest.approx(slow(one) - slow(other))


def test_the_suggested_prior_follows_the_stated_rule(rng):
    X, truth = blobs(rng, on_a_line(0, 100), 20)
    pooled = (np.cov(X[:20].T) + np.cov(X[20:].T)) / 2
    offset = X[:20].mean(axis=0) - X.mean(axis=0)
    base = empirical_bayes.suggested_base(X, truth, 1.0)
    assert base.dof == 2 + 2 + 10 * 4 / 40
    assert np.allclose(base.scale, base.dof * pooled)
    assert base.kappa == pytest.approx(2 / (offset @ np.linalg.solve(pooled, offset)))
    assert empirical_bayes.suggested_base(X, np.arange(40) % 2, 1.0).kappa == 0.01


def test_rounding_steps(rng):
    smooth = rng.normal(size=200)
    imputed = np.append(smooth[1:].round(), 0.037)
    X = np.column_stack([smooth, smooth.round(1), 5 * smooth.round(), imputed, np.ones(200)])
    assert np.allclose([coordinates.rounding_step(column) for column in X.T], [0, 0.1, 5, 1, 0])


def test_unrounded_values_round_back_and_are_normal_again(rng):
    smooth = rng.normal(0, 0.7, 2000)
    X = np.column_stack([smooth.round(), smooth])
    points = coordinates.unrounded(X, np.arange(2000), rng)
    assert np.array_equal(points[:, 0].round(), X[:, 0])
    assert np.array_equal(points[:, 1], smooth)
    assert stats.ks_2samp(points[:, 0], smooth).statistic < 0.035


def test_repeated_columns_are_left_out_and_put_back(rng):
    a, b = rng.normal(size=(2, 30))
    X = np.column_stack([a, np.full(30, 0.1), 2 * a + 1, b, a - b])
    to_points = coordinates.informative_columns(X)
    assert to_points(X).shape == (30, 2)
    assert np.allclose(to_points(X) @ to_points.back + to_points.centre, X)
