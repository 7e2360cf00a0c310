import functools
import itertools
import math
from unittest import mock

import naive
import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad

from eesp import sample_partitions
from eesp.mixture import NGGP, DirichletProcess, FiniteMixture, NormalInverseWishart, gibbs, priors
from eesp.mixture import split_merge as moves
from eesp.scaffold import graphs
from eesp.studies.measures import agreement

BASE = np.array([0.2, -0.1]), 0.3, 3.5, np.array([[0.9, 0.2], [0.2, 0.6]])
PRIORS = [FiniteMixture(3, 0.8), DirichletProcess(1.3), NGGP(0.9, 0.4, 1.5)]
SAMPLERS = [
    {"n_moves": 0},
    {},
    {"scaffold": "knn", "n_neighbors": 2},
    {"scaffold": "knn", "n_neighbors": 3, "n_moves": 10},
    {"scaffold": "knn", "n_neighbors": 1, "edge_share": 1.0},
    {"scaffold": "knn", "permute_scaffold": True},
]
U = 2.7


def points(n):
    return np.random.default_rng(n).normal(size=(n, 2)) + 2 * (np.arange(n) % 2)[:, None]


@functools.cache
def prior_mass(prior, sizes, u):
    if isinstance(prior, FiniteMixture):
        return naive.finite_prior(sizes, prior.n_components, prior.gamma)
    if isinstance(prior, DirichletProcess):
        return naive.dirichlet_prior(sizes, prior.alpha)
    rest = sizes, prior.a, prior.sigma, prior.tau
    return naive.nggp_joint(u, *rest) if u else quad(naive.nggp_joint, 0, np.inf, rest)[0]


def canonical(labels):
    return tuple(list(dict.fromkeys(labels)).index(label) for label in labels)


@functools.cache
def posterior(n, prior, u=None):
    X, masses = points(n), {}
    for partition in naive.partitions(list(range(n))):
        labels = canonical([next(k for k, b in enumerate(partition) if i in b) for i in range(n)])
        likelihood = math.exp(sum(naive.log_marginal(X[block], *BASE) for block in partition))
        masses[labels] = likelihood * prior_mass(prior, tuple(sorted(map(len, partition))), u)
    return {labels: mass / sum(masses.values()) for labels, mass in masses.items() if mass}


def chain_at(model, labels):
    chain = gibbs.start(model, np.array(labels))
    chain.auxiliary[0] = math.log(U)
    return chain


def assert_reversible(target, transitions):
    """``transitions(labels)`` yields each next state with its probability."""
    index = {labels: i for i, labels in enumerate(target)}
    matrix = np.zeros((len(index), len(index)))
    for labels, i in index.items():
        for after, probability in transitions(labels):
            if probability:
                matrix[i, index[canonical(after)]] += probability
    flow = np.array([*target.values()])[:, None] * matrix
    assert np.allclose(matrix.sum(axis=1), 1, rtol=0, atol=1e-12)
    assert np.allclose(flow, flow.T, rtol=1e-10, atol=0)
    assert np.trace(flow) < 0.95


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("i", range(5))
def test_gibbs_keeps_detailed_balance(prior, i):
    model = NormalInverseWishart(*BASE).whiten(points(5))

    def transitions(labels):
        chain = chain_at(model, labels)
        gibbs.withdraw(model, prior.factors(5), chain, i)
        weights = np.exp(chain.weights[: chain.counts[gibbs.N_CLUSTERS] + 1])
        for slot, weight in zip(chain.slots, weights, strict=False):
            yield np.where(np.arange(5) == i, slot, labels), weight / weights.sum()

    assert_reversible(posterior(5, prior, U), transitions)


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("variant", ["generic", "2-NN", "3-NN", "permuted"])
def test_split_merge_keeps_detailed_balance(prior, variant):
    X, factors = points(5), prior.factors(5)
    model = NormalInverseWishart(*BASE).whiten(X)
    graph = graphs.build(X[::-1] if variant == "permuted" else X, "knn", 2 + (variant == "3-NN"))
    graph = graphs.build(X, np.zeros((5, 5))) if variant == "generic" else graph

    def outcomes(labels, members):
        chain, count = chain_at(model, labels), len(members)
        splitting = labels[members[0]] == labels[members[1]]
        for draws in itertools.product(
            [moves.TO_FIRST, moves.TO_SECOND], repeat=splitting * (count - 2)
        ):
            guide, after, chance = moves.make_guide(graph, 0.8, 0.9, 2), np.array(labels), 1.0
            guide.draws[2 : 2 + len(draws)] = draws
            accepted = math.exp(moves.log_acceptance(model, factors, chain, guide, members))
            after[guide.sides == 1] = 5 if splitting else labels[members[0]]
            if splitting:
                moves.arrange(guide, members)
                chance = math.exp(moves.allocate(model, factors, guide, count, chain.row)[1])
            yield from ((after, chance * accepted), (labels, chance * (1 - accepted)))

    def transitions(labels):
        for seeds in itertools.permutations(range(5), 2):
            joined = {labels[seed] for seed in seeds}
            others = [i for i in range(5) if labels[i] in joined and i not in seeds]
            for order in itertools.permutations(others):
                for after, chance in outcomes(labels, np.array(seeds + order)):
                    yield after, chance / 20 / math.factorial(len(others))

    assert_reversible(posterior(5, prior, U), transitions)


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_long_run_matches_the_enumerated_posterior(prior, sampler):
    exact = posterior(7, prior)
    labels, masses = np.array([*exact]), np.array([*exact.values()])
    draws = sample_partitions(
        points(7), prior, NormalInverseWishart(*BASE), n_sweeps=15_000, **sampler
    )
    together = np.tensordot(masses, labels[:, :, None] == labels[:, None, :], 1)
    error = 4 * 0.5 / math.sqrt(draws.ess)
    assert error < 0.025
    assert np.abs(draws.similarity - together).max() < error
    for k, mass in enumerate(np.bincount(labels.max(axis=1), masses), 1):
        assert draws.k_posterior.get(k, 0) == pytest.approx(mass, abs=error)


@pytest.mark.parametrize("prior", PRIORS)
def test_split_merge_alone_samples_the_posterior_on_a_graph_in_pieces(rng, prior):
    X, graph = points(5), graphs.from_edges(np.array([[0, 1], [1, 2], [3, 4]]), 5)
    model, exact = NormalInverseWishart(*BASE).whiten(X), posterior(5, prior, U)
    chain, guide = chain_at(model, [0] * 5), moves.make_guide(graph, 0.8, 0.9, 2)
    factors, visits = prior.factors(5), dict.fromkeys(exact, 0)
    for _ in range(60_000):
        moves.split_or_merge(model, factors, chain := gibbs.with_room(chain), guide, rng)
        visits[canonical(chain.labels.tolist())] += 1
    assert sum(abs(visits[state] / 60_000 - mass) for state, mass in exact.items()) / 2 < 0.03


def test_defaults_follow_the_units_of_the_data_and_not_the_workers(rng):
    truth = np.arange(150) % 3
    X = rng.normal(size=(150, 2)) + 8 * np.eye(3, 2)[truth]
    draws = sample_partitions(X, n_sweeps=600)
    rescaled = sample_partitions(X * [1e-6, 1e4] + [5, 1e9], n_sweeps=600, n_jobs=1)
    assert agreement(draws.labels, truth) == 1 and draws.mixed
    assert np.array_equal(draws.n_clusters, rescaled.n_clusters)
    draws.plot().canvas.draw()


def test_short_chains_say_that_they_have_not_mixed():
    with pytest.warns(UserWarning, match="have not mixed"):
        assert not sample_partitions(points(100), n_sweeps=25).mixed


def test_the_slice_sampler_fails_loudly(monkeypatch):
    monkeypatch.setattr(priors, "MAX_EVALUATIONS", 1)
    with pytest.raises(RuntimeError, match="reached its limit"):
        sample_partitions(points(7), NGGP())


def test_map_dp_ends_where_no_single_move_helps(rng):
    exact, model = posterior(7, PRIORS[1]), NormalInverseWishart(*BASE).whiten(points(7))
    found = gibbs.map_dp(model, PRIORS[1].factors(7), rng.integers(4, size=7))
    rivals = (np.where(np.arange(7) == i, k, found) for i in range(7) for k in range(7))
    assert exact[canonical(found)] == max(exact[canonical(rival)] for rival in rivals)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": [[1.0], [np.nan]]}, "NaN in row 1"),
        ({"prior": "dp"}, "prior must be"),
        ({"prior": NGGP(sigma=1)}, "sigma must be"),
        ({"base": NormalInverseWishart(scale=[[1, 2], [2, 1]])}, "positive definite"),
        ({"base": NormalInverseWishart(dof=0.5)}, "dof must be"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        sample_partitions(**{"X": points(7)} | arguments)


def test_seeds_on_edges_are_accepted_more_often(rng):
    X = rng.normal(size=(40, 2)) + 4 * np.eye(3, 2)[np.arange(40) % 3]
    run = functools.partial(sample_partitions, X, None, NormalInverseWishart(scale=0.3), warn=False)
    generic, guided = (run(scaffold=s).acceptance["overall"] for s in (None, "knn"))
    assert guided > 1.3 * generic


@pytest.mark.parametrize("base", [None, NormalInverseWishart(scale=1.0)])
def test_membership_moments_and_prediction(rng, base):
    truth, covariance = (np.arange(600) >= 400) * 1, np.array([[1, 1.6], [1.6, 4]])
    X = rng.multivariate_normal([5, 0], covariance, 600) + np.outer(truth, [6, 0])
    X[0] = 8.0, 0.0
    frame = pd.DataFrame(X, columns=["a", "b"])
    draws = sample_partitions(frame, FiniteMixture(2), base, n_sweeps=300, warn=False)
    assert np.allclose(draws.means, [[5, 0], [11, 0]], atol=0.3) and draws.prior == FiniteMixture(2)
    assert np.allclose(draws.covariances, covariance, rtol=0.25)
    assert np.allclose(draws.membership.sum(axis=1), 1) and draws.membership[0].min() > 0.02
    assert np.array_equal(draws.membership[1:].argmax(axis=1), truth[1:])
    assert np.array_equal(draws.predict(frame[1:]), truth[1:])
    with pytest.raises(ValueError, match="must have the columns a, b"):
        draws.predict(frame[["b", "a"]])


def test_room_follows_the_clusters_in_use_and_changes_no_draw(rng):
    X, base = rng.normal(size=(300, 2)), NormalInverseWishart(scale=0.001)
    assert len(gibbs.start(base.whiten(X), np.arange(300) % 2).clusters) < 10
    run = functools.partial(
        sample_partitions, X, DirichletProcess(50), base, n_sweeps=20, warn=False
    )
    growing, with_room = run(), gibbs.with_room

    def ample(chain):
        counts = np.append(301, chain.counts[1:])
        return with_room(chain._replace(counts=counts))._replace(counts=chain.counts)

    with mock.patch.object(gibbs, "with_room", ample):
        assert (
            np.array_equal(run().n_clusters, growing.n_clusters) and growing.n_clusters.max() > 19
        )
