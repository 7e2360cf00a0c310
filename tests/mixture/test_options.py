"""Each option of the sampler, and each figure of its draws, against a value found another way."""

import functools
import itertools
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest import mock

import naive
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

from eesp import sample_partitions
from eesp.mixture import DirichletProcess, NormalInverseWishart, sampling, split_merge

X = np.random.default_rng(0).normal(size=(24, 2)) + 3 * (np.arange(24) % 2)[:, None]
BASE = np.array([1.0, 2.0]), 0.2, 5.0, np.array([[2.0, 0.5], [0.5, 1.0]])
run = functools.partial(
    sample_partitions, X, base=NormalInverseWishart(*BASE), n_sweeps=50, warn=False
)


@pytest.fixture(scope="module")
def draws():
    return run(prior=DirichletProcess(2.0))


def every_draw(draws):
    return draws.partitions.reshape(-1, len(X))


def together(labels):
    return labels[:, None] == labels


def guide_of(**options):
    """The guide with which the chains make their proposals."""
    with mock.patch.object(sampling.sweeps, "advance", wraps=sampling.sweeps.advance) as advance:
        run(**options)
    return next(a for a in advance.call_args.args if isinstance(a, split_merge.Guide))


def adjacency(guide):
    matrix = np.zeros((len(X), len(X)), bool)
    matrix[np.repeat(np.arange(len(X)), np.diff(guide.starts)), guide.neighbours] = True
    return matrix


def test_scaffold_and_radius():
    near = (cdist(X, X) <= 1.2) & ~np.eye(len(X), dtype=bool)
    assert np.array_equal(adjacency(guide_of(scaffold="radius", radius=1.2)), near)
    assert not adjacency(guide_of()).any()


@pytest.mark.parametrize("count", [1, 5])
def test_n_neighbors(count):
    ranks = cdist(X, X).argsort(axis=1).argsort(axis=1)
    near = (ranks >= 1) & (ranks <= count)
    assert np.array_equal(adjacency(guide_of(scaffold="knn", n_neighbors=count)), near | near.T)


def test_permute_scaffold_keeps_the_graph_and_loses_the_geometry():
    plain = adjacency(guide_of(scaffold="knn"))
    permuted = adjacency(guide_of(scaffold="knn", permute_scaffold=True))
    assert np.allclose(np.linalg.eigvalsh(permuted * 1.0), np.linalg.eigvalsh(plain * 1.0))
    assert cdist(X, X)[permuted].mean() > 2 * cdist(X, X)[plain].mean()


def test_guidance():
    assert guide_of(scaffold="knn", guidance=1.7).strength == 1.7
    # Overwhelming guidance makes the reverse of a merge so unlikely that fewer are accepted.
    mild, overwhelming = (run(scaffold="complete", guidance=g, n_moves=50) for g in (0, 100))
    assert overwhelming.acceptance["overall"] < mild.acceptance["overall"] / 2


@pytest.mark.parametrize("share", [0.0, 0.4, 1.0])
def test_edge_share_sets_how_often_the_seeds_are_neighbours(share):
    """Two far blobs stay whole, so only a pair from both proposes a merge; and no edge is one."""
    apart = X + 1000 * (np.arange(24) % 2)[:, None]
    base = NormalInverseWishart(kappa=1e-8, dof=50, scale=100.0)
    options = {"scaffold": "knn", "edge_share": share, "n_moves": 20, "n_sweeps": 100}
    moves = sample_partitions(apart, DirichletProcess(0.01), base, warn=False, **options).moves
    assert moves[2] / (moves[0] + moves[2]) == pytest.approx((1 - share) * 12 / 23, abs=0.025)


@pytest.mark.parametrize("n_moves", [0, 3])
@pytest.mark.parametrize(("burn_in", "n_kept"), [(None, 32), (0, 40), (25, 15)])
def test_numbers_of_chains_sweeps_and_moves(n_moves, burn_in, n_kept):
    draws = run(n_chains=3, n_sweeps=40, burn_in=burn_in, n_moves=n_moves)
    assert draws.partitions.shape == (3, n_kept, len(X))
    assert draws.moves[0] + draws.moves[2] == 3 * n_kept * n_moves
    whole = run(n_chains=3, n_sweeps=40, burn_in=0, n_moves=n_moves)
    assert np.array_equal(draws.log_posterior, whole.log_posterior[:, -n_kept:])


def test_long_runs_are_thinned(monkeypatch):
    whole = run()
    monkeypatch.setattr(sampling, "_STORED_LABELS", 10 * len(X))
    assert np.array_equal(run().partitions, whole.partitions[:, ::4])


@pytest.mark.parametrize(("n_jobs", "n_threads"), [(1, 1), (3, 3), (9, 4)])
def test_n_jobs_sets_the_threads_and_no_draw(n_jobs, n_threads):
    with mock.patch.object(sampling, "ThreadPoolExecutor", wraps=ThreadPoolExecutor) as pool:
        draws = run(n_jobs=n_jobs)
    pool.assert_called_once_with(n_threads)
    assert np.array_equal(draws.partitions, run().partitions)


def test_warn():
    with pytest.warns(UserWarning, match="have not mixed"):
        run(n_sweeps=20, warn=True)
    with warnings.catch_warnings(action="error"):
        assert not run(n_sweeps=20, warn=False).mixed
        assert run(n_sweeps=2000, warn=True).mixed


def test_random_state():
    def trace(state):
        return run(random_state=state).log_posterior

    assert np.array_equal(trace(5), trace(5))
    assert np.array_equal(trace(5), trace(np.random.default_rng(5)))
    assert not np.array_equal(trace(5), trace(6))
    assert not np.array_equal(trace(None), trace(None))
    assert len(np.unique(trace(5), axis=0)) == 4


def test_log_posterior_is_that_of_the_given_prior_and_base(draws):
    def slow(labels):
        blocks = [X[labels == k] for k in np.unique(labels)]
        prior = naive.dirichlet_prior([len(block) for block in blocks], 2.0)
        return np.log(prior) + sum(naive.log_marginal(block, *BASE) for block in blocks)

    expected = [slow(labels) for labels in draws.partitions[0]]
    assert np.ptp(draws.n_clusters[0]) > 0
    assert np.ptp(draws.log_posterior[0] - expected) < 1e-8


def test_numbers_of_clusters(draws):
    sizes = [pd.Series(labels).value_counts() for labels in every_draw(draws)]
    every = pd.Series([len(own) for own in sizes])
    sizeable = pd.Series([(own >= 3).sum() for own in sizes])
    assert np.array_equal(draws.n_clusters.ravel(), every)
    assert draws.k_posterior == pytest.approx(every.value_counts(normalize=True).to_dict())
    expected = sizeable.value_counts(normalize=True).to_dict()
    assert draws.sizeable_k_posterior == pytest.approx(expected)
    assert f"3: {(every == 3).mean():.2f}" in repr(draws)


def test_a_sizeable_cluster_holds_a_twentieth_of_the_rows(draws):
    labels = np.repeat([0, 1, 2], [91, 5, 4])
    made = replace(draws, X=np.zeros((100, 2)), partitions=labels[None, None])
    assert made.sizeable_k_posterior == {2: 1.0}


def test_similarity_and_labels(draws):
    pairs = np.array([together(labels) for labels in every_draw(draws)])
    similarity = pairs.mean(axis=0)
    assert np.allclose(draws.similarity, similarity)
    least = np.abs(pairs - similarity).sum(axis=(1, 2)).min()
    assert np.abs(together(draws.labels) - similarity).sum() == pytest.approx(least)
    assert (np.diff(np.bincount(draws.labels)) <= 0).all()


def test_membership(draws):
    expected = np.zeros_like(draws.membership)
    for labels, i in itertools.product(every_draw(draws), range(len(X))):
        expected[i, np.bincount(draws.labels[labels == labels[i]]).argmax()] += 1
    assert np.allclose(draws.membership, expected / len(every_draw(draws)))


def test_means_covariances_and_predict(draws, rng):
    blocks = [X[draws.labels == k] for k in range(draws.labels.max() + 1)]
    _, _, dof, scale = BASE
    for k, block in enumerate(blocks):
        scatter = len(block) * np.cov(block.T, bias=True)
        assert np.allclose(draws.means[k], block.mean(axis=0))
        expected = stats.invwishart(dof + len(block) - 1, scale + scatter).mean()
        assert np.allclose(draws.covariances[k], expected)

    def log_weight(block, row):
        joint = naive.log_marginal(np.vstack([block, row]), *BASE)
        return np.log(len(block)) + joint - naive.log_marginal(block, *BASE)

    new = rng.uniform(-2, 5, (100, 2))
    expected = [np.argmax([log_weight(block, row) for block in blocks]) for row in new]
    assert draws.predict(new).tolist() == expected


def test_names():
    frame = pd.DataFrame(X, columns=["a", "b"])
    assert sample_partitions(frame, n_sweeps=1, warn=False).names == ["a", "b"]
    assert run().names == ["x0", "x1"]


def test_acceptance(draws):
    rates = replace(draws, moves=np.array([10, 1, 30, 15])).acceptance
    assert rates == {"split": 0.1, "merge": 0.5, "overall": 0.4}
    assert np.isnan(run(n_moves=0).acceptance["overall"])


def with_trace(draws, name, trace):
    """Draws in which one trace is as given, and the other is independent noise."""
    noise = np.random.default_rng(1).normal(size=trace.shape)
    return replace(draws, **{"n_clusters": noise, "log_posterior": noise} | {name: trace})


@pytest.mark.parametrize("name", ["n_clusters", "log_posterior"])
def test_chains_of_unequal_spread_have_not_mixed_for_all_their_ess(draws, rng, name):
    trace = rng.normal(size=(4, 1000))
    assert with_trace(draws, name, trace).mixed
    assert with_trace(draws, name, trace).verdict().startswith("The chains agree")
    trace[0] *= 5
    unequal = with_trace(draws, name, trace)
    # R-hat of the normal scores of the distances from the median, in half chains.
    ranks = stats.rankdata(np.abs(trace - np.median(trace)))
    halves = stats.norm.ppf((ranks - 3 / 8) / (ranks.size + 1 / 4)).reshape(8, 500)
    ratio = halves.mean(axis=1).var(ddof=1) / halves.var(axis=1, ddof=1).mean()
    assert unequal.rhat == pytest.approx(np.sqrt(499 / 500 + ratio), abs=1e-4)
    assert unequal.ess > 1000
    assert not unequal.mixed
    assert f"not mixed: R-hat {unequal.rhat:.3f}" in unequal.verdict()


@pytest.mark.parametrize("name", ["n_clusters", "log_posterior"])
def test_ess_counts_a_repeated_draw_once(draws, rng, name):
    sticky = with_trace(draws, name, rng.normal(size=(4, 500)).repeat(10, axis=1))
    assert sticky.ess == pytest.approx(2000, rel=0.15)


def test_chains_that_agree_but_are_short_have_not_mixed(draws, rng):
    half = rng.normal(size=6).repeat(10)
    short = with_trace(draws, "log_posterior", np.tile(half, (2, 2)))
    assert short.rhat < 1.05
    assert short.ess < 100
    assert not short.mixed


def test_one_chain_is_compared_with_itself(draws, rng):
    drifting = rng.normal(size=(1, 1000)) + np.linspace(0, 5, 1000)
    assert with_trace(draws, "log_posterior", drifting).rhat > 1.3


def test_plot(draws):
    figure = draws.plot()
    _, counts, traces = figure.axes
    assert [bar.get_height() for bar in counts.patches] == list(draws.k_posterior.values())
    assert np.array_equal([line.get_ydata() for line in traces.lines], draws.log_posterior)
    assert figure.get_suptitle() == draws.verdict()
